"""Joins what a function gave in each of its cases into formulas that choose by `where`."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from chaoskit.systems.python.cases import Decision
from chaoskit.trace.expr import MINUS_ONE, ONE, Expr, apply, sqrt, where

_ARITHMETIC = "add", "sub", "mul", "div", "neg"
_DEEPEST = 100  # operations, below which two formulas are not compared


class Outcome(NamedTuple):
    """What a function gave in one case."""

    decisions: Sequence[Decision]
    formulas: list[Expr] | None
    """None at a dead end, where it raises an error or returns no number."""


def joined(outcomes: Sequence[Outcome]) -> list[Expr]:
    """The formulas that are each case's where its decisions hold, and NaN at a dead end."""
    formulas = _tree(outcomes, 0)
    signs = _tree([Outcome(own, [MINUS_ONE if x is None else ONE]) for own, x in outcomes], 0)
    assert formulas is not None
    assert signs is not None
    # Of two switches in one place, one is crossed first, which may lead to an impossible case for
    # an instant. `located` gets over that if the NaN comes from a root, and not from a constant.
    return [formula * sqrt(signs[0]) for formula in formulas]


def _tree(outcomes: Sequence[Outcome], depth: int) -> list[Expr] | None:
    """Joins the cases that share their first `depth` decisions. Dead ends are left out."""
    if len(outcomes) == 1:
        return outcomes[0].formulas
    condition, _ = outcomes[0].decisions[depth]
    if_true = _tree([own for own in outcomes if own.decisions[depth][1]], depth + 1)
    if_false = _tree([own for own in outcomes if not own.decisions[depth][1]], depth + 1)
    if if_true is None or if_false is None:
        return if_false if if_true is None else if_true
    return _chosen(condition, if_true, if_false)


def _chosen(condition: Expr, if_true: list[Expr], if_false: list[Expr]) -> list[Expr]:
    """`where` of each pair, moved in to where they differ.

    Otherwise all that a function works out after an `if` would be there twice.
    """

    def choice(a: Expr, b: Expr, depth: int) -> Expr:
        if a is b or not are_alike(a, b, depth):
            return where(condition, a, b)
        return inside(a, b, depth)

    @functools.cache
    def inside(a: Expr, b: Expr, depth: int) -> Expr:
        return apply(a.op, *(choice(x, y, depth + 1) for x, y in zip(a.args, b.args, strict=True)))

    @functools.cache
    def are_alike(a: Expr, b: Expr, depth: int) -> bool:
        if a.op != b.op or depth > _DEEPEST:
            return False
        if a.op not in _ARITHMETIC:
            return a.op == "where" and a.args[0] is b.args[0]
        pairs = list(zip(a.args, b.args, strict=True))
        return any(x is y for x, y in pairs) or all(are_alike(x, y, depth + 1) for x, y in pairs)

    return [choice(a, b, 0) for a, b in zip(if_true, if_false, strict=True)]
