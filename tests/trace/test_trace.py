"""Random formulas, traced and compiled, against sympy and numpy."""

import operator

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from chaoskit.kernels.batch import BatchFunction
from chaoskit.trace import expr
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import as_expr, symbol, where
from chaoskit.trace.graph import Subroutine, invariants, substitute
from chaoskit.trace.linalg import solve_positive_definite
from chaoskit.trace.parity import ODD, have_parity

X, Y = symbol("x"), symbol("y")
POINTS = dict(zip("xy", np.random.default_rng(0).uniform(-2, 2, (2, 20)), strict=True))

OPERATIONS = {
    "add": lambda _, a, b: a + b,
    "sub": lambda _, a, b: a - b,
    "mul": lambda _, a, b: a * b,
    "div": lambda _, a, b: a / (1 + b * b),
    "neg": lambda _, a, b: -a,
    "abs": lambda _, a, b: abs(a),
    "cube": lambda _, a, b: a**3,
    "sin": lambda maths, a, b: maths.sin(a),
    "cos": lambda maths, a, b: maths.cos(a),
    "log": lambda maths, a, b: maths.log(1 + a**2),
    "tan": lambda maths, a, b: maths.tan(maths.sin(a)),
    "tanh": lambda maths, a, b: maths.tanh(a),
    "exp": lambda maths, a, b: maths.exp(-a * a),
    "atan2": lambda maths, a, b: maths.atan2(a, 1 + b * b),
    "pow": lambda maths, a, b: (2 + a * a) ** maths.cos(b),
    "sqrt": lambda maths, a, b: maths.sqrt(1 + a**2),
}
formulas = st.recursive(
    st.sampled_from(["x", "y", "x", "y", 0, 1, -1, 0.7]),
    lambda inner: st.tuples(st.sampled_from(list(OPERATIONS)), inner, inner),
    max_leaves=8,
)


def build(formula, maths, leaf):
    if isinstance(formula, tuple):
        return OPERATIONS[formula[0]](maths, *(build(part, maths, leaf) for part in formula[1:]))
    return leaf(formula)


def traced(formula):
    return build(formula, expr, lambda x: symbol(x) if isinstance(x, str) else as_expr(x))


@pytest.mark.slow
@given(formulas)
def test_values_and_derivatives_match_sympy(formula):
    x, y = sympy.symbols("x y", real=True)
    exact = build(formula, sympy, lambda leaf: {"x": x, "y": y}.get(leaf, sympy.sympify(leaf)))
    graph = traced(formula)
    results = BatchFunction([graph, *derivative_along([graph], {X: 1, Y: -2}), X])(POINTS)
    for result, want in zip(results, [exact, exact.diff(x) - 2 * exact.diff(y)], strict=False):
        assert result == pytest.approx(sympy.lambdify([x, y], want)(**POINTS), rel=1e-9, abs=1e-9)


@pytest.mark.slow
@given(formulas, formulas)
def test_an_output_keeps_its_bits_whatever_is_computed_beside_it(formula, other):
    graph = traced(formula) * X + Y
    alone = BatchFunction([graph])(POINTS)[0]
    assert np.array_equal(alone, BatchFunction([traced(other), *graph.args, graph])(POINTS)[-1])


@pytest.mark.slow
@given(formulas)
def test_what_is_proven_odd_is_odd_to_the_last_bit(formula):
    graph = traced(formula) * X
    function = BatchFunction([graph, X])
    mirrored = function({name: -values for name, values in POINTS.items()})[0]
    assert not have_parity(ODD, [graph], [X, Y]) or np.array_equal(function(POINTS)[0], -mirrored)


def test_parity_of_known_formulas():
    assert have_parity(ODD, [expr.sin(X) * expr.cos(Y) - Y * symbol("damping")], [X, Y])
    for broken in (X + 1, X * Y, expr.cos(X), X + symbol("torque"), where(X > 0, X, 2 * X)):
        assert not have_parity(ODD, [broken], [X, Y])


@pytest.mark.parametrize("compare", [operator.lt, operator.le, operator.gt, operator.ge])
def test_conditions(compare):
    x, y = np.array([0.0, 1, 2, np.nan]), 1.0
    chosen = where(compare(X, Y) & ~(X > 5) | (Y < 0), 10, X)
    results = BatchFunction([chosen, compare(X, Y)])({"x": x, "y": y})
    np.testing.assert_array_equal(results, [np.where(compare(x, y), 10, x), compare(x, y)])


def test_branching_on_a_symbol_points_to_where():
    with pytest.raises(TypeError, match="where"):
        bool(X > 0)


def test_equal_work_is_one_node():
    assert expr.sin(X) * Y is expr.sin(X) * Y
    assert -X * -Y + 0 is X * Y


def test_invariants_are_the_largest_parts_without_a_variable():
    g, length = symbol("g"), symbol("l")
    assert invariants([g / length * expr.sin(X) + 2 * X, g], [X]) == [g / length, g]


def test_a_subroutine_computes_what_its_graph_does():
    routine = Subroutine.of([X], [expr.sin(X) * Y, X])
    first, second = routine.called(routine.inlined(routine.called(X + 1)[1])[0])
    inner = np.sin(POINTS["x"] + 1) * POINTS["y"]
    results = BatchFunction([first, second, Y])(POINTS)
    np.testing.assert_allclose(results[:2], [np.sin(inner) * POINTS["y"], inner], atol=1e-14)


def test_a_deep_graph_needs_no_recursion():
    graph = X
    for _ in range(3000):
        graph = graph + Y
    assert substitute([graph], {X: 1, Y: 2})[0].value == 6001


@pytest.mark.parametrize("size", [1, 2, 5])
def test_solve_positive_definite(size):
    factor, rhs = np.random.default_rng(size).normal(size=(size, size)), np.arange(size) + 1.0
    matrix = factor @ factor.T + np.eye(size)
    traced_matrix = [[as_expr(entry) for entry in row] for row in matrix]
    solution = solve_positive_definite(traced_matrix, [as_expr(entry) for entry in rhs])
    assert [x.value for x in solution] == pytest.approx(np.linalg.solve(matrix, rhs))
