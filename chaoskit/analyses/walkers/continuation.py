"""Gaits as a curve that continuation can follow, and one gait over a range of a parameter."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from chaoskit.analyses.walkers.gaits import Gaits
from chaoskit.analyses.walkers.shooting import SectionShooting
from chaoskit.cells.roots.continuation import Curve, follow
from chaoskit.engine.solver import Floats
from chaoskit.errors import RunError
from chaoskit.model import System

Parameters = Mapping[str, float]

_LONGEST_STEP = 0.25
_NUDGE = 1e-7  # of the span
_SLIGHT = 1e-3  # a correction that may be due to a corner, or to a coarse method's noise
_MOST_POINTS = 600
_ANCHORS = 9
# These are shares of a route.
_STALLED = 1e-7  # a step that shows the gait to be at a fold, or to vanish
_NEAR_THE_END = 1e-4


class GaitFinder(Protocol):
    """A source of guesses at a system's gaits, with the solver that closes them."""

    shooting: SectionShooting

    def find(self, parameters: Parameters, period: int) -> Gaits:
        """One gait. Raises `RunError` with the reason if there is none."""


def parameters_of(system: System, values: Mapping[str, Any]) -> dict[str, float]:
    """Those of `values` that are the system's parameters."""
    return {name: float(values[name]) for name in system.parameters}


class GaitAt(NamedTuple):
    gait: Gaits
    value: float


@dataclass(frozen=True)
class GaitCurve(Curve[GaitAt]):
    """A change is of the fixed point, the logarithms of the step times, and the value.

    `gait` reports one gait at each value. So the corrector holds the value, and a fold is an end.
    """

    shooting: SectionShooting
    parameters_at: Callable[[float], Parameters]
    span: float = 1.0
    first_step = 0.05

    def value(self, point: GaitAt) -> float:
        return point.value

    def with_value(self, point: GaitAt, value: float) -> GaitAt:
        return GaitAt(point.gait, value)

    def between(self, first: GaitAt, last: GaitAt) -> Floats:
        states = (last.gait.start - first.gait.start) / first.gait.sizes
        times = np.log(last.gait.times / first.gait.times) / math.sqrt(first.gait.period)
        return np.concatenate([states[0], times[0], [(last.value - first.value) / self.span]])

    def moved(self, point: GaitAt, change: Floats) -> GaitAt:
        gait = point.gait
        size = gait.start.shape[1]
        start = gait.start + change[:size] * gait.sizes
        times = gait.times * np.exp(change[size:-1] * math.sqrt(gait.period))
        value = point.value + float(change[-1]) * self.span
        return GaitAt(replace(gait, start=start, times=times), value)

    def tangents(self, point: GaitAt) -> Floats:
        """From how one Newton step, and the times after it, change with the value."""
        nudged = point.value + _NUDGE * self.span
        here, beside = self.parameters_at(point.value), self.parameters_at(nudged)
        both = {name: np.array([here[name], beside[name]]) for name in here}
        gaits = self.shooting.stepped(both, point.gait[[0, 0]])
        change = self.between(GaitAt(gaits[0], point.value), GaitAt(gaits[1], nudged))
        return np.nan_to_num(change / _NUDGE)[None]

    def corrected(self, guess: GaitAt, normal: Floats | None) -> GaitAt | None:
        found = self.shooting.corrected(self.parameters_at(guess.value), guess.gait)
        return GaitAt(found, guess.value) if found.exists[0] else None

    def surprise(self, guess: GaitAt, found: GaitAt) -> float:
        return max(self.distance(guess, found) - _SLIGHT, 0)

    def longest_step(self, point: GaitAt, direction: Floats) -> float:
        return _LONGEST_STEP


@dataclass(frozen=True)
class Route:
    """From one set of parameters to another: by ratios, for those that keep their sign."""

    first: Parameters
    last: Parameters

    def at(self, share: float) -> dict[str, float]:
        """The parameters so far along the route."""
        if share == 1:
            return dict(self.last)
        return {name: float(self.values(name, share)) for name in self.first}

    def values(self, name: str, shares: Floats | float) -> Floats:
        """One parameter so far along the route."""
        first, last = self.first[name], self.last[name]
        if first * last > 0:
            return np.asarray(first * (last / first) ** shares)
        return np.asarray(first + (last - first) * shares)

    def shares(self, name: str, values: Floats) -> Floats:
        """How far along the route one parameter has these values."""
        first, last = self.first[name], self.last[name]
        if first * last > 0:
            return np.asarray(np.log(values / first) / np.log(last / first))
        return (values - first) / (last - first)


