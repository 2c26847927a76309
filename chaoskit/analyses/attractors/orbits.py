"""Tells whether a motion repeats, and if so how widely it draws its neighbours in."""

import math
from dataclasses import replace

import numpy as np

from chaoskit.analyses.attractors.attractor import Attractor, Decoy, Flaw, Motion
from chaoskit.analyses.attractors.flow import Flow, Trap
from chaoskit.engine.solver import Floats
from chaoskit.status import Status

_CLOSED, _SAME = 1e-9, 1e-6  # distances, in the survey's units
_ARRIVED = 1e-7
_FEWEST_BEATS = 256  # so this is the longest period that is always found
_SPANS, _SPANS_TO_ALIGN = 8, 2
_ONE_PAIR = 4  # two growths whose logarithms differ by less are a complex pair's
_PROBES, _SHELLS_IN_A_ROW = 64, 3
_CURVE_SAMPLES = 1024


def regular(flow: Flow, state: Floats, elapsed: float) -> Attractor | Decoy | None:
    """None unless `state` is on a rest state or a cycle. It has moved for `elapsed` so far."""
    survey = flow.survey
    duration = max(_FEWEST_BEATS * survey.beat, elapsed / 4)
    if (period := _period(flow, state, duration)) is None:
        return None
    every = (period or survey.beat) * math.ceil(duration / 2 / (period or survey.beat))
    *states, first, second, _ = flow.stretches(
        state[:, None], _SPANS_TO_ALIGN * every, every, _SPANS + 1
    )[:, 0]
    later = np.array(states)[:, -1]
    is_cycle = bool(period) and not survey.is_driven
    with np.errstate(invalid="ignore"):  # an impact can wipe a direction out
        rates = np.nan_to_num(np.diff([first, second]) / every, nan=-math.inf, neginf=-math.inf)
        is_pair = abs(np.ptp(rates.mean(axis=1))) * _SPANS * every < _ONE_PAIR
        own = rates.sum(axis=0) if is_cycle else rates.mean(axis=0) if is_pair else rates[0]
        decay, error = -own.mean(), own.std(ddof=1) / math.sqrt(_SPANS)
    if np.isfinite(later).all() and (again := _period(flow, later, duration)) is not None:
        state, period = later, again
    trap = flow.across(state, _ARRIVED) if is_cycle else Trap(state, _ARRIVED)
    if rates[0].mean() * _SPANS * every > _ONE_PAIR:
        return Decoy(Flaw.UNSTABLE, trap)
    if decay * _SPANS * every < 1 or not (radius := _reach(flow, trap, decay, period)):
        return Decoy(Flaw.NEUTRAL, trap)
    trap, portrait = replace(trap, radius=radius), _portrait(flow, state, period)
    if not period:
        once = 1 if flow.solvers.system.is_discrete else math.nan
        return Attractor(Motion.FIXED_POINT, trap, state, portrait, -decay, error, once)
    if is_cycle:  # along the cycle itself nothing grows or shrinks
        return Attractor(Motion.PERIODIC, trap, state, portrait, 0.0, 0.0, period)
    return Attractor(
        Motion.PERIODIC, trap, state, portrait, -decay, error, round(period / survey.beat)
    )


def _period(flow: Flow, state: Floats, duration: float) -> float | None:
    """The least, as a time. It is 0 at rest, and None if the motion does not close."""
    survey, start = flow.survey, state[:, None]
    if survey.is_driven:
        times = survey.beat * np.arange(1, round(duration / survey.beat) + 1)
        returns = seen = flow.samples(start, survey.beat, survey.beat, len(times))[:, 0]
    else:
        seen = flow.samples(start, survey.beat, survey.beat, round(duration / survey.beat))[:, 0]
        if flow.distance(seen, state).max() < _CLOSED:
            return 0.0
        times, returns = flow.returns(flow.across(state, 1), duration)
    misses, extent = flow.distance(returns, state), flow.distance(seen, state).max()
    # A slow spiral comes back nearly as close, but it is small too.
    within = _CLOSED if extent < _SAME and survey.is_driven else min(_CLOSED, _SAME * extent)
    if not (misses < within).any() or math.isnan(extent):
        return None
    period = float(
        times[(misses < (_SAME if extent < _SAME else min(_SAME, 1e-3 * extent))).argmax()]
    )
    between = flow.samples(start, period / 17, period / 17, 16)[:, 0]
    return 0.0 if flow.distance(between, state).max() < _ARRIVED else period


def _reach(flow: Flow, trap: Trap, decay: float, period: float) -> float:
    """A quarter of the widest radius from which probes come in as fast as they would from near by.

    The next two shells inside it must do so too. It is 0 if there is no such radius.
    """
    survey, rng, passed = flow.survey, np.random.default_rng(0), 0
    for radius in 2.0 ** -np.arange(1, 21):
        directions = rng.normal(size=(_PROBES, len(trap.centre))) * flow.solvers.moves
        offsets = radius * survey.scale * directions / np.linalg.norm(directions, axis=1)[:, None]
        wait = 1.25 * (math.log(radius / _ARRIVED) + 4) / decay + 4 * (period or survey.beat)
        fates, _ = flow.leg((trap.centre + offsets).T, wait, [trap])
        passed = passed + 1 if (fates.status == Status.EVENT).all() else 0
        if passed == _SHELLS_IN_A_ROW:
            return float(radius)
    return 0.0


def _portrait(flow: Flow, state: Floats, period: float) -> Floats:
    """It begins at its least point, so that it does not matter where the orbit was met."""
    if not period:
        return np.where(np.abs(state) < 1e-3 * _CLOSED * flow.survey.scale, 0, state)[:, None]
    if flow.survey.is_driven:
        points = flow.strobe(state[:, None], round(period / flow.survey.beat))[:, 0]
    else:
        points = flow.samples(state[:, None], 0, period / _CURVE_SAMPLES, _CURVE_SAMPLES)[:, 0]
    return np.roll(
        points, -np.lexsort(np.round(points.T / flow.survey.scale, 6).T[::-1])[0], axis=1
    )
