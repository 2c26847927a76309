"""A map of the time at which twins part."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.core import survival
from chaoskit.analyses.core.base import Analysis, FlowMap, Summary
from chaoskit.analyses.core.convergence import Check
from chaoskit.analyses.core.integration import choose_integration
from chaoskit.analyses.core.sampling import Sampling
from chaoskit.analyses.core.tile_statistics import TileStatistics
from chaoskit.analyses.divergence.diverge import Divergence
from chaoskit.analyses.divergence.twins import Twins, distances, paired
from chaoskit.analyses.failures.diagnosis import Diagnosis
from chaoskit.analyses.sweep.watch import Watch
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, ProgressCallback
from chaoskit.errors import InputError
from chaoskit.model.transforms import twin
from chaoskit.options.declaration import Given
from chaoskit.starts.choice import choose_perturbed, choose_starts, has_two_sides
from chaoskit.starts.starts import Values
from chaoskit.status import Status, count_unanswered
from chaoskit.store.schema import Arrays, Variable, status_variable
from chaoskit.store.tiles import Tile

_AGREEMENT = 0.01  # of a split time


def plan(given: Given) -> Analysis:
    is_map = given.y is not None or (given.grid is not None and given.x is None)
    return SplitMap(given) if is_map or has_two_sides(given.grid) else Divergence(given)


class SplitMap(FlowMap):
    def __init__(self, given: Given) -> None:
        given.refuse_with("a map", "ensemble", "spread", "seed", "sample_dt", "tip", "elbow")
        system, (self._offset, *more) = given.system, given.offset or [1e-6]
        starts = choose_starts(system, given, as_map=True)
        if more or len(starts.axes) < 2:
            raise InputError("A map of split times takes both --x and --y, and one --offset.")
        integration = choose_integration(given, t_max=20.0, iterations=100)
        self._perturbed = choose_perturbed(system, given.perturb)
        twins = Twins(system, self._perturbed, integration, Sampling(0, integration.t_max, 1))
        twins.check_offset(starts.some(1000), self._offset)
        apart = distances(system)["separation"] > given.threshold
        self._watch = Watch(twin(system), integration, [apart], {}, {})
        super().__init__(starts, self._watch.integration)
        own = {"offset": [self._offset], "perturb": self._perturbed, "threshold": given.threshold}
        self.settings = starts.settings | own | integration.settings

    @property
    def results(self) -> Mapping[str, Variable]:
        return {
            "split_time": Variable(self.starts.dims, "split time", "s"),
            "status": status_variable(self.starts.dims, EVENT="split", HORIZON="no_split"),
        }

    def solve(self, values: Values, progress: ProgressCallback | None = None) -> Arrays:
        seen = self._watch.follow(self._paired(values), self.integration.integrator, progress)
        return {"split_time": seen.stop_time, "status": seen.status}

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        statistics = super().statistics(tile, arrays)
        statistics.counts["times"] = survival.histogram(arrays["split_time"], self.integration.end)
        return statistics

    def summarise(self, statistics: TileStatistics) -> Summary:
        counts, (cells, times, unanswered) = (
            statistics.counts["status"],
            statistics.answered("split_time"),
        )
        values = self._paired(self.starts.values(cells))
        check = Check(
            self.integration,
            lambda integrator: self._watch.follow(values, integrator, None).stop_time,
            self._agree,
        )
        fraction, warnings = check.run(times, unanswered)
        return {
            "cells": self.starts.size,
            "split": counts[Status.EVENT],
            "no_split": counts[Status.HORIZON],
            **count_unanswered(counts),
            "min_split_time": statistics.extremes["split_time"][0],
            **survival.Survival(statistics.counts["times"], self.integration.end).summary,
            "converged_fraction": fraction,
            "checked": len(cells) + unanswered,
            "warnings": self.failures(statistics) + warnings,
        }

    @property
    def diagnosis(self) -> Diagnosis:
        watch = self._watch
        pair = Diagnosis(self.starts.system, self.integration, watch.system, watch.events)
        return replace(pair, completed=lambda values: watch.completed(self._paired(values)))

    def _paired(self, values: Values) -> Values:
        return paired(self.starts.system, values, self._perturbed, self._offset)

    def _agree(self, ours: Floats, truth: Floats, _: Integrator) -> NDArray[np.bool_]:
        end = self.integration.end
        return np.isclose(np.minimum(ours, end), np.minimum(truth, end), rtol=_AGREEMENT, atol=0)
