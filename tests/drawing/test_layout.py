"""At its default size, every figure can be read: nothing is cut off, and nothing collides."""

from itertools import combinations
from unittest import mock

import numpy as np
import pytest
from drawn import RUNS, finite, panels, result, without_seams
from matplotlib import pyplot
from matplotlib.collections import PathCollection
from matplotlib.text import Text
from matplotlib.transforms import Bbox

import chaoskit

SLACK = 0.5  # pixels, for rounding


def drawn_texts(figure):
    """Each text and its box. Axes keep labels that they never draw, so this watches a draw."""
    boxes, draw = {}, Text.draw

    def watch(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            boxes[text] = Text.get_window_extent(text, renderer)  # without an annotation's arrow

    with mock.patch.object(Text, "draw", watch):
        figure.canvas.draw()
    return boxes


def drawn_points(ax):
    """The points of each line, collection and bar, in pixels."""
    for line in ax.lines:
        yield line.get_transform().transform(line.get_xydata())
    for patch in ax.patches:
        yield patch.get_window_extent().get_points()
    for image in ax.images:
        yield image.get_window_extent().get_points()
    for collection in ax.collections:
        if isinstance(collection, PathCollection):
            yield collection.get_offset_transform().transform(collection.get_offsets())
            continue
        for path in collection.get_paths():
            points = without_seams(path.vertices) if ax.get_label() == "plane" else path.vertices
            yield collection.get_transform().transform(points)


def holds(box, points):
    points = finite(points)
    return not ((points < box.min - SLACK) | (points > box.max + SLACK)).any()


def overlap(first, second):
    shared = Bbox.intersection(first, second)
    return shared is not None and min(shared.size) > SLACK


def faults(figure):
    texts = [(repr(text.get_text()), box) for text, box in drawn_texts(figure).items()]
    frames = [(f"panel {ax.get_label()}", ax.bbox) for ax in figure.axes]
    legends = {ax: ax.get_legend().get_window_extent() for ax in figure.axes if ax.get_legend()}
    named_legends = [(f"the legend of {ax.get_label()}", box) for ax, box in legends.items()]
    found = [
        f"{name} is cut off"
        for name, box in texts + frames + named_legends
        if not holds(figure.bbox, box.get_points())
    ]
    for group in (texts, frames, named_legends):
        found += [
            f"{name} overlaps {other}"
            for (name, box), (other, other_box) in combinations(group, 2)
            if overlap(box, other_box)
        ]
    found += [
        f"the legend of {owner.get_label()} covers panel {ax.get_label()}"
        for owner, box in legends.items()
        for ax in figure.axes
        if ax is not owner and overlap(box, ax.bbox)
    ]
    return found + [
        f"data lie outside panel {name}"
        for name, ax in panels(figure).items()
        if not all(holds(ax.bbox, points) for points in drawn_points(ax))
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in RUNS if name != "long spectrum"])
def test_nothing_in_a_figure_is_cut_off_or_overlaps(name):
    assert faults(chaoskit.plot(result(name))) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        *("ensembles", "swept twins", "energy", "spectrum", "trajectory", "walk", "section"),
        *("bifurcation", "fractal", "reach", "gait", "gaits", "fliptime map", "lyapunov line"),
    ],
)
def test_nothing_in_a_single_view_is_cut_off_or_overlaps(name):
    for view in panels(chaoskit.plot(result(name))):
        assert faults(chaoskit.plot(result(name), view=view)) == [], view


@pytest.mark.slow
def test_only_a_sali_below_rounding_error_leaves_its_panel():
    """It falls without end, and to follow it would squeeze the part that decides the verdict."""
    ds = result("long spectrum")
    figure = chaoskit.plot(ds)
    assert faults(figure) == ["data lie outside panel sali"]
    ax = panels(figure)["sali"]
    inside = [holds(ax.bbox, point[None]) for point in next(drawn_points(ax))]
    assert ds.sali[np.logical_not(inside)].max() < 1e-17


@pytest.fixture
def pair():
    """Two sound panels, and no layout engine to mend what a test then does to them."""
    figure, axes = pyplot.subplot_mosaic([["left", "right"]], figsize=(8, 4), layout="none")
    for name, ax in axes.items():
        ax.plot([1, 2], [1, 2], label=f"{name} line")
        ax.set(title=f"{name} title", xlabel=f"{name} x")
        ax.legend(loc="upper left")
    assert faults(figure) == []
    return figure, axes["left"], axes["right"]


def test_the_check_finds_texts_that_overlap(pair):
    figure, left, right = pair
    left.annotate("one", (1.5, 1.2))
    left.annotate("two", (1.52, 1.2))
    right.set_xticks([1.5, 1.51], ["this tick", "that tick"])
    assert faults(figure) == ["'one' overlaps 'two'", "'this tick' overlaps 'that tick'"]


def test_the_check_finds_text_that_is_cut_off(pair):
    figure, left, right = pair
    left.set_ylabel("far out", labelpad=60)
    right.legend(loc="upper left", bbox_to_anchor=(1.1, 1))
    assert faults(figure) == [
        "'far out' is cut off",
        "'right line' is cut off",
        "the legend of right is cut off",
    ]


def test_the_check_finds_panels_that_overlap(pair):
    figure, _, right = pair
    right.set_position((0.4, 0.3, 0.5, 0.4))
    assert "panel left overlaps panel right" in faults(figure)


def test_the_check_finds_a_legend_on_another_panel(pair):
    figure, left, _ = pair
    left.legend(loc="center left", bbox_to_anchor=(1.3, 0.5))
    assert faults(figure) == ["the legend of left covers panel right"]


@pytest.mark.parametrize("method", ["plot", "scatter", "bar", "fill_between"])
def test_the_check_finds_data_beyond_the_limits(pair, method):
    figure, left, _ = pair
    left.set(xlim=(0, 3), ylim=(0, 3))
    getattr(left, method)([1, 2], [1, 3.1])
    assert faults(figure) == ["data lie outside panel left"]


@pytest.mark.slow
def test_the_check_finds_a_title_too_long_for_a_real_figure():
    figure = chaoskit.plot(result("twins"), title="W" * 100)
    assert faults(figure) == [f"'{'W' * 100}' is cut off"]
