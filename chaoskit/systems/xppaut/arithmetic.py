"""XPPAUT's operators and functions, which often differ from Python's."""

from collections.abc import Callable

from chaoskit.systems.functions import COMPARISONS, Operation, both, either
from chaoskit.systems.functions import FUNCTIONS as COMMON_FUNCTIONS
from chaoskit.trace.expr import Expr, below, floor, magnitude, where

SUM, PRODUCT, POWER = range(1, 4)
"""How tightly operators bind. All group from the left, so 2^3^2 is 64."""

_FOR_A_DIVISOR_OF_ZERO = 2.23e-15
_DEEPEST_PROOF = 6


def _quotient(a: Expr, b: Expr) -> Expr:
    """XPPAUT never divides by zero, but by a small number in its place. So 0/0 is 0."""
    if _is_positive(b, _DEEPEST_PROOF):
        return a / b  # in the form that the guards against overflow know
    is_not_zero = below(0, b) | below(b, 0)
    return a / where(is_not_zero, b, b + _FOR_A_DIVISOR_OF_ZERO)


def _is_positive(x: Expr, depth: int) -> bool:
    """Whether it is plainly above zero, as 1 + exp(v) is."""
    if x.op == "constant":
        return bool(x.value > 0)
    if depth and x.op in ("add", "mul"):
        return all(_is_positive(operand, depth - 1) for operand in x.args)
    return x.op == "exp"


def _mod(a: Expr, b: Expr) -> Expr:
    """C's remainder, plus `b` where that is negative. For a positive `b`, it is Python's."""
    size = magnitude(b)
    turns = floor(a / size)
    remainder = a - size * turns
    is_shifted = below(b, 0) & below(turns, 0) & below(0, remainder)
    return where(is_shifted, remainder + 2 * b, remainder)


OPERATORS: dict[str, tuple[int, Operation]] = {
    "+": (SUM, Expr.__add__),
    "-": (SUM, Expr.__sub__),
    "|": (SUM, either),
    "*": (PRODUCT, Expr.__mul__),
    "/": (PRODUCT, _quotient),
    "&": (PRODUCT, both),
    "^": (POWER, Expr.__pow__),
    "**": (POWER, Expr.__pow__),
    **{sign: (POWER, compare) for sign, compare in COMPARISONS.items()},
}

_AS_IN_SYSTEM_FILES = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
    *("exp", "ln", "log", "log10", "sqrt", "abs", "sign", "min", "max", "ceil", "erf", "erfc"),
)
FUNCTIONS: dict[str, Callable[..., Expr]] = {
    **{name: COMMON_FUNCTIONS[name] for name in _AS_IN_SYSTEM_FILES},
    "flr": floor,
    "heav": lambda x: x >= 0,
    "mod": _mod,
}

REFUSED_FUNCTIONS = {
    **dict.fromkeys(("ran", "normal", "poisson"), "noise"),
    **dict.fromkeys(("delay", "del_shft"), "delay"),
    **dict.fromkeys(("besselj", "bessely", "besseli"), "Bessel functions"),
    "lgamma": "the gamma function",
    "ishift": "indirect addresses",
    "set": "assignment inside a formula",
}
