"""Lays out a block's rows for a system and its events, and traces each event's action."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from chaoskit.engine import layout as at
from chaoskit.engine.layout import Kind
from chaoskit.engine.polishing import LAG, Point, Polisher, forgetting_lag, with_lag
from chaoskit.kernels.double_double import in_pairs, low_part
from chaoskit.kernels.precision import FLOAT64, Precision
from chaoskit.model import TIME, Crossing, Event, Schedule, Switch, System
from chaoskit.model.events import AT_ONCE, CLOCK_EPSILON, EPSILON, LATE
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import FALSE, TRUE, ZERO, Expr, as_expr, symbol, total, where
from chaoskit.trace.graph import invariants, substitute, symbols_in

Writes = dict[int, Expr]
"""What a kernel puts in each row."""


def row(index: int) -> Expr:
    """The symbol for one row of a block."""
    return symbol(f"@row{index}")


CLOCK = row(at.CLOCK)
TARGET = row(at.TARGET)
TICK = row(at.TICK)
SIZE = (TARGET - CLOCK) * TICK
_LONGEST_LAG = 256 * row(at.EPSILON) * row(at.STEP_END) * TICK  # past the driver's resolution
_ASKED_OF_THE_ENGINE = {
    AT_ONCE: TARGET <= CLOCK,
    EPSILON: row(at.STATE_EPSILON),
    CLOCK_EPSILON: row(at.EPSILON),
}


def rows(indices: Iterable[int]) -> list[Expr]:
    """The symbols for these rows of a block."""
    return list(map(row, indices))


@dataclass(frozen=True, eq=False)
class Trigger:
    """One thing that sets an event off, with its own rows in the block."""

    kind: Kind
    event: int
    row: int
    watched: tuple[Expr, ...] = ()
    """What each step evaluates for it: a guard and its rate, or a step-end event's condition."""
    requires: Expr = TRUE

    @property
    def is_crossing(self) -> bool:
        return self.kind is Kind.CROSSING


