"""What all scenes share: the picture that they are drawn on, and its colours."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text

from chaoskit.drawing.colour.colouring import Pixels
from chaoskit.drawing.colour.spaces import is_dark
from chaoskit.drawing.style import BACKGROUND, Look
from chaoskit.errors import InputError
from chaoskit.numerals import clock_of
from chaoskit.replay.subject import Subject

NIGHT, INK, DIM, FAINT = "#0c0e14", "#eceff4", "#98a1b3", "#2a3040"
AMBER, SKY = "#ffb04a", "#55b8ff"
HUES = (AMBER, SKY, "#ff6b8a", "#7fe0a0", "#c29bff", "#f5e66b")


class Theme(NamedTuple):
    paper: str = NIGHT
    ink: str = INK
    dim: str = DIM
    faint: str = FAINT

    @classmethod
    def of(cls, look: Look) -> "Theme":
        if not (paper := look.colours.get(BACKGROUND)):
            return cls()
        own = np.array(to_rgb(paper))
        ink = np.array(to_rgb(INK if is_dark(own) else NIGHT))
        return cls(paper, *(to_hex(own + share * (ink - own)) for share in (1, 0.65, 0.15)))

    @property
    def style(self) -> dict[Any, Any]:
        return {
            "font.size": 15,
            "figure.facecolor": self.paper,
            "axes.facecolor": self.paper,
            "axes.edgecolor": self.faint,
            "text.color": self.ink,
            **dict.fromkeys(("axes.labelcolor", "xtick.color", "ytick.color"), self.dim),
            "grid.color": self.faint,
            "lines.solid_capstyle": "round",
            "path.snap": False,  # or a rod would jump as it passes the vertical
        }


Box = tuple[float, float, float, float]
"""Left, bottom, width and height, in inches."""

Drawn = TypeVar("Drawn", bound=Artist)

GRAPH: Box = 1.25, 0.95, 0.3, 0.85
"""Margins that have room for labels and a title."""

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
    vary: Any = None
    marks: list[tuple[float, float]] | None = None
    speed: float = 1.0

    @property
    def unit(self) -> str:
        """What follows a time."""
        return clock_of(self.ds.attrs).time

    @property
    def every(self) -> float:
        """Divides a frame's time, and is short enough for a smooth trail."""
        return self.frame_time / max(1, math.ceil(self.frame_time / _FINEST - 1e-9))

    @property
    def map_look(self) -> Look:
        """Cells that have no start are as dark as the stage. A bare map is that of `plot`."""
        dark = {} if self.look.bare else {BACKGROUND: NIGHT}
        return replace(self.look, colours=dark | dict(self.look.colours))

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

    def __init__(self, width: int, height: int, look: Look | None = None) -> None:
        self.theme, self.is_bare = Theme.of(look or Look()), bool(look and look.bare)
        """A bare stage shows no words, axes or keys."""
        dpi = min(width, height) / _SHORT_SIDE
        self.figure = Figure(((width + 0.01) / dpi, (height + 0.01) / dpi), dpi)
        self.figure.set_facecolor(self.theme.paper)
        self.box: Box = 0, 0, width / dpi, height / dpi
        self.moving: list[Artist] = []
        self._clock: Text | None = None
        self._unit = ""
        self._canvas, self._backdrop = FigureCanvasAgg(self.figure), None

    def split(self, share: float) -> tuple[Box, Box]:
        """Side by side, or in a tall picture one above the other. The first gets `share`."""
        _, _, width, height = self.box
        if width > 1.2 * height:
            return (0, 0, share * width, height), (share * width, 0, (1 - share) * width, height)
        return (0, (1 - share) * height, width, share * height), (0, 0, width, (1 - share) * height)

    def with_aside(self, share: float) -> tuple[Box, Box]:
        """As `split`, where the second is for a `key`."""
        picture, panel = self.split(share)
        return self.box if self.is_bare else picture, panel

    def key(self, box: Box, margins: Box = (0, 0, 0, 0), aspect: float | None = None) -> Axes:
        """Axes that mean nothing without their words."""
        (ax := self.axes(box, margins, aspect)).set_visible(not self.is_bare)
        return ax

    def axes(self, box: Box, margins: Box = (0, 0, 0, 0), aspect: float | None = None) -> Axes:
        """`margins` are left, bottom, right and top. `aspect` is the height over the width."""
        margins = (0, 0, 0, 0) if self.is_bare else margins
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

    def add_clock(self, script: Script) -> None:
        self._clock, self._unit = self.heading(), script.unit

    def frame(self, time: float, is_only: bool = False) -> Pixels:
        """[row, column, RGBA], valid until the next. If it `is_only`, no backdrop is kept."""
        if self._clock:
            self._clock.set_text(f"t = {time:5.2f}{self._unit}")
        if self._backdrop is None:
            if self.is_bare:
                self._strip()
            self._canvas.draw()
            self._backdrop = None if is_only else self._canvas.copy_from_bbox(self.figure.bbox)
        else:
            self._canvas.restore_region(self._backdrop)
        for artist in sorted(self.moving, key=Artist.get_zorder):
            self.figure.draw_artist(artist)
        return np.asarray(self._canvas.buffer_rgba())

    def _strip(self) -> None:
        for ax in self.figure.axes:
            ax.set_axis_off()
        for text in self.figure.findobj(Text):
            text.set_visible(False)
        self.moving = [
            artist
            for artist in self.moving
            if not isinstance(artist, Text) and (not artist.axes or artist.axes.get_visible())
        ]


def grid_of(box: Box, count: int) -> list[Box]:
    """So many cells that are as near square as can be, row by row from the top."""
    left, bottom, width, height = box
    columns = max(range(1, count + 1), key=lambda n: min(width / n, height / -(-count // n)))
    rows = -(-count // columns)
    wide, tall = width / columns, height / rows
    corners = (divmod(number, columns) for number in range(count))
    return [(left + j * wide, bottom + (rows - 1 - i) * tall, wide, tall) for i, j in corners]


class Scene(ABC):
    first: float
    last: float
    in_a_part = 250
    """The frames that are kept together, to resume from."""
    plays_in_order = True
    """Whether a moment needs all those before it."""

    @abstractmethod
    def __init__(self, stage: Stage, script: Script) -> None: ...

    @abstractmethod
    def show(self, time: float) -> None: ...

    def moments(self, count: int, frame_time: float) -> np.ndarray:
        return np.minimum(self.first + np.arange(count) * frame_time, self.last)
