"""Lyapunov exponents: the spectrum of one start, or a map of the largest."""

import functools
import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.core.base import Analysis, FlowMap, Summary, in_two_parts
from chaoskit.analyses.core.convergence import Check
from chaoskit.analyses.core.energy_drift import (
    LARGEST_ERROR,
    conserves_energy,
    has_drifted,
    remedy_for,
    watching_energy,
)
from chaoskit.analyses.core.integration import (
    Integration,
    choose_integration,
    in_precision,
    step_budget,
)
from chaoskit.analyses.core.sampling import choose_sampling
from chaoskit.analyses.core.tile_statistics import TileStatistics
from chaoskit.analyses.indicators.benettin import Evidence, TangentQR, Verdict, judge
from chaoskit.analyses.indicators.deviation_vectors import generic_basis
from chaoskit.analyses.indicators.spectrum import Spectrum
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, ProgressCallback, Solver
from chaoskit.errors import InputError
from chaoskit.model import Event, StepEnd
from chaoskit.options.declaration import Given
from chaoskit.starts.choice import asks_for_a_map, choose_starts
from chaoskit.starts.starts import Starts, Values
from chaoskit.status import Status, count_unanswered
from chaoskit.store.schema import Arrays, Variable, status_variable

_HISTORY_SAMPLES = 1000
_CLASSIFY_TIME = 200.0  # for a pendulum; other systems are often slower, and get ten times that
_AGREEMENT = 0.01  # per second


def plan(given: Given) -> Analysis:
    system, as_map = given.system, asks_for_a_map(given)
    starts = choose_starts(system, given, as_map=as_map)
    is_brief = as_map and not system.walking  # ten seconds are only a few steps
    integration = choose_integration(given, t_max=10.0 if is_brief else 1000.0)
    integration = in_precision(integration, given, starts)
    precision = integration.integrator.precision
    if precision.is_rough and (given.classify or not as_map):
        raise InputError(f"--precision {precision.name} is for maps, and too coarse for a verdict.")
    if not given.classify:
        given.refuse_without("--classify", "classify_time")
    states = len(system.states)
    count = given.count or (1 if as_map else states)
    if count > states:
        raise InputError(f"--count is {count}, but {system.name} has {states} exponents.")
    if as_map:
        given.refuse_with("a map, which has no history", "sample_dt")
        usual_wait = max(_CLASSIFY_TIME * (1 if system.joints else 10), integration.t_max)
        classify_time = (given.classify_time or usual_wait) if given.classify else None
        return LyapunovMap(starts, integration, count, classify_time, not given.no_shortcuts)

    given.refuse_without("--grid or another kind of map", "classify", "no_shortcuts")
    sampling = choose_sampling(given.sample_dt, integration, integration.t_max / _HISTORY_SAMPLES)
    return Spectrum(starts, integration, sampling, count)


def _agree(ours: Floats, truth: Floats, _: Integrator) -> NDArray[np.bool_]:
    return np.asarray(np.isclose(ours, truth, rtol=0, atol=_AGREEMENT).all(axis=1))


