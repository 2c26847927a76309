"""How many equilibria there are over two parameters, and how many of them are stable."""

import functools
from collections.abc import Mapping

import numpy as np

from chaoskit.analyses.equilibria.approach import MOST_TRACED
from chaoskit.analyses.equilibria.census import within_its_box
from chaoskit.analyses.equilibria.problem import Problem
from chaoskit.analyses.equilibria.search import Roots, Search
from chaoskit.analyses.equilibria.stability import Spectra
from chaoskit.analyses.orbits.floquet import Stability
from chaoskit.cells.analysis import Summary, joined
from chaoskit.cells.cell import Answers
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.cells.verified_map import Agreement, VerifiedMap
from chaoskit.engine.solver import ProgressCallback
from chaoskit.options.given import GivenVerify
from chaoskit.starts.starts import Values, select
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, status_variable
from chaoskit.store.tiles import Tile

_EFFORTS = 1, 8, 64  # times the usual guesses, in each run of the check
_GUESSES_FOR_A_STATE, _MOST_GUESSES = 64, 4096
_MOST_GUESSES_IF_LARGE = 128
_TRIAL_CELLS, _CHECKED_CELLS = 61, 100
_GUESSES_AT_ONCE = 2**17
_COUNTS = "count", "stable_count"


class CountMap(VerifiedMap[int]):
    """Each cell is searched on its own. A run is a multiple of the usual number of guesses."""

    def __init__(self, problem: Problem, given: GivenVerify) -> None:
        super().__init__(_EFFORTS, given)
        self._problem = problem
        self.starts = problem.starts
        self.settings = problem.settings

    @property
    def cell_results(self) -> Mapping[str, Variable]:
        dims = self.starts.dims
        return {
            "count": Variable(dims, "equilibria", dtype="int32"),
            "stable_count": Variable(dims, "stable equilibria", dtype="int32"),
            "continuum": Variable(dims, "whether some form a line or a surface", dtype="bool"),
            "status": status_variable(dims, EVENT="searched"),
        }

    def answers(
        self, values: Values, effort: int, progress: ProgressCallback | None = None
    ) -> Answers:
        search, usual = self._plan
        guesses = search.region.guesses(effort * usual)
        cells = len(values[self.starts.system.states[0]])
        arrays = {name: variable.blank(cells) for name, variable in self.cell_results.items()}
        at_once = max(1, _GUESSES_AT_ONCE // guesses.size)
        for first in range(0, cells, at_once):
            part = np.arange(first, min(first + at_once, cells))
            parameters = self._parameters(select(values, part))
            roots = search.roots(guesses, parameters, len(part))
            for name, counts in _counted(search, roots, parameters, len(part)).items():
                arrays[name][part] = counts
            if progress:
                progress((first + len(part)) / cells)
        arrays["status"][:] = Status.EVENT
        compared = {name: arrays[name].astype(float) for name in _COUNTS}
        margins = dict.fromkeys(_COUNTS, np.zeros(cells))
        return Answers(arrays, compared, margins, dict.fromkeys(_COUNTS, 0), np.ones(cells, bool))

    def name_of(self, run: int) -> str:
        return f"float64_{run}x_guesses"

    def disagreement(self, agreement: Agreement, statistics: TileStatistics) -> list[str]:
        remedy = "Narrow the search with --box" + ("." if self.refine else ", or add --refine.")
        return [f"More guesses change the counts of about {agreement.wrong:,} cells. {remedy}"]

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        statistics = super().statistics(tile, arrays)
        most = max(self.runs) * self._plan[1]
        for name in _COUNTS:
            statistics.counts[name] = np.bincount(arrays[name].ravel(), minlength=most + 1)
        statistics.counts["continuum"] = np.asarray(arrays["continuum"].sum())
        return statistics

    def findings(self, statistics: TileStatistics) -> Summary:
        search, guesses = self._plan
        findings: Summary = {"guesses": guesses, "warnings": []}
        for name in _COUNTS:
            cells = statistics.counts[name]
            findings[f"cells_by_{name}"] = {str(n): cells[n] for n in np.flatnonzero(cells)}
        if sets := int(statistics.counts["continuum"]):
            findings["warnings"].append(
                f"In {sets:,} of the cells, lines or surfaces of equilibria count as one."
            )
        return joined(findings, self._problem.summary(search))

    def trust(self, statistics: TileStatistics) -> Summary:
        """Without --verify, a sample of the cells is searched again."""
        if self.verify:
            return super().trust(statistics)
        sample = select(statistics.sample, np.argsort(statistics.sample["lot"])[:_CHECKED_CELLS])
        truth = self.answers(self.starts.values(sample["cell"]), _EFFORTS[1]).arrays
        agrees = np.all([truth[name] == sample[name] for name in _COUNTS], axis=0)
        wrong = round(self.starts.size * (1 - agrees.mean()))
        agreement = Agreement(len(agrees), int(agrees.sum()), wrong)
        warnings = self.disagreement(agreement, statistics) if wrong else []
        return agreement.summary | {"warnings": warnings}

    @functools.cached_property
    def _plan(self) -> tuple[Search, int]:
        """The search, and twice as many guesses as find all that more do in some trial cells."""
        search = self._problem.search()
        is_large = len(search.region.low) > MOST_TRACED
        most = _MOST_GUESSES_IF_LARGE if is_large else _MOST_GUESSES
        values = self.starts.some(_TRIAL_CELLS)
        cells = len(values[self.starts.system.states[0]])

        def isolated(guesses: int) -> Roots:
            roots = search.roots(search.region.guesses(guesses), self._parameters(values), cells)
            return roots[roots.dimension == 0]

        guesses = min(most, _GUESSES_FOR_A_STATE * len(search.region.low))
        while guesses < most:
            fewer, more = isolated(guesses // 2), isolated(2 * guesses)
            if len(more) <= len(fewer):
                break
            is_endless = len(more) > 1.5 * len(fewer)
            if is_endless:
                search = within_its_box(search, more, self._parameters(values))
            guesses *= 2
        return search, guesses

    def _parameters(self, values: Values) -> Values:
        return {name: values[name] for name in self.starts.system.parameters}


def _counted(search: Search, roots: Roots, parameters: Values, cells: int) -> Arrays:
    continuum = np.bincount(roots.case[roots.dimension > 0], minlength=cells) > 0
    isolated = roots[roots.dimension == 0]
    with np.errstate(all="ignore"):
        spectra = Spectra.of(search, isolated.point, select(parameters, isolated.case))
    is_stable = spectra.stabilities == Stability.STABLE
    return {
        "count": np.bincount(isolated.case, minlength=cells) + continuum,
        "stable_count": np.bincount(isolated.case[is_stable], minlength=cells),
        "continuum": continuum,
    }
