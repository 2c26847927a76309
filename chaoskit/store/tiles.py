"""Cuts a map into tiles. A tile is one chunk of each array, sized by the grid alone."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Tile = tuple[int, ...]
"""Its position among the tiles, along each axis."""

_TILES_WANTED = 64  # to keep many workers busy
_FEWEST_CELLS, _MOST_CELLS = 64**2, 512**2  # to repay a file's cost; to lose little when stopped


@dataclass(frozen=True)
class Tiling:
    """The division into tiles of a grid of this shape."""

    shape: tuple[int, ...]

    @functools.cached_property
    def chunks(self) -> tuple[int, ...]:
        """A tile's shape: near square, and if possible dividing the grid, for mirroring."""
        cells = min(max(math.prod(self.shape) / _TILES_WANTED, _FEWEST_CELLS), _MOST_CELLS)
        sides: dict[int, int] = {}
        for axis in sorted(range(len(self.shape)), key=self.shape.__getitem__):
            cells_left = cells / math.prod(sides.values())
            axes_left = len(self.shape) - len(sides)
            wanted = cells_left ** (1 / axes_left)
            sides[axis] = _side(self.shape[axis], round(wanted))
        return tuple(sides[axis] for axis in range(len(self.shape)))

    @property
    def counts(self) -> tuple[int, ...]:
        """The number of tiles along each axis."""
        return tuple(-(-size // side) for size, side in zip(self.shape, self.chunks, strict=True))

    @property
    def count(self) -> int:
        return math.prod(self.counts)

    def tiles(self) -> list[Tile]:
        """Every tile, row by row."""
        return list(np.ndindex(self.counts))

    def region(self, tile: Tile) -> tuple[slice, ...]:
        """The slices of the grid that a tile covers."""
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
        """Whether each tile's mirror image along `axes` is a tile too."""
        return all(self.shape[axis] % self.chunks[axis] == 0 for axis in axes)

    def mirror(self, tile: Tile, axes: tuple[int, ...]) -> Tile:
        """The tile that is the mirror image of `tile` along `axes`."""
        return tuple(
            self.counts[axis] - 1 - i if axis in axes else i for axis, i in enumerate(tile)
        )


def _side(size: int, wanted: int) -> int:
    if size <= wanted:
        return size
    divisors = [side for side in range(-(-wanted // 3), 2 * wanted + 1) if size % side == 0]
    return min(divisors, key=lambda side: abs(math.log(side / wanted)), default=wanted)
