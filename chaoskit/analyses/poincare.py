"""Poincaré sections: the states at which trajectories cross a plane."""

import functools
from dataclasses import replace
from typing import Any, Literal, cast

import numpy as np

from chaoskit import systems
from chaoskit.analyses.base import Pool, Result, SeriesAnalysis
from chaoskit.analyses.drift import LARGEST_ERROR, report_drift, watching_energy
from chaoskit.analyses.following import Samples, follow, member_arrays
from chaoskit.engine.solver import Records, Solver
from chaoskit.errors import InputError
from chaoskit.events import Crossing, Event, Schedule
from chaoskit.numerals import Number, listed, number, spell
from chaoskit.results.axes import AxisLike
from chaoskit.results.choice import Assignments, GridLike, check_units, choose_starts, one_of
from chaoskit.results.integration import TRAJECTORY_TOL, Integration, choose_integration
from chaoskit.results.schema import Variable
from chaoskit.results.settings import Run
from chaoskit.results.starts import Starts, select
from chaoskit.results.status import (
    Status,
    count_codes,
    count_failed,
    describe_failures,
    status_variable,
)
from chaoskit.system import TIME, System
from chaoskit.trace.expr import TRUE, cos, on_circle, sin, symbol, where

Direction = Literal["up", "down", "both"]

_TRIAL_MEMBERS, _TRIAL_TIME = 16, 100.0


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
    section: str | tuple[str, Number] | None = None,
    direction: str = "up",
    t_max: Number | None = None,
    transient: Number | None = None,
    integrator: str | None = None,
    dt: Number | None = None,
    tol: Number | None = None,
    max_steps: Number | None = None,
) -> "Section":
    """Record each crossing of `section` (the first state at 0) in `direction`, for 1,000 s.

    A plane in an angle is periodic, and angles are stored wrapped into [-π, π]. A start that lies
    in the plane is no crossing. Rows with fewer crossings than the longest end in NaN.

    >>> chaoskit.poincare(set={"energy": -15}, random=60)
    """
    model = systems.load(system)
    return Section(
        choose_starts(model, set, x, y, grid, solve, random, seed),
        choose_integration(
            integrator,
            dt,
            tol,
            max_steps,
            t_max,
            transient,
            default_t_max=1000.0,
            default_tol=TRAJECTORY_TOL,
        ),
        *_choose_plane(model, section),
        cast(Direction, one_of(("up", "down", "both"), direction, "direction")),
    )


def _choose_plane(system: System, section: str | tuple[str, Number] | None) -> tuple[str, float]:
    if section is None:
        return system.states[0], 0.0
    parts = section.split("=") if isinstance(section, str) else listed(section)
    if len(parts) != 2:
        raise InputError(f"--section takes NAME=VALUE, such as theta2=0, not '{section}'.")
    name = one_of([*system.states, *system.momenta], parts[0], "state or momentum")
    check_units(system, name, [parts[1]])
    return name, number(parts[1], "--section")


class Section(SeriesAnalysis):
    def __init__(
        self,
        starts: Starts,
        integration: Integration,
        name: str,
        level: float,
        direction: Direction,
    ) -> None:
        self.starts, self.integration, system = starts, integration, starts.system
        options = {"section": f"{name}={spell(level)}", "direction": direction}
        self.run = Run("poincare", starts.settings | options | integration.settings)

        height = system.momenta.get(name, symbol(name)) - level
        # The sine is zero half a turn away too.
        guard, nearby = (sin(height), cos(height) > 0) if name in system.angles else (height, TRUE)
        self._recorded = {
            **{s: on_circle(symbol(s)) if s in system.angles else symbol(s) for s in system.states},
            **system.momenta,
            "crossing_time": TIME,
            "direction": where(system.rates([height])[0] < 0, -1, 1),
        }
        enabled = nearby & (integration.transient <= TIME)
        self._crossing = Crossing(guard, direction)
        crossing = Event(self._crossing, enabled, tuple(self._recorded.values()))
        last_look = Event(Schedule(integration.end), record=(symbol(LARGEST_ERROR),))
        self._solver = Solver(
            watching_energy(system), [crossing, last_look], integration.integrator
        )

    @functools.cached_property
    def nbytes(self) -> float:
        """From the crossings of a few members in a short trial."""
        starts, integration = self.starts, self.integration
        values = starts.values(np.arange(0, starts.size, -(-starts.size // _TRIAL_MEMBERS)))
        duration = min(integration.t_max, _TRIAL_TIME)
        trial = Solver(starts.system, [Event(self._crossing)], integration.integrator)
        counts = trial.solve(select(values, starts.existing(values)), duration).counts[0]
        crossings = (counts.max(initial=0) + 1) * integration.t_max / duration
        return float(8 * (len(self._recorded) + 2) * crossings * starts.size)

    def compute(self, pool: Pool) -> Result:
        system, values, members = self.starts.system, self.starts.values(), self.starts.size
        found: list[Records] = []
        errors = np.full(members, np.nan)

        def keep(records: Records) -> None:
            if records.event == 0:
                found.append(replace(records, values=records.values.copy()))
            else:
                errors[records.member] = records.values[:, 0]

        status = follow(pool, self._solver, self.starts, values, self.integration.end, keep)
        longest = max((records.count.max() + 1 for records in found), default=0)
        crossings = Samples.empty(list(self._recorded), members, longest)
        while found:
            crossings.keep(found.pop())

        dims, units = ("member", "crossing"), {**system.units, "crossing_time": "s"}
        names = {"crossing_time": "time of the crossing", "direction": "1 if upward, else -1"}
        arrays: dict[str, tuple[Variable, Any]] = dict(member_arrays(self.starts, values))
        arrays["crossing"] = Variable(("crossing",), "crossing", dtype="int64"), np.arange(longest)
        for name in self._recorded:
            arrays[name] = (
                Variable(dims, names.get(name, name), units.get(name, "1")),
                crossings[name],
            )
        arrays["status"] = status_variable(("member",)), status

        counts, total = count_codes(status), np.isfinite(crossings["crossing_time"]).sum()
        drift, doubts = report_drift(system, values, errors, self.integration.integrator)
        if not total and counts[Status.HORIZON]:
            doubts.append(
                f"No trajectory crossed {self.run.settings['section']}: try another --section."
            )
        summary = {
            "members": members,
            "crossings": total,
            "no_such_start": counts[Status.NO_SUCH_START],
            "failed": count_failed(counts),
            "max_energy_drift": drift,
            "warnings": describe_failures(counts) + doubts,
        }
        return Result(arrays, summary)
