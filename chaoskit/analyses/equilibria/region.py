"""Where to look for equilibria, and the guesses that cover it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from chaoskit.analyses.equilibria.field import Flags
from chaoskit.cells.scales import Scales, rounded
from chaoskit.engine.devices import Device
from chaoskit.engine.solver import Floats
from chaoskit.model import System
from chaoskit.starts.starts import Values

_BEYOND_THE_MOTION = 2
_LONG = 1e15  # a time after which only a state that drifts for ever still grows
_DECADES = 2.0  # the spread of the guesses' sizes
_EDGE = 1e-9  # of a side: a point so far outside still counts


@dataclass(frozen=True)
class Region:
    """A box. A side that was given is a bound, and any other is only where most guesses lie."""

    low: Floats
    high: Floats
    is_bounded: Flags
    is_angle: Flags
    start: Floats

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
        return cls(low, high, is_bounded, is_angle, start)

    @property
    def units(self) -> Floats:
        """For each state, the distance that counts as 1."""
        halves = (self.high - self.low) / 2
        return np.where(self.is_angle, np.minimum(halves, 1), halves)

    def scales_at(self, points: Floats) -> Floats:
        """The units, widened for a point that lies far out."""
        offsets = np.abs(points - (self.low + self.high) / 2)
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
        """[guess, state]: some spread evenly over the box, and some at any distance from 0."""
        rng = np.random.default_rng(seed)
        shape = count, len(self.low)
        # A Latin hypercube, so that even a few guesses leave no gap along a state.
        shares = (rng.random(shape).argsort(axis=0) + rng.random(shape)) / count
        even = self.low + shares * (self.high - self.low)

        decades = rng.normal(size=(count, 1)) + rng.normal(size=shape) * rng.random((count, 1))
        signs = rng.choice([-1, 1], shape)
        signs[::4] = 1  # many models mean nothing unless every state is positive
        sized = signs * self.units * 10 ** (_DECADES * decades)
        is_outside = (sized < self.low) | (sized > self.high)
        sized = np.where(is_outside & (self.is_bounded | self.is_angle), even, sized)

        guesses = np.where(np.arange(count)[:, None] % 2, even, sized)
        # The motion may be small, and far from 0.
        nearness = 10 ** rng.uniform(-8, 0, (count, 1))
        guesses[3::6] = (self.start + nearness * self.units * rng.normal(size=shape))[3::6]
        # An equilibrium often has a population or a velocity of exactly 0.
        guesses[1::6] *= rng.random(guesses[1::6].shape) < 0.5
        guesses[:2] = np.zeros_like(self.start), self.start
        return guesses
