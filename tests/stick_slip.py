"""A planar chain with Coulomb friction, by scipy and by explicit logic for sticking."""

import itertools

import numpy as np
from scipy.integrate import solve_ivp


def chain_urdf(frictions, extras=None):
    """Masses of 1 kg on rods of 1 m, which hang down at zero. The joints are a, b, c, ..."""
    parts = ['<link name="0"/>']
    for i, friction in enumerate(frictions):
        name = chr(ord("a") + i)
        parts.append(
            f'<link name="{i + 1}"><inertial><origin xyz="0 0 -1"/><mass value="1"/></inertial>'
            f'</link><joint name="{name}" type="continuous"><parent link="{i}"/>'
            f'<child link="{i + 1}"/><origin xyz="0 0 {-min(i, 1)}"/>'
            f'<dynamics friction="{friction}"/>{(extras or {}).get(name, "")}</joint>'
        )
    return f'<robot name="chain">{"".join(parts)}</robot>'


def textbook(q, qd):
    """H and C, from the chain's equations in absolute angles."""
    size = len(q)
    sums, index = np.tri(size), np.arange(size)
    angles, rates = sums @ q, sums @ qd
    masses = size - np.maximum.outer(index, index)
    apart = np.subtract.outer(angles, angles)
    bias = (masses * np.sin(apart)) @ rates**2 + 9.81 * (size - index) * np.sin(angles)
    return sums.T @ (masses * np.cos(apart)) @ sums, sums.T @ bias


def _in_mode(q, qd, mode, frictions, tau):
    """The accelerations, and the forces that hold the joints whose mode is 0."""
    H, C = textbook(q, qd)
    moving, qdd = mode != 0, np.zeros(len(q))
    push = tau - C - frictions * mode
    qdd[moving] = np.linalg.solve(H[np.ix_(moving, moving)], push[moving])
    return qdd, H @ qdd - push


def _mode(q, qd, frictions, tau):
    """Tries every choice of sticking and slipping for the joints at rest."""
    for signs in itertools.product(*([np.sign(rate)] if rate else [0, 1, -1] for rate in qd)):
        mode = np.array(signs, dtype=float)
        qdd, holding = _in_mode(q, qd, mode, frictions, tau)
        sets_off = (qd == 0) & (mode != 0)
        if (abs(holding) <= frictions + 1e-11)[mode == 0].all() and (mode * qdd > 0)[
            sets_off
        ].all():
            return mode
    raise AssertionError("No mode is consistent.")


def accelerations(q, qd, frictions, tau):
    return _in_mode(q, qd, _mode(q, qd, frictions, tau), frictions, tau)[0]


def final_state(q, qd, frictions, end):
    size, time, state = len(q), 0.0, np.array([*q, *qd], dtype=float)
    frictions = np.array(frictions, dtype=float)
    while time < end:
        mode = _mode(state[:size], state[size:], frictions, 0)

        def rates(t, y, mode=mode):
            return [*y[size:], *_in_mode(y[:size], y[size:], mode, frictions, 0)[0]]

        def margin(t, y, mode=mode):
            holding = _in_mode(y[:size], y[size:], mode, frictions, 0)[1]
            return np.where(mode, mode * y[size:] + 1e-13, frictions + 1e-9 - abs(holding)).min()

        margin.terminal = True
        accuracy = {"rtol": 1e-11, "atol": 1e-13, "max_step": 0.01}
        done = solve_ivp(rates, (time, end), state, "DOP853", events=margin, **accuracy)
        time, state = done.t[-1], done.y[:, -1]
        state[size:][mode * state[size:] <= 0] = 0
    return state
