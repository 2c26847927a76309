"""The events that a user's system declares: a guard, and a reset or a stop."""

from collections.abc import Mapping, Sequence
from typing import Any

from chaoskit.errors import InputError, unknown
from chaoskit.model import Crossing, Event
from chaoskit.systems.expressions import Budget, formula, parse
from chaoskit.systems.functions import CONDITIONS
from chaoskit.systems.tokens import normal
from chaoskit.systems.undefined import strict
from chaoskit.trace.expr import TRUE, Expr

_KEYS = "guard", "direction", "when", "reset", "stop"
_DIRECTIONS = "down", "up", "both"
_MOST_EVENTS = 32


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
    resets_or_stops = isinstance(reset, Mapping) and stop is (not reset)  # but not both
    if "guard" not in table or not resets_or_stops:
        raise InputError(
            f'{place} needs a guard, and either a reset such as {{ v = "-v" }} or stop = true.'
        )
    direction = table.get("direction", "down")
    if direction not in _DIRECTIONS:
        raise unknown(f"direction in {place}", str(direction), _DIRECTIONS)
    tidy = {key: formula(table[key], f"{place}.{key}") for key in ("guard", "when") if key in table}
    values = {normal(name): formula(text, f"{place}.reset.{name}") for name, text in reset.items()}
    return tidy | {"direction": direction, "reset": values, "stop": stop}


def build(
    tables: Sequence[Mapping[str, Any]],
    names: Mapping[str, Expr],
    states: Sequence[str],
    budget: Budget,
) -> tuple[Event, ...]:
    """The events for tables that `tidied` gave. Their formulas may use `names`."""
    events = []
    for number, table in enumerate(tables, 1):
        place = f"events.{number}"
        for name in table["reset"].keys() - set(states):
            raise unknown(f"state in {place}.reset", name, states)
        guard = parse(table["guard"], names, f"{place}.guard", budget=budget)
        if guard.op in ("constant", *CONDITIONS):
            raise InputError(f'{place}.guard must pass through zero: write "y", not "y < 0".')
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
                limit=1 if table["stop"] else None,
            )
        )
    return tuple(events)
