"""Sparse matrices of graphs: a Jacobian, and the factors of a matrix that is solved with."""

from collections.abc import Collection, Sequence

from chaoskit.errors import InputError
from chaoskit.trace.derivatives import chain_rule
from chaoskit.trace.expr import FALSE, ONE, ZERO, Expr, any_of, where
from chaoskit.trace.graph import dependence_bits, walk

SparseRow = dict[int, Expr]
"""The entries that are not known to be 0, by their columns."""

MOST_WORK = 60_000  # operations, for a Jacobian and again for its factors


class TooDenseError(InputError):
    """A matrix would take minutes to compile."""

    def __init__(self) -> None:
        super().__init__(
            "Too many of these states act on each other for the stiff method: its Jacobian or "
            f"that matrix's factors take over {MOST_WORK:,} operations."
        )


def jacobian(outputs: Sequence[Expr], variables: Sequence[Expr]) -> list[SparseRow]:
    """The derivative of each output by each variable that it holds."""
    rows = {x: {j: ONE} for j, x in enumerate(variables)}
    work = 0
    for expr in walk(outputs):
        if expr in rows:
            continue
        operands = [rows[operand] for operand in expr.args]
        row = rows[expr] = {}
        for j in sorted({j for operand in operands for j in operand}):
            rates = [operand.get(j, ZERO) for operand in operands]
            if (rate := chain_rule(expr, rates)) is not ZERO:
                row[j] = rate
                work += rate not in rates
        if work > MOST_WORK:
            raise TooDenseError
    return [rows[output] for output in outputs]


def pattern(outputs: Sequence[Expr], variables: Sequence[Expr]) -> list[set[int]]:
    """The columns in which each row of that Jacobian can have an entry. It is far less work."""
    bits = dependence_bits(outputs, {x: 1 << j for j, x in enumerate(variables)})
    return [{j for j in range(bits[x].bit_length()) if bits[x] >> j & 1} for x in outputs]


class Factorised:
    """The LU factors of a matrix near the identity, in block triangular form.

    Equal blocks, such as those of tangent vectors, come to be one graph. The pivots stay on the
    diagonal: lanes cannot swap rows apart, and so the factors do not depend on units. A caller must
    notice the error that a vanishing pivot makes, as the control of a step does.
    """

    def __init__(self, matrix: Sequence[SparseRow]) -> None:
        self._rows = [dict(row) for row in matrix]
        self._work = 0
        self._blocks = [self._eliminate(block) for block in coupled_blocks(matrix)]

    @property
    def has_a_negative_block(self) -> Expr:
        """Whether the determinant of any block is below 0."""
        signs = []
        for block in self._blocks:
            is_odd = FALSE
            for k in block:
                is_odd = where(self._rows[k][k] < 0, ~is_odd, is_odd)
            signs.append(is_odd)
        return any_of(dict.fromkeys(signs))

    @property
    def blocks(self) -> list[list[int]]:
        """The sets of unknowns that all depend on each other."""
        return [sorted(block) for block in self._blocks]

    def solve(self, rhs: Sequence[Expr]) -> list[Expr]:
        """The x with matrix x = `rhs`."""
        x = list(rhs)
        for block in self._blocks:
            place = {k: i for i, k in enumerate(block)}
            for i in block:
                for j, entry in self._rows[i].items():
                    if place.get(j, -1) < place[i]:
                        x[i] -= entry * x[j]
            for i in reversed(block):
                for j, entry in self._rows[i].items():
                    if place.get(j, -1) > place[i]:
                        x[i] -= entry * x[j]
                x[i] *= self._rows[i][i]
        return x

    def _eliminate(self, block: Sequence[int]) -> list[int]:
        """Leaves L, U and the pivots' reciprocals in its rows. Returns the order of the pivots."""
        rows = self._rows
        left = set(block)
        below = {k: {i for i in block if k in rows[i]} for k in block}
        order = []
        while left:
            # Markowitz's rule makes little fill.
            k = min(left, key=lambda k: (len(rows[k].keys() & left) * len(below[k] & left), k))
            left.remove(k)
            order.append(k)
            rows[k][k] = 1 / rows[k][k]
            columns = [j for j in rows[k] if j in left]
            for i in sorted(below[k] & left):
                rows[i][k] *= rows[k][k]
                for j in columns:
                    rows[i][j] = rows[i].get(j, ZERO) - rows[i][k] * rows[k][j]
                    below[j].add(i)
                self._work += len(columns)
            if self._work > MOST_WORK:
                raise TooDenseError
        return order


def coupled_blocks(matrix: Sequence[Collection[int]]) -> list[list[int]]:
    """The sets of unknowns that all depend on each other. Each comes after those that it needs."""
    needs = [sum(1 << j for j in row) for row in matrix]
    for k in range(len(needs)):  # Warshall's closure
        needs = [bits | needs[k] if bits >> k & 1 else bits for bits in needs]
    blocks: dict[int, list[int]] = {}
    for i, bits in enumerate(needs):
        blocks.setdefault(bits, []).append(i)
    return [blocks[bits] for bits in sorted(blocks, key=int.bit_count)]
