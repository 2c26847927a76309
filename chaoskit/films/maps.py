"""Scenes of a map: `map` fills it in as time passes, and `zoom` dives into it."""

import math
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from PIL import Image

from chaoskit.drawing.labels import typeset, with_minus_signs
from chaoskit.errors import InputError, warn
from chaoskit.films.core.screen import Screen
from chaoskit.films.core.stage import Scene, Script, Stage
from chaoskit.numerals import spell
from chaoskit.options.pictures import ZOOM_FACTOR
from chaoskit.replay.viewport import MapSource, View, Window
from chaoskit.runs.threads import CPU_COUNT, Threads
from chaoskit.status import Status
from chaoskit.store.contents import holds, thinned

_WAITING, _NEVER = "#1a1e2b", "#232838"


class Filling(Scene):
    """A flip map in which each cell takes its colour at the moment that it flips."""

    _GLOW = 0.12  # seconds for which a cell that has just flipped stays bright
    plays_in_order = False

    def __init__(self, stage: Stage, script: Script) -> None:
        ds = script.ds
        if not holds(ds, "flip_time"):
            raise InputError("The scene map needs flip times, as from `chaoskit fliptime`.")
        self._screen = screen = Screen(stage, script, (1.15, 0.9))
        screen.label()
        sides = zip(ds.status.dims, screen.size[::-1], strict=True)
        # Two cells to a pixel are enough.
        ds = thinned(ds, {dim: 2 * pixels for dim, pixels in sides}).load()
        known = ds.attrs["settings"]["t_max"]
        self.first, self.last = 0.0, script.t_max or known
        if self.last > known:
            raise InputError(f"This map ends at {spell(known)} s: run fliptime with more --t-max.")
        self._times = ds.flip_time.to_numpy().astype(np.float32)
        status = ds.status.to_numpy()
        self._answered = max(1, np.count_nonzero(~np.isnan(self._times)))
        self._colours = screen.colouring.paint(ds)
        self._before = self._colours.copy()
        asked = script.look.colours
        for codes, colour in (
            ((Status.EVENT, Status.HORIZON), asked.get("no_flip", _WAITING)),
            (Status.CANNOT_FLIP, asked.get("cannot_flip", _NEVER)),
        ):
            self._before[np.isin(status, codes)] = np.multiply(255, to_rgb(colour)).round()
        stage.add_clock(script)
        self._share = stage.write(
            0.35, stage.box[3] - 0.8, va="top", color=stage.theme.dim, size=14
        )
        assert screen.key is not None
        level = screen.key.axhline(screen.key.get_ylim()[0], color=stage.theme.ink, lw=3)
        self._level = stage.move(level)

    def show(self, time: float) -> None:
        flipped = self._times <= time
        pixels = self._before.copy()
        np.copyto(pixels, self._colours, where=flipped[..., None])
        fresh = flipped & (self._times > time - self._GLOW) & (time < self.last - self._GLOW)
        glow = 0.75 * (1 - (time - self._times[fresh]) / self._GLOW)[:, None]
        pixels[fresh] = pixels[fresh] + glow * (255 - pixels[fresh])
        coarse = pixels.shape[1] < self._screen.size[0] / 2
        method = Image.Resampling.NEAREST if coarse else Image.Resampling.BILINEAR
        self._screen.show(Image.fromarray(pixels).resize(self._screen.size, method))
        self._share.set_text(f"{flipped.sum() / self._answered:.0%} have flipped")
        self._level.set_ydata([time, time])


