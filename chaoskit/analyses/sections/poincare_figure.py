"""A section, drawn in a coordinate and its momentum.

At one energy, those and the direction of the crossing fix the whole state. A coordinate and its
velocity do not: that picture folds over itself.
"""

import functools
import math

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from chaoskit.drawing.labels import caption, label_axis, short, stroboscopic_title, typeset
from chaoskit.drawing.style import Look, Sheet, hue, ink, with_dims

_MOST_POINTS = 2_000_000
_GOLDEN = (math.sqrt(5) - 1) / 2  # hues this far apart never repeat, and neighbours differ


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    ds, settings = with_dims(ds, "member"), ds.attrs["settings"]
    ds = ds.isel(member=slice(None, None, max(1, ds.crossing_time.size // _MOST_POINTS))).load()
    way = settings.get("direction", "up")
    directions = ["up", "down"] if way == "both" else [way]
    panels = {way: functools.partial(_points, ds, look, plane_of(ds), way) for way in directions}
    title = section_title(ds)
    if "energy" in settings["set"]:
        units = ds.attrs["system"]["units"].get("energy", "")
        title += f" at energy {short(settings['set']['energy'])} {units}".rstrip()
    size = 0.4 + 6 * len(panels), 5.8
    return Sheet(caption(title, ds), panels, [directions], size, (6.4, 5.8))


def section_title(ds: xr.Dataset) -> str:
    name, _, level = ds.attrs["settings"].get("section", "").partition("=")
    return (
        f"Section {typeset(name)} = {level.replace('pi', 'π')}" if name else stroboscopic_title(ds)
    )


def plane_of(ds: xr.Dataset) -> tuple[str, str]:
    """The first coordinate that the section leaves alone and its momentum, or any two states."""
    system, has_momenta = ds.attrs["system"], "p1" in ds
    section = ds.attrs["settings"].get("section", "").partition("=")[0]
    for i, (coordinate, velocity) in enumerate(system.get("velocities", {}).items(), 1):
        if section not in (coordinate, velocity, f"p{i}"):
            return coordinate, f"p{i}" if has_momenta else velocity
    free = [name for name in system["states"] if name != section]
    return (free[0], free[1]) if len(free) > 1 else ("crossing_time", (*free, section)[0])


def _points(ds: xr.Dataset, look: Look, plane: tuple[str, str], way: str, ax: Axes) -> None:
    chosen = ds.direction.to_numpy() == (1 if way == "up" else -1)
    x, y = (ds[name].to_numpy()[chosen] for name in plane)
    shades = look.colour_map("turbo")(0.04 + 0.92 * (np.nonzero(chosen)[0] * _GOLDEN % 1))
    colours = hue(0) if ds.sizes["member"] == 1 and not look.cmap else shades
    area = float(np.clip(40_000 / (len(x) + 1), 0.15, 8))
    ax.scatter(x, y, area, colours, linewidths=0, rasterized=True)
    ax.margins(0.03, 0.08)
    if plane[0] in ds.attrs["system"]["angles"] and len(x) and np.abs(x).max() > 3:
        ax.set_xlim(-math.pi, math.pi)
    for axis, name in zip((ax.xaxis, ax.yaxis), plane, strict=True):
        label_axis(axis, name, ds[name].attrs["units"])
    what = f"crossings, {way}ward" if "section" in ds.attrs["settings"] else "points"
    note = f"{len(x):,} {what}"
    ax.text(0.015, 0.985, note, transform=ax.transAxes, va="top", size="small", color=ink(0.7))
