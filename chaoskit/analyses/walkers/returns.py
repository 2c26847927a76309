"""Follows one trajectory from strike to strike, for guesses at periodic orbits and their units."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chaoskit.analyses.walkers.gaits import Gaits
from chaoskit.analyses.walkers.rescaling import (
    REAL_TIME,
    TIME_UNIT,
    orbit_sizes,
    power_of_two,
    refitted,
    rescaled,
    rescaled_start,
    with_travel,
)
from chaoskit.analyses.walkers.return_map import on_circle
from chaoskit.cells.convergence import adaptive
from chaoskit.cells.impacts import MOST, by_strike, counting
from chaoskit.cells.integration import Integration
from chaoskit.cells.sampling import Samples
from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.status import Status
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import symbol

_TOL = 1e-11
_FEWEST_STEPS = 1_000_000
_RETURNS = 400
_TINY_TIME = 1e-30  # steps grow from it to any time scale, at a few dozen steps' cost
_MOST_PASSES = 4
_STILL = 1e-13  # a relative change that is mere rounding
_AT_REST = "comes to rest at an equilibrium"
_FIRST_FEW = 3  # steps that set the units


@dataclass(frozen=True)
class Returns:
    """A trajectory's strikes. Each array begins with its start."""

    system: System
    points: Floats  # [strike, state]
    times: Floats
    travel: Floats  # [strike, state], since the start
    units: Floats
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
        units = refitted(self.units, np.abs(start) + travel)
        times = np.diff(self.times)[ahead - 1]
        lengths, jacobian = np.full_like(times, np.nan), np.zeros((*start.shape, start.shape[1]))
        sizes = orbit_sizes(np.maximum(travel, np.abs(points[:, -1] - start)), units)
        return Gaits(start, points, times, lengths, jacobian, sizes, units)


class Follower:
    """Gives the `Returns` of the trajectory from a start."""

    def __init__(self, system: System, integration: Integration) -> None:
        self._system, self._rates = system, BatchFunction(list(system.rhs.values()))
        rates, states = system.rhs.values(), system.state_symbols
        self._jacobian = BatchFunction([partial(rate, x) for rate in rates for x in states])
        measured, self._travel = with_travel(rescaled(system), system.states)
        recorded = [*system.state_symbols, *map(symbol, self._travel), REAL_TIME]
        self._budget = max(integration.integrator.max_steps or 0, _FEWEST_STEPS)
        integrator = replace(adaptive(integration, _TOL), max_steps=self._budget)
        self._solver = replace(integration, integrator=integrator).solver(
            *counting(measured, recorded, most=1)
        )

    def __call__(self, parameters: Mapping[str, float], start: Floats, period: int) -> Returns:
        """A state that starts at zero shows its size only by moving, so this may take passes."""
        units, time_unit = power_of_two(start), self._time_scale(parameters, start)
        rates = self._rates(self._named(parameters, start))
        if (np.abs(rates) * time_unit <= _STILL * np.abs(start)).all() and time_unit > _TINY_TIME:
            return Returns(self._system, start[None], np.zeros(1), 0 * start[None], units, _AT_REST)
        for _ in range(_MOST_PASSES):
            returns = self._follow(parameters, start, units, time_unit, _RETURNS + 2 * period)
            if not returns.count:
                break
            few = slice(_FIRST_FEW + 1)
            moved = np.abs(returns.points[few]).max(axis=0) + np.abs(returns.travel[few][-1])
            coarse, units = units, power_of_two(moved)
            if (units > coarse / 100).all():
                break
        return replace(returns, units=units)

    def _named(self, parameters: Mapping[str, float], state: Floats) -> dict[str, Any]:
        return {**parameters, **dict(zip(self._system.states, state, strict=True))}

    def _time_scale(self, parameters: Mapping[str, float], start: Floats) -> float:
        """From the quickest eigenvalue, or else from how fast the states themselves change."""
        values = self._named(parameters, start)
        jacobian = np.nan_to_num(self._jacobian(values), posinf=0, neginf=0)
        if quickest := np.abs(np.linalg.eigvals(jacobian.reshape(len(start), -1))).max():
            return float(1 / quickest)
        rates = self._rates(values)
        return float(np.abs(start[rates != 0] / rates[rates != 0]).max(initial=_TINY_TIME))

    def _follow(
        self,
        parameters: Mapping[str, float],
        start: Floats,
        units: Floats,
        time_unit: float,
        most: int,
    ) -> Returns:
        system = self._system
        values: dict[str, Any] = {**parameters, **rescaled_start(system, start[None], units[None])}
        strikes = Samples.empty([*system.states, *self._travel, "@time"], 1, most)
        end = self._solver.solve(
            values | {MOST: most, TIME_UNIT: time_unit},
            1e100,
            lambda records: strikes.keep(by_strike(records)),
        )
        rows = strikes.table[:, 0].T
        rows = rows[np.isfinite(rows).all(axis=1)]
        points, travel = (part * units for part in np.hsplit(rows[:, :-1], 2))
        times = rows[:, -1]
        # Angles stay near their first strike's, where a guard that is not periodic still works.
        points = points[:1] + on_circle(system, points - points[:1]) if system.angles else points
        # A start on a section strikes at once, which is no return.
        at_once = times[:1] <= 1e-9 * times[1:2] if len(times) > 1 else travel <= 1e-12 * units
        if len(times) and at_once.all():
            start, points, travel, times = points[0], points[1:], travel[1:], times[1:]

        last, moved = (np.array([end[n][0] for n in ns]) for ns in (system.states, self._travel))
        time = float(end.time[0]) * time_unit
        with np.errstate(all="ignore"):
            rates = self._rates(self._named(parameters, last * units))
            at_rest = bool((np.abs(rates) * time / units <= 1e-3 * (1 + moved)).all())
        return Returns(
            system,
            np.vstack([start, points]),
            np.append(0, times),
            np.vstack([0 * start, travel]),
            units,
            self._fate(Status(end.status[0]), time, at_rest),
        )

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
