"""`--verify` and `--refine`, for any map that can say what two runs must agree on."""

import functools
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.analysis import Summary, joined
from chaoskit.cells.cell import Answers
from chaoskit.cells.map import MapAnalysis
from chaoskit.cells.pool import in_two_parts
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.solver import ProgressCallback
from chaoskit.options.given import GivenVerify
from chaoskit.starts.starts import Values, select
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, combined
from chaoskit.store.tiles import Tile

Method = TypeVar("Method")
"""What says how one run solves its cells, such as an integrator."""

_STRICTER = 0.1  # later runs are closer in accuracy, so that they might err alike
_CELLS_FOR_A_SPREAD = 1000


@dataclass(frozen=True)
class Agreement:
    """What a comparison with a tighter run has found."""

    checked: int
    agreeing: int
    wrong: int
    """How many of the whole map's cells have an answer that is likely to be wrong."""

    @property
    def fraction(self) -> float:
        """The share of the checked cells that agree."""
        return self.agreeing / self.checked if self.checked else 1.0

    @property
    def summary(self) -> Summary:
        return {
            "converged_fraction": self.fraction,
            "checked": self.checked,
            "likely_wrong": self.wrong,
        }


def count_solved(statistics: TileStatistics) -> int:
    """How many cells were not decided by their start alone."""
    counts = statistics.counts["status"]
    return int(counts.sum() - counts[[Status.CANNOT_FLIP, Status.NO_SUCH_START]].sum())


class VerifiedMap(MapAnalysis, Generic[Method]):
    """A map whose cells can be solved again by a tighter run, and compared."""

    def __init__(self, ladder: Sequence[Method], given: GivenVerify) -> None:
        self.refine = given.refine
        self.verify = self.refine or given.verify
        self.runs = ladder if self.refine else ladder[:2]
        """The map's own run, and each tighter one that checks the one before."""

    @property
    @abstractmethod
    def cell_results(self) -> Mapping[str, Variable]:
        """The arrays that have one value for each cell, before any is verified."""

    @abstractmethod
    def answers(
        self, values: Values, run: Method, /, progress: ProgressCallback | None = None
    ) -> Answers:
        """These starts' results in that run, with what another run must agree on."""

    @abstractmethod
    def name_of(self, run: Method) -> str:
        """The run's name among the flags of `refinement`: one word, with its precision first."""

    @abstractmethod
    def disagreement(self, agreement: Agreement, statistics: TileStatistics) -> list[str]:
        """The warnings for a map in which some cells do not agree."""

    @property
    def results(self) -> Mapping[str, Variable]:
        dims = self.starts.dims
        added = {}
        if self.verify:
            added["trusted"] = Variable(dims, "whether a much tighter run agrees", dtype="bool")
        if self.refine:
            runs = dict(enumerate(map(self.name_of, self.runs)))
            added["refinement"] = Variable(
                dims, "the run that gave the cell", dtype="u1", flags=runs
            )
        results = dict(self.cell_results)
        status = {"status": results.pop("status")}
        return combined(results, added, status)

    def solve(self, values: Values, progress: ProgressCallback | None = None) -> Arrays:
        if self.verify:
            return self._verified(values, progress)
        return self.answers(values, self.runs[0], progress).arrays

    @property
    def _starts_close(self) -> bool:
        """Whether the first two runs are already so close in accuracy that they might err alike."""
        return False

    def _verified(self, values: Values, progress: ProgressCallback | None) -> Arrays:
        """Each cell is solved by ever tighter runs, until one agrees with the one before."""
        first, rest = in_two_parts(progress, 0.1 if self.refine else 0.25)
        ours = self.answers(values, self.runs[0], first)
        arrays = {name: array.copy() for name, array in ours.arrays.items()}
        cells = np.arange(len(arrays["status"]))
        trusted, refinement = np.zeros(len(cells), bool), np.zeros(len(cells), np.uint8)
        sample = self._sample_for_spreads if any(ours.spreads.values()) else None
        for number, run in enumerate(self.runs[1:], 1):
            part, rest = in_two_parts(rest, 0.4 if self.refine else 1)
            truth = self.answers(select(values, cells), run, part)
            agreed = ours.agree(truth, _STRICTER if number > 1 or self._starts_close else 1, sample)
            trusted[cells] = agreed
            if self.refine:
                is_better = truth.is_answered & ~(agreed & (number == 1))
                for name, array in truth.arrays.items():
                    arrays[name][cells[is_better]] = array[is_better]
                refinement[cells[is_better]] = number
            is_open = ~agreed & (ours.is_answered | truth.is_answered)  # digits cure no failure
            cells = cells[is_open]
            ours = truth[is_open]
            if not len(cells):
                break
        return arrays | {"trusted": trusted} | ({"refinement": refinement} if self.refine else {})

    @functools.cached_property
    def _sample_for_spreads(self) -> Answers:
        """Of the whole map, so that a cell's trust does not depend on its tile."""
        values = self.starts.some(_CELLS_FOR_A_SPREAD)
        return self.answers(select(values, self.starts.existing(values)), self.runs[0])

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        statistics = super().statistics(tile, arrays)
        if self.verify:
            is_untrusted = self.is_answered(arrays["status"]) & ~arrays["trusted"]
            statistics.counts["untrusted"] = np.asarray(is_untrusted.sum())
        return statistics

    def is_answered(self, status: NDArray[np.integer]) -> NDArray[np.bool_]:
        """Which cells have a result that can be checked."""
        return np.isin(status, (Status.EVENT, Status.HORIZON))

    def count_answered(self, statistics: TileStatistics) -> int:
        """How many cells have such a result."""
        counts = statistics.counts["status"]
        return int(counts[self.is_answered(np.arange(len(counts)))].sum())

    def summarise(self, statistics: TileStatistics) -> Summary:
        return joined(super().summarise(statistics), self.trust(statistics))

    def trust(self, statistics: TileStatistics) -> Summary:
        """The summary's keys on how far the map can be trusted, with `warnings`."""
        if not self.verify:
            return {}
        wrong = int(statistics.counts["untrusted"])
        agreeing = self.count_answered(statistics) - wrong
        agreement = Agreement(count_solved(statistics), agreeing, wrong)
        summary = agreement.summary
        if self.refine:
            summary["refined"] = statistics.counts["refinement"][1:].sum()
            summary["untrusted"] = agreement.checked - agreeing
        summary["warnings"] = self.disagreement(agreement, statistics) if wrong else []
        return summary
