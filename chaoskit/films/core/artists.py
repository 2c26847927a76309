"""Things that several scenes draw: a mechanism, and the trail of its tip."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D

from chaoskit.cells.sampling import Samples
from chaoskit.drawing.labels import label_axis
from chaoskit.drawing.paths import two_axes, wrapped
from chaoskit.films.core.stage import DIM, HUES
from chaoskit.kernels.batch import BatchFunction
from chaoskit.replay.motion import CLOCK
from chaoskit.replay.subject import Subject
from chaoskit.store.schema import Floats
from chaoskit.trace.expr import Expr, symbol

Keep = Callable[[Any], Any]
"""Marks an artist as one that moves, and returns it, as `Stage.move` does."""


class StatePlane:
    """The plane of the two states that show a subject's motion best."""

    def __init__(self, subject: Subject) -> None:
        self.names = subject.plane
        self.states = {name: symbol(name) for name in self.names}
        self.periodic = [name in subject.system.angles for name in self.names]

    def line(self, samples: Samples) -> Floats:
        """The first member's path [point, 2], cut where an angle wraps."""
        return wrapped(np.column_stack([samples[name][0] for name in self.names]), self.periodic)


def strokes(ax: Axes, **style: Any) -> LineCollection:
    """Add an empty collection of lines, whose segments are set later."""
    lines = LineCollection([], **style)
    ax.add_collection(lines, autolim=False)
    return lines


def dots(ax: Axes, colour: Any, size: float, **style: Any) -> Line2D:
    """Add an empty set of round markers, whose places are set later."""
    (line,) = ax.plot([], [], "o", color=colour, ms=size, scalex=False, scaley=False, **style)
    return line


def frame_states(
    ax: Axes, ds: xr.Dataset, names: Sequence[str], ranges: Mapping[str, Floats]
) -> None:
    """Set up `ax` as the plane of two states. An angle that goes far gets a whole turn."""
    system = ds.attrs["system"]
    for letter, axis, name in zip("xy", (ax.xaxis, ax.yaxis), names, strict=True):
        ends = np.array([ranges[name].min(), ranges[name].max()])
        span = ends + (np.ptp(ends) or 1) * np.array([-0.05, 0.05])
        turns = name in system["angles"] and np.abs(span).max() > 0.6 * math.pi
        ax.update({f"{letter}lim": (-math.pi, math.pi) if turns else span})
        label_axis(axis, name, system["units"].get(name, ""))
    ax.grid(linewidth=0.6)


class Body:
    """A subject's points in the plane of the picture, and the room that they need."""

    def __init__(self, subject: Subject, roams: bool = False) -> None:
        """`roams` leaves room for any other motion about the pivot."""
        points = subject.points
        system = subject.system
        everything = {f"{i}.{k}": x for i, point in enumerate(points) for k, x in enumerate(point)}
        ranges = subject.ranges(everything)
        self.end = min(subject.last, ranges.pop(CLOCK)[1] + 1)
        """When to end the scene: soon after the motion stops, if it does."""
        bounds = np.reshape(list(ranges.values()), (len(points), -1, 2))
        plane = two_axes(np.ptp(bounds, axis=(0, 2)).tolist())
        self.points = [(point[plane[0]], point[plane[1]]) for point in points]
        self.is_solid = bool(system.presentation.joints)
        self.parents = system.presentation.parents or range(-1, len(points) - 1)
        self.low = bounds[:, plane, 0].min(axis=0)
        self.high = bounds[:, plane, 1].max(axis=0)
        bobs = system.presentation.bobs
        self.masses = np.empty(0)
        if bobs:
            self.masses = BatchFunction(bobs)(subject.values).reshape(len(bobs), -1)[:, 0]
        has_pivot = self.is_solid and not system.walking
        if has_pivot:  # which is kept in view, and in the middle from left to right
            self.low = np.minimum(self.low, 0)
            self.high = np.maximum(self.high, 0)
            self.high[0] = max(self.high[0], -self.low[0])
            self.low[0] = -self.high[0]
        if roams and has_pivot:
            self.high = np.full(2, max(*-self.low, *self.high))
            pose = BatchFunction([*self.quantities.values(), *system.state_symbols])(subject.values)
            self.make_room_for(pose[: 2 * len(points), 0].reshape(-1, 2))

    @property
    def trail(self) -> float:
        """How long a trail should last. A lone point needs a long one to show anything."""
        return 0.6 if self.is_solid else 25.0

    @property
    def quantities(self) -> dict[str, Expr]:
        """The coordinates of the points, by name, for a motion to sample."""
        coordinates = {}
        for i, (x, y) in enumerate(self.points):
            coordinates[f"@{i}x"] = x
            coordinates[f"@{i}y"] = y
        return coordinates

    def places(self, samples: Samples, skip: int = 0) -> Floats:
        """The points' places as [member, sample, point, 2].

        The samples must hold `quantities`, after `skip` others.
        """
        table = samples.table[skip : skip + 2 * len(self.points)]
        return np.moveaxis(table, 0, -1).reshape(*table.shape[1:], -1, 2)

    def frame(self, ax: Axes, margin: float = 0.1) -> None:
        """Set the limits of `ax` to fit the motion, with equal scales if the body is solid."""
        middle = (self.low + self.high) / 2
        half = (self.high - self.low) / 2 + 1e-12
        if self.is_solid:
            room = np.array(ax.bbox.size)
            half = (half / room).max() * room
        low = middle - (1 + 2 * margin) * half
        high = middle + (1 + 2 * margin) * half
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        ax.set_axis_off()

    def make_room_for(self, pose: Floats) -> None:
        """Widen the bounds to hold the links of `pose`, stretched out in any direction."""
        parents = list(self.parents)
        with_pivot = np.vstack([pose, [0, 0]])  # last, since a parent of -1 is the pivot
        lengths = np.hypot(*(pose - with_pivot[parents]).T)
        depths = np.zeros(len(with_pivot))
        for _ in parents:
            depths[:-1] = lengths + depths[parents]
        self.high = np.fmax(self.high, depths.max())
        self.low = -self.high


