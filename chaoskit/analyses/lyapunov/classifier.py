"""A verdict for each cell of a map, and how far those can be trusted."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.lyapunov.deviation_vectors import generic_basis
from chaoskit.analyses.lyapunov.long_run import LongRun, can_settle
from chaoskit.analyses.lyapunov.options import STEPS_TO_WAIT
from chaoskit.analyses.lyapunov.verdicts import ALIGNED, Evidence, Verdict, judge
from chaoskit.cells.analysis import Summary
from chaoskit.cells.cell import Cell, CellSolver
from chaoskit.cells.convergence import tighter
from chaoskit.cells.energy_drift import (
    LARGEST_ERROR,
    conserves_energy,
    has_drifted,
    remedy_for,
    watching_energy,
)
from chaoskit.cells.failures.diagnosis import Diagnosis
from chaoskit.cells.integration import Integration
from chaoskit.cells.pool import in_two_parts
from chaoskit.cells.scales import Scales, rounded
from chaoskit.cells.stiffness import rates_too_fast
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Recipe
from chaoskit.engine.solver import Floats, ProgressCallback
from chaoskit.model import Event, StepEnd
from chaoskit.numerals import percent, spell
from chaoskit.starts.starts import Starts, Values, select
from chaoskit.status import Status, has_answer

Verdicts = NDArray[np.uint8]

_FEW_TURNS = 12  # one near collision can stretch a vector as much as chaos does
# Chaos that the integrator makes changes with the tolerance. True chaos keeps its rate:
_SAME_UNTIL_A_SIGN = 0.1  # while they still follow one trajectory
_SAME_ON_AVERAGE = 0.3
_MANY = 0.1
_CELLS_CHECKED = 128
_SETTLED = Verdict.NO_VERDICT, Verdict.CHAOTIC  # no further run has a say in these


def usual_wait(starts: Starts, integration: Integration) -> float:
    """The default `--classify-time`, in the system's own time."""
    step = Scales.of(starts.system, starts.some(16), device=integration.device).step
    t_max = integration.t_max
    return t_max if math.isnan(step) else max(rounded(STEPS_TO_WAIT * step), t_max)


