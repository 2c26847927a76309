"""Every figure is clean in a journal's column, at its own size and on a slide."""

import functools
import itertools
import warnings

import pytest
from drawn import RUNS, data_points, panels, result, words

import chaoskit

pytestmark = pytest.mark.slow

SIZES = {"column": "8x6.5cm", "two columns": "17x8cm", "usual": None, "slide": "1920x1080"}
ESCAPES = {"left": "tip_x < -1.9", "right": "tip_x > 1.9", "over_the_top": "tip_y > 1.8"}
MORE = {
    "orbits": ("orbit", {"system": "lorenz", "find": 3}, None),
    "branch": ("orbit", {"system": "logistic", "x": "r=2.8:3.3", "grid": 8}, None),
    "equilibria": ("equilibria", {"system": "logistic", "x": "r=0.5:3.3", "grid": 8}, None),
    "regimes": (
        "bifurcation",
        {"system": "henon", "x": "a=0:2", "y": "b=0:0.4", "grid": 128},
        None,
    ),
    "covariant": ("lyapunov", {"t_max": 30, "covariant": True}, None),
    "indicators": ("lyapunov", {"grid": 8, "indicator": ["ftle", "fli", "megno", "gali2"]}, None),
    "outcomes": ("sweep", {"grid": 12, "until": ESCAPES}, None),
    "survival": ("fliptime", {"grid": 48}, "survival"),
    "shares": ("fliptime", {"random": 20, "x": "energy=-15:20", "grid": 5}, None),
    "torus": ("sweep", {"grid": 12, "t_max": 2, "observe": ["a: theta1", "b: theta2"]}, "a,b"),
    "basins": ("attractors", {"system": "magnetic", "grid": 12}, None),
    "refined": ("fliptime", {"grid": 24, "t_max": 50, "refine": True}, "refinement"),
    "parameters": ("fliptime", {"grid": 8, "set": {"m1": 2, "m2": 3, "l1": 0.5, "g": 1.62}}, None),
}


@functools.cache
def drawn(name):
    if name in RUNS:
        return result(name), None
    command, options, view = MORE[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", chaoskit.ChaoskitWarning)
        return getattr(chaoskit, command)(**options), view


def faults(figure):
    figure.draw_without_rendering()
    boxes, found = words(figure), []
    for text, box in boxes:
        if not all(figure.bbox.padded(1).contains(*corner) for corner in box.corners()):
            found.append(f"{text.get_text()} is cut off")
        if not 7 <= text.get_fontsize() <= 9:
            found.append(f"{text.get_text()} has {text.get_fontsize()} points")
    for (a, own), (b, other) in itertools.combinations(boxes, 2):
        if own.padded(-1.5).overlaps(other.padded(-1.5)):
            found.append(f"{a.get_text()} touches {b.get_text()}")
    for name, ax in panels(figure).items():
        if min(ax.bbox.size / figure.dpi / (1.2, 0.55)) < 1:
            found.append(f"{name} is only {ax.bbox.size / figure.dpi} inches")
        if legend := ax.get_legend():
            box = legend.get_window_extent()
            others = [x for x in figure.axes if x is not ax or x.images]
            if box.count_contains(data_points(ax)) or any(box.overlaps(x.bbox) for x in others):
                found.append(f"the legend of {name} covers something")
    return found


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", [*RUNS, *MORE])
def test_nothing_is_cut_off_covered_or_tiny(name, size):
    ds, view = drawn(name)
    assert faults(chaoskit.plot(ds, size=SIZES[size], view=view)) == []


@pytest.mark.parametrize("name", [*RUNS, *MORE])
def test_each_panel_is_clean_alone_in_a_column(name):
    ds, _ = drawn(name)
    for view in list(panels(chaoskit.plot(ds)))[1:]:
        assert faults(chaoskit.plot(ds, size=SIZES["column"], view=view)) == [], view


def test_panels_that_have_no_room_are_named(cli):
    cli("simulate --t-max 2")
    assert "no room for the panels path, plane" in cli("plot --size 8.6x7cm").err
    assert "no room" not in cli("plot --size 20x13cm").err


def test_the_lettering_can_be_set():
    figure = chaoskit.plot(result("fliptime map"), size="20x15cm", font_size=18)
    assert figure.axes[0].xaxis.label.get_fontsize() == 18
