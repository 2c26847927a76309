"""A return map: each recorded value of a state against the one before."""

import functools

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from chaoskit.drawing.labels import label_axis, typeset
from chaoskit.drawing.style import Look, dot_area, hue, ink
from chaoskit.store.contents import is_log_range

_LEAST_MARGIN = 1e-3  # of the values, so that rounding does not spread a periodic point


def return_map(ds: xr.Dataset, name: str, key: xr.DataArray, look: Look, ax: Axes) -> None:
    """Draw the return map of the state `name`. `key` colours the trajectories."""
    values = ds[name].transpose(..., "crossing")
    table = values.to_numpy()
    before, after = table[..., :-1], table[..., 1:]
    exists = np.isfinite(before) & np.isfinite(after)
    area = dot_area(ax, exists.sum(), 0.15, 8)
    scatter = functools.partial(
        ax.scatter, before[exists], after[exists], area, linewidths=0, rasterized=True
    )
    if key.size == 1 or not exists.any():
        scatter(color=hue(0))
    else:
        shades = key.broadcast_like(values).transpose(*values.dims).to_numpy()
        norm = "log" if is_log_range(key) else "linear"
        dots = scatter(c=shades[..., 1:][exists], cmap=look.colour_map("turbo"), norm=norm)
        bar = ax.figure.colorbar(dots, ax=ax, aspect=30, pad=0.02)
        label_axis(bar.ax.yaxis, str(key.name), key.attrs.get("units", ""))

    # The diagonal is where a point repeats, so both axes get the same range.
    low, high = min(*ax.get_xlim(), *ax.get_ylim()), max(*ax.get_xlim(), *ax.get_ylim())
    margin = _LEAST_MARGIN * max(abs(low), abs(high))
    low, high = low - margin, high + margin
    ax.plot([low, high], [low, high], color=ink(0.4), linewidth=0.5, zorder=0)
    ax.set(xlim=(low, high), ylim=(low, high), box_aspect=1)
    for axis, which in ((ax.xaxis, "n"), (ax.yaxis, "n + 1")):
        label_axis(axis, name, values.attrs["units"])
        rest = axis.get_label_text().removeprefix(typeset(name))
        axis.set_label_text(f"{typeset(name)}(${which}$){rest}")
