"""Scenes of a map: `map` fills it in as time passes, and `zoom` dives into it."""

import math
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from PIL import Image

from chaoskit.drawing.labels import typeset
from chaoskit.errors import InputError, warn
from chaoskit.films.core.screen import Screen
from chaoskit.films.core.stage import Scene, Script, Stage
from chaoskit.numerals import spell
from chaoskit.options.pictures import ZOOM_FACTOR
from chaoskit.replay.viewport import MapSource, View, Window
from chaoskit.runs.threads import CPU_COUNT, Threads
from chaoskit.status import Status
from chaoskit.store.contents import holds

_WAITING, _NEVER = "#1a1e2b", "#232838"


class Filling(Scene):
    _GLOW = 0.12  # seconds for which a cell that has just flipped stays bright
    plays_in_order = False

    def __init__(self, stage: Stage, script: Script) -> None:
        ds = script.ds
        if not holds(ds, "flip_time"):
            raise InputError("The scene map needs flip times, as from `chaoskit fliptime`.")
        self._screen = screen = Screen(stage, script, (1.15, 0.9))
        screen.label()
        sides = zip(ds.status.dims, screen.size[::-1], strict=True)
        ds = ds.isel(
            {dim: slice(None, None, -(-ds.sizes[dim] // (2 * n))) for dim, n in sides}
        ).load()
        self.first, self.last = 0.0, script.t_max or ds.attrs["settings"]["t_max"]
        if self.last > (known := ds.attrs["settings"]["t_max"]):
            raise InputError(f"This map ends at {spell(known)} s: run fliptime with more --t-max.")
        self._times, status = ds.flip_time.to_numpy().astype(np.float32), ds.status.to_numpy()
        self._answered = max(1, np.count_nonzero(~np.isnan(self._times)))
        self._colours = screen.colouring.paint(ds)
        self._before = self._colours.copy()
        own = script.look.colours
        for codes, colour in (
            ((Status.EVENT, Status.HORIZON), own.get("no_flip", _WAITING)),
            (Status.CANNOT_FLIP, own.get("cannot_flip", _NEVER)),
        ):
            self._before[np.isin(status, codes)] = np.multiply(255, to_rgb(colour)).round()
        stage.add_clock(script)
        self._share = stage.write(
            0.35, stage.box[3] - 0.8, va="top", color=stage.theme.dim, size=14
        )
        assert screen.key is not None
        self._level = stage.move(
            screen.key.axhline(screen.key.get_ylim()[0], color=stage.theme.ink, lw=3)
        )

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
    """A picture is computed each time the scale doubles. Between two, the finer fades in."""

    _SECONDS = 10.0
    _IN_PASSING = 0.7  # cells to a pixel, in the pictures between the first and the last
    in_a_part = 25
    plays_in_order = False

    def __init__(self, stage: Stage, script: Script) -> None:
        self._source = source = MapSource.of(script.ds, script.device)
        self._screen = screen = Screen(stage, script, (0.3, 0.3), listing=script.ds)
        screen.ax.set(xticks=[], yticks=[])
        self.first, self.last = 0.0, script.t_max or self._SECONDS
        self._home = np.array([source.home.x, source.home.y])
        self._depth = math.log2(script.factor or ZOOM_FACTOR)
        self._threads = Threads(CPU_COUNT, show_progress=False)
        self._to = np.array(script.to) if script.to else self._somewhere_rich()
        if ((self._to < self._home[:, 0]) | (self._to > self._home[:, 1])).any():
            (left, right), (low, high) = self._home
            raise InputError(
                f"--to must lie on the map: {left:g} to {right:g}, and {low:g} to {high:g}."
            )
        if not source.resolves(Window(*map(tuple, self._view(self._depth))), screen.size[::-1]):
            raise InputError(f"That zoom is too deep for {source.precision.dtype}: lower --factor.")
        self._keys: dict[int, tuple[np.ndarray, Image.Image]] = {}
        self._has_warned, self._scale = False, stage.heading()
        place = (
            f"{typeset(name)} = {x:.8g}".replace("-", "−")
            for name, x in zip(source.names, self._to, strict=True)
        )
        wide = screen.ax.bbox.x0 / stage.figure.dpi > 2.5
        corner = (0.35, stage.box[3] - 0.85) if wide else (stage.box[2] - 0.35, stage.box[3] - 0.3)
        stage.write(
            *corner,
            "\n".join(place),
            color=stage.theme.dim,
            size=14,
            va="top",
            ha="left" if wide else "right",
        )

    def show(self, time: float) -> None:
        depth = self._depth * min(time / self.last, 1)
        level, view = math.floor(depth), self._view(depth)
        self._keys = {k: key for k, key in self._keys.items() if k in (level, level + 1)}
        picture, _ = self._seen(level, view)
        if depth > level:
            finer, box = self._seen(level + 1, view)
            share = (depth - level) / min(1, self._depth - level)
            picture.paste(Image.blend(picture.crop(box), finer, share), box)
        self._screen.show(picture)
        self._scale.set_text(
            f"× {2**depth:,.{int(depth < 4)}f}" if depth < 23 else f"× {2**depth:.1e}"
        )

    def _view(self, depth: float) -> np.ndarray:
        """[axis, end]. The target drifts to the middle, and each view lies within the last."""
        middle, half = self._home.mean(axis=1), np.diff(self._home) / 2 * 2**-depth
        centre = self._to + (middle - self._to) * 2**-depth * self._lag(depth)
        return np.asarray(centre[:, None] + half * [-1, 1])

    def _lag(self, depth: float) -> np.ndarray:
        off = np.abs(self._home.mean(axis=1) - self._to) / (np.diff(self._home)[:, 0] / 2) + 1e-12
        return np.asarray(np.maximum(0, 1 - (1 - off) * (2**depth - 1) / 2 / off))

    def _seen(self, level: int, view: np.ndarray) -> tuple[Image.Image, Any]:
        """The whole pixels of `view` that this level covers, and their box."""
        size = np.array(self._screen.size)[:, None]
        if level not in self._keys:
            own, is_held = self._view(min(level, self._depth)), not 0 < level < self._depth
            columns, rows = (size[:, 0] * (1 if is_held else self._IN_PASSING)).astype(int).tolist()
            self._keys[level] = own, self._compute(own, (rows, columns))
        own, picture = self._keys[level]
        edges = (own - view[:, :1]) / np.diff(view) * size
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
        if not self._has_warned and (warnings := computed.summary()["warnings"]):
            self._has_warned, scale = True, float(np.diff(self._home)[0, 0] / np.diff(view)[0, 0])
            warn(f"At × {scale:,.0f}: {warnings[0]}")
        return Image.fromarray(self._screen.colouring.paint(computed.ds))

    def _somewhere_rich(self) -> np.ndarray:
        """Again and again, the part of the view that best mixes smooth colour with sharp edges."""
        window, parts, side = self._source.home, 6, 16
        for _ in range(math.ceil(self._depth / math.log2(parts))):
            if not self._source.resolves(window, shape := (parts * side, parts * side)):
                break
            view = View(self._source.analysis(window, shape), self._threads)
            colours = self._screen.colouring.paint(view.ds).astype(int)
            jumps = np.abs(np.diff(colours, axis=1, append=colours[:, -1:])).sum(axis=2)
            shares = (
                kind.reshape(parts, side, parts, side).mean(axis=(1, 3))[1:-1, 1:-1]
                for kind in ((jumps > 0) & (jumps < 25), jumps > 60)
            )
            richness = next(shares) ** 2 * next(shares)
            row, column = np.add(np.unravel_index(richness.argmax(), richness.shape), 1)
            x, y = (np.linspace(*span, parts + 1) for span in (window.x, window.y))
            window = Window((x[column], x[column + 1]), (y[row], y[row + 1]))
        return np.asarray(np.mean([window.x, window.y], axis=1))
