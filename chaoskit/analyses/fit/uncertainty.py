"""The parameters' errors, which hold whether or not the noise is correlated.

Each stretch of the record pulls the parameters its own way, and the scatter of those pulls gives
their variance: the sandwich estimate. The fit has absorbed some of the noise, so that scatter is
too small. By how much is measured by passing like noise through the same linear problem.
"""

from dataclasses import dataclass

import numpy as np

from chaoskit.analyses.fit.descent import Bounds, Directions
from chaoskit.analyses.fit.shooting import Estimate, Linearised, Weights
from chaoskit.analyses.fit.weighing import EXACT
from chaoskit.engine.solver import Floats

_STRETCHES = 20
_PROBES = 16
_MOST_CORRELATED = 0.99
_TINY = np.finfo(float).tiny
_SLIGHT = 1e-8  # the square of a parameter's share in a flat direction
_CLOSE = 0.9  # a correlation


@dataclass(frozen=True)
class Uncertainty:
    errors: Floats
    """For each parameter, a quarter of the width of its 95% interval."""
    correlations: Floats
    directions: Directions
    remaining: Floats
    """The step of the parameters that a further descent would take."""
    kept: Floats
    """For each quantity, the share of the noise's size that is left in its residual."""

    @classmethod
    def of(cls, estimate: Estimate, weights: Weights, bounds: Bounds) -> "Uncertainty":
        count = len(estimate.parameters)
        directions = Directions.at(estimate, weights)
        linear = Linearised(estimate, weights)
        is_used = weights.rows > 0
        probes = _noise_like(linear.residuals) * is_used[..., None]
        matrix, response = linear.reduced(rows=probes)
        firm = directions.units[:, None] * directions.firm
        inverse = firm @ np.linalg.pinv(matrix[:, :count] @ firm)

        # How the residuals follow the parameters and the probes, once the nodes have followed too.
        slopes = linear.by_parameter + linear.through_nodes(response[..., :count])
        absorbed = inverse @ matrix[:, count + 1 :]
        left = probes + linear.through_nodes(response[..., count + 1 :]) - slopes @ absorbed
        influence = slopes @ (inverse @ inverse.T)  # [row, quantity, parameter]

        stretches = np.array_split(np.arange(len(influence)), min(_STRETCHES, len(influence)))

        def pulls(noise: Floats) -> Floats:
            """[stretch, parameter, column]"""
            return np.array(
                [np.tensordot(influence[s], noise[s], ([0, 1], [0, 1])) for s in stretches]
            )

        seen = pulls(linear.residuals[..., None])[..., 0]
        seen -= seen.mean(axis=0)
        whole, shrunk = (np.sum(pulls(noise) ** 2, axis=(0, 2)) + _TINY for noise in (probes, left))
        variances = np.sum(seen**2, axis=0) * whole / shrunk
        shares = np.array([np.sum(influence[s] ** 2, axis=(0, 1)) for s in stretches]) + _TINY
        shares /= shares.sum(axis=0)
        freedom = np.maximum(1 / np.sum(shares**2, axis=0) - 1, 1)  # Satterthwaite's
        errors = np.sqrt(variances) * _student(freedom) / 2
        errors = np.maximum(errors, EXACT * np.abs(estimate.parameters))  # for data with no noise

        unit = inverse / (np.linalg.norm(inverse, axis=1, keepdims=True) + _TINY)
        kept = np.sqrt(np.mean(left**2, axis=2).sum(axis=0) / np.maximum(is_used.sum(axis=0), 1))
        remaining = directions.step(matrix, estimate.parameters, bounds, 0.0)
        return cls(errors, unit @ unit.T, directions, remaining, kept)

    def undetermined(self, parameters: Floats, bounds: Bounds) -> list[list[int]]:
        """The groups of parameters, by number, that the data fix only together or not at all."""
        flat = self.directions.flat
        ties = np.abs(flat @ flat.T) > _SLIGHT
        # So wide an error, though finite, is beyond what a linear estimate can vouch for.
        room = np.where(bounds.is_positive, parameters, np.inf)
        is_loose = 2 * self.errors > np.minimum(room, bounds.high - bounds.low)
        is_loose &= ~ties.diagonal()
        ties |= (np.abs(self.correlations) > _CLOSE) & is_loose & is_loose[:, None]
        for _ in parameters:
            ties = ties @ ties
        groups = dict.fromkeys(tuple(np.flatnonzero(row).tolist()) for row in ties if row.any())
        return [list(group) for group in groups]


def _noise_like(residuals: Floats) -> Floats:
    """[row, quantity, probe]: noise of size 1, as correlated from row to row as the residuals."""
    count = len(residuals)
    products = np.sum(residuals[1:] * residuals[:-1], axis=0)
    correlations = np.clip(products / (np.sum(residuals**2, axis=0) + _TINY), 0, _MOST_CORRELATED)
    delays = np.exp(-2j * np.pi * np.fft.rfftfreq(count))[:, None]
    gains = np.sqrt(1 - correlations**2) / (1 - correlations * delays)
    white = np.random.default_rng(0).choice([-1.0, 1.0], (*residuals.shape, _PROBES))
    return np.fft.irfft(np.fft.rfft(white, axis=0) * gains[..., None], count, axis=0)


def _student(freedom: Floats) -> Floats:
    """The quantile of Student's t that 2 is of the normal: Cornish and Fisher's series."""
    return 2 + 2.5 / freedom + 3.06 / freedom**2 + 2.7 / freedom**3 + 3.7 / freedom**4
