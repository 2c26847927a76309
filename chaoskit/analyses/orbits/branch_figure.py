"""Branches of orbits against what varies: their size, their stability, and Feigenbaum's ratios."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from chaoskit.drawing.labels import label_axis, plain_log_ticks, typeset
from chaoskit.drawing.style import hue, hues, ink, key_size
from chaoskit.store.schema import Floats

_MARKERS = "vosD^X"
_STYLES = {1: ("stable", "-"), 2: ("unstable", "--"), 3: ("neutral", "-")}
_HAMILTONIAN_WORDS = {"unstable": "hyperbolic", "neutral": "elliptic"}
_FEIGENBAUM, _AREA_PRESERVING_FEIGENBAUM = 4.6692, 8.7211


def multipliers_of(ds: xr.Dataset) -> Floats:
    """[orbit, index], complex."""
    return np.asarray(ds["multipliers_real"] + 1j * ds["multipliers_imag"])


def is_hamiltonian(ds: xr.Dataset) -> bool:
    """Whether the multipliers come in pairs whose product is 1, besides any trivial pair."""
    count = ds.sizes["index"]
    if "energy" in ds.attrs:
        return count > 2 and count % 2 == 0
    logarithms = np.log(np.maximum(np.abs(multipliers_of(ds)), 1e-300))
    is_clocked = ds.attrs.get("is_driven") or ds.attrs["system"].get("discrete")
    return bool(is_clocked and np.abs(logarithms + logarithms[:, ::-1]).max() < 1e-6)


def branches(ds: xr.Dataset, ax: Axes) -> None:
    """The first state: a discrete orbit's every point, and a flow's greatest in each lap."""
    facts, name = ds.attrs, ds.attrs["system"]["states"][0]
    is_discrete = facts["system"].get("discrete")
    if not is_discrete and any(facts.get("turns", {}).values()):
        name = "period"
    for laps, branch in _each_branch(ds):
        if name == "period":
            heights = branch["period"].to_numpy()[:, None]
        else:
            heights = branch[name].dropna("sample", how="all").to_numpy()
            heights = heights if is_discrete else _peaks(heights, laps)
        _by_stability(branch, heights, ax, is_hamiltonian(ds))
    ax.set_ylabel(typeset(name) if is_discrete or name == "period" else f"greatest {typeset(name)}")
    _mark(ds, ax, with_names=True)
    _legend(ax)


def moduli(ds: xr.Dataset, ax: Axes) -> None:
    for _, branch in _each_branch(ds):
        sizes = np.maximum(np.abs(multipliers_of(branch)), 1e-300)
        ax.semilogy(branch[ds.attrs["varied"]], sizes, color=hue(0), linewidth=1)
    sizes = np.abs(multipliers_of(ds))
    ax.axhline(1, color=ink(0.8), linewidth=0.6)
    ax.set(
        ylabel="modulus of each multiplier",
        ylim=(max(sizes.min(), 1e-3) / 2, max(2, 2 * sizes.max())),
    )
    plain_log_ticks(ax.yaxis)
    _mark(ds, ax, with_names=False)


def stability_index(ds: xr.Dataset, ax: Axes) -> None:
    """(λ + 1/λ) / 2 for each pair of multipliers. It is left out where it is complex."""
    reach = 1.5
    for _, branch in _each_branch(ds):
        values = multipliers_of(branch)
        if "energy" in ds.attrs:
            nontrivial = np.argsort(np.abs(values - 1), axis=1)[:, 2:]
            values = np.take_along_axis(values, nontrivial, axis=1)
        indices = (values + 1 / values) / 2
        is_real = np.abs(indices.imag) < 1e-4
        indices = np.sort(np.where(is_real, indices.real, math.nan), axis=1)[:, ::2]
        reach = max(reach, np.abs(np.nan_to_num(indices)).max())
        _by_stability(branch, indices, ax, is_hamiltonian=True)
    ax.axhspan(-1, 1, color=ink(0.08), linewidth=0, zorder=0)
    if reach > 10:
        ax.set_yscale("symlog", linthresh=1)
        ax.yaxis.set_major_formatter(lambda value, _: f"{value:g}".replace("-", "−"))
    ax.set_ylabel("stability index, (λ + 1/λ) / 2")
    _legend(ax)
    _mark(ds, ax, with_names=False)


def ratios(ds: xr.Dataset, ax: Axes) -> None:
    values = ds.attrs["feigenbaum_ratios"]
    numbers = np.arange(1, len(values) + 1)
    limit = _AREA_PRESERVING_FEIGENBAUM if is_hamiltonian(ds) else _FEIGENBAUM
    ax.axhline(limit, color=ink(0.6), linewidth=0.7, linestyle="--", label=f"δ = {limit}")
    ax.plot(numbers, values, "o", color=hue(0))
    for number, value in zip(numbers, values, strict=True):
        place: dict[str, Any] = {"textcoords": "offset points", "ha": "center"}
        ax.annotate(f"{value:.4f}", (number, value), (0, 7), size=key_size(), **place)
    ax.set(xticks=numbers, xlim=(0.5, len(values) + 0.5), ymargin=0.4)
    ax.set(xlabel="gap between doublings", ylabel="its ratio to the next gap")
    ax.legend()


def _each_branch(ds: xr.Dataset) -> Iterator[tuple[int, xr.Dataset]]:
    """Each one's orbits, after the number of laps that period doublings have given them."""
    if "branches" not in ds.attrs:
        yield 1, ds
        return
    for number in np.unique(ds["branch"]).tolist():
        yield ds.attrs["branches"][number]["laps"], ds.isel(orbit=ds["branch"] == number)


