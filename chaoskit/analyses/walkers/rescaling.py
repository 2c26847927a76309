"""A system in units of its orbit's own size, so that tolerances mean the same in any."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from chaoskit.engine.solver import Floats
from chaoskit.model import TIME, Crossing, Event, System
from chaoskit.trace.expr import Expr, sqrt, symbol
from chaoskit.trace.graph import substitute

TIME_UNIT = "@unit of t"
REAL_TIME = TIME * symbol(TIME_UNIT)

_CORNER = 2.0**-500
_IDLE = 1e-3  # a state that moves so little beside the others has no size of its own


def rescaled(system: System) -> System:
    """Each state, and the time, as a multiple of a unit that is a new parameter."""
    units = {name: symbol(_unit_name(name)) for name in system.states}
    real = {symbol(name): symbol(name) * unit for name, unit in units.items()} | {TIME: REAL_TIME}

    def in_units(exprs: Mapping[str, Expr]) -> dict[str, Expr]:
        values = zip(exprs, substitute(list(exprs.values()), real), strict=True)
        return {name: x * (1 / units[name]) if name in units else x for name, x in values}

    def converted(event: Event) -> Event:
        trigger = event.trigger
        if isinstance(trigger, Crossing):
            trigger = replace(trigger, guard=substitute([trigger.guard], real)[0])
        (enabled,) = substitute([event.enabled], real)
        return replace(event, trigger=trigger, enabled=enabled, reset=in_units(event.reset))

    rates = {name: symbol(TIME_UNIT) * rate for name, rate in in_units(system.rhs).items()}
    return replace(
        system,
        rhs=rates,
        defaults={**system.defaults, **dict.fromkeys([*map(_unit_name, units), TIME_UNIT], 1.0)},
        events=tuple(map(converted, system.events)),
        angles=(),
        mechanics=replace(system.mechanics, to_canonical={}, from_canonical={}),
    )


def rescaled_start(system: System, starts: Floats, units: Floats) -> dict[str, Floats]:
    """The values that `rescaled(system)` needs, from arrays of [member, state]."""
    names = [*system.states, *map(_unit_name, system.states)]
    return dict(zip(names, np.hstack([starts / units, units]).T, strict=True))


def with_travel(system: System, states: tuple[str, ...]) -> tuple[System, list[str]]:
    """`system`, adding up how far each of `states` has moved to and fro, and the sums' names."""
    # A rounded corner: abs is a switch, and a rough sum is not worth locating each turn for.
    speeds = {name: sqrt(system.rhs[name] ** 2 + _CORNER**2) - _CORNER for name in states}
    rates = {f"@travel of {name}": speed for name, speed in speeds.items()}
    return system.with_integrals(rates), list(rates)


def orbit_sizes(travel: Floats, units: Floats) -> Floats:
    """How far each state moves. That is zero in some on a symmetric orbit, so it has a floor."""
    liveliest = np.minimum((travel / units).max(axis=-1, keepdims=True), 1)
    return np.asarray(np.maximum(travel, _IDLE * np.maximum(liveliest, 1e-16) * units))


def refitted(units: Floats, magnitudes: Floats) -> Floats:
    """Units to suit `magnitudes`. A state that has died out keeps its proportion to the others."""
    ratios = magnitudes / units
    largest = ratios.max(axis=-1, keepdims=True)
    return power_of_two(units * np.where(ratios > _IDLE * largest, ratios, largest))


def power_of_two(values: Floats) -> Floats:
    """Near each value, or 1 for 0. To divide by it rounds nothing."""
    return np.asarray(np.ldexp(1.0, np.frexp(values)[1]))


def _unit_name(state: str) -> str:
    return f"@unit of {state}"
