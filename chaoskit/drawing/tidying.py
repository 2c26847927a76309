"""Fits the words of a drawn figure to the room that there is."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

from chaoskit.drawing import legends
from chaoskit.drawing.style import ink, key_size
from chaoskit.drawing.ticks import keep_apart
from chaoskit.drawing.users_axes import shrunk
from chaoskit.drawing.wrapping import wrap

_NOTE = "note"
_NOTE_MARGIN = 0.02  # of the panel's sides
_NOTE_ROOM = 1.3  # times its height
_OVERHANG = 30  # points by which a title or a legend may be wider than its panel
# The font sizes that a user's panel is taken to lose in width and height, to its neighbours' keys.
# Legends assume the worst, since one that no longer fits would hide data.
_FOR_LABELS, _FOR_LEGENDS = (3, 3), (3, 6)


def note(ax: Axes, words: str) -> None:
    """Write `words` at the top of a panel. Tidying then moves the data down, clear of them."""
    x, y = _NOTE_MARGIN, 1 - _NOTE_MARGIN
    text = ax.text(x, y, words, transform=ax.transAxes, va="top", size=key_size(), color=ink(0.7))
    text.set_gid(_NOTE)
    text.set_bbox({"facecolor": ax.get_facecolor(), "linewidth": 0, "pad": 0})  # over any grid


def tidy_figure(figure: Figure, panels: Sequence[Axes], title: Text) -> None:
    """Lay out a figure of chaoskit's own, with its legends, notes, labels and title."""

    def lay_out() -> None:
        engine = figure.get_layout_engine()
        if engine:
            engine.execute(figure)
        for ax in panels:
            ax.apply_aspect()

    def room_below(ax: Axes) -> float:
        return _room_about(ax) if len(panels) == 1 else ax.bbox.width + _points(ax, _OVERHANG)

    with_legends = [ax for ax in panels if ax.get_legend()]
    for legend in figure.findobj(Legend):
        legend.set_in_layout(False)
    axes = [axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)]
    for axis in axes:
        keep_apart(axis)
    wrap(title, 0.97 * figure.bbox.width)
    lay_out()
    for ax in panels:
        _fit_texts(ax)
    are_outside = [legends.place(ax, room_below(ax)) for ax in with_legends]
    if any(are_outside):
        lay_out()
    are_wrapped = [_fit_label(axis, axis.axes) for axis in axes]
    if any(are_wrapped):
        lay_out()
    if title.axes and wrap(title, _room_about(panels[0])):
        lay_out()
    for ax in with_legends:
        if not legends.is_clear(ax):
            legends.place(ax, room_below(ax))


def tidy_panel(ax: Axes, given: Bbox, bars: Sequence[Axes], title: Text) -> None:
    """Fit a panel's words, and its colour bars', to what a layout may leave of its place."""
    with shrunk(ax, given, _FOR_LABELS):
        wrap(title, ax.bbox.width + _points(ax, _OVERHANG))
        for axis in (ax.xaxis, ax.yaxis, *(bar.yaxis for bar in bars)):
            keep_apart(axis)
            _fit_label(axis, ax, _points(ax, _OVERHANG / 2))
        _fit_texts(ax)
        # A legend may reach under the y axis's labels, which have that room already.
        room_below = ax.bbox.x1 - (ax.yaxis.get_tightbbox() or ax.bbox).x0
    for text in (title, ax.xaxis.label):
        # At the figure's edge there is no room to overhang. matplotlib would break inside TeX.
        text.set_wrap("$" not in text.get_text())
    if ax.get_legend():
        with shrunk(ax, given, _FOR_LEGENDS):
            legends.place(ax, room_below, may_overhang=False)


def _points(ax: Axes, count: float) -> float:
    """So many points, in pixels."""
    return float(count * ax.figure.dpi / 72)


def _room_about(ax: Axes) -> float:
    """The width in pixels for text that is centred on a figure's only panel."""
    middle = ax.bbox.intervalx.mean()
    return float(1.94 * min(middle, ax.figure.bbox.width - middle))


def _fit_label(axis: Axis, ax: Axes, overhang: float = 0) -> bool:
    """Wrap an axis's label to the side of `ax` along it. Returns whether that was needed."""
    length = ax.bbox.height if axis is axis.axes.yaxis else ax.bbox.width
    return wrap(axis.label, max(1.05 * length + overhang, _points(ax, 80)))


def _fit_texts(ax: Axes) -> None:
    """Make room for a panel's note, and hide a point's label if it lies on an earlier one."""
    taken: list[Bbox] = []
    for text in ax.texts:
        if text.get_gid() == _NOTE:
            _make_room(ax, text)
        elif isinstance(text, Annotation) and text.get_text():
            box = text.get_window_extent()
            if box.count_overlaps(taken):
                text.set_visible(False)
            else:
                taken.append(box)


def _make_room(ax: Axes, text: Text) -> None:
    """Wrap a note, and extend a linear y axis so that the data lie below it."""
    wrap(text, (1 - 2 * _NOTE_MARGIN) * ax.bbox.width)
    share = min(0.5, _NOTE_ROOM * text.get_window_extent().height / ax.bbox.height)
    if np.isfinite(ax.dataLim.height):
        top = ax.dataLim.y0 + ax.dataLim.height / (1 - share)
        ax.update_datalim([(ax.dataLim.x0, top)])
        ax.autoscale_view(scalex=False)
