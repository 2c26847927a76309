"""Where to look for equilibria, and the guesses that cover it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.analyses.equilibria.field import EPSILON, Flags
from chaoskit.cells.scales import Scales, rounded
from chaoskit.engine.devices import Device
from chaoskit.engine.solver import Floats
from chaoskit.model import System
from chaoskit.starts.starts import Values

_BEYOND_THE_MOTION = 2
_LONG = 1e15  # a time after which only a state that drifts for ever still grows
_DECADES = 2.0  # the spread of the guesses' sizes
_MOST_KNOWN = 64
_EDGE = 1e-9  # of a side: a point so far outside still counts


@dataclass(frozen=True)
class Region:
    """A box. A side that was given is a bound, and any other is only where most guesses lie."""

    low: Floats
    high: Floats
    is_bounded: Flags
    is_angle: Flags
    start: Floats
    known: Floats
    """Equilibria that a first look has found, as [point, state]. Others often lie near them."""

    @classmethod
    def of(
        cls, system: System, values: Values, box: Mapping[str, tuple[float, float]], device: Device
    ) -> "Region":
        """The sides in `box`, and for the other states those that the motion suggests."""
        is_angle = np.isin(system.states, system.angles)
        is_bounded = np.isin(system.states, list(box))
        start = np.array([np.ravel(values[name])[0] for name in system.states], dtype=float)
        reach = np.full(len(start), math.pi)
        if not (is_angle | is_bounded).all():
            sizes = Scales.of(system, values, device=device).sizes
            drifts = sizes > 2 * Scales.of(system, values, _LONG, device).sizes
            sizes[drifts] = np.where(start != 0, np.abs(start), 1.0)[drifts]
            reach[~is_angle] = [rounded(_BEYOND_THE_MOTION * size) for size in sizes[~is_angle]]
        sides = [box.get(name, (-x, x)) for name, x in zip(system.states, reach, strict=True)]
        low, high = np.array(sides, dtype=float).T
        return cls(low, high, is_bounded, is_angle, start, known=np.empty((0, len(start))))

    @property
    def is_free(self) -> Flags:
        """Whether each state can have any value."""
        return ~(self.is_bounded | self.is_angle)

    @property
    def middle(self) -> Floats:
        return (self.low + self.high) / 2

    @property
    def grain(self) -> float:
        """The share of a unit that is lost to rounding, in a box that is small and far from 0."""
        return float(EPSILON * np.abs(self.middle / self.units).max())

    def resized(self, reach: Floats, middle: Floats | None = None) -> "Region":
        """With the side of each free state reaching so far each way from a middle, or its own."""
        reach = np.array([rounded(size) for size in reach])
        middle = self.middle if middle is None else middle
        low = np.where(self.is_free, middle - reach, self.low)
        high = np.where(self.is_free, middle + reach, self.high)
        return replace(self, low=low, high=high, start=np.clip(self.start, low, high))

    def knowing(self, points: Floats) -> "Region":
        """With a few of these equilibria as the known ones."""
        return replace(self, known=some_of(points))

    @property
    def units(self) -> Floats:
        """For each state, the distance that counts as 1."""
        halves = (self.high - self.low) / 2
        return np.where(self.is_angle, np.minimum(halves, 1), halves)

    def scales_at(self, points: Floats) -> Floats:
        """The units, widened for a point that lies far out."""
        offsets = np.abs(points - self.middle)
        return np.asarray(self.units + offsets * ~self.is_angle)

    def wrapped(self, points: Floats) -> Floats:
        """With each angle in (-π, π], or in the turn that begins at a side that was given."""
        lowest = self.low + np.where(self.is_bounded, -_EDGE, _EDGE)
        turns = np.floor((points - lowest) / math.tau)
        return np.where(self.is_angle, points - math.tau * turns, points)

    def holds(self, points: Floats) -> Flags:
        """Whether each of these wrapped points is within the bounds."""
        margin = _EDGE * self.units
        is_inside = (points >= self.low - margin) & (points <= self.high + margin)
        return np.asarray((is_inside | ~self.is_bounded).all(axis=-1))

    def guesses(self, count: int, seed: int = 0) -> Floats:
        """[guess, state]. The kinds of guess take turns, so any run of them has every kind."""
        rng = np.random.default_rng(seed)
        shape = math.ceil(count / 9), len(self.low)
        middle, half = self.middle, (self.high - self.low) / 2

        def even(width: float) -> Floats:
            """A Latin hypercube, so that even a few guesses leave no gap along a state."""
            shares = (rng.random(shape).argsort(axis=0) + rng.random(shape)) / shape[0]
            return np.asarray(middle + width * half * (2 * shares - 1))

        def of_any_size() -> Floats:
            shared = rng.normal(size=(shape[0], 1))
            decades = shared + rng.normal(size=shape) * rng.random((shape[0], 1))
            return np.asarray(10 ** (_DECADES * decades))

        def near_the_known() -> Floats:
            if not len(self.known):
                return even(1)
            centres = rng.choice(self.known, shape[0])
            distances = 10 ** rng.uniform(-4, 1.5, (shape[0], 1)) * self.scales_at(centres)
            return np.asarray(centres + distances * rng.uniform(-1, 1, shape))

        nearness = 10 ** rng.uniform(-8, 0, (shape[0], 1))
        kinds = [
            even(1),
            even(1),
            even(1) * (rng.random(shape) < 0.5),  # a population or a velocity is often exactly 0
            even(4),
            even(30),
            # Many models mean nothing unless every state is positive.
            (np.abs(middle) + self.units) * of_any_size(),
            middle + self.units * of_any_size() * rng.choice([-1, 1], shape),
            self.start + nearness * (even(1) - middle),  # the motion may be small, and far from 0
            near_the_known(),
        ]
        for kind in kinds:
            is_outside = ~self.is_free & ((kind < self.low) | (kind > self.high))
            kind[is_outside] = even(1)[is_outside]
        guesses = np.stack(kinds, axis=1).reshape(-1, len(self.low))[:count]
        guesses[:2] = np.zeros_like(self.start), self.start
        return guesses


def some_of(points: Floats) -> Floats:
    """A few of these, from all along them."""
    return points[:: 1 + len(points) // _MOST_KNOWN]
