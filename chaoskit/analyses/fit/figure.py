"""A fit's figure: the data with the model, the residuals, and how a prediction's error grows."""

import functools
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from chaoskit.analyses.fit.prediction import LOST
from chaoskit.drawing.labels import name_of, short, system_name, typeset, with_units
from chaoskit.drawing.paths import wrapped
from chaoskit.drawing.style import Look, Sheet, hue, ink, stroke
from chaoskit.numerals import clock_of
from chaoskit.store.schema import Floats
from chaoskit.trace.expr import wrap_angles

_MOST_SHOWN = 4  # quantities
_GAP = 10  # rows


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    """The figure of a fit."""
    ds = ds.load()
    names = list(ds.attrs["rms"])[:_MOST_SHOWN]
    colours = look.spread(len(names), "") if look.cmap else [hue(i) for i in range(len(names))]
    shown = dict(zip(names, colours, strict=True))
    panels = {
        "data": functools.partial(_data, ds, shown),
        "residuals": functools.partial(_residuals, ds, shown),
        "prediction": functools.partial(_prediction, ds),
    }
    mosaic = [["data", "data", "prediction"], ["residuals", "residuals", "prediction"]]
    verdict = ": the model is wrong" if ds.attrs["model"] == "wrong" else ""
    title = f"Fit of {system_name(ds)} to {ds.attrs['rows']:,} rows{verdict}"
    return Sheet(title, panels, mosaic, (11, 5.6), stacked=2)


def _dots(ds: xr.Dataset) -> dict[str, Any]:
    size = float(np.clip(110 / np.sqrt(ds.sizes["time"]), 1, 4))
    return {"linestyle": "none", "marker": "o", "markersize": size, "mew": 0, "rasterized": True}


def _label_axes(ds: xr.Dataset, names: list[str], what: str, ax: Axes) -> None:
    units = {ds[f"measured_{name}"].attrs["units"] for name in names}
    ax.set(xlabel=name_of(ds.time), ylabel=with_units(what, units.pop() if len(units) == 1 else ""))
    ax.margins(x=0.005)


def _data(ds: xr.Dataset, shown: dict[str, str], ax: Axes) -> None:
    times = ds.time.values
    for name, colour in shown.items():
        is_angle = name in ds.attrs["system"]["angles"]
        measured = ds[f"measured_{name}"].values
        points = wrap_angles(measured, is_angle)
        ax.plot(times, points, color=colour, alpha=0.6, label=typeset(name), **_dots(ds))
        line = _line(times, measured - ds[f"residual_{name}"].values, is_angle)
        (model,) = ax.plot(*line.T, color=ink(0.9), **stroke(ds, 0.5))
        model.set_markersize(1.2)
    model.set_label("model")
    _label_axes(ds, list(shown), "measured", ax)
    ax.legend(ncols=len(shown) + 1, markerscale=4 / _dots(ds)["markersize"])


def _line(times: Floats, values: Floats, is_angle: bool) -> Floats:
    """The points [point, 2] of a curve, cut at each long gap and wherever an angle wraps."""
    is_there = np.isfinite(values)
    times, values = times[is_there], values[is_there]
    points = np.column_stack([times, np.unwrap(values) if is_angle else values])
    gaps = np.flatnonzero(np.diff(times) > _GAP * np.median(np.diff(times))) + 1
    return wrapped(np.insert(points, gaps, np.nan, axis=0), [False, is_angle])


def _residuals(ds: xr.Dataset, shown: dict[str, str], ax: Axes) -> None:
    """Wild points are marked at the edge, so that they do not set the scale."""
    times = ds.time.values
    edge = 5 * max(ds.attrs["rms"][name] for name in shown) or 1
    for name, colour in shown.items():
        is_wild = ds[f"wild_{name}"].values
        residuals = np.clip(ds[f"residual_{name}"].values, -edge, edge)
        ax.plot(times[~is_wild], residuals[~is_wild], color=colour, **_dots(ds))
        ax.plot(times[is_wild], residuals[is_wild], "x", color=colour, markersize=5)
    ax.axhline(0, color=ink(0.6), linewidth=0.5)
    ax.set_ylim(-1.08 * edge, 1.08 * edge)
    _label_axes(ds, list(shown), "residual", ax)


def _prediction(ds: xr.Dataset, ax: Axes) -> None:
    ax.set(xlabel=name_of(ds.lead), ylabel="error of a prediction, over the spread")
    errors = ds.prediction_error.values
    if not (errors > 0).any():
        return
    leads = ds.lead.values
    ax.semilogy(leads, errors.T, color=hue(0), linewidth=0.7, alpha=0.5)
    ax.axhline(LOST, color=ink(0.6), linewidth=0.8, linestyle=":")
    ax.set_ylim(top=max(2, 1.2 * np.nanmax(errors)))
    horizon, exponent = ds.attrs["horizon"], ds.attrs["exponent"]
    clock = clock_of(ds.attrs)
    if exponent and exponent > 2 * ds.attrs["exponent_error"]:
        first = np.nanmedian(errors[:, 0])
        ends = np.array([0, min(leads[-1], np.log(1 / first) / exponent)])
        label = f"exponent {exponent:.2g}{clock.rate}"
        ax.plot(ends, first * np.exp(exponent * ends), "--", color=ink(0.9), label=label)
    if not ds.attrs["horizon_is_a_lower_bound"]:
        label = f"horizon {short(float(f'{horizon:.2g}'))}{clock.time}"
        ax.axvline(horizon, color=hue(1), label=label)
    ax.set_xlim(left=0)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower right")
