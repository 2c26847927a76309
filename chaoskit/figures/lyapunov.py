"""The evidence that a spectrum has converged: each estimate through time, and SALI."""

import functools

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from chaoskit.figures.core.labels import caption, name_of
from chaoskit.figures.core.style import BLUE, LINES, Look, Sheet, with_dims

_FLOOR = 1e-17
_ALIGNED = 1e-8


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    sali, ds = ds.sali, with_dims(ds, "index")
    # On a logarithmic axis, a long transient would squeeze the rest into a sliver.
    wait = ds.attrs["settings"].get("transient", 0)
    name = "time after the transient" if wait else "time"
    elapsed = "time", ds.time.to_numpy() - wait, {"long_name": name, "units": "s"}
    ds = ds.assign(sali=sali).assign_coords(time=elapsed).load()
    panels = {
        "history": functools.partial(_history, ds, look),
        "sali": functools.partial(_sali, ds),
    }
    title = caption(f"Lyapunov spectrum, {ds.attrs['verdict']}", ds)
    return Sheet(title, panels, [["history", "history", "sali"]], (10.5, 4.2))


def _history(ds: xr.Dataset, look: Look, ax: Axes) -> None:
    count = ds.sizes["index"]
    colours = look.colours(count, "viridis") if look.cmap or count > len(LINES) else LINES
    largest = np.abs(np.nan_to_num(ds.exponents, neginf=0)).max()
    style = ".3f" if 0.001 < largest < 1e5 or not largest else ".2e"
    for i, colour in zip(range(count), colours, strict=False):
        one = ds.isel(index=i)
        value, error = float(one.exponents), float(one.exponents_error)
        label = rf"$\lambda_{{{int(one['index']) + 1}}}$ = {value:{style}} ± {error:{style}}"
        label = label.replace("-", "−")
        label = label if np.isfinite(value) else "−∞: collapsed" if value < 0 else "failed"
        ax.plot(ds.time, one.history, color=colour, linewidth=1.2, label=label)
        if np.isfinite(value):
            ax.axhspan(value - error, value + error, color=colour, alpha=0.2, linewidth=0)
    ax.axhline(0, color="0.2", linewidth=0.5)
    ax.set(xscale="log", xlabel=name_of(ds.time), ylabel=name_of(ds.history), xlim=_span(ds))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _sali(ds: xr.Dataset, ax: Axes) -> None:
    ax.loglog(ds.time, np.maximum(ds.sali, _FLOOR / 10), color=BLUE, linewidth=1.2)
    ax.axhline(_ALIGNED, color="0.2", linewidth=0.6, linestyle=":")
    ax.text(
        0.03, _ALIGNED / 2, "aligned", transform=ax.get_yaxis_transform(), va="top", size="small"
    )
    ax.set(xlabel=name_of(ds.time), ylabel="SALI", ylim=(_FLOOR, 10), xlim=_span(ds))


def _span(ds: xr.Dataset) -> tuple[float, float]:
    first, last = float(ds.time[0]), float(ds.time[-1])
    return min(first, last / 2), last