class Zoom(Scene):
    """A dive into a map.

    A key frame is computed each time the scale doubles. Between two, the finer one fades in.
    """

    _SECONDS = 10.0
    _IN_PASSING = 0.7  # cells to a pixel, in the pictures between the first and the last
    frames_per_part = 25
    plays_in_order = False

    def __init__(self, stage: Stage, script: Script) -> None:
        self._source = source = MapSource.of(script.ds, script.device)
        self._screen = screen = Screen(stage, script, (0.3, 0.3), listing=script.ds)
        screen.ax.set(xticks=[], yticks=[])
        self.first, self.last = 0.0, script.t_max or self._SECONDS
        self._home = np.array([source.home.x, source.home.y])
        self._depth = math.log2(script.factor or ZOOM_FACTOR)
        self._threads = Threads(CPU_COUNT, show_progress=False)
        self._to = np.array(script.to) if script.to else self._choose_target()
        if ((self._to < self._home[:, 0]) | (self._to > self._home[:, 1])).any():
            (left, right), (low, high) = self._home
            raise InputError(
                f"--to must lie on the map: {left:g} to {right:g}, and {low:g} to {high:g}."
            )
        if not source.resolves(Window(*map(tuple, self._view(self._depth))), screen.size[::-1]):
            raise InputError(f"That zoom is too deep for {source.precision.dtype}: lower --factor.")
        self._key_frames: dict[int, tuple[np.ndarray, Image.Image]] = {}
        self._has_warned = False
        self._scale = stage.heading()
        self._write_target(stage)

    def show(self, time: float) -> None:
        depth = self._depth * min(time / self.last, 1)
        level = math.floor(depth)
        view = self._view(depth)
        self._key_frames = {
            k: key for k, key in self._key_frames.items() if k in (level, level + 1)
        }
        picture, _ = self._crop_key_frame(level, view)
        if depth > level:
            finer, box = self._crop_key_frame(level + 1, view)
            share = (depth - level) / min(1, self._depth - level)
            picture.paste(Image.blend(picture.crop(box), finer, share), box)
        self._screen.show(picture)
        self._scale.set_text(f"× {_magnification(depth)}")

    def _write_target(self, stage: Stage) -> None:
        """Under the heading if the map leaves room there, or else at the top right."""
        coordinates = zip(self._source.names, self._to, strict=True)
        text = with_minus_signs("\n".join(f"{typeset(name)} = {x:.8g}" for name, x in coordinates))
        _, _, width, height = stage.box
        style: dict[str, Any] = {"color": stage.theme.dim, "size": 14, "va": "top"}
        if self._screen.ax.bbox.x0 / stage.figure.dpi > 2.5:
            stage.write(0.35, height - 0.85, text, ha="left", **style)
        else:
            stage.write(width - 0.35, height - 0.3, text, ha="right", **style)

    def _view(self, depth: float) -> np.ndarray:
        """The ranges in view after `depth` doublings, as [axis, end].

        The target drifts to the middle, and each view lies within the last.
        """
        middle = self._home.mean(axis=1)
        half = np.diff(self._home) / 2 * 2**-depth
        centre = self._to + (middle - self._to) * 2**-depth * self._lag(depth)
        return np.asarray(centre[:, None] + half * [-1, 1])

    def _lag(self, depth: float) -> np.ndarray:
        """The share of the target's first offset from the middle of the picture that is left."""
        off = np.abs(self._home.mean(axis=1) - self._to) / (np.diff(self._home)[:, 0] / 2) + 1e-12
        return np.asarray(np.maximum(0, 1 - (1 - off) * (2**depth - 1) / 2 / off))

    def _crop_key_frame(self, level: int, view: np.ndarray) -> tuple[Image.Image, Any]:
        """The part of `view` that a level's key frame covers, and its box in pixels."""
        size = np.array(self._screen.size)[:, None]
        if level not in self._key_frames:
            key_view = self._view(min(level, self._depth))
            resolution = self._IN_PASSING if 0 < level < self._depth else 1
            columns, rows = (size[:, 0] * resolution).astype(int).tolist()
            self._key_frames[level] = key_view, self._compute(key_view, (rows, columns))
        key_view, picture = self._key_frames[level]
        edges = (key_view - view[:, :1]) / np.diff(view) * size
        box = np.clip(np.round(edges), 0, size).astype(int)
        cells = np.array(picture.size)[:, None]
        source = np.clip((box - edges[:, :1]) / np.diff(edges), 0, 1) * cells
        part = picture.resize(
            np.diff(box)[:, 0].tolist(), Image.Resampling.BICUBIC, tuple(source.T.flat)
        )
        return part, tuple(box.T.ravel().tolist())

    def _compute(self, view: np.ndarray, shape: tuple[int, int]) -> Image.Image:
        analysis = self._source.analysis(Window(*map(tuple, view)), shape)
        computed = View(analysis, self._threads)
        warnings = [] if self._has_warned else computed.summary()["warnings"]
        if warnings:
            self._has_warned = True
            scale = float(np.diff(self._home)[0, 0] / np.diff(view)[0, 0])
            warn(f"At × {scale:,.0f}: {warnings[0]}")
        return Image.fromarray(self._screen.colouring.paint(computed.ds))

    def _choose_target(self) -> np.ndarray:
        """A point to zoom to, where the map both varies smoothly and has sharp edges.

        It narrows the view again and again, to the part that has the best mix of the two.
        """
        window = self._source.home
        parts = 6  # along each axis
        side = 16  # cells along each side of a part
        shape = parts * side, parts * side
        for _ in range(math.ceil(self._depth / math.log2(parts))):
            if not self._source.resolves(window, shape):
                break
            view = View(self._source.analysis(window, shape), self._threads)
            colours = self._screen.colouring.paint(view.ds).astype(int)
            jumps = np.abs(np.diff(colours, axis=1, append=colours[:, -1:])).sum(axis=2)
            jumps = jumps.reshape(parts, side, parts, side)
            smooth = ((jumps > 0) & (jumps < 25)).mean(axis=(1, 3))
            sharp = (jumps > 60).mean(axis=(1, 3))
            richness = (smooth**2 * sharp)[1:-1, 1:-1]  # the parts at the edge are left out
            row, column = np.add(np.unravel_index(richness.argmax(), richness.shape), 1)
            x, y = (np.linspace(*span, parts + 1) for span in (window.x, window.y))
            window = Window((x[column], x[column + 1]), (y[row], y[row + 1]))
        return np.asarray(np.mean([window.x, window.y], axis=1))


def _magnification(depth: float) -> str:
    """The scale after `depth` doublings, as text."""
    if depth < 4:
        return f"{2**depth:.1f}"
    if depth < 23:
        return f"{2**depth:,.0f}"
    return f"{2**depth:.1e}"
