"""The events that a user's system declares: a guard, and a reset or a stop."""

from collections.abc import Mapping, Sequence
from typing import Any

from chaoskit.errors import InputError, unknown
from chaoskit.model import Crossing, Event, System
from chaoskit.systems.expressions import formula, parse
from chaoskit.systems.functions import CONDITIONS
from chaoskit.systems.limits import Budget
from chaoskit.systems.tokens import normal
from chaoskit.systems.undefined import strict
from chaoskit.trace.expr import TRUE, Expr, as_expr, below, magnitude, where

_KEYS = "guard", "direction", "when", "at_start", "reset", "stop"
_DIRECTIONS = "down", "up", "both"
_TINY = 1e-30  # but not 0 in float32
_MOST_EVENTS = 32
_MOST_CROSSINGS = 2**24  # which float32 can still count


def tidied(given: Any) -> list[dict[str, Any]]:
    """A definition's events as a list of checked tables, with their defaults filled in."""
    tables = [given] if isinstance(given, Mapping) else given
    if not isinstance(tables, list | tuple) or not all(isinstance(t, Mapping) for t in tables):
        raise InputError("Each event is a table, which begins with the line [[events]].")
    if len(tables) > _MOST_EVENTS:
        raise InputError(f"The system has {len(tables):,} events, and {_MOST_EVENTS} is the most.")
    return [_tidy(table, f"events.{number}") for number, table in enumerate(tables, 1)]


def _tidy(table: Mapping[str, Any], place: str) -> dict[str, Any]:
    for key in table.keys() - set(_KEYS):
        raise unknown(f"key in {place}", str(key), _KEYS)
    reset = table.get("reset", {})
    stop = table.get("stop", False)
    is_count = isinstance(stop, int) and 0 <= stop <= _MOST_CROSSINGS  # as are true and false
    resets_or_stops = isinstance(reset, Mapping) and is_count and bool(stop) != bool(reset)
    if "guard" not in table or not resets_or_stops:
        raise InputError(
            f'{place} needs a guard, and either a reset such as {{ v = "-v" }} or stop = true.'
        )
    direction = table.get("direction", "down")
    if direction not in _DIRECTIONS:
        raise unknown(f"direction in {place}", str(direction), _DIRECTIONS)
    tidy = {key: formula(table[key], f"{place}.{key}") for key in ("guard", "when") if key in table}
    values = {normal(name): formula(text, f"{place}.reset.{name}") for name, text in reset.items()}
    at_start = table.get("at_start", False)
    if not isinstance(at_start, bool):
        raise InputError(f"{place}.at_start must be true or false.")
    flags = {"stop": stop, "at_start": True} if at_start else {"stop": stop}
    return tidy | {"direction": direction, "reset": values} | flags


def build(
    tables: Sequence[Mapping[str, Any]],
    names: Mapping[str, Expr],
    system: System,
    budget: Budget,
) -> tuple[Event, ...]:
    """The events for tables that `tidied` gave. Their formulas may use `names`."""
    states = system.states
    events = []
    for number, table in enumerate(tables, 1):
        place = f"events.{number}"
        for name in table["reset"].keys() - set(states):
            raise unknown(f"state in {place}.reset", name, states)
        guard = parse(table["guard"], names, f"{place}.guard", budget=budget)
        if guard.op in ("constant", *CONDITIONS):
            raise InputError(f'{place}.guard must pass through zero: write "y", not "y < 0".')
        if table.get("at_start"):
            guard = _short_of_zero(guard, table["direction"], system)
        resets = [
            parse(x, names, f"{place}.reset.{s}", budget=budget) for s, x in table["reset"].items()
        ]
        enabled = TRUE
        if "when" in table:
            enabled = parse(table["when"], names, f"{place}.when", budget=budget) > 0
        events.append(
            Event(
                Crossing(guard, table["direction"]),
                enabled,
                reset=dict(zip(table["reset"], strict(resets), strict=True)),
                limit=int(table["stop"]) or None,
            )
        )
    return tuple(events)


def _short_of_zero(guard: Expr, direction: str, system: System) -> Expr:
    """`guard`, put just short of its crossing where it is 0. A start there is then a crossing."""
    if direction == "both":
        (rate,) = system.rates([guard])
        heading = where(below(0, rate), 1, -1)
    else:
        heading = as_expr(1 if direction == "up" else -1)
    return where(below(0, magnitude(guard)), guard, guard - _TINY * heading)
