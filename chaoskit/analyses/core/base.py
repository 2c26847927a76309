"""The two shapes of analysis, as the code that runs them sees them."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from chaoskit.analyses.core.integration import Integration
from chaoskit.analyses.core.tile_statistics import TileStatistics
from chaoskit.analyses.failures.diagnosis import Diagnosis
from chaoskit.engine.solver import ProgressCallback
from chaoskit.starts.starts import Cells, Starts, Values, select
from chaoskit.status import Status, count_unanswered, describe_failures
from chaoskit.store.journal import Journal
from chaoskit.store.schema import Arrays, Schema, Variable, combined
from chaoskit.store.settings import Run
from chaoskit.store.tiles import Tile, Tiling

Summary = dict[str, Any]
"""What `--json` prints. Its `warnings` are a list of sentences."""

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

    @property
    def has_changed_since_0_1(self) -> bool:
        """Whether chaoskit 0.1.0 may have given other numbers for it."""
        return not self.starts.system.has_unit_scale

    @property
    def run_in_0_1(self) -> Run:
        """What the same options meant then."""
        return self.run


class MapAnalysis(Analysis):
    """One whose cells are independent, so that they can be solved and stored tile by tile."""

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
        unlabelled = () if self.starts.axes else self.starts.dims
        return combined(self.tile_variables, self.starts.coordinates()[0], dims=unlabelled)

    @functools.cached_property
    def tiling(self) -> Tiling:
        return Tiling(self.starts.shape)

    @property
    def schema(self) -> Schema:
        chunks = dict(zip(self.starts.dims, self.tiling.chunks, strict=True))
        return Schema(self.variables, self.starts.sizes, chunks, self.starts.coordinates()[1])

    @property
    def size_label(self) -> str:
        return "x".join(map(str, reversed(self.starts.shape))) or "1"

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        return TileStatistics.of(tile, self.tiling.cells(tile), arrays, self.tile_variables)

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

    def __init__(self, starts: Starts, integration: Integration, shortcuts: bool = False) -> None:
        """`shortcuts` says that opposite starts of an odd system have `mirrored` results."""
        self.starts, self.integration, self.shortcuts = starts, integration, shortcuts
        self.settings = starts.settings | integration.settings

    @property
    def mirror_axes(self) -> tuple[int, ...]:
        return self.starts.mirror_axes() if self.shortcuts and self.starts.system.is_odd else ()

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
