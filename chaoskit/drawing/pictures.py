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
    """The rows and columns of pixels that `ax` can show, roughly."""
    if not _is_poster(ax):
        side = max(1, round(max(ax.figure.bbox.size)))
        return side, side
    width, height = (max(1, round(0.85 * side)) for side in ax.bbox.size)
    return height, width


def stretch(
    ax: Axes,
    picture: NDArray[Any],
    foot: float = 0,
    cmap: Colormap | None = None,
    smooth: bool = False,
) -> None:
    """Draw a picture over all of `ax`, or over what is above the share `foot` of its height.

    `picture` is [row, column, RGB] from the bottom up, or with a `cmap`, shades from 0 to 1.
    It is placed in the axes' coordinates, so it needs no warping on a logarithmic axis.
    """
    if _is_poster(ax):
        colours = cmap(picture)[..., :3] if cmap else picture
        pixels = colours if colours.dtype == np.uint8 else (255 * colours).astype(np.uint8)
        box = TransformedBbox(Bbox.from_extents(0, foot, 1, 1), ax.transAxes)
        ax.add_artist(_Poster(pixels, box, smooth))
    else:
        ax.imshow(
            picture,
            cmap,
            vmin=0,
            vmax=1,
            interpolation="bicubic" if smooth else None,
            extent=(0, 1, foot, 1),
            transform=ax.transAxes,
            origin="lower",
            aspect="auto",
        )


def _is_poster(ax: Axes) -> bool:
    return bool(math.prod(ax.figure.bbox.size) > _POSTER)


class _Poster(Artist):
    """A picture that is resampled in bytes and drawn a band at a time, to save memory."""

    zorder = 0

    def __init__(self, picture: Pixels, box: TransformedBbox, smooth: bool) -> None:
        super().__init__()
        self._picture = picture
        self._box = box
        self._method = Image.Resampling.BICUBIC if smooth else Image.Resampling.BOX

    def draw(self, renderer: RendererBase) -> None:
        scale = renderer.get_image_magnification()
        left, bottom, right, top = (round(edge * scale) for edge in self._box.extents)
        width, height = right - left, top - bottom
        if width <= 0 or not self.get_visible():
            return
        for first in range(0, height, _ROWS_AT_ONCE):
            last = min(first + _ROWS_AT_ONCE + _OVERLAP, height)
            band = self._band(first, last, width, height)
            renderer.draw_image(renderer.new_gc(), left / scale, (bottom + first) / scale, band)

    def _band(self, first: int, last: int, width: int, height: int) -> Pixels:
        rows, columns, _ = self._picture.shape
        low, high = first * rows / height, last * rows / height
        skipped = max(0, int(low) - 2)  # the filter reaches past the band's own rows
        source = Image.fromarray(self._picture[skipped : int(high) + 3])
        box = 0, low - skipped, columns, high - skipped
        return np.array(source.resize((width, last - first), self._method, box).convert("RGBA"))
