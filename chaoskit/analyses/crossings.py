"""Collects the states at which a plane is crossed, a peak comes, or a period ends."""

from dataclasses import dataclass, replace
from typing import Literal, cast

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.base import Pool
from chaoskit.analyses.drift import LARGEST_ERROR, report_drift, watching_energy
from chaoskit.analyses.following import Samples, follow
from chaoskit.analyses.strikes import COUNT, as_walk, by_strike, counting
from chaoskit.engine.solver import Records, Solver
from chaoskit.errors import InputError, refuse_with, refuse_without
from chaoskit.events import Crossing, Event, Schedule
from chaoskit.numerals import Number, listed, number, positive, spell
from chaoskit.results.choice import check_units, one_of
from chaoskit.results.integration import Integration
from chaoskit.results.schema import Variable
from chaoskit.results.starts import Starts, Values, select
from chaoskit.results.status import Status, count_codes, count_failed, describe_failures
from chaoskit.system import TIME, System
from chaoskit.trace.expr import ONE, TRUE, Expr, as_expr, cos, on_circle, sin, symbol, where

Plane = str | tuple[str, Number]

_TRIAL_MEMBERS, _TRIAL_TIME, _TRIAL_COUNT = 16, 100.0, 100_000


@dataclass(frozen=True, eq=False)
class Recurrence:
    settings: dict[str, object]
    trigger: Crossing | Schedule | None
    """None for just after each of the system's strikes."""
    enabled: Expr = TRUE
    direction: Expr = ONE


def choose_recurrence(
    system: System,
    section: Plane | None,
    direction: str | None,
    period: Number | None,
    maxima: str | None = None,
) -> Recurrence | None:
    """What the options ask for, or else a driven system's period, its strikes, or None."""
    if section is not None:
        refuse_with("--section", period=period, maxima=maxima)
        return plane(system, section, direction)
    if maxima is not None:
        refuse_with("--maxima", period=period, direction=direction)
        return peaks(system, maxima)
    if period is None and system.driving_period is None and not system.strikes:
        return None
    refuse_without("--section", direction=direction)
    if period is None:
        driving = system.driving_period
        return Recurrence({}, None if driving is None else Schedule(0, driving))
    every = positive(period, "--period")
    return Recurrence({"period": every}, Schedule(0, as_expr(every)))


def plane(system: System, section: Plane, direction: str | None) -> Recurrence:
    parts = section.split("=") if isinstance(section, str) else listed(section)
    if len(parts) != 2:
        raise InputError(
            f"--section takes NAME=VALUE, such as {system.states[0]}=0, not '{section}'."
        )
    name = one_of([*system.states, *system.momenta], parts[0], "state or momentum")
    check_units(system, name, [parts[1]])
    level, way = (
        number(parts[1], "--section"),
        one_of(("up", "down", "both"), direction or "up", "direction"),
    )
    height = system.momenta.get(name, symbol(name)) - level
    # The sine is zero half a turn away too.
    guard, nearby = (sin(height), cos(height) > 0) if name in system.angles else (height, TRUE)
    return Recurrence(
        {"section": f"{name}={spell(level)}", "direction": way},
        Crossing(guard, cast(Literal["up", "down", "both"], way)),
        nearby,
        where(system.rates([height])[0] < 0, -1, 1),
    )


def peaks(system: System, state: str) -> Recurrence:
    name = one_of(system.states, state, "state")
    return Recurrence({"maxima": name}, Crossing(system.slopes[name], "down"))


@dataclass(frozen=True)
class Collected:
    arrays: dict[str, tuple[Variable, NDArray[np.generic]]]
    status: NDArray[np.uint8]
    summary: dict[str, object]
    warnings: list[str]


