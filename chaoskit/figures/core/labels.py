"""Axis labels, ticks in multiples of π, and titles."""

import math
import re
from fractions import Fraction

import xarray as xr
from matplotlib import ticker
from matplotlib.axis import Axis

from chaoskit.numerals import spell

_GREEK = re.compile("alpha|beta|psi|gamma|delta|theta|lambda|mu|rho|sigma|phi|omega")
_MOST_TICKS = 7
_DEEP_ZOOM = 1e-3


def literal(text: str) -> str:
    """matplotlib reads TeX between dollar signs, and only there."""
    return text.replace("$", r"\$")


def system_name(ds: xr.Dataset) -> str:
    return literal(ds.attrs["system"]["name"])


def typeset(name: str) -> str:
    """`theta1` as θ₁. A name that is no single letter is left as it is."""
    if name.endswith("_dot") and (inner := typeset(name.removesuffix("_dot"))).startswith("$"):
        return rf"$\dot{{{inner.strip('$')}}}$"
    match = re.fullmatch(r"([A-Za-z]+)(\d*)", name)
    if not match or (len(match[1]) > 1 and not _GREEK.fullmatch(match[1])):
        return literal(name)
    letter = rf"\{match[1]}" if len(match[1]) > 1 else match[1]
    return f"${letter}_{{{match[2]}}}$" if match[2] else f"${letter}$"


def with_units(text: str, units: str) -> str:
    return text if units in ("", "1") else f"{text} ({units.replace('^2', '²')})"


def name_of(array: xr.DataArray) -> str:
    name = str(array.attrs.get("long_name", array.name))
    words = (typeset(word) if word[-1].isdigit() else word for word in name.split())
    return with_units(" ".join(words), array.attrs.get("units", ""))


def label_axis(axis: Axis, name: str, units: str) -> None:
    """Call this once the limits are set."""
    low, high = sorted(axis.get_view_interval())
    text = typeset(name)
    if high - low < _DEEP_ZOOM * abs(low):
        # Ticks would need a dozen digits each, so they count from a round value nearby.
        base = round((low + high) / 2, -math.floor(math.log10(high - low)))
        steps = ticker.MaxNLocator(5).tick_values(low - base, high - base)
        steps = [step for step in steps if low <= base + step <= high]
        axis.set_ticks([base + step for step in steps], [short(round(s, 24)) for s in steps])
        axis.set_minor_locator(ticker.NullLocator())
        text += f" {'−' if base > 0 else '+'} {spell(abs(base))}"
    elif axis.get_scale() == "log":
        plain_log_ticks(axis)
    elif units == "rad":
        _pi_ticks(axis, low, high)
    axis.set_label_text(with_units(text, units))


def plain_log_ticks(axis: Axis) -> None:
    """Ticks that read 0.1, 0.2, 0.5, 1, where the range is short enough for that."""
    low, high = sorted(axis.get_view_interval())
    if high / low < 1e3:
        steps = (1, 2, 5) if high / low > 10 else (1, 2, 3, 5, 7)
        axis.set_major_locator(
            ticker.LogLocator(subs=steps) if high / low > 3 else ticker.MaxNLocator(6)
        )
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:.14g}"))
        axis.set_minor_formatter(ticker.NullFormatter())


def _pi_ticks(axis: Axis, low: float, high: float) -> None:
    """A narrow range keeps its decimal ticks: nobody can read 1337π/2048."""
    steps = [Fraction(1, 2**n) for n in (5, 4, 3, 2, 1)] + [Fraction(2**n) for n in range(12)]
    step = next((s for s in steps if (high - low) / (s * math.pi) < _MOST_TICKS), None)
    if step and (high - low) / (step * math.pi) >= 3:
        axis.set_major_locator(ticker.MultipleLocator(float(step) * math.pi))
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: _as_multiple_of_pi(value)))


def _as_multiple_of_pi(value: float) -> str:
    turns = Fraction(value / math.pi).limit_denominator(32)
    if not turns:
        return "0"
    top = {1: "", -1: "-"}.get(turns.numerator, str(turns.numerator))
    return f"{top}π{f'/{turns.denominator}' if turns.denominator > 1 else ''}".replace("-", "−")


def short(value: float) -> str:
    text = spell(value)
    return (text.replace("pi", "π") if "pi" in text else f"{value:.6g}").replace("-", "−")


def stroboscopic_title(ds: xr.Dataset) -> str:
    if ds.attrs["system"].get("discrete"):
        every = ds.attrs["settings"].get("period", 1)
        return "Iterates" if every == 1 else f"One in {every:g} iterates"
    return "Just after each strike" if "at_strikes" in ds.attrs else "Once a period"


def caption(subject: str, ds: xr.Dataset) -> str:
    """The subject, the system, and the method."""
    settings = ds.attrs["settings"]
    subject += ", backward in time" if settings.get("backward") else ""
    if ds.attrs["system"].get("discrete"):
        return f"{subject}: {system_name(ds)} map"
    option = "dt" if "dt" in settings else "tol"
    method = (
        f"{settings.get('integrator') or settings['method']}, {option} {spell(settings[option])}"
    )
    method += f", {settings['precision']}" if "precision" in settings else ""
    return f"{subject}: {system_name(ds)} ({method})"
