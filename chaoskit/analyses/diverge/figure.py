"""Twins: their distance on a log scale, the fit, their tips' paths, and when they split."""

import functools
import math
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from chaoskit.drawing import sweep_axes
from chaoskit.drawing.colour.colouring import DARK, Category, Colouring
from chaoskit.drawing.labels import caption, name_of, short
from chaoskit.drawing.paths import draw_arms, frame_plane, side_view
from chaoskit.drawing.style import Look, Sheet, hue, ink, stroke, with_dims
from chaoskit.numerals import clock_of, spell
from chaoskit.status import Status
from chaoskit.store.contents import holds

_AFTER_THE_SPLIT = 1.15  # how much of the paths to draw, in split times
_MOST_BARS = 50
_BANDS = (0.05, 0.95, 0.15), (0.25, 0.75, 0.3)  # two quantiles, and the opacity between them


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    """The figure of twins: how they part, or along a sweep, their split time and exponent."""
    ds = with_dims(ds, "offset")
    count = ds.sizes["offset"]
    is_ensemble = holds(ds, "split_count")
    colours = [hue(0)] if count == 1 and not look.cmap else look.spread(count, "viridis", 0.85)
    swept = [dim for dim in ds["status"].dims if dim != "offset"]
    if swept:
        names = "split_time", "exponent"
        panels = {n: functools.partial(_along, ds[swept[0]], ds[n].load(), colours) for n in names}
        return Sheet(caption("Twins", ds), panels, [list(names)], (10.5, 4.2))
    ds = ds.load()
    panels = {"curves": functools.partial(_curves, ds, colours)}
    if holds(ds, "joint_x"):
        panels["paths"] = functools.partial(_paths, ds.isel(offset=0))
    if is_ensemble:
        panels["histogram"] = functools.partial(_histogram, ds, colours)
    if count > 1:
        panels["splits"] = functools.partial(_splits, ds, colours)
    mosaic = [["curves", "curves", name] for name in list(panels)[1:]] or [["curves"]]
    pairs = f"{ds.attrs['settings']['ensemble']:,} pairs of twins" if is_ensemble else "Twins"
    return Sheet(caption(pairs, ds), panels, mosaic, (10.5, 2.2 + 2 * len(mosaic)))


def _curves(ds: xr.Dataset, colours: list[Any], ax: Axes) -> None:
    is_alone = len(colours) == 1
    for i, colour in enumerate(colours):
        _one_offset(ds.isel(offset=i), colour, is_alone, ax)

    threshold = ds.attrs["settings"]["threshold"]
    splits = ds.split_time.to_numpy()
    ax.axhline(threshold, color=ink(0.8), linewidth=0.6, linestyle=":")
    if np.isfinite(splits).any():
        label = f"past {short(threshold)}"
        if holds(ds, "joint_x"):
            label += " m"
        if is_alone:
            label += f" at {splits[0]:g}{clock_of(ds.attrs).time}"
        heights = np.full(len(splits), threshold)
        ax.plot(splits, heights, "o", color=ink(1), markersize=4, label=label)
    ax.set(yscale="log", xlabel=name_of(ds.time), ylabel="distance", xlim=ds.time[[0, -1]])
    ax.legend()


def _one_offset(ds: xr.Dataset, colour: Any, is_alone: bool, ax: Axes) -> None:
    """Draw one offset's separation and its fit. Among several, each gets one line of the legend."""

    def if_alone(label: str) -> str:
        return label if is_alone else "_"  # which matplotlib leaves out

    has_quantiles = holds(ds, "separation_quantiles")
    median = "median " if has_quantiles else ""
    exponent = float(ds.exponent)
    if np.isfinite(exponent):
        fitted = f"{exponent:.2f}{clock_of(ds.attrs).rate}"
        fit_label = f"its fit: {fitted}"
    else:
        fitted = fit_label = "too little growth to fit"

    if is_alone:
        label = median + ds.separation.attrs["long_name"]
    else:
        label = f"offset {spell(float(ds.offset))}: {fitted}"
    ax.plot(ds.time, ds.separation, color=colour, label=label, **stroke(ds, 1.2))
    if has_quantiles:
        for low, high, alpha in _BANDS:
            band = ds.separation_quantiles.sel(quantile=[low, high])
            label = if_alone(f"{low:.0%} to {high:.0%} of the pairs")
            ax.fill_between(ds.time, *band, color=colour, alpha=alpha, linewidth=0, label=label)

    label = if_alone(f"{median}distance in phase space")
    shade = {"color": ink(0.45)} if is_alone else {"color": colour, "alpha": 0.3}
    ax.plot(ds.time, ds.phase_distance, label=label, zorder=1, **shade, **stroke(ds, 0.7))

    window = np.array([ds.fit_start, ds.fit_end])
    line = float(ds.fit_amplitude) * np.exp(exponent * window)
    fit_colour = hue(1) if is_alone else colour
    ax.plot(window, line, "--", color=fit_colour, linewidth=1.1, label=if_alone(fit_label))


