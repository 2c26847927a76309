"""Tells whether a motion repeats, and if so how widely it draws its neighbours in."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.attractors.attractor import Attractor, Motion, NonAttractor, Reason
from chaoskit.analyses.attractors.flow import Flow, Trap
from chaoskit.engine.solver import Floats
from chaoskit.model.switches import located
from chaoskit.status import Status

_CLOSED, _SAME = 1e-9, 1e-6  # distances, in the survey's units
_ARRIVED = 1e-7
_FEWEST_BEATS = 256  # so this is the longest period that is always found
_SPANS, _SPANS_TO_ALIGN = 8, 2
_ONE_PAIR = 4  # two growths whose logarithms differ by less are a complex pair's
_PROBES, SHELLS_IN_A_ROW = 64, 3
CURVE_SAMPLES = 1024
_SMALL = 1e-4  # of a state's unit
_VANISHED = 1e-280
_ZOOM, _FINEST = 1e-5, 1e-3  # of a state's unit, and of its size


def regular(flow: Flow, state: Floats, elapsed: float) -> Attractor | NonAttractor | None:
    """None unless `state` is on a rest state or a cycle. It has moved for `elapsed` so far."""
    scale = flow.survey.scale
    duration = max(_FEWEST_BEATS * flow.survey.beat, elapsed / 4)
    if (is_small := _small_states(flow, state, duration)).any():
        # Beside a saddle, 1e-20 and 1e-30 are far apart, and a probe below 0 never comes back.
        found = _judge(flow.in_units(np.where(is_small, np.abs(state), scale)), state, duration)
        other_units = scale  # in case the small states are only rounding
    else:
        found = _judge(flow, state, duration)
        if not isinstance(found, NonAttractor) or found.reason is Reason.UNSTABLE:
            return found
        other_units = np.maximum(_ZOOM * scale, _FINEST * np.abs(state))  # in case it is minute
    if isinstance(found, Attractor):
        return found
    again = _judge(flow.in_units(other_units), state, duration)
    return again if isinstance(again, Attractor) else found


def closes_in(flow: Flow, state: Floats, elapsed: float) -> bool:
    """Whether displacements, but for one along a flow, shrink at least e-fold in that long."""
    beat = flow.survey.beat
    span = beat * math.ceil(elapsed / 2 / beat)
    table = flow.stretches(state[:, None], span, span, 2)[:, 0]
    with np.errstate(invalid="ignore"):
        first, second = table[-3:-1, 1] - table[-3:-1, 0]
    across = first if flow.survey.is_driven else first + second
    return bool(across < -1 / 2 and first < _ONE_PAIR)


def _small_states(flow: Flow, state: Floats, duration: float) -> NDArray[np.bool_]:
    """Those that are near 0, but neither change their sign nor die away."""
    beat, scale = flow.survey.beat, flow.survey.scale
    is_small = (np.abs(state) < _SMALL * scale) & (np.abs(state) > _VANISHED) & flow.solvers.moves
    if not is_small.any():
        return np.asarray(is_small)
    seen = flow.samples(state[:, None], beat, beat, round(duration / beat))[:, 0]
    early, late = (half.max(axis=1) for half in np.array_split(np.abs(seen), 2, axis=1))
    dies_away = (late < np.maximum(early, np.abs(state)) / 2) & (late < _SAME * scale)
    keeps_its_sign = (seen * np.sign(state)[:, None] >= 0).all(axis=1)
    return np.asarray(is_small & keeps_its_sign & ~dies_away)


def _judge(flow: Flow, state: Floats, duration: float) -> Attractor | NonAttractor | None:
    """As `regular`, in the flow's units."""
    survey = flow.survey
    if (period := _period(flow, state, duration)) is None:
        return None
    is_cycle = bool(period) and not survey.is_driven
    growth = _Growth.along(flow, state, period, duration)
    if np.isfinite(growth.end).all() and (again := _period(flow, growth.end, duration)) is not None:
        state, period = growth.end, again
    trap = flow.across(state, _ARRIVED) if is_cycle else Trap(state, _ARRIVED, survey.scale)
    if growth.repels:
        # Only a state that is exactly 0 stays so. One that is merely tiny is passing by.
        unit = np.where(state == 0, _VANISHED, trap.unit)
        return NonAttractor(Reason.UNSTABLE, replace(trap, unit=unit))
    if not growth.attracts:
        is_stuck = not period and _is_held_by_a_switch(flow, state)
        return NonAttractor(Reason.STUCK if is_stuck else Reason.NEUTRAL, trap)
    if not (radius := _reach(flow, trap, growth.decay, period)):
        return NonAttractor(Reason.NARROW, trap)

    trap, portrait = replace(trap, radius=radius), _portrait(flow, state, period)
    exponent, error = -growth.decay, growth.error
    if not period:
        once = 1 if flow.solvers.system.is_discrete else math.nan
        return Attractor(Motion.FIXED_POINT, trap, state, portrait, exponent, error, once)
    if is_cycle:  # along the cycle itself nothing grows or shrinks
        return Attractor(Motion.PERIODIC, trap, state, portrait, 0.0, 0.0, period)
    beats = round(period / survey.beat)
    return Attractor(Motion.PERIODIC, trap, state, portrait, exponent, error, beats)


