"""Walkers: a basin, a walk, a gait with its Floquet multipliers, and a family of gaits."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Circle

from chaoskit.drawing import sweep_axes
from chaoskit.drawing.colour.colouring import DARK, Category, Colouring
from chaoskit.drawing.labels import (
    caption,
    label_axis,
    name_of,
    short,
    typeset,
    with_units,
)
from chaoskit.drawing.style import Look, Sheet, hue, ink
from chaoskit.drawing.tidying import note
from chaoskit.numerals import clock_of
from chaoskit.status import Status
from chaoskit.store.contents import is_list

_STEPS = LinearSegmentedColormap.from_list("steps", ["#23467f", "#8a4fbf", "#e4572e", "#f2a541"])
_SWING_SIGNS = {"walker": 1, "simplest-walker": -1}
_POSES = 90
_STEPS_DRAWN = 12


def colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    most, t_max = ds.attrs["settings"]["steps"], ds.attrs["settings"]["t_max"]
    lasted = (
        f"{short(t_max)}{clock_of(ds.attrs).time}" if ds.attrs.get("out_of_time") else f"{most:,}"
    )
    categories = [
        Category("no step", (0,), DARK, "steps"),
        Category(f"still walking after {lasted}", (Status.HORIZON,), "#fff6d8"),
    ]
    look = look if look.clim else replace(look, clim=(1, max(2, min(most, 20))))
    return {
        "steps": Colouring.fit(ds, look, "steps", "Steps until a fall", _STEPS, categories, True)
    }


def walk(ds: xr.Dataset, colours: list[Any], ax: Axes) -> None:
    """The first member's legs at even times of its first steps, under each hip's path."""
    if (struck := ds.strike_time[0].dropna("strike")).size > _STEPS_DRAWN:
        ds = ds.sel(time=slice(None, float(struck[_STEPS_DRAWN - 1])))
    x, y = ds.joint_x[0].dropna("time").to_numpy(), ds.joint_y[0].dropna("time").to_numpy()
    for i in range(0, len(x), -(-len(x) // _POSES) or 1):
        for foot, colour in enumerate((hue(0), hue(1))):
            label = "_" if i else ("stance leg", "swing leg")[foot]
            leg = x[i, [foot, 2]], y[i, [foot, 2]]
            ax.plot(*leg, color=colour, linewidth=0.6, alpha=0.5, label=label)
    colours = colours if ds.sizes["member"] > 1 else [ink(0.9)]
    for hip_x, hip_y, colour in zip(ds.hip_x, ds.hip_y, colours, strict=True):
        ax.plot(hip_x, hip_y, color=colour, linewidth=1.2)
    ax.axhline(0, color=ink(0.7), linewidth=1)
    ax.set(xlabel="down the ramp (m)", ylabel="height (m)")
    ax.legend()


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    ds, period = ds.load(), ds.attrs["period"]
    name = ("gait" if _swing_sign(ds) else "orbit") + (f" of period {period}" if period > 1 else "")
    if ds["status"].dims:
        panels = {
            "moduli": functools.partial(_moduli, ds),
            "step_time": functools.partial(_step_times, ds),
            "multipliers": functools.partial(_multipliers, ds, look),
        }
        mosaic = [["moduli", "multipliers"], ["step_time", "multipliers"]]
        return Sheet(caption(f"The {name}", ds), panels, mosaic, (11, 5.2))
    panels = {"cycle": functools.partial(_cycle, ds)} if "time" in ds.dims else {}
    panels["multipliers"] = functools.partial(_multipliers, ds, look)
    verdict = "A stable" if ds.stable else "A neutral" if _is_neutral(ds) else "An unstable"
    title = caption(f"{verdict} {name}", ds)
    return Sheet(title, panels, [list(panels)], (5.2 * len(panels), 4.8), (6, 5.2))


def _swing_sign(ds: xr.Dataset) -> int:
    """Which way a walker's swing angle is measured, or 0 for a system without legs."""
    return _SWING_SIGNS.get(str(ds.attrs["settings"]["system"]), 0)


def _is_neutral(ds: xr.Dataset) -> xr.DataArray:
    """Whether each gait is neutrally stable. A store without that array has none that is."""
    return ds["neutral"] if "neutral" in ds else xr.zeros_like(ds["stable"])


