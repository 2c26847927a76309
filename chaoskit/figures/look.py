"""The options for a figure's look, and the style that all figures share."""

import re
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from chaoskit.errors import InputError, unknown
from chaoskit.numerals import Number, number, positive, whole

STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.labelsize": 11,
    "axes.linewidth": 0.7,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}

Pair = str | tuple[Number, Number]

_DPI = 200.0
_PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4}
_LARGEST_IN_INCHES = 50  # no figure with axes fits in so few pixels, so such sizes are inches
_FEWEST_PIXELS, _MOST_PIXELS = 100, 16384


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

    @classmethod
    def choose(
        cls,
        bare: bool = False,
        cmap: str | Colormap | None = None,
        clim: Pair | None = None,
        levels: Number | None = None,
        size: Pair | None = None,
        dpi: Number | None = None,
        title: str | None = None,
    ) -> "Look":
        for option, value in (("--size", size), ("--dpi", dpi), ("--title", title)):
            if bare and value is not None:
                raise InputError(f"{option} does not apply with --bare, which is one pixel a cell.")
        if isinstance(cmap, str) and cmap not in mpl.colormaps:
            raise unknown("colour map", cmap, mpl.colormaps)
        bands = None if levels is None else whole(levels, "--levels", least=2)
        if bands and bands > 256:
            raise InputError(f"--levels can be at most 256, not {levels}.")
        return cls(
            bare,
            mpl.colormaps[cmap] if isinstance(cmap, str) else cmap,
            None if clim is None else _read_limits(clim),
            bands,
            None if size is None else _read_size(size),
            None if dpi is None else positive(dpi, "--dpi"),
            title,
        )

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
        options: dict[str, Any] = {"figsize": (width, height), "dpi": dpi}
        options["layout"] = "none" if self.bare else "compressed"
        if not managed:
            return Figure(**options)
        from matplotlib import pyplot

        return pyplot.figure(**options)


def _read_limits(clim: Pair) -> tuple[float, float]:
    parts = re.split("[:,]", clim) if isinstance(clim, str) else clim
    if len(parts) != 2:
        raise InputError(f"--clim takes LOW:HIGH, not '{clim}'.")
    low, high = (number(part, "--clim") for part in parts)
    if low >= high:
        raise InputError(f"The range of --clim {clim} is empty: LOW must be below HIGH.")
    return low, high


def _read_size(size: Pair | float) -> tuple[float, float, str]:
    text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
    match = re.fullmatch(r"([\d.]+)(?:[x×,]([\d.]+))?(px|in|cm|mm)?", text.lower().replace(" ", ""))
    if not match:
        raise InputError(f"--size takes pixels as in 1600x1200, or 6x4in or 12x8cm, not '{size}'.")
    width, height = positive(match[1], "--size"), positive(match[2] or match[1], "--size")
    unit = match[3] or ("in" if max(width, height) <= _LARGEST_IN_INCHES else "px")
    if unit == "px":
        return width, height, "px"
    return width / _PER_INCH[unit], height / _PER_INCH[unit], "in"
