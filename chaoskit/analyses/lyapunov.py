"""Lyapunov exponents: the spectrum of one start, or a map of the largest."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit import systems
from chaoskit.analyses.base import (
    Analysis,
    MapAnalysis,
    Pool,
    Result,
    SeriesAnalysis,
    Summary,
    in_two_parts,
    status_of,
)
from chaoskit.analyses.drift import LARGEST_ERROR, report_drift, watching_energy
from chaoskit.analyses.following import Samples, follow
from chaoskit.analyses.stretching import Stretching, Verdict, judge, kaplan_yorke
from chaoskit.analyses.trust import Check
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, Pulse, Solution, Solver
from chaoskit.errors import InputError, refuse_with, refuse_without
from chaoskit.events import Event, StepEnd
from chaoskit.kernels.batch import BatchFunction
from chaoskit.numerals import Number, positive, whole
from chaoskit.results.axes import AxisLike
from chaoskit.results.choice import Assignments, GridLike, choose_starts
from chaoskit.results.integration import (
    Integration,
    Sampling,
    choose_integration,
    choose_sampling,
    step_budget,
)
from chaoskit.results.schema import Arrays, Variable
from chaoskit.results.settings import Run
from chaoskit.results.starts import Starts, Values
from chaoskit.results.status import (
    Status,
    count_codes,
    count_failed,
    describe_failures,
    status_variable,
)
from chaoskit.results.tally import Tally
from chaoskit.trace.expr import Expr, symbol

_BLOCKS = 20
_HISTORY_SAMPLES = 1000
_CLASSIFY_TIME = 200.0
_AGREEMENT = 0.01  # per second


def plan(
    *,
    system: str = "double",
    set: Assignments | None = None,
    x: AxisLike | None = None,
    y: AxisLike | None = None,
    grid: GridLike | None = None,
    solve: str | None = None,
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
    no_shortcuts: bool = False,
) -> Analysis:
    """Find the Lyapunov spectrum of one start, or its top `count`, over `t_max` (1,000 s).

    With `grid`, `x`, `y` or `random`, map the largest finite-time `exponent` over 10 s instead.
    `classify` then adds each cell's `sali` and `verdict`, from up to `classify_time` (200 s).
    """
    as_map = any(option is not None for option in (x, y, grid, random))
    starts = choose_starts(
        systems.load(system), set, x, y, grid, solve, random, seed, as_map=as_map
    )
    integration = choose_integration(
        integrator, dt, tol, max_steps, t_max, transient, default_t_max=10.0 if as_map else 1000.0
    )
    if not classify:
        refuse_without("--classify", classify_time=classify_time)
    if as_map:
        refuse_with("a map, which holds the largest exponent", count=count, sample_dt=sample_dt)
        patience = max(_CLASSIFY_TIME, integration.t_max)
        patience = patience if classify_time is None else positive(classify_time, "--classify-time")
        return LyapunovMap(starts, integration, patience if classify else None, not no_shortcuts)

    refuse_without("--grid", classify=classify, no_shortcuts=no_shortcuts)
    states = len(starts.system.states)
    if (wanted := states if count is None else whole(count, "--count")) > states:
        raise InputError(f"--count is {count}, but {starts.system.name} has {states} exponents.")
    sampling = choose_sampling(sample_dt, integration, integration.t_max / _HISTORY_SAMPLES)
    return Spectrum(starts, integration, sampling, wanted)


class Spectrum(SeriesAnalysis):
    def __init__(
        self, starts: Starts, integration: Integration, sampling: Sampling, count: int
    ) -> None:
        self.starts, self.integration, self.sampling, self.count = (
            starts,
            integration,
            sampling,
            count,
        )
        options = {"count": count, **integration.settings, "sample_dt": sampling.every}
        self.run = Run("lyapunov", starts.settings | options)

    @property
    def nbytes(self) -> float:
        return 8 * (2 * self.count + 8) * self.sampling.count

    def compute(self, pool: Pool) -> Result:
        system, integration, values = self.starts.system, self.integration, self.starts.values()
        identity = np.eye(len(system.states))[: max(self.count, 2)]  # SALI takes two vectors
        stretching = Stretching(system, identity.tolist(), integration.transient)
        record = (*stretching.growths[: self.count], *stretching.evidence, symbol(LARGEST_ERROR))
        blocks = Sampling(integration.transient, integration.t_max / _BLOCKS, _BLOCKS + 1)
        samples = [
            Samples.empty(list(map(str, record)), 1, s.count) for s in (self.sampling, blocks)
        ]
        recorders = [
            Event(sampling.schedule, record=record) for sampling in (self.sampling, blocks)
        ]
        # The resets come first, so that a sample at the transient's end sees the fresh start.
        events = [*stretching.events, *recorders]
        solver = Solver(watching_energy(stretching.system), events, integration.integrator)
        (status,) = follow(
            pool,
            solver,
            self.starts,
            values,
            integration.end,
            lambda r: samples[r.event - len(events)].keep(r),
        )

        history, by_block = (kept.table[:, 0] for kept in samples)
        growths, (*evidence, energy_error) = by_block[: self.count], by_block[self.count :, -1:]
        order = np.argsort(-growths[:, -1], kind="stable")
        exponents = growths[order, -1] / integration.t_max
        errors = np.diff(growths[order]).std(axis=1, ddof=1) / blocks.every / math.sqrt(_BLOCKS)
        (sali,), (verdict,) = judge(*evidence)
        drift, doubts = report_drift(system, values, energy_error, integration.integrator)

        times = self.sampling.times[1:]
        estimates = history[order, 1:].T / (times - integration.transient)[:, None]
        arrays: dict[str, tuple[Variable, Any]] = {
            "time": (Sampling.VARIABLE, times),
            "index": (
                Variable(("index",), "rank, from the largest", dtype="int64"),
                np.arange(self.count),
            ),
            "exponents": (Variable(("index",), "Lyapunov exponent", "1/s"), exponents),
            "exponents_error": (Variable(("index",), "standard error", "1/s"), errors),
            "history": (Variable(("time", "index"), "estimate of the exponent", "1/s"), estimates),
            "sali": (
                Variable(("time",), "smaller alignment index"),
                judge(*history[self.count : -1, 1:])[0],
            ),
            "status": (status_variable(()), status),
        }
        summary = {
            "exponents": exponents,
            "exponents_error": errors,
            "kaplan_yorke_dimension": kaplan_yorke(exponents, len(system.states)),
            "sali": sali,
            "verdict": Verdict(verdict).name.lower().replace("_", " "),
            "max_energy_drift": drift,
            "warnings": describe_failures(count_codes(status)) + doubts,
        }
        return Result(arrays, summary)


class LyapunovMap(MapAnalysis):
    def __init__(
        self, starts: Starts, integration: Integration, classify_time: float | None, shortcuts: bool
    ) -> None:
        self.starts, self.integration = starts, integration
        self.classify_time, self.shortcuts = classify_time, shortcuts
        options = {"classify": True, "classify_time": classify_time} if classify_time else {}
        options |= integration.settings | {"no_shortcuts": not shortcuts}
        self.run = Run("lyapunov", starts.settings | options)
        size = len(starts.system.states)
        self.vector = [1 / math.sqrt(size)] * size
        self._stretching = Stretching(starts.system, [self.vector], integration.transient)
        self._solver = functools.cache(
            lambda integrator: Solver(self._stretching.system, self._stretching.events, integrator)
        )

    @property
    def results(self) -> Mapping[str, Variable]:
        dims, notes = self.starts.dims, {"start_vector": self.vector}
        results = {"exponent": Variable(dims, "largest finite-time exponent", "1/s", notes=notes)}
        if self.classify_time:
            flags = {verdict.value: verdict.name.lower() for verdict in Verdict}
            results["sali"] = Variable(dims, "smaller alignment index")
            results["verdict"] = Variable(dims, "kind of motion", dtype="u1", flags=flags)
        return results | {"status": status_variable(dims)}

    @property
    def mirror_axes(self) -> tuple[int, ...]:
        """An odd flow has the same Jacobian at opposite states."""
        return self.starts.mirror_axes() if self.shortcuts and self.starts.system.is_odd else ()

    def solve(self, values: Values, pulse: Pulse | None = None) -> Arrays:
        integration = self.integration
        if not self.classify_time:
            return self._exponents(values, integration.integrator, pulse)
        first, second = in_two_parts(
            pulse, integration.t_max / (integration.t_max + self.classify_time)
        )
        arrays = self._exponents(values, integration.integrator, first)
        stretching, solver = self._classifier
        solution = solver.solve(values, integration.transient + self.classify_time, pulse=second)
        # A cell that fails only after its exponent is known keeps that, and gets no verdict.
        sali, verdict = judge(*_measure(stretching, stretching.evidence, solution))
        return arrays | {"sali": sali, "verdict": verdict}

    def summarise(self, tally: Tally) -> Summary:
        counts, (cells, exponents, unanswered) = tally.counts["status"], tally.answered("exponent")
        values = self.starts.values(cells)
        check = Check(
            self.integration,
            lambda integrator: self._exponents(values, integrator, None)["exponent"],
            lambda ours, truth, _: np.abs(ours - truth) <= _AGREEMENT,
        )
        fraction, doubts = check.run(exponents, unanswered)
        summary: Summary = {
            "cells": self.starts.size,
            "no_such_start": counts[Status.NO_SUCH_START],
            "failed": count_failed(counts),
            "min_exponent": tally.extremes["exponent"][0],
            "max_exponent": tally.extremes["exponent"][1],
            "start_vector": self.vector,
            "converged_fraction": fraction,
            "checked": len(cells) + unanswered,
        }
        if self.classify_time:
            shares = tally.counts["verdict"] / (self.starts.size - counts[Status.NO_SUCH_START])
            summary["chaotic_fraction"] = shares[Verdict.CHAOTIC]
            summary["regular_fraction"] = shares[Verdict.REGULAR]
        return summary | {"warnings": describe_failures(counts) + doubts}

    def _exponents(self, values: Values, integrator: Integrator, pulse: Pulse | None) -> Arrays:
        solution = self._solver(integrator).solve(values, self.integration.end, pulse=pulse)
        (growth,) = _measure(self._stretching, self._stretching.growths, solution)
        return {"exponent": growth / self.integration.t_max, "status": status_of(solution)}

    @functools.cached_property
    def _classifier(self) -> tuple[Stretching, Solver]:
        """Two vectors, followed until the motion is known to be chaotic."""
        system, integration = self.starts.system, self.integration
        pair = np.eye(len(system.states))[:2].tolist()
        stretching = Stretching(system, pair, integration.transient)
        events = [Event(StepEnd(), stretching.is_chaotic, limit=1), *stretching.events]
        integrator = integration.integrator
        if integrator.max_steps:
            budget = step_budget(integration.transient + (self.classify_time or 0))
            integrator = replace(integrator, max_steps=max(integrator.max_steps, budget))
        return stretching, Solver(stretching.system, events, integrator)


def _measure(stretching: Stretching, quantities: Sequence[Expr], solution: Solution) -> Floats:
    """At each trajectory's end, or NaN where it failed."""
    ends = dict(zip(stretching.system.states, solution.state, strict=True))
    return np.where(
        status_of(solution) <= Status.HORIZON, BatchFunction(quantities)(ends), math.nan
    )
