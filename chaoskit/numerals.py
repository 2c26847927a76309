"""Numbers as people type them, and as chaoskit writes them back."""

import math
import numbers
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from chaoskit.errors import InputError, shortened

Number = float | str
"""A number, or text such as `1e-6`, `-pi/2` or `120deg`."""

_DEGREES = "deg", "°"
# Runs of digits and of spaces are possessive, so that a long one is scanned only once.
_DECIMAL = r"(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?"
_NUMBER = re.compile(
    rf"(?P<sign>[+-]?)\s*+(?=[\d.pπ])(?P<factor>{_DECIMAL})?\s*+(?:(?(factor)\*?)\s*+(?P<pi>pi|π))?"
    rf"\s*+(?:/\s*+(?P<divisor>{_DECIMAL}))?\s*+(?P<unit>deg|°|rad)?"
)


def number(given: object, what: str) -> float:
    """The finite number that `given` is or spells. `what` names it in an error."""
    if isinstance(given, str):
        value = _parse(given, what)
    elif (
        getattr(given, "ndim", 0) == 0
        and hasattr(given, "__float__")
        and not isinstance(given, bool)
    ):
        try:
            value = float(given)
        except OverflowError:  # a Python int has no bound
            raise InputError(f"{what} is too large for a float.") from None
    else:
        raise InputError(f"{what} must be a number, not {shortened(repr(given))}.")
    if not math.isfinite(value):
        raise InputError(f"{what} must be finite, not {shortened(str(given))}.")
    return value + 0.0


class Exact(float):
    """A fraction or a multiple of π, such as `8/3` or `120deg`.

    It is the float that `number` reads from its `text`, and stands for `ratio` π^`power_of_pi`.
    """

    def __new__(cls, text: str) -> "Exact":
        return super().__new__(cls, number(text, "A fraction"))

    def __init__(self, text: str) -> None:
        match = _match(text, "A fraction")
        factor = Fraction(Decimal(match["sign"] + (match["factor"] or "1")))
        self.text = text
        self.ratio = factor / Fraction(Decimal(match["divisor"] or 1))
        self.power_of_pi = 1 if match["pi"] else 0
        if match["unit"] in _DEGREES:
            self.ratio /= 180
            self.power_of_pi += 1

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Exact, (self.text,)


def exact_number(given: object, what: str) -> float:
    """The number that `given` spells: an `Exact` if float64 cannot hold that fraction or angle."""
    value = number(given, what)
    if value == 0 or not isinstance(given, str | numbers.Rational):
        return value
    text = "".join(str(given).split())
    match = _match(text, what)
    is_decimal = not (match["pi"] or match["divisor"] or match["unit"] in _DEGREES)
    if is_decimal:
        return value
    exact = Exact(text)
    return exact if exact.power_of_pi or exact.ratio != value else value


def as_typed(value: float) -> Number:
    """The form in which a store keeps `value`, so that `exact_number` reads the same digits."""
    if isinstance(value, Exact):
        return value.text
    return repr(float(value)) if "pi" in spell(value) else value


def positive(given: object, what: str) -> float:
    """The number that `given` is or spells, which must be above zero."""
    value = number(given, what)
    if value <= 0:
        raise InputError(f"{what} must be positive, not {given}.")
    return value


def whole(given: object, what: str, least: int = 1) -> int:
    """The whole number that `given` is or spells, which must be `least` or more."""
    value = given if isinstance(given, numbers.Integral) else number(given, what)
    if value != int(value) or int(value) < least:
        raise InputError(f"{what} must be a whole number, {least} or more, not {given}.")
    return int(value)


def listed(given: Any) -> list[Any]:
    """The values of a repeatable option, which Python callers may give singly."""
    if given is None:
        return []
    is_scalar_array = getattr(given, "ndim", 1) == 0
    if isinstance(given, str) or not isinstance(given, Iterable) or is_scalar_array:
        return [given]
    return list(given)


def numbers_in(given: Any, what: str) -> list[float]:
    """The numbers in a sequence, or in text with commas between them."""
    parts = given.strip("()[] ").split(",") if isinstance(given, str) else listed(given)
    if not parts:
        raise InputError(f"{what} is empty.")
    return [number(part, f"Each value of {what}") for part in parts]


