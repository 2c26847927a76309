"""A walker's periodic gait and its stability, at one set of parameters or along a sweep."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.analyses.core.base import Pool, Result, SeriesAnalysis, Summary
from chaoskit.analyses.core.convergence import adaptive
from chaoskit.analyses.core.impacts import need_strikes
from chaoskit.analyses.core.integration import Integration, choose_integration
from chaoskit.analyses.core.trajectories import Samples
from chaoskit.analyses.walkers.gait_search import Family, find, parameters_of
from chaoskit.analyses.walkers.step_map import Gaits, StepMap
from chaoskit.engine.solver import Floats, Solver
from chaoskit.errors import InputError, RunError
from chaoskit.model.events import Event, Schedule
from chaoskit.model.system import TIME
from chaoskit.numerals import Number, whole
from chaoskit.starts.axes import AxisLike
from chaoskit.starts.choice import (
    Assignments,
    GridLike,
    choose_starts,
    just_after_a_strike,
    sets_a_state,
)
from chaoskit.starts.sources import find_system
from chaoskit.starts.starts import Starts
from chaoskit.store.schema import Variable
from chaoskit.store.settings import Run
from chaoskit.store.status import Status, status_variable
from chaoskit.systems import SystemLike
from chaoskit.trace.expr import symbol
from chaoskit.trace.graph import symbols_in

Named = dict[str, tuple[Variable, Any]]

TOL = 1e-13
_CELLS, _MOST_CELLS, _LONGEST_PERIOD = 64, 100_000, 256
_SAMPLES = 200  # of each step
_MARGINAL, _ROUGH = 1e-7, 1e-6


def plan(
    *,
    system: SystemLike = "walker",
    set: Assignments | None = None,
    x: AxisLike | None = None,
    grid: GridLike | None = None,
    period: Number = 1,
    integrator: str | None = None,
    dt: Number | None = None,
    tol: Number | None = None,
    max_steps: Number | None = None,
) -> "Gait":
    """Find the gait that repeats after `period` steps, and its multipliers.

    Newton's method begins at the start values in `set`. Without any, the gait is continued from a
    known one. `x` follows it along a parameter, and locates where its stability changes. If there
    is no gait, that raises `RunError`.

    >>> chaoskit.gait(set={"gamma": 0.063}, period=2).attrs["stable"]
    """
    model = find_system(system)
    need_strikes(model, "gait")
    guards = [getattr(event.trigger, "guard", TIME) for event in model.strikes]
    jumps = [e.reset[name] for e in model.strikes for name in model.states if name in e.reset]
    if TIME in symbols_in([*model.rhs.values(), *guards, *jumps]):
        raise InputError(f"gait needs equations without the time, and {model.name} is driven.")
    starts = choose_starts(model, set, x, None, grid, cells=_CELLS)
    if starts.solved or (starts.axes and starts.axes[0].name not in model.parameters):
        raise InputError("A gait has a start and an energy of its own: --x can sweep a parameter.")
    if starts.size > _MOST_CELLS or (steps := whole(period, "--period")) > _LONGEST_PERIOD:
        raise InputError(f"--grid can be at most {_MOST_CELLS:,}, and --period {_LONGEST_PERIOD}.")
    if model.walking and np.max(starts.values()["gamma"]) >= math.pi / 2:
        raise InputError("gamma is in radians, and must be under π/2. For degrees, write 3deg.")
    integration = choose_integration(
        integrator, dt, tol, max_steps, None, default_t_max=10.0 * steps, default_tol=TOL
    )
    return Gait(just_after_a_strike(starts, set), sets_a_state(model, set), steps, integration)


class Gait(SeriesAnalysis):
    def __init__(
        self, starts: Starts, guessed: bool, period: int, integration: Integration
    ) -> None:
        self.starts, self.period, self.integration = starts, period, integration
        system, first = starts.system, starts.some(1)
        self._guess = np.array([first[s][0] for s in system.states]) if guessed else None
        settings = starts.settings if guessed else starts.settings_without_a_start
        method = {key: value for key, value in integration.settings.items() if key != "t_max"}
        self.run = Run("gait", settings | {"period": period} | method)

    @property
    def nbytes(self) -> float:
        size = len(self.starts.system.states)
        return 8 * size * (self.starts.size * (3 * size + self.period + 4) + _SAMPLES * self.period)

    def compute(self, pool: Pool) -> Result:
        starts, system = self.starts, self.starts.system
        steps = StepMap(system, self.integration.integrator)
        if starts.axes:
            gaits, more, summary = self._sweep(steps)
        else:
            gaits = find(steps, parameters_of(system, starts.fixed), self.period, self._guess)
            more, summary = self._cycle(gaits) if gaits.exists[0] else {}, {"warnings": []}
        if not gaits.exists.any():
            raise RunError(self._why_none())

        arrays = self._arrays(gaits)
        own = {name: values if starts.axes else values[0] for name, (_, values) in arrays.items()}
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
        labels = {"state": system.states, "by_state": system.states}
        named: Named = {
            n: (Variable((n,), "state", dtype="str"), list(v)) for n, v in labels.items()
        }
        for name, count in (("index", len(system.states)), ("step", self.period)):
            named[name] = Variable((name,), name, dtype="int64"), np.arange(count)
        named |= {
            n: (replace(v, dims=(*starts.dims, *v.dims)), own[n]) for n, (v, _) in arrays.items()
        }
        return Result(named | more, summary)

    def _arrays(self, gaits: Gaits) -> Named:
        """With one row for each gait."""
        (values, vectors), radius = gaits.spectrum, gaits.radius
        time, length = gaits.times.mean(axis=1), gaits.lengths.mean(axis=1)
        point, vector = "state just after a strike", ("index", "state")
        status = np.where(gaits.exists, Status.EVENT, Status.NO_SUCH_START)
        return {
            "fixed_point": (Variable(("state",), point), gaits.start),
            "points": (Variable(("step", "state"), point), np.roll(gaits.points, 1, axis=1)),
            "step_time": (Variable((), "step time", "s"), time),
            "step_times": (Variable(("step",), "time of each step", "s"), gaits.times),
            "step_length": (Variable((), "step length", "m"), length),
            "speed": (Variable((), "speed", "m/s"), length / time),
            "jacobian": (Variable(("state", "by_state"), "Jacobian of the map"), gaits.jacobian),
            "multipliers_real": (Variable(("index",), "real part"), values.real),
            "multipliers_imag": (Variable(("index",), "imaginary part"), values.imag),
            "eigenvectors_real": (Variable(vector, "real part"), vectors.real),
            "eigenvectors_imag": (Variable(vector, "imaginary part"), vectors.imag),
            "spectral_radius": (Variable((), "largest modulus"), radius),
            "stable": (Variable((), "whether it is stable", dtype="bool"), radius < 1 - _MARGINAL),
            "status": (status_variable((), EVENT="gait", NO_SUCH_START="no_gait"), status),
        }

    def _sweep(self, steps: StepMap) -> tuple[Gaits, Named, Summary]:
        (axis,), (variables, centres) = self.starts.axes, self.starts.coordinates()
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
        return gaits, {axis.name: (variables[axis.name], centres[axis.name])}, summary

    def _cycle(self, gait: Gaits) -> Named:
        """Each step is followed from its own start, to just short of its strike."""
        system, times = self.starts.system, gait.times[0]
        every = times * (1 - 1e-9) / (_SAMPLES - 1)
        samples = Samples.empty(system.states, self.period, _SAMPLES)
        sampler = Event(Schedule(0, symbol("@every")), record=tuple(system.state_symbols))
        firsts = dict(zip(system.states, np.roll(gait.points[0], 1, axis=0).T, strict=True))
        Solver(system, [sampler], self.integration.integrator).solve(
            {**self.starts.fixed, **firsts, "@every": every}, times.max(), samples.keep
        )
        clock = (np.cumsum(times) - times)[:, None] + np.outer(every, np.arange(_SAMPLES))
        arrays: Named = {"time": (Variable(("time",), "time", "s"), clock.ravel())}
        for name in system.states:
            arrays[name] = (
                Variable(("time",), name, system.units.get(name, "1")),
                samples[name].ravel(),
            )
        return arrays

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
