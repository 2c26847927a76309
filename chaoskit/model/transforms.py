"""Systems made from systems."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from chaoskit.errors import InputError
from chaoskit.model.events import AT_ONCE, Crossing, Event, Switch
from chaoskit.model.switches import located
from chaoskit.model.system import TIME, System
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import FALSE, TRUE, ZERO, Expr, on_circle, symbol, where
from chaoskit.trace.graph import substitute, walk

# Chaos multiplies the errors of the state, while those of a displacement merely add up.
_TANGENT_TOLERANCE_SCALE = 1000.0
_WAVE_TOLERANCE_SCALE = 1000.0  # only its shape matters


def following_waves(system: System, guards: Iterable[Expr]) -> System:
    """With each guard that is a wave as a hidden state, so that no step spans many of its turns."""
    waves = [g for g in guards if any(part.op in ("sin", "cos") for part in walk([g]))]
    followed = {f"@wave{i}": rate for i, rate in enumerate(system.rates(waves), len(system.states))}
    system = system.with_integrals(followed)
    return replace(
        system,
        tolerance_scale={
            **system.tolerance_scale,
            **dict.fromkeys(followed, _WAVE_TOLERANCE_SCALE),
        },
    )


def retimed(system: System, time: Expr) -> System:
    """With `time` wherever its formulas have the time."""
    return system.substituted({TIME: time})


def is_reversible(system: System) -> bool:
    """Whether the motion can be followed backwards."""
    return not (system.strikes or system.impulses or system.is_discrete)


def backward(system: System) -> System:
    """The motion that leads up to a start, by a clock that counts the time before it."""
    if not is_reversible(system):
        why = "is a discrete map" if system.is_discrete else "has impacts"
        raise InputError(f"{system.name} {why}, which --backward cannot undo.")
    turned = retimed(system, -TIME)
    return replace(
        turned,
        rhs={name: -rate for name, rate in turned.rhs.items()},
        runs_backward=not system.runs_backward,
        mechanics=replace(
            turned.mechanics,
            power=None if turned.mechanics.power is None else -turned.mechanics.power,
        ),
    )


def without_winding(system: System) -> System:
    """A discrete map's angles can grow so fast that they would soon have no digits left."""
    if not (system.is_discrete and system.angles):
        return system
    wrapped = {name: on_circle(system.rhs[name]) for name in system.angles}
    return replace(system, rhs={**system.rhs, **wrapped})


def twin_name(state: str) -> str:
    """The name of a state in the second copy of `twin`."""
    return f"{state}'"


def of_twin(system: System, exprs: Sequence[Expr]) -> list[Expr]:
    """The same quantities, for the second copy in `twin(system)`."""
    names = (*system.states, *system.memory)
    return substitute(exprs, {symbol(name): symbol(twin_name(name)) for name in names})


def twin(system: System) -> System:
    """Two copies of a system as one. They take the same steps, so their errors mostly cancel."""

    def copied(exprs: Mapping[str, Expr]) -> dict[str, Expr]:
        return dict(zip(map(twin_name, exprs), of_twin(system, list(exprs.values())), strict=True))

    def copy(event: Event) -> Event:
        trigger = event.trigger
        if isinstance(trigger, Crossing):
            trigger = replace(trigger, guard=of_twin(system, [trigger.guard])[0])
        enabled, *record = of_twin(system, [event.enabled, *event.record])
        return Event(trigger, enabled, tuple(record), copied(event.reset), event.limit)

    return replace(
        system,
        rhs={**system.rhs, **copied(system.rhs)},
        defaults={**system.defaults, **{twin_name(s): system.defaults[s] for s in system.states}},
        angles=(*system.angles, *map(twin_name, system.angles)),
        scales={**system.scales, **{twin_name(s): size for s, size in system.scales.items()}},
        memory={**system.memory, **copied(system.memory)},
        events=(*system.events, *map(copy, system.events)),
        impulses=(*system.impulses, *map(copy, system.impulses)),
        mechanics=replace(
            system.mechanics,
            to_canonical={**system.mechanics.to_canonical, **copied(system.mechanics.to_canonical)},
            from_canonical={
                **system.mechanics.from_canonical,
                **copied(system.mechanics.from_canonical),
            },
        ),
    )


def tangent_name(state: str, vector: int) -> str:
    """The name of a state's component in one of the vectors of `tangent`."""
    return f"d{vector}({state})"


def tangent(
    system: System,
    vectors: Sequence[Sequence[float]],
    at_events: bool = False,
    scales: Sequence[float] | None = None,
) -> System:
    """A system together with small displacements of its state, which start as `vectors`.

    They compare two motions at equal times, or with `at_events` each at its own latest reset.
    `scales` is the unit of each state's displacement.
    """
    system = located(system)
    unit = dict(zip(system.states, scales or [1.0] * len(system.states), strict=True))
    directions = [
        {symbol(name): unit[name] * symbol(tangent_name(name, k)) for name in system.states}
        for k in range(len(vectors))
    ]
    # How much sooner each displaced motion met the latest event, and so any that follows at once.
    may_chain = len(system.events) > 1 or bool(system.switches)
    leads = [f"@lead{k}" for k in range(len(vectors))]

    def extended(exprs: Mapping[str, Expr]) -> dict[str, Expr]:
        result = dict(exprs)
        for k, direction in enumerate(directions):
            changes = derivative_along(list(exprs.values()), direction)
            result |= {tangent_name(s, k): d / unit[s] for s, d in zip(exprs, changes, strict=True)}
        return result

    def across(event: Event) -> Event:
        trigger = event.trigger
        is_switch = isinstance(event.trigger, Switch)
        jumps = getattr(trigger, "jumps", TRUE)
        if not event.reset or jumps is FALSE:
            return event
        after = {name: event.reset.get(name, symbol(name)) for name in system.states}
        reset = {**event.reset, **extended(after)}
        if not isinstance(trigger, Crossing):
            return replace(event, reset=reset | dict.fromkeys(leads if may_chain else (), ZERO))
        # A displaced state meets the surface at another time, and makes up for it on the new
        # side. With this term, the derivative of the reset becomes the saltation matrix.
        restarts = at_events and event in system.events
        speed, *carried = system.rates([trigger.guard, *after.values()])
        rhs = event.after(list(system.rhs.values()))
        for k, direction in enumerate(directions):
            lead = derivative_along([trigger.guard], direction)[0] / speed
            if is_switch:
                lead = where(jumps & (abs(lead) < math.inf), lead, 0)
            if may_chain:
                lead = where(AT_ONCE, symbol(leads[k]), lead)
                reset[leads[k]] = ZERO if restarts else lead
            for name, new, old in zip(after, rhs, carried, strict=True):
                reset[tangent_name(name, k)] += (
                    (-old if restarts else new - old) * lead / unit[name]
                )
        return replace(event, reset=reset)

    starts = {
        tangent_name(name, k): float(component)
        for k, vector in enumerate(vectors)
        for name, component in zip(system.states, vector, strict=True)
    }
    return replace(
        system,
        rhs=extended(system.rhs),
        defaults={**system.defaults, **starts},
        tolerance_scale={
            **system.tolerance_scale,
            **dict.fromkeys(starts, _TANGENT_TOLERANCE_SCALE),
        },
        events=tuple(map(across, system.events)),
        switches=tuple(map(across, system.switches)),
        memory={**system.memory, **dict.fromkeys(leads if may_chain else (), ZERO)},
        mechanics=replace(
            system.mechanics,
            to_canonical=extended(system.mechanics.to_canonical),
            from_canonical=extended(system.mechanics.from_canonical),
        ),
    )
