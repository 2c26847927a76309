"""Reads the options that say how to integrate, for how long, and when to take samples."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.integrator import Integrator
from chaoskit.engine.methods import METHODS
from chaoskit.errors import InputError, refuse_with, unknown
from chaoskit.model.events import Schedule
from chaoskit.numerals import Number, number, positive, spell, whole
from chaoskit.store.schema import Variable

DEFAULT_METHOD, DEFAULT_TOL, DEFAULT_DT = "dop853", 1e-9, 0.01
TRAJECTORY_TOL = 1e-12
"""The default where a result is a few trajectories, which are cheap and are read point by point."""

_TIGHTEST_TOL, _LOOSEST_TOL = 1e-15, 0.1
_MOST_FIXED_STEPS = 10**10


@dataclass(frozen=True)
class Integration:
    integrator: Integrator
    t_max: float
    transient: float = 0.0
    """Time that is discarded first. `t_max` is counted from its end."""

    @property
    def end(self) -> float:
        return self.transient + self.t_max

    @property
    def settings(self) -> dict[str, Any]:
        options = {key: v for key, v in asdict(self.integrator).items() if v is not None}
        times = {"t_max": self.t_max} | ({"transient": self.transient} if self.transient else {})
        return {**times, "integrator": options.pop("name"), **options}


def choose_method(name: str) -> str:
    if str(name).lower() not in METHODS:
        raise unknown("integrator", str(name), METHODS)
    return name.lower()


def step_budget(duration: float) -> int:
    return round(10_000 * min(max(duration, 10), 1e11))


def choose_integration(
    name: str | None,
    dt: Number | None,
    tol: Number | None,
    max_steps: Number | None,
    t_max: Number | None,
    transient: Number | None = None,
    *,
    default_t_max: float,
    default_tol: float = DEFAULT_TOL,
) -> Integration:
    name = choose_method(name or (DEFAULT_METHOD if dt is None else "rk4"))
    horizon = default_t_max if t_max is None else positive(t_max, "--t-max")
    if (wait := 0.0 if transient is None else number(transient, "--transient")) < 0:
        raise InputError(f"--transient must not be negative, but is {transient}.")

    if METHODS[name].adaptive:
        refuse_with(f"{name}, which picks its own steps by --tol", dt=dt)
        tolerance = default_tol if tol is None else positive(tol, "--tol")
        if not _TIGHTEST_TOL <= tolerance <= _LOOSEST_TOL:
            raise InputError(f"--tol must be from {_TIGHTEST_TOL} to {_LOOSEST_TOL}, not {tol}.")
        most = step_budget(wait + horizon) if max_steps is None else whole(max_steps, "--max-steps")
        return Integration(Integrator(name, tol=tolerance, max_steps=most), horizon, wait)

    refuse_with(f"{name}, whose step is fixed by --dt", tol=tol, max_steps=max_steps)
    step = DEFAULT_DT if dt is None else positive(dt, "--dt")
    if step > horizon:
        raise InputError(f"--dt {spell(step)} is longer than the whole run of {spell(horizon)}.")
    if (steps := (wait + horizon) / step) > _MOST_FIXED_STEPS:
        raise InputError(
            f"--dt {spell(step)} needs {steps:.3g} steps for each trajectory, and "
            f"{_MOST_FIXED_STEPS:.0e} is the most. Raise --dt, or lower --t-max."
        )
    integrator = Integrator(name, dt=step)
    horizon = _whole_steps(horizon, integrator) if t_max is None else horizon
    return Integration(integrator, horizon, wait)


@dataclass(frozen=True)
class Sampling:
    first: float
    every: float
    count: int

    VARIABLE = Variable(("time",), "time", "s")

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


def choose_sampling(sample_dt: Number | None, integration: Integration, default: float) -> Sampling:
    t_max = integration.t_max
    if sample_dt is None:
        every = min(_whole_steps(default, integration.integrator), t_max)
    elif (every := positive(sample_dt, "--sample-dt")) > t_max:
        raise InputError(f"--sample-dt {sample_dt} is longer than the whole run of {spell(t_max)}.")
    return Sampling.over(integration.transient, every, t_max)


def _whole_steps(time: float, integrator: Integrator) -> float:
    """A default time, moved to the nearest whole number of fixed steps."""
    ticks = integrator.ticks(time)
    if integrator.dt is None or ticks == round(ticks):
        return time
    return float(f"{max(1, round(ticks)) * integrator.dt:.15g}")
