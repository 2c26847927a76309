"""Finds a gait without a guess, and follows it along a sweep."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.analyses.core.convergence import adaptive
from chaoskit.analyses.core.integration import Integration
from chaoskit.analyses.walkers.continuation import Branch, Parameters, Route
from chaoskit.analyses.walkers.step_map import Gaits, StepMap, distance
from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.starts.starts import Starts, Values

_NEIGHBOURS, _SCATTER = 15, 0.05  # further guesses, in case the one given falls at once
_ROUGH = 0.1
_NUDGE = 5e-3
_SCAN = 40  # guesses along each of the stance angle and its rate
_SETTLING = 400  # steps to let pass
_SETTLED = 64  # and then to take as guesses
_ANCHORS = 9


def parameters_of(system: System, values: Mapping[str, Any]) -> dict[str, float]:
    return {name: float(values[name]) for name in system.parameters}


def find(steps: StepMap, parameters: Parameters, period: int, guess: Floats | None) -> Gaits:
    """One gait, which is NaN if none was found.

    A rough guess singles out no gait, so if it leads to an unstable one, a steadier is preferred.
    """
    if steps.system.walking and parameters["gamma"] <= 0:
        return steps(parameters, np.full((1, len(steps.system.states)), np.nan), period)
    if guess is None:
        single = _continued(steps, parameters)
    elif not (found := _near(steps, parameters, guess, period)).exists[0]:
        single = _near(steps, parameters, guess, 1) if period > 1 else found
    elif distance(found.start, guess)[0] < _ROUGH or found.radius[0] < 1:
        return found
    else:
        usual = find(steps, parameters, period, None)
        return usual if usual.radius[0] < found.radius[0] else found
    return single if period == 1 else _longer(steps, parameters, single, period)


def nudged(gaits: Gaits) -> Floats:
    """Starts that leave an unstable gait, for whatever attractor lies around it."""
    return gaits.start + _NUDGE * np.abs(gaits.start[:, :1]) * gaits.spectrum[1][:, 0].real


def _near(steps: StepMap, parameters: Parameters, guess: Floats, period: int) -> Gaits:
    shifts = _SCATTER * np.random.default_rng(0).normal(size=(_NEIGHBOURS, len(guess)))
    found = steps.newton(parameters, np.vstack([guess, guess * (1 + shifts)]), period)
    return found[[found.exists.argmax()]]


def _continued(steps: StepMap, parameters: Parameters) -> Gaits:
    """From the gait near the default start: all parameters at once, or the slope last or first."""
    system = steps.system
    usual = parameters_of(system, system.defaults)
    known = _near(steps, usual, np.array([system.defaults[s] for s in system.states]), 1)
    slope_first = {**usual, "gamma": parameters["gamma"]} if system.walking else usual
    slope_last = {**parameters, "gamma": usual["gamma"]} if system.walking else usual
    stops = {tuple(stop.values()): stop for stop in (usual, slope_last, slope_first)}
    for stop in stops.values() if known.exists[0] else ():
        gait = known
        for route in itertools.starmap(Route, itertools.pairwise((usual, stop, parameters))):
            if route.first != route.last and gait.exists[0]:
                branch = Branch(steps, route, gait)
                gait = branch.gaits[-1] if branch.is_whole else gait.blank(1)
        if gait.exists[0]:
            return gait
    return _best(steps.newton(parameters, _scan(system, parameters), 1))


def _scan(system: System, parameters: Parameters) -> Floats:
    values: dict[str, Any] = {**system.defaults, **parameters}
    if walking := system.walking:
        angle, pace = np.meshgrid(np.geomspace(0.01, 1.2, _SCAN), np.geomspace(0.5, 2.5, _SCAN))
        rate = -angle * pace / BatchFunction([walking.time_scale])(values)[0]
        values |= dict(zip(system.states, (angle.ravel(), rate.ravel()), strict=False))
        tied = BatchFunction(list(walking.after_a_strike.values()))(values)
        values |= dict(zip(walking.after_a_strike, tied, strict=True))
    return np.column_stack(np.broadcast_arrays(*(values[name] for name in system.states)))


def _longer(steps: StepMap, parameters: Parameters, single: Gaits, period: int) -> Gaits:
    """Guesses come from the attractor, and from the line along which the single gait loses hold."""
    ahead = steps(parameters, nudged(single), _SETTLING + _SETTLED).points[0, -_SETTLED:]
    sizes = np.geomspace(1e-3, 0.5, 48) * np.abs(single.start).max()
    line = single.start + np.outer([*sizes, *-sizes], single.spectrum[1][0, 0].real)
    gait = _best(steps.newton(parameters, np.vstack([ahead, line]), period))
    widest = gait.points[0, np.nan_to_num(gait.points[0, :, 0]).argmax()]
    return steps.newton(parameters, widest[None], period)


def _best(gaits: Gaits) -> Gaits:
    return gaits[[np.nan_to_num(gaits.radius, nan=np.inf).argmin()]]


class Family:
    """One gait over a range of one parameter."""

    def __init__(
        self,
        steps: StepMap,
        fixed: Parameters,
        name: str,
        values: Floats,
        period: int,
        guess: Floats | None,
    ) -> None:
        anchors = values[np.unique(np.linspace(0, len(values) - 1, _ANCHORS).round().astype(int))]
        for anchor in sorted(anchors, key=lambda value: abs(value - steps.system.defaults[name])):
            here = parameters_of(steps.system, {**fixed, name: anchor})
            if (gait := find(steps, here, period, guess)).exists[0]:
                break
        self._name, self._anchor, self._gait = name, anchor, gait
        self._branches = [
            Branch(steps, Route(here, {**here, name: end}), gait)
            for end in (values[0], values[-1])
            if end != anchor and gait.exists[0]
        ]

    def at(self, values: Floats) -> Gaits:
        gaits = self._gait.blank(len(values))
        gaits[values == self._anchor] = self._gait
        for branch in self._branches:
            own = (values - self._anchor) * (branch.route.last[self._name] - self._anchor) > 0
            if own.any():
                gaits[own] = branch.along(self._name, values[own])
        return gaits

    def threshold(self, low: float, high: float) -> tuple[float, complex]:
        """Where in between the verdict changes, and the multiplier that leaves the circle there."""
        while True:
            values = np.linspace(low, high, 9)
            stable = (gaits := self.at(values)).radius < 1
            i = max(1, int((stable != stable[0]).argmax()))
            low, high = values[i - 1 : i + 1]
            if high - low < 1e-11 * abs(high) + 1e-300:
                return float(high), complex(gaits.spectrum[0][i - int(stable[0]), 0])


def beside_the_gait(starts: Starts, integration: Integration) -> Values:
    """Starts along a sweep. Where the gait does not reach, the default one is as good as any."""
    (axis,), system, values = starts.axes, starts.system, starts.values()
    steps = StepMap(system, replace(integration, integrator=adaptive(integration, 1e-11)))
    gaits = Family(steps, starts.fixed, axis.name, axis.centres, 1, None).at(axis.centres)
    firsts = zip(system.states, nudged(gaits).T, strict=True)
    return values | {name: np.where(gaits.exists, x, values[name]) for name, x in firsts}
