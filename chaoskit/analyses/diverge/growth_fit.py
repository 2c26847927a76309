"""Fits an exponent to the distance between twins, while it is still small."""

import math
from dataclasses import dataclass

import numpy as np

from chaoskit.engine.solver import Floats

_SATURATED = 0.05  # of the orbit's size: past this, the twins' difference is no longer linear
_LEAST_GROWTH = 30
_FEWEST_SAMPLES = 5


@dataclass(frozen=True)
class Fit:
    """distance ≈ amplitude · exp(exponent · t) from `start` to `end`. All NaN if there is none."""

    exponent: float = math.nan
    amplitude: float = math.nan
    start: float = math.nan
    end: float = math.nan
    objection: str | None = None


def before_saturation(distance: Floats, orbit_size: Floats) -> int:
    """How many samples come before the distance nears the size that the orbit has shown so far.

    Nothing later has a say, so the answer does not depend on how long the twins were followed.
    """
    limit = np.maximum(_SATURATED * np.fmax.accumulate(orbit_size), 3 * distance[0])
    return int(np.logical_and.accumulate((distance > 0) & (distance <= limit)).sum())


def fit_growth(times: Floats, distance: Floats, orbit_size: Floats) -> Fit:
    """The exponential that fits `distance` before it saturates, or the reason that none does."""
    count = before_saturation(distance, orbit_size)
    if count < _FEWEST_SAMPLES:
        return _no_fit("there are too few samples before it saturates")
    # A long calm before the growth, as while an orbit finds its attractor, is no part of it.
    calm = np.flatnonzero(distance[:count] <= 2 * distance[0])[-1]
    waited = count / 3 < calm < count - _FEWEST_SAMPLES and distance[count - 1] > 1000 * distance[0]
    window = slice(calm if waited else 0, count)
    times = times[window]
    logs = np.log(distance[window])
    exponent, intercept = np.polyfit(times, logs, 1)
    # Neighbours on regular orbits drift apart too, but in proportion to time.
    delays = times[-1] * np.geomspace(1e-4, 1, 25)
    drifts = (np.log(np.hypot(delay, times - times[0])) for delay in delays)
    is_linear = min(np.var(logs - drift) for drift in drifts) < np.var(logs - exponent * times)
    if not is_linear and exponent * (times[-1] - times[0]) >= math.log(_LEAST_GROWTH):
        return Fit(float(exponent), math.exp(intercept), float(times[0]), float(times[-1]))
    growth = math.exp(logs.max() - logs[0])
    if logs[-1] < logs[0] - math.log(_LEAST_GROWTH):
        return _no_fit("the twins converge")
    if count < len(distance) and growth < _LEAST_GROWTH**2:
        return _no_fit("it saturates too soon, so try a smaller offset")
    if is_linear and growth > _LEAST_GROWTH:
        return _no_fit("it is in proportion to time, not exponential")
    return _no_fit(f"the trend is under {_LEAST_GROWTH}-fold")


def _no_fit(reason: str) -> Fit:
    return Fit(objection=f"too little growth to fit: {reason}")
