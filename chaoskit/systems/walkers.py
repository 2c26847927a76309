"""Passive walkers on a ramp: a double pendulum on its head, whose legs swap at each heel strike.

x runs down the ramp, and y is normal to it. The stance leg is measured from that normal, and is
positive while the hip is behind the stance foot.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from chaoskit.model import TIME, Crossing, Event, Mechanics, Presentation, Schedule, System, Walking
from chaoskit.systems.lagrangian import from_lagrangian
from chaoskit.trace.derivatives import derivative_along, partial
from chaoskit.trace.expr import ONE, ZERO, Expr, cos, sin, sqrt, symbol, symbols
from chaoskit.trace.graph import substitute
from chaoskit.trace.linalg import dot, solve_positive_definite

# When the stance foot landed, and where.
_LANDED, _FOOTHOLD = symbols("@landed @foothold")

_LONGEST_STEP = 12  # √(l/g): with no strike for so long, it has fallen


def compass() -> System:
    """Two legs and a hip mass, walking down a ramp."""
    theta1, omega1, theta2, omega2 = symbols("theta1 omega1 theta2 omega2")
    M, m, inertia, length, c, g, gamma = symbols("M m I l c g gamma")
    # The stance foot is free in x and y only for the instant of a strike.
    x, y, x_dot, y_dot = symbols("@x @y @x_dot @y_dot")
    q = [x, y, theta1, theta2]
    v = [x_dot, y_dot, omega1, omega2]

    hip = x - length * sin(theta1), y + length * cos(theta1)
    masses = [(M, hip), (m, _down(hip, theta1, c)), (m, _down(hip, theta1 + theta2, c))]
    kinetic = inertia / 2 * (omega1**2 + (omega1 + omega2) ** 2)
    for mass, place in masses:
        velocity = derivative_along(place, dict(zip(q, v, strict=True)))
        kinetic += mass / 2 * dot(velocity, velocity)
    heights = [cos(gamma) * above - sin(gamma) * along for _, (along, above) in masses]
    potential = g * dot([mass for mass, _ in masses], heights)
    after = _plastic_impact(kinetic, q, v, _down(hip, theta1 + theta2, length))
    pinned = dict.fromkeys([x, y, x_dot, y_dot], 0)
    lagrangian, stance, swing = substitute([kinetic - potential, *after[2:]], pinned)

    start = {"theta1": 0.18, "omega1": -0.25, "theta2": -0.36, "omega2": 0.1}
    parameters = {"M": 1.0, "m": 0.5, "I": 0.02, "l": 1.0, "c": 0.5, "g": 1.0, "gamma": 0.01}
    velocities = {"theta1": "omega1", "theta2": "omega2"}
    swinging = from_lagrangian("walker", lagrangian, velocities, start | parameters)
    units = ["rad", "rad/s"] * 2 + ["kg", "kg", "kg m^2", "m", "m", "m/s^2", "rad"]
    swinging = replace(
        swinging,
        rhs={name: swinging.rhs[name] for name in start},
        defaults=start | parameters,
        positive=("l", "g"),
        not_negative=("M", "m", "I", "c"),
        presentation=Presentation(
            dict(zip(start | parameters, units, strict=True)) | {"energy": "J"}
        ),
    )
    swap = {
        "theta1": theta1 + theta2,
        "omega1": stance + swing,
        "theta2": -theta2,
        "omega2": -swing,
    }
    return _on_a_ramp(swinging, theta1 + theta2, swap, {"theta2": -2 * theta1}, length, g)


def simplest() -> System:
    """The walker of Garcia, Chatterjee, Ruina and Coleman (1998), with all its mass at the hip."""
    theta, theta_dot, phi, phi_dot, gamma = symbols("theta theta_dot phi phi_dot gamma")
    tipping = sin(theta - gamma)
    retained = cos(2 * theta)  # the share of the stance leg's rate that a strike leaves
    swinging = System(
        "simplest-walker",
        {
            "theta": theta_dot,
            "theta_dot": tipping,
            "phi": phi_dot,
            "phi_dot": tipping + (theta_dot**2 - cos(theta - gamma)) * sin(phi),
        },
        {"theta": 0.2, "theta_dot": -0.1995, "phi": 0.4, "phi_dot": -0.016, "gamma": 0.009},
        mechanics=Mechanics(
            energy=theta_dot**2 / 2 + cos(theta - gamma),
            velocities={"theta": "theta_dot", "phi": "phi_dot"},
        ),
        presentation=Presentation(
            units={
                "theta": "rad",
                "theta_dot": "rad/s",
                "phi": "rad",
                "phi_dot": "rad/s",
                "gamma": "rad",
            }
        ),
    )
    swap = {
        "theta": -theta,
        "theta_dot": retained * theta_dot,
        "phi": -2 * theta,
        "phi_dot": retained * (1 - retained) * theta_dot,
    }
    after_a_strike = {"phi": 2 * theta, "phi_dot": (1 - retained) * theta_dot}
    return _on_a_ramp(swinging, theta - phi, swap, after_a_strike, ONE, ONE)


def _down(hip: Sequence[Expr], leg: Expr, distance: Expr) -> tuple[Expr, Expr]:
    """The point that is `distance` down from the hip, along a leg at the angle `leg`."""
    return hip[0] + distance * sin(leg), hip[1] - distance * cos(leg)


def _plastic_impact(
    kinetic: Expr, q: Sequence[Expr], v: Sequence[Expr], contact: Sequence[Expr]
) -> list[Expr]:
    """v - H⁻¹ Jᵀ (J H⁻¹ Jᵀ)⁻¹ J v: the rates once an impulse at `contact` has stopped it."""
    H = [derivative_along([partial(kinetic, a) for a in v], {b: 1}) for b in v]
    J = [[partial(point, a) for a in q] for point in contact]
    responses = [solve_positive_definite(H, row) for row in J]
    compliance = [[dot(row, response) for response in responses] for row in J]
    impulse = solve_positive_definite(compliance, [dot(row, v) for row in J])
    return [rate - dot(impulse, response) for rate, *response in zip(v, *responses, strict=True)]


def _on_a_ramp(
    system: System,
    swing: Expr,
    swap: dict[str, Expr],
    after_a_strike: dict[str, Expr],
    length: Expr,
    g: Expr,
) -> System:
    """A swinging pair of legs as a walker: with its heel strike, its falls and its picture.

    `swing` is the swing leg's angle from the normal. The first state must be the stance leg's.
    """
    stance = symbol(system.states[0])
    time_scale = sqrt(length / g)
    hip = _FOOTHOLD - length * sin(stance), length * cos(stance)
    foot = _down(hip, swing, length)
    # The foot is also at the ramp's height as the legs pass each other, and again as it scuffs
    # with the hip still behind. Neither is a strike.
    strike = Event(
        Crossing(stance + swing, "down"),
        enabled=stance < 0,
        reset=swap | {_LANDED.value: TIME, _FOOTHOLD.value: foot[0]},
    )
    falls = (
        Event(Schedule(0), abs(stance) >= math.pi / 2, limit=1),
        Event(Crossing(stance**2 - (math.pi / 2) ** 2), limit=1),
        Event(Crossing(TIME - _LANDED - _LONGEST_STEP * time_scale), limit=1),
    )
    return replace(
        system,
        events=(strike, *falls),
        memory={_LANDED.value: ZERO, _FOOTHOLD.value: ZERO},
        scales=dict.fromkeys(system.states, 1.0),
        walking=Walking(_FOOTHOLD, time_scale, _LONGEST_STEP * time_scale, after_a_strike),
        presentation=replace(
            system.presentation,
            joints=((_FOOTHOLD, 0 * length), foot, hip),
            parents=(2, 2, 2),
            units={**system.presentation.units, "hip_x": "m", "hip_y": "m"},
        ),
    )