def _paths(one: xr.Dataset, ax: Axes) -> None:
    split = np.fmin(float(one.split_time), np.inf)  # infinite if they never split
    shown = one.sel(time=slice(None, _AFTER_THE_SPLIT * split))
    view = side_view(shown)
    labels = "the start", f"offset by {spell(float(one.offset))}"
    for twin, colour in enumerate((hue(0), hue(1))):
        x, y = (axis.isel(twin=twin).to_numpy() for axis in view)
        width = 1.3 - 0.7 * twin
        ax.plot(x[:, -1], y[:, -1], color=colour, linewidth=width, alpha=0.8, label=labels[twin])
        draw_arms(ax, one, x[-1], y[-1], colour)
    frame_plane(ax, *view)
    ax.legend(title=f"tips, up to {float(shown.time[-1]):g}{clock_of(one.attrs).time}")
    low, high = ax.dataLim.intervaly
    ax.update_datalim([(0, high + 0.3 * (high - low))])


def _histogram(ds: xr.Dataset, colours: list[Any], ax: Axes) -> None:
    times = ds.time.to_numpy()
    counts = ds.split_count.to_numpy()
    used = np.flatnonzero(counts.any(axis=0))
    first, last = (used[0], used[-1]) if len(used) else (0, len(times) - 1)
    samples = last + 1 - first
    samples_per_bar = math.ceil(samples / _MOST_BARS)
    step = times[1] - times[0]
    edges = times[first] + step * (np.arange(0, samples + samples_per_bar, samples_per_bar) - 0.5)
    for row, colour in zip(counts, colours, strict=True):
        ax.hist(times, list(edges), weights=row, color=colour, alpha=0.75)
    never = int(ds.no_split_count.sum())
    note = f"; {never:,} never split" if never else ""
    ax.set(xlabel=f"{name_of(ds.split_time)}{note}", ylabel="pairs")


def _splits(ds: xr.Dataset, colours: list[Any], ax: Axes) -> None:
    offsets = np.abs(ds.offset.to_numpy())
    times = ds.split_time.to_numpy()
    known = np.isfinite(times)
    ax.scatter(offsets[known], times[known], color=np.array(colours)[known], zorder=3)
    if len(set(offsets[known])) > 1:
        slope, intercept = np.polyfit(np.log10(offsets[known]), times[known], 1)
        ends = np.array([offsets.min(), offsets.max()])
        label = f"{-slope:.2f}{clock_of(ds.attrs).time} for each digit"
        ax.plot(ends, intercept + slope * np.log10(ends), "--", color=ink(0.6), lw=1, label=label)
        ax.legend()
    ax.set(xscale="log", xlim=(offsets.min() / 3, offsets.max() * 3))
    ax.set(xlabel=name_of(ds.offset), ylabel=name_of(ds.split_time))


def _along(x: xr.DataArray, values: xr.DataArray, colours: list[Any], ax: Axes) -> None:
    for offset, colour in zip(values.offset.values, colours, strict=True):
        label = f"offset {spell(offset)}"
        line = values.sel(offset=offset)
        ax.plot(sweep_axes.places(x), line, "o-", color=colour, ms=4, label=label)
    sweep_axes.lay_along(ax.xaxis, x)
    ax.set_ylim(bottom=0)
    ax.set_ylabel(name_of(values))
    ax.legend()


def colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """The one view of a map of split times."""
    t_max = ds.attrs["settings"]["t_max"]
    never = Category(f"no split {clock_of(ds.attrs).within(short(t_max))}", (Status.HORIZON,), DARK)
    title = f"When twins {short(ds.attrs['settings']['offset'][0])} apart split"
    times = Colouring.fit(ds, look, "split_time", title, "plasma", [never], log=True, ceiling=t_max)
    return {"split_time": times}
