"""Lyapunov exponents: the spectrum of one start, or a map of how fast a vector grows."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.lyapunov.classifier import Classifier, usual_wait
from chaoskit.analyses.lyapunov.deviation_vectors import chosen_basis
from chaoskit.analyses.lyapunov.horizons import Horizons
from chaoskit.analyses.lyapunov.indicators import Indicators
from chaoskit.analyses.lyapunov.long_run import can_settle
from chaoskit.analyses.lyapunov.options import (
    DEFAULTS,
    FINITE_TIME_DEFAULTS,
    HISTORY_SAMPLES,
    PENDULUM_MAP_DEFAULTS,
    WALKER_MAP_DEFAULTS,
    GivenLyapunov,
)
from chaoskit.analyses.lyapunov.spectrum import Spectrum
from chaoskit.analyses.lyapunov.verdicts import Verdict
from chaoskit.cells.analysis import Analysis, Summary, joined
from chaoskit.cells.cell import Cell
from chaoskit.cells.checked_map import CellMap
from chaoskit.cells.failures.diagnosis import Diagnosis
from chaoskit.cells.integration import (
    Integration,
    choose_integration,
    in_precision,
    whole_steps,
)
from chaoskit.cells.outcomes import Outcomes
from chaoskit.cells.pool import in_two_parts
from chaoskit.cells.sampling import choose_sampling
from chaoskit.cells.scales import rounded
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Recipe
from chaoskit.engine.solver import ProgressCallback
from chaoskit.errors import InputError
from chaoskit.kernels.precision import FLOAT64
from chaoskit.starts.choice import asks_for_a_map, choose_starts
from chaoskit.starts.starts import Starts, Values, select
from chaoskit.status import Status, has_answer
from chaoskit.store.schema import Arrays, Variable, status_variable
from chaoskit.store.tiles import Tile

_LONG_CELLS_CHECKED = 256
_LONGER_FROM_THE_START = 8  # than the least average, so that no precision could follow it


def plan(given: GivenLyapunov) -> Analysis:
    """The spectrum of one start, or a map, as the options ask."""
    system = given.system
    as_map = asks_for_a_map(given)
    starts = choose_starts(system, given, DEFAULTS, as_map=as_map)
    if as_map:
        integration, span = _span_of_a_map(starts, given)
    else:
        integration = choose_integration(given, DEFAULTS)
        span = Span.LONG_TIME
    if given.covariant and not integration.transient:  # the vectors need time to line up
        wait = whole_steps(integration.t_max / 10, integration.integrator)
        integration = choose_integration(
            replace(given, transient=wait, t_max=integration.t_max), DEFAULTS
        )
    if not given.indicator:
        given.refuse_without("--indicator", "vectors")
    integration = in_precision(integration, starts)
    precision = integration.integrator.precision
    if precision.is_rough and (given.classify or not as_map):
        raise InputError(f"--precision {precision.name} is for maps, and too coarse for a verdict.")
    if not given.classify:
        given.refuse_without("--classify", "classify_time")
    states = len(system.states)
    count = given.count or 1
    if count > states:
        raise InputError(f"--count is {count}, but {system.name} has {states} exponents.")
    if as_map:
        given.refuse_with("a map, which has no history", "sample_dt", "covariant")
        return LyapunovMap(starts, integration, span, count, given)

    given.refuse_without("--grid or another kind of map", "classify", "no_shortcuts")
    given.refuse_without("--grid or another kind of map", "verify", "refine")
    sampling = choose_sampling(given.sample_dt, integration, integration.t_max / HISTORY_SAMPLES)
    return Spectrum(starts, integration, sampling, given)


class Span(Enum):
    """What a map's rates of growth stand for."""

    FINITE = auto()
    """Each is of its own start's trajectory, which a tighter run must reproduce."""
    AVERAGE = auto()
    """Each is of a finite time too, but so long a one that two runs agree only on average."""
    LONG_TIME = auto()
    """Each is the exponent of where the motion settles."""


