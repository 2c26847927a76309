"""The views of a map that are curves: shares along an axis, and the survivors over time."""

import functools
from collections.abc import Callable, Iterator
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
from chaoskit.summaries import end_time, what_it_is

_CELLS_AT_ONCE = 2**22
_MOST_IN_A_LEGEND = 12
# The outcomes that are drawn in grey, each with its share of ink.
_REMAINDERS = {"escaped": 0.95, "unsettled": 0.45, "undecided": 0.45, "none": 0.45}


@dataclass(frozen=True)
class Curve:
    """A view of a map that is a graph, and not a picture of cells."""

    title: str
    draw: Callable[[Axes], None]
    is_usual: bool = False
    """Whether the default figure is this curve alone."""


def curves_of(ds: xr.Dataset) -> dict[str, Curve]:
    """The curves that can be drawn from a map, by the names of their views."""
    form = form_of(ds.attrs)
    curves = {}
    along = ds.attrs.get("along", {}).get("name")
    if along in ds.dims:
        draw = functools.partial(_shares, ds, along)
        curves["shares"] = Curve("Shares of the starts", draw, has_members(ds))
    if isinstance(form, Map) and form.times and holds(ds, form.times):
        curves["survival"] = Curve("Survival", functools.partial(_survival, ds, form.times))
    return curves


def _share_lines(ds: xr.Dataset) -> dict[str, tuple[xr.DataArray, xr.DataArray]]:
    """Each outcome's share and its error, by label, in the order of the summary."""
    lines = {}
    for name, array in ds.data_vars.items():
        if "share" not in array.attrs:
            continue
        errors = ds[f"{name}_error"]
        if array.ndim == 1:
            lines[array.attrs["share"]] = array, errors
        elif array.ndim > 1:
            for number in array["basin"].to_numpy():
                label = f"{number}: {what_it_is(ds.attrs['attractors'][number - 1])}"
                lines[label] = array.sel(basin=number), errors.sel(basin=number)
    order = list(ds.attrs["along"])
    labels = sorted(lines, key=lambda label: order.index(lines[label][0].name))
    return {label: lines[label] for label in labels}


def _shares(ds: xr.Dataset, along: str, ax: Axes) -> None:
    lines = _share_lines(ds)
    colours = iter(class_colours(len(lines)))
    x = ds[along].to_numpy()
    marker_size = 5 if len(x) < 60 else 0
    for label, arrays in lines.items():
        share, error = (array.to_numpy() for array in arrays)
        colour = ink(_REMAINDERS[label]) if label in _REMAINDERS else next(colours)
        if share.any():
            ax.fill_between(x, share - error, share + error, color=colour, alpha=0.25, linewidth=0)
            ax.plot(x, share, ".-", color=colour, label=literal(label), markersize=marker_size)
    ax.set(ylabel="share of the starts", ylim=(-0.02, 1.02))
    ax.set_xscale("log" if ds[along].attrs.get("spacing") == "log" else "linear")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    label_axis(ax.xaxis, along, ds[along].attrs.get("units", ""))
    if ax.lines:
        ax.legend(handles=ax.lines[:_MOST_IN_A_LEGEND])


def _row_blocks(times: xr.Variable) -> Iterator[xr.Variable]:
    """An array in blocks of rows that are small enough to load."""
    if not times.ndim:
        yield times
        return
    rows = max(1, _CELLS_AT_ONCE * times.shape[0] // times.size)
    for first in range(0, times.shape[0], rows):
        yield times[first : first + rows]


def _survival(ds: xr.Dataset, name: str, ax: Axes) -> None:
    horizon = end_time(ds.attrs["settings"])
    blocks = _row_blocks(ds[name].variable)
    counts = [survival.histogram(block.to_numpy().ravel(), horizon) for block in blocks]
    curve = survival.Survival(np.sum(counts, axis=0), horizon)
    edges, left, decay = curve.edges, curve.left, curve.decay
    ax.plot(edges[left > 0], left[left > 0], color=hue(0), label="cells")
    if decay.rate > 0:
        span = np.linspace(decay.first, decay.last, 200)
        fall = np.exp(-decay.rate * (span - decay.first))
        top, bottom = np.interp([decay.first, decay.last], edges, left)
        line = bottom + (top - bottom) * (fall - fall[-1]) / (1 - fall[-1])
        label = f"escape rate {decay.rate:.3g} ± {decay.error:.2g}"
        if not decay.is_exponential:
            label += " (not exponential)"
        ax.plot(span[line > 0], line[line > 0], "--", color=hue(1), label=label)
    ax.set(
        xlabel=with_units("time", ds[name].attrs["units"]),
        ylabel="share of the cells that are left",
        yscale="log",
    )
    ax.set_xlim(left=0)
    plain_log_ticks(ax.yaxis)
    ax.legend()
