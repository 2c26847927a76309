"""Proves mirror symmetry from a graph's structure. It may miss one, but never invents one."""

from collections.abc import Collection, Sequence

from chaoskit.trace.expr import ZERO, Expr
from chaoskit.trace.graph import walk

ODD = -1
NEITHER = 0
EVEN = 1


def have_parity(parity: int, outputs: Sequence[Expr], mirrored: Collection[Expr]) -> bool:
    """Whether negating all the `mirrored` symbols negates (ODD) or keeps (EVEN) every output."""
    parities = dict.fromkeys(mirrored, ODD)
    for expr in walk(outputs):
        if expr not in parities:
            parities[expr] = _parity(expr.op, [parities[operand] for operand in expr.args])
    return all(output is ZERO or parities[output] == parity for output in outputs)


def _parity(op: str, operands: list[int]) -> int:
    if all(parity == EVEN for parity in operands):
        return EVEN
    a, b = operands[0], operands[-1]
    match op:
        case "add" | "sub" if a == b:
            return a
        case "mul" | "div":
            return a * b
        case "neg" | "sin" | "tan" | "tanh" | "round" | "asinh" | "atanh" | "cbrt" | "erf":
            return a
        case "abs" | "cos":
            return abs(a)
        case "hypot":
            return abs(a * b)
        case "where" if a == EVEN and operands[1] == b:
            return b
    return NEITHER
