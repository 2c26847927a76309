"""A map's picture at any size, a band of rows at a time, in memory that does not grow with it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from chaoskit.drawing.colour.colouring import Colouring
from chaoskit.drawing.colour.spaces import Colours, from_light, to_light

_CELLS = 512  # along each side of what is painted at once
_ROWS, _COLUMNS = 256, 1024  # of pixels


def shape(ds: xr.Dataset) -> tuple[int, int]:
    """Rows and columns. A line is one row."""
    rows, columns = (1, 1, *ds["status"].shape)[-2:]
    return rows, columns


def bands(
    ds: xr.Dataset,
    colouring: Colouring,
    size: tuple[int, int],
    bits: int = 8,
    in_light: bool = True,
) -> Iterator[NDArray[Any]]:
    """[row, column, RGB] from the top down. `size` is rows and columns.

    Each pixel is the mean colour of the area that it covers: the mean of two flip times is no flip
    time. That is a mean of light, as the eye makes from afar, unless `in_light` is false.
    """
    cells, dtype = shape(ds), np.dtype(f"uint{bits}")
    tall, wide = (
        min(most, max(1, _CELLS * pixels // count))
        for most, pixels, count in zip((_ROWS, _COLUMNS), size, cells, strict=True)
    )
    ups, acrosses = (np.arange(n + 1) * count / n for n, count in zip(size, cells, strict=True))
    for top in range(size[0], 0, -tall):
        rows = ups[max(0, top - tall) : top + 1]
        band = np.empty((len(rows) - 1, size[1], 3), dtype)
        for left in range(0, size[1], wide):
            columns = acrosses[left : left + wide + 1]
            if size == cells and bits == 8:
                part = colouring.paint(_block(ds, _covering(rows), _covering(columns)))
            else:
                part = np.rint(np.iinfo(dtype).max * _mean(ds, colouring, rows, columns, in_light))
            band[:, left : left + wide] = part
        yield band[::-1]


def picture(
    ds: xr.Dataset, colouring: Colouring, size: tuple[int, int], in_light: bool = True
) -> NDArray[np.uint8]:
    """All at once, from the bottom up."""
    whole, top = np.empty((*size, 3), dtype=np.uint8), size[0]
    for band in bands(ds, colouring, size, in_light=in_light):
        whole[top - len(band) : top] = band[::-1]
        top -= len(band)
    return whole


def _mean(
    ds: xr.Dataset, colouring: Colouring, rows: Colours, columns: Colours, in_light: bool
) -> Colours:
    """Of the pixels that have these edges, counted in cells."""
    total = np.zeros((len(rows) - 1, len(columns) - 1, 3), dtype=np.float32)
    for down in _in_pieces(_covering(rows)):
        for along in _in_pieces(_covering(columns)):
            colours = colouring.paint_finely(_block(ds, down, along))
            colours = _sums(to_light(colours) if in_light else colours, columns - along.start, 1)
            total += _sums(colours, rows - down.start, 0)
    total /= (rows[1] - rows[0]) * (columns[1] - columns[0])
    return from_light(total) if in_light else np.clip(total, 0, 1)


def _sums(values: Colours, edges: Colours, axis: int) -> Colours:
    """Between each two edges, which may fall inside a cell."""
    values, count = np.moveaxis(values, axis, 0), values.shape[axis]
    edges = np.clip(edges, 0, count)
    cells = np.minimum(edges.astype(int), count - 1)
    below = np.cumsum(values, axis=0, dtype=np.float64)[cells]
    below -= (cells + 1 - edges)[:, None, None] * values[cells]
    return np.asarray(np.moveaxis(np.diff(below, axis=0), 0, axis))


def _covering(edges: Colours) -> slice:
    return slice(math.floor(edges[0]), math.ceil(edges[-1]))


def _in_pieces(span: slice) -> Iterator[slice]:
    for first in range(span.start, span.stop, _CELLS + 2):
        yield slice(first, min(first + _CELLS + 2, span.stop))


def _block(ds: xr.Dataset, rows: slice, columns: slice) -> xr.Dataset:
    return ds.isel(dict(zip(reversed(ds["status"].dims), (columns, rows), strict=False)))
