"""A bifurcation diagram as a density, with the largest exponent under it."""

import functools
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_rgb
from matplotlib.lines import Line2D

from chaoskit.analyses.sections.return_figure import return_map
from chaoskit.drawing import pictures, sweep_axes
from chaoskit.drawing.labels import caption, label_axis, name_of, stroboscopic_title, typeset
from chaoskit.drawing.legends import legend_below
from chaoskit.drawing.style import Look, Sheet, hue, ink, with_dims
from chaoskit.errors import InputError
from chaoskit.store.contents import holds
from chaoskit.store.schema import Floats

_ROWS = 450
_WAYS = {"up": "up →", "down": "down ←"}


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    """The bifurcation diagram, with views of each state, the exponent and the return map."""
    is_one_value = not set(ds["status"].dims) - set(_sweep_dims(ds))
    if is_one_value and look.view != "return":
        raise InputError("A bifurcation diagram needs more than one value of its sweep.")
    ds = ds.load()
    for dim in _sweep_dims(ds):
        ds = with_dims(ds, dim).transpose(dim, ...)
    settings = ds.attrs["settings"]
    system = ds.attrs["system"]
    plane = settings.get("section", "").split("=")[0]
    # The most telling state first. The one that defines the section is constant, and angles jump.
    names = sorted(
        system["states"],
        key=lambda s: (s == plane, s != settings.get("maxima"), s in system["angles"]),
    )
    panels = {name: functools.partial(_density, ds, look, name) for name in names}
    key = xr.DataArray(0) if is_one_value else _swept(ds)
    panels.setdefault("return", functools.partial(return_map, ds, names[0], key, look))
    mosaic = [[names[0]]] * 3
    if holds(ds, "exponent"):
        panels["exponent"] = functools.partial(_exponent, ds, look)
        mosaic.append(["exponent"])
    if "maxima" in settings:
        title = f"Maxima of {typeset(settings['maxima'])}"
    elif plane:
        title = f"Section {settings['section']}"
    else:
        title = stroboscopic_title(ds)
    if _sweep_dims(ds):
        title += f", swept {' and '.join(ds['sweep'].to_numpy())}"
    size = 8.5, 1.7 * len(mosaic)
    alone = (6.4, 5.8) if look.view == "return" else (8.5, 5.1)
    return Sheet(caption(title, ds), panels, mosaic, size, panel_size=alone, stacked=2)


def _sweep_dims(ds: xr.Dataset) -> list[str]:
    """The dimension that --carry adds, if the result has it."""
    return ["sweep"] if "carry" in ds.attrs["settings"] and "sweep" in ds.coords else []


def _swept(ds: xr.Dataset) -> xr.DataArray:
    return ds[ds["status"].dims[-1]]


def _is_both_ways(ds: xr.Dataset) -> bool:
    return ds["status"].ndim == 2 and ds.sizes["sweep"] == 2


def _colours_of_sweeps(look: Look) -> list[Any]:
    """Two colours. A colour map's ends are left out, as too like the text's or the paper's."""
    return list(look.cmap([0.35, 0.75])) if look.cmap else [hue(0), hue(1)]


def _density(ds: xr.Dataset, look: Look, name: str, ax: Axes) -> None:
    values = ds[name].to_numpy()
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (-1, 1)
    margin = max(0.03 * (high - low), 1e-6 * max(abs(high), 1))
    limits = low - margin, high + margin
    if _is_both_ways(ds):
        _overlay(ds, look, [_shade(sweep, limits) for sweep in values], ax)
    else:
        columns = values.reshape(values.shape[-2:])
        pictures.stretch(ax, _shade(columns, limits), cmap=look.cmap or _on_the_paper())
    ax.set_ylim(limits)
    label_axis(ax.yaxis, name, ds[name].attrs["units"])
    sweep_axes.lay_along(ax.xaxis, _swept(ds))


def _shade(columns: Floats, limits: tuple[float, float]) -> Floats:
    """The density of each column's values, from 0 to 1, as [row, column]."""
    histograms = [np.histogram(column[np.isfinite(column)], _ROWS, limits)[0] for column in columns]
    counts = np.array(histograms).T
    # Each column has its own scale, and a lone point is still plain to see.
    density = counts / np.maximum(counts.max(axis=0), 1)
    return np.where(counts > 0, 0.3 + 0.7 * np.sqrt(density), 0)


def _overlay(ds: xr.Dataset, look: Look, shades: list[Floats], ax: Axes) -> None:
    """Draw each of two sweeps in its own colour, and what they share in that of the text."""
    # A line of one pixel would be too thin to show its colour.
    shades = [np.maximum(shade, np.pad(shade[1:], ((0, 1), (0, 0)))) for shade in shades]
    shared = np.minimum(*shades)
    colours = [*_colours_of_sweeps(look), ink(1)]
    layers = [shades[0] - shared, shades[1] - shared, shared]
    paper = np.array(to_rgb(ink(0)))
    picture = np.zeros((*shared.shape, 3)) + paper
    for layer, colour in zip(layers, colours, strict=True):
        picture += layer[..., None] * (to_rgb(colour) - paper)
    pictures.stretch(ax, picture.clip(0, 1))
    labels = [_WAYS[way] for way in ds["sweep"].to_numpy()] + ["both"]
    keys = zip(colours, labels, strict=True)
    legend_below(ax, [Line2D([], [], color=colour, label=label) for colour, label in keys])


def _on_the_paper() -> Colormap:
    """A colour map that runs from the background's colour to that of the text."""
    if ink(0) == "#ffffff":
        return colormaps["bone_r"]
    return LinearSegmentedColormap.from_list("ink", [ink(0), ink(1)])


def _exponent(ds: xr.Dataset, look: Look, ax: Axes) -> None:
    swept = _swept(ds)
    ax.axhline(0, color=ink(0.8), linewidth=0.5)
    colours = _colours_of_sweeps(look) if _is_both_ways(ds) else [hue(0)]
    for exponents, colour in zip(np.atleast_2d(ds["exponent"]), colours, strict=True):
        ax.plot(sweep_axes.places(swept), exponents, color=colour, linewidth=0.8)
    ax.set_ylabel(name_of(ds["exponent"]).replace("largest ", ""))
    sweep_axes.lay_along(ax.xaxis, swept)
