"""Lays out a block's rows for a system and its events, and traces each event's action."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from chaoskit.engine import layout as at
from chaoskit.engine.layout import Kind
from chaoskit.model import TIME, Crossing, Event, Schedule, Switch, System
from chaoskit.model.events import AT_ONCE, EPSILON
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import TRUE, Expr, as_expr, symbol, total
from chaoskit.trace.graph import invariants, substitute, symbols_in

Writes = dict[int, Expr]
"""What a kernel puts in each row."""


def row(index: int) -> Expr:
    return symbol(f"@row{index}")


CLOCK, TARGET, TICK = row(at.CLOCK), row(at.TARGET), row(at.TICK)
SIZE = (TARGET - CLOCK) * TICK
_ASKED_OF_THE_ENGINE = {AT_ONCE: TARGET <= CLOCK, EPSILON: row(at.EPSILON)}


def rows(first: int, count: int) -> list[Expr]:
    return [row(first + i) for i in range(count)]


@dataclass(frozen=True, eq=False)
class Trigger:
    kind: Kind
    event: int
    row: int
    watched: tuple[Expr, ...] = ()
    """What each step evaluates for it: a guard and its rate, or a step-end event's condition."""

    @property
    def is_crossing(self) -> bool:
        return self.kind is Kind.CROSSING


class Program:
    def __init__(self, system: System, events: Sequence[Event]) -> None:
        self.system, self.events = system, tuple(events)
        self.height = at.FIXED_ROWS
        self.constants: Writes = {}
        """Rows that depend on the parameters alone, and so are worked out once a trajectory."""
        self._constant_rows: dict[Expr, Expr] = {}

        size = len(system.states)
        self.here, self.ahead = self.allocate(2 * size), self.allocate(2 * size)
        self.counts = self.allocate(len(events))
        self.results = self.allocate(size + self.most_recorded)
        guards = [event.trigger.guard for event in events if isinstance(event.trigger, Crossing)]
        self._rates = dict(zip(guards, system.rates(guards), strict=True))
        self.triggers = [t for i, event in enumerate(events) for t in self._watch(i, event)]
        self.actions = [self._trace_action(event) for event in events]

    @property
    def reads(self) -> dict[Expr, int]:
        return {row(index): index for index in range(self.height)}

    @property
    def most_recorded(self) -> int:
        return max((len(event.record) for event in self.events), default=0)

    def trigger_table(self, addresses: Sequence[int]) -> np.ndarray:
        """The driver's view of the events, given the address of each one's action."""
        table = []
        for trigger in self.triggers:
            event, action = self.events[trigger.event], addresses[trigger.event]
            is_wall = bool(event.reset) and getattr(event.trigger, "direction", "") != "both"
            is_switch = isinstance(event.trigger, Switch)
            effects = len(event.record), bool(event.reset), is_wall, is_switch, event.limit or 0
            table.append((trigger.kind, trigger.row, trigger.event, action, *effects))
        return np.array(table, dtype=at.TRIGGER)

    def allocate(self, count: int) -> int:
        self.height += count
        return self.height - count

    def hoisted(self, exprs: Sequence[Expr], variables: Iterable[Expr] = ()) -> list[Expr]:
        """`exprs`, reading from a row whatever in them depends on the parameters alone."""
        variables = TIME, *self.system.state_symbols, *variables
        for part in invariants(exprs, variables):
            if part not in self._constant_rows:
                index = self.allocate(1)
                self.constants[index], self._constant_rows[part] = part, row(index)
        return substitute(exprs, self._constant_rows)

    def evaluate(
        self,
        exprs: Sequence[Expr],
        time: Expr,
        state: Sequence[Expr],
        others: Mapping[Expr, Expr] | None = None,
    ) -> list[Expr]:
        point = {TIME: time, **dict(zip(self.system.state_symbols, state, strict=True))}
        point |= {**_ASKED_OF_THE_ENGINE, **(others or {})}
        return substitute(self.hoisted(exprs, point), point)

    def _watch(self, index: int, event: Event) -> list[Trigger]:
        def new(kind: Kind, *watched: Expr) -> Trigger:
            return Trigger(kind, index, self.allocate(at.TRIGGER_ROWS[kind]), watched)

        match event.trigger:
            case Crossing(guard, direction):
                signs = {"up": [1], "down": [-1], "both": [1, -1]}[direction]
                return [new(Kind.CROSSING, s * guard, s * self._rates[guard]) for s in signs]
            case Schedule(first, every):
                trigger = new(Kind.SCHEDULE)
                self.constants[trigger.row + at.FIRST] = as_expr(first)
                self.constants[trigger.row + at.EVERY] = as_expr(every)
                return [trigger]
        return [new(Kind.STEP_END, event.enabled)]

    def _trace_action(self, event: Event) -> Writes:
        """Whether an event is enabled, the state after it and its record, all at TARGET."""
        if event.enabled is TRUE and not event.reset and not event.record:
            return {}
        states, exprs = self.system.states, {at.ENABLED: event.enabled}
        if event.reset:
            exprs |= dict(enumerate((event.reset.get(s, symbol(s)) for s in states), self.results))
        if event.reset and type(event.trigger) is Crossing:
            guard = event.trigger.guard
            terms = total(abs(x * partial(guard, x)) for x in symbols_in([guard]))
            exprs[at.ROUNDING] = terms * 2.0**-52  # impacts are refused in float32
        exprs |= dict(enumerate(event.record, self.results + len(states)))
        time, state = TARGET * TICK, rows(self.ahead, len(states))
        return dict(zip(exprs, self.evaluate(list(exprs.values()), time, state), strict=True))
