"""Traces a system, its events and a method into the kernels that the driver calls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from chaoskit.engine import layout as at
from chaoskit.engine.crossings import crosses, may_hide_crossing
from chaoskit.engine.layout import Kind, Outcome
from chaoskit.engine.methods import Method, Step, Vector
from chaoskit.events import Crossing, Event, Schedule
from chaoskit.system import TIME, System
from chaoskit.trace.expr import (
    FALSE,
    TRUE,
    Expr,
    Scalar,
    any_of,
    as_expr,
    maximum,
    minimum,
    symbol,
    total,
    where,
)
from chaoskit.trace.graph import Subroutine, invariants, substitute

# A step this small, relative to the time, hardly moves the clock.
_SMALLEST_STEP = 2.0**-48


def _row(index: int) -> Expr:
    return symbol(f"@row{index}")


@dataclass(frozen=True, eq=False)
class _Trigger:
    kind: Kind
    event: int
    row: int
    watched: tuple[Expr, ...] = ()
    """What each step evaluates for it: a guard and its rate, or a step-end event's condition."""


class Program:
    """The rows of a block, and what the step and each event's action write to them."""

    def __init__(self, system: System, events: Sequence[Event], method: Method) -> None:
        self.system, self.events, self.method = system, tuple(events), method
        self.rows = at.FIXED_ROWS
        self.constants: dict[int, Expr] = {}
        """Rows that depend on the parameters alone, and so are worked out once a trajectory."""
        self._constant_rows: dict[Expr, Expr] = {}

        size = len(system.states)
        self.here, self.ahead = self._allocate(2 * size), self._allocate(2 * size)
        self.counts = self._allocate(len(events))
        self.results = self._allocate(size + self.most_recorded)
        self._triggers = [t for i, event in enumerate(events) for t in self._watch(i, event)]
        self.actions = [self._trace_action(event) for event in events]
        self.step, self.flag = self._trace_step()

    @property
    def reads(self) -> dict[Expr, int]:
        return {_row(index): index for index in range(self.rows)}

    @property
    def most_recorded(self) -> int:
        return max((len(event.record) for event in self.events), default=0)

    def trigger_table(self, addresses: Sequence[int]) -> np.ndarray:
        """The driver's view of the events, given the address of each one's action."""
        rows = []
        for trigger in self._triggers:
            event = self.events[trigger.event]
            what = len(event.record), bool(event.reset), event.limit or 0
            rows.append((trigger.kind, trigger.row, trigger.event, addresses[trigger.event], *what))
        return np.array(rows, dtype=at.TRIGGER)

    def _allocate(self, count: int) -> int:
        self.rows += count
        return self.rows - count

    def _watch(self, index: int, event: Event) -> list[_Trigger]:
        def new(kind: Kind, *watched: Expr) -> _Trigger:
            return _Trigger(kind, index, self._allocate(at.TRIGGER_ROWS[kind]), watched)

        match event.trigger:
            case Crossing(guard, direction):
                guards = {"up": [guard], "down": [-guard], "both": [guard, -guard]}[direction]
                return [new(Kind.CROSSING, g, *self.system.rates([g])) for g in guards]
            case Schedule(first, every):
                trigger = new(Kind.SCHEDULE)
                self.constants[trigger.row + at.FIRST] = as_expr(first)
                self.constants[trigger.row + at.EVERY] = as_expr(every)
                return [trigger]
        return [new(Kind.STEP_END, event.enabled)]

    def _hoisted(self, exprs: Sequence[Expr]) -> list[Expr]:
        """`exprs`, reading from a row whatever in them depends on the parameters alone."""
        for part in invariants(exprs, [TIME, *self.system.state_symbols]):
            if part not in self._constant_rows:
                row = self._allocate(1)
                self.constants[row], self._constant_rows[part] = part, _row(row)
        return substitute(exprs, self._constant_rows)

    def _at(self, time: Expr, state: Vector, exprs: Sequence[Expr]) -> list[Expr]:
        point = dict(zip(self.system.state_symbols, state, strict=True))
        return substitute(self._hoisted(exprs), {TIME: time, **point})

    def _state_rows(self, first: int) -> list[Expr]:
        return [_row(first + i) for i in range(len(self.system.states))]

    def _trace_action(self, event: Event) -> dict[int, Expr]:
        """Whether an event is enabled, the state after it and its record, all at TARGET."""
        if event.enabled is TRUE and not event.reset and not event.record:
            return {}
        exprs = {at.ENABLED: event.enabled}
        if event.reset:
            after = [event.reset.get(name, symbol(name)) for name in self.system.states]
            exprs |= dict(enumerate(after, self.results))
        exprs |= dict(enumerate(event.record, self.results + len(self.system.states)))
        time, state = _row(at.TARGET) * _row(at.TICK), self._state_rows(self.ahead)
        return dict(zip(exprs, self._at(time, state, list(exprs.values())), strict=True))

    def _trace_step(self) -> tuple[dict[int, Expr], Expr]:
        """One attempt, which is committed at once unless the lane is flagged for the driver."""
        clock, target, tick = _row(at.CLOCK), _row(at.TARGET), _row(at.TICK)
        step = self._step(clock * tick, (target - clock) * tick)
        attempt = self.method.attempt(step)
        ahead = [*attempt.state, *step.field(target * tick, attempt.state)]
        writes = dict(enumerate(ahead, self.ahead))
        on_commit = {at.CLOCK: target, **dict(enumerate(ahead, self.here))}

        noteworthy = target >= _row(at.DUE)
        for trigger in self._triggers:
            watched = self._at(target * tick, attempt.state, trigger.watched)
            if trigger.kind is Kind.CROSSING:
                near = trigger.row + at.GUARD_NEAR
                a, a_rate, (b, b_rate) = _row(near), _row(near + 1), watched
                hidden = may_hide_crossing(a, a_rate * step.size, b, b_rate * step.size)
                noteworthy |= crosses(a, b) | hidden
                writes |= dict(enumerate(watched, trigger.row + at.GUARD_AHEAD))
                on_commit |= dict(enumerate(watched, near))
            else:
                noteworthy |= any_of(watched)

        steered = _row(at.MODE) > 0
        finite = abs(total(ahead)) < math.inf
        accepted = attempt.accepted & finite
        steps = where(steered, _row(at.STEPS), _row(at.STEPS) + 1)
        size, trouble = self._control(steered, finite, accepted, attempt.growth, steps)

        flag = steered | (accepted & noteworthy) | (trouble > 0)
        commit = accepted & ~flag
        writes |= {row: where(commit, new, _row(row)) for row, new in on_commit.items()}
        next_target = minimum(writes[at.CLOCK] + size, _row(at.STOP))
        writes[at.TARGET] = where(flag, target, next_target)
        return writes | {at.STEP: size, at.STEPS: steps, at.TROUBLE: trouble}, flag

    def _step(self, time: Expr, size: Expr) -> Step:
        system, state = self.system, self._state_rows(self.here)
        slopes = self._hoisted(list(system.slopes.values()))
        field = Subroutine.of([TIME, *system.state_symbols], slopes)

        def allowed_errors(end: Vector) -> list[Expr]:
            # An angle is no less exact for having made many turns.
            sizes: list[Scalar] = [
                1 if name in system.angles else 1 + maximum(abs(a), abs(b))
                for name, a, b in zip(system.states, state, end, strict=True)
            ]
            return [_row(at.TOLERANCE) * size for size in sizes]

        slope = self._state_rows(self.here + len(state))
        return Step(lambda t, y: field(t, *y), time, size, state, slope, allowed_errors)

    def _control(
        self, steered: Expr, finite: Expr, accepted: Expr, growth: Expr, steps: Expr
    ) -> tuple[Expr, Expr]:
        """The next step's size, and the Outcome if the lane cannot go on."""
        if not self.method.adaptive:
            return as_expr(1), where(finite, Outcome.RUNNING, Outcome.NON_FINITE)
        clock, target, last = _row(at.CLOCK), _row(at.TARGET), _row(at.STEP)
        size = (target - clock) * where(finite, growth, 0.2)
        cut_short = accepted & (target >= _row(at.STOP))
        size = where(steered, last, where(cut_short, maximum(size, last), size))

        stuck = ~steered & (size <= _SMALLEST_STEP * clock + 1e-290)
        trouble = where(steps > _row(at.MAX_STEPS), Outcome.STEP_BUDGET, FALSE)
        trouble = where(stuck, Outcome.STEP_UNDERFLOW, trouble)
        return size, where(~finite & (steered | stuck), Outcome.NON_FINITE, trouble)
