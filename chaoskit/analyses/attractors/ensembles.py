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

_COPIES = 96
_SAMPLES = 8 * WINDOW  # of each copy, early and again late
_JITTER = 1e-6  # of each state's unit, to leave any invariant subspace
_MOST_JITTER = 1e-3  # of a state itself: a population near 0 must not turn negative
_OUT_OF_STEP = (math.sqrt(5) - 1) / 2
_MOST_LEAVERS = 4
# Logarithms of growth, over those samples:
_PLAIN_GROWTH, _LEAST_GROWTH, _NO_GROWTH = 10, 2, 0.1
_STILL_CHAOTIC = 0.2  # of the lone trajectory's growth


@dataclass(frozen=True)
class _Trial:
    """The copies' late samples, and how each one's two vectors and volume grew meanwhile."""

    samples: Floats
    growths: Floats

    @classmethod
    def after(cls, flow: Flow, states: Floats, wait: float) -> "_Trial":
        beat = flow.survey.beat
        states = flow.leg(states, beat * math.ceil(wait / beat))[0].states if wait else states
        table = flow.stretches(states, _SAMPLES * beat / 2, beat, _SAMPLES)
        with np.errstate(invalid="ignore"):
            growths = np.nan_to_num(table[-3:, :, -1] - table[-3:, :, 0], nan=-1e9, neginf=-1e9)
        return cls(table[:-3], growths)

    def stay_in(self, cloud: Cloud, least_growth: float) -> NDArray[np.bool_]:
        windows = self.samples.reshape(*self.samples.shape[:2], -1, WINDOW)
        is_held = cloud.holds(windows)[:, windows.shape[2] // 2 :].any(axis=1)
        return np.asarray(is_held & (self.growths[0] > least_growth) & self.have_lasted)

    @property
    def have_lasted(self) -> NDArray[np.bool_]:
        return np.asarray(np.isfinite(self.samples).all(axis=(0, 2)))


def lasting_growth(flow: Flow, state: Floats) -> float | None:
    """The logarithm of a vector's growth, or None if the motion still closes in on something."""
    lone = _Trial.after(flow, state[:, None], 0)
    first, second, _ = lone.growths[:, 0]
    across = first if flow.survey.is_driven or first > _LEAST_GROWTH else second
    return float(first) if across > -_PLAIN_GROWTH and lone.have_lasted.all() else None


def irregular(
    flow: Flow, state: Floats, first: float, wait: float
) -> Attractor | NonAttractor | None:
    """None if it changes too slowly to judge. `first` is the `lasting_growth` of `state`."""
    survey = flow.survey
    # Without chaos, copies that start close in time would only repeat each other's samples.
    spacing = survey.beat * (_SAMPLES // _COPIES if first > _PLAIN_GROWTH else _SAMPLES)
    if not survey.is_driven:  # samples that keep in step with a torus would fall in stripes
        spacing += _OUT_OF_STEP * survey.beat
    copies = _copies(flow, flow.samples(state[:, None], spacing, spacing, _COPIES)[:, 0])
    early = flow.samples(copies, WINDOW * survey.beat, survey.beat, _SAMPLES)
    if (lasted := np.isfinite(early).all(axis=(0, 2))).sum() < _COPIES / 4:
        return None
    cloud = Cloud.around(early[:, lasted], survey.scale)
    trial = _Trial.after(flow, np.where(lasted, early[:, :, -1], copies), wait)
    least = _STILL_CHAOTIC * first if first > _PLAIN_GROWTH else -math.inf
    stayed, late = trial.stay_in(cloud, least) & lasted, trial.samples
    lifetime = _COPIES * (wait + 2.5 * _SAMPLES * survey.beat)
    if not stayed.all():
        leavers = late[:, ~stayed & trial.have_lasted, -1][:, :_MOST_LEAVERS]
        if not (lasted & trial.have_lasted).all() or not _come_back(
            flow, leavers, wait, cloud, least
        ):
            lifetime /= -_COPIES * math.log(max(stayed.mean(), 0.5 / _COPIES))
            is_chaotic = first > _PLAIN_GROWTH
            return NonAttractor(Reason.TRANSIENT, cloud, lifetime, leavers) if is_chaotic else None

    cloud = Cloud.around(late, survey.scale)
    means = trial.growths.mean(axis=1)
    errors = trial.growths.std(axis=1, ddof=1) / math.sqrt(_COPIES)
    if not cloud.covers(early[:, :, -WINDOW:]):
        return None
    if means[2] > -_PLAIN_GROWTH:
        return NonAttractor(Reason.KEEPS_VOLUME, cloud)
    if means[0] > max(_LEAST_GROWTH, 5 * errors[0]):
        motion = Motion.CHAOTIC
    elif (np.abs(means) < _NO_GROWTH + 3 * errors)[: 1 if survey.is_driven else 2].all():
        motion = Motion.QUASIPERIODIC
    else:
        return None
    portrait = flow.strobe(late[:, :64, -1], PORTRAIT_SAMPLES // 64).reshape(len(state), -1)
    exponent, error = (own[0] / ((_SAMPLES - 1) * survey.beat) for own in (means, errors))
    return Attractor(motion, cloud, late[:, 0, -1], portrait, exponent, error, lifetime=lifetime)


def _come_back(flow: Flow, leavers: Floats, wait: float, cloud: Cloud, least_growth: float) -> bool:
    """An attractor may have calm spells, or parts between which the motion seldom passes."""
    copies = _copies(flow, np.repeat(leavers, _COPIES // leavers.shape[1], axis=1))
    returned = _Trial.after(flow, copies, wait).stay_in(cloud, least_growth)
    return bool(returned.reshape(leavers.shape[1], -1).any(axis=1).all())


def _copies(flow: Flow, states: Floats) -> Floats:
    offsets = np.random.default_rng(0).normal(size=states.T.shape).T
    jitter = (_JITTER * flow.survey.scale * flow.solvers.moves)[:, None]
    keeps_its_sign = np.abs(np.sign(states).mean(axis=1, keepdims=True)) == 1
    jitter = np.where(keeps_its_sign, np.minimum(jitter, _MOST_JITTER * np.abs(states)), jitter)
    return np.asarray(states + jitter * offsets)
