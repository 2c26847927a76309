"""Equilibria in the plane, their eigenvalues, their branches, and the colours of their counts."""

import functools
import math
from typing import Any

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from chaoskit.analyses.equilibria.field import Flags
from chaoskit.analyses.equilibria.portrait import Portrait
from chaoskit.drawing.colour.colouring import Category, Colouring
from chaoskit.drawing.labels import label_axis, subject_of, typeset
from chaoskit.drawing.legends import legend_below
from chaoskit.drawing.paths import wrapped
from chaoskit.drawing.style import Look, Sheet, hue, ink, with_dims
from chaoskit.starts.axes import Axis, Sweep
from chaoskit.store.schema import Floats

_STABLE, _UNSTABLE, _NEUTRAL = 1, 2, 3
_LINES = {_STABLE: ("stable", "-"), _UNSTABLE: ("unstable", "--"), _NEUTRAL: ("neutral", "-")}
_FILLS = {_STABLE: 1.0, _UNSTABLE: 0.0, _NEUTRAL: 0.45}  # shares of ink
_MARKERS = {
    "fold": "o",
    "branch point": "s",
    "Hopf": "D",
    "period doubling": "v",
    "Neimark-Sacker": "^",
    "border collision": "X",
}
_MOST_COUNTS = 12  # that have a colour each
_NULLCLINE_GRID = 400


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    ds = with_dims(ds, "equilibrium").load()
    system = ds.attrs["system"]
    what = "Fixed points" if system.get("discrete") else "Equilibria"
    title = f"{what}: {subject_of(ds)}"
    if "varied" in ds.attrs:
        return _sheet_of_branches(ds, title)
    if len(system["states"]) == 2 and not system.get("discrete"):
        panels = {"portrait": functools.partial(_portrait, ds)}
    else:
        panels = {}
    panels["points"] = functools.partial(_points, ds)
    panels["eigenvalues"] = functools.partial(_eigenvalues, ds)
    if "portrait" in panels:
        return Sheet(f"Phase portrait: {subject_of(ds)}", panels, [["portrait"]], (7, 6), (7, 6))
    return Sheet(title, panels, [list(panels)], (9.8, 4.7), (6.4, 5.6))


def colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """The views of a map, in which a count has the same colour in both."""
    what = "fixed points" if ds.attrs["system"].get("discrete") else "equilibria"
    titles = {"count": what.capitalize(), "stable_count": f"Stable {what}"}
    counts = {name: sorted(map(int, ds.attrs[f"cells_by_{name}"])) for name in titles}
    every = sorted({*counts["count"], *counts["stable_count"]})
    if len(every) > _MOST_COUNTS:
        return {name: Colouring.fit(ds, look, name, titles[name], "viridis") for name in titles}
    shades = mpl.colormaps["viridis"](np.linspace(0.05, 0.95, len(every)))
    colours = dict(zip(every, map(to_hex, shades), strict=True))
    views = {}
    for name, title in titles.items():
        classes = [Category(str(n), (n,), colours[n], name) for n in counts[name]]
        views[name] = Colouring.plain(ds, name, title, classes)
    return views


def _sheet_of_branches(ds: xr.Dataset, title: str) -> Sheet:
    """A view for each state. The first that varies is the main one, and is also `branches`."""
    states = ds.attrs["system"]["states"]
    varying = [name for name in states if ds[name].max() > ds[name].min()] or states
    panels = {"branches": functools.partial(_branches, ds, varying[0])}
    panels["growth"] = functools.partial(_growth, ds)
    for name in states:
        panels.setdefault(name, functools.partial(_branches, ds, name))
    return Sheet(title, panels, [["branches"]], (7.0, 4.8))


