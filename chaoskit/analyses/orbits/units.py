"""Units for each node of an orbit, so that a state which becomes tiny keeps its digits.

A prey that falls to 1e-30 recovers sooner from 2e-30. In fixed units that difference is lost, and
an orbit of any period seems to close.
"""

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.solver import Floats

TINY = 0.03
"""The share of its own greatest size under which a state has a smaller unit."""

_ABSENT = 1e-12  # in units: a state that stays under this is 0 all round the orbit
_SMALLEST = 1e-290
_MOST_FEEDING = 1e3  # times a state's size. Past that, it is small only as a difference
_MOST_CANCELLING = 1.5  # the same, for what tiny states alone feed it


def local_units(nodes: Floats, ends: Floats, jacobians: Floats) -> Floats:
    """For each state at each node, its unit as a share of the usual one, as [orbit, node, state].

    The arguments are in the usual units, and each segment ends at the next node. A unit is no
    smaller than the terms that make up the state, nor than the growth of its errors calls for.
    """
    arriving = np.roll(np.maximum(np.abs(ends), _feeding(nodes, jacobians)), 1, axis=1)
    peaks = np.abs(nodes).max(axis=1, keepdims=True)
    sizes = np.maximum(np.abs(nodes), arriving) / (TINY * np.maximum(peaks, _ABSENT))
    least = np.where(peaks > _ABSENT, np.clip(np.nan_to_num(sizes, nan=1), _SMALLEST, 1), 1)
    if (least == 1).all():
        return least
    units, count = np.ones_like(least), nodes.shape[1]
    growths = np.nan_to_num(np.abs(jacobians)) + _SMALLEST
    for node in 2 * list(reversed(range(count))):
        harmless = (units[:, (node + 1) % count, :, None] / growths[:, node]).min(axis=1)
        units[:, node] = np.clip(harmless, least[:, node], 1)
    return units


def is_tiny(nodes: Floats) -> NDArray[np.bool_]:
    """Where a state that keeps its sign is far under its greatest size. The nodes are in units."""
    keeps_sign = (nodes > 0).all(axis=1, keepdims=True) | (nodes < 0).all(axis=1, keepdims=True)
    return np.asarray(keeps_sign & _is_small(nodes))


def is_exponential(nodes: Floats, ends: Floats, jacobians: Floats) -> NDArray[np.bool_]:
    """Where a tiny state grows or decays in proportion to itself, so that its logarithm is tame."""
    arriving = np.roll(ends, 1, axis=1)
    feeding = np.roll(_feeding(nodes, jacobians), 1, axis=1)
    is_in_proportion = feeding < _MOST_FEEDING * np.abs(arriving)
    # A difference of tiny terms may be about to change its sign, as on the way in to a saddle.
    tiny_feeding = np.roll(_feeding(nodes * _is_small(nodes), jacobians), 1, axis=1)
    is_in_proportion &= tiny_feeding < _MOST_CANCELLING * np.abs(arriving)
    return np.asarray(is_tiny(nodes) & (np.sign(arriving) == np.sign(nodes)) & is_in_proportion)


def is_resolved(nodes: Floats, ends: Floats, units: Floats) -> NDArray[np.bool_]:
    """Where these local units are fine enough to show a state's leading digits."""
    finest = units * TINY * np.abs(nodes).max(axis=1, keepdims=True)
    return np.asarray(finest < _MOST_FEEDING * np.abs(nodes + np.roll(ends, 1, axis=1)))


def _is_small(nodes: Floats) -> NDArray[np.bool_]:
    sizes = np.abs(nodes)
    peaks = sizes.max(axis=1, keepdims=True)
    return np.asarray((peaks > _ABSENT) & (sizes < TINY * peaks))


def _feeding(nodes: Floats, jacobians: Floats) -> Floats:
    """The size of the terms that each segment's end is the sum of."""
    return np.asarray((np.abs(jacobians) @ np.abs(nodes)[..., None])[..., 0])
