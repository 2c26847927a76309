"""Running error analysis: how much rounding a formula's value can hold."""

from collections.abc import Iterable, Mapping, Sequence

from chaoskit.trace.derivatives import chain_rule
from chaoskit.trace.expr import ONE, ZERO, Expr, where
from chaoskit.trace.graph import walk

_EXACT = "neg", "abs", "where"


def rounding_errors(outputs: Sequence[Expr], variables: Mapping[Expr, Expr]) -> list[Expr]:
    """Bounds to first order, in epsilons, on the part that changes as `variables` do.

    Each of those is given with the error that it brings, beyond its own rounding.
    """
    errors = {x: abs(x) + error for x, error in variables.items()}
    for expr in walk(outputs):
        if expr not in errors:
            error = _inherited(expr, errors)
            errors[expr] = error if error is ZERO or expr.op in _EXACT else error + abs(expr)
    return [errors[output] for output in outputs]


def amplifications(outputs: Sequence[Expr], variables: Iterable[Expr]) -> list[Expr]:
    """Bounds to first order on how many times each magnifies errors of one size in `variables`."""
    errors = dict.fromkeys(variables, ONE)
    for expr in walk(outputs):
        if expr not in errors:
            errors[expr] = _inherited(expr, errors)
    return [errors[output] for output in outputs]


def _inherited(expr: Expr, errors: Mapping[Expr, Expr]) -> Expr:
    """The error that an operation takes over from its operands."""
    carried = [errors[operand] for operand in expr.args]
    if expr.op == "where":
        return where(expr.args[0], *carried[1:])
    error = ZERO
    for i, inherited in enumerate(carried):
        if inherited is not ZERO:
            only = [ONE if j == i else ZERO for j in range(len(carried))]
            error += abs(chain_rule(expr, only)) * inherited
    return error