def _branches(ds: xr.Dataset, state: str, ax: Axes) -> None:
    _draw_branches(ds, ds[state].to_numpy(), state in ds.attrs["system"]["angles"], ax)
    for kind, marker in _MARKERS.items():
        found = [own for own in ds.attrs["bifurcations"] if own["kind"] == kind]
        if found:
            values = [own["value"] for own in found]
            heights = [own["point"][state] for own in found]
            style: dict[str, Any] = {"markerfacecolor": hue(4), "markeredgecolor": ink(1)}
            ax.plot(values, heights, marker, markersize=6, label=kind, zorder=3, **style)
    marked = [own["point"][state] for own in ds.attrs["bifurcations"]]
    low, high = ax.get_ylim()
    if marked and not low < min(marked) <= max(marked) < high:
        ax.set_ylim(min(low, *marked) - (high - low) / 10, max(high, *marked) + (high - low) / 10)
    label_axis(ax.yaxis, state, ds[state].attrs["units"])
    _legend(ax, handlelength=2.2)


def _growth(ds: xr.Dataset, ax: Axes) -> None:
    """Of the least stable eigenvalue."""
    leading = _eigenvalues_of(ds)[:, 0]
    is_discrete = bool(ds.attrs["system"].get("discrete"))
    _draw_branches(ds, np.abs(leading) if is_discrete else leading.real, False, ax)
    ax.axhline(int(is_discrete), color=ink(0.6), linewidth=0.6)
    ax.set_ylabel("largest modulus" if is_discrete else "largest real part")
    _legend(ax, handlelength=2.2)


def _draw_branches(ds: xr.Dataset, heights: Floats, is_angle: bool, ax: Axes) -> None:
    name = ds.attrs["varied"]
    points = np.column_stack([ds[name], heights])
    codes, branches = ds["stability"].to_numpy(), ds["branch"].to_numpy()
    # A step to a bifurcation, which is neutral, is drawn as its other end is.
    steps = np.where(codes[:-1] == _NEUTRAL, codes[1:], codes[:-1])
    steps[np.diff(branches) != 0] = 0
    for number, (code, (label, style)) in enumerate(_LINES.items()):
        edges = np.flatnonzero(np.diff(steps == code, prepend=False, append=False))
        pieces = []
        for first, last in edges.reshape(-1, 2):
            piece = points[first : last + 1].copy()
            if is_angle:
                piece[:, 1] = np.unwrap(piece[:, 1])
                piece = wrapped(piece, [False, True])
            pieces += [piece, np.full((1, 2), math.nan)]
        if pieces:
            ax.plot(*np.vstack(pieces).T, style, color=hue(number), linewidth=1.5, label=label)
    axis = Axis.of(Sweep.parse(ds.attrs["settings"]["x"], "--x"), 1)
    ax.set(xscale=axis.spacing, xlim=axis.numbers)
    if any(own["reason"] == "it goes to infinity" for own in ds.attrs["endings"]):
        _limit_to_most(points, steps > 0, ax)
    label_axis(ax.xaxis, name, ds[name].attrs["units"])


def _limit_to_most(points: Floats, is_a_step: Flags, ax: Axes) -> None:
    """To the heights that the branches have over nine tenths of their way along the parameter."""
    widths = np.append(np.abs(np.diff(points[:, 0])) * is_a_step, 0)
    order = np.argsort(points[:, 1])
    shares = np.cumsum(widths[order])
    low, high = np.interp(np.array([0.05, 0.95]) * shares[-1], shares, points[order, 1])
    if high > low:
        ax.set_ylim(low - (high - low) / 4, high + (high - low) / 4)


def _points(ds: xr.Dataset, ax: Axes) -> None:
    """In the plane of the first two states that vary. One state is drawn against its eigenvalue."""
    states = ds.attrs["system"]["states"]
    names = sorted(states, key=lambda name: not ds[name].max() > ds[name].min())
    across, up = [*names, "eigenvalues_real"][:2]
    _mark(ds, ds[across].to_numpy(), ds[up].to_numpy().ravel(), ax)
    ax.margins(0.15)
    label_axis(ax.xaxis, across, ds[across].attrs["units"])
    label_axis(ax.yaxis, up if up in states else "eigenvalue", ds[up].attrs["units"])
    ax.set_box_aspect(1)
    _legend(ax)


