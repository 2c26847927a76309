"""A gait, or any periodic orbit, and its stability, at one set of parameters or along a sweep."""

import contextlib
import functools
import logging
import math
import threading
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from chaoskit.analyses.orbits.floquet import Stability
from chaoskit.analyses.walkers.continuation import Family, GaitFinder, parameters_of
from chaoskit.analyses.walkers.cycle import SAMPLES, sample_cycle
from chaoskit.analyses.walkers.gait_search import WalkFinder
from chaoskit.analyses.walkers.gaits import Gaits
from chaoskit.analyses.walkers.options import GAIT_DEFAULTS, GivenGait
from chaoskit.analyses.walkers.orbit_search import OrbitFinder
from chaoskit.analyses.walkers.stability_changes import stability_changes
from chaoskit.analyses.walkers.starts import just_after_a_strike
from chaoskit.analyses.walkers.verification import Verdicts, verify
from chaoskit.cells.analysis import Summary
from chaoskit.cells.impacts import require_strikes
from chaoskit.cells.integration import choose_integration
from chaoskit.cells.pilot import MEMBERS
from chaoskit.cells.pool import Pool
from chaoskit.cells.sampling import TIME_AXIS
from chaoskit.cells.series import Result, SeriesAnalysis
from chaoskit.errors import InputError
from chaoskit.model import START_TIME, TIME, System
from chaoskit.starts.choice import choose_starts
from chaoskit.starts.starts import Starts
from chaoskit.status import Status
from chaoskit.store.schema import Variable, combined, counter, status_variable
from chaoskit.trace.graph import symbols_in

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_NOTES = 10.0
_MOST_CELLS = 100_000
_LOOKS = 48  # of a sweep, each way from its first gait, beside those of the grid

_OF_A_GAIT = {
    "fixed_point": Variable(("state",), "state just after a strike"),
    "points": Variable(("step", "state"), "state just after a strike"),
    "step_time": Variable((), "step time", "s"),
    "step_times": Variable(("step",), "time of each step", "s"),
    "step_length": Variable((), "step length", "m"),
    "speed": Variable((), "speed", "m/s"),
    "jacobian": Variable(("state", "by_state"), "Jacobian of the map"),
    "multipliers_real": Variable(("index",), "real part"),
    "multipliers_imag": Variable(("index",), "imaginary part"),
    "eigenvectors_real": Variable(("index", "state"), "real part"),
    "eigenvectors_imag": Variable(("index", "state"), "imaginary part"),
    "spectral_radius": Variable((), "largest modulus"),
    "stable": Variable((), "whether it is stable", dtype="bool"),
    "neutral": Variable((), "whether it is neither stable nor unstable", dtype="bool"),
    "status": status_variable((), EVENT="gait", NO_SUCH_START="no_gait"),
}


def _choose_starts(model: System, given: GivenGait) -> Starts:
    require_strikes(model, "gait")
    guards = [getattr(event.trigger, "guard", TIME) for event in model.strikes]
    jumps = [e.reset[name] for e in model.strikes for name in model.states if name in e.reset]
    conditions = [event.enabled for event in model.strikes]
    is_driven = TIME in symbols_in([*model.rhs.values(), *guards, *conditions, *jumps])
    if is_driven or START_TIME.value in model.defaults:
        raise InputError(f"gait needs equations without the time, and {model.name} is driven.")
    starts = choose_starts(model, given, GAIT_DEFAULTS)
    if starts.solved or (starts.axes and starts.axes[0].name not in model.parameters):
        raise InputError("A gait has a start and an energy of its own: --x can sweep a parameter.")
    if starts.size > _MOST_CELLS:
        raise InputError(f"--grid can be at most {_MOST_CELLS:,}.")
    if model.walking and np.max(starts.values()["gamma"]) >= math.pi / 2:
        raise InputError("gamma is in radians, and must be under π/2. For degrees, write 3deg.")
    return just_after_a_strike(starts)


@contextlib.contextmanager
def _signs_of_life() -> Iterator[None]:
    """A search cannot tell how far it has come, so it only says that it goes on."""
    done = threading.Event()

    def tell() -> None:
        seconds = 0.0
        while not done.wait(_SECONDS_BETWEEN_NOTES):
            seconds += _SECONDS_BETWEEN_NOTES
            log.info(f"Still searching, after {seconds:g} s.")

    threading.Thread(target=tell, daemon=True).start()
    try:
        yield
    finally:
        done.set()


