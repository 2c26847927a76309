"""Tells a chaotic or quasiperiodic attractor from a transient, by whether any of its copies leave.

So a transient is caught even if it lasts about a hundred times as long as any cell is followed.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.attractors.attractor import (
    PORTRAIT_SAMPLES,
    Attractor,
    Motion,
    NonAttractor,
    Reason,
)
from chaoskit.analyses.attractors.clouds import WINDOW, Cloud
from chaoskit.analyses.attractors.flow import Flow
from chaoskit.engine.solver import Floats
from chaoskit.golden import GOLDEN

_COPIES = 96
_COPIES_IN_A_PORTRAIT = 64
_SAMPLES = 8 * WINDOW  # of each copy, early and again late
_JITTER = 1e-6  # of each state's unit, to leave any invariant subspace
_MOST_JITTER = 1e-3  # of a state itself: a population near 0 must not turn negative
_MOST_LEAVERS = 4
_STILL_CHAOTIC = 0.2  # of the lone trajectory's growth

# Logarithms of growth, over those samples:
_PLAIN_GROWTH = 10
_LEAST_GROWTH = 2
_NO_GROWTH = 0.1


@dataclass(frozen=True)
class _Trial:
    """The copies' late samples, and how each one's two vectors and volume grew meanwhile."""

    samples: Floats  # [state, member, sample]
    growths: Floats  # [3, member]

    @classmethod
    def after(cls, flow: Flow, states: Floats, wait: float) -> "_Trial":
        period = flow.regime.base_period
        if wait:
            states = flow.advance(states, flow.regime.whole_periods(wait)).states
        samples, growths = flow.stretches(states, _SAMPLES * period / 2, period, _SAMPLES)
        with np.errstate(invalid="ignore"):
            growths = growths[:, :, -1] - growths[:, :, 0]
        return cls(samples, np.nan_to_num(growths, nan=-1e9, neginf=-1e9))

    def stay_in(self, cloud: Cloud, least_growth: float) -> NDArray[np.bool_]:
        """Whether each copy was seen on the cloud in the later half, and still grew so much."""
        windows = self.samples.reshape(*self.samples.shape[:2], -1, WINDOW)
        later_half = windows[:, :, windows.shape[2] // 2 :]
        is_held = cloud.holds(later_half).any(axis=1)
        return np.asarray(is_held & (self.growths[0] > least_growth) & self.have_lasted)

    @property
    def have_lasted(self) -> NDArray[np.bool_]:
        return _have_lasted(self.samples)


def lasting_growth(flow: Flow, state: Floats) -> float | None:
    """The logarithm of a vector's growth, or None if the motion still closes in on something."""
    lone = _Trial.after(flow, state[:, None], 0)
    first, second, _ = lone.growths[:, 0]
    is_along_the_flow = not flow.regime.is_driven and first <= _LEAST_GROWTH
    across = second if is_along_the_flow else first
    if across > -_PLAIN_GROWTH and lone.have_lasted.all():
        return float(first)
    return None


def irregular(
    flow: Flow, state: Floats, growth: float, wait: float
) -> Attractor | NonAttractor | None:
    """What the motion from `state` is, going by where copies of it are after `wait`.

    `growth` is its `lasting_growth`. Returns None if it changes too slowly to judge.
    """
    regime = flow.regime
    period = regime.base_period
    is_chaotic = growth > _PLAIN_GROWTH
    copies = _copies_along(flow, state, is_chaotic)
    early = flow.samples(copies, WINDOW * period, period, _SAMPLES)
    lasted = _have_lasted(early)
    if lasted.sum() < _COPIES / 4:
        return None
    cloud = Cloud.around(early[:, lasted], regime.scale)

    trial = _Trial.after(flow, np.where(lasted, early[:, :, -1], copies), wait)
    least_growth = _STILL_CHAOTIC * growth if is_chaotic else -math.inf
    stayed = trial.stay_in(cloud, least_growth) & lasted
    time_in_all = _COPIES * (wait + 2.5 * _SAMPLES * period)
    if not stayed.all():
        leavers = trial.samples[:, ~stayed & trial.have_lasted, -1][:, :_MOST_LEAVERS]
        some_escaped = not (lasted & trial.have_lasted).all()
        if some_escaped or not _come_back(flow, leavers, wait, cloud, least_growth):
            if not is_chaotic:
                return None
            survivors = max(stayed.mean(), 0.5 / _COPIES)  # a share, which decays exponentially
            lifetime = time_in_all / (-_COPIES * math.log(survivors))
            return NonAttractor(Reason.TRANSIENT, cloud, lifetime, leavers)

    cloud = Cloud.around(trial.samples, regime.scale)
    if not cloud.covers(early[:, :, -WINDOW:]):
        return None
    return _classified(flow, trial, cloud, time_in_all)


