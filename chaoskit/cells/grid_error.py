"""How far the share of a grid's cells may be from the share of the range that the grid covers.

A grid is a systematic sample, so its variance is estimated from successive differences (Wolter,
"Introduction to Variance Estimation", 2007): here, of the counts on parallel lines of cells. In a
fractal region the counts jump at random, whichever way the lines run. A straight boundary that runs
along them makes one large jump, because all of its cells err together.

Each tile adds its part of those differences to a count sketch (Alon, Matias and Szegedy, 1999),
which keeps their sum of squares in constant memory, and sees boundaries that lie between tiles.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from chaoskit.starts.random_streams import Streams
from chaoskit.store.schema import Floats

_BUCKETS = 251
_STEEPEST = 3  # lines of other slopes hold too few cells to matter
_SEED = 853

Direction = tuple[int, ...]
"""A cell's line is numbered by the dot product of this with its indices."""


def directions(is_range: Sequence[bool]) -> list[Direction]:
    """The ways to cut a grid into lines. A listed value is exact, so no cut crosses a list."""
    weights = [range(-_STEEPEST, _STEEPEST + 1) if each else [0] for each in is_range]
    origin = (0,) * len(is_range)
    return [each for each in itertools.product(*weights) if math.gcd(*each) == 1 and each > origin]


def sketch_jumps(
    outcomes: NDArray[np.int64],
    width: int,
    region: Sequence[slice],
    shape: Sequence[int],
    direction: Direction,
) -> NDArray[np.int64]:
    """[bucket, outcome]: a tile's part of the change in each count from one line to the next.

    `outcomes` fill `region` of a grid of `shape`. They are below `width`, or equal to it in a cell
    that does not count.
    """
    indices = np.ogrid[tuple(region)]
    parts = [weight * index for weight, index in zip(direction, indices, strict=True)]
    first = sum(int(part.min()) for part in parts)
    lines = sum(int(part.max()) for part in parts) - first + 1
    bins = outcomes + sum((width + 1) * (part - part.min()) for part in parts)
    counts = np.bincount(bins.ravel(), minlength=lines * (width + 1)).reshape(lines, -1)[:, :width]
    jumps = np.diff(counts, axis=0, prepend=0, append=0)

    # The grid's own edges are no boundaries.
    reaches = [weight * (size - 1) for weight, size in zip(direction, shape, strict=True)]
    numbers = first + np.arange(lines + 1) - sum(min(reach, 0) for reach in reaches)
    is_inner = (numbers > 0) & (numbers <= sum(map(abs, reaches)))
    signs = np.where(Streams(_SEED, numbers).uniform() < 0.5, -1, 1) * is_inner
    sketch = np.zeros((_BUCKETS, width), dtype=np.int64)
    np.add.at(sketch, numbers % _BUCKETS, signs[:, None] * jumps)
    return sketch


def grid_variance(sketches: NDArray[np.int64], fractions: Floats) -> Floats:
    """The variance of each outcome's count, from [..., direction, bucket, outcome] of all tiles."""
    # Lines differ in length, and what follows from that alone is no jump.
    expected = sketches.sum(axis=-1, keepdims=True) * fractions[..., None, None, :]
    squares = ((sketches - expected) ** 2).sum(axis=-2)
    scattered = squares.mean(axis=-2) / 2
    straight = squares.max(axis=-2) / 12  # it lies anywhere between two lines
    return np.asarray(np.maximum(scattered, straight))
