"""Follows starts until a condition holds, and reduces formulas over the way there.

An extreme is the greatest of a formula's values at the steps' ends, at its switches and at the
located zeros of its rate. An integral is one more state, whose error is controlled as any is.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import NamedTuple

from chaoskit.cells.averages import Blocks
from chaoskit.cells.cell import time_of_event
from chaoskit.cells.conditions import SWITCHES, Conditions, can_jump
from chaoskit.cells.integration import Integration
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Ending, Recipe, is_among
from chaoskit.model import TIME, Crossing, Event, Schedule, System
from chaoskit.model.switches import can_stick, holding
from chaoskit.model.transforms import following_waves
from chaoskit.model.underflow import watching_underflow
from chaoskit.starts.starts import Values
from chaoskit.status import Status
from chaoskit.trace.expr import FALSE, ONE, TRUE, ZERO, Expr, is_number, maximum, symbol, where
from chaoskit.trace.graph import walk
from chaoskit.trace.rounding import rounding_errors
from chaoskit.trace.smoothness import PARTIAL_FUNCTIONS, is_gentle

_WATCHING = "@watching"


class Reduction(NamedTuple):
    """One number from all the values that `of` takes along a trajectory."""

    kind: str
    of: Expr


@dataclass(frozen=True)
class Stop:
    """How and when a trajectory stopped, as graphs."""

    status: Expr
    time: Expr
    """inf if it did not stop, and NaN if it failed."""
    outcome: Expr
    """The number of the condition that held, from 1, or else 0."""
    ends: dict[str, Expr]
    """The time, the states and the reductions, at the end."""


class Watch:
    """Follows a start until one of some conditions holds, and reduces formulas on the way."""

    def __init__(
        self,
        system: System,
        integration: Integration,
        conditions: Sequence[Expr],
        reductions: Mapping[Expr, Reduction] = MappingProxyType({}),
        own_stops: Mapping[int, int] = MappingProxyType({}),
        at_step_ends: bool = False,
        averaged: Sequence[Expr] = (),
    ) -> None:
        """`own_stops` has the outcome of each of the system's events that counts as a stop.

        With `at_step_ends`, a stop is not located inside its step. `averaged` are the integrals
        whose standard errors are wanted.
        """
        self._own_stops, plain = own_stops, system
        self._conditions = Conditions(system, conditions, integration.integrator.precision)
        # To come to rest on a surface is not to pass it, so there only the side counts.
        heights = {
            name: _side(height) - 0.5 if is_strict and can_stick(system, height) else height
            for name, (height, is_strict) in self._conditions.comparisons.items()
        }
        integrands, self._peaked, self._counted = (
            {
                name: reduction.of
                for name, reduction in reductions.items()
                if reduction.kind in kinds
            }
            for kinds in (("integral", "mean"), ("maximum",), ("crossings",))
        )
        self._reductions = reductions
        formulas = [*heights.values(), *(reduction.of for reduction in reductions.values())]
        is_gentle_too = is_gentle(formulas, [TIME, *system.state_symbols]) and not integrands
        self.integration = replace(integration, is_tame=system.is_tame and is_gentle_too)

        jumping = {name: height for name, height in heights.items() if can_jump(height)}
        sides = {
            name: _side(of)
            for name, of in self._counted.items()
            if system.is_discrete or _can_be_flat(of) or can_stick(system, of)
        }
        written = jumping | self._peaked | sides | integrands
        system, held = holding(system, list(written.values()))
        smooth = dict(zip(written, held, strict=True))
        rates = {name.value: smooth[name] for name in integrands}
        system = replace(system.with_integrals(rates), tolerance_scale=system.tolerance_scale)
        heights |= {name: smooth[name] for name in jumping}
        waves = [*heights.values(), *self._counted.values(), *(smooth[x] for x in self._peaked)]
        system = following_waves(system, [] if system.is_discrete else waves)

        if at_step_ends or system.is_discrete:
            stops = self._conditions.events_at_step_ends()
        else:
            stops = self._conditions.events(system, heights)
        self.system, others = self._reducing(system, smooth, rates)
        self.events = [*stops, *others]
        self._stops = len(stops)
        blocks = Blocks(averaged, integration)
        self.errors = dict(zip(averaged, blocks.errors, strict=True))
        if averaged:
            self.system, end_of_block = blocks.added_to(self.system)
            self.events.append(end_of_block)
        self.system = watching_underflow(self.system, plain, integration.integrator.precision.dtype)
        self._peak_events = 0 if system.is_discrete else len(self._peaked)
        self._solver = self.integration.solver(self.system, self.events)

    def _reducing(
        self, system: System, smooth: Mapping[Expr, Expr], integrals: Mapping[str, Expr]
    ) -> tuple[System, list[Event]]:
        """The events are the peaks, then the zeros, then the transient's end."""
        transient = self.integration.transient
        events = []
        tallies = {}
        is_watching = symbol(_WATCHING) > 0 if transient else TRUE
        fresh = dict.fromkeys(integrals, ZERO) | {_WATCHING: ONE}
        for name in self._peaked:
            value = smooth[name]
            (rate,) = system.rates([smooth[name]])
            tallies[name.value] = -math.inf, where(value <= value, maximum(value, name), math.nan)
            fresh[name.value] = value
            if system.is_discrete:
                continue
            # The rate of what is conserved is only rounding, which has zeros without end.
            (noise,) = rounding_errors([rate], dict.fromkeys(system.state_symbols, ZERO))
            noise *= 16 * self.integration.integrator.precision.epsilon
            tallies[f"{name.value} noise"] = 0.0, where(noise < math.inf, noise, 0)
            peak = Crossing(rate + symbol(f"{name.value} noise"), "down")
            events.append(Event(peak, is_watching & (value >= name), (value,)))
        for name, of in self._counted.items():
            if any(part.op in PARTIAL_FUNCTIONS for part in walk([of])):
                tallies[_gap(name)] = 0.0, where(is_number(of), symbol(_gap(name)), math.nan)
                fresh[_gap(name)] = ZERO
            if name in smooth:
                side = symbol(f"{name.value} side")
                now = smooth[name]
                tallies[side.value] = 0.0, where(abs(now) > 0, now, side)
                tallies[name.value], fresh[name.value] = (0.0, name + (now * side < 0)), ZERO
                system = _forgetting_at_strikes(system, side.value)
            else:
                events.append(Event(Crossing(of, "both"), is_watching))
        if transient:
            tallies[_WATCHING] = 0.0, symbol(_WATCHING)
            events.append(Event(Schedule(transient), reset=fresh))
        return system.with_tallies(tallies), events

    def completed(self, values: Values) -> Values:
        """These starts' values, with all else that `system` and `events` need."""
        return values | self._conditions.margins(values)

    def follow(
        self, recipe: Recipe, values: Values, integrator: Integrator, unless: Expr = FALSE
    ) -> Stop:
        """Records the trajectory of one start. Where `unless` holds, the result means nothing."""
        already, margins = self._conditions.at_the_start(values)
        end = self.integration.end
        solver = self._solver.using(integrator)
        ending = recipe.solve(solver, values | margins, where(already > 0, 0, end), unless=unless)
        recorded = ONE
        if self._conditions.are_numbered:
            recorded = functools.reduce(maximum, ending.greatest[: self._stops], ONE)
        outcome = where(is_among(ending.status, Status.EVENT), recorded, 0)
        for event, number in self._own_stops.items():
            is_last = is_among(ending.last_event, len(self.events) + event)
            outcome = where(is_among(ending.status, Status.FELL) & is_last, number, outcome)
        outcome = where(already > 0, already, outcome)
        status = where(outcome > 0, Status.EVENT, ending.status)
        time = where(ending.time < _at_once(integrator, end), 0, ending.time)
        return Stop(status, time_of_event(status, time), outcome, self._ends(ending))

    def _ends(self, ending: Ending) -> dict[str, Expr]:
        """A reduction is NaN if the trajectory ended in its transient. A mean is still a sum."""
        states = ending.states
        found = {x.value: states[x.value] for x in self._reductions if x.value in states}
        peaks = ending.greatest[self._stops : self._stops + self._peak_events]
        for name, located in zip(self._peaked, peaks, strict=False):
            found[name.value] = maximum(located, found[name.value])
        by_events = [name.value for name in self._counted if name.value not in found]
        first = self._stops + self._peak_events
        found |= zip(by_events, ending.counts[first:], strict=False)
        for name in self._counted:
            found[name.value] += states.get(_gap(name), 0)
        if self.integration.transient:
            found = {name: where(states[_WATCHING] > 0, x, math.nan) for name, x in found.items()}
        return ending.values | found


def _gap(count: Expr) -> str:
    """The name of a tally that is 0, or NaN once the counted formula has had no value."""
    return f"{count.value} gap"


def _at_once(integrator: Integrator, end: float) -> float:
    """A stop before this time is of a start that set off from the surface."""
    return 8 * integrator.precision.word.epsilon * end


def _forgetting_at_strikes(system: System, side: str) -> System:
    """An impact that jumps over zero does not pass it."""
    events = [
        replace(event, reset={**event.reset, side: ZERO}) if event.reset else event
        for event in system.events
    ]
    return replace(system, events=tuple(events))


def _side(height: Expr) -> Expr:
    return (height > 0) - (height < 0)


def _can_be_flat(formula: Expr) -> bool:
    """Whether it may stay at zero, as max(x, 0) does. To reach zero is not to pass it."""
    return any(part.op in SWITCHES for part in walk([formula]))
