"""The map of flip times, and until when it can be trusted."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.fliptime.flips import Flips, choose_arm, require_angles
from chaoskit.analyses.fliptime.options import DEFAULTS, GivenFlipTime
from chaoskit.cells.analysis import Summary
from chaoskit.cells.cell import Cell, Compared
from chaoskit.cells.checked_map import PARTED, CellMap
from chaoskit.cells.convergence import ENOUGH, time_window
from chaoskit.cells.integration import choose_integration, in_precision, with_own_horizon
from chaoskit.cells.outcomes import Outcomes, sampled_axis
from chaoskit.cells.sampling import Samples
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Recipe, is_among
from chaoskit.model import Event, Schedule
from chaoskit.starts.choice import choose_starts
from chaoskit.starts.starts import Values
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, status_variable
from chaoskit.store.tiles import Tile
from chaoskit.trace.expr import minimum, where

_TIME_BINS = 2000
_ANY_STATE = 1e300
_LOOKS = 100  # at two runs that saw no flip, to find when they parted


class FlipTime(CellMap):
    """The time until an arm first passes upright, for each start."""

    end_times = "flip_time"

    def __init__(self, given: GivenFlipTime) -> None:
        system = given.system
        require_angles(system)
        starts = choose_starts(system, given, DEFAULTS, as_map=True)
        defaults = with_own_horizon(DEFAULTS, system)
        integration = in_precision(choose_integration(given, defaults), starts)
        super().__init__(starts, integration, given, shortcuts=not given.no_shortcuts)
        arm = choose_arm(system, given.arm)
        self._flips = Flips(system, arm, integration, self.shortcuts)
        options = {"arm": arm, **integration.settings, "no_shortcuts": given.no_shortcuts}
        self.settings = starts.settings | options | {"verify": self.verify}

    @property
    def cell_results(self) -> Mapping[str, Variable]:
        dims = self.starts.dims
        return {
            "flip_time": Variable(dims, "flip time", "s"),
            "flip_arm": Variable(
                dims, "arm that flipped, positive if counter-clockwise", dtype="i1"
            ),
            "status": status_variable(dims, EVENT="flipped", HORIZON="no_flip"),
        }

    def cell(self, recipe: Recipe, values: Values, integrator: Integrator) -> Cell:
        flip = self._flips.follow(recipe, values, integrator)
        t_max = self.integration.t_max
        # Fixed steps report a flip up to a step late.
        window = time_window(t_max)
        window = min(1.5 * integrator.dt, 50 * window) if integrator.dt else window
        compared = {"flip_time": Compared(minimum(flip.time, t_max), window)}
        if self.verify:  # two runs that have parted can both miss a flip
            is_calm = is_among(flip.status, Status.HORIZON)
            for name, margin in self.state_margins(flip.ends).items():
                within = where(is_calm, margin, _ANY_STATE)
                compared[f"final {name}"] = Compared(flip.ends[name], within)
        return Cell({"flip_time": flip.time, "flip_arm": flip.arm, "status": flip.status}, compared)

    @property
    def outcomes(self) -> Outcomes | None:
        if not sampled_axis(self.starts):  # the summary has no use for shares
            return None
        return Outcomes(self.starts, ("flipped", "no_flip"), self._outcome_of)

    def _outcome_of(self, arrays: Arrays) -> NDArray[np.integer]:
        return np.asarray(arrays["status"] != Status.EVENT, dtype=np.uint8)

    def mirrored(self, arrays: Arrays) -> Arrays:
        return arrays | {"flip_arm": -arrays["flip_arm"]}

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        statistics = super().statistics(tile, arrays)
        if self.verify:
            flipped = arrays["status"] == Status.EVENT
            trusted = arrays["trusted"]
            places = arrays["flip_time"][flipped] * (_TIME_BINS / self.integration.t_max)
            bins = np.minimum(np.ceil(places - 1e-6), _TIME_BINS).astype(np.int64)
            for name, counted in (("flips", bins), ("trusted flips", bins[trusted[flipped]])):
                statistics.counts[name] = np.bincount(counted, minlength=_TIME_BINS + 1)
        return statistics

    def findings(self, statistics: TileStatistics) -> Summary:
        counts = statistics.counts["status"]
        summary: Summary = {
            "flipped": counts[Status.EVENT],
            "no_flip": counts[Status.HORIZON],
            "cannot_flip": counts[Status.CANNOT_FLIP],
        }
        if self.verify:
            summary["trusted_until"] = min(
                self._flips_hold_until(statistics), self._calm_holds_until(statistics)
            )
        if not self.starts.dims:
            summary["flip_time"] = statistics.extremes["flip_time"][0]
        return summary

    def _flips_hold_until(self, statistics: TileStatistics) -> float:
        """The latest time such that 99% of the flips in any span that ends there are trusted."""
        flips, trusted = (np.cumsum(statistics.counts[name]) for name in ("flips", "trusted flips"))
        surplus = 100 * trusted - round(100 * ENOUGH) * flips
        last = np.flatnonzero(surplus == surplus.max())[-1]
        return float(f"{last * self.integration.t_max / _TIME_BINS:.12g}")

    def _calm_holds_until(self, statistics: TileStatistics) -> float:
        """Until when 99% of the sampled cells either flip, or stay with the tighter run."""
        sample = statistics.sample
        system = self.starts.system
        t_max = self.integration.t_max
        doubtful = sample["cell"][(sample["status"] == Status.HORIZON) & ~sample["trusted"]]
        spare = int((1 - ENOUGH) * len(sample["cell"]))
        if len(doubtful) <= spare:
            return t_max
        every = t_max / _LOOKS
        sampler = Event(Schedule(every, every), record=tuple(system.state_symbols))
        solver = self.integration.solver(system, [sampler])
        values = self.starts.values(doubtful)
        ours, truth = (Samples.empty(system.states, len(doubtful), _LOOKS) for _ in range(2))
        for run, samples in zip(self.runs[-2:], (ours, truth), strict=True):
            solver.using(run).solve(values, t_max, samples.keep)
        spans = np.maximum(self.spans[:, None, None], np.minimum(np.abs(truth.table), 1))
        together = (np.abs(ours.table - truth.table) <= PARTED * spans).all(axis=0)
        looks = np.sort(np.logical_and.accumulate(together, axis=1).sum(axis=1))[spare]
        return float(f"{looks * every:.12g}")
