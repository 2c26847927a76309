"""Planar chains of links that hang from a fixed pivot.

Angles are absolute, 0 hanging down and counter-clockwise positive. Every chain has the Lagrangian

    L = ½ Σᵢⱼ Aᵢⱼ cos(θᵢ - θⱼ) ωᵢ ωⱼ + Σᵢ Bᵢ cos θᵢ,

in which only the constants A and B depend on how the mass lies along the links. With `damping`,
each joint resists by a torque of that many times the rate at which it bends.
"""

import functools
from collections.abc import Sequence
from fractions import Fraction

from chaoskit.model import Mechanics, Presentation, System
from chaoskit.trace.expr import ZERO, Expr, cos, sin, symbol, total
from chaoskit.trace.linalg import dot, solve_positive_definite

DAMPING = "damping"


def double() -> System:
    """Two point masses on massless arms."""
    return _chain("double", (2.2, 2.6), first_moment=1, second_moment=1)


def compound() -> System:
    """Two uniform rods."""
    return _chain("compound", (2.2, 2.6), first_moment=1 / 2, second_moment=Fraction(1, 3))


def triple() -> System:
    """Three point masses on massless arms."""
    return _chain("triple", (2.2, 2.6, 2.6), first_moment=1, second_moment=1)


def chain(links: int) -> System:
    """chain:N is N point masses on massless arms."""
    return _chain(f"chain:{links}", (2.2, *[2.6] * (links - 1)), first_moment=1, second_moment=1)


def has_damping(system: System) -> bool:
    """Whether `system` is one of these chains, and still has its damping."""
    return DAMPING in system.not_negative and DAMPING in system.defaults


@functools.cache
def undamped(system: System) -> System:
    """A chain with its damping folded away, so that a damping of 0 costs a step nothing."""
    return system.without_parameter(DAMPING)


def _chain(
    name: str, start: Sequence[float], first_moment: float, second_moment: float | Fraction
) -> System:
    """A chain whose links have these moments of mass about their upper ends, in m·l and m·l²."""
    links = range(len(start))
    angles = [f"theta{i + 1}" for i in links]
    speeds = [f"omega{i + 1}" for i in links]
    masses = [f"m{i + 1}" for i in links]
    lengths = [f"l{i + 1}" for i in links]
    theta = list(map(symbol, angles))
    omega = list(map(symbol, speeds))
    mass = list(map(symbol, masses))
    length = list(map(symbol, lengths))
    sines = [sin(angle) for angle in theta]
    cosines = [cos(angle) for angle in theta]
    carried = [total(mass[i + 1 :]) for i in links]
    moment = [(first_moment * mass[i] + carried[i]) * length[i] for i in links]
    weight = [symbol("g") * moment[i] for i in links]

    inertia = [[ZERO for _ in links] for _ in links]
    torque = [-weight[i] * sines[i] for i in links]
    for i in links:
        inertia[i][i] = (second_moment * mass[i] + carried[i]) * length[i] ** 2
        for j in range(i):
            coupling = length[j] * moment[i]
            cosine, sine = _cos_and_sin_of_difference(theta[i], theta[j])
            inertia[i][j] = inertia[j][i] = coupling * cosine
            torque[i] -= coupling * sine * omega[j] ** 2
            torque[j] += coupling * sine * omega[i] ** 2

    bending = [rate - above for rate, above in zip(omega, [ZERO, *omega], strict=False)]
    friction = [symbol(DAMPING) * rate for rate in bending]
    for i, below in enumerate([*friction[1:], ZERO]):
        torque[i] += below - friction[i]

    acceleration = solve_positive_definite(inertia, torque)
    momentum = [dot(row, omega) for row in inertia]
    return System(
        name=name,
        rhs=dict(zip(angles + speeds, omega + acceleration, strict=True)),
        defaults={
            **dict(zip(angles, start, strict=True)),
            **dict.fromkeys(speeds, 0.0),
            **dict.fromkeys(masses + lengths, 1.0),
            "g": 9.81,
            DAMPING: 0.0,
        },
        angles=tuple(angles),
        scales=dict.fromkeys(angles + speeds, 1.0),
        positive=(*masses, *lengths, "g"),
        not_negative=(DAMPING,),
        mechanics=Mechanics(
            energy=0.5 * dot(momentum, omega) - dot(weight, cosines),
            power=-dot(friction, bending),
            energy_scale=total(weight),
            barriers={angles[i]: 2 * weight[i] - total(weight) for i in links},
            velocities=dict(zip(angles, speeds, strict=True)),
            to_canonical=dict(zip(speeds, momentum, strict=True)),
            from_canonical=dict(zip(speeds, solve_positive_definite(inertia, omega), strict=True)),
        ),
        presentation=Presentation(
            units={
                **dict.fromkeys(angles, "rad"),
                **dict.fromkeys(speeds, "rad/s"),
                **dict.fromkeys(masses, "kg"),
                **dict.fromkeys(lengths, "m"),
                "g": "m/s^2",
                DAMPING: "N m s",
                "energy": "J",
                **{f"p{i + 1}": "kg m^2/s" for i in links},
            },
            joints=tuple(
                (dot(length[:n], sines[:n]), -dot(length[:n], cosines[:n]))
                for n in range(1, len(start) + 1)
            ),
            bobs=tuple(mass) if first_moment == 1 else (),
        ),
    )


def _cos_and_sin_of_difference(a: Expr, b: Expr) -> tuple[Expr, Expr]:
    """cos(a - b) and sin(a - b), from the sines and cosines that a step needs anyway."""
    return cos(a) * cos(b) + sin(a) * sin(b), sin(a) * cos(b) - cos(a) * sin(b)
