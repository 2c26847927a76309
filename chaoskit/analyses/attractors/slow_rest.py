"""Finds a fixed point that is approached too slowly to wait for, as at a bifurcation."""

import math

import numpy as np

from chaoskit.analyses.attractors.attractor import Attractor, Motion
from chaoskit.analyses.attractors.flow import Flow, Trap
from chaoskit.analyses.attractors.orbits import SHELLS_IN_A_ROW, resting_portrait, shell
from chaoskit.analyses.attractors.survey import jacobian
from chaoskit.engine.solver import Floats

_NEWTON_STEPS = 200  # at a multiple root, each gains only a share of the distance
_SOLVED = 1e-12  # of each state's unit, in a beat
_NO_GROWTH = 1e-9  # in a beat
_RADII = 2.0 ** -np.arange(1, 9)
_DRAWN_IN = 1 / 4  # of a shell's radius


def slowly_reached_rest(flow: Flow, state: Floats, wait: float) -> Attractor | None:
    """One near `state` that does not repel, and draws in shells of its neighbours within `wait`."""
    system, survey = flow.solvers.system, flow.survey
    if survey.is_driven and not system.is_discrete:
        return None
    if (centre := _root(flow, state)) is None:
        return None
    exponent = _largest_exponent(flow, centre)
    if not exponent * survey.beat < _NO_GROWTH:
        return None
    if exponent * survey.beat > -_NO_GROWTH:
        exponent = 0.0

    passed, rng = 0, np.random.default_rng(0)
    for radius in _RADII:
        ends = flow.leg(shell(flow, centre, radius, rng), math.ceil(wait))[0].states
        passed = passed + 1 if (flow.distance(ends, centre) < _DRAWN_IN * radius).all() else 0
        if passed == SHELLS_IN_A_ROW:
            break
    if passed < SHELLS_IN_A_ROW or flow.distance(state, centre) > _DRAWN_IN * radius:
        return None
    trap, portrait = Trap(centre, radius, survey.scale), resting_portrait(flow, centre)
    period = 1 if system.is_discrete else math.nan
    return Attractor(Motion.FIXED_POINT, trap, centre, portrait, exponent, 0.0, period)


def _root(flow: Flow, state: Floats) -> Floats | None:
    """By Newton's method, in the survey's units."""
    scale, is_discrete = flow.survey.scale, flow.solvers.system.is_discrete
    for _ in range(_NEWTON_STEPS):
        change, slopes = flow.rates(state), _jacobian(flow, state)
        if is_discrete:
            change, slopes = flow.wrapped(change - state), slopes - np.eye(len(state))
        if not (np.isfinite(change).all() and np.isfinite(slopes).all()):
            return None
        step = np.linalg.lstsq(slopes * scale / scale[:, None], change / scale, rcond=1e-30)[0]
        state = state - scale * step
    return state if np.abs(change / scale).max() * flow.survey.beat < _SOLVED else None


def _largest_exponent(flow: Flow, state: Floats) -> float:
    moves = flow.solvers.moves
    eigenvalues = np.linalg.eigvals(_jacobian(flow, state)[moves][:, moves])
    if flow.solvers.system.is_discrete:
        return float(np.log(np.abs(eigenvalues).max(initial=1e-300)))
    return float(eigenvalues.real.max(initial=-math.inf))


def _jacobian(flow: Flow, state: Floats) -> Floats:
    return jacobian(flow.solvers.system)(flow.named(state))[:-1].reshape(len(state), -1)