def _span_of_a_map(starts: Starts, given: GivenLyapunov) -> tuple[Integration, Span]:
    """A chart of parameters is for the long run, unless a short --t-max says otherwise."""
    system = starts.system
    is_chart = starts.differ_only_in_parameters and not given.indicator
    is_usual = not (given.integrator or given.indicator) and given.precision in (None, FLOAT64)
    defaults = FINITE_TIME_DEFAULTS
    if system.walking:
        defaults = WALKER_MAP_DEFAULTS
    elif system.is_tame and system.is_hamiltonian and is_usual and not is_chart:
        defaults = PENDULUM_MAP_DEFAULTS
    integration = choose_integration(given, defaults)
    if not is_chart and system.is_tame and integration.t_max <= 10:
        return integration, Span.FINITE  # as the pilot would show, which takes time to compile
    horizons = Horizons.of(starts, integration.device)
    t_max = given.t_max or (horizons.usual if is_chart else integration.t_max)
    if not is_chart:
        is_settled = bool(integration.transient) or system.is_discrete
        least = horizons.least * (1 if is_settled else _LONGER_FROM_THE_START)
        return integration, Span.AVERAGE if t_max >= least else Span.FINITE
    if t_max < horizons.least:
        return integration, Span.FINITE
    wait = given.transient
    if wait is None:
        wait = whole_steps(rounded(min(t_max, horizons.usual) / 4), integration.integrator)
    for_the_chart = replace(DEFAULTS, t_max=t_max, iterations=None)
    integration = choose_integration(replace(given, transient=wait), for_the_chart)
    return integration, Span.LONG_TIME


