"""The nodes of an expression graph, and the arithmetic that builds them.

Equal expressions are one object, so shared work is merged as it is written. Operands are never
reordered or regrouped: rounding depends on the formula alone, not on what else was traced.
"""

from __future__ import annotations

import math
import operator
import threading
import weakref
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chaoskit.trace import constants

Scalar: TypeAlias = "Expr | float | Fraction"


class Expr:
    """An operation on other nodes. A leaf holds a number or a symbol's name as its `value`.

    A constant such as 1/3 or √2 is rounded to float64 there. For a higher precision it keeps what
    it stands for as `exact`: a fraction, or else the operation that made it.
    """

    __slots__ = ("__weakref__", "args", "exact", "op", "value")
    __array_ufunc__ = None  # so that a numpy scalar on the left defers to the operators below

    def __init__(
        self, op: str, args: tuple[Expr, ...], value: Any, exact: Fraction | Expr | None = None
    ) -> None:
        self.op = op
        self.args = args
        self.value = value
        self.exact = exact

    def __add__(self, other: Scalar) -> Expr:
        return apply("add", self, other)

    def __radd__(self, other: float | Fraction) -> Expr:
        return apply("add", other, self)

    def __sub__(self, other: Scalar) -> Expr:
        return apply("sub", self, other)

    def __rsub__(self, other: float) -> Expr:
        return apply("sub", other, self)

    def __mul__(self, other: Scalar) -> Expr:
        return apply("mul", self, other)

    def __rmul__(self, other: float | Fraction) -> Expr:
        return apply("mul", other, self)

    def __truediv__(self, other: Scalar) -> Expr:
        return apply("div", self, other)

    def __rtruediv__(self, other: float) -> Expr:
        return apply("div", other, self)

    def __pow__(self, exponent: Scalar) -> Expr:
        known = as_expr(exponent)
        if known.op != "constant" or self.op == "constant" or not abs(known.value) <= 64:
            return apply("pow", self, known)
        if known.value % 1:
            halves = 2 * known.value
            return apply("pow", self, known) if halves % 1 else sqrt(self) ** halves
        power = int(known.value)
        if power < 0:
            return 1 / self**-power
        if power == 0:
            return ONE
        half = self ** (power // 2)
        return half * half * self if power % 2 else half * half

    def __neg__(self) -> Expr:
        return apply("neg", self)

    def __abs__(self) -> Expr:
        return apply("abs", self)

    def __lt__(self, other: Scalar) -> Expr:
        return apply("less", self, other)

    def __le__(self, other: Scalar) -> Expr:
        return apply("less_equal", self, other)

    def __gt__(self, other: Scalar) -> Expr:
        return apply("less", other, self)

    def __ge__(self, other: Scalar) -> Expr:
        return apply("less_equal", other, self)

    def __and__(self, other: Expr) -> Expr:
        return apply("and", self, other)

    def __or__(self, other: Expr) -> Expr:
        return apply("or", self, other)

    def __invert__(self) -> Expr:
        return apply("not", self)

    def __bool__(self) -> bool:
        raise TypeError("A traced value cannot steer `if`, `and` or `or`: use `where`, & and |.")

    def __repr__(self) -> str:
        return f"<{self.op} of {len(self.args)}>" if self.args else str(self.value)


_nodes: weakref.WeakValueDictionary[tuple[Any, ...], Expr] = weakref.WeakValueDictionary()
_nodes_lock = threading.Lock()


def node(op: str, *args: Scalar, value: Any = None) -> Expr:
    """The one node with this operation and these operands, left unsimplified."""
    return _node(op, tuple(map(as_expr, args)), value)


def _node(op: str, operands: tuple[Expr, ...], value: Any) -> Expr:
    with _nodes_lock:
        return _nodes.setdefault((op, value, *map(id, operands)), Expr(op, operands, value))


def symbol(name: str) -> Expr:
    """The leaf that stands for a named value."""
    return node("symbol", value=name)


def symbols(names: str) -> list[Expr]:
    """A symbol for each word in `names`."""
    return [symbol(name) for name in names.split()]


def as_expr(x: Scalar) -> Expr:
    """A number as a constant node. A graph is returned as it is."""
    if isinstance(x, Expr):
        return x
    if type(x) is Fraction:
        return _rounded(float(x), x)
    # -0.0 would share a key with 0.0, and only one and the same NaN shares a key with itself.
    return _node("constant", (), math.nan if x != x else float(x) + 0.0)


def _rounded(value: float, exact: Fraction | Expr) -> Expr:
    """The constant that is `value` in float64. Simplifications rest on 0 and ±1, so those stay."""
    if value in (0, 1, -1) or not math.isfinite(value):
        return as_expr(value)
    rest: Expr | float = exact if isinstance(exact, Expr) else float(exact - Fraction(value))
    if isinstance(rest, float):
        if not rest:
            return as_expr(value)
        exact = Fraction(value) + Fraction(rest)  # or its digits would grow without end
    with _nodes_lock:
        key = "constant", value, id(rest) if isinstance(rest, Expr) else (rest,)
        return _nodes.setdefault(key, Expr("constant", (), value, exact))


ZERO = as_expr(0)
ONE = as_expr(1)
MINUS_ONE = as_expr(-1)
FALSE, TRUE = ZERO, ONE
PI = as_expr(constants.PI)
TAU = as_expr(2 * constants.PI)
LOG_2 = as_expr(constants.LOG_2)

CONDITION_OPS = {"less", "less_equal", "below", "and", "or", "not"}
_SIMPLIFIABLE = ("constant", "neg")
ON_NUMBERS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "exp": np.exp,
    "exp2": np.exp2,
    "expm1": np.expm1,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "cbrt": np.cbrt,
    "hypot": np.hypot,
    "erf": np.vectorize(math.erf, otypes=[float]),
    "erfc": np.vectorize(math.erfc, otypes=[float]),
    "atan2": np.arctan2,
    "pow": np.power,
    "round": np.rint,
    "floor": np.floor,
    "below": np.less,
    "less": np.less,
    "less_equal": np.less_equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
}
_ON_FRACTIONS: dict[str, Callable[..., Fraction]] = {
    **{op: getattr(operator, op) for op in ("add", "sub", "mul", "neg", "abs")},
    "div": operator.truediv,
}


