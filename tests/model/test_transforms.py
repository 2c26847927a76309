import math
from dataclasses import replace

import numpy as np
import pytest
from helpers import TIGHT, reference

from chaoskit import systems
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Solver
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, Crossing, Event, System
from chaoskit.model.transforms import tangent, twin
from chaoskit.trace.expr import sin, symbol

Y, V = symbol("y"), symbol("v")
ON_A_SHAKING_TABLE = System(
    "ball",
    {"y": V, "v": -9.81 - 0.1 * V},
    {"y": 1.0, "v": 0.3},
    events=(Event(Crossing(Y - 0.05 * sin(3 * TIME), "down"), reset={"v": sin(TIME) - 0.8 * V}),),
)
GAUSS = Integrator("gauss", dt=0.05)


def flow_jacobian(system, integrator, values, time):
    size = len(system.states)
    solution = Solver(tangent(system, np.eye(size)), [], integrator).solve(values, time)
    return solution.state[size : size + size**2, 0].reshape(size, size).T


def by_differences(function, point, step):
    columns = [function(point + d) - function(point - d) for d in step * np.eye(len(point))]
    return np.transpose(columns) / (2 * step)


@pytest.mark.parametrize("case", reference("trajectories")["stretching"])
def test_true_flow_jacobians(case):
    values = dict(zip(("theta1", "theta2"), case["start"], strict=True))
    jacobian = flow_jacobian(systems.load("double"), TIGHT, values, case["t"])
    np.testing.assert_allclose(jacobian, case["flow_jacobian"], rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("integrator", [TIGHT, GAUSS], ids=["dop853", "gauss"])
@pytest.mark.parametrize("system", [*map(systems.load, systems.BUILT_IN)], ids=systems.BUILT_IN)
def test_each_tangent_against_differences(system, integrator):
    solver, start = (
        Solver(system, [], integrator),
        np.resize([0.3, -0.4, 0.5, 0.2], len(system.states)),
    )

    def flow(state):
        return solver.solve(dict(zip(system.states, state, strict=True)), 1.0).state[
            : len(state), 0
        ]

    exact = flow_jacobian(system, integrator, dict(zip(system.states, start, strict=True)), 1.0)
    np.testing.assert_allclose(exact, by_differences(flow, start, 1e-6), atol=1e-6)


def test_the_tangent_is_right_across_impacts():
    solver = Solver(ON_A_SHAKING_TABLE, [], TIGHT)
    assert solver.solve({}, 2.5).counts[0, 0] >= 2

    def flow(state):
        return solver.solve({"y": state[0], "v": state[1]}, 2.5).state[:, 0]

    expected = by_differences(flow, np.array([1, 0.3]), 1e-5)
    np.testing.assert_allclose(
        flow_jacobian(ON_A_SHAKING_TABLE, TIGHT, {}, 2.5), expected, rtol=1e-6
    )


def test_twins_each_have_their_own_impacts():
    apart = Solver(ON_A_SHAKING_TABLE, [], TIGHT).solve({"y": [1.0, 1.3]}, 2.5).state
    together = Solver(twin(ON_A_SHAKING_TABLE), [], TIGHT).solve({"y'": 1.3}, 2.5).state
    assert together[:, 0] == pytest.approx(apart.T.ravel(), abs=1e-9)


@pytest.mark.parametrize(("name", "symplectic"), [("gauss", True), ("rk4", False)])
def test_a_gauss_step_is_symplectic(name, symplectic):
    solver = Solver(systems.load("double"), [], replace(GAUSS, name=name))

    def inertia(a, b):
        return np.array([[2, math.cos(a - b)], [math.cos(a - b), 1]])

    def step(point):
        speeds = np.linalg.solve(inertia(*point[:2]), point[2:])
        start = dict(
            zip(("theta1", "theta2", "omega1", "omega2"), [*point[:2], *speeds], strict=True)
        )
        end = solver.solve(start, 0.05).state[:, 0]
        return np.concatenate([end[:2], inertia(*end[:2]) @ end[2:]])

    jacobian = by_differences(step, np.array([1.0, 2, 3, -1]), 1e-5)
    form = np.kron([[0, 1], [-1, 0]], np.eye(2))
    assert (np.abs(jacobian.T @ form @ jacobian - form).max() < 1e-8) == symplectic


@pytest.mark.parametrize("name", ["double", "compound"])
def test_the_canonical_maps_undo_each_other(name):
    system = systems.load(name)
    values = {**system.defaults, "omega1": 0.7, "omega2": -3.0, "m2": 2.5, "l1": 0.4}
    momenta = BatchFunction(list(system.mechanics.to_canonical.values()))(values)
    canonical = values | dict(zip(system.mechanics.to_canonical, momenta, strict=True))
    assert BatchFunction(list(system.mechanics.from_canonical.values()))(
        canonical
    ) == pytest.approx([0.7, -3])
