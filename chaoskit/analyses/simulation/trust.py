"""For how long sampled trajectories agree with those of a tighter run."""

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.solver import Floats
from chaoskit.engine.step_control import SMALLEST
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, System
from chaoskit.starts.starts import Values
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import ZERO, symbol
from chaoskit.trace.graph import substitute
from chaoskit.trace.rounding import rounding_errors

ABSOLUTE = 1e-3
RELATIVE = 1e-4  # of each state's range, in a system whose units are unknown

_ROUNDING = 1000 * np.finfo(np.float64).eps
_LOST = 1e6 * SMALLEST
_MOST_LOOKS = 200


def allowances(system: System, values: Values, times: Floats, truth: Floats) -> Floats | float:
    """How far from `truth` a sample may be. Both are [state, member, sample]."""
    if system.has_unit_scale:
        return ABSOLUTE
    spans = np.fmax.accumulate(truth, axis=2) - np.fmin.accumulate(truth, axis=2)
    # A little of what is to come counts, since at the start nothing has a range.
    so_far = np.arange(len(times))
    spans = spans[
        ..., np.minimum(np.maximum(2 * so_far, so_far + len(times) // 20 + 1), so_far[-1])
    ]
    for i in map(system.states.index, system.angles):
        spans[i] = np.minimum(spans[i], 2 * np.pi)
    is_noise = _is_only_rounding(system, values, times, truth)
    return np.where(
        is_noise[..., None], np.inf, RELATIVE * spans + _ROUNDING * np.abs(truth) + _LOST
    )


def _is_only_rounding(
    system: System, values: Values, times: Floats, truth: Floats
) -> NDArray[np.bool_]:
    """Of each state and member, whether it is 0 but for rounding, as at a balance of forces."""
    every = max(1, len(times) // _MOST_LOOKS)
    bounds = rounding_errors(
        list(system.rhs.values()), dict.fromkeys([TIME, *system.state_symbols], ZERO)
    )
    points = _points(system, values, times[::every], truth[..., ::every])
    noise = BatchFunction([*bounds, *system.state_symbols])(points)[: len(bounds)]
    typical = np.median(np.nan_to_num(noise, posinf=0), axis=2)
    is_noise = np.fmax.reduce(np.abs(truth), axis=2) < _ROUNDING * typical * times[-1]
    for member in is_noise.T:  # and so is whatever only such states drive
        zeros = {symbol(s): 0 for s, own in zip(system.states, member, strict=True) if own}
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
        which, when = (np.flatnonzero(lost[:, member].any(axis=a)) for a in (1, 0))
        when = when[:: max(1, len(when) // _MOST_LOOKS)]
        names = [system.states[i] for i in which]
        rates = [system.rhs[name] for name in names]
        entries = [x for name in names for x in derivative_along(rates, {symbol(name): 1})]
        points = _points(system, values, times[when], states[..., when])
        jacobians = BatchFunction([*entries, *system.state_symbols])(points)[: len(entries), member]
        jacobians = np.nan_to_num(jacobians.T).reshape(-1, len(names), len(names))
        growth = np.linalg.eigvals(jacobians).real.max(axis=1)
        regained = np.cumsum((growth * np.diff(times[when], prepend=times[when[0]]))[::-1])[::-1]
        if (is_needed := (growth > 0) & (regained > 1)).any():
            return names[0], int(when[is_needed.argmax()])
    return None


def _points(system: System, values: Values, times: Floats, states: Floats) -> Values:
    parameters = {name: np.reshape(values[name], (-1, 1)) for name in system.parameters}
    return parameters | dict(zip(system.states, states, strict=True)) | {"t": times}
