"""The functions of numpy whose own code cannot be traced, written without branches."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from chaoskit.errors import InputError
from chaoskit.systems.lists import interpolated
from chaoskit.systems.python.traced import (
    REPLACEMENTS,
    apply,
    as_traced_array,
    graph_of,
    is_traced,
    traced_call,
    wrapped,
)
from chaoskit.trace.expr import Expr

_Function = Callable[..., Any]
_LARGEST_DETERMINANT = 6


def _replaces(*originals: _Function) -> Callable[[_Function], _Function]:
    def register(replacement: _Function) -> _Function:
        REPLACEMENTS.update(dict.fromkeys(originals, replacement))
        return replacement

    return register


@_replaces(np.where)
def _where(condition: Any, *choices: Any) -> Any:
    if len(choices) != 2:
        raise InputError("In a system, np.where takes a condition and two values.")
    return apply("where", condition, *choices)


@_replaces(np.clip)
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low = min if a_min is None else a_min
    high = max if a_max is None else a_max
    has_low = _is_bound(low, -np.inf)
    has_high = _is_bound(high, np.inf)
    if has_low and has_high:
        return apply("clip", a, low, high)
    if has_low:
        return apply("maximum", a, low)
    return apply("minimum", a, high) if has_high else +a


def _is_bound(value: Any, unbounded: float) -> bool:
    return is_traced(value) or not (value is None or np.all(np.equal(value, unbounded)))


@_replaces(np.round, np.around)
def _round(a: Any, decimals: int = 0) -> Any:
    return apply("rint", a * 10.0**decimals) / 10.0**decimals


@_replaces(np.fix)
def _fix(x: Any) -> Any:
    return apply("trunc", x)


@_replaces(np.sinc)
def _sinc(x: Any) -> Any:
    return apply("sinc", x)


@_replaces(np.select)
def _select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = apply("where", condition, choice, default)
    return default


@_replaces(np.piecewise)
def _piecewise(x: Any, condlist: Any, funclist: Sequence[Any]) -> Any:
    are_several = isinstance(condlist, list | tuple) or np.ndim(condlist) > np.ndim(x)
    conditions = list(condlist) if are_several else [condlist]
    values = [piece(x) if callable(piece) else piece for piece in funclist]
    default = values.pop() if len(values) > len(conditions) else 0
    return _select(conditions[::-1], values[::-1], default)  # the last that holds wins


@_replaces(np.interp)
def _interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    if is_traced(xp):
        raise InputError("In a system, np.interp needs points that are constant and increase.")
    if period is not None:
        raise InputError("In a system, np.interp takes no period: give it `x % period` instead.")
    points = [graph_of(point).value for point in xp]

    def broken_line(at: Expr, *values: Expr) -> Expr:
        return interpolated(at, points, values)

    value = np.frompyfunc(lambda at: traced_call(broken_line, [at, *fp]), 1, 1)(
        np.asarray(x, object)
    )
    value = wrapped(value)
    if left is not None:
        value = apply("where", x < points[0], left, value)
    return value if right is None else apply("where", x > points[-1], right, value)


@_replaces(np.count_nonzero)
def _count_nonzero(a: Any, axis: Any = None) -> Any:
    return np.sum(apply("where", a, 1, 0), axis)


@_replaces(np.gradient)
def _gradient(f: Any, spacing: Any = 1.0, **options: Any) -> Any:
    if np.ndim(f) != 1:
        raise InputError("In a system, np.gradient takes one vector.")
    identity: Any = np.eye(len(f))
    options["axis"] = 0
    if np.ndim(spacing):
        return np.gradient(identity, spacing, **options) @ f
    return np.gradient(identity, **options) @ f / spacing


@_replaces(np.linalg.norm)
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = as_traced_array(x)
    along = {"axis": axis, "keepdims": keepdims}
    is_of_vectors = isinstance(axis, int) or x.ndim == 1
    if ord in (None, "fro") or (is_of_vectors and ord == 2):
        return np.sqrt(np.sum(x * x, **along))
    if not is_of_vectors or ord <= 0:
        raise InputError(f"A system cannot use this norm: np.linalg.norm with ord={ord}.")
    if ord == np.inf:
        return np.max(abs(x), **along)
    return np.sum(abs(x) ** ord, **along) ** (1 / ord)


@_replaces(np.linalg.solve)
def _solve(a: Any, b: Any) -> Any:
    """Gaussian elimination, in which each trajectory picks its own pivots."""
    size = len(_square(a))
    rows = list(as_traced_array(np.column_stack([np.asarray(x, object) for x in (a, b)])))
    for k in range(size):
        for i in range(k + 1, size):
            swap = apply("is_smaller", rows[k][0], rows[i][0])
            rows[k], rows[i] = _where(swap, rows[i], rows[k]), _where(swap, rows[k], rows[i])
        rows[k] = rows[k][1:] / rows[k][0]  # a row keeps only the columns that are still to come
        for i in range(k + 1, size):
            rows[i] = rows[i][1:] - rows[i][0] * rows[k]
    solution: list[Any] = []
    for row in reversed(rows):
        known = sum(factor * x for factor, x in zip(row, solution, strict=False))
        solution.insert(0, row[len(solution) :] - known)
    return as_traced_array(solution).reshape(np.shape(b))


@_replaces(np.linalg.inv)
def _inv(a: Any) -> Any:
    return _solve(a, np.eye(len(a)))


@_replaces(np.linalg.det)
def _det(a: Any) -> Any:
    """The determinant by cofactors, which need no division and so allow a singular matrix."""
    matrix = _square(a)
    if len(matrix) > _LARGEST_DETERMINANT:
        raise InputError(f"In a system, np.linalg.det takes up to {_LARGEST_DETERMINANT} rows.")

    @functools.cache
    def minor(*columns: int) -> Any:
        terms = (
            (-1) ** k * matrix[-len(columns), column] * minor(*columns[:k], *columns[k + 1 :])
            for k, column in enumerate(columns)
        )
        return sum(terms) if columns else 1

    return minor(*range(len(matrix)))


def _square(a: Any) -> Any:
    matrix = np.asarray(a, object)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"np.linalg needs one square matrix here, not the shape {matrix.shape}.")
    return matrix
