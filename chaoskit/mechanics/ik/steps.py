"""Each method's step, from the Jacobian J and the error e = target - position.

See Buss, "Introduction to inverse kinematics with Jacobian transpose, pseudoinverse and damped
least squares methods" (2004).
"""

from collections.abc import Callable

import numpy as np

from chaoskit.mechanics.ik.arm import Floats

_NO_RANK = 1e-12  # a singular value, relative to the largest


def times(matrix: Floats, vector: Floats) -> Floats:
    """The product of each matrix and vector in a batch."""
    return np.asarray((matrix * vector[..., None, :]).sum(axis=-1))


def length(vector: Floats) -> Floats:
    """The Euclidean length of each vector in a batch."""
    return np.asarray(np.sqrt((vector * vector).sum(axis=-1)))


def pseudoinverse(J: Floats, e: Floats, damping: Floats) -> Floats:
    """J⁺ e: the shortest of the steps that would leave the least error."""
    return times(np.linalg.pinv(J, rtol=_NO_RANK), e)


def transpose(J: Floats, e: Floats, damping: Floats) -> Floats:
    """α Jᵀ e, with the α that would leave the least error."""
    downhill = times(J.mT, e)
    effect = length(times(J, downhill))
    ratio = length(downhill) / np.where(effect > 0, effect, np.inf)
    return downhill * (ratio**2)[..., None]


def damped_least_squares(J: Floats, e: Floats, damping: Floats) -> Floats:
    """Jᵀ (J Jᵀ + λ² I)⁻¹ e."""
    square = J @ J.mT
    # A smaller λ² would be lost in rounding, and leave a singular matrix.
    ridge = np.maximum(damping**2, 1e-15 * np.trace(square, axis1=-2, axis2=-1) + 1e-300)
    square += ridge[..., None, None] * np.eye(e.shape[-1])
    return times(J.mT, np.linalg.solve(square, e[..., None])[..., 0])


def singular_values(J: Floats, e: Floats, damping: Floats) -> Floats:
    """J⁺ e, but with the gain σ / λ² in place of 1 / σ for each singular value σ below λ."""
    U, sigma, Vt = np.linalg.svd(J, full_matrices=False)
    threshold = np.maximum(damping[..., None], _NO_RANK * sigma[..., :1] + 1e-150)
    return times(Vt.mT, times(U.mT, e) * sigma / np.maximum(sigma, threshold) ** 2)


def in_null_space(J: Floats, wish: Floats) -> Floats:
    """(I - J⁺ J) wish: the part of the step `wish` that moves no link, to first order."""
    return wish - times(np.linalg.pinv(J, rtol=_NO_RANK), times(J, wish))


STEPS: dict[str, Callable[[Floats, Floats, Floats], Floats]] = {
    "dls": damped_least_squares,
    "pinv": pseudoinverse,
    "svd": singular_values,
    "transpose": transpose,
}
DAMPED = ("dls", "svd")
