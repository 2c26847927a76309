"""The digits of a start that float64 cannot hold, which only double-double reads."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from chaoskit.kernels.batch import BatchFunction
from chaoskit.kernels.double_double import low_name, low_part
from chaoskit.kernels.precision import DOUBLE_DOUBLE
from chaoskit.numerals import Exact
from chaoskit.starts.axes import Axis
from chaoskit.starts.energy_surface import ENERGY
from chaoskit.starts.start_time import value_key
from chaoskit.trace.constants import PI
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import Expr, symbol, where
from chaoskit.trace.graph import substitute

_NEWTON_STEPS = 2  # each doubles the digits, and a poorly conditioned root begins with only 8
_LARGEST_CORRECTION = 1e-4  # of the root. A larger one shows a double root, where Newton is no use


def typed_low_parts(
    fixed: Mapping[str, float], axes: Sequence[Axis], values: Mapping[str, Any]
) -> dict[str, Any]:
    """The low parts of the fractions and multiples of π that are fixed, or listed on an axis."""
    lows: dict[str, Any] = {}
    for name, value in fixed.items():
        if isinstance(value, Exact):
            lows[low_name(value_key(name))] = _low_part(value)
    for axis in axes:
        listed = [x for x in axis.numbers if isinstance(x, Exact)]
        if listed:
            key = value_key(axis.name)
            places = [np.equal(values[key], x) for x in listed]
            lows[low_name(key)] = np.select(places, [_low_part(x) for x in listed])
    return lows


def _low_part(value: Exact) -> float:
    return float(value.ratio * PI**value.power_of_pi - Fraction(value))


def polished_root(energy: Expr, name: str) -> Expr:
    """The state `name` that gives `energy` its value, by Newton's method from a float64 root."""
    state = symbol(name)
    step = (energy - symbol(ENERGY)) / partial(energy, state)
    better = where(abs(step) < _LARGEST_CORRECTION * abs(state), state - step, state)
    root = state
    for _ in range(_NEWTON_STEPS):
        (root,) = substitute([better], {state: root})
    return root


class PairedFormulas:
    """Named formulas, worked out in double-double. Each result comes with its low part."""

    def __init__(self, formulas: Mapping[str, Expr]) -> None:
        lows = {low_name(name): low_part(formula) for name, formula in formulas.items()}
        outputs = {**formulas, **lows}
        self._names = list(outputs)
        self._function = BatchFunction(list(outputs.values()), DOUBLE_DOUBLE)

    def __call__(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return dict(zip(self._names, self._function(values), strict=True))
