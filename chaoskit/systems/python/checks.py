"""Compares a trace with what the functions themselves return for numbers.

Python has ways to tell a stand-in from a number that leave no trace.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from chaoskit.errors import InputError
from chaoskit.numerals import number
from chaoskit.systems.parser import UNSUPPORTED
from chaoskit.systems.python.calls import Call
from chaoskit.systems.python.purity import borrowed, depends_on
from chaoskit.systems.python.traced import leaves
from chaoskit.systems.python.unknowns import Branches
from chaoskit.systems.tokens import normal
from chaoskit.trace.evaluation import evaluate
from chaoskit.trace.expr import Expr
from chaoskit.trace.graph import symbols_in


def check_against_numbers(
    traces: Mapping[Call, list[Expr]], definition: Mapping[str, Any], states: Sequence[str]
) -> None:
    """Raise unless each function gives for numbers what its graphs in `traces` give."""
    point = near_start(definition["start"], definition["parameters"], states)
    point |= {normal(name): value for name, value in point.items()}
    for call, graphs in traces.items():
        values = evaluate(graphs, {x.value: point[normal(x.value)] for x in symbols_in(graphs)})
        traced = np.array([values[graph] for graph in graphs])
        # Python's truth values and numpy's differ under ~ and +, and either may be meant.
        if all(_differ(traced, _on_numbers(call, point, kind)) for kind in (float, np.float64)):
            raise InputError(
                "The function gives other values for numbers than it did when it was traced. It "
                "must not test its arguments' types or identities, or catch their errors. "
                f"{UNSUPPORTED} either."
            )


def _on_numbers(call: Call, point: Mapping[str, float], kind: type) -> Any:
    """The numbers that a function returns at `point`, or None if that is outside its domain."""
    numbers = {name: kind(value) for name, value in point.items()}
    try:
        with borrowed(call.roots, Branches()):
            first = np.array([*leaves(call.on_numbers(numbers))], float)
            second = np.array([*leaves(call.on_numbers(numbers))], float)
    except (Exception, SystemExit):
        return None
    if not np.array_equal(first, second, equal_nan=True):
        raise depends_on(None)
    return first


def near_start(
    start: Mapping[str, Any], parameters: Mapping[str, Any], states: Sequence[str]
) -> dict[str, float]:
    """A point near the start, at which to try the functions.

    The start itself is often on a jump, or is so simple that it hides a fault.
    """
    given = {normal(name): number(value, f"start.{name}") for name, value in start.items()}
    values = np.array([given.get(normal(name), 0) for name in states])
    sizes = np.where(values, abs(values), np.max(abs(values)) or 1)
    moved = values + sizes * np.random.default_rng(0).uniform(0.01, 0.03, len(values))
    point = {name: number(value, f"parameters.{name}") for name, value in parameters.items()}
    return {**point, **dict(zip(states, moved.tolist(), strict=True)), "t": 1 / math.e}


def _differ(traced: Any, direct: Any) -> bool:
    if direct is None:
        return False
    if len(traced) != len(direct):
        return True
    finite = np.isfinite(traced) & np.isfinite(direct)
    rounding = 1e-9 * np.max(abs(direct[finite]), initial=0)
    return not np.allclose(traced[finite], direct[finite], rtol=1e-5, atol=rounding)
