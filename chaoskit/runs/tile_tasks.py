"""Fills a map's store tile by tile. A tile and its mirror image are one task."""

import math
import threading
from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from chaoskit.cells.map import MapAnalysis
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.solver import ProgressCallback
from chaoskit.errors import RunError
from chaoskit.store.arrays import chunk_key
from chaoskit.store.schema import Arrays
from chaoskit.store.store import Store
from chaoskit.store.tiles import Tile
from chaoskit.store.writer import Writer

_LARGE_BLOCK = 30 * 2**20


class TileTask(NamedTuple):
    tile: Tile
    is_stored: bool
    """If so, it is only read, to be counted."""


class TilePool(Protocol):
    @property
    def workers(self) -> int: ...

    def run_tiles(self, job: "MapRun", sizes: Mapping[TileTask, float], unit: str) -> None:
        """Perform each task, and have `job` count it."""


class MapRun:
    def __init__(self, analysis: MapAnalysis, store: Store) -> None:
        self.analysis, self.store, self.tiling = analysis, store, analysis.tiling
        self._names, self._writer = list(analysis.tile_variables), Writer(store)
        axes = analysis.mirror_axes
        self.mirror_axes = axes if self.tiling.can_mirror(axes) else ()
        self.total, self._lock = TileStatistics(), threading.Lock()
        # Once glibc has freed so large a block, it keeps a tile's arrays for the next tile. To get
        # them anew from the system would double the cost of all that is not solving.
        np.empty(_LARGE_BLOCK, dtype=np.uint8)

    def count(self, part: TileStatistics) -> None:
        with self._lock:
            self.total += part

    def divide(self, sound: Collection[str]) -> tuple[dict[TileTask, float], dict[TileTask, float]]:
        """The tasks still to do, and those whose chunks are all `sound`, with their cells."""
        tasks: dict[bool, dict[TileTask, float]] = {False: {}, True: {}}
        for tile in self.tiling.tiles():
            if tile == (family := self._family(tile))[0]:
                stored = all(
                    chunk_key(name, one) in sound for one in family for name in self._names
                )
                cells = math.prod(span.stop - span.start for span in self.tiling.region(tile))
                tasks[stored][TileTask(tile, stored)] = cells * len(family)
        return tasks[False], tasks[True]

    def share_done(self, sound: Collection[str]) -> float:
        return sum(self.divide(sound)[1].values()) / self.analysis.starts.size if sound else 0.0

    def perform(self, task: TileTask, progress: ProgressCallback) -> TileStatistics:
        if task.is_stored:
            return self.statistics({tile: self.read(tile) for tile in self._family(task.tile)})
        return self.keep(self.compute(task.tile, progress))

    def read(self, tile: Tile) -> Arrays:
        """The arrays that the store holds for a tile."""
        return self.store.read(self.tiling.region(tile), self._names)

    def compute(self, tile: Tile, progress: ProgressCallback) -> dict[Tile, Arrays]:
        family, cells = self._family(tile), self.tiling.cells(tile)
        if len(family) == 2 or not self.mirror_axes:
            solved = self.analysis.solve_cells(cells.reshape(-1), progress)
            arrays = {name: values.reshape(cells.shape) for name, values in solved.items()}
            return {one: arrays if one == tile else self._image(arrays) for one in family}
        # A tile that is its own mirror image needs only its first half.
        needed = np.asarray(cells <= np.flip(cells, self.mirror_axes))
        arrays = {name: v.blank(*cells.shape) for name, v in self.analysis.tile_variables.items()}
        for name, values in self.analysis.solve_cells(cells[needed], progress).items():
            arrays[name][needed] = values
        image = self._image(arrays)
        return {tile: {name: np.where(needed, arrays[name], image[name]) for name in arrays}}

    def _image(self, arrays: Arrays) -> Arrays:
        flipped = {
            name: np.flip(values, self.mirror_axes).copy() for name, values in arrays.items()
        }
        return self.analysis.mirrored(flipped)

    def keep(self, tiles: Mapping[Tile, Arrays]) -> TileStatistics:
        self.check_still_ours()
        for tile, arrays in tiles.items():
            self._writer.write(self.tiling.region(tile), arrays)
        try:
            self.check_still_ours()
        except RunError:
            written = [chunk_key(name, tile) for tile in tiles for name in self._names]
            self.store.backend.delete(written)  # better missing there than wrong
            raise
        return self.statistics(tiles)

    def check_still_ours(self) -> None:
        """Not every place has locks, and a cluster's workers may outlive the run that held one."""
        if not self.store.holds(self.analysis.run):
            raise RunError(f"Another run has replaced {self.store}, so this one has stopped.")

    def statistics(self, tiles: Mapping[Tile, Arrays]) -> TileStatistics:
        return sum(
            (self.analysis.statistics(tile, arrays) for tile, arrays in tiles.items()),
            TileStatistics(),
        )

    def _family(self, tile: Tile) -> list[Tile]:
        return sorted({tile, self.tiling.mirror(tile, self.mirror_axes)})