@dataclass(frozen=True)
class _Growth:
    """What becomes of small displacements from a rest state or a cycle."""

    decay: float
    """The slowest rate at which they shrink, other than along a flow's cycle."""
    error: float
    attracts: bool
    repels: bool
    end: Floats
    """The state after the whole periods over which this was measured."""

    @classmethod
    def along(cls, flow: Flow, state: Floats, period: float, duration: float) -> "_Growth":
        cycle = period or flow.survey.beat
        span = cycle * math.ceil(duration / 2 / cycle)
        table = flow.stretches(state[:, None], _SPANS_TO_ALIGN * span, span, _SPANS + 1)[:, 0]
        time = _SPANS * span
        with np.errstate(invalid="ignore"):  # an impact can wipe a direction out
            rates = np.nan_to_num(np.diff(table[-3:-1]) / span, nan=-math.inf, neginf=-math.inf)
            if period and not flow.survey.is_driven:
                slowest = rates.sum(axis=0)
            elif abs(np.ptp(rates.mean(axis=1))) * time < _ONE_PAIR:
                slowest = rates.mean(axis=0)
            else:
                slowest = rates[0]
            decay, error = -slowest.mean(), slowest.std(ddof=1) / math.sqrt(_SPANS)
        repels = rates[0].mean() * time > _ONE_PAIR
        return cls(decay, error, decay * time >= 1, repels, table[:-3, -1])


def _is_held_by_a_switch(flow: Flow, state: Floats) -> bool:
    """Whether the equations, as they are written, would move a state that is at rest."""
    if not located(flow.solvers.system).switches:
        return False
    return bool((np.abs(flow.rates(state)) * flow.survey.beat > _SAME * flow.survey.scale).any())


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
        wait = 1.25 * (math.log(radius / _ARRIVED) + 4) / decay + 4 * (period or survey.beat)
        fates, _ = flow.leg(shell(flow, trap.centre, radius, rng), wait, [trap])
        passed = passed + 1 if (fates.status == Status.EVENT).all() else 0
        if passed == SHELLS_IN_A_ROW:
            return float(radius)
    return 0.0


def shell(flow: Flow, centre: Floats, radius: float, rng: np.random.Generator) -> Floats:
    """Probes at this distance, [state, member], wherever the equations are defined."""
    directions = rng.normal(size=(_PROBES, len(centre))) * flow.solvers.moves
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    probes = (centre + radius * flow.survey.scale * directions).T
    is_defined = ~np.isnan(flow.rates(probes)).any(axis=0)
    return np.asarray(probes[:, is_defined] if is_defined.any() else probes)


def resting_portrait(flow: Flow, state: Floats) -> Floats:
    """What has all but died away is shown as 0."""
    return np.where(np.abs(state) < 1e-3 * _CLOSED * flow.survey.scale, 0, state)[:, None]


def _portrait(flow: Flow, state: Floats, period: float) -> Floats:
    """It begins at its least point, so that it does not matter where the orbit was met."""
    if not period:
        return resting_portrait(flow, state)
    if flow.survey.is_driven:
        points = flow.strobe(state[:, None], round(period / flow.survey.beat))[:, 0]
    else:
        points = flow.samples(state[:, None], 0, period / CURVE_SAMPLES, CURVE_SAMPLES)[:, 0]
    sizes = np.abs(points).max(axis=1, keepdims=True)
    places = np.round(points / np.maximum(flow.survey.scale[:, None], sizes), 6)
    return np.roll(points, -np.lexsort(places[::-1])[0], axis=1)
