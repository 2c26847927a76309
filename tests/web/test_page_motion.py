"""A page's motion agrees with its map, and answers to hands and keys as it should."""

import numpy as np
import pytest
from browser import PHONE, numbers_in, only_in_chromium, tip_of, written
from helpers import flow, warnings_allowed

import chaoskit

pytestmark = [warnings_allowed, pytest.mark.slow]


@pytest.mark.both_browsers
def test_the_motion_pauses_at_the_horizon_in_the_state_that_is_mapped(visit):
    system = flow({"x": 1, "y": 0, "z": 0}, x="y", y="-x", z="x")
    ds = chaoskit.sweep(system=system, x="x=0:2", y="y=0:2", grid=2, t_max=0.7321)
    page = visit(written(ds), "#view=final_z", size=(900, 640))
    assert len(set(page.page.locator("#view option").all_text_contents())) == 3
    page.page.mouse.click(*page.pixel(0.75, 0.25))
    page.wait_for("clock", "map's horizon")
    z = 1.5 * np.sin(0.7321) + 0.5 * (1 - np.cos(0.7321))
    assert page["outcome"] == f"final_z: {z:.6g}"
    assert page.page.get_attribute("#play", "data-playing") == "false"

    texts = page.drawn("motion", "texts")
    *ticks, title = texts[[text["words"] for text in texts].index("x") + 1 :]
    scale = np.polyfit([x["y"] for x in ticks], [float(x["words"]) for x in ticks], 1)
    (dot,) = page.drawn("motion", "arcs")
    assert title["words"] == "z" and np.polyval(scale, dot[1]) == pytest.approx(z, abs=1e-4)
    page.press(" ")
    assert page.wait_for("clock", "past the horizon") and len(page.drawn("motion", "ghosts")) == 1


@pytest.mark.both_browsers
def test_a_twin_keeps_the_time_and_a_held_bob_its_place(visit, flips):
    page = visit(flips, "#at=2.2,2.6", size=(900, 640))
    page.press(*"." * 30)
    alone = page.dots
    page.press("t")
    twin, own = page.dots.reshape(2, 3, 2)
    truth = chaoskit.simulate(set={"theta1": 2.201, "theta2": 2.6}, t_max=1, dt=0.05)
    assert page.time == 1 and own == pytest.approx(alone)
    end = [truth[f"joint_{axis}"].values[0, -1, -1] for axis in "xy"]
    assert tip_of(twin) == pytest.approx(end, abs=1e-6)
    page.press("t")

    _, elbow, tip = alone
    page.page.mouse.move(*tip)
    page.page.mouse.down()
    assert page.time == 1 and page.dots == pytest.approx(alone)
    turned = elbow + (tip - elbow) @ np.array([[0.96, 0.28], [-0.28, 0.96]])
    page.page.mouse.move(*turned)
    assert page.time == 0 and page.dots[1:] == pytest.approx(np.array([elbow, turned]), abs=1.5)


def test_a_walkers_steps_are_counted_until_it_falls_or_takes_the_maps_last(visit):
    ds = chaoskit.basin(system="simplest-walker", grid=4, steps=2)
    page = visit(written(ds), "#at=0.5,-0.1", is_small=True, plays=True)
    page.page.select_option("#speed", "4")
    assert "0 steps" in page.wait_for("clock", "fell")
    page.go("#at=0.2003,-0.1998").page.click("#play")
    assert "2 steps" in page.wait_for("clock", "map's horizon")
    gait = chaoskit.simulate(
        system="simplest-walker", set={"theta": 0.2003, "theta_dot": -0.1998}, t_max=9
    )
    assert page.time == pytest.approx(gait.strike_time.values[0, 1], abs=0.05)


def test_an_escape_is_called_one_and_a_collision_is_not(visit):
    system = flow({"x": 1, "v": 0}, x="v", v="max(x - 5, 0)^3 - 1/x^2")
    ds = chaoskit.sweep(system=system, x="x=0.5:8", y="v=-1:1", grid=4, t_max=3)
    page = visit(written(ds), "#at=8,1", is_small=True, plays=True)
    assert page.wait_for("clock", "escaped") and page.wait_for("outcome", "escaped")
    page.page.select_option("#speed", "4")
    page.go("#at=0.5,0").page.click("#play")
    assert page.wait_for("clock", "cannot be followed") and page.wait_for("outcome", "no answer")
    assert 1e-5 <= float(page.page.input_value("#offset")) <= 1e-2


@pytest.mark.both_browsers
def test_keys_work_after_a_slider_and_fields_show_whole_numbers(visit, flips):
    page = visit(flips, size=(900, 640), is_small=True)
    slider = page.page.get_by_role("slider", name="g (")
    before = slider.input_value()
    slider.click(position={"x": 20, "y": 5})
    assert slider.input_value() != before
    page.page.evaluate("addEventListener('keydown', (x) => (self.scrolls = !x.defaultPrevented))")
    page.press("0", " ")
    assert page.wait_for("clock", "map's horizon") and slider.input_value() == before
    assert page.page.evaluate("scrolls") is False

    for text in ("999990", "-1.2345678901234567e-100"):
        page.enter("[name=omega1]", text)
        assert page.page.input_value("[name=omega1]") == text
        assert numbers_in(page["subtitle"]) == [float(text)]
        assert page.page.eval_on_selector("[name=omega1]", "x => x.scrollWidth <= x.clientWidth")


@only_in_chromium
def test_a_phone_shows_map_and_motion_and_scrolls_over_a_slider(visit, flips):
    page = visit(flips, **PHONE)
    page.page.touchscreen.tap(*page.pixel(0.9, 0.9))
    page.wait_for("clock", "map's horizon")
    assert page.page.evaluate("scrollY") == 0
    for part in page.page.locator("canvas, #play").all():
        box = part.bounding_box()
        assert box["y"] >= 0 and box["y"] + box["height"] <= 720

    slider = page.page.get_by_role("slider", name="g (")
    slider.scroll_into_view_if_needed()
    before, top, box = slider.input_value(), page.page.evaluate("scrollY"), slider.bounding_box()
    finger = np.array([box["x"] + 0.8 * box["width"], box["y"] + box["height"] / 2])
    page.touch((finger, finger - [60, 0]))
    assert "g = " in page.wait_for("subtitle", "g")
    page.press("0")
    page.touch((finger, finger + np.array([3, 120])))
    page.page.wait_for_function("(top) => scrollY < top", arg=top)
    assert page["subtitle"] == "double" and slider.input_value() == before
