"""Builds a system from its definition: the tables of a system file, as plain data."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.errors import InputError, shortened, unknown
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, Crossing, Event, Mechanics, System
from chaoskit.model.impulses import impulses, jump_heights
from chaoskit.numerals import Exact, Number, exact_number
from chaoskit.systems import impacts, joints
from chaoskit.systems.couplings import factored
from chaoskit.systems.expressions import (
    formula,
    formula_or_list,
    parse,
    parse_as_written,
    parse_definition,
)
from chaoskit.systems.functions import RESERVED
from chaoskit.systems.lagrangian import applied_forces, from_lagrangian, rate_name
from chaoskit.systems.limits import Budget
from chaoskit.systems.numbered import written_out
from chaoskit.systems.overflow import guarded
from chaoskit.systems.parser import CONSTANTS
from chaoskit.systems.tokens import NAME, normal
from chaoskit.systems.undefined import strict
from chaoskit.trace.expr import Expr, floor, symbol, wrap_angles
from chaoskit.trace.graph import walk

MOST_STATES = 512
MOST_OPERATIONS = 20_000
MOST_OTHER_OPERATIONS = 50_000  # in the energy and the events, with their guards against overflow
_MOST_DERIVATION = 2_000_000  # a Lagrangian's operations, times its coordinates
_MOST_JUMPING = 200_000  # and times its jumps

_KEYS = (
    "name",
    "angles",
    "lagrangian",
    "dissipation",
    "forces",
    "joints",
    "energy",
    "parameters",
    "start",
    "definitions",
    "equations",
    "next",
    "events",
)


def build(given: Mapping[str, Any]) -> System:
    """The checked system for a definition, with its formulas parsed into graphs."""
    definition = _tidied(given)
    start = _values_in(definition, "start")
    parameters = _values_in(definition, "parameters")
    is_mechanical = "lagrangian" in definition
    if is_mechanical:
        coordinates = [name for name in start if not name.endswith("_dot")]
        velocities = {name: rate_name(name) for name in coordinates}
        states = [*coordinates, *velocities.values()]
    else:
        states = list(definition.get("next") or definition["equations"])
    _check_names(definition, states)

    table = "next" if "next" in definition else "equations"
    names = {name: symbol(name) for name in (*states, *parameters)}
    names["t"] = floor(TIME) if table == "next" else TIME
    budget = Budget()
    for name, text in definition["definitions"].items():
        names[name] = parse_definition(text, names, f"definitions.{name}", budget)
    if is_mechanical:
        (lagrangian,) = strict([parse(definition["lagrangian"], names, "lagrangian")])
        check_size([lagrangian], min(MOST_OPERATIONS, _MOST_DERIVATION // len(coordinates)))
        applied = _applied_forces(definition, names, velocities, budget)
        defaults = start | parameters
        system = from_lagrangian(definition["name"], lagrangian, velocities, defaults, applied)
        check_size(list(system.rhs.values()), MOST_OPERATIONS)
        _check_jumps(system)
        system = replace(system, impulses=impulses(system))
        system = joints.with_joints(system, definition.get("joints", ()), names, budget)
    else:
        rates = [
            parse_as_written(definition[table][state], names, f"{table}.{state}", budget=budget)
            for state in states
        ]
        if table == "equations":
            rates = factored(rates, [names[state] for state in states])
        check_size(rates, MOST_OPERATIONS)
        rhs = dict(zip(states, strict(guarded(rates)), strict=True))
        energy = parse(definition["energy"], names, "energy") if "energy" in definition else None
        defaults = {name: start[name] for name in states} | parameters
        system = System(
            definition["name"],
            rhs,
            defaults,
            is_discrete=table == "next",
            mechanics=Mechanics(energy=energy),
        )

    angles = tuple(definition["angles"])
    units = dict.fromkeys(angles, "rad")
    units |= {rate: "rad/s" for name, rate in system.mechanics.velocities.items() if name in angles}
    if is_mechanical and set(angles) == system.mechanics.velocities.keys():
        # Whatever the unit of time, the angles' errors in radians are what limits a step.
        system = replace(system, scales=dict.fromkeys(states, 1.0))
    events = impacts.build(definition.get("events", []), names, system, budget)
    check_size(_other_formulas(system, events), MOST_OTHER_OPERATIONS)
    system = replace(
        system,
        angles=angles,
        events=events,
        definition=definition,
        presentation=replace(system.presentation, units=units),
        named={name: names[name] for name in definition["definitions"]},
    )
    _check_periodic(system)
    return system


def _applied_forces(
    definition: Mapping[str, Any],
    names: Mapping[str, Expr],
    velocities: Mapping[str, str],
    budget: Budget,
) -> list[Expr]:
    """The force on each coordinate that comes from `dissipation` and the table `forces`."""
    dissipation = parse(definition.get("dissipation", "0"), names, "dissipation", budget=budget)
    check_size([dissipation], min(MOST_OPERATIONS, _MOST_DERIVATION // len(velocities)))
    forces = {
        coordinate: parse(text, names, f"forces.{coordinate}", budget=budget)
        for coordinate, text in definition.get("forces", {}).items()
    }
    return strict(applied_forces(dissipation, forces, velocities))


def _values_in(definition: Mapping[str, Any], table: str) -> dict[str, float]:
    """The numbers in a definition's table `start` or `parameters`."""
    return {name: exact_number(value, name) for name, value in definition[table].items()}


