"""Evaluates a graph node by node, to see where its value goes wrong. It is slow."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from chaoskit.trace.expr import ON_NUMBERS, Expr
from chaoskit.trace.graph import walk
from chaoskit.trace.tables import TABLE_OPERATIONS, on_a_number


def evaluate(outputs: Sequence[Expr], point: Mapping[str, float]) -> dict[Expr, float]:
    """The value of every node."""
    values: dict[Expr, float] = {}
    with np.errstate(all="ignore"):
        for expr in walk(outputs):
            operands = [values[operand] for operand in expr.args]
            if expr.op == "where":
                values[expr] = operands[1] if operands[0] else operands[2]
            elif expr.op in TABLE_OPERATIONS:
                values[expr] = on_a_number(expr.op, operands[0], expr.value)
            elif operands:
                values[expr] = float(ON_NUMBERS[expr.op](*operands))
            else:
                values[expr] = float(point[expr.value] if expr.op == "symbol" else expr.value)
    return values


def origin(output: Expr, values: Mapping[Expr, float]) -> Expr:
    """The node at which a value that is not finite came about."""
    while True:
        operands = output.args
        if output.op == "where":
            operands = (operands[1] if values[operands[0]] else operands[2],)
        if not (spoilt := [x for x in operands if not math.isfinite(values[x])]):
            return output
        output = max(spoilt, key=lambda x: math.isnan(values[x]))
