"""Fits the words of a drawn figure to the room that there is. Lettering never shrinks."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Bbox, ScaledTranslation

_BELOW, _BESIDE = "below", "beside"
_CORNERS: tuple[Any, ...] = "upper right", "upper left", "lower right", "lower left"
_ROOM_FOR_A_SIDE = 3.2  # times a legend's width


def legend_below(ax: Axes, handles: Sequence[Artist]) -> None:
    """Give a panel that has no empty corner a legend, which `tidy` will put below it."""
    if handles:
        ax.legend(handles=handles).set_gid(_BELOW)


def tidy(figure: Figure, panels: Sequence[Axes], title: Text | None, is_ours: bool) -> None:
    """Place the legends, wrap the title and labels, and thin out ticks that would touch.

    If the figure is the user's, and not ours, it is not laid out and its axes stay where they are.
    """

    def lay_out() -> None:
        engine = figure.get_layout_engine()
        if is_ours and engine:
            engine.execute(figure)
        for ax in panels:
            ax.apply_aspect()

    legends = {ax: legend for ax in panels if (legend := ax.get_legend())}
    for legend in legends.values():
        legend.set_in_layout(False)
    if title:
        _wrap(title, 0.97 * figure.bbox.width if is_ours else 1.1 * panels[0].bbox.width)
    lay_out()
    is_alone = is_ours and len(panels) == 1
    are_outside = [_place(ax, legend, is_alone) for ax, legend in legends.items()]
    if any(are_outside):
        lay_out()
    labelled = figure.axes if is_ours else panels
    axes = [axis for ax in labelled for axis in (ax.xaxis, ax.yaxis)]
    are_wrapped = [_fit_label(axis) for axis in axes]
    if any(are_wrapped):
        lay_out()
    for axis in axes:
        _thin(axis)
    for ax in legends:
        placed = ax.get_legend()
        if placed and (placed.get_gid() or not _is_clear(ax, placed)):
            _place(ax, placed, is_alone)
    if title and title.axes and is_ours:
        _wrap(title, _room_about(panels[0]))


def _points(ax: Axes, count: float) -> float:
    """So many points, in pixels."""
    return float(count * ax.figure.dpi / 72)


def _room_about(ax: Axes) -> float:
    """The width in pixels for text that is centred on a figure's only panel."""
    middle = ax.bbox.intervalx.mean()
    return float(1.94 * min(middle, ax.figure.bbox.width - middle))


def _fit_label(axis: Axis) -> bool:
    """Wrap an axis's label to the axis's length. Returns whether that was needed."""
    box = axis.axes.bbox
    length = box.height if axis is axis.axes.yaxis else box.width
    return _wrap(axis.label, max(1.05 * length, _points(axis.axes, 80)))


def _place(ax: Axes, old: Legend, is_alone: bool) -> bool:
    """Remake a legend in a corner where it covers nothing, or else outside its panel.

    Returns whether it is outside. If so, its gid says where.
    """
    handles: list[Any] = list(old.legend_handles)
    labels = [text.get_text() for text in old.get_texts()]
    title = old.get_title().get_text()

    def new_legend(place: str | None, **placing: Any) -> Legend:
        legend = ax.legend(handles, labels, title=title or None, **placing)
        legend.set(gid=place, in_layout=bool(place))
        return legend

    def fits_inside(headroom: float) -> bool:
        limits = ax.get_ylim()
        for columns in dict.fromkeys((1, min(len(labels), 3))):
            legend = new_legend(
                None, ncols=columns, frameon=False, borderaxespad=0.2, borderpad=0.3
            )
            for corner in _CORNERS:
                legend.set_loc(corner)
                _stretch(ax, headroom, is_upward="upper" in corner)
                if _is_clear(ax, legend):
                    return True
                ax.set_ylim(limits, auto=None)
        return False

    def fits_beside() -> bool:
        legend = new_legend(
            _BESIDE, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, borderpad=0
        )
        box = legend.get_window_extent()
        has_room = old.get_gid() == _BESIDE or _ROOM_FOR_A_SIDE * box.width < ax.bbox.width
        return has_room and box.height < ax.bbox.height and not _has_a_colour_bar(ax)

    can_stretch = ax.get_aspect() == "auto" and ax.get_box_aspect() is None
    if not old.get_gid() and (fits_inside(0) or (can_stretch and fits_inside(0.17))):
        return False
    if old.get_gid() != _BELOW and fits_beside():
        return True
    if not old.get_gid() and can_stretch and fits_inside(0.5):
        return False
    lowest = ax.xaxis.get_tightbbox() or ax.bbox
    drop = (ax.bbox.y0 - lowest.y0) / ax.figure.dpi + 0.04
    anchor = ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans)
    placing = {"bbox_to_anchor": (0.5, 0), "bbox_transform": anchor, "loc": "upper center"}
    room = _room_about(ax) if is_alone else ax.bbox.width + _points(ax, 30)
    for columns in range(min(len(labels), 5), 0, -1):
        legend = new_legend(
            _BELOW, ncols=columns, frameon=False, borderaxespad=0, borderpad=0, **placing
        )
        if legend.get_window_extent().width <= room:
            break
    return True


