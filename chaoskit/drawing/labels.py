"""Axis labels, ticks in multiples of π, and titles."""

import html
import math
import re
from fractions import Fraction

import numpy as np
import xarray as xr
from matplotlib import ticker
from matplotlib.axis import Axis

from chaoskit.numerals import clock_of, number, spell
from chaoskit.starts.sources import stored_system
from chaoskit.store.schema import Floats

_GREEK = re.compile("alpha|beta|psi|gamma|delta|theta|lambda|mu|rho|sigma|phi|omega")
_MOST_TICKS, _MOST_QUARTERS = 7, 16
_MOST_PARAMETERS = 4
_WITHOUT_SECONDS = {"s": "1", "1/s": "1", "rad/s": "1"}
_DEEP_ZOOM = 1e-3


def literal(text: str) -> str:
    """matplotlib reads TeX between dollar signs, and only there."""
    return text.replace("$", r"\$")


def system_name(ds: xr.Dataset) -> str:
    return literal(ds.attrs["system"]["name"])


def in_own_units(ds: xr.Dataset) -> xr.Dataset:
    """With no seconds in its arrays' units, unless it has them."""
    if "system" not in ds.attrs or clock_of(ds.attrs).time:
        return ds

    def own(units: str) -> str:
        return _WITHOUT_SECONDS.get(units, units)

    ds, system = ds.copy(), ds.attrs["system"]
    for variable in ds.variables.values():
        if "units" in variable.attrs:
            variable.attrs = variable.attrs | {"units": own(variable.attrs["units"])}
    units = {name: x for name, x in system["units"].items() if own(x) == x}
    return ds.assign_attrs(system=system | {"units": units})


def with_own_names(ds: xr.Dataset) -> xr.Dataset:
    """An array that a user made from one of the result's has inherited its name, and loses it."""
    stored = [ds[name] for name in ds.attrs.get("arrays", ()) if name in ds]
    taken = {array.attrs.get("long_name") for array in stored} - {None}
    added = (x for name, x in ds.data_vars.items() if name not in ds.attrs.get("arrays", [name]))
    return ds.assign(
        {x.name: x.drop_attrs(deep=False) for x in added if x.attrs.get("long_name") in taken}
    )


def typeset(name: str) -> str:
    """`theta1` as θ₁. A name that is no single letter is left as it is."""
    if name.endswith("_dot") and (inner := typeset(name.removesuffix("_dot"))).startswith("$"):
        return rf"$\dot{{{inner.strip('$')}}}$"
    match = re.fullmatch(r"([A-Za-z]+)(\d*)", name)
    if not match or (len(match[1]) > 1 and not _GREEK.fullmatch(match[1])):
        return literal(name)
    letter = rf"\{match[1]}" if len(match[1]) > 1 else match[1]
    return f"${letter}_{{{match[2]}}}$" if match[2] else f"${letter}$"


def in_unicode(name: str) -> str:
    """As `typeset`, for where there is no TeX."""
    if not (match := re.fullmatch(rf"({_GREEK.pattern}|[A-Za-z])(\d*)", name)):
        return name
    letter = html.unescape(f"&{match[1]};") if len(match[1]) > 1 else match[1]
    return letter + match[2].translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))


def without_tex(text: str) -> str:
    """Undoes `literal`, and the dollar signs round a letter."""
    return re.sub(r"(?<!\\)\$", "", text).replace(r"\$", "$")


def unit_of(units: str) -> str:
    return "" if units == "1" else units.replace("^2", "²")


def with_units(text: str, units: str) -> str:
    return f"{text} ({unit})" if (unit := unit_of(units)) else text


def name_of(array: xr.DataArray) -> str:
    name = str(array.attrs.get("long_name", array.name))
    words = (typeset(word) if word[-1].isdigit() else word for word in name.split())
    return with_units(" ".join(words), array.attrs.get("units", ""))


def angle_name(array: xr.DataArray) -> str:
    """The state that a sweep's array holds, if it is just that."""
    formula = str(array.attrs.get("formula", ""))
    return typeset(formula if formula.isidentifier() else str(array.name))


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


def round_values(values: Floats) -> list[float]:
    """Each with as few digits as keep it near its place among the others."""
    gaps = np.gradient(values)
    rounded = (
        round(float(x), -math.floor(math.log10(gap / 2)))
        for x, gap in zip(values, gaps, strict=True)
        if gap > 0
    )
    return sorted(set(rounded))


def _pi_ticks(axis: Axis, low: float, high: float) -> None:
    """A narrow range keeps its decimal ticks: nobody can read 21π/32."""
    steps = [Fraction(2**n, 4) for n in range(14)]
    step = next((s for s in steps if (high - low) / (s * math.pi) < _MOST_TICKS), None)
    if (
        step
        and (high - low) / (step * math.pi) >= 3
        and max(-low, high) < _MOST_QUARTERS * step * math.pi
    ):
        axis.set_major_locator(ticker.MultipleLocator(float(step) * math.pi))
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: _as_multiple_of_pi(value)))


def _as_multiple_of_pi(value: float) -> str:
    turns = Fraction(value / math.pi).limit_denominator(4)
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


def subject_of(ds: xr.Dataset) -> str:
    """The system, and those of its parameters that are not at their defaults."""
    settings = ds.attrs["settings"]
    name = system_name(ds) + (" map" if ds.attrs["system"].get("discrete") else "")
    if settings.get("system") is None or not ds.attrs["system"]["parameters"]:  # as in ik
        return name
    defaults = stored_system(settings).defaults
    fixed = {key: number(value, key) for key, value in settings.get("set", {}).items()}
    changed = [
        f"{typeset(key)} = {short(value)}"
        for key, value in fixed.items()
        if key in ds.attrs["system"]["parameters"] and value != defaults.get(key, 0)
    ]
    more = ["…"] if len(changed) > _MOST_PARAMETERS else []
    return ", ".join([name, *changed[:_MOST_PARAMETERS], *more])


def caption(subject: str, ds: xr.Dataset) -> str:
    """The subject, the system, and the method."""
    settings = ds.attrs["settings"]
    subject += ", backward in time" if settings.get("backward") else ""
    if ds.attrs["system"].get("discrete"):
        return f"{subject}: {subject_of(ds)}"
    option = "dt" if "dt" in settings else "tol"
    method = (
        f"{settings.get('integrator') or settings['method']}, {option} {spell(settings[option])}"
    )
    method += f", {settings['precision']}" if "precision" in settings else ""
    method += ", refined" if settings.get("refine") else ""
    return f"{subject}: {subject_of(ds)} ({method})"