class LyapunovMap(FlowMap):
    def __init__(
        self,
        starts: Starts,
        integration: Integration,
        count: int,
        classify_time: float | None,
        shortcuts: bool,
    ) -> None:
        # An odd flow has the same Jacobian at opposite states, so the map mirrors.
        super().__init__(starts, integration, shortcuts)
        self.classify_time = classify_time
        options = {"classify": True, "classify_time": classify_time} if classify_time else {}
        options |= {"count": count} if count > 1 else {}
        options |= integration.settings | {"no_shortcuts": not shortcuts}
        self.settings = starts.settings | options
        basis = generic_basis(starts.system)
        self.vector = basis[0].tolist()
        self._qr = TangentQR(starts.system, basis[:count].tolist(), integration, judged=False)
        self._names = ["exponent", *(f"exponent_{rank}" for rank in range(2, count + 1))]

    @property
    def results(self) -> Mapping[str, Variable]:
        dims, notes = self.starts.dims, {"start_vector": self.vector}
        results = {"exponent": Variable(dims, "largest finite-time exponent", "1/s", notes=notes)}
        results |= {name: Variable(dims, name.replace("_", " "), "1/s") for name in self._names[1:]}
        if self.classify_time:
            flags = {verdict.value: verdict.name.lower() for verdict in Verdict}
            results["sali"] = Variable(dims, "smaller alignment index")
            results["verdict"] = Variable(dims, "kind of motion", dtype="u1", flags=flags)
        return results | {"status": status_variable(dims)}

    def solve(self, values: Values, progress: ProgressCallback | None = None) -> Arrays:
        integration = self.integration
        if not self.classify_time:
            return self._exponents(values, integration.integrator, progress)
        first, second = in_two_parts(
            progress, integration.t_max / (integration.t_max + self.classify_time)
        )
        arrays = self._exponents(values, integration.integrator, first)
        qr, solver = self._classifier
        solution = solver.solve(values, integration.transient + self.classify_time, progress=second)
        # A cell that goes wrong only after its exponent is known keeps that, and gets no verdict.
        drifted = has_drifted(self.starts.system, values, solution[LARGEST_ERROR])
        spoilt = (arrays["status"] != Status.HORIZON) | drifted
        seen = np.where(spoilt, math.nan, qr.measure(qr.evidence, solution, values))
        sali, verdict = judge(Evidence(*seen))
        verdict[~spoilt & (solution.status == Status.EVENT)] = Verdict.CHAOTIC
        return arrays | {"sali": sali, "verdict": verdict}

    def summarise(self, statistics: TileStatistics) -> Summary:
        counts = statistics.counts["status"]
        cells, _, unanswered = statistics.answered("exponent")
        values, known = self.starts.values(cells), ~np.isnan(statistics.sample["exponent"])

        def spectra(arrays: Arrays) -> Floats:
            return np.column_stack([arrays[name] for name in self._names])

        check = Check(
            self.integration,
            lambda integrator: spectra(self._exponents(values, integrator, None)),
            _agree,
        )
        fraction, warnings = check.run(spectra(statistics.sample)[known], unanswered)
        summary: Summary = {
            "cells": self.starts.size,
            **count_unanswered(counts),
            "min_exponent": statistics.extremes["exponent"][0],
            "max_exponent": statistics.extremes["exponent"][1],
            "start_vector": self.vector,
            "converged_fraction": fraction,
            "checked": len(cells) + unanswered,
        }
        if self.classify_time:
            verdicts = statistics.counts["verdict"]
            shares = verdicts / (self.starts.size - counts[Status.NO_SUCH_START])
            summary["chaotic_fraction"] = shares[Verdict.CHAOTIC]
            summary["regular_fraction"] = shares[Verdict.REGULAR]
            summary["undecided_fraction"] = shares[Verdict.NOT_YET_CONVERGED]
            judged = verdicts.sum() - verdicts[Verdict.NO_VERDICT]
            if spoilt := counts[Status.HORIZON] - judged:
                warnings.append(
                    f"Cells without a verdict: {spoilt:,}. While they were being classified, their "
                    f"energy drifted or they failed. {remedy_for(self.integration.integrator)}."
                )
        failures = self.describe_failures(counts)
        return summary | {"warnings": failures + warnings}

    def _exponents(
        self, values: Values, integrator: Integrator, progress: ProgressCallback | None
    ) -> Arrays:
        solution = self._solver.using(integrator).solve(
            values, self.integration.end, progress=progress
        )
        rates = self._qr.measure(self._qr.growths, solution, values) / self.integration.t_max
        return dict(zip(self._names, rates, strict=True)) | {"status": solution.status}

    @functools.cached_property
    def _solver(self) -> Solver:
        return self.integration.solver(self._qr.system, self._qr.events)

    @functools.cached_property
    def _is_conservative(self) -> bool:
        return conserves_energy(self.starts.system, self.starts.some(16))

    @functools.cached_property
    def _classifier(self) -> tuple[TangentQR, Solver]:
        """Two vectors. Where energy is conserved chaos cannot die out, so they stop at its sign."""
        system, integration = self.starts.system, self.integration
        pair = generic_basis(system)[:2].tolist()
        qr = TangentQR(
            system, pair, replace(integration, t_max=self.classify_time or 0), judged=True
        )
        events = (
            [Event(StepEnd(), qr.evidence.is_chaotic, limit=1)] if self._is_conservative else []
        )
        events += qr.events
        integrator = integration.integrator
        if integrator.max_steps:
            budget = step_budget(integration.transient + (self.classify_time or 0))
            integrator = replace(integrator, max_steps=max(integrator.max_steps, budget))
        return qr, integration.solver(watching_energy(qr.system), events).using(integrator)
