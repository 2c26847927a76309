"""Finds a walker's gait, with or without a guess."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.analyses.walkers.continuation import Branch, Family, Parameters, Route, parameters_of
from chaoskit.analyses.walkers.gaits import Gaits, distance
from chaoskit.analyses.walkers.step_map import StepMap
from chaoskit.cells.convergence import adaptive
from chaoskit.cells.integration import Integration
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats
from chaoskit.errors import RunError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.starts.starts import Starts, Values

_NEIGHBOURS, _SCATTER = 15, 0.05  # further guesses, in case the one given falls at once
_ROUGH = 0.1
_NUDGE = 5e-3
_SCAN = 40  # guesses along each of the stance angle and its rate
_SETTLING = 400  # steps to let pass
_SETTLED = 64  # and then to take as guesses
_CORRECTIONS = 7


class WalkFinder:
    def __init__(self, system: System, integration: Integration, guess: Floats | None) -> None:
        self.system, self._guess = system, guess
        self._steps = StepMap(system, integration)

    def find(self, parameters: Parameters, period: int) -> Gaits:
        if parameters["gamma"] <= 0:
            raise RunError("There is no gait unless gamma is positive: every strike loses energy.")
        if (gait := self._search(parameters, period, self._guess)).exists[0]:
            return gait
        what = "no gait" + (f" of period {period}" if period > 1 else "")
        if self._guess is not None:
            raise RunError(
                f"Newton's method found {what} from that start. Leave it out, or try another."
            )
        how = ", by continuation or from scattered guesses."
        hint = ". `chaoskit bifurcation` shows the periods." if period > 1 else how
        raise RunError(f"There is {what} to be found at these parameters{hint}")

    def correct(self, parameters: Mapping[str, Any], predicted: Gaits) -> Gaits:
        period = predicted.times.shape[1]
        return self._steps.newton(parameters, predicted.start, period, _CORRECTIONS)

    def repeat(self, parameters: Mapping[str, Any], gaits: Gaits, integrator: Integrator) -> Gaits:
        return self._steps(parameters, gaits.start, gaits.times.shape[1], integrator)

    def _search(self, parameters: Parameters, period: int, guess: Floats | None) -> Gaits:
        """A rough guess singles out no gait, so a steadier is preferred to an unstable one."""
        steps = self._steps
        if guess is None:
            single = self._continued(parameters)
        elif not (found := _near(steps, parameters, guess, period)).exists[0]:
            single = _near(steps, parameters, guess, 1) if period > 1 else found
        elif distance(found.start, guess)[0] < _ROUGH or found.radius[0] < 1:
            return found
        else:
            usual = self._search(parameters, period, None)
            return usual if usual.radius[0] < found.radius[0] else found
        return single if period == 1 else _longer(steps, parameters, single, period)

    def _continued(self, parameters: Parameters) -> Gaits:
        """From the default start's gait: all parameters at once, or the slope last or first."""
        system, steps = self.system, self._steps
        usual = parameters_of(system, system.defaults)
        known = _near(steps, usual, np.array([system.defaults[s] for s in system.states]), 1)
        slope_first = {**usual, "gamma": parameters["gamma"]}
        slope_last = {**parameters, "gamma": usual["gamma"]}
        stops = {tuple(stop.values()): stop for stop in (usual, slope_last, slope_first)}
        for stop in stops.values() if known.exists[0] else ():
            gait = known
            for route in itertools.starmap(Route, itertools.pairwise((usual, stop, parameters))):
                if route.first != route.last and gait.exists[0]:
                    branch = Branch(self, route, gait)
                    gait = branch.gaits[-1] if branch.is_whole else gait.blank(1)
            if gait.exists[0]:
                return gait
        return steps.newton(parameters, _scan(system, parameters), 1).steadiest()


def nudged(gaits: Gaits) -> Floats:
    """Starts that leave an unstable gait, for whatever attractor lies around it."""
    return gaits.start + _NUDGE * np.abs(gaits.start[:, :1]) * gaits.spectrum[1][:, 0].real


def _near(steps: StepMap, parameters: Parameters, guess: Floats, period: int) -> Gaits:
    shifts = _SCATTER * np.random.default_rng(0).normal(size=(_NEIGHBOURS, len(guess)))
    found = steps.newton(parameters, np.vstack([guess, guess * (1 + shifts)]), period)
    return found[[found.exists.argmax()]]


def _scan(system: System, parameters: Parameters) -> Floats:
    assert system.walking is not None
    values: dict[str, Any] = {**system.defaults, **parameters}
    angle, pace = np.meshgrid(np.geomspace(0.01, 1.2, _SCAN), np.geomspace(0.5, 2.5, _SCAN))
    rate = -angle * pace / BatchFunction([system.walking.time_scale])(values)[0]
    values |= dict(zip(system.states, (angle.ravel(), rate.ravel()), strict=False))
    tied = system.walking.after_a_strike
    values |= dict(zip(tied, BatchFunction(list(tied.values()))(values), strict=True))
    return np.column_stack(np.broadcast_arrays(*(values[name] for name in system.states)))


def _longer(steps: StepMap, parameters: Parameters, single: Gaits, period: int) -> Gaits:
    """Guesses come from the attractor, and from the line along which the single gait loses hold."""
    ahead = steps(parameters, nudged(single), _SETTLING + _SETTLED).points[0, -_SETTLED:]
    sizes = np.geomspace(1e-3, 0.5, 48) * np.abs(single.start).max()
    line = single.start + np.outer([*sizes, *-sizes], single.spectrum[1][0, 0].real)
    gait = steps.newton(parameters, np.vstack([ahead, line]), period).steadiest()
    widest = gait.points[0, np.nan_to_num(gait.points[0, :, 0]).argmax()]
    return steps.newton(parameters, widest[None], period)


def beside_the_gait(starts: Starts, integration: Integration) -> Values:
    """Starts along a sweep. Where the gait does not reach, the default one is as good as any."""
    (axis,), system, values = starts.axes, starts.system, starts.values()
    finder = WalkFinder(system, replace(integration, integrator=adaptive(integration, 1e-11)), None)
    try:
        gaits = Family(finder, starts.fixed, axis.name, axis.centres, 1).at(axis.centres)
    except RunError:
        return values
    firsts = zip(system.states, nudged(gaits).T, strict=True)
    return values | {name: np.where(gaits.exists, x, values[name]) for name, x in firsts}
