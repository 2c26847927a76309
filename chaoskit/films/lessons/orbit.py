"""The scene `orbit`: a periodic orbit, beside a neighbour that may leave it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from chaoskit.cells.drive import Drive
from chaoskit.drawing.paths import wrapped
from chaoskit.errors import InputError
from chaoskit.films.core.artists import Body, Rig, Trail, frame_states
from chaoskit.films.core.stage import AMBER, GRAPH, SKY, Scene, Script, Stage
from chaoskit.store.schema import Floats
from chaoskit.trace.expr import symbol


class Orbit(Scene):
    """One period is played again and again, since rounding would lead a longer run off too."""

    _OFFSET, _MOST_PERIODS, _TRAIL = 1e-3, 12, 1.5

    def __init__(self, stage: Stage, script: Script) -> None:
        if "multipliers" not in (facts := script.ds.attrs) or "point" not in facts:
            raise InputError("The scene orbit needs a periodic orbit, as from `chaoskit orbit`.")
        subject = script.subject()
        system, self._names = subject.system, subject.plane
        drive = Drive.of(system, subject.values)
        self._period = facts["period"] * (drive.period_at(subject.values) if drive.is_on else 1)
        growth = math.log(max(math.hypot(*pair) for pair in facts["multipliers"]))
        periods = min(self._MOST_PERIODS, 1.5 + math.log(1 / self._OFFSET) / max(growth, 1e-9))
        subject = replace(script, t_max=script.t_max or periods * self._period).subject()
        once, states = replace(subject, last=self._period), {n: symbol(n) for n in self._names}
        self.first, self.last = subject.first, subject.last
        name, shift = (
            self._names[0],
            self._OFFSET * (np.ptp(once.ranges(states)[self._names[0]]) or 1),
        )
        other = replace(subject, values=subject.values | {name: subject.values[name] + shift})
        self._body = body = Body(other, roams=True)
        self._periodic, self._span = (
            [n in system.angles for n in self._names],
            self._TRAIL * self._period,
        )
        self._own = once.motion(body.quantities | states, script.every, self._period)
        self._other = other.motion(body.quantities | states, script.every, self._span)

        panel, picture = stage.split(0.58) if body.is_solid else (stage.box, None)
        ax = stage.axes(panel, GRAPH, aspect=1 if picture else None)
        both = [each.ranges(states) for each in (once, other)]
        frame_states(
            ax, script.ds, self._names, {n: np.concatenate([x[n] for x in both]) for n in states}
        )
        ax.plot(*self._line(self._own.until(self._period, self._period)).T, color=AMBER, lw=3.5)
        self._trail = Trail(ax, stage.move, self._span / script.every, 2.2, glow=True)
        self._dots = [_dot(stage, ax, AMBER, 15), _dot(stage, ax, SKY, 9)]
        ax.set_title(
            f"{facts['stability'].capitalize()} orbit; neighbour at {shift:.1g}",
            color=stage.theme.dim,
            size=15,
            pad=12,
            loc="right",
        )
        self._rigs = []
        if picture:
            body.frame(side := stage.axes(picture))
            self._rigs = [
                Rig(side, stage.move, body, AMBER),
                Rig(side, stage.move, body, SKY, 0.68),
            ]
        stage.add_clock(script)

    def show(self, time: float) -> None:
        both = self._own.until(time % self._period), self._other.until(time, self._span)
        self._trail.show(self._line(both[1]), SKY, piece=6)
        for samples, dot in zip(both, self._dots, strict=True):
            dot.set_data(*self._line(samples)[-1:].T)
        for samples, rig in zip(both, self._rigs, strict=False):
            rig.show(self._body.places(samples)[0, -1])

    def _line(self, samples: Any) -> Floats:
        return wrapped(np.column_stack([samples[name][0] for name in self._names]), self._periodic)


def _dot(stage: Stage, ax: Axes, colour: str, size: float) -> Any:
    return stage.move(
        ax.plot([], [], "o", color=colour, ms=size, zorder=3, scalex=False, scaley=False)[0]
    )
