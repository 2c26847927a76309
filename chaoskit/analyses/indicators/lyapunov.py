"""Lyapunov exponents: the spectrum of one start, or a map of the largest."""

import functools
import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.core.base import Analysis, MapAnalysis, Summary, in_two_parts, status_of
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
    choose_sampling,
    step_budget,
)
from chaoskit.analyses.core.precision import in_precision
from chaoskit.analyses.core.tile_statistics import TileStatistics
from chaoskit.analyses.indicators.benettin import TangentQR, Verdict, judge
from chaoskit.analyses.indicators.deviation_vectors import generic_basis, jump_warnings
from chaoskit.analyses.indicators.spectrum import Spectrum
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, ProgressCallback, Solver
from chaoskit.errors import InputError, refuse_with, refuse_without
from chaoskit.model.events import Event, StepEnd
from chaoskit.numerals import Number, positive, whole
from chaoskit.starts.axes import AxisLike
from chaoskit.starts.choice import Assignments, GridLike, choose_starts
from chaoskit.starts.sources import StartsLike, find_system
from chaoskit.starts.starts import Starts, Values
from chaoskit.store.schema import Arrays, Variable
from chaoskit.store.settings import Run
from chaoskit.store.status import Status, count_failed, describe_failures, status_variable
from chaoskit.systems import SystemLike

_HISTORY_SAMPLES = 1000
_CLASSIFY_TIME = 200.0  # for a pendulum; other systems are often slower, and get ten times that
_AGREEMENT = 0.01  # per second


def plan(
    *,
    system: SystemLike = "double",
    set: Assignments | None = None,
    x: AxisLike | None = None,
    y: AxisLike | None = None,
    grid: GridLike | None = None,
    solve: str | None = None,
    starts: StartsLike = None,
    random: Number | None = None,
    seed: Number | None = None,
    count: Number | None = None,
    classify: bool = False,
    classify_time: Number | None = None,
    t_max: Number | None = None,
    transient: Number | None = None,
    sample_dt: Number | None = None,
    integrator: str | None = None,
    dt: Number | None = None,
    tol: Number | None = None,
    max_steps: Number | None = None,
    precision: str | None = None,
    no_shortcuts: bool = False,
) -> Analysis:
    """Find the Lyapunov spectrum of one start, or its top `count`, over `t_max` (1,000 s).

    With `grid`, `x`, `y`, `starts` or `random`, map the largest finite-time `exponent` over 10 s.
    `count` then adds `exponent_2` and so on.
    `classify` adds each cell's `sali` and `verdict`, from up to `classify_time` (200 s).
    """
    as_map = any(option is not None for option in (x, y, grid, random, starts))
    cells = choose_starts(
        find_system(system), set, x, y, grid, solve, random, seed, starts=starts, as_map=as_map
    )
    is_brief = as_map and not cells.system.walking  # ten seconds are only a few steps
    integration = choose_integration(
        integrator, dt, tol, max_steps, t_max, transient, default_t_max=10.0 if is_brief else 1000.0
    )
    integration = in_precision(integration, precision, cells, tol is not None)
    if integration.integrator.precision and (classify or not as_map):
        raise InputError("--precision float32 is for maps, and too coarse for a verdict.")
    if not classify:
        refuse_without("--classify", classify_time=classify_time)
    states = len(cells.system.states)
    if (wanted := (1 if as_map else states) if count is None else whole(count, "--count")) > states:
        raise InputError(f"--count is {count}, but {cells.system.name} has {states} exponents.")
    if as_map:
        refuse_with("a map, which has no history", sample_dt=sample_dt)
        patience = max(_CLASSIFY_TIME * (1 if cells.system.joints else 10), integration.t_max)
        patience = patience if classify_time is None else positive(classify_time, "--classify-time")
        return LyapunovMap(
            cells, integration, wanted, patience if classify else None, not no_shortcuts
        )

    refuse_without("--grid or another kind of map", classify=classify, no_shortcuts=no_shortcuts)
    sampling = choose_sampling(sample_dt, integration, integration.t_max / _HISTORY_SAMPLES)
    return Spectrum(cells, integration, sampling, wanted)


