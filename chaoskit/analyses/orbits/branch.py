"""Follows an orbit as one value varies, until it leaves the range or comes to an end."""

import functools
import math
from dataclasses import dataclass, field, replace

import numpy as np

from chaoskit.analyses.orbits.bifurcations import DOUBLING, at_a_turn
from chaoskit.analyses.orbits.curve import OrbitCurve
from chaoskit.analyses.orbits.endings import Ending, Limits
from chaoskit.analyses.orbits.segments import PeriodicOrbits
from chaoskit.analyses.orbits.shooting import Shooting
from chaoskit.cells.roots import continuation
from chaoskit.engine.solver import Floats

CLOSES = Ending("it closes on itself")

_MOST_POINTS = 2000
_PHASES = 1536
_NEARLY_DOUBLED = 0.3  # of the orbit's size


@dataclass
class Branch:
    """From one orbit, in one direction, for as long as its value stays within `ends`."""

    shooting: Shooting
    tighter: Shooting
    ends: tuple[float, float]
    stride: float
    """The longest step in the value."""
    orbits: list[PeriodicOrbits] = field(default_factory=list)
    ending: Ending | None = None
    """Why it stops short of an end, if it does."""

    def follow(self, start: PeriodicOrbits, sense: int, heading: Floats | None = None) -> "Branch":
        self.orbits = [start]
        limits = None
        if not self.shooting.segments.regime.is_driven:
            limits = Limits(self.shooting, self.tighter, self.ends)
            limits.add(start)
        lost = Ending("Newton's method loses it there", is_lost=True)
        steps = continuation.follow(self._curve, start, sense, self.ends, self.stride, heading)
        for orbit in steps:
            self.orbits.append(orbit)
            if orbit.value[0] in self.ends:
                break
            if limits:
                limits.add(orbit)
            self.ending = (limits and limits.reached()) or self._merging() or self._closing()
            if self.ending:
                return self
            if len(self.orbits) >= _MOST_POINTS:
                lost = Ending("it has too many points", is_lost=True)
                break
        value = self.orbits[-1].value[0]
        has_arrived = value in self.ends if len(self.orbits) > 1 else value == self.ends[sense > 0]
        if not has_arrived:
            self.ending = (limits and limits.reached(is_last=True)) or lost
        return self

    @property
    def _curve(self) -> OrbitCurve:
        return OrbitCurve(self.shooting)

    def _merging(self) -> Ending | None:
        """Past an orbit of half its period, the branch would only go back over itself."""
        last = self.orbits[-3:]
        if len(last) < 3 or np.diff([orbit.value[0] for orbit in last]).prod() >= 0:
            return None
        if not self.shooting.repeats(last[1], 2, _NEARLY_DOUBLED):
            return None
        turn = at_a_turn(self.shooting, self.tighter, last)
        if turn.kind != DOUBLING:
            return None
        self.orbits.pop()
        if np.dot(*(self._from_half_a_lap_on(orbit) for orbit in last[:2])) < 0:
            self.orbits.pop()  # this is past the turn as well
        return Ending("it merges with the orbit of half its period", turn)

    def _from_half_a_lap_on(self, orbit: PeriodicOrbits) -> Floats:
        """How its two laps differ, which changes sign where they merge."""
        segments, count = self.shooting.segments, self.orbits[0].count
        shares = np.arange(count) / count
        change = segments.along(orbit, (shares + 0.5) % 1) - segments.along(orbit, shares)
        return segments.gap(change).ravel()

    def _closing(self) -> Ending | None:
        if len(self.orbits) <= 8:
            return None
        # A node that passes an impact makes one step look long.
        step = min(
            self._curve.distance(*self.orbits[-2:]), 2 * self._curve.distance(*self.orbits[-3:-1])
        )
        return CLOSES if sum(map(self._gap_to_the_start, self.orbits[-2:])) < 1.2 * step else None

    def _gap_to_the_start(self, orbit: PeriodicOrbits) -> float:
        shooting, start = self.shooting, self.orbits[0]
        orbit = shooting.resampled(orbit, start.count)
        gaps = shooting.segments.gap(self._start_at_every_phase.nodes - orbit.nodes)
        nearest = math.sqrt((gaps**2).sum(axis=(1, 2)).min() / start.count)
        return math.hypot(nearest, *shooting.between(orbit, start)[0, -2:])

    @functools.cached_property
    def _start_at_every_phase(self) -> PeriodicOrbits:
        """Once round a closed branch, it may begin anywhere on itself, or at any drive's start."""
        start, segments = self.orbits[0], self.shooting.segments
        phases = round(start.period[0]) if segments.regime.is_driven else _PHASES
        count = math.lcm(phases, start.count)
        path = segments.along(start, np.arange(count) / count)[0]
        firsts = np.arange(0, count, count // phases)
        places = np.add.outer(firsts, np.arange(0, count, count // start.count))
        return replace(start[np.zeros(phases, int)], nodes=path[places % count])
