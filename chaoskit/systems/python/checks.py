"""Compares a trace with what the functions themselves return for numbers.

Python has ways to tell a stand-in from a number, and to draw random ones, that leave no trace.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from chaoskit.errors import InputError
from chaoskit.systems.expressions import normal, parse_as_written
from chaoskit.systems.python.traced import written
from chaoskit.trace.expr import symbol
from chaoskit.trace.graph import substitute


class Call(NamedTuple):
    traced: Any
    on_numbers: Callable[[Mapping[str, float]], Any]
    takes: set[str]


def check_against_numbers(
    calls: Sequence[Call], definition: Mapping[str, Any], states: Sequence[str]
) -> None:
    point = _near_start(definition, states)
    names = {normal(name): symbol(name) for name in point}
    for name, text in definition["definitions"].items():
        names[name] = parse_as_written(text, names, name)
    for call in calls:
        graphs = [parse_as_written(written(x), names, "a result") for x in _leaves(call.traced)]
        values = substitute(graphs, {symbol(name): value for name, value in point.items()})
        ours = np.array([x.value for x in values])
        # Python's truth values and numpy's differ under ~ and +, and either may be meant.
        if all(_differ(ours, _on_numbers(call, point, kind)) for kind in (float, np.float64)):
            raise InputError(
                "The function gives other values for numbers than it did when it was traced. It "
                "must not test its arguments' types or identities, or catch their errors."
            )


def _on_numbers(call: Call, point: Mapping[str, float], kind: type) -> Any:
    """None if the point is outside the function's domain."""
    numbers = {name: kind(value) for name, value in point.items()}
    try:
        with np.errstate(all="ignore"):
            first = np.array([*_leaves(call.on_numbers(numbers))], float)
            second = np.array([*_leaves(call.on_numbers(numbers))], float)
    except Exception:
        return None
    if not np.array_equal(first, second, equal_nan=True):
        raise InputError(
            "The function returns different values for the same arguments. A system cannot draw "
            "random numbers, or remember earlier calls."
        )
    return first


def _near_start(definition: Mapping[str, Any], states: Sequence[str]) -> dict[str, float]:
    """Not the start itself, which is often on a jump, or so simple that it hides a fault."""
    start = np.array([definition["start"].get(normal(name), 0) for name in states])
    sizes = np.where(start, abs(start), np.max(abs(start)) or 1)
    moved = start + sizes * np.random.default_rng(0).uniform(0.01, 0.03, len(start))
    return {
        **definition["parameters"],
        **dict(zip(states, moved.tolist(), strict=True)),
        "t": 1 / math.e,
    }


def _differ(ours: Any, theirs: Any) -> bool:
    if theirs is None or len(ours) != len(theirs):
        return theirs is not None
    finite = np.isfinite(ours) & np.isfinite(theirs)
    rounding = 1e-9 * np.max(abs(theirs[finite]), initial=0)
    return not np.allclose(ours[finite], theirs[finite], rtol=1e-5, atol=rounding)


def _leaves(result: Any) -> Iterator[Any]:
    """The numbers in it. A formula that is given as text has none to compare."""
    if isinstance(result, Mapping):
        result = list(result.values())
    if isinstance(result, np.ndarray):
        result = result.tolist()
    if isinstance(result, list | tuple):
        for item in result:
            yield from _leaves(item)
    elif not isinstance(result, str):
        yield result