def states_its_unit(given: object) -> bool:
    """Whether an angle was typed in a way that shows what its author meant."""
    return isinstance(given, str) and bool(re.search("pi|π|deg|°|rad", given.lower()))


def nearest_multiple_of_pi(value: float, largest_denominator: int) -> str:
    """The fraction of π that is nearest to `value`, as in "-3pi/4"."""
    multiple = Fraction(value / math.pi).limit_denominator(largest_denominator)
    if not multiple:
        return "0"
    factor = {1: "", -1: "-"}.get(multiple.numerator, str(multiple.numerator))
    divisor = f"/{multiple.denominator}" if multiple.denominator > 1 else ""
    return f"{factor}pi{divisor}"


def spell(value: float) -> str:
    """Short text that `number` reads back as exactly `value`."""
    if 0.1 < abs(value) < 1000:
        text = nearest_multiple_of_pi(value, 12)
        if _parse(text, "") == value:
            return text
    return re.sub(r"e(-?)\+?0*", r"e\1", repr(float(value)).removesuffix(".0"))


def spell_list(values: Iterable[float]) -> str:
    """The values as short, exact text, with commas between them."""
    return ",".join(map(spell, values))


def spell_bytes(size: float) -> str:
    """A number of bytes as text with three digits and a unit, such as `1.5 GB`."""
    units = ["bytes", "kB", "MB", "GB", "TB", "PB", "EB"]
    while size >= 999.5 and len(units) > 1:
        size /= 1000
        units.pop(0)
    return f"{size:.3g} {units[0]}"


def known_digits(value: float, error: float | None, most: int = 10) -> str:
    """`value` as text of at most `most` digits, of which the last is right to within one.

    A value that is lost in its `error` is written as 0. Without an error, all digits are given.
    """
    if not (error and math.isfinite(error) and value):
        return f"{value:.{most}g}"
    last = math.ceil(math.log10(2 * error))
    digits = math.floor(math.log10(abs(value))) - last + 1
    if digits < 1:
        return f"{value:.1g}" if abs(value) > 2 * error else "0"
    return f"{value:.{min(digits, most)}g}"


def percent(fraction: float) -> str:
    """A fraction as a percentage, rounded down so that it never reads as more than it is."""
    return f"{math.floor(fraction * 1000 + 1e-9) / 10:g}%"


def _plain(text: str) -> str:
    return text.strip().lower().replace("−", "-")


def _match(text: str, what: str) -> re.Match[str]:
    match = _NUMBER.fullmatch(_plain(text))
    if not match or not (match["factor"] or match["pi"]) or float(match["divisor"] or 1) == 0:
        raise InputError(
            f"{what} must be a number such as 1.5, 1e-6, pi/2 or 120deg, not '{shortened(text)}'."
        )
    return match


def _parse(text: str, what: str) -> float:
    plain = _plain(text)
    if plain.lstrip("+-") in ("nan", "inf", "infinity"):
        return float(plain[-3:] if "nan" in plain else "inf")
    match = _match(text, what)
    value = float(match["factor"] or 1) * (math.pi if match["pi"] else 1)
    value /= float(match["divisor"] or 1)
    if match["unit"] in _DEGREES:
        value = math.radians(value)
    return -value if match["sign"] == "-" else value


class Clock(NamedTuple):
    """The words for a result's unit of time, for its unit of rate, and for its check."""

    time: str = " s"
    rate: str = " /s"
    check: str = "a much tighter run"

    def within(self, time: str) -> str:
        """The phrase for a span of time, such as `in 10 s`."""
        return f"in {time}{self.time or ' time units'}"


ITERATIONS = Clock(" iterations", " an iteration", "a run that rounds differently")
WITHIN = re.compile(r" in [\dπ].*")  # the end of a label, from `Clock.within`
_IMPLIED_UNITS = {"rad", "rad/s"}  # which any angle and its rate are given


def clock_of(attributes: Mapping[str, Any]) -> Clock:
    """The `Clock` of a result with these attributes. A system with no units has no seconds."""
    system = attributes.get("system", {})
    if system.get("discrete"):
        return ITERATIONS
    stated_units = set(system.get("units", {}).values())
    if stated_units <= _IMPLIED_UNITS:
        return Clock(time="", rate="")
    return Clock()
