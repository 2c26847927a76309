"""The scene `orbit`: a periodic orbit, beside a neighbour that may leave it."""

import math
from dataclasses import replace

import numpy as np

from chaoskit.cells.drive import Drive
from chaoskit.engine.devices import CPU
from chaoskit.errors import InputError
from chaoskit.films.core.artists import Body, Rig, StatePlane, Trail, dots, frame_states
from chaoskit.films.core.stage import AMBER, GRAPH, SKY, Scene, Script, Stage


class Orbit(Scene):
    """A periodic orbit and a start near it.

    The orbit's one period is replayed, since rounding would lead a longer run off the orbit too.
    """

    _OFFSET = 1e-3  # of the neighbour, as a share of the first state's range
    _MOST_PERIODS = 12
    _TRAIL = 1.5  # periods

    def __init__(self, stage: Stage, script: Script) -> None:
        facts = script.ds.attrs
        if "multipliers" not in facts or "point" not in facts:
            raise InputError("The scene orbit needs a periodic orbit, as from `chaoskit orbit`.")
        subject = script.subject()
        system = subject.system
        self._plane = StatePlane(subject)
        self._period = facts["period"]
        drive = Drive.of(system, subject.values, CPU)
        if drive.is_on:  # then that period counts those of the drive
            self._period *= drive.period_at(subject.values)
        growth = math.log(max(math.hypot(*pair) for pair in facts["multipliers"]))
        periods = min(self._MOST_PERIODS, 1.5 + math.log(1 / self._OFFSET) / max(growth, 1e-9))
        subject = replace(script, t_max=script.t_max or periods * self._period).subject()
        self.first, self.last = subject.first, subject.last
        once = replace(subject, last=self._period)
        states = self._plane.states
        orbit_ranges = once.ranges(states)
        name = self._plane.names[0]
        shift = self._OFFSET * (np.ptp(orbit_ranges[name]) or 1)
        neighbour = replace(subject, values=subject.values | {name: subject.values[name] + shift})
        self._body = body = Body(neighbour, roams=True)
        self._span = self._TRAIL * self._period
        self._orbit = once.motion(body.quantities | states, script.every, self._period)
        self._neighbour = neighbour.motion(body.quantities | states, script.every, self._span)

        panel, picture = stage.split(0.58) if body.is_solid else (stage.box, None)
        ax = stage.axes(panel, GRAPH, aspect=1 if picture else None)
        neighbour_ranges = neighbour.ranges(states)
        ranges = {n: np.concatenate([orbit_ranges[n], neighbour_ranges[n]]) for n in states}
        frame_states(ax, script.ds, self._plane.names, ranges)
        whole_orbit = self._plane.line(self._orbit.until(self._period, self._period))
        ax.plot(*whole_orbit.T, color=AMBER, lw=3.5)
        self._trail = Trail(ax, stage.move, self._span / script.every, 2.2, glow=True)
        self._dots = [
            stage.move(dots(ax, AMBER, 15, zorder=3)),
            stage.move(dots(ax, SKY, 9, zorder=3)),
        ]
        ax.set_title(
            f"{facts['stability'].capitalize()} orbit; neighbour at {shift:.1g}",
            color=stage.theme.dim,
            size=15,
            pad=12,
            loc="right",
        )
        self._rigs = []
        if picture:
            side = stage.axes(picture)
            body.frame(side)
            self._rigs = [
                Rig(side, stage.move, body, AMBER),
                Rig(side, stage.move, body, SKY, 0.68),
            ]
        stage.add_clock(script)

    def show(self, time: float) -> None:
        orbit = self._orbit.until(time % self._period)
        neighbour = self._neighbour.until(time, self._span)
        both = orbit, neighbour
        self._trail.show(self._plane.line(neighbour), SKY, piece=6)
        for samples, dot in zip(both, self._dots, strict=True):
            dot.set_data(*self._plane.line(samples)[-1:].T)
        for samples, rig in zip(both, self._rigs, strict=False):
            rig.show(self._body.places(samples)[0, -1])
