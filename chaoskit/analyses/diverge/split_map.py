"""A map of the time at which twins part."""

from collections.abc import Mapping
from dataclasses import replace

from chaoskit.analyses.diverge.diverge import Divergence
from chaoskit.analyses.diverge.options import OFFSET, SPLIT_MAP_DEFAULTS, GivenDiverge
from chaoskit.analyses.diverge.twins import Twins, distances, paired
from chaoskit.cells import survival
from chaoskit.cells.analysis import Analysis, Summary
from chaoskit.cells.cell import Cell, Compared
from chaoskit.cells.checked_map import CellMap
from chaoskit.cells.failures.diagnosis import Diagnosis
from chaoskit.cells.integration import choose_integration, with_own_horizon
from chaoskit.cells.sampling import Sampling
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.cells.watch import Watch
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Recipe
from chaoskit.errors import InputError
from chaoskit.model import TIME, Event, System
from chaoskit.model.transforms import of_twin, twin, twin_name
from chaoskit.starts.choice import choose_perturbed, choose_starts, has_two_sides
from chaoskit.starts.starts import Values
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, status_variable
from chaoskit.store.tiles import Tile
from chaoskit.trace.expr import ZERO, Expr, minimum, symbol
from chaoskit.trace.linalg import norm

_AGREEMENT = 0.01  # of a split time
_LEAD, _CAUGHT_UP = "@lead in strikes", "@caught up by"


def plan(given: GivenDiverge) -> Analysis:
    """The analysis that the options ask for: a map of split times, or curves of distance."""
    is_map = given.y is not None or (given.grid is not None and given.x is None)
    return SplitMap(given) if is_map or has_two_sides(given.grid) else _curves(given)


def _curves(given: GivenDiverge) -> Divergence:
    given.refuse_without("a map of two axes", "verify", "refine")
    return Divergence(given)


class SplitMap(CellMap):
    """For each start on a grid, the time at which its twin is further away than the threshold."""

    end_times = "split_time"

    def __init__(self, given: GivenDiverge) -> None:
        given.refuse_with("a map", "ensemble", "spread", "seed", "sample_dt", "tip", "elbow")
        system = given.system
        self._offset, *more = given.offset or [OFFSET]
        starts = choose_starts(system, given, SPLIT_MAP_DEFAULTS, as_map=True)
        if more or len(starts.axes) < 2:
            raise InputError("A map of split times takes both --x and --y, and one --offset.")
        integration = choose_integration(given, with_own_horizon(SPLIT_MAP_DEFAULTS, system))
        self._perturbed = choose_perturbed(system, given.perturb)
        twins = Twins(system, self._perturbed, integration, Sampling(0, integration.t_max, 1))
        twins.check_offset(starts.some(1000), self._offset)
        pair, apart = _parting(system, given.threshold)
        self._watch = Watch(pair, integration, [apart])
        super().__init__(starts, self._watch.integration, given)
        options = {
            "offset": [self._offset],
            "perturb": self._perturbed,
            "threshold": given.threshold,
        }
        self.settings = starts.settings | options | integration.settings

    @property
    def cell_results(self) -> Mapping[str, Variable]:
        return {
            "split_time": Variable(self.starts.dims, "split time", "s"),
            "status": status_variable(self.starts.dims, EVENT="split", HORIZON="no_split"),
        }

    def cell(self, recipe: Recipe, values: Values, integrator: Integrator) -> Cell:
        twin_values = {twin_name(name): values[name] for name in self.starts.system.states}
        twin_values[twin_name(self._perturbed)] += self._offset
        pair = values | twin_values | dict.fromkeys((_LEAD, _CAUGHT_UP), 0.0)
        stop = self._watch.follow(recipe, pair, integrator)
        time = minimum(stop.time, self.integration.end)
        arrays = {"split_time": stop.time, "status": stop.status}
        return Cell(arrays, {"split_time": Compared(time, _AGREEMENT * time)})

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        statistics = super().statistics(tile, arrays)
        statistics.counts["times"] = survival.histogram(arrays["split_time"], self.integration.end)
        return statistics

    def findings(self, statistics: TileStatistics) -> Summary:
        counts = statistics.counts["status"]
        return {
            "split": counts[Status.EVENT],
            "no_split": counts[Status.HORIZON],
            "min_split_time": statistics.extremes["split_time"][0],
            **survival.Survival(statistics.counts["times"], self.integration.end).summary,
        }

    @property
    def diagnosis(self) -> Diagnosis:
        watch = self._watch
        pair = Diagnosis(self.starts.system, self.integration, watch.system, watch.events)
        return replace(pair, completed=lambda values: watch.completed(self._paired(values)))

    def _paired(self, values: Values) -> Values:
        both = paired(self.starts.system, values, self._perturbed, self._offset)
        return both | dict.fromkeys((_LEAD, _CAUGHT_UP), 0.0)


def _parting(system: System, threshold: float) -> tuple[System, Expr]:
    """The system of both twins, and the condition that they have parted.

    They have not in the moment after one twin's strike and before the other's.
    """
    pair = twin(system)
    apart = distances(system)["separation"] > threshold
    if not system.strikes:
        return pair, apart
    lead = symbol(_LEAD)
    speed = norm(list(system.rhs.values()))

    def counted(event: Event, is_first: bool) -> Event:
        lag = threshold / (speed if is_first else of_twin(system, [speed])[0])
        more = {_LEAD: lead + (1 if is_first else -1), _CAUGHT_UP: TIME + minimum(lag, 1e200)}
        return replace(event, reset={**event.reset, **more}) if event.reset else event

    events = tuple(counted(event, i < len(system.events)) for i, event in enumerate(pair.events))
    pair = replace(pair.with_integrals({_LEAD: ZERO, _CAUGHT_UP: ZERO}), events=events)
    return pair, apart & ((lead**2 < 0.5) | (symbol(_CAUGHT_UP) < TIME))
