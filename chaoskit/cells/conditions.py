"""The first instant at which one of several conditions holds.

A condition is made of comparisons, so it can become true only as one of those does. Each is a
guard, and at its crossing the whole condition is tested.
"""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from chaoskit.engine.recipe import evaluated
from chaoskit.kernels.batch import BatchFunction
from chaoskit.kernels.precision import Precision
from chaoskit.model import TIME, Crossing, Event, StepEnd, System
from chaoskit.model.events import CLOCK_EPSILON
from chaoskit.model.surfaces import jumps_in, plainly
from chaoskit.starts.starts import Values
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import FALSE, TRUE, ZERO, Expr, cos, symbol, total, where
from chaoskit.trace.graph import substitute, symbols_in, walk
from chaoskit.trace.smoothness import PARTIAL_FUNCTIONS

_AN_INSTANT = 256 * CLOCK_EPSILON * TIME  # a little more than how closely a crossing is located
_CLOSE = 1e-9
SWITCHES = "less", "less_equal", "floor", "round", "atan2", "abs"


class Comparison(NamedTuple):
    """It holds where `height` is above zero, and unless it is strict, at zero too."""

    height: Expr
    is_strict: bool


class Conditions:
    """Several conditions on a system's state, as the events that find the first to hold."""

    def __init__(self, system: System, conditions: Sequence[Expr], precision: Precision) -> None:
        self._precision = precision
        self._variables = [TIME, *system.state_symbols]
        self._system = system
        self._count = len(conditions)
        names = dict[Comparison, Expr]()
        self._any = FALSE
        self._first = ZERO
        """The number of the first that holds, from a symbol for each comparison."""
        for number, condition in reversed(list(enumerate(conditions, 1))):
            holds = _without_not(condition, names)
            self._first = where(holds, number, self._first)
            self._any |= holds
        used = set(symbols_in([self._first]))
        self.comparisons = {name: comparison for comparison, name in names.items() if name in used}

    @property
    def are_numbered(self) -> bool:
        """Whether their events record which of them holds."""
        return self._count > 1

    def _stop(
        self, trigger: Crossing | StepEnd, truths: Mapping[Expr, Expr], **reset: Expr
    ) -> Event:
        (first,) = substitute([self._first], truths)
        return Event(trigger, first > 0, (first,) if self.are_numbered else (), reset, limit=1)

    def events_at_step_ends(self) -> list[Event]:
        """One that ends the trajectory with the first step after which a condition holds."""
        truths = {name: _holds(comparison) for name, comparison in self.comparisons.items()}
        return [self._stop(StepEnd(), truths)] if truths else []

    def events(self, system: System, heights: Mapping[Expr, Expr]) -> list[Event]:
        """Each ends the trajectory. `heights` are the comparisons' own, as `system` reads them."""
        guards = {name: x - _margin(name) for name, x in heights.items()}
        stop = self._stop
        rates = system.rates(list(guards.values()))
        soon = {}
        for (name, guard), rate in zip(guards.items(), rates, strict=True):
            gain = rate if self.comparisons[name].is_strict else abs(rate)
            soon[name] = guard + where(abs(gain) < np.inf, gain, 0) * _AN_INSTANT >= 0
            if _has_an_edge(guard):  # where its rate is all but infinite, and no guide
                soon[name] &= (guard >= 0) | (_an_instant_later(system, guard) >= -_CLOSE)
        reached = {name: guard >= 0 for name, guard in guards.items()}
        events = []
        for name, guard in guards.items():
            (requires,) = substitute([self._any], reached | {name: TRUE})
            events.append(replace(stop(Crossing(guard), soon | {name: TRUE}), requires=requires))
        if guards and (system.strikes or system.switches):  # a jump may land right on a surface
            events.append(stop(StepEnd(), soon, **{system.states[0]: system.state_symbols[0]}))
        for name, guard in guards.items():
            # It may hold from the instant that it gets a value.
            if _has_an_edge(guard):
                holds = (guard >= 0) | soon[name]
                events.append(stop(Crossing(where(guard <= guard, 1, -1)), soon | {name: holds}))
        for height, truths in self._at_instants().items():
            events.append(stop(Crossing(height, "both"), truths))
        # A pole can hide a crossing in its step, unless it is located too.
        poles = dict.fromkeys(x for part in walk(guards.values()) for x in _poles(part))
        moving = (x for x in poles if not {TIME, *system.state_symbols}.isdisjoint(symbols_in([x])))
        return events + [Event(Crossing(x, "both"), FALSE) for x in moving]

    def _at_instants(self) -> dict[Expr, dict[Expr, Expr]]:
        """Each surface inside a comparison, and the truth of every comparison on it.

        A formula can have a value there alone, as sign(x) and abs(x) have 0.
        """
        pairs: dict[Expr, tuple[Expr, Expr]] = {}
        for height, is_strict in self.comparisons.values():
            if is_strict and not can_jump(height):  # then it holds for longer, or not at all
                continue
            for a, b in _inner_surfaces(height):
                if b - a not in pairs and not set(self._variables).isdisjoint(symbols_in([a, b])):
                    pairs[a - b] = a, b
        truths = [_holds(comparison) for comparison in self.comparisons.values()]
        return {
            height: dict(zip(self.comparisons, substitute(truths, {a: b}), strict=True))
            for height, (a, b) in pairs.items()
        }

    def at_the_start(self, values: Values) -> tuple[Expr, Values]:
        """For a start given as graphs: the first that holds already, or 0, and its margins."""
        first, *margins = evaluated(self._first_and_margins, values)
        return first, self._named(margins)

    def margins(self, values: Values) -> Values:
        """For starts given as arrays: the values that the events need."""
        _, *margins = BatchFunction(self._first_and_margins, self._precision)(values)
        return self._named(margins)

    def _named(self, margins: Sequence[Any]) -> Values:
        return {_margin(name).value: x for name, x in zip(self.comparisons, margins, strict=True)}

    @functools.cached_property
    def _first_and_margins(self) -> list[Expr]:
        """A start on a surface is no crossing, so a margin moves the surface just past it."""
        precision = self._precision
        truths = {}
        margins = []
        least = float(np.finfo(precision.dtype).tiny) * 1e6
        for name, (height, is_strict) in self.comparisons.items():
            truths[name] = _holds(self.comparisons[name])
            terms = abs(height) + total(abs(x * partial(height, x)) for x in self._variables)
            noise = 4 * precision.epsilon * where(terms < np.inf, terms, 0)
            is_near = ~truths[name] & (height >= -noise)
            margins.append(where(is_near, noise + least, least if is_strict else 0))
        return self._system.at_the_start([*substitute([self._first], truths), *margins])


