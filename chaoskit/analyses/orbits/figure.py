"""Periodic orbits: their paths, their multipliers, a saddle's manifolds, and their branches."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize

from chaoskit.analyses.orbits import branch_figure
from chaoskit.drawing.labels import caption, label_axis, typeset
from chaoskit.drawing.paths import wrapped
from chaoskit.drawing.style import Look, Sheet, hue, hues, ink, key_size, with_dims

_MOST_PATHS = 12
_RIM = 1.7  # larger multipliers are drawn here, with their values


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    ds, facts = with_dims(ds, "orbit").load(), ds.attrs
    count = ds.sizes["orbit"]
    shown = ds.isel(orbit=slice(None, None, -(-count // _MOST_PATHS)))
    if "varied" in facts and count > 1:
        return _of_branches(ds, shown, look)
    is_few = shown.sizes["orbit"] <= len(hues()) and "varied" not in facts and not look.cmap
    colours = hues() if is_few else look.spread(shown.sizes["orbit"], "viridis", 0.9)
    panels = {
        "orbit": functools.partial(_paths, shown, colours),
        "multipliers": functools.partial(_circle, shown, colours),
    }
    title = f"A periodic orbit, {facts['stability']}" if count == 1 else f"{count} periodic orbits"
    if "manifold_plane" in facts:
        panels["manifolds"] = functools.partial(_manifolds, ds)
    return Sheet(caption(title, ds), panels, [list(panels)], (4.9 * len(panels), 4.7), (6.4, 5.6))


def _of_branches(ds: xr.Dataset, shown: xr.Dataset, look: Look) -> Sheet:
    values = ds[ds.attrs["varied"]]
    colour_map = ListedColormap(look.spread(256, "viridis", 0.9))
    scale = ScalarMappable(Normalize(float(values.min()), float(values.max())), colour_map)
    panels = {
        "branch": functools.partial(branch_figure.branches, ds),
        "orbit": functools.partial(_coloured, _paths, shown, scale),
        "multipliers": functools.partial(_coloured, _circle, shown, scale),
        "moduli": functools.partial(branch_figure.moduli, ds),
    }
    left, right = "moduli", "multipliers"
    if branch_figure.is_hamiltonian(ds):
        left = "index"
        panels[left] = functools.partial(branch_figure.stability_index, ds)
    if ds.attrs.get("feigenbaum_ratios"):
        right = "ratios"
        panels[right] = functools.partial(branch_figure.ratios, ds)
    title = "Branches" if len(ds.attrs.get("branches", [])) > 1 else "A branch"
    mosaic = [["branch", "orbit"], [left, right]]
    return Sheet(caption(f"{title} of periodic orbits", ds), panels, mosaic, (10.5, 8))


def _coloured(
    draw: Callable[[xr.Dataset, list[Any], Axes], None],
    ds: xr.Dataset,
    scale: ScalarMappable,
    ax: Axes,
) -> None:
    """Draws these orbits in the colours of their values, with a colour bar."""
    name = ds.attrs["varied"]
    draw(ds, list(scale.to_rgba(ds[name].to_numpy())), ax)
    bar = ax.figure.colorbar(scale, ax=ax, aspect=30, pad=0.02)
    label_axis(bar.ax.yaxis, name, ds[name].attrs["units"])


def _plane(ds: xr.Dataset) -> list[str]:
    """Two coordinates that move, or else the first and the last state."""
    system = ds.attrs["system"]
    states, coordinates = system["states"], list(system["velocities"])
    for names in (coordinates[:2], *system["velocities"].items()):
        if len(names) == 2 and all(
            ds[name].max() - ds[name].min() > 1e-9 * abs(ds[name]).max() for name in names
        ):
            return list(names)
    return [states[0], states[-1]]


def _paths(ds: xr.Dataset, colours: list[Any], ax: Axes) -> None:
    names, system = _plane(ds), ds.attrs["system"]
    if system.get("discrete") and "manifold_plane" in ds.attrs:  # so that a point has a setting
        x, y = ds["manifolds"].sel(manifold="unstable")
        ax.scatter(x, y, 0.5, ink(0.2), linewidths=0, rasterized=True)
    for index, colour in zip(range(ds.sizes["orbit"]), colours, strict=False):
        one = ds.isel(orbit=index)
        points = np.column_stack([one[name].dropna("sample") for name in names])
        label = f"period {float(one['period']):.6g}"
        if len(system["states"]) == 1:
            points[:, 1] = (
                np.roll(points[:, 1], -1) if system.get("discrete") else np.gradient(points[:, 0])
            )
        if system.get("discrete"):
            ax.plot(*points.T, "o", color=colour, label=label)
            continue
        loop = wrapped(
            np.vstack([points, points[:1]]), [name in system["angles"] for name in names]
        )
        ax.plot(*loop.T, color=colour, linewidth=1.3, label=label)
        ax.plot(*loop[0], "o", color=colour, markersize=4)
    for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=True):
        label_axis(axis, name, ds[name].attrs["units"])
    if len(system["states"]) == 1:
        ax.set_ylabel(("next " if system.get("discrete") else "change in ") + typeset(names[0]))
    ax.set_box_aspect(1)
    if "varied" not in ds.attrs:
        ax.legend()


def _circle(ds: xr.Dataset, colours: list[Any], ax: Axes) -> None:
    circle = np.exp(1j * np.linspace(0, math.tau, 200))
    ax.plot(circle.real, circle.imag, color=ink(0.6), linewidth=0.7)
    taken: list[complex] = []
    for row, colour in zip(branch_figure.multipliers_of(ds), colours, strict=False):
        inside, beyond = row[np.abs(row) <= _RIM], row[np.abs(row) > _RIM]
        ax.plot(inside.real, inside.imag, "o", color=colour, markersize=6, alpha=0.85)
        for value in beyond:
            place = _RIM * value / abs(value)
            rank = sum(abs(place - other) < 0.5 for other in taken)
            taken.append(place)
            arrow: Any = 3, 0, np.angle(value, deg=True) - 90
            ax.plot(place.real, place.imag, color=colour, marker=arrow, markersize=7)
            # Arrows that point the same way share a place, and their values are listed beside it.
            up = 9 * (1 + rank // 2) * (-1) ** rank
            ax.annotate(
                f"{abs(value):.3g}",
                (place.real, place.imag),
                (math.copysign(3, place.real), up),
                textcoords="offset points",
                ha="right" if place.real > 0 else "left",
                va="center",
                color=colour,
                size=key_size(),
            )
    limits = -1.1 * _RIM, 1.1 * _RIM
    ax.set(
        xlim=limits, ylim=limits, xlabel="Floquet multiplier, real part", ylabel="imaginary part"
    )
    ax.set_box_aspect(1)


def _manifolds(ds: xr.Dataset, ax: Axes) -> None:
    orbit, unstable, stable = ds["manifolds"].to_numpy()
    for points, colour, label in ((stable, hue(0), "stable"), (unstable, hue(1), "unstable")):
        if np.isfinite(points).any():
            ax.scatter(
                points[0], points[1], 0.5, colour, linewidths=0, rasterized=True, label=label
            )
    ax.scatter(orbit[0], orbit[1], 30, "white", edgecolors="black", zorder=3)
    seen = np.hstack([orbit, unstable])
    for letter, axis, name, row in zip(
        "xy", (ax.xaxis, ax.yaxis), ds.attrs["manifold_plane"], seen, strict=True
    ):
        if np.isfinite(row).any() and (span := np.nanmax(row) - np.nanmin(row)):
            limits = np.nanmin(row) - 0.15 * span, np.nanmax(row) + 0.15 * span
            ax.update({f"{letter}lim": limits})
        label_axis(axis, name, ds.attrs["system"]["units"].get(name, ""))
    section = ds.attrs["manifold_section"].replace("-", "−")
    ax.legend(
        title=f"manifolds at {section}" if section else "manifolds",
        markerscale=8,
    )
    ax.set_box_aspect(1)
