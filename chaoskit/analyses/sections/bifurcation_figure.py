"""A bifurcation diagram as a density, with the largest exponent under it."""

import functools

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap

from chaoskit.drawing import pictures, sweep_axes
from chaoskit.drawing.labels import caption, label_axis, name_of, stroboscopic_title, typeset
from chaoskit.drawing.style import Look, Sheet, hue, ink
from chaoskit.errors import InputError
from chaoskit.store.contents import holds

_ROWS = 450


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    """The bifurcation diagram, with a view for each state and one for the exponent."""
    if not ds["status"].dims:
        raise InputError("A bifurcation diagram needs more than one value of its sweep.")
    ds = ds.load()
    settings = ds.attrs["settings"]
    system = ds.attrs["system"]
    plane = settings.get("section", "").split("=")[0]
    # The most telling state first. The one that defines the section is constant, and angles jump.
    names = sorted(
        system["states"],
        key=lambda s: (s == plane, s != settings.get("maxima"), s in system["angles"]),
    )
    panels = {name: functools.partial(_density, ds, look, name) for name in names}
    mosaic = [[names[0]]] * 3
    if holds(ds, "exponent"):
        panels["exponent"] = functools.partial(_exponent, ds)
        mosaic.append(["exponent"])
    if "maxima" in settings:
        title = f"Maxima of {typeset(settings['maxima'])}"
    elif plane:
        title = f"Section {settings['section']}"
    else:
        title = stroboscopic_title(ds)
    size = 8.5, 1.7 * len(mosaic)
    return Sheet(caption(title, ds), panels, mosaic, size, panel_size=(8.5, 5.1), stacked=2)


def _density(ds: xr.Dataset, look: Look, name: str, ax: Axes) -> None:
    values = ds[name].to_numpy()
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (-1, 1)
    margin = max(0.03 * (high - low), 1e-6 * max(abs(high), 1))
    limits = low - margin, high + margin
    histograms = [np.histogram(column[np.isfinite(column)], _ROWS, limits)[0] for column in values]
    counts = np.array(histograms).T
    # Each column has its own scale, and a lone point is still plain to see.
    density = counts / np.maximum(counts.max(axis=0), 1)
    shade = np.where(counts > 0, 0.3 + 0.7 * np.sqrt(density), 0)
    pictures.stretch(ax, shade, cmap=look.cmap or _on_the_paper())
    ax.set_ylim(limits)
    label_axis(ax.yaxis, name, ds[name].attrs["units"])
    sweep_axes.lay_along(ax.xaxis, ds[ds["status"].dims[0]])


def _on_the_paper() -> Colormap:
    """A colour map that runs from the background's colour to that of the text."""
    if ink(0) == "#ffffff":
        return colormaps["bone_r"]
    return LinearSegmentedColormap.from_list("ink", [ink(0), ink(1)])


def _exponent(ds: xr.Dataset, ax: Axes) -> None:
    swept = ds[ds["status"].dims[0]]
    ax.axhline(0, color=ink(0.8), linewidth=0.5)
    ax.plot(sweep_axes.places(swept), ds["exponent"], color=hue(0), linewidth=0.8)
    ax.set_ylabel(name_of(ds["exponent"]).replace("largest ", ""))
    sweep_axes.lay_along(ax.xaxis, swept)