def _value(given: object, key: str) -> Number:
    """A number as a definition keeps it. A fraction or a multiple of π stays text, and so exact."""
    value = exact_number(given, key)
    return value.text if isinstance(value, Exact) else value


def _tidied(given: Mapping[str, Any]) -> dict[str, Any]:
    """The definition with every table present, its numbers read, and each value's type checked."""
    for key in given:
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
    for table in ("parameters", "start", "definitions", "equations", "next", "forces"):
        if not isinstance(given.get(table, {}), Mapping):
            raise InputError(f"{table} must be a table, which begins with the line [{table}].")
        for key in _misplaced(given, table):
            raise InputError(f"{key} must come above the first table, not under [{table}].")
    if ("lagrangian" in given) + bool(given.get("equations")) + bool(given.get("next")) != 1:
        raise InputError(
            "A system needs either a lagrangian or a table [equations], and not both. A discrete "
            "map has a table [next] in their place."
        )
    for key in ("energy", "events"):
        if given.get("next") and given.get(key):
            raise InputError(f"A discrete map has no {key}: it has only its table [next].")
    for key in ("dissipation", "forces", "joints"):
        if key in given and "lagrangian" not in given:
            raise InputError(f"Only a lagrangian can have {key}.")
    if "lagrangian" in given and "energy" in given:
        raise InputError("The energy follows from the lagrangian, so it cannot be given too.")
    angles = given.get("angles", [])
    if not isinstance(angles, list | tuple) or not all(isinstance(name, str) for name in angles):
        raise InputError('angles must be a list of names, such as ["theta"].')

    given = written_out(given)
    tidy: dict[str, Any] = {"name": str(given.get("name", "system"))}
    tidy["angles"] = list(dict.fromkeys(map(normal, given.get("angles", []))))
    for key in ("lagrangian", "dissipation", "energy"):
        if key in given:
            tidy[key] = formula(given[key], key)
    readers: dict[str, Callable[[object, str], Number]] = {
        "parameters": _value,
        "start": _value,
        "definitions": formula_or_list,
        "equations": formula,
    }
    readers |= {table: formula for table in ("next", "forces") if given.get(table)}
    for table, read in readers.items():
        tidy[table] = {normal(k): read(v, f"{table}.{k}") for k, v in given.get(table, {}).items()}
    if "joints" in given:
        tidy["joints"] = joints.tidied(given["joints"])
    if given.get("events"):
        tidy["events"] = impacts.tidied(given["events"])
    return dict(json.loads(json.dumps(tidy)))


