"""The power spectrum of a sampled motion."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from chaoskit.drawing.labels import typeset, unit_of, with_units
from chaoskit.errors import InputError
from chaoskit.store.schema import Floats

Curve = tuple[xr.DataArray, Any, str]
"""A series, its colour, and its label in the legend."""

_FEWEST_SAMPLES = 4
_FAINTEST = 1e-10  # of the highest peak. The axes end where all the rest is fainter


def periodogram(samples: Floats, every: float) -> tuple[Floats, Floats]:
    """The frequencies above 0, in cycles for a unit of time, and the power density at each.

    The density is one-sided, so its integral is the variance. The samples lose their mean, and are
    tapered by a Hann window.
    """
    count = len(samples)
    window = np.hanning(count + 1)[:-1]
    tapered = window * (samples - np.average(samples, weights=window))
    density = np.abs(np.fft.rfft(tapered)) ** 2 * every / np.sum(window**2)
    density[1 : (count + 1) // 2] *= 2  # for the negative frequencies, which Nyquist's lacks
    frequencies = np.arange(len(density), dtype=np.float64) / (count * every)
    return frequencies[1:], density[1:]


def spectrum(ds: xr.Dataset, curves: Sequence[Curve], subject: str, ax: Axes) -> None:
    """Draw the spectra of some series. `subject` says what they are of."""
    steps = np.diff(ds.time)
    if len(steps) < _FEWEST_SAMPLES - 1 or not np.allclose(steps, steps[0], rtol=1e-4, atol=0):
        raise InputError(f"A spectrum needs {_FEWEST_SAMPLES} or more evenly spaced samples.")
    spectra = []
    for series, colour, label in curves:
        samples = series.dropna("time").to_numpy()  # a member may have ended early
        if len(samples) >= _FEWEST_SAMPLES:
            spectra.append(periodogram(samples, abs(steps.mean())))
            ax.plot(*spectra[-1], color=colour, label=label, linewidth=0.8)
    _frame(ax, spectra)

    frequency_units, density_units = _units(ds, {series.attrs["units"] for series, _, _ in curves})
    ax.set_xlabel(with_units("frequency", frequency_units))
    ax.set_ylabel(with_units(f"power density of {subject}", density_units))
    _, labels = ax.get_legend_handles_labels()
    if labels:
        ax.legend()


def signal(ds: xr.Dataset, name: str) -> tuple[xr.DataArray, str]:
    """The series whose spectrum stands for a state, and its label.

    For an angle that goes round, that is its sine, since its drift would bury every line.
    """
    series = ds[name]
    turns = (series.max("time") - series.min("time") > math.tau).any()
    if name in ds.attrs["system"]["angles"] and turns:
        return series.copy(data=np.sin(series.to_numpy())).assign_attrs(
            units="1"
        ), f"sin {typeset(name)}"
    return series, typeset(name)


def _frame(ax: Axes, spectra: Sequence[tuple[Floats, Floats]]) -> None:
    """Show the power on a log scale, up to the last frequency that has any to speak of."""
    peak = max((density.max() for _, density in spectra), default=0)
    if not 0 < peak < math.inf:
        return
    floor = _FAINTEST * peak
    last = max(frequencies[density >= floor].max(initial=0) for frequencies, density in spectra)
    least = min(density.min() for _, density in spectra)
    ax.set(yscale="log", xlim=(0, last), ylim=(max(least / 3, floor), 3 * peak))


def _units(ds: xr.Dataset, of_the_series: set[str]) -> tuple[str, str]:
    """The units of frequency, and those of the density if it has any that are known."""
    time = ds.time.attrs["units"]
    if time != "s":
        return f"cycles per {'iteration' if time == 'iterations' else 'unit of time'}", ""
    if len(of_the_series) > 1 or not (unit := unit_of(*of_the_series)):
        return "Hz", "per Hz"
    return "Hz", f"{unit}²/Hz" if unit.isalpha() else f"({unit})²/Hz"
