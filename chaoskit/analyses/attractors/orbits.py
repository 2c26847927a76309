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

CURVE_SAMPLES = 1024
SHELLS_IN_A_ROW = 3
"""How many shells of probes, each half as wide as the last, must all be drawn in."""

# Distances, in the regime's units:
_CLOSED = 1e-9
_ARRIVED = 1e-7
_SAME = 1e-6
_SMALL = 1e-4

_FEWEST_PERIODS = 256  # base periods, so this is the longest period that is always found
_SPANS = 8  # over which growth is measured
_SPANS_TO_ALIGN = 2  # the tangent vectors, before that
_ONE_PAIR = 4  # two growths whose logarithms differ by less are a complex pair's
_PROBES = 64
_VANISHED = 1e-280
_ZOOM = 1e-5  # of a state's unit
_FINEST = 1e-3  # of a state's size


def regular(flow: Flow, state: Floats, elapsed: float) -> Attractor | NonAttractor | None:
    """The rest state or cycle that `state` is on, or None. It has moved for `elapsed` so far."""
    scale = flow.regime.scale
    duration = max(_FEWEST_PERIODS * flow.regime.base_period, elapsed / 4)
    is_small = _small_states(flow, state, duration)
    if is_small.any():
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
    span = flow.regime.whole_periods(elapsed / 2)
    growths = flow.stretches(state[:, None], span, span, 2).growths[:2, 0]
    with np.errstate(invalid="ignore"):
        first, second = growths[:, 1] - growths[:, 0]
    across = first if flow.regime.is_driven else first + second
    return bool(across < -1 / 2 and first < _ONE_PAIR)


def _small_states(flow: Flow, state: Floats, duration: float) -> NDArray[np.bool_]:
    """Those that are near 0, but neither change their sign nor die away."""
    scale = flow.regime.scale
    is_small = (np.abs(state) < _SMALL * scale) & (np.abs(state) > _VANISHED) & flow.solvers.moves
    if not is_small.any():
        return np.asarray(is_small)
    seen = _once_a_period(flow, state, duration)
    early, late = (half.max(axis=1) for half in np.array_split(np.abs(seen), 2, axis=1))
    dies_away = (late < np.maximum(early, np.abs(state)) / 2) & (late < _SAME * scale)
    keeps_its_sign = (seen * np.sign(state)[:, None] >= 0).all(axis=1)
    return np.asarray(is_small & keeps_its_sign & ~dies_away)


def _once_a_period(flow: Flow, state: Floats, duration: float) -> Floats:
    """The motion from `state` after each base period, as [state, sample]."""
    period = flow.regime.base_period
    return flow.samples(state[:, None], period, period, round(duration / period))[:, 0]


def _judge(flow: Flow, state: Floats, duration: float) -> Attractor | NonAttractor | None:
    """As `regular`, in the flow's units."""
    regime = flow.regime
    period = _period(flow, state, duration)
    if period is None:
        return None
    is_cycle = bool(period) and not regime.is_driven
    growth = _Growth.along(flow, state, period, duration)
    if np.isfinite(growth.end).all():  # by then it has come still closer
        later_period = _period(flow, growth.end, duration)
        if later_period is not None:
            state, period = growth.end, later_period
    trap = flow.disc_across(state, _ARRIVED) if is_cycle else Trap(state, _ARRIVED, regime.scale)
    if growth.repels:
        # Only a state that is exactly 0 stays so. One that is merely tiny is passing by.
        unit = np.where(state == 0, _VANISHED, trap.unit)
        return NonAttractor(Reason.UNSTABLE, replace(trap, unit=unit))
    if not growth.attracts:
        is_stuck = not period and _is_held_by_a_switch(flow, state)
        return NonAttractor(Reason.STUCK if is_stuck else Reason.NEUTRAL, trap)
    radius = _reach(flow, trap, growth.decay, period)
    if not radius:
        return NonAttractor(Reason.NARROW, trap)

    trap = replace(trap, radius=radius)
    portrait = _portrait(flow, state, period)
    exponent, error = -growth.decay, growth.error
    if not period:
        once = 1 if flow.solvers.system.is_discrete else math.nan
        return Attractor(Motion.FIXED_POINT, trap, state, portrait, exponent, error, once)
    if is_cycle:  # along the cycle itself nothing grows or shrinks
        return Attractor(Motion.PERIODIC, trap, state, portrait, 0.0, 0.0, period)
    base_periods = round(period / regime.base_period)
    return Attractor(Motion.PERIODIC, trap, state, portrait, exponent, error, base_periods)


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
        cycle = period or flow.regime.base_period
        span = cycle * math.ceil(duration / 2 / cycle)
        states, growths = flow.stretches(state[:, None], _SPANS_TO_ALIGN * span, span, _SPANS + 1)
        time = _SPANS * span
        with np.errstate(invalid="ignore"):  # an impact can wipe a direction out
            rates = np.nan_to_num(np.diff(growths[:2, 0]) / span, nan=-math.inf, neginf=-math.inf)
            if period and not flow.regime.is_driven:
                slowest = rates.sum(axis=0)
            elif abs(np.ptp(rates.mean(axis=1))) * time < _ONE_PAIR:
                slowest = rates.mean(axis=0)
            else:
                slowest = rates[0]
            decay = -slowest.mean()
            error = slowest.std(ddof=1) / math.sqrt(_SPANS)
        repels = rates[0].mean() * time > _ONE_PAIR
        attracts = decay * time >= 1
        return cls(decay, error, attracts, repels, states[:, 0, -1])


