"""Events as scipy's `solve_ivp` takes them: functions, with `terminal` and `direction`."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from chaoskit.errors import InputError
from chaoskit.systems.python.calls import Function
from chaoskit.trace.evaluation import evaluate
from chaoskit.trace.expr import MINUS_ONE, ONE, ZERO, Expr, where

_DEEPEST = 64  # nested branches, past which a 0 is not looked for


def count_to_stop(event: Function) -> int:
    """How many of its zeros end the motion, or 0 if none do."""
    terminal: Any = getattr(event, "terminal", None)
    if terminal is None:
        return 0
    if not _is_number(terminal) or terminal < 0 or terminal % 1:
        raise InputError(f"An event's terminal must be True, False or a count, not {terminal!r}.")
    return int(terminal)


def stop_table(event: Function, guard: Expr, point: Mapping[str, float]) -> dict[str, Any]:
    """A system file's table for a terminal event, from its graph and a `point` near the start."""
    sign: Any = getattr(event, "direction", 0)
    if not _is_number(sign):
        raise InputError(f"An event's direction must be -1, 0 or 1, not {sign!r}.")
    if sign:
        rises = sign > 0
        direction = "up" if rises else "down"
    else:
        rises = evaluate([guard], point)[guard] < 0
        direction = "both"
    return {
        "guard": _through_zero(guard, ONE if rises else MINUS_ONE),
        "direction": direction,
        "at_start": True,
        "stop": count_to_stop(event),
    }


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real | np.bool_) and math.isfinite(value)


def _through_zero(guard: Expr, beyond: Expr, depth: int = 0) -> Expr:
    """`guard`, with `beyond` in each branch that is 0: people write `0 if has_landed else 1`."""
    if guard.op == "where" and depth < _DEEPEST:
        condition, *choices = guard.args
        return where(condition, *(_through_zero(x, beyond, depth + 1) for x in choices))
    return beyond if guard is ZERO else guard
