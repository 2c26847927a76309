"""Twins that start a little apart: how their distance grows, and when they part."""

import functools
import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chaoskit.analyses.diverge.ensemble import QUANTILES, Ensemble, LogHistograms, quantile_bins
from chaoskit.analyses.diverge.growth_fit import Fit, fit_growth
from chaoskit.analyses.diverge.options import (
    DEFAULTS,
    ENSEMBLE_DEFAULTS,
    OFFSET,
    SPREAD,
    GivenDiverge,
)
from chaoskit.analyses.diverge.twins import Pair, Twins, distances
from chaoskit.cells.integration import choose_integration, with_own_horizon
from chaoskit.cells.pool import Pool, in_two_parts
from chaoskit.cells.sampling import TIME_AXIS, Joints, Samples, choose_sampling
from chaoskit.cells.series import Result, SeriesAnalysis
from chaoskit.engine.solver import Floats, Integers, ProgressCallback
from chaoskit.errors import InputError
from chaoskit.options.defaults import DEFAULT_SEED
from chaoskit.starts.choice import choose_perturbed, choose_starts
from chaoskit.starts.starts import Cloud, Values, select
from chaoskit.starts.tip import released_from
from chaoskit.status import Status, count_codes, count_unanswered, describe_failures
from chaoskit.store.schema import Arrays, Variable, combined, counter, status_variable

_MOST_CASES = 10**6
_PAIRS_EXAMINED = 5  # of an ensemble, for the size of its orbits and for warnings


@dataclass(frozen=True)
class _Examined:
    """What a close look at one case, which is one start with one offset, has found."""

    pair: Pair
    orbit_size: Floats
    warnings: list[str]


