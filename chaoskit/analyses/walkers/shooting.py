"""Newton's method on a return map, and the test of whether what it reaches is an orbit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.orbits.newton import damped_step
from chaoskit.analyses.walkers.gaits import SAME_POINT, Flags, Gaits
from chaoskit.analyses.walkers.rescaling import refitted
from chaoskit.analyses.walkers.return_map import ReturnMap, on_circle
from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.starts.starts import select
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import ZERO

_DEAF = 0.1  # of a step: an iterate can lie well before a curved section
_MOST_DAMPING = 1e4
_LOOSEST = 1e-6  # the largest relative residual that is ever taken for closed
_ROUNDING = 1e-13  # of a state's value, after a whole orbit
_VANISHED = 1e-4  # of the guess's size
_NO_TIME = 1e-9  # of the period


class Outcome(IntEnum):
    CLOSED = auto()
    NO_RETURN = auto()
    COLLAPSED = auto()
    OPEN = auto()
    SHORTER_PERIOD = auto()
    EMPTY_STEP = auto()


@dataclass(frozen=True)
class Shots:
    """Where Newton's method ended, from each guess."""

    reached: Gaits
    outcome: NDArray[np.int_]
    status: NDArray[np.uint8]
    """How the steps from the guess itself ended."""
    first_residual: Floats

    @property
    def closed(self) -> Gaits:
        gaits = self.reached.blank(len(self.outcome))
        gaits[self.outcome == Outcome.CLOSED] = self.reached[self.outcome == Outcome.CLOSED]
        return gaits


class Shooting:
    """If the map conserves the system's energy, orbits are sought at the energy of `start`."""

    def __init__(self, steps: ReturnMap, start: Floats) -> None:
        self._steps, self._start, system = steps, start, steps.system
        energy = ZERO if system.mechanics.energy is None else system.mechanics.energy
        self._energy = BatchFunction([energy, *(partial(energy, x) for x in system.state_symbols)])
        tol = steps.integrator.tol
        self._noise = min(max(1e-10, 100 * tol), _LOOSEST) if tol else 1e-8

    def __call__(self, parameters: Mapping[str, Any], guesses: Gaits, most: int = 60) -> Shots:
        with np.errstate(all="ignore"):  # guesses that lead nowhere are NaN
            first, status = self._steps(parameters, guesses, _DEAF)
            reached = self._iterate(dict(parameters), first, most)
            magnitudes = np.abs(reached.start) + reached.sizes
            reached = replace(reached, units=refitted(reached.units, magnitudes))
            # No strike may hide in the time for which the iteration was deaf.
            checked, _ = self._steps(parameters, reached)
            outcome = self._judge(parameters, first, reached, checked)
        reached[outcome == Outcome.CLOSED] = checked[outcome == Outcome.CLOSED]
        return Shots(reached, outcome, status, first.relative_residual)

    def _iterate(self, parameters: dict[str, Any], first: Gaits, most: int) -> Gaits:
        best, scales = first[np.arange(len(first.start))], first.sizes
        damping, live = np.ones(len(scales)), np.flatnonzero(first.exists)
        for _ in range(most):
            if not len(live):
                break
            own, here = select(parameters, live), best[live]
            matrix, miss = self._linearised(own, here, scales[live])
            residual = np.linalg.norm(miss, axis=1)
            step = self._solve(matrix, miss, damping[live] * residual) * scales[live]
            tried, _ = self._steps(own, replace(here, start=here.start + step), _DEAF)
            new_miss = self._linearised(own, tried, scales[live])[1]
            better = tried.exists & (np.linalg.norm(new_miss, axis=1) < residual)
            best[live[better]] = tried[better]
            damping[live] = np.where(better, damping[live] / 4, 4 * np.maximum(damping[live], 0.25))
            settled = here.relative(step) < self._noise / 100
            settled |= ~better & (here.relative(step) < self._noise)
            stuck = (damping[live] > _MOST_DAMPING) | _has_shrunk(best, first, _VANISHED)[live]
            live = live[~settled & ~stuck]
        return best

    def _linearised(
        self, parameters: Mapping[str, Any], gaits: Gaits, scales: Floats
    ) -> tuple[Floats, Floats]:
        """Newton's equations in units of `scales`. The last holds the energy, or is 0 = 0."""
        jacobian = gaits.jacobian_in(scales)

        def energy(states: Floats) -> tuple[Floats, Floats]:
            values = dict(zip(self._steps.system.states, states.T, strict=True))
            table = self._energy({**parameters, **values}).reshape(1 + len(values), -1)
            return table[0], table[1:].T * scales

        (level, slope), (_, slope_after) = energy(gaits.start), energy(gaits.points[:, -1])
        steepness = np.linalg.norm(slope, axis=1, keepdims=True)
        change = np.linalg.norm(np.vecdot(slope_after[:, None], jacobian.mT) - slope, axis=1)
        conserved = change[:, None] < 1e4 * self._noise * steepness
        shortfall = (energy(self._start[None])[0] - level)[:, None]
        row, aim = (np.where(conserved, x / steepness, 0) for x in (slope, shortfall))
        matrix = np.concatenate([np.eye(scales.shape[1]) - jacobian, row[:, None]], axis=1)
        return np.nan_to_num(matrix, posinf=0, neginf=0), np.hstack([gaits.gap / scales, aim])

    def _solve(self, matrix: Floats, miss: Floats, damping: Floats) -> Floats:
        """Least squares, which leaves alone the directions of a multiplier that is 1."""
        return damped_step(matrix, miss, damping, 100 * self._noise)

    def _judge(
        self, parameters: Mapping[str, Any], first: Gaits, reached: Gaits, checked: Gaits
    ) -> NDArray[np.int_]:
        matrix, miss = self._linearised(parameters, checked, checked.sizes)
        rounding = _ROUNDING * checked.relative(checked.start)
        allowed = self._noise * np.maximum(checked.radius, 1) + rounding
        closes = checked.relative_residual < np.minimum(allowed, _LOOSEST)
        # Near a weak focus the residual is small too, but the fixed point is still far away.
        remaining = np.abs(self._solve(matrix, miss, np.zeros(len(miss)))).max(axis=1)
        closes &= remaining < max(_LOOSEST, 100 * self._noise)
        # Nearer still, it passes for one of a family, which would have had a member near the guess.
        in_a_family = np.linalg.svd(matrix[:, :-1], compute_uv=False)[:, -1] < 100 * self._noise
        collapsed = _has_shrunk(reached, first, np.where(closes & in_a_family, 0.1, _VANISHED))
        collapsed |= reached.relative(reached.start) > 1 / _ROUNDING
        apart = on_circle(self._steps.system, checked.points[:, :-1] - checked.start[:, None])
        repeats = (
            np.abs(apart / checked.sizes[:, None]).max(axis=2).min(axis=1, initial=1) < SAME_POINT
        )
        faults = {
            Outcome.NO_RETURN: ~first.exists,
            Outcome.COLLAPSED: collapsed,
            Outcome.OPEN: ~closes,
            Outcome.SHORTER_PERIOD: repeats,
            Outcome.EMPTY_STEP: checked.times.min(axis=1) < _NO_TIME * checked.times.sum(axis=1),
        }
        return np.select(list(faults.values()), list(faults), Outcome.CLOSED)


def _has_shrunk(gaits: Gaits, first: Gaits, share: float | Floats) -> Flags:
    """In every state, or in time."""
    in_time = gaits.times.sum(axis=1) < share * first.times.sum(axis=1)
    return np.asarray(in_time | (first.relative(gaits.sizes) < share))
