"""Finds a fixed point that is approached too slowly to wait for, as at a bifurcation."""

import math

import numpy as np

from chaoskit.analyses.attractors.attractor import Attractor, Motion
from chaoskit.analyses.attractors.flow import Flow, Trap
from chaoskit.analyses.attractors.orbits import SHELLS_IN_A_ROW, resting_portrait, shell
from chaoskit.cells.volume import jacobian_at
from chaoskit.engine.solver import Floats

_NEWTON_STEPS = 200  # at a multiple root, each gains only a share of the distance
_SOLVED = 1e-12  # of each state's unit, in a base period
_NO_GROWTH = 1e-9  # in a base period
_RADII = 2.0 ** -np.arange(1, 9)
_DRAWN_IN = 1 / 4  # of a shell's radius


def slowly_reached_rest(flow: Flow, state: Floats, wait: float) -> Attractor | None:
    """A fixed point near `state` that does not repel, and draws its neighbours in within `wait`."""
    system, regime = flow.solvers.system, flow.regime
    if regime.is_driven and not system.is_discrete:
        return None
    centre = _fixed_point(flow, state)
    if centre is None:
        return None
    exponent = _largest_exponent(flow, centre)
    if not exponent * regime.base_period < _NO_GROWTH:
        return None
    if exponent * regime.base_period > -_NO_GROWTH:
        exponent = 0.0

    radius = _radius_drawn_in(flow, centre, wait)
    if radius is None or flow.distance(state, centre) > _DRAWN_IN * radius:
        return None
    trap = Trap(centre, radius, regime.scale)
    portrait = resting_portrait(flow, centre)
    period = 1 if system.is_discrete else math.nan
    return Attractor(Motion.FIXED_POINT, trap, centre, portrait, exponent, 0.0, period)


def _radius_drawn_in(flow: Flow, centre: Floats, wait: float) -> float | None:
    """That of the innermost of the first few shells in a row whose probes all come much closer."""
    rng = np.random.default_rng(0)
    passed = 0
    for radius in _RADII:
        ends = flow.advance(shell(flow, centre, radius, rng), math.ceil(wait)).states
        is_drawn_in = flow.distance(ends, centre) < _DRAWN_IN * radius
        passed = passed + 1 if is_drawn_in.all() else 0
        if passed == SHELLS_IN_A_ROW:
            return float(radius)
    return None


def _fixed_point(flow: Flow, state: Floats) -> Floats | None:
    """The one that Newton's method finds from `state`, working in the regime's units."""
    system, scale = flow.solvers.system, flow.regime.scale
    for _ in range(_NEWTON_STEPS):
        residual = flow.rates(state)
        jacobian = jacobian_at(system, flow.named(state))
        if system.is_discrete:
            residual = flow.wrapped(residual - state)
            jacobian = jacobian - np.eye(len(state))
        if not (np.isfinite(residual).all() and np.isfinite(jacobian).all()):
            return None
        step = np.linalg.lstsq(jacobian * scale / scale[:, None], residual / scale, rcond=1e-30)[0]
        state = state - scale * step
    is_solved = np.abs(residual / scale).max() * flow.regime.base_period < _SOLVED
    return state if is_solved else None


def _largest_exponent(flow: Flow, state: Floats) -> float:
    """The largest Lyapunov exponent of a fixed point, leaving out the states that are constant."""
    system, moves = flow.solvers.system, flow.solvers.moves
    jacobian = jacobian_at(system, flow.named(state))
    eigenvalues = np.linalg.eigvals(jacobian[moves][:, moves])
    if system.is_discrete:
        return float(np.log(np.abs(eigenvalues).max(initial=1e-300)))
    return float(eigenvalues.real.max(initial=-math.inf))
