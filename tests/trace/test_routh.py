"""Counting unstable eigenvalues by Routh's array."""

import numpy as np
import pytest

from chaoskit.trace.expr import as_expr
from chaoskit.trace.routh import count_unstable


def counted(matrix):
    rows = [{j: as_expr(x) for j, x in enumerate(row) if x} for row in matrix.tolist()]
    return count_unstable(rows).value


@pytest.mark.parametrize("size", range(1, 8))
@pytest.mark.parametrize("density", [0.4, 1])
def test_the_count_is_numpys_in_any_units(size, density):
    rng = np.random.default_rng(size)
    for _ in range(5):
        is_entry = (rng.random((size, size)) < density) | np.eye(size, dtype=bool)
        matrix = rng.normal(size=(size, size)) * is_entry
        units = 10 ** rng.uniform(-9, 9, size)
        assert (
            counted(matrix * units / units[:, None]) == (np.linalg.eigvals(matrix).real > 0).sum()
        )


def test_a_long_chain_is_counted_and_a_large_full_matrix_is_not():
    chain = 0.3 * np.eye(12) + np.eye(12, k=1) - np.eye(12, k=-1)
    assert counted(chain) == 12
    assert counted(np.eye(9) + 0.1) == 0
