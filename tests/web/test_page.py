"""Each thing that can be done in a page, with a mouse, keys or fingers."""

import re
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
from browser import BRIEF, Visit, only_in_chromium, tip_of, written
from helpers import ROOT, flow, start, wait_until, warnings_allowed
from PIL import Image

import chaoskit
from chaoskit import InputError
from chaoskit.drawing import maps
from chaoskit.drawing.style import Look

pytestmark = warnings_allowed
WHOLE = np.pi * np.array([[-1, 1], [-1, 1]])
STORES = ROOT / "tests" / "stores" / "format-1"


@pytest.mark.slow
@pytest.mark.parametrize("line", ["fliptime", "sweep --t-max 1", "lyapunov --t-max 1 --count 4"])
def test_a_page_of_a_256_map_is_one_small_file(cli, line):
    store = cli(f"{line} --grid 256 --json").json["store"]
    reply = cli("explore -o pages/map.html --json").json
    assert reply["file"] == "pages/map.html" and reply["store"].endswith(store)
    (page,) = Path("pages").iterdir()
    assert page.stat().st_size < 2e6
    assert not re.search(r"https?:|\bsrc=|" + re.escape(str(Path.cwd())), page.read_text("utf-8"))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{STORES}/simulate.zarr -o a.html", "map of two axes"),
        (f"{STORES}/fliptime-random.zarr -o a.html", "map of two axes"),
        (f"{STORES}/ik-map.zarr -o a.html", "no trajectories"),
        (f"{STORES}/fliptime.zarr -o a.png", "must end in .html"),
    ],
)
def test_what_makes_no_page_is_refused(cli, line, words):
    reply = cli(f"explore {line}")
    assert reply.code == 2 and words in reply.err and not list(Path().glob("a.*"))


def test_a_line_is_no_map():
    with pytest.raises(InputError, match="two axes"):
        chaoskit.explore(chaoskit.fliptime(grid=4).isel(theta1=0), out="a.html")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["fliptime", "fliptime-sealed", "lyapunov-map", "basin", "attractors", "diverge-map"]
)
def test_a_released_store_makes_a_page(visit, name):
    page = visit(written(chaoskit.open(STORES / f"{name}.zarr")), is_small=True)
    assert "agree" in page.wait_for("trust", r"\w") and page.wait_for("outcome", r"\w")


@pytest.mark.slow
@only_in_chromium
@pytest.mark.parametrize(
    ("kind", "options", "view"),
    [
        ("fliptime", {"t_max": 1.5, "tol": 1e-6}, "flip_time"),
        ("lyapunov", {"t_max": 0.5, "dt": 0.05}, "exponent"),
        ("sweep", {**BRIEF, "until": ["a: theta2 > 3.2", "b: theta2 < -3.2"]}, "shaded"),
    ],
)
def test_the_saved_picture_is_the_plot_of_the_command(visit, cli, kind, options, view):
    page = visit(written(ds := getattr(chaoskit, kind)(grid=32, **options)), f"#view={view}")
    page.page.mouse.move(*page.pixel(0.8, 0.7))
    page.page.mouse.wheel(0, -100)
    page.wait_for("command", r"theta1=-1")
    with page.finish().page.expect_download() as download:
        page.page.click("#save")
    picture = np.asarray(Image.open(download.value.path()).convert("RGB"), dtype=int)
    again = chaoskit.open(cli("", *page.command, "--json").json["store"])
    truth = maps.colouring(ds, Look(view=view)).paint(again.load())[::-1]
    corners = (picture[y::2, x::2] for y in range(100, 120, 2) for x in range(120, 140, 2))
    rows, columns, _ = truth.shape
    assert max((x[:rows, :columns] == truth).all(axis=2).mean() for x in corners) > 0.999
    assert len(np.unique(truth.reshape(-1, 3), axis=0)) > 20


