"""Reads the options that say how to integrate: the method, its precision, and for how long."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chaoskit.engine.devices import CPU, Device
from chaoskit.engine.integrator import ITERATING, Integrator
from chaoskit.engine.methods import METHODS
from chaoskit.engine.solver import Solver
from chaoskit.errors import InputError
from chaoskit.kernels.precision import DOUBLE_DOUBLE, FLOAT64, Precision
from chaoskit.model import Event, System
from chaoskit.numerals import spell
from chaoskit.options.declaration import Given, flag_of
from chaoskit.starts.energy_surface import ENERGY
from chaoskit.starts.starts import Starts

DEFAULT_METHOD, METHOD_PAST_FLOAT64 = "dop853", "gbs"
DEFAULT_DT = 0.01
DEFAULT_TOL = 1e-9
TRAJECTORY_TOL = 1e-12
"""The default where a result is a few trajectories, which are cheap and are read point by point."""

_LOOSEST_TOL = 0.1
_LOOSEST_PAST_FLOAT64 = 1e-16  # or that method's steps are so long that they hide crossings
_MOST_FIXED_STEPS = 10**10
_FEWEST_STEPS = 10**6


@dataclass(frozen=True)
class Integration:
    integrator: Integrator
    t_max: float
    transient: float = 0.0
    """Time that is discarded first. `t_max` is counted from its end."""
    device: Device = CPU
    is_tame: bool = True
    """As the system is. If not, a check takes more care."""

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
            "max_dt": method.max_dt,
            "precision": None if method.precision is FLOAT64 else method.precision.name,
        }
        if method.iterates:
            settings |= {"integrator": None, "dt": None}
        return {key: value for key, value in settings.items() if value is not None}


def step_budget(duration: float) -> int:
    return round(10_000 * min(max(duration, 10), 1e11))


def default_max_steps(duration: float, is_tame: bool, max_dt: float | None) -> int:
    """The default of --max-steps. Steps that only `max_dt` forces do not count against it."""
    steps = step_budget(duration)
    if not is_tame:  # The time unit is unknown, so allow many steps.
        steps = max(steps, _FEWEST_STEPS)
    if max_dt:
        steps += math.ceil(duration / max_dt)
    return steps


def choose_integration(
    given: Given, t_max: float, tol: float = DEFAULT_TOL, iterations: int = 1000
) -> Integration:
    """`t_max` and `tol` are the command's defaults, and `iterations` its default for a map."""
    precision: Precision = given.get("precision") or FLOAT64
    if getattr(given.get("system"), "is_discrete", False):
        return _iterating(given, iterations, precision)
    usual = method_for(given.get("tol") or precision.usual_tol or tol, precision)
    name = given.get("integrator") or ("rk4" if given.get("dt") else usual)
    horizon, wait = given.get("t_max") or t_max, given.get("transient") or 0.0
    is_tame = getattr(given.get("system"), "is_tame", True)
    if METHODS[name].adaptive:
        integrator = _adaptive(name, given, tol, wait + horizon, precision, is_tame)
    else:
        integrator = replace(_fixed(name, given, horizon, wait + horizon), precision=precision)
        horizon = given.get("t_max") or whole_steps(horizon, integrator)
    return Integration(integrator, horizon, wait, given.get("device") or CPU, is_tame)


def method_for(tol: float, precision: Precision) -> str:
    is_past = precision.is_paired and tol <= _LOOSEST_PAST_FLOAT64
    return METHOD_PAST_FLOAT64 if is_past else DEFAULT_METHOD


def _iterating(given: Given, usual: int, precision: Precision) -> Integration:
    reason = f"{given.system.name}, which is a discrete map"
    given.refuse_with(reason, "integrator", "dt", "tol", "max_steps", "max_dt")
    for name in ("t_max", "transient", "sample_dt", "classify_time", "period"):
        if (count := given.get(name)) and not (
            count == round(count) and count <= _MOST_FIXED_STEPS
        ):
            raise InputError(
                f"With {reason}, {flag_of(name)} counts iterations: it must be a whole number up "
                f"to {_MOST_FIXED_STEPS:.0e}, not {spell(count)}."
            )
    horizon, wait = float(given.get("t_max") or usual), given.get("transient") or 0.0
    integrator = replace(ITERATING, precision=precision)
    return Integration(integrator, horizon, wait, given.get("device") or CPU)


