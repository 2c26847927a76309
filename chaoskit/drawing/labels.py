"""Axis labels, ticks in multiples of π, and titles."""

import html
import math
import re
from fractions import Fraction

import numpy as np
import xarray as xr
from matplotlib import ticker
from matplotlib.axis import Axis

from chaoskit.numerals import clock_of, nearest_multiple_of_pi, number, spell
from chaoskit.options.defaults import DEFAULT_METHOD, STIFF_METHOD, SWITCHING_METHOD
from chaoskit.starts.sources import stored_system
from chaoskit.store.schema import Floats

_GREEK = "alpha|beta|psi|gamma|delta|theta|lambda|mu|rho|sigma|phi|omega"
_SYMBOL = re.compile(rf"({_GREEK}|[A-Za-z])(\d*)")  # a letter and its subscript
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_MOST_TICKS = 7
_MOST_STEPS_FROM_ZERO = 16  # for ticks in multiples of π
_MOST_PARAMETERS = 4
_WITHOUT_SECONDS = {"s": "1", "1/s": "1", "rad/s": "1"}
_DEEP_ZOOM = 1e-3


def literal(text: str) -> str:
    """`text` with its dollar signs escaped, so that matplotlib reads none of it as TeX."""
    return text.replace("$", r"\$")


def system_name(ds: xr.Dataset) -> str:
    """The name of a result's system, ready for matplotlib."""
    return literal(ds.attrs["system"]["name"])


def in_own_units(ds: xr.Dataset) -> xr.Dataset:
    """The result without seconds in its units, if its system states no unit of time."""
    if "system" not in ds.attrs or clock_of(ds.attrs).time:
        return ds

    def without_seconds(units: str) -> str:
        return _WITHOUT_SECONDS.get(units, units)

    system = ds.attrs["system"]
    ds = ds.copy()
    for variable in ds.variables.values():
        if "units" in variable.attrs:
            variable.attrs = variable.attrs | {"units": without_seconds(variable.attrs["units"])}
    units = {name: unit for name, unit in system["units"].items() if unit not in _WITHOUT_SECONDS}
    return ds.assign_attrs(system=system | {"units": units})


def without_inherited_labels(ds: xr.Dataset) -> xr.Dataset:
    """The result, with no label left on a user's array that it only inherited.

    xarray copies attributes to an array that is computed from another, `long_name` among them.
    """
    if "arrays" not in ds.attrs:
        return ds
    stored = [ds[name] for name in ds.attrs["arrays"] if name in ds]
    taken = {array.attrs.get("long_name") for array in stored} - {None}
    added = [array for name, array in ds.data_vars.items() if name not in ds.attrs["arrays"]]
    mislabelled = [array for array in added if array.attrs.get("long_name") in taken]
    return ds.assign({array.name: array.drop_attrs(deep=False) for array in mislabelled})


def typeset(name: str) -> str:
    """A variable's name in TeX, such as `theta1` as θ₁. A longer word is left as it is."""
    if name.endswith("_dot"):
        inner = typeset(name.removesuffix("_dot"))
        if inner.startswith("$"):
            return rf"$\dot{{{inner.strip('$')}}}$"
    match = _SYMBOL.fullmatch(name)
    if not match:
        return literal(name)
    letter, digits = match.groups()
    if len(letter) > 1:
        letter = rf"\{letter}"
    return f"${letter}_{{{digits}}}$" if digits else f"${letter}$"


def in_unicode(name: str) -> str:
    """A variable's name as `typeset` gives it, but in Unicode, for where there is no TeX."""
    match = _SYMBOL.fullmatch(name)
    if not match:
        return name
    letter, digits = match.groups()
    if len(letter) > 1:
        letter = html.unescape(f"&{letter};")
    return letter + digits.translate(_SUBSCRIPTS)


def without_tex(text: str) -> str:
    """A label as plain text, without the dollar signs of TeX or the escapes of `literal`."""
    return re.sub(r"(?<!\\)\$", "", text).replace(r"\$", "$")


def unit_of(units: str) -> str:
    """A stored unit as a label shows it. A pure number has none."""
    return "" if units == "1" else units.replace("^2", "²")


def with_units(text: str, units: str) -> str:
    """`text`, followed by its unit in brackets if it has one."""
    unit = unit_of(units)
    return f"{text} ({unit})" if unit else text


def name_of(array: xr.DataArray) -> str:
    """The label for an array: its long name and its unit."""
    name = str(array.attrs.get("long_name", array.name))
    words = (typeset(word) if word[-1].isdigit() else word for word in name.split())
    return with_units(" ".join(words), array.attrs.get("units", ""))


