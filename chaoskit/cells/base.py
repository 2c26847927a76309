"""The two shapes of analysis, as the code that runs them sees them."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.cell import Cell
from chaoskit.cells.extension import EarlierMap
from chaoskit.cells.failures.diagnosis import Diagnosis
from chaoskit.cells.integration import Integration
from chaoskit.cells.shares import Shares, count_outcomes, share_variables
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import ProgressCallback
from chaoskit.engine.wasm.recipe import PageRecipe
from chaoskit.starts.axes import Axis
from chaoskit.starts.random_starts import RandomStarts
from chaoskit.starts.starts import Cells, Starts, Values, select
from chaoskit.status import Status, count_unanswered, describe_failures, has_answer
from chaoskit.store.journal import Journal
from chaoskit.store.schema import Arrays, Schema, Variable, combined
from chaoskit.store.settings import Run
from chaoskit.store.tiles import Tile, Tiling

Summary = dict[str, Any]
"""What `--json` prints. Its `warnings` are a list of sentences."""

_WITNESSES = 16

Task = TypeVar("Task")
Done = TypeVar("Done")


def in_two_parts(
    progress: ProgressCallback | None, share: float
) -> tuple[ProgressCallback, ProgressCallback]:
    """Callbacks for two pieces of work in a row, of which the first is `share` of the whole."""
    report = progress or (lambda _: None)
    return (lambda done: report(done * share)), (lambda done: report(share + done * (1 - share)))


class Analysis(ABC):
    starts: Starts
    settings: dict[str, Any]
    """The options that ask for it, with no default left. Their order is the stored command's."""
    run: Run
    """Its kind and its whole settings, once it has been planned."""

    @functools.cached_property
    @abstractmethod
    def variables(self) -> dict[str, Variable]:
        """Every array of the result. Raises if a user's name collides with another."""

    @property
    def size_label(self) -> str:
        """For the store's default name."""
        return str(self.starts.size)


