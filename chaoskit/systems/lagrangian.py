"""Equations of motion, energy and momenta, derived from a Lagrangian."""

from collections.abc import Mapping, Sequence

from chaoskit.errors import InputError, unknown
from chaoskit.model import TIME, Mechanics, System
from chaoskit.trace.derivatives import derivative_along, partial
from chaoskit.trace.expr import ZERO, Expr, symbol
from chaoskit.trace.graph import substitute, symbols_in
from chaoskit.trace.linalg import dot, solve_positive_definite


def rate_name(coordinate: str) -> str:
    """The name of the state that is a coordinate's velocity."""
    return f"{coordinate}_dot"


def applied_forces(
    dissipation: Expr, forces: Mapping[str, Expr], velocities: Mapping[str, str]
) -> list[Expr]:
    """For each coordinate, its entry in `forces` less ∂R/∂v, where R is Rayleigh's function."""
    for coordinate in forces:
        if coordinate not in velocities:
            raise unknown("coordinate under [forces]", coordinate, list(velocities))
    v = [symbol(rate) for rate in velocities.values()]
    friction = [partial(dissipation, speed) for speed in v]
    if dissipation is not ZERO and set(symbols_in(friction)).isdisjoint(v):
        raise InputError(
            "dissipation is Rayleigh's function, whose derivative by a velocity is the friction, "
            f'as in "c*{v[0].value}^2/2". A force itself belongs under [forces].'
        )
    return [forces.get(name, ZERO) - drag for name, drag in zip(velocities, friction, strict=True)]


def from_lagrangian(
    name: str,
    lagrangian: Expr,
    velocities: Mapping[str, str],
    defaults: Mapping[str, float],
    applied: Sequence[Expr] = (),
) -> System:
    """The system whose accelerations solve d/dt ∂L/∂v = ∂L/∂q + Q.

    `velocities` names each coordinate's velocity, and `defaults` may leave those out. `applied`
    is Q: the generalised force on each coordinate, if there is any.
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
    power = None
    if any(force is not ZERO for force in applied):
        forces = [own + force for own, force in zip(forces, applied, strict=True)]
        power = dot(applied, v) - partial(lagrangian, TIME)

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
            power=power,
            velocities=velocities,
            to_canonical=to_canonical,
            from_canonical=from_canonical,
        ),
    )
