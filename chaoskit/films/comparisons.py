"""Scenes that compare trajectories: `twins` and `fan`."""

import math
from dataclasses import replace

import numpy as np

from chaoskit.analyses.diverge.twins import distances, paired
from chaoskit.cells.convergence import full_precision
from chaoskit.drawing.labels import with_units
from chaoskit.drawing.paths import link_order
from chaoskit.films.core.artists import Body, Rig, Trail, dots, strokes
from chaoskit.films.core.stage import AMBER, SKY, Box, Scene, Script, Stage
from chaoskit.model.transforms import of_twin, twin
from chaoskit.numerals import spell
from chaoskit.replay.motion import CLOCK
from chaoskit.replay.subject import Subject

_TRAIL = 0.6
_SPLIT_COLOUR = "#ff6b8a"


class Twins(Scene):
    """Two nearby starts in motion, beside a graph of the distance between them."""

    _POINTS = 4000  # of the curve

    def __init__(self, stage: Stage, script: Script) -> None:
        settings = script.ds.attrs["settings"]
        alone = script.subject()
        system = alone.system
        if "offset" in settings:
            offset = float(np.ravel(script.ds.offset)[0])
            name = settings["perturb"]
            sample_dt = settings.get("sample_dt", 0.01)
        else:
            offset = 1e-6
            name = system.states[0]
            sample_dt = 0.01
            # Twins would part unseen during a transient, and by rounding in float32.
            finer = replace(alone.integrator, precision=full_precision(alone.integrator))
            alone = replace(alone, integrator=finer, first=0.0, last=alone.last - alone.first)
        values = paired(system, alone.values, name, offset)
        pair = replace(alone, system=twin(system), values=values)
        self._body = body = Body(alone, roams=True)
        self.first, self.last = alone.first, body.end
        primed = [f"{key}'" for key in body.quantities]
        of_the_twin = dict(
            zip(primed, of_twin(system, list(body.quantities.values())), strict=True)
        )
        self._motion = pair.motion(body.quantities | of_the_twin, script.every, _TRAIL)

        span = self.last - self.first
        curve = pair.motion(distances(system), max(sample_dt, span / self._POINTS), span)
        samples = curve.until(self.last, span)
        self._times = samples[CLOCK][0]
        self._gaps = np.maximum(samples["separation"][0], 1e-300)
        threshold = settings.get("threshold", 0.1)
        apart = self._gaps > threshold
        self._split = self._times[apart.argmax()] if apart.any() else math.inf

        picture, panel = stage.with_aside(0.5)
        ax = stage.axes(picture, (0, 0, 0, 0.3))
        body.frame(ax, 0.05)
        self._rigs = [Rig(ax, stage.move, body, AMBER), Rig(ax, stage.move, body, SKY, scale=0.68)]
        self._trails = [Trail(ax, stage.move, _TRAIL / script.every, width) for width in (5, 2.5)]
        self._add_graph(stage, panel, script.unit, abs(offset), threshold)
        stage.add_clock(script)

    def show(self, time: float) -> None:
        samples = self._motion.until(time, _TRAIL)
        for i, colour in enumerate((AMBER, SKY)):
            places = self._body.places(samples, skip=i * len(self._body.quantities))[0]
            self._rigs[i].show(places[-1])
            self._trails[i].show(places[:, -1], colour)
        count = max(1, int(np.searchsorted(self._times, time + 1e-9)))
        self._curve.set_data(self._times[:count], self._gaps[:count])
        for mark in self._marks:
            mark.set_visible(bool(time >= self._split))

    def _add_graph(
        self, stage: Stage, box: Box, unit: str, offset: float, threshold: float
    ) -> None:
        """The separation against time, with the marks that appear at the split."""
        _, _, width, height = box
        graph = stage.key(box, (1.15, 0.9, 0.4, 0.7), aspect=0.9 if height > width else None)
        least = max(self._gaps.min(), offset / 1e3) / 2
        graph.set(
            yscale="log", xlim=(self.first, self.last), xlabel=with_units("time", unit.strip())
        )
        graph.set(ylim=(least, 4 * max(self._gaps.max(), threshold)))
        graph.set_ylabel("separation (m)" if self._body.is_solid else "separation")
        graph.set_title(f"Released {spell(offset)} apart", color=stage.theme.dim, size=15, pad=12)
        graph.grid(color=stage.theme.faint, linewidth=0.6)
        graph.axhline(threshold, color=stage.theme.dim, linewidth=1, linestyle=":")
        (curve,) = graph.plot([], [], color=stage.theme.ink, lw=2, marker="o", markevery=[-1])
        self._curve = stage.move(curve)

        at = min(self._split, self.last)
        is_late = at > (self.first + self.last) / 2
        line = graph.axvline(at, color=_SPLIT_COLOUR, linewidth=1.5)
        note = graph.annotate(
            f"split at {at:.4g}{unit}",
            (at, least),
            (-8 if is_late else 8, 10),
            textcoords="offset points",
            color=_SPLIT_COLOUR,
            ha="right" if is_late else "left",
        )
        self._marks = [stage.move(line), stage.move(note)]