class Collector:
    def __init__(self, starts: Starts, integration: Integration, recurrence: Recurrence) -> None:
        self._starts, self._integration, self._recurrence = starts, integration, recurrence
        system = starts.system
        self._recorded = {
            **{s: on_circle(symbol(s)) if s in system.angles else symbol(s) for s in system.states},
            **system.momenta,
            "crossing_time": TIME,
            "direction": recurrence.direction,
        }

    def nbytes(self) -> float:
        """From the crossings of a few members in a short trial."""
        starts, integration, trigger = self._starts, self._integration, self._recurrence.trigger
        values = starts.some(_TRIAL_MEMBERS)
        duration = min(integration.t_max, _TRIAL_TIME)
        if trigger is None:
            trial = Solver(*counting(starts.system, most=_TRIAL_COUNT), integration.integrator)
        else:
            events = [Event(trigger, limit=_TRIAL_COUNT)]
            trial = Solver(starts.system, events, integration.integrator)
        ends = trial.solve(select(values, starts.existing(values)), duration)
        counts = ends[COUNT] if trigger is None else ends.counts[0]
        rates = counts / np.where(counts == _TRIAL_COUNT, ends.time + 1e-300, duration)
        crossings = 1 + rates.max(initial=0) * integration.t_max
        return float(8 * (len(self._recorded) + 2) * crossings * starts.size)

    def collect(
        self, pool: Pool, values: Values, members: str, only_lasting: bool = False
    ) -> Collected:
        """`members` names the first dimension. `only_lasting` leaves NaN for any that falls."""
        starts, integration, recurrence = self._starts, self._integration, self._recurrence
        found: list[Records] = []

        def keep(records: Records) -> None:
            own = by_strike(records) if recurrence.trigger is None else records
            found.append(replace(own, values=own.values.copy()))

        system, recorded = watching_energy(starts.system), tuple(self._recorded.values())
        if recurrence.trigger is None:
            system, events = counting(system, recorded, since=integration.transient)
        else:
            enabled = recurrence.enabled & (integration.transient <= TIME)
            events = [Event(recurrence.trigger, enabled, recorded)]
        solver = Solver(system, events, integration.integrator)
        ends = follow(pool, solver, starts, values, integration.end, keep, [LARGEST_ERROR])
        status = as_walk(ends.status)
        errors = np.where(status == Status.HORIZON, ends.state[LARGEST_ERROR], np.nan)
        crossings = Samples.gathered(list(self._recorded), starts.size, found)
        if only_lasting:
            crossings.table[:, status == Status.EVENT] = np.nan
        longest = crossings.table.shape[2]

        dims, units = (members, "crossing"), {**starts.system.units, "crossing_time": "s"}
        names = {"crossing_time": "time of the crossing", "direction": "-1 if downward, else 1"}
        arrays: dict[str, tuple[Variable, NDArray[np.generic]]] = {
            name: (Variable(dims, names.get(name, name), units.get(name, "1")), crossings[name])
            for name in self._recorded
        }
        arrays["crossing"] = Variable(("crossing",), "crossing", dtype="int64"), np.arange(longest)

        counts, total = count_codes(status), np.isfinite(crossings["crossing_time"]).sum()
        drift, doubts = report_drift(starts.system, values, errors, integration.integrator)
        empty = np.isnan(crossings["crossing_time"]).all(axis=1) & (status == Status.HORIZON)
        if "maxima" in recurrence.settings and empty.any():
            doubts.append(
                f"Trajectories without a maximum, as when they come to rest: {empty.sum():,}."
            )
        elif empty.any() and not total:
            what = recurrence.settings.get(
                "section", "the end of a period" if recurrence.trigger else "a guard"
            )
            way = {"up": " upward", "down": " downward"}.get(
                str(recurrence.settings.get("direction")), ""
            )
            doubts.append(
                f"No trajectory crossed {what}{way}: try another --section or --direction, or a "
                "longer --t-max."
            )
        summary = {
            "members": starts.size,
            "crossings": total,
            **({"fell": counts[Status.EVENT]} if starts.system.events else {}),
            **({"at_strikes": True} if recurrence.trigger is None else {}),
            "no_such_start": counts[Status.NO_SUCH_START],
            "failed": count_failed(counts),
            "max_energy_drift": drift,
        }
        return Collected(arrays, status, summary, describe_failures(counts) + doubts)
