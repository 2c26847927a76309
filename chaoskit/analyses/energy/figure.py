"""Energy drift through time, and what each method's accuracy costs."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import NullFormatter

from chaoskit.drawing.colour.colouring import Colouring
from chaoskit.drawing.labels import name_of, short, subject_of, with_units
from chaoskit.drawing.style import Look, Sheet, hues, ink, with_dims
from chaoskit.numerals import clock_of
from chaoskit.status import Status

_DASHES = "-", "--", ":", "-."
_MARKERS = "os^D"
_MOST_POINTS = 2000


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    """The figure of a table of runs: their drift through time, and their drift against cost."""
    ds = with_dims(ds, "run").load()
    panels = {
        "drift": functools.partial(_drift, ds, look),
        "cost": functools.partial(_cost, ds, look),
    }
    title = f"Energy drift: {subject_of(ds)}"
    return Sheet(title, panels, [["drift", "drift", "cost"]], (10.5, 4.6))


def _runs(ds: xr.Dataset, look: Look) -> Iterator[tuple[xr.Dataset, Any, int]]:
    """Yield each run, with its method's colour and the number of its step's line style."""
    methods = list(dict.fromkeys(ds.integrator.values))
    steps = np.unique(ds["dt"]).tolist()
    colours = look.spread(len(methods), "") if look.cmap else hues()
    for i in range(ds.sizes["run"]):
        run = ds.isel(run=i)
        rank = steps.index(run["dt"]) % len(_DASHES) if run["dt"] > 0 else 0
        yield run, colours[methods.index(str(run.integrator.values))], rank


def _drift(ds: xr.Dataset, look: Look, ax: Axes) -> None:
    """Draw each run's largest drift so far. The error itself passes zero too often to read."""
    for run, colour, rank in _runs(ds, look):
        largest_error = np.maximum.accumulate(np.abs(run.energy_error.values))
        drift = largest_error / ds.attrs["reference_energy"]
        shown = np.flatnonzero(np.isfinite(drift) & (drift > 0))
        stride = max(1, len(shown) // _MOST_POINTS)
        shown = np.append(shown[::stride], shown[-1:])
        failed = bool(run.status != Status.HORIZON)
        label = f"{run.run.values}{' (failed)' if failed else ''}"
        times = ds.time.values[shown]
        heights = np.minimum(drift[shown], 1e6)
        ax.plot(times, heights, color=colour, linestyle=_DASHES[rank], linewidth=1.3, label=label)
        if failed:
            ax.plot(times[-1:], heights[-1:], "x", color=colour)
    base = "|E_0|" if ds.attrs["relative_to"] == "initial_energy" else r"\mathrm{energy\ scale}"
    ax.set(yscale="log", xlabel=name_of(ds.time), xlim=ds.time[[0, -1]])
    ax.set_ylabel(f"largest $|E - E_0| \\,/\\, {base}$ so far")
    ax.legend(title=with_units("method, step", ds.time.attrs["units"]))


def _cost(ds: xr.Dataset, look: Look, ax: Axes) -> None:
    """Draw each run as a point, with its method's colour and its step's marker."""
    methods, steps = {}, {}
    for run, colour, rank in _runs(ds, look):
        drift = float(run.max_energy_error) / ds.attrs["reference_energy"]
        if drift > 0:
            marker = _MARKERS[rank] if run["dt"] > 0 else "*"
            ax.loglog(run.evaluations, drift, marker, color=colour)
            step = f"step {float(run['dt']):g}" if run["dt"] > 0 else "adaptive"
            methods[str(run.integrator.values)] = Patch(color=colour)
            steps[step] = Line2D([], [], color=ink(0.6), marker=marker, linestyle="none")
    keys = methods | steps
    if keys:
        ax.legend(keys.values(), keys.keys())
    ax.margins(0.12)
    low, high = np.log10(np.maximum(ax.get_xlim(), 1))
    ax.set_xlim(10 ** np.floor(low), 10 ** (np.floor(high) + 1))  # powers of ten to label
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set(xlabel="evaluations of the right-hand side", ylabel="largest drift")


def colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """The one view of a map of energy errors."""
    t_max = ds.attrs["settings"]["t_max"]
    title = f"Largest energy error {clock_of(ds.attrs).within(short(t_max))}"
    return {"error": Colouring.fit(ds, look, "max_energy_error", title, "inferno", log=True)}
