"""The colours of a chart of regimes: one for each period, and shades for chaos."""

from dataclasses import replace

import xarray as xr
from matplotlib.colors import LinearSegmentedColormap

from chaoskit.analyses.regimes.regime import Regime
from chaoskit.drawing.colour.colouring import Category, Colouring
from chaoskit.drawing.colour.palettes import class_colours
from chaoskit.drawing.labels import literal
from chaoskit.drawing.style import Look
from chaoskit.status import Status

_CHAOS = LinearSegmentedColormap.from_list("chaos", ["#4c5070", "#05050c"])
_LONGEST_COLOURED = 32


def colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """The views of a chart, by name."""
    longer = Category(f"period over {_LONGEST_COLOURED}", (Regime.PERIODIC,), "#8a5a44", "regime")
    periods = [
        Category(f"period {period}", (period,), colour, "period")
        for period, colour in enumerate(class_colours(_LONGEST_COLOURED), 1)
    ]
    escaped = Category("escaped", (Status.ESCAPED,), "#f8f8fb")
    if ds.attrs["system"].get("discrete"):  # its period 1 is a fixed point
        del periods[0]
    classes = [
        Category("fixed point", (Regime.FIXED_POINT,), "#ffe2c4", "regime"),
        Category("quasiperiodic", (Regime.QUASIPERIODIC,), "#c5e3f5", "regime"),
        escaped,
        Category("not settled", (Status.HORIZON,), "#8d9694"),
        longer,  # which the shorter periods paint over
        *periods,
    ]
    chaos = ds.assign(exponent=ds["exponent"].where(ds["regime"] == Regime.CHAOTIC))
    views = {"period": Colouring.fit(chaos, look, "exponent", "Periods and chaos", _CHAOS, classes)}
    for angle in ds.attrs["system"]["angles"]:
        name = f"rotation_{angle}"
        title = f"Rotation number of {literal(angle)}"
        rotation = Colouring.fit(ds, look, name, title, "viridis", [escaped], shares=(0, 1))
        views[name] = replace(rotation, is_usual=False)
    return views
