"""Finds the switches in a system's equations, and makes each of them an event.

A comparison, `abs` or `floor` holds its branch in the system's memory, so that the equations are
smooth within every step. The branch changes at a located crossing of its surface.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from chaoskit.model.events import EPSILON, Crossing, Event, Switch
from chaoskit.model.sliding import Sliding, on_the_surface
from chaoskit.model.system import TIME, System
from chaoskit.trace.derivatives import derivative_along, partial
from chaoskit.trace.expr import (
    FALSE,
    ONE,
    TAU,
    ZERO,
    Expr,
    apply,
    atan2,
    floor,
    symbol,
    total,
    where,
)
from chaoskit.trace.graph import rewrite, substitute, symbols_in, walk
from chaoskit.trace.smoothness import PARTIAL_FUNCTIONS

_COMPARISONS = "less", "less_equal"
_JUMPS = *_COMPARISONS, "floor", "round"

Changes = dict[Expr, Expr]
"""New values for some symbols, in terms of the old ones."""


@dataclass(frozen=True, eq=False)
class _Surface:
    height: Expr
    branch: Expr
    """In memory: the height's sign, or for stairs its floor."""
    is_stairs: bool

    def branch_at(self, height: Expr) -> Expr:
        return floor(height) if self.is_stairs else (height > 0) - (height < 0)


class _Holder:
    """Rewrites `formulas` to read their branches from memory. Inner surfaces are listed first."""

    def __init__(self, system: System, formulas: Sequence[Expr]) -> None:
        formulas = plainly(formulas)
        self._variables = {TIME, *system.state_symbols}
        self._jumps = jumps_in(formulas)
        self.surfaces: dict[tuple[Expr, bool], _Surface] = {}
        self.jumping: set[Expr] = set()
        """The branches at which the formulas jump, and do not only bend."""
        self.held = rewrite(formulas, self._hold)

    def _hold(self, expr: Expr, args: list[Expr]) -> Expr | None:
        op = expr.op
        if op == "sqrt" and args[0].op == "mul" and args[0].args[0] is args[0].args[1]:
            op = "abs"
            args = [args[0].args[0]]
        if op not in (*_JUMPS, "abs", "atan2") or self._variables.isdisjoint(symbols_in(args)):
            return None
        a, b = args[0], args[-1]
        if op == "atan2" and ("sqrt" in (a.op, b.op) or b is ONE):
            return None  # an inverse sine, cosine or tangent never meets the cut
        if op in ("floor", "round"):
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
        if (b - a, False) in self.surfaces or (a - b).op == "neg":
            return -self._branch(b - a)
        return self._branch(a - b)

    def _branch(self, height: Expr, is_stairs: bool = False) -> Expr:
        new = _Surface(height, symbol(f"@branch{len(self.surfaces)}"), is_stairs)
        return self.surfaces.setdefault((height, is_stairs), new).branch


def located(system: System) -> System:
    """`system` with an event for each switch in its equations and guards."""
    if system.switches or system.is_discrete:
        return system
    triggers = [event.trigger for event in (*system.events, *system.impulses)]
    guards = [trigger.guard for trigger in triggers if isinstance(trigger, Crossing)]
    formulas = [*system.rhs.values(), *guards]
    if not system.impulses and not any(map(_may_switch, walk(formulas))):
        return system  # at once, since a robot's graph is large
    holder = _Holder(system, formulas)
    held = holder.held
    jumping = holder.jumping
    surfaces = list(holder.surfaces.values())
    if not surfaces:
        return replace(system, switches=system.impulses) if system.impulses else system
    rhs = dict(zip(system.state_symbols, map(_defined, held, system.rhs.values()), strict=True))
    sliding = Sliding(
        rhs, {s.branch: s.height for s in surfaces if s.branch in jumping and not s.is_stairs}
    )
    held_guards = dict(zip(guards, held[len(rhs) :], strict=True))

    def located_event(event: Event) -> Event:
        if isinstance(event.trigger, Crossing):
            guard = held_guards[event.trigger.guard]
            event = replace(event, trigger=replace(event.trigger, guard=guard))
        if not event.reset:
            return event
        changes = {symbol(name): value for name, value in event.reset.items()}
        return replace(event, reset=_named(_settled(changes | sliding.released, surfaces)))

    def switch(trigger: Switch, changes: Changes, surface: _Surface) -> Event:
        outer = [s for s in surfaces if surface.branch in symbols_in([s.height])]
        return Event(trigger, reset=_named(_settled(changes, outer)))

    first = _settled(sliding.released, surfaces)
    for surface in surfaces:
        if surface.branch in jumping - sliding.weights.keys() and not surface.is_stairs:
            first[surface.branch] = _departure(surface, rhs, first)
    return replace(
        system,
        rhs=_named(sliding.rhs),
        events=tuple(map(located_event, system.events)),
        switches=tuple(map(located_event, system.impulses))
        + tuple(
            switch(trigger, changes, surface)
            for surface in surfaces
            for trigger, changes in _switches(surface, system, surface.branch in jumping, sliding)
        ),
        memory={**system.memory, **_named(first)},
    )