def apply(op: str, *args: Scalar) -> Expr:
    """`op` of `args`, with constants folded and identities removed."""
    operands = tuple(map(as_expr, args))
    a, b = operands[0], operands[-1]
    if a.op == b.op == "constant" and op in ON_NUMBERS:
        return _folded(op, operands)
    # Tracing a robot comes here 100,000 times, and most of them can skip both tables.
    if a.op in _SIMPLIFIABLE or b.op in _SIMPLIFIABLE or a is b or op == "where":
        for simplify in (_without_identity, _with_sign_outside):
            if (simpler := simplify(op, operands)) is not None:
                return simpler
    return _node(op, operands, None)


def _folded(op: str, operands: tuple[Expr, ...]) -> Expr:
    # Derivatives come here most often with 0 or 1, which need no arithmetic in fractions.
    is_plain = op in ("add", "mul") and all(math.isfinite(x.value) for x in operands)
    if is_plain and (simpler := _without_identity(op, operands)) is not None:
        return simpler
    with np.errstate(all="ignore"):
        value = float(ON_NUMBERS[op](*(x.value for x in operands)))
    if not value or not math.isfinite(value) or op in ("round", "floor"):
        return as_expr(value)
    if op in _ON_FRACTIONS and all(math.isfinite(x.value) for x in operands):
        known = [Fraction(x.exact or x.value) for x in operands if not isinstance(x.exact, Expr)]
        if len(known) == len(operands):
            return _rounded(value, _ON_FRACTIONS[op](*known))
    return _rounded(value, _node(op, operands, None))


def _without_identity(op: str, operands: tuple[Expr, ...]) -> Expr | None:
    a, b = operands[0], operands[-1]
    match op:
        case "add" | "or" if a is ZERO:
            return b
        case "add" | "sub" | "or" if b is ZERO:
            return a
        case "sub" if a is ZERO:
            return -b
        case "sub" if a is b:
            return ZERO
        case "mul" | "and" if a is ZERO or b is ZERO:
            return ZERO
        case "div" if a is ZERO:
            return ZERO
        case "mul" | "and" if a is ONE:
            return b
        case "mul" | "div" | "and" if b is ONE:
            return a
        case "div" if b.op == "constant" and abs(math.frexp(b.value)[0]) == 0.5:
            return a * (1 / b)  # exact for a power of two, and far quicker
        case "mul" if a is MINUS_ONE:
            return -b
        case "mul" if b is MINUS_ONE:
            return -a
        case "where" if a.op == "constant" or operands[1] is b:
            return b if a is FALSE else operands[1]
    return None


