"""The log-log plots behind a dimension and an uncertainty exponent."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from chaoskit.drawing.labels import plain_log_ticks
from chaoskit.drawing.style import Look, Sheet, hue


def sheet(ds: xr.Dataset, look: Look) -> Sheet:
    """The figure of a boundary's measures: each fit, and the Wada test if there is one."""
    facts = ds.attrs
    panels = {
        "boxes": functools.partial(
            _fit, facts, "boundary_boxes", "dimension", -1, "boxes that hold boundary"
        ),
        "uncertainty": functools.partial(
            _fit, facts, "uncertain_fraction", "uncertainty_exponent", 1, "share of uncertain cells"
        ),
    }
    if facts.get("wada") is not None:
        panels["wada"] = functools.partial(_wada, facts)
    title = f"The boundary between values of {facts['outcomes']}"
    return Sheet(title, panels, [list(panels)], (4.75 * len(panels), 4.2))


def _wada(facts: Mapping[str, Any], ax: Axes) -> None:
    scales = facts["scales"]
    ax.semilogx(scales, np.array(facts["wada_fractions"], dtype=float), "o-", color=hue(0))
    verdict = f"Wada property: {'yes' if facts['wada'] else 'no'}"
    ax.plot(facts["wada_scale"], facts["wada_fraction"], "o", color=hue(1), label=verdict)
    label = f"share of the boundary near all {facts['wada_outcomes']} outcomes"
    ax.set(xlabel="scale (cells)", ylabel=label, ylim=(0, 1.03))
    _tick_at(ax, scales)
    ax.legend()


def _fit(facts: Mapping[str, Any], counted: str, key: str, sign: int, label: str, ax: Axes) -> None:
    """Draw `facts[counted]` against scale, with the power law of slope `sign * facts[key]`."""
    scales = np.array(facts["scales"])
    values = np.array(facts[counted], dtype=float)
    ax.set(xlabel="scale (cells)", ylabel=label)
    if facts[key] is None:
        ax.text(0.5, 0.5, "nothing to fit", transform=ax.transAxes, ha="center")
        return
    used = np.isin(scales, facts["scales_used"])
    ax.loglog(scales[used], values[used], "o", color=hue(0), label="fitted")
    ax.loglog(
        scales[~used], values[~used], "o", color=hue(0), markerfacecolor="none", label="left out"
    )
    line = scales ** (sign * facts[key])
    line *= np.exp(np.log(values[used] / line[used]).mean())
    _, high = facts[f"{key}_interval"]
    text = f"{key.replace('_', ' ')} {facts[key]:.3f} ± {high - facts[key]:.3f}"
    ax.loglog(scales, line, "--", color=hue(1), linewidth=1, label=text)
    _tick_at(ax, facts["scales"])
    plain_log_ticks(ax.yaxis)
    ax.legend()


def _tick_at(ax: Axes, scales: list[int]) -> None:
    ax.set_xticks(scales, [str(scale) for scale in scales])
    ax.set_xticks([], minor=True)
