"""Equations at rest on a kink, where they have a derivative for each side and none of their own."""

from collections.abc import Mapping, Sequence

from chaoskit.model.system import System
from chaoskit.trace.derivatives import chain_rule
from chaoskit.trace.expr import (
    FALSE,
    ZERO,
    Expr,
    any_of,
    below,
    magnitude,
    node,
    total,
    where,
)
from chaoskit.trace.graph import rebuilt, rewrite, walk
from chaoskit.trace.rounding import rounding_errors
from chaoskit.trace.tables import entries, lookup, rank, table_of

_COMPARISONS = "less", "less_equal"
_AS_GOOD_AS_ZERO = 1e-11  # of the terms that a value is made of
_LOST = 1e-280


def rests_on_a_kink(system: System) -> Expr:
    """Whether the state is at rest, and on the surface of a comparison or of an `abs`."""
    states = dict.fromkeys(system.state_symbols, ZERO)
    rates = rewrite(list(system.rhs.values()), _by_its_nearest_point)
    heights = [_height(part.op, part.args) for part in walk(rates) if _is_kink(part)]
    errors = dict(zip(heights, rounding_errors(heights, states), strict=True))
    on_a_kink = any_of(_is_zero(h, error) for h, error in errors.items() if error is not ZERO)
    if system.strikes or on_a_kink is FALSE:
        return FALSE
    if system.is_discrete:
        rates = [new - old for new, old in zip(rates, states, strict=True)]
    return on_a_kink & _is_zero(total(map(abs, rates)), total(rounding_errors(rates, states)))


def one_sided(formulas: Sequence[Expr], direction: Mapping[Expr, Expr]) -> list[Expr]:
    """The formulas, with each kink that the state is on taken on the side that `direction` faces.

    Nothing in them is a switch to locate, so they are only for a state that does not move.
    """
    formulas = rewrite(formulas, _by_its_nearest_point)
    parts = list(walk(formulas))
    kinks = {part: _height(part.op, part.args) for part in parts if _is_kink(part)}
    bounds = rounding_errors(list(kinks.values()), dict.fromkeys(direction, ZERO))
    # A parameter that is at its own threshold has no sides.
    is_on = {
        part: FALSE if bound is ZERO else _is_zero(height, bound)
        for (part, height), bound in zip(kinks.items(), bounds, strict=True)
    }

    values: dict[Expr, Expr] = {}
    slopes = dict(direction)
    for part in parts:
        operands = [values[operand] for operand in part.args]
        rates = [slopes[operand] for operand in part.args]
        if not operands:
            values[part] = part
            slopes.setdefault(part, ZERO)
        elif part in kinks:
            height = where(is_on[part], _height(part.op, rates), _height(part.op, operands))
            is_above = ~below(height, 0) if part.op == "less_equal" else below(0, height)
            if part.op == "abs":
                values[part] = where(is_above, operands[0], -operands[0])
                slopes[part] = where(is_above, rates[0], -rates[0])
            else:
                values[part], slopes[part] = is_above, ZERO
        else:
            values[part] = rebuilt(part, operands)
            slopes[part] = _slope(part.op, operands, rates)
    return rewrite([values[formula] for formula in formulas], _unlocated)


def _by_its_nearest_point(expr: Expr, operands: list[Expr]) -> Expr | None:
    """The piece of a table, with the kink that is nearest written as a comparison."""
    if expr.op != "floor" or operands[0].op != "rank":
        return None
    (x,), table = operands[0].args, operands[0].value
    points = entries(table)
    nearest = rank(x, table_of((points[:-1] + points[1:]) / 2)) if len(points) > 1 else ZERO
    return nearest + (x >= lookup(nearest, table))


def _unlocated(expr: Expr, operands: list[Expr]) -> Expr | None:
    if expr.op == "abs":
        return magnitude(operands[0])
    if expr.op == "less":
        return below(*operands)
    return ~below(operands[1], operands[0]) if expr.op == "less_equal" else None


def _slope(op: str, operands: Sequence[Expr], rates: list[Expr]) -> Expr:
    return chain_rule(node(op, *operands), rates) if any(x is not ZERO for x in rates) else ZERO


def _is_kink(expr: Expr) -> bool:
    return expr.op in (*_COMPARISONS, "abs")


def _height(op: str, operands: Sequence[Expr]) -> Expr:
    """What is positive on the side where a comparison holds, or where `abs` changes nothing."""
    return operands[0] if op == "abs" else operands[1] - operands[0]


def _is_zero(value: Expr, terms: Expr) -> Expr:
    return below(magnitude(value), _AS_GOOD_AS_ZERO * terms + _LOST)