def _with_sign_outside(op: str, operands: tuple[Expr, ...]) -> Expr | None:
    """Move negations outwards, where they cancel or become subtractions. No bit changes."""
    a, b = operands[0], operands[-1]
    match op, a.op == "neg", b.op == "neg":
        case "neg", True, _:
            return a.args[0]
        case "abs" | "cos", True, _:
            return apply(op, a.args[0])
        case "sin", True, _:
            return -sin(a.args[0])
        case "mul" | "div", True, _:
            return -apply(op, a.args[0], b)
        case "mul" | "div", _, True:
            return -apply(op, a, b.args[0])
        case "add", _, True:
            return a - b.args[0]
        case "add", True, _:
            return b - a.args[0]
        case "sub", _, True:
            return a + b.args[0]
        case "sub", True, _:
            return -(a.args[0] + b)
    return None


def sin(x: Scalar) -> Expr:
    return apply("sin", x)


def cos(x: Scalar) -> Expr:
    return apply("cos", x)


def sqrt(x: Scalar) -> Expr:
    return apply("sqrt", x)


def tan(x: Scalar) -> Expr:
    return apply("tan", x)


def tanh(x: Scalar) -> Expr:
    return apply("tanh", x)


def atan2(y: Scalar, x: Scalar) -> Expr:
    return apply("atan2", y, x)


def exp(x: Scalar) -> Expr:
    return apply("exp", x)


def log(x: Scalar) -> Expr:
    return apply("log", x)


def rough_log2(x: Expr) -> Expr:
    """log₂|x| within 0.05, in a few operations. It is always finite, and large for NaN."""
    return node("rough_log2", x)


def floor(x: Scalar) -> Expr:
    return apply("floor", x)


def below(a: Scalar, b: Scalar) -> Expr:
    """a < b, to pick between two ways of working out one value. It is no switch to locate."""
    return apply("below", a, b)


def is_number(x: Expr) -> Expr:
    """Whether x is anything but NaN. It is no switch to locate."""
    return below(x, math.inf) | below(0, x)


def magnitude(x: Expr) -> Expr:
    """|x|, where its kink does not reach the result. It is no switch to locate."""
    return where(below(x, 0), -x, x)


def on_circle(angle: Expr | float) -> Expr:
    """`angle`, less the nearest whole number of turns."""
    return angle - TAU * apply("round", angle * (1 / math.tau))


def wrap_angles(values: ArrayLike, is_angle: ArrayLike = True) -> NDArray[np.float64]:
    """`on_circle` for arrays: the angles among `values`, brought into [-π, π].

    `is_angle` broadcasts against `values`. The others, and any that are not finite, are unchanged.
    """
    values = np.asarray(values, dtype=np.float64)
    winds = np.isfinite(values) & np.asarray(is_angle, dtype=bool)
    turns = np.where(winds, np.rint(values / math.tau), 0)
    return np.asarray(values - math.tau * turns)


def where(condition: Expr, if_true: Scalar, if_false: Scalar) -> Expr:
    """`if_true` where the condition holds, and `if_false` elsewhere."""
    return apply("where", condition, if_true, if_false)


def minimum(a: Scalar, b: Scalar) -> Expr:
    """The lesser value, or `b` if either is NaN."""
    return where(apply("less", a, b), a, b)


def maximum(a: Scalar, b: Scalar) -> Expr:
    """The greater value, or `b` if either is NaN."""
    return where(apply("less", b, a), a, b)


def total(terms: Iterable[Scalar]) -> Expr:
    """The sum, from left to right."""
    return sum(terms, ZERO)  # type: ignore[return-value]


def any_of(conditions: Iterable[Expr]) -> Expr:
    """Whether at least one of the conditions holds."""
    either = FALSE
    for condition in conditions:
        either |= condition
    return either