@pytest.mark.slow
def test_a_cell_is_read_chosen_played_paused_and_stepped(visit):
    page = visit(written(chaoskit.fliptime(grid=32, t_max=2)), size=(900, 640)).finish()
    assert "cannot flip" in page["legend"] and "no answer" not in page["legend"]
    page.page.mouse.move(*page.pixel(0.5, 0.5))
    assert "cannot flip" in page["readout"]
    page.page.mouse.click(*page.pixel(12.5 / 32, 31.5 / 32))
    page.page.wait_for_url(re.compile("at="))
    at = [float(x) for x in page.page.url.split("at=")[1].split(",")]
    assert at == pytest.approx(2 * np.pi * np.array([-3.5, 15.5]) / 32)
    flip = chaoskit.fliptime(set=start(*at), t_max=2).attrs["flip_time"]
    assert page["readout"].endswith(f"flip time: {flip:.6g} s")
    assert page.wait_for("outcome", f"{flip:.6g}") and page.wait_for("clock", "flipped")

    page.wait_for("clock", "map's horizon")
    page.press(" ")
    page.wait_for("clock", "past the horizon")
    page.press(" ")
    paused = page.time
    for _ in range(5):
        page["clock"]  # a frame passes
    assert page.time == paused >= round(flip, 2)
    page.page.click("#again")
    for key in "." * 31 + ",":
        page.page.keyboard.press(key)
    assert page.time == 1
    truth = chaoskit.simulate(set=start(*at), t_max=1)
    tip = [truth[f"joint_{axis}"].values[0, -1, -1] for axis in "xy"]
    assert tip_of(page.dots) == pytest.approx(tip, abs=1e-6)
    page.page.select_option("#speed", "0.25")
    for _ in range(12):
        page.page.click("#on")
    assert page.time == 1.1


@pytest.mark.slow
def test_a_twin_parts_and_so_does_the_tighter_run(visit, flips):
    page = visit(flips, "#at=2.2,2.6", size=(900, 640))
    page.enter("#offset", "0.01")
    assert page.page.is_checked("#twin")
    twin, own = page.dots.reshape(2, 3, 2)
    assert np.hypot(*tip_of(twin) - tip_of(own)) == pytest.approx(0.01, rel=1e-3)
    page.page.select_option("#speed", "4")
    page.page.click("#play")
    page.wait_for("clock", "map's horizon")
    page.page.click("#play")
    words = page.wait_for("horizon", "trusted")
    ours, truth = (
        chaoskit.simulate(t_max=8, sample_dt=0.05, **how) for how in ({"dt": 0.05}, {"tol": 1e-13})
    )
    gaps = np.maximum(abs(ours.joint_x - truth.joint_x), abs(ours.joint_y - truth.joint_y))
    parted = float(gaps.time[(gaps.max(["member", "joint"]) > 0.045).argmax("time")])
    assert float(re.search(r"[\d.]+", words)[0]) == pytest.approx(parted, abs=0.1)
    page.page.uncheck("#twin")
    assert len(page.dots) == 3

    page.page.wait_for_selector("#twin:not(:focus)")
    page.press(" ")
    assert page.wait_for("clock", "past") and not page.page.is_checked("#twin")
    page.page.check("#tight")
    page.press(*"." * 42)  # the twelfth stops at the horizon
    tip = [truth[f"joint_{axis}"].sel(time=5.5).values[0, -1] for axis in "xy"]
    assert page.time == 5.5 and not page["horizon"] and page.page.is_checked("#tight")
    assert tip_of(page.dots) == pytest.approx(tip, abs=1e-6)


@pytest.mark.slow
def test_what_is_typed_is_never_overwritten(visit, flips):
    page = visit(flips, "#sharp=1")
    page.type("[name=m2]", "2.5")
    cells = page.finish()["progress"]
    page.page.set_viewport_size({"width": 900, "height": 640})
    wait_until(lambda: page.finish()["progress"] != cells)
    assert page.page.input_value("[name=m2]") == "2.5"

    page.page.add_init_script("WebAssembly.compile = () => new Promise(() => {})")  # never starts
    page.page.reload()
    page.page.focus("#offset")
    page.page.keyboard.type("1")
    assert page.page.input_value("#offset") == ""


