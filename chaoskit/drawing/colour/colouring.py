"""How a map's cells get their colours: a scale for values, and plain colours for the rest."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.colors import Colormap, to_rgb
from numpy.typing import NDArray

from chaoskit.drawing.colour.scales import Scale, usual_limits
from chaoskit.drawing.colour.spaces import Colours, on_a_torus
from chaoskit.drawing.style import Look
from chaoskit.errors import warn
from chaoskit.status import FAILURES, Status
from chaoskit.store.contents import thinned

Pixels = NDArray[np.uint8]

DARK, GREY, PALE, ALARM, BLANK = "#101018", "#6f7d7a", "#c4c8d0", "#00d68f", "#ffffff"
_CELLS_FOR_LIMITS = 512  # along each side of the sample that sets a scale's limits
_CELLS_AT_ONCE = 2**21
DEEPEST_SHADE = 0.7
_MASKED, _ON_THE_SCALE = -2, -1  # in place of the index of a category


@dataclass(frozen=True)
class Category:
    """The cells in which `variable` holds one of `codes`."""

    label: str
    codes: tuple[int, ...]
    colour: str
    variable: str = "status"
    is_listed: bool = True


@dataclass(frozen=True)
class Mark:
    """Points that are drawn on top of a map, such as those of an attractor."""

    label: str
    points: Mapping[str, NDArray[np.float64]]
    """Their values along each of the map's axes."""
    area: float
    """Of each dot, in square points."""
    colour: str
    has_rim: bool


