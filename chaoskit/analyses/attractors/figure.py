"""The colours of basins, with their attractors drawn on top."""

import functools
from dataclasses import replace

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from chaoskit.drawing.colour.colouring import DARK, GREY, Category, Colouring
from chaoskit.drawing.colour.palettes import class_colours
from chaoskit.drawing.style import Look
from chaoskit.status import Status
from chaoskit.store.contents import is_list
from chaoskit.summaries import what_it_is
from chaoskit.trace.expr import wrap_angles

_MOST_IN_A_LEGEND = 16


def colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """The views of a map of basins, by name."""
    found = ds.attrs.get("attractors")
    count = int(ds["attractor"].max()) if found is None else len(found)  # it may be unfinished
    classes = [
        Category(
            f"{number}: {what_it_is(found[number - 1])}" if found else str(number),
            (number,),
            colour,
            "attractor",
            is_listed=number <= _MOST_IN_A_LEGEND,
        )
        for number, colour in enumerate(class_colours(count), 1)
    ]
    unsettled = Category("not settled", (Status.HORIZON,), GREY)
    escaped = Category("escaped", (Status.ESCAPED,), DARK)
    times = Colouring.fit(ds, look, "settle_time", "Time to settle", "magma", [unsettled], True)
    basins = Colouring.plain(
        ds, "attractor", "Basins of attraction", [*classes, escaped, unsettled]
    )
    basins = replace(basins, overlay=functools.partial(_draw_attractors, ds))
    return {
        "attractor": basins,
        "shaded": replace(basins, shading=times, is_usual=False),
        "settle_time": replace(times, is_usual=False),
    }


def _draw_attractors(ds: xr.Dataset, ax: Axes) -> None:
    """Draws the attractors as seen from above the map's plane, each with its number."""
    dims = [str(dim) for dim in reversed(ds["status"].dims)]
    names = [f"attractor_{dim}" for dim in dims]
    if "sample" not in ds.dims or any(
        name not in ds or is_list(ds[dim]) for name, dim in zip(names, dims, strict=True)
    ):
        return
    rim = [withStroke(linewidth=2.5, foreground="black")]
    for number, facts in enumerate(ds.attrs["attractors"], 1):
        x, y = (
            _in_view(ds, dim, ds[name][number - 1].to_numpy())
            for dim, name in zip(dims, names, strict=True)
        )
        x, y = x[np.isfinite(x)], y[np.isfinite(x)]
        if len(x) <= 256:
            ax.scatter(x, y, 28, "white", edgecolors="black", linewidths=0.9, zorder=3)
        else:
            size = 0.8 if facts["kind"] == "chaotic" else 2
            ink = "white" if ds.attrs.get("escaped") else "black"  # or they would look escaped
            ax.scatter(x, y, size, ink, linewidths=0, rasterized=True, zorder=2)
        if number <= _MOST_IN_A_LEGEND:
            ax.annotate(
                str(number),
                (x[0], y[0]),
                (5, 4),
                textcoords="offset points",
                color="white",
                path_effects=rim,
                zorder=4,
            )


def _in_view(ds: xr.Dataset, dim: str, values: np.ndarray) -> np.ndarray:
    """An angle is drawn in the turn that is nearest to the middle of its axis."""
    if dim not in ds.attrs["system"]["angles"]:
        return values
    middle = float(ds[dim].mean())
    return middle + wrap_angles(values - middle)