def _classified(
    flow: Flow, trial: _Trial, cloud: Cloud, time_in_all: float
) -> Attractor | NonAttractor | None:
    """What a cloud that no copy has left is, going by the copies' mean growths."""
    means = trial.growths.mean(axis=1)
    errors = trial.growths.std(axis=1, ddof=1) / math.sqrt(_COPIES)
    is_neutral = np.abs(means) < _NO_GROWTH + 3 * errors
    neutral_on_a_torus = 1 if flow.regime.is_driven else 2
    if means[2] > -_PLAIN_GROWTH:
        return NonAttractor(Reason.KEEPS_VOLUME, cloud)
    if means[0] > max(_LEAST_GROWTH, 5 * errors[0]):
        motion = Motion.CHAOTIC
    elif is_neutral[:neutral_on_a_torus].all():
        motion = Motion.QUASIPERIODIC
    else:
        return None
    ends = trial.samples[:, :_COPIES_IN_A_PORTRAIT, -1]
    portrait = flow.strobe(ends, PORTRAIT_SAMPLES // _COPIES_IN_A_PORTRAIT).reshape(len(ends), -1)
    time = (_SAMPLES - 1) * flow.regime.base_period
    exponent, error = means[0] / time, errors[0] / time
    return Attractor(motion, cloud, ends[:, 0], portrait, exponent, error, lifetime=time_in_all)


def _copies_along(flow: Flow, state: Floats, is_chaotic: bool) -> Floats:
    """States spread along the motion from `state`, each a little perturbed."""
    period = flow.regime.base_period
    # Without chaos, copies that start close in time would only repeat each other's samples.
    spacing = period * (_SAMPLES // _COPIES if is_chaotic else _SAMPLES)
    if not flow.regime.is_driven:  # samples that keep in step with a torus would fall in stripes
        spacing += GOLDEN * period  # out of step with the motion
    return _perturbed(flow, flow.samples(state[:, None], spacing, spacing, _COPIES)[:, 0])


def _come_back(flow: Flow, leavers: Floats, wait: float, cloud: Cloud, least_growth: float) -> bool:
    """Whether some copy of every leaver returns to the cloud.

    An attractor may have calm spells, or parts between which the motion seldom passes.
    """
    count = leavers.shape[1]
    copies = _perturbed(flow, np.repeat(leavers, _COPIES // count, axis=1))
    returned = _Trial.after(flow, copies, wait).stay_in(cloud, least_growth)
    return bool(returned.reshape(count, -1).any(axis=1).all())


def _perturbed(flow: Flow, states: Floats) -> Floats:
    offsets = np.random.default_rng(0).normal(size=states.T.shape).T
    jitter = (_JITTER * flow.regime.scale * flow.solvers.moves)[:, None]
    keeps_its_sign = np.abs(np.sign(states).mean(axis=1, keepdims=True)) == 1
    jitter = np.where(keeps_its_sign, np.minimum(jitter, _MOST_JITTER * np.abs(states)), jitter)
    return np.asarray(states + jitter * offsets)


def _have_lasted(samples: Floats) -> NDArray[np.bool_]:
    """Whether each member of [state, member, sample] has neither escaped nor failed."""
    return np.asarray(np.isfinite(samples).all(axis=(0, 2)))
