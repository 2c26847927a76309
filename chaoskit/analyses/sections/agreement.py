"""Compares the crossings of two runs: one by one, and as a picture.

Chaos soon parts any two runs, and yet they go on to draw the same set of points.
"""

import math
from dataclasses import dataclass

import numpy as np

from chaoskit.cells.sampling import Samples
from chaoskit.engine.solver import Floats
from chaoskit.model import System

_SAME_POINT = 1e-3  # of each state's range: about a pixel
_LOOKS, _MOST_POINTS = 128, 1500
_MOST = 0.9  # of the points
_CHANCE = 1.5  # times the distance between the two halves of one run


@dataclass(frozen=True)
class Trace:
    """One trajectory's crossings."""

    times: Floats
    points: Floats
    """[crossing, coordinate], in units of each state's range. An angle lies on a circle."""

    @classmethod
    def of(cls, system: System, crossings: Samples, member: int, spans: Floats) -> "Trace":
        times = crossings["crossing_time"][member]
        coordinates = []
        exists = np.isfinite(times)
        for name, span in zip(system.states, spans, strict=True):
            values = crossings[name][member][exists]
            parts = [np.cos(values), np.sin(values)] if name in system.angles else [values]
            coordinates += [part / span for part in parts]
        return cls(times[exists], np.column_stack(coordinates))

    def agrees_until(self, other: "Trace") -> float:
        """The time of the last crossing before any differs: inf if none does, or -inf."""
        count = min(len(self.times), len(other.times))
        gaps = np.linalg.norm(self.points[:count] - other.points[:count], axis=1)
        agreeing = int(np.logical_and.accumulate(gaps <= _SAME_POINT).sum())
        # One run may just catch a crossing at the very end.
        if agreeing == count and abs(len(self.times) - len(other.times)) <= 1:
            return math.inf
        return float(self.times[agreeing - 1]) if agreeing else -math.inf

    def draws_the_same_as(self, other: "Trace") -> bool:
        """Whether the two sets of points are as alike as the two halves of either."""
        if not len(self.times) or not len(other.times):
            return len(self.times) + len(other.times) <= 1
        runs = [run.points for run in (self, other) if len(run.times) > 1]
        chance = max((_distance(*np.array_split(points, 2)) for points in runs), default=0)
        return _distance(self.points, other.points) <= max(2 * _SAME_POINT, _CHANCE * chance)


def _distance(first: Floats, second: Floats) -> float:
    """How far most points of each set are from the other set: a Hausdorff distance, less strays."""
    rng = np.random.default_rng(0)
    distances = []
    for looked_at, others in ((first, second), (second, first)):
        a = rng.permutation(looked_at)[:_LOOKS] - first[0]
        b = rng.permutation(others)[:_MOST_POINTS] - first[0]
        squares = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
        distances.append(np.quantile(squares.min(axis=1), _MOST))
    return math.sqrt(max(*distances, 0))
