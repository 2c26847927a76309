"""How each elementwise function of numpy and scipy.special is written as a formula.

Stores are named by a hash of this text, so an entry must never change. A function whose name a
parameter may hide is spelled with a leading __.
"""

import math

OPERATORS = {
    "add": ("add", "{} + {}"),
    "sub": ("subtract", "{} - {}"),
    "mul": ("multiply", "{} * {}"),
    "truediv": ("divide", "{} / {}"),
    "floordiv": ("floor_divide", "{} // {}"),
    "mod": ("remainder", "{} % {}"),
    "pow": ("power", "{} ^ {}"),
    "and": ("bitwise_and", "{} * {}"),
    "or": ("bitwise_or", "max({}, {})"),
    "xor": ("bitwise_xor", "where({0}, where({1}, 0, 1), where({1}, 1, 0))"),
    "lt": ("less", "{} < {}"),
    "le": ("less_equal", "{} <= {}"),
    "gt": ("greater", "{} > {}"),
    "ge": ("greater_equal", "{} >= {}"),
    "eq": ("equal", "({0} <= {1}) * ({0} >= {1})"),
    "ne": ("not_equal", "({0} < {1}) + ({0} > {1})"),
    "neg": ("negative", "-{}"),
    "pos": ("positive", "{}"),
    "abs": ("absolute", "abs({})"),
    "invert": ("invert", "1 - {}"),
    "floor": ("floor", "__floor({})"),
    "ceil": ("ceil", "__ceil({})"),
    "trunc": ("trunc", "__trunc({})"),
}
_HIDEABLE = (
    *("exp2", "expm1", "log2", "log10", "log1p", "cbrt", "rint", "sinc"),
    *("arcsinh", "arccosh", "arctanh", "erf", "erfc", "expit"),
)
FORMULAS = {
    **dict(OPERATORS.values()),
    **{name: name + "({})" for name in ("sin", "cos", "tan", "exp", "log", "sqrt", "sign")},
    **{name + "h": name + "h({})" for name in ("sin", "cos", "tan")},
    **{"arc" + name: "a" + name + "({})" for name in ("sin", "cos", "tan")},
    **{name: "__" + name + "({})" for name in _HIDEABLE},
    **{name: "__" + name + "({}, {})" for name in ("fmod", "heaviside", "copysign")},
    **dict.fromkeys(("deg2rad", "radians"), f"{{}} * {math.pi / 180}"),
    **dict.fromkeys(("rad2deg", "degrees"), f"{{}} * {180 / math.pi}"),
    "arctan2": "atan2({}, {})",
    "minimum": "min({}, {})",
    "maximum": "max({}, {})",
    "fmin": "where(__is_number({0}), where({1} < {0}, {1}, {0}), {1})",
    "fmax": "where(__is_number({0}), where({1} > {0}, {1}, {0}), {1})",
    "square": "{} ^ 2",
    "float_power": "{} ^ {}",
    "reciprocal": "1 / {}",
    "fabs": "abs({})",
    "conjugate": "{}",
    "hypot": "sqrt({} ^ 2 + {} ^ 2)",
    "where": "where({}, {}, {})",
    "clip": "min(max({}, {}), {})",
    "logical_and": "{} and {}",
    "logical_or": "{} or {}",
    "logical_xor": OPERATORS["xor"][1],
    "logical_not": "where({}, 0, 1)",
    "isnan": "1 - __is_number({})",
    "logaddexp": "log(exp({}) + exp({}))",
    "exp10": "10 ^ {}",
    "logit": "log({0} / (1 - {0}))",
    "log_expit": "-__softplus(-{})",
    "ndtr": f"__erfc(-{{}} * {math.sqrt(0.5)}) / 2",
    "is_smaller": "__is_smaller({}, {})",
}

# Those whose result numpy holds as True or False.
CONDITIONS = {
    *("less", "less_equal", "greater", "greater_equal", "equal", "not_equal", "isnan"),
    *("logical_and", "logical_or", "logical_xor", "logical_not"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "invert"),
}
