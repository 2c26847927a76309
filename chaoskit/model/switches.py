"""Finds the switches in a system's equations, and makes each of them an event.

A comparison, `abs` or `floor` holds its branch in the system's memory, so that the equations are
smooth within every step. The branch changes at a located crossing of its surface.
"""

import functools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

from chaoskit.errors import InputError
from chaoskit.model.events import EPSILON, Crossing, Event, Switch
from chaoskit.model.sliding import Sliding, on_the_surface
from chaoskit.model.surfaces import JUMPS, Holder, Surface, defined
from chaoskit.model.system import TIME, System
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import FALSE, ONE, TRUE, ZERO, Expr, any_of, below, symbol, where
from chaoskit.trace.graph import rebuilt, substitute, symbols_in, walk
from chaoskit.trace.rounding import rounding_errors

MOST_SWITCHES = 1000
LAST_SWITCH = symbol("@last switch")
"""In memory: the number of the surface that was crossed last."""

_DEPARTURES = 3  # how many states in a row can push each other off their surfaces at the start

Changes = dict[Expr, Expr]
"""New values for some symbols, in terms of the old ones."""


class _Exit(NamedTuple):
    """One way to leave a branch."""

    surface: Surface
    guard: Expr
    jumps: Expr
    changes: Changes


@functools.lru_cache(maxsize=32)
def located(system: System) -> System:
    """`system` with an event for the switches in its equations and guards."""
    if system.switches or system.is_discrete:
        return system
    triggers = [event.trigger for event in (*system.events, *system.impulses)]
    guards = [trigger.guard for trigger in triggers if isinstance(trigger, Crossing)]
    formulas = [*system.rhs.values(), *guards]
    if not system.impulses and not any(map(_may_switch, walk(formulas))):
        return system  # at once, since a robot's graph is large
    holder = Holder(system, formulas)
    surfaces = list(holder.surfaces.values())
    if not surfaces:
        return replace(system, switches=system.impulses) if system.impulses else system
    if len(surfaces) > MOST_SWITCHES:
        raise InputError(
            f"The formulas have {len(surfaces):,} switches, and {MOST_SWITCHES:,} is the most. A "
            "table in interp counts as one."
        )
    size = len(system.states)
    rates = defined(holder.held[:size], formulas[:size])
    rhs = dict(zip(system.state_symbols, rates, strict=True))
    jumps = [s for s in surfaces if s.branch in holder.jumping and not s.is_stairs]
    sliding = Sliding(rhs, {surface.branch: surface.height for surface in jumps})
    held_guards = dict(zip(guards, holder.held[size:], strict=True))

    def located_event(event: Event) -> Event:
        if isinstance(event.trigger, Crossing):
            guard = held_guards[event.trigger.guard]
            event = replace(event, trigger=replace(event.trigger, guard=guard))
        if not event.reset:
            return event
        changes = {symbol(name): value for name, value in event.reset.items()}
        return replace(event, reset=_named(_settled(changes | sliding.released, surfaces)))

    first = _settled(sliding.released, surfaces)
    unheld = [surface for surface in jumps if surface.branch not in sliding.weights]
    for _ in range(min(len(unheld), _DEPARTURES)):
        first |= _departures(unheld, rhs, first)
    exits = list(_exits(system, surfaces, holder.jumping, sliding))
    return replace(
        system,
        rhs=_named(sliding.rhs),
        events=tuple(map(located_event, system.events)),
        switches=(*map(located_event, system.impulses), _switching(exits, surfaces, sliding)),
        memory={**system.memory, **_named(first), LAST_SWITCH.value: ZERO},
    )


def _may_switch(expr: Expr) -> bool:
    return expr.op in (*JUMPS, "abs", "atan2", "sqrt")


def holding(system: System, formulas: Sequence[Expr]) -> tuple[System, list[Expr]]:
    """`system` with the switches in `formulas` located too, and those as they then read."""
    marks = tuple(Event(Crossing(formula)) for formula in formulas)
    marked = located(replace(system, events=marks + system.events))
    held = [cast(Crossing, mark.trigger).guard for mark in marked.events[: len(marks)]]
    held = substitute(held, on_the_surface(marked.memory, symbols_in(held)))
    held = defined(held, formulas)
    events = marked.events[len(marks) :]
    return replace(marked, events=events), held


def can_stick(system: System, height: Expr) -> bool:
    """Whether the motion can stay on a switch that this formula's sign depends on."""
    if not located(system).switches:
        return False
    marked, held = holding(system, [where(height > 0, 1, -1)])
    return bool(on_the_surface(marked.memory, symbols_in(held)))


def _exits(
    system: System, surfaces: Sequence[Surface], jumping: set[Expr], sliding: Sliding
) -> Iterator[_Exit]:
    variables = dict.fromkeys([TIME, *system.state_symbols], ZERO)
    errors = rounding_errors([surface.height for surface in surfaces], variables)
    for surface, error in zip(surfaces, errors, strict=True):
        height, branch = surface.height, surface.branch
        # A motion that rests on the surface must not switch with every rounding error.
        slack = 4 * EPSILON * where(error < math.inf, error, 0) + 1e-300
        changes = {branch: surface.branch_at(height)}
        if surface.is_stairs:
            for beyond in surface.beyond_its_step():
                yield _Exit(surface, beyond - slack, TRUE, changes)
            continue
        # A branch of 0 is for a start on the surface, which may leave it to either side.
        crosses = abs(branch) > 0
        guard = where(crosses, -branch * height, abs(height)) - slack
        if branch in sliding.weights:
            guard = sliding.guard(branch, guard)
            changes = sliding.changes(branch, changes)
            crosses &= ~sliding.is_sliding(branch)
        yield _Exit(surface, guard, crosses if branch in jumping else FALSE, changes)


