"""Equations of motion, energy and momenta, derived from a Lagrangian."""

from collections.abc import Mapping

from chaoskit.errors import InputError
from chaoskit.model import TIME, Mechanics, System
from chaoskit.trace.derivatives import derivative_along, partial
from chaoskit.trace.expr import ZERO, Expr, symbol
from chaoskit.trace.graph import substitute, symbols_in
from chaoskit.trace.linalg import dot, solve_positive_definite


def rate_name(coordinate: str) -> str:
    """The name of the state that is a coordinate's velocity."""
    return f"{coordinate}_dot"


def from_lagrangian(
    name: str, lagrangian: Expr, velocities: Mapping[str, str], defaults: Mapping[str, float]
) -> System:
    """The system whose accelerations solve d/dt ∂L/∂v = ∂L/∂q.

    `velocities` names each coordinate's velocity, and `defaults` may leave those out.
    """
    coordinates = list(velocities)
    rates = list(velocities.values())
    q = [symbol(coordinate) for coordinate in coordinates]
    v = [symbol(rate) for rate in rates]
    momenta = [partial(lagrangian, speed) for speed in v]
    inertia = [derivative_along(momenta, {speed: 1}) for speed in v]
    for i, rate in enumerate(rates):
        if inertia[i][i] is ZERO:
            raise InputError(
                f"The Lagrangian gives {coordinates[i]} no inertia: it needs {rate}^2."
            )
    coasting = derivative_along(momenta, {**dict(zip(q, v, strict=True)), TIME: 1})
    forces = [partial(lagrangian, x) - rate for x, rate in zip(q, coasting, strict=True)]

    to_canonical = dict(zip(rates, momenta, strict=True))
    # The momenta can be turned back into velocities only where they are linear in them.
    from_canonical = {}
    if set(symbols_in(entry for row in inertia for entry in row)).isdisjoint(v):
        at_rest = substitute(momenta, dict.fromkeys(v, 0))
        surplus = [p - p0 for p, p0 in zip(v, at_rest, strict=True)]
        from_canonical = dict(zip(rates, solve_positive_definite(inertia, surplus), strict=True))
    states = [*coordinates, *rates]
    return System(
        name=name,
        rhs=dict(zip(states, v + solve_positive_definite(inertia, forces), strict=True)),
        defaults={**dict.fromkeys(states, 0.0), **defaults},
        mechanics=Mechanics(
            energy=dot(momenta, v) - lagrangian,
            velocities=velocities,
            to_canonical=to_canonical,
            from_canonical=from_canonical,
        ),
    )