def _is_held_by_a_switch(flow: Flow, state: Floats) -> bool:
    """Whether the equations, as they are written, would move a state that is at rest."""
    if not located(flow.solvers.system).switches:
        return False
    moves = np.abs(flow.rates(state)) * flow.regime.base_period
    return bool((moves > _SAME * flow.regime.scale).any())


def _period(flow: Flow, state: Floats, duration: float) -> float | None:
    """The least period, as a time. It is 0 at rest, and None if the motion does not close."""
    regime = flow.regime
    seen = _once_a_period(flow, state, duration)
    extent = flow.distance(seen, state).max()
    if regime.is_driven:
        times = regime.base_period * np.arange(1, seen.shape[1] + 1)
        returns = seen
    elif extent < _CLOSED:
        return 0.0
    else:
        times, returns = flow.returns(flow.disc_across(state, 1), duration)
    misses = flow.distance(returns, state)

    # A slow spiral comes back nearly as close, but it is small too.
    is_a_point = extent < _SAME
    closed = _CLOSED if is_a_point and regime.is_driven else min(_CLOSED, _SAME * extent)
    if math.isnan(extent) or not (misses < closed).any():
        return None
    same = _SAME if is_a_point else min(_SAME, 1e-3 * extent)
    period = float(times[np.argmax(misses < same)])
    between = flow.samples(state[:, None], period / 17, period / 17, 16)[:, 0]
    return 0.0 if flow.distance(between, state).max() < _ARRIVED else period


def _reach(flow: Flow, trap: Trap, decay: float, period: float) -> float:
    """A quarter of the widest radius from which probes come in as fast as they would from near by.

    The next two shells inside it must do so too. It is 0 if there is no such radius.
    """
    rng = np.random.default_rng(0)
    cycle = period or flow.regime.base_period
    passed = 0
    for radius in 2.0 ** -np.arange(1, 21):
        wait = 1.25 * (math.log(radius / _ARRIVED) + 4) / decay + 4 * cycle
        fates = flow.advance(shell(flow, trap.centre, radius, rng), wait, [trap])
        passed = passed + 1 if (fates.status == Status.EVENT).all() else 0
        if passed == SHELLS_IN_A_ROW:
            return float(radius)
    return 0.0


def shell(flow: Flow, centre: Floats, radius: float, rng: np.random.Generator) -> Floats:
    """Probes at this distance, [state, member], wherever the equations are defined."""
    directions = rng.normal(size=(_PROBES, len(centre))) * flow.solvers.moves
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    probes = (centre + radius * flow.regime.scale * directions).T
    is_defined = ~np.isnan(flow.rates(probes)).any(axis=0)
    return np.asarray(probes[:, is_defined] if is_defined.any() else probes)


def resting_portrait(flow: Flow, state: Floats) -> Floats:
    """The portrait of a rest state. What has all but died away is shown as 0."""
    return np.where(np.abs(state) < 1e-3 * _CLOSED * flow.regime.scale, 0, state)[:, None]


def _portrait(flow: Flow, state: Floats, period: float) -> Floats:
    """An orbit's points from its least on, so that it does not matter where it was met."""
    if not period:
        return resting_portrait(flow, state)
    if flow.regime.is_driven:
        points = flow.strobe(state[:, None], round(period / flow.regime.base_period))[:, 0]
    else:
        points = flow.samples(state[:, None], 0, period / CURVE_SAMPLES, CURVE_SAMPLES)[:, 0]
    sizes = np.abs(points).max(axis=1, keepdims=True)
    places = np.round(points / np.maximum(flow.regime.scale[:, None], sizes), 6)
    return np.roll(points, -np.lexsort(places[::-1])[0], axis=1)
