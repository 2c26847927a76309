"""Draws any array of cells: a map, a line, or scattered starts. It is read a block at a time."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Patch

from chaoskit.drawing import pictures, sweep_axes
from chaoskit.drawing.colour.colouring import Category, Colouring, Pixels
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
)
from chaoskit.drawing.resampling import picture, shape
from chaoskit.drawing.style import Look, Sheet, ink
from chaoskit.drawing.tidying import legend_below
from chaoskit.errors import InputError
from chaoskit.store.contents import as_members, has_members, is_list, starts_in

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
        rows, columns = look.bare_size(shape(ds))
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
    ordered = {name: panels[name] for name in (*usual, *panels)}
    return Sheet(caption(title, ds), ordered, mosaic, whole, size)


def _picture(ax: Axes, ds: xr.Dataset, colouring: Colouring) -> Pixels:
    """From the bottom up, and no more than about twice as fine as the figure can show."""
    sides = zip(shape(ds), pictures.finest(ax), strict=True)
    rows, columns = (-(-cells // max(1, cells // finest)) for cells, finest in sides)
    return picture(ds, colouring, (rows, columns), in_light=False)  # as matplotlib goes on to do


def _draw_bare(ds: xr.Dataset, colouring: Colouring, ax: Axes) -> None:
    ax.imshow(_picture(ax, ds, colouring), origin="lower", interpolation="nearest", aspect="auto")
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
        ax.plot([0, 1], [foot, foot], transform=ax.transAxes, color=ink(1), linewidth=0.7)

        norm = scale.norm if scale.is_log else Normalize(scale.norm.vmin, scale.norm.vmax)
        heights = norm(np.append(values[shown], [norm.vmin, norm.vmax]))
        margins = np.ptp(heights) * np.array([-0.04, 0.12])
        limits = norm.inverse(np.array([heights.min(), heights.max()]) + margins)
        ax.set(yscale="log" if scale.is_log else "linear", ylim=tuple(limits))
        ax.set_ylabel(name_of(ds[colouring.variable]))
        if scale.is_log:
            plain_log_ticks(ax.yaxis)
    sweep_axes.lay_along(ax.xaxis, x)
    _add_legend(ax, ds, colouring)


def _dots(ax: Axes, x: Any, y: Any, area: float, colours: Any) -> None:
    rim = 0.3 if area > 10 else 0  # the palest colours would be lost on white
    ax.scatter(x, y, area, colours, ec=ink(0.7), lw=rim, rasterized=True)


def colour_bar(ax: Axes, ds: xr.Dataset, colouring: Colouring, /, **placing: Any) -> None:
    """`placing` is matplotlib's. A colouring of classes alone has no bar."""
    if scale := colouring.scale:
        label = name_of(ds[colouring.variable])
        bar = ax.figure.colorbar(ScalarMappable(scale.norm, scale.colours), label=label, **placing)
        if scale.is_log:
            plain_log_ticks(bar.ax.yaxis)
        elif isinstance(scale.norm, EvenNorm):
            ticks = round_values(scale.norm.inverse(np.linspace(0.04, 0.96, 7)))
            bar.set_ticks(ticks, labels=[f"{x:.12g}".replace("-", "−") for x in ticks])


def torus_key(key: Axes, ds: xr.Dataset, colouring: Colouring) -> None:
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
        below, above = colouring.scale.clipped
        extend = ("neither", "min", "max", "both")[below + 2 * above]
        colour_bar(ax, ds, colouring, ax=ax, extend=extend, pad=0.03, aspect=10 + 16 * height)
    elif colouring.second_angle:
        side = 0.22 / height
        torus_key(ax.inset_axes((1.05, 0.95 - side, 0.22, side)), ds, colouring)
    _add_legend(ax, ds, colouring)


def swatches(categories: Iterable[Category]) -> list[Patch]:
    return [
        Patch(facecolor=each.colour, edgecolor=ink(0.7), linewidth=0.5, label=each.label)
        for each in categories
        if each.is_listed
    ]


def _add_legend(ax: Axes, ds: xr.Dataset, colouring: Colouring) -> None:
    legend_below(ax, swatches(colouring.present_in(ds)))


def aspect(ds: xr.Dataset) -> float:
    """Height over width. Cells are square, unless that would leave a sliver."""
    rows, columns = shape(ds)
    listed = any(is_list(ds[dim]) for dim in ds["status"].dims)
    return 0.75 if listed else float(np.clip(rows / columns, 0.4, 1.4))
