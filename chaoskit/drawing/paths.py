"""Lines in a plane: where the tip went, and angles on their torus."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from chaoskit.store.schema import Floats
from chaoskit.trace.expr import wrap_angles

_FLATTEST = 8  # the most width over height that is drawn to scale


def wrapped(points: Floats, periodic: list[bool]) -> Floats:
    """A line [point, 2] with its `periodic` coordinates in [-π, π], cut where it crosses a seam.

    Both ends of a cut run on past the edge, so that the line meets it.
    """
    inside = wrap_angles(points, periodic)
    steps = np.diff(points, axis=0)
    crosses_a_seam = np.abs(np.diff(inside - points, axis=0)) > math.pi
    cuts = np.flatnonzero(crosses_a_seam.any(axis=1))
    leaving = inside[cuts] + steps[cuts]
    gaps = np.full((len(cuts), 2), np.nan)
    entering = inside[cuts + 1] - steps[cuts]
    inserted = np.stack([leaving, gaps, entering], axis=1).reshape(-1, 2)
    return np.insert(inside, np.repeat(cuts + 1, 3), inserted, axis=0)


def side_view(ds: xr.Dataset) -> tuple[xr.DataArray, xr.DataArray]:
    """The two coordinates of the joints to draw across and up, as `two_axes` chooses them."""
    names = [f"joint_{letter}" for letter in "xyz"]
    axes = [ds[name] for name in names if name in ds]
    across, up = two_axes([float(axis.max() - axis.min()) for axis in axes])
    return axes[across], axes[up]


def two_axes(spreads: Sequence[float]) -> list[int]:
    """Which two coordinates to draw, given how far a motion spreads along each.

    In space, z is up and the wider of x and y is across, unless the motion is nearly level.
    """
    if len(spreads) == 2 or spreads[2] < 0.2 * min(spreads[:2]):
        return [0, 1]
    across = 1 if spreads[1] > spreads[0] else 0
    return [across, 2]


def arm_lines(ds: xr.Dataset, x: Floats, y: Floats) -> Floats:
    """One pose as [point, 2]: a line to each joint from the one that it hangs from."""
    parents = ds.attrs["system"].get("parents") or range(-1, len(x) - 1)
    return links_between(np.column_stack([x, y]), parents)


def links_between(joints: Floats, parents: Sequence[int]) -> Floats:
    """One line [point, 2] from each joint's parent to the joint, with NaN at its breaks."""
    return np.concatenate([joints, [[0, 0], [np.nan, np.nan]]])[link_order(parents)]


def link_order(parents: Sequence[int]) -> list[int]:
    """The joints along one line through every link. -2 is the origin, and -1 a break."""
    order: list[int] = []
    for joint, parent in enumerate(parents):
        start = parent if parent >= 0 else -2
        if not order or order[-1] != start:
            order += [-1, start]
        order.append(joint)
    return order


def draw_arms(ax: Axes, ds: xr.Dataset, x: Floats, y: Floats, colour: Any) -> None:
    """Draw one pose of a mechanism whose joints are at `x` and `y`."""
    ax.plot(*arm_lines(ds, x, y).T, "-o", color=colour, linewidth=1.4, markersize=4, zorder=3)


def frame_plane(ax: Axes, x: xr.DataArray, y: xr.DataArray) -> None:
    """Label the axes of a side view, and give them equal scales."""
    if ax.dataLim.width < _FLATTEST * ax.dataLim.height:  # a long walk would be one thin line
        ax.set_aspect("equal", adjustable="datalim")
    across, up = (str(coordinate.name)[-1] for coordinate in (x, y))
    ax.set(xlabel=f"${across}$ (m)", ylabel=f"${up}$ (m)")