class MovingBody:
    """A subject in motion: its body, and the trail of its tip."""

    def __init__(
        self, ax: Axes, keep: Keep, subject: Subject, every: float, colour: str, roams: bool
    ) -> None:
        subject = subject.with_an_arm()
        self.body = body = Body(subject, roams)
        self._span = body.trail
        self._colour = colour
        self._motion = subject.motion(body.quantities, every, self._span)
        body.frame(ax, 0.07)
        self._rig = Rig(ax, keep, body, colour, scale=0.85)
        self._trail = Trail(ax, keep, self._span / every, 2.5)

    def show(self, time: float) -> None:
        """Draw the body and its trail as they are at `time`."""
        self.places = self.body.places(self._motion.until(time, self._span))[0]
        self._rig.show(self.places[-1])
        self._trail.show(self.places[:, -1], self._colour, piece=2 if self.body.is_solid else 8)


class Rig:
    """Draws a body: point masses as bobs on wires, and anything else as rods with pins."""

    def __init__(
        self,
        ax: Axes,
        keep: Keep,
        body: Body,
        colour: str | None = None,
        scale: float = 1.0,
        alpha: float = 1.0,
    ) -> None:
        self._body = body
        count = len(body.points)
        scale *= min(1, (2.5 / count) ** 0.5, min(ax.bbox.size) / ax.figure.dpi / 5)
        hues = [colour or HUES[i % len(HUES)] for i in range(count)]
        is_wire = bool(len(body.masses)) or not body.is_solid
        if is_wire:
            self._links = strokes(ax, colors=[colour or DIM], lw=2.5 * scale)
            shares = body.masses / body.masses.max() if len(body.masses) else np.full(count, 0.1)
            sizes = 26 * shares ** (1 / 3) * scale
            colours = [*hues, DIM]
        else:
            self._links = strokes(ax, colors=hues, lw=15 * scale)
            sizes = np.full(count, 5.0 * scale)
            colours = [to_hex(ax.figure.get_facecolor())] * (count + 1)
        self._links.set(capstyle="round", zorder=3, alpha=alpha, visible=body.is_solid)
        has_pivot = body.is_solid and -1 in body.parents
        pivot_size = 7 * scale if has_pivot else 0
        areas = [*sizes**2, pivot_size**2]
        origins = [0] * (count + 1)
        self._dots = ax.scatter(origins, origins, areas, colours, lw=0, zorder=4, alpha=alpha)
        keep(self._links)
        keep(self._dots)

    def show(self, points: Floats) -> None:
        """Draw the pose whose points are [point, 2]."""
        with_pivot = np.vstack([points, [0, 0]])
        links = np.stack([with_pivot[list(self._body.parents)], points], axis=1)
        self._links.set_segments(list(links))
        self._dots.set_offsets(with_pivot)


class Trail:
    """A line that thins and fades towards its older end, over `length` points."""

    def __init__(
        self, ax: Axes, keep: Keep, length: float, width: float, glow: bool = False
    ) -> None:
        self._length = max(length, 1)
        self._width = width
        self._glow = glow
        self._paper = np.array(to_rgb(ax.figure.get_facecolor()))
        # Translucent pieces would show where they overlap, so those have square ends.
        self.lines = strokes(ax, capstyle="butt" if glow else "round", zorder=2)
        keep(self.lines)

    def show(self, points: Floats, colour: Any, alpha: float = 1.0, piece: int = 2) -> None:
        """Draw the trail through `points`, oldest first, in pieces of `piece` steps.

        `colour` is one for all, or [point, RGB]. A NaN breaks the line.
        """
        firsts = np.arange(len(points) - 1 - piece, -piece, -piece)[::-1]
        pieces = points[np.maximum(firsts[:, None] + np.arange(piece + 1), 0)]
        recency = np.clip(1 - (len(points) - 1 - firsts - piece) / self._length, 0, 1)
        rgb = np.array(to_rgb(colour)) if isinstance(colour, str) else colour[firsts + piece, :3]
        rgb = np.broadcast_to(rgb, (len(firsts), 3))
        strength = alpha * recency[:, None] ** 1.3
        if self._glow:
            faded = np.hstack([rgb, strength])
        else:
            faded = self._paper + strength * (rgb - self._paper)
        self.lines.set(
            segments=pieces, color=faded, linewidth=self._width * (0.15 + 0.85 * recency)
        )
