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
    """The work on one tile and its mirror image."""

    tile: Tile
    is_stored: bool
    """If so, it is only read, to be counted."""


class TilePool(Protocol):
    """Where tiles are solved: on threads, or on a cluster."""

    @property
    def workers(self) -> int: ...

    def run_tiles(self, job: "MapRun", sizes: Mapping[TileTask, float], unit: str) -> None:
        """Perform each task, and have `job` count it."""


class MapRun:
    """Computes, stores and counts the tiles of one map."""

    def __init__(self, analysis: MapAnalysis, store: Store) -> None:
        self.analysis = analysis
        self.store = store
        self.tiling = analysis.tiling
        self._names = list(analysis.tile_variables)
        self._writer = Writer(store)
        axes = analysis.mirror_axes
        self.mirror_axes = axes if self.tiling.can_mirror(axes) else ()
        self.total = TileStatistics()
        self._lock = threading.Lock()
        # Once glibc has freed so large a block, it keeps a tile's arrays for the next tile. To get
        # them anew from the system would double the cost of all that is not solving.
        np.empty(_LARGE_BLOCK, dtype=np.uint8)

    def count(self, part: TileStatistics) -> None:
        """Adds a task's statistics to the map's total, from any thread."""
        with self._lock:
            self.total += part

    def divide(self, sound: Collection[str]) -> tuple[dict[TileTask, float], dict[TileTask, float]]:
        """The tasks still to do, and those whose chunks are all `sound`, with their cells."""
        to_do: dict[TileTask, float] = {}
        stored: dict[TileTask, float] = {}
        for tile in self.tiling.tiles():
            family = self._family(tile)
            if tile != family[0]:
                continue
            is_stored = all(chunk_key(name, one) in sound for one in family for name in self._names)
            cells = math.prod(span.stop - span.start for span in self.tiling.region(tile))
            tasks = stored if is_stored else to_do
            tasks[TileTask(tile, is_stored)] = cells * len(family)
        return to_do, stored

    def share_done(self, sound: Collection[str]) -> float:
        """The share of the cells whose chunks are all `sound`."""
        if not sound:
            return 0.0
        _, stored = self.divide(sound)
        return sum(stored.values()) / self.analysis.starts.size

    def perform(self, task: TileTask, progress: ProgressCallback) -> TileStatistics:
        """Computes and stores a task's tiles, or reads them back. Returns their statistics."""
        if task.is_stored:
            return self.statistics({tile: self.read(tile) for tile in self._family(task.tile)})
        return self.keep(self.compute(task.tile, progress))

    def read(self, tile: Tile) -> Arrays:
        """The arrays that the store holds for a tile."""
        return self.store.read(self.tiling.region(tile), self._names)

    def compute(self, tile: Tile, progress: ProgressCallback) -> dict[Tile, Arrays]:
        """The arrays of a tile and of its mirror image, if it has one."""
        family = self._family(tile)
        cells = self.tiling.cells(tile)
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
        """Writes the tiles to the store, and returns their statistics."""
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
        """Raises if another run has replaced the store.

        Not every place has locks, and a cluster's workers may outlive the run that held one.
        """
        if not self.store.holds(self.analysis.run):
            raise RunError(f"Another run has replaced {self.store}, so this one has stopped.")

    def statistics(self, tiles: Mapping[Tile, Arrays]) -> TileStatistics:
        """The statistics of these tiles together."""
        return sum(
            (self.analysis.statistics(tile, arrays) for tile, arrays in tiles.items()),
            TileStatistics(),
        )

    def _family(self, tile: Tile) -> list[Tile]:
        return sorted({tile, self.tiling.mirror(tile, self.mirror_axes)})
