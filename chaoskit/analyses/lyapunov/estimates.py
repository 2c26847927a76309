"""From how tangent vectors grew to exponents, their errors and a dimension that agree."""

import math
from dataclasses import dataclass

import numpy as np

from chaoskit.analyses.lyapunov.verdicts import Verdict
from chaoskit.engine.solver import Floats

BLOCKS, SAMPLES = 20, 2000
_INTEGRATION_ERROR = 1e-6  # of the largest rate: the tolerance of a tangent vector
_TOO_SLOW_TO_SEE, _VISIBLE = 0.05, 0.1  # logarithms of a growth over the whole run


@dataclass(frozen=True)
class Exponents:
    """Lyapunov exponents, with their errors."""

    values: Floats
    errors: Floats

    @classmethod
    def averaged(cls, growths: Floats, duration: float) -> "Exponents":
        """The mean rates, with standard errors over equal blocks.

        `growths` has each vector's logarithm at SAMPLES + 1 even times.
        """
        gains = np.diff(_without_collapses(growths)[:, :: SAMPLES // BLOCKS])
        errors = gains.std(axis=1, ddof=1) * math.sqrt(BLOCKS)
        return cls(growths[:, -1] / duration, errors / duration)

    @classmethod
    def of_regular_motion(cls, growths: Floats, duration: float) -> "Exponents":
        """Means with a weight that fades at both ends, as in a weighted Birkhoff average.

        A vector's length swings along a cycle or a torus. That puts an error of 1/T into a plain
        mean, and next to none into this one (Das, Saiki, Sander and Yorke, 2017).
        """
        finite = _without_collapses(growths)
        gains = np.diff(finite)
        whole, early, late = map(_weighted_mean, (gains, *np.split(gains, 2, axis=1)))
        # Swings that are faster than the samples act as noise.
        noise = gains.std(axis=1) * math.pi / SAMPLES**1.5
        floor = _INTEGRATION_ERROR * np.abs(whole).max()
        errors = (np.abs(early - late) + noise + floor) * SAMPLES / duration
        is_finite = np.isfinite(growths[:, -1])
        values = np.where(is_finite, whole * SAMPLES / duration, growths[:, -1])
        return cls(values, np.where(is_finite, errors, 0))

    def __getitem__(self, order: np.ndarray) -> "Exponents":
        return Exponents(self.values[order], self.errors[order])

    def has_a_doubtful_sign(self, duration: float) -> bool:
        """Whether one is far enough from 0 to show, and yet within its error of 0."""
        sizes = np.abs(self.values)
        return bool(((sizes * duration > _VISIBLE) & (sizes < 4 * self.errors)).any())

    def significant(self, verdict: Verdict, duration: float, is_moving_flow: bool) -> Floats:
        """The exponents, with 0 for each that is 0 by theory, or cannot be told from it.

        Along a flow that does not depend on the time, one exponent is 0 (Haken, 1983).
        """
        values = self.values.copy()
        is_zero = np.abs(values) < np.maximum(2 * self.errors, _TOO_SLOW_TO_SEE / duration)
        if verdict is Verdict.REGULAR:  # these errors are small enough to tell rest from a cycle
            is_zero |= (values > 0) | (np.abs(values) < 4 * self.errors)
        elif is_moving_flow:
            first = 1 if verdict is Verdict.CHAOTIC else 0
            if len(values) > first:
                is_zero[first + np.abs(values[first:]).argmin()] = True
        is_zero[0] &= verdict is not Verdict.CHAOTIC
        return np.where(is_zero, 0, values)


def kaplan_yorke(exponents: Floats, dimension: int) -> float:
    """From the largest exponents, in order. NaN if they are too few to tell."""
    sums = np.concatenate([[0], np.cumsum(exponents)])
    if np.isnan(sums[-1]) or sums[-1] >= 0:
        return dimension if len(exponents) == dimension and sums[-1] >= 0 else math.nan
    j = int(np.argmax(sums < 0)) - 1
    return float(j + sums[j] / -exponents[j])


def end_of_chaos(growth: Floats, final_gain: float) -> int:
    """The sample from which `growth` keeps to its final rate, which is `final_gain` a sample."""
    excess = growth - max(final_gain, -1e9) * np.arange(len(growth))
    excess = excess[np.isfinite(excess)]
    return int(np.argmax(excess >= excess[-SAMPLES // 50 :].min()))


def _without_collapses(growths: Floats) -> Floats:
    return np.where(np.isneginf(growths[:, -1:]), 0, growths)


def _weighted_mean(gains: Floats) -> Floats:
    weights = np.hanning(gains.shape[1] + 2)[1:-1]
    return np.asarray(gains @ weights / weights.sum())
