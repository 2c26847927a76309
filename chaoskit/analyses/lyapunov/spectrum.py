"""The Lyapunov spectrum of one start, with the evidence that it has converged."""

import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.analyses.lyapunov import covariant
from chaoskit.analyses.lyapunov.benettin import check_size
from chaoskit.analyses.lyapunov.deviation_vectors import chosen_basis, generic_basis
from chaoskit.analyses.lyapunov.estimates import kaplan_yorke
from chaoskit.analyses.lyapunov.indicators import Indicators
from chaoskit.analyses.lyapunov.legs import Legs, are_many
from chaoskit.analyses.lyapunov.long_run import ELAPSED, LongRun, can_settle
from chaoskit.analyses.lyapunov.options import GivenLyapunov
from chaoskit.analyses.lyapunov.settling import Follower, History, even_sampling, settled
from chaoskit.analyses.lyapunov.stretching import stretching
from chaoskit.analyses.lyapunov.verdicts import Evidence, Verdict, judge
from chaoskit.cells.cell import CellSolver
from chaoskit.cells.convergence import solve_tighter, tighter
from chaoskit.cells.energy_drift import report_drift
from chaoskit.cells.failures.diagnosis import Diagnosis
from chaoskit.cells.integration import Integration
from chaoskit.cells.pool import Pool
from chaoskit.cells.sampling import Sampling, time_axis
from chaoskit.cells.scales import Scales
from chaoskit.cells.series import Result, SeriesAnalysis
from chaoskit.cells.stiffness import rates_too_fast
from chaoskit.engine.solver import Floats
from chaoskit.errors import InputError
from chaoskit.model import TIME, Crossing, System
from chaoskit.model.transforms import retimed
from chaoskit.numerals import ITERATIONS, Clock
from chaoskit.starts.starts import Starts
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, counter, status_variable
from chaoskit.trace.graph import symbols_in

_SIGMAS, _SHARE = 6, 0.2  # past both, two estimates of an exponent differ by more than chance


