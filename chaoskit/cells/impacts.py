"""Counts and records a system's strikes, which are its events that reset it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.solver import Records
from chaoskit.errors import InputError
from chaoskit.model import TIME, Event, System
from chaoskit.status import Status
from chaoskit.trace.expr import ZERO, Expr, symbol, where

COUNT, MOST = "@strikes", "@most strikes"
AS_A_WALK: Mapping[int, int] = {Status.FELL: Status.EVENT, Status.EVENT: Status.HORIZON}
"""Where a walk is the subject, a fall is the event, and the last step is the horizon."""


def require_strikes(system: System, what: str) -> None:
    """Raise unless the system has the impacts that `what` needs."""
    if not system.strikes:
        raise InputError(
            f"{what} needs a system with impacts, such as walker, and {system.name} has none."
        )


def counting(
    system: System,
    after: Sequence[Expr] = (),
    before: Sequence[Expr] = (),
    most: int | None = None,
    since: float = 0.0,
) -> tuple[System, list[Event]]:
    """`system` with COUNT, and the events that end it once that reaches the parameter MOST.

    Each strike records its number, and then the given values from its two sides. Those before
    the time `since` have no number.
    """
    count = symbol(COUNT)

    def counted(event: Event) -> Event:
        values = (*event.after(after), *before)
        record = (where(since <= TIME, count, -1), *values) if values else ()
        return replace(event, record=record, reset={**event.reset, COUNT: count + (since <= TIME)})

    events = tuple(counted(event) if event.reset else event for event in system.events)
    defaults = {**system.defaults, **({MOST: most} if most else {})}
    system = replace(
        system, events=events, memory={**system.memory, COUNT: ZERO}, defaults=defaults
    )
    is_last = count + 1 >= symbol(MOST)
    lasts = [replace(e, enabled=e.enabled & is_last, limit=1) for e in system.strikes]
    return system, lasts if most else []


def by_strike(records: Records) -> Records:
    """As if one event had made them, and with only the values that were asked for."""
    is_counted = records.values[:, 0] >= 0
    numbers = records.values[is_counted, 0].astype(np.int64)
    values = records.values[is_counted, 1:]
    return Records(
        records.event, records.member[is_counted], numbers, records.time[is_counted], values
    )


def as_walk(status: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The statuses, renamed by AS_A_WALK."""
    return np.array([AS_A_WALK.get(code, code) for code in Status], dtype=np.uint8)[status]


def fall_wording(system: System) -> dict[str, str]:
    """For `status_variable`."""
    return {"EVENT": "fell" if system.walking else "stopped"} if system.events else {}