@pytest.mark.slow
def test_a_bob_is_dragged_and_the_keys_move_the_start(visit, flips):
    page = visit(flips, "#at=0,0", size=(900, 640))
    pivot, elbow, _ = page.dots
    for bob, to, angles in (
        (1, (1, 0), [np.pi / 2, 0]),
        (2, (0.5, -0.5), [np.pi / 2, -3 * np.pi / 4]),
    ):
        page.page.mouse.move(*page.dots[bob])
        page.page.mouse.down()
        page.page.mouse.move(*pivot + np.multiply(to, elbow[1] - pivot[1]), steps=3)
        page.page.mouse.up()
        assert page.start == pytest.approx(angles, abs=0.03) and page.time == 0
    before = page.start
    for key in ("ArrowLeft", "ArrowUp", "ArrowUp"):
        page.page.keyboard.press(key)
    assert np.subtract(page.start, before) == pytest.approx(np.radians([-2, 4]), abs=2e-3)


@pytest.mark.slow
@only_in_chromium
def test_the_view_is_panned_zoomed_and_shared(visit, flips):
    page = visit(flips)
    page.page.mouse.move(*(here := np.round(page.pixel(0.75, 0.5))))
    page.page.mouse.wheel(0, -100)
    page.wait_for("command", "theta1=-1")
    fixed = np.array([[np.pi / 2], [0]])
    assert page.window == pytest.approx(fixed + (WHOLE - fixed) / 1.5, abs=0.02)
    before = page.window
    page.page.mouse.down()
    page.page.mouse.move(*here + page.pixel(0, 0.25) - page.pixel(0.5, 0), steps=4)
    page.page.mouse.up()
    assert (page.window - before) / np.ptp(before[0]) == pytest.approx(
        np.array([[0.5, 0.5], [-0.25, -0.25]]), abs=0.01
    )
    before = page.window
    page.page.keyboard.press("Shift+ArrowRight")
    assert page.window[0] - before[0] == pytest.approx(0.1 * np.ptp(before[0]))
    page.page.click("#closer")
    assert np.ptp(page.window[0]) == pytest.approx(np.ptp(before[0]) / 2)
    page.enter("[name=m2]", "2.5")
    page.page.check("#tight")
    page.page.check("#fit")
    page.page.wait_for_url(re.compile("fit=1"))
    again = visit(
        flips, "#" + page.page.url.split("#")[1], permissions=["clipboard-read", "clipboard-write"]
    )
    assert again.command == page.command and {"m2=2.5", "1e-13"} <= set(again.command)
    assert again["subtitle"] == "double, m₂ = 2.5"
    for key, text in (("c", again["command"]), ("l", page.page.url)):
        again.page.keyboard.press(key)
        wait_until(lambda text=text: again.page.evaluate("navigator.clipboard.readText()") == text)
    again.page.keyboard.press("h")
    again.page.click("#reset")
    assert (again.window == WHOLE).all() and "--set" not in again.command


@pytest.mark.slow
def test_a_changed_parameter_reaches_the_map_and_a_bad_one_does_not(visit, flips):
    page = visit(flips, "#at=2.9,2.9&set.g=-inf&set.m1=-1&x=3:1&view=<b>")
    assert "set.g, set.m1, x, view could not be used" in page.wait_for("notice", "used")
    assert (page.window == WHOLE).all()
    page.enter("[name=l2]", "0")
    assert "above 0" in page.page.eval_on_selector("[name=l2]", "x => x.validationMessage")
    assert "--set" not in page.command
    page.page.get_by_role("slider", name="g (").press("End")
    (setting,) = (word for word in page.command if word.startswith("g="))
    truth = chaoskit.fliptime(set=start(2.9, 2.9, g=float(setting[2:])), **BRIEF)
    assert page.wait_for("outcome", f"flip time: {truth.attrs['flip_time']:.6g} s")


