"""A system that judges its own motion at each recorded point, and stops once that is sure."""

import math
from collections.abc import Mapping
from dataclasses import replace

from chaoskit.analyses.regimes.displacement import Displacement
from chaoskit.analyses.regimes.returns import GROWTHS, IS_SURE, Returns, extent_symbol
from chaoskit.analyses.sections.surfaces import Section
from chaoskit.cells.impacts import COUNT
from chaoskit.cells.integration import Integration
from chaoskit.model import TIME, Crossing, Event, StepEnd, System
from chaoskit.model.events import LATE
from chaoskit.model.switches import located
from chaoskit.model.underflow import watching_underflow
from chaoskit.trace.expr import FALSE, ZERO, Expr, any_of, as_expr, floor, symbol, where
from chaoskit.trace.graph import substitute

ESCAPES, RESTS = 0, 1
"""The numbers of the events that end a trajectory without a verdict."""
WATCHES_REST = symbol("@watches for rest")
"""A parameter. With 0, a trajectory goes on even if it is at rest."""

_POINTS_FOR_AN_EXPONENT, _ITERATIONS_FOR_AN_EXPONENT = 48, 256
_AT_REST = 1e-7  # of a state's extent, in as much time again
_LEAST_EXTENT = 1e-3  # of its value
_STRIKES_SEEN = symbol("@strikes seen")


class Judged:
    """The system with a tangent vector and the tallies of `Returns`, and the events for those."""

    def __init__(
        self,
        system: System,
        section: Section,
        integration: Integration,
        displacement: Displacement,
        bounds: Mapping[str, float],
        is_autonomous: bool,
        can_settle: bool,
    ) -> None:
        """A state that passes its bound has escaped."""
        self._plain = system
        self._section = section
        self._integration = integration
        self._displacement = displacement
        self._can_settle = can_settle
        self.drops_the_flow = is_autonomous and not section.is_timed
        """Whether the vector is kept across the flow, along which the exponent is 0."""
        self.lag = ZERO
        """The vector's growth that the tallies do not yet hold."""

        if system.is_discrete:
            self.returns, judged, judging = self._iterated()
        else:
            self.returns, judged, judging = self._flowing()
            self.lag = displacement.growth
        self.is_at_rest = FALSE if section.is_timed else self._is_at_rest()
        has_escaped = any_of(abs(symbol(name)) > bound for name, bound in bounds.items())
        # A drive may wake a motion that is at rest.
        rests = self.is_at_rest & (WATCHES_REST > 0) if self.drops_the_flow else FALSE
        endings = has_escaped, rests, IS_SURE > 0
        self.events = [*(Event(StepEnd(), ending, limit=1) for ending in endings), *judging]
        judged = replace(judged, defaults={**judged.defaults, WATCHES_REST.value: 1.0})
        dtype = integration.integrator.precision.dtype
        self.system = watching_underflow(judged, system, dtype)

        unjudged = watching_underflow(system.with_tallies(self.returns.ranges), system, dtype)
        self.carried = [*unjudged.states, *(extent_symbol(name).value for name in system.states)]
        """What one leg of a run hands on to the next."""
        can_coast = can_settle and not (system.is_discrete or system.events or system.impulses)
        self.coasting = (unjudged, [self.events[ESCAPES]]) if can_coast else None
        """The system and the events for a leg that is not judged, if a run can have such legs."""

    def _flowing(self) -> tuple[Returns, System, list[Event]]:
        """Each point is an event, which resets the tallies."""
        system = self._plain
        transient = self._integration.transient
        is_smooth = not (system.events or located(system).switches)
        late = LATE if is_smooth else ZERO
        state = {name: symbol(name) - late * rate for name, rate in system.rhs.items()}
        angles = {name: state[name] for name in system.angles}
        reset, gain = self._displacement.renormalised(self.drops_the_flow)
        least = 0 if self.drops_the_flow else _POINTS_FOR_AN_EXPONENT
        returns = Returns(system, self._integration, state, angles, gain, self._can_settle, least)
        reset |= {tally.value: as_expr(value) for tally, value in returns.updates.items()}

        extended, events = self._section.watching(self._displacement.system, (), transient)
        if events:
            (point,) = events
        else:  # the system's own strikes are the points
            point = Event(StepEnd(), symbol(COUNT) > _STRIKES_SEEN)
            reset[_STRIKES_SEEN.value] = symbol(COUNT)
        enabled = point.enabled & (IS_SURE <= 0)
        if isinstance(point.trigger, Crossing):  # to stay on the section is no crossing
            enabled &= abs(extended.rates([point.trigger.guard])[0]) > 0
            trigger = replace(point.trigger, bounces=False, is_rough=is_smooth)
            point = replace(point, trigger=trigger)
        point = replace(point, enabled=enabled, reset=reset)
        extended = extended.with_tallies(returns.ranges)
        kept = {name: (0.0, symbol(name)) for name in reset if name not in extended.rhs}
        extended = extended.with_tallies(kept)
        return returns, extended, [point, self._displacement.renormalising(GROWTHS)]

    def _iterated(self) -> tuple[Returns, System, list[Event]]:
        """The tallies are updated by the iterations themselves, since an event costs far more."""
        system = self._plain
        moves = {f"@winding of {name}": _move_of(system, name) for name in system.angles}
        windings = dict(zip(system.angles, map(symbol, moves), strict=True))
        state = {name: symbol(name) for name in system.states}
        least = _ITERATIONS_FOR_AN_EXPONENT
        returns = Returns(system, self._integration, state, windings, ZERO, self._can_settle, least)
        always = {symbol(name): update for name, (_, update) in returns.ranges.items()}
        always |= {growth: growth + self._displacement.growth for growth in GROWTHS}
        at_a_point = substitute([as_expr(x) for x in returns.updates.values()], always)

        is_a_point = self._integration.transient <= TIME
        if every := self._section.settings.get("period"):
            assert isinstance(every, float)
            is_a_point &= every * floor((TIME + 0.5) / every) >= TIME
        tallies = {}
        for tally, update in zip(returns.updates, at_a_point, strict=True):
            first, _ = returns.ranges.get(tally.value, (0.0, None))
            tallies[tally.value] = first, where(is_a_point, update, always.get(tally, tally))
        return returns, self._displacement.system.with_integrals(moves).with_tallies(tallies), []

    def _is_at_rest(self) -> Expr:
        """A flow that comes to rest may have no more points to be judged by."""
        moves = FALSE
        for name in self._plain.states:
            extent = self.returns.extent(name) + _LEAST_EXTENT * abs(symbol(name))
            moves |= abs(self._displacement.system.rhs[name]) * TIME > _AT_REST * extent
        return ~moves & (TIME > 0)


def _move_of(system: System, angle: str) -> Expr:
    """How far an iteration moves an angle, before any `mod` takes whole turns off it."""
    formula = system.rhs[angle]
    if formula.op == "sub" and formula.args[1].op == "mul":
        factors = {factor.op: factor for factor in formula.args[1].args}
        if factors.keys() == {"constant", "floor"} and factors["constant"].value == math.tau:
            formula = formula.args[0]
    return formula - symbol(angle)
