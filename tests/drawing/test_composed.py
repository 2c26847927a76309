"""Six panels in a user's own axes, at a journal's width and in matplotlib's default font."""

import itertools

import numpy as np
import pytest
from drawn import data_points, legend, panels, result, shown, words
from matplotlib import pyplot
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

import chaoskit
from chaoskit.drawing import legends
from chaoskit.drawing.ticks import keep_apart

SMALLEST = 0.8  # inches


def faults(figure):
    figure.draw_without_rendering()
    boxes, found = words(figure), []
    for text, box in boxes:
        if not all(figure.bbox.padded(1).contains(*corner) for corner in box.corners()):
            found.append(f"{text.get_text()!r} is cut off")
        if text.get_fontsize() < 7:
            found.append(f"{text.get_text()!r} is too small")
    for (a, own), (b, other) in itertools.combinations(boxes, 2):
        if own.padded(-1).overlaps(other.padded(-1)):
            found.append(f"{a.get_text()!r} touches {b.get_text()!r}")
    for name, ax in panels(figure).items():
        if min(ax.bbox.size) / figure.dpi < SMALLEST:
            found.append(f"{name} is only {ax.bbox.size / figure.dpi} inches")
        notes = [text for text in shown(ax.texts) if text.get_text() and not ax.images]
        for text in notes:
            box = text.get_window_extent()
            if not np.allclose(Bbox.union([box, ax.bbox]).bounds, ax.bbox.bounds, atol=1):
                found.append(f"{text.get_text()!r} leaves {name}")
        for artist in filter(None, [*notes, ax.get_legend()]):
            box = artist.get_window_extent()
            others = [x for x in figure.axes if x is not ax or x.images]
            if box.count_contains(data_points(ax)) or any(box.overlaps(x.bbox) for x in others):
                found.append(f"{artist} covers something in {name}")
    return found


def composed(names, **options):
    figure, axes = pyplot.subplots(2, 3, figsize=(7.2, 4.8), **options)
    for name, ax in zip(names, axes.flat, strict=False):
        run, _, view = name.partition(":")
        ax.set_label(name)
        chaoskit.plot(result(run), ax, view=view or None)
    return figure


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["constrained", None])
@pytest.mark.parametrize(
    "names",
    [
        ["section", "fliptime map", "gait:multipliers", "twins", "lyapunov map", "gaits"],
        ["energy", "energy:cost", "ik map", "trajectory", "reach:convergence", "spectrum"],
    ],
    ids=["notes and maps", "long legends"],
)
def test_six_panels_are_clean(names, layout):
    assert faults(composed(names, layout=layout)) == []


@pytest.mark.slow
def test_panels_that_the_user_has_spaced_stay_where_they_are():
    figure = composed(["twins"])
    figure.subplots_adjust(wspace=0.1)
    before = [ax.get_position().bounds for ax in figure.axes]
    figure.draw_without_rendering()
    assert [ax.get_position().bounds for ax in figure.axes] == before


def test_ticks_are_thinned_at_the_size_that_is_drawn():
    figure, ax = pyplot.subplots(figsize=(6, 2))
    ax.set_xticks(range(-3, 4), [f"tick {n}" for n in range(-3, 4)])
    keep_apart(ax.xaxis)
    assert len(ax.get_xticks()) == 7
    figure.set_figwidth(2)
    assert list(ax.get_xticks()) == [-2, 0, 2]


def test_a_long_legend_keeps_its_ends_and_counts_the_rest():
    _, ax = pyplot.subplots(figsize=(2, 2))
    legends.legend_below(ax, [Patch(label=f"class {n}") for n in range(40)])
    legends.place(ax, ax.bbox.width)
    *first, count, _, last = legend(ax)
    assert (first[0], count, last) == ("class 0", f"({38 - len(first)} more)", "class 39")


def test_a_legend_that_is_shortened_twice_counts_all_that_it_left_out():
    figure, ax = pyplot.subplots(figsize=(3, 4))
    legends.legend_below(ax, [Patch(label=f"class {n}") for n in range(60)])
    legends.place(ax, ax.bbox.width)
    figure.set_figheight(1)
    legends.place(ax, ax.bbox.width)
    assert f"({61 - len(legend(ax))} more)" in legend(ax)


def test_a_wide_legend_stays_in_the_figure_when_its_panel_shrinks():
    figure, ax = pyplot.subplots(figsize=(4, 2))
    ax.set_position((0.4, 0.5, 0.3, 0.4))
    legends.legend_below(ax, [Patch(label="a class with a long name")])
    legends.place(ax, figure.bbox.width, may_overhang=False)
    assert ax.get_legend().get_window_extent().x1 == pytest.approx(ax.bbox.x1)
    ax.set_position((0.1, 0.4, 0.2, 0.4))
    box = ax.get_legend().get_window_extent()
    assert box.x0 >= 0
    assert box.y1 < ax.xaxis.get_tightbbox().y0


@pytest.mark.slow
def test_a_chart_of_exponents_marks_zero_unless_that_is_speckle():
    ds = chaoskit.lyapunov(x="m2=0.1:10:log", y="theta1=0:3", grid=(40, 30), t_max=0.01)
    exponent = np.log(ds.m2 / 2).broadcast_like(ds.exponent)
    ax, bar = chaoskit.plot(ds.assign(exponent=exponent)).axes
    (contour,) = ax.collections
    to_data = contour.get_transform() - ax.transData
    assert to_data.transform(contour.get_paths()[0].vertices)[:, 0] == pytest.approx(2)
    assert list(bar.lines[0].get_ydata()) == [0, 0]
    noise = ds.exponent.copy(data=np.random.default_rng(1).normal(size=ds.exponent.shape))
    assert not chaoskit.plot(ds.assign(exponent=noise)).axes[0].collections
