"""A section, drawn in a coordinate and its momentum.

At one energy, those and the direction of the crossing fix the whole state. A coordinate and its
velocity do not: that picture folds over itself.
"""

import functools
import math

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from chaoskit.analyses.sections.return_figure import return_map
from chaoskit.drawing.labels import caption, label_axis, short, stroboscopic_title, typeset
from chaoskit.drawing.style import Look, Sheet, dot_area, hue, with_dims
from chaoskit.drawing.tidying import note
from chaoskit.golden import GOLDEN

_MOST_POINTS = 2_000_000


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    """The figure of a Poincaré section, with a panel for each direction, and the return map."""
    ds = with_dims(ds, "member")
    settings = ds.attrs["settings"]
    stride = max(1, ds.crossing_time.size // _MOST_POINTS)
    ds = ds.isel(member=slice(None, None, stride)).load()
    asked = settings.get("direction", "up")
    directions = ["up", "down"] if asked == "both" else [asked]
    panels = {
        direction: functools.partial(_points, ds, look, plane_of(ds), direction)
        for direction in directions
    }
    size = 0.4 + 6 * len(panels), 5.8
    name = next(name for name in plane_of(ds) if name != "crossing_time")
    panels["return"] = functools.partial(return_map, ds, name, ds["member"], look)
    title = section_title(ds)
    if "energy" in settings["set"]:
        units = ds.attrs["system"]["units"].get("energy", "")
        title += f" at energy {short(settings['set']['energy'])} {units}".rstrip()
    return Sheet(caption(title, ds), panels, [directions], size, (6.4, 5.8))


def section_title(ds: xr.Dataset) -> str:
    """A title that says where a section is taken, such as "Section θ₁ = 0"."""
    name, _, level = ds.attrs["settings"].get("section", "").partition("=")
    if not name:
        return stroboscopic_title(ds)
    return f"Section {typeset(name)} = {level.replace('pi', 'π')}"


def plane_of(ds: xr.Dataset) -> tuple[str, str]:
    """The names of the two arrays to draw a section in.

    They are the first coordinate that the section leaves free and its momentum, or else any two
    free states, or else the time and the one state that there is.
    """
    system = ds.attrs["system"]
    has_momenta = "p1" in ds
    section = ds.attrs["settings"].get("section", "").partition("=")[0]
    for i, (coordinate, velocity) in enumerate(system.get("velocities", {}).items(), 1):
        if section not in (coordinate, velocity, f"p{i}"):
            return coordinate, f"p{i}" if has_momenta else velocity
    free = [name for name in system["states"] if name != section]
    if len(free) > 1:
        return free[0], free[1]
    return "crossing_time", free[0] if free else section


def _points(ds: xr.Dataset, look: Look, plane: tuple[str, str], direction: str, ax: Axes) -> None:
    chosen = ds.direction.to_numpy() == (1 if direction == "up" else -1)
    x, y = (ds[name].to_numpy()[chosen] for name in plane)
    members, _ = np.nonzero(chosen)
    shades = look.colour_map("turbo")(0.04 + 0.92 * (members * GOLDEN % 1))  # so neighbours differ
    colours = hue(0) if ds.sizes["member"] == 1 and not look.cmap else shades
    area = dot_area(ax, len(x), 0.15, 8)
    ax.scatter(x, y, area, colours, linewidths=0, rasterized=True)
    ax.margins(0.03, 0.05)
    if plane[0] in ds.attrs["system"]["angles"] and len(x) and np.abs(x).max() > 3:
        ax.set_xlim(-math.pi, math.pi)
    for axis, name in zip((ax.xaxis, ax.yaxis), plane, strict=True):
        label_axis(axis, name, ds[name].attrs["units"])
    what = f"crossings, {direction}ward" if "section" in ds.attrs["settings"] else "points"
    note(ax, f"{len(x):,} {what}")
