"""Draws any array of cells: a map, a line, or scattered starts. It is read a block at a time."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from chaoskit.drawing import pictures, sweep_axes
from chaoskit.drawing.colour.colouring import Category, Colouring, Mark, Pixels
from chaoskit.drawing.colour.scales import EvenNorm
from chaoskit.drawing.colour.spaces import on_a_torus
from chaoskit.drawing.curves import Curve
from chaoskit.drawing.labels import (
    angle_name,
    caption,
    label_axis,
    name_of,
    plain_log_ticks,
    round_values,
    with_minus_signs,
)
from chaoskit.drawing.legends import legend_below
from chaoskit.drawing.resampling import picture, shape
from chaoskit.drawing.style import Look, Sheet, dot_area, ink
from chaoskit.drawing.users_axes import is_small
from chaoskit.errors import InputError
from chaoskit.store.contents import as_members, has_members, is_list, starts_in, thinned

_MOST_POINTS = 200_000
_WIDTH = 6.4
_MOST_PANELS = 6
_ZERO = "#00a2ff"  # which stands out on the usual colours of exponents
_CELLS_FOR_A_CONTOUR = 512  # along each side
_LONGEST_CONTOUR = 5  # times a map's width and height together
# The ends of a colour bar that are arrows, by whether values lie below its scale and above it.
_ARROWS = {
    (False, False): "neither",
    (True, False): "min",
    (False, True): "max",
    (True, True): "both",
}


def sheet(
    ds: xr.Dataset, look: Look, colourings: Mapping[str, Colouring], curves: Mapping[str, Curve]
) -> Sheet:
    """The figure of a map, with a panel for each of its colourings and curves."""
    dims = ds["status"].dims
    if len(dims) > 2:
        raise InputError(f"A map has two dimensions, and this has {len(dims)}: select along one.")
    draw, size = _drawer_and_size(ds, look)
    panels: dict[str, Callable[[Axes], None]] = {
        name: functools.partial(draw, ds, colouring) for name, colouring in colourings.items()
    }
    titles = {name: colouring.title for name, colouring in colourings.items()}
    usual = [name for name, colouring in colourings.items() if colouring.is_usual][:_MOST_PANELS]
    if not look.bare:
        for name, curve in curves.items():
            panels[name] = curve.draw
            titles[name] = curve.title
            if curve.is_usual:
                usual = [name]
    if (look.view or usual[0]) in curves:
        size = _WIDTH, 4.4

    shown = [look.view] if look.view in panels else usual
    title = _joined(titles[str(name)] for name in shown)
    mosaic = _mosaic(usual)
    width = size[0] * (1 + 0.85 * (len(mosaic[0]) - 1))
    height = size[1] * (1 + 0.9 * (len(mosaic) - 1))
    usual_first = {name: panels[name] for name in (*usual, *panels)}
    return Sheet(caption(title, ds), usual_first, mosaic, (width, height), size)


def _drawer_and_size(
    ds: xr.Dataset, look: Look
) -> tuple[Callable[[xr.Dataset, Colouring, Axes], None], tuple[float, float]]:
    """The function that draws one panel of these cells, and that panel's size in inches."""
    if look.bare:
        rows, columns = look.bare_size(shape(ds))
        scale = min(1, 4096 / max(rows, columns)) / 100
        return _draw_bare, (max(columns * scale, 0.01), max(rows * scale, 0.01))
    if has_members(ds):
        return _draw_members, (_WIDTH, 5.95)
    if ds["status"].ndim == 2:
        return _draw_map, (_WIDTH, 1.25 + 4.7 * aspect(ds))
    return _draw_line, (_WIDTH, 4.0)


def _joined(titles: Iterable[str]) -> str:
    """Several panels' titles as one."""
    joined, *rest = dict.fromkeys(titles)
    for title in rest:
        if title[1:2].islower():  # so it starts with a word, and not an acronym
            title = title[0].lower() + title[1:]
        joined += f", and {title}"
    return joined


def _mosaic(names: list[str]) -> list[list[str]]:
    """The panels in rows of up to three. To matplotlib, "." is an empty place."""
    columns = 2 if len(names) == 4 else min(len(names), 3)
    rows = [names[first : first + columns] for first in range(0, len(names), columns)]
    rows[-1] += ["."] * (columns - len(rows[-1]))
    return rows