def _peaks(paths: Floats, laps: int) -> Floats:
    """The greatest value in each lap of these [orbit, sample], in order of size."""
    half_a_lap = paths.shape[1] // laps // 2
    centred = np.array([np.roll(path, half_a_lap - path.argmax()) for path in paths])
    return np.sort(centred.reshape(len(paths), laps, -1).max(axis=2), axis=1)


def _by_stability(branch: xr.Dataset, heights: Floats, ax: Axes, is_hamiltonian: bool) -> None:
    """Draws these [orbit, curve] in the styles of the orbits' stability."""
    values, codes = branch[branch.attrs["varied"]].to_numpy(), branch["stability"].to_numpy()
    # The style is to change at the bifurcation itself, and not at the next orbit.
    places = np.array([own["value"] for own in branch.attrs["bifurcations"]])
    for step in np.flatnonzero(codes[1:] != codes[:-1])[::-1]:
        before, after = values[step : step + 2]
        for value in places[(places - before) * (places - after) < 0][:1]:
            rise = (heights[step + 1] - heights[step]) * (value - before) / (after - before)
            heights = np.insert(heights, step + 1, heights[step] + rise, axis=0)
            values = np.insert(values, step + 1, value)
            codes = np.insert(codes, step + 1, codes[step + 1])

    for (code, (label, style)), colour in zip(_STYLES.items(), hues(), strict=False):
        own = codes == code
        if not own.any():
            continue
        own[1:] |= own[:-1]  # so that the pieces join
        shown = np.where(own[:, None], heights, math.nan)
        label = _HAMILTONIAN_WORDS.get(label, label) if is_hamiltonian else label
        width = 1.5 if heights.shape[1] <= 4 else 0.7
        lines = ax.plot(values, shown, style, color=colour, linewidth=width)
        lines[0].set_label(label)


def _legend(ax: Axes) -> None:
    """With each label once, though many branches have it."""
    first: dict[str, Any] = {}
    for line, label in zip(*ax.get_legend_handles_labels(), strict=True):
        first.setdefault(label, line)
    ax.legend(first.values(), first.keys())


def _mark(ds: xr.Dataset, ax: Axes, with_names: bool) -> None:
    """Draws a line at each bifurcation. `with_names` adds a marker for the legend at its foot."""
    name, bifurcations = ds.attrs["varied"], ds.attrs["bifurcations"]
    for own in bifurcations:
        ax.axvline(own["value"], color=ink(0.5), linewidth=0.6, linestyle=":")
    kinds = dict.fromkeys(own["kind"] for own in bifurcations if with_names)
    style: dict[str, Any] = {"markerfacecolor": hue(4), "markeredgecolor": ink(1), "zorder": 3}
    style |= {"transform": ax.get_xaxis_transform(), "clip_on": False, "markersize": 5}
    for kind, marker in zip(kinds, itertools.cycle(_MARKERS)):
        values = [own["value"] for own in bifurcations if own["kind"] == kind]
        ax.plot(values, np.zeros(len(values)), marker, label=kind, **style)
    label_axis(ax.xaxis, name, ds[name].attrs["units"])
