"""Finds an event's instant more finely than the clock can, which is a float64 in any precision.

The driver stops at a time just past the surface. From there Newton's method flows back to the
surface itself, where the event happens. Its new state then flows forward to the clock again.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from chaoskit.engine.methods import METHODS
from chaoskit.engine.methods.method import Step, Vector
from chaoskit.model import TIME, System
from chaoskit.model.events import AT_ONCE, CLOCK_EPSILON, EPSILON
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import ZERO, Expr, symbol, total, where
from chaoskit.trace.graph import Subroutine, symbols_in

LAG = "@lag"
"""A hidden state: the latest event's time less the clock's."""

# Of the guard's terms, so that no rounding leaves the event short. It is less in a check.
_PAST = 8 * EPSILON * (CLOCK_EPSILON * 2.0**52)


class Point(NamedTuple):
    """A time and a state, as graphs."""

    time: Expr
    state: Vector


Evaluate = Callable[[Sequence[Expr], Expr, Vector], list[Expr]]


class Polisher:
    """Moves a state to an event's own instant, and back to the clock's."""

    def __init__(self, system: System, rhs: Sequence[Expr], evaluate: Evaluate) -> None:
        self._system = system
        self._evaluate = evaluate
        self._rhs = Subroutine.of([TIME, *system.state_symbols], rhs)

    def lag(self, guard: Expr, at: Point, longest: Expr) -> tuple[Expr, Point]:
        """From `at` to the guard's zero, if that is within `longest`, and the point there."""
        (rate,) = self._system.rates([guard])
        terms = total(abs(x * partial(guard, x)) for x in symbols_in([guard]))
        height, speed, size, at_once, last = self._evaluate(
            [guard, rate, terms * _PAST, AT_ONCE, symbol(LAG)], *at
        )
        margin = where(size < math.inf, size, 0) + 1e-24 * abs(height)
        aim = where(speed < 0, -margin, margin)
        lag = (aim - height) / speed
        # A guard that another event's reset has carried past zero fires at that one's instant.
        is_own = abs(lag) <= longest
        lag = where(is_own, lag, where(at_once, last, 0))
        near = self.flowed(at, lag)
        height, speed = self._evaluate([guard, rate], *near)
        rest = (aim - height) / speed
        rest = where(is_own & (abs(rest) <= abs(lag)), rest, 0)
        return lag + rest, self.flowed(near, rest, "euler")

    def last_lag(self, at: Point) -> tuple[Expr, Point]:
        """The same for an event with no guard, which may follow another at once."""
        (lag,) = self._evaluate([where(AT_ONCE, symbol(LAG), 0)], *at)
        return lag, self.flowed(at, lag)

    def flowed(self, start: Point, time: Expr, method: str = "rk4") -> Point:
        def field(time: Expr, state: Vector) -> list[Expr]:
            return self._rhs.called(time, *state)

        step = Step(field, start.time, time, start.state, field(*start))
        moved = zip(METHODS[method].attempt(step).state, start.state, strict=True)
        # Past an edge of its domain the right-hand side has no value.
        return Point(start.time + time, [where(abs(x) < math.inf, x, old) for x, old in moved])


def with_lag(system: System) -> System:
    """The system, with LAG among its hidden states."""
    return system.with_tallies({LAG: (0.0, symbol(LAG))})


def forgetting_lag(reset: Mapping[str, Expr]) -> dict[str, Expr]:
    """For an event that happens by the clock."""
    return {**reset, LAG: where(AT_ONCE, symbol(LAG), ZERO)}
