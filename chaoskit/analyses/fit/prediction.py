"""How chaotic the measured motion is, and for how long the fitted model predicts it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.analyses.fit.descent import descend
from chaoskit.analyses.fit.shooting import Estimate
from chaoskit.analyses.fit.stages import Stage
from chaoskit.engine.solver import Floats, Integers
from chaoskit.trace.expr import wrap_angles

LOST = 0.25
"""A prediction has failed once it misses by this share of the measured quantities' spread."""

_STRETCHES = 10
_MOST_ORIGINS = 8  # in each half of the record
_LEAD_IN = 10  # segments, from which a prediction's start is found
_LONGEST = 600  # segments
_GAIN, _MOST_STEPS = 1e-3, 6


def largest_exponent(stage: Stage) -> tuple[float, float]:
    """The growth rate of a tangent vector along the segments, and the standard error of that."""
    estimate = stage.estimate
    scales = stage.weights.scales
    is_known = estimate.segments.is_joined & np.isfinite(estimate.defects).all(axis=1)
    jacobians = estimate.ends.jacobian[is_known, :, : len(scales)] * scales / scales[:, None]
    spans = estimate.segments.spans[is_known]
    if len(spans) < 2:
        return math.nan, math.nan
    first = np.random.default_rng(0).normal(size=len(scales))
    vector = first = first / np.linalg.norm(first)
    growths = np.zeros(len(spans))
    for index, jacobian in enumerate(jacobians):
        vector = jacobian @ vector
        length = math.hypot(*vector)
        growths[index] = math.log(length) if length else 0.0
        vector = vector / length if length else first  # sticking forgets every displacement
    exponent = growths.sum() / spans.sum()
    parts = np.array_split(growths - exponent * spans, min(_STRETCHES, len(spans)))
    surpluses = np.array([part.sum() for part in parts])
    return exponent, float(surpluses.std(ddof=1) * math.sqrt(len(parts)) / spans.sum())


@dataclass(frozen=True)
class Forecast:
    """A prediction whose start knows only the past, and whose parameters only other data."""

    time: float
    start: Floats
    parameters: Floats
    leads: Floats
    errors: Floats
    """As shares of the spread, at those times after its start."""

    @property
    def is_lost(self) -> bool:
        """Whether it failed before the data ran out."""
        return bool((self.errors > LOST).any())

    @property
    def lasts(self) -> float:
        """The time until it fails, or else until the data run out."""
        if not self.is_lost:
            return float(self.leads[-1])
        last = int(np.argmax(self.errors > LOST))
        around = slice(max(0, last - 1), last + 1)
        return float(np.interp(LOST, self.errors[around], self.leads[around]))


def forecasts(stage: Stage) -> list[Forecast]:
    """Predictions in each half of the record, with parameters that are fitted to the other."""
    middle = len(stage.estimate.segments) // 2
    halves = slice(middle), slice(middle, None)
    if middle < 2:
        return []
    found = []
    for known, unknown in (halves[::-1], halves):
        weights = stage.weights.part(stage.estimate.segments, known)
        trained = descend(stage.estimate.part(known), weights, stage.bounds, _GAIN, _MOST_STEPS)
        found += _forecasts_in(stage, unknown, trained.parameters)
    return found


def _forecasts_in(stage: Stage, some: slice, parameters: Floats) -> list[Forecast]:
    whole = stage.estimate
    estimate = replace(whole.part(some), parameters=parameters)
    count = len(estimate.segments)
    stride = max(min(_LEAD_IN, math.ceil(count / 4)), count // (_MOST_ORIGINS + 1))
    origins = np.arange(stride, count - stride // 2, stride)
    origins = origins[estimate.segments.is_joined[origins - 1]]
    if not len(origins):
        return []
    # With the join to each origin cut, no later row has a say in where the motion arrives there.
    weights = stage.weights.part(whole.segments, some)
    is_joined = weights.is_joined & ~np.isin(np.arange(count), origins - 1)
    estimate = descend(estimate, replace(weights, is_joined=is_joined), None, _GAIN, _MOST_STEPS)
    starts = estimate.ends.states[origins - 1]
    truth = whole.rows.values[whole.segments.firsts[some]]
    errors = _errors(estimate, origins, starts, truth, whole.segments.record.spreads)

    times = estimate.segments.times
    found = []
    for origin, start, row in zip(origins, starts, errors, strict=True):
        steps = np.flatnonzero(np.isfinite(row))
        if len(steps):
            leads = times[origin + steps] - times[origin]
            found.append(Forecast(times[origin], start, parameters, leads, row[steps]))
    return found


def _errors(
    estimate: Estimate, origins: Integers, starts: Floats, truth: Floats, spreads: Floats
) -> Floats:
    """[origin, segment after it]: how far each run misses the `truth`, until it is long lost."""
    flow = estimate.flow
    times = estimate.segments.times
    is_angle = estimate.segments.record.is_angle
    errors = np.full((len(origins), _LONGEST), np.nan)
    going = np.flatnonzero(np.isfinite(starts).all(axis=1))
    states = starts[going]
    for step in range(_LONGEST):
        if not len(going):
            break
        nodes = origins[going] + step
        since = times[nodes - bool(step)]
        reached = flow.run(states, estimate.parameters, since, times[nodes] - since, measured=True)
        misses = wrap_angles(reached.values - truth[nodes], is_angle) / spreads
        errors[going, step] = np.sqrt(np.mean(misses**2, axis=1))
        goes_on = (errors[going, step] < 4 * LOST) & (nodes + 1 < len(times))
        going, states = going[goes_on], reached.states[goes_on]
    return errors


def horizon_of(found: list[Forecast]) -> tuple[float, bool]:
    """The time by which half of them have failed, and whether the data ran out before that.

    This is Kaplan and Meier's median, in which one that never fails counts while it lasts.
    """
    ordered = sorted(found, key=lambda forecast: forecast.lasts)
    surviving = 1.0
    for rank, forecast in enumerate(ordered):
        surviving *= 1 - forecast.is_lost / (len(ordered) - rank)
        if surviving < 0.5 + 1e-9:
            return forecast.lasts, False
    return (ordered[-1].lasts if ordered else math.nan), True
