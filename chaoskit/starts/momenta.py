"""Velocities from the canonical momenta that are given in their place."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from chaoskit.errors import InputError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.store.schema import Arrays
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import Expr, symbol
from chaoskit.trace.graph import substitute, symbols_in
from chaoskit.trace.linalg import solve_positive_definite

_AGREEMENT = 1e-4  # of a column's greatest value, which a file may give to few digits
_ROUNDING = 1e-12


def velocities_from_momenta(system: System, named: Collection[str]) -> dict[str, Expr]:
    """A graph for each velocity whose momentum is among `named`, in terms of what is given."""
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
    surplus = [symbol(name) - offset for name, offset in zip(pairs, at_rest, strict=True)]
    return dict(zip(pairs.values(), solve_positive_definite(inertia, surplus), strict=True))


def check_momenta(system: System, values: Mapping[str, Any], given: Arrays) -> None:
    """Raise unless the momenta that a table has beside their velocities say the same."""
    implied = BatchFunction([system.momenta[name] for name in given])(values)
    for (name, column), expected in zip(given.items(), implied, strict=True):
        differs = np.abs(column - expected) > _AGREEMENT * np.abs(column).max() + _ROUNDING
        if differs.any():
            row = int(differs.argmax())
            raise InputError(
                f"The starts have both {name} and {system.replaced_by_momenta[name]}, which "
                f"disagree: in start {row + 1}, {name} is {column[row]:.6g}, and the velocities "
                f"give {expected[row]:.6g}. Remove one of the columns."
            )
