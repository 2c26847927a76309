"""How a map's cells get their colours: a scale for values, and plain colours for the rest."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.colors import Colormap, LogNorm, Normalize, to_rgb
from numpy.typing import NDArray

from chaoskit.errors import InputError
from chaoskit.figures.look import Look
from chaoskit.results.status import FAILURES, Status

Pixels = NDArray[np.uint8]

DARK, PALE, ALARM, BLANK = "#101018", "#c4c8d0", "#00d68f", "#ffffff"
_SPARES = ("#5c6470", "#00e0ff", "#ff2fb0", "#1d3f8f", "#7a4a21", "#f5e6c4", "#ff8a00", "#0a5c36")
_DISTINCT = 0.22  # the distance in RGB at which two colours are told apart at a glance
_CELLS_FOR_LIMITS = 512


@dataclass(frozen=True)
class Category:
    """Cells with any of these statuses have no value to show."""

    label: str
    statuses: tuple[int, ...]
    colour: str


NO_ANSWER = Category("no answer", (Status.NO_SUCH_START, *FAILURES), ALARM)
PENDING = Category("pending", (Status.PENDING,), BLANK)


@dataclass(frozen=True)
class Colouring:
    variable: str
    title: str
    cmap: Colormap
    norm: Normalize
    clipped: tuple[bool, bool]
    """Whether some values lie below, and above, the scale."""
    categories: Mapping[Category, str]

    @classmethod
    def fit(
        cls,
        ds: xr.Dataset,
        look: Look,
        variable: str,
        title: str,
        categories: Sequence[Category],
        cmap: str,
        log: bool,
        ceiling: float | None = None,
    ) -> "Colouring":
        """Scale to the data. `ceiling` is the most that a value can be, if there is such."""
        strides = {
            dim: slice(None, None, -(-n // _CELLS_FOR_LIMITS)) for dim, n in ds.sizes.items()
        }
        values = ds[variable].isel(strides, missing_dims="ignore").to_numpy()
        values = values[np.isfinite(values)]
        low, high = look.clim or _limits(values[values > 0] if log else values, log, ceiling)
        if log and low <= 0:
            raise InputError("--clim must be positive, because this colour scale is logarithmic.")
        scale = look.cmap or mpl.colormaps[cmap]
        return cls(
            variable,
            title,
            scale.resampled(look.levels) if look.levels else scale,
            LogNorm(low, high) if log else Normalize(low, high),
            (bool((values < low).any()), bool((values > high).any())),
            _distinct_colours(scale, [*categories, NO_ANSWER, PENDING]),
        )

    def paint(self, values: NDArray[np.float64], status: NDArray[np.uint8]) -> Pixels:
        low, high = self.norm.vmin, self.norm.vmax
        inside = np.clip(np.nan_to_num(values), low, high)
        pixels: Pixels = self.cmap(np.asarray(self.norm(inside)), bytes=True)[..., :3]
        for category, colour in self.categories.items():
            pixels[np.isin(status, category.statuses)] = np.round(np.multiply(to_rgb(colour), 255))
        return pixels


def _limits(values: NDArray[np.float64], log: bool, ceiling: float | None) -> tuple[float, float]:
    """A few outliers would otherwise use up much of the scale."""
    if not len(values):
        return (ceiling or 1) / 100, ceiling or 1
    low, high = np.quantile(values, [0.03, 0.999], method="nearest")
    if ceiling:
        high = ceiling if values.max() > 0.8 * ceiling else values.max()
    if math.isclose(low, high, rel_tol=1e-12):
        return (low / 2, high * 2) if log else (low - 1, high + 1)
    return float(low), float(high)


def _distinct_colours(scale: Colormap, categories: Sequence[Category]) -> dict[Category, str]:
    """Each category's own colour, unless the scale or an earlier category has one too like it."""
    taken, chosen = list(scale(np.linspace(0, 1, 128))[:, :3]), {}

    def distance(colour: str) -> float:
        return float(np.linalg.norm(np.subtract(taken, to_rgb(colour)), axis=1).min())

    for category in categories:
        options = (category.colour, *_SPARES)
        chosen[category] = max(options, key=lambda colour: min(distance(colour), _DISTINCT))
        taken.append(to_rgb(chosen[category]))
    return chosen
