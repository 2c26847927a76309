"""The scene `walker`: down the ramp, with the camera on its hip."""

import math
from dataclasses import replace

import numpy as np
from matplotlib.colors import to_rgb

from chaoskit.cells.impacts import COUNT, counting
from chaoskit.drawing.pictures import stretch
from chaoskit.drawing.style import BACKGROUND
from chaoskit.errors import InputError
from chaoskit.films.core.artists import Body, Trail, dots, strokes
from chaoskit.films.core.stage import AMBER, SKY, Scene, Script, Stage
from chaoskit.replay.motion import CLOCK
from chaoskit.store.schema import Floats
from chaoskit.trace.expr import symbol

_TRAIL = 9.0
_MARKS_APART = 0.25
# For each range of hills: how fast it passes, how high it stands, and its colour.
_HILLS = ((0.12, 0.62, "#1b2440"), (0.3, 0.32, "#151b30"))


class Walker(Scene):
    """A walker on its ramp, with its footprints, before hills that pass by."""

    def __init__(self, stage: Stage, script: Script) -> None:
        subject = script.subject()
        if not subject.system.walking:
            raise InputError(f"{subject.system.name} is no walker. Try another --scene.")
        self._body = body = Body(subject)
        self.first, self.last = subject.first, body.end
        subject = replace(subject, system=counting(subject.system)[0])
        self._motion = subject.motion(
            body.quantities | {COUNT: symbol(COUNT)}, script.frame_time, _TRAIL
        )
        foot, _, hip = body.places(self._motion.until(self.first))[0, 0]
        self._leg = math.dist(foot, hip)
        slope = float(np.ravel(subject.values["gamma"])[0])
        cos, sin = math.cos(slope), math.sin(slope)
        self._tilt = np.array([[cos, -sin], [sin, cos]])

        ax = stage.axes(stage.box)
        _, _, width, height = stage.box
        across, up = np.array([width, height]) / min(width, height)
        view = -across, across, 0.5 - up, 0.5 + up
        dusk = np.linspace(to_rgb("#3a3558"), to_rgb(stage.theme.paper), 256)[:, None]
        if BACKGROUND not in script.look.colours:
            stretch(ax, dusk)
        self._ink = stage.theme.ink
        ax.set(xlim=view[:2], ylim=view[2:], autoscale_on=False)
        ax.set_axis_off()
        self._xs = np.linspace(-1.5 * across - 1, 1.5 * across + 1, 200)
        self._hills = [stage.move(ax.fill([], [], color=colour, lw=0)[0]) for *_, colour in _HILLS]
        ramp = np.array([[-99, 0], [99, 0], [99, -99], [-99, -99]]) @ self._tilt
        (ground,) = ax.fill(
            *ramp.T, facecolor="#232a3a", edgecolor=stage.theme.dim, lw=2, zorder=1.5
        )
        stage.move(ground)
        self._marks = stage.move(strokes(ax, colors="#3b4459", lw=2, zorder=1.6))
        self._prints = stage.move(ax.scatter([], [], 60, marker="o", lw=0, zorder=2))
        self._trail = Trail(ax, stage.move, _TRAIL / script.frame_time, 3, glow=True)
        self._legs = stage.move(strokes(ax, lw=13, capstyle="round", zorder=3))
        self._hip = stage.move(
            dots(ax, stage.theme.ink, 40, mec=stage.theme.paper, mew=2, zorder=4)
        )
        stage.add_clock(script)
        self._count = stage.write(0.35, height - 0.85, va="top", color=stage.theme.dim, size=16)
        stage.move(stage.write(0.35, 0.35, f"slope {slope:.4g} rad", color=stage.theme.dim))

    def show(self, time: float) -> None:
        samples = self._motion.until(time, _TRAIL)
        places = self._body.places(samples)[0] / self._leg
        counts = samples[COUNT][0].astype(int)
        camera = places[-1, 2, 0]  # the hip's place along the ramp
        steps = counts[-1]

        def seen(points: Floats) -> Floats:
            return np.asarray((points - [camera, 0]) @ self._tilt)

        for hill, (pace, rise, _) in zip(self._hills, _HILLS, strict=True):
            x = self._xs + pace * camera + 7 * rise
            ridge = rise + 0.13 * np.sin(1.7 * x) + 0.07 * np.sin(3.9 * x + 1)
            ridge += 0.02 * np.sin(9.1 * x)
            base = [(self._xs[-1], -99), (self._xs[0], -99)]
            hill.set_xy([*zip(self._xs, ridge, strict=True), *base])
        first_mark, last_mark = (self._xs[[0, -1]] + camera) // _MARKS_APART
        marks = np.arange(first_mark, last_mark) * _MARKS_APART
        self._marks.set_segments([seen(np.array([[x, -0.03], [x - 0.08, -0.13]])) for x in marks])

        # The legs swap names at each strike, but keep their colours.
        stance, swing, hip = seen(places[-1])
        legs = [[hip, stance], [hip, swing]]
        if steps % 2 == 0:
            legs.reverse()
        self._legs.set(segments=legs, color=[SKY, AMBER])
        numbers, firsts = np.unique(counts, return_index=True)
        colours = [SKY if number % 2 else AMBER for number in numbers]
        self._prints.set(offsets=seen(places[firsts, 0]), color=colours)
        self._trail.show(seen(places[:, 2]), self._ink, alpha=0.7)
        self._hip.set_data(*hip[:, None])
        fallen = samples[CLOCK][0, -1] < time - 1.5 * self._motion.every
        taken = "1 step" if steps == 1 else f"{steps} steps"
        self._count.set_text(f"{taken}, and a fall" if fallen else taken)
