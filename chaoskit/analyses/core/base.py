"""The two shapes of analysis, as the code that runs them sees them."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.core.tile_statistics import TileStatistics
from chaoskit.engine.layout import Outcome
from chaoskit.engine.solver import ProgressCallback, Solution
from chaoskit.starts.starts import Cells, Starts, Values, select
from chaoskit.store.schema import Arrays, Schema, Variable
from chaoskit.store.settings import Run
from chaoskit.store.status import Status
from chaoskit.store.tiles import Tile, Tiling

Summary = dict[str, Any]
"""What `--json` prints. Its `warnings` are a list of sentences."""

Task = TypeVar("Task")
Done = TypeVar("Done")

STATUS_OF_OUTCOME = np.array([Status.__members__.get(o.name, 0) for o in Outcome], dtype=np.uint8)


def status_of(solution: Solution) -> NDArray[np.uint8]:
    return STATUS_OF_OUTCOME[solution.outcome]


def in_two_parts(
    progress: ProgressCallback | None, share: float
) -> tuple[ProgressCallback, ProgressCallback]:
    """Pulses for two pieces of work in a row, of which the first is `share` of the whole."""
    report = progress or (lambda _: None)
    return (lambda done: report(done * share)), (lambda done: report(share + done * (1 - share)))


class MapAnalysis(ABC):
    """One whose cells are independent, so that they can be solved and stored tile by tile."""

    run: Run
    starts: Starts

    @property
    @abstractmethod
    def results(self) -> Mapping[str, Variable]:
        """The arrays that have one value for each cell, `status` among them."""

    @abstractmethod
    def solve(self, values: Values, progress: ProgressCallback | None = None) -> Arrays:
        """Those arrays, for the starts in `values`."""

    @abstractmethod
    def summarise(self, statistics: TileStatistics) -> Summary: ...

    @property
    def mirror_axes(self) -> tuple[int, ...]:
        """The axes whose reversal is proven to turn the map into `mirrored` of itself."""
        return ()

    def mirrored(self, arrays: Arrays) -> Arrays:
        """The results for the negatives of these cells' starts."""
        return arrays

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        """All that a tile holds: the results, and start values that would otherwise be lost."""
        starts = self.starts
        return {**self.results, **{s: starts.describe(s, starts.dims) for s in starts.derived}}

    @functools.cached_property
    def tiling(self) -> Tiling:
        return Tiling(self.starts.shape)

    @property
    def schema(self) -> Schema:
        labels, coordinates = self.starts.coordinates()
        chunks = dict(zip(self.starts.dims, self.tiling.chunks, strict=True))
        return Schema(self.variables | labels, self.starts.sizes, chunks, coordinates)

    @property
    def size_label(self) -> str:
        return "x".join(map(str, reversed(self.starts.shape))) or "1"

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        return TileStatistics.of(tile, self.tiling.cells(tile), arrays, self.variables)

    def solve_cells(self, cells: Cells, progress: ProgressCallback) -> Arrays:
        values = self.starts.values(cells)
        existing = self.starts.existing(values)
        arrays = {name: v.blank(len(cells)) for name, v in self.results.items()}
        arrays["status"][:] = Status.NO_SUCH_START
        for name, solved in self.solve(select(values, existing), progress).items():
            arrays[name][existing] = solved
        return arrays | {name: values[name] for name in self.starts.derived}


class Pool(Protocol):
    """Workers, with a display of their progress."""

    @property
    def workers(self) -> int: ...

    def run(
        self,
        work: Callable[[Task, ProgressCallback], Done],
        sizes: Mapping[Task, float],
        collect: Callable[[Done], None],
        unit: str | None,
    ) -> None:
        """Do each task in `sizes`. Results reach `collect` one at a time, in any order."""


@dataclass(frozen=True)
class Result:
    arrays: Mapping[str, tuple[Variable, Any]]
    summary: Summary


class SeriesAnalysis(ABC):
    """One that follows trajectories through time, and holds its result in memory."""

    run: Run
    starts: Starts

    @property
    @abstractmethod
    def nbytes(self) -> float:
        """About how large the result will be."""

    @abstractmethod
    def compute(self, pool: Pool) -> Result: ...

    @property
    def size_label(self) -> str:
        return str(self.starts.size)


Analysis = MapAnalysis | SeriesAnalysis
