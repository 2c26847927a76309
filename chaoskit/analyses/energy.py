"""How well each method keeps the energy: a table for one start, or a map for one method."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.analyses.core.base import (
    Analysis,
    MapAnalysis,
    Pool,
    Result,
    SeriesAnalysis,
    Summary,
    status_of,
)
from chaoskit.analyses.core.energy_drift import (
    INITIAL,
    LARGEST_ERROR,
    conserves_energy,
    drift_reference,
    shows_drift,
    watching_energy,
)
from chaoskit.analyses.core.integration import (
    DEFAULT_METHOD,
    Integration,
    Sampling,
    choose_integration,
    choose_method,
    choose_sampling,
)
from chaoskit.analyses.core.tile_statistics import TileStatistics
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.methods import METHODS
from chaoskit.engine.solver import Floats, ProgressCallback, Records, Solver
from chaoskit.errors import InputError, refuse_with, refuse_without
from chaoskit.model.events import Event, Schedule
from chaoskit.numerals import Number, listed, positive, spell
from chaoskit.starts.axes import AxisLike
from chaoskit.starts.choice import Assignments, GridLike, choose_starts
from chaoskit.starts.energy_surface import energy_of
from chaoskit.starts.sources import StartsLike, find_system
from chaoskit.starts.starts import Starts, Values
from chaoskit.store.schema import Arrays, Variable
from chaoskit.store.settings import Run
from chaoskit.store.status import Status, count_failed, describe_failures, status_variable
from chaoskit.systems import SystemLike
from chaoskit.trace.expr import symbol
from chaoskit.trace.parity import EVEN, have_parity

_T_MAX = 20.0
_STEPS = (0.01, 0.05, 0.1)
_TABLE_TIMES = (1, 3, 5, 10, 20)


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
    t_max: Number | None = None,
    sample_dt: Number | None = None,
    integrator: str | Sequence[str] | None = None,
    dt: Number | Sequence[Number] | None = None,
    tol: Number | None = None,
    max_steps: Number | None = None,
    no_shortcuts: bool = False,
) -> Analysis:
    """Tabulate the energy drift of each `integrator` at each `dt`, over `t_max` (20 s).

    `energy_error` is E - E0 in joules, at the last step that ends by each time. With `grid`, `x`,
    `y`, `starts` or `random`, map `max_energy_error` for one method instead.
    """
    as_map = any(option is not None for option in (x, y, grid, random, starts))
    model = find_system(system)
    cells = choose_starts(model, set, x, y, grid, solve, random, seed, starts=starts, as_map=as_map)
    energy_of(model)
    if not shows_drift(model, cells.some(16)):
        raise InputError(
            f"The energy of {model.name} is not conserved, so its change is no drift. "
            "simulate stores it."
        )
    names, steps = listed(integrator), listed(dt)
    if not as_map:
        refuse_without("--grid or another kind of map", no_shortcuts=no_shortcuts)
        runs = _choose_runs(names, steps, tol, max_steps, _T_MAX if t_max is None else t_max)
        every_step = Integration(Integrator("dop853"), runs[0].t_max)
        return EnergyTable(cells, runs, choose_sampling(sample_dt, every_step, 0.01))

    refuse_with("a map, which looks at every step", sample_dt=sample_dt)
    if len(names) > 1 or len(steps) > 1:
        raise InputError("A map is of one method: give --integrator and --dt at most once each.")
    name, step = next(iter(names), None), next(iter(steps), None)
    integration = choose_integration(name, step, tol, max_steps, t_max, default_t_max=_T_MAX)
    return EnergyMap(cells, integration, shortcuts=not no_shortcuts)


def _choose_runs(
    names: list[str], steps: list[Number], tol: Number | None, budget: Number | None, t_max: Number
) -> list[Integration]:
    tunes_adaptive = tol is not None or budget is not None
    names = [choose_method(name) for name in names] or [
        name
        for name, method in METHODS.items()
        if not method.adaptive or (name == DEFAULT_METHOD and (not steps or tunes_adaptive))
    ]
    fixed = [name for name in METHODS if name in names and not METHODS[name].adaptive]
    adaptive = [name for name in METHODS if name in names and METHODS[name].adaptive]
    if not fixed:
        refuse_with(f"{adaptive[0]}, which picks its own steps by --tol", dt=steps or None)
    if not adaptive:
        refuse_with(f"{fixed[0]}, whose step is fixed by --dt", tol=tol, max_steps=budget)
    horizon = positive(t_max, "--t-max")
    usual = [step for step in _STEPS if step <= horizon] or [horizon]
    sizes = sorted({positive(step, "--dt") for step in steps or usual})
    options: list[tuple[str, float | None, Number | None, Number | None]]
    options = [(name, size, None, None) for name in fixed for size in sizes]
    options += [(name, None, tol, budget) for name in adaptive]
    return [choose_integration(*option, t_max, default_t_max=_T_MAX) for option in options]


@dataclass(frozen=True)
class _Drift:
    errors: Floats
    at_table_times: Floats
    largest: float
    evaluations: int
    status: int
    end: float


class EnergyTable(SeriesAnalysis):
    def __init__(self, starts: Starts, runs: Sequence[Integration], sampling: Sampling) -> None:
        self.starts, self.sampling, self.t_max = starts, sampling, runs[0].t_max
        self.system, self.integrators = watching_energy(starts.system), [r.integrator for r in runs]
        options = runs[-1].settings | {
            "integrator": list(dict.fromkeys(each.name for each in self.integrators)),
            "dt": sorted({each.dt for each in self.integrators if each.dt}),
            "sample_dt": sampling.every,
        }
        self.run = Run("energy", starts.settings | options)

    @property
    def size_label(self) -> str:
        return str(len(self.integrators))

    @property
    def nbytes(self) -> float:
        return 8 * (len(self.integrators) + 1) * self.sampling.count

    def compute(self, pool: Pool) -> Result:
        done: dict[Integrator, _Drift] = {}
        sizes = dict.fromkeys(self.integrators, 1)
        pool.run(
            lambda each, progress: {each: self._drift(each, progress)}, sizes, done.update, "runs"
        )
        drifts = [done[each] for each in self.integrators]
        (initial,), (reference,) = drift_reference(self.starts.system, self.starts.values())
        joules, per_run = self.system.units.get("energy", "1"), ("run",)
        status = status_variable(per_run)
        arrays: dict[str, tuple[Variable, Any]] = {
            "time": (Sampling.VARIABLE, self.sampling.times),
            "run": (
                Variable(per_run, "method and step", dtype="str"),
                list(map(_label, self.integrators)),
            ),
            "integrator": (
                Variable(per_run, "method", dtype="str"),
                [i.name for i in self.integrators],
            ),
            "dt": (
                Variable(per_run, "fixed step", "s"),
                [i.dt or math.nan for i in self.integrators],
            ),
            "initial_energy": (Variable((), "energy at the start", joules), initial),
            "energy_error": (
                Variable(("run", "time"), "energy error", joules),
                [d.errors for d in drifts],
            ),
            "max_energy_error": (
                Variable(per_run, "largest energy error", joules),
                [d.largest for d in drifts],
            ),
            "evaluations": (
                Variable(per_run, "evaluations of the right-hand side", dtype="int64"),
                [d.evaluations for d in drifts],
            ),
            "status": (status, [d.status for d in drifts]),
        }
        rows = [
            {
                "integrator": each.name,
                "dt": each.dt,
                "tol": each.tol,
                "drift": drift.at_table_times / reference,
                "max_drift": drift.largest / reference,
                "evaluations": drift.evaluations,
                "status": status.flags[drift.status],
                "end_time": drift.end,
            }
            for each, drift in zip(self.integrators, drifts, strict=True)
        ]
        summary = {
            "initial_energy": initial,
            "relative_to": "initial_energy" if reference == abs(initial) else "energy_scale",
            "reference_energy": reference,
            "less_work": not conserves_energy(self.starts.system, self.starts.values()),
            "times": self._table_times,
            "runs": rows,
            "warnings": [],
        }
        return Result(arrays, summary)

    @functools.cached_property
    def _table_times(self) -> list[float]:
        return [*(time for time in _TABLE_TIMES if time < self.t_max), self.t_max]

    def _drift(self, integrator: Integrator, progress: ProgressCallback) -> _Drift:
        # A fixed-step method has a state only at its steps. Samples take the last one's.
        times, every = self.sampling.times, self.sampling.every
        if integrator.dt and integrator.ticks(every) % 1:
            every = integrator.dt
        wanted = np.floor(times / every * (1 + 1e-12))
        errors, marks = np.full(len(times), math.nan), np.full(len(self._table_times), math.nan)

        def keep(records: Records) -> None:
            if records.event:
                marks[records.event - 1] = records.values[0, 0]
            else:
                span = slice(*np.searchsorted(wanted, [records.count[0], records.count[-1] + 1]))
                errors[span] = records.values[wanted[span].astype(int) - records.count[0], 0]

        error = (energy_of(self.system) - symbol(INITIAL),)
        steps = (integrator.last_step_by(time) for time in self._table_times)
        events = [
            Event(schedule, record=error)
            for schedule in (Schedule(0, every), *map(Schedule, steps))
        ]
        solution = Solver(self.system, events, integrator).solve(
            self.starts.values(), self.t_max, keep, progress
        )
        errors[wanted == 0] = 0  # the difference of two roundings of one formula
        status = int(status_of(solution)[0])
        at_steps = solution[LARGEST_ERROR][0]
        largest = max(at_steps, np.abs(errors).max()) if status == Status.HORIZON else math.nan
        evaluations = int(solution.steps[0]) * integrator.method.evaluations
        return _Drift(errors, marks, largest, evaluations, status, float(solution.time[0]))


def _label(integrator: Integrator) -> str:
    return f"{integrator.name} {spell(integrator.dt)}" if integrator.dt else integrator.name


class EnergyMap(MapAnalysis):
    def __init__(self, starts: Starts, integration: Integration, shortcuts: bool) -> None:
        self.starts, self.integration, self.shortcuts = starts, integration, shortcuts
        self.system = watching_energy(starts.system)
        options = integration.settings | {"no_shortcuts": not shortcuts}
        self.run = Run("energy", starts.settings | options)
        self._solver = Solver(self.system, [], integration.integrator)

    @property
    def results(self) -> Mapping[str, Variable]:
        dims, joules = self.starts.dims, self.system.units.get("energy", "1")
        largest = Variable(dims, "largest energy error", joules)
        return {"max_energy_error": largest, "status": status_variable(dims)}

    @property
    def mirror_axes(self) -> tuple[int, ...]:
        system = self.starts.system
        holds = system.is_odd and have_parity(EVEN, [energy_of(system)], system.state_symbols)
        return self.starts.mirror_axes() if self.shortcuts and holds else ()

    def solve(self, values: Values, progress: ProgressCallback | None = None) -> Arrays:
        solution = self._solver.solve(values, self.integration.t_max, progress=progress)
        status, largest = (
            status_of(solution),
            solution[LARGEST_ERROR],
        )
        return {
            "max_energy_error": np.where(status == Status.HORIZON, largest, math.nan),
            "status": status,
        }

    def summarise(self, statistics: TileStatistics) -> Summary:
        counts = statistics.counts["status"]
        return {
            "cells": self.starts.size,
            "no_such_start": counts[Status.NO_SUCH_START],
            "failed": count_failed(counts),
            "max_energy_error": statistics.extremes["max_energy_error"][1],
            "warnings": describe_failures(counts),
        }