def _stretch(ax: Axes, share: float, is_upward: bool) -> None:
    """Extend the y axis by `share` of its length, up or down. One that starts at 0 stays so."""
    if share and (is_upward or ax.get_ylim()[0]):
        scale = ax.yaxis.get_transform()
        low, high = scale.transform(ax.get_ylim())
        more = share * (high - low) * np.array((0, 1) if is_upward else (-1, 0))
        ax.set_ylim(tuple(scale.inverted().transform(np.add((low, high), more))))


def _has_a_colour_bar(ax: Axes) -> bool:
    return any(getattr(collection, "colorbar", None) for collection in ax.collections)


def _is_clear(ax: Axes, legend: Legend) -> bool:
    """Whether a legend lies inside its panel, and covers nothing that is drawn there."""
    box = legend.get_window_extent()
    if not ax.bbox.contains(*box.min) or not ax.bbox.contains(*box.max):
        return False
    if any(box.overlaps(text.get_window_extent()) for text in ax.texts if text.get_text()):
        return False
    return not any(_meets(box.padded(_points(ax, 1.5)), path, kind) for path, kind in _drawn(ax))


def _meets(box: Bbox, path: Path, kind: str) -> bool:
    if kind == "dots":
        return bool(box.count_contains(path.vertices))
    return bool(path.intersects_bbox(box, filled=kind == "area"))


def _drawn(ax: Axes) -> Iterator[tuple[Path, str]]:
    """Yield what a legend must not cover, as paths in pixels, each with its kind.

    What spans the panel, as a threshold or a band does, is only a backdrop and is left out.
    """
    for line in ax.lines:
        if line.get_transform() == ax.transData:
            path = Path(ax.transData.transform(line.get_xydata()))
            yield path, "dots" if line.get_linestyle() == "None" else "line"
    for collection in ax.collections:
        if isinstance(collection, PathCollection):
            yield Path(ax.transData.transform(np.asarray(collection.get_offsets()))), "dots"
        else:
            for path in collection.get_paths():
                yield ax.transData.transform_path(path), "line"
    for patch in ax.patches:
        if patch.get_data_transform() == ax.transData:
            yield patch.get_transform().transform_path(patch.get_path()), "area"


def _wrap(text: Text, room: float) -> bool:
    """Break `text` into as few lines as fit in `room`, of about equal length.

    It breaks at spaces outside TeX. Returns whether the text was too long for one line.
    """
    whole = text.get_text()
    is_upright = text.get_rotation() % 180 == 90

    def length(words: str) -> float:
        text.set_text(words)
        box = text.get_window_extent()
        return float(box.height if is_upright else box.width)

    def broken(width: float) -> list[str]:
        lines = [""]
        for word in re.findall(r"(?:(?<!\\)\$.*?\$| = |\S)+", whole):
            longer = f"{lines[-1]} {word}".lstrip()
            if lines[-1] and length(longer) > width:
                lines.append(word)
            else:
                lines[-1] = longer
        return lines

    if not whole:
        return False
    needed = length(whole)
    if needed <= room:
        return False
    fewest = broken(room)
    even = broken(min(room, 1.25 * needed / len(fewest)))
    text.set_text("\n".join(even if len(even) == len(fewest) else fewest))
    return True


def _thin(axis: Axis) -> None:
    """Keep only every second or third tick of an axis, if their labels would touch."""
    low, high = sorted(axis.get_view_interval())
    pairs = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
    shown = [(x, label) for x, label in pairs if low <= x <= high and label.get_text()]
    gap = mpl.rcParams["font.size"] * axis.figure.dpi / 72 * 0.15
    boxes = [label.get_window_extent().padded(gap) for _, label in shown]
    for every in range(1, len(boxes)):
        if not any(a.overlaps(b) for a, b in itertools.pairwise(boxes[::every])):
            zero = next((i for i, (x, _) in enumerate(shown) if x == 0), 0)
            if every > 1:
                places, labels = zip(*shown[zero % every :: every], strict=True)
                axis.set_ticks(places, [label.get_text() for label in labels])
            return