class Fan(Scene):
    """Many starts in motion at once, each in its own hue."""

    # A result that has one start is fanned out into so many, over this range of its first state.
    _USUAL = 16
    _SPREAD = 0.06
    _MOST_ARMS = 400
    _BANDS = 64

    def __init__(self, stage: Stage, script: Script) -> None:
        ensemble = script.ensemble()
        if script.fan or ensemble.members == 1:
            ensemble = _fanned(ensemble.member(0), script.fan or self._USUAL, self._SPREAD)
        self._body = body = Body(ensemble, roams=True)
        self.first, self.last = ensemble.first, body.end
        count = ensemble.members
        self._motion = ensemble.motion(body.quantities, script.frame_time)
        ax = stage.axes(stage.box)
        body.frame(ax, 0.025)
        self._drawn = np.unique(np.linspace(0, count - 1, self._MOST_ARMS).round().astype(int))
        scale = script.look.colour_map("turbo")
        hues = scale(np.linspace(0.08, 0.95, count))
        crowding = np.interp(math.log10(count), [1.2, 2.8], [0, 1])
        width = 3 - 2 * crowding
        alpha = 0.9 - 0.68 * crowding
        self._arms = strokes(ax, colors=hues[self._drawn], lw=width, alpha=alpha, capstyle="round")
        stage.move(self._arms).set_visible(body.is_solid)
        # Markers of one colour are stamped, which is many times faster than a scatter plot.
        self._bands = np.array_split(np.arange(count), min(count, self._BANDS))
        size = float(np.clip(45 / count**0.36, 2.2, 14))
        self._tips = [stage.move(dots(ax, hues[band[0]], size, mew=0)) for band in self._bands]
        stage.add_clock(script)
        starts = [ensemble.values[name] for name in ensemble.system.states]
        existing = np.isfinite(starts).all(axis=0).sum()
        what = "pendulums" if ensemble.system.mechanics.barriers else "starts"
        stage.write(0.35, 0.35, f"{existing:,} {what}", color=stage.theme.dim)

    def show(self, time: float) -> None:
        places = self._body.places(self._motion.until(time))[:, -1]
        ends = np.broadcast_to([[0, 0], [np.nan, np.nan]], (len(self._drawn), 2, 2))
        poses = np.concatenate([places[self._drawn], ends], axis=1)
        self._arms.set_segments(list(poses[:, link_order(self._body.parents)]))
        for tips, band in zip(self._tips, self._bands, strict=True):
            tips.set_data(*places[band, -1].T)


def _fanned(subject: Subject, count: int, spread: float) -> Subject:
    """`count` copies of one start, with their first state spread evenly over a range."""
    states = subject.system.states
    values = {name: np.repeat(subject.values[name], count) for name in states}
    values[states[0]] += np.linspace(-0.5, 0.5, count) * spread
    return replace(subject, values=subject.values | values)
