"""The analysis `fit`: its plan, and the arrays that it stores."""

import functools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.analyses.fit import annealing, report
from chaoskit.analyses.fit.flow import Flow
from chaoskit.analyses.fit.free import Unknowns, read_free
from chaoskit.analyses.fit.options import DEFAULTS, MAX_STEPS, GivenFit
from chaoskit.analyses.fit.prediction import Forecast, forecasts
from chaoskit.analyses.fit.reading import Data, measurable
from chaoskit.analyses.fit.segments import Segments, rows_in_a_segment
from chaoskit.analyses.fit.stages import Stage
from chaoskit.cells.integration import Integration, choose_integration
from chaoskit.cells.pool import Pool
from chaoskit.cells.sampling import TIME_AXIS
from chaoskit.cells.series import Result, SeriesAnalysis
from chaoskit.engine.solver import ProgressCallback
from chaoskit.errors import InputError
from chaoskit.options.given import GivenAlongALine, GivenMethod, GivenStarts
from chaoskit.starts.choice import choose_starts
from chaoskit.starts.start_time import depends_on_time, keyed, value_key, with_start_time
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, combined, status_variable

MOST_TANGENTS = 2000
"""States, times states and free parameters."""
MOST_DERIVATIVES = 30_000_000
"""Measurements, times states and free parameters."""

_LEADS = 200
_HALFWAY = 40  # the batch at which a fit is said to be half done


class Fit(SeriesAnalysis):
    """The parameters and the motion that best explain a record."""

    def __init__(self, given: GivenFit) -> None:
        system = given.system
        if depends_on_time(system):
            system = with_start_time(system)
        starts = choose_starts(system, GivenStarts(system=system, set=given.set), DEFAULTS)
        if starts.derived:
            raise InputError("The data give the motion, so no energy or momentum can be set.")
        self.unknowns = Unknowns.of(read_free(system, given.free), starts)
        guesses = dict(zip(self.unknowns.names, self.unknowns.guesses.tolist(), strict=True))
        self.starts = replace(starts, fixed={**starts.fixed, **guesses})

        size = len(system.states) + len(guesses)
        _check_size(len(system.states) * size, MOST_TANGENTS, "states")
        self.data = Data.of(system, given, size)
        record = self.data.record
        _check_size(record.values.size * size, MOST_DERIVATIVES, "measurements")
        rows = 1 if system.is_discrete else rows_in_a_segment(record)
        self.segments = Segments.of(record, rows)
        self.integration = _integration(given, self.segments)

        method = self.integration.settings
        del method["t_max"]
        self.settings = self.data.settings | self.starts.settings
        self.settings |= {"free": self.unknowns.settings} | method

    @property
    def size_label(self) -> str:
        return str(len(self.data.record.times))

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        system = self.starts.system
        units = {"tip_x": "m", "tip_y": "m", "tip_z": "m", **system.presentation.units}
        series = ("time",)
        measured = {}
        for name in self.data.record.names:
            unit = units.get(name, "1")
            measured[f"measured_{name}"] = Variable(series, f"measured {name}", unit)
            measured[f"residual_{name}"] = Variable(series, f"{name} less the model's", unit)
            measured[f"wild_{name}"] = Variable(series, f"{name} is left out", dtype="bool")
        return combined(
            TIME_AXIS,
            {name: Variable(series, name, units.get(name, "1")) for name in system.states},
            measured,
            {
                f"data_{name}": Variable(series, f"column {name}", notes={"column": name})
                for name in self.data.columns
            },
            {
                "origin": Variable(("origin",), "start of the prediction", "s"),
                "lead": Variable(("lead",), "time ahead", "s"),
                "prediction_error": Variable(("origin", "lead"), "error, over the spread"),
                "status": status_variable(series),
            },
        )

    @property
    def nbytes(self) -> float:
        return 8 * len(self.variables) * len(self.data.record.times)

    def compute(self, pool: Pool) -> Result:
        def work(_: str, progress: ProgressCallback) -> Result:
            with ThreadPoolExecutor(pool.workers) as threads:
                return self._result(_reporting(threads.map, progress))

        (result,) = pool.map(work, {"fit": 1}, "fits")
        return result

    def _result(self, each: Callable[..., Any]) -> Result:
        system = self.starts.system
        formulas = measurable(system)
        flow = Flow.of(
            system,
            [formulas[name] for name in self.data.record.names],
            [value_key(name) for name in self.unknowns.names],
            keyed(self.starts.fixed),
            self.integration,
        )
        flow = replace(flow, each=each)
        unknowns = self.unknowns
        with np.errstate(over="ignore", invalid="ignore"):  # a trial step may be wild
            fitted = annealing.fitted(flow, self.segments, unknowns.guesses, unknowns.bounds)
            predictions = forecasts(fitted.stage)
        arrays = self._arrays(fitted.stage) | _prediction_arrays(predictions)
        return Result(arrays, report.summary(fitted, unknowns, predictions))

    def _arrays(self, stage: Stage) -> Arrays:
        system = self.starts.system
        record = self.data.record
        motion = stage.estimate.rows
        has_failed = np.isnan(motion.states[:, 0])
        arrays: Arrays = {"time": record.times}
        for name, column in zip(system.states, motion.states.T.copy(), strict=True):
            if name in system.angles and not system.is_discrete:
                column[~has_failed] = np.unwrap(column[~has_failed])
            arrays[name] = column
        residuals = -record.missed_by(motion.values)
        for column, name in enumerate(record.names):
            arrays[f"measured_{name}"] = record.values[:, column]
            arrays[f"residual_{name}"] = residuals[:, column]
            arrays[f"wild_{name}"] = stage.is_wild[:, column]
        arrays |= {f"data_{name}": column for name, column in self.data.columns.items()}
        arrays["status"] = np.where(has_failed, Status.NON_FINITE, Status.HORIZON).astype("u1")
        return arrays


