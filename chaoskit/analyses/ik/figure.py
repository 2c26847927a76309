"""The methods of inverse kinematics side by side: the way that each takes, and how fast."""

import functools
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import ScalarFormatter

from chaoskit.analyses.ik.goals import stored_reacher
from chaoskit.drawing.colour.colouring import DARK, Category, Colouring
from chaoskit.drawing.colour.palettes import CLASSES
from chaoskit.drawing.labels import caption, name_of, plain_log_ticks, system_name
from chaoskit.drawing.paths import frame_plane, links_between, side_view
from chaoskit.drawing.style import Look, Sheet, dot_area, hue, hues, ink, with_dims
from chaoskit.mechanics import kinematics
from chaoskit.mechanics.ik.arm import Arm
from chaoskit.status import Status
from chaoskit.store.contents import thinned
from chaoskit.store.schema import Floats
from chaoskit.trace.expr import as_expr

_MOST_POINTS = 100_000


def colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    """The views of a map of starts: the solution that each reaches, and how fast."""
    missed = Category("not reached", (Status.HORIZON,), DARK)
    speed = Colouring.fit(ds, look, "iterations", "Iterations", "viridis", [missed], log=True)
    names = ds.solution.attrs["flag_meanings"].split()[1:]
    classes = []
    for code, (name, colour) in enumerate(zip(names, cycle(CLASSES)), 1):
        label = name.replace("_", " ").replace("-", "−").replace("bends", "bends ")
        classes.append(Category(label, (code,), colour, "solution"))
    which = Colouring.plain(ds, "solution", "Solution reached", [*classes, missed])
    return {"solution": replace(which, shading=speed), "iterations": speed}


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    """The figure of a search: each method's path and convergence, or for a batch its targets."""
    settings = ds.attrs["settings"]
    arm = stored_reacher(settings).arm
    if "member" in ds.dims:
        ds = thinned(ds, {"member": _MOST_POINTS}).load()
        panels = {"targets": functools.partial(_targets, ds, look)}
        return Sheet(caption("Targets", ds), panels, [["targets"]], (6.4, 5.6), (6.4, 5.6))
    if "solver" not in ds.coords:  # one member of a batch
        ds = ds.assign_coords(solver=settings["method"])
    ds = with_dims(ds, "solver")
    count = ds.sizes["solver"]
    colours = look.spread(count, "") if look.cmap else hues()[:count]
    panels = {
        "paths": functools.partial(_paths, ds.load(), arm, colours),
        "convergence": functools.partial(_convergence, ds, arm, colours),
    }
    title = f"Inverse kinematics: {system_name(ds)}"
    return Sheet(title, panels, [list(panels)], (10.5, 4.8), (6.4, 5.2))


def _styles(colours: list[str]) -> list[dict[str, Any]]:
    """A line style for each method, each thinner than the last, as their steps often coincide."""
    return [
        {"color": colour, "marker": "o", "ms": 6.5 - 1.3 * i, "lw": 2.2 - 0.45 * i}
        for i, colour in enumerate(colours)
    ]


def _in_plane(points: Floats, space: str) -> tuple[xr.DataArray, xr.DataArray]:
    columns = {f"joint_{axis}": ("point", points[:, i]) for i, axis in enumerate(space)}
    return side_view(xr.Dataset(columns))


def _paths(ds: xr.Dataset, arm: Arm, colours: list[str], ax: Axes) -> None:
    dimension = len(arm.space)
    histories = [poses[~np.isnan(poses[:, 0])] for poses in ds.q_history.to_numpy()]
    targets = ds.target.to_numpy().reshape(-1, len(arm.links), dimension)[0]
    start = histories[-1][0]
    ends = [poses[-1] for poses in histories]
    skeletons = [_skeleton(arm, q) for q in (start, *ends)]
    everything = np.concatenate([*(points for points, _ in skeletons), targets])
    x, y = _in_plane(everything, arm.space)
    plane = [arm.space.index(str(axis.name)[-1]) for axis in (x, y)]

    shades = [(ink(0.2), 1.0, "start"), *((colour, 0.2, "_") for colour in colours)]
    for (points, parents), (colour, alpha, label) in zip(skeletons, shades, strict=True):
        lines = links_between(points[:, plane], parents)
        ax.plot(*lines.T, "-o", color=colour, lw=5, ms=7, alpha=alpha, label=label)
    for poses, style, method in zip(histories, _styles(colours), ds.solver.values, strict=True):
        positions, _ = arm.measure(poses)
        by_link = positions.reshape(len(poses), -1, dimension).swapaxes(0, 1)
        for link, line in enumerate(by_link):
            ax.plot(*line[:, plane].T, label="_" if link else method, **style)
    ax.plot(*targets[:, plane].T, "*", color=ink(1), markersize=12, label="target")
    frame_plane(ax, x, y)
    ax.legend()


def _skeleton(arm: Arm, q: Floats) -> tuple[Floats, list[int]]:
    points, parents = kinematics.skeleton(arm.tree, q.tolist())
    return np.array([[as_expr(x).value for x in p[: len(arm.space)]] for p in points]), parents


def _convergence(ds: xr.Dataset, arm: Arm, colours: list[str], ax: Axes) -> None:
    floor = 1e-16 * arm.size
    for misses, style in zip(ds.residual_history, _styles(colours), strict=True):
        label = f"{misses.solver.item()}: {int(misses.count()) - 1}"
        ax.semilogy(ds.iteration, np.maximum(misses, floor), label=label, **style)
    ax.axhline(ds.attrs["settings"]["tol"], color=ink(0.8), linewidth=0.6, linestyle=":")
    if ds.sizes["iteration"] > 30:
        ax.set_xscale("symlog", linthresh=10, subs=range(2, 10))
        ax.set_xticks([n for n in (0, 5, 10, 30, 100, 300, 1000) if n < ds.sizes["iteration"]])
        ax.xaxis.set_major_formatter(ScalarFormatter())
    ax.set(xlabel="iteration", ylabel=name_of(ds.residual_history))
    ax.set_xlim(left=-0.2)
    ax.legend(title="iterations")


def _targets(ds: xr.Dataset, look: Look, ax: Axes) -> None:
    """Draw the reached targets, coloured by their iterations, and the others as crosses."""
    x, y = _in_plane(ds.target[:, 0].to_numpy(), "".join(ds.axis.values))
    reached = ds.converged.to_numpy()
    area = dot_area(ax, x.size, 1, 25)
    counts = ds.iterations[reached]
    if counts.any():
        shade: dict[str, Any] = {
            "cmap": look.colour_map("viridis"),
            "norm": LogNorm(1, max(2, int(counts.max()))),
        }
        dots = ax.scatter(x[reached], y[reached], area, np.maximum(counts, 1), lw=0, **shade)
        bar = ax.figure.colorbar(dots, ax=ax, label="iterations", aspect=30)
        plain_log_ticks(bar.ax.yaxis)
    else:
        ax.scatter(x[reached], y[reached], area, hue(0), lw=0)
    if not reached.all():
        ax.scatter(x[~reached], y[~reached], area, hue(1), marker="x", lw=0.6, label="not reached")
        ax.legend()
    frame_plane(ax, x, y)
    ax.set_box_aspect(1)
    ax.apply_aspect()  # before the layout measures the ticks
