"""Newton's method, damped as by Levenberg and Marquardt, from a batch of guesses at once.

Nothing here knows what is solved: orbits by multiple shooting, orbits on a section and equilibria
each supply their own equations.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.roots.batches import Batch
from chaoskit.engine.solver import Floats

Flags = NDArray[np.bool_]
Members = NDArray[np.intp]

MOST_STATES = 100
"""Of a system that is solved this way: its Jacobian is compiled, and grows as their square."""

_MOST_DAMPING = 1e4
_FEW_UNKNOWNS = 8  # for which the singular values cost little
_MOST_CONDITION = 1e9  # of the normal equations, which then give a step to six digits


@dataclass(frozen=True)
class Equations(Batch):
    """Newton's equations for each member: `matrix` times the step is `miss`.

    The miss is NaN where the equations have no value.
    """

    matrix: Floats
    miss: Floats
    miss_units: Floats
    """What each miss has been divided by."""


class Rows(Protocol):
    """A `Batch`, or an array with a row for each member."""

    def __len__(self) -> int: ...
    def __getitem__(self, members: Any, /) -> Any: ...
    def __setitem__(self, members: Any, other: Any, /) -> None: ...


Points = TypeVar("Points", bound=Rows)
Linear = TypeVar("Linear", bound=Equations)


@dataclass(frozen=True)
class Newton:
    """The method's settings. Steps are in the units of the equations' unknowns."""

    noise: float
    """A step under this that gains nothing ends the iteration, as does any that is far under it."""
    singular: float
    """A singular value whose direction is left alone."""
    first_damping: float
    """As a multiple of the residual."""
    longest_step: float = math.inf

    def solve(
        self,
        points: Points,
        equations: Linear,
        attempt: Callable[[Members, Points, Linear, Floats], tuple[Points, Linear]],
        most: int,
        is_done: Callable[[Members, Points], Flags] | None = None,
    ) -> None:
        """Improves `points`, and the `equations` at them, in place, by at most so many steps.

        `attempt` is given some members with their points, equations and steps. It returns the
        points that the steps lead to, and the equations there. Members that `is_done` picks out
        go no further. The caller judges whether what is reached is a solution.
        """
        damping = np.full(len(points), self.first_damping)
        live = np.flatnonzero(np.isfinite(equations.miss).all(axis=1))
        for _ in range(most):
            if not len(live):
                break
            old = equations[live]
            residual = np.linalg.norm(old.miss, axis=1)
            step = damped_step(old.matrix, old.miss, damping[live] * residual, self.singular)
            length = np.abs(step).max(axis=1)
            step /= np.maximum(1, length / self.longest_step)[:, None]
            tried, new = attempt(live, points[live], old, step)

            # A miss is no worse for being measured in a finer unit than before.
            comparable = new.miss * np.minimum(new.miss_units / old.miss_units, 1)
            better = np.linalg.norm(comparable, axis=1) < residual
            points[live[better]] = tried[better]
            equations[live[better]] = new[better]
            raised = 4 * np.maximum(damping[live], 0.25)
            damping[live] = np.where(better, damping[live] / 4, raised)

            has_ended = length < np.where(better, self.noise / 100, self.noise)
            has_ended |= damping[live] > _MOST_DAMPING
            if is_done is not None:
                has_ended |= is_done(live, points[live])
            live = live[~has_ended]


def damped_step(matrix: Floats, miss: Floats, damping: Floats, least: Floats | float) -> Floats:
    """For each member, the x that best solves `matrix` x = `miss`, as in Levenberg and Marquardt.

    It leaves alone each direction whose singular value is under `least`. So where orbits form a
    family, it goes to a near member, and does not slide along them.
    """
    if matrix.shape[2] <= _FEW_UNKNOWNS:
        return _by_singular_values(matrix, miss, damping, least)
    limits = np.broadcast_to(least, (len(matrix), 1))
    step, is_sound = _by_normal_equations(matrix, miss, damping, limits[:, 0])
    rest = ~is_sound
    if rest.any():
        step[rest] = _by_singular_values(matrix[rest], miss[rest], damping[rest], limits[rest])
    return step


def _by_normal_equations(
    matrix: Floats, miss: Floats, damping: Floats, least: Floats
) -> tuple[Floats, Flags]:
    """The steps, several times sooner, and whether each is far enough from singular to be right."""
    each = np.arange(matrix.shape[2])
    with np.errstate(all="ignore"):
        normal = matrix.mT @ matrix
        diagonal = normal[:, each, each]
        size = diagonal.max(axis=1, keepdims=True)
        # An unknown that no equation holds stays as it is. The last term keeps the pivots off 0.
        normal[:, each, each] += (diagonal == 0) + damping[:, None] ** 2 + 1e-15 * size
        inverse = np.linalg.inv(normal)
        gain = np.linalg.norm(inverse, axis=(1, 2))
        is_sound = (gain * size[:, 0] < _MOST_CONDITION) & (gain * least < 1)
        return (inverse @ (matrix.mT @ miss[..., None]))[..., 0], is_sound


def _by_singular_values(
    matrix: Floats, miss: Floats, damping: Floats, least: Floats | float
) -> Floats:
    """The same steps, however near singular the equations are."""
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    with np.errstate(invalid="ignore"):
        gains = np.where(values < least, 0, values / (values**2 + damping[:, None] ** 2))
    return np.asarray((gains[:, None] * (miss[:, None] @ left) @ right)[:, 0])


def full_step(equations: Equations, least: Floats | float) -> Floats:
    """The step with no damping, which says how far the solution still is."""
    return damped_step(equations.matrix, equations.miss, np.zeros(len(equations)), least)
