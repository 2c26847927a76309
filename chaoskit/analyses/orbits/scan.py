"""The multipliers along a curve of orbits, sampled so closely that no bifurcation hides.

Each kind of bifurcation has a test function of the multipliers, which changes sign there. A sign
counts only if a tighter run confirms it, so no bifurcation is made of rounding.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chaoskit.analyses.orbits import floquet
from chaoskit.analyses.orbits.floquet import Multipliers
from chaoskit.cells.roots.continuation import Curve, Point, low_vertex
from chaoskit.engine.solver import Floats

Test = Callable[[Multipliers], Floats]
"""Of the multipliers along the last axis."""

SURE = 5  # times its error: a test that is so large has a known sign
LEAST_ERROR = 1e-12

_MOST_MOVE = 0.5  # of a multiplier near the unit circle, from one orbit to the next
_ROUNDS, _ROUNDS_FOR_LEAPS = 30, 4
_SHORTEST_STEP = 1e-8


@dataclass(frozen=True)
class Sample(Generic[Point]):
    """An orbit, with its multipliers by two runs."""

    orbit: Point
    nontrivial: Multipliers
    """The multipliers but those along the flow and across the energy surface, largest first."""
    tighter_multipliers: Multipliers
    is_confirmed: bool
    """Whether the tighter run closed it too."""


Sampled = TypeVar("Sampled", bound=Sample[Any])


class Scan(ABC, Generic[Point, Sampled]):
    """Of neighbouring orbits on a curve. It adds more wherever a bifurcation could hide.

    Step i is the one from sample i to the next.
    """

    def __init__(self, curve: Curve[Point], samples: list[Sampled]) -> None:
        self.curve = curve
        self._keep(samples)
        self._held_at_one = int(
            floquet.count_at_one(self._multipliers, self._tighter_multipliers).min()
        )
        for count in range(_ROUNDS):
            halved = self._crowded()
            if count < _ROUNDS_FOR_LEAPS:
                halved += self._leaps()
            if not self._insert(dict.fromkeys(halved, 0.5) | dict(self._dips())):
                break

    @abstractmethod
    def _sampled(self, orbit: Point) -> Sampled | None:
        """The sample at a further orbit, unless it cannot be had."""

    def _turns(self) -> set[int]:
        """The samples at which the curve turns back. A test may dip there with no bifurcation."""
        return set()

    def _crowded(self) -> list[int]:
        """Steps that are to be halved for as long as they are listed."""
        return []

    def at_one(self, values: Multipliers) -> Floats:
        """The test of a multiplier at 1, apart from any that a symmetry holds there."""
        free = np.argsort(np.abs(values - 1), axis=-1)[..., self._held_at_one :]
        return floquet.at_one(np.take_along_axis(values, free, axis=-1))

    def measured(self, test: Test) -> tuple[Floats, Floats]:
        """The test at each sample, and the size from which its sign is known."""
        values = test(self._multipliers)
        errors = np.abs(values - test(self._tighter_multipliers)) + LEAST_ERROR
        return values, np.where(self._is_confirmed, SURE * errors, math.inf)

    def unstable_directions(self) -> Floats:
        """How many multipliers of each sample are outside the unit circle, or NaN if unknown."""
        errors = floquet.shifts(self._multipliers, self._tighter_multipliers)
        excess = floquet.moduli(self._multipliers, errors) - 1 - floquet.MARGINAL
        is_known = self._is_confirmed & (np.abs(excess) > SURE * errors).all(axis=1)
        return np.where(is_known, (excess > 0).sum(axis=1), math.nan)

    def _keep(self, samples: list[Sampled]) -> None:
        self.samples = samples
        self._multipliers = np.array([own.nontrivial for own in samples])
        self._tighter_multipliers = np.array([own.tighter_multipliers for own in samples])
        self._is_confirmed = np.array([own.is_confirmed for own in samples])

    def _leaps(self) -> list[int]:
        """The steps in which a multiplier near the circle moves far, or several cross it."""
        leaps = np.abs(np.diff(self.unstable_directions())) > 1
        before, after = self._multipliers[:-1], self._multipliers[1:]
        for own, other in ((before, after), (after, before)):
            is_near = np.abs(np.abs(own) - 1) < _MOST_MOVE / 2
            leaps |= (is_near & (floquet.shifts(own, other) > _MOST_MOVE)).any(axis=1)
        return list(np.flatnonzero(leaps).tolist())

    def _dips(self) -> Iterator[tuple[int, float]]:
        """Steps, and shares of them, where a test may pass 0 and come back between two samples."""
        turns = self._turns()
        for test in (self.at_one, floquet.at_minus_one, floquet.pair_near_the_circle):
            values, margins = self.measured(test)
            for middle in sorted(_hollows(values, margins) - turns):
                three = slice(middle - 1, middle + 2)
                a, b, c = (own.orbit for own in self.samples[three])
                places = np.array([-self.curve.distance(a, b), 0, self.curve.distance(b, c)])
                vertex = low_vertex(places, np.abs(values[three]))
                if vertex is None:
                    continue
                if vertex < 0:
                    yield middle - 1, 1 - vertex / places[0]
                else:
                    yield middle, vertex / places[2]

    def _insert(self, wanted: dict[int, float]) -> bool:
        """Adds a sample at a share of each of these steps, and says whether it could add any."""
        samples = list(self.samples)
        for step, share in sorted(wanted.items(), reverse=True):
            a, b = (own.orbit for own in samples[step : step + 2])
            if self.curve.distance(a, b) < _SHORTEST_STEP:
                continue
            orbit = self.curve.part_way(a, b, min(max(share, 0.02), 0.98))
            sample = None if orbit is None else self._sampled(orbit)
            if sample is not None:
                samples.insert(step + 1, sample)
        has_grown = len(samples) > len(self.samples)
        self._keep(samples)
        return has_grown


def _hollows(values: Floats, margins: Floats) -> set[int]:
    """The middle of each three neighbours of one known sign, where their size has a minimum."""
    if len(values) < 3:
        return set()
    heights = sliding_window_view(values, 3) * np.sign(values[1:-1, None])
    blurs = sliding_window_view(margins, 3)
    is_known = (heights > blurs).all(axis=1) & (np.ptp(heights, axis=1) >= blurs.max(axis=1))
    is_lowest = heights == heights.min(axis=1, keepdims=True)
    has_a_minimum = is_lowest[:, 1].copy()
    has_a_minimum[0] |= is_lowest[0, 0]
    has_a_minimum[-1] |= is_lowest[-1, 2]
    return set((1 + np.flatnonzero(is_known & has_a_minimum)).tolist())