def _misplaced(given: Mapping[str, Any], table: str) -> set[str]:
    """The keys in a table that were meant for the top of the file."""
    entries = given.get(table, {})
    keys = {"lagrangian", "energy", "angles"}
    # The word is also a fair name for a parameter, or for a definition that is passed on.
    is_lacking = "lagrangian" in given and "dissipation" not in given
    if is_lacking and "_dot" in str(entries.get("dissipation")):
        keys.add("dissipation")
    return keys & set(entries)


def _check_names(definition: Mapping[str, Any], states: list[str]) -> None:
    if not states:
        raise InputError("The table [start] must give each coordinate of the Lagrangian a value.")
    if len(states) > MOST_STATES:
        raise InputError(f"The system has {len(states):,} states, and {MOST_STATES} is the most.")
    seen: set[str] = set()
    for name in (*states, *definition["parameters"], *definition["definitions"]):
        if not re.fullmatch(NAME, name) or name.startswith("__") or len(name) > 60:
            raise InputError(f"'{name[:60]}' is no name: use a letter, then letters, digits or _.")
        if name in ("t", *CONSTANTS, *RESERVED):
            raise InputError(f"The name {name} already has a meaning in formulas: choose another.")
        if name in seen:
            raise InputError(f"The name {name} is used for two things.")
        seen.add(name)
    start = definition["start"]
    if "lagrangian" not in definition and all(state in start for state in states):
        for name in start:
            if name not in states:
                raise InputError(f"{shortened(name)} has a value under [start], but no equation.")
    for name in (*start, *definition["angles"]):
        if name not in states:
            place = "[start]" if name in start else "angles"
            raise unknown(f"state under {place}", name, states)
    given = [*definition["equations"], *definition.get("next", ())]
    if missing := [state for state in given if state not in start]:
        raise InputError(f"The table [start] gives no value for {missing[0]}.")


def _other_formulas(system: System, events: Sequence[Event]) -> list[Expr]:
    """The energy, the joints, and all that the events work out."""
    formulas = [] if system.mechanics.energy is None else [system.mechanics.energy]
    formulas += [x for joint in system.presentation.joints for x in joint]
    for event in events:
        assert isinstance(event.trigger, Crossing)
        formulas += [event.trigger.guard, event.enabled, *event.reset.values()]
    return formulas


def check_size(outputs: list[Expr], most: int) -> None:
    """Refuse graphs that together take more than `most` operations."""
    size = sum(1 for _ in walk(outputs))
    if size > most:
        raise InputError(f"The system takes {size:,} operations, and {most:,} is the most.")


def _check_jumps(system: System) -> None:
    """Refuse a Lagrangian with too many jumps: the impulse at each holds a copy of it."""
    assert system.mechanics.energy is not None
    jumps = len(jump_heights(system))
    size = sum(1 for _ in walk([system.mechanics.energy]))
    if jumps * size > _MOST_JUMPING:
        raise InputError(
            f"The Lagrangian has {jumps:,} jumps and its energy takes {size:,} operations. Their "
            f"product can be at most {_MOST_JUMPING:,}."
        )


def _check_periodic(system: System) -> None:
    """Refuse an angle in which the equations are not periodic: starts and sections wrap it."""
    if not system.angles:
        return
    rhs = BatchFunction(list(system.rhs.values()))
    rng = np.random.default_rng(0)
    points: dict[str, Any] = {**system.defaults, "t": rng.random(8)}
    points |= {name: points[name] + 0.1 * rng.random(8) for name in system.states}
    for angle in system.angles:
        here = rhs(points)
        turned = rhs(points | {angle: points[angle] + math.tau})
        if system.is_discrete:
            for row in map(system.states.index, system.angles):
                turned[row] = here[row] + wrap_angles(turned[row] - here[row])
        rounding = 1e-9 * np.nanmax(np.abs(here), initial=0)
        if not np.allclose(here, turned, rtol=1e-6, atol=rounding, equal_nan=True):
            raise InputError(
                f"{angle} is listed under angles, but a whole turn of it changes the equations."
            )