class Program:
    """A system and its events, laid out in the rows of a block."""

    def __init__(
        self, system: System, events: Sequence[Event], precision: Precision = FLOAT64
    ) -> None:
        self.words = precision.words
        self._polishes = precision.is_paired and not system.is_discrete
        system = with_lag(system) if self._polishes else system
        self.system = system
        self.events = tuple(events)
        self.height = at.FIXED_ROWS
        self._paired = set[int]()
        self._shared: dict[str, range] = {}
        self.constants: Writes = {}
        """Rows that depend on the parameters alone, and so are worked out once a trajectory."""
        self._constant_rows: dict[Expr, Expr] = {}
        self.stage_size = 0
        """How many numbers each stage of the step works out."""

        size = len(system.states)
        flowing = _up_to_the_last([name not in system.tallies for name in system.states])
        stepped = _up_to_the_last([system.tallies.get(s) is not symbol(s) for s in system.states])
        self.slopes = self.allocate_numbers(flowing)
        self.here = self.allocate_numbers(size)
        """The rows of each state at the step's start. Those of the slopes come just before."""
        self._slopes_ahead = self.allocate_numbers(flowing)
        self.ahead = self.allocate_numbers(stepped)
        """The same at its end, without the last tallies if only events change those."""
        self.counts = self.allocate(len(events))
        self.results = self.allocate_numbers(size)
        self._recorded = self.allocate(self.most_recorded)
        crossings = [event.trigger for event in events if isinstance(event.trigger, Crossing)]
        guards = [guard for crossing in crossings for guard in crossing.guards]
        self._rates = dict(zip(guards, system.rates(guards), strict=True))
        self.triggers = [t for i, event in enumerate(events) for t in self._watch(i, event)]
        self.actions = [self.lowered(self._trace_action(event))[0] for event in events]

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
            event = self.events[trigger.event]
            action = addresses[trigger.event]
            is_wall = bool(event.reset) and getattr(event.trigger, "direction", "") != "both"
            is_switch = isinstance(event.trigger, Switch)
            resets = bool(event.reset) or self.ends_with_a_lag(event)
            manner = (getattr(event.trigger, name, False) for name in ("is_rough", "bounces"))
            effects = len(event.record), resets, is_wall, is_switch, *manner, event.limit or 0
            table.append((trigger.kind, trigger.row, trigger.event, action, *effects))
        return np.array(table, dtype=at.TRIGGER)

    def allocate(self, count: int) -> int:
        self.height += count
        return self.height - count

    def allocate_numbers(self, count: int) -> range:
        """In the full precision: a paired number has its low part in the row after its own."""
        first = self.allocate(count * self.words)
        indices = range(first, self.height, self.words)
        self._paired.update(indices if self.words > 1 else ())
        return indices

    def shared_numbers(self, purpose: str, count: int) -> range:
        """As `allocate_numbers`, but a method and its partner get the same rows."""
        if purpose not in self._shared:
            self._shared[purpose] = self.allocate_numbers(count)
        return self._shared[purpose]

    def attempted(self, state: Sequence[Expr], slope: Sequence[Expr]) -> Writes:
        """What keeps the end of an attempt, for the driver."""
        writes = dict(zip(self._slopes_ahead, slope, strict=False))
        return writes | dict(zip(self.ahead, state, strict=False))

    def committed(self, state: Sequence[Expr], slope: Sequence[Expr]) -> Writes:
        """What makes that the start of the next step."""
        writes = {i: x for i, x in zip(self.here, state, strict=True) if x is not row(i)}
        # Every start sets the slopes to 0.
        return writes | {i: x for i, x in zip(self.slopes, slope, strict=False) if x is not ZERO}

    def lowered(self, writes: Writes, flag: Expr = FALSE) -> tuple[Writes, Expr]:
        """In terms of the block's floats. What goes to a row without a low part is rounded."""
        if self.words == 1:
            return writes, flag
        low_parts = {row(index): row(index + 1) for index in self._paired}
        condition, *pairs = in_pairs([flag, *writes.values()], low_parts)
        results = dict(zip(writes, pairs, strict=True))
        lows = {index + 1: pair.low for index, pair in results.items() if index in self._paired}
        return {index: pair.high for index, pair in results.items()} | lows, condition.high

    def constants_in_words(self) -> Writes:
        lows = {i + 1: low_part(x) for i, x in self.constants.items() if i in self._paired}
        return self.constants | lows

    def ends_with_a_lag(self, event: Event) -> bool:
        """Whether it leaves its trajectory at its own instant, which is LAG from the clock's."""
        can_lag = isinstance(event.trigger, Crossing) or bool(event.reset)
        return self._polishes and can_lag and event.limit == 1

    def hoisted(self, exprs: Sequence[Expr], variables: Iterable[Expr] = ()) -> list[Expr]:
        """`exprs`, reading from a row whatever in them depends on the parameters alone."""
        variables = TIME, *self.system.state_symbols, *variables
        for part in invariants(exprs, variables):
            if part not in self._constant_rows:
                (index,) = self.allocate_numbers(1)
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
            return Trigger(
                kind, index, self.allocate(at.TRIGGER_ROWS[kind]), watched, event.requires
            )

        match event.trigger:
            case Crossing(direction=direction, guards=guards):
                signs = {"up": [1], "down": [-1], "both": [1, -1]}[direction]
                return [
                    new(Kind.CROSSING, s * guard, s * self._rates[guard])
                    for guard in guards
                    for s in signs
                ]
            case Schedule(first, every):
                trigger = new(Kind.SCHEDULE)
                self.constants[trigger.row + at.FIRST] = as_expr(first)
                self.constants[trigger.row + at.EVERY] = as_expr(every)
                return [trigger]
        return [new(Kind.STEP_END, event.enabled)]

    def _trace_action(self, event: Event) -> Writes:
        """Whether an event is enabled, the state after it and its record, all at TARGET."""
        trigger = event.trigger
        states = self.system.states
        resets = bool(event.reset) or self.ends_with_a_lag(event)
        if event.enabled is TRUE and not resets and not event.record:
            return {}
        point = Point(TARGET * TICK, rows([*self.ahead, *self.here[len(self.ahead) :]]))
        lag = None
        reset = event.reset
        if self._polishes and resets and isinstance(trigger, Crossing):
            lag, point = self._polisher.lag(trigger.guard, point, _LONGEST_LAG)
        elif self.ends_with_a_lag(event):
            lag, point = self._polisher.last_lag(point)
        elif self._polishes:
            reset = forgetting_lag(reset)

        exprs = {at.ENABLED: event.enabled}
        if resets:
            exprs |= zip(self.results, (reset.get(s, symbol(s)) for s in states), strict=True)
        if event.reset and type(trigger) is Crossing:
            terms = total(abs(x * partial(trigger.guard, x)) for x in symbols_in([trigger.guard]))
            exprs[at.ROUNDING] = terms * 2.0**-52  # impacts are refused in float32
        exprs |= dict(enumerate(event.record, self._recorded))
        values = self.evaluate(list(exprs.values()), *point, {LATE: self._lateness(event)})
        writes = dict(zip(exprs, values, strict=True))
        if lag is not None:
            after = Point(point.time, [writes[index] for index in self.results])
            after = after if self.ends_with_a_lag(event) else self._polisher.flowed(after, -lag)
            writes |= zip(self.results, after.state, strict=True)
            writes[self.results[states.index(LAG)]] = lag
        return writes

    def _lateness(self, event: Event) -> Expr:
        """It is 0 where the driver allows no slack, or where the guard's rate cannot tell."""
        if not getattr(event.trigger, "is_rough", False):
            return ZERO
        first = next(x.row for x in self.triggers if self.events[x.event] is event)
        late = row(first + at.GUARD_AHEAD) / row(first + at.GUARD_AHEAD + 1)
        is_explicit = row(at.IS_STIFF) + row(at.IS_IMPLICIT) <= 0
        slack = row(at.SLACK) * (row(at.STEP_END) - CLOCK)
        return where(is_explicit & (abs(late) <= slack), late, 0)

    @functools.cached_property
    def _polisher(self) -> Polisher:
        return Polisher(self.system, self.hoisted(list(self.system.rhs.values())), self.evaluate)


def _up_to_the_last(flags: Sequence[bool]) -> int:
    """How many there are, up to and with the last that is set."""
    return max((i + 1 for i, is_set in enumerate(flags) if is_set), default=0)
