"""Whether the cycle that is born at a Hopf point is stable: the first Lyapunov coefficient.

The formula is that of Kuznetsov, "Elements of Applied Bifurcation Theory" (1995).
"""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from chaoskit.analyses.equilibria.curve import EquilibriumCurve
from chaoskit.analyses.equilibria.field import Field
from chaoskit.analyses.equilibria.stability import Complex
from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import symbol

_CANCELLED = 1e-9  # of the coefficient's terms


def criticality(curve: EquilibriumCurve, sides: Sequence[Floats], frequency: float) -> str:
    """From a point on each side, so that a coefficient that vanishes between has no sign."""
    signs = {_sign_of_the_coefficient(curve, point, frequency) for point in sides}
    if signs == {-1}:
        return "supercritical"
    return "subcritical" if signs == {1} else "degenerate"


def _sign_of_the_coefficient(curve: EquilibriumCurve, point: Floats, frequency: float) -> int:
    field, units = curve.search.field, curve.units[:-1]
    place = curve.parameter.at(point[-1]) | field.named(point[:-1])

    def derivative(*vectors: Complex) -> Complex:
        """The second or third, along complex vectors, from each choice of their parts."""
        choices = np.array(list(itertools.product((0, 1), repeat=len(vectors))))
        values = dict(place)
        for order in range(3):
            vector = vectors[order % len(vectors)] * units
            parts = np.array([vector.real, vector.imag])[choices[:, order % len(vectors)]]
            values |= {f"@{order} {name}": x for name, x in field.named(parts).items()}
        second, third = np.split(_derivatives(field)(values)[:-1], 2)
        table = second if len(vectors) == 2 else third
        return np.asarray(table @ 1j ** choices.sum(axis=1) / units)

    jacobian = curve.equations(point)[1][:, :-1] * units / units[:, None]
    identity = np.eye(len(units))
    eigenvalues = np.linalg.eigvals(jacobian)
    eigenvalue = eigenvalues[np.abs(eigenvalues - 1j * frequency).argmin()]
    lefts, _, rights = np.linalg.svd(jacobian - eigenvalue * identity)
    right = rights[-1].conj()
    left = lefts[:, -1].conj() / (lefts[:, -1].conj() @ right)

    mean_shift = np.linalg.lstsq(jacobian, derivative(right, right.conj()))[0]
    harmonic = np.linalg.lstsq(2j * frequency * identity - jacobian, derivative(right, right))[0]
    terms = [
        left @ derivative(right, right, right.conj()),
        -2 * left @ derivative(right, mean_shift),
        left @ derivative(right.conj(), harmonic),
    ]
    coefficient = np.sum(terms).real
    return int(np.sign(coefficient)) if abs(coefficient) > _CANCELLED * np.abs(terms).sum() else 0


@functools.lru_cache(maxsize=8)
def _derivatives(field: Field) -> BatchFunction:
    """The residual's second and third, along the vectors `@0`, `@1` and `@2`; and a spare row."""
    orders = [field.residuals]
    for order in range(3):
        vector = {x: symbol(f"@{order} {x.value}") for x in field.system.state_symbols}
        orders.append(derivative_along(orders[-1], vector))
    return BatchFunction([*orders[2], *orders[3], symbol(f"@0 {field.system.states[0]}")])
