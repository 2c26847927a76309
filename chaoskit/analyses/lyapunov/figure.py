"""The evidence that a spectrum has converged: each estimate through time, and SALI."""

import functools
import itertools
from dataclasses import replace

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from chaoskit.drawing.colour.colouring import Category, Colouring
from chaoskit.drawing.labels import caption, label_axis, name_of, short, with_minus_signs
from chaoskit.drawing.style import Look, Sheet, hue, hues, ink, with_dims
from chaoskit.numerals import clock_of
from chaoskit.store.contents import holds

_FLOOR = 1e-17
_ALIGNED = 1e-8


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    """The figure of a spectrum: its running estimates, SALI, and any covariant angles."""
    sali = ds.sali  # which must not gain the dimension `index`
    ds = with_dims(ds, "index")
    # On a logarithmic axis, a long transient would squeeze the rest into a sliver.
    transient = ds.attrs.get("measured_from", ds.attrs["settings"].get("transient", 0))
    elapsed = ds.time.to_numpy() - transient
    name = "time after the transient" if transient else "time"
    attrs = {"long_name": name, "units": ds.time.attrs["units"]}
    ds = ds.assign(sali=sali).assign_coords(time=("time", elapsed, attrs)).load()
    panels = {
        "history": functools.partial(_history, ds, look),
        "sali": functools.partial(_sali, ds),
    }
    title = caption(f"Lyapunov spectrum, {ds.attrs['verdict']}", ds)
    mosaic = [["history", "history", "sali"]]
    if holds(ds, "covariant_angles") and ds.sizes["index"] > 1:
        panels["angles"] = functools.partial(_angles, ds)
        mosaic = [["history", "history"], ["angles", "sali"]]
    return Sheet(title, panels, mosaic, (10.5, 0.6 + 3.6 * len(mosaic)))


def _angles(ds: xr.Dataset, ax: Axes) -> None:
    """Draw the angles between covariant vectors. If they near 0, the motion is not hyperbolic."""
    pairs = list(itertools.combinations(range(min(ds.sizes["index"], 4)), 2))
    for (i, j), colour in zip(pairs, hues(), strict=False):
        angles = ds["covariant_angles"][:, i, j].dropna("time")
        label = f"vectors {i + 1} and {j + 1}"
        ax.hist(angles, 45, range=(0, np.pi / 2), histtype="step", color=colour, label=label)
    ax.set(xlim=(0, np.pi / 2), ylabel="samples")
    label_axis(ax.xaxis, "angle between covariant vectors", "rad")
    ax.legend()


def _history(ds: xr.Dataset, look: Look, ax: Axes) -> None:
    count = ds.sizes["index"]
    colours = look.spread(count, "viridis") if look.cmap or count > len(hues()) else hues()
    largest = np.abs(np.nan_to_num(ds.exponents, neginf=0)).max()
    style = ".3f" if 0.001 < largest < 1e5 or not largest else ".2e"
    for i, colour in zip(range(count), colours, strict=False):
        one = ds.isel(index=i)
        value, error = float(one.exponents), float(one.exponents_error)
        if np.isfinite(value):
            symbol = rf"$\lambda_{{{int(one['index']) + 1}}}$"
            label = with_minus_signs(f"{symbol} = {value:{style}} ± {error:{style}}")
        elif value < 0:
            label = "−∞: collapsed"
        else:
            label = "failed"
        ax.plot(ds.time, one.history, color=colour, linewidth=1.2, label=label)
        if np.isfinite(value):
            ax.axhspan(value - error, value + error, color=colour, alpha=0.2, linewidth=0)
    ax.axhline(0, color=ink(0.8), linewidth=0.5)
    ax.set(xscale="log", xlabel=name_of(ds.time), ylabel=name_of(ds.history), xlim=_span(ds))
    ax.legend()


def _sali(ds: xr.Dataset, ax: Axes) -> None:
    ax.loglog(ds.time, np.maximum(ds.sali, _FLOOR / 10), color=hue(0), linewidth=1.2)
    ax.axhline(_ALIGNED, color=ink(0.8), linewidth=0.6, linestyle=":")
    ax.text(
        0.03, _ALIGNED / 2, "aligned", transform=ax.get_yaxis_transform(), va="top", size="small"
    )
    ax.set(xlabel=name_of(ds.time), ylabel="SALI", ylim=(_FLOOR, 10), xlim=_span(ds))


def _span(ds: xr.Dataset) -> tuple[float, float]:
    first, last = float(ds.time[0]), float(ds.time[-1])
    return min(first, last / 2), last


def colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """The views of a map of exponents: any indicators, the exponent, and any verdicts."""
    settings = ds.attrs["settings"]
    unit = clock_of(ds.attrs).time
    span = _over(short(settings["t_max"]), unit)
    views = {}
    labels = {
        name: "Lagrangian descriptor" if name == "descriptor" else name.upper()
        for name in settings.get("indicator", ())
        if name in ds
    }
    for name, label in labels.items():
        title = f"{label if look.view else ', '.join(labels.values())} {span}"
        is_gali = name.startswith("gali")
        cmap = "inferno_r" if is_gali else "inferno"
        views[name] = Colouring.fit(ds, look, name, title, cmap, log=is_gali)
    title = f"Finite-time exponent {span}"
    if ds.attrs.get("is_long_time"):
        title = "Largest Lyapunov exponent"
    exponent = Colouring.fit(ds, look, "exponent", title, "inferno")
    views["exponent"] = replace(exponent, is_usual=not views, marks_zero=True)
    if holds(ds, "verdict"):
        title = f"Chaos by SALI {_over(short(settings['classify_time']), unit)}"
        verdicts = [
            Category("chaotic", (2,), "#e4572e", "verdict"),
            Category("regular", (1,), "#22467c", "verdict"),
            Category("not yet converged", (3,), "#f3d36b", "verdict"),
        ]
        views["verdict"] = Colouring.plain(ds, "verdict", title, verdicts)
    return views


def _over(time: str, unit: str) -> str:
    return f"over {time}{unit}" if unit else f"over $T$ = {time}"
