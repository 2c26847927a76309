"""Statistics of many pairs of twins, in memory that does not grow with their number."""

import math
import threading

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.core.base import Pool
from chaoskit.analyses.core.trajectories import batches
from chaoskit.analyses.divergence.twins import Twins, distances, paired
from chaoskit.engine.solver import Floats, Integers, ProgressCallback, Records
from chaoskit.starts.starts import Cloud, select
from chaoskit.status import Status, count_codes
from chaoskit.trace.expr import Expr, log, maximum, minimum

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)

_BIN_WIDTH = math.log(10) / 64  # so a quantile is right to 1.8% at worst
_BELOW_OFFSET = 1e-6
_GREATEST = 1e6


class LogHistograms:
    """For each sample time, counts in fixed bins. Integer sums are the same in any order."""

    def __init__(self, samples: int, offset: float) -> None:
        # A distance that equals the offset, as all may at the start, is at a bin's centre.
        self._lowest = math.log(abs(offset) * _BELOW_OFFSET) - _BIN_WIDTH / 2
        self._counts = np.zeros((samples, self.bins(offset)), dtype=np.int64)
        self._lock = threading.Lock()

    @staticmethod
    def bins(offset: float) -> int:
        return math.ceil(math.log(max(_GREATEST / abs(offset), 10) / _BELOW_OFFSET) / _BIN_WIDTH)

    def place(self, distance: Expr) -> Expr:
        """The traced position among the bins. Its whole part is what `add` counts."""
        position = (log(distance) - self._lowest) * (1 / _BIN_WIDTH)
        return minimum(maximum(position, 0), self._counts.shape[1] - 1)

    def add(self, sample: Integers, place: Floats) -> None:
        index = sample * self._counts.shape[1] + place.astype(np.int64)
        with self._lock:
            np.add.at(self._counts.reshape(-1), index, 1)

    def quantiles(self) -> Floats:
        """[quantile, sample]. NaN where there is nothing to count, or the bins do not reach."""
        bins = np.array([quantile_bins(row) for row in self._counts]).T
        inside = bins < self._counts.shape[1] - 1
        values = np.where(bins == 0, 0, np.exp(self._lowest + (bins + 0.5) * _BIN_WIDTH))
        return np.where(inside & self._counts.any(axis=1), values, math.nan)


def quantile_bins(counts: NDArray[np.int64]) -> Integers:
    """For each of QUANTILES, the first bin by which that share has been counted."""
    cumulative = np.cumsum(counts)
    return np.asarray(np.searchsorted(cumulative, np.multiply(QUANTILES, cumulative[-1])))


class Ensemble:
    """The pairs of one offset."""

    def __init__(self, twins: Twins, cloud: Cloud, offset: float, threshold: float) -> None:
        self._twins, self._cloud, self._offset = twins, cloud, offset
        samples, apart = twins.sampling.count, distances(twins.system)
        self.histograms = {name: LogHistograms(samples, offset) for name in apart}
        self.splits = np.zeros(samples + 1, dtype=np.int64)
        """How many pairs split at each sample, and last, how many reached the end without."""
        self.statuses = count_codes(np.empty(0, dtype=np.uint8))
        self._lock = threading.Lock()
        places = (self.histograms[name].place(distance) for name, distance in apart.items())
        self._solver = twins.solver((apart["separation"] > threshold, *places))

    def fill(self, pool: Pool) -> None:
        pool.map(self._follow, batches(self._cloud.size, pool), "pairs")

    def _follow(self, members: range, progress: ProgressCallback) -> None:
        twins, values = self._twins, self._cloud.values(np.array(members))
        existing, never = self._cloud.existing(values), twins.sampling.count
        split = np.full(len(existing), never)

        def count(records: Records) -> None:
            wanted = slice(None) if records.count.max() < never else records.count < never
            sample, (apart, *places) = records.count[wanted], records.values[wanted].T
            np.minimum.at(split, records.member[wanted], np.where(apart, sample, never))
            for histograms, place in zip(self.histograms.values(), places, strict=True):
                histograms.add(sample, place)

        starts = paired(twins.system, select(values, existing), twins.perturbed, self._offset)
        status = self._solver.solve(starts, twins.integration.end, count, progress).status
        statuses = count_codes(status)
        statuses[Status.NO_SUCH_START] = len(members) - len(existing)
        known = (split < never) | (status == Status.HORIZON)
        with self._lock:
            self.splits += np.bincount(split[known], minlength=never + 1)
            self.statuses += statuses