@pytest.mark.slow
def test_zooming_stops_where_float64_does(visit, cli, flips):
    page = visit(flips, "#x=2.2:2.200000000001&y=2.6:2.600000000001")
    for _ in range(6):
        page.page.click("#closer")
    page.wait_for("trust", "limit of float64")
    assert 1e-13 < np.ptp(page.window[0]) < 1e-12
    assert cli("", *page.command).code == 0


@pytest.mark.slow
@only_in_chromium
def test_fingers_tap_pan_pinch_and_drag_on_a_phone(visit, flips):
    page = visit(flips, size=(360, 900), has_touch=True, is_mobile=True)
    page.page.touchscreen.tap(*page.pixel(0.5, 0.5))
    assert page.start == pytest.approx([0, 0], abs=0.15)
    page.wait_for("clock", "map's horizon")
    page.page.tap("#again")
    pivot, elbow, _ = page.dots
    page.touch((elbow, pivot + np.array([-40, -40])))
    assert page.start[0] == pytest.approx(-3 * np.pi / 4, abs=0.05)
    page.touch(*((page.pixel(0.5 + x, 0.5), page.pixel(0.5 + 2 * x, 0.5)) for x in (-0.2, 0.2)))
    assert page.window == pytest.approx(WHOLE / 2, abs=0.05)
    page.touch((page.pixel(0.5, 0.25), page.pixel(0.5, 0.75)))
    assert page.window[1] == pytest.approx([-np.pi, 0], abs=0.05)
    assert page.page.evaluate("[document.documentElement.scrollWidth, scrollY]") == [360, 0]


@pytest.mark.slow
def test_new_words_move_nothing_while_a_bob_is_held(visit, flips):
    page = visit(flips, size=(360, 900)).finish()
    pivot, elbow, _ = page.dots
    page.page.mouse.move(*elbow)
    page.page.mouse.down()
    page.page.evaluate(
        "for (x of document.querySelectorAll('header, #verdict')) x.append('word '.repeat(50))"
    )
    page.page.mouse.move(*pivot + np.array([-40, -40]))
    assert page.start[0] == pytest.approx(-3 * np.pi / 4, abs=0.05)
    page.page.mouse.up()
    assert page.dots[0, 1] > pivot[1] + 100  # the words have their room now


@pytest.mark.slow
def test_a_users_own_system_runs_and_its_words_stay_text(visit, cli):
    name = '</script><img src=x onerror="alert(1)">$style $x$ &amp; \'é'
    system = {"name": name, **flow({"x": 1, "v": 0}, x="v", v="-x")}
    options = {"x": "x=-1:1", "y": "v=-1:1", "grid": 8, "t_max": np.pi / 2}
    ds = chaoskit.sweep(system=system, observe="x", out="it's mine.zarr", **options)
    page = visit(written(ds), "#at=0.25,-0.5", size=(900, 640))
    assert page.wait_for("outcome", "x") == "final_x: −0.5"
    assert page["subtitle"] == name and page.page.title().endswith(name)
    assert not page.page.query_selector("img")
    assert cli("", *page.command[:-1], "2x2").code == 0

    (dot,) = page.dots
    page.page.mouse.move(*dot)
    page.page.mouse.down()
    page.page.mouse.move(*dot + np.array([20, -20]))
    assert np.greater(page.start, [0.3, -0.45]).all()


