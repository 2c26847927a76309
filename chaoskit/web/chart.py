"""What a page shows of a stored map: its axes, its cells, and the colours of `plot`."""

import math
import zlib
from collections import Counter
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.colors import to_rgb

from chaoskit.cells.convergence import ENOUGH
from chaoskit.drawing import maps
from chaoskit.drawing.colour.colouring import DEEPEST_SHADE, Colouring, Mark
from chaoskit.drawing.labels import unit_of, without_tex
from chaoskit.drawing.map_panel import aspect
from chaoskit.drawing.style import Look
from chaoskit.kernels.batch import BatchFunction
from chaoskit.kinds import form_of
from chaoskit.numerals import clock_of
from chaoskit.replay.subject import usual_place
from chaoskit.starts.start_time import keyed
from chaoskit.store.contents import holds, is_list, is_log_range, on_scale
from chaoskit.summaries import converged_row
from chaoskit.web.computing import Computing

_MOST_CELLS = 512  # along a side. The page computes what is finer
_MOST_DOTS = 8000  # of all the marks
_ROOM = 2**20  # bytes, for the cells of the first view and as many more as fit


def described(ds: xr.Dataset, computing: Computing) -> tuple[dict[str, Any], bytes]:
    """The facts that a page shows of a map, and its cells, as one float64 array after another."""
    dims = [axis.name for axis in computing.starts.axes]
    ds = ds.transpose(*dims, ...)
    colourings = maps.colourings(ds, Look(view="status"))  # any, so that each has its own title
    del colourings["status"]
    views = sorted(colourings.items(), key=lambda pair: not pair[1].is_usual)
    strides = {dim: 1 if is_list(ds[dim]) else -(-ds.sizes[dim] // _MOST_CELLS) for dim in dims}
    kept = ds.isel({dim: slice(stride // 2, None, stride) for dim, stride in strides.items()})

    def cells(names: list[str]) -> bytes:
        return b"".join(kept[name].to_numpy().astype("<f8").tobytes() for name in names)

    arrays = _arrays_of(views[0][1])
    for _, view in views[1:]:
        more = list(dict.fromkeys([*arrays, *_arrays_of(view)]))
        is_needed = not set(_arrays_of(view)) <= set(computing.arrays)
        if is_needed or len(zlib.compress(cells(more), 1)) < _ROOM:
            arrays = more

    titles = _titles(colourings)
    marks = max((view.marks for view in colourings.values()), key=len)
    place = _first_start(ds, computing)
    times = getattr(form_of(ds.attrs), "times", None)
    facts = {
        "system": ds.attrs["system"]["name"]
        + (", backward in time" if computing.settings.get("backward") else ""),
        "axes": [_axis(ds[dim], computing) | {"start": place[dim]} for dim in reversed(dims)],
        "aspect": aspect(ds),
        "views": [_view(ds, view) | {"name": name, "title": titles[name]} for name, view in views],
        "marks": [_mark(mark, dims[::-1], _MOST_DOTS // len(marks)) for mark in marks],
        "times": times if times and holds(ds, times) else None,
        "timeUnit": clock_of(ds.attrs).time,
        "stored": {
            "window": [_span(kept[dim], computing) for dim in reversed(dims)],
            "shape": kept["status"].shape[::-1],
            "arrays": arrays,
            "isThinned": max(strides.values()) > 1,
            "trust": _trust(ds),
            "isTrusted": ds.attrs.get("converged_fraction", 1) >= ENOUGH,
        },
    }
    return facts, cells(arrays)


def _first_start(ds: xr.Dataset, computing: Computing) -> dict[str, float]:
    """The place where the page starts: the usual one, unless the system would rest there."""
    place = usual_place(ds)
    starts = computing.starts
    rates = BatchFunction(list(starts.system.rhs.values()))
    if starts.derived or rates(keyed({**starts.fixed, **place})).any():
        return place
    return {dim: float(ds[dim][ds.sizes[dim] * 5 // 6]) for dim in place}


def _axis(coordinate: xr.DataArray, computing: Computing) -> dict[str, Any]:
    return computing.value(str(coordinate.name)) | {
        "home": _span(coordinate, computing),
        "isLog": is_log_range(coordinate),
        "list": coordinate.to_numpy().tolist() if is_list(coordinate) else None,
    }


def _span(coordinate: xr.DataArray, computing: Computing) -> list[float]:
    """The outer edges of an axis's cells. A list's cells lie at whole numbers."""
    (axis,) = (axis for axis in computing.starts.axes if axis.name == coordinate.name)
    if is_list(coordinate):
        return [0, coordinate.size]
    if np.array_equal(axis.centres, coordinate):
        return list(axis.numbers)
    centres = on_scale(coordinate)
    edges = centres[[0, -1]] + np.array([-0.5, 0.5]) * np.ptp(centres) / (len(centres) - 1)
    return list(np.exp(edges) if axis.spacing == "log" else edges)


def _arrays_of(view: Colouring) -> list[str]:
    shading = [view.shading.variable] if view.shading else []
    others = (category.variable for category in view.categories)
    return list(dict.fromkeys(["status", view.variable, *shading, *others]))


def _titles(views: dict[str, Colouring]) -> dict[str, str]:
    """A title for each view that no other has."""
    titles = {}
    for name, view in views.items():
        titles[name] = without_tex(view.title)
        if view.shading:
            titles[name] += ", shaded by time"
        if name == "trusted" and view.variable != name:
            titles[name] += ", where trusted"
    uses = Counter(titles.values())
    return {name: f"{x}: {name}" if uses[x] > 1 else x for name, x in titles.items()}


def _mark(mark: Mark, axes: list[str], most: int) -> dict[str, Any]:
    points = np.column_stack([mark.points[axis] for axis in axes])
    stride = math.ceil(len(points) / max(most, 1))
    return {
        "label": mark.label,
        "points": points[::stride].tolist(),
        "area": mark.area,
        "colour": mark.colour,
        "hasRim": mark.has_rim,
    }


def _view(ds: xr.Dataset, view: Colouring) -> dict[str, Any]:
    facts = ds[view.variable].attrs
    scale = view.scale
    return {
        "arrays": _arrays_of(view),
        "variable": view.variable,
        "label": facts.get("long_name", view.variable),
        "unit": unit_of(facts.get("units", "")),
        "scale": scale
        and {
            "span": [scale.norm.vmin, scale.norm.vmax],
            "isLog": scale.is_log,
            "colours": scale.colours(np.arange(scale.colours.N), bytes=True)[:, :3].tolist(),
        },
        "categories": [
            {
                "label": without_tex(category.label),
                "variable": category.variable,
                "codes": list(map(int, category.codes)),
                "colour": [round(255 * x) for x in to_rgb(category.colour)],
                "isListed": category.is_listed,
            }
            for category in view.categories
        ],
        "shading": view.shading and _view(ds, view.shading) | {"depth": DEEPEST_SHADE},
        "hasMarks": bool(view.marks),
        "showsEveryValue": view.shows_every_value,
    }


def _trust(ds: xr.Dataset) -> str:
    """What the command said of the map's check, and its warnings."""
    warnings = ds.attrs.get("warnings", [])
    _, finding = converged_row(ds.attrs)
    is_in_a_warning = warnings and ds.attrs.get("likely_wrong")
    if not finding or is_in_a_warning:
        return " ".join(warnings)
    return " ".join([f"{finding[0].upper()}{finding[1:]}.", *warnings])