class GaitBranch:
    """One gait, from the start of a route for as far as it exists."""

    def __init__(self, shooting: SectionShooting, route: Route, gait: Gaits) -> None:
        self._shooting, self.route = shooting, route
        points = [GaitAt(gait, 0.0)]
        onward = follow(GaitCurve(shooting, route.at), points[0], 1, (0.0, 1.0), _LONGEST_STEP)
        previous_advance = 0.0
        for point in itertools.islice(onward, _MOST_POINTS):
            advance = point.value - points[-1].value
            if advance > 0:
                points.append(point)
            if advance <= 0 or advance < min(previous_advance, _STALLED):
                break
            previous_advance = advance
        self._shares = np.array([point.value for point in points])
        self._gaits = Gaits.joined([point.gait for point in points])

    @property
    def at_the_end(self) -> Gaits:
        """The gait at the end of the route, which is blank if the branch stops short."""
        return self._gaits[-1] if self._shares[-1] == 1 else self._gaits.blank(1)

    def spread(self, name: str, count: int) -> Floats:
        """That parameter where the continuation stepped, and at `count` even places.

        None is close to where the branch stops short, since a multiplier tends to 1 there.
        """
        reach = self._shares[-1]
        if reach < 1:
            reach -= _NEAR_THE_END
        shares = np.union1d(self._shares, np.linspace(0, reach, count))
        return self.route.values(name, shares[(shares > 0) & (shares <= reach) & (shares < 1)])

    def along(self, name: str, values: Floats) -> Gaits:
        """The gaits at these values of the one parameter that the route changes."""
        shares = np.minimum(self.route.shares(name, values), 1)
        reached = np.flatnonzero(shares <= self._shares[-1])
        found = self._gaits.blank(len(values))
        if not len(reached):
            return found
        parameters = {**self.route.first, name: values[reached]}
        found[reached] = self._shooting.corrected(parameters, self._interpolated(shares[reached]))
        for missed in reached[~found.exists[reached]]:
            nearest = int(np.abs(self._shares - shares[missed]).argmin())
            goal = {**self.route.first, name: values[missed]}
            spur = Route(self.route.at(self._shares[nearest]), goal)
            found[[missed]] = GaitBranch(self._shooting, spur, self._gaits[nearest]).at_the_end
        return found

    def _interpolated(self, shares: Floats) -> Gaits:
        def between_neighbours(rows: Floats) -> Floats:
            return np.column_stack([np.interp(shares, self._shares, column) for column in rows.T])

        known = self._gaits
        before = np.maximum(np.searchsorted(self._shares, shares) - 1, 0)
        start, times = between_neighbours(known.start), between_neighbours(known.times)
        return replace(known[before], start=start, times=times)


class Family:
    """One gait over a range of one parameter. Raises `RunError` if it finds none to follow."""

    def __init__(
        self, finder: GaitFinder, fixed: Parameters, name: str, values: Floats, period: int
    ) -> None:
        self.shooting, self.name = finder.shooting, name
        self._anchor, self._gait = _first_gait(finder, fixed, name, values, period)
        self._branches = [
            GaitBranch(self.shooting, Route(self._anchor, self.parameters_at(end)), self._gait)
            for end in (values[0], values[-1])
            if end != self._anchor[name]
        ]

    def parameters_at(self, value: float) -> dict[str, float]:
        """All the parameters, at this value of the one that varies."""
        return {**self._anchor, self.name: value}

    def at(self, values: Floats) -> Gaits:
        """The gait at each value, or a blank where it does not reach."""
        anchor = self._anchor[self.name]
        gaits = self._gait.blank(len(values))
        gaits[values == anchor] = self._gait
        for branch in self._branches:
            is_on_it = (values - anchor) * (branch.route.last[self.name] - anchor) > 0
            gaits[is_on_it] = branch.along(self.name, values[is_on_it])
        return gaits

    def spread(self, count: int) -> Floats:
        """Values over the whole reach of the gait: at least `count` each way from the first."""
        each_way = [branch.spread(self.name, count) for branch in self._branches]
        return np.unique(np.concatenate([[self._anchor[self.name]], *each_way]))


def _first_gait(
    finder: GaitFinder, fixed: Parameters, name: str, values: Floats, period: int
) -> tuple[Parameters, Gaits]:
    """Parameters that have a gait, and that gait. Values near the default are tried first."""
    system = finder.shooting.system
    places = np.unique(np.linspace(0, len(values) - 1, _ANCHORS).round().astype(int))
    reasons = []
    for value in sorted(values[places], key=lambda own: abs(own - system.defaults[name])):
        parameters = parameters_of(system, {**fixed, name: value})
        try:
            return parameters, finder.find(parameters, period)
        except RunError as error:
            reasons.append(f"At {name}={value:.6g}: {error}")
    raise RunError(f"Found no gait anywhere in that range. {reasons[0]}")
