"""Small dense linear algebra on traced values."""

from collections.abc import Sequence

from chaoskit.trace.expr import Expr, Scalar, sqrt, total


def dot(left: Sequence[Scalar], right: Sequence[Scalar]) -> Expr:
    return total(a * b for a, b in zip(left, right, strict=True))


def solve_positive_definite(matrix: Sequence[Sequence[Expr]], rhs: Sequence[Expr]) -> list[Expr]:
    """Solve by the factors L D Lᵀ, which need no pivoting. Only the lower triangle is read."""
    size = len(rhs)
    rows, x = [list(row) for row in matrix], list(rhs)
    factors: dict[tuple[int, int], Expr] = {}
    for k in range(size):
        inverse_pivot = 1 / rows[k][k]
        for i in range(k + 1, size):
            factors[i, k] = rows[i][k] * inverse_pivot
            x[i] -= factors[i, k] * x[k]
            for j in range(k + 1, i + 1):
                rows[i][j] -= factors[i, k] * rows[j][k]
        x[k] *= inverse_pivot
    for k in reversed(range(size)):
        for i in range(k + 1, size):
            x[k] -= factors[i, k] * x[i]
    return x


def norm(vector: Sequence[Scalar]) -> Expr:
    return sqrt(dot(vector, vector))


def gram_schmidt(vectors: Sequence[Sequence[Expr]]) -> tuple[list[list[Expr]], list[list[Expr]]]:
    """Q and R, by the modified method: `vectors[k]` is the sum over j ≤ k of `R[k][j] * Q[j]`."""
    basis: list[list[Expr]] = []
    parts: list[list[Expr]] = []
    for vector in vectors:
        rest, along = list(vector), []
        for unit in basis:
            along.append(dot(unit, rest))
            rest = [x - along[-1] * u for x, u in zip(rest, unit, strict=True)]
        length = norm(rest)
        basis.append([x * (1 / length) for x in rest])
        parts.append([*along, length])
    return basis, parts
