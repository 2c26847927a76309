"""The step-to-step map with its exact Jacobian, and Newton's method on it. Both take batches."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.core.impacts import MOST, by_strike, counting
from chaoskit.analyses.core.integration import Integration
from chaoskit.analyses.core.sampling import Samples
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats
from chaoskit.model import TIME, System
from chaoskit.model.transforms import tangent, tangent_name
from chaoskit.starts.starts import select
from chaoskit.status import Status
from chaoskit.trace.expr import as_expr

_SAME_POINT = 1e-6  # relative, as are all distances between states here
_STANDING = 1e-4  # a stance angle. Standing still is a fixed point, but no gait
_SHORTEST_STRIDE = 2.0**-7  # of a Newton step


@dataclass(frozen=True)
class Gaits:
    """Some steps from each of a batch of starts. All is NaN for one that did not finish them."""

    start: Floats  # [member, state]
    points: Floats  # [member, step, state], after each strike
    times: Floats  # [member, step]
    lengths: Floats  # [member, step]
    jacobian: Floats  # [member, state, state]

    def __getitem__(self, members: Any) -> "Gaits":
        return Gaits(*(array[members] for array in vars(self).values()))

    def __setitem__(self, members: Any, other: "Gaits") -> None:
        for own, theirs in zip(vars(self).values(), vars(other).values(), strict=True):
            own[members] = theirs

    def blank(self, count: int) -> "Gaits":
        return Gaits(*(np.full((count, *a.shape[1:]), np.nan) for a in vars(self).values()))

    @property
    def exists(self) -> NDArray[np.bool_]:
        return np.asarray(np.isfinite(self.jacobian).all(axis=(1, 2)))

    @property
    def residual(self) -> Floats:
        return np.asarray(np.abs(self.points[:, -1] - self.start).max(axis=1))

    @property
    def repeats_sooner(self) -> NDArray[np.bool_]:
        gaps = distance(self.points[:, :-1], self.start[:, None])
        return np.asarray((gaps < _SAME_POINT).any(axis=1))

    @property
    def spectrum(self) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
        """The multipliers, largest first, and their eigenvectors as [member, multiplier, state]."""
        exists = self.exists[:, None, None]
        values, vectors = np.linalg.eig(np.where(exists, self.jacobian, 0))
        order = np.lexsort((-values.imag, -np.abs(values).round(12)), axis=-1)
        vectors = np.take_along_axis(vectors.mT, order[..., None], 1)
        missing = complex(np.nan, np.nan)
        values = np.where(exists[..., 0], np.take_along_axis(values, order, 1), missing)
        return values, np.where(exists, vectors, missing)

    @property
    def radius(self) -> Floats:
        return np.abs(self.spectrum[0][:, 0])


def distance(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.abs(a - b).max(axis=-1) / (np.abs(b).max(axis=-1) + 1e-300))


class StepMap:
    def __init__(self, system: System, integration: Integration) -> None:
        self.system, self.integrator = system, integration.integrator
        size = len(system.states)
        foothold = system.walking.foothold if system.walking else as_expr(np.nan)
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
        totals = (np.diff(strikes[name], prepend=0) for name in ("@time", "@foothold"))
        jacobian = np.array([[ends[name] for name in row] for row in self._names])
        points = np.moveaxis(strikes.table[: len(states)], 0, -1)
        gaits = Gaits(
            starts.copy(), points, next(totals), next(totals), np.moveaxis(jacobian, -1, 0)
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
        standing = bool(self.system.walking) & (np.abs(found.start[:, 0]) < _STANDING)
        found[found.repeats_sooner | standing] = found.blank(1)
        return found
