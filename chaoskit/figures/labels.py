"""Axis labels, ticks in multiples of π, and titles."""

import math
import re
from fractions import Fraction

import xarray as xr
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MultipleLocator, NullFormatter

from chaoskit.numerals import spell

_GREEK = (
    "alpha",
    "beta",
    "gamma",
    "delta",
    "theta",
    "lambda",
    "mu",
    "rho",
    "sigma",
    "phi",
    "omega",
)
_MOST_TICKS = 7


def typeset(name: str) -> str:
    """`theta1` as θ₁. A name that is no single letter is left as it is."""
    match = re.fullmatch(r"([A-Za-z]+)(\d*)", name)
    if not match or (len(match[1]) > 1 and match[1] not in _GREEK):
        return name
    letter = rf"\{match[1]}" if match[1] in _GREEK else match[1]
    return f"${letter}_{{{match[2]}}}$" if match[2] else f"${letter}$"


def with_units(text: str, units: str) -> str:
    return text if units in ("", "1") else f"{text} ({units.replace('^2', '²')})"


def label_axis(axis: Axis, name: str, units: str) -> None:
    """Call this once the limits are set."""
    axis.set_label_text(with_units(typeset(name), units))
    low, high = sorted(axis.get_view_interval())
    if axis.get_scale() == "log":
        plain_log_ticks(axis, low, high)
    elif units == "rad":
        _pi_ticks(axis, low, high)


def plain_log_ticks(axis: Axis, low: float, high: float) -> None:
    """Ticks that read 0.1, 0.2, 0.5, 1, where the range is short enough for that."""
    if high / low < 1e4:
        steps = (1, 2, 5) if high / low > 8 else (1, 1.5, 2, 3, 4, 5, 6, 8)
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.10g}"))
        axis.set_minor_formatter(NullFormatter())


def _pi_ticks(axis: Axis, low: float, high: float) -> None:
    """A narrow range keeps its decimal ticks: nobody can read 1337π/2048."""
    steps = [Fraction(1, 2**n) for n in (5, 4, 3, 2, 1)] + [Fraction(2**n) for n in range(12)]
    step = next((s for s in steps if (high - low) / (s * math.pi) < _MOST_TICKS), None)
    if step and (high - low) / (step * math.pi) >= 3:
        axis.set_major_locator(MultipleLocator(float(step) * math.pi))
        axis.set_major_formatter(FuncFormatter(lambda value, _: _as_multiple_of_pi(value)))


def _as_multiple_of_pi(value: float) -> str:
    turns = Fraction(value / math.pi).limit_denominator(32)
    if not turns:
        return "0"
    top = {1: "", -1: "-"}.get(turns.numerator, str(turns.numerator))
    return f"{top}π{f'/{turns.denominator}' if turns.denominator > 1 else ''}".replace("-", "−")


def short(value: float) -> str:
    text = spell(value)
    return (text.replace("pi", "π") if "pi" in text else f"{value:.6g}").replace("-", "−")


def method_of(ds: xr.Dataset) -> str:
    settings = ds.attrs["settings"]
    option = "dt" if "dt" in settings else "tol"
    return f"{settings['integrator']}, {option} {spell(settings[option])}"
