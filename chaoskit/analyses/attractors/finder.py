"""Runs a search in each slice of a map, and gathers what they find in one catalogue."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from chaoskit.analyses.attractors.attractor import Attractor
from chaoskit.analyses.attractors.catalogue import Catalogue, Sightings
from chaoskit.analyses.attractors.flow import Flow
from chaoskit.analyses.attractors.rotation import with_rotation
from chaoskit.analyses.attractors.search import Search
from chaoskit.analyses.attractors.slices import Slices
from chaoskit.analyses.attractors.solvers import Solvers
from chaoskit.analyses.attractors.symmetry import reduced_system
from chaoskit.cells.convergence import adaptive
from chaoskit.cells.integration import Integration
from chaoskit.cells.pool import Done, Pool
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import ProgressCallback
from chaoskit.options.defaults import DEFAULT_TOL
from chaoskit.starts.start_time import keyed
from chaoskit.starts.starts import Cells


class Finder:
    """Its searches use an adaptive method, whatever method the map's cells are solved with."""

    def __init__(self, slices: Slices, integration: Integration) -> None:
        self._slices = slices
        self._t_max = integration.t_max
        self._integrator = adaptive(integration, min(integration.integrator.tol or 1, DEFAULT_TOL))
        self._solvers = functools.cache(lambda system: Solvers(system, integration))

    def first_catalogue(self, pool: Pool | None) -> Catalogue:
        """The attractors that each slice's fixed sample of cells leads to."""
        slices = self._slices
        places = range(slices.count)
        regimes = _for_each(pool, lambda place, _: slices.regime(place), places, "values surveyed")
        # A slice in which no sampled cell has a start goes by the first in which one has.
        with_starts = [place for place in places if regimes[place]]
        searches = []
        for place in places:
            model = place if regimes[place] or not with_starts else with_starts[0]
            regime = regimes[model] or slices.default_regime()
            patience = max(regime.patience, self._t_max)
            searches.append(Search(slices.symmetry(model), regime, patience))
        catalogue = Catalogue(searches)
        self.explore(catalogue, {place: slices.sample(place) for place in places}, pool)
        return catalogue

    def explore(self, catalogue: Catalogue, cells: Mapping[int, Cells], pool: Pool | None) -> bool:
        """Adds the attractors that these cells lead to. Returns whether any is new."""

        def flow_at(place: int) -> Flow:
            return self.flow(catalogue.searches[place], self._integrator)

        def explore_at(place: int, progress: ProgressCallback) -> list[Attractor]:
            search = catalogue.searches[place]
            states = search.states_of(self._slices.existing_starts(cells[place]))
            flow = replace(flow_at(place), progress=lambda _: progress(0))
            return search.explore(flow, states, self._t_max)

        found = _for_each(pool, explore_at, list(cells), "searches for attractors")
        for place, attractors in zip(cells, found, strict=True):
            catalogue.add(place, attractors, flow_at)
        return any(found)

    def flow(
        self, search: Search, integrator: Integrator, progress: ProgressCallback | None = None
    ) -> Flow:
        """The flow in which `search` looks for attractors, with this integrator."""
        solvers = self._solvers(reduced_system(search.symmetry))
        return Flow(solvers, search.regime, integrator, progress)

    def sightings(self, catalogue: Catalogue) -> Sightings:
        """The catalogue's attractors as motions of the whole system, with no phase left out."""
        return [
            {
                place: self._restored(attractor, catalogue, place)
                for place, attractor in seen.items()
            }
            for seen in catalogue.sightings
        ]

    def _restored(self, attractor: Attractor, catalogue: Catalogue, place: int) -> Attractor:
        search = catalogue.searches[place]
        if not search.symmetry.references:
            return attractor
        starts = self._slices.starts
        regime = self._slices.of_the_whole_system(place, search.regime)
        flow = Flow(self._solvers(starts.system), regime, self._integrator).with_precision()
        state = attractor.state if regime.phase else attractor.portrait[:, 0]
        return with_rotation(attractor, flow, search.symmetry.restore(state, keyed(starts.fixed)))


def _for_each(
    pool: Pool | None,
    work: Callable[[int, ProgressCallback], Done],
    places: Sequence[int],
    unit: str,
) -> list[Done]:
    if pool is None:
        return [work(place, lambda _: None) for place in places]
    return pool.map(work, dict.fromkeys(places, 1), unit)
