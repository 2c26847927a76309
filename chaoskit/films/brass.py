"""The scene `brass`: a desk toy, lit from the upper left."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgb

from chaoskit.drawing.pictures import stretch
from chaoskit.drawing.style import BACKGROUND
from chaoskit.errors import InputError
from chaoskit.films.core.artists import Body, Trail, strokes
from chaoskit.films.core.stage import Scene, Script, Stage
from chaoskit.store.schema import Floats

_BRASS = LinearSegmentedColormap.from_list(
    "brass",
    [(0, "#2e1d06"), (0.3, "#7d5816"), (0.65, "#c9992f"), (0.88, "#f3d784"), (1, "#fffbe8")],
)
_LIGHT = np.array([-0.6, 0.8])
_TRAIL = 1.6
_LAYERS = 20
# Heights, in units of the toy's reach: where it stands, and where the desk meets the wall.
_FOOT, _EDGE = -1.2, -0.98
# The width, opacity and colour of each layer of the trail.
_GLOWS = ((16, 0.10, "#ff7a1a"), (8, 0.22, "#ff9a2e"), (3, 1.0, "#ffe2a8"))


class Brass(Scene):
    """A pendulum as a brass toy on a desk, with shadows and a glowing trail."""

    def __init__(self, stage: Stage, script: Script) -> None:
        subject = script.subject()
        if not subject.system.presentation.joints or subject.system.walking:
            raise InputError(f"{subject.system.name} hangs from no pivot. Try another --scene.")
        self._body = body = Body(subject, roams=True)
        self.first, self.last = subject.first, body.end
        self._reach = body.high[0]
        self._motion = subject.motion(body.quantities, script.every, _TRAIL)

        ax = stage.axes(stage.box)
        _, _, width, height = stage.box
        self._points = 72 * min(width / 2.3, height / 2.72)  # in one reach
        across, up = 36 * width / self._points, 36 * height / self._points
        view = -across, across, -0.22 - up, -0.22 + up
        stretch(ax, _room(view, script.look.colours.get(BACKGROUND)), smooth=True)
        ax.set(xlim=view[:2], ylim=view[2:], autoscale_on=False)
        ax.set_axis_off()
        self._stand(ax)

        count = len(body.points)
        slim = min(1, (2.5 / count) ** 0.5)
        bobs = body.masses / body.masses.max() if len(body.masses) else np.full(count, 0.09)
        self._radii = slim * np.append(0.075 * bobs ** (1 / 3), 0.04)
        self._gauge = slim * (0.026 if len(body.masses) else 0.06)
        self._shadows = [stage.move(strokes(ax, capstyle="round", zorder=1)) for _ in range(2)]
        self._glows = [
            Trail(ax, stage.move, _TRAIL / script.every, w, glow=True) for w, *_ in _GLOWS
        ]
        self._metal = stage.move(strokes(ax, capstyle="round", zorder=5))

    def show(self, time: float) -> None:
        places = self._body.places(self._motion.until(time, _TRAIL))[0] / self._reach
        for trail, (_, alpha, colour) in zip(self._glows, _GLOWS, strict=True):
            trail.show(places[:, -1], colour, alpha, piece=4)
        joints = np.vstack([places[-1], [0, 0]])
        rods = np.stack([joints[list(self._body.parents)], joints[:-1]], axis=1)
        balls = np.stack([joints, joints + 1e-4], axis=1)
        gauges = np.full(len(rods), self._gauge)
        self._shine(self._metal, np.vstack([rods, balls]), np.append(gauges, 2 * self._radii))
        self._shade(self._shadows[0], rods, 0.7 * gauges)
        oval = np.array([[-1, 0], [1, 0]]) * self._radii[:, None, None] * 0.7
        self._shade(self._shadows[1], balls + oval, 0.7 * self._radii)

    def _shine(self, lines: LineCollection, pieces: Floats, widths: Floats) -> None:
        """Draw `pieces` as round metal: strokes that narrow, brighten and move to the light."""
        rise = np.linspace(0, 1, _LAYERS)
        thinning = 1 - 0.9 * rise**1.4
        shifts = widths[:, None, None] * (1 - thinning)[:, None] * 0.27 * _LIGHT
        lines.set(
            segments=(pieces[:, None] + shifts[:, :, None]).reshape(-1, 2, 2),
            linewidth=self._points * np.outer(widths, thinning).ravel(),
            color=np.tile(_BRASS(rise), (len(pieces), 1)),
        )

    def _shade(self, lines: LineCollection, pieces: Floats, widths: Floats) -> None:
        """Draw the shadow of `pieces`. What is higher falls further away, and is softer."""
        height = pieces[..., 1] - _FOOT
        fallen = np.stack([pieces[..., 0] + 0.42 * height, _FOOT - 0.13 * height], axis=-1)
        blur = np.outer(0.012 + 0.02 * height.mean(axis=1), np.linspace(-0.3, 1.6, 8))
        lines.set(
            segments=np.repeat(fallen, 8, axis=0),
            linewidth=self._points * np.maximum(widths[:, None] + blur, 0.002).ravel(),
            color=(0.03, 0.01, 0, 0.09),
        )

    def _stand(self, ax: Axes) -> None:
        post = np.array([[[0, _FOOT], [0, 0]]], dtype=float)
        self._shade(strokes(ax, capstyle="round", zorder=1), post, np.array([0.04]))
        turn = np.linspace(0, 2 * np.pi, 90)
        ring = np.column_stack([0.34 * np.cos(turn), 0.055 * np.sin(turn) + _FOOT])
        centred = ring - [0, _FOOT]
        for spread in np.linspace(1, 1.35, 10):
            shadow = centred * spread + [0.06, _FOOT - 0.055]
            ax.fill(*shadow.T, color="black", alpha=0.06, lw=0)
        for drop in np.linspace(0.04, 0, 14):
            ax.fill(*(ring - [0, drop]).T, color=_BRASS(0.34 - 5 * drop), lw=0, zorder=1.2)
        for rise in np.linspace(0, 1, _LAYERS):
            top = centred * (1 - 0.85 * rise) + [-0.1 * rise, _FOOT]
            ax.fill(*top.T, color=_BRASS(0.5 + 0.36 * rise), lw=0, zorder=1.3)
        pole = strokes(ax, capstyle="round", zorder=1.5)
        self._shine(pole, post, np.array([0.045]))
        pole.set_color(np.array(pole.get_edgecolor()) * [0.7, 0.7, 0.7, 1])


def _room(view: tuple[float, float, float, float], plain: str | None) -> Floats:
    """[row, column, RGB]: a dark wall in a pool of light, or a `plain` one, over a desk."""
    x, y = np.meshgrid(np.linspace(*view[:2], 900), np.linspace(*view[2:], 900))
    if plain:
        wall = np.array(to_rgb(plain))
    else:
        pool = 0.25 + 0.9 * np.exp(-((x + 0.5) ** 2 + (y - 0.2) ** 2) / 2.2)
        wall = np.multiply.outer(pool, to_rgb("#1d3038"))

    depth = 1 / (0.45 + np.maximum(_EDGE - y, 0))
    rng = np.random.default_rng(1)
    wavenumbers = np.geomspace(9, 170, 14)
    phases = rng.uniform(0, 7, 14)
    bends = rng.uniform(0.4, 1.6, 14)
    grain = np.zeros_like(x)
    for k, phase, bend in zip(wavenumbers, phases, bends, strict=True):
        grain += np.sin(k * depth + 1.3 * np.sin(bend * x * depth + phase) + phase)
    lamp = 0.3 + 0.95 * np.exp(-((x + 0.1) ** 2) / 2.6 - (y - _FOOT) ** 2 / 0.35)
    desk = np.multiply.outer(lamp * (1 + 0.028 * grain), to_rgb("#7b4a27"))
    on_desk = np.clip((_EDGE - y) / 0.012, 0, 1)[..., None]
    return np.asarray(np.clip(on_desk * desk + (1 - on_desk) * wall, 0, 1))
