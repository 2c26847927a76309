"""Draws any array of cells: a map, or a line. A map of any size is read a block at a time."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation
from numpy.typing import NDArray

from chaoskit.errors import InputError
from chaoskit.figures.colouring import Colouring, Pixels
from chaoskit.figures.labels import label_axis, plain_log_ticks, short, with_units
from chaoskit.figures.look import Look

_BLOCK = 512  # cells along each side of what is painted at once
_MOST_POINTS = 200_000


def shape(ds: xr.Dataset) -> tuple[int, int]:
    """Rows and columns. A line is one row."""
    rows, columns = (1, 1, *ds["status"].shape)[-2:]
    return rows, columns


def natural_size(ds: xr.Dataset, look: Look) -> tuple[float, float]:
    rows, columns = shape(ds)
    if look.bare:
        scale = min(1, 4096 / max(rows, columns)) / 100
        return max(columns * scale, 0.01), max(rows * scale, 0.01)
    if ds["status"].ndim < 2:
        return 6.4, 4.0
    return 6.4, 1.25 + 4.7 * _aspect(ds)


def strips(
    ds: xr.Dataset, colouring: Colouring, shrink: tuple[int, int] = (1, 1)
) -> Iterator[Pixels]:
    """The picture from the top down. Each pixel is the mean colour of `shrink` cells."""
    rows, columns = shape(ds)
    tall, wide = (factor * max(1, _BLOCK // factor) for factor in shrink)
    for top in reversed(range(0, rows, tall)):
        blocks = []
        for left in range(0, columns, wide):
            spans = slice(left, left + wide), slice(top, top + tall)
            block = ds.isel(dict(zip(reversed(ds["status"].dims), spans, strict=False)))
            arrays = (
                np.atleast_2d(block[name].to_numpy()) for name in (colouring.variable, "status")
            )
            blocks.append(_averaged(colouring.paint(*arrays), shrink))
        yield np.concatenate(blocks, axis=1)[::-1]


def draw(ax: Axes, ds: xr.Dataset, colouring: Colouring, look: Look) -> None:
    if not ds["status"].size:
        raise InputError("There is nothing to plot: the selection holds no cells.")
    if look.bare:
        ax.imshow(_picture(ax, ds, colouring), origin="lower", interpolation="nearest")
        ax.set_axis_off()
        return
    (_draw_map if ds["status"].ndim == 2 else _draw_line)(ax, ds, colouring)
    ax.set_title(colouring.title if look.title is None else look.title, wrap=True)
    _add_legend(ax, ds, colouring)


def _picture(ax: Axes, ds: xr.Dataset, colouring: Colouring) -> Pixels:
    """From the bottom up, and no more than about twice as fine as the figure can show."""
    rows, columns = shape(ds)
    pixels = max(1, round(max(ax.figure.bbox.size)))
    shrink = max(1, rows // pixels), max(1, columns // pixels)
    return np.concatenate(list(strips(ds, colouring, shrink)))[::-1]


def _averaged(pixels: Pixels, shrink: tuple[int, int]) -> Pixels:
    """Colours are averaged, not values: the mean of two flip times is no flip time."""
    if shrink == (1, 1):
        return pixels
    mean = pixels.astype(np.float64)
    for axis, factor in enumerate(shrink):
        firsts = np.arange(0, mean.shape[axis], factor)
        counts = np.diff(firsts, append=mean.shape[axis]).reshape(-1, *[1] * (2 - axis))
        mean = np.add.reduceat(mean, firsts, axis=axis) / counts
    return mean.round().astype(np.uint8)


def _draw_map(ax: Axes, ds: xr.Dataset, colouring: Colouring) -> None:
    y, x = (ds[dim] for dim in ds["status"].dims)
    picture, (left, right), (bottom, top) = _picture(ax, ds, colouring), _span(x), _span(y)
    # Placed in the axes' own coordinates, the picture needs no warping on a logarithmic axis.
    ax.imshow(picture, origin="lower", extent=(0, 1, 0, 1), transform=ax.transAxes, aspect="auto")
    ax.set(xscale=_scale(x), yscale=_scale(y), xlim=(left, right), ylim=(bottom, top))
    ax.set_box_aspect(_aspect(ds))
    _label(ax.xaxis, x)
    _label(ax.yaxis, y)

    extend = ("neither", "min", "max", "both")[colouring.clipped[0] + 2 * colouring.clipped[1]]
    scale = ScalarMappable(colouring.norm, colouring.cmap)
    bar = ax.figure.colorbar(scale, ax=ax, extend=extend, pad=0.03, aspect=10 + 16 * _aspect(ds))
    bar.set_label(_name(ds[colouring.variable]))
    if isinstance(colouring.norm, LogNorm):
        plain_log_ticks(bar.ax.yaxis, *bar.ax.get_ylim())


def _draw_line(ax: Axes, ds: xr.Dataset, colouring: Colouring) -> None:
    """The values as dots, under a band that shows every cell's colour."""
    if not ds["status"].dims:
        ds = ds.expand_dims(start=[1]).assign_coords(start=("start", [1], {"spacing": "list"}))
    x = ds[ds["status"].dims[0]]
    band = _picture(ax, ds, colouring)
    ax.imshow(band, extent=(0, 1, 0.94, 1), transform=ax.transAxes, aspect="auto")
    ax.plot([0, 1], [0.94, 0.94], transform=ax.transAxes, color="black", linewidth=0.7)

    every = slice(None, None, -(-x.size // _MOST_POINTS))
    places = np.arange(x.size) if _is_list(x) else x.to_numpy()
    values = ds[colouring.variable][every].to_numpy()
    colours = colouring.paint(values[None], ds["status"][every].to_numpy()[None])[0] / 255
    log = isinstance(colouring.norm, LogNorm)
    shown = np.isfinite(values) & ((values > 0) | (not log))
    area = float(np.clip(1500 / x.size, 1.5, 30))
    ax.scatter(places[every][shown], values[shown], area, colours[shown], lw=0, rasterized=True)

    ends = np.array([*values[shown], colouring.norm.vmin, colouring.norm.vmax])
    low, high = (np.log(ends) if log else ends).min(), (np.log(ends) if log else ends).max()
    limits = np.array([low - 0.04 * (high - low), high + 0.12 * (high - low)])
    ax.set(xscale=_scale(x), yscale="log" if log else "linear", xlim=_span(x))
    ax.set(ylim=np.exp(limits) if log else limits, ylabel=_name(ds[colouring.variable]))
    _label(ax.xaxis, x)
    if log:
        plain_log_ticks(ax.yaxis, *ax.get_ylim())


def _add_legend(ax: Axes, ds: xr.Dataset, colouring: Colouring) -> None:
    handles = [
        Patch(facecolor=colour, edgecolor="0.3", linewidth=0.5, label=category.label)
        for category, colour in colouring.categories.items()
        if category.label != "pending" or not ds.attrs.get("complete", True)
    ]
    # A fixed distance below the axis label, whatever the figure's size.
    below = ax.transAxes + ScaledTranslation(0, -0.48, ax.figure.dpi_scale_trans)
    ax.legend(
        handles=handles,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        ncols=len(handles),
        borderaxespad=0,
        handlelength=1.2,
        columnspacing=1.4,
    )


def _name(variable: xr.DataArray) -> str:
    return with_units(
        variable.attrs.get("long_name", variable.name), variable.attrs.get("units", "")
    )


def _is_list(coordinate: xr.DataArray) -> bool:
    """Whether its cells are drawn side by side with a label each, rather than to scale."""
    if coordinate.attrs.get("spacing") == "list" or coordinate.size == 1:
        return True
    steps = np.diff(_on_scale(coordinate))
    return not np.allclose(steps, steps.mean(), rtol=0.4, atol=0)


def _scale(coordinate: xr.DataArray) -> str:
    log = coordinate.attrs.get("spacing") == "log" and not _is_list(coordinate)
    return "log" if log else "linear"


def _on_scale(coordinate: xr.DataArray) -> NDArray[np.float64]:
    centres = coordinate.to_numpy().astype(float)
    return np.log(centres) if coordinate.attrs.get("spacing") == "log" else centres


def _span(coordinate: xr.DataArray) -> tuple[float, float]:
    """The outer edges of the cells, found from their centres so that a slice is drawn right."""
    if _is_list(coordinate):
        return -0.5, coordinate.size - 0.5
    centres = _on_scale(coordinate)
    half = (centres[-1] - centres[0]) / (len(centres) - 1) / 2 * (1 + 1e-9)  # keeps the end ticks
    edges = np.array([centres[0] - half, centres[-1] + half])
    low, high = np.exp(edges) if _scale(coordinate) == "log" else edges
    return low, high


def _aspect(ds: xr.Dataset) -> float:
    """Height over width. Cells are square, unless that would leave a sliver."""
    rows, columns = shape(ds)
    listed = any(_is_list(ds[dim]) for dim in ds["status"].dims)
    return 0.75 if listed else float(np.clip(rows / columns, 0.4, 1.4))


def _label(axis: Axis, coordinate: xr.DataArray) -> None:
    label_axis(axis, str(coordinate.name), coordinate.attrs.get("units", ""))
    if _is_list(coordinate):
        places = range(0, coordinate.size, -(-coordinate.size // 10))
        axis.set_ticks(places, [short(float(coordinate[i])) for i in places])
