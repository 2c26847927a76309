"""The options for a figure's look, and the style that all figures share."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import matplotlib as mpl
import numpy as np
import xarray as xr
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser

from chaoskit.drawing.colour.spaces import is_dark
from chaoskit.errors import InputError
from chaoskit.options.given import GivenPlot
from chaoskit.options.pictures import DPI, FONT_SIZE

BLUE, RED = "#1f5fa8", "#d1352b"
LINES = [BLUE, RED, "#2a9d6f", "#8a4fbf", "#e08a00", "#555555"]
_ON_DARK = ["#55b8ff", "#ff6b6b", "#7fe0a0", "#c29bff", "#ffb04a", "#b8b8b8"]
BACKGROUND = "background"
COMPACT_LEGEND = {
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    "legend.labelspacing": 0.3,
}

_SQUEEZE = 0.65  # the share of its usual size down to which a figure keeps every panel
_LEAST_PANEL = 2.9, 2.2  # inches
_LEAST_DPI = 15
_FEWEST_PIXELS, _MOST_PIXELS = 100, 16384
_MOST_BARE_PIXELS = 65536


@dataclass(frozen=True)
class Sheet:
    """A figure before it is drawn. The first panel is the main one."""

    title: str
    panels: Mapping[str, Callable[[Axes], None]]
    mosaic: list[Any]
    size: tuple[float, float]
    """The width and height in inches that suit all the panels together."""
    panel_size: tuple[float, float] = (7.0, 4.6)
    stacked: int = 1
    """How many of the first panels are flat, and so can lie one above another in little room."""

    @property
    def shown(self) -> list[str]:
        """The names of the panels that the mosaic has a place for."""
        return [name for name in self.panels if any(name in row for row in self.mosaic)]

    def only(self, view: str) -> "Sheet":
        """This sheet with the panel `view` alone."""
        return replace(self, mosaic=[[view]], size=self.panel_size)

    def within(self, width: float, height: float) -> "Sheet":
        """This sheet with as many panels as fit in those inches, with the usual lettering."""
        if width >= _SQUEEZE * self.size[0] and height >= _SQUEEZE * self.size[1]:
            return self
        names = self.shown
        across = max(1, int(width / _LEAST_PANEL[0]))
        down = max(1, int(height / _LEAST_PANEL[1]))
        if across == 1 and down < self.stacked and height > _LEAST_PANEL[1]:
            down = self.stacked
        across = min(across, math.ceil(len(names) / down))
        count = min(len(names), across * down)
        names = names[:count]
        rows = [names[first : first + across] for first in range(0, count, across)]
        rows[-1] += [names[-1]] * (across - len(rows[-1]))  # the last panel fills its row
        return replace(self, mosaic=rows)


def hue(number: int) -> str:
    """A line colour of the current style, by its number. In a user's axes, it is theirs."""
    return to_hex(f"C{number}")


def hues() -> list[str]:
    """The first few line colours of the current style."""
    return [hue(number) for number in range(len(LINES))]


def ink(share: float) -> str:
    """The colour that lies `share` of the way from the background's to the text's."""
    names = mpl.rcParams["axes.facecolor"], mpl.rcParams["figure.facecolor"], "white"
    paper = np.array(to_rgb(next(name for name in names if name != "none")))
    return to_hex(paper + share * (to_rgb(mpl.rcParams["text.color"]) - paper))


def key_size() -> Any:
    """The font size of a legend in the current style, which notes share."""
    return mpl.rcParams["legend.fontsize"]


def stroke(ds: xr.Dataset, width: float) -> dict[str, Any]:
    """Keywords for `plot`: a line for a flow, and dots for the iterates of a discrete map."""
    if not ds.attrs["system"].get("discrete"):
        return {"linewidth": width}
    size = float(np.clip(40 / math.sqrt(ds.sizes.get("time", 1)), 0.7, 4))
    return {"linestyle": "none", "marker": "o", "markersize": size, "markeredgewidth": 0}


def dot_area(ax: Axes, count: int, least: float, most: float) -> float:
    """The area in square points for each of `count` dots, so that they do not flood `ax`."""
    panel = ax.bbox.width * ax.bbox.height * (72 / ax.figure.dpi) ** 2
    return float(np.clip(0.35 * panel / max(count, 1), least, most))


def with_dims(ds: xr.Dataset, dim: str) -> xr.Dataset:
    """The result with `dim` put back, if a selection such as `isel(member=0)` dropped it."""
    return ds if dim in ds.dims else ds.expand_dims(dim)


