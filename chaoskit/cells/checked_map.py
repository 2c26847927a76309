"""The check, `--verify` and `--refine`, for any map that can say what two runs must agree on."""

import functools
from abc import abstractmethod
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.analysis import Summary, joined
from chaoskit.cells.cell import Answers, Cell, CellSolver
from chaoskit.cells.check import Check, Mask
from chaoskit.cells.convergence import ENOUGH, tighter, time_window
from chaoskit.cells.flow_map import FlowMap
from chaoskit.cells.integration import Integration
from chaoskit.cells.pool import in_two_parts
from chaoskit.cells.refinement import ladder, name_of
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Recipe
from chaoskit.engine.solver import ProgressCallback
from chaoskit.numerals import percent, spell
from chaoskit.options.given import GivenVerify
from chaoskit.starts.starts import Starts, Values, select
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, combined
from chaoskit.store.tiles import Tile

_STRICTER = 0.1  # later runs are closer in accuracy, so that they might err alike
_CELLS_FOR_A_SPREAD = 1000
_REACH_OF_DOUBLE_DOUBLE = 2.5  # times the horizon of float64
_PARTED = 0.01  # of how far the states range


class CheckedMap(FlowMap):
    """A map whose cells can be solved again by a tighter run, and compared."""

    cells_checked = 1000
    is_average = False
    """Whether its results are long-time averages, which agree only within their scatter."""

    def __init__(
        self, starts: Starts, integration: Integration, given: GivenVerify, shortcuts: bool = False
    ) -> None:
        super().__init__(starts, integration, shortcuts)
        self.refine = given.refine
        self.verify = self.refine or given.verify
        self.runs = ladder(integration)[: None if self.refine else 2]
        """The map's own integrator, and each tighter one that checks the one before."""

    @property
    @abstractmethod
    def cell_results(self) -> Mapping[str, Variable]:
        """The arrays that have one value for each cell, before any is verified."""

    @abstractmethod
    def answers(
        self, values: Values, integrator: Integrator, progress: ProgressCallback | None = None
    ) -> Answers:
        """These starts' results by that integrator, with what another run must agree on."""

    @property
    def horizon(self) -> str:
        """The option that says how far a cell is followed, with its value."""
        return f"--t-max {spell(self.integration.t_max)}"

    @property
    def results(self) -> Mapping[str, Variable]:
        dims = self.starts.dims
        added = {}
        if self.verify:
            added["trusted"] = Variable(dims, "whether a much tighter run agrees", dtype="bool")
        if self.refine:
            runs = dict(enumerate(map(name_of, self.runs)))
            added["refinement"] = Variable(
                dims, "the run that gave the cell", dtype="u1", flags=runs
            )
        results = dict(self.cell_results)
        status = {"status": results.pop("status")}
        return combined(results, added, status)

    def solve(self, values: Values, progress: ProgressCallback | None = None) -> Arrays:
        if self.verify:
            return self._verified(values, progress)
        return self.answers(values, self.integration.integrator, progress).arrays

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
            agreed = ours.agree(truth, 1 if number == 1 else _STRICTER, sample)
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

    def has_ended(self, arrays: Arrays) -> NDArray[np.bool_]:
        assert self.earlier
        has_ended = super().has_ended(arrays)
        if self.verify:
            has_ended &= arrays["trusted"] | (arrays["status"] != Status.EVENT)
        windows = {time_window(each["t_max"]) for each in (self.earlier.settings, self.settings)}
        if self.refine and (len(windows) > 1 or not self.integration.is_tame):
            has_ended &= arrays["refinement"] == 0  # the later runs depend on the horizon
        return has_ended

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        statistics = super().statistics(tile, arrays)
        if self.verify:
            is_untrusted = self.is_answered(arrays["status"]) & ~arrays["trusted"]
            statistics.counts["untrusted"] = np.asarray(is_untrusted.sum())
        return statistics

    def is_answered(self, status: NDArray[np.integer]) -> Mask:
        """Which cells have a result that can be checked."""
        return np.isin(status, (Status.EVENT, Status.HORIZON))

    def summarise(self, statistics: TileStatistics) -> Summary:
        return joined(super().summarise(statistics), self._checked(statistics))

    def _checked(self, statistics: TileStatistics) -> Summary:
        """The summary's keys on how far the map can be trusted, with `warnings`."""
        counts = statistics.counts["status"]
        sample = statistics.sample
        integrated = int(counts.sum() - counts[[Status.CANNOT_FLIP, Status.NO_SUCH_START]].sum())
        answered = int(counts[self.is_answered(np.arange(len(counts)))].sum())
        chosen = np.argsort(sample["lot"])[: self.cells_checked]
        cells = sample["cell"][chosen][self.is_answered(sample["status"][chosen])]
        check = self._check_of(self.starts.values(cells))

        checked = len(chosen)
        agreeing = 0
        wrong = 0
        if self.verify:
            wrong = int(statistics.counts["untrusted"])
            checked = integrated
            agreeing = answered - wrong
        elif len(cells):
            agreeing = int(check.agreement(self.integration.integrator).sum())
            wrong = round(answered * (1 - agreeing / len(cells)))
        fraction = agreeing / checked if checked else 1.0
        summary = {"converged_fraction": fraction, "checked": checked, "likely_wrong": wrong}
        warnings = []
        if wrong and self.refine:
            warnings.append(self._past_double_double(wrong, fraction))
        elif wrong and len(cells):
            warnings.append(check.warning(wrong, integrated, fraction, checked == integrated))
        if self.refine:
            by_run = statistics.counts["refinement"]
            paired = [i for i, run in enumerate(self.runs) if i and run.precision.is_paired]
            summary |= {"refined": by_run[1:].sum(), "in_double_double": by_run[paired].sum()}
            summary["untrusted"] = checked - agreeing
        return summary | {"warnings": warnings}

    def _check_of(self, values: Values) -> Check:
        return Check(
            self.integration,
            functools.partial(self.answers, values),
            self.horizon,
            lambda cells: self._more_digits_help(select(values, cells)),
            self.end_times,
            self.is_average,
        )

    def _more_digits_help(self, values: Values) -> bool:
        """They do not, where two runs have parted long before the horizon."""
        if self.end_times:  # a cell may end well before it
            return True
        integration = self.integration
        system = self.starts.system
        solver = integration.solver(system)
        time = integration.end / _REACH_OF_DOUBLE_DOUBLE
        tight = tighter(integration)
        runs = tight, integration.integrator if tight.iterates else tighter(integration, tight)
        ours, theirs = (solver.using(run).solve(values, time).state for run in runs)
        sizes = np.abs(theirs).max(axis=1, keepdims=True)
        sizes[np.isin(solver.names, system.angles)] = np.pi
        return bool((np.abs(ours - theirs) <= _PARTED * sizes).all(axis=0).mean() > 0.2)

    def _past_double_double(self, wrong: int, fraction: float) -> str:
        finding = "No two runs agree"
        if self.starts.dims:
            only = "Only " if fraction < ENOUGH else ""
            finding = (
                f"{only}{percent(fraction)} of the cells agree in two runs, and {wrong:,} do not"
            )
        if self.is_average:
            return f"{finding}: their averages have not settled."
        return f"{finding}: {self.horizon} is past what double-double can predict here."


class CellMap(CheckedMap):
    """A checked map whose whole computation is one cell."""

    def __init__(
        self, starts: Starts, integration: Integration, given: GivenVerify, shortcuts: bool = False
    ) -> None:
        super().__init__(starts, integration, given, shortcuts)
        self._cells = CellSolver(starts.system, self.cell)

    @abstractmethod
    def cell(self, recipe: Recipe, values: Values, integrator: Integrator) -> Cell:
        """What is computed for one start. The CPU, a GPU and a page all run this."""

    def answers(
        self, values: Values, integrator: Integrator, progress: ProgressCallback | None = None
    ) -> Answers:
        return self._cells.answers(values, integrator, progress)

    def solve(self, values: Values, progress: ProgressCallback | None = None) -> Arrays:
        if self.verify:
            return super().solve(values, progress)
        return self._cells.arrays(values, self.integration.integrator, progress)
