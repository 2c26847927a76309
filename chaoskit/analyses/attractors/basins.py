"""The map: which attractor each start leads to.

A fixed sample of cells is searched first. A cell that none of its attractors claims stays open, and
a fixed sample of those is searched in turn. So no number depends on the order of the tiles.
"""

import functools
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.attractors import report
from chaoskit.analyses.attractors.attractor import Attractor
from chaoskit.analyses.attractors.catalogue import Catalogue, Sightings
from chaoskit.analyses.attractors.flow import Flow, Solvers
from chaoskit.analyses.attractors.options import DEFAULTS, GivenAttractors
from chaoskit.analyses.attractors.rotation import with_rotation
from chaoskit.analyses.attractors.search import Search
from chaoskit.analyses.attractors.survey import Survey, require_dissipation
from chaoskit.analyses.attractors.symmetry import Symmetry, reduced_system
from chaoskit.analyses.attractors.traced import traced_fate
from chaoskit.analyses.walkers.starts import just_after_a_strike
from chaoskit.cells.analysis import Summary
from chaoskit.cells.cell import Answers, Cell
from chaoskit.cells.checked_map import CheckedMap
from chaoskit.cells.convergence import adaptive
from chaoskit.cells.integration import choose_integration
from chaoskit.cells.learning_map import LearningMap
from chaoskit.cells.outcomes import Outcomes, sampled_axis
from chaoskit.cells.pool import Done, Pool
from chaoskit.cells.shares import share_variables
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.devices import CPU
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.methods import PERTURB
from chaoskit.engine.solver import Floats, ProgressCallback
from chaoskit.engine.wasm.recipe import PageRecipe
from chaoskit.errors import InputError
from chaoskit.options.defaults import DEFAULT_TOL
from chaoskit.starts.axes import Axis
from chaoskit.starts.choice import choose_starts
from chaoskit.starts.random_streams import Streams
from chaoskit.starts.starts import Cells, Starts, TableStarts, Values, select
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, combined, status_variable

_MOST_VALUES = 1000  # of a parameter
_FEWEST_SCOUTS, _MOST_SCOUTS, _CELLS_FOR_A_SCOUT = 256, 2048, 64
_OPEN_CELLS_SEARCHED = 512
_SEED = 853


