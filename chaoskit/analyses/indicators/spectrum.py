"""The Lyapunov spectrum of one start, with the evidence that it has converged."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.core.base import Pool, Result, SeriesAnalysis
from chaoskit.analyses.core.convergence import solve_tighter, tighter
from chaoskit.analyses.core.energy_drift import LARGEST_ERROR, report_drift, watching_energy
from chaoskit.analyses.core.integration import Integration
from chaoskit.analyses.core.sampling import Samples, Sampling, time_axis
from chaoskit.analyses.core.scales import Scales
from chaoskit.analyses.core.trajectories import follow
from chaoskit.analyses.failures.diagnosis import Diagnosis
from chaoskit.analyses.indicators import covariant
from chaoskit.analyses.indicators.benettin import (
    Evidence,
    TangentQR,
    Verdict,
    check_size,
    judge,
    kaplan_yorke,
)
from chaoskit.analyses.indicators.deviation_vectors import chosen_basis, generic_basis
from chaoskit.analyses.indicators.indicators import Indicators
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, Records
from chaoskit.model import Event
from chaoskit.numerals import ITERATIONS, Clock
from chaoskit.options.declaration import Given
from chaoskit.starts.starts import Starts
from chaoskit.store.schema import Variable, counter, status_variable
from chaoskit.trace.expr import symbol

_BLOCKS = 20
_SIGMAS, _SHARE = 6, 0.2  # past both, two estimates of an exponent differ by more than chance


@dataclass(frozen=True)
class _Run:
    status: NDArray[np.uint8]
    steps: int
    history: Floats  # [vector, sample]: the logarithm of its growth
    growths: Floats  # the same at each block's end
    so_far: Floats  # the evidence at each sample
    evidence: Floats  # and at the end
    energy_error: Floats

    @property
    def verdict(self) -> Verdict:
        return Verdict(judge(Evidence(*self.evidence))[1][0])

    def exponents(self, duration: float) -> tuple[Floats, Floats]:
        """With their standard errors."""
        spans = np.diff(np.where(np.isneginf(self.growths[:, -1:]), 0, self.growths))
        errors = spans.std(axis=1, ddof=1) * math.sqrt(_BLOCKS)
        return self.growths[:, -1] / duration, errors / duration


class _Vectors:
    """Follows some tangent vectors of a spectrum's start."""

    def __init__(self, spectrum: "Spectrum", vectors: Floats, scales: Scales) -> None:
        self._starts, self._integration = spectrum.starts, spectrum.integration
        integration = spectrum.integration
        self.qr = qr = TangentQR(self._starts.system, vectors.tolist(), integration, scales)
        self._record = (*qr.growths, *qr.evidence, symbol(LARGEST_ERROR))
        blocks = Sampling(integration.transient, integration.t_max / _BLOCKS, _BLOCKS + 1)
        self._samplings = spectrum.sampling, blocks
        # The resets come first, so that a sample at the transient's end sees the fresh start.
        events = [*qr.events, *(Event(s.schedule, record=self._record) for s in self._samplings)]
        self._solver = integration.solver(watching_energy(qr.system), events)

    def follow(self, pool: Pool, integrator: Integrator) -> _Run:
        names, starts = list(map(str, self._record)), self._starts
        samples = [Samples.empty(names, 1, sampling.count) for sampling in self._samplings]

        def keep(records: Records) -> None:
            samples[records.event - len(self.qr.events)].keep(records)

        solver = self._solver.using(integrator)
        ends = follow(pool, solver, starts, starts.values(), self._integration.end, keep)
        history, by_block = (each.table[:, 0] for each in samples)
        count = len(self.qr.growths)
        return _Run(
            ends.status,
            int(ends.steps[0]),
            history=history[:count],
            growths=by_block[:count],
            so_far=history[count:-1, 1:],
            evidence=by_block[count:-1, -1:],
            energy_error=by_block[-1, -1:],
        )


