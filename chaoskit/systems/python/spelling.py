"""How each elementwise function of numpy and scipy.special is written as a formula.

A call is spelled with a leading __, since a parameter may have its function's plain name.
"""

from chaoskit.systems.functions import FUNCTIONS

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

# Those whose result numpy holds as True or False.
CONDITIONS = {
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "greater": "{} > {}",
    "greater_equal": "{} >= {}",
    "equal": "{} == {}",
    "not_equal": "{} != {}",
    "isnan": "not __is_number({})",
    **dict.fromkeys(("logical_and", "bitwise_and"), "{} and {}"),
    **dict.fromkeys(("logical_or", "bitwise_or"), "{} or {}"),
    **dict.fromkeys(("logical_xor", "bitwise_xor"), "({0} or {1}) and not ({0} and {1})"),
    **dict.fromkeys(("logical_not", "invert"), "not {}"),
}

# Those that formulas have under no such name.
_SPELLED_OUT = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "floor_divide": "{} // {}",
    "remainder": "{} % {}",
    "float_power": "{} ^ {}",
    "square": "{} ^ 2",
    "exp10": "10 ^ {}",
    "reciprocal": "1 / {}",
    "negative": "-{}",
    "absolute": "__abs({})",
    **dict.fromkeys(("positive", "conjugate"), "{}"),
    **dict.fromkeys(("deg2rad", "radians"), "{} * (pi / 180)"),
    **dict.fromkeys(("rad2deg", "degrees"), "{} * (180 / pi)"),
    "fmin": "__where(__is_number({0}), __where({1} < {0}, {1}, {0}), {1})",
    "fmax": "__where(__is_number({0}), __where({1} > {0}, {1}, {0}), {1})",
    "logaddexp": "__log(__exp({}) + __exp({}))",
    "logit": "__log({0} / (1 - {0}))",
    "log_expit": "-__softplus(-{})",
    "ndtr": "__erfc(-{} * __sqrt(1 / 2)) / 2",
    "is_smaller": "__is_smaller({}, {})",
    **CONDITIONS,
}

NAMES = {*_SPELLED_OUT, *FUNCTIONS}


def formula_of(function: str, operands: list[str]) -> str:
    """The text for one of `NAMES`, applied to these operands."""
    if function in _SPELLED_OUT:
        return _SPELLED_OUT[function].format(*operands)
    return f"__{function}({', '.join(operands)})"
