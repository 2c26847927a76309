"""What all scenes share: the picture that they are drawn on, and its colours."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from chaoskit.errors import InputError
from chaoskit.figures.core.colouring import Pixels
from chaoskit.figures.core.style import Look
from chaoskit.replay.subject import Subject

NIGHT, INK, DIM, FAINT = "#0c0e14", "#eceff4", "#98a1b3", "#2a3040"
AMBER, SKY = "#ffb04a", "#55b8ff"
HUES = (AMBER, SKY, "#ff6b8a", "#7fe0a0", "#c29bff", "#f5e66b")

STYLE: dict[Any, Any] = {
    "font.size": 15,
    "figure.facecolor": NIGHT,
    "axes.facecolor": NIGHT,
    "axes.edgecolor": FAINT,
    "text.color": INK,
    **dict.fromkeys(("axes.labelcolor", "xtick.color", "ytick.color"), DIM),
    "lines.solid_capstyle": "round",
    "path.snap": False,  # or a rod would jump as it passes the vertical
}

Box = tuple[float, float, float, float]
"""Left, bottom, width and height, in inches."""

Drawn = TypeVar("Drawn", bound=Artist)

_SHORT_SIDE = 7.2  # inches, so that lettering keeps its share of any picture
_FINEST = 1 / 240  # seconds between the points of a trail


@dataclass(frozen=True)
class Script:
    """All that a scene is told."""

    ds: xr.Dataset
    look: Look
    frame_time: float
    """Of the motion, between two frames."""
    t_max: float | None = None
    to: tuple[float, float] | None = None
    factor: float | None = None
    fan: int | None = None
    longest: float = math.inf
    """Motion that lasts this long has too many frames, so it need be followed no further."""
    show_progress: bool = False
    device: str | None = None

    @property
    def every(self) -> float:
        """Divides a frame's time, and is short enough for a smooth trail."""
        return self.frame_time / max(1, math.ceil(self.frame_time / _FINEST - 1e-9))

    def crowd(self) -> Subject:
        axes = [str(dim) for dim in reversed(self.ds.status.dims) if dim in self.ds.coords]
        if self.to and (len(axes) != 2 or "spacing" not in self.ds[axes[0]].attrs):
            raise InputError("--to is a place on a map, and this result is no map of two axes.")
        crowd = Subject.of(self.ds, self.t_max, dict(zip(axes, self.to or (), strict=False)))
        last = min(crowd.last, crowd.first + self.longest)
        return replace(crowd, last=last, show_progress=self.show_progress)

    def subject(self) -> Subject:
        return self.crowd().member(0)


class Stage:
    """Draws what stands still once, and what moves on top of that for each frame."""

    def __init__(self, width: int, height: int) -> None:
        dpi = min(width, height) / _SHORT_SIDE
        self.figure = Figure(((width + 0.01) / dpi, (height + 0.01) / dpi), dpi)
        self.box: Box = 0, 0, width / dpi, height / dpi
        self.moving: list[Artist] = []
        self._clock: Text | None = None
        self._canvas, self._backdrop = FigureCanvasAgg(self.figure), None

    def split(self, share: float) -> tuple[Box, Box]:
        """Side by side, or in a tall picture one above the other. The first gets `share`."""
        _, _, width, height = self.box
        if width > 1.2 * height:
            return (0, 0, share * width, height), (share * width, 0, (1 - share) * width, height)
        return (0, (1 - share) * height, width, share * height), (0, 0, width, (1 - share) * height)

    def axes(self, box: Box, margins: Box = (0, 0, 0, 0), aspect: float | None = None) -> Axes:
        """`margins` are left, bottom, right and top. `aspect` is the height over the width."""
        left, bottom = box[0] + margins[0], box[1] + margins[1]
        width, height = box[2] - margins[0] - margins[2], box[3] - margins[1] - margins[3]
        if aspect:
            fitted = min(width, height / aspect)
            left, bottom = left + (width - fitted) / 2, bottom + (height - fitted * aspect) / 2
            width, height = fitted, fitted * aspect
        across, up = self.box[2:]
        return self.figure.add_axes((left / across, bottom / up, width / across, height / up))

    def move(self, artist: Drawn) -> Drawn:
        artist.set_animated(True)
        self.moving.append(artist)
        return artist

    def write(self, x: float, y: float, text: str = "", **style: Any) -> Text:
        """At so many inches. Text that starts empty is meant to change."""
        written = self.figure.text(x / self.box[2], y / self.box[3], text, **style)
        return written if text else self.move(written)

    def heading(self) -> Text:
        return self.write(0.35, self.box[3] - 0.35, size=22, va="top", family="monospace")

    def add_clock(self) -> None:
        self._clock = self.heading()

    def frame(self, time: float, is_only: bool = False) -> Pixels:
        """[row, column, RGBA], valid until the next. If it `is_only`, no backdrop is kept."""
        if self._clock:
            self._clock.set_text(f"t = {time:5.2f} s")
        if self._backdrop is None:
            self._canvas.draw()
            self._backdrop = None if is_only else self._canvas.copy_from_bbox(self.figure.bbox)
        else:
            self._canvas.restore_region(self._backdrop)
        for artist in sorted(self.moving, key=Artist.get_zorder):
            self.figure.draw_artist(artist)
        return np.asarray(self._canvas.buffer_rgba())


class Scene(ABC):
    first: float
    last: float

    @abstractmethod
    def __init__(self, stage: Stage, script: Script) -> None: ...

    @abstractmethod
    def show(self, time: float) -> None: ...
