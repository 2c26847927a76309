"""Small dense linear algebra on traced values."""

from collections.abc import Sequence

from chaoskit.trace.expr import FALSE, Expr, Scalar, sqrt, symbol, total, where
from chaoskit.trace.graph import Subroutine

_LEAST_SQUARED = 1e-150
_SQUARINGS = 50  # which part eigenvalues that differ in their last digits


def dot(left: Sequence[Scalar], right: Sequence[Scalar]) -> Expr:
    """The scalar product of two vectors."""
    return total(a * b for a, b in zip(left, right, strict=True))


Factors = dict[tuple[int, int], Expr]


def factorise(matrix: Sequence[Sequence[Expr]]) -> tuple[Factors, list[Expr]]:
    """L below its unit diagonal, and D, where a positive definite `matrix` is L D Lᵀ."""
    rows = [list(row) for row in matrix]
    factors = {}
    for k in range(len(rows)):
        for i in range(k + 1, len(rows)):
            factors[i, k] = rows[i][k] * (1 / rows[k][k])
            for j in range(k + 1, i + 1):
                rows[i][j] -= factors[i, k] * rows[j][k]
    return factors, [row[k] for k, row in enumerate(rows)]


def back_substitute(factors: Factors, rhs: Sequence[Expr]) -> list[Expr]:
    """Solve Lᵀ x = rhs."""
    x = list(rhs)
    for (i, k), factor in reversed(factors.items()):
        x[k] -= factor * x[i]
    return x


def solve_positive_definite(matrix: Sequence[Sequence[Expr]], rhs: Sequence[Expr]) -> list[Expr]:
    """The x with `matrix` x = `rhs`, by the factors L D Lᵀ."""
    factors, pivots = factorise(matrix)
    x = list(rhs)
    for (i, k), factor in factors.items():
        x[i] -= factor * x[k]
    return back_substitute(factors, [y * (1 / pivot) for y, pivot in zip(x, pivots, strict=True)])


def solve_unpivoted(matrix: Sequence[Sequence[Expr]], rhs: Sequence[Expr]) -> list[Expr]:
    """By Gauss-Jordan elimination, down the diagonal."""
    rows = [[*row, value] for row, value in zip(matrix, rhs, strict=True)]
    for k in range(len(rows)):
        pivot = [x / rows[k][k] for x in rows[k]]
        rows = [[x - row[k] * p for x, p in zip(row, pivot, strict=True)] for row in rows]
        rows[k] = pivot
    return [row[-1] for row in rows]


def largest_eigenvalue(matrix: Sequence[Sequence[Expr]]) -> Expr:
    """Of a positive semidefinite matrix, whose powers come to project on its eigenvector."""
    size = len(matrix)
    entries = [x for row in matrix for x in row]
    power = [[symbol(f"@power{i},{j}") for j in range(size)] for i in range(size)]
    trace = total(row[i] for i, row in enumerate(power))
    unit = [[x * where(trace > 0, 1 / trace, 0) for x in row] for row in power]
    square = [dot(unit[min(i, j)], unit[max(i, j)]) for i in range(size) for j in range(size)]
    squaring = Subroutine.of([x for row in power for x in row], square)
    projector = squaring.repeated(_SQUARINGS).called(*entries)
    weight = total(projector[:: size + 1])
    return where(weight > 0, dot(entries, projector) / weight, 0)


def norm(vector: Sequence[Scalar]) -> Expr:
    """A vector's Euclidean length."""
    return sqrt(dot(vector, vector))


def _norm_of_any_size(vector: Sequence[Expr]) -> Expr:
    """As `norm`, even where the squares would underflow."""
    size = total(map(abs, vector))
    return where(size > 0, size * norm([x * (1 / size) for x in vector]), size)


def gram_schmidt(
    vectors: Sequence[Sequence[Expr]], least: float = 0
) -> tuple[list[list[Expr]], list[list[Expr]]]:
    """Q and R, by the modified method: `vectors[k]` is the sum over j ≤ k of `R[k][j] * Q[j]`.

    A vector that adds less than `least` to those before it counts as zero.
    """
    basis: list[list[Expr]] = []
    parts: list[list[Expr]] = []
    for vector in vectors:
        rest = list(vector)
        along = []
        for unit in basis:
            along.append(dot(unit, rest))
            rest = [x - along[-1] * u for x, u in zip(rest, unit, strict=True)]
        length = _norm_of_any_size(rest) if 0 < least < _LEAST_SQUARED else norm(rest)
        lost = length < least if least else FALSE
        length = where(lost, 0, length)
        basis.append([x * where(lost, 0, 1 / length) for x in rest])
        parts.append([*along, length])
    return basis, parts