def angle_name(array: xr.DataArray) -> str:
    """The label for an angle: the state that the array observes, or else the array's name."""
    formula = str(array.attrs.get("formula", ""))
    return typeset(formula if formula.isidentifier() else str(array.name))


def label_axis(axis: Axis, name: str, units: str) -> None:
    """Give an axis its label, and ticks that suit its range. Set its limits first."""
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
    """Label a log axis 0.1, 0.2, 0.5, 1 and so on, if it spans under three decades."""
    low, high = sorted(axis.get_view_interval())
    ratio = high / low
    if ratio < 1e3:
        steps = (1, 2, 5) if ratio > 10 else (1, 2, 3, 5, 7)
        locator = ticker.LogLocator(subs=steps) if ratio > 3 else ticker.MaxNLocator(6)
        axis.set_major_locator(locator)
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:.14g}"))
        axis.set_minor_formatter(ticker.NullFormatter())


def round_values(values: Floats) -> list[float]:
    """Ticks near the rising `values`, each with as few digits as its neighbours allow."""
    rounded = set()
    for value, gap in zip(values, np.gradient(values), strict=True):
        if gap > 0:
            decimals = -math.floor(math.log10(gap / 2))
            rounded.add(round(float(value), decimals))
    return sorted(rounded)


def _pi_ticks(axis: Axis, low: float, high: float) -> None:
    """Put ticks at multiples of π/4 or more. A narrow range keeps its decimal ticks."""
    steps = [Fraction(2**n, 4) for n in range(14)]
    step = next((s for s in steps if (high - low) / (s * math.pi) < _MOST_TICKS), None)
    if step is None:
        return
    has_enough_ticks = (high - low) / (step * math.pi) >= 3
    is_near_zero = max(-low, high) < _MOST_STEPS_FROM_ZERO * step * math.pi
    if has_enough_ticks and is_near_zero:
        axis.set_major_locator(ticker.MultipleLocator(float(step) * math.pi))
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: _as_multiple_of_pi(value)))


def _as_multiple_of_pi(value: float) -> str:
    return with_minus_signs(nearest_multiple_of_pi(value, 4).replace("pi", "π"))


def with_minus_signs(text: str) -> str:
    """`text` with a true minus sign for each hyphen."""
    return text.replace("-", "−")


def short(value: float) -> str:
    """A number for a label: a multiple of π if it is one, or else up to six digits."""
    text = spell(value)
    text = text.replace("pi", "π") if "pi" in text else f"{value:.6g}"
    return with_minus_signs(text)


def stroboscopic_title(ds: xr.Dataset) -> str:
    """The title of a section that is taken at periods, strikes or iterations."""
    if ds.attrs["system"].get("discrete"):
        every = ds.attrs["settings"].get("period", 1)
        return "Iterates" if every == 1 else f"One in {every:g} iterates"
    return "Just after each strike" if "at_strikes" in ds.attrs else "Once a period"


def subject_of(ds: xr.Dataset) -> str:
    """A result's system by name, with those parameters that are not at their defaults."""
    settings = ds.attrs["settings"]
    name = system_name(ds)
    # A discrete map goes by a name such as "logistic map", which may have that word already.
    if ds.attrs["system"].get("discrete") and "map" not in name.lower():
        name += " map"
    if settings.get("system") is None or not ds.attrs["system"]["parameters"]:  # as in ik
        return name
    defaults = stored_system(settings).defaults
    fixed = {key: number(value, key) for key, value in settings.get("set", {}).items()}
    fixed.pop(ds.attrs.get("varied"), None)  # along a branch, it only says where a guess holds
    changed = [
        f"{typeset(key)} = {short(value)}"
        for key, value in fixed.items()
        if key in ds.attrs["system"]["parameters"] and value != defaults.get(key, 0)
    ]
    more = ["…"] if len(changed) > _MOST_PARAMETERS else []
    return ", ".join([name, *changed[:_MOST_PARAMETERS], *more])


def caption(subject: str, ds: xr.Dataset) -> str:
    """A figure's title: `subject`, and then the system and how it was integrated."""
    settings = ds.attrs["settings"]
    if settings.get("backward"):
        subject += ", backward in time"
    if ds.attrs["system"].get("discrete") or settings.keys().isdisjoint({"integrator", "method"}):
        return f"{subject}: {subject_of(ds)}"
    option = "dt" if "dt" in settings else "tol"
    method = settings.get("integrator") or settings["method"]
    method = DEFAULT_METHOD if method == SWITCHING_METHOD else method
    if "stiff" in ds.attrs:
        method += f" and {STIFF_METHOD}"
    details = [method, f"{option} {spell(settings[option])}"]
    if "precision" in settings:
        details.append(settings["precision"])
    if settings.get("refine"):
        details.append("refined")
    return f"{subject}: {subject_of(ds)} ({', '.join(details)})"
