"""Ends a trajectory in which a state that was too small for a float would have come back.

A population never dies out in a finite time, but it can fall below the smallest float. It then
stays at 0, or returns too soon, and what follows is an attractor that only rounding has made.
"""

import math
from dataclasses import replace

import numpy as np

from chaoskit.model.system import TIME, System
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import (
    TRUE,
    ZERO,
    below,
    log,
    maximum,
    symbol,
    where,
)
from chaoskit.trace.graph import substitute, walk

_VISIBLE = 0.85  # of the way back from the smallest float to 1, in logarithms
_BEFORE = symbol("@time of the last step")


def return_of(state: str) -> str:
    """The name of a tally that passes 1 when the lost state could show again."""
    return f"@return of {state}"


def watching_underflow(extended: System, system: System, dtype: str) -> System:
    """`extended`, which has the states of `system`, but failing where one of those is lost.

    Only a state whose formula is a multiple of itself is watched, so most systems pay nothing.
    """
    least = float(np.finfo(dtype).tiny) * 1e7
    rhs = dict(extended.rhs)
    tallies = {}
    for name, formula in system.rhs.items():
        x = symbol(name)
        has_exponential = any(part.op in ("exp", "exp2", "pow") for part in walk([formula]))
        if system.is_discrete and not has_exponential:
            continue
        current = extended.rhs[name]
        at_zero, slope = substitute([formula, partial(current, x)], {x: ZERO})
        if at_zero is not ZERO or slope is ZERO:
            continue
        size, regained = symbol(f"@size of {name}"), symbol(return_of(name))
        # One iteration can go all the way. A flow that is set to 0 is truly there.
        was_small = TRUE if system.is_discrete else size < math.sqrt(least)
        is_lost = (regained > 0) | ((abs(x) < least) & (size > 0) & was_small)
        rate = log(abs(slope)) if system.is_discrete else slope
        gain = rate * (TIME - _BEFORE) / (-_VISIBLE * math.log(least))
        tallies[size.value] = 0.0, abs(x)
        tallies[regained.value] = 0.0, where(is_lost, maximum(regained + gain, least), 0)
        rhs[name] = where(below(1, regained), math.nan, current)
    if not tallies:
        return extended
    return replace(extended, rhs=rhs).with_tallies(tallies | {_BEFORE.value: (0.0, TIME)})
