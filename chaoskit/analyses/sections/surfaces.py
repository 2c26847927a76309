"""What is recorded again and again: a plane's crossing, a peak, a period's end or a strike."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, cast

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.sections.options import GivenBifurcation
from chaoskit.cells.drive import Drive, holds_time
from chaoskit.cells.impacts import COUNT, by_strike, counting
from chaoskit.engine.devices import CPU, Device
from chaoskit.engine.solver import Records, Solution
from chaoskit.errors import InputError, one_of, refuse_with
from chaoskit.model import TIME, Crossing, Event, Schedule, System
from chaoskit.model.transforms import following_waves
from chaoskit.numerals import Number, listed, number, spell
from chaoskit.options.defaults import DEFAULT_DIRECTION
from chaoskit.options.given import GivenSection
from chaoskit.starts.choice import check_units
from chaoskit.starts.starts import Values
from chaoskit.trace.expr import ONE, TRUE, Expr, as_expr, cos, sin, symbol, where

MEMBERS_FOR_A_PERIOD = 1024
"""How many starts `choose_section` should be shown."""

Plane = str | tuple[str, Number]


@dataclass(frozen=True, eq=False)
class Surface:
    """A section that has an event of its own: a crossing, or a time that recurs."""

    settings: dict[str, object]
    trigger: Crossing | Schedule
    enabled: Expr = TRUE
    direction: Expr = ONE

    def watching(
        self, system: System, record: tuple[Expr, ...], since: float = 0, most: int | None = None
    ) -> tuple[System, list[Event]]:
        """The system and the events that note `record`, from a time on and at most so often."""
        if "section" in self.settings and isinstance(self.trigger, Crossing):
            system = following_waves(system, [self.trigger.guard])
        return system, [Event(self.trigger, self.enabled & (since <= TIME), record, limit=most)]

    def numbered(self, records: Records) -> Records:
        """The records, each numbered by its crossing."""
        return records

    def counts(self, solution: Solution) -> NDArray[Any]:
        """How often each member met the section."""
        return np.asarray(solution.counts[0])

    @property
    def is_timed(self) -> bool:
        """Whether its points come by the clock, whatever the motion does."""
        return isinstance(self.trigger, Schedule)

    @property
    def name(self) -> str:
        way = {"up": " upward", "down": " downward"}.get(str(self.settings.get("direction")), "")
        return f"{self.settings.get('section', 'the end of a period')}{way}"


class AfterStrikes:
    """The system's own events serve, where `Surface` adds one."""

    settings: ClassVar[dict[str, object]] = {}
    direction = ONE
    name = "a guard"
    is_timed = False

    def watching(
        self, system: System, record: tuple[Expr, ...], since: float = 0, most: int | None = None
    ) -> tuple[System, list[Event]]:
        return counting(system, record, most=most, since=since)

    def numbered(self, records: Records) -> Records:
        return by_strike(records)

    def counts(self, solution: Solution) -> NDArray[Any]:
        return solution[COUNT]


Section = Surface | AfterStrikes


def choose_section(
    system: System,
    values: Values,
    given: GivenSection,
    maxima: str | None = None,
    device: Device = CPU,
) -> Section | None:
    """What the options ask for, or else a driven system's period, its strikes, or None.

    `values` are starts from all over the run, since the period must hold for all their parameters.
    """
    if system.is_discrete:
        reason = f"{system.name}, which is a discrete map"
        refuse_with(reason, section=given.section, direction=given.direction, maxima=maxima)
        return Surface(
            {"period": given.period} if given.period else {}, Schedule(0, given.period or 1)
        )
    if given.section is not None:
        refuse_with("--section", period=given.period, maxima=maxima)
        return plane(system, given.section, given.direction)
    if maxima is not None:
        given.refuse_with("--maxima", "period", "direction")
        return peaks(system, maxima)
    section: Section
    if given.period:
        section = Surface({"period": given.period}, Schedule(0, as_expr(given.period)))
    elif (period := _driving_period(system, values, device)) is not None:
        section = Surface({}, Schedule(0, period))
    elif system.strikes:
        section = AfterStrikes()
    else:
        return None
    given.refuse_without("--section", "direction")
    return section


def section_to_settle_on(
    system: System, values: Values, given: GivenBifurcation, device: Device, usual: str = ""
) -> Section:
    """As `choose_section`, and failing that the maxima of the `usual` state, or of the first."""
    section = choose_section(system, values, given, given.maxima, device)
    if section is None:
        given.refuse_without("--section", "direction")
        return peaks(system, usual or system.states[0])
    return section


def _driving_period(system: System, values: Values, device: Device) -> Expr | None:
    """None if only impacts feel the drive, as on a shaken table: they are the better section."""
    if not holds_time(list(system.rhs.values())):
        return None
    return Drive.of(system, values, device).period


def plane(system: System, section: Plane, direction: str | None) -> Section:
    """The section on which a state or a momentum has a value, given as NAME=VALUE."""
    parts = section.split("=") if isinstance(section, str) else listed(section)
    if len(parts) != 2:
        raise InputError(
            f"--section takes NAME=VALUE, such as {system.states[0]}=0, not '{section}'."
        )
    name = one_of([*system.states, *system.momenta], parts[0], "state or momentum")
    check_units(system, name, [parts[1]])
    level = number(parts[1], "--section")
    way = direction or DEFAULT_DIRECTION
    height = system.momenta.get(name, symbol(name)) - level
    # The sine is zero half a turn away too.
    guard, nearby = (sin(height), cos(height) > 0) if name in system.angles else (height, TRUE)
    ahead = -1 if system.runs_backward else 1  # a direction is that of the forward motion
    return Surface(
        {"section": f"{name}={spell(level)}", "direction": way},
        Crossing(ahead * guard, cast(Literal["up", "down", "both"], way)),
        nearby,
        where(ahead * system.rates([height])[0] < 0, -1, 1),
    )


def peaks(system: System, state: str) -> Section:
    """The section at each maximum of a state."""
    name = one_of(system.states, state, "state")
    return Surface({"maxima": name}, Crossing(system.rhs[name], "down"))
