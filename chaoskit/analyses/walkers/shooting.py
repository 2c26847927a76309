"""The equations of a return map's fixed point, for the solver of periodic orbits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.orbits.closing import (
    SAME_POINT,
    VANISHED,
    OrbitSolver,
    Outcome,
    Outcomes,
    checking_integrator,
)
from chaoskit.analyses.walkers.gaits import Gaits, distance
from chaoskit.analyses.walkers.return_map import INSTANT, ReturnMap, on_circle
from chaoskit.analyses.walkers.sizes import Measure
from chaoskit.cells.integration import Integration
from chaoskit.cells.roots.newton import Equations, Flags, Members, full_step
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.starts.starts import select
from chaoskit.trace.derivatives import partial

_DEAF = 0.1  # of a step: an iterate can lie well before a curved section, though not a walker's
_CORRECTIONS = 12
_MOST_CORRECTION = 0.01  # of a prediction's size and step times. Further off is another gait
_STANDING = 1e-4  # a stance angle. Standing still is a fixed point, but no gait
_LOOSEST = 1e-6  # the largest relative residual that is ever taken for closed
_EXACT = 1e-3  # of the noise: a residual that no further step is taken for
_ROUNDING = 1e-13  # of a state's value, after a whole orbit
_SLID = 0.1  # of the guess's size
_NO_TIME = 1e-9  # of the period


@dataclass(frozen=True)
class Shots:
    """Where Newton's method ended, from each guess."""

    reached: Gaits
    outcome: Outcomes
    status: NDArray[np.uint8]
    """How the steps from the guess itself ended."""
    first_residual: Floats

    @property
    def closed(self) -> Gaits:
        """The orbits, with a blank for each guess that led to none."""
        return self.reached.only(self.outcome == Outcome.CLOSED)


