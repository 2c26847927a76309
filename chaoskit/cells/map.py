"""An analysis that is solved and stored tile by tile."""

import functools
from abc import abstractmethod
from collections.abc import Mapping

import numpy as np

from chaoskit.cells.analysis import Analysis, Summary, joined
from chaoskit.cells.outcomes import Outcomes
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.solver import ProgressCallback
from chaoskit.starts.starts import Cells, Values, select
from chaoskit.status import Status, count_unanswered, describe_failures
from chaoskit.store.schema import Arrays, Schema, Variable, combined
from chaoskit.store.tiles import Tile, Tiling


class MapAnalysis(Analysis):
    """One whose cells are independent, so that they can be solved and stored tile by tile."""

    @property
    @abstractmethod
    def results(self) -> Mapping[str, Variable]:
        """The arrays that have one value for each cell, `status` among them."""

    @abstractmethod
    def solve(self, values: Values, progress: ProgressCallback | None = None) -> Arrays:
        """Those arrays, for the starts in `values`."""

    def findings(self, statistics: TileStatistics) -> Summary:
        """Its own keys of the summary, with any `warnings`. By default, each array's range."""
        findings: Summary = {}
        for name, (least, most) in statistics.extremes.items():
            if name in self.results:
                findings |= {f"min_{name}": least, f"max_{name}": most}
        return findings

    def summarise(self, statistics: TileStatistics) -> Summary:
        """Its findings, with what every map's summary has."""
        usual = {"cells": self.starts.size, **count_unanswered(statistics.counts["status"])}
        return joined(usual, {"warnings": self.failures(statistics)}, self.findings(statistics))

    def failures(self, statistics: TileStatistics) -> list[str]:
        """A warning for each way in which cells failed."""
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
    def outcomes(self) -> Outcomes | None:
        """What can become of a start, if the share of each is to be counted."""
        return None

    @property
    def total_variables(self) -> dict[str, Variable]:
        """The arrays that sum the map up, and so are written last."""
        return self.outcomes.variables if self.outcomes else {}

    def totals(self, statistics: TileStatistics) -> Arrays:
        """Those arrays."""
        return self.outcomes.arrays(statistics) if self.outcomes else {}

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
        """What the summary needs from one tile."""
        statistics = TileStatistics.of(tile, self.tiling.cells(tile), arrays, self.tile_variables)
        if outcomes := self.outcomes:
            statistics.counts.update(outcomes.count(self.tiling.region(tile), arrays))
        return statistics

    def solve_cells(self, cells: Cells, progress: ProgressCallback) -> Arrays:
        """A tile's arrays at these cells, even at those whose start does not exist."""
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
