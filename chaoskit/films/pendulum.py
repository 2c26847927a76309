"""Scenes of one trajectory: `arms`, `ink` and `phase`."""

import math

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize

from chaoskit.drawing.labels import typeset, with_minus_signs
from chaoskit.errors import InputError
from chaoskit.films.core.artists import Body, Rig, StatePlane, Trail, dots, frame_states, strokes
from chaoskit.films.core.stage import GRAPH, HUES, Box, Scene, Script, Stage
from chaoskit.trace.expr import symbol
from chaoskit.trace.linalg import norm

_MOST_ROWS = 6
_SPEEDS = LinearSegmentedColormap.from_list(
    "speeds", ["#3f6bff", "#22d3d0", "#b6f05a", "#ffc23d", "#ff4f7b"]
)


class Arms(Scene):
    """A mechanism in motion, beside each joint's value and a meter of its acceleration."""

    _TRAIL = 0.7

    def __init__(self, stage: Stage, script: Script) -> None:
        subject = script.subject()
        system = subject.system
        if not system.presentation.joints:
            raise InputError(f"{system.name} has no arms to draw. Try --scene phase or ink.")
        self._body = body = Body(subject)
        self.first, self.last = subject.first, body.end
        self._names = list(system.mechanics.velocities)[:_MOST_ROWS]
        self._units = [system.presentation.units.get(name, "") for name in self._names]
        accelerations = {f"@{n}": system.rhs[system.mechanics.velocities[n]] for n in self._names}
        ranges = subject.ranges(accelerations)
        self._most = max(np.abs(ranges[name]).max() for name in accelerations) or 1
        shown = body.quantities | {name: symbol(name) for name in self._names} | accelerations
        self._motion = subject.motion(shown, script.every, self._TRAIL)

        picture, panel = stage.with_aside(0.66)
        ax = stage.axes(picture, (0, 0, 0, 0.3))
        body.frame(ax, 0.06)
        self._rig = Rig(ax, stage.move, body)
        stage.add_clock(script)
        self._trail = Trail(ax, stage.move, self._TRAIL / script.every, 4)

        # Each meter has the hue of its link. A pendulum's link ends at the point of its number,
        # and a robot's at the first point that hangs from that one.
        ends = list(range(len(self._names)))
        if system.presentation.parents:
            ends = [[*body.parents, joint].index(joint) for joint in ends]
        hues = [HUES[end % len(HUES)] for end in ends]
        self._add_meters(stage, panel, hues, has_seconds=bool(script.unit))

    def _add_meters(self, stage: Stage, panel: Box, hues: list[str], has_seconds: bool) -> None:
        rows = len(self._names)
        spare = max(0.0, panel[3] - 1.3 - 1.1 * rows) / 2
        meters = stage.key(panel, (0.35, 0.95 + spare, 0.5, 0.2 + spare))
        all_turn = set(self._units) == {"rad"}
        what = "angular acceleration" if all_turn else "acceleration"
        if has_seconds:
            what += " (rad/s²)" if all_turn else " (rad/s² or m/s²)"
        meters.set(xlim=(-self._most, self._most), ylim=(rows - 0.6, -0.75), yticks=[])
        meters.set_xlabel(what)
        meters.locator_params(axis="x", nbins=4, symmetric=True)
        meters.spines[["left", "right", "top"]].set_visible(False)
        size = min(20, 26 * meters.bbox.height / stage.figure.dpi / rows)
        meters.hlines(range(rows), -self._most, self._most, stage.theme.faint, lw=size * 0.8)
        self._bars = stage.move(strokes(meters, colors=hues, lw=size * 0.8))
        for i, (name, hue) in enumerate(zip(self._names, hues, strict=True)):
            label = typeset(name[:28])
            fitting = size if label.startswith("$") else min(size, 260 / len(label))
            meters.text(-self._most, i - 0.24, label, color=hue, size=fitting)
        style = {"ha": "right", "family": "monospace", "size": size}
        self._values = [
            stage.move(meters.text(self._most, i - 0.24, "", style)) for i in range(rows)
        ]

    def show(self, time: float) -> None:
        samples = self._motion.until(time, self._TRAIL)
        places = self._body.places(samples)[0]
        self._rig.show(places[-1])
        self._trail.show(places[:, -1], HUES[(places.shape[1] - 1) % len(HUES)])
        accelerations = (samples[f"@{name}"][0, -1] for name in self._names)
        self._bars.set_segments(
            [[(0, i), (acceleration, i)] for i, acceleration in enumerate(accelerations)]
        )
        for text, name, unit in zip(self._values, self._names, self._units, strict=True):
            value = samples[name][0, -1]
            if unit == "rad":
                reading = f"{(math.degrees(value) + 180) % 360 - 180:+.1f}°"
            else:
                reading = f"{value:+.3f} {unit}"
            text.set_text(with_minus_signs(reading))


