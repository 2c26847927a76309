"""Tables in a graph, against numpy's indexing and search."""

import numpy as np
import pytest

from chaoskit.kernels.batch import BatchFunction
from chaoskit.kernels.precision import FLOAT64, PRECISIONS
from chaoskit.trace.evaluation import evaluate
from chaoskit.trace.expr import symbol
from chaoskit.trace.tables import lookup, rank, table_of

X = symbol("x")


@pytest.mark.parametrize("precision", [FLOAT64, PRECISIONS["double-double"]])
@pytest.mark.parametrize("size", [1, 2, 7, 8, 300])
def test_a_rank_counts_the_entries_up_to_a_number(size, precision):
    rng = np.random.default_rng(size)
    knots = np.sort(rng.normal(size=size))
    points = np.concatenate([knots, np.nextafter(knots, -9), [-np.inf, np.inf, np.nan]])
    graph = rank(X, table_of(knots))
    truth = np.searchsorted(knots, points, side="right")
    np.testing.assert_array_equal(BatchFunction([graph], precision)({"x": points})[0], truth)
    assert evaluate([graph], {"x": points[0]})[graph] == truth[0]


def test_a_lookup_stays_inside_its_table():
    graph = lookup(X, table_of([5, 6, 7]))
    indices = [0, 1, 2, 3, -1, 1e300, -np.inf, np.nan]
    truth = [5, 6, 7, 7, 5, 7, 5, 5]
    assert BatchFunction([graph])({"x": indices})[0].tolist() == truth
    assert [evaluate([graph], {"x": index})[graph] for index in indices] == truth
