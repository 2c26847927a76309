"""One stage of a fit, and how well it explains the data."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from chaoskit.analyses.fit.descent import Bounds
from chaoskit.analyses.fit.record import Mask, typical_size
from chaoskit.analyses.fit.shooting import Estimate, Weights
from chaoskit.analyses.fit.uncertainty import Uncertainty
from chaoskit.analyses.fit.weighing import EXACT, wild_points
from chaoskit.engine.solver import Floats
from chaoskit.trace.expr import wrap_angles

_MOST_COMPARED = 800  # nodes
_FAR_APART = 10  # segments: the noise is taken to be unrelated beyond that
_FEWEST_RETURNS = 40
_SMOOTH = 1.9  # at twice the lag, a random walk's bends are 1.41 times as large, and a curve's 4
_LEAST_NOISE = 100 * EXACT


@dataclass(frozen=True)
class Stage:
    """The best estimate at one stiffness."""

    estimate: Estimate
    weights: Weights
    bounds: Bounds

    @functools.cached_property
    def uncertainty(self) -> Uncertainty:
        return Uncertainty.of(self.estimate, self.weights, self.bounds)

    @functools.cached_property
    def is_wild(self) -> Mask:
        """[row, quantity]."""
        return wild_points(self.estimate)

    @functools.cached_property
    def residuals(self) -> Floats:
        """[row, quantity], with NaN for the wild points."""
        return np.where(self.is_wild, np.nan, self.estimate.residuals)

    @functools.cached_property
    def misfits(self) -> Floats:
        """Each quantity's typical residual, as a share of its spread."""
        sizes = np.array([typical_size(column) for column in self.residuals.T])
        return np.asarray(sizes / self.estimate.segments.record.spreads)

    @functools.cached_property
    def excesses(self) -> Floats:
        """How many times the noise each residual is.

        A model's error is smooth, or comes again whenever the motion does. Noise does neither,
        even if it is correlated.
        """
        rows = len(self.residuals) / len(self.estimate.segments)
        noises = []
        for column in self.residuals.T:
            noise = self._scatter(column)
            if _is_smooth(column, 4 * rows):
                noise = min(noise, _bends(column, max(1, round(rows / 2))))
            noises.append(noise)
        shares = np.divide(noises, self.estimate.segments.record.spreads)
        return np.maximum(self.misfits / np.maximum(shares, _LEAST_NOISE), 1)

    @property
    def jumps(self) -> int:
        """How many joins have given way."""
        return int(self.weights.jumps_in(self.estimate).sum())

    @property
    def has_converged(self) -> bool:
        """Whether no further step would move a parameter by as much as its error."""
        found = self.uncertainty
        allowed = np.maximum(found.errors, EXACT * found.directions.units)
        return bool((np.abs(found.remaining) <= allowed).all())

    def _scatter(self, residuals: Floats) -> float:
        """The noise that shows between each node and the closest return to it."""
        rows = self.estimate.segments.firsts[:_MOST_COMPARED]
        differences = residuals[rows] - residuals[rows[self._returns]]
        if np.isfinite(differences).sum() < _FEWEST_RETURNS:
            return math.inf
        return typical_size(differences) / math.sqrt(2)

    @functools.cached_property
    def _returns(self) -> np.ndarray:
        """For each of the first nodes, the number of the nearest at quite another time."""
        nodes = self.estimate.nodes[:_MOST_COMPARED]
        numbers = np.arange(len(nodes))
        distances = np.where(np.abs(numbers - numbers[:, None]) < _FAR_APART, np.inf, 0)
        is_angle = self.estimate.flow.is_angle
        for values, scale, turns in zip(nodes.T, self.weights.scales, is_angle, strict=True):
            distances += (wrap_angles(values - values[:, None], turns) / scale) ** 2
        return np.asarray(distances.argmin(axis=1))


def _bends(residuals: Floats, lag: int) -> float:
    """The white noise that would give such second differences at this lag."""
    bends = residuals[2 * lag :] - 2 * residuals[lag:-lag] + residuals[: -2 * lag]
    is_there = np.isfinite(residuals)
    if np.isfinite(bends).sum() < is_there.sum() / 4 and not is_there.all():
        return _bends(residuals[is_there], math.ceil(lag * is_there.mean()))
    return typical_size(bends) / math.sqrt(6)


def _is_smooth(residuals: Floats, longest: float) -> bool:
    """Whether its bends, at some lag up to `longest`, grow faster than a random walk's."""
    lags = [2**power for power in range(1 + int(math.log2(longest)))]
    sizes = np.array([_bends(residuals, lag) for lag in lags])
    return bool((sizes[1:] > _SMOOTH * sizes[:-1]).any())
