"""The colours of basins, with their attractors drawn on top."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from chaoskit.drawing.colour.colouring import DARK, GREY, Category, Colouring, Mark
from chaoskit.drawing.colour.palettes import class_colours
from chaoskit.drawing.style import Look
from chaoskit.status import Status
from chaoskit.store.contents import is_list
from chaoskit.summaries import what_it_is
from chaoskit.trace.expr import wrap_angles

_MOST_IN_A_LEGEND = 16
_MOST_LARGE_DOTS = 256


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
    basins = replace(basins, marks=list(_marks(ds)))
    return {
        "attractor": basins,
        "shaded": replace(basins, shading=times, is_usual=False),
        "settle_time": replace(times, is_usual=False),
    }


def _marks(ds: xr.Dataset) -> Iterator[Mark]:
    """The attractors as seen from above the map's plane, each with its number."""
    dims = [str(dim) for dim in ds["status"].dims]
    is_in_view = all(f"attractor_{dim}" in ds and not is_list(ds[dim]) for dim in dims)
    if len(dims) != 2 or "sample" not in ds.dims or not is_in_view:
        return
    for number, facts in enumerate(ds.attrs.get("attractors", ()), 1):
        points = {}
        for dim in dims:
            samples = ds[f"attractor_{dim}"][number - 1].to_numpy()
            points[dim] = _in_view(ds, dim, samples[np.isfinite(samples)])
        label = str(number) if number <= _MOST_IN_A_LEGEND else ""
        if len(points[dims[0]]) <= _MOST_LARGE_DOTS:
            yield Mark(label, points, 28, "white", has_rim=True)
        else:
            area = 0.8 if facts["kind"] == "chaotic" else 2
            colour = "white" if ds.attrs.get("escaped") else "black"  # or they would look escaped
            yield Mark(label, points, area, colour, has_rim=False)


def _in_view(ds: xr.Dataset, dim: str, values: np.ndarray) -> np.ndarray:
    """An angle is drawn in the turn that is nearest to the middle of its axis."""
    if dim not in ds.attrs["system"]["angles"]:
        return values
    middle = float(ds[dim].mean())
    return middle + wrap_angles(values - middle)
