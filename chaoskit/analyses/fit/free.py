"""Reads --free: which parameters to fit, their ranges and their first guesses."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.analyses.fit.descent import Bounds
from chaoskit.engine.solver import Floats
from chaoskit.errors import InputError, one_of
from chaoskit.model import System
from chaoskit.numerals import listed, spell
from chaoskit.options.checks import limits
from chaoskit.starts.choice import check_units
from chaoskit.starts.starts import Starts

Range = tuple[float, float]
_ANY = -math.inf, math.inf


def read_free(system: System, given: Any) -> dict[str, Range | None]:
    """Each free parameter's range, if it has one, in the system's order."""
    if isinstance(given, Mapping):
        given = [
            f"{name}={ends}" if isinstance(ends, str) else (name, *listed(ends))
            for name, ends in given.items()
        ]
    parameters = system.description["parameters"]
    ranges: dict[str, Range | None] = {}
    for item in listed(given):
        typed, *ends = re.split("[=:]", item) if isinstance(item, str) else listed(item)
        if len(ends) not in (0, 2):
            raise InputError(
                f"--free takes NAME or NAME=LOW:HIGH, not {item!r}. A first guess goes in --set."
            )
        if typed in system.states:
            raise InputError(f"{typed} is a state, and those are always fitted: leave it out.")
        name = one_of(parameters, str(typed).strip(), "parameter for --free")
        if name in ranges:
            raise InputError(f"--free has {name} twice.")
        check_units(system, name, ends)
        ranges[name] = limits(ends, "--free") if ends else None
    if not ranges:
        known = ", ".join(parameters) or "none"
        raise InputError(f"Say what to fit, with --free NAME. {system.name} has: {known}.")
    return {name: ranges[name] for name in parameters if name in ranges}


@dataclass(frozen=True)
class Unknowns:
    """The free parameters."""

    ranges: Mapping[str, Range | None]
    bounds: Bounds
    guesses: Floats

    @classmethod
    def of(cls, ranges: Mapping[str, Range | None], starts: Starts) -> "Unknowns":
        """A default that lies outside its range gives way to the middle of that."""
        system = starts.system
        lows, highs, guesses = [], [], []
        for name, ends in ranges.items():
            low, high = ends or _ANY
            if name in system.positive or name in system.not_negative:
                low = max(low, 0)
            if high <= low:
                raise InputError(f"{name} cannot be negative, so its range in --free is empty.")
            guess = starts.fixed.get(name, 0.0)
            if not low <= guess <= high:
                if name in starts.assigned:
                    raise InputError(f"The guess {name}={spell(guess)} is outside its range.")
                guess = math.sqrt(low * high) if low > 0 else (low + high) / 2
            lows.append(low)
            highs.append(high)
            guesses.append(guess)
        is_positive = np.isin(list(ranges), system.positive)
        bounds = Bounds(np.array(lows, float), np.array(highs, float), is_positive)
        return cls(ranges, bounds, np.array(guesses, float))

    @property
    def names(self) -> list[str]:
        return list(self.ranges)

    @property
    def settings(self) -> list[str]:
        """As --free takes them."""
        return [
            f"{name}={spell(ends[0])}:{spell(ends[1])}" if ends else name
            for name, ends in self.ranges.items()
        ]
