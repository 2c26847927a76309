"""Finds the surfaces on which formulas switch, and makes the formulas read their branches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from chaoskit.model.system import TIME, System
from chaoskit.trace.expr import (
    ONE,
    TAU,
    ZERO,
    Expr,
    apply,
    atan2,
    below,
    floor,
    symbol,
    where,
)
from chaoskit.trace.graph import marked, rewrite, symbols_in, walk
from chaoskit.trace.smoothness import PARTIAL_FUNCTIONS
from chaoskit.trace.tables import entries, lookup, rank

_COMPARISONS = "less", "less_equal"
JUMPS = *_COMPARISONS, "floor", "round"


@dataclass(frozen=True, eq=False)
class Surface:
    """Where `height` is zero, or for stairs, where it is at any of their edges."""

    height: Expr
    branch: Expr
    """In memory: the height's sign, or for stairs the number of its step."""
    is_stairs: bool
    edges: bytes | None = None
    """A table of them, unless they are the whole numbers."""

    def branch_at(self, height: Expr) -> Expr:
        """The branch that this height is on."""
        if self.edges:
            return rank(height, self.edges)
        return floor(height) if self.is_stairs else (height > 0) - (height < 0)

    def beyond_its_step(self) -> tuple[Expr, Expr]:
        """For stairs: how far the height is above the held step, and how far below it."""
        height, step = self.height, self.branch
        if not self.edges:
            return height - (step + 1), step - height
        has_top = below(step, len(entries(self.edges)))
        above = where(has_top, height - lookup(step, self.edges), -1)
        return above, where(below(0, step), lookup(step - 1, self.edges) - height, -1)


class Holder:
    """Rewrites `formulas` to read their branches from memory. Inner surfaces are listed first."""

    def __init__(self, system: System, formulas: Sequence[Expr]) -> None:
        formulas = plainly(formulas)
        self._moving = {TIME, *system.state_symbols}
        """The nodes that change within a step, once their branches are held."""
        self._jumps = jumps_in(formulas)
        self.surfaces: dict[tuple[Expr, bool, bytes | None], Surface] = {}
        self.jumping: set[Expr] = set()
        """The branches at which the formulas jump, and do not only bend."""
        self.held = rewrite(formulas, self._hold)

    def _hold(self, expr: Expr, args: list[Expr]) -> Expr | None:
        if self._moving.isdisjoint(expr.args):
            return None
        if expr.op not in JUMPS:
            self._moving.add(expr)
        op = expr.op
        if op == "sqrt" and args[0].op == "mul" and args[0].args[0] is args[0].args[1]:
            op = "abs"
            args = [args[0].args[0]]
        if op not in (*JUMPS, "abs", "atan2"):
            return None
        a, b = args[0], args[-1]
        if op == "atan2" and ("sqrt" in (a.op, b.op) or b is ONE):
            return None  # an inverse sine, cosine or tangent never meets the cut
        if op == "floor" and a.op == "rank":
            branch = self._branch(a.args[0], is_stairs=True, edges=a.value)
        elif op in ("floor", "round"):
            branch = self._branch(a if op == "floor" else a + 0.5, is_stairs=True)
        else:
            branch = self._side(a, b if op in _COMPARISONS else ZERO)
        if expr in self._jumps:
            self.jumping.update(symbols_in([branch]))
        match op:
            case "abs":
                return where(branch < 0, -a, a)
            case "atan2":
                angle = atan2(a, b)
                return where((b < 0) & (branch * angle < 0), angle + TAU * branch, angle)
        return apply(op, branch, 0) if op in _COMPARISONS else branch

    def _side(self, a: Expr, b: Expr) -> Expr:
        """The sign of a - b. However a surface is written, it has one branch."""
        if b is ZERO and a.op == "sub":
            a, b = a.args
        if (b - a, False, None) in self.surfaces or (a - b).op == "neg":
            return -self._branch(b - a)
        return self._branch(a - b)

    def _branch(self, height: Expr, is_stairs: bool = False, edges: bytes | None = None) -> Expr:
        new = Surface(height, branch_symbol(len(self.surfaces)), is_stairs, edges)
        return self.surfaces.setdefault((height, is_stairs, edges), new).branch


def branch_symbol(number: int) -> Expr:
    """The branch of a surface, which are numbered from 0."""
    return symbol(f"@branch{number}")


def defined(held: Sequence[Expr], written: Sequence[Expr]) -> list[Expr]:
    """A held branch may have no value past its surface, where a step must go to find it."""
    quotients = marked(held, lambda part: part.op == "div" and bool(part.args[1].args))

    def is_partial(expr: Expr) -> bool:
        """As a root is, and a bump such as exp(-1/x)."""
        return expr in quotients if expr.op == "exp" else expr.op in PARTIAL_FUNCTIONS

    partial = marked(held, is_partial)
    return [
        where(abs(new) < math.inf, new, old) if new in partial and new is not old else new
        for new, old in zip(held, written, strict=True)
    ]


def plainly(formulas: Sequence[Expr]) -> list[Expr]:
    """The formulas without the branches that only NaN could reach."""
    return rewrite(formulas, _either_way)


def _either_way(expr: Expr, args: list[Expr]) -> Expr | None:
    """Drops a third choice that only NaN could reach, as min and max have."""
    if expr.op != "where" or args[0].op != "less_equal" or args[2].op != "where":
        return None
    a, b = args[0].args
    opposite, other, _ = args[2].args
    return where(args[0], args[1], other) if opposite is (b < a) else None


def jumps_in(formulas: Sequence[Expr]) -> set[Expr]:
    """The comparisons and the like that are more than kinks, as abs, min and max are."""
    jumping = set[Expr]()
    divisors = list[Expr]()
    for expr in walk(formulas):
        condition, *choices = expr.args or [expr]
        if expr.op == "where" and condition.op in _COMPARISONS and {*condition.args} == {*choices}:
            continue
        jumping |= {part for part in expr.args if part.op in JUMPS}
        divisors += expr.args[1:] if expr.op == "div" else ()
    # A kink that divides is a jump, as in v / abs(v).
    return jumping | {*formulas, *walk(divisors), *(x for x in walk(formulas) if x.op == "atan2")}
