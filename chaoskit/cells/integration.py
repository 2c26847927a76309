"""Reads the options that say how to integrate: the method, its precision, and for how long."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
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
from chaoskit.options.declaration import flag_of
from chaoskit.options.defaults import (
    DEFAULT_DT,
    DEFAULT_METHOD,
    FIXED_METHOD,
    METHOD_PAST_FLOAT64,
    STEPS_IN_A_SECOND,
    SWITCHING_METHOD,
    Defaults,
)
from chaoskit.options.given import (
    GivenHorizon,
    GivenMethod,
    GivenModel,
    GivenPrecision,
    GivenTransient,
)
from chaoskit.starts.energy_surface import ENERGY
from chaoskit.starts.starts import Starts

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
    may_be_stiff: bool = False
    _solvers: list[Solver] = field(default_factory=list, compare=False, repr=False)

    def solver(self, system: System, events: Sequence[Event] = ()) -> Solver:
        """Every analysis gets its solvers here, so that none has a say in where they run."""
        solver = self.device(system, events, self.integrator)
        self._solvers.append(solver)
        return solver

    @property
    def has_met_stiffness(self) -> bool:
        """Whether the stiff method has taken over any trajectory of its solvers, so far."""
        return any(solver.partner.has_taken_over for solver in self._solvers)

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
    return round(STEPS_IN_A_SECOND * min(max(duration, 10), 1e11))


def default_max_steps(duration: float, is_tame: bool, max_dt: float | None) -> int:
    """The default of --max-steps. Steps that only `max_dt` forces do not count against it."""
    steps = step_budget(duration)
    if not is_tame:  # The time unit is unknown, so allow many steps.
        steps = max(steps, _FEWEST_STEPS)
    if max_dt:
        steps += math.ceil(duration / max_dt)
    return steps


def choose_integration(given: GivenMethod, defaults: Defaults) -> Integration:
    """The integration that the options ask for, with `defaults` for those that are left out."""
    precision = given.part(GivenPrecision).precision or FLOAT64
    t_max = given.part(GivenHorizon).t_max
    wait = given.part(GivenTransient).transient or 0.0
    device = given.device or CPU
    system = given.system if isinstance(given, GivenModel) else None
    if system and system.is_discrete:
        _check_iterations(given, system)
        iterations = float(t_max or defaults.iterations or round(defaults.t_max))
        return Integration(replace(ITERATING, precision=precision), iterations, wait, device)

    may_be_stiff = system is not None and not system.is_hamiltonian
    usual = method_for(given.tol or precision.usual_tol or defaults.tol, precision, may_be_stiff)
    usual = defaults.method if usual == DEFAULT_METHOD else usual
    name = given.integrator or (FIXED_METHOD if given.dt else usual)
    horizon = t_max or defaults.t_max
    is_tame = system is None or system.is_tame
    if METHODS[name].adaptive:
        integrator = _adaptive(name, given, defaults.tol, wait + horizon, precision, is_tame)
    else:
        integrator = replace(_fixed(name, given, horizon, wait + horizon), precision=precision)
        horizon = t_max or whole_steps(horizon, integrator)
    return Integration(integrator, horizon, wait, device, is_tame, may_be_stiff)


def with_own_horizon(defaults: Defaults, system: System) -> Defaults:
    """With the horizon that the system's file gives, if any. It is too short for most averages."""
    horizon = system.conventions.horizon
    return defaults if horizon is None else replace(defaults, t_max=horizon, iterations=None)


def method_for(tol: float, precision: Precision, may_be_stiff: bool) -> str:
    """The adaptive method that suits."""
    if precision.is_paired and tol <= _LOOSEST_PAST_FLOAT64:
        return METHOD_PAST_FLOAT64
    return SWITCHING_METHOD if may_be_stiff and precision is FLOAT64 else DEFAULT_METHOD


def _check_iterations(given: GivenMethod, system: System) -> None:
    reason = f"{system.name}, which is a discrete map"
    given.refuse_with(reason, "integrator", "dt", "tol", "max_steps", "max_dt")
    for name in ("t_max", "transient", "sample_dt", "classify_time", "period"):
        count = vars(given).get(name)
        if count and not (count == round(count) and count <= _MOST_FIXED_STEPS):
            raise InputError(
                f"With {reason}, {flag_of(name)} counts iterations: it must be a whole number up "
                f"to {_MOST_FIXED_STEPS:.0e}, not {spell(count)}."
            )


def _adaptive(
    name: str, given: GivenMethod, usual_tol: float, end: float, precision: Precision, is_tame: bool
) -> Integrator:
    given.refuse_with(f"{name}, which picks its own steps by --tol", "dt")
    if METHODS[name].needs_pairs or precision.is_rough:
        usual_tol = precision.usual_tol or usual_tol
    _check_tolerance(tol := given.tol or usual_tol, name, precision, given)
    if (max_dt := given.max_dt) and end / max_dt > _MOST_FIXED_STEPS:
        raise _too_short("--max-dt", max_dt, end)
    steps = given.max_steps or default_max_steps(end, is_tame, max_dt)
    return Integrator(name, tol=tol, max_steps=steps, precision=precision, max_dt=max_dt)


def _check_tolerance(tol: float, method: str, precision: Precision, given: GivenMethod) -> None:
    least = FLOAT64.tightest_tol
    most = _LOOSEST_TOL
    whose = ""
    hint = ""
    if METHODS[method].needs_pairs:
        if not precision.is_paired:
            only = "" if isinstance(given, GivenPrecision) else ", which this command does not take"
            raise InputError(f"{method} is for --precision {DOUBLE_DOUBLE.name}{only}.")
        least = precision.tightest_tol
        most = _LOOSEST_PAST_FLOAT64
        whose = f"With {method}, "
    elif precision.is_rough and tol < precision.tightest_tol:
        least = precision.tightest_tol
        raise InputError(f"In {precision.name}, --tol can be no less than {spell(least)}.")
    elif tol < least and precision.is_paired:
        whose, hint = f"With {method}, ", f" Past that, use --integrator {METHOD_PAST_FLOAT64}."
    elif tol < least and isinstance(given, GivenPrecision):
        hint = f" Past that, add --precision {DOUBLE_DOUBLE.name}."
    if not least <= tol <= most:
        raise InputError(f"{whose}--tol must be from {least} to {most}, not {spell(tol)}.{hint}")


def _fixed(name: str, given: GivenMethod, horizon: float, end: float) -> Integrator:
    given.refuse_with(f"{name}, whose step is fixed by --dt", "tol", "max_steps", "max_dt")
    step = given.dt or DEFAULT_DT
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
    integrator = integration.integrator
    precision = integration.integrator.precision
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
