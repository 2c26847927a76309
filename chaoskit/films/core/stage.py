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
from chaoskit.starts.start_time import T

NIGHT, INK, DIM, FAINT = "#0c0e14", "#eceff4", "#98a1b3", "#2a3040"
AMBER, SKY = "#ffb04a", "#55b8ff"
HUES = (AMBER, SKY, "#ff6b8a", "#7fe0a0", "#c29bff", "#f5e66b")


class Theme(NamedTuple):
    """A film's colours: its background, and three strengths of text and lines."""

    paper: str = NIGHT
    ink: str = INK
    dim: str = DIM
    faint: str = FAINT

    @classmethod
    def of(cls, look: Look) -> "Theme":
        """The theme for the background that `look` asks for, which by default is dark."""
        paper = look.colours.get(BACKGROUND)
        if not paper:
            return cls()
        background = np.array(to_rgb(paper))
        foreground = np.array(to_rgb(INK if is_dark(background) else NIGHT))

        def mixed(share: float) -> str:
            return to_hex(background + share * (foreground - background))

        return cls(paper, ink=mixed(1), dim=mixed(0.65), faint=mixed(0.15))

    @property
    def style(self) -> dict[Any, Any]:
        """The matplotlib settings for this theme."""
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
    """What a scene is to show: the result, and the options of `animate`."""

    ds: xr.Dataset
    look: Look
    frame_time: float
    """The time that passes in the motion between two frames."""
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
        """The text that follows a time, such as " s"."""
        return clock_of(self.ds.attrs).time

    @property
    def every(self) -> float:
        """The time between samples. It divides `frame_time`, and gives a smooth trail."""
        return self.frame_time / max(1, math.ceil(self.frame_time / _FINEST - 1e-9))

    @property
    def map_look(self) -> Look:
        """The look of a map on the stage.

        Cells that have no start are as dark as the stage, unless the map is bare.
        """
        dark = {} if self.look.bare else {BACKGROUND: NIGHT}
        return replace(self.look, colours=dark | dict(self.look.colours))

    def ensemble(self) -> Subject:
        """The result's starts as a subject to replay, or of a map, the cell at --to."""
        axes = [str(dim) for dim in reversed(self.ds.status.dims) if dim in self.ds.coords]
        if self.to and (len(axes) != 2 or "spacing" not in self.ds[axes[0]].attrs):
            raise InputError("--to is a place on a map, and this result is no map of two axes.")
        starts = Subject.of(self.ds, self.t_max, dict(zip(axes, self.to or (), strict=False)))
        last = min(starts.last, starts.first + self.longest)
        return replace(starts, last=last, show_progress=self.show_progress)

    def subject(self) -> Subject:
        """The first member of `ensemble`."""
        return self.ensemble().member(0)


