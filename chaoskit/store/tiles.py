"""Cuts a map into tiles. A tile is one chunk of each array, sized by the grid alone."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Tile = tuple[int, ...]
"""Its position among the tiles, along each axis."""

_TILES_WANTED = 64  # to keep many workers busy
_FEWEST_CELLS, _MOST_CELLS = 64**2, 256**2  # to repay a file's cost; to lose little when stopped


@dataclass(frozen=True)
class Tiling:
    shape: tuple[int, ...]

    @functools.cached_property
    def chunks(self) -> tuple[int, ...]:
        """Near square, and if possible dividing the grid, so that mirror images are tiles too."""
        cells = min(max(math.prod(self.shape) / _TILES_WANTED, _FEWEST_CELLS), _MOST_CELLS)
        sides: dict[int, int] = {}
        for axis in sorted(range(len(self.shape)), key=self.shape.__getitem__):
            wanted = (cells / math.prod(sides.values())) ** (1 / (len(self.shape) - len(sides)))
            sides[axis] = _side(self.shape[axis], round(wanted))
        return tuple(sides[axis] for axis in range(len(self.shape)))

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(-(-size // side) for size, side in zip(self.shape, self.chunks, strict=True))

    @property
    def count(self) -> int:
        return math.prod(self.counts)

    def tiles(self) -> list[Tile]:
        return list(np.ndindex(self.counts))

    def region(self, tile: Tile) -> tuple[slice, ...]:
        return tuple(
            slice(i * side, min((i + 1) * side, size))
            for i, side, size in zip(tile, self.chunks, self.shape, strict=True)
        )

    def cells(self, tile: Tile) -> NDArray[np.int64]:
        """The numbers of a tile's cells, in its shape. They count row by row over the whole map."""
        cells = np.zeros((), dtype=np.int64)
        for span, size in zip(self.region(tile), self.shape, strict=True):
            cells = cells[..., None] * size + np.arange(span.start, span.stop)
        return cells

    def can_mirror(self, axes: tuple[int, ...]) -> bool:
        return all(self.shape[axis] % self.chunks[axis] == 0 for axis in axes)

    def mirror(self, tile: Tile, axes: tuple[int, ...]) -> Tile:
        return tuple(
            self.counts[axis] - 1 - i if axis in axes else i for axis, i in enumerate(tile)
        )


def _side(size: int, wanted: int) -> int:
    if size <= wanted:
        return size
    divisors = [side for side in range(-(-wanted // 3), 2 * wanted + 1) if size % side == 0]
    return min(divisors, key=lambda side: abs(math.log(side / wanted)), default=wanted)
