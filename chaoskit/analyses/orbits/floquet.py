"""Floquet multipliers, and what they say of stability."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.solver import Floats

Multipliers = NDArray[np.complex128]

MARGINAL = 1e-7  # how near the unit circle a multiplier always counts as on it

_SAME_MULTIPLIER = 1e-4
_SWEEPS, _APART = 40, 1e-13


class Stability(IntEnum):
    STABLE = 1
    UNSTABLE = 2
    NEUTRAL = 3


def largest_first(values: Multipliers) -> NDArray[np.intp]:
    """The order along the last axis. Of a complex pair, the upper comes first."""
    return np.lexsort((-values.imag, -np.abs(values).round(12)), axis=-1)


def moduli(values: Multipliers) -> Floats:
    """With those that nearly coincide taken at their mean.

    An error of 1e-10 splits a double multiplier by 1e-5, but hardly moves that mean.
    """
    near = np.abs(values[..., :, None] - values[..., None, :]) < _SAME_MULTIPLIER
    sums = np.abs((near * values[..., None, :]).sum(axis=-1))
    return np.asarray(sums / np.maximum(near.sum(axis=-1), 1))


def stability(values: Multipliers, error: float, is_in_a_family: bool) -> Stability:
    """From the multipliers that are not trivial. One of a family cannot draw the others in."""
    excess, margin = moduli(values).max(initial=0) - 1, MARGINAL + 2 * error
    if excess > margin:
        return Stability.UNSTABLE
    return Stability.STABLE if excess < -margin and not is_in_a_family else Stability.NEUTRAL


def of_a_product(factors: Floats) -> Multipliers:
    """The eigenvalues of the last factor times ... times the first.

    In the product itself, rounding would swamp the small ones. So a basis is carried round and
    round, as in the periodic QR method, until it parts the eigenvalues that differ in size.
    """
    size = factors.shape[1]
    if not size:
        return np.zeros(0, dtype=complex)
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    for _ in range(_SWEEPS):
        first, triangles = basis, []
        for factor in factors:
            basis, triangle = np.linalg.qr(factor @ basis)
            triangles.append(triangle)
        turn = first.T @ basis
        cuts = [k for k in range(1, size) if np.abs(turn[k:, :k]).max() < _APART]
        if len(cuts) == size - 1:
            break
    values = []
    for block in map(slice, [0, *cuts], [*cuts, size]):
        product = turn[block, block]
        for triangle in reversed(triangles):
            product = product @ triangle[block, block]
        values += np.linalg.eigvals(np.nan_to_num(product)).tolist()
    found = np.array(values, dtype=complex)
    return np.asarray(found[np.lexsort((-found.imag, -np.abs(found)))])
