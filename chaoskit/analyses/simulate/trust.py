"""For how long sampled trajectories agree with those of a tighter run."""

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.solver import Floats
from chaoskit.engine.step_control import SMALLEST
from chaoskit.kernels.batch import BatchFunction
from chaoskit.kernels.precision import FLOAT64
from chaoskit.model import TIME, Event, Schedule, System
from chaoskit.model.events import EPSILON
from chaoskit.model.switches import located
from chaoskit.starts.starts import Values
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import ZERO, sin, symbol, where
from chaoskit.trace.graph import substitute
from chaoskit.trace.rounding import rounding_errors

ABSOLUTE = 1e-3
RELATIVE = 1e-4  # of each state's range, in a system whose units are unknown

_ROUNDING = 1000  # epsilons
_LOST = 1e6 * SMALLEST
_MOST_SAMPLES_EXAMINED = 200

NUDGE = symbol("@nudge")


def samples_in_agreement(
    system: System, values: Values, times: Floats, errors: Floats, truth: Floats, epsilon: float
) -> int:
    """The most samples whose `errors` are all small for those samples' own range.

    Both arrays are [state, member, sample]. `epsilon` is that of the run.
    """
    errors = np.nan_to_num(errors, nan=np.inf, posinf=np.inf)
    if system.strikes or system.impulses:  # a sample at a jump may take either side of it
        errors[..., :-1] = np.minimum(errors[..., :-1], errors[..., 1:])
    spans = np.fmax.accumulate(truth, axis=2) - np.fmin.accumulate(truth, axis=2)
    for i in map(system.states.index, system.angles):
        spans[i] = np.minimum(spans[i], 2 * np.pi)
    as_stored = _ROUNDING * FLOAT64.epsilon * np.fmax.accumulate(np.abs(truth), axis=2)
    if system.has_scales:  # a tiny swing is judged by its own size
        allowed = ABSOLUTE * np.minimum(10 * spans.max(axis=0), 1) + as_stored + _LOST
    else:
        allowed = RELATIVE * spans + as_stored + _LOST
        allowed[_is_only_rounding(system, values, times, truth, epsilon)] = np.finfo(float).max
    holds = (np.maximum.accumulate(errors, axis=2) <= np.nan_to_num(allowed)).all(axis=(0, 1))
    return int(np.flatnonzero(holds).max(initial=-1) + 1)


def nudges(system: System) -> list[Event]:
    """The events that move each state by its last digits, every NUDGE seconds.

    Without them, two runs can round a difference to zero alike, and both miss its growth.
    """
    if system.is_tame or system.is_discrete:  # whose check is all nudges
        return []
    may_stick = bool(system.events or located(system).switches)
    reset = {}
    for number, (name, rate) in enumerate(system.rhs.items(), 1):
        x = symbol(name)
        moved = x + x * (4 * EPSILON) * sin(number * (TIME / NUDGE + 1))
        reset[name] = where(abs(rate) > 0, moved, x) if may_stick or rate is ZERO else moved
    return [Event(Schedule(NUDGE, NUDGE), reset=reset)]


def _is_only_rounding(
    system: System, values: Values, times: Floats, truth: Floats, epsilon: float
) -> NDArray[np.bool_]:
    """For each state and member, whether it is 0 but for rounding, as at a balance of forces."""
    every = max(1, len(times) // _MOST_SAMPLES_EXAMINED)
    bounds = rounding_errors(
        list(system.rhs.values()), dict.fromkeys([TIME, *system.state_symbols], ZERO)
    )
    points = _points(system, values, times[::every], truth[..., ::every])
    noise = BatchFunction([*bounds, *system.state_symbols])(points)[: len(bounds)]
    typical = np.median(np.nan_to_num(noise, posinf=0), axis=2)
    lasting = 1 if system.is_discrete else times[-1]
    is_noise = np.fmax.reduce(np.abs(truth), axis=2) < _ROUNDING * epsilon * typical * lasting
    for member in is_noise.T:  # and so is whatever only such states drive
        zeros = {symbol(s): 0 for s, is_zero in zip(system.states, member, strict=True) if is_zero}
        if zeros:
            rates = substitute(list(system.rhs.values()), zeros)
            member |= [rate is ZERO for rate in rates]
    return np.asarray(is_noise)


def lost_and_needed(
    system: System, values: Values, times: Floats, states: Floats
) -> tuple[str, int] | None:
    """A state that sank below what a float can hold, and the sample from which it could regrow."""
    sizes = np.abs(states)
    # One that starts at zero, or is set to it, is not lost.
    lost = (sizes < _LOST) & np.logical_or.accumulate((sizes > 0) & (sizes < _LOST**0.25), axis=2)
    for member in np.flatnonzero(lost.any(axis=(0, 2))):
        which = np.flatnonzero(lost[:, member].any(axis=1))
        when = np.flatnonzero(lost[:, member].any(axis=0))
        when = when[:: max(1, len(when) // _MOST_SAMPLES_EXAMINED)]
        names = [system.states[i] for i in which]
        rates = [system.rhs[name] for name in names]
        entries = [x for name in names for x in derivative_along(rates, {symbol(name): 1})]
        points = _points(system, values, times[when], states[..., when])
        jacobians = BatchFunction([*entries, *system.state_symbols])(points)[: len(entries), member]
        jacobians = np.nan_to_num(jacobians.T).reshape(-1, len(names), len(names))
        rates_of_growth = np.linalg.eigvals(jacobians)
        if system.is_discrete:
            rates_of_growth = np.log(np.abs(rates_of_growth) + _LOST)
        growth = rates_of_growth.real.max(axis=1)
        intervals = np.diff(times[when], prepend=times[when[0]])
        growth_to_come = np.cumsum((growth * intervals)[::-1])[::-1]
        is_needed = (growth > 0) & (growth_to_come > 1)
        if is_needed.any():
            return names[0], int(when[is_needed.argmax()])
    return None


def _points(system: System, values: Values, times: Floats, states: Floats) -> Values:
    parameters = {name: np.reshape(values[name], (-1, 1)) for name in system.parameters}
    return parameters | dict(zip(system.states, states, strict=True)) | {"t": times}
