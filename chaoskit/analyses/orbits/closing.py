"""The one solver for periodic orbits: Newton's method, and the test of whether it found an orbit.

The caller supplies the equations. `orbit` cuts an orbit into segments of equal time, and `gait`
follows it from strike to strike.
"""

import math
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.convergence import adaptive
from chaoskit.cells.integration import Integration
from chaoskit.cells.roots.newton import Equations, Newton, full_step
from chaoskit.engine.integrator import PERTURBING, Integrator
from chaoskit.engine.solver import Floats
from chaoskit.options.defaults import DEFAULT_TOL

Outcomes = NDArray[np.int_]

# These are shares of the orbit's size.
SAME_POINT = 1e-6
ROUGH = 1e-6  # an error that is worth a warning
# And these of the guess's size.
VANISHED = 1e-3
_SHRUNK = 0.25

_ROUNDING = 1e-13  # a singular value that is surely 0


class Outcome(IntEnum):
    """What became of a guess."""

    CLOSED = auto()
    NO_RETURN = auto()
    COLLAPSED = auto()
    OPEN = auto()
    SHORTER_PERIOD = auto()
    EMPTY_STEP = auto()


@dataclass(frozen=True)
class OrbitSolver:
    """Closes a batch of guesses, as closely as `integrator` allows."""

    integrator: Integrator
    loosest: float
    """The largest miss that is ever taken for closed, as a share of the orbit's size."""
    first_damping: float
    longest_step: float = math.inf
    most_singular: float = math.inf
    """A limit on the singular value that is taken for the direction along a family of orbits."""

    @property
    def noise(self) -> float:
        """The relative miss that the integrator's own error may cause."""
        if self.integrator.iterates:
            return 1e-12
        if self.integrator.tol is None:
            return self.loosest / 10
        return min(max(1e-10, 100 * self.integrator.tol), self.loosest)

    @property
    def newton(self) -> Newton:
        """Newton's method, for this noise."""
        singular = min(100 * self.noise, self.most_singular)
        return Newton(self.noise, singular, self.first_damping, self.longest_step)

    def outcomes(self, equations: Equations, allowed: Floats, shrinkage: Floats) -> Outcomes:
        """Whether each is closed, is open, or has collapsed towards an equilibrium.

        The `equations` and the miss that is `allowed` are in units of the orbit's own size.
        `shrinkage` is that size, as a share of the guess's.
        """
        has_vanished = shrinkage < VANISHED
        has_shrunk = shrinkage < _SHRUNK
        is_small = np.abs(equations.miss).max(axis=1) < np.minimum(allowed, self.loosest)

        # Beside a weak focus the miss is small too, but Newton's method has far to go.
        # Close up, such a focus passes for a family, though no orbit shrinks along a true one.
        singular = np.where(has_shrunk, _ROUNDING, max(100 * self.noise, 1e-8))
        remaining = full_step(equations[is_small], singular[is_small, None])
        has_arrived = is_small.copy()
        has_arrived[is_small] = np.abs(remaining).max(axis=1, initial=0) < 10 * self.loosest

        has_collapsed = has_vanished | (has_shrunk & is_small & ~has_arrived)
        return np.select(
            [has_collapsed, has_arrived], [Outcome.COLLAPSED, Outcome.CLOSED], Outcome.OPEN
        )


def checking_integrator(integration: Integration) -> Integrator:
    """The much tighter one, whose orbits show the errors of those that `integration` finds."""
    own = integration.integrator
    if own.iterates:
        return PERTURBING
    return adaptive(integration, max(min(own.tol or 1, DEFAULT_TOL) / 100, 1e-16))