def _switching(exits: Sequence[_Exit], surfaces: Sequence[Surface], sliding: Sliding) -> Event:
    """The one event of all the surfaces. It takes one exit at a time.

    With an event for each, every one would need its own copy of the equations and of the memory.
    """
    guards = tuple(each.guard for each in exits)
    are_taken = _first_past_zero(guards)
    numbers = {surface: number for number, surface in enumerate(surfaces)}
    guard, jumps = guards[0], FALSE
    changes: Changes = {}
    crossed: dict[Expr, Expr] = {}
    for (surface, its_guard, its_jumps, its_changes), is_taken in zip(
        exits, are_taken, strict=True
    ):
        guard = where(is_taken, its_guard, guard)
        jumps |= is_taken & its_jumps
        crossed[surface.branch] = crossed.get(surface.branch, FALSE) | is_taken
        for name, value in (its_changes | {LAST_SWITCH: ZERO + numbers[surface]}).items():
            changes[name] = where(is_taken, value, changes.get(name, name))

    # A surface whose height holds the crossed one's branch is settled anew, as after a reset.
    are_moved = _moved_by(crossed, surfaces)
    for name, branch in sliding.owners.items():
        changes[name] = where(are_moved[branch], 0, changes[name])
    return Event(
        Switch(guard, jumps=jumps, parts=guards),
        reset=_named(_settled(changes, surfaces, are_moved)),
    )


def _first_past_zero(guards: Sequence[Expr]) -> list[Expr]:
    """For each guard, whether it is the first to have reached zero, or failing that the greatest.

    The driver serves guards in this order too. Rounding may leave the one that it saw just short.
    """
    best = ZERO - math.inf
    are_records: list[Expr] = []
    for guard in guards:
        capped = where(below(0, guard), 0, guard)
        are_records.append(below(best, capped) if are_records else TRUE)
        best = where(below(best, capped), capped, best)
    is_beaten = FALSE
    are_taken = []
    for is_record in reversed(are_records):
        are_taken.append(is_record & ~is_beaten)
        is_beaten |= is_record
    return are_taken[::-1]


def _in_order(surfaces: Sequence[Surface]) -> Iterator[Expr]:
    """The nodes of all the heights, with each branch after its own height."""
    return walk(part for surface in surfaces for part in (surface.height, surface.branch))


def _moved_by(crossed: Mapping[Expr, Expr], surfaces: Sequence[Surface]) -> dict[Expr, Expr]:
    """For each branch, whether its height depends on one for which `crossed` holds."""
    heights = {surface.branch: surface.height for surface in surfaces}
    depends: dict[Expr, Expr] = {}
    for expr in _in_order(surfaces):
        if expr in heights:
            depends[expr] = crossed[expr] | depends[heights[expr]]
        else:
            depends[expr] = any_of(dict.fromkeys(depends[operand] for operand in expr.args))
    return {branch: depends[height] for branch, height in heights.items()}


def _settled(
    changes: Changes, surfaces: Sequence[Surface], only: Mapping[Expr, Expr] | None = None
) -> Changes:
    """`changes`, and the branch that each surface is then on, or `only` where that holds for it."""
    by_branch = {surface.branch: surface for surface in surfaces}
    new = dict(changes)
    for expr in _in_order(surfaces):
        if surface := by_branch.get(expr):
            settled = surface.branch_at(new[surface.height])
            new[expr] = where(only[expr], settled, changes[expr]) if only else settled
        elif expr not in changes:
            new[expr] = rebuilt(expr, [new[operand] for operand in expr.args])
    return changes | {branch: new[branch] for branch in by_branch}


def _departures(surfaces: Sequence[Surface], rhs: Changes, first: Changes) -> Changes:
    """Their first branches. From rest on a surface, that is the side that the motion is pushed to.

    To wait until the height shows it would lose half the digits.
    """
    motion = {**rhs, TIME: ONE}
    rates = derivative_along([surface.height for surface in surfaces], motion)
    pushes = derivative_along(rates, motion)
    sides = {}
    for surface, rate, push in zip(
        surfaces, substitute(rates, first), substitute(pushes, first), strict=True
    ):
        branch = first[surface.branch]
        is_at_rest = abs(branch) + abs(rate) <= 0
        sides[surface.branch] = where(is_at_rest, (push > 0) - (push < 0), branch)
    beyond = substitute(pushes, first | sides)
    return {
        branch: where(side * push > 0, side, first[branch])
        for (branch, side), push in zip(sides.items(), beyond, strict=True)
    }


def switch_in_time(formulas: Iterable[Expr]) -> bool:
    """Whether they change with the time in a way that no derivative shows."""
    return TIME in symbols_in(expr for expr in walk(formulas) if expr.op in JUMPS)


def _named(changes: Mapping[Expr, Expr]) -> dict[str, Expr]:
    return {name.value: value for name, value in changes.items()}