def _eigenvalues(ds: xr.Dataset, ax: Axes) -> None:
    if ds.attrs["system"].get("discrete"):
        circle = np.exp(1j * np.linspace(0, math.tau, 200))
        ax.plot(circle.real, circle.imag, color=ink(0.6), linewidth=0.7)
        ax.set_aspect("equal", adjustable="datalim")
    else:
        ax.axvline(0, color=ink(0.6), linewidth=0.7)
    values = _eigenvalues_of(ds)
    _mark(ds, values.real, values.imag, ax)
    ax.set(xlabel="eigenvalue, real part", ylabel="imaginary part")
    ax.set_box_aspect(1)


def _mark(ds: xr.Dataset, x: Floats, y: Floats, ax: Axes) -> None:
    """Each equilibrium's places: filled if it is stable, and open if it is unstable."""
    for code, (label, _) in _LINES.items():
        own = ds["stability"].to_numpy() == code
        if own.any():
            style: dict[str, Any] = {"markerfacecolor": ink(_FILLS[code]), "color": ink(1)}
            ax.plot(x[own].ravel(), y[own].ravel(), "o", label=label, zorder=5, **style)


def _portrait(ds: xr.Dataset, ax: Axes) -> None:
    portrait = Portrait(ds)
    names = ds.attrs["system"]["states"]
    (left, bottom), (right, top) = portrait.window
    x, y = np.linspace(left, right, _NULLCLINE_GRID), np.linspace(bottom, top, _NULLCLINE_GRID)
    rates = portrait.rates(x, y[:, None])

    # In the window's own units, so that the lines are spread evenly whatever the states' are.
    pace = np.hypot(rates[0] / (right - left), rates[1] / (top - bottom))
    with np.errstate(all="ignore"):
        u, v = np.ma.masked_invalid(rates / pace)
    ax.streamplot(x, y, u, v, color=ink(0.3), linewidth=0.6, density=1.1, arrowsize=0.8)
    for number, (name, rate) in enumerate(zip(names, rates, strict=True)):
        style: dict[str, Any] = {"linestyle": ":", "linewidth": 1.6, "color": hue(2 + 2 * number)}
        contours = ax.contour(x, y, np.ma.masked_invalid(rate), [0])
        contours.remove()
        for line in contours.allsegs[0]:
            ax.plot(*portrait.without_poles(line, number, x[1] - x[0], y[1] - y[0]).T, **style)
        ax.plot([], [], label=f"{typeset(name)} nullcline", **style)

    curves = [
        ("stable manifold", portrait.separatrices(-1), hue(0), 1.3),
        ("unstable manifold", portrait.separatrices(1), hue(1), 1.1),
        ("stable cycle", portrait.cycles, hue(3), 2.2),
    ]
    for label, paths, colour, width in curves:
        for number, path in enumerate(paths):
            line = portrait.wrapped(path)
            ax.plot(*line.T, color=colour, linewidth=width, label=None if number else label)
    ax.set(xlim=(left, right), ylim=(bottom, top))
    _mark(ds, ds[names[0]].to_numpy(), ds[names[1]].to_numpy(), ax)
    for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=True):
        label_axis(axis, name, ds[name].attrs["units"])
    legend_below(ax, ax.get_legend_handles_labels()[0])


def _legend(ax: Axes, **style: Any) -> None:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(**style)
    else:
        ax.text(0.5, 0.5, "none was found", ha="center", transform=ax.transAxes)


def _eigenvalues_of(ds: xr.Dataset) -> Any:
    return (
        (ds["eigenvalues_real"] + 1j * ds["eigenvalues_imag"]).transpose("equilibrium", ...).values
    )
