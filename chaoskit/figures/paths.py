"""Lines in a plane: where the tip went, and angles on their torus."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def wrapped(points: Floats, periodic: list[bool]) -> Floats:
    """A line [point, 2] with its `periodic` coordinates in [-π, π], cut where it crosses a seam.

    Both ends of a cut run on past the edge, so that the line meets it.
    """
    turns = np.round(points / math.tau) * periodic
    inside, hops = points - math.tau * turns, np.diff(points, axis=0)
    cuts = np.flatnonzero((np.abs(np.diff(turns, axis=0)) > 0).any(axis=1))
    ends = inside[cuts] + hops[cuts], np.full((len(cuts), 2), np.nan), inside[cuts + 1] - hops[cuts]
    return np.insert(inside, np.repeat(cuts + 1, 3), np.stack(ends, axis=1).reshape(-1, 2), axis=0)


def draw_arms(ax: Axes, x: Floats, y: Floats, colour: Any) -> None:
    """One pose, from the pivot through each joint."""
    ax.plot([0, *x], [0, *y], "-o", color=colour, linewidth=1.4, markersize=4, zorder=3)


def frame_plane(ax: Axes) -> None:
    ax.set_aspect("equal", adjustable="datalim")
    ax.set(xlabel="$x$ (m)", ylabel="$y$ (m)")
