"""Scenes that compare trajectories: `twins` and `fan`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.analyses.diverge.twins import distances, paired
from chaoskit.cells.convergence import full_precision
from chaoskit.drawing.labels import with_units
from chaoskit.drawing.paths import link_order
from chaoskit.films.core.artists import Body, Rig, Trail, strokes
from chaoskit.films.core.stage import AMBER, SKY, Scene, Script, Stage
from chaoskit.model.transforms import of_twin, twin
from chaoskit.numerals import spell
from chaoskit.replay.motion import CLOCK

_TRAIL = 0.6


class Twins(Scene):
    _POINTS = 4000  # of the curve

    def __init__(self, stage: Stage, script: Script) -> None:
        alone, settings, ds = script.subject(), script.ds.attrs["settings"], script.ds
        system, has_twins = alone.system, "offset" in settings
        if not has_twins:  # they would part unseen in a transient, and by rounding in float32
            finer = replace(alone.integrator, precision=full_precision(alone.integrator))
            alone = replace(alone, integrator=finer, first=0.0, last=alone.last - alone.first)
        offset = float(np.ravel(ds.offset)[0]) if has_twins else 1e-6
        name = settings["perturb"] if has_twins else system.states[0]
        pair = replace(
            alone, system=twin(system), values=paired(system, alone.values, name, offset)
        )
        self._body = body = Body(alone, roams=True)
        self.first, self.last = alone.first, body.end
        own = body.quantities
        other = dict(
            zip((f"{key}'" for key in own), of_twin(system, list(own.values())), strict=True)
        )
        self._motion = pair.motion(own | other, script.every, _TRAIL)

        threshold = settings.get("threshold", 0.1)
        every = max(
            settings.get("sample_dt", 0.01) if has_twins else 0.01,
            (self.last - self.first) / self._POINTS,
        )
        curve = pair.motion(distances(system), every, self.last - self.first)
        samples = curve.until(self.last, self.last - self.first)
        self._times, self._gaps = samples[CLOCK][0], np.maximum(samples["separation"][0], 1e-300)
        apart = self._gaps > threshold
        self._split = self._times[apart.argmax()] if apart.any() else math.inf

        picture, panel = stage.with_aside(0.5)
        body.frame(ax := stage.axes(picture, (0, 0, 0, 0.3)), 0.05)
        self._rigs = [Rig(ax, stage.move, body, AMBER), Rig(ax, stage.move, body, SKY, scale=0.68)]
        self._trails = [Trail(ax, stage.move, _TRAIL / script.every, width) for width in (5, 2.5)]
        graph = stage.key(panel, (1.15, 0.9, 0.4, 0.7), aspect=0.9 if panel[3] > panel[2] else None)
        least = max(self._gaps.min(), abs(offset) / 1e3) / 2
        graph.set(
            yscale="log",
            xlim=(self.first, self.last),
            xlabel=with_units("time", script.unit.strip()),
        )
        graph.set(ylim=(least, 4 * max(self._gaps.max(), threshold)))
        graph.set_ylabel("separation (m)" if body.is_solid else "separation")
        graph.set_title(
            f"Released {spell(abs(offset))} apart", color=stage.theme.dim, size=15, pad=12
        )
        graph.grid(color=stage.theme.faint, linewidth=0.6)
        graph.axhline(threshold, color=stage.theme.dim, linewidth=1, linestyle=":")
        self._curve = stage.move(
            graph.plot([], [], color=stage.theme.ink, lw=2, marker="o", markevery=[-1])[0]
        )
        at = min(self._split, self.last)
        late = at > (self.first + self.last) / 2
        words: dict[str, Any] = {
            "color": "#ff6b8a",
            "ha": "right" if late else "left",
            "textcoords": "offset points",
        }
        self._marks = [
            stage.move(graph.axvline(at, color="#ff6b8a", linewidth=1.5)),
            stage.move(
                graph.annotate(
                    f"split at {at:.4g}{script.unit}", (at, least), (-8 if late else 8, 10), **words
                )
            ),
        ]
        stage.add_clock(script)

    def show(self, time: float) -> None:
        samples = self._motion.until(time, _TRAIL)
        for i, (rig, trail, colour) in enumerate(
            zip(self._rigs, self._trails, (AMBER, SKY), strict=True)
        ):
            places = self._body.places(samples, i * len(self._body.quantities))[0]
            rig.show(places[-1])
            trail.show(places[:, -1], colour)
        count = max(1, int(np.searchsorted(self._times, time + 1e-9)))
        self._curve.set_data(self._times[:count], self._gaps[:count])
        for mark in self._marks:
            mark.set_visible(bool(time >= self._split))


class Fan(Scene):
    _USUAL, _SPREAD = 16, 0.06  # of the starts, if the result has only one
    _MOST_ARMS = 400
    _BANDS = 64

    def __init__(self, stage: Stage, script: Script) -> None:
        crowd = script.crowd()
        if script.fan or crowd.members == 1:
            crowd, count, name = crowd.member(0), script.fan or self._USUAL, crowd.system.states[0]
            values = {s: np.repeat(crowd.values[s], count) for s in crowd.system.states}
            values[name] += np.linspace(-0.5, 0.5, count) * self._SPREAD
            crowd = replace(crowd, values=crowd.values | values)
        self._body = body = Body(crowd, roams=True)
        self.first, self.last, count = crowd.first, body.end, crowd.members
        self._motion = crowd.motion(body.quantities, script.frame_time)
        body.frame(ax := stage.axes(stage.box), 0.025)
        self._drawn = np.unique(np.linspace(0, count - 1, self._MOST_ARMS).round().astype(int))
        scale = script.look.colour_map("turbo")
        hues = scale(np.linspace(0.08, 0.95, count))
        crowding = np.interp(math.log10(count), [1.2, 2.8], [0, 1])
        width, alpha = 3 - 2 * crowding, 0.9 - 0.68 * crowding
        self._arms = strokes(ax, colors=hues[self._drawn], lw=width, alpha=alpha, capstyle="round")
        stage.move(self._arms).set_visible(body.is_solid)
        # Markers of one colour are stamped, which is many times faster than a scatter plot.
        self._bands = np.array_split(np.arange(count), min(count, self._BANDS))
        style: dict[str, Any] = {
            "marker": "o",
            "ls": "",
            "mew": 0,
            "ms": float(np.clip(45 / count**0.36, 2.2, 14)),
        }
        self._tips = [
            stage.move(ax.plot([], [], color=hues[band[0]], scalex=False, scaley=False, **style)[0])
            for band in self._bands
        ]
        stage.add_clock(script)
        existing = np.isfinite([crowd.values[s] for s in crowd.system.states]).all(axis=0).sum()
        what = "pendulums" if crowd.system.mechanics.barriers else "starts"
        stage.write(0.35, 0.35, f"{existing:,} {what}", color=stage.theme.dim)

    def show(self, time: float) -> None:
        places = self._body.places(self._motion.until(time))[:, -1]
        ends = np.broadcast_to([[0, 0], [np.nan, np.nan]], (len(self._drawn), 2, 2))
        poses = np.concatenate([places[self._drawn], ends], axis=1)
        self._arms.set_segments(list(poses[:, link_order(self._body.parents)]))
        for tips, band in zip(self._tips, self._bands, strict=True):
            tips.set_data(*places[band, -1].T)
