"""The map: which attractor each start leads to.

A fixed sample of cells is searched first. A cell that none of its attractors claims stays open, and
a fixed sample of those is searched in turn. So no number depends on the order of the tiles.
"""

import math
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.attractors import report
from chaoskit.analyses.attractors.catalogue import Catalogue
from chaoskit.analyses.attractors.finder import Finder
from chaoskit.analyses.attractors.flow import Fates, Flow, Target
from chaoskit.analyses.attractors.options import DEFAULTS, GivenAttractors
from chaoskit.analyses.attractors.search import Search
from chaoskit.analyses.attractors.slices import OPEN_CELLS_SEARCHED, Slices
from chaoskit.analyses.attractors.traced import traced_fate
from chaoskit.analyses.walkers.starts import just_after_a_strike
from chaoskit.cells.analysis import Summary
from chaoskit.cells.cell import Answers, Cell
from chaoskit.cells.checked_map import CheckedMap
from chaoskit.cells.integration import choose_integration
from chaoskit.cells.learning_map import LearningMap
from chaoskit.cells.outcomes import Outcomes, sampled_axis
from chaoskit.cells.pool import Pool
from chaoskit.cells.shares import share_variables
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.devices import CPU
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.methods import PERTURB
from chaoskit.engine.solver import ProgressCallback
from chaoskit.engine.wasm.recipe import PageRecipe
from chaoskit.errors import InputError
from chaoskit.starts.choice import choose_starts
from chaoskit.starts.starts import Cells, Values, select
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, combined, status_variable

_WAIT_WITHOUT_STARTS = 1000.0
_PATIENCE_OF_A_CHECK = 8