class LyapunovMap(CellMap):
    """The growth of tangent vectors for each cell, with any indicators and a verdict."""

    def __init__(
        self, starts: Starts, integration: Integration, span: Span, count: int, given: GivenLyapunov
    ) -> None:
        # An odd flow has the same Jacobian at opposite states, so the map mirrors.
        shortcuts = not given.no_shortcuts
        super().__init__(starts, integration, given, shortcuts)
        self.is_average = span is not Span.FINITE
        self._is_long_time = span is Span.LONG_TIME
        if self._is_long_time:
            self.cells_checked = _LONG_CELLS_CHECKED
        classify_time = given.classify_time
        if given.classify and not classify_time:
            classify_time = usual_wait(starts, integration)
        if classify_time and classify_time > 1e300 * integration.integrator.tick:
            raise InputError("--classify-time is more steps than can be counted: lower it.")
        self.classify_time: float | None = classify_time
        options = {"classify": True, "classify_time": classify_time} if classify_time else {}
        options |= {"count": count} if count > 1 else {}
        options |= integration.settings | {"no_shortcuts": not shortcuts}
        if self._is_long_time:  # even 0, which is not the default here
            options["transient"] = integration.transient
        self.settings = starts.settings | options
        basis, chosen = chosen_basis(starts.system, given)
        self.settings |= chosen
        self.vector = basis[0].tolist()
        names = chosen.get("indicator", ())
        self._following = functools.partial(
            Indicators, starts.system, integration, names, basis, count, self.is_average
        )
        self._indicators = self._following()
        self._names = ["exponent", *(f"exponent_{rank}" for rank in range(2, count + 1))]

    @property
    def diagnosis(self) -> Diagnosis:
        followed = self._indicators
        return Diagnosis(self.starts.system, self.integration, followed.system, followed.events)

    @property
    def cell_results(self) -> Mapping[str, Variable]:
        dims = self.starts.dims
        notes = {"start_vector": self.vector}
        meaning = "largest Lyapunov exponent" if self._is_long_time else "growth rate of one vector"
        results = {"exponent": Variable(dims, meaning, "1/s", notes=notes)}
        if self._may_settle:
            results["settle_time"] = Variable(dims, "when the chaos ended", "s")
        results |= {name: Variable(dims, name.replace("_", " "), "1/s") for name in self._names[1:]}
        results |= self._indicators.variables(dims)
        if self.classify_time:
            flags = {verdict.value: verdict.name.lower() for verdict in Verdict}
            results["sali"] = Variable(dims, "smaller alignment index")
            results["verdict"] = Variable(dims, "kind of motion", dtype="u1", flags=flags)
        return results | {"status": status_variable(dims)}

    def solve(self, values: Values, progress: ProgressCallback | None = None) -> Arrays:
        if not self.classify_time:
            return super().solve(values, progress)
        t_max = self.integration.t_max
        first, second = in_two_parts(progress, t_max / (t_max + self.classify_time))
        arrays = super().solve(values, first)
        # A cell that goes wrong only after its exponent is known keeps that, and gets no verdict.
        sound = np.flatnonzero(arrays["status"] == Status.HORIZON)
        sali, verdict = (
            self.results[name].blank(len(arrays["status"])) for name in ("sali", "verdict")
        )
        sali[sound], verdict[sound] = self._classifier.classify(select(values, sound), second)
        return arrays | {"sali": sali, "verdict": verdict}

    def cell(self, recipe: Recipe, values: Values, integrator: Integrator) -> Cell:
        """Without a verdict, which takes far longer."""
        indicators = self._indicators if recipe.compares else self._without_margins
        return indicators.cell(recipe, values, integrator, self._names, self._may_settle)

    @functools.cached_property
    def _without_margins(self) -> Indicators:
        """The end of a block costs as much as fifty iterations, and changes no result."""
        if self.starts.system.is_discrete and self.is_average and not self._may_settle:
            return self._following(keeps_blocks=False)
        return self._indicators

    @functools.cached_property
    def _may_settle(self) -> bool:
        some = self.starts.some(16)
        return self._is_long_time and can_settle(self.starts.system, some, self.integration)

    def statistics(self, tile: Tile, arrays: Arrays) -> TileStatistics:
        statistics = super().statistics(tile, arrays)
        statistics.counts["collapsed"] = np.asarray(np.isneginf(arrays["exponent"]).sum())
        if self._may_settle:
            statistics.counts["settled"] = np.asarray(np.isfinite(arrays["settle_time"]).sum())
        return statistics

    @property
    def outcomes(self) -> Outcomes | None:
        if not self.classify_time:
            return None
        names = "chaotic", "regular", "undecided"
        return Outcomes(self.starts, names, self._outcome_of, has_undecided=True)

    def _outcome_of(self, arrays: Arrays) -> NDArray[np.integer]:
        order = Verdict.CHAOTIC, Verdict.REGULAR, Verdict.NOT_YET_CONVERGED, Verdict.NO_VERDICT
        return np.asarray(np.argsort(order)[arrays["verdict"]])

    def findings(self, statistics: TileStatistics) -> Summary:
        warnings = []
        known = has_answer(statistics.sample["status"])
        summary: Summary = {
            "min_exponent": statistics.extremes["exponent"][0],
            "max_exponent": statistics.extremes["exponent"][1],
            "start_vector": self.vector,
            "is_long_time": self._is_long_time,
            "collapsed": statistics.counts["collapsed"],
        }
        if self._may_settle and statistics.counts["settled"]:
            summary["settled_late"] = statistics.counts["settled"]
            summary["max_settle_time"] = statistics.extremes["settle_time"][1]
        for name in self._indicators.names:
            summary[f"min_{name}"], summary[f"max_{name}"] = statistics.extremes[name]
        if (
            "descriptor" in statistics.sample
            and np.isnan(statistics.sample["descriptor"][known]).any()
        ):
            warnings.append("Some cells have no descriptor, since they fail when run backwards.")
        summary["warnings"] = warnings
        if outcomes := self.outcomes:
            summary = joined(summary, self._classifier.summarise(statistics))
            summary["chaotic_fraction_error"] = outcomes.shares(statistics).errors[0]
        return summary

    def summarise(self, statistics: TileStatistics) -> Summary:
        summary = super().summarise(statistics)
        if self.classify_time:
            fractions = summary["converged_fraction"], summary["verdicts_converged_fraction"]
            summary["converged_fraction"] = min(fractions)
        return summary

    @functools.cached_property
    def _classifier(self) -> Classifier:
        return Classifier(self.starts, self.integration, self.classify_time or 0)
