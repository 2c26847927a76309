"""Follows one trajectory from strike to strike, for guesses at periodic orbits."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chaoskit.analyses.walkers.gaits import Gaits
from chaoskit.analyses.walkers.return_map import on_circle
from chaoskit.analyses.walkers.sizes import Measure, with_travel
from chaoskit.cells.convergence import adaptive
from chaoskit.cells.impacts import MOST, by_strike, counting
from chaoskit.cells.integration import Integration
from chaoskit.cells.sampling import Samples
from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, System
from chaoskit.model.transforms import retimed
from chaoskit.status import Status
from chaoskit.trace.expr import symbol

_TIME_UNIT = "@unit of t"
_TOL = 1e-11
_FEWEST_STEPS = 1_000_000
_RETURNS = 400
_STILL = 1e-13  # a relative change that is mere rounding
_AT_REST = "comes to rest at an equilibrium"


@dataclass(frozen=True)
class Returns:
    """A trajectory's strikes. Each array begins with its start."""

    system: System
    points: Floats  # [strike, state]
    times: Floats
    travel: Floats  # [strike, state], since the start
    measure: Measure
    fate: str
    """Why it has no more, or nothing if it was not followed further."""

    @property
    def count(self) -> int:
        """How many strikes there were."""
        return len(self.times) - 1

    def guesses(self, period: int) -> Gaits:
        """Each run of `period` steps. The first is from the start, which may be on no guard."""
        firsts = np.arange(self.count - period + 1)
        ahead = firsts[:, None] + np.arange(1, period + 1)
        start, points = self.points[firsts], self.points[ahead]
        points[:, -1] = start + on_circle(self.system, points[:, -1] - start)
        travel = np.abs(self.travel[firsts + period] - self.travel[firsts])
        times = np.diff(self.times)[ahead - 1]
        lengths, jacobian = np.full_like(times, np.nan), np.zeros((*start.shape, start.shape[1]))
        sizes = self.measure.sizes(start, travel, np.abs(points[:, -1] - start))
        return Gaits(start, points, times, lengths, jacobian, sizes)


class Follower:
    """Gives the `Returns` of the trajectory from a start. `step` is as in `Scales`."""

    def __init__(
        self, system: System, integration: Integration, measure: Measure, step: float
    ) -> None:
        self._system, self._measure, self._step = system, measure, step
        self._rates = BatchFunction(list(system.rhs.values()))
        # A first step far longer than the motion would locate its strikes only roughly.
        self._time_unit = float(np.nan_to_num(step, nan=1.0))
        measured, self._travel = with_travel(_in_time_units(system), system.states)
        recorded = [*system.state_symbols, *map(symbol, self._travel), TIME]
        self._budget = max(integration.integrator.max_steps or 0, _FEWEST_STEPS)
        integrator = adaptive(integration, _TOL)
        longest = integrator.max_dt and integrator.max_dt / self._time_unit
        integrator = replace(integrator, max_steps=self._budget, max_dt=longest)
        self._solver = replace(integration, integrator=integrator).solver(
            *counting(measured, recorded, most=1)
        )

    def __call__(self, parameters: Mapping[str, float], start: Floats, period: int) -> Returns:
        system, units = self._system, self._measure.units
        values = self._named(parameters, start)
        if (np.abs(self._rates(values)) * self._step <= _STILL * np.abs(start)).all():
            return Returns(
                system, start[None], np.zeros(1), 0 * start[None], self._measure, _AT_REST
            )

        most = _RETURNS + 2 * period
        strikes = Samples.empty([*system.states, *self._travel, "@time"], 1, most)
        end = self._solver.solve(
            values | {MOST: most, _TIME_UNIT: self._time_unit},
            1e100,
            lambda records: strikes.keep(by_strike(records)),
        )
        rows = strikes.table[:, 0].T
        rows = rows[np.isfinite(rows).all(axis=1)]
        points, travel = np.hsplit(rows[:, :-1], 2)
        times = rows[:, -1] * self._time_unit
        # Angles stay near their first strike's, where a guard that is not periodic still works.
        points = points[:1] + on_circle(system, points - points[:1]) if system.angles else points
        # A start on a section strikes at once, which is no return.
        at_once = times[:1] <= 1e-9 * times[1:2] if len(times) > 1 else travel <= 1e-12 * units
        if len(times) and at_once.all():
            start, points, travel, times = points[0], points[1:], travel[1:], times[1:]

        last, moved = (np.array([end[n][0] for n in ns]) for ns in (system.states, self._travel))
        time = float(end.time[0]) * self._time_unit
        with np.errstate(all="ignore"):
            rates = self._rates(self._named(parameters, last))
            at_rest = bool((np.abs(rates) * time <= 1e-3 * (units + moved)).all())
        return Returns(
            system,
            np.vstack([start, points]),
            np.append(0, times),
            np.vstack([0 * start, travel]),
            self._measure,
            self._fate(Status(end.status[0]), time, at_rest),
        )

    def _named(self, parameters: Mapping[str, float], state: Floats) -> dict[str, Any]:
        return {**parameters, **dict(zip(self._system.states, state, strict=True))}

    def _fate(self, status: Status, time: float, at_rest: bool) -> str:
        if status in (Status.HORIZON, Status.STEP_BUDGET) and at_rest:
            return _AT_REST
        return {
            Status.EVENT: "",
            Status.FELL: f"is ended by a stop event at t = {time:.6g}",
            Status.CHATTER: f"strikes ever faster, and stays on the guard from t = {time:.6g}",
            Status.STEP_UNDERFLOW: f"escapes or meets a singularity at t = {time:.6g}",
            Status.STEP_BUDGET: f"stays off the guard until t = {time:.3g}, "
            f"where {self._budget:,} integration steps run out",
        }.get(status, "escapes")


def _in_time_units(system: System) -> System:
    """With its clock counting multiples of a new parameter."""
    unit = symbol(_TIME_UNIT)
    system = retimed(system, TIME * unit)
    rates = {name: unit * rate for name, rate in system.rhs.items()}
    return replace(system, rhs=rates, defaults={**system.defaults, _TIME_UNIT: 1.0})