class Spectrum(SeriesAnalysis):
    def __init__(
        self, starts: Starts, integration: Integration, sampling: Sampling, count: int, given: Given
    ) -> None:
        self.starts, self.integration = starts, integration
        self.sampling, self.count = sampling, count
        check_size(starts.system, max(count, 2))
        options = {"count": count, **integration.settings, "sample_dt": sampling.every}
        basis, chosen = chosen_basis(starts.system, given)
        self.settings, self._is_covariant = starts.settings | options | chosen, given.covariant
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

    @property
    def has_changed_since_0_1(self) -> bool:
        return True

    def compute(self, pool: Pool) -> Result:
        system, integration, values = self.starts.system, self.integration, self.starts.values()
        size, generic = len(system.states), generic_basis(system)
        scales = Scales.of(system, values, integration.end / 8, integration.device)
        # The identity serves for all the exponents, but an axis may lie in an invariant subspace.
        is_pendulum = bool(system.barriers)
        vectors = (np.eye(size) if is_pendulum or self.count == size else generic)[
            : max(self.count, 2)
        ]
        spectral = judged = _Vectors(self, vectors, scales)
        run = witness = spectral.follow(pool, integration.integrator)
        if not is_pendulum and self.count == size > 1:
            judged = _Vectors(self, generic[:2], scales)
            witness = judged.follow(pool, integration.integrator)

        order = np.argsort(-run.growths[: self.count, -1], kind="stable")
        exponents, errors = (each[order] for each in run.exponents(integration.t_max))
        drift, warnings = report_drift(system, values, run.energy_error, integration.integrator)
        verdict, unconfirmed = self._checked(pool, judged, witness, has_drifted=bool(warnings))
        diagnosis = Diagnosis(system, integration, spectral.qr.system, spectral.qr.events)
        failures = diagnosis.of_members(run.status, values)

        times = self.sampling.times[1:]
        estimates = run.history[order, 1:].T / (times - integration.transient)[:, None]
        arrays: dict[str, Any] = {
            "time": times,
            "index": np.arange(self.count),
            "exponents": exponents,
            "exponents_error": errors,
            "history": estimates,
            "sali": judge(Evidence(*witness.so_far))[0],
            "status": run.status[0],
        }
        settled = _settled(exponents, errors)
        summary: dict[str, Any] = {
            "exponents": exponents,
            "exponents_error": errors,
            **({"collapsed": np.isneginf(exponents).sum()} if spectral.qr.can_collapse else {}),
            "kaplan_yorke_dimension": kaplan_yorke(settled, size),
            "sali": judge(Evidence(*witness.evidence))[0][0],
            "verdict": verdict.name.lower().replace("_", " "),
            "max_energy_drift": drift,
            "warnings": failures + warnings + unconfirmed,
        }
        if self._indicators:
            found, doubts = self._indicated(pool, self._indicators)
            arrays, summary = arrays | found, summary | found
            summary["warnings"] += [] if failures else doubts
        if self._is_covariant:
            arrays |= covariant.covariant_vectors(
                self.starts, integration, self.sampling, generic[: self.count], pool
            )
            angles = arrays["covariant_angles"][:, *np.triu_indices(self.count, 1)]
            summary["least_angle"] = angles.min(initial=math.inf)
            if self.count < size:  # the last vector must part from the next one too
                wider = _Vectors(self, generic[: self.count + 1], scales)
                run = wider.follow(pool, integration.integrator)
                settled = -np.sort(-_settled(*run.exponents(integration.t_max)))
            misses = covariant.errors(settled, integration.transient)[: self.count]
            summary["covariant_error"] = misses
            if not failures:
                summary["warnings"] += covariant.doubts(arrays["covariant_vectors"], misses)
        return Result(arrays, summary)

    def _indicated(self, pool: Pool, indicators: Indicators) -> tuple[dict[str, Any], list[str]]:
        """Each one's value, and a warning of those that a tighter run does not bear out."""
        values, integration = self.starts.values(), self.integration
        ours, truth = pool.map(
            lambda integrator, progress: indicators.solve(values, integrator, progress)[1],
            dict.fromkeys((integration.integrator, tighter(integration)), 1),
            "runs for the indicators",
        )
        names = indicators.names
        differing = [x for x in names if not indicators.agree(x, ours[x], truth[x])[0]]
        others = ", ".join(f"{name} {truth[name][0]:.4g}" for name in differing)
        check = (ITERATIONS if integration.integrator.iterates else Clock()).check
        warnings = (
            [f"The motion is not predictable for so long: {check} gives {others}."]
            if differing
            else []
        )
        if np.isnan(ours.get("descriptor", 0)):
            warnings.append("There is no descriptor, since the start fails when run backwards.")
        return {name: ours[name][0] for name in names}, warnings

    def _checked(
        self, pool: Pool, stretching: _Vectors, run: _Run, has_drifted: bool
    ) -> tuple[Verdict, list[str]]:
        """The verdict if a tighter run bears it out, and a warning if that run differs."""
        integration, verdict = self.integration, run.verdict
        if verdict is Verdict.NO_VERDICT:
            return verdict, []
        if has_drifted:  # which has a warning of its own
            return Verdict.NOT_YET_CONVERGED, []
        _, tight = solve_tighter(integration, run.steps, functools.partial(stretching.follow, pool))
        if tight.verdict is Verdict.NO_VERDICT:
            return Verdict.NOT_YET_CONVERGED, ["A much tighter run fails, so nothing is checked."]
        (ours, *_), (our_error, *_) = run.exponents(integration.t_max)
        (theirs, *_), (their_error, *_) = tight.exponents(integration.t_max)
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


def _settled(exponents: Floats, errors: Floats) -> Floats:
    """The sign of a zero exponent's noise must not change a dimension, or open a gap."""
    return np.where(np.abs(exponents) < 2 * errors, 0, exponents)
