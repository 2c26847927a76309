"""Finds a walker's gait, with or without a guess."""

import functools
import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.analyses.walkers.continuation import (
    Family,
    GaitBranch,
    Parameters,
    Route,
    parameters_of,
)
from chaoskit.analyses.walkers.gaits import Gaits, distance
from chaoskit.analyses.walkers.shooting import SectionShooting
from chaoskit.analyses.walkers.sizes import Measure
from chaoskit.cells.convergence import adaptive
from chaoskit.cells.integration import Integration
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


class WalkFinder:
    """A walker's guesses: `guess` if there is one, the default gait continued, or a scan."""

    def __init__(self, system: System, integration: Integration, guess: Floats | None) -> None:
        assert system.walking is not None
        self.system, self._guess = system, guess
        self._default_start = np.array([system.defaults[name] for name in system.states])
        self._time_scale = BatchFunction([system.walking.time_scale])
        self._after_a_strike = system.walking.after_a_strike
        units = np.array([system.scales[name] for name in system.states])
        measure = Measure(units, is_proportional=np.zeros(len(units), bool))
        self.shooting = SectionShooting(system, integration, self._default_start, measure)

    def find(self, parameters: Parameters, period: int) -> Gaits:
        """One gait of so many steps. Raises `RunError` with the reason if there is none."""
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

    def _search(self, parameters: Parameters, period: int, guess: Floats | None) -> Gaits:
        if guess is None:
            single = self._continued(parameters)
            return single if period == 1 else self._longer(parameters, single, period)
        found = self._near(parameters, guess, period)
        if not found.exists[0]:
            if period == 1:
                return found
            return self._longer(parameters, self._near(parameters, guess, 1), period)
        if distance(found.start, guess)[0] < _ROUGH or found.radius[0] < 1:
            return found
        # A rough guess singles out no gait, so a steadier is preferred to an unstable one.
        usual = self._search(parameters, period, None)
        return usual if usual.radius[0] < found.radius[0] else found

    def _continued(self, parameters: Parameters) -> Gaits:
        """From the default start's gait: all parameters at once, or the slope last or first."""
        usual = parameters_of(self.system, self.system.defaults)
        slope_first = {**usual, "gamma": parameters["gamma"]}
        slope_last = {**parameters, "gamma": usual["gamma"]}
        stops = {tuple(stop.values()): stop for stop in (usual, slope_last, slope_first)}
        for stop in stops.values():
            gait = self._default_gait
            for first, last in itertools.pairwise((usual, stop, parameters)):
                if first != last and gait.exists[0]:
                    gait = GaitBranch(self.shooting, Route(first, last), gait).at_the_end
            if gait.exists[0]:
                return gait
        return self._closed(parameters, self._scan(parameters), 1).steadiest()

    @functools.cached_property
    def _default_gait(self) -> Gaits:
        return self._near(parameters_of(self.system, self.system.defaults), self._default_start, 1)

    def _near(self, parameters: Parameters, guess: Floats, period: int) -> Gaits:
        """The gait that the guess leads to, or else one of its neighbours."""
        shifts = _SCATTER * np.random.default_rng(0).normal(size=(_NEIGHBOURS, len(guess)))
        found = self._closed(parameters, np.vstack([guess, guess * (1 + shifts)]), period)
        return found[found.exists.argmax()]

    def _scan(self, parameters: Parameters) -> Floats:
        """Starts just after a strike, over a grid of stance angles and rates."""
        states, tied = self.system.states, self._after_a_strike
        values: dict[str, Any] = {**self.system.defaults, **parameters}
        angle, pace = np.meshgrid(np.geomspace(0.01, 1.2, _SCAN), np.geomspace(0.5, 2.5, _SCAN))
        rate = -angle * pace / self._time_scale(values)[0]
        values |= {states[0]: angle.ravel(), states[1]: rate.ravel()}
        values |= dict(zip(tied, BatchFunction(list(tied.values()))(values), strict=True))
        return np.column_stack(np.broadcast_arrays(*(values[name] for name in states)))

    def _longer(self, parameters: Parameters, single: Gaits, period: int) -> Gaits:
        """Guesses come from the attractor, and from the unstable direction of the single gait."""
        leaving = self._guesses(parameters, nudged(single), _SETTLING + _SETTLED)
        attractor = self.shooting.walked(parameters, leaving).points[0, -_SETTLED:]
        sizes = np.geomspace(1e-3, 0.5, 48) * np.abs(single.start).max()
        line = single.start + np.outer([*sizes, *-sizes], single.spectrum[1][0, 0].real)
        gait = self._closed(parameters, np.vstack([attractor, line]), period).steadiest()
        widest = gait.points[0, np.nan_to_num(gait.points[0, :, 0]).argmax()]
        return self._closed(parameters, widest[None], period)

    def _closed(self, parameters: Parameters, starts: Floats, period: int) -> Gaits:
        return self.shooting.close(parameters, self._guesses(parameters, starts, period)).closed

    def _guesses(self, parameters: Parameters, starts: Floats, period: int) -> Gaits:
        times = np.full((len(starts), period), self._time_scale(parameters)[0])
        return Gaits.guessed(starts, times)


def nudged(gaits: Gaits) -> Floats:
    """Starts that leave an unstable gait, for whatever attractor lies around it."""
    return gaits.start + _NUDGE * np.abs(gaits.start[:, :1]) * gaits.spectrum[1][:, 0].real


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