def _picture(ax: Axes, ds: xr.Dataset, colouring: Colouring) -> Pixels:
    """The map's pixels from the bottom up, at most about twice as fine as `ax` can show."""
    sides = zip(shape(ds), pictures.finest(ax), strict=True)
    rows, columns = (math.ceil(cells / max(1, cells // finest)) for cells, finest in sides)
    # matplotlib resamples the picture again in sRGB, so cells are mixed in sRGB here too.
    return picture(ds, colouring, (rows, columns), in_light=False)


def _draw_bare(ds: xr.Dataset, colouring: Colouring, ax: Axes) -> None:
    ax.imshow(_picture(ax, ds, colouring), origin="lower", interpolation="nearest", aspect="auto")
    ax.set_axis_off()


def _draw_map(ds: xr.Dataset, colouring: Colouring, ax: Axes) -> None:
    pictures.stretch(ax, _picture(ax, ds, colouring))
    for axis, dim in zip((ax.yaxis, ax.xaxis), ds["status"].dims, strict=True):
        sweep_axes.lay_along(axis, ds[dim])
    for mark in colouring.marks:
        _draw_mark(ds, mark, ax)
    if colouring.marks_zero:
        _zero_contour(ax, ds[colouring.variable].transpose(*ds["status"].dims))
    _add_keys(ax, ds, colouring, aspect(ds))


def _zero_contour(ax: Axes, array: xr.DataArray) -> None:
    """Draw the line on which a map's values pass zero, unless it would only speckle the map."""
    values = thinned(array, dict.fromkeys(array.dims, _CELLS_FOR_A_CONTOUR)).to_numpy()
    values = np.ma.masked_invalid(values)
    is_positive = values > 0
    crossings = sum(np.ma.diff(is_positive, axis=axis).filled(False).sum() for axis in (0, 1))
    if min(values.shape) < 2 or not 0 < crossings < _LONGEST_CONTOUR * sum(values.shape):
        return
    # The cells' centres, in the axes' coordinates as the picture is.
    y, x = (
        (np.arange(0, cells, math.ceil(cells / _CELLS_FOR_A_CONTOUR)) + 0.5) / cells
        for cells in array.shape
    )
    ax.set_autoscale_on(False)
    ax.contour(x, y, values, [0], colors=_ZERO, linewidths=0.9, transform=ax.transAxes)


def _draw_mark(ds: xr.Dataset, mark: Mark, ax: Axes) -> None:
    y, x = (mark.points[str(dim)] for dim in ds["status"].dims)
    ax.set_autoscale_on(False)
    if mark.has_rim:
        ax.scatter(x, y, mark.area, mark.colour, edgecolors="black", linewidths=0.9, zorder=3)
    else:
        ax.scatter(x, y, mark.area, mark.colour, linewidths=0, rasterized=True, zorder=2)
    if mark.label:
        ax.annotate(
            mark.label,
            (x[0], y[0]),
            (5, 4),
            textcoords="offset points",
            color="white",
            path_effects=[withStroke(linewidth=2.5, foreground="black")],
            zorder=4,
        )


def _draw_members(ds: xr.Dataset, colouring: Colouring, ax: Axes) -> None:
    """Draw each start as a dot, at the first two of its values that vary."""
    swept = ds["status"].dims[:-1]
    ds = as_members(ds, _MOST_POINTS)
    varied = [ds[name] for name in swept]
    varied += [values for name, values in starts_in(ds).items() if name not in ("energy", *swept)]
    while len(varied) < 2:
        varied.append(ds["member"])
    x, y = varied[:2]
    area = dot_area(ax, x.size, 1, 25)
    _dots(ax, x, y, area, colouring.paint(ds)[0] / 255)
    for axis, values in ((ax.xaxis, x), (ax.yaxis, y)):
        label_axis(axis, str(values.name), values.attrs.get("units", ""))
    _add_keys(ax, ds, colouring, 1)


def _draw_line(ds: xr.Dataset, colouring: Colouring, ax: Axes) -> None:
    """Draw a line of cells: its values as dots, under a band of every cell's colour."""
    if not ds["status"].dims:
        ds = ds.expand_dims(start=[1])
    x = ds[ds["status"].dims[0]]
    scale = colouring.scale
    foot = 0.94 if scale else 0
    pictures.stretch(ax, _picture(ax, ds, colouring), foot)
    if scale is None:
        ax.set_yticks([])
    else:
        every = slice(None, None, math.ceil(x.size / _MOST_POINTS))
        values = ds[colouring.variable][every].to_numpy()
        colours = colouring.paint(ds.isel({x.name: every}))[0] / 255
        shown = np.isfinite(values)
        if scale.is_log:
            shown &= values > 0
        places = sweep_axes.places(x)[every]
        area = float(np.clip(1500 / x.size, 1.5, 30))
        _dots(ax, places[shown], values[shown], area, colours[shown])
        ax.plot([0, 1], [foot, foot], transform=ax.transAxes, color=ink(1), linewidth=0.7)

        norm = scale.norm if scale.is_log else Normalize(scale.norm.vmin, scale.norm.vmax)
        heights = norm(np.append(values[shown], [norm.vmin, norm.vmax]))
        margins = np.ptp(heights) * np.array([-0.04, 0.12])
        limits = norm.inverse(np.array([heights.min(), heights.max()]) + margins)
        ax.set(yscale="log" if scale.is_log else "linear", ylim=tuple(limits))
        ax.set_ylabel(name_of(ds[colouring.variable]))
        if scale.is_log:
            plain_log_ticks(ax.yaxis)
        elif colouring.marks_zero and limits[0] < 0 < limits[1]:
            ax.axhline(0, color=ink(0.8), linewidth=0.5)
    sweep_axes.lay_along(ax.xaxis, x)
    _add_legend(ax, ds, colouring)


def _dots(ax: Axes, x: Any, y: Any, area: float, colours: Any) -> None:
    rim = 0.3 if area > 10 else 0  # the palest colours would be lost on white
    ax.scatter(x, y, area, colours, ec=ink(0.7), lw=rim, rasterized=True)


def colour_bar(ax: Axes, ds: xr.Dataset, colouring: Colouring, /, **placing: Any) -> None:
    """Add a colouring's colour bar, if it has a scale. `placing` goes to matplotlib."""
    scale = colouring.scale
    if not scale:
        return
    label = name_of(ds[colouring.variable])
    bar = ax.figure.colorbar(ScalarMappable(scale.norm, scale.colours), label=label, **placing)
    if scale.is_log:
        plain_log_ticks(bar.ax.yaxis)
    elif isinstance(scale.norm, EvenNorm):
        ticks = round_values(scale.norm.inverse(np.linspace(0.04, 0.96, 7)))
        bar.set_ticks(ticks, labels=[with_minus_signs(f"{tick:.12g}") for tick in ticks])
    low, high = bar.ax.get_ylim()
    if colouring.marks_zero and low < 0 < high:
        bar.ax.axhline(0, color=_ZERO, linewidth=1.5)


def torus_key(key: Axes, ds: xr.Dataset, colouring: Colouring) -> None:
    """Draw into `key` the square that shows the colour of each pair of angles."""
    angles = np.linspace(-np.pi, np.pi, 64)
    key.imshow(on_a_torus(*np.meshgrid(angles, angles)), origin="lower", extent=(-1, 1, -1, 1))
    names = colouring.variable, str(colouring.second_angle)
    for axis, name in zip((key.xaxis, key.yaxis), names, strict=True):
        axis.set_ticks([-1, 1], ["−π", "π"])
        axis.set_label_text(angle_name(ds[name]))
        axis.labelpad = 0
    key.get_xticklabels()[0].set_horizontalalignment("left")
    key.get_xticklabels()[1].set_horizontalalignment("right")
    key.yaxis.tick_right()
    key.yaxis.set_label_position("right")
    key.grid(False)


def _add_keys(ax: Axes, ds: xr.Dataset, colouring: Colouring, height: float) -> None:
    ax.set_box_aspect(height)
    ax.grid(False)
    if colouring.scale:
        extend = _ARROWS[colouring.scale.clipped]
        slenderness = 10 + 16 * height
        # This share of the panel's width makes the bar no taller than the map.
        placing = {"aspect": slenderness, "fraction": height / slenderness, "pad": 0.03}
        colour_bar(ax, ds, colouring, ax=ax, extend=extend, **placing)
    elif colouring.second_angle:
        width = 0.32 if is_small(ax) else 0.22
        side = width / height
        torus_key(ax.inset_axes((1.05, 0.95 - side, width, side)), ds, colouring)
    _add_legend(ax, ds, colouring)


def swatches(categories: Iterable[Category]) -> list[Patch]:
    """A legend's patch for each category that is to be listed."""
    return [
        Patch(facecolor=category.colour, edgecolor=ink(0.7), linewidth=0.5, label=category.label)
        for category in categories
        if category.is_listed
    ]


def _add_legend(ax: Axes, ds: xr.Dataset, colouring: Colouring) -> None:
    """List the classes. In little room, keep the commonest, and any that tell of a status."""
    counts = colouring.counts_in(ds)
    listed = [category for category in counts if category.is_listed]
    weights = [math.inf if x.variable == "status" else counts[x] for x in listed]
    legend_below(ax, swatches(listed), weights)


def aspect(ds: xr.Dataset) -> float:
    """A map's height over its width. Cells are square, unless that would leave a sliver."""
    rows, columns = shape(ds)
    listed = any(is_list(ds[dim]) for dim in ds["status"].dims)
    return 0.75 if listed else float(np.clip(rows / columns, 0.4, 1.4))
