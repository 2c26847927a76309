"""Puts a legend where matplotlib finds room for it in its panel, or else outside the panel."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.transforms import Bbox, BboxBase, IdentityTransform, ScaledTranslation
from numpy.typing import NDArray

from chaoskit.drawing.style import ink
from chaoskit.drawing.wrapping import wrap

_BELOW, _BESIDE = "below", "beside"
_ROOM_FOR_A_SIDE = 3.2  # times a legend's width
_MOST_COLUMNS = 5
_GAP = 0.04  # inches
_TALLEST_BELOW = 0.55  # as a share of its panel's height
_ROWS_ALWAYS_KEPT, _ENTRIES_ALWAYS_KEPT = 5, 8
_LAST_KEPT = 2  # entries of a shortened legend, since those for "no answer" and the like come last
_ENTRIES = "chaoskit_entries"  # the attribute in which a legend remembers them all


class _Entry(NamedTuple):
    handle: Any
    label: str
    weight: float
    """A shortened legend keeps the heaviest entries."""


def legend_below(ax: Axes, handles: Sequence[Artist], weights: Sequence[float] = ()) -> None:
    """Give a panel that has no empty corner a legend, which `place` will put below it.

    If it is too long, it keeps the entries with the greatest `weights`, or else those at its ends.
    """
    if not handles:
        return
    legend = ax.legend(handles=handles, loc="upper right")
    legend.set_gid(_BELOW)
    if weights:
        weighed = zip(_entries(legend), weights, strict=True)
        setattr(legend, _ENTRIES, [entry._replace(weight=weight) for entry, weight in weighed])


def place(ax: Axes, room_below: float, may_overhang: bool = True) -> bool:
    """Remake a panel's legend where it covers nothing. Returns whether that is outside.

    Outside, its gid says where it is. Below, it is at most `room_below` pixels wide, and passes
    the panel's right edge only if it `may_overhang`.
    """
    old = ax.get_legend()
    assert old is not None
    side = old.get_gid()
    can_stretch = ax.get_aspect() == "auto" and ax.get_box_aspect() is None
    if not side and (_fits_inside(ax, old, 0) or (can_stretch and _fits_inside(ax, old, 0.17))):
        return False
    if side != _BELOW and _fits_beside(ax, old):
        return True
    if not side and can_stretch and _fits_inside(ax, old, 0.5):
        return False
    legend = _put_below(ax, old, room_below)
    if not may_overhang and legend.get_window_extent().width > ax.bbox.width:
        legend.set_loc("upper right")
        legend.set_bbox_to_anchor(_AnchorInFigure(ax, legend), IdentityTransform())
    return True


def is_clear(ax: Axes) -> bool:
    """Whether a panel's legend lies inside it, and covers nothing that is drawn there."""
    legend = ax.get_legend()
    assert legend is not None
    box = legend.get_window_extent()
    if not ax.bbox.contains(*box.min) or not ax.bbox.contains(*box.max):
        return False
    if any(box.overlaps(text.get_window_extent()) for text in ax.texts if text.get_text()):
        return False
    return not any(_meets(box, path, kind) for path, kind in _drawn(ax))


class _AnchorInFigure(BboxBase):
    """The upper right corner for a legend below a panel, wherever a layout puts that panel.

    It is under the panel's right edge, unless the legend would then leave the figure on the left.
    """

    pass_through = True  # nothing is cached here

    def __init__(self, ax: Axes, legend: Legend) -> None:
        super().__init__()
        self.set_children(ax.bbox)
        self._ax = ax
        self._drop = _drop_below(ax)
        self._reach = legend.get_window_extent().width / ax.figure.dpi + _GAP

    def get_points(self) -> NDArray[np.float64]:
        figure, panel = self._ax.figure, self._ax.bbox
        right = max(panel.x1, figure.bbox.x0 + self._reach * figure.dpi)
        top = panel.y0 - self._drop * figure.dpi
        return np.array([[panel.x0, top], [right, top]])


def _entries(legend: Legend) -> list[_Entry]:
    """A legend's entries, with any that it had to leave out."""
    remembered: list[_Entry] | None = getattr(legend, _ENTRIES, None)
    if remembered:
        return remembered
    entries = []
    texts = legend.get_texts()
    for i, (handle, text) in enumerate(zip(legend.legend_handles, texts, strict=True)):
        is_at_the_end = i >= len(texts) - _LAST_KEPT
        entries.append(_Entry(handle, text.get_text().replace("\n", " "), float(is_at_the_end)))
    return entries


def _remake(
    ax: Axes, old: Legend, side: str | None, entries: list[_Entry], **placing: Any
) -> Legend:
    """Replace a panel's legend by one with these entries, and the title of `old`."""
    handles, labels, _ = zip(*entries, strict=True)
    title = old.get_title().get_text() or None
    placing.setdefault("frameon", False)
    legend = ax.legend(handles, labels, title=title, **placing)
    legend.set(gid=side, in_layout=bool(side))
    setattr(legend, _ENTRIES, _entries(old))
    return legend