class Basins(CheckedMap, LearningMap):
    cells_checked = 400

    def __init__(self, given: GivenAttractors) -> None:
        system, self._device = given.system, given.device or CPU
        self.starts = starts = just_after_a_strike(
            choose_starts(system, given, DEFAULTS, as_map=True)
        )
        self._axis = _parameter_axis(starts)
        self._places = self._axis.size if self._axis else 1
        starts.check_reachable()
        self._survey, self._lock = functools.cache(self._survey_at), threading.Lock()
        self._symmetry = functools.cache(self._symmetry_at)
        self._known: Catalogue | None = None

        telling = {0, self._places // 2, self._places - 1}
        telling |= set(np.flatnonzero(self._axis.centres == 0).tolist() if self._axis else ())
        surveys = {place: survey for place in sorted(telling) if (survey := self._survey(place))}
        for place, survey in surveys.items():
            require_dissipation(system, self._scouts(place), self._of_the_whole(place, survey))
        wait = max((survey.patience for survey in surveys.values()), default=1000.0)
        integration = choose_integration(given, replace(DEFAULTS, t_max=wait))
        super().__init__(starts, integration, given)
        self._solvers = functools.cache(lambda system: Solvers(system, self.integration))

    @property
    def cell_results(self) -> Mapping[str, Variable]:
        dims, wording = self.starts.dims, {"EVENT": "settled", "HORIZON": "not_settled"}
        return {
            "attractor": Variable(dims, "attractor, or 0 for none", dtype="u2"),
            "settle_time": Variable(dims, "time until its fate was sure", "s"),
            "status": status_variable(dims, **wording, ESCAPED="escaped"),
        }

    @property
    def outcomes(self) -> Outcomes:
        """They grow with the catalogue."""
        numbers = range(1, len(self.catalogue.sightings) + 1)
        names = [*map(str, numbers), "escaped", "unsettled"]
        return Outcomes(self.starts, names, self._outcome_of, has_undecided=True, axis=self._axis)

    def _outcome_of(self, arrays: Arrays) -> NDArray[np.integer]:
        count, numbers = len(self.catalogue.sightings), arrays["attractor"].astype(np.int64)
        others = np.where(arrays["status"] == Status.ESCAPED, count, count + 1)
        return np.where((numbers > 0) & (numbers <= count), numbers - 1, others)

    @property
    def total_variables(self) -> dict[str, Variable]:
        axis = self._axis or sampled_axis(self.starts)  # `outcomes` would search for attractors
        along = (axis.name,) if axis else ()
        rest = (share_variables(name, along) for name in ("escaped", "unsettled") if along)
        own = report.variables(self.starts.system, along, self._axis is not None)
        return combined(own, *rest)

    def totals(self, statistics: TileStatistics) -> Arrays:
        outcomes = self.outcomes
        shares = outcomes.shares_along(statistics) if outcomes.axis else outcomes.shares(statistics)
        arrays = report.arrays(self.starts.system, self._sightings(), shares, self._axis)
        return {name: arrays[name] for name in self.total_variables}

    def prepare(self, pool: Pool) -> None:
        self._known = self._known or self._first_catalogue(pool)

    @property
    def horizon(self) -> str:
        return "the fate of these starts"

    def answers(
        self, values: Values, integrator: Integrator, progress: ProgressCallback | None = None
    ) -> Answers:
        arrays = self._solve(values, integrator, progress, _needs_care(integrator))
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
        (search,), with_care = self.catalogue.searches, _needs_care(integrator)
        flow = self._flow(search, integrator)
        targets = dict(zip(self.catalogue.numbers_at(0), search.targets(with_care), strict=True))
        flow = flow.with_care() if with_care else flow
        return traced_fate(
            recipe, flow, search.symmetry.reduce(values), self.integration.t_max, targets
        )

    def find_again(self, cells_of: Callable[[int], Cells]) -> None:
        """The attractors that a whole run found late, given cells that lead to each."""
        while len(cells := cells_of(len(self.catalogue.sightings) + 1)) and not self._axis:
            if not self._explore(self.catalogue, {0: cells[:_OPEN_CELLS_SEARCHED]}, None):
                return

    def is_open(self, cells: Cells, arrays: Arrays) -> NDArray[np.bool_]:
        """An earlier try at this run may have left numbers that are still to be found again."""
        numbers, places = arrays["attractor"], self._places_of(cells)
        is_open: NDArray[np.bool_] = np.asarray(arrays["status"] == Status.HORIZON)
        for place in np.unique(places):
            is_open |= (places == place) & ~np.isin(numbers, [0, *self.catalogue.numbers_at(place)])
        return is_open

    def learn(self, cells: Cells, pool: Pool) -> bool:
        places = self._places_of(cells)
        starts = {int(place): cells[places == place] for place in np.unique(places)}
        for search in self.catalogue.searches:
            search.met = []  # only what holds these cells is a reason why they have not settled
        return self._explore(self.catalogue, starts, pool)

    def findings(self, statistics: TileStatistics) -> Summary:
        counts, shares = statistics.counts["status"], self.outcomes.shares(statistics)
        return {
            "settled": counts[Status.EVENT],
            "escaped": counts[Status.ESCAPED],
            "unsettled": counts[Status.HORIZON],
            "attractors": report.listed(self.starts.system, self._sightings(), shares, self._axis),
            "is_driven": any(search.survey.is_driven for search in self.catalogue.searches),
            "warnings": report.warnings(self.catalogue, counts, self.integration.t_max),
        }

    def _solve(
        self,
        values: Values,
        integrator: Integrator,
        progress: ProgressCallback | None = None,
        with_care: bool = False,
    ) -> Arrays:
        catalogue, count = self.catalogue, len(values[self.starts.system.states[0]])
        arrays = {name: v.blank(count) for name, v in self.cell_results.items()}
        places, done = np.zeros(count, dtype=int), 0
        if self._axis:
            places += np.searchsorted(self._axis.centres, values[self._axis.name])
        for place in np.unique(places).tolist():
            own, search = np.flatnonzero(places == place), catalogue.searches[place]
            flow = self._flow(search, integrator, _share_of(progress, done, len(own), count))
            flow = flow.with_care() if with_care else flow
            fates = flow.from_the_start(_states(search, select(values, own)))
            done += len(own)
            waiting, left = (
                fates.status == Status.HORIZON,
                self.integration.t_max - search.survey.phase,
            )
            later = flow.settle(fates.states[:, waiting], max(left, 0), search.targets(with_care))
            fates.status[waiting], fates.target[waiting] = later.status, later.target
            fates.time[waiting] += later.time
            arrays["status"][own] = fates.status
            arrays["attractor"][own] = np.array([*catalogue.numbers_at(place), 0])[fates.target]
            has_fate = np.isin(fates.status, (Status.EVENT, Status.ESCAPED))
            never = np.where(fates.status == Status.HORIZON, math.inf, math.nan)
            arrays["settle_time"][own] = np.where(has_fate, fates.time, never)
        return arrays

    @property
    def catalogue(self) -> Catalogue:
        """A cluster's workers each come to the same one."""
        with self._lock:
            if self._known is None and self.whole and not self._axis:
                self._known = cast(Basins, self.whole()).catalogue
            self._known = self._known or self._first_catalogue(None)
            return self._known

    def _first_catalogue(self, pool: Pool | None) -> Catalogue:
        places = range(self._places)
        surveys = _each(pool, lambda place, _: self._survey(place), places, "values surveyed")
        searches = []
        spare = next((place for place in places if surveys[place]), None)
        for place in places:
            like = place if surveys[place] or spare is None else spare
            survey = surveys[like] or Survey.of(self.starts.system, self._default, self._device)
            patience = max(survey.patience, self.integration.t_max)
            searches.append(Search(self._symmetry(like), survey, patience))
        self._explore(
            catalogue := Catalogue(searches), {p: self._scout_cells(p) for p in places}, pool
        )
        return catalogue

    def _explore(self, catalogue: Catalogue, cells: Mapping[int, Cells], pool: Pool | None) -> bool:
        """Whether these cells, for each place along the parameter, lead to anything new."""
        integrator = self._searching

        def flow_at(place: int) -> Flow:
            return self._flow(catalogue.searches[place], integrator)

        def explore(place: int, progress: ProgressCallback) -> list[Attractor]:
            values = self.starts.values(cells[place])
            states = _states(
                catalogue.searches[place], select(values, self.starts.existing(values))
            )
            flow = replace(flow_at(place), progress=lambda _: progress(0))
            return catalogue.searches[place].explore(flow, states, self.integration.t_max)

        found = _each(pool, explore, list(cells), "searches for attractors")
        for place, attractors in zip(cells, found, strict=True):
            catalogue.add(place, attractors, flow_at)
        return any(found)

    def _survey_at(self, place: int) -> Survey | None:
        """None if no start exists there."""
        values = self._scouts(place)
        if not len(values[self.starts.system.states[0]]):
            return None
        symmetry = self._symmetry(place)
        return Survey.of(reduced_system(symmetry), symmetry.reduce(values), self._device)

    def _symmetry_at(self, place: int) -> Symmetry:
        system, values = self.starts.system, self._scouts(place)
        if not len(values[system.states[0]]):
            return Symmetry(system)
        return Symmetry.of(system, values, swept=set(system.states) - set(self.starts.fixed))

    def _of_the_whole(self, place: int, survey: Survey) -> Survey:
        """With the reference angles put back."""
        system, kept = self.starts.system, reduced_system(self._symmetry(place)).states
        scale, bound = np.ones(len(system.states)), np.full(len(system.states), math.inf)
        is_kept = np.isin(system.states, kept)
        scale[is_kept], bound[is_kept] = survey.scale, survey.bound
        return replace(survey, scale=scale, bound=bound)

    def _flow(
        self, search: Search, integrator: Integrator, progress: ProgressCallback | None = None
    ) -> Flow:
        solvers = self._solvers(reduced_system(search.symmetry))
        return Flow(solvers, search.survey, integrator, progress)

    @property
    def _searching(self) -> Integrator:
        return adaptive(self.integration, min(self.integration.integrator.tol or 1, DEFAULT_TOL))

    def _sightings(self) -> Sightings:
        """The catalogue's, as motions of the whole system."""
        return [
            {place: self._restored(attractor, place) for place, attractor in seen.items()}
            for seen in self.catalogue.sightings
        ]

    def _restored(self, attractor: Attractor, place: int) -> Attractor:
        search = self.catalogue.searches[place]
        if not search.symmetry.references:
            return attractor
        survey = self._of_the_whole(place, search.survey)
        flow = Flow(self._solvers(self.starts.system), survey, self._searching).with_precision()
        state = attractor.state if survey.phase else attractor.portrait[:, 0]
        return with_rotation(attractor, flow, search.symmetry.restore(state, {**self.starts.fixed}))

    @property
    def _default(self) -> Values:
        system = self.starts.system
        return self.starts.values(np.arange(1)) | {
            s: np.array([system.defaults[s]]) for s in system.states
        }

    def _scouts(self, place: int) -> Values:
        values = self.starts.values(self._scout_cells(place))
        return select(values, self.starts.existing(values))

    def _scout_cells(self, place: int) -> Cells:
        size = self.starts.size // self._places
        count = min(max(size // _CELLS_FOR_A_SCOUT, _FEWEST_SCOUTS), _MOST_SCOUTS, size)
        others = np.random.default_rng(_SEED).choice(size, count, replace=False)
        if not self._axis:
            return others
        is_first = self.starts.dims[0] == self._axis.name
        return place * size + others if is_first else others * self._places + place

    def _places_of(self, cells: Cells) -> Cells:
        if self._axis and self.starts.dims[0] == self._axis.name:
            return cells // (self.starts.size // self._places)
        return cells % self._places

    def to_learn_from(self, cells: Cells) -> Cells:
        """The lowest lots of each place. A cell's lot is its own, whatever the tiles may be."""
        places = self._places_of(cells)
        order = np.lexsort([Streams(_SEED, cells).uniform(), places])
        ranks = np.arange(len(cells)) - np.searchsorted(places[order], places[order])
        return cells[order][ranks < _OPEN_CELLS_SEARCHED]


def _states(search: Search, values: Values) -> Floats:
    """These starts as `search` follows them, [state, member]."""
    reduced, names = search.symmetry.reduce(values), reduced_system(search.symmetry).states
    return np.array([reduced[name] for name in names], dtype=float)


def _parameter_axis(starts: Starts) -> Axis | None:
    system = starts.system
    axes = [axis for axis in starts.axes if axis.name in system.parameters]
    columns = starts.table.numbers if isinstance(starts, TableStarts) else ()
    if len(axes) > 1 or not set(system.parameters).isdisjoint(columns):
        raise InputError(
            "The attractors change with the parameters, so only one of those can vary, along --x "
            "or --y. For a plane of parameters, use `lyapunov` or `sweep`."
        )
    if axes and axes[0].size > _MOST_VALUES:
        raise InputError(
            f"Each value of {axes[0].name} needs a search of its own, and {_MOST_VALUES:,} is the "
            "most. Lower --grid."
        )
    return axes[0] if axes else None


def _needs_care(integrator: Integrator) -> bool:
    """A run that checks another is also slower to believe that a cell has settled."""
    return integrator.is_a_check or integrator.name == PERTURB


def _each(
    pool: Pool | None,
    work: Callable[[int, ProgressCallback], Done],
    places: Sequence[int],
    unit: str,
) -> list[Done]:
    if pool is None:
        return [work(place, lambda _: None) for place in places]
    return pool.map(work, dict.fromkeys(places, 1), unit)


def _share_of(
    progress: ProgressCallback | None, done: int, own: int, whole: int
) -> ProgressCallback | None:
    """Each leg of a journey reports anew, so only the furthest counts."""
    furthest = 0.0

    def report(share: float) -> None:
        nonlocal furthest
        furthest = max(furthest, min(share, 0.999))
        assert progress
        progress((done + furthest * own) / whole)

    return progress and report
