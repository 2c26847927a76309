"""Floquet multipliers, and what they say of stability."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.solver import Floats

Multipliers = NDArray[np.complex128]

MARGINAL = 1e-7  # how near the unit circle a multiplier always counts as on it
NEAR_ONE = 1e-4  # a multiplier that may belong to a family of orbits

_SAME_MULTIPLIER = 1e-4
_SPLIT_BY_ROUNDING = 2e-6  # a double multiplier, perhaps alike in a run and in its check
_SWEEPS, _APART = 40, 1e-13
_ALIKE = 100  # eigenvalues within this factor of each other need no parting


class Stability(IntEnum):
    STABLE = 1
    UNSTABLE = 2
    NEUTRAL = 3


def largest_first(values: Multipliers) -> NDArray[np.intp]:
    """The order along the last axis. Of a complex pair, the upper comes first."""
    return np.lexsort((-values.imag, -np.minimum(np.abs(values), 1e200).round(12)), axis=-1)


def moduli(values: Multipliers, errors: Floats | float = np.inf) -> Floats:
    """With those that nearly coincide taken at their mean, unless their errors tell them apart.

    An error of 1e-10 splits a double multiplier by 1e-5, but hardly moves that mean.
    """
    gaps = np.abs(values[..., :, None] - values[..., None, :])
    errors = np.broadcast_to(errors, values.shape)
    blur = _SPLIT_BY_ROUNDING + 100 * np.maximum(errors[..., :, None], errors[..., None, :])
    near = gaps < np.minimum(blur, _SAME_MULTIPLIER)
    sums = np.abs((near * values[..., None, :]).sum(axis=-1))
    return np.asarray(sums / np.maximum(near.sum(axis=-1), 1))


def shifts(values: Multipliers, others: Multipliers) -> Floats:
    """How far each is from the nearest of the others, along the last axis."""
    gaps = np.abs(values[..., :, None] - others[..., None, :])
    return np.asarray(gaps.min(axis=-1, initial=np.inf))


def stability(values: Multipliers, tighter: Multipliers, is_in_a_family: bool) -> NDArray[np.int_]:
    """A `Stability`, from the multipliers along the last axis and those of a tighter run.

    They must leave out any that is trivially 1. One orbit of a family cannot draw the others in.
    """
    is_critical = np.abs(np.abs(values) - 1) < 0.1
    errors = shifts(values, tighter).max(axis=-1, keepdims=True, initial=0, where=is_critical)
    growths = [moduli(own, errors).max(axis=-1, initial=0) for own in (values, tighter)]
    least, most = np.sort(growths, axis=0)
    margin = MARGINAL + 2 * (most - least)
    is_unstable = least > 1 + np.minimum(margin, 1)
    is_stable = (most < 1 - margin) & (not is_in_a_family)
    return np.select(
        [is_unstable, is_stable], [Stability.UNSTABLE, Stability.STABLE], Stability.NEUTRAL
    )


def count_at_one(values: Multipliers, tighter: Multipliers) -> NDArray[np.int_]:
    """How many along the last axis cannot be told from 1, given those of a tighter run."""
    errors = shifts(values, tighter).max(axis=-1, keepdims=True, initial=0)
    blur = np.minimum(MARGINAL + 100 * errors, NEAR_ONE)
    return np.asarray((np.abs(values - 1) < blur).sum(axis=-1))


def at_minus_one(values: Multipliers) -> Floats:
    """A test that changes sign as a multiplier, of those along the last axis, passes -1.

    It is the product of each multiplier plus 1, with a large one counting only by its sign.
    """
    signs = np.where(values.imag == 0, np.sign(values.real + 1), 1)
    return np.asarray(np.prod(signs * np.tanh(np.abs(values + 1)), axis=-1))


def at_one(values: Multipliers) -> Floats:
    """A test that changes sign as a multiplier passes 1."""
    return at_minus_one(-values)


def pair_near_the_circle(values: Multipliers) -> Floats:
    """A test that changes sign as a complex pair passes the unit circle."""
    return np.asarray(np.prod(np.tanh(2 * (1 - np.abs(values))), axis=-1, where=values.imag > 0))


def of_a_product(factors: Floats) -> Multipliers:
    """The eigenvalues of the last factor times ... times the first.

    In the product itself, rounding would swamp the small ones. So a basis is carried round and
    round, as in the periodic QR method, until it parts the eigenvalues that differ in size.
    """
    size = factors.shape[1]
    if size <= 1:
        return _eigenvalues(factors) if size else np.zeros(0, dtype=complex)
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    for _ in range(_SWEEPS):
        first, triangles = basis, []
        for factor in factors:
            basis, triangle = np.linalg.qr(factor @ basis)
            triangles.append(triangle)
        turn = first.T @ basis
        cuts = [k for k in range(1, size) if np.abs(turn[k:, :k]).max() < _APART]
        reduced = np.array([*triangles, turn])
        blocks = map(slice, [0, *cuts], [*cuts, size])
        groups = [_eigenvalues(reduced[:, block, block]) for block in blocks]
        if all(np.abs(group).max() / _ALIKE <= np.abs(group).min() for group in groups):
            break
    found = np.concatenate(groups)
    return np.asarray(found[np.lexsort((-found.imag, -np.abs(found)))])


def _eigenvalues(factors: Floats) -> Multipliers:
    """Of a product that may leave the range of floats on the way, or stop at its edge."""
    product, exponent = np.nan_to_num(factors), 0
    while True:
        exponents = np.frexp(np.abs(product).max(axis=(1, 2)))[1]
        product = np.ldexp(product, -exponents[:, None, None])
        exponent += int(exponents.sum())
        if len(product) == 1:
            break
        paired = len(product) // 2 * 2
        product = np.concatenate([product[1:paired:2] @ product[:paired:2], product[paired:]])
    return np.asarray(np.linalg.eigvals(product[0]) * 2.0 ** min(exponent, 1000), dtype=complex)
