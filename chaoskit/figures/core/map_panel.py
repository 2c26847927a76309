"""Draws any array of cells: a map, a line, or scattered starts. It is read a block at a time."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from chaoskit.errors import InputError
from chaoskit.figures.core import pictures, sweep_axes
from chaoskit.figures.core.colouring import Colouring, Pixels
from chaoskit.figures.core.curves import Curve
from chaoskit.figures.core.labels import caption, label_axis, name_of, plain_log_ticks
from chaoskit.figures.core.style import Look, Sheet
from chaoskit.store.contents import as_members, has_members, is_list, starts_in

_BLOCK = 512  # cells along each side of what is painted at once
_MOST_POINTS = 200_000
_WIDTH = 6.4
_MOST_PANELS = 6


def sheet(
    ds: xr.Dataset, look: Look, colourings: Mapping[str, Colouring], curves: Mapping[str, Curve]
) -> Sheet:
    dims = ds["status"].dims
    if len(dims) > 2:
        raise InputError(f"A map has two dimensions, and this has {len(dims)}: select along one.")
    if look.bare:
        rows, columns = shape(ds)
        scale = min(1, 4096 / max(rows, columns)) / 100
        draw, size = _draw_bare, (max(columns * scale, 0.01), max(rows * scale, 0.01))
    elif has_members(ds):
        draw, size = _draw_members, (_WIDTH, 5.95)
    elif len(dims) == 2:
        draw, size = _draw_map, (_WIDTH, 1.25 + 4.7 * aspect(ds))
    else:
        draw, size = _draw_line, (_WIDTH, 4.0)
    panels: dict[str, Callable[[Axes], None]] = {
        name: functools.partial(draw, ds, each) for name, each in colourings.items()
    }
    titles = {name: each.title for name, each in colourings.items()}
    usual = [name for name, each in colourings.items() if each.is_usual][:_MOST_PANELS]
    for name, curve in ({} if look.bare else curves).items():
        panels[name], titles[name] = curve.draw, curve.title
        usual = [name] if curve.is_usual else usual
    if not {look.view or usual[0]}.isdisjoint(curves):
        size = _WIDTH, 4.4
    shown = [look.view] if look.view in panels else usual
    first, *rest = dict.fromkeys(titles[str(name)] for name in shown)
    title = ", and ".join(
        [first, *(text[0].lower() + text[1:] if text[1:2].islower() else text for text in rest)]
    )
    columns = 2 if len(usual) == 4 else min(len(usual), 3)
    mosaic = [(usual[i : i + columns] + ["."] * 2)[:columns] for i in range(0, len(usual), columns)]
    whole = size[0] * (1 + 0.85 * (columns - 1)), size[1] * (1 + 0.9 * (len(mosaic) - 1))
    return Sheet(
        caption(title, ds), {name: panels[name] for name in (*usual, *panels)}, mosaic, whole, size
    )


def shape(ds: xr.Dataset) -> tuple[int, int]:
    """Rows and columns. A line is one row."""
    rows, columns = (1, 1, *ds["status"].shape)[-2:]
    return rows, columns


def strips(
    ds: xr.Dataset, colouring: Colouring, shrink: tuple[int, int] = (1, 1)
) -> Iterator[Pixels]:
    """The picture from the top down. Each pixel is the mean colour of `shrink` cells."""
    rows, columns = shape(ds)
    tall, wide = (factor * max(1, _BLOCK // factor) for factor in shrink)
    for top in reversed(range(0, rows, tall)):
        blocks = []
        for left in range(0, columns, wide):
            ranges = slice(left, left + wide), slice(top, top + tall)
            block = ds.isel(dict(zip(reversed(ds["status"].dims), ranges, strict=False)))
            blocks.append(_averaged(colouring.paint(block), shrink))
        yield np.concatenate(blocks, axis=1)[::-1]


def _picture(ax: Axes, ds: xr.Dataset, colouring: Colouring) -> Pixels:
    """From the bottom up, and no more than about twice as fine as the figure can show."""
    rows, columns = shape(ds)
    height, width = pictures.finest(ax)
    shrink = max(1, rows // height), max(1, columns // width)
    top = -(-rows // shrink[0])
    picture = np.empty((top, -(-columns // shrink[1]), 3), dtype=np.uint8)
    for strip in strips(ds, colouring, shrink):
        picture[top - len(strip) : top] = strip[::-1]
        top -= len(strip)
    return picture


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


def _draw_bare(ds: xr.Dataset, colouring: Colouring, ax: Axes) -> None:
    ax.imshow(_picture(ax, ds, colouring), origin="lower", interpolation="nearest")
    ax.set_axis_off()


def _draw_map(ds: xr.Dataset, colouring: Colouring, ax: Axes) -> None:
    pictures.stretch(ax, _picture(ax, ds, colouring))
    for axis, dim in zip((ax.yaxis, ax.xaxis), ds["status"].dims, strict=True):
        sweep_axes.lay_along(axis, ds[dim])
    if colouring.overlay:
        ax.set_autoscale_on(False)
        colouring.overlay(ax)
    _add_keys(ax, ds, colouring, aspect(ds))


def _draw_members(ds: xr.Dataset, colouring: Colouring, ax: Axes) -> None:
    """Each start as a dot, at the first two of its values that vary."""
    swept, ds = ds["status"].dims[:-1], as_members(ds, _MOST_POINTS)
    varied = [ds[name] for name in swept]
    varied += [values for name, values in starts_in(ds).items() if name not in ("energy", *swept)]
    x, y = [*varied, ds["member"], ds["member"]][:2]
    area = float(np.clip(40_000 / x.size, 1, 25))
    _dots(ax, x, y, area, colouring.paint(ds)[0] / 255)
    for axis, values in ((ax.xaxis, x), (ax.yaxis, y)):
        label_axis(axis, str(values.name), values.attrs.get("units", ""))
    _add_keys(ax, ds, colouring, 1)


def _draw_line(ds: xr.Dataset, colouring: Colouring, ax: Axes) -> None:
    """The values as dots, under a band that shows every cell's colour."""
    if not ds["status"].dims:
        ds = ds.expand_dims(start=[1])
    x, scale = ds[ds["status"].dims[0]], colouring.scale
    foot = 0.94 if scale else 0
    pictures.stretch(ax, _picture(ax, ds, colouring), foot)
    if scale is None:
        ax.set_yticks([])
    else:
        every = slice(None, None, -(-x.size // _MOST_POINTS))
        values = ds[colouring.variable][every].to_numpy()
        colours = colouring.paint(ds.isel({x.name: every}))[0] / 255
        shown = np.isfinite(values) & ((values > 0) | (not scale.is_log))
        places, area = sweep_axes.places(x)[every], float(np.clip(1500 / x.size, 1.5, 30))
        _dots(ax, places[shown], values[shown], area, colours[shown])
        ax.plot([0, 1], [foot, foot], transform=ax.transAxes, color="black", linewidth=0.7)

        heights = scale.norm(np.append(values[shown], [scale.norm.vmin, scale.norm.vmax]))
        margins = np.ptp(heights) * np.array([-0.04, 0.12])
        limits = scale.norm.inverse(np.array([heights.min(), heights.max()]) + margins)
        ax.set(yscale="log" if scale.is_log else "linear", ylim=tuple(limits))
        ax.set_ylabel(name_of(ds[colouring.variable]))
        if scale.is_log:
            plain_log_ticks(ax.yaxis)
    sweep_axes.lay_along(ax.xaxis, x)
    _add_legend(ax, colouring)


def _dots(ax: Axes, x: Any, y: Any, area: float, colours: Any) -> None:
    rim = 0.3 if area > 10 else 0  # the palest colours would be lost on white
    ax.scatter(x, y, area, colours, ec="0.3", lw=rim, rasterized=True)


def colour_bar(ax: Axes, ds: xr.Dataset, colouring: Colouring, /, **placing: Any) -> None:
    """`placing` is matplotlib's. A colouring of classes alone has no bar."""
    if scale := colouring.scale:
        label = name_of(ds[colouring.variable])
        bar = ax.figure.colorbar(ScalarMappable(scale.norm, scale.cmap), label=label, **placing)
        if scale.is_log:
            plain_log_ticks(bar.ax.yaxis)


def _add_keys(ax: Axes, ds: xr.Dataset, colouring: Colouring, height: float) -> None:
    ax.set_box_aspect(height)
    if colouring.scale:
        below, above = colouring.scale.clipped
        extend = ("neither", "min", "max", "both")[below + 2 * above]
        colour_bar(ax, ds, colouring, ax=ax, extend=extend, pad=0.03, aspect=10 + 16 * height)
    _add_legend(ax, colouring)


def _add_legend(ax: Axes, colouring: Colouring) -> None:
    """Under the axis label, in as many rows as the width of the axes calls for."""
    listed = [category for category in colouring.categories if category.is_listed]
    handles = [
        Patch(facecolor=category.colour, edgecolor="0.3", linewidth=0.5, label=category.label)
        for category in listed
    ]
    em = mpl.rcParams["font.size"] / 72
    needed = em * sum(0.47 * len(category.label) + 3 for category in listed)
    rows = int(np.ceil(needed / (ax.bbox.width / ax.figure.dpi)))
    ax.legend(
        handles=handles,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes
        + ScaledTranslation(0, -2.7 * em - 0.11, ax.figure.dpi_scale_trans),
        ncols=-(-len(handles) // rows),
        frameon=False,
        borderaxespad=0,
        handlelength=1.2,
        columnspacing=1.4,
    )


def aspect(ds: xr.Dataset) -> float:
    """Height over width. Cells are square, unless that would leave a sliver."""
    rows, columns = shape(ds)
    listed = any(is_list(ds[dim]) for dim in ds["status"].dims)
    return 0.75 if listed else float(np.clip(rows / columns, 0.4, 1.4))
