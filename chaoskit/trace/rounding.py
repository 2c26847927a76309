"""Running error analysis: how much rounding a formula's value can hold."""

from collections.abc import Mapping, Sequence

from chaoskit.trace.derivatives import chain_rule
from chaoskit.trace.expr import ONE, ZERO, Expr, where
from chaoskit.trace.graph import walk

_EXACT = "neg", "abs"


def rounding_errors(outputs: Sequence[Expr], variables: Mapping[Expr, Expr]) -> list[Expr]:
    """Bounds to first order, in epsilons, on the part that changes as `variables` do.

    Each of those is given with the error that it brings, beyond its own rounding.
    """
    errors = {x: abs(x) + error for x, error in variables.items()}
    for expr in walk(outputs):
        if expr in errors:
            continue
        carried, error = [errors[operand] for operand in expr.args], ZERO
        if expr.op == "where":
            errors[expr] = where(expr.args[0], *carried[1:])
            continue
        for i, own in enumerate(carried):
            if own is not ZERO:
                only = [ONE if j == i else ZERO for j in range(len(carried))]
                error += abs(chain_rule(expr, only)) * own
        errors[expr] = error if error is ZERO or expr.op in _EXACT else error + abs(expr)
    return [errors[output] for output in outputs]