class MapAnalysis(Analysis):
    """One whose cells are independent, so that they can be solved and stored tile by tile."""

    outcomes: Sequence[str] = ()
    """What can become of a start, as `outcome_of` numbers it. Each has its share along an axis."""
    has_undecided = False
    """Whether the last of those is for starts that may yet have any of the others."""
    counts_outcomes = False
    """Whether its summary needs those shares even without an axis."""
    whole: "Callable[[], MapAnalysis] | None" = None
    """The map that this one is a window on, if it is."""

    @property
    @abstractmethod
    def results(self) -> Mapping[str, Variable]:
        """The arrays that have one value for each cell, `status` among them."""

    @abstractmethod
    def solve(self, values: Values, progress: ProgressCallback | None = None) -> Arrays:
        """Those arrays, for the starts in `values`."""

    def summarise(self, statistics: TileStatistics) -> Summary:
        """By default, the range of each array of floats."""
        counts = statistics.counts["status"]
        summary: Summary = {"cells": self.starts.size, **count_unanswered(counts)}
        for name, (least, most) in statistics.extremes.items():
            if name in self.results:
                summary |= {f"min_{name}": least, f"max_{name}": most}
        return summary | {"warnings": self.failures(statistics)}

    def failures(self, statistics: TileStatistics) -> list[str]:
        return describe_failures(statistics.counts["status"])

    @property
    def mirror_axes(self) -> tuple[int, ...]:
        """The axes whose reversal is proven to turn the map into `mirrored` of itself."""
        return ()

    def mirrored(self, arrays: Arrays) -> Arrays:
        """The results for the negatives of these cells' starts."""
        return arrays

    @functools.cached_property
    def tile_variables(self) -> dict[str, Variable]:
        """All that a tile holds: the results, and start values that would otherwise be lost."""
        starts = self.starts
        return combined(self.results, {s: starts.describe(s, starts.dims) for s in starts.derived})

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        unlabelled = self.starts.dims[len(self.starts.axes) :]
        own = self.tile_variables, self.starts.coordinates()[0], self.total_variables
        return combined(*own, dims=unlabelled)

    @property
    def total_variables(self) -> dict[str, Variable]:
        """The arrays that sum the map up, and so are written last."""
        if not self.share_axis:
            return {}
        return combined(*(share_variables(name, (self.share_axis.name,)) for name in self.outcomes))

    def totals(self, statistics: TileStatistics) -> Arrays:
        if not self.share_axis:
            return {}
        shares = self.shares(statistics, along=True)
        columns = [
            own[:, i]
            for i in range(len(self.outcomes))
            for own in (shares.fractions, shares.errors)
        ]
        return dict(zip(self.total_variables, columns, strict=True))

    @property
    def share_axis(self) -> Axis | None:
        is_sampled = isinstance(self.starts, RandomStarts) and self.starts.axes and self.outcomes
        return self.starts.axes[0] if is_sampled else None

    def outcome_of(self, arrays: Arrays) -> NDArray[np.integer]:
        """Each cell's place among `outcomes`. It counts only where the status is an answer."""
        return np.zeros_like(arrays["status"])

    def shares(self, statistics: TileStatistics, along: bool = False) -> Shares:
        counts, is_random = statistics.counts["outcomes"], isinstance(self.starts, RandomStarts)
        draws = (1 if along else len(counts)) if is_random else None
        jumps = statistics.counts.get("jumps along" if along else "jumps")
        return Shares(counts if along else counts.sum(axis=0), 1 + self.has_undecided, draws, jumps)

    def prepare(self, pool: "Pool") -> None:
        """Do on many threads what the first tile would otherwise do alone."""

    def revise(self, statistics: TileStatistics, pool: "Pool") -> bool:
        """Learn from the open cells. Returns whether those are worth solving again."""
        return False

    def is_open(self, cells: Cells, arrays: Arrays) -> NDArray[np.bool_]:
        return np.zeros(cells.shape, dtype=bool)

    @functools.cached_property
    def tiling(self) -> Tiling:
        return Tiling(self.starts.shape)

    @property
    def schema(self) -> Schema:
        chunks = dict(zip(self.starts.dims, self.tiling.chunks, strict=True))
        variables = {n: v for n, v in self.variables.items() if n not in self.total_variables}
        return Schema(variables, self.starts.sizes, chunks, self.starts.coordinates()[1])

    @property
    def size_label(self) -> str:
        return "x".join(map(str, reversed(self.starts.shape))) or "1"

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        statistics = TileStatistics.of(tile, self.tiling.cells(tile), arrays, self.tile_variables)
        if self.outcomes and (self.share_axis or self.counts_outcomes):
            statistics.counts.update(self._count_outcomes(tile, arrays))
        return statistics

    def _count_outcomes(self, tile: Tile, arrays: Arrays) -> Arrays:
        """The tile's part of `shares`. The last outcome is for starts that exist but have none."""
        status, width = arrays["status"], len(self.outcomes) + 1
        outcomes = np.where(has_answer(status), self.outcome_of(arrays), np.int64(width - 1))
        outcomes[status == Status.NO_SUCH_START.value] = width
        axis = self.starts.dims.index(self.share_axis.name) if self.share_axis else None
        is_range = [each.spacing != "list" for each in self.starts.axes]
        if isinstance(self.starts, RandomStarts) or not is_range:
            is_range = [False] * outcomes.ndim
        region = self.tiling.region(tile)
        return count_outcomes(outcomes, width, region, self.starts.shape, is_range, axis)

    def solve_cells(self, cells: Cells, progress: ProgressCallback) -> Arrays:
        values = self.starts.values(cells)
        existing = self.starts.existing(values)
        derived = {name: values[name] for name in self.starts.derived}
        if len(existing) == len(cells):
            solved = self.solve(values, progress)
            return derived | {
                name: np.broadcast_to(np.asarray(solved[name], v.dtype), cells.shape)
                for name, v in self.results.items()
            }
        arrays = {name: v.blank(len(cells)) for name, v in self.results.items()}
        arrays["status"][:] = Status.NO_SUCH_START
        for name, own in self.solve(select(values, existing), progress).items():
            arrays[name][existing] = own
        return arrays | derived


class FlowMap(MapAnalysis):
    """A map that integrates each cell's start."""

    earlier: EarlierMap | None = None
    """The map that this one extends, if it does."""
    end_times: str | None = None
    """The result that says when each trajectory ended, if one does."""

    def __init__(self, starts: Starts, integration: Integration, shortcuts: bool = False) -> None:
        """`shortcuts` says that opposite starts of an odd system have `mirrored` results."""
        self.starts, self.integration, self.shortcuts = starts, integration, shortcuts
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
        is_kept, count = self.has_ended(arrays), _WITNESSES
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
            to_do, count, progress = to_do[:0], 4 * count, in_two_parts(progress, 1)[1]

    @property
    def diagnosis(self) -> Diagnosis:
        return Diagnosis(self.starts.system, self.integration)

    def failures(self, statistics: TileStatistics) -> list[str]:
        return self.diagnosis.warnings(
            statistics.counts["status"],
            lambda status: self.starts.values(np.array([statistics.first_failures[status]])),
        )


class Pool(Protocol):
    """Workers, with a display of their progress."""

    @property
    def workers(self) -> int: ...

    @property
    def journal(self) -> Journal: ...

    def map(
        self, work: Callable[[Task, ProgressCallback], Done], sizes: Mapping[Task, float], unit: str
    ) -> list[Done]:
        """Do each task in `sizes`, which are counted in `unit`. The results are in that order."""


@dataclass(frozen=True)
class Result:
    arrays: Mapping[str, Any]
    summary: Summary


class SeriesAnalysis(Analysis):
    """One that follows trajectories through time, and holds its result in memory."""

    @property
    @abstractmethod
    def nbytes(self) -> float:
        """About how large the result will be."""

    @abstractmethod
    def compute(self, pool: Pool) -> Result: ...
