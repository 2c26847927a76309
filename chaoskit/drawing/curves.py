"""The views of a map that are curves: shares along an axis, and the survivors over time."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from chaoskit.cells import survival
from chaoskit.drawing.colour.palettes import class_colours
from chaoskit.drawing.labels import label_axis, literal, plain_log_ticks, with_units
from chaoskit.drawing.style import hue, ink
from chaoskit.kind import Map
from chaoskit.kinds import form_of
from chaoskit.store.contents import has_members, holds
from chaoskit.summaries import what_it_is

_CELLS_AT_ONCE = 2**22
_MOST_IN_A_LEGEND = 12
_REMAINDERS = {"escaped": 0.95, "unsettled": 0.45, "undecided": 0.45, "none": 0.45}  # in ink


@dataclass(frozen=True)
class Curve:
    title: str
    draw: Callable[[Axes], None]
    is_usual: bool = False
    """If so, it is the whole of the usual figure."""


def curves_of(ds: xr.Dataset) -> dict[str, Curve]:
    form, curves = form_of(ds.attrs), {}
    if (along := ds.attrs.get("along", {}).get("name")) in ds.dims:
        draw = functools.partial(_shares, ds, along)
        curves["shares"] = Curve("Shares of the starts", draw, has_members(ds))
    if isinstance(form, Map) and form.times and holds(ds, form.times):
        curves["survival"] = Curve("Survival", functools.partial(_survival, ds, form.times))
    return curves


def _shares(ds: xr.Dataset, along: str, ax: Axes) -> None:
    lines = {}
    for name, array in ds.data_vars.items():
        if "share" in array.attrs:
            errors = ds[f"{name}_error"]
            if array.ndim == 1:
                lines[array.attrs["share"]] = array, errors
            for number in array["basin"].to_numpy() if array.ndim > 1 else ():
                label = f"{number}: {what_it_is(ds.attrs['attractors'][number - 1])}"
                lines[label] = array.sel(basin=number), errors.sel(basin=number)
    order = ds.attrs["along"]
    labels = sorted(lines, key=lambda label: list(order).index(lines[label][0].name))
    colours, x = iter(class_colours(len(lines))), ds[along].to_numpy()
    for label in labels:
        share, error = (own.to_numpy() for own in lines[label])
        colour = ink(_REMAINDERS[label]) if label in _REMAINDERS else next(colours)
        if share.any():
            ax.fill_between(x, share - error, share + error, color=colour, alpha=0.25, linewidth=0)
            ax.plot(
                x, share, ".-", color=colour, label=literal(label), markersize=5 * (len(x) < 60)
            )
    ax.set(ylabel="share of the starts", ylim=(-0.02, 1.02))
    ax.set_xscale("log" if ds[along].attrs.get("spacing") == "log" else "linear")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    label_axis(ax.xaxis, along, ds[along].attrs.get("units", ""))
    if ax.lines:
        ax.legend(handles=ax.lines[:_MOST_IN_A_LEGEND])


def _survival(ds: xr.Dataset, name: str, ax: Axes) -> None:
    settings, times = ds.attrs["settings"], ds[name].variable
    horizon = settings["t_max"] + settings.get("transient", 0)
    rows = max(1, _CELLS_AT_ONCE * times.shape[0] // times.size) if times.ndim else 1
    blocks = (
        (times[i : i + rows] for i in range(0, times.shape[0], rows)) if times.ndim else [times]
    )
    counts = np.sum([survival.histogram(x.to_numpy().ravel(), horizon) for x in blocks], axis=0)
    curve = survival.Survival(counts, horizon)
    edges, left, decay = curve.edges, curve.left, curve.decay
    ax.plot(edges[left > 0], left[left > 0], color=hue(0), label="cells")
    if decay.rate > 0:
        span = np.linspace(decay.first, decay.last, 200)
        fall = np.exp(-decay.rate * (span - decay.first))
        top, bottom = np.interp([decay.first, decay.last], edges, left)
        line = bottom + (top - bottom) * (fall - fall[-1]) / (1 - fall[-1])
        label = f"escape rate {decay.rate:.3g} ± {decay.error:.2g}"
        label += "" if decay.is_exponential else " (not exponential)"
        ax.plot(span[line > 0], line[line > 0], "--", color=hue(1), label=label)
    ax.set(
        xlabel=with_units("time", ds[name].attrs["units"]),
        ylabel="share of the cells that are left",
        yscale="log",
    )
    ax.set_xlim(left=0)
    plain_log_ticks(ax.yaxis)
    ax.legend()