class SectionShooting:
    """Closes orbits that begin just after a strike.

    If the map conserves the system's energy, orbits are sought at the energy of `start`.
    """

    def __init__(
        self, system: System, integration: Integration, start: Floats, measure: Measure
    ) -> None:
        self.system, self.integrator = system, integration.integrator
        self.tighter = checking_integrator(integration)
        self._return_map = ReturnMap(system, integration, measure)
        self._start = start
        self._deaf = INSTANT if system.walking else _DEAF
        self._energy = None
        if (energy := system.mechanics.energy) is not None and not system.walking:
            slopes = [partial(energy, x) for x in system.state_symbols]
            self._energy = BatchFunction([energy, *slopes])
        self._solver = OrbitSolver(self.integrator, _LOOSEST, first_damping=1.0)

    def close(
        self, parameters: Mapping[str, Any], guesses: Gaits, most: int = 60, reach: float = math.inf
    ) -> Shots:
        """Where Newton's method ends from each guess, in at most so many steps.

        It gives up once it is further from the guess than `reach`, a share of the orbit's size.
        """

        def attempt(
            members: Members, gaits: Gaits, equations: Equations, step: Floats
        ) -> tuple[Gaits, Equations]:
            own, scales = select(dict(parameters), members), first.sizes[members]
            moved = replace(gaits, start=gaits.start + step * scales)
            tried, _ = self._return_map(own, moved, self._deaf)
            return tried, self._linearised(own, tried, scales)

        def has_ended(members: Members, gaits: Gaits) -> Flags:
            # The last digits of a small state can set the time of the return.
            least = _EXACT * self._solver.noise * np.minimum(gaits.sizes, np.abs(gaits.start))
            is_exact = (np.abs(gaits.gap) <= least).all(axis=1)
            is_far = gaits.relative(gaits.start - first.start[members]) > reach
            return is_exact | is_far | (_shrinkage(gaits, first[members]) < VANISHED)

        with np.errstate(all="ignore"):  # guesses that lead nowhere are NaN
            first, status = self._return_map(parameters, guesses, self._deaf)
            reached = first[np.arange(len(first))]
            equations = self._linearised(parameters, reached, first.sizes)
            self._solver.newton.solve(reached, equations, attempt, most, has_ended)
            # No strike may hide in the time for which the iteration was deaf.
            checked = reached if self._deaf == INSTANT else self.walked(parameters, reached)
            outcome = self._judge(parameters, first, reached, checked)
        reached[outcome == Outcome.CLOSED] = checked[outcome == Outcome.CLOSED]
        return Shots(reached, outcome, status, first.relative_residual)

    def corrected(self, parameters: Mapping[str, Any], predicted: Gaits) -> Gaits:
        """The gaits that are very near these, with a blank where there is none."""
        found = self.close(parameters, predicted, _CORRECTIONS, 1.2 * _MOST_CORRECTION).closed
        in_states = found.relative(found.start - predicted.start)
        in_times = distance(found.times, predicted.times)
        return found.only(np.maximum(in_states, in_times) <= _MOST_CORRECTION)

    def walked(
        self, parameters: Mapping[str, Any], gaits: Gaits, integrator: Integrator | None = None
    ) -> Gaits:
        """The steps from these starts as they are, perhaps by another method."""
        return self._return_map(parameters, gaits, integrator=integrator)[0]

    def correction(self, parameters: Mapping[str, Any], walked: Gaits) -> Floats:
        """The change that one full Newton step makes in each start."""
        with np.errstate(all="ignore"):
            equations = self._linearised(parameters, walked, walked.sizes)
            return full_step(equations, self._solver.newton.singular) * walked.sizes

    def stepped(self, parameters: Mapping[str, Any], gaits: Gaits) -> Gaits:
        """The steps from where one full Newton step takes these starts."""
        walked, _ = self._return_map(parameters, gaits, self._deaf)
        start = walked.start + self.correction(parameters, walked)
        return self._return_map(parameters, replace(gaits, start=start), self._deaf)[0]

    def _linearised(self, parameters: Mapping[str, Any], gaits: Gaits, scales: Floats) -> Equations:
        """Newton's equations in units of `scales`. The last holds the energy, or is 0 = 0."""
        jacobian = gaits.jacobian_in(scales)
        energy_row, shortfall = self._energy_equation(parameters, gaits, scales)
        matrix = np.concatenate([np.eye(scales.shape[1]) - jacobian, energy_row[:, None]], axis=1)
        miss = np.hstack([gaits.gap / scales, shortfall])
        miss[~gaits.exists] = np.nan
        return Equations(np.nan_to_num(matrix, posinf=0, neginf=0), miss, np.ones_like(miss))

    def _energy_equation(
        self, parameters: Mapping[str, Any], gaits: Gaits, scales: Floats
    ) -> tuple[Floats, Floats]:
        """Its row and its miss, which are 0 unless the map conserves the energy."""
        function = self._energy
        if function is None:
            return np.zeros_like(scales), np.zeros((len(scales), 1))

        def energy(states: Floats) -> tuple[Floats, Floats]:
            values = dict(zip(self.system.states, states.T, strict=True))
            table = function({**parameters, **values}).reshape(1 + len(values), -1)
            return table[0], table[1:].T * scales

        level, slope = energy(gaits.start)
        _, slope_after = energy(gaits.points[:, -1])
        wanted, _ = energy(self._start[None])
        steepness = np.linalg.norm(slope, axis=1, keepdims=True)
        carried = np.vecdot(slope_after[:, None], gaits.jacobian_in(scales).mT)
        change = np.linalg.norm(carried - slope, axis=1, keepdims=True)
        is_conserved = change < 1e4 * self._solver.noise * steepness
        row = np.where(is_conserved, slope / steepness, 0)
        return row, np.where(is_conserved, (wanted - level)[:, None] / steepness, 0)

    def _judge(
        self, parameters: Mapping[str, Any], first: Gaits, reached: Gaits, checked: Gaits
    ) -> Outcomes:
        """The outcome of each guess: `first` is the guess, and `checked` repeats `reached`."""
        equations = self._linearised(parameters, checked, checked.sizes)
        rounding = _ROUNDING * checked.relative(checked.start)
        allowed = self._solver.noise * np.maximum(checked.radius, 1) + rounding
        shrinkage = _shrinkage(reached, first)
        outcomes = self._solver.outcomes(equations, allowed, shrinkage)
        closes = outcomes == Outcome.CLOSED

        # Newton's method can slide down a family of orbits, to the equilibrium at its centre.
        least = np.linalg.svd(equations.matrix[:, :-1], compute_uv=False)[:, -1]
        collapsed = closes & (least < self._solver.newton.singular) & (shrinkage < _SLID)
        collapsed |= reached.relative(reached.start) > 1 / _ROUNDING
        if self.system.walking:
            collapsed |= np.abs(reached.start[:, 0]) < _STANDING

        apart = on_circle(self.system, checked.points[:, :-1] - checked.start[:, None])
        nearest = np.abs(apart / checked.sizes[:, None]).max(axis=2).min(axis=1, initial=1)
        is_empty = checked.times.min(axis=1) < _NO_TIME * checked.times.sum(axis=1)
        faults = {
            Outcome.NO_RETURN: ~first.exists,
            Outcome.COLLAPSED: collapsed,
            Outcome.SHORTER_PERIOD: closes & (nearest < SAME_POINT),
            Outcome.EMPTY_STEP: closes & is_empty,
        }
        return np.select(list(faults.values()), list(faults), outcomes)


def _shrinkage(gaits: Gaits, first: Gaits) -> Floats:
    """Each one's size as a share of that of `first`: in the states, or in time if that is less."""
    in_time = gaits.times.sum(axis=1) / first.times.sum(axis=1)
    return np.asarray(np.minimum(in_time, first.relative(gaits.sizes)))
