"""The colours of a chart of regimes: one for each period, and shades for chaos."""

from dataclasses import replace

import xarray as xr
from matplotlib.colors import LinearSegmentedColormap

from chaoskit.analyses.regimes.regime import Regime
from chaoskit.drawing.colour.colouring import Category, Colouring
from chaoskit.drawing.colour.palettes import CLASSES
from chaoskit.drawing.labels import literal
from chaoskit.drawing.style import Look
from chaoskit.status import Status
from chaoskit.store.contents import thinned

_CHAOS = LinearSegmentedColormap.from_list("chaos", ["#4c5070", "#05050c"])
# From period 1. They are vivid, and far enough from each other and from the chart's other colours
# that none is replaced by a grey.
_PERIOD_COLOURS = (
    *CLASSES,
    *("#3344dd", "#008800", "#ff66cc", "#9922bb", "#2277bb", "#999900", "#7766ff", "#aa0055"),
    *("#22aa77", "#aaff44", "#bb55aa", "#88ffcc", "#cc7722", "#22bb00", "#ff8899", "#cc2200"),
    *("#556600", "#ff99ff", "#6644aa", "#ffff22", "#ff5500", "#0088ff", "#88bbff", "#55eeff"),
)
_LONGEST_COLOURED = len(_PERIOD_COLOURS)
_PERIODS_IN_A_SQUARE_INCH = 0.4  # a legend of the usual length would crowd out a small chart
_CELLS_COUNTED = 256  # along each side


def colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """The views of a chart, by name."""
    escaped = Category("escaped", (Status.ESCAPED,), "#f8f8fb")
    classes = [
        Category("fixed point", (Regime.FIXED_POINT,), "#ffe2c4", "regime"),
        Category("quasiperiodic", (Regime.QUASIPERIODIC,), "#c5e3f5", "regime"),
        escaped,
        Category("not settled", (Status.HORIZON,), "#8d9694"),
        *_periods(ds, look),
    ]
    chaos = ds.assign(exponent=ds["exponent"].where(ds["regime"] == Regime.CHAOTIC))
    views = {"period": Colouring.fit(chaos, look, "exponent", "Periods and chaos", _CHAOS, classes)}
    for angle in ds.attrs["system"]["angles"]:
        name = f"rotation_{angle}"
        title = f"Rotation number of {literal(angle)}"
        rotation = Colouring.fit(ds, look, name, title, "viridis", [escaped], shares=(0, 1))
        views[name] = replace(rotation, is_usual=False)
    return views


def _periods(ds: xr.Dataset, look: Look) -> list[Category]:
    """A class for each period. The legend of a small figure lists only the commonest."""
    first = 2 if ds.attrs["system"].get("discrete") else 1  # there period 1 is a fixed point
    listed = periods = list(range(first, _LONGEST_COLOURED + 1))
    if look.size and look.size[2] == "in":
        sample = thinned(ds["period"], dict.fromkeys(ds["period"].dims, _CELLS_COUNTED)).to_numpy()
        room = round(_PERIODS_IN_A_SQUARE_INCH * look.size[0] * look.size[1])
        listed = sorted(periods, key=lambda period: -(sample == period).sum())[:room]
    longer = Category(f"period over {_LONGEST_COLOURED}", (Regime.PERIODIC,), "#8a5a44", "regime")
    shorter = [
        Category(f"period {n}", (n,), _PERIOD_COLOURS[n - 1], "period", n in listed)
        for n in periods
    ]
    return [replace(longer, is_listed=listed is periods), *shorter]  # which paint over it
