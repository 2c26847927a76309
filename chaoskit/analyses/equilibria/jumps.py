"""Whether equations jump at any of their switches. A table or a `where` may only bend."""

import numpy as np

from chaoskit.analyses.equilibria.field import EPSILON, Flags, Linearisation
from chaoskit.analyses.equilibria.search import Search
from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.starts.starts import Values, select
from chaoskit.trace.expr import total

SWITCH = 1e-3
"""A relative change that only a switch can make over a few roundings."""

_PAIRS, _CROSSINGS, _HALVINGS = 1024, 512, 60


def may_jump(search: Search, parameters: Values, cases: int) -> bool:
    """True unless each switch is crossed between some guesses, with the same rates on both sides.

    A parameter is a number, or one for each case.
    """
    field = search.field
    # The last row gives the others a value for every point.
    function = BatchFunction([*field.choices, total(field.system.state_symbols)])

    def choices(points: Floats, values: Values) -> Floats:
        return function(values | field.named(points))[:-1]

    first, last = np.split(search.region.guesses(2 * _PAIRS), 2)
    values = select(parameters, np.arange(_PAIRS) % cases)
    is_crossed = np.abs(choices(first, values) - choices(last, values)) > 0
    if not is_crossed.any(axis=1).all():
        return True
    is_tried = is_crossed & (is_crossed.cumsum(axis=1) <= 1 + _CROSSINGS / len(is_crossed))
    switch, pair = np.nonzero(is_tried)
    first, last, values = first[pair], last[pair], select(values, pair)
    own = switch, np.arange(len(pair))
    side = choices(first, values)[own]
    for _ in range(_HALVINGS):
        middle = (first + last) / 2
        is_before = (choices(middle, values)[own] == side)[:, None]
        first, last = np.where(is_before, middle, first), np.where(is_before, last, middle)
    # Exactly on a switch, the equations may have a third value or none.
    gap = last - first
    first, last = first - gap, last + gap
    return bool(jump_between(field.at(first, values), field.at(last, values), last - first).any())


def jump_between(first: Linearisation, last: Linearisation, gap: Floats) -> Flags:
    """Whether the residual changes by far more between two near points than its slopes explain."""
    slopes = np.abs(first.jacobian) + np.abs(last.jacobian)
    smooth_change = (slopes @ np.abs(gap)[..., None])[..., 0] + EPSILON * first.rounding
    return np.asarray((SWITCH * np.abs(first.residual - last.residual) > smooth_change).any(axis=1))
