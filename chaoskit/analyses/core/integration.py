"""Reads the options that say how to integrate, for how long, and when to take samples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.integrator import Integrator
from chaoskit.engine.methods import METHODS
from chaoskit.engine.solver import Solver
from chaoskit.errors import InputError
from chaoskit.kernels.precision import FLOAT64
from chaoskit.model.events import Event, Schedule
from chaoskit.model.system import System
from chaoskit.numerals import spell
from chaoskit.options.declaration import Given
from chaoskit.store.schema import Variable

DEFAULT_METHOD = "dop853"
DEFAULT_DT = 0.01
DEFAULT_TOL = 1e-9
TRAJECTORY_TOL = 1e-12
"""The default where a result is a few trajectories, which are cheap and are read point by point."""

_LOOSEST_TOL = 0.1
_MOST_FIXED_STEPS = 10**10


TIME_AXIS = {"time": Variable(("time",), "time", "s")}

Device = Callable[[System, Sequence[Event], Integrator], Solver]
"""Where trajectories are computed. It is no part of a run's identity."""

CPU: Device = Solver


@dataclass(frozen=True)
class Integration:
    integrator: Integrator
    t_max: float
    transient: float = 0.0
    """Time that is discarded first. `t_max` is counted from its end."""
    device: Device = CPU

    def solver(self, system: System, events: Sequence[Event] = ()) -> Solver:
        """Every analysis gets its solvers here, so that none has a say in where they run."""
        return self.device(system, events, self.integrator)

    @property
    def end(self) -> float:
        return self.transient + self.t_max

    @property
    def settings(self) -> dict[str, Any]:
        method = self.integrator
        settings = {
            "t_max": self.t_max,
            "transient": self.transient or None,
            "integrator": method.name,
            "dt": method.dt,
            "tol": method.tol,
            "max_steps": method.max_steps,
            "precision": None if method.precision is FLOAT64 else method.precision.name,
        }
        return {key: value for key, value in settings.items() if value is not None}


def step_budget(duration: float) -> int:
    return round(10_000 * min(max(duration, 10), 1e11))


def choose_integration(given: Given, t_max: float, tol: float = DEFAULT_TOL) -> Integration:
    """`t_max` and `tol` are the command's defaults."""
    name = given.get("integrator") or ("rk4" if given.get("dt") else DEFAULT_METHOD)
    horizon, wait = given.get("t_max") or t_max, given.get("transient") or 0.0
    if METHODS[name].adaptive:
        integrator = _adaptive(name, given, tol, wait + horizon)
    else:
        integrator = _fixed(name, given, horizon, wait + horizon)
        horizon = given.get("t_max") or _whole_steps(horizon, integrator)
    return Integration(integrator, horizon, wait, CPU)


def _adaptive(name: str, given: Given, usual_tol: float, end: float) -> Integrator:
    given.refuse_with(f"{name}, which picks its own steps by --tol", "dt")
    tol, tightest = given.get("tol") or usual_tol, FLOAT64.tightest_tol
    if not tightest <= tol <= _LOOSEST_TOL:
        raise InputError(f"--tol must be from {tightest} to {_LOOSEST_TOL}, not {spell(tol)}.")
    return Integrator(name, tol=tol, max_steps=given.get("max_steps") or step_budget(end))


def _fixed(name: str, given: Given, horizon: float, end: float) -> Integrator:
    given.refuse_with(f"{name}, whose step is fixed by --dt", "tol", "max_steps")
    step = given.get("dt") or DEFAULT_DT
    if step > horizon:
        raise InputError(f"--dt {spell(step)} is longer than the whole run of {spell(horizon)}.")
    if end / step > _MOST_FIXED_STEPS:
        raise InputError(
            f"--dt {spell(step)} needs {end / step:.3g} steps for each trajectory, and "
            f"{_MOST_FIXED_STEPS:.0e} is the most. Raise --dt, or lower --t-max."
        )
    return Integrator(name, dt=step)


@dataclass(frozen=True)
class Sampling:
    first: float
    every: float
    count: int

    @classmethod
    def over(cls, first: float, every: float, duration: float) -> "Sampling":
        return cls(first, every, math.floor(min(duration / every * (1 + 1e-12), 1e18)) + 1)

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.first, self.every)

    @property
    def times(self) -> NDArray[np.float64]:
        """Rounded, so that a time such as 8.47 can be looked up as it is written."""
        times: NDArray[np.float64] = (
            self.first + np.arange(self.count, dtype=np.float64) * self.every
        )
        return np.round(times, min(13 - math.floor(math.log10(times[-1])), 22))


def choose_sampling(every: float | None, integration: Integration, default: float) -> Sampling:
    t_max = integration.t_max
    if every is None:
        every = min(_whole_steps(default, integration.integrator), t_max)
    elif every > t_max:
        raise InputError(
            f"--sample-dt {spell(every)} is longer than the whole run of {spell(t_max)}."
        )
    return Sampling.over(integration.transient, every, t_max)


def _whole_steps(time: float, integrator: Integrator) -> float:
    """A default time, moved to the nearest whole number of fixed steps."""
    ticks = integrator.ticks(time)
    if integrator.dt is None or ticks == round(ticks):
        return time
    return float(f"{max(1, round(ticks)) * integrator.dt:.15g}")
