"""The scale that gives a value its place on a colour map."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.colors import (
    Colormap,
    FuncNorm,
    LinearSegmentedColormap,
    ListedColormap,
    LogNorm,
    Normalize,
)
from numpy.typing import NDArray

from chaoskit.drawing.colour.spaces import Colours
from chaoskit.errors import InputError

Floats = NDArray[np.float64]

_FEWEST_FOR_A_GRADIENT = 64  # colours in a list. Fewer are meant as separate ones
_FINE = 2**16
_QUANTILES = 129


class EvenNorm(FuncNorm):
    """Gives each part of the colour map the same share of these values."""

    def __init__(self, values: Floats, low: float, high: float) -> None:
        inside = np.append(values[(low <= values) & (values <= high)], [low, high])
        shares = np.linspace(0, 1, _QUANTILES)
        knots, firsts, counts = np.unique(
            np.quantile(inside, shares), return_index=True, return_counts=True
        )
        places = shares[firsts] + (counts - 1) / 2 * shares[1]  # a common value takes its middle
        places[[0, -1]] = 0, 1
        forward = functools.partial(np.interp, xp=knots, fp=places)
        inverse = functools.partial(np.interp, xp=places, fp=knots)
        super().__init__((forward, inverse), low, high)


@dataclass(frozen=True)
class Scale:
    """A colour map, and the norm that places values on it."""

    cmap: Colormap
    unchecked: Normalize
    clipped: tuple[bool, bool]
    """Whether some values lie below it, and above it."""
    levels: int | None = None

    @classmethod
    def of(
        cls,
        values: Floats,
        limits: tuple[float, float],
        kind: str,
        cmap: Colormap,
        levels: int | None,
    ) -> "Scale":
        """The scale between `limits` for these values. `kind` is log, linear or even."""
        low, high = limits
        norms = {"log": LogNorm, "linear": Normalize, "even": functools.partial(EvenNorm, values)}
        clipped = bool((values < low).any()), bool((values > high).any())
        return cls(cmap, norms[kind](low, high), clipped, levels)  # type: ignore[operator]

    @property
    def is_log(self) -> bool:
        """Whether the scale is logarithmic."""
        return isinstance(self.unchecked, LogNorm)

    @property
    def norm(self) -> Normalize:
        """The norm. Its limits are checked only here, so that a view not shown can't fail."""
        if self.is_log and (self.unchecked.vmin or 0) <= 0:
            raise InputError("--clim must be positive, because this colour scale is logarithmic.")
        return self.unchecked

    @functools.cached_property
    def colours(self) -> Colormap:
        """The colour map, cut into `levels` if there are any."""
        return self.cmap.resampled(self.levels) if self.levels else self.cmap

    def places(self, values: Floats) -> Floats:
        """Where values lie along the scale, from 0 to 1."""
        return np.asarray(self.norm(np.clip(values, self.norm.vmin, self.norm.vmax)))

    def finely(self, values: Floats) -> Colours:
        """The colours of values as floats, interpolated if the colour map is a gradient."""
        return np.asarray(self._gradient(self.places(values))[:, :3])

    def within(self, low: float, high: float) -> "Scale":
        """This scale, with its greys squeezed to lie between `low` and `high`."""
        ends = self.cmap(np.linspace(0, 1, 256))[:, :3]
        span = np.ptp(ends) or 1
        part = low + (ends - ends.min()) * (high - low) / span
        return replace(self, cmap=LinearSegmentedColormap.from_list(self.cmap.name, part))

    @functools.cached_property
    def _gradient(self) -> Colormap:
        cmap = self.colours
        if self.levels or (isinstance(cmap, ListedColormap) and cmap.N < _FEWEST_FOR_A_GRADIENT):
            return cmap
        if isinstance(cmap, ListedColormap):
            cmap = LinearSegmentedColormap.from_list(cmap.name, cmap(np.arange(cmap.N)))
        return cmap.resampled(_FINE) if cmap.N >= _FEWEST_FOR_A_GRADIENT else cmap


def usual_limits(
    values: Floats, log: bool, ceiling: float | None, shares: tuple[float, float]
) -> tuple[float, float]:
    """A scale's default limits: the quantiles `shares`, so that outliers do not set them.

    The upper one is `ceiling` instead, if the values come near that.
    """
    if not len(values):
        return (ceiling or 1) / 100, ceiling or 1
    low, high = np.quantile(values, shares, method="nearest")
    if ceiling:
        high = ceiling * (1 + 1e-12) if values.max() > 0.8 * ceiling else values.max()
    if math.isclose(low, high, rel_tol=1e-12):
        return (low / 2, high * 2) if log else (low - 1, high + 1)
    return float(low), float(high)