def _cycle(ds: xr.Dataset, ax: Axes) -> None:
    """A walker's legs in one plane, so that each strike leads from one curve to the other."""
    system, period = ds.attrs["system"], ds.attrs["period"]
    first, *rest = (ds[name].to_numpy().reshape(period, -1) for name in system["states"])
    curves = {"": (first, rest[0] if rest else ds.time.to_numpy().reshape(period, -1))}
    if sign := _swing_sign(ds):
        rate, swing, swing_rate = rest
        curves = {
            "stance leg": (first, rate),
            "swing leg": (first + sign * swing, rate + sign * swing_rate),
        }
    lines = [np.stack(curve, axis=-1) for curve in curves.values()]
    for label, steps, others, colour in zip(
        curves, lines, lines[::-1], (hue(0), hue(1)), strict=False
    ):
        for i, (step, following) in enumerate(zip(steps, np.roll(others, -1, axis=0), strict=True)):
            ax.plot(*step.T, color=colour, lw=1.3, label="_" if i or not label else label)
            if (np.abs(following[0] - step[-1]) > 1e-4 * np.ptp(step, axis=0)).any():
                jump = "_" if "strike" in ax.get_legend_handles_labels()[1] else "strike"
                ax.plot(
                    *np.transpose([step[-1], following[0]]), ":", color=ink(0.8), lw=1, label=jump
                )
            ax.plot(*step[0], "o", color=colour, ms=4)
        middle = len(steps[0]) // 2
        arrow = {"arrowstyle": "-|>", "color": colour, "mutation_scale": 16}
        ax.annotate("", steps[0, middle + 1], steps[0, middle], arrowprops=arrow)
    if len(curves) == 2:
        rate_units = ds[system["states"][1]].attrs["units"]
        ax.set(
            xlabel="angle from the ramp's normal (rad)", ylabel=with_units("its rate", rate_units)
        )
    else:
        for axis, name in zip((ax.xaxis, ax.yaxis), [*system["states"], "time"], strict=False):
            label_axis(axis, name, ds[name].attrs["units"])
    if ax.get_legend_handles_labels()[1]:
        ax.legend()


def _multipliers(ds: xr.Dataset, look: Look, ax: Axes) -> None:
    real, imag = ds.multipliers_real, ds.multipliers_imag
    ax.add_patch(Circle((0, 0), 1, facecolor=ink(0.05), edgecolor=ink(0.7), linewidth=0.8))
    ax.axhline(0, color=ink(0.4), linewidth=0.5)
    ax.axvline(0, color=ink(0.4), linewidth=0.5)
    if dims := ds["status"].dims:
        swept = ds[dims[0]]
        dots = ax.scatter(
            real, imag, 12, swept.broadcast_like(real), cmap=look.colour_map("viridis"), zorder=3
        )
        label = with_units(typeset(str(swept.name)), swept.attrs.get("units", ""))
        ax.figure.colorbar(dots, ax=ax, label=label, aspect=30, pad=0.02)
    else:
        moduli = np.hypot(real, imag)
        colours = np.where(moduli < 1, hue(0), hue(1))
        if not ds.stable:
            on_circle = np.abs(moduli - 1) < (1e-4 if _is_neutral(ds) else 1e-7)
            colours = np.where(on_circle, ink(0.65), colours)
        ax.scatter(real, imag, 50, list(colours), marker="x", linewidths=1.8, zorder=3)
        note(ax, f"largest modulus {float(ds.spectral_radius):.4f}")
    ax.update_datalim([(-1.15, -1.15), (1.15, 1.15)])
    ax.autoscale()
    ax.set_aspect("equal", adjustable="datalim")
    ax.set(xlabel="multiplier, real part", ylabel="imaginary part")


def _moduli(ds: xr.Dataset, ax: Axes) -> None:
    swept = ds[ds["status"].dims[0]]
    moduli = np.hypot(ds.multipliers_real, ds.multipliers_imag)
    ax.plot(sweep_axes.places(swept), moduli, color=hue(0), linewidth=1.2)
    ax.axhline(1, color=ink(0.8), linewidth=0.6, linestyle=":")
    for change in () if is_list(swept) else ds.attrs["bifurcations"]:
        ax.plot(
            change["value"],
            1,
            "o",
            color=hue(1),
            label=f"{change['kind']} at {change['value']:.7g}",
        )
        ax.legend()
    ax.set_ylabel("moduli of the multipliers")
    sweep_axes.lay_along(ax.xaxis, swept)


def _step_times(ds: xr.Dataset, ax: Axes) -> None:
    swept = ds[ds["status"].dims[0]]
    neutral = _is_neutral(ds)
    for own, label, colour in (
        (ds.stable, "stable", hue(0)),
        (neutral, "neutral", ink(0.65)),
        (~ds.stable & ~neutral, "unstable", hue(1)),
    ):
        times = ds.step_times.where(own)
        if times.notnull().any():
            ax.plot(sweep_axes.places(swept), times, ".-", ms=3, color=colour)[0].set_label(label)
    ax.set_ylabel(name_of(ds.step_time))
    ax.legend()
    sweep_axes.lay_along(ax.xaxis, swept)
