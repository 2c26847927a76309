"""Statistics of many pairs of twins, in memory that does not grow with their number."""

import math
import threading
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.diverge.twins import Twins, distances, paired
from chaoskit.cells.pool import Pool
from chaoskit.cells.trajectories import batches
from chaoskit.engine.solver import Floats, Integers, ProgressCallback, Records
from chaoskit.starts.starts import Cloud, select
from chaoskit.status import Status, count_codes
from chaoskit.trace.expr import Expr, log, maximum, minimum

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)

_BIN_WIDTH = math.log(10) / 64  # so a quantile is right to 1.8% at worst
_BELOW_OFFSET = 1e-6
_GREATEST = 1e6
_WORK_FOR_A_SAVE = 20  # times as long as the last one took


class LogHistograms:
    """For each sample time, counts in fixed bins. Integer sums are the same in any order."""

    def __init__(self, samples: int, offset: float) -> None:
        # A distance that equals the offset, as all may at the start, is at a bin's centre.
        self._lowest = math.log(abs(offset) * _BELOW_OFFSET) - _BIN_WIDTH / 2
        self.counts = np.zeros((samples, self.bins(offset)), dtype=np.int64)

    @staticmethod
    def bins(offset: float) -> int:
        """The number of bins that the distances of twins with this offset need."""
        return math.ceil(math.log(max(_GREATEST / abs(offset), 10) / _BELOW_OFFSET) / _BIN_WIDTH)

    def place(self, distance: Expr) -> Expr:
        """The traced position among the bins. Its whole part is what `add` counts."""
        position = (log(distance) - self._lowest) * (1 / _BIN_WIDTH)
        return minimum(maximum(position, 0), self.counts.shape[1] - 1)

    def add(self, places: NDArray[np.int16]) -> None:
        """Count the bins in `places`, which is [pair, sample], and -1 after a failure."""
        firsts = np.arange(len(self.counts)) * self.counts.shape[1]
        for row in places:
            np.add.at(self.counts.reshape(-1), (firsts + row)[row >= 0], 1)

    def quantiles(self) -> Floats:
        """The distances as [quantile, sample]. NaN where nothing was counted, or past the bins."""
        bins = np.array([quantile_bins(row) for row in self.counts]).T
        inside = bins < self.counts.shape[1] - 1
        values = np.where(bins == 0, 0, np.exp(self._lowest + (bins + 0.5) * _BIN_WIDTH))
        return np.where(inside & self.counts.any(axis=1), values, math.nan)


def quantile_bins(counts: NDArray[np.int64]) -> Integers:
    """For each of QUANTILES, the first bin by which that share has been counted."""
    cumulative = np.cumsum(counts)
    return np.asarray(np.searchsorted(cumulative, np.multiply(QUANTILES, cumulative[-1])))


class Ensemble:
    """The running totals over a cloud of pairs that share one offset."""

    def __init__(self, twins: Twins, cloud: Cloud, offset: float, threshold: float) -> None:
        self._twins = twins
        self._cloud = cloud
        self._offset = offset
        samples = twins.sampling.count
        apart = distances(twins.system)
        self.histograms = {name: LogHistograms(samples, offset) for name in apart}
        self.splits = np.zeros(samples + 1, dtype=np.int64)
        """How many pairs split at each sample, and last, how many reached the end without."""
        self.statuses = count_codes(np.empty(0, dtype=np.uint8))
        places = (self.histograms[name].place(distance) for name, distance in apart.items())
        self._solver = twins.solver((apart["separation"] > threshold, *places))

    def fill(self, pool: Pool) -> None:
        """Follow every pair and add it to the totals, resuming from the journal if it has some."""
        spans = batches(self._cloud.size, pool)
        stage = pool.journal.stage(self._cloud.size)
        size = len(next(iter(spans)))
        done = np.zeros(len(spans), dtype=bool)
        sums = {name: histograms.counts for name, histograms in self.histograms.items()}
        sums |= {"splits": self.splits, "statuses": self.statuses}
        kept = stage.totals()
        if kept and kept["batch"] == size:
            done = kept["done"]
            for name, array in sums.items():
                array.flat[kept[f"{name} places"]] = kept[name]
        lock = threading.Lock()
        next_save = 0.0

        def save() -> None:
            places = {name: np.flatnonzero(array) for name, array in sums.items()}
            state = {name: sums[name].flat[where] for name, where in places.items()}
            state |= {f"{name} places": where for name, where in places.items()}
            count = min(int(done.sum()) * size, self._cloud.size)
            stage.keep_totals(count, state | {"done": done, "batch": np.asarray(size)})

        def work(members: range, progress: ProgressCallback) -> None:
            nonlocal next_save
            add = self._follow(members, progress)
            with lock:
                add()
                done[members.start // size] = True
                if not pool.journal.is_due:
                    return
                began = time.monotonic()
                if began > next_save or done.all():
                    save()
                    next_save = began + _WORK_FOR_A_SAVE * (time.monotonic() - began)

        pool.map(work, {s: len(s) for s in spans if not done[s.start // size]}, "pairs")

    def _follow(self, members: range, progress: ProgressCallback) -> Callable[[], None]:
        """Integrate these pairs, and return a function that adds them to the totals.

        Adding is a separate step, so that the totals only ever hold whole batches.
        """
        twins = self._twins
        values = self._cloud.values(np.array(members))
        existing = self._cloud.existing(values)
        never = twins.sampling.count  # one past the last sample
        split = np.full(len(existing), never)
        places = np.full((len(self.histograms), len(existing), never), -1, dtype=np.int16)

        def keep(records: Records) -> None:
            wanted = slice(None) if records.count.max() < never else records.count < never
            member = records.member[wanted]
            sample = records.count[wanted]
            found = records.values
            np.minimum.at(split, member, np.where(found[wanted, 0], sample, never))
            places[:, member, sample] = found[wanted, 1:].T

        starts = paired(twins.system, select(values, existing), twins.perturbed, self._offset)
        status = self._solver.solve(starts, twins.integration.end, keep, progress).status

        def add() -> None:
            for histograms, bins in zip(self.histograms.values(), places, strict=True):
                histograms.add(bins)
            known = (split < never) | (status == Status.HORIZON)
            self.splits += np.bincount(split[known], minlength=never + 1)
            self.statuses += count_codes(status)
            self.statuses[Status.NO_SUCH_START] += len(members) - len(existing)

        return add