def _adaptive(
    name: str, given: Given, usual_tol: float, end: float, precision: Precision, is_tame: bool
) -> Integrator:
    given.refuse_with(f"{name}, which picks its own steps by --tol", "dt")
    if METHODS[name].needs_pairs or precision.is_rough:
        usual_tol = precision.usual_tol or usual_tol
    _check_tolerance(tol := given.get("tol") or usual_tol, name, precision, given)
    if (max_dt := given.get("max_dt")) and end / max_dt > _MOST_FIXED_STEPS:
        raise _too_short("--max-dt", max_dt, end)
    steps = given.get("max_steps") or default_max_steps(end, is_tame, max_dt)
    return Integrator(name, tol=tol, max_steps=steps, precision=precision, max_dt=max_dt)


def _check_tolerance(tol: float, method: str, precision: Precision, given: Given) -> None:
    least, most, whose, hint = FLOAT64.tightest_tol, _LOOSEST_TOL, "", ""
    if METHODS[method].needs_pairs:
        if not precision.is_paired:
            only = "" if hasattr(given, "precision") else ", which this command does not take"
            raise InputError(f"{method} is for --precision {DOUBLE_DOUBLE.name}{only}.")
        least, most, whose = precision.tightest_tol, _LOOSEST_PAST_FLOAT64, f"With {method}, "
    elif precision.is_rough and tol < precision.tightest_tol:
        least = precision.tightest_tol
        raise InputError(f"In {precision.name}, --tol can be no less than {spell(least)}.")
    elif tol < least and precision.is_paired:
        whose, hint = f"With {method}, ", f" Past that, use --integrator {METHOD_PAST_FLOAT64}."
    elif tol < least and hasattr(given, "precision"):
        hint = f" Past that, add --precision {DOUBLE_DOUBLE.name}."
    if not least <= tol <= most:
        raise InputError(f"{whose}--tol must be from {least} to {most}, not {spell(tol)}.{hint}")


def _fixed(name: str, given: Given, horizon: float, end: float) -> Integrator:
    given.refuse_with(f"{name}, whose step is fixed by --dt", "tol", "max_steps", "max_dt")
    step = given.get("dt") or DEFAULT_DT
    if step > horizon:
        raise InputError(f"--dt {spell(step)} is longer than the whole run of {spell(horizon)}.")
    if end / step > _MOST_FIXED_STEPS:
        raise _too_short("--dt", step, end)
    return Integrator(name, dt=step)


def _too_short(option: str, step: float, end: float) -> InputError:
    return InputError(
        f"{option} {spell(step)} needs {end / step:.3g} steps for each trajectory, and "
        f"{_MOST_FIXED_STEPS:.0e} is the most. Raise {option}, or lower --t-max."
    )


def whole_steps(time: float, integrator: Integrator) -> float:
    """A default time, moved to the nearest whole number of fixed steps."""
    ticks = integrator.ticks(time)
    if integrator.dt is None or ticks == round(ticks):
        return time
    return float(f"{max(1, round(ticks)) * integrator.dt:.15g}")


def in_precision(integration: Integration, starts: Starts) -> Integration:
    """For a map, which may be in float32. Raises if that cannot hold it."""
    integrator, precision = integration.integrator, integration.integrator.precision
    if not precision.is_rough:
        return integration
    if integrator.method.symplectic or starts.system.events:
        what = "systems with events" if starts.system.events else integrator.name
        raise InputError(f"--precision {precision.name} is too coarse for {what}.")
    if integrator.max_steps:
        steps = int(min(integrator.max_steps, precision.most_steps))
        integrator = replace(integrator, max_steps=steps)
    most_ticks = precision.most_steps if integrator.dt else precision.longest_time
    if integrator.ticks(integration.end) > most_ticks:
        raise InputError(
            f"That is more time than a clock in {precision.name} can count: lower --t-max."
        )
    _check_range(starts, precision)
    _check_axes(starts, precision)
    return replace(integration, integrator=integrator)


def _check_range(starts: Starts, precision: Precision) -> None:
    values: dict[str, Any] = {**starts.fixed, **starts.coordinates()[1]}
    largest = precision.largest_value
    for name in values.keys() & {*starts.system.defaults, ENERGY}:
        too_small = name in starts.system.positive and np.min(values[name]) < 1 / largest
        if too_small or np.abs(values[name]).max() > largest:
            raise InputError(f"{name} is out of the range that {precision.name} can work in.")


def _check_axes(starts: Starts, precision: Precision) -> None:
    """Neighbours on an axis must differ. The engine sees no energy, only the solved state."""
    for index, axis in enumerate(starts.axes):
        seen = axis.centres
        if axis.name == ENERGY:
            line = [np.arange(n) if i == index else n // 2 for i, n in enumerate(starts.shape)]
            seen = starts.values(np.ravel_multi_index(line, starts.shape))[str(starts.solved)]
        if not np.diff(seen.astype(precision.name)).all():
            raise InputError(
                f"{precision.name} cannot resolve {axis.size:,} cells in the range {axis}: use "
                "--precision float64, a wider range or a coarser --grid."
            )
