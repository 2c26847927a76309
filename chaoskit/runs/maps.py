"""Fills a map's store tile by tile. A tile and its mirror image are one task."""

import logging
import math

import numpy as np

from chaoskit.analyses.base import MapAnalysis, Pool
from chaoskit.engine.solver import Pulse
from chaoskit.results.schema import Arrays
from chaoskit.results.store import Store
from chaoskit.results.tally import Tally
from chaoskit.results.tiles import Tile

log = logging.getLogger(__name__)


class MapRun:
    def __init__(self, analysis: MapAnalysis, store: Store) -> None:
        self.analysis, self.store, self.tiling = analysis, store, analysis.tiling
        self._names = list(analysis.variables)
        axes = analysis.mirror_axes
        self._mirror_axes = axes if self.tiling.can_mirror(axes) else ()

    def fill(self, pool: Pool) -> Tally:
        """Compute the tiles that the store lacks, and return the tally of them all."""
        tally = Tally()

        def collect(part: Tally) -> None:
            nonlocal tally
            tally += part

        kept: dict[Tile, float] = {}
        missing: dict[Tile, float] = {}
        for tile in self.tiling.tiles():
            if tile == (family := self._family(tile))[0]:
                done = all(self.store.has_tile(member, self._names) for member in family)
                cells = math.prod(span.stop - span.start for span in self.tiling.region(tile))
                (kept if done else missing)[tile] = cells * len(family)
        if kept:
            share = sum(kept.values()) / self.analysis.starts.size
            log.info(f"Resuming {self.store}: {share:.1%} of its cells are done already.")

        pool.run(self._compute, missing, collect, "cells")
        pool.run(self._recount, kept, collect, None)
        return tally

    def _family(self, tile: Tile) -> list[Tile]:
        return sorted({tile, self.tiling.mirror(tile, self._mirror_axes)})

    def _compute(self, tile: Tile, pulse: Pulse) -> Tally:
        family, tally = self._family(tile), Tally()
        arrays = self._solve(tile, len(family) == 1, pulse)
        for member in family:
            if member != tile:
                arrays = self._reflected(arrays)
            self.store.write(self.tiling.region(member), arrays)
            tally += self._tally(member, arrays)
        return tally

    def _recount(self, tile: Tile, _: Pulse) -> Tally:
        tally = Tally()
        for member in self._family(tile):
            tally += self._tally(member, self.store.read(self.tiling.region(member), self._names))
        return tally

    def _solve(self, tile: Tile, is_own_mirror: bool, pulse: Pulse) -> Arrays:
        cells = self.tiling.cells(tile)
        needed = np.asarray(cells <= np.flip(cells, self._mirror_axes if is_own_mirror else ()))
        solved = self.analysis.solve_cells(cells[needed], pulse)
        arrays = {name: np.zeros(cells.shape, values.dtype) for name, values in solved.items()}
        for name, values in solved.items():
            arrays[name][needed] = values
        if needed.all():
            return arrays
        image = self._reflected(arrays)
        return {name: np.where(needed, arrays[name], image[name]) for name in arrays}

    def _reflected(self, arrays: Arrays) -> Arrays:
        flipped = {name: np.flip(values, self._mirror_axes) for name, values in arrays.items()}
        return self.analysis.mirrored(flipped)

    def _tally(self, tile: Tile, arrays: Arrays) -> Tally:
        return Tally.of(tile, self.tiling.cells(tile), arrays, self.analysis.variables)