@dataclass(frozen=True)
class Look:
    """The options for how a figure or a film looks. None stands for the default."""

    bare: bool = False
    cmap: Colormap | None = None
    clim: tuple[float, float] | None = None
    levels: int | None = None
    size: tuple[float, float, str] | None = None
    """Width, height, and a unit as `picture_size` gives it."""
    dpi: float | None = None
    title: str | None = None
    view: str | None = None
    scale: str | None = None
    bits: int | None = None
    font_size: float | None = None
    colours: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, given: GivenPlot) -> "Look":
        """The look that the options of `plot` ask for. Refuses those that do not go together."""
        if not given.bare:
            given.refuse_without("--bare", "bits")
        else:
            given.refuse_with("--bare, which has no words", "title", "font_size")
            if not (given.size and given.size[2] == "in"):
                given.refuse_with("--bare, unless --size is a length", "dpi")
        return cls.taken_from(given)

    @classmethod
    def taken_from(cls, given: GivenPlot) -> "Look":
        """The look that the given options ask for, unchecked."""
        return cls(
            bare=given.bare,
            cmap=given.cmap,
            clim=given.clim,
            levels=given.levels,
            size=given.size,
            dpi=given.dpi,
            title=given.title,
            view=given.view,
            scale=given.scale,
            bits=given.bits,
            font_size=given.font_size,
            colours={**(given.color or {}), **(given.colour or {})},
        )

    @property
    def points(self) -> float:
        """The font size in points."""
        return self.font_size or FONT_SIZE

    def colour_map(self, default: str) -> Colormap:
        """The colour map that was asked for, or else the one named `default`."""
        return self.cmap or mpl.colormaps[default]

    def spread(self, count: int, default: str, last: float = 0.96) -> list[Any]:
        """`count` colours, evenly spaced along the colour map and short of its very ends."""
        first = 0.3 if is_dark(to_rgb(ink(0))) and not self.cmap else 0.04
        return list(self.colour_map(default)(np.linspace(first, last, count)))

    def bare_size(self, cells: tuple[int, int]) -> tuple[int, int]:
        """The rows and columns of pixels in a bare picture of so many cells."""
        if not self.size:
            return cells
        width, height, unit = self.size
        pixels_per_unit = (self.dpi or DPI) if unit == "in" else 1
        rows, columns = round(height * pixels_per_unit), round(width * pixels_per_unit)
        if not 1 <= min(rows, columns) <= max(rows, columns) <= _MOST_BARE_PIXELS:
            raise InputError(
                f"That is {columns}x{rows} pixels, and with --bare each side must have from 1 to "
                f"{_MOST_BARE_PIXELS}."
            )
        return rows, columns

    @property
    def print_dpi(self) -> float | None:
        """The resolution to record in a bare picture, if its size was given as a length."""
        if self.size and self.size[2] == "in":
            return self.dpi or DPI
        return None

    @property
    def style(self) -> dict[Any, Any]:
        """The matplotlib settings for this look."""
        small = self.points * 8 / 9
        style = {
            **dict.fromkeys(("font.size", "axes.titlesize", "axes.labelsize"), self.points),
            **dict.fromkeys(("xtick.labelsize", "ytick.labelsize"), small),
            **dict.fromkeys(("legend.fontsize", "legend.title_fontsize"), small),
            "figure.titlesize": self.points,
            "axes.linewidth": 0.7,
            "axes.prop_cycle": cycler(color=LINES),
            "legend.edgecolor": "none",
            **COMPACT_LEGEND,
        }
        paper = self.colours.get(BACKGROUND)
        if not paper:
            return style
        is_on_dark = is_dark(to_rgb(paper))
        if is_on_dark:
            style["axes.prop_cycle"] = cycler(color=_ON_DARK)
        style |= dict.fromkeys(("figure.facecolor", "axes.facecolor"), paper)
        inked = "text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"
        return style | dict.fromkeys(inked, "#eceff4" if is_on_dark else "black")

    def new_figure(self, width: float, height: float, managed: bool) -> Figure:
        """An empty figure of the size asked for, or else `width` by `height` inches.

        `managed` hands it to pyplot.
        """
        dpi = 100.0 if self.bare else self.dpi or DPI
        if self.size and self.size[2] == "px" and not self.bare:
            # With no --dpi, the lettering grows with the picture.
            dpi = self.dpi or min(self.size[0] / width, self.size[1] / height)
            width, height = (self.size[0] + 0.01) / dpi, (self.size[1] + 0.01) / dpi
        elif self.size and not self.bare:
            width, height, _ = self.size
        pixels = width * dpi, height * dpi
        if not self.bare and not _FEWEST_PIXELS <= min(pixels) <= max(pixels) < _MOST_PIXELS + 1:
            raise InputError(
                f"--size and --dpi give {pixels[0]:.0f}x{pixels[1]:.0f} pixels, and each side "
                f"must have from {_FEWEST_PIXELS} to {_MOST_PIXELS}."
            )
        if dpi < _LEAST_DPI:
            raise InputError(
                f"That is {dpi:.3g} pixels an inch, too few for lettering: raise --dpi or --size."
            )
        options: dict[str, Any] = {"figsize": (width, height), "dpi": dpi}
        options["layout"] = "none" if self.bare else "compressed"
        if not managed:
            return Figure(**options)
        from matplotlib import pyplot

        return pyplot.figure(**options)


def checked_title(title: str) -> str:
    """`title` as text, once it is known that matplotlib can set any TeX in it."""
    try:
        if str(title).count("$") > 1:
            MathTextParser("path").parse(str(title).replace("\n", " "))
    except ValueError:
        raise InputError(f"--title holds TeX that matplotlib cannot set: {title}") from None
    return str(title)
