"""Trajectories: time series, the tip's path, a plane, a spectrum, and states as an image."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize

from chaoskit.analyses.simulate.spacetime import rows_of, spacetime
from chaoskit.analyses.simulate.spectrum import Curve, signal, spectrum
from chaoskit.analyses.walkers.figure import walk
from chaoskit.drawing.labels import caption, label_axis, name_of, short, typeset, with_units
from chaoskit.drawing.paths import draw_arms, frame_plane, side_view, wrapped
from chaoskit.drawing.style import Look, Sheet, hues, ink, stroke, with_dims
from chaoskit.store.contents import holds
from chaoskit.store.schema import Floats

_MOST_MEMBERS = 64
_MANY_STATES = 8  # from here on, an image says more than their lines
_SHADES = 200  # along a single trajectory


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    """The figure of trajectories: time series, beside a path and a plane where there are such."""
    ds = with_dims(ds, "member")
    system = ds.attrs["system"]
    states = system["states"]
    total = ds.sizes["member"]
    ds = ds.isel(member=slice(None, None, math.ceil(total / _MOST_MEMBERS))).load()
    reached = int(ds[states[0]].count("time").max())  # every member may have ended early
    if reached > 1:
        ds = ds.isel(time=slice(reached))

    coordinates = list(system.get("velocities", {})) or system["angles"] or states[:1]
    others = [name for name in states if name not in coordinates]
    panels = {"series": functools.partial(_series, ds, look, coordinates)}
    if others:
        panels["speeds"] = functools.partial(_series, ds, look, others)
    rows = list(panels)
    sides = []
    if holds(ds, "joint_x"):
        sides.append("path")
        panels["path"] = functools.partial(_path, ds, look)
    if holds(ds, "hip_x"):
        panels["path"] = functools.partial(walk, ds, _colours(ds, look))
    if others:
        sides.append("plane")
        plane = coordinates[:2] if len(coordinates) > 1 else [coordinates[0], others[-1]]
        panels["plane"] = functools.partial(_plane, ds, look, plane)

    panels["spectrum"] = functools.partial(_spectrum, ds, look, coordinates)

    title = caption(_how_many(ds.sizes["member"], total), ds)
    image = functools.partial(spacetime, ds, look)
    if len(rows_of(states)) >= _MANY_STATES and not holds(ds, "joint_x"):
        lower = ["series", "series", "plane" if others else "series"]
        panels = {"spacetime": image, **panels}
        return Sheet(title, panels, [["spacetime"] * 3, lower], (10.5, 6.8), (8.4, 4.6))
    panels["spacetime"] = image
    mosaic = _mosaic(rows, sides, is_walker=holds(ds, "hip_x"))
    size = 10.5, 6.8 if len(sides) > 1 else 5
    return Sheet(title, panels, mosaic, size, panel_size=(6.4, 5.6), stacked=len(rows))


def _how_many(shown: int, total: int) -> str:
    if total == 1:
        return "One trajectory"
    if shown < total:
        return f"{shown} of {total:,} trajectories"
    return f"{total:,} trajectories"


def _mosaic(rows: list[str], sides: list[str], is_walker: bool) -> list[list[str]]:
    """The time series in `rows`, with the panels `sides` to their right."""
    if is_walker:  # whose path is long and flat, and so goes on top
        return [["path"] * 3, *([name, name, "plane"] for name in rows)]
    if len(sides) > 1:
        return [[name, name, side] for name, side in zip(rows, sides, strict=True)]
    return [[name, *sides] for name in rows]


def _series(ds: xr.Dataset, look: Look, names: Sequence[str], ax: Axes) -> None:
    """Draw `names` against time: all of them for a single member, or the last for many."""
    all_units = {ds[name].attrs["units"] for name in names}
    units = all_units.pop() if len(all_units) == 1 else ""
    if ds.sizes["member"] == 1:
        for name, colour in zip(names, hues() * len(names), strict=False):
            label = _in_a_legend(name) if len(names) < 7 else "_"
            ax.plot(ds.time, ds[name][0], color=colour, label=label, **stroke(ds, 1))
    else:
        width = 1 if _is_few(ds) else 0.6
        for line, colour, label in _by_member(ds, look, ds[names[-1]]):
            ax.plot(ds.time, line, color=colour, label=label, **stroke(ds, width))
        names = names[-1:]
    ax.set(xlabel=name_of(ds.time), xlim=ds.time[[0, -1]])
    label_axis(ax.yaxis, names[-1], units)
    ax.set_ylabel(with_units(_listing([typeset(name) for name in names]), units))

    trusted = ds.attrs["trusted_until"] or float(ds.time[0])
    end = float(ds.time[-1])
    if trusted < end:
        is_discrete = ds.attrs["system"].get("discrete")
        label = "rounding matters" if is_discrete else "a tighter run differs"
        ax.axvspan(trusted, end, color=ink(0.07), zorder=0, label=label)
    _, labels = ax.get_legend_handles_labels()
    if labels:
        ax.legend()


def _spectrum(ds: xr.Dataset, look: Look, names: Sequence[str], ax: Axes) -> None:
    """Draw the spectra of what `_series` draws."""
    if ds.sizes["member"] > 1:
        series, label = signal(ds, names[-1])
        spectrum(ds, _by_member(ds, look, series), label, ax)
        return
    signals = [signal(ds, name) for name in names]
    curves = [
        (series[0], colour, f" {label}" if 1 < len(names) < 7 else "_")
        for (series, label), colour in zip(signals, hues() * len(names), strict=False)
    ]
    spectrum(ds, curves, _listing([label for _, label in signals]), ax)


def _by_member(ds: xr.Dataset, look: Look, series: xr.DataArray) -> list[Curve]:
    labels = [f"{_key_name(ds)} = {short(float(x))}" if _is_few(ds) else "_" for x in _key(ds)]
    return list(zip(series, _colours(ds, look), labels, strict=True))


def _listing(labels: Sequence[str]) -> str:
    return ", ".join([labels[0], "…", labels[-1]] if len(labels) > 4 else labels)


def _path(ds: xr.Dataset, look: Look, ax: Axes) -> None:
    x, y = side_view(ds)
    _trace(ax, ds, look, x[..., -1], y[..., -1], lambda points: points)
    draw_arms(ax, ds, x[0, 0].to_numpy(), y[0, 0].to_numpy(), ink(0.85))
    ax.autoscale()
    frame_plane(ax, x, y)


def _plane(ds: xr.Dataset, look: Look, names: Sequence[str], ax: Axes) -> None:
    x, y = (ds[name] for name in names)
    periodic = [name in ds.attrs["system"]["angles"] for name in names]
    _trace(ax, ds, look, x, y, functools.partial(wrapped, periodic=periodic))
    ax.autoscale()
    angles = np.abs([x, y])[periodic]
    largest = np.fmax.reduce(angles, axis=None, initial=0)
    edge = min(math.pi, 1.08 * largest) or math.pi
    for letter, axis, values, is_angle in zip(
        "xy", (ax.xaxis, ax.yaxis), (x, y), periodic, strict=True
    ):
        if is_angle:
            ax.set(**{f"{letter}lim": (-edge, edge)})
        label_axis(axis, str(values.name), values.attrs["units"])
    ax.set_box_aspect(1 if holds(ds, "joint_x") and not holds(ds, "hip_x") else None)


def _trace(
    ax: Axes,
    ds: xr.Dataset,
    look: Look,
    x: xr.DataArray,
    y: xr.DataArray,
    shape: Callable[[Floats], Floats],
) -> None:
    """Draw `y` against `x`, with each line passed through `shape` first.

    Several members differ by hue. A single one changes its shade as time passes.
    """
    lines: Any = np.stack([x, y], axis=-1)
    if ds.attrs["system"].get("discrete"):
        for line, colour in zip(lines, _colours(ds, look), strict=True):
            ax.plot(*shape(line).T, color=colour, **stroke(ds, 1))
        return
    if len(lines) > 1 and _is_few(ds):
        shaped = [shape(line) for line in lines]
        ax.add_collection(LineCollection(shaped, colors=_colours(ds, look), lw=0.6))
        return
    if len(lines) > 1:
        pieces = list(lines)
        shade = _key(ds)
        cmap = look.colour_map("turbo")
        width = 0.4
    else:
        length = math.ceil(ds.sizes["time"] / _SHADES)
        firsts = np.arange(0, ds.sizes["time"], length)
        pieces = [lines[0, first : first + length + 1] for first in firsts]
        shade = ds.time[firsts]
        cmap = look.colour_map("viridis")
        width = 0.8
    collection = LineCollection(
        [shape(piece) for piece in pieces], array=shade, cmap=cmap, lw=width
    )
    ax.add_collection(collection)
    ax.figure.colorbar(collection, ax=ax, label=name_of(shade), aspect=30, pad=0.02)


def _is_few(ds: xr.Dataset) -> bool:
    """Whether each member can have a line in the legend."""
    return ds.sizes["member"] <= 4


def _key(ds: xr.Dataset) -> xr.DataArray:
    """What tells the members apart: the one value that is swept, or else their numbers."""
    settings = ds.attrs["settings"]
    swept = [settings[key].split("=")[0] for key in ("x", "y", "perturb") if key in settings]
    return ds[f"start_{swept[0]}"] if len(swept) == 1 else ds.member


def _key_name(ds: xr.Dataset) -> str:
    return _in_a_legend(str(_key(ds).name).removeprefix("start_"))


def _in_a_legend(name: str) -> str:
    """A name as a legend's label. matplotlib would leave out one that starts with _."""
    return f" {name}" if name.startswith("_") else typeset(name)


def _colours(ds: xr.Dataset, look: Look) -> list[Any]:
    if _is_few(ds) and not look.cmap:
        return hues()[: ds.sizes["member"]]
    return list(look.colour_map("turbo")(Normalize()(_key(ds).to_numpy())))