def _has_an_edge(formula: Expr) -> bool:
    """Whether it may have a value on one side of a surface, and none on the other."""
    return any(part.op in PARTIAL_FUNCTIONS for part in walk([formula]))


def _an_instant_later(system: System, formula: Expr) -> Expr:
    moved = {symbol(name): symbol(name) + rate * _AN_INSTANT for name, rate in system.rhs.items()}
    return substitute([formula], moved | {TIME: TIME + _AN_INSTANT})[0]


def can_jump(formula: Expr) -> bool:
    """Whether it has more than kinks. Those hide no crossing, and to locate them costs steps."""
    marks = jumps_in(plainly([formula + symbol("@anything")]))  # which marks the whole too
    return any(part.op in SWITCHES for part in marks)


def _inner_surfaces(height: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Where it jumps, or may touch zero, as two things that are then equal. The first varies."""
    can_touch = _is_never_positive(height)
    for part in walk([height]):
        if part.op in ("less", "less_equal"):
            a, b = part.args
            yield (b, a) if a.op == "constant" or a in walk([b]) else (a, b)
        elif can_touch and _is_never_negative(part):
            yield part.args[0], ZERO


def _is_never_negative(expr: Expr) -> bool:
    return expr.op in ("abs", "sqrt") or (expr.op == "mul" and expr.args[0] is expr.args[1])


def _is_never_positive(expr: Expr) -> bool:
    return expr.op == "neg" and _is_never_negative(expr.args[0])


def _poles(expr: Expr) -> list[Expr]:
    return [cos(expr.args[0])] if expr.op == "tan" else [expr.args[1]] if expr.op == "div" else []


def _holds(comparison: Comparison) -> Expr:
    return comparison.height > 0 if comparison.is_strict else comparison.height >= 0


def _margin(comparison: Expr) -> Expr:
    return symbol(f"{comparison.value} margin")


def _without_not(condition: Expr, names: dict[Comparison, Expr]) -> Expr:
    """As `and` and `or` of symbols. Each stands for a comparison, which is added to `names`."""

    def both(height: Expr, is_strict: bool = True) -> tuple[Expr, Expr]:
        holds, fails = Comparison(height, is_strict), Comparison(-height, not is_strict)
        for comparison in (holds, fails):
            names.setdefault(comparison, symbol(f"@comparison{len(names)}"))
        return names[holds], names[fails]

    forms: dict[Expr, tuple[Expr, Expr]] = {}  # when each holds, and when it does not
    for expr in walk([condition]):
        if expr.op in ("less", "less_equal"):
            forms[expr] = both(expr.args[1] - expr.args[0], expr.op == "less")
        elif expr.op in ("and", "or", "not"):
            (a, not_a), (b, not_b) = (
                forms.get(x) or both(abs(x)) for x in (expr.args[0], expr.args[-1])
            )
            choices = {"and": (a & b, not_a | not_b), "or": (a | b, not_a & not_b)}
            forms[expr] = choices.get(expr.op, (not_a, a))
    return forms[condition][0]
