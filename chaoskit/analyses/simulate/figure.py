"""Trajectories: time series, the tip's path, and the plane of the first two angles."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize

from chaoskit.analyses.walkers.figure import walk
from chaoskit.drawing.labels import caption, label_axis, name_of, short, typeset, with_units
from chaoskit.drawing.paths import draw_arms, frame_plane, side_view, wrapped
from chaoskit.drawing.style import Look, Sheet, hues, ink, stroke, with_dims
from chaoskit.store.contents import holds
from chaoskit.store.schema import Floats

_MOST_MEMBERS = 64
_SHADES = 200  # along a single trajectory


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    ds, angles = with_dims(ds, "member"), ds.attrs["system"]["angles"]
    total = ds.sizes["member"]
    ds = ds.isel(member=slice(None, None, -(-total // _MOST_MEMBERS))).load()
    states, velocities = ds.attrs["system"]["states"], ds.attrs["system"].get("velocities", {})
    if (reached := int(ds[states[0]].count("time").max())) > 1:  # all may have ended early
        ds = ds.isel(time=slice(reached))
    first = list(velocities) or angles or states[:1]
    others = [name for name in states if name not in first]
    plane = first[:2] if len(first) > 1 else [first[0], *others[-1:]]
    panels = {"series": functools.partial(_series, ds, look, first)}
    panels |= {"speeds": functools.partial(_series, ds, look, others)} if others else {}
    rows, sides = list(panels), []
    if holds(ds, "joint_x"):
        sides.append("path")
        panels["path"] = functools.partial(_path, ds, look)
    if holds(ds, "hip_x"):
        panels["path"] = functools.partial(walk, ds, _colours(ds, look))
    if others:
        sides.append("plane")
        panels["plane"] = functools.partial(_plane, ds, look, plane)
    shown = f"{ds.sizes['member']} of " if ds.sizes["member"] < total else ""
    title = caption("One trajectory" if total == 1 else f"{shown}{total:,} trajectories", ds)
    wide = 2 if len(sides) > 1 else 1
    mosaic = [[*[name] * wide, *(sides * 2)[i : i + 1]] for i, name in enumerate(rows)]
    if holds(ds, "hip_x"):
        mosaic = [["path"] * 3, *([name, name, "plane"] for name in rows)]
    return Sheet(title, panels, mosaic, (10.5, 6.8 if len(sides) > 1 else 5), (6.4, 5.6), len(rows))


def _series(ds: xr.Dataset, look: Look, names: Sequence[str], ax: Axes) -> None:
    """Every state of a single member, or the last state of many."""
    units = ds[names[-1]].attrs["units"] if len({ds[n].attrs["units"] for n in names}) == 1 else ""
    if ds.sizes["member"] == 1:
        for name, colour in zip(names, hues() * len(names), strict=False):
            label = _in_a_legend(name) if len(names) < 7 else "_"
            ax.plot(ds.time, ds[name][0], color=colour, label=label, **stroke(ds, 1))
    else:
        for line, colour, value in zip(ds[names[-1]], _colours(ds, look), _key(ds), strict=True):
            label = f"{_key_name(ds)} = {short(float(value))}" if _is_few(ds) else "_"
            ax.plot(
                ds.time, line, color=colour, label=label, **stroke(ds, 1 if _is_few(ds) else 0.6)
            )
        names = names[-1:]
    ax.set(xlabel=name_of(ds.time), xlim=ds.time[[0, -1]])
    label_axis(ax.yaxis, names[-1], units)
    listing = list(map(typeset, names))
    ax.set_ylabel(
        with_units(", ".join(listing if len(names) < 5 else [listing[0], "…", listing[-1]]), units)
    )

    trusted, end = ds.attrs["trusted_until"] or float(ds.time[0]), float(ds.time[-1])
    if trusted < end:
        differs = (
            "rounding matters" if ds.attrs["system"].get("discrete") else "a tighter run differs"
        )
        ax.axvspan(trusted, end, color=ink(0.07), zorder=0, label=differs)
    if ax.get_legend_handles_labels()[1]:
        ax.legend()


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
    edge = min(math.pi, 1.08 * np.fmax.reduce(angles, axis=None, initial=0)) or math.pi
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
    """Many members differ by hue. A single one changes its shade as time passes."""
    lines: Any = np.stack([x, y], axis=-1)
    if ds.attrs["system"].get("discrete"):
        for line, colour in zip(lines, _colours(ds, look), strict=True):
            ax.plot(*shape(line).T, color=colour, **stroke(ds, 1))
        return
    if len(lines) > 1 and _is_few(ds):
        ax.add_collection(
            LineCollection(list(map(shape, lines)), colors=_colours(ds, look), lw=0.6)
        )
        return
    if len(lines) > 1:
        pieces, shade, cmap, width = list(lines), _key(ds), "turbo", 0.4
    else:
        firsts = np.arange(0, ds.sizes["time"], length := -(-ds.sizes["time"] // _SHADES))
        pieces = [lines[0, first : first + length + 1] for first in firsts]
        shade, cmap, width = ds.time[firsts], "viridis", 0.8
    line = LineCollection(
        list(map(shape, pieces)), array=shade, cmap=look.colour_map(cmap), lw=width
    )
    ax.add_collection(line)
    ax.figure.colorbar(line, ax=ax, label=name_of(shade), aspect=30, pad=0.02)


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
    """matplotlib leaves out a label that starts with _."""
    return f" {name}" if name.startswith("_") else typeset(name)


def _colours(ds: xr.Dataset, look: Look) -> list[Any]:
    if _is_few(ds) and not look.cmap:
        return hues()[: ds.sizes["member"]]
    return list(look.colour_map("turbo")(Normalize()(_key(ds).to_numpy())))
