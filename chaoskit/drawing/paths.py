"""Lines in a plane: where the tip went, and angles on their torus."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from chaoskit.store.schema import Floats
from chaoskit.trace.expr import wrap_angles

_FLATTEST = 8


def wrapped(points: Floats, periodic: list[bool]) -> Floats:
    """A line [point, 2] with its `periodic` coordinates in [-π, π], cut where it crosses a seam.

    Both ends of a cut run on past the edge, so that the line meets it.
    """
    inside = wrap_angles(points, periodic)
    hops = np.diff(points, axis=0)
    crosses_a_seam = np.abs(np.diff(inside - points, axis=0)) > math.pi
    cuts = np.flatnonzero(crosses_a_seam.any(axis=1))
    ends = inside[cuts] + hops[cuts], np.full((len(cuts), 2), np.nan), inside[cuts + 1] - hops[cuts]
    return np.insert(inside, np.repeat(cuts + 1, 3), np.stack(ends, axis=1).reshape(-1, 2), axis=0)


def side_view(ds: xr.Dataset, prefix: str = "joint") -> tuple[xr.DataArray, xr.DataArray]:
    """Two coordinates of the joints: x and y, or in space the two in which they vary most."""
    axes = [ds[name] for letter in "xyz" if (name := f"{prefix}_{letter}") in ds]
    across, up = two_axes([float(axis.max() - axis.min()) for axis in axes])
    return axes[across], axes[up]


def two_axes(spreads: Sequence[float]) -> list[int]:
    """In space, up stays up, unless the motion is nearly level."""
    if len(spreads) == 2 or spreads[2] < 0.2 * min(spreads[:2]):
        return [0, 1]
    return [int(spreads[1] > spreads[0]), 2]


def arm_lines(ds: xr.Dataset, x: Floats, y: Floats) -> Floats:
    """One pose as [point, 2]: a line to each joint from the one that it hangs from."""
    parents = ds.attrs["system"].get("parents") or range(-1, len(x) - 1)
    return links_between(np.column_stack([x, y]), parents)


def links_between(joints: Floats, parents: Sequence[int]) -> Floats:
    return np.concatenate([joints, [[0, 0], [np.nan, np.nan]]])[link_order(parents)]


def link_order(parents: Sequence[int]) -> list[int]:
    """The joints along one line through every link. -2 is the origin, and -1 a break."""
    order: list[int] = []
    for joint, parent in enumerate(parents):
        start = parent if parent >= 0 else -2
        order += [joint] if order[-1:] == [start] else [-1, start, joint]
    return order


def draw_arms(ax: Axes, ds: xr.Dataset, x: Floats, y: Floats, colour: Any) -> None:
    ax.plot(*arm_lines(ds, x, y).T, "-o", color=colour, linewidth=1.4, markersize=4, zorder=3)


def frame_plane(ax: Axes, x: xr.DataArray, y: xr.DataArray) -> None:
    if ax.dataLim.width < _FLATTEST * ax.dataLim.height:  # a long walk would be one thin line
        ax.set_aspect("equal", adjustable="datalim")
    ax.set(xlabel=f"${str(x.name)[-1]}$ (m)", ylabel=f"${str(y.name)[-1]}$ (m)")
