"""The time at the start, which users give as `t`.

A run's clock always begins at 0. So a system that is to start at another time gets the parameter
`START_TIME`, which its equations add to the clock. Options, settings and stores call that `t`.
Among the values that the engine gets, `t` is the clock, so there it has its own key.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from chaoskit.errors import InputError
from chaoskit.model import START_TIME, TIME, Crossing, System
from chaoskit.model.impulses import impulses
from chaoskit.model.transforms import retimed
from chaoskit.trace.graph import symbols_in

T = "t"


def value_key(name: str) -> str:
    """The key among a start's values of what users call `name`."""
    return str(START_TIME.value) if name == T else name


def keyed(values: Mapping[str, Any]) -> dict[str, Any]:
    """Values that are named as users name them, with each under its `value_key`."""
    return {value_key(name): value for name, value in values.items()}


def depends_on_time(system: System) -> bool:
    """Whether it is a flow whose motion depends on when it starts."""
    if system.is_discrete or system.walking:  # a walker only times its own steps
        return False
    formulas = [*system.rhs.values(), *system.conventions.outputs.values()]
    if system.mechanics.energy is not None:  # it may hold a jump, which the rates do not show
        formulas.append(system.mechanics.energy)
    for event in system.events:
        formulas += [event.enabled, *event.reset.values()]
        if isinstance(event.trigger, Crossing):
            formulas.append(event.trigger.guard)
    return TIME in symbols_in(formulas)


def with_start_time(system: System) -> System:
    """The system with the time at its start as a parameter."""
    later = retimed(system, TIME + START_TIME)
    later = replace(later, defaults={**later.defaults, START_TIME.value: 0.0})
    # An impulse allows for the rounding of the clock, which must not be shifted.
    return replace(later, impulses=impulses(later)) if system.impulses else later


def refusal(system: System) -> InputError:
    """The error for a `t` that has no meaning."""
    if system.is_discrete:
        reason = f"{system.name} is a discrete map, whose iterations count from 0"
    elif depends_on_time(system):
        reason = "this command follows no motion"
    else:
        reason = f"the equations of {system.name} do not depend on the time"
    return InputError(f"t is the time at the start, which has no meaning here: {reason}.")
