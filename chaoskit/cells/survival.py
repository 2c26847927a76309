"""How many trajectories are left at each time, and the rate at which the last of them leave.

In transient chaos the survivors dwindle as exp(-κt), where κ is the escape rate (Lai and Tél,
"Transient Chaos", 2011). It is fitted by maximum likelihood to the times within a window, so cells
that never stop, as on islands, do not sway it.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaoskit.store.schema import Floats

_SHIFT, _BINS = 45, 48 * 128  # a float's leading bits make 128 bins in each of 48 octaves
_WINDOW = 0.5, 0.999  # shares of those that stop
_FEWEST_TIMES, _FEWEST_BINS = 30, 4
_ROUGH = 0.2  # of the rate


class Decay(NamedTuple):
    rate: float = math.nan
    error: float = math.nan
    first: float = math.nan
    last: float = math.nan

    @property
    def is_exponential(self) -> bool:
        return self.error < _ROUGH * self.rate


def histogram(times: Floats, horizon: float) -> NDArray[np.int64]:
    """The last bin is for those that never stop. NaN is left out."""
    bins = (times[times >= 0].astype(np.float64).view(np.int64) >> _SHIFT) - _first_bin(horizon)
    return np.bincount(np.clip(bins, 0, _BINS), minlength=_BINS + 1)


def _first_bin(horizon: float) -> int:
    return max(0, (int(np.float64(horizon).view(np.int64)) >> _SHIFT) - _BINS + 1)


@dataclass(frozen=True)
class Survival:
    """The rate at which trajectories end, from a histogram of their times."""

    counts: NDArray[np.int64]
    horizon: float

    @property
    def edges(self) -> Floats:
        edges = ((_first_bin(self.horizon) + np.arange(_BINS + 1)) << _SHIFT).view(np.float64)
        return np.append(0, np.minimum(edges[1:], self.horizon))

    @property
    def left(self) -> Floats:
        """The share that has not stopped, at each edge."""
        return np.asarray(np.cumsum(self.counts[::-1])[::-1] / max(self.counts.sum(), 1))

    @property
    def decay(self) -> Decay:
        """Its error is no less than half the gap between the window's early and late rates."""
        stopped = np.cumsum(self.counts[:-1])
        first, last = np.searchsorted(stopped, np.multiply(_WINDOW, stopped[-1])) + 1
        rate, error = self._fit(first, last)
        if math.isnan(rate):
            return Decay()
        begins, ends = self.edges[[first, last]]
        middle = int(np.searchsorted(self.edges, begins + min((ends - begins) / 2, 1.5 / rate)))
        (early, _), (late, _) = self._fit(first, middle), self._fit(middle, last)
        return Decay(rate, float(np.fmax(error, abs(early - late) / 2)), begins, ends)

    @property
    def summary(self) -> dict[str, Any]:
        decay = self.decay
        return {
            "escape_rate": decay.rate,
            "escape_rate_error": decay.error,
            "escape_window": [decay.first, decay.last],
            "is_exponential": decay.is_exponential,
        }

    def _fit(self, first: int, last: int) -> tuple[float, float]:
        """The rate of the exponential, cut to these bins, that has their mean. With its error."""
        counts = self.counts[first:last]
        edges = self.edges[first : last + 1]
        if counts.sum() < _FEWEST_TIMES or np.count_nonzero(counts) < _FEWEST_BINS:
            return math.nan, math.nan
        length = edges[-1] - edges[0]
        mean = np.average((edges[1:] + edges[:-1]) / 2 - edges[0], weights=counts) / length
        folds = np.geomspace(1e-3, 700, 4000)  # the rate times the length
        means = 1 / folds - 1 / np.expm1(folds)
        fold = float(np.interp(-mean, -means, folds))
        variance = 1 / fold**2 - 1 / (2 * math.sinh(fold / 2)) ** 2
        return fold / length, 1 / (length * math.sqrt(counts.sum() * variance))
