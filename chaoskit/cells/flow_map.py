"""A map that integrates its cells: its failures, and how it extends an earlier map."""

import functools

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.cell import Cell
from chaoskit.cells.extension import EarlierMap
from chaoskit.cells.failures.diagnosis import Diagnosis
from chaoskit.cells.integration import Integration
from chaoskit.cells.map import MapAnalysis
from chaoskit.cells.pool import in_two_parts
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import ProgressCallback
from chaoskit.engine.wasm.recipe import PageRecipe
from chaoskit.starts.starts import Cells, Starts, Values
from chaoskit.status import Status
from chaoskit.store.schema import Arrays

_WITNESSES = 16


class FlowMap(MapAnalysis):
    """A map that integrates each cell's start."""

    earlier: EarlierMap | None = None
    """The map that this one extends, if it does."""
    end_times: str | None = None
    """The result that says when each trajectory ended, if one does."""

    def __init__(self, starts: Starts, integration: Integration, shortcuts: bool = False) -> None:
        """`shortcuts` says that opposite starts of an odd system have `mirrored` results."""
        self.starts = starts
        self.integration = integration
        self.shortcuts = shortcuts
        self.settings = starts.settings | integration.settings

    @property
    def mirror_axes(self) -> tuple[int, ...]:
        return self.starts.mirror_axes() if self.shortcuts and self.starts.system.is_odd else ()

    def cell(self, recipe: PageRecipe, values: Values, integrator: Integrator) -> Cell | None:
        """What is computed for one start, as graphs. None if a page cannot compute this map."""
        return None

    def extend(self, earlier: EarlierMap) -> None:
        earlier.check_leads_to(self.run)
        earlier.check_is_of(self.starts)
        self.earlier = earlier

    def has_ended(self, arrays: Arrays) -> NDArray[np.bool_]:
        """Of the earlier map's cells, those that a later horizon cannot change."""
        is_done = np.asarray(arrays["status"] == Status.EVENT)
        if self.end_times:
            is_done &= arrays[self.end_times] <= self._unaffected_until
        is_done |= np.isin(arrays["status"], (Status.CANNOT_FLIP, Status.NO_SUCH_START))
        return is_done

    @functools.cached_property
    def _unaffected_until(self) -> float:
        assert self.earlier
        return self.earlier.unaffected_until(self.starts, self.integration)

    def solve_cells(self, cells: Cells, progress: ProgressCallback) -> Arrays:
        solve = super().solve_cells
        if not self.earlier or not self.earlier.header.is_of_this_version:
            return solve(cells, progress)
        arrays = self.earlier.read(cells, self.tiling, self.tile_variables)
        is_kept = self.has_ended(arrays)
        count = _WITNESSES
        times = arrays[self.end_times].copy() if self.end_times else np.zeros(len(cells))
        stopped = np.flatnonzero(is_kept & (arrays["status"] == Status.EVENT) & (times > 0))
        # Steps may be far longer than is typical, so the latest of the kept cells must prove it.
        latest_first, to_do = stopped[np.argsort(-times[stopped])], np.flatnonzero(~is_kept)
        while True:
            witnesses, latest_first = latest_first[:count], latest_first[count:]
            if len(to_do := np.append(to_do, witnesses)):
                for name, values in solve(cells[to_do], progress).items():
                    arrays[name][to_do] = values
            if not self.end_times or (arrays[self.end_times] == times)[witnesses].all():
                return arrays
            to_do = to_do[:0]
            count = 4 * count
            progress = in_two_parts(progress, 1)[1]

    @property
    def diagnosis(self) -> Diagnosis:
        return Diagnosis(self.starts.system, self.integration)

    def failures(self, statistics: TileStatistics) -> list[str]:
        return self.diagnosis.warnings(
            statistics.counts["status"],
            lambda status: self.starts.values(np.array([statistics.first_failures[status]])),
        )
