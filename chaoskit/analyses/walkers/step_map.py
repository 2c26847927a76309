"""A walker's step-to-step map with its exact Jacobian, and Newton's method on it, on batches."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from chaoskit.analyses.walkers.gaits import SAME_POINT, Gaits, distance
from chaoskit.cells.impacts import MOST, by_strike, counting
from chaoskit.cells.integration import Integration
from chaoskit.cells.sampling import Samples
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats
from chaoskit.model import TIME, System
from chaoskit.model.transforms import tangent, tangent_name
from chaoskit.starts.starts import select
from chaoskit.status import Status

_STANDING = 1e-4  # a stance angle. Standing still is a fixed point, but no gait
_SHORTEST_STRIDE = 2.0**-7  # of a Newton step


class StepMap:
    def __init__(self, system: System, integration: Integration) -> None:
        assert system.walking is not None
        self.system, self.integrator = system, integration.integrator
        size, foothold = len(system.states), system.walking.foothold
        displaced = tangent(system, np.eye(size).tolist(), at_events=True)
        counted = counting(displaced, [*system.state_symbols, TIME, foothold], most=1)
        self._solver = integration.solver(*counted)
        self._names = [[tangent_name(name, k) for k in range(size)] for name in system.states]

    def __call__(
        self,
        parameters: Mapping[str, Any],
        starts: Floats,
        period: int,
        integrator: Integrator | None = None,
    ) -> Gaits:
        states = self.system.states
        values = {**parameters, **dict(zip(states, starts.T, strict=True)), MOST: period}
        strikes = Samples.empty([*states, "@time", "@foothold"], len(starts), period)
        ends = self._solver.using(integrator or self.integrator).solve(
            values, period * 1e9, lambda records: strikes.keep(by_strike(records))
        )
        jacobian = np.array([[ends[name] for name in row] for row in self._names])
        units = np.ones_like(starts)
        gaits = Gaits(
            starts.copy(),
            points=np.moveaxis(strikes.table[: len(states)], 0, -1),
            times=np.diff(strikes["@time"], prepend=0),
            lengths=np.diff(strikes["@foothold"], prepend=0),
            jacobian=np.moveaxis(jacobian, -1, 0),
            sizes=units * np.abs(starts).max(axis=1, keepdims=True),
            units=units,
        )
        gaits[ends.status != Status.EVENT] = gaits.blank(1)
        return gaits

    def newton(
        self, parameters: Mapping[str, Any], guesses: Floats, period: int, most: int = 60
    ) -> Gaits:
        """The fixed point that each guess leads to. A step that makes things worse is halved."""
        close = max(1e-10, 100 * (self.integrator.tol or 0))
        base, step, stride = guesses.copy(), np.zeros_like(guesses), np.ones(len(guesses))
        least, live = np.full(len(guesses), np.inf), np.arange(len(guesses))
        settled = np.zeros(len(guesses), dtype=bool)
        for _ in range(most):
            trial = base[live] + stride[live, None] * step[live]
            tried = self(select(dict(parameters), live), trial, period)
            better = tried.exists & (tried.residual < least[live])
            own, tried = live[better], tried[better]
            inverse = np.linalg.pinv(np.eye(guesses.shape[1]) - tried.jacobian, rtol=1e-11)
            step[own] = (inverse @ (tried.points[:, -1] - tried.start)[..., None])[..., 0]
            base[own], least[own], stride[own] = tried.start, tried.residual, 2
            moves = distance(np.stack([base[own] + step[own], tried.points[:, -1]]), base[own])
            settled[own] = moves.max(axis=0) < close
            stride[live] /= 2
            live = np.flatnonzero(~settled & (stride >= _SHORTEST_STRIDE) & np.isfinite(least))
            if not len(live):
                break
        found = self(parameters, np.where(settled[:, None], base + step, np.nan), period)
        standing = np.abs(found.start[:, 0]) < _STANDING
        repeats = (distance(found.points[:, :-1], found.start[:, None]) < SAME_POINT).any(axis=1)
        found[repeats | standing] = found.blank(1)
        return found
