"""Exact derivatives, taken on the graph in forward mode."""

from collections.abc import Mapping, Sequence

from chaoskit.trace.expr import ZERO, Expr, Scalar, as_expr, below, cos, log, sin, where
from chaoskit.trace.graph import walk


def derivative_along(outputs: Sequence[Expr], direction: Mapping[Expr, Scalar]) -> list[Expr]:
    """How fast `outputs` change while each symbol in `direction` changes at its given rate."""
    rates = {name: as_expr(rate) for name, rate in direction.items()}
    for expr in walk(outputs):
        if expr not in rates:
            operand_rates = [rates[operand] for operand in expr.args]
            moving = any(rate is not ZERO for rate in operand_rates)
            rates[expr] = _chain_rule(expr, operand_rates) if moving else ZERO
    return [rates[output] for output in outputs]


def partial(output: Expr, name: Expr) -> Expr:
    return derivative_along([output], {name: 1})[0]


def _chain_rule(result: Expr, rates: list[Expr]) -> Expr:
    a, b, da, db = result.args[0], result.args[-1], rates[0], rates[-1]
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
            return (1 - result**2) * da
        case "atan2":
            return (b * da - a * db) * (1 / (a**2 + b**2))
        case "exp":
            return result * da
        case "pow":
            return b * a ** (b - 1) * da + result * log(a) * db
        case "log":
            return da * (1 / a)
        case "where":
            return where(a, rates[1], rates[2])
        case "round" | "floor" | "below" | "less" | "less_equal" | "and" | "or" | "not":
            return ZERO
    raise ValueError(f"'{result.op}' has no derivative.")
