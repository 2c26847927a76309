"""The forces with which friction holds joints that are at rest, for a batch of states."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_ROUNDING = 1e-12
_MOST_ROUNDS = 10_000


def holding_forces(
    response: Floats, free: Floats, most: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """The forces λ, and which joints they hold. All arrays have the batch as their first axis.

    The accelerations are `free + response @ λ`. A joint is either held, with |λ| ≤ `most`, or it
    sets off against a λ of that size. `response` is positive definite, so there is one such
    choice. It is found by mending the first joint that breaks the rule, until none does: this is
    Murty's least-index rule for a linear complementarity problem.
    """
    slips = np.zeros_like(free)  # the direction in which each joint sets off, or 0
    forces = np.zeros_like(free)
    unsettled = np.arange(len(free))
    for _ in range(_MOST_ROUNDS):
        if not len(unsettled):
            break
        W, a, limit, slip = (array[unsettled] for array in (response, free, most, slips))
        held = (slip == 0) & (limit > 0)
        matrix = np.where(held[:, :, None], W, np.eye(free.shape[1]))
        wanted = np.where(held, -a, -slip * limit)
        force = np.linalg.solve(matrix, wanted[..., None])[..., 0]
        forces[unsettled] = force

        terms = W * force[:, None, :]
        noise = _ROUNDING * (np.abs(a) + np.abs(terms).sum(axis=2))
        gives_way = held & (np.abs(force) > limit * (1 + _ROUNDING))
        runs_back = slip * (a + terms.sum(axis=2)) < -noise
        wrong = gives_way | runs_back
        rows = np.flatnonzero(wrong.any(axis=1))
        first = wrong[rows].argmax(axis=1)
        unsettled = unsettled[rows]
        slips[unsettled, first] = np.where(gives_way, -np.sign(force), 0)[rows, first]
    forces[unsettled] = np.nan  # only at a pose so singular that rounding decides
    return forces, (slips == 0) & (most > 0)
