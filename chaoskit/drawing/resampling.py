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
    """A map's rows and columns of cells. A line is one row."""
    padded = (1, 1, *ds["status"].shape)
    rows, columns = padded[-2:]
    return rows, columns


def bands(
    ds: xr.Dataset,
    colouring: Colouring,
    size: tuple[int, int],
    bits: int = 8,
    in_light: bool = True,
) -> Iterator[NDArray[Any]]:
    """Yield a map's picture in bands [row, column, RGB], from the top down.

    `size` is its rows and columns. Each pixel has the mean colour of the cells that it covers,
    since the mean of two flip times is no flip time. The mean is taken in linear light, as the eye
    takes it from afar, or in sRGB if `in_light` is false.
    """
    cells = shape(ds)
    dtype = np.dtype(f"uint{bits}")
    # The pixels that are painted at once.
    tall = min(_ROWS, max(1, _CELLS * size[0] // cells[0]))
    wide = min(_COLUMNS, max(1, _CELLS * size[1] // cells[1]))
    # The edges of the pixels, counted in cells.
    row_edges = np.arange(size[0] + 1) * cells[0] / size[0]
    column_edges = np.arange(size[1] + 1) * cells[1] / size[1]
    for top in range(size[0], 0, -tall):
        rows = row_edges[max(0, top - tall) : top + 1]
        band = np.empty((len(rows) - 1, size[1], 3), dtype)
        for left in range(0, size[1], wide):
            columns = column_edges[left : left + wide + 1]
            if size == cells and bits == 8:
                part = colouring.paint(_block(ds, _covering(rows), _covering(columns)))
            else:
                part = np.rint(np.iinfo(dtype).max * _mean(ds, colouring, rows, columns, in_light))
            band[:, left : left + wide] = part
        yield band[::-1]


def picture(
    ds: xr.Dataset, colouring: Colouring, size: tuple[int, int], in_light: bool = True
) -> NDArray[np.uint8]:
    """A map's whole picture as [row, column, RGB], from the bottom up. See `bands`."""
    whole = np.empty((*size, 3), dtype=np.uint8)
    top = size[0]
    for band in bands(ds, colouring, size, in_light=in_light):
        whole[top - len(band) : top] = band[::-1]
        top -= len(band)
    return whole


def _mean(
    ds: xr.Dataset, colouring: Colouring, rows: Colours, columns: Colours, in_light: bool
) -> Colours:
    """The mean colours of the pixels that have these edges, counted in cells."""
    total = np.zeros((len(rows) - 1, len(columns) - 1, 3), dtype=np.float32)
    for down in _in_pieces(_covering(rows)):
        for along in _in_pieces(_covering(columns)):
            colours = colouring.paint_finely(_block(ds, down, along))
            if in_light:
                colours = to_light(colours)
            colours = _sums(colours, columns - along.start, 1)
            total += _sums(colours, rows - down.start, 0)
    total /= (rows[1] - rows[0]) * (columns[1] - columns[0])
    return from_light(total) if in_light else np.clip(total, 0, 1)


def _sums(values: Colours, edges: Colours, axis: int) -> Colours:
    """The sum of `values` between each two edges along `axis`. An edge may cut a cell."""
    count = values.shape[axis]
    values = np.moveaxis(values, axis, 0)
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