class Classifier:
    """Two vectors. Where energy is conserved chaos cannot die out, so they stop at its sign."""

    def __init__(self, starts: Starts, integration: Integration, wait: float) -> None:
        system = starts.system
        some = starts.some(16)
        integrator = integration.integrator
        if integrator.max_steps:  # as many in a second as the exponents were given
            longer = max(1, (integration.transient + wait) / integration.end)
            integrator = replace(
                integrator, max_steps=round(min(integrator.max_steps * longer, 1e100))
            )
        self._starts = starts
        self._integration = integration = replace(integration, t_max=wait, integrator=integrator)
        scales = Scales.of(system, some, integration.end / 8, integration.device)
        slow = len(system.states) - len(rates_too_fast(system, some, integration))
        self._has_sali = slow >= min(2, len(system.states))
        vectors = generic_basis(system)[: min(2, slow)]
        self._run = run = LongRun(system, vectors, integration, scales)
        evidence = run.qr.evidence
        sign = Event(StepEnd(), evidence.is_chaotic & (evidence.turns > _FEW_TURNS), limit=1)
        stops = conserves_energy(system, some)
        self._may_settle = can_settle(system, some, integration)
        self._events = [sign, *run.events] if stops else run.events
        self._same_rate = _SAME_UNTIL_A_SIGN if stops else _SAME_ON_AVERAGE
        self._solver = integration.solver(watching_energy(run.system), self._events)
        self._cells = CellSolver(system, self._cell)

    def classify(
        self, values: Values, progress: ProgressCallback | None
    ) -> tuple[Floats, Verdicts]:
        """SALI and a verdict. Chaos counts only if a much tighter run finds it too, as strong."""
        first, rest = in_two_parts(progress, 0.5)
        integrator = self._integration.integrator
        sali, verdicts, rates = self._follow(values, integrator, first)
        unconfirmed = np.flatnonzero(verdicts == Verdict.CHAOTIC)
        verdicts[unconfirmed] = Verdict.NOT_YET_CONVERGED
        for part in in_two_parts(rest, 0.9):  # the first run may have lost the trajectory too soon
            integrator = tighter(self._integration, integrator)
            before = rates[unconfirmed]
            _, again, rates[unconfirmed] = self._follow(
                select(values, unconfirmed), integrator, part
            )
            is_chaotic = again == Verdict.CHAOTIC
            is_same = np.isclose(before, rates[unconfirmed], rtol=self._same_rate, atol=0)
            verdicts[unconfirmed[is_chaotic & is_same]] = Verdict.CHAOTIC
            unconfirmed = unconfirmed[is_chaotic & ~is_same]
        return sali, verdicts

    def summarise(self, statistics: TileStatistics) -> Summary:
        counts, verdicts = statistics.counts["status"], statistics.counts["verdict"]
        cells = self._starts.size - counts[Status.NO_SUCH_START]
        _, regular, chaotic, undecided = verdicts / cells
        spoilt = counts[Status.HORIZON] - verdicts[Verdict.REGULAR :].sum()
        agreement, warnings = self._check(statistics, undecided)
        return {
            "chaotic_fraction": chaotic,
            "regular_fraction": regular,
            "undecided_fraction": undecided,
            "verdicts_converged_fraction": agreement,
            "warnings": warnings + ([self._why_spoilt(statistics, spoilt)] if spoilt else []),
        }

    def _check(self, statistics: TileStatistics, undecided: float) -> tuple[float, list[str]]:
        """The share of some cells that have a verdict, and the same in a much tighter run."""
        sample = statistics.sample
        integration = self._integration
        chosen = np.argsort(sample["lot"])[:_CELLS_CHECKED]
        ours = sample["verdict"][chosen]
        values = self._starts.values(sample["cell"][chosen])
        theirs = ours.copy()
        unchecked = np.flatnonzero(~np.isin(ours, _SETTLED))
        theirs[unchecked] = self._follow(select(values, unchecked), tighter(integration), None)[1]
        agreed = (ours == theirs) & np.isin(ours, (Verdict.REGULAR, Verdict.CHAOTIC))
        wrong = ((ours == Verdict.REGULAR) & (theirs != Verdict.REGULAR)).mean()
        warnings = []
        remedy = remedy_for(integration.integrator)
        if undecided > _MANY:
            are_open = ours == Verdict.NOT_YET_CONVERGED
            advice = "Raise --classify-time"
            if 2 * (theirs[are_open] == Verdict.REGULAR).sum() > are_open.sum():
                advice = f"A much tighter run finds most of them regular. {remedy}"
            elif 2 * (sample["sali"][chosen][are_open] < ALIGNED).sum() > are_open.sum():
                advice = "Most seem so, but their growth changes with the tolerance, or dies out"
            warnings.append(
                f"{percent(undecided)} of the cells are undecided after {spell(integration.t_max)} "
                f"s, and any of them may be chaotic. {advice}."
            )
        if wrong > _MANY / 2:
            warnings.append(
                f"{percent(wrong)} of the cells checked are regular, but not in a much tighter "
                f"run. {remedy}."
            )
        return float(agreed.mean()), warnings

    def _why_spoilt(self, statistics: TileStatistics, count: int) -> str:
        sample = statistics.sample
        integration = self._integration
        spoilt = (sample["verdict"] == Verdict.NO_VERDICT) & (sample["status"] == Status.HORIZON)
        finding = f"Cells without a verdict: {count:,}. While they were being classified,"
        if not spoilt.any():
            return f"{finding} they failed, or their energy drifted."
        diagnosis = Diagnosis(self._starts.system, integration, self._run.system, self._events)
        if cause := diagnosis.cause(self._starts.values(sample["cell"][spoilt].min(keepdims=True))):
            return f"{finding} they failed. One {cause}."
        return f"{finding} their energy drifted. {remedy_for(integration.integrator)}."

    def _follow(
        self, values: Values, integrator: Integrator, progress: ProgressCallback | None
    ) -> tuple[Floats, Verdicts, Floats]:
        """SALI, the verdict of this one run, and the first vector's rate of growth."""
        found = self._cells.arrays(values, integrator, progress)
        drifted = has_drifted(self._starts.system, values, found[LARGEST_ERROR])
        is_spoilt = drifted | ~has_answer(found["status"])
        seen = Evidence(*(np.where(is_spoilt, math.nan, found[name]) for name in Evidence._fields))
        sali, verdicts = judge(seen)
        if not self._has_sali:  # some cells may be far less stiff than the worst
            sali[:] = math.nan
        verdicts[~drifted & (found["status"] == Status.EVENT)] = Verdict.CHAOTIC
        with np.errstate(all="ignore"):
            return sali, verdicts, seen.growth / (found["time"] - self._integration.transient)

    def _cell(self, recipe: Recipe, values: Values, integrator: Integrator) -> Cell:
        """The evidence for a verdict, and how the run from the start itself ended."""
        evidence = self._run.qr.evidence
        measured = self._run.measure(
            recipe, self._solver, values, integrator, evidence, self._may_settle
        )
        first = measured.first
        ends = {
            "status": first.status,
            "time": first.time,
            LARGEST_ERROR: first.states[LARGEST_ERROR],
        }
        return Cell(ends | dict(zip(Evidence._fields, measured.quantities, strict=True)))
