"""Continuation of curves that are known in closed form."""

import itertools

import numpy as np
import pytest

from chaoskit.cells.roots.continuation import Zeros, follow, root, turning_point


def cubic(unit=1.0):
    """x³ - x = value, with x in that unit. It folds at x = ±1/√3."""

    def equations(point):
        x, value = point[0] / unit, point[1]
        return np.array([x**3 - x - value]), np.array([[(3 * x * x - 1) / unit, -1]])

    return Zeros(equations, np.array([unit, 12.0]))


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_curve_is_followed_round_its_folds_to_the_end(unit):
    x, values = np.array(list(follow(cubic(unit), np.array([-2 * unit, -6]), 1, (-6, 6), 0.5))).T
    x /= unit
    np.testing.assert_allclose(x**3 - x, values, atol=1e-10)
    assert (np.diff(x) > 0).all()
    assert np.abs(np.diff(values)).max() < 0.55
    assert (x[-1], values[-1]) == (pytest.approx(2), 6)


def test_a_fold_is_located_by_a_test_and_by_its_turn():
    curve, value = cubic(), 2 / 27**0.5
    points = list(follow(curve, np.array([-1.0, 0.0]), 1, (0, 1), 0.1))
    top = int(np.argmax([point[1] for point in points]))
    near = points[top - 1 : top + 2]
    found, _ = root(curve, near[0], near[2], lambda point: 3 * point[0] ** 2 - 1)
    np.testing.assert_allclose(found, [-(3**-0.5), value], atol=1e-11)
    turn, error = turning_point(curve, *near)
    assert abs(turn[1] - value) < error < 1e-7


@pytest.mark.parametrize("slope", [3, -2])
def test_a_corner_is_turned(slope):
    def equations(point):
        own = slope if point[0] > 0 else 0.5
        return np.array([own * point[0] - point[1]]), np.array([[own, -1]])

    points = follow(Zeros(equations, np.ones(2)), np.array([-2.0, -1.0]), 1, (-1, 1), 0.1)
    *_, last = itertools.islice(points, 500)
    np.testing.assert_allclose(last, [1 / abs(slope), np.sign(slope)])


def bratu(size, copies):
    """u'' + value exp(u) = 0 between two zeros, by differences, with each equation so often."""
    second = (np.eye(size, k=1) - 2 * np.eye(size) + np.eye(size, k=-1)) * (size + 1) ** 2

    def equations(point):
        u, value = point[:-1], point[-1]
        jacobian = np.column_stack([second + np.diag(value * np.exp(u)), np.exp(u)])
        return np.tile(second @ u + value * np.exp(u), copies), np.tile(jacobian, (copies, 1))

    return Zeros(equations, np.append(np.full(size, 4 * size**0.5), 4))


@pytest.mark.parametrize("copies", [1, 2])
def test_a_boundary_value_problem_folds_where_bratus_does(copies):
    curve = bratu(31, copies)
    points = list(itertools.islice(follow(curve, np.zeros(32), 1, (0, 4), 0.5), 40))
    top = int(np.argmax([point[-1] for point in points]))
    turn, _ = turning_point(curve, *points[top - 1 : top + 2])
    assert turn[-1] == pytest.approx(3.5138307, abs=2e-3)


def test_a_fine_discretisation_has_one_tangent():
    size = 400
    x = np.arange(1, size + 1) / (size + 1)
    tangent = bratu(size, 1).tangent(np.zeros(size + 1), near=np.ones(size + 1))
    np.testing.assert_allclose(tangent[:-1] / tangent[-1] * size**0.5, x * (1 - x) / 2, rtol=1e-6)
