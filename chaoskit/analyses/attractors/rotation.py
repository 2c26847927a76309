"""What an attractor of the phase differences is, once the phases' common turn is put back."""

import math
from dataclasses import replace

import numpy as np

from chaoskit.analyses.attractors.attractor import PORTRAIT_SAMPLES, Attractor, Motion
from chaoskit.analyses.attractors.flow import Flow
from chaoskit.analyses.attractors.orbits import CURVE_SAMPLES
from chaoskit.cells.drive import Drive
from chaoskit.engine.solver import Floats

_STILL = 1e-7  # radians in a base period
_CLOSED = 1e-6
_MOST_ROUNDS = 64  # of the differences, in one period of the phases


def with_rotation(attractor: Attractor, flow: Flow, state: Floats) -> Attractor:
    """An attractor of the phase differences, as a motion of the whole system.

    `flow` is the whole system's, and `state` a whole state on the attractor. Locked phases are a
    fixed point if they stand still, and periodic if they rotate. Differences that repeat leave the
    phases quasiperiodic, unless the two rhythms are in step.
    """
    regime = flow.regime
    start = flow.wrapped(state[:, None])
    if attractor.motion is not Motion.CHAOTIC:  # along the turn nothing grows or shrinks
        attractor = replace(attractor, exponent=0.0, exponent_error=0.0)
    period = None if attractor.motion > Motion.PERIODIC else _period(attractor, flow, start)
    if period == 0:
        return replace(attractor, portrait=start)
    if period is None:
        motion = max(attractor.motion, Motion.QUASIPERIODIC)
        portrait = flow.strobe(start, PORTRAIT_SAMPLES)[:, 0]
        return replace(attractor, motion=motion, period=math.nan, portrait=portrait)
    if regime.is_driven:
        period = round(period / regime.base_period)
        portrait = flow.strobe(start, period)[:, 0]
    else:
        portrait = flow.samples(start, 0, period / CURVE_SAMPLES, CURVE_SAMPLES)[:, 0]
    return replace(attractor, motion=Motion.PERIODIC, period=period, portrait=portrait)


def _period(attractor: Attractor, flow: Flow, start: Floats) -> float | None:
    """The least period, as a time. It is 0 at rest, and None if the phases never return."""
    system, regime = flow.solvers.system, flow.regime
    state = start[:, 0]
    drive = Drive.of(system, flow.named(start), flow.solvers.device)
    if attractor.motion is Motion.PERIODIC:
        cycle = attractor.period * (regime.base_period if regime.is_driven else 1)
    elif regime.is_driven:
        cycle = regime.base_period
        every = cycle if system.is_discrete else cycle / 17
        if flow.distance(flow.samples(start, every, every, 16)[:, 0], state).max() < _CLOSED:
            return 0
    elif drive.is_on:  # it turns all the phases alike, so their differences do not feel it
        if drive.period is None:
            return None
        cycle = drive.period_at(regime.parameters)
    else:
        fastest = np.abs(flow.rates(state)[flow.solvers.is_angle]).max()
        if fastest * regime.base_period < _STILL:
            return 0
        cycle = math.tau / fastest
    misses = flow.distance(flow.samples(start, cycle, cycle, _MOST_ROUNDS)[:, 0], state)
    closed = np.flatnonzero(misses < _CLOSED)
    return float(cycle * (1 + closed[0])) if len(closed) else None