def _may_switch(expr: Expr) -> bool:
    return expr.op in (*_JUMPS, "abs", "atan2", "sqrt")


def holding(system: System, formulas: Sequence[Expr]) -> tuple[System, list[Expr]]:
    """`system` with the switches in `formulas` located too, and those as they then read."""
    marks = tuple(Event(Crossing(formula)) for formula in formulas)
    marked = located(replace(system, events=marks + system.events))
    held = [cast(Crossing, mark.trigger).guard for mark in marked.events[: len(marks)]]
    held = substitute(held, on_the_surface(marked.memory, symbols_in(held)))
    held = list(map(_defined, held, formulas))
    events = marked.events[len(marks) :]
    return replace(marked, events=events), held


def can_stick(system: System, height: Expr) -> bool:
    """Whether the motion can stay on a switch that this formula's sign depends on."""
    if not located(system).switches:
        return False
    marked, held = holding(system, [where(height > 0, 1, -1)])
    return bool(on_the_surface(marked.memory, symbols_in(held)))


def _switches(
    surface: _Surface, system: System, jumps: bool, sliding: Sliding
) -> Iterator[tuple[Switch, Changes]]:
    height, branch = surface.height, surface.branch
    # A motion that rests on the surface must not switch with every rounding error.
    terms = total(abs(x * partial(height, x)) for x in (TIME, *system.state_symbols))
    slack = 4 * EPSILON * where(terms < math.inf, terms, 0) + 1e-300
    changes = {branch: surface.branch_at(height)}
    if surface.is_stairs:
        for beyond in (height - (branch + 1), branch - height):
            yield Switch(beyond - slack), changes
        return
    # A branch of 0 is for a start on the surface, which may leave it to either side.
    crosses = abs(branch) > 0
    guard = where(crosses, -branch * height, abs(height)) - slack
    if branch in sliding.weights:
        guard = sliding.guard(branch, guard)
        changes = sliding.changes(branch, changes)
        crosses &= ~sliding.is_sliding(branch)
    yield Switch(guard, jumps=crosses if jumps else FALSE), changes


def _departure(surface: _Surface, rhs: Changes, first: Changes) -> Expr:
    """Its first branch. From rest on the surface, that is the side that the motion is pushed to.

    To wait until the height shows it would lose half the digits.
    """
    motion = {**rhs, TIME: ONE}
    (rate,) = derivative_along([surface.height], motion)
    (push,) = derivative_along([rate], motion)
    rate, on_it = substitute([rate, push], first)
    side = (on_it > 0) - (on_it < 0)
    (beyond,) = substitute([push], first | {surface.branch: side})
    sets_off = (abs(first[surface.branch]) + abs(rate) <= 0) & (side * beyond > 0)
    return where(sets_off, side, first[surface.branch])


def _settled(changes: Changes, surfaces: Sequence[_Surface]) -> Changes:
    """`changes`, and the branches that these surfaces are then on."""
    changes = dict(changes)
    for surface in surfaces:
        changes[surface.branch] = surface.branch_at(substitute([surface.height], changes)[0])
    return changes


def _defined(held: Expr, written: Expr) -> Expr:
    """A held branch may have no value past its surface, where a step must go to find it."""
    if held is written or not any(map(_is_partial, walk([held]))):
        return held
    return where(abs(held) < math.inf, held, written)


def _is_partial(expr: Expr) -> bool:
    """As a root is, and a bump such as exp(-1/x)."""
    if expr.op == "exp":
        return any(part.op == "div" and part.args[1].args for part in walk(expr.args))
    return expr.op in PARTIAL_FUNCTIONS


def switch_in_time(formulas: Iterable[Expr]) -> bool:
    """Whether they change with the time in a way that no derivative shows."""
    return TIME in symbols_in(expr for expr in walk(formulas) if expr.op in _JUMPS)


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
        jumping |= {part for part in expr.args if part.op in _JUMPS}
        divisors += expr.args[1:] if expr.op == "div" else ()
    # A kink that divides is a jump, as in v / abs(v).
    return jumping | {*formulas, *walk(divisors), *(x for x in walk(formulas) if x.op == "atan2")}


def _named(changes: Mapping[Expr, Expr]) -> dict[str, Expr]:
    return {name.value: value for name, value in changes.items()}
