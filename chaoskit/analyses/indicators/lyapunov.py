"""Lyapunov exponents: the spectrum of one start, or a map of how fast a vector grows."""

import functools
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.core.base import Analysis, FlowMap, Summary, in_two_parts
from chaoskit.analyses.core.cell import Cell
from chaoskit.analyses.core.convergence import MORE_DIGITS, Check
from chaoskit.analyses.core.integration import (
    Integration,
    choose_integration,
    in_precision,
    whole_steps,
)
from chaoskit.analyses.core.sampling import choose_sampling
from chaoskit.analyses.core.tile_statistics import TileStatistics
from chaoskit.analyses.failures.diagnosis import Diagnosis
from chaoskit.analyses.indicators.benettin import Verdict
from chaoskit.analyses.indicators.classifier import Classifier, usual_wait
from chaoskit.analyses.indicators.deviation_vectors import chosen_basis
from chaoskit.analyses.indicators.indicators import Indicators, same_growth
from chaoskit.analyses.indicators.spectrum import Spectrum
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, ProgressCallback
from chaoskit.engine.wasm.recipe import Recipe
from chaoskit.errors import InputError
from chaoskit.options.declaration import Given
from chaoskit.starts.choice import asks_for_a_map, choose_starts
from chaoskit.starts.starts import Starts, Values, select
from chaoskit.status import Status, count_unanswered
from chaoskit.store.schema import Arrays, Variable, status_variable
from chaoskit.store.settings import Run

_HISTORY_SAMPLES = 1000


def plan(given: Given) -> Analysis:
    system, as_map = given.system, asks_for_a_map(given)
    starts = choose_starts(system, given, as_map=as_map)
    is_brief = as_map and not system.walking  # ten seconds are only a few steps
    integration = choose_integration(
        given, 10.0 if is_brief else 1000.0, iterations=1000 if as_map else 10_000
    )
    if given.covariant and not integration.transient:  # the vectors need time to line up
        wait = whole_steps(integration.t_max / 10, integration.integrator)
        integration = choose_integration(given.replace(transient=wait, t_max=integration.t_max), 0)
    if not given.indicator:
        given.refuse_without("--indicator", "vectors")
    integration = in_precision(integration, starts)
    precision = integration.integrator.precision
    if precision.is_rough and (given.classify or not as_map):
        raise InputError(f"--precision {precision.name} is for maps, and too coarse for a verdict.")
    if not given.classify:
        given.refuse_without("--classify", "classify_time")
    states = len(system.states)
    count = given.count or (1 if as_map else states)
    if count > states:
        raise InputError(f"--count is {count}, but {system.name} has {states} exponents.")
    if as_map:
        given.refuse_with("a map, which has no history", "sample_dt", "covariant")
        return LyapunovMap(starts, integration, count, not given.no_shortcuts, given)

    given.refuse_without("--grid or another kind of map", "classify", "no_shortcuts")
    sampling = choose_sampling(given.sample_dt, integration, integration.t_max / _HISTORY_SAMPLES)
    return Spectrum(starts, integration, sampling, count, given)


