"""Velocities from the canonical momenta that are given in their place."""

from collections.abc import Collection

from chaoskit.errors import InputError
from chaoskit.model import System
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import Expr, symbol
from chaoskit.trace.graph import substitute, symbols_in
from chaoskit.trace.linalg import solve_positive_definite


def velocities_from_momenta(system: System, named: Collection[str]) -> dict[str, Expr]:
    """Each velocity whose momentum is among `named`, from those and from the other states."""
    pairs = {p: v for p, v in system.replaced_by_momenta.items() if p in named}
    for momentum, velocity in pairs.items():
        if velocity in named:
            raise InputError(f"{momentum} stands in for {velocity}: give only one of them.")
    speeds = [symbol(velocity) for velocity in pairs.values()]
    momenta = [system.momenta[name] for name in pairs]
    inertia = [[partial(momentum, speed) for speed in speeds] for momentum in momenta]
    if not set(speeds).isdisjoint(symbols_in(entry for row in inertia for entry in row)):
        raise InputError(
            f"A momentum can be given only if the Lagrangian is quadratic in the rates, and that "
            f"of {system.name} is not. Give {next(iter(pairs.values()))}."
        )
    at_rest = substitute(momenta, dict.fromkeys(speeds, 0))
    surplus = [symbol(name) - own for name, own in zip(pairs, at_rest, strict=True)]
    return dict(zip(pairs.values(), solve_positive_definite(inertia, surplus), strict=True))
