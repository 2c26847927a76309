"""The map's half of a page says only what is so: of its cells, their check and their scale."""

import itertools
import re

import numpy as np
import pytest
from browser import BRIEF, numbers_in, written
from helpers import warnings_allowed
from scipy.stats import binomtest

import chaoskit

pytestmark = [warnings_allowed, pytest.mark.slow]


@pytest.mark.both_browsers
def test_the_stored_cells_stay_until_something_else_is_asked_for(visit, flips):
    ds = chaoskit.fliptime(grid=32, **BRIEF)
    page = visit(flips).finish()
    page.page.mouse.move(*page.pixel(12.5 / 32, 31.5 / 32))
    cell = ds.isel(theta1=12, theta2=31)
    *place, value = numbers_in(page["readout"])
    assert place == [cell.theta1, cell.theta2] and value == pytest.approx(
        cell.flip_time.item(), rel=1e-5
    )
    assert page["progress"] == "32 × 32 cells." and page.command[-1] == "32x32"
    assert page.page.evaluate("solved.every((job) => job.places.length === 1)")

    for change, undo in (("#sharp", "#sharp"), ("#closer", "#home")):
        page.page.click(change)
        assert int(page.command[-1].split("x")[0]) > 100 and "stored" not in page["trust"]
        page.page.click(undo)
        assert page.wait_for("trust", "stored") and page.command[-1] == "32x32"


def test_a_verified_map_keeps_its_verdict_and_each_view_its_name_and_cells(visit, cli):
    ds = chaoskit.fliptime(grid=16, t_max=3, dt=0.05, verify=True)
    page = visit(written(ds))
    assert ds.attrs["converged_fraction"] < 0.99 and ds.attrs["warnings"][0] in page["trust"]
    assert page.page.get_attribute("#verdict", "class") == "doubtful"
    titles = page.page.locator("#view option").all_text_contents()
    assert titles == ["First flip of arm 2", "First flip of arm 2, where trusted"]

    page.go("#view=trusted&x=1.7:2.5&y=2:9")
    assert "stored only in this range" in page["notice"]
    page.go("#view=trusted&x=1.7:2.5&y=2:3")
    again = chaoskit.open(cli("", *page.command, "--json").json["store"])
    shown = ds.isel(theta1=slice(12, 15), theta2=slice(13, 16))
    assert page["progress"] == "3 × 3 cells."
    has_flipped = np.isfinite(shown.flip_time.values)  # the rest are judged by each map's ranges
    assert has_flipped.any() and (again.trusted.values == shown.trusted.values)[has_flipped].all()
    assert again.flip_time.values == pytest.approx(shown.flip_time.values)


def test_a_sample_grows_until_it_tells_and_gives_its_uncertainty(visit):
    options = {"t_max": 1.5, "dt": 0.046, "x": "theta1=1:3", "y": "theta2=1:3"}
    ds = chaoskit.fliptime(grid=128, verify=True, **options)
    truth = ds.attrs["converged_fraction"]
    assert 0.97 < truth < 0.99
    page = visit(written(ds), "#sharp=1")
    words = page.wait_for("trust", "checked").replace(",", "")
    share, count, _, low, high = map(float, re.findall(r"\d[\d.]*", words)[:5])
    wilson = binomtest(round(share / 100 * count), int(count)).proportion_ci(method="wilson")
    assert [low, high] == pytest.approx(100 * np.array(wilson), abs=0.2)
    assert high < 99 and abs(share - 100 * truth) < high - low
    assert "--verify" in page.command

    words = page.go("#x=2.9:3&y=2.9:3&tight=1").wait_for("trust", "checked")
    assert words.startswith("100% of 800 cells")  # as 400 could not show that it is over 99%


def test_the_limit_of_float64_follows_the_view(visit, flips):
    at_the_limit = "#x=2.2:2.2000000000001&y=2.6:2.6000000000001"
    page = visit(flips, at_the_limit)
    assert page.wait_for("trust", "limit of float64")
    assert "limit" not in page.go("#x=2:3")["trust"]
    assert "limit" in page.go(at_the_limit)["trust"]


def test_a_scale_can_be_read_at_any_zoom(visit, flips):
    page = visit(flips, size=(320, 600))
    random = np.random.default_rng(1)
    for width in np.geomspace(30, 3e-12, 9):
        x, y = random.uniform(-3, 3, 2).tolist()
        page.go(f"#x={x}:{x + width:.17}&y={y}:{y + width:.17}")
        texts = page.drawn("map", "texts")
        left, top, side, _ = page.drawn("map", "frame")
        ticks = [text for text in texts if re.fullmatch(r"[−\d.π/]+", text["words"])]
        across = [tick for tick in ticks if tick["y"] > top + side + 5]
        up = [tick for tick in ticks if tick["x"] < left - 5]
        assert all(tick["scale"] == 1 for tick in ticks) and min(len(across), len(up)) >= 2
        for a, b in itertools.pairwise(across):
            assert b["x"] - a["x"] > (a["width"] + b["width"]) / 2

        title = next(text["words"] for text in texts if text["words"].startswith("θ₁"))
        for tick in across:
            place = x + width * (tick["x"] - left - 0.5) / (side - 1)
            assert value_of(tick["words"], title) == pytest.approx(place, abs=0.06 * width)


def value_of(tick, title):
    """As a reader would work it out, from a title such as `θ₁ − 2.2 (×1e−13 rad)`."""
    tick, title = (text.replace("−", "-") for text in (tick, title))
    if turns := re.fullmatch(r"(-?)(\d*)π/?(\d*)", tick):
        return float(turns[1] + (turns[2] or "1")) * np.pi / float(turns[3] or 1)
    shift = re.search(r" ([+-]) (\S+)", title)
    unit = re.search(r"×(\S+)", title)
    origin = -float(shift[1] + shift[2]) if shift else 0
    return origin + float(tick) * (float(unit[1]) if unit else 1)