class Spectrum(SeriesAnalysis):
    """The Lyapunov exponents of one start, with their errors, a dimension and a verdict."""

    def __init__(
        self, starts: Starts, integration: Integration, sampling: Sampling, given: GivenLyapunov
    ) -> None:
        self.starts = starts
        self.integration = integration
        self.sampling = sampling
        self._fast_rates = rates_too_fast(starts.system, starts.values(), integration)
        self._slow = len(starts.system.states) - len(self._fast_rates)
        self.count = count = given.count or self._slow
        self._has_many = are_many(starts.system, count)
        if given.covariant and count < len(starts.system.states):
            are_many(starts.system, count + 1)  # which will be followed too
        check_size(starts.system, 2 if self._has_many else max(count, 2))
        options = {"count": count, **integration.settings, "sample_dt": sampling.every}
        basis, chosen = chosen_basis(starts.system, given)
        self.settings = starts.settings | options | chosen
        self._is_covariant = given.covariant
        names = chosen.get("indicator")
        self._indicators = names and Indicators(starts.system, integration, names, basis)

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        return {
            **time_axis(self.starts.system),
            **(self._indicators.variables(()) if self._indicators else {}),
            **(covariant.VARIABLES if self._is_covariant else {}),
            **counter("index", "rank, from the largest"),
            "exponents": Variable(("index",), "Lyapunov exponent", "1/s"),
            "exponents_error": Variable(("index",), "standard error", "1/s"),
            "history": Variable(("time", "index"), "estimate of the exponent", "1/s"),
            "sali": Variable(("time",), "smaller alignment index"),
            "status": status_variable(()),
        }

    @property
    def nbytes(self) -> float:
        vectors = self._is_covariant * 4 * self.count**2 * len(self.starts.system.states)
        return float(8 * (2 * self.count + 8 + vectors) * self.sampling.count)

    def compute(self, pool: Pool) -> Result:
        system = self.starts.system
        integration = self.integration
        values = self.starts.values()
        size = len(system.states)
        generic = generic_basis(system)
        # The identity serves for all the exponents, but an axis may lie in an invariant subspace.
        is_pendulum = bool(system.mechanics.barriers)
        is_whole = self.count == size or (is_pendulum and self._slow == size)
        basis = np.eye(size) if is_whole else generic
        vectors = basis[: max(self.count, min(2, self._slow))]
        followers = [] if self._has_many else [self._follower(vectors, pool)]
        if self._has_many or (not is_pendulum and self.count == size > 1):
            followers.append(self._follower(generic[:2], pool))
        may_settle = can_settle(system, values, integration)
        histories, settle_time = settled(followers, values, may_settle)
        run, witness = histories[0], histories[-1]
        if self._has_many:
            run = self._with_vectors(witness, self.count, pool)

        drift, warnings = report_drift(system, values, run.energy_error, integration.integrator)
        verdict, unconfirmed = self._checked(witness, has_drifted=bool(warnings))
        if may_settle and witness.is_draining and verdict is Verdict.CHAOTIC:  # it cannot last
            verdict = Verdict.NOT_YET_CONVERGED
        unordered = run.exponents(verdict)
        order = np.argsort(-unordered.values, kind="stable")[: self.count]
        exponents = unordered[order]
        is_moving_flow = _is_autonomous_flow(system) and witness.is_moving
        significant = exponents.significant(verdict, integration.t_max, is_moving_flow)
        left_out = -self._fast_rates if self.count == self._slow else np.empty(0)
        dimension = kaplan_yorke(np.append(significant, left_out), size)
        if witness.is_unstable_without_chaos:  # there is no attractor
            dimension = math.nan
        elif may_settle and verdict is Verdict.REGULAR:
            if witness.will_rest:
                dimension = 0.0
            elif is_moving_flow and self._slow == 1 < size:  # the flow's own exponent, which is 0
                dimension = 1.0
            elif run.is_still_settling:
                dimension = math.nan
        followed = run.follower.run
        diagnosis = Diagnosis(system, integration, followed.system, followed.events)
        failures = diagnosis.of_members(run.status, run.start)

        times = self.sampling.times[1:]
        arrays: dict[str, Any] = {
            "time": run.start[ELAPSED.value] + times,
            "index": np.arange(self.count),
            "exponents": exponents.values,
            "exponents_error": exponents.errors,
            "history": run.samples[order, 1:].T / (times - integration.transient)[:, None],
            "sali": judge(Evidence(*witness.so_far))[0],
            "status": run.status[0],
        }
        collapsed = np.isneginf(exponents.values).sum()
        summary: dict[str, Any] = {
            "exponents": exponents.values,
            "exponents_error": exponents.errors,
            **({"collapsed": collapsed} if followed.qr.can_collapse else {}),
            **({"fast_exponents": left_out} if len(left_out) else {}),
            "kaplan_yorke_dimension": dimension,
            "sali": judge(Evidence(*witness.evidence))[0][0],
            "verdict": verdict.name.lower().replace("_", " "),
            "settle_time": settle_time,
            "measured_from": run.start[ELAPSED.value] + integration.transient,
            "is_unstable_without_chaos": witness.is_unstable_without_chaos,
            "is_driven": not (system.is_discrete or _is_autonomous_flow(system)),
            "max_energy_drift": drift,
            "warnings": failures + warnings + unconfirmed,
        }
        if self._indicators:
            found, disagreements = self._indicated(pool, self._indicators)
            arrays, summary = arrays | found, summary | found
            summary["warnings"] += [] if failures else disagreements
        if self._is_covariant:
            arrays |= self._covariant_vectors(run, pool)
            angles = arrays["covariant_angles"][:, *np.triu_indices(self.count, 1)]
            summary["least_angle"] = angles.min(initial=math.inf)
            if self.count < self._slow:  # the last vector must part from the next one too
                more = self._with_vectors(run, self.count + 1, pool).exponents(verdict)
                more = more[np.argsort(-more.values)]
                significant = more.significant(verdict, integration.t_max, is_moving_flow)
            misses = covariant.errors(significant, integration.transient)[: self.count]
            summary["covariant_error"] = misses
            if not failures:
                summary["warnings"] += covariant.warnings(arrays["covariant_vectors"], misses)
        return Result(arrays, summary)

    def _follower(self, vectors: Floats, pool: Pool) -> Follower:
        run = LongRun(self.starts.system, vectors, self.integration, self._scales)
        return Follower(run, self.starts, self.integration, self.sampling, pool)

    def _with_vectors(self, run: History, count: int, pool: Pool) -> History:
        """From the start of `run`, with the growth of so many vectors."""
        system = self.starts.system
        integration = self.integration
        vectors = generic_basis(system)[:count]
        if not are_many(system, count):
            return self._follower(vectors, pool).follow(run.start)[0]
        if run.ends_on_a_kink:
            raise InputError("It rests on a kink, where so many vectors cannot go: lower --count.")
        samplings = self.sampling, even_sampling(integration)
        legs = Legs(system, vectors, integration, samplings, self._scales.weights)
        (found,) = pool.map(
            lambda _, progress: stretching(legs, run.start, integration.integrator, progress),
            {0: count},
            "vectors",
        )
        samples, growths = (history[0] for history in found.histories)
        status = np.where(run.status == Status.HORIZON, found.status, run.status)
        return replace(run, samples=samples, growths=growths, status=status)

    @functools.cached_property
    def _scales(self) -> Scales:
        system = self.starts.system
        integration = self.integration
        return Scales.of(system, self.starts.values(), integration.end / 8, integration.device)

    def _covariant_vectors(self, run: History, pool: Pool) -> Arrays:
        """Along the motion that the exponents are of."""
        system = retimed(self.starts.system, TIME + run.start[ELAPSED.value])
        starts = replace(self.starts, system=system)
        vectors = generic_basis(system)[: self.count]
        how = self.integration, self.sampling, vectors, pool
        return covariant.covariant_vectors(starts, run.start, *how)

    def _indicated(self, pool: Pool, indicators: Indicators) -> tuple[dict[str, Any], list[str]]:
        """Each one's value, and a warning of those that a tighter run does not bear out."""
        values = self.starts.values()
        integration = self.integration
        cells = CellSolver(self.starts.system, indicators.cell)
        ours, truth = pool.map(
            lambda integrator, progress: cells.answers(values, integrator, progress),
            dict.fromkeys((integration.integrator, tighter(integration)), 1),
            "runs for the indicators",
        )
        names = indicators.names
        differing = [x for x in names if not ours.agree_on(x, truth)[0]]
        others = ", ".join(f"{name} {truth.arrays[name][0]:.4g}" for name in differing)
        check = (ITERATIONS if integration.integrator.iterates else Clock()).check
        warnings = (
            [f"The motion is not predictable for so long: {check} gives {others}."]
            if differing
            else []
        )
        if np.isnan(ours.arrays.get("descriptor", 0)):
            warnings.append("There is no descriptor, since the start fails when run backwards.")
        return {name: ours.arrays[name][0] for name in names}, warnings

    def _checked(self, run: History, has_drifted: bool) -> tuple[Verdict, list[str]]:
        """The verdict if a tighter run bears it out, and a warning if that run differs."""
        integration = self.integration
        verdict = run.verdict
        if verdict is Verdict.NO_VERDICT:
            return verdict, []
        if has_drifted:  # which has a warning of its own
            return Verdict.NOT_YET_CONVERGED, []
        _, tight = solve_tighter(
            integration, run.steps, lambda integrator: run.follower.follow(run.start, integrator)[0]
        )
        if tight.verdict is Verdict.NO_VERDICT:
            return Verdict.NOT_YET_CONVERGED, ["A much tighter run fails, so nothing is checked."]
        ours, our_error = run.largest
        theirs, their_error = tight.largest
        allowed = _SIGMAS * math.hypot(our_error, their_error)
        allowed = max(allowed, _SHARE * abs(theirs), 1 / integration.t_max)
        both = {verdict, tight.verdict}
        difference = 0 if ours == theirs else abs(ours - theirs)  # both may have collapsed
        if not difference > allowed and (len(both) == 1 or Verdict.CHAOTIC not in both):
            return verdict, []
        if not difference > allowed:  # as near the threshold, which more time would pass
            return Verdict.NOT_YET_CONVERGED, []
        return Verdict.NOT_YET_CONVERGED, [
            f"A much tighter run gives another largest exponent: {theirs:.3g} ± {their_error:.2g}. "
            "The growth comes from the integrator's error, or has not settled."
        ]


def _is_autonomous_flow(system: System) -> bool:
    guards = [event.trigger.guard for event in system.events if isinstance(event.trigger, Crossing)]
    return not system.is_discrete and TIME not in symbols_in([*system.rhs.values(), *guards])
