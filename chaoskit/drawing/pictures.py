"""Stretches a picture over a pair of axes, in memory that suits a poster."""

import math
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import Colormap
from matplotlib.transforms import Bbox, TransformedBbox
from numpy.typing import NDArray
from PIL import Image

from chaoskit.drawing.colour.colouring import Pixels

_POSTER = 2500**2  # pixels. matplotlib resamples in floats, at about 50 bytes for each
_ROWS_AT_ONCE = 512
_OVERLAP = 2  # rows, or a PDF viewer would show a hairline between two bands


def finest(ax: Axes) -> tuple[int, int]:
    """Rows and columns. A picture with twice as many is finer than `ax` has any use for."""
    sides = np.multiply(0.85, ax.bbox.size) if _is_poster(ax) else [max(ax.figure.bbox.size)] * 2
    width, height = (max(1, round(side)) for side in sides)
    return height, width


def stretch(
    ax: Axes,
    picture: NDArray[Any],
    foot: float = 0,
    cmap: Colormap | None = None,
    smooth: bool = False,
) -> None:
    """Covers `ax` above the share `foot`. So placed, it needs no warping on a logarithmic axis.

    `picture` is [row, column, RGB] from the bottom up, or with a `cmap`, shades from 0 to 1.
    """
    if _is_poster(ax):
        colours = cmap(picture)[..., :3] if cmap else picture
        pixels = colours if colours.dtype == np.uint8 else (255 * colours).astype(np.uint8)
        box = TransformedBbox(Bbox.from_extents(0, foot, 1, 1), ax.transAxes)
        ax.add_artist(_Poster(pixels, box, smooth))
    else:
        placing: dict[str, Any] = {"extent": (0, 1, foot, 1), "transform": ax.transAxes}
        placing |= {"origin": "lower", "aspect": "auto"}
        method = "bicubic" if smooth else None
        ax.imshow(picture, cmap, vmin=0, vmax=1, interpolation=method, **placing)


def _is_poster(ax: Axes) -> bool:
    return bool(math.prod(ax.figure.bbox.size) > _POSTER)


class _Poster(Artist):
    """Resampled in bytes and drawn a band at a time. Cells smaller than a pixel are mixed."""

    zorder = 0

    def __init__(self, picture: Pixels, box: TransformedBbox, smooth: bool) -> None:
        super().__init__()
        self._picture, self._box = picture, box
        self._method = Image.Resampling.BICUBIC if smooth else Image.Resampling.BOX

    def draw(self, renderer: RendererBase) -> None:
        scale = renderer.get_image_magnification()
        left, bottom, right, top = (round(edge * scale) for edge in self._box.extents)
        width, height = right - left, top - bottom
        for first in range(0, height, _ROWS_AT_ONCE) if width > 0 and self.get_visible() else ():
            band = self._band(first, min(first + _ROWS_AT_ONCE + _OVERLAP, height), width, height)
            renderer.draw_image(renderer.new_gc(), left / scale, (bottom + first) / scale, band)

    def _band(self, first: int, last: int, width: int, height: int) -> Pixels:
        rows, columns, _ = self._picture.shape
        low, high = first * rows / height, last * rows / height
        skipped = max(0, int(low) - 2)  # the filter reaches past the band's own rows
        source = Image.fromarray(self._picture[skipped : int(high) + 3])
        box = 0, low - skipped, columns, high - skipped
        return np.array(source.resize((width, last - first), self._method, box).convert("RGBA"))