def _fits_inside(ax: Axes, old: Legend, headroom: float) -> bool:
    """Try a legend in a column and in a row, with the y axis taller by the share `headroom`."""
    limits = ax.get_ylim()
    if headroom:
        scale = ax.yaxis.get_transform()
        low, high = scale.transform(limits)
        taller = scale.inverted().transform(np.array([low, high + headroom * (high - low)]))
        ax.set_ylim(top=taller[1])
    entries = _entries(old)
    placing: dict[str, Any] = {"loc": "best", "borderaxespad": 0.2, "borderpad": 0.3}
    if any(_is_a_dot(entry.handle) for entry in entries):  # which could be taken for data
        placing |= {"frameon": True, "edgecolor": ink(0.25), "borderaxespad": 0.4}
    for columns in sorted({1, min(len(entries), 3)}):
        _remake(ax, old, None, entries, ncols=columns, **placing)
        if is_clear(ax):
            return True
    ax.set_ylim(limits, auto=None)
    return False


def _is_a_dot(artist: Artist) -> bool:
    if isinstance(artist, Line2D):
        return artist.get_linestyle() == "None"
    return isinstance(artist, PathCollection)


def _fits_beside(ax: Axes, old: Legend) -> bool:
    """Try a legend to the right of its panel."""
    if any(getattr(collection, "colorbar", None) for collection in ax.collections):
        return False
    placing = {"loc": "upper left", "bbox_to_anchor": (1, 1), "borderpad": 0}
    box = _remake(ax, old, _BESIDE, _entries(old), **placing).get_window_extent()
    has_room = old.get_gid() == _BESIDE or _ROOM_FOR_A_SIDE * box.width < ax.bbox.width
    return has_room and box.height < ax.bbox.height


def _drop_below(ax: Axes) -> float:
    """The inches from a panel's foot to the top of a legend that clears the x axis's label."""
    lowest = ax.xaxis.get_tightbbox() or ax.bbox
    return float((ax.bbox.y0 - lowest.y0) / ax.figure.dpi + _GAP)


def _put_below(ax: Axes, old: Legend, room: float) -> Legend:
    """Put a legend under the x axis's label, in as many columns as fit in `room`."""
    anchor = ax.transAxes + ScaledTranslation(0, -_drop_below(ax), ax.figure.dpi_scale_trans)
    placing = {"loc": "upper center", "bbox_to_anchor": (0, 0, 1, 0), "bbox_transform": anchor}
    font = old.get_texts()[0].get_fontproperties()
    row_height = 1.35 * font.get_size_in_points() * ax.figure.dpi / 72
    rows = max(_ROWS_ALWAYS_KEPT, math.floor(_TALLEST_BELOW * ax.bbox.height / row_height))
    entries = _entries(old)
    for columns in range(min(len(entries), _MOST_COLUMNS), 0, -1):
        shown = _shortened(entries, max(_ENTRIES_ALWAYS_KEPT, rows * columns))
        legend = _remake(
            ax, old, _BELOW, shown, ncols=columns, borderaxespad=0, borderpad=0, **placing
        )
        excess = legend.get_window_extent().width - room
        if excess <= 0:
            return legend
    texts = legend.get_texts()
    widest = max(text.get_window_extent().width for text in texts)
    for text in texts:
        wrap(text, widest - excess)
    return legend


def _shortened(entries: list[_Entry], most: int) -> list[_Entry]:
    """At most so many entries, in their order, of which one counts those that are left out."""
    if len(entries) <= most:
        return entries
    heaviest_first = sorted(range(len(entries)), key=lambda i: -entries[i].weight)
    kept, left_out = heaviest_first[: most - 1], heaviest_first[most - 1 :]
    shown = {i: entries[i] for i in kept}
    shown[max(left_out)] = _Entry(Line2D([], [], linestyle="none"), f"({len(left_out)} more)", 0)
    return [shown[i] for i in sorted(shown)]


def _meets(box: Bbox, path: Path, kind: str) -> bool:
    if kind == "dots":
        return bool(box.count_contains(path.vertices))
    return bool(path.intersects_bbox(box, filled=kind == "area"))


def _drawn(ax: Axes) -> Iterator[tuple[Path, str]]:
    """Yield what a legend must not cover, as paths in pixels, each with its kind.

    A band that spans the panel is only a backdrop, and is left out.
    """
    for line in ax.lines:
        path = Path(line.get_transform().transform(line.get_xydata()))
        yield path, "dots" if _is_a_dot(line) else "line"
    for collection in ax.collections:
        if isinstance(collection, PathCollection):
            yield Path(ax.transData.transform(np.asarray(collection.get_offsets()))), "dots"
        else:
            for path in collection.get_paths():
                yield ax.transData.transform_path(path), "line"
    for patch in ax.patches:
        if patch.get_data_transform() == ax.transData:
            yield patch.get_transform().transform_path(patch.get_path()), "area"
