"""The options for a figure's look, and the style that all figures share."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser

from chaoskit.errors import InputError, unknown
from chaoskit.options.declaration import Given

BLUE, RED = "#1f5fa8", "#d1352b"
LINES = [BLUE, RED, "#2a9d6f", "#8a4fbf", "#e08a00", "#555555"]

_DPI, _LEAST_DPI = 200.0, 15
_FEWEST_PIXELS, _MOST_PIXELS = 100, 16384


@dataclass(frozen=True)
class Sheet:
    """A figure before it is drawn. The first panel is the main one."""

    title: str
    panels: Mapping[str, Callable[[Axes], None]]
    mosaic: list[Any]
    size: tuple[float, float]
    """The inches that suit all the panels."""
    panel_size: tuple[float, float] = (7.0, 4.6)

    def only(self, view: str) -> "Sheet":
        return replace(self, mosaic=[[view]], size=self.panel_size)


def stroke(ds: xr.Dataset, width: float) -> dict[str, Any]:
    """A line for a flow, and dots for the iterates of a discrete map."""
    if not ds.attrs["system"].get("discrete"):
        return {"linewidth": width}
    size = float(np.clip(40 / math.sqrt(ds.sizes.get("time", 1)), 0.7, 4))
    return {"linestyle": "none", "marker": "o", "markersize": size, "markeredgewidth": 0}


def with_dims(ds: xr.Dataset, dim: str) -> xr.Dataset:
    """Puts back a dimension that a selection such as `ds.isel(member=0)` took away."""
    return ds if dim in ds.dims else ds.expand_dims(dim)


@dataclass(frozen=True)
class Look:
    bare: bool = False
    cmap: Colormap | None = None
    clim: tuple[float, float] | None = None
    levels: int | None = None
    size: tuple[float, float, str] | None = None
    """Width, height, and `in` or `px`."""
    dpi: float | None = None
    title: str | None = None
    view: str | None = None

    @classmethod
    def of(cls, given: Given) -> "Look":
        if given.bare:
            given.refuse_with("--bare, which is one pixel a cell", "size", "dpi", "title")
        return cls(**{field.name: given.get(field.name) for field in fields(cls)})

    def scale(self, default: str) -> Colormap:
        return self.cmap or mpl.colormaps[default]

    def colours(self, count: int, default: str, last: float = 0.96) -> list[Any]:
        """Evenly spaced along the colour map, short of its very ends."""
        return list(self.scale(default)(np.linspace(0.04, last, count)))

    def style(self, figure: Figure, natural: tuple[float, float]) -> dict[Any, Any]:
        """A figure smaller than suits it, as in a journal's column, gets smaller lettering."""
        points = float(np.clip(13 * min(figure.get_size_inches() / natural), 5, 10))
        return {
            "font.size": points,
            "axes.titlesize": points,
            "figure.titlesize": 1.1 * points,
            "axes.labelsize": 1.05 * points,
            "axes.linewidth": 0.7,
            "legend.fontsize": 0.9 * points,
            "legend.title_fontsize": 0.9 * points,
            "legend.edgecolor": "none",
        }

    def new_figure(self, width: float, height: float, managed: bool) -> Figure:
        """`width` and `height` are the inches that suit the content, and hold unless overridden."""
        dpi = self.dpi or (100.0 if self.bare else _DPI)
        if self.size and self.size[2] == "px":
            # With no --dpi, the lettering grows with the picture.
            dpi = self.dpi or min(self.size[0] / width, self.size[1] / height)
            width, height = (self.size[0] + 0.01) / dpi, (self.size[1] + 0.01) / dpi
        elif self.size:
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


def colour_map_named(cmap: str | Colormap) -> Colormap:
    if isinstance(cmap, Colormap):
        return cmap
    if str(cmap) not in mpl.colormaps:
        raise unknown("colour map", str(cmap), mpl.colormaps)
    return mpl.colormaps[cmap]


def checked_title(title: str) -> str:
    try:
        if str(title).count("$") > 1:
            MathTextParser("path").parse(str(title).replace("\n", " "))
    except ValueError:
        raise InputError(f"--title holds TeX that matplotlib cannot set: {title}") from None
    return str(title)
