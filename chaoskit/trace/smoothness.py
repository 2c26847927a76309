"""Reads from a graph whether its value can hold a pulse that a step might pass over."""

from collections.abc import Iterable

from chaoskit.trace.expr import Expr
from chaoskit.trace.graph import walk

# A jump or a kink is located as an event, so it hides nothing either.
_GENTLE = {"add", "sub", "mul", "neg", "sqrt", "sin", "cos", "abs", "where"}
_GENTLE |= {"less", "less_equal", "and", "or", "not"}
_HIGH_POWER = 8
PARTIAL_FUNCTIONS = "sqrt", "pow", "log", "log2", "log10", "log1p", "acosh", "atanh"
"""Those that have no value for some arguments."""


def is_gentle(
    formulas: Iterable[Expr],
    variables: Iterable[Expr],
    may_divide: bool = False,
    besides: Iterable[Expr] = (),
) -> bool:
    """Whether they change only on the scale of their variables, as sines and low powers do.

    What is a part of `besides` is not looked at.
    """
    varying, known = set(variables), set(walk(besides))
    powers: dict[Expr, tuple[Expr, int]] = {}
    for expr in walk(formulas):
        if varying.isdisjoint(expr.args):
            continue
        varying.add(expr)
        if expr in known:
            continue
        if expr.op == "div":
            if expr.args[1] in varying and not may_divide:
                return False
        elif expr.op not in _GENTLE:
            return False
        elif expr.op == "mul":  # a whole power is written out as products
            (base, m), (other, n) = (powers.get(x, (x, 1)) for x in expr.args)
            if base is other:
                powers[expr] = base, m + n
            if base is other and m + n >= _HIGH_POWER:
                return False
    return True
