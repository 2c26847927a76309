"""Lays a swept variable along an axis. It goes by the values, so a slice is drawn right too."""

import math

import numpy as np
import xarray as xr
from matplotlib.axis import Axis
from numpy.typing import NDArray

from chaoskit.drawing.labels import label_axis, short
from chaoskit.store.contents import is_list, is_log_range, on_scale


def places(coordinate: xr.DataArray) -> NDArray[np.float64]:
    """Where a sweep's cells lie along an axis: at their values, or for a list at 0, 1, 2..."""
    return np.arange(float(coordinate.size)) if is_list(coordinate) else coordinate.to_numpy()


def lay_along(axis: Axis, coordinate: xr.DataArray) -> None:
    """Make `axis` run from the first cell's outer edge to the last's."""
    log = is_log_range(coordinate)
    if is_list(coordinate):
        edges = np.array([-0.5, coordinate.size - 0.5])
    else:
        centres = on_scale(coordinate)
        spacing = (centres[-1] - centres[0]) / (len(centres) - 1)
        half = spacing / 2 * (1 + 1e-9)  # a little more, to keep the ticks at the ends
        edges = np.array([centres[0] - half, centres[-1] + half])
    letter = axis.axis_name  # type: ignore[attr-defined]
    limits = tuple(np.exp(edges) if log else edges)
    axis.axes.set(**{f"{letter}scale": "log" if log else "linear", f"{letter}lim": limits})
    label_axis(axis, str(coordinate.name), coordinate.attrs.get("units", ""))
    if is_list(coordinate):
        shown = range(0, coordinate.size, math.ceil(coordinate.size / 10))
        axis.set_ticks(shown, [short(float(coordinate[i])) for i in shown])
