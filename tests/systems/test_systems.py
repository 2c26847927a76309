"""The built-in systems, against their Lagrangians worked out by sympy."""

import numpy as np
import pytest
import sympy
from helpers import TIGHT, reference

from chaoskit import systems
from chaoskit.engine.solver import Solver
from chaoskit.kernels.batch import BatchFunction

NAMES = ["theta1", "theta2", "omega1", "omega2", "m1", "m2", "l1", "l2", "g"]


def from_cartesian_coordinates(centre, gyration):
    """Accelerations and energy of two bodies, each given by its centre and its own inertia."""
    a, b, u, v, m1, m2, l1, l2, g = symbols = sympy.symbols(NAMES)
    q, speeds = sympy.Matrix([a, b]), sympy.Matrix([u, v])
    arm1, arm2 = (k * sympy.Matrix([sympy.sin(t), -sympy.cos(t)]) for k, t in ((l1, a), (l2, b)))
    kinetic = potential = 0
    for mass, length, place, spin in (
        (m1, l1, centre * arm1, u),
        (m2, l2, arm1 + centre * arm2, v),
    ):
        velocity = place.jacobian(q) * speeds
        kinetic += mass * (velocity.dot(velocity) + gyration * (length * spin) ** 2) / 2
        potential += mass * g * place[1]
    lagrangian = sympy.Matrix([kinetic - potential])
    momenta = lagrangian.jacobian(speeds).T
    force = lagrangian.jacobian(q).T - momenta.jacobian(q) * speeds
    return sympy.lambdify(symbols, [*momenta.jacobian(speeds).LUsolve(force), kinetic + potential])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "centre", "gyration"), [("double", 1, 0), ("compound", 0.5, 1 / 12)]
)
def test_accelerations_and_energy(name, centre, gyration):
    rng, system = np.random.default_rng(2), systems.load(name)
    rows = [*rng.uniform(-7, 7, (4, 50)), *rng.uniform(0.2, 5, (5, 50))]
    exprs = [system.rhs["omega1"], system.rhs["omega2"], system.mechanics.energy]
    results = BatchFunction(exprs)(system.defaults | dict(zip(NAMES, rows, strict=True)))
    expected = from_cartesian_coordinates(centre, gyration)(*rows)
    np.testing.assert_allclose(results, expected, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("name", ["double", "compound"])
def test_a_barrier_is_the_least_energy_with_that_arm_upright(name):
    system = systems.load(name)
    values = {**system.defaults, "m1": 0.3, "m2": 2.0, "l1": 1.4, "l2": 0.6}
    for upright, other in (("theta1", "theta2"), ("theta2", "theta1")):
        poses = values | {upright: np.pi, other: np.linspace(-np.pi, np.pi, 101)}
        energy, barrier = BatchFunction(
            [system.mechanics.energy, system.mechanics.barriers[upright]]
        )(poses)
        assert energy.min() == pytest.approx(barrier[0], abs=1e-12)


@pytest.mark.parametrize(
    "case",
    [c for c in reference("trajectories")["trajectories"] if c["system"] in systems.BUILT_IN],
)
def test_true_trajectories(case):
    system = systems.load(case["system"])
    values = case["parameters"] | dict(zip(system.angles, case["start"], strict=True))
    solver = Solver(system, [], TIGHT)
    for time, state in zip(case["times"], case["states"], strict=True):
        assert solver.solve(values, time).state[:, 0] == pytest.approx(state, abs=1e-6)
