"""Twins that start a little apart: how their distance grows, and when they part."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from chaoskit import systems
from chaoskit.analyses.base import Pool, Result, SeriesAnalysis
from chaoskit.analyses.ensemble import QUANTILES, Ensemble, LogHistograms, quantile_bins
from chaoskit.analyses.growth import fit_growth
from chaoskit.analyses.twins import Pair, Twins
from chaoskit.engine.solver import Floats, Integers, Pulse
from chaoskit.errors import refuse_without
from chaoskit.numerals import Number, listed, number, positive, whole
from chaoskit.results.choice import Assignments, choose_perturbed, choose_seed, choose_starts
from chaoskit.results.integration import (
    DEFAULT_TOL,
    TRAJECTORY_TOL,
    Sampling,
    choose_integration,
    choose_sampling,
)
from chaoskit.results.schema import Variable
from chaoskit.results.settings import Run
from chaoskit.results.starts import Cloud, Starts
from chaoskit.results.status import (
    Status,
    count_codes,
    count_failed,
    describe_failures,
    status_variable,
)

Named = dict[str, tuple[Variable, Any]]


def plan(
    *,
    system: str = "double",
    set: Assignments | None = None,
    solve: str | None = None,
    offset: Number | Sequence[Number] | None = None,
    perturb: str | None = None,
    threshold: Number = 0.1,
    ensemble: Number | None = None,
    spread: Number | None = None,
    seed: Number | None = None,
    t_max: Number | None = None,
    sample_dt: Number | None = None,
    integrator: str | None = None,
    dt: Number | None = None,
    tol: Number | None = None,
    max_steps: Number | None = None,
) -> "Divergence":
    """Follow twins whose first state (or `perturb`) differs by each `offset` (1e-6), for 20 s.

    `separation` is the distance between their tips, and `phase_distance` the one between their
    states. `split_time` is the first sample with the separation past `threshold`. `exponent` is
    the slope of log `phase_distance` before it saturates, or NaN if the growth is too little.

    `ensemble` follows that many pairs, with each angle uniform over a span of `spread` (0.01)
    around the start. The curves and the split time are then medians.
    """
    starts = choose_starts(systems.load(system), set, solve=solve)
    starts.check_reachable()
    cloud = None
    if ensemble is None:
        refuse_without("--ensemble", spread=spread, seed=seed)
    else:
        width = 0.01 if spread is None else positive(spread, "--spread")
        count = whole(ensemble, "--ensemble")
        cloud = Cloud(
            starts.system, starts.fixed, (), starts.solved, count, choose_seed(seed), width
        )
    default_tol = DEFAULT_TOL if cloud else TRAJECTORY_TOL
    integration = choose_integration(
        integrator, dt, tol, max_steps, t_max, default_t_max=20.0, default_tol=default_tol
    )
    sampling = choose_sampling(sample_dt, integration, 0.01)
    twins = Twins(starts.system, choose_perturbed(starts.system, perturb), integration, sampling)
    offsets = list(dict.fromkeys(number(each, "--offset") for each in listed(offset) or [1e-6]))
    for each in offsets:
        twins.check_offset(starts.values(), each)
    return Divergence(twins, starts, cloud, offsets, positive(threshold, "--threshold"))


class Divergence(SeriesAnalysis):
    def __init__(
        self,
        twins: Twins,
        starts: Starts,
        cloud: Cloud | None,
        offsets: list[float],
        threshold: float,
    ) -> None:
        self.twins, self.starts, self.cloud = twins, starts, cloud
        self.offsets, self.threshold = offsets, threshold
        options = {"offset": offsets, "perturb": twins.perturbed, "threshold": threshold}
        if cloud:
            options |= {"ensemble": cloud.count, "spread": cloud.spread, "seed": cloud.seed}
        options |= twins.integration.settings | {"sample_dt": twins.sampling.every}
        self.run = Run("diverge", starts.settings | options)

    @property
    def size_label(self) -> str:
        return str(self.cloud.count if self.cloud else len(self.offsets))

    @property
    def nbytes(self) -> float:
        columns = (len(self.offsets) + 3) * (16 + 4 * len(self.starts.system.joints))
        columns += max(map(LogHistograms.bins, self.offsets)) if self.cloud else 0
        return 8 * columns * self.twins.sampling.count

    def compute(self, pool: Pool) -> Result:
        values, times = self.starts.values(), self.twins.sampling.times
        followed: dict[float, tuple[Pair, list[str]]] = {}

        def follow(offset: float, pulse: Pulse) -> dict[float, tuple[Pair, list[str]]]:
            pair = self.twins.follow(values, offset, lambda share: pulse(share / 2))
            return {offset: (pair, self.twins.doubts(values, pair, lambda _: pulse(0.5)))}

        pool.run(follow, dict.fromkeys(self.offsets, 1), followed.update, "offsets")
        pairs = [followed[offset][0] for offset in self.offsets]
        curves, split, statuses, extra = (
            self._many(self.cloud, pool) if self.cloud else self._one(pairs)
        )
        fits = [
            fit_growth(times, distance, pair.curve("orbit_size"))
            for pair, distance in zip(pairs, curves["phase_distance"], strict=True)
        ]
        worst = np.max(np.where(statuses > 0, np.arange(len(Status)), 0), axis=1)
        status = np.select(
            [np.isnan(split), np.isinf(split)], [worst, Status.HORIZON], Status.EVENT
        )

        each, units = ("offset",), self.starts.system.units.get(self.twins.perturbed, "1")
        arrays: Named = {
            "offset": (Variable(each, f"offset in {self.twins.perturbed}", units), self.offsets),
            "time": (Sampling.VARIABLE, times),
            **{
                name: (self._curve(name, "offset", "time"), curve) for name, curve in curves.items()
            },
            "split_time": (Variable(each, "first sample past the threshold", "s"), split),
            "exponent": (Variable(each, "fitted exponent", "1/s"), [fit.exponent for fit in fits]),
            "fit_start": (Variable(each, "start of the fit", "s"), [fit.start for fit in fits]),
            "fit_end": (Variable(each, "end of the fit", "s"), [fit.end for fit in fits]),
            "fit_amplitude": (Variable(each, "the fit at time 0"), [fit.amplitude for fit in fits]),
            "status": (status_variable(each, EVENT="split", HORIZON="no_split"), status),
        }
        counts = statuses.sum(axis=0)
        summary = {
            "offset": self.offsets,
            "split_time": split,
            "exponent": [fit.exponent for fit in fits],
            "fit_window": [None if fit.objection else [fit.start, fit.end] for fit in fits],
            "fit_note": [fit.objection for fit in fits],
            "pairs": counts.sum(),
            "no_such_start": counts[Status.NO_SUCH_START],
            "failed": count_failed(counts),
            "warnings": describe_failures(counts)
            + [d for o in self.offsets for d in followed[o][1]],
        }
        return Result(arrays | extra | self._joints(pairs), summary)

    def _one(self, pairs: Sequence[Pair]) -> tuple[dict[str, Floats], Floats, Integers, Named]:
        """Each offset's curves, its split time, its count of each status, and further arrays."""
        curves = {
            name: np.array([pair.curve(name) for pair in pairs]) for name in self.twins.distances
        }
        status = np.array([pair.status for pair in pairs], dtype=np.uint8)
        apart = curves["separation"] > self.threshold
        unsplit = np.where(status == Status.HORIZON, math.inf, math.nan)
        split = np.where(
            apart.any(axis=1), self.twins.sampling.times[apart.argmax(axis=1)], unsplit
        )
        return curves, split, np.array([count_codes(code) for code in status]), {}

    def _many(self, cloud: Cloud, pool: Pool) -> tuple[dict[str, Floats], Floats, Integers, Named]:
        """The same, as medians over an ensemble."""
        bands: dict[str, list[Floats]] = {name: [] for name in self.twins.distances}
        splits, statuses = [], []
        for offset in self.offsets:
            ensemble = Ensemble(self.twins, cloud, offset, self.threshold)
            ensemble.fill(pool)
            splits.append(ensemble.splits)
            statuses.append(ensemble.statuses)
            for name, histograms in ensemble.histograms.items():
                bands[name].append(histograms.quantiles())
        ends, middle = np.append(self.twins.sampling.times, math.inf), QUANTILES.index(0.5)
        when = np.array([np.where(row.any(), ends[quantile_bins(row)], math.nan) for row in splits])
        counts, by_share = np.array(splits), ("offset", "quantile")
        extra: Named = {
            "quantile": (Variable(("quantile",), "share of the pairs"), QUANTILES),
            **{f"{n}_quantiles": (self._curve(n, *by_share, "time"), b) for n, b in bands.items()},
            "split_time_quantiles": (Variable(by_share, "split time", "s"), when),
            "split_count": (
                Variable(("offset", "time"), "pairs that split at this sample", dtype="int64"),
                counts[:, :-1],
            ),
            "no_split_count": (
                Variable(("offset",), "pairs that never split", dtype="int64"),
                counts[:, -1],
            ),
        }
        medians = {name: np.array(band)[:, middle] for name, band in bands.items()}
        return medians, when[:, middle], np.array(statuses), extra

    def _curve(self, name: str, *dims: str) -> Variable:
        if name == "separation" and self.starts.system.joints:
            return Variable(dims, "distance between the tips", "m")
        return Variable(dims, "distance in phase space")

    def _joints(self, pairs: Sequence[Pair]) -> Named:
        """Of the pair at the start itself, in an ensemble too."""
        joints = range(len(self.starts.system.joints))
        arrays: Named = {
            "twin": (Variable(("twin",), "1 for the one that is offset", dtype="int64"), [0, 1]),
            "joint": (Variable(("joint",), "end of this arm", dtype="int64"), np.add(joints, 1)),
        }
        for axis in "xy":
            places = [[[p.curve(f"@{axis}{t}.{i}") for i in joints] for t in (0, 1)] for p in pairs]
            variable = Variable(("offset", "twin", "time", "joint"), f"{axis} of the joint", "m")
            arrays[f"joint_{axis}"] = variable, np.swapaxes(places, 2, 3)
        return arrays
