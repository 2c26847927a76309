"""The step of Newton's method that periodic orbits and gaits share."""

import numpy as np

from chaoskit.engine.solver import Floats


def damped_step(matrix: Floats, miss: Floats, damping: Floats, least: Floats | float) -> Floats:
    """For each member, the x that best solves `matrix` x = `miss`, as in Levenberg and Marquardt.

    It leaves alone each direction whose singular value is under `least`. So where orbits form a
    family, it goes to a near member, and does not slide along them.
    """
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    with np.errstate(invalid="ignore"):
        gains = np.where(values < least, 0, values / (values**2 + damping[:, None] ** 2))
    return np.asarray((gains[:, None] * (miss[:, None] @ left) @ right)[:, 0])
