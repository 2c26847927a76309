"""The check of a map that integrates its cells: of a sample always, and of every cell if asked."""

import functools
from abc import abstractmethod
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells import refinement
from chaoskit.cells.analysis import Summary
from chaoskit.cells.cell import Answers, Cell, CellSolver
from chaoskit.cells.check import Check
from chaoskit.cells.convergence import ENOUGH, tighter, time_window
from chaoskit.cells.flow_map import FlowMap
from chaoskit.cells.integration import Integration
from chaoskit.cells.scales import Scales
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.cells.verified_map import Agreement, VerifiedMap, count_solved
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Recipe
from chaoskit.engine.solver import Floats, ProgressCallback
from chaoskit.numerals import percent, spell
from chaoskit.options.given import GivenVerify
from chaoskit.starts.starts import Cells, Starts, Values, select
from chaoskit.status import Status
from chaoskit.store.schema import Arrays
from chaoskit.trace.expr import Expr, maximum, minimum

PARTED = 0.01
"""Two runs have parted once a state differs by this share of its range."""

_NEAR_ROUNDING = 1e-12
_REACH_OF_DOUBLE_DOUBLE = 2.5  # times the horizon of float64


class CheckedMap(FlowMap, VerifiedMap[Integrator]):
    """A map whose cells are checked by ever tighter integrators."""

    cells_checked = 1000
    is_average = False
    """Whether its results are long-time averages, which agree only within their scatter."""

    def __init__(
        self, starts: Starts, integration: Integration, given: GivenVerify, shortcuts: bool = False
    ) -> None:
        FlowMap.__init__(self, starts, integration, shortcuts)
        VerifiedMap.__init__(self, refinement.ladder(integration), given)

    @property
    def _starts_close(self) -> bool:
        first = self.runs[0]
        return self.refine and not first.precision.is_paired and (first.tol or 1) < _NEAR_ROUNDING

    def name_of(self, run: Integrator) -> str:
        return refinement.name_of(run)

    @property
    def horizon(self) -> str:
        """The option that says how far a cell is followed, with its value."""
        return f"--t-max {spell(self.integration.t_max)}"

    @functools.cached_property
    def spans(self) -> Floats:
        """How far each state ranges."""
        integration = self.integration
        some = self.starts.some(16)
        return Scales.of(self.starts.system, some, integration.end, integration.device).spans

    def state_margins(self, states: Mapping[str, Expr]) -> dict[str, Expr]:
        """For each of these states, how near another run must be not to have parted."""
        margins = {}
        for name, span in zip(self.starts.system.states, self.spans.tolist(), strict=True):
            widened = maximum(span, minimum(abs(states[name]), 1))  # by a late kick
            margins[name] = PARTED * widened
        return margins

    def has_ended(self, arrays: Arrays) -> NDArray[np.bool_]:
        assert self.earlier
        has_ended = super().has_ended(arrays)
        if self.verify:
            has_ended &= arrays["trusted"] | (arrays["status"] != Status.EVENT)
        windows = {time_window(each["t_max"]) for each in (self.earlier.settings, self.settings)}
        if self.refine and (len(windows) > 1 or not self.integration.is_tame):
            has_ended &= arrays["refinement"] == 0  # the later runs depend on the horizon
        return has_ended

    def trust(self, statistics: TileStatistics) -> Summary:
        if not self.verify:
            return self._trust_of_a_sample(statistics)
        summary = super().trust(statistics)
        if self.refine:
            paired = [i for i, run in enumerate(self.runs) if i and run.precision.is_paired]
            summary["in_double_double"] = statistics.counts["refinement"][paired].sum()
        return summary

    def disagreement(self, agreement: Agreement, statistics: TileStatistics) -> list[str]:
        if self.refine:
            return [self._past_double_double(agreement.wrong, agreement.fraction)]
        cells = self._sampled(statistics)
        if not len(cells):
            return []
        check = self._check_of(self.starts.values(cells))
        return [check.warning(agreement, count_solved(statistics))]

    def _trust_of_a_sample(self, statistics: TileStatistics) -> Summary:
        checked = min(len(statistics.sample["cell"]), self.cells_checked)
        cells = self._sampled(statistics)
        if not len(cells):
            return Agreement(checked, agreeing=0, wrong=0).summary
        check = self._check_of(self.starts.values(cells))
        agreeing = int(check.agreement(self.integration.integrator).sum())
        wrong = round(self.count_answered(statistics) * (1 - agreeing / len(cells)))
        agreement = Agreement(checked, agreeing, wrong)
        warnings = [check.warning(agreement, count_solved(statistics))] if wrong else []
        return agreement.summary | {"warnings": warnings}

    def _sampled(self, statistics: TileStatistics) -> Cells:
        """Of the cells that are drawn for the check, those that have an answer."""
        sample = statistics.sample
        drawn = np.argsort(sample["lot"])[: self.cells_checked]
        return np.asarray(sample["cell"][drawn][self.is_answered(sample["status"][drawn])])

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
        return bool((np.abs(ours - theirs) <= PARTED * sizes).all(axis=0).mean() > 0.2)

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