class Ink(Scene):
    """The long trail of a tip, coloured by its speed."""

    _TRAIL = 12.0

    def __init__(self, stage: Stage, script: Script) -> None:
        subject = script.subject()
        self._body = body = Body(subject)
        self.first, self.last = subject.first, body.end
        speed = {"@speed": norm(subject.system.rates(subject.points[-1]))}
        scale = Normalize(0, 0.9 * subject.ranges(speed)["@speed"][1] or 1)
        self._hues = ScalarMappable(scale, script.look.cmap or _SPEEDS)
        self._motion = subject.motion(body.quantities | speed, script.every, self._TRAIL)
        ax = stage.axes(stage.box)
        body.frame(ax, 0.04)
        self._trail = Trail(ax, stage.move, self._TRAIL / script.every, 5)
        self._rig = Rig(ax, stage.move, body, stage.theme.ink, scale=0.4, alpha=0.55)
        key = stage.key((0.4, 0.55, 1.7, 0.07))
        bar = stage.figure.colorbar(self._hues, key, orientation="horizontal")
        title = "speed (m/s)" if body.is_solid and script.unit else "speed"
        bar.ax.set_title(title, size=11, color=stage.theme.dim, loc="left")
        bar.ax.tick_params(labelsize=10, length=0)

    def show(self, time: float) -> None:
        samples = self._motion.until(time, self._TRAIL)
        places = self._body.places(samples)[0]
        self._trail.show(places[:, -1], self._hues.to_rgba(samples["@speed"][0]), piece=3)
        self._rig.show(places[-1])


class Phase(Scene):
    """A trajectory in the plane of two states, beside its mechanism if it has one."""

    _TRAIL = 25.0

    def __init__(self, stage: Stage, script: Script) -> None:
        subject = script.subject()
        self._plane = StatePlane(subject)
        states = self._plane.states
        self._body = body = Body(subject)
        self.first, self.last = subject.first, body.end
        self._motion = subject.motion(body.quantities | states, script.every, self._TRAIL)
        ranges = subject.ranges(states)

        panel, picture = stage.split(0.62) if body.is_solid else (stage.box, None)
        ax = stage.axes(panel, GRAPH, aspect=1 if picture else None)
        frame_states(ax, script.ds, self._plane.names, ranges)
        self._trail = Trail(ax, stage.move, self._TRAIL / script.every, 2.6)
        self._dot = stage.move(dots(ax, stage.theme.ink, 8, zorder=3))
        self._hues = script.look.cmap or _SPEEDS
        stage.add_clock(script)
        self._every = script.every
        self._rig: Rig | None = None
        if picture:
            side = stage.axes(picture)
            body.frame(side)
            self._rig = Rig(side, stage.move, body, scale=0.7)

    def show(self, time: float) -> None:
        samples = self._motion.until(time, self._TRAIL)
        line = self._plane.line(samples)
        ages = np.arange(len(line))[::-1] * self._every / self._TRAIL
        self._trail.show(line, self._hues(np.clip(1 - 1.5 * ages, 0, 1)), piece=8)
        self._dot.set_data(*line[-1:].T)
        if self._rig:
            self._rig.show(self._body.places(samples)[0, -1])
