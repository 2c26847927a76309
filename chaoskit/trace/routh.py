"""Counts a small matrix's unstable eigenvalues without finding them, by Routh's array (1877)."""

import functools
import itertools
from collections.abc import Collection, Sequence

from chaoskit.trace.expr import ONE, ZERO, Expr, total
from chaoskit.trace.sparse import SparseRow

Polynomial = list[Expr]
"""Its coefficients, from the constant up."""

_MOST_ROWS = 12
_MOST_MINORS = 128  # as many as a full matrix of 7 rows has


def count_unstable(matrix: Sequence[SparseRow]) -> Expr:
    """How many eigenvalues have a positive real part. It is 0 if the matrix is too large to tell.

    Each row must hold its diagonal entry.
    """
    if not is_countable(matrix):
        return ZERO
    descending = _characteristic(matrix)[::-1]
    upper, lower = descending[::2], descending[1::2]
    column = [upper[0]]
    while lower:
        column.append(lower[0])
        ratio = upper[0] / lower[0]
        pairs = itertools.zip_longest(upper[1:], lower[1:], fillvalue=ZERO)
        upper, lower = lower, [above - ratio * below for above, below in pairs]
    return total(a * b < 0 for a, b in itertools.pairwise(column))


def is_countable(matrix: Sequence[Collection[int]]) -> bool:
    """Whether a matrix with entries in these columns is small enough for `count_unstable`."""
    return len(matrix) <= _MOST_ROWS and _count_minors(matrix) <= _MOST_MINORS


def _count_minors(matrix: Sequence[Collection[int]]) -> int:
    """How many of those in `_characteristic` the matrix's zeros do not make vanish."""
    count = 0
    taken = {frozenset[int]()}
    for i, row in enumerate(matrix):
        still_to_come = {j for later in matrix[i + 1 :] for j in later}
        due = set(range(len(matrix))) - still_to_come
        taken = {used | {j} for used in taken for j in row if j not in used}
        taken = {used for used in taken if due <= used}
        count += len(taken)
    return count


def _characteristic(matrix: Sequence[SparseRow]) -> Polynomial:
    """det(s I - matrix), by Laplace's expansion, which needs no pivots."""
    size = len(matrix)

    @functools.cache
    def minor(columns: tuple[int, ...]) -> Polynomial:
        """That of these columns, and as many of the last rows."""
        if not columns:
            return [ONE]
        i = size - len(columns)
        result = [ZERO] * (len(columns) + 1)
        for place, j in enumerate(columns):
            if j not in matrix[i]:
                continue
            sign = (-1) ** place
            for power, coefficient in enumerate(minor(columns[:place] + columns[place + 1 :])):
                result[power] -= sign * matrix[i][j] * coefficient
                if j == i:
                    result[power + 1] += sign * coefficient
        return result

    return minor(tuple(range(size)))
