"""A walker's periodic gait and its stability, at one set of parameters or along a sweep."""

import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.analyses.core.base import Pool, Result, SeriesAnalysis, Summary
from chaoskit.analyses.core.convergence import adaptive
from chaoskit.analyses.core.impacts import require_strikes
from chaoskit.analyses.core.integration import choose_integration
from chaoskit.analyses.core.sampling import TIME_AXIS, Samples
from chaoskit.analyses.walkers.gait_search import Family, find, parameters_of
from chaoskit.analyses.walkers.starts import just_after_a_strike
from chaoskit.analyses.walkers.step_map import Gaits, StepMap
from chaoskit.engine.solver import Floats
from chaoskit.errors import InputError, RunError
from chaoskit.model import TIME, Event, Schedule, System
from chaoskit.options.declaration import Given
from chaoskit.starts.choice import choose_starts
from chaoskit.starts.starts import Starts
from chaoskit.status import Status
from chaoskit.store.schema import Variable, combined, counter, status_variable
from chaoskit.trace.expr import symbol
from chaoskit.trace.graph import symbols_in

TOL = 1e-13
_CELLS = 64
_MOST_CELLS = 100_000
_SAMPLES = 200  # of each step
_MARGINAL = 1e-7  # how near the unit circle a multiplier counts as on it
_ROUGH = 1e-6  # an error in the fixed point that is worth a warning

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
    "status": status_variable((), EVENT="gait", NO_SUCH_START="no_gait"),
}


def _choose_starts(model: System, given: Given) -> Starts:
    require_strikes(model, "gait")
    guards = [getattr(event.trigger, "guard", TIME) for event in model.strikes]
    jumps = [e.reset[name] for e in model.strikes for name in model.states if name in e.reset]
    if TIME in symbols_in([*model.rhs.values(), *guards, *jumps]):
        raise InputError(f"gait needs equations without the time, and {model.name} is driven.")
    starts = choose_starts(model, given, cells=_CELLS)
    if starts.solved or (starts.axes and starts.axes[0].name not in model.parameters):
        raise InputError("A gait has a start and an energy of its own: --x can sweep a parameter.")
    if starts.size > _MOST_CELLS:
        raise InputError(f"--grid can be at most {_MOST_CELLS:,}.")
    if model.walking and np.max(starts.values()["gamma"]) >= math.pi / 2:
        raise InputError("gamma is in radians, and must be under π/2. For degrees, write 3deg.")
    return just_after_a_strike(starts)