class Basins(CheckedMap, LearningMap):
    """The number of the attractor that each cell settles on, and when that was sure."""

    cells_checked = 400

    def __init__(self, given: GivenAttractors) -> None:
        if given.system.counts_crossings:
            raise InputError(
                f"{given.system.name} stops after a count of crossings, so a state alone does not "
                "decide its fate. Stop it at the first crossing, or use sweep."
            )
        starts = just_after_a_strike(choose_starts(given.system, given, DEFAULTS, as_map=True))
        self._slices = Slices(starts, given.device or CPU)
        self._axis = self._slices.axis
        starts.check_reachable()

        waits = []
        for place in self._slices.representative_places:
            if regime := self._slices.regime(place):
                self._slices.require_dissipation(place, regime)
                waits.append(regime.patience)
        wait = max(waits, default=_WAIT_WITHOUT_STARTS)
        integration = choose_integration(given, replace(DEFAULTS, t_max=wait))
        super().__init__(starts, integration, given)

        self._finder = Finder(self._slices, self.integration)
        self._known: Catalogue | None = None
        self._lock = threading.Lock()

    @property
    def catalogue(self) -> Catalogue:
        """The attractors found so far. A cluster's workers each come to the same one."""
        with self._lock:
            if self._known is None and self.whole and not self._axis:
                self._known = cast(Basins, self.whole()).catalogue
            self._known = self._known or self._finder.first_catalogue(None)
            return self._known

    @property
    def cell_results(self) -> Mapping[str, Variable]:
        dims = self.starts.dims
        return {
            "attractor": Variable(dims, "attractor, or 0 for none", dtype="u2"),
            "settle_time": Variable(dims, "time until its fate was sure", "s"),
            "status": status_variable(
                dims, EVENT="settled", HORIZON="not_settled", ESCAPED="escaped"
            ),
        }

    @property
    def outcomes(self) -> Outcomes:
        """They grow with the catalogue."""
        numbers = range(1, len(self.catalogue.sightings) + 1)
        names = [*map(str, numbers), "escaped", "unsettled"]
        return Outcomes(self.starts, names, self._outcome_of, has_undecided=True, axis=self._axis)

    def _outcome_of(self, arrays: Arrays) -> NDArray[np.integer]:
        count = len(self.catalogue.sightings)
        numbers = arrays["attractor"].astype(np.int64)
        others = np.where(arrays["status"] == Status.ESCAPED, count, count + 1)
        return np.where((numbers > 0) & (numbers <= count), numbers - 1, others)

    @property
    def total_variables(self) -> dict[str, Variable]:
        axis = self._axis or sampled_axis(self.starts)  # `outcomes` would search for attractors
        along = (axis.name,) if axis else ()
        attractors = report.variables(self.starts.system, along, self._axis is not None)
        if not along:
            return attractors
        escaped = share_variables("escaped", along)
        return combined(attractors, escaped, share_variables("unsettled", along))

    def totals(self, statistics: TileStatistics) -> Arrays:
        outcomes = self.outcomes
        shares = outcomes.shares_along(statistics) if outcomes.axis else outcomes.shares(statistics)
        sightings = self._finder.sightings(self.catalogue)
        arrays = report.arrays(self.starts.system, sightings, shares, self._axis)
        return {name: arrays[name] for name in self.total_variables}

    def prepare(self, pool: Pool) -> None:
        self._known = self._known or self._finder.first_catalogue(pool)

    @property
    def horizon(self) -> str:
        return "the fate of these starts"

    def answers(
        self, values: Values, integrator: Integrator, progress: ProgressCallback | None = None
    ) -> Answers:
        arrays = self._solve(values, integrator, progress)
        numbers = {"attractor": arrays["attractor"].astype(float)}
        exactly = {"attractor": np.zeros(len(arrays["status"]))}
        return Answers(
            arrays, numbers, exactly, {"attractor": 0}, self.is_answered(arrays["status"])
        )

    def is_answered(self, status: NDArray[np.integer]) -> NDArray[np.bool_]:
        return np.isin(status, (Status.EVENT, Status.ESCAPED))

    def _more_digits_help(self, values: Values) -> bool:
        return True  # a cell settles long before the horizon

    def cell(self, recipe: PageRecipe, values: Values, integrator: Integrator) -> Cell | None:
        if self._axis:  # each of its values has attractors of its own
            return None
        (search,) = self.catalogue.searches
        flow, targets = self._flow_and_targets(search, integrator)
        numbered = dict(zip(self.catalogue.numbers_at(0), targets, strict=True))
        reduced = search.symmetry.reduce(values)
        return traced_fate(recipe, flow, reduced, self.integration.t_max, numbered)

    def find_again(self, cells_of: Callable[[int], Cells]) -> None:
        """Finds the attractors that a whole run found late, given the cells that lead to each."""
        if self._axis:
            return
        catalogue = self.catalogue
        while len(cells := cells_of(len(catalogue.sightings) + 1)):
            if not self._finder.explore(catalogue, {0: cells[:OPEN_CELLS_SEARCHED]}, None):
                return

    def is_open(self, cells: Cells, arrays: Arrays) -> NDArray[np.bool_]:
        """Whether each cell is unsettled, or has a number that is not in the catalogue.

        An earlier try at this run may have left numbers that are still to be found again.
        """
        places = self._slices.places_of_cells(cells)
        is_open: NDArray[np.bool_] = np.asarray(arrays["status"] == Status.HORIZON)
        for place in np.unique(places):
            is_known = np.isin(arrays["attractor"], [0, *self.catalogue.numbers_at(place)])
            is_open |= (places == place) & ~is_known
        return is_open

    def to_learn_from(self, cells: Cells) -> Cells:
        return self._slices.sample_among(cells)

    def learn(self, cells: Cells, pool: Pool) -> bool:
        places = self._slices.places_of_cells(cells)
        by_place = {int(place): cells[places == place] for place in np.unique(places)}
        for search in self.catalogue.searches:
            search.met = []  # only what holds these cells is a reason why they have not settled
        return self._finder.explore(self.catalogue, by_place, pool)

    def findings(self, statistics: TileStatistics) -> Summary:
        counts = statistics.counts["status"]
        sightings = self._finder.sightings(self.catalogue)
        shares = self.outcomes.shares(statistics)
        return {
            "settled": counts[Status.EVENT],
            "escaped": counts[Status.ESCAPED],
            "unsettled": counts[Status.HORIZON],
            "attractors": report.listed(self.starts.system, sightings, shares, self._axis),
            "is_driven": any(search.regime.is_driven for search in self.catalogue.searches),
            "warnings": report.warnings(self.catalogue, counts, self.integration.t_max),
        }

    def _solve(
        self, values: Values, integrator: Integrator, progress: ProgressCallback | None
    ) -> Arrays:
        catalogue = self.catalogue
        places = self._slices.places_of_starts(values)
        arrays = {name: result.blank(len(places)) for name, result in self.cell_results.items()}
        done = 0
        for place in np.unique(places).tolist():
            members = np.flatnonzero(places == place)
            share = _share_of(progress, done, len(members), len(places))
            fates = self._fates(
                catalogue.searches[place], select(values, members), integrator, share
            )
            done += len(members)

            numbers = np.array([*catalogue.numbers_at(place), 0])  # the last is for the target -1
            no_time = np.where(fates.is_unsettled, math.inf, math.nan)
            times = np.where(self.is_answered(fates.status), fates.time, no_time)
            arrays["status"][members] = fates.status
            arrays["attractor"][members] = numbers[fates.target]
            arrays["settle_time"][members] = times
        return arrays

    def _fates(
        self,
        search: Search,
        values: Values,
        integrator: Integrator,
        progress: ProgressCallback | None,
    ) -> Fates:
        """What has become of these starts of one slice by the horizon."""
        flow, targets = self._flow_and_targets(search, integrator, progress)
        fates = flow.from_the_start(search.states_of(values))
        horizon = self.integration.t_max
        if integrator.is_a_check:  # its traps are smaller, and take longer to reach
            horizon = _PATIENCE_OF_A_CHECK * search.patience
        time_left = max(horizon - search.regime.phase, 0)
        fates.update(fates.is_unsettled, flow.settle(fates.unsettled_states, time_left, targets))
        return fates

    def _flow_and_targets(
        self, search: Search, integrator: Integrator, progress: ProgressCallback | None = None
    ) -> tuple[Flow, list[Target]]:
        """A run that checks another is slower to believe that a cell has settled."""
        flow = self._finder.flow(search, integrator, progress)
        if integrator.is_a_check or integrator.name == PERTURB:
            return flow.with_care(), search.targets(with_care=True)
        return flow, search.targets(with_care=False)


def _share_of(
    progress: ProgressCallback | None, done: int, members: int, whole: int
) -> ProgressCallback | None:
    """Reports the progress of some members, after `done` others, as a share of the whole."""
    if progress is None:
        return None
    furthest = 0.0

    def report_share(share: float) -> None:
        nonlocal furthest
        furthest = max(furthest, min(share, 0.999))  # each segment reports anew
        progress((done + furthest * members) / whole)

    return report_share
