"""The graph of each elementwise function of numpy and scipy.special."""

import math
from collections.abc import Callable

from chaoskit.systems.functions import FUNCTIONS, equal, is_smaller, mod, truth
from chaoskit.trace.expr import (
    PI,
    Expr,
    as_expr,
    below,
    exp,
    floor,
    is_number,
    log,
    magnitude,
    sqrt,
    where,
)

Graph = Callable[..., Expr]

# Python's operators, each with the name of its ufunc.
OPERATORS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "power",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "eq": "equal",
    "ne": "not_equal",
    "neg": "negative",
    "pos": "positive",
    "abs": "absolute",
    "invert": "invert",
    "floor": "floor",
    "ceil": "ceil",
    "trunc": "trunc",
}


def _exclusive_or(a: Expr, b: Expr) -> Expr:
    return (truth(a) | truth(b)) & ~(truth(a) & truth(b))


# Those whose result numpy holds as True or False.
CONDITIONS: dict[str, Graph] = {
    "less": Expr.__lt__,
    "less_equal": Expr.__le__,
    "greater": Expr.__gt__,
    "greater_equal": Expr.__ge__,
    "equal": equal,
    "not_equal": lambda a, b: ~equal(a, b),
    "isnan": lambda x: ~is_number(x),
    "isfinite": lambda x: below(magnitude(x), math.inf),
    **dict.fromkeys(("logical_and", "bitwise_and"), lambda a, b: truth(a) & truth(b)),
    **dict.fromkeys(("logical_or", "bitwise_or"), lambda a, b: truth(a) | truth(b)),
    **dict.fromkeys(("logical_xor", "bitwise_xor"), _exclusive_or),
    **dict.fromkeys(("logical_not", "invert"), Expr.__invert__),
}

DIVISIONS: dict[str, Graph] = {
    "divide": Expr.__truediv__,
    "floor_divide": lambda a, b: floor(a / b),
    "remainder": mod,
    "fmod": FUNCTIONS["fmod"],
}

ELEMENTWISE: dict[str, Graph] = {
    **FUNCTIONS,
    **CONDITIONS,
    **DIVISIONS,
    "add": Expr.__add__,
    "subtract": Expr.__sub__,
    "multiply": Expr.__mul__,
    "float_power": Expr.__pow__,
    "square": lambda x: x**2,
    "exp10": lambda x: as_expr(10) ** x,
    "reciprocal": lambda x: 1 / x,
    "negative": Expr.__neg__,
    "absolute": Expr.__abs__,
    **dict.fromkeys(("positive", "conjugate"), lambda x: x),
    **dict.fromkeys(("deg2rad", "radians"), lambda x: x * (PI / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda x: x * (180 / PI)),
    "fmin": lambda a, b: where(is_number(a), where(b < a, b, a), b),
    "fmax": lambda a, b: where(is_number(a), where(b > a, b, a), b),
    "logaddexp": lambda a, b: log(exp(a) + exp(b)),
    "logit": lambda x: log(x / (1 - x)),
    "log_expit": lambda x: -FUNCTIONS["softplus"](-x),
    "ndtr": lambda x: FUNCTIONS["erfc"](-x * sqrt(0.5)) / 2,
    "is_smaller": is_smaller,
}
"""By numpy's names."""