class Gait(SeriesAnalysis):
    def __init__(self, given: GivenGait) -> None:
        self.starts = starts = _choose_starts(given.system, given)
        self.period: int = given.period
        self.integration = choose_integration(
            given, replace(GAIT_DEFAULTS, t_max=10.0 * self.period)
        )
        settings = starts.settings if starts.sets_a_state else starts.settings_without_a_start
        method = {key: value for key, value in self.integration.settings.items() if key != "t_max"}
        self.settings = settings | {"period": self.period} | method

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        starts, system = self.starts, self.starts.system
        cycle = {
            s: Variable(("time",), s, system.presentation.units.get(s, "1")) for s in system.states
        }
        return combined(
            {name: Variable((name,), "state", dtype="str") for name in ("state", "by_state")},
            counter("index") | counter("step"),
            {name: replace(v, dims=(*starts.dims, *v.dims)) for name, v in _OF_A_GAIT.items()},
            starts.coordinates()[0] if starts.axes else combined(TIME_AXIS, cycle),
        )

    @property
    def nbytes(self) -> float:
        size = len(self.starts.system.states)
        return 8 * size * (self.starts.size * (3 * size + self.period + 4) + SAMPLES * self.period)

    def compute(self, pool: Pool) -> Result:
        starts, system = self.starts, self.starts.system
        finder = self._finder()
        with _signs_of_life():
            if starts.axes:
                gaits, verdicts, summary = self._sweep(finder)
            else:
                gaits = finder.find(parameters_of(system, starts.fixed), self.period)
                verdicts = Verdicts.of(finder.shooting, starts.fixed, gaits)
                summary = {"warnings": []}
            gaits, warnings = verify(gaits, verdicts, self.integration.integrator)

        arrays = self._arrays(gaits, verdicts)
        own = {name: values if starts.axes else values[0] for name, values in arrays.items()}
        pairs = {
            name: np.stack([own[f"{name}_real"], own[f"{name}_imag"]], axis=-1)
            for name in ("multipliers", "eigenvectors")
        }
        plain = "step_time", "step_length", "speed", "step_times", "spectral_radius", "stable"
        summary = {
            "period": self.period,
            "fixed_point": dict(zip(system.states, own["fixed_point"].T, strict=True)),
            **{name: own[name] for name in (*plain, "points", "jacobian")},
            "stability": verdicts.words if starts.axes else verdicts.words[0],
            **pairs,
            "residual": np.nanmax(gaits.residual),
            "relative_residual": np.nanmax(gaits.relative_residual),
            "error": np.nanmax(verdicts.error),
            "step_time_error": np.nanmax(verdicts.time_error),
            "multiplier_errors": verdicts.multiplier_errors[slice(None) if starts.axes else 0],
            **summary,
            "warnings": summary["warnings"] + warnings,
        }
        labels: dict[str, Any] = dict.fromkeys(("state", "by_state"), system.states)
        labels |= {"index": np.arange(len(system.states)), "step": np.arange(self.period)}
        if starts.axes:
            return Result(labels | own | starts.coordinates()[1], summary)
        cycle = sample_cycle(system, self.integration, starts.fixed, gaits)
        return Result(labels | own | cycle, summary)

    def _finder(self) -> GaitFinder:
        system, values = self.starts.system, self.starts.some(MEMBERS)
        if not system.walking:
            return OrbitFinder(system, self.integration, values)
        start = np.array([values[name][0] for name in system.states])
        return WalkFinder(system, self.integration, start if self.starts.sets_a_state else None)

    def _arrays(self, gaits: Gaits, verdicts: Verdicts) -> dict[str, Any]:
        """With one row for each gait."""
        values, vectors = gaits.spectrum
        time, length = gaits.times.mean(axis=1), gaits.lengths.mean(axis=1)
        return {
            "fixed_point": gaits.start,
            "points": np.roll(gaits.points, 1, axis=1),
            "step_time": time,
            "step_times": gaits.times,
            "step_length": length,
            "speed": length / time,
            "jacobian": gaits.jacobian,
            "multipliers_real": values.real,
            "multipliers_imag": values.imag,
            "eigenvectors_real": vectors.real,
            "eigenvectors_imag": vectors.imag,
            "spectral_radius": gaits.radius,
            "stable": verdicts.stability == Stability.STABLE,
            "neutral": verdicts.stability == Stability.NEUTRAL,
            "status": np.where(gaits.exists, Status.EVENT, Status.NO_SUCH_START),
        }

    def _sweep(self, finder: GaitFinder) -> tuple[Gaits, Verdicts, Summary]:
        (axis,), fixed = self.starts.axes, self.starts.fixed
        ends = np.array([axis.numbers[0], axis.numbers[-1]])
        family = Family(finder, fixed, axis.name, np.union1d(axis.centres, ends), self.period)
        values = np.union1d(np.union1d(axis.centres, ends), family.spread(_LOOKS))
        gaits = family.at(values)
        verdicts = Verdicts.of(finder.shooting, {**fixed, axis.name: values}, gaits)
        changes = stability_changes(family, values, gaits, verdicts)
        on_grid = np.searchsorted(values, axis.centres)
        gaits, verdicts = gaits[on_grid], verdicts[on_grid]
        lost = int((verdicts.stability == 0).sum())
        warning = f"Values of {axis.name} that the gait does not reach: {lost:,}."
        summary = {
            "x": axis.centres,
            "bifurcations": [asdict(change) for change in changes],
            "loses_stability_at": changes[0].value if changes else math.nan,
            "warnings": [warning] if lost else [],
        }
        return gaits, verdicts, summary