class Gait(SeriesAnalysis):
    def __init__(self, given: Given) -> None:
        self.starts = starts = _choose_starts(given.system, given)
        self.period: int = given.period
        self.integration = choose_integration(given, t_max=10.0 * self.period, tol=TOL)
        first, guessed = starts.some(1), starts.sets_a_state
        self._guess = np.array([first[s][0] for s in starts.system.states]) if guessed else None
        settings = starts.settings if guessed else starts.settings_without_a_start
        method = {key: value for key, value in self.integration.settings.items() if key != "t_max"}
        self.settings = settings | {"period": self.period} | method

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        starts, system = self.starts, self.starts.system
        cycle = {s: Variable(("time",), s, system.units.get(s, "1")) for s in system.states}
        return combined(
            {name: Variable((name,), "state", dtype="str") for name in ("state", "by_state")},
            counter("index") | counter("step"),
            {name: replace(v, dims=(*starts.dims, *v.dims)) for name, v in _OF_A_GAIT.items()},
            starts.coordinates()[0] if starts.axes else combined(TIME_AXIS, cycle),
        )

    @property
    def nbytes(self) -> float:
        size = len(self.starts.system.states)
        return 8 * size * (self.starts.size * (3 * size + self.period + 4) + _SAMPLES * self.period)

    def compute(self, pool: Pool) -> Result:
        starts, system = self.starts, self.starts.system
        steps = StepMap(system, self.integration)
        if starts.axes:
            gaits, summary = self._sweep(steps)
        else:
            gaits = find(steps, parameters_of(system, starts.fixed), self.period, self._guess)
            summary = {"warnings": []}
        if not gaits.exists.any():
            raise RunError(self._why_none())

        arrays = self._arrays(gaits)
        own = {name: values if starts.axes else values[0] for name, values in arrays.items()}
        pairs = {
            name: np.stack([own[f"{name}_real"], own[f"{name}_imag"]], axis=-1)
            for name in ("multipliers", "eigenvectors")
        }
        plain = "step_time", "step_length", "speed", "step_times", "spectral_radius", "stable"
        error, warnings = self._error(steps, gaits)
        summary = {
            "period": self.period,
            "fixed_point": dict(zip(system.states, own["fixed_point"].T, strict=True)),
            **{name: own[name] for name in (*plain, "points", "jacobian")},
            **pairs,
            "residual": np.nanmax(gaits.residual),
            "error": error,
            **summary,
            "warnings": summary["warnings"] + warnings,
        }
        labels: dict[str, Any] = dict.fromkeys(("state", "by_state"), system.states)
        labels |= {"index": np.arange(len(system.states)), "step": np.arange(self.period)}
        more = starts.coordinates()[1] if starts.axes else self._cycle(gaits)
        return Result(labels | own | more, summary)

    def _arrays(self, gaits: Gaits) -> dict[str, Any]:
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
            "stable": gaits.radius < 1 - _MARGINAL,
            "status": np.where(gaits.exists, Status.EVENT, Status.NO_SUCH_START),
        }

    def _sweep(self, steps: StepMap) -> tuple[Gaits, Summary]:
        (axis,) = self.starts.axes
        values = np.unique([*axis.centres, axis.numbers[0], axis.numbers[-1]])
        family = Family(steps, self.starts.fixed, axis.name, values, self.period, self._guess)
        gaits = family.at(values)
        stable, changes = gaits.radius < 1, []
        for i in np.flatnonzero((stable[:-1] != stable[1:]) & gaits.exists[:-1] & gaits.exists[1:]):
            value, multiplier = family.threshold(values[i], values[i + 1])
            kind = (
                "torus" if multiplier.imag else "fold" if multiplier.real > 0 else "period doubling"
            )
            changes.append({"value": value, "kind": kind, "stable_below": bool(stable[i])})
        gaits = gaits[np.isin(values, axis.centres)]
        lost = int((~gaits.exists).sum())
        warning = f"Values of {axis.name} that the gait does not reach: {lost:,}."
        summary = {
            "x": axis.centres,
            "bifurcations": changes,
            "loses_stability_at": next((each["value"] for each in changes), math.nan),
            "warnings": [warning] if lost else [],
        }
        return gaits, summary

    def _cycle(self, gait: Gaits) -> dict[str, Any]:
        """Each step is followed from its own start, to just short of its strike."""
        system, times = self.starts.system, gait.times[0]
        every = times * (1 - 1e-9) / (_SAMPLES - 1)
        samples = Samples.empty(system.states, self.period, _SAMPLES)
        sampler = Event(Schedule(0, symbol("@every")), record=tuple(system.state_symbols))
        firsts = dict(zip(system.states, np.roll(gait.points[0], 1, axis=0).T, strict=True))
        self.integration.solver(system, [sampler]).solve(
            {**self.starts.fixed, **firsts, "@every": every}, times.max(), samples.keep
        )
        clock = (np.cumsum(times) - times)[:, None] + np.outer(every, np.arange(_SAMPLES))
        return {"time": clock.ravel(), **{name: samples[name].ravel() for name in system.states}}

    def _error(self, steps: StepMap, gaits: Gaits) -> tuple[float, list[str]]:
        """How far the fixed points move under a tighter tolerance, by one step of Newton's."""
        tighter = adaptive(
            self.integration, max(min(self.integration.integrator.tol or 1, 1e-9) / 100, 1e-16)
        )
        values, warnings = self.starts.values(), []
        again = steps(
            {n: values[n] for n in steps.system.parameters}, gaits.start, self.period, tighter
        )
        again = again[again.exists] if again.exists.any() else gaits.blank(0)
        inverse = np.linalg.pinv(np.eye(again.start.shape[1]) - again.jacobian, rtol=1e-6)
        moves: Floats = inverse @ (again.points[:, -1] - again.start)[..., None]
        if not (error := float(np.abs(moves).max()) if moves.size else math.inf) < _ROUGH:
            remedy = "--tol" if self.integration.integrator.tol else "--dt"
            warnings.append(f"A tighter run moves the fixed point by {error:.1e}. Lower {remedy}.")
        if (np.abs(gaits.radius - 1) <= _MARGINAL).any():
            warnings.append("A multiplier lies on the unit circle, so the gait is only neutral.")
        return error, warnings

    def _why_none(self) -> str:
        what = "no gait" + (f" of period {self.period}" if self.period > 1 else "")
        if self._guess is not None:
            return f"Newton's method found {what} from that start. Leave it out, or try another."
        if self.starts.system.walking and np.max(self.starts.values()["gamma"]) <= 0:
            return "There is no gait unless gamma is positive: every strike loses energy."
        where = "anywhere in that range" if self.starts.axes else "at these parameters"
        if self.period > 1:
            return f"There is {what} to be found {where}. `chaoskit bifurcation` shows the periods."
        return f"There is {what} to be found {where}, by continuation or from scattered guesses."
