"""A map of users' own formulas, and of when and how each trajectory stops."""

import functools
import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.sweep.formulas import Formulas, named_texts
from chaoskit.analyses.sweep.options import DEFAULTS, GivenSweep
from chaoskit.cells import survival
from chaoskit.cells.analysis import Summary
from chaoskit.cells.averages import STANDARD_ERRORS
from chaoskit.cells.cell import Cell, Compared
from chaoskit.cells.checked_map import CellMap
from chaoskit.cells.convergence import time_window
from chaoskit.cells.extension import EarlierMap
from chaoskit.cells.failures.diagnosis import Diagnosis
from chaoskit.cells.integration import (
    Integration,
    choose_integration,
    in_precision,
    with_own_horizon,
)
from chaoskit.cells.outcomes import Outcomes
from chaoskit.cells.scales import Scales
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.cells.watch import Watch
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Recipe, evaluated, is_answer
from chaoskit.engine.solver import Floats
from chaoskit.errors import InputError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, System
from chaoskit.starts.choice import choose_starts
from chaoskit.starts.starts import Starts, Values
from chaoskit.status import Status, has_answer
from chaoskit.store.schema import Arrays, Variable, status_variable
from chaoskit.store.tiles import Tile
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import Expr, symbol, total, where
from chaoskit.trace.graph import substitute, symbols_in

_NONE = "none"
_MANY_STEPS, _MANY_ITERATIONS = 4000, 200
_OF_THE_SPREAD, _OF_THE_SIZE = 1e-3, 1e-5  # within which a tighter run's value must be