class Stage:
    """Draws what stands still once, and what moves on top of that for each frame."""

    def __init__(self, width: int, height: int, look: Look | None = None) -> None:
        self.theme = Theme.of(look or Look())
        self.is_bare = bool(look and look.bare)
        """A bare stage shows no words, axes or keys."""
        dpi = min(width, height) / _SHORT_SIDE
        self.figure = Figure(((width + 0.01) / dpi, (height + 0.01) / dpi), dpi)
        self.figure.set_facecolor(self.theme.paper)
        self.box: Box = 0, 0, width / dpi, height / dpi
        self.moving: list[Artist] = []
        self._clock: Text | None = None
        self._clock_name = self._unit = ""
        self._canvas = FigureCanvasAgg(self.figure)
        self._backdrop: Any = None

    def split(self, share: float) -> tuple[Box, Box]:
        """The stage as two boxes, of which the first has `share` of the room.

        They lie side by side, or in a tall picture one above the other.
        """
        _, _, width, height = self.box
        if width > 1.2 * height:
            return (0, 0, share * width, height), (share * width, 0, (1 - share) * width, height)
        return (0, (1 - share) * height, width, share * height), (0, 0, width, (1 - share) * height)

    def with_aside(self, share: float) -> tuple[Box, Box]:
        """Two boxes as from `split`, where the second is for a `key`.

        A bare stage shows no key, so there the first box is the whole stage.
        """
        picture, panel = self.split(share)
        if self.is_bare:
            picture = self.box
        return picture, panel

    def key(self, box: Box, margins: Box = (0, 0, 0, 0), aspect: float | None = None) -> Axes:
        """Add axes for a legend, a meter or a graph. A bare stage hides them."""
        ax = self.axes(box, margins, aspect)
        ax.set_visible(not self.is_bare)
        return ax

    def axes(self, box: Box, margins: Box = (0, 0, 0, 0), aspect: float | None = None) -> Axes:
        """Add axes in `box`.

        `margins` are left, bottom, right and top, in inches. `aspect` is the height over the width.
        """
        if self.is_bare:
            margins = 0, 0, 0, 0
        left, bottom = box[0] + margins[0], box[1] + margins[1]
        width, height = box[2] - margins[0] - margins[2], box[3] - margins[1] - margins[3]
        if aspect:
            fitted = min(width, height / aspect)
            left += (width - fitted) / 2
            bottom += (height - fitted * aspect) / 2
            width, height = fitted, fitted * aspect
        across, up = self.box[2:]
        return self.figure.add_axes((left / across, bottom / up, width / across, height / up))

    def move(self, artist: Drawn) -> Drawn:
        """Mark an artist as one to draw again in every frame, and return it."""
        artist.set_animated(True)
        self.moving.append(artist)
        return artist

    def write(self, x: float, y: float, text: str = "", **style: Any) -> Text:
        """Add text at a place in inches. Text that starts empty is drawn in every frame."""
        written = self.figure.text(x / self.box[2], y / self.box[3], text, **style)
        return written if text else self.move(written)

    def heading(self) -> Text:
        """Add an empty line of text at the top left, for the scene to set in each frame."""
        return self.write(0.35, self.box[3] - 0.35, size=22, va="top", family="monospace")

    def add_clock(self, script: Script) -> None:
        """Show the time of each frame as the heading."""
        self._clock = self.heading()
        self._unit = script.unit
        # A film counts from the start, which need not be at t = 0.
        has_a_start_time = T in script.ds.attrs["system"]["parameters"]
        self._clock_name = "t \N{MINUS SIGN} t₀" if has_a_start_time else "t"

    def frame(self, time: float, is_only: bool = False) -> Pixels:
        """Draw a frame and return its pixels, [row, column, RGBA], valid until the next.

        `is_only` says that no frame will follow, so that the backdrop need not be kept.
        """
        if self._clock:
            self._clock.set_text(f"{self._clock_name} = {time:5.2f}{self._unit}")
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
    """Divide `box` into `count` boxes that are as square as can be, row by row from the top."""
    left, bottom, width, height = box

    def shorter_side(columns: int) -> float:
        return min(width / columns, height / math.ceil(count / columns))

    columns = max(range(1, count + 1), key=shorter_side)
    rows = math.ceil(count / columns)
    wide, tall = width / columns, height / rows
    boxes = []
    for number in range(count):
        row, column = divmod(number, columns)
        boxes.append((left + column * wide, bottom + (rows - 1 - row) * tall, wide, tall))
    return boxes


class Scene(ABC):
    """One way to animate a result, from the time `first` to the time `last`."""

    first: float
    last: float
    frames_per_part = 250
    """How many frames are saved together. A stopped run resumes from the last whole part."""
    plays_in_order = True
    """Whether a moment needs all those before it."""

    @abstractmethod
    def __init__(self, stage: Stage, script: Script) -> None:
        """Put the scene's artists on the stage."""

    @abstractmethod
    def show(self, time: float) -> None:
        """Move the artists to where they are at `time`."""

    def moments(self, count: int, frame_time: float) -> np.ndarray:
        """The times of `count` frames."""
        return np.minimum(self.first + np.arange(count) * frame_time, self.last)
