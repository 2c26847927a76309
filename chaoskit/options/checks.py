"""Checks that need nothing but the value."""

import re
from collections.abc import Sequence
from typing import Any

from chaoskit.errors import InputError, one_of
from chaoskit.numerals import listed, number, numbers_in, positive, spell, whole
from chaoskit.options.declaration import Check

_PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4}
_LARGEST_IN_INCHES = 50  # no figure with axes fits in so few pixels, so such sizes are inches


def _spelt(limit: float) -> str:
    return f"{limit:,.0f}" if limit < 1e15 else spell(limit)


def counting(least: int = 1, most: int | None = None) -> Check:
    def check(given: Any, flag: str) -> int:
        count = whole(given, flag, least)
        if most is not None and count > most:
            raise InputError(f"{flag} can be at most {_spelt(most)}, not {given}.")
        return count

    return check


def between(least: float, most: float) -> Check:
    def check(given: Any, flag: str) -> float:
        if (value := positive(given, flag)) < least:
            raise InputError(f"{flag} must be at least {spell(least)}, not {given}.")
        if value > most:
            raise InputError(f"{flag} can be at most {_spelt(most)}, not {given}.")
        return value

    return check


duration = between(1e-300, 1e300)
"""So far inside float64 that such times can be added and divided up."""


def among(choices: Sequence[str]) -> Check:
    return lambda given, flag: one_of(choices, given, flag.removeprefix("--"))


def each(check: Check) -> Check:
    """For a repeatable option. An empty list counts as not given."""
    return lambda given, flag: [check(item, flag) for item in listed(given)] or None


def duration_or_zero(given: Any, flag: str) -> float:
    """None counts as zero."""
    if (value := 0.0 if given is None else number(given, flag)) < 0:
        raise InputError(f"{flag} must not be negative, but is {given}.")
    return value and duration(given, flag)


def above_one(given: Any, flag: str) -> float:
    if (value := number(given, flag)) <= 1:
        raise InputError(f"{flag} must be above 1, not {given}.")
    return value


def point(given: Any, flag: str) -> tuple[float, float]:
    if len(values := numbers_in(given, flag)) != 2:
        raise InputError(f"{flag} takes X,Y, not '{given}'.")
    x, y = values
    return x, y


def limits(given: Any, flag: str) -> tuple[float, float]:
    parts = re.split("[:,]", given) if isinstance(given, str) else listed(given)
    if len(parts) != 2:
        raise InputError(f"{flag} takes LOW:HIGH, not '{given}'.")
    low, high = (number(part, flag) for part in parts)
    if low >= high:
        raise InputError(f"The range of {flag} {given} is empty: LOW must be below HIGH.")
    return low, high


def picture_size(given: Any, flag: str) -> tuple[float, float, str]:
    """Width, height, and `in` or `px`; or no unit, for plain numbers that could be either."""
    text = "x".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
    match = re.fullmatch(r"([\d.]+)(?:[x×,]([\d.]+))?(px|in|cm|mm)?", text.lower().replace(" ", ""))
    if not match:
        raise InputError(f"{flag} takes pixels as in 1600x1200, or 6x4in or 12x8cm, not '{given}'.")
    width, height = positive(match[1], flag), positive(match[2] or match[1], flag)
    unit = match[3] or ("" if max(width, height) <= _LARGEST_IN_INCHES else "px")
    if unit in ("", "px"):
        return width, height, unit
    return width / _PER_INCH[unit], height / _PER_INCH[unit], "in"


def names(given: Any, _: str) -> str:
    """With commas between them."""
    return ",".join(part.strip() for each in listed(given) for part in str(each).split(","))


def bit_depth(given: Any, flag: str) -> int:
    if (bits := whole(given, flag)) not in (8, 16):
        raise InputError(f"{flag} must be 8 or 16, not {given}.")
    return bits


def device(value: Any, flag: str) -> str:
    if not re.fullmatch(r"cpu|cuda(:[0-9]{1,4})?", name := str(value).strip().lower()):
        raise InputError(f"{flag} must be cpu, or for a GPU cuda or cuda:N, not '{value}'.")
    return name


def indicator(given: Any, flag: str) -> str:
    if re.fullmatch(r"gali([2-9]|[1-9][0-9]{1,2})", name := str(given).strip().lower()):
        return name
    return one_of(("ftle", "fli", "megno", "gali2", "descriptor"), name, "indicator")
