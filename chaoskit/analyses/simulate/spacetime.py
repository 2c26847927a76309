"""Many states against time, as an image."""

import collections
import math
import re
from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib import ticker
from matplotlib.axes import Axes

from chaoskit.drawing.labels import label_axis, name_of, typeset
from chaoskit.drawing.style import Look, ink
from chaoskit.trace.expr import wrap_angles

_FEWEST_IN_A_FAMILY = 3
_MOST_COLUMNS = 4096


def rows_of(states: Sequence[str]) -> list[str]:
    """The states to show: the largest family that differ only in a number, or else all.

    Those of one family share a unit, and so can share a scale of colours.
    """
    families = collections.defaultdict(list)
    for name in states:
        families[_stem(name)].append(name)
    largest = max(families.values(), key=len)
    return largest if len(largest) >= _FEWEST_IN_A_FAMILY else list(states)


def spacetime(ds: xr.Dataset, look: Look, ax: Axes) -> None:
    """Draw the first member's states, each as a row of colours."""
    system = ds.attrs["system"]
    names = rows_of(system["states"])
    stride = math.ceil(ds.sizes["time"] / _MOST_COLUMNS)
    member = ds.isel(member=0, time=slice(None, None, stride))
    values = np.array([member[name] for name in names])
    are_angles = set(names) <= set(system["angles"])
    low, high = (-math.pi, math.pi) if are_angles else (None, None)

    times = member.time.to_numpy()
    half = (times[1] - times[0]) / 2 if len(times) > 1 else 0.5
    image = ax.imshow(
        wrap_angles(values, are_angles),
        cmap=look.colour_map("twilight" if are_angles else "viridis"),
        vmin=low,
        vmax=high,
        origin="lower",
        aspect="auto",
        extent=(times[0] - half, times[-1] + half, -0.5, len(names) - 0.5),
        interpolation="nearest",  # neighbouring states must not blend
    )
    bar = ax.figure.colorbar(image, ax=ax, aspect=30, pad=0.02)
    if len(set(map(_stem, names))) == 1:
        units = "rad" if are_angles else member[names[0]].attrs["units"]
        label_axis(bar.ax.yaxis, _stem(names[0]), units)

    places = ticker.MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]).tick_values(0, len(names) - 1)
    rows = sorted({int(place) for place in places if 0 <= place < len(names)})
    ax.set_yticks(rows, [typeset(names[row]) for row in rows])
    ax.set_xlabel(name_of(ds.time))
    trusted = ds.attrs["trusted_until"]
    if trusted is not None and times[0] < trusted < times[-1]:
        ax.axvline(trusted, color=ink(0), linewidth=1, linestyle="--")


def _stem(name: str) -> str:
    return re.sub(r"_?[0-9]+", "", name) or name
