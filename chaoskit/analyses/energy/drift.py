"""How well each method keeps the energy: a table for one start, or a map for one method."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.analyses.energy.drift_map import EnergyMap
from chaoskit.analyses.energy.options import DEFAULTS, TABLE_STEPS, GivenEnergy
from chaoskit.cells.analysis import Analysis
from chaoskit.cells.energy_drift import (
    INITIAL,
    LARGEST_ERROR,
    conserves_energy,
    drift_reference,
    require_drift,
    watching_energy,
)
from chaoskit.cells.integration import Integration, choose_integration
from chaoskit.cells.pool import Pool
from chaoskit.cells.sampling import TIME_AXIS, Sampling, choose_sampling
from chaoskit.cells.series import Result, SeriesAnalysis
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.methods import METHODS
from chaoskit.engine.solver import Floats, ProgressCallback, Records
from chaoskit.errors import InputError
from chaoskit.model import Event, Schedule
from chaoskit.numerals import spell
from chaoskit.options.defaults import DEFAULT_METHOD
from chaoskit.options.given import GivenMap
from chaoskit.starts.choice import asks_for_a_map, choose_starts
from chaoskit.starts.energy_surface import energy_of
from chaoskit.starts.starts import Starts
from chaoskit.status import Status
from chaoskit.store.schema import Variable, status_variable
from chaoskit.trace.expr import symbol

_TABLE_TIMES = (1, 3, 5, 10, 20)


def plan(given: GivenEnergy) -> Analysis:
    """The analysis that the options ask for: a table of methods, or a map for one method."""
    system = given.system
    as_map = asks_for_a_map(given)
    starts = choose_starts(system, given, DEFAULTS, as_map=as_map)
    require_drift(system, starts.some(16))
    if not as_map:
        given.refuse_without("--grid or another kind of map", "no_shortcuts", "verify", "refine")
        runs = _choose_runs(given)
        every_step = Integration(Integrator("dop853"), runs[0].t_max)
        return EnergyTable(starts, runs, choose_sampling(given.sample_dt, every_step))

    given.refuse_with("a map, which looks at every step", "sample_dt")
    name, *more_names = given.integrator or (None,)
    step, *more_steps = given.dt or (None,)
    if more_names or more_steps:
        raise InputError("A map is of one method: give --integrator and --dt at most once each.")
    integration = choose_integration(_by_one_method(given, name, step), DEFAULTS)
    return EnergyMap(starts, integration, given)


def _by_one_method(given: GivenEnergy, name: str | None, step: float | None) -> GivenMap:
    return replace(given.part(GivenMap), integrator=name, dt=step)


def _choose_runs(given: GivenEnergy) -> list[Integration]:
    """The table's runs: each fixed-step method at each step, and then each adaptive method."""
    wants_adaptive = given.tol or given.max_steps or given.max_dt or not given.dt
    names = given.integrator or [
        name
        for name, method in METHODS.items()
        if not method.adaptive or (name == DEFAULT_METHOD and wants_adaptive)
    ]
    fixed = [name for name in METHODS if name in names and not METHODS[name].adaptive]
    adaptive = [name for name in METHODS if name in names and METHODS[name].adaptive]
    if not fixed:
        given.refuse_with(f"{adaptive[0]}, which picks its own steps by --tol", "dt")
    if not adaptive:
        given.refuse_with(f"{fixed[0]}, whose step is fixed by --dt", "tol", "max_steps", "max_dt")
    t_max = given.t_max or DEFAULTS.t_max
    usual = [step for step in TABLE_STEPS if step <= t_max] or [t_max]
    given = replace(given, t_max=t_max)  # the same for every step
    with_fixed_steps = replace(given, tol=None, max_steps=None, max_dt=None)
    runs = [
        _by_one_method(with_fixed_steps, name, step)
        for name in fixed
        for step in sorted(set(given.dt or usual))
    ]
    runs += [_by_one_method(given, name, None) for name in adaptive]
    return [choose_integration(run, DEFAULTS) for run in runs]


@dataclass(frozen=True)
class _Drift:
    """The energy errors of one run, with its cost and its ending."""

    errors: Floats
    at_table_times: Floats
    largest: float
    evaluations: int
    status: int
    end: float


