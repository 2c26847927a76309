"""Tells whether a motion is only what float64 makes of a state that grew too small for it.

A population never dies out in a finite time. But near a heteroclinic cycle it can fall below
1e-300, and then it comes back too soon, or never.
"""

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.attractors.attractor import Attractor, NonAttractor, Reason
from chaoskit.analyses.attractors.flow import Flow, Trap
from chaoskit.engine.solver import Floats

_LOST = 1e-300
_TINY = 1e-100


def rests_on_underflow(flow: Flow, start: Floats, found: Attractor | NonAttractor) -> bool:
    """Whether `found`, which the motion from `start` seemed to reach, is due to underflow."""
    if flow.solvers.system.strikes:
        return False
    if isinstance(found, Attractor):
        sizes = np.abs(found.portrait)
        is_lost = (sizes.min(axis=1) < _LOST) & (sizes.max(axis=1) > _TINY)
    elif found.reason is Reason.UNSTABLE and isinstance(found.target, Trap):
        centre = found.target.centre
        least_growth = _TINY if flow.solvers.system.is_discrete else 0
        is_lost = (np.abs(centre) < _LOST) & (_own_rates(flow, centre, _TINY) > least_growth)
    else:
        return False
    never_vanishes = (start != 0) & (_own_rates(flow, start, 0) == 0)
    return bool((is_lost & never_vanishes).any())


def _own_rates(flow: Flow, state: Floats, value: float) -> NDArray[np.float64]:
    """The rate of each state, when that state alone is set to `value`."""
    states = np.where(np.eye(len(state), dtype=bool), value, state[:, None])
    return np.diagonal(flow.rates(states))
