"""The functions that a formula may call, and its comparisons.

A true jump or kink is made of <, <=, abs, floor and round, which mark it as a switch. A choice
between two ways to work out one smooth value is made with `below`, which does not.
"""

import functools
import inspect
import math
from collections.abc import Callable
from fractions import Fraction

from chaoskit.trace.expr import (
    ONE,
    PI,
    Expr,
    Scalar,
    apply,
    as_expr,
    atan2,
    below,
    cos,
    exp,
    floor,
    is_number,
    magnitude,
    sin,
    sqrt,
    tan,
    tanh,
    total,
    where,
)

CONDITIONS = "less", "less_equal", "and", "or", "not"


def truth(x: Expr) -> Expr:
    """`x` as a condition, which holds for anything but 0."""
    return x if x.op in CONDITIONS else ~~x


def equal(a: Expr, b: Expr) -> Expr:
    """The condition that `a` equals `b`."""
    return (a <= b) & (a >= b)


def either(a: Expr, b: Expr) -> Expr:
    """The condition that `a` or `b` holds."""
    return truth(a) | truth(b)


def both(a: Expr, b: Expr) -> Expr:
    """The condition that `a` and `b` hold."""
    return truth(a) & truth(b)


Operation = Callable[[Expr, Expr], Expr]

COMPARISONS: dict[str, Operation] = {
    "<": Expr.__lt__,
    "<=": Expr.__le__,
    ">": Expr.__gt__,
    ">=": Expr.__ge__,
    "==": equal,
    "!=": lambda a, b: ~equal(a, b),
}


def mod(a: Expr, b: Expr) -> Expr:
    """The remainder of `a / b`, with the sign of `b`, as in Python."""
    return a - b * floor(a / b)


def _primitive(op: str) -> Callable[[Expr], Expr]:
    return lambda x: apply(op, x)


def _of_several(pairwise: Callable[[Expr, Expr], Expr]) -> Callable[..., Expr]:
    return lambda a, b, *others: functools.reduce(pairwise, others, pairwise(a, b))


# With this order of operands, NaN in either is not lost.
def _min(a: Expr, b: Expr) -> Expr:
    return where(a >= b, b, where(a < b, a, a + b))


def _max(a: Expr, b: Expr) -> Expr:
    return where(a <= b, b, where(a > b, a, a + b))


def _cosh(x: Expr) -> Expr:
    return 0.5 * (exp(x) + exp(-x))


def _sinh(x: Expr) -> Expr:
    return tanh(x) * _cosh(x)  # a difference would cancel near 0


def _other_side(x: Expr) -> Expr:
    """√(1 - x²), written as a product so that it loses no digits near 1."""
    return sqrt((1 - x) * (1 + x))


def _trunc(x: Expr) -> Expr:
    return where(x < 0, -floor(-x), floor(x))


def _heaviside(x: Expr, at_zero: Scalar = 0.5) -> Expr:
    return where(is_number(x), where(x > 0, 1, at_zero * (x >= 0)), x)


def _sinc(x: Expr) -> Expr:
    """sin(πx) / πx. Near 0 it is a series, since the quotient's derivatives cancel there."""
    angle = PI * x
    series = as_expr(0)
    for k in reversed(range(15)):
        series = as_expr(Fraction(1, math.factorial(2 * k + 1))) - angle**2 * series
    return where(below(angle**2, 1), series, sin(angle) / angle)


FUNCTIONS: dict[str, Callable[..., Expr]] = {
    "sin": sin,
    "cos": cos,
    "tan": tan,
    "sec": lambda x: 1 / cos(x),
    "csc": lambda x: 1 / sin(x),
    "cot": lambda x: 1 / tan(x),
    "sinc": _sinc,
    "asin": lambda x: atan2(x, _other_side(x)),
    "acos": lambda x: atan2(_other_side(x), x),
    "atan": lambda x: atan2(x, 1),
    "atan2": atan2,
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": tanh,
    "sech": lambda x: 1 / _cosh(x),
    "csch": lambda x: 1 / _sinh(x),
    "coth": lambda x: 1 / tanh(x),
    **{op: _primitive(op) for op in ("asinh", "acosh", "atanh", "erf", "erfc")},
    **{op: _primitive(op) for op in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p")},
    **{op: _primitive(op) for op in ("sqrt", "cbrt", "abs", "floor", "round")},
    "pow": Expr.__pow__,
    "hypot": _of_several(functools.partial(apply, "hypot")),
    "sigmoid": lambda x: 1 / (1 + exp(-x)),
    "softplus": lambda x: apply("log1p", exp(x)),
    "ceil": lambda x: -floor(-x),
    "trunc": _trunc,
    "frac": lambda x: x - floor(x),
    "mod": mod,
    "fmod": lambda a, b: a - b * _trunc(a / b),
    "sign": lambda x: (x > 0) - (x < 0),
    "copysign": lambda a, b: where(b < 0, -abs(a), abs(a)),
    "heaviside": _heaviside,
    "step": lambda x: _heaviside(x, 1),
    "min": _of_several(_min),
    "max": _of_several(_max),
    "clip": lambda x, low, high: _min(_max(x, low), high),
    "where": where,
}
_SYNONYMS = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    "ln": "log",
    "power": "pow",
    "expit": "sigmoid",
    "rint": "round",
    "sgn": "sign",
    "fabs": "abs",
    "minimum": "min",
    "maximum": "max",
}
FUNCTIONS |= {synonym: FUNCTIONS[name] for synonym, name in _SYNONYMS.items()}


def is_smaller(a: Expr, b: Expr) -> Expr:
    """Whether |a| < |b|. It is no switch to locate."""
    return below(magnitude(a), magnitude(b))


# What only the stored definition of a Python function holds.
INFINITY = "__infinity"
INTERNAL: dict[str, Callable[..., Expr]] = {
    "__and": Expr.__and__,
    "__or": Expr.__or__,
    "__not": Expr.__invert__,
    "__below": below,
    "__is_number": is_number,
    "__is_smaller": is_smaller,
}

OVER_AN_INDEX: dict[str, Callable[[list[Expr]], Expr]] = {
    "sum": total,
    "prod": lambda terms: functools.reduce(Expr.__mul__, terms, ONE),
    "mean": lambda terms: total(terms) / len(terms),
    **dict.fromkeys(("min", "minimum"), functools.partial(functools.reduce, _min)),
    **dict.fromkeys(("max", "maximum"), functools.partial(functools.reduce, _max)),
}
"""The functions of many terms, as in sum(x[j] for j in 1..9)."""

# A state, a parameter or a definition may have any other function's name, and then hides it.
RESERVED = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
    *("exp", "log", "sqrt", "abs", "sign", "min", "max", "where"),
)


@functools.cache
def counts(function: Callable[..., Expr]) -> tuple[int, float]:
    """The least and the greatest number of arguments that `function` takes."""
    arguments = inspect.signature(function).parameters.values()
    single = [argument for argument in arguments if argument.kind is not argument.VAR_POSITIONAL]
    least = sum(argument.default is argument.empty for argument in single)
    most = len(single) if len(single) == len(arguments) else math.inf
    return least, most
