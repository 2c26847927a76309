"""The scene `cloud`: nearby starts that stretch and fold."""

import math
from dataclasses import replace

import numpy as np

from chaoskit.drawing.colour.spaces import from_oklch
from chaoskit.films.core.artists import StatePlane, dots, frame_states
from chaoskit.films.core.stage import GRAPH, Scene, Script, Stage
from chaoskit.golden import GOLDEN
from chaoskit.trace.expr import wrap_angles


class Cloud(Scene):
    """A disc of starts in the plane of two states. Each keeps the hue of its place in the disc."""

    _USUAL = 6000  # starts
    _RADIUS = 0.03  # as a share of each state's range
    _BANDS = 48  # sectors of the disc, each of one hue

    def __init__(self, stage: Stage, script: Script) -> None:
        subject = script.subject()
        count = script.fan or self._USUAL
        system = subject.system
        self._plane = plane = StatePlane(subject)
        states = plane.states
        ranges = subject.ranges(states)
        spans = [np.ptp(ranges[name]) or 1 for name in plane.names]
        radii = self._RADIUS * np.where(plane.periodic, np.minimum(spans, math.tau), spans)
        turn = np.arange(count) * (1 - GOLDEN) % 1 * math.tau  # as in a sunflower
        disc = np.sqrt((np.arange(count) + 0.5) / count) * [np.cos(turn), np.sin(turn)]
        values = {name: np.repeat(subject.values[name], count) for name in system.states}
        for name, radius, shifts in zip(plane.names, radii, disc, strict=True):
            values[name] += radius * shifts[np.argsort(turn)]
        ensemble = replace(subject, values=subject.values | values)
        self.first, self.last = ensemble.first, ensemble.last
        self._motion = ensemble.motion(states, script.frame_time)
        ax = stage.axes(stage.box, GRAPH, aspect=1 if all(plane.periodic) else None)
        frame_states(ax, script.ds, plane.names, ensemble.ranges(states))
        shares = (np.arange(self._BANDS) + 0.5) / self._BANDS
        cmap = script.look.cmap
        hues = cmap(shares) if cmap else from_oklch(0.76, 0.15, math.tau * shares)
        size = float(np.clip(170 / math.sqrt(count), 1, 8))
        self._bands = [stage.move(dots(ax, hue, size, mew=0)) for hue in hues]
        stage.add_clock(script)

    def show(self, time: float) -> None:
        samples = self._motion.until(time)
        points = np.column_stack([samples[name][:, -1] for name in self._plane.names])
        points = wrap_angles(points, self._plane.periodic)
        for band, its_points in zip(self._bands, np.array_split(points, self._BANDS), strict=True):
            band.set_data(*its_points.T)