class Sweep(CellMap):
    """The values of `--observe`, and the time and outcome of `--until`, for each start."""

    def __init__(self, given: GivenSweep) -> None:
        system = given.system
        starts = choose_starts(system, given, DEFAULTS, as_map=True)
        defaults = with_own_horizon(DEFAULTS, system)
        integration = in_precision(choose_integration(given, defaults), starts)
        until = named_texts(given.until, "--until", "stop", system)
        stops = _own_stops(system)
        finals = None if until or stops else list(system.states)
        self._texts = named_texts(given.observe or finals, "--observe", "value", system)
        self._stops = list(dict.fromkeys([*until, *stops.values()]))
        if taken := until.keys() & {_NONE, *stops.values()}:
            raise InputError(
                f"The outcome {min(taken)} has a meaning already: rename that --until."
            )

        self._formulas = formulas = Formulas(system)
        self._observed = {name: formulas.observed(name, text) for name, text in self._texts.items()}
        conditions = [formulas.condition(name, text) for name, text in until.items()]
        numbers = {event: 1 + self._stops.index(name) for event, name in stops.items()}
        sums = [
            x
            for x, reduction in formulas.reductions.items()
            if reduction.kind in ("mean", "integral")
        ]
        averaged = sums if sums and not self._stops and _is_long(starts, integration) else []
        self._watch = Watch(
            system, integration, conditions, formulas.reductions, numbers, averaged=averaged
        )
        final_states = {*system.state_symbols, *formulas.reductions} - set(averaged)
        self.is_average = bool(averaged) and final_states.isdisjoint(
            symbols_in(self._observed.values())
        )
        super().__init__(starts, self._watch.integration, given)
        self.end_times = "stop_time" if self._stops else None
        for option, texts in (("observe", self._texts), ("until", until)):
            self.settings[option] = [f"{name}: {text}" for name, text in texts.items()]
        others = {*starts.dims, *starts.derived, *starts.coordinates()[0], *self._own_results}
        if taken := self._texts.keys() & others:
            name = min(taken)
            raise InputError(
                f"This result has a {name} already: name it final_{name} in --observe."
            )

    @property
    def cell_results(self) -> Mapping[str, Variable]:
        dims = self.starts.dims
        units = self.starts.system.presentation.units
        observed = {
            name: Variable(dims, name, units.get(text, "1"), notes={"formula": text})
            for name, text in self._texts.items()
        }
        return observed | self._own_results

    @property
    def _own_results(self) -> dict[str, Variable]:
        dims = self.starts.dims
        flags = dict(enumerate([_NONE, *self._stops]))
        stops = {
            "stop_time": Variable(dims, "stop time", "s"),
            "outcome": Variable(dims, "how it stopped", dtype="u1", flags=flags),
        }
        return (stops if self._stops else {}) | {"status": status_variable(dims, EVENT="stopped")}

    def cell(self, recipe: Recipe, values: Values, integrator: Integrator) -> Cell:
        stop = self._watch.follow(recipe, values, integrator)
        arrays, compared = {"status": stop.status}, {}
        if self._stops:
            arrays |= {"stop_time": stop.time, "outcome": stop.outcome}
            compared["outcome"] = Compared(stop.outcome)
            compared["stop_time"] = Compared(stop.time, time_window(self.integration.end))
        for name, formula, bulk in zip(self._observed, self._at_the_end, self._bulks, strict=True):
            errors = self._watch.errors.items()
            scatter = total(abs(partial(formula, average)) * error for average, error in errors)
            value, scatter = evaluated([formula, scatter], values | stop.ends)
            arrays[name] = where(is_answer(stop.status), value, math.nan)
            within = _OF_THE_SIZE * (bulk + abs(value)) + STANDARD_ERRORS * scatter
            compared[name] = Compared(value, within, _OF_THE_SPREAD)
        return Cell(arrays, compared)

    @property
    def _at_the_end(self) -> list[Expr]:
        duration = TIME - self.integration.transient
        means = {
            name: where(duration > 0, name / duration, reduction.of)
            for name, reduction in self._formulas.reductions.items()
            if reduction.kind == "mean"
        }
        return substitute(list(self._observed.values()), means)

    def extend(self, earlier: EarlierMap) -> None:
        if not self._stops:
            raise InputError(
                f"{earlier} has no --until, so all cells are open: leave out --extend."
            )
        super().extend(earlier)

    def has_ended(self, arrays: Arrays) -> NDArray[np.bool_]:
        # How closely a formula's value must agree depends on the horizon.
        return super().has_ended(arrays) & (not (self.verify and self._observed))

    @property
    def outcomes(self) -> Outcomes | None:
        if not self._stops:
            return None
        return Outcomes(self.starts, (*self._stops, _NONE), self._outcome_of)

    def _outcome_of(self, arrays: Arrays) -> NDArray[np.integer]:
        return np.where(arrays["outcome"], arrays["outcome"] - 1, len(self._stops))

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        statistics = super().statistics(tile, arrays)
        is_sound = has_answer(arrays["status"])
        if self._stops:
            statistics.counts["times"] = survival.histogram(
                arrays["stop_time"], self.integration.end
            )
        lacking = [np.count_nonzero(is_sound & ~np.isfinite(arrays[x])) for x in self._observed]
        statistics.counts["without a value"] = np.array(lacking, dtype=np.int64)
        return statistics

    def findings(self, statistics: TileStatistics) -> Summary:
        warnings = []
        summary: Summary = {}
        if outcomes := self.outcomes:
            shares = outcomes.shares(statistics)
            summary["stopped"] = statistics.counts["status"][Status.EVENT]
            summary["outcomes"] = {name: shares.summary(i) for i, name in enumerate(outcomes.names)}
            summary |= survival.Survival(statistics.counts["times"], self.integration.end).summary
        ranged = [*self._observed, *(["stop_time"] if self._stops else [])]
        summary["ranges"] = {name: statistics.extremes[name] for name in ranged}
        for name, lacking in zip(self._observed, statistics.counts["without a value"], strict=True):
            early = (
                ", or the trajectory stopped in its transient"
                if self._stops and self.integration.transient
                else ""
            )
            if lacking:
                warnings.append(f"Cells where {name} has no finite value{early}: {lacking:,}.")
        return summary | {"warnings": warnings}

    @property
    def diagnosis(self) -> Diagnosis:
        watch = self._watch
        return Diagnosis(
            self.starts.system, self.integration, watch.system, watch.events, watch.completed
        )

    @functools.cached_property
    def _bulks(self) -> Floats:
        """How much each formula changes as the states range: the yardstick for one that is 0."""
        if not self._observed:
            return np.zeros(0)
        system = self.starts.system
        some = self.starts.some(16)
        integration = self.integration
        spans = Scales.of(system, some, integration.end, integration.device).spans
        largest = np.fmax.reduce(np.abs([some[s] for s in system.states]), axis=None)
        sizes = np.fmin(spans, largest or math.inf)
        plain = {  # with weights that differ, or maximum(f) - minimum(f) would cancel
            name: reduction.of * (1 + k / 2) if reduction.kind != "crossings" else 0
            for k, (name, reduction) in enumerate(self._formulas.reductions.items())
        }
        changes = [
            total(
                abs(partial(formula, symbol(s))) * x
                for s, x in zip(system.states, sizes, strict=True)
            )
            + abs(partial(formula, TIME)) * (integration.end if self._stops else 0)
            for formula in system.at_the_start(substitute(list(self._observed.values()), plain))
        ]
        bulks = BatchFunction([*changes, *system.state_symbols])(some)[: len(changes)]
        return np.asarray(np.median(np.nan_to_num(bulks, posinf=0), axis=1))


def _is_long(starts: Starts, integration: Integration) -> bool:
    """Whether the run is so long that, in chaos, two can agree on nothing but their averages."""
    step = Scales.of(starts.system, starts.some(16), integration.end, integration.device).step
    return integration.t_max >= step * (
        _MANY_ITERATIONS if starts.system.is_discrete else _MANY_STEPS
    )


def _own_stops(system: System) -> dict[int, str]:
    """The name of each of its events that ends the motion."""
    stops = (i for i, event in enumerate(system.events) if event.limit)
    return {i: "fell" if system.walking else f"event{i + 1}" for i in stops}