class EnergyTable(SeriesAnalysis):
    """The energy error through time of one start, under each of several methods and steps."""

    def __init__(self, starts: Starts, runs: Sequence[Integration], sampling: Sampling) -> None:
        self.starts = starts
        self.sampling = sampling
        self.runs = runs
        self.t_max = runs[0].t_max
        self.system = watching_energy(starts.system, is_absolute=True)
        self.integrators = [run.integrator for run in runs]
        options = runs[-1].settings | {
            "integrator": list(dict.fromkeys(integrator.name for integrator in self.integrators)),
            "dt": sorted({integrator.dt for integrator in self.integrators if integrator.dt}),
            "sample_dt": sampling.every,
        }
        self.settings = starts.settings | options

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        joules = self.system.presentation.units.get("energy", "1")
        per_run = ("run",)
        return TIME_AXIS | {
            "run": Variable(per_run, "method and step", dtype="str"),
            "integrator": Variable(per_run, "method", dtype="str"),
            "dt": Variable(per_run, "fixed step", "s"),
            "initial_energy": Variable((), "energy at the start", joules),
            "energy_error": Variable(("run", "time"), "energy error", joules),
            "max_energy_error": Variable(per_run, "largest energy error", joules),
            "evaluations": Variable(per_run, "evaluations of the right-hand side", dtype="int64"),
            "status": status_variable(per_run),
        }

    @property
    def size_label(self) -> str:
        return str(len(self.integrators))

    @property
    def nbytes(self) -> float:
        return 8 * (len(self.integrators) + 1) * self.sampling.count

    def compute(self, pool: Pool) -> Result:
        drifts = pool.map(self._drift, dict.fromkeys(self.runs, 1), "runs")
        (initial,), (reference,) = drift_reference(self.starts.system, self.starts.values())
        arrays = {
            "time": self.sampling.times,
            "run": list(map(_label, self.integrators)),
            "integrator": [integrator.name for integrator in self.integrators],
            "dt": [integrator.dt or math.nan for integrator in self.integrators],
            "initial_energy": initial,
            "energy_error": [drift.errors for drift in drifts],
            "max_energy_error": [drift.largest for drift in drifts],
            "evaluations": [drift.evaluations for drift in drifts],
            "status": [drift.status for drift in drifts],
        }
        rows = [
            {
                "integrator": integrator.name,
                "dt": integrator.dt,
                "tol": integrator.tol,
                "drift": drift.at_table_times / reference,
                "max_drift": drift.largest / reference,
                "evaluations": drift.evaluations,
                "status": self.variables["status"].flags[drift.status],
                "end_time": drift.end,
            }
            for integrator, drift in zip(self.integrators, drifts, strict=True)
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

    def _drift(self, run: Integration, progress: ProgressCallback) -> _Drift:
        integrator = run.integrator
        # A fixed-step method has a state only at its steps. Samples take the last one's.
        times = self.sampling.times
        every = self.sampling.every
        if integrator.dt and integrator.ticks(every) % 1:
            every = integrator.dt
        wanted = np.floor(times / every * (1 + 1e-12))
        errors = np.full(len(times), math.nan)
        at_table_times = np.full(len(self._table_times), math.nan)

        def keep(records: Records) -> None:
            if records.event:
                at_table_times[records.event - 1] = records.values[0, 0]
            else:
                span = slice(*np.searchsorted(wanted, [records.count[0], records.count[-1] + 1]))
                errors[span] = records.values[wanted[span].astype(int) - records.count[0], 0]

        error = (energy_of(self.system) - symbol(INITIAL),)
        steps = (integrator.last_step_by(time) for time in self._table_times)
        schedules = [Schedule(0, every), *map(Schedule, steps)]
        events = [Event(schedule, record=error) for schedule in schedules]
        solver = run.solver(self.system, events)
        solution = solver.solve(self.starts.values(), self.t_max, keep, progress)
        errors[wanted == 0] = 0  # the difference of two roundings of one formula
        status = int(solution.status[0])
        at_steps = solution[LARGEST_ERROR][0]
        largest = max(at_steps, np.abs(errors).max()) if status == Status.HORIZON else math.nan
        evaluations = int(solution.steps[0]) * integrator.method.evaluations
        return _Drift(errors, at_table_times, largest, evaluations, status, float(solution.time[0]))


def _label(integrator: Integrator) -> str:
    return f"{integrator.name} {spell(integrator.dt)}" if integrator.dt else integrator.name
