"""Periodic orbits as a curve that continuation can follow."""

import math
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.analyses.orbits.closing import SAME_POINT
from chaoskit.analyses.orbits.segments import PeriodicOrbits
from chaoskit.analyses.orbits.shooting import Shooting
from chaoskit.cells.roots.continuation import (
    LONGEST_STEP,
    MOST_CORRECTIONS,
    Curve,
    null_space,
)
from chaoskit.engine.solver import Floats

_DELAY = 0.1  # the weight of a move along the flow
_SHIFT = 0.37  # of a segment
_NULL = 1e-4  # a singular value that a Jacobian from differences cannot tell from 0
_JUMP = 3e-3  # in units
_MOST_SHRINKING = 0.3  # of an orbit's size, in a step


@dataclass(frozen=True)
class OrbitCurve(Curve[PeriodicOrbits]):
    """A point is one orbit. In a change, its nodes together count as much as one state does."""

    shooting: Shooting

    @property
    def span(self) -> float:  # type: ignore[override]
        return self.shooting.span

    def value(self, point: PeriodicOrbits) -> float:
        return float(point.value[0])

    def with_value(self, point: PeriodicOrbits, value: float) -> PeriodicOrbits:
        return replace(point, value=np.array([value]))

    def between(self, first: PeriodicOrbits, last: PeriodicOrbits) -> Floats:
        last = self.shooting.resampled(last, first.count)
        return np.asarray(self.shooting.between(first, last)[0] * self.weights(first))

    def moved(self, point: PeriodicOrbits, change: Floats) -> PeriodicOrbits:
        return self.shooting.moved(point, change[None] / self.weights(point))

    def tangents(self, point: PeriodicOrbits) -> Floats:
        return self._solutions(point, self.shooting.free(point), _NULL)

    def sideways(self, point: PeriodicOrbits, heading: Floats) -> Floats:
        """Where two branches cross: the unit change along the one that is not `heading`."""
        (change,) = self._solutions(point, heading * self.weights(point), -math.inf)
        return np.asarray(change / np.linalg.norm(change))

    def corrected(self, guess: PeriodicOrbits, normal: Floats | None) -> PeriodicOrbits | None:
        across = None if normal is None else normal * self.weights(guess)
        found, closed, _ = self.shooting.close(guess, MOST_CORRECTIONS, across)
        return found if closed[0] else None

    def onward(self, previous: PeriodicOrbits, point: PeriodicOrbits) -> Floats:
        """Less the part that slides the orbit along itself, which no correction would undo."""
        change = super().onward(previous, point)
        segments = self.shooting.segments
        if segments.regime.is_driven:
            return change
        slide = np.append(segments.rates(point, point.nodes), [0, 0])
        return np.asarray(change - slide * (slide @ change) / (slide @ slide))

    def surprise(self, guess: PeriodicOrbits, found: PeriodicOrbits) -> float:
        """A node that only came earlier or later along the same path counts for little."""
        if self._goes_round_twice(found):  # it has jumped to the branch of half its period
            return math.inf
        change, segments = self.between(guess, found), self.shooting.segments
        if not segments.regime.is_driven:
            rates = segments.rates(found, found.nodes)[0]
            moves = change[:-2].reshape(rates.shape)
            delays = np.vecdot(moves, rates) / (np.vecdot(rates, rates) + 1e-300)
            moves -= (1 - _DELAY) * delays[:, None] * rates
        return float(np.linalg.norm(change))

    def longest_step(self, point: PeriodicOrbits, direction: Floats) -> float:
        """It is in proportion to an orbit that has outgrown the units, or that is vanishing."""
        width = np.ptp(point.nodes[0] / self.shooting.segments.tracing.unit, axis=0).max()
        moving = np.linalg.norm(direction[:-2]) + 1e-9
        other = np.linalg.norm(direction[-2:]) + 1e-9
        size = max(self.shooting.sizes(point)[0], width / 4)
        reach = min(LONGEST_STEP * max(1, width), _MOST_SHRINKING * size)
        return float(min(reach / moving, LONGEST_STEP / other))

    def mended(self, guess: PeriodicOrbits) -> PeriodicOrbits | None:
        """A node that an impact has moved past is put where the segment before it ends."""
        segments = self.shooting.segments
        if not segments.system.strikes:
            return None
        arriving = np.roll(segments.step(guess)[0], 1, axis=1)
        has_jumped = np.abs(segments.gap(arriving - guess.nodes)).max(axis=2)[0] > _JUMP
        # The segment from such a node misses too, through no fault of the next node.
        has_jumped &= ~np.roll(has_jumped, 1)
        if not has_jumped.any():
            return None
        guess = replace(guess, nodes=np.where(has_jumped[:, None], arriving, guess.nodes))
        if segments.regime.is_driven:
            return guess
        # The node would drift back to the impact, so all move on.
        shares = (np.arange(guess.count) + _SHIFT) / guess.count
        return replace(guess, nodes=segments.along(guess, shares))

    def adapted(self, point: PeriodicOrbits) -> PeriodicOrbits:
        return self.shooting.remeshed(point)

    @staticmethod
    def weights(orbit: PeriodicOrbits) -> Floats:
        """What each of `Shooting`'s unknowns is multiplied by in a change."""
        return np.append(np.full(orbit.nodes.size, 1 / math.sqrt(orbit.count)), [1, 1])

    def _goes_round_twice(self, orbit: PeriodicOrbits) -> bool:
        segments = self.shooting.segments
        if orbit.count % 2 or (segments.regime.is_driven and round(orbit.period[0]) % 2):
            return False
        first, second = np.split(orbit.nodes, 2, axis=1)
        gap = np.abs(segments.gap(second - first)).max()
        return bool(gap < SAME_POINT * self.shooting.sizes(orbit)[0])

    def _solutions(self, point: PeriodicOrbits, across: Floats, singular: float) -> Floats:
        """Rows that span the changes at right angles to `across` which keep the orbit closed."""
        with np.errstate(all="ignore"):
            equations = self.shooting.linearised(point, across)
        matrix = equations.matrix[0]
        if self.shooting.segments.regime.is_driven:
            matrix[-2, -2] = 1  # the period cannot change
        return np.asarray(null_space(matrix, singular) * equations.units[0] * self.weights(point))
