"""The closed form for two links in a plane."""

import numpy as np

from chaoskit.mechanics.ik.arm import Floats
from chaoskit.trace.expr import wrap_angles


def both_elbows(first: float, second: float, target: Floats) -> Floats:
    """The two poses that reach each target, as [..., elbow, joint], with q2 ≥ 0 first.

    `first` and `second` are the links' lengths. A target out of reach gets the nearest pose.
    """
    x, y = target[..., 0, None], target[..., 1, None]
    distance = np.hypot(x, y)
    outer = first + second
    inner = abs(first - second)
    # The law of cosines in half angles, which loses no digits at either rim.
    bend = 2 * np.arctan2(
        np.sqrt(np.maximum(outer - distance, 0) * (outer + distance)),
        np.sqrt(np.maximum(distance - inner, 0) * (distance + inner)),
    )
    q2 = bend * np.array([1, -1])
    q1 = np.arctan2(y, x) - np.arctan2(second * np.sin(q2), first + second * np.cos(q2))
    return wrap_angles(np.stack([q1, q2], axis=-1))
