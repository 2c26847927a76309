"""What a panel needs in a user's own axes, which may be small, and are not laid out yet."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec, SubplotParams
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.transforms import Bbox

from chaoskit.drawing.style import COMPACT_LEGEND

_SMALL = 20, 10  # a panel's width and height, in font sizes
_LAYOUT_LEAVES = 0.5  # at least this share of each of a panel's sides
_SMALLEST_FONT = 7  # points, which journals still take
_SPACINGS = "left", "right", "bottom", "top", "wspace", "hspace"


def is_small(ax: Axes) -> bool:
    """Whether `ax` has little room for words, as in a figure of several panels."""
    return bool(np.less(ax.bbox.size, _font_in_pixels(ax) * np.array(_SMALL)).any())


def style_for(ax: Axes) -> dict[Any, Any]:
    """The settings that make the title and keys of a small panel compact.

    Those that the user has changed are left out.
    """
    if not is_small(ax):
        return {}
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_major_ticks()  # They are made on demand, and must keep the user's size.
    size = mpl.rcParams["font.size"]
    key_size = min(size, max(0.7 * size, _SMALLEST_FONT))
    style: dict[Any, Any] = {
        "axes.titlesize": size,
        "axes.titlepad": 0.75 * size,  # a wide title must clear the top tick's label
        **dict.fromkeys(("legend.fontsize", "legend.title_fontsize"), key_size),
        # These reach only a colour bar, since the panel has its own lettering already.
        **dict.fromkeys(("axes.labelsize", "xtick.labelsize", "ytick.labelsize"), key_size),
        **COMPACT_LEGEND,
        "legend.columnspacing": 0.7,
    }
    return {key: x for key, x in style.items() if mpl.rcParams[key] == mpl.rcParamsDefault[key]}


@contextlib.contextmanager
def shrunk(ax: Axes, given: Bbox, font_sizes: tuple[float, float]) -> Iterator[None]:
    """For a while, make `ax` narrower and lower than the place `given`, as a layout may do later.

    Words that fit then will fit whatever the other panels turn out to hold.
    """
    position = ax.get_position(original=True)
    is_in_layout = ax.get_in_layout()
    size = np.array(given.size)
    taken = _font_in_pixels(ax) * np.array(font_sizes) / ax.figure.bbox.size
    width, height = np.maximum(size - taken, _LAYOUT_LEAVES * size)
    ax.set_position((given.x0, given.y0, width, height))
    ax.apply_aspect()
    try:
        yield
    finally:
        ax.set_position(position)
        ax.set_in_layout(is_in_layout)


def give_a_layout(figure: Figure) -> None:
    """Let a figure that has no layout engine space its panels, should they collide."""
    if figure.get_layout_engine() is None:
        figure.set_layout_engine(_TightIfNeeded())


class _TightIfNeeded(TightLayoutEngine):
    """matplotlib's tight layout, for a crowded grid of panels that the user has not arranged."""

    def __init__(self) -> None:
        super().__init__(pad=0.4)
        self._spacing = _spacing_of(SubplotParams())

    def execute(self, fig: Figure) -> None:
        if (
            _spacing_of(fig.subplotpars) == self._spacing
            and _is_plain_grid(fig)
            and _is_crowded(fig)
        ):
            # A second pass allows for what the first did to ticks and fixed aspects.
            super().execute(fig)
            super().execute(fig)
            self._spacing = _spacing_of(fig.subplotpars)


def _spacing_of(params: SubplotParams) -> list[float]:
    return [getattr(params, name) for name in _SPACINGS]


def _is_plain_grid(figure: Figure) -> bool:
    """Whether every panel is where `subplots` puts it."""
    for ax in figure.axes:
        cell = ax.get_subplotspec()
        if cell is None or not ax.get_in_layout():
            return False
        grid = cell.get_topmost_subplotspec().get_gridspec()
        if not isinstance(grid, GridSpec) or grid.locally_modified_subplot_params():
            return False
    return not figure.subfigs


def _is_crowded(figure: Figure) -> bool:
    """Whether the words of a panel reach another's, or leave the figure."""
    boxes = [box for ax in figure.axes if (box := ax.get_tightbbox())]
    if any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2)):
        return True
    return not all(figure.bbox.contains(*corner) for box in boxes for corner in box.get_points())


def _font_in_pixels(ax: Axes) -> float:
    return float(mpl.rcParams["font.size"] * ax.figure.dpi / 72)
