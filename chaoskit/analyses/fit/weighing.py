"""The weights that an estimate's own residuals suggest, and the wild points among them."""

import math

import numpy as np

from chaoskit.analyses.fit.record import Mask, spreads_of
from chaoskit.analyses.fit.shooting import Estimate, Weights
from chaoskit.engine.solver import Floats

_MEDIAN_TO_SIGMA = 1.4826  # for the sizes of normal deviates
EXACT = 1e-7
"""A residual below this share of its quantity's spread may be the integrator's own error."""
WILD = 6.0
"""A point is wild past so many times the usual residual nearby."""

_SOFT = 3.0  # likewise
_NEARBY = 48  # rows
_MOST_UNEQUAL = 300.0  # the ratio of two quantities' noise, each as a share of its spread


def _median_size(values: Floats) -> float:
    """The standard deviation that the median of their sizes suggests. NaN does not count."""
    sizes = np.abs(values[np.isfinite(values)])
    return _MEDIAN_TO_SIGMA * float(np.median(sizes)) if sizes.size else 0.0


def _usual_residuals(estimate: Estimate) -> Floats:
    """[row, quantity]: the usual size of a residual, or more where those nearby are larger."""
    usual = np.empty_like(estimate.residuals)
    floors = EXACT * estimate.segments.record.spreads
    for column, residuals in enumerate(estimate.residuals.T):
        least = max(_median_size(residuals), floors[column])
        sizes = np.nan_to_num(np.abs(residuals), nan=least / _MEDIAN_TO_SIGMA)
        blocks = np.pad(sizes, (0, -len(sizes) % _NEARBY), "reflect").reshape(-1, _NEARBY)
        levels = np.pad(_MEDIAN_TO_SIGMA * np.median(blocks, axis=1), 1)
        levels = np.maximum.reduce([levels[:-2], levels[1:-1], levels[2:]])
        usual[:, column] = np.maximum(least, np.repeat(levels, _NEARBY)[: len(sizes)])
    return usual


def wild_points(estimate: Estimate) -> Mask:
    """[row, quantity]: whether a measurement is far further from the model than its neighbours."""
    return np.abs(estimate.residuals) > WILD * _usual_residuals(estimate)


def mostly_wild(estimate: Estimate, is_used: Mask) -> Mask:
    """For each segment, whether most of its measurements are not used."""
    votes = np.where(is_used, 1.0, -1.0) * np.isfinite(estimate.residuals)
    return estimate.segments.sums(votes) < 0


def weigh(
    estimate: Estimate, scales: Floats, stiffness: float, is_settled: bool, gives_way: float = 10
) -> Weights:
    """The weights for a descent from `estimate`. `scales` serve for states that do not vary.

    Until it `is_settled`, its residuals say nothing of the noise, or of which points are wild.
    A join `gives_way` at so many times the usual defect, or the noise.
    """
    segments = estimate.segments
    spreads = segments.record.spreads
    is_used = np.isfinite(estimate.residuals)
    shares = np.array([_median_size(column) for column in estimate.residuals.T]) / spreads
    shares = np.maximum(shares, max(EXACT, shares.max() / _MOST_UNEQUAL))
    if is_settled:
        is_used &= ~wild_points(estimate)
        seen = spreads_of(estimate.nodes, estimate.flow.is_angle)
        scales = np.where(seen > 1e-9 * scales, seen, scales)
    else:
        shares[:] = shares.max()
    precision = math.sqrt(np.sum(is_used / shares**2) / len(segments))
    defects = np.linalg.norm(estimate.defects / scales, axis=1)[segments.is_joined]
    jump = gives_way * max(_median_size(defects), shares.max())
    bounds = _SOFT * _usual_residuals(estimate)
    rows = is_used / (shares * spreads)
    # A stretch that stays wild may have gone astray, and must not drag the parameters after it.
    is_lost = mostly_wild(estimate, is_used)
    is_joined = segments.is_joined & ~(is_lost & np.roll(is_lost, -1))
    return Weights(rows, bounds, is_joined, scales, precision, stiffness, jump)