def _agree(ours: Floats, truth: Floats, _: Integrator) -> NDArray[np.bool_]:
    return np.asarray(np.isclose(ours, truth, rtol=0, atol=_AGREEMENT).all(axis=1))


class LyapunovMap(MapAnalysis):
    def __init__(
        self,
        starts: Starts,
        integration: Integration,
        count: int,
        classify_time: float | None,
        shortcuts: bool,
    ) -> None:
        self.starts, self.integration = starts, integration
        self.classify_time, self.shortcuts = classify_time, shortcuts
        options = {"classify": True, "classify_time": classify_time} if classify_time else {}
        options |= {"count": count} if count > 1 else {}
        options |= integration.settings | {"no_shortcuts": not shortcuts}
        self.run = Run("lyapunov", starts.settings | options)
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

    @property
    def mirror_axes(self) -> tuple[int, ...]:
        """An odd flow has the same Jacobian at opposite states."""
        return self.starts.mirror_axes() if self.shortcuts and self.starts.system.is_odd else ()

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
        errors = solution[LARGEST_ERROR]
        spoilt = (arrays["status"] != Status.HORIZON) | has_drifted(
            self.starts.system, values, errors
        )
        sali, verdict = judge(
            *np.where(spoilt, math.nan, qr.measure(qr.evidence, solution, values))
        )
        verdict[~spoilt & (status_of(solution) == Status.EVENT)] = Verdict.CHAOTIC
        return arrays | {"sali": sali, "verdict": verdict}

    def summarise(self, statistics: TileStatistics) -> Summary:
        counts, (cells, _, unanswered) = (
            statistics.counts["status"],
            statistics.answered("exponent"),
        )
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
            "no_such_start": counts[Status.NO_SUCH_START],
            "failed": count_failed(counts),
            "min_exponent": statistics.extremes["exponent"][0],
            "max_exponent": statistics.extremes["exponent"][1],
            "start_vector": self.vector,
            "converged_fraction": fraction,
            "checked": len(cells) + unanswered,
        }
        if self.classify_time:
            shares = statistics.counts["verdict"] / (
                self.starts.size - counts[Status.NO_SUCH_START]
            )
            summary["chaotic_fraction"] = shares[Verdict.CHAOTIC]
            summary["regular_fraction"] = shares[Verdict.REGULAR]
            summary["undecided_fraction"] = shares[Verdict.NOT_YET_CONVERGED]
            if (
                spoilt := counts[Status.HORIZON]
                - statistics.counts["verdict"][Verdict.REGULAR :].sum()
            ):
                warnings.append(
                    f"Cells without a verdict: {spoilt:,}. While they were being classified, their "
                    f"energy drifted or they failed. {remedy_for(self.integration.integrator)}."
                )
        failures = describe_failures(counts, self.integration.integrator.precision)
        return summary | {"warnings": failures + warnings + jump_warnings(self.starts.system)}

    def _exponents(
        self, values: Values, integrator: Integrator, progress: ProgressCallback | None
    ) -> Arrays:
        solution = self._solver.using(integrator).solve(
            values, self.integration.end, progress=progress
        )
        rates = self._qr.measure(self._qr.growths, solution, values) / self.integration.t_max
        return dict(zip(self._names, rates, strict=True)) | {"status": status_of(solution)}

    @functools.cached_property
    def _solver(self) -> Solver:
        return Solver(self._qr.system, self._qr.events, self.integration.integrator)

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
        events = [Event(StepEnd(), qr.is_chaotic, limit=1)] if self._is_conservative else []
        events += qr.events
        integrator = integration.integrator
        if integrator.max_steps:
            budget = step_budget(integration.transient + (self.classify_time or 0))
            integrator = replace(integrator, max_steps=max(integrator.max_steps, budget))
        return qr, Solver(watching_energy(qr.system), events, integrator)