@dataclass(frozen=True)
class Colouring:
    """One view of a map: the colours that `variable` and `categories` give its cells."""

    variable: str
    title: str
    scale: Scale | None
    categories: Sequence[Category]
    """A later one paints over an earlier. The last is for cells that have no answer."""
    shading: "Colouring | None" = None
    """Cells are darker, the higher they are on this one's scale."""
    marks: Sequence[Mark] = ()
    is_usual: bool = True
    """Whether it is in the default figure. If not, it is shown only when it is asked for."""
    second_angle: str | None = None
    """If there is one, it and `variable` are coloured as a torus, in place of a scale."""
    shows_every_value: bool = False
    """Whether the categories apply only to the cells that have no value."""
    marks_zero: bool = False
    """Whether the sign of a value matters, as that of an exponent does."""
    blank: str = BLANK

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
        """A colouring whose scale is fitted to the values of `variable`.

        `ceiling` is the most that a value can be, if there is such a limit. `shares` are the
        quantiles at the scale's ends.
        """
        most = _CELLS_FOR_LIMITS ** (2 / max(ds[variable].ndim, 1))
        sample = thinned(ds[variable], dict.fromkeys(ds[variable].dims, most))
        values = sample.to_numpy().astype(float)
        values = values[np.isfinite(values)]
        usual_kind = "log" if log else "linear"
        kind = look.scale or usual_kind
        is_log = kind == "log"
        if kind == "even":
            shares = 0, 1
        placeable = values[values > 0] if is_log else values
        limits = look.clim or usual_limits(placeable, is_log, ceiling, shares)
        if look.scale == "log" and (values < 0).any():
            share = np.mean(values < 0)
            warn(f"{share:.0%} of {variable} is negative, and has the log scale's lowest colour.")
        colours = look.cmap or mpl.colormaps.get_cmap(cmap)
        scale = Scale.of(values, limits, kind, colours, look.levels)
        return cls(variable, title, scale, [*categories, *_without_answer(ds)])

    @classmethod
    def plain(
        cls, ds: xr.Dataset, variable: str, title: str, categories: Sequence[Category]
    ) -> "Colouring":
        """A colouring that has categories alone, and no scale."""
        return cls(variable, title, None, [*categories, *_without_answer(ds)])

    def paint(self, block: xr.Dataset) -> Pixels:
        """The colours of a block of cells as bytes, [row, column, RGB]. A line is one row."""
        return self._painted(block, np.uint8)

    def paint_finely(self, block: xr.Dataset) -> Colours:
        """The colours of a block of cells as floats from 0 to 1, with no rounding."""
        return self._painted(block, np.float32)

    def present_in(self, ds: xr.Dataset) -> list[Category]:
        """The categories that some cell shows."""
        return list(self.counts_in(ds))

    def counts_in(self, ds: xr.Dataset) -> dict[Category, int]:
        """How many cells show each category, for those that any does."""
        counts = np.zeros(len(self.categories), dtype=np.int64)
        for block in _blocks(ds):
            classes = self._classes(block)
            counts += np.bincount(classes[classes >= 0], minlength=len(counts))
        return {x: int(count) for x, count in zip(self.categories, counts, strict=True) if count}

    def _painted(self, block: xr.Dataset, dtype: Any) -> NDArray[Any]:
        in_bytes = dtype is np.uint8
        classes = self._classes(block)
        # The last two entries are those that _MASKED and _ON_THE_SCALE index.
        names = [*(category.colour for category in self.categories), self.blank, self.blank]
        table = np.array([to_rgb(name) for name in names])
        if in_bytes:
            table = np.round(255 * table)
        pixels: NDArray[Any] = table.astype(dtype)[classes]
        known = classes == _ON_THE_SCALE
        values = _cells(block, self.variable)[known]
        if self.second_angle:
            colours = on_a_torus(values, _cells(block, self.second_angle)[known])
            pixels[known] = np.round(255 * colours) if in_bytes else colours
        elif self.scale and in_bytes:
            pixels[known] = self.scale.colours(self.scale.places(values), bytes=True)[:, :3]
        elif self.scale:
            pixels[known] = self.scale.finely(values)
        if self.shading and self.shading.scale:
            shaded = _cells(block, "status") == Status.EVENT
            heights = self.shading.scale.places(_cells(block, self.shading.variable)[shaded])
            pixels[shaded] = pixels[shaded] * (1 - DEEPEST_SHADE * heights[:, None])
        return pixels

    def _classes(self, block: xr.Dataset) -> NDArray[np.int16]:
        """The index of each cell's category, or else _ON_THE_SCALE or _MASKED."""
        names = {self.variable, "status", *(category.variable for category in self.categories)}
        arrays = {name: _cells(block, name) for name in names}
        has_value = (arrays[self.variable] < np.inf) & bool(self.scale)  # -inf is at its low end
        if self.second_angle:
            has_value = np.isfinite(arrays[self.variable] + _cells(block, self.second_angle))
        classes = np.where(has_value, _ON_THE_SCALE, len(self.categories) - 1).astype(np.int16)
        for index, category in enumerate(self.categories):
            classes[np.isin(arrays[category.variable], category.codes)] = index
        if self.shows_every_value:
            classes[has_value] = _ON_THE_SCALE
        classes[np.isnan(arrays["status"])] = _MASKED  # by the user, as with `where`
        return classes


def _cells(block: xr.Dataset, name: str) -> NDArray[Any]:
    return np.atleast_2d(block[name].transpose(*block["status"].dims).to_numpy())


def _blocks(ds: xr.Dataset) -> Iterator[xr.Dataset]:
    dims = ds["status"].dims
    side = round(_CELLS_AT_ONCE ** (1 / len(dims)) / 256) * 256 if dims else 1
    counts = [math.ceil(ds.sizes[dim] / side) for dim in dims]
    for corner in np.ndindex(*counts):
        spans = (slice(i * side, (i + 1) * side) for i in corner)
        yield ds.isel(dict(zip(dims, spans, strict=True)))


def _without_answer(ds: xr.Dataset) -> list[Category]:
    categories = []
    if "solve" in ds.attrs["settings"]:
        categories.append(Category("energy out of reach", (Status.NO_SUCH_START,), BLANK))
    if not ds.attrs.get("complete", True):
        categories.append(Category("pending", (Status.PENDING,), BLANK))
    return [*categories, Category("no answer", FAILURES, ALARM)]
