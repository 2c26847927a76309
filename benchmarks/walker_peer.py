"""Both walkers by scipy's `solve_ivp`, from equations that share nothing with chaoskit's.

The benchmark races it, and the tests take it as an oracle.
"""

from math import cos, pi, sin, sqrt

import numpy as np
from scipy.integrate import solve_ivp

COMPASS = {"M": 1, "m": 0.5, "I": 0.02, "l": 1, "c": 0.5, "g": 1, "gamma": 0.01}


def compass(parameters: dict) -> tuple:
    """The swing, the guard, the strike, and the longest that a step may take."""
    M, m, inertia, leg, c, g, gamma = (parameters[name] for name in COMPASS)
    k, outer = m * leg * c, inertia + m * c**2
    whole = inertia + outer + M * leg**2 + m * (leg - c) ** 2 + m * leg**2

    def swing(_, state):
        a, a_dot, b, b_dot = state
        first, both = whole - 2 * k * cos(b), outer - k * cos(b)
        hanging = m * g * c * sin(a + b - gamma)
        u = g * (M * leg + m * (2 * leg - c)) * sin(a - gamma) - hanging
        u, v = u - k * sin(b) * b_dot * (2 * a_dot + b_dot), k * sin(b) * a_dot**2 - hanging
        det = first * outer - both**2
        return a_dot, (outer * u - both * v) / det, b_dot, (first * v - both * u) / det

    def strike(state):
        """Angular momentum is kept: the whole's about the new foot, the old leg's about the hip."""
        a, a_dot, b, b_dot = state
        own, both = inertia - m * c * (leg - c), outer - k * cos(b)
        hip = (M * leg**2 + 2 * m * leg * (leg - c)) * cos(b)
        momenta = (hip + 2 * own) * a_dot + own * b_dot, own * a_dot
        rates = np.linalg.solve([[whole - 2 * k * cos(b), both], [both, outer]], momenta)
        return a + b, rates[0], -b, rates[1]

    return swing, lambda s: 2 * s[0] + s[2], strike, 12 * sqrt(leg / g)


def simplest(parameters: dict) -> tuple:
    gamma = parameters["gamma"]

    def swing(_, state):
        a, a_dot, b, b_dot = state
        return a_dot, sin(a - gamma), b_dot, sin(a - gamma) + (a_dot**2 - cos(a - gamma)) * sin(b)

    def strike(state):
        a, a_dot, kept = state[0], state[1], cos(2 * state[0])
        return -a, kept * a_dot, -2 * a, kept * (1 - kept) * a_dot

    return swing, lambda s: 2 * s[0] - s[2], strike, 12


def walk(model: tuple, state, most: int, tol: float, max_step: float = np.inf) -> list:
    """The state after each strike, until a fall. Long steps miss a foot that only just clears."""
    swing, guard, strike, patience = model

    def event(function, direction):
        def terminal(_, s):
            return function(s)

        terminal.terminal, terminal.direction = True, direction
        return terminal

    # A strike counts only with the hip ahead, so each step is followed up to there, and then on.
    over, back, lands = event(lambda s: s[0], -1), event(lambda s: s[0], 1), event(guard, -1)
    falls = event(lambda s: pi / 2 - abs(s[0]), -1)
    after, time, ahead = [], 0.0, state[0] < 0
    while len(after) < most and abs(state[0]) < pi / 2:
        events = [falls, back, lands] if ahead else [falls, over]
        run = solve_ivp(
            swing,
            (time, patience),
            state,
            "DOP853",
            rtol=tol,
            atol=tol,
            events=events,
            max_step=max_step,
        )
        if run.status != 1 or len(run.t_events[0]):
            break
        state, time, ahead = run.y[:, -1], run.t[-1], not ahead
        if not len(run.t_events[1]):
            after.append(state := strike(state))
            time = 0.0
    return after
