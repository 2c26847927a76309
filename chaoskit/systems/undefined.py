"""Keeps a comparison from hiding an operand that has no value.

To a processor, `sqrt(y) > 1` is simply false where y is negative, and the motion would go on as if
nothing were wrong. Here such a condition has no value either, nor has whatever it chooses. As in
Kleene's logic, `y > 0 and sqrt(y) > 1` is still false there, and a branch not taken does no harm.
"""

from collections.abc import Sequence

from chaoskit.trace.expr import FALSE, Expr, apply, is_number, where
from chaoskit.trace.graph import rebuilt, walk
from chaoskit.trace.smoothness import PARTIAL_FUNCTIONS

_COMPARISONS = "less", "less_equal"
_LOGIC = "and", "or", "not"


def strict(outputs: Sequence[Expr]) -> list[Expr]:
    """The same formulas, but NaN wherever they rest on a comparison with NaN."""
    may_be_nan: set[Expr] = set()
    values: dict[Expr, Expr] = {}
    conditions: dict[Expr, tuple[Expr, Expr]] = {}  # each as computed, and the NaN that spoils it

    def as_condition(expr: Expr) -> tuple[Expr, Expr]:
        return conditions.get(expr, (values[expr], FALSE))

    for expr in walk(outputs):
        if _is_partial(expr) or not may_be_nan.isdisjoint(expr.args):
            may_be_nan.add(expr)
        operands = [values[operand] for operand in expr.args]
        if expr not in may_be_nan:
            values[expr] = expr
        elif expr.op in _COMPARISONS:
            suspects = [values[operand] for operand in expr.args if operand in may_be_nan]
            conditions[expr] = apply(expr.op, *operands), _first_nan(suspects[0], suspects[-1])
        elif expr.op in _LOGIC:
            conditions[expr] = _combined(expr.op, [as_condition(operand) for operand in expr.args])
        elif expr.op == "where":
            condition, nan = as_condition(expr.args[0])
            values[expr] = _first_nan(nan, where(condition, *operands[1:]))
        elif expr.op in ("floor", "round"):  # whose value is held, as a condition's is
            values[expr] = _first_nan(operands[0], apply(expr.op, *operands))
        else:
            values[expr] = rebuilt(expr, operands)
        if expr in conditions:
            condition, nan = conditions[expr]
            values[expr] = _first_nan(nan, condition)
    return [values[output] for output in outputs]


def _combined(op: str, operands: Sequence[tuple[Expr, Expr]]) -> tuple[Expr, Expr]:
    """The result of `and`, `or` or `not`, and the NaN that spoils it.

    No NaN does if one operand has a value that settles the result.
    """
    combined = apply(op, *(condition for condition, _ in operands))
    nan = _first_nan(operands[0][1], operands[-1][1])
    if op == "not":
        return combined, nan
    for condition, operand_nan in operands:
        settles = condition if op == "or" else ~condition
        nan = where(settles & is_number(operand_nan), 0, nan)
    return combined, nan


def _first_nan(first: Expr, second: Expr) -> Expr:
    """`first` if it is NaN, so that a failure can be traced to it, and otherwise `second`."""
    return where(is_number(first), second, first)


def _is_partial(expr: Expr) -> bool:
    if expr.op == "div":  # it may be 0/0
        return all(operand.args for operand in expr.args)
    if expr.op not in PARTIAL_FUNCTIONS:
        return False
    return expr.op in ("acosh", "atanh") or not _is_sum_of_squares(expr.args[0])


def _is_sum_of_squares(expr: Expr) -> bool:
    terms = [expr]
    while terms:
        term = terms.pop()
        is_square = term.op == "mul" and term.args[0] is term.args[1]
        if term.op == "add":
            terms += term.args
        elif not (is_square or term.op == "abs" or (term.op == "constant" and term.value >= 0)):
            return False
    return True