class LyapunovMap(FlowMap):
    has_undecided = counts_outcomes = True

    def __init__(
        self,
        starts: Starts,
        integration: Integration,
        count: int,
        shortcuts: bool,
        given: Given | None = None,
    ) -> None:
        # An odd flow has the same Jacobian at opposite states, so the map mirrors.
        super().__init__(starts, integration, shortcuts)
        self._is_usual_wait = bool(given and given.classify and not given.classify_time)
        classify_time = given.classify_time if given else None
        if self._is_usual_wait:
            classify_time = usual_wait(starts, integration)
        if classify_time and classify_time > 1e300 * integration.integrator.tick:
            raise InputError("--classify-time is more steps than can be counted: lower it.")
        self.classify_time: float | None = classify_time
        self.outcomes = ("chaotic", "regular", "undecided") if classify_time else ()
        options = {"classify": True, "classify_time": classify_time} if classify_time else {}
        options |= {"count": count} if count > 1 else {}
        options |= integration.settings | {"no_shortcuts": not shortcuts}
        self.settings = starts.settings | options
        basis, chosen = chosen_basis(starts.system, given)
        self.settings |= chosen
        self.vector = basis[0].tolist()
        self._indicators = Indicators(
            starts.system, integration, chosen.get("indicator", ()), basis, count
        )
        self._names = ["exponent", *(f"exponent_{rank}" for rank in range(2, count + 1))]

    @property
    def has_changed_since_0_1(self) -> bool:
        return bool(self.classify_time) or super().has_changed_since_0_1

    @property
    def run_in_0_1(self) -> Run:
        if not self._is_usual_wait:
            return self.run
        wait = max(200.0 if self.starts.system.joints else 2000.0, self.integration.t_max)
        return Run(self.run.kind, {**self.run.settings, "classify_time": wait})

    @property
    def diagnosis(self) -> Diagnosis:
        followed = self._indicators
        return Diagnosis(self.starts.system, self.integration, followed.system, followed.events)

    @property
    def results(self) -> Mapping[str, Variable]:
        dims, notes = self.starts.dims, {"start_vector": self.vector}
        results = {"exponent": Variable(dims, "growth rate of one vector", "1/s", notes=notes)}
        results |= {name: Variable(dims, name.replace("_", " "), "1/s") for name in self._names[1:]}
        results |= self._indicators.variables(dims)
        if self.classify_time:
            flags = {verdict.value: verdict.name.lower() for verdict in Verdict}
            results["sali"] = Variable(dims, "smaller alignment index")
            results["verdict"] = Variable(dims, "kind of motion", dtype="u1", flags=flags)
        return results | {"status": status_variable(dims)}

    def solve(self, values: Values, progress: ProgressCallback | None = None) -> Arrays:
        integration = self.integration
        if not self.classify_time:
            return self.exponents(values, integration.integrator, progress)
        first, second = in_two_parts(
            progress, integration.t_max / (integration.t_max + self.classify_time)
        )
        arrays = self.exponents(values, integration.integrator, first)
        # A cell that goes wrong only after its exponent is known keeps that, and gets no verdict.
        sound = np.flatnonzero(arrays["status"] == Status.HORIZON)
        sali, verdict = (
            self.results[name].blank(len(arrays["status"])) for name in ("sali", "verdict")
        )
        sali[sound], verdict[sound] = self._classifier.classify(select(values, sound), second)
        return arrays | {"sali": sali, "verdict": verdict}

    def traced(self, recipe: Recipe, values: Values, integrator: Integrator) -> Cell:
        """Without a verdict, which takes a thousand times as long."""
        return self._indicators.traced(recipe, values, integrator, self._names)

    def outcome_of(self, arrays: Arrays) -> NDArray[np.integer]:
        order = Verdict.CHAOTIC, Verdict.REGULAR, Verdict.NOT_YET_CONVERGED, Verdict.NO_VERDICT
        return np.asarray(np.argsort(order)[arrays["verdict"]])

    def summarise(self, statistics: TileStatistics) -> Summary:
        counts = statistics.counts["status"]
        cells, _, unanswered = statistics.answered("exponent")
        values, known = self.starts.values(cells), ~np.isnan(statistics.sample["exponent"])

        def spectra(arrays: Arrays) -> Floats:
            return np.column_stack(
                [arrays[name] for name in (*self._names, *self._indicators.names)]
            )

        check = Check(
            self.integration,
            lambda integrator: spectra(self.exponents(values, integrator, None)),
            self._agree,
            more_digits=MORE_DIGITS,
        )
        fraction, warnings = check.run(spectra(statistics.sample)[known], unanswered)
        summary: Summary = {
            "cells": self.starts.size,
            **count_unanswered(counts),
            "min_exponent": statistics.extremes["exponent"][0],
            "max_exponent": statistics.extremes["exponent"][1],
            "start_vector": self.vector,
            "converged_fraction": fraction,
            "checked": len(cells) + unanswered,
        }
        for name in self._indicators.names:
            summary[f"min_{name}"], summary[f"max_{name}"] = statistics.extremes[name]
        if (
            "descriptor" in statistics.sample
            and np.isnan(statistics.sample["descriptor"][known]).any()
        ):
            warnings.append("Some cells have no descriptor, since they fail when run backwards.")
        if self.classify_time:
            summary |= self._classifier.summarise(statistics)
            summary["chaotic_fraction_error"] = self.shares(statistics).errors[0]
            summary["converged_fraction"] = min(fraction, summary["verdicts_converged_fraction"])
            warnings += summary.pop("warnings")
        return summary | {"warnings": self.failures(statistics) + warnings}

    def _agree(self, ours: Floats, truth: Floats, _: Integrator) -> NDArray[np.bool_]:
        count, t_max = len(self._names), self.integration.t_max
        rates = ours[:, :count] * t_max, truth[:, :count] * t_max
        agreed = same_growth(*rates, self.integration, rates[1][:, :1]).all(axis=1)
        for column, name in enumerate(self._indicators.names, count):
            agreed &= self._indicators.agree(name, ours[:, column], truth[:, column])
        return np.asarray(agreed)

    def exponents(
        self, values: Values, integrator: Integrator, progress: ProgressCallback | None
    ) -> Arrays:
        rates, arrays = self._indicators.solve(values, integrator, progress)
        return dict(zip(self._names, rates, strict=True)) | arrays

    @functools.cached_property
    def _classifier(self) -> Classifier:
        return Classifier(self.starts, self.integration, self.classify_time or 0)
