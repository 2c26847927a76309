"""How a map's cells get their colours: a scale for values, and plain colours for the rest."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LogNorm, Normalize, hsv_to_rgb, to_hex, to_rgb
from numpy.typing import NDArray

from chaoskit.errors import InputError
from chaoskit.figures.core.style import Look
from chaoskit.status import FAILURES, Status

Pixels = NDArray[np.uint8]

DARK, GREY, PALE, ALARM, BLANK = "#101018", "#6f7d7a", "#c4c8d0", "#00d68f", "#ffffff"
CLASSES = ("#f2a541", "#4da3e8", "#e4576e", "#8fd16a", "#b58be0", "#f3e37c", "#63d2c6", "#c9a88a")
_SPARES = ("#5c6470", "#00e0ff", "#ff2fb0", "#1d3f8f", "#7a4a21", "#f5e6c4", "#ff8a00", "#0a5c36")
_DISTINCT = 0.22  # the distance in RGB at which two colours are told apart at a glance
_CELLS_FOR_LIMITS = 512
_DEEPEST_SHADE = 0.7


@dataclass(frozen=True)
class Category:
    """The cells in which `variable` holds one of `codes`."""

    label: str
    codes: tuple[int, ...]
    colour: str
    variable: str = "status"
    is_listed: bool = True


@dataclass(frozen=True)
class Scale:
    cmap: Colormap
    norm: Normalize
    clipped: tuple[bool, bool]
    """Whether some values lie below it, and above it."""

    @property
    def is_log(self) -> bool:
        return isinstance(self.norm, LogNorm)

    def places(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """From 0 to 1."""
        return np.asarray(self.norm(np.clip(values, self.norm.vmin, self.norm.vmax)))


@dataclass(frozen=True)
class Colouring:
    variable: str
    title: str
    scale: Scale | None
    categories: Sequence[Category]
    """A later one paints over an earlier. The last is for cells that have no answer."""
    shading: "Colouring | None" = None
    """Cells are darker, the higher they are on this one's scale."""
    overlay: Callable[[Axes], None] | None = None
    """Draws on top of a map."""
    is_usual: bool = True
    """If not, it is shown only when it is asked for."""

    @classmethod
    def fit(
        cls,
        ds: xr.Dataset,
        look: Look,
        variable: str,
        title: str,
        cmap: str | Colormap,
        categories: Sequence[Category] = (),
        log: bool = False,
        ceiling: float | None = None,
        shares: tuple[float, float] = (0.03, 0.999),
    ) -> "Colouring":
        """Scale to the data. `ceiling` is the most that a value can be, if there is such.

        `shares` are the quantiles at the scale's ends.
        """
        most = _CELLS_FOR_LIMITS ** (2 / max(ds[variable].ndim, 1))
        strides = {
            dim: slice(None, None, math.ceil(n / most)) for dim, n in ds[variable].sizes.items()
        }
        values = ds[variable].isel(strides).to_numpy()
        values = values[np.isfinite(values)]
        low, high = look.clim or _limits(
            values[values > 0] if log else values, log, ceiling, shares
        )
        if log and low <= 0:
            raise InputError("--clim must be positive, because this colour scale is logarithmic.")
        colours = look.cmap or mpl.colormaps.get_cmap(cmap)
        scale = Scale(
            colours.resampled(look.levels) if look.levels else colours,
            LogNorm(low, high) if log else Normalize(low, high),
            (bool((values < low).any()), bool((values > high).any())),
        )
        return cls(variable, title, scale, _distinct(colours, [*categories, *_without_answer(ds)]))

    @classmethod
    def plain(
        cls, ds: xr.Dataset, variable: str, title: str, categories: Sequence[Category]
    ) -> "Colouring":
        return cls(variable, title, None, [*categories, *_without_answer(ds)])

    def paint(self, block: xr.Dataset) -> Pixels:
        """[row, column, RGB]. A line is one row."""
        names = {self.variable, *(category.variable for category in self.categories)}
        dims = block["status"].dims
        arrays = {name: np.atleast_2d(block[name].transpose(*dims).to_numpy()) for name in names}
        values = arrays[self.variable]
        pixels = np.empty((*values.shape, 3), dtype=np.uint8)
        pixels[:] = _rgb(self.categories[-1].colour)
        if self.scale:
            known = np.isfinite(values)
            pixels[known] = self.scale.cmap(self.scale.places(values[known]), bytes=True)[:, :3]
        for category in self.categories:
            pixels[np.isin(arrays[category.variable], category.codes)] = _rgb(category.colour)
        if self.shading and (scale := self.shading.scale):
            shaded = arrays["status"] == Status.EVENT
            heights = np.atleast_2d(block[self.shading.variable].transpose(*dims))[shaded]
            pixels[shaded] = pixels[shaded] * (1 - _DEEPEST_SHADE * scale.places(heights)[:, None])
        pixels[np.isnan(arrays["status"])] = _rgb(BLANK)  # masked by the user, as with `where`
        return pixels


def class_colours(count: int) -> list[str]:
    """All distinct. Past the chosen few, hues go round by the golden angle, in three shades."""
    more = np.arange(max(0, count - len(CLASSES)))
    shades = (more * 0.381966 + 0.55) % 1, 0.85 - 0.2 * (more % 3), 0.55 + 0.15 * (more % 3)
    return [*CLASSES, *map(to_hex, hsv_to_rgb(np.column_stack(shades)))][:count]


def _without_answer(ds: xr.Dataset) -> list[Category]:
    categories = []
    if "solve" in ds.attrs["settings"]:
        categories.append(Category("energy out of reach", (Status.NO_SUCH_START,), BLANK))
    if not ds.attrs.get("complete", True):
        categories.append(Category("pending", (Status.PENDING,), BLANK))
    return [*categories, Category("no answer", FAILURES, ALARM)]


def _rgb(colour: str) -> list[int]:
    return [round(255 * part) for part in to_rgb(colour)]


def _limits(
    values: NDArray[np.float64], log: bool, ceiling: float | None, shares: tuple[float, float]
) -> tuple[float, float]:
    """A few outliers would otherwise use up much of the scale."""
    if not len(values):
        return (ceiling or 1) / 100, ceiling or 1
    low, high = np.quantile(values, shares, method="nearest")
    if ceiling:
        high = ceiling * (1 + 1e-12) if values.max() > 0.8 * ceiling else values.max()
    if math.isclose(low, high, rel_tol=1e-12):
        return (low / 2, high * 2) if log else (low - 1, high + 1)
    return float(low), float(high)


def _distinct(scale: Colormap, categories: Sequence[Category]) -> list[Category]:
    """Each keeps its own colour, unless the scale or an earlier category has one too like it."""
    taken, chosen = list(scale(np.linspace(0, 1, 128))[:, :3]), []

    def clearance(colour: str) -> float:
        return min(np.linalg.norm(np.subtract(taken, to_rgb(colour)), axis=1).min(), _DISTINCT)

    for category in categories:
        chosen.append(replace(category, colour=max((category.colour, *_SPARES), key=clearance)))
        taken.append(to_rgb(chosen[-1].colour))
    return chosen