class Divergence(SeriesAnalysis):
    """The curves of distance between twins, for each start and offset, with their growth rates."""

    def __init__(self, given: GivenDiverge) -> None:
        system = given.system
        defaults = ENSEMBLE_DEFAULTS if given.ensemble else DEFAULTS
        # The seed is the ensemble's.
        starts = choose_starts(system, replace(given, seed=None), defaults)
        self.starts = released_from(starts, given)
        self.starts.check_reachable()
        self.ensemble: dict[str, Any] = {}
        if given.ensemble:
            self.ensemble = {
                "ensemble": given.ensemble,
                "spread": given.spread or SPREAD,
                "seed": given.seed or DEFAULT_SEED,
            }
        else:
            given.refuse_without("--ensemble", "spread", "seed")
        integration = choose_integration(given, with_own_horizon(defaults, system))
        self.integration = integration
        sampling = choose_sampling(given.sample_dt, integration)
        perturbed = choose_perturbed(system, given.perturb)
        self.twins = Twins(system, perturbed, integration, sampling)
        self.offsets = list(dict.fromkeys(given.offset or [OFFSET]))
        self.threshold = given.threshold
        cases = self.starts.size * len(self.offsets)
        if cases > _MOST_CASES:
            raise InputError(
                f"Starts times offsets can be at most {_MOST_CASES:,}, not {cases:,}. Lower --grid."
            )
        for offset in self.offsets:
            self.twins.check_offset(self.starts.values(), offset)
        options = {"offset": self.offsets, "perturb": perturbed, "threshold": self.threshold}
        options |= self.ensemble | integration.settings | {"sample_dt": sampling.every}
        self.settings = self.starts.settings | options

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        system = self.starts.system
        perturbed = self.twins.perturbed
        lead = *self.starts.dims, "offset"
        unit = system.presentation.units.get(perturbed, "1")
        offset = Variable(("offset",), f"offset in {perturbed}", unit)
        return combined(
            {name: replace(v, dims=(*lead, *v.dims)) for name, v in self._case_variables().items()},
            self.starts.coordinates()[0],
            {"offset": offset, **TIME_AXIS},
            counter("twin", "1 for the one that is offset") if system.presentation.joints else {},
            Joints(system).axis,
            {"quantile": Variable(("quantile",), "share of the pairs")} if self.ensemble else {},
        )

    @property
    def size_label(self) -> str:
        return str(self.starts.size * self.ensemble.get("ensemble", len(self.offsets)))

    @property
    def nbytes(self) -> float:
        cases = self.starts.size * len(self.offsets)
        columns = (cases + 2) * (16 + 12 * len(self.starts.system.presentation.joints))
        if self.ensemble:
            columns += max(map(LogHistograms.bins, self.offsets))
        return 8 * columns * self.twins.sampling.count

    def compute(self, pool: Pool) -> Result:
        starts = self.starts
        times = self.twins.sampling.times
        cases = list(itertools.product(starts.existing(starts.values()), range(len(self.offsets))))
        stage = pool.journal.stage(len(cases))

        def examine(index: int, progress: ProgressCallback) -> _Examined:
            start, offset = self._start_of(cases[index])
            found = stage.kept(
                range(index, index + 1), lambda: self._examine(cases[index], progress)
            )
            samples = Samples(found["names"].tolist(), found["samples"])
            pair = Pair(start, offset, samples, found["status"], int(found["steps"]))
            return _Examined(pair, found["orbit_size"], found["warnings"].tolist())

        examined = pool.map(examine, dict.fromkeys(range(len(cases)), 1), "pairs")

        labels = self._labels()
        variables = self._case_variables()
        sizes = {name: len(values) for name, values in labels.items()}
        arrays = {
            name: v.blank(starts.size, len(self.offsets), *(sizes[dim] for dim in v.dims))
            for name, v in variables.items()
        }
        arrays["status"][:] = Status.NO_SUCH_START
        notes = np.full(arrays["status"].shape, "no such start", dtype=object)
        counts = count_codes(np.full(notes.size - len(cases), Status.NO_SUCH_START))
        for case, examination in zip(cases, examined, strict=True):
            if self.ensemble:
                found, statuses = self._measure_ensemble(case, pool)
            else:
                found, statuses = self._measure_pair(examination.pair)
            fit = fit_growth(times, found["phase_distance"], examination.orbit_size)
            if statuses[Status.FELL] == statuses.sum():
                fit = Fit(objection="none, since they fell or stopped")
            found |= {"exponent": fit.exponent, "fit_amplitude": fit.amplitude}
            found |= {
                "fit_start": fit.start,
                "fit_end": fit.end,
                **self.twins.joints(examination.pair),
            }
            found["status"] = _status(found["split_time"], statuses)
            for name, value in found.items():
                arrays[name][case] = value
            notes[case] = fit.objection
            counts += statuses

        shape = *starts.shape, len(self.offsets)
        arrays = {name: a.reshape(*shape, *a.shape[2:]) for name, a in arrays.items()}
        warnings = dict.fromkeys(text for examination in examined for text in examination.warnings)
        causes = self._causes_of_failure([examination.pair for examination in examined])
        summary = {
            **({"x": starts.axes[0].centres} if starts.axes else {}),
            "offset": self.offsets,
            "status": np.array(list(variables["status"].flags.values()))[arrays["status"]],
            "split_time": arrays["split_time"],
            "exponent": arrays["exponent"],
            "fit_window": np.stack([arrays["fit_start"], arrays["fit_end"]], axis=-1),
            "fit_note": notes.reshape(shape),
            "pairs": counts.sum(),
            **count_unanswered(counts),
            "warnings": [*describe_failures(counts, causes), *warnings],
        }
        return Result(arrays | labels, summary)

    def cloud(self, cell: int) -> Cloud:
        """The ensemble's starts around the start in `cell`."""
        starts = self.starts
        count, spread, seed = self.ensemble.values()
        fixed = {**starts.fixed, **{axis.name: axis.centres[cell] for axis in starts.axes}}
        shared: dict[str, Any] = {"tied": starts.tied, "is_paired": starts.is_paired}
        return Cloud(starts.system, fixed, (), starts.solved, count, seed, spread, **shared)

    def _causes_of_failure(self, pairs: list[Pair]) -> dict[Status, str]:
        """For each kind of failure, what became of the first pair that met it."""
        first_with_status = {Status(pair.status[0]): pair for pair in reversed(pairs)}
        causes = {}
        for status, pair in first_with_status.items():
            if not status.is_failure:
                continue
            if cause := self.twins.cause_of_failure(pair.start, pair.offset):
                causes[status] = cause
        return causes

    def _start_of(self, case: tuple[int, int]) -> tuple[Values, float]:
        """The start values and the offset of a case, which is a cell and an offset's index."""
        cell, offset_index = case
        return self.starts.values(np.array([cell])), self.offsets[offset_index]

    def _examine(self, case: tuple[int, int], progress: ProgressCallback) -> Arrays:
        """Follow a case's pair, and find its orbit's size and its warnings.

        An ensemble is judged by a few of its pairs, since its centre may be nothing like them.
        """
        centre, offset = self._start_of(case)
        first, rest = in_two_parts(progress, 0.5)
        pair = self.twins.follow(centre, offset, first)
        others = []
        if self.ensemble:
            cloud = self.cloud(case[0])
            values = cloud.values(np.arange(min(cloud.size, _PAIRS_EXAMINED)))
            starts = (select(values, [member]) for member in cloud.existing(values))
            others = [self.twins.follow(start, offset, lambda _: rest(0)) for start in starts]
        pairs = others or [pair]
        warnings = [self.twins.warnings(sample, lambda _: rest(0)) for sample in pairs]
        return {
            "names": np.array(pair.samples.names),
            "samples": pair.samples.table,
            "status": pair.status,
            "steps": np.asarray(pair.steps),
            "orbit_size": np.fmax.reduce([sample.curve("orbit_size") for sample in pairs]),
            "warnings": np.array(sorted(warnings, key=len)[len(warnings) // 2], dtype=str),
        }

    def _measure_pair(self, pair: Pair) -> tuple[dict[str, Any], Integers]:
        """One pair's curves and split time by name, and the number of pairs with each status."""
        apart = pair.curve("separation") > self.threshold
        never = math.inf if pair.status[0] == Status.HORIZON else math.nan
        split = self.twins.sampling.times[apart.argmax()] if apart.any() else never
        curves = {name: pair.curve(name) for name in distances(self.twins.system)}
        return {**curves, "split_time": split}, count_codes(pair.status)

    def _measure_ensemble(
        self, case: tuple[int, int], pool: Pool
    ) -> tuple[dict[str, Any], Integers]:
        """As `_measure_pair`, but the medians over an ensemble, with their quantiles."""
        ensemble = Ensemble(self.twins, self.cloud(case[0]), self.offsets[case[1]], self.threshold)
        ensemble.fill(pool)
        splits = ensemble.splits
        ends = np.append(self.twins.sampling.times, math.inf)
        bands = {name: histograms.quantiles() for name, histograms in ensemble.histograms.items()}
        bands["split_time"] = np.where(splits.any(), ends[quantile_bins(splits)], math.nan)
        found: dict[str, Any] = {"split_count": splits[:-1], "no_split_count": splits[-1]}
        for name, band in bands.items():
            found |= {name: band[QUANTILES.index(0.5)], f"{name}_quantiles": band}
        return found, ensemble.statuses

    def _case_variables(self) -> dict[str, Variable]:
        """The variables for one start and offset, with their further dimensions."""
        if self.starts.system.presentation.joints:
            separation = Variable(("time",), "distance between the tips", "m")
        else:
            separation = Variable(("time",), "distance between the states")
        medians = {
            "separation": separation,
            "phase_distance": Variable(("time",), "distance in phase space"),
            "split_time": Variable((), "split time", "s"),
        }
        variables = medians | {
            "exponent": Variable((), "fitted exponent", "1/s"),
            "fit_start": Variable((), "start of the fit", "s"),
            "fit_end": Variable((), "end of the fit", "s"),
            "fit_amplitude": Variable((), "the fit at time 0"),
            **Joints(self.starts.system).variables("twin", "time"),
            "status": status_variable((), EVENT="split", HORIZON="no_split"),
        }
        if not self.ensemble:
            return variables
        for name, median in medians.items():
            variables[f"{name}_quantiles"] = replace(median, dims=("quantile", *median.dims))
        return variables | {
            "split_count": Variable(("time",), "pairs that split at this sample", dtype="int64"),
            "no_split_count": Variable((), "pairs that never split", dtype="int64"),
        }

    def _labels(self) -> dict[str, Any]:
        system = self.starts.system
        _, coordinates = self.starts.coordinates()
        labels = {**coordinates, "offset": self.offsets, "time": self.twins.sampling.times}
        if system.presentation.joints:
            labels |= {"twin": [0, 1], **Joints(system).labels}
        if self.ensemble:
            labels["quantile"] = QUANTILES
        return labels


def _status(split_time: float, counts: Integers) -> int:
    """The status of a case, from its split time and the number of its pairs with each status."""
    if math.isnan(split_time):
        present = (status for status in Status if counts[status])
        return max(present, key=lambda status: (status.is_failure, status))
    return Status.HORIZON if math.isinf(split_time) else Status.EVENT