@pytest.mark.slow
def test_attractors_are_marked_and_what_cannot_be_computed_is_said_to_be_stored(visit):
    page = visit(written(ds := chaoskit.attractors(system="magnetic", grid=16)))
    left, top, width, height = page.drawn("map", "frame")
    *marks, _start = page.drawn("map", "arcs")
    places = (np.array(marks) - [left + width / 2, top + height / 2]) / [width / 4, -height / 4]
    truth = np.column_stack([ds.attractor_x[:, 0], ds.attractor_y[:, 0]])
    assert places == pytest.approx(truth, abs=0.02)
    assert [text["words"] for text in page.drawn("map", "texts")[:3]] == ["1", "2", "3"]

    assert len(page.go("#set.friction=0.3").drawn("map", "arcs")) == 1  # they are elsewhere now
    assert "of other values" in page.wait_for("trust", "stored") and not page["outcome"]
    assert page["subtitle"] == "magnetic" and "anew" in page["remark"]
    assert "friction=0.3" in page.command and page.command[-1] == "16x16"

    page = visit("page.html", "#x=-3000:3000&y=1:4&at=2000,0", is_small=True)
    assert "only in this range" in page.wait_for("notice", "range")
    assert page.window == pytest.approx(np.array([[-2, 2], [-1, 2]]))
    assert page.wait_for("trust", "checked") and not page["outcome"]

    ds = chaoskit.lyapunov(grid=4, t_max=1, classify=True, classify_time=50)
    page = visit(written(ds), is_small=True)
    page.page.select_option("#view", "verdict")
    assert (
        "cannot compute anew" in page.wait_for("trust", "stored") and "--classify" in page.command
    )
    assert "chaotic" in page["legend"]


@pytest.mark.slow
def test_odd_names_lists_and_scales_are_no_trouble(visit, cli):
    system = flow({"constructor": 1e-12, "v": 0}, constructor="w*v", v="-w*constructor")
    system["parameters"] = {"w": 1e9}
    lists = {"x": "constructor=1e-12,3e-12", "y": "v=0,1e-12,2e-12"}
    page = visit(written(chaoskit.sweep(system=system, t_max=1e-8, backward=True, **lists)))
    assert "In place of STORE" in page.wait_for("remark", "STORE") and "--grid" not in page.command
    assert page.page.input_value("[name=w]") == "1e9"
    assert 1e-16 <= float(page.page.input_value("#offset")) <= 1e-14
    page.enter("[name=w]", "2e9")
    assert page.wait_for("outcome", f"{np.cos(20) * 10:.6g}e−13")
    assert "backward in time, w = 2e9" in page["subtitle"]


@pytest.mark.slow
def test_a_blow_up_is_told_as_such(visit):
    options = {"x": "x=-2:2", "y": "v=-1:1", "grid": 4, "t_max": 20, "dt": 0.25}
    ds = chaoskit.sweep(system="duffing", integrator="euler", **options)
    page = visit(written(ds), "#at=1,0.5", is_small=True, plays=True)
    page.page.select_option("#speed", "4")
    assert float(re.search(r"[\d.]+", page.wait_for("horizon", "trusted"))[0]) < 2
    assert page.wait_for("clock", "cannot be followed")


@pytest.mark.slow
def test_a_part_of_a_map_is_shown_where_it_lies(visit):
    ds = chaoskit.fliptime(grid=(1100, 8), x="theta1=0:11", y="theta2=0:4", **BRIEF)
    part = ds.isel(theta2=slice(7, 3, -1), theta1=slice(None, 600)).transpose()
    page = visit(written(part))
    assert page.window == pytest.approx(np.array([[0.005, 6.005], [2, 4]]))
    assert page.command[-1] == "300x4" and "thinned" in page["trust"]


@pytest.mark.slow
def test_a_notebook_shows_it(visit, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    source = "import chaoskit\nchaoskit.explore(chaoskit.fliptime(grid=8, t_max=4))"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    nbclient.NotebookClient(notebook, timeout=200).execute()
    Path("cell.html").write_text(notebook.cells[0].outputs[-1].data["text/html"], encoding="utf-8")
    page = Visit(visit("cell.html", is_small=True).page.frames[-1])
    page.page.click("#closer")
    page.wait_for("trust", "cells checked agree")
    assert page.wait_for("outcome", "flip") == "flip time: 3.28724 s"
