"""Exact derivatives, taken on the graph in forward mode."""

from collections.abc import Mapping, Sequence

from chaoskit.trace.expr import (
    LOG_2,
    PI,
    ZERO,
    Expr,
    Scalar,
    apply,
    as_expr,
    below,
    cos,
    exp,
    log,
    sin,
    sqrt,
    where,
)
from chaoskit.trace.graph import walk


def derivative_along(outputs: Sequence[Expr], direction: Mapping[Expr, Scalar]) -> list[Expr]:
    """How fast `outputs` change while each symbol in `direction` changes at its given rate."""
    rates = {name: as_expr(rate) for name, rate in direction.items()}
    for expr in walk(outputs):
        if expr not in rates:
            operand_rates = [rates[operand] for operand in expr.args]
            moving = any(rate is not ZERO for rate in operand_rates)
            rates[expr] = chain_rule(expr, operand_rates) if moving else ZERO
    return [rates[output] for output in outputs]


def partial(output: Expr, name: Expr) -> Expr:
    """The derivative of `output` by one symbol."""
    return derivative_along([output], {name: 1})[0]


def chain_rule(result: Expr, rates: list[Expr]) -> Expr:
    """The rate of an operation's result, given the rates of its operands."""
    a = result.args[0]
    b = result.args[-1]
    da = rates[0]
    db = rates[-1]
    match result.op:
        case "add":
            return da + db
        case "sub":
            return da - db
        case "mul":
            return (a + a) * da if a is b else da * b + a * db
        case "div":
            return (da - result * db) * (1 / b)  # one division serves every direction
        case "neg":
            return -da
        case "abs":
            return where(a < 0, -da, da)
        case "sqrt":
            # Finite at rest, as for v·√(v² + w²).
            return da * where(below(result, 1e-300), 0, 0.5 / result)
        case "sin":
            return cos(a) * da
        case "cos":
            return -sin(a) * da
        case "tan":
            return (1 + result**2) * da
        case "tanh":
            return (1 - result**2) * _unless_flat(below(1600, a * a), da)
        case "asinh":
            return da * (1 / apply("hypot", a, 1))
        case "acosh":
            return da * (1 / (sqrt(a - 1) * sqrt(a + 1)))
        case "atanh":
            return da * (1 / ((1 - a) * (1 + a)))
        case "cbrt":
            return da * (1 / (3 * result**2))
        case "hypot":
            inverse = where(below(result, 1e-300), 0, 1 / result)  # finite at rest, like sqrt
            return a * inverse * da + b * inverse * db
        case "erf" | "erfc":
            slope = exp(-a * a) * ((2 if result.op == "erf" else -2) / sqrt(PI))
            return slope * _unless_flat(below(746, a * a), da)
        case "atan2":
            return (b * da - a * db) * (1 / (a**2 + b**2))
        case "exp":
            return result * _unless_flat(below(a, -746), da)
        case "exp2":
            return result * LOG_2 * _unless_flat(below(a, -1076), da)
        case "expm1":
            return exp(a) * _unless_flat(below(a, -746), da)
        case "pow":
            return b * a ** (b - 1) * da + result * log(a) * db
        case "log":
            return da * (1 / a)
        case "log2":
            return da * (1 / LOG_2 / a)
        case "log10":
            return da * (apply("log10", exp(1)) / a)
        case "log1p":
            return da * (1 / (1 + a))
        case "where":
            return where(a, rates[1], rates[2])
        case "round" | "floor" | "below" | "less" | "less_equal" | "and" | "or" | "not":
            return ZERO
        case "lookup" | "rank":
            return ZERO
    raise ValueError(f"'{result.op}' has no derivative.")


def _unless_flat(is_flat: Expr, rate: Expr) -> Expr:
    """Where a slope has underflowed to 0, a rate that has overflowed must not make it NaN."""
    return rate if rate.op == "constant" else where(is_flat, 0, rate)