def _check_size(size: int, most: int, what: str) -> None:
    if size > most:
        raise InputError(
            f"This fit is too large: its {what}, times its states and free parameters, come to "
            f"{size:,}, and {most:,} is the most."
        )


def _integration(given: GivenFit, segments: Segments) -> Integration:
    """That of one segment."""
    system = given.system
    method = vars(given.part(GivenMethod))
    span = None if system.is_discrete else max(segments.duration, given.dt or 0)
    options = GivenAlongALine(system=system, set=given.set, t_max=span, **method)
    integration = choose_integration(options, DEFAULTS)
    integrator = integration.integrator
    if integrator.max_steps and not given.max_steps:
        integration = replace(integration, integrator=replace(integrator, max_steps=MAX_STEPS))
    return integration


def _reporting(mapper: Callable[..., Any], progress: ProgressCallback) -> Callable[..., Any]:
    """`mapper`, telling of progress at each call. How many there will be is not known."""
    calls = 0

    def each(work: Callable[[int], Any], tasks: range) -> Iterable[Any]:
        nonlocal calls
        calls += 1
        progress(calls / (calls + _HALFWAY))
        results: Iterator[Any] = mapper(work, tasks) if len(tasks) > 1 else map(work, tasks)
        return results

    return each


def _prediction_arrays(found: list[Forecast]) -> Arrays:
    """Their errors at the same times ahead. With no prediction, there is one row of NaN."""
    if not found:
        nothing = np.full(1, np.nan)
        return {"origin": nothing, "lead": np.zeros(1), "prediction_error": nothing[None]}
    longest = max(forecast.leads[-1] for forecast in found)
    count = min(_LEADS, max(len(forecast.leads) for forecast in found))
    leads = np.linspace(0, longest, count)
    errors = [np.interp(leads, each.leads, each.errors, right=np.nan) for each in found]
    origins = np.array([forecast.time for forecast in found])
    return {"origin": origins, "lead": leads, "prediction_error": np.array(errors)}
