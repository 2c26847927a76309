"""Lagrangians with dissipation and applied forces."""

import math

import numpy as np
import pytest
from helpers import ROOT, last
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit import ChaoskitWarning, InputError
from chaoskit.cells.energy_drift import conserves_energy
from chaoskit.systems import load

PHYSICAL = ROOT / "examples" / "physical.toml"
SPRING = {"lagrangian": "x_dot^2/2 - x^2/2", "start": {"x": 1}}


def free_bodies(_, state, m1, m2, l1, l2, a1, a2, I1, I2, k1, k2, torque, g):
    """Newton's and Euler's equations of each arm, with the elbow's force as an unknown."""
    theta1, theta2, omega1, omega2 = state
    along1, along2 = (np.array([np.sin(x), -np.cos(x)]) for x in (theta1, theta2))
    across1, across2 = (np.array([np.cos(x), np.sin(x)]) for x in (theta1, theta2))
    friction = k2 * (omega2 - omega1)
    matrix = [
        [I1 + m1 * a1**2, 0, *(l1 * across1)],
        [0, I2, *(a2 * across2)],
        *np.column_stack([m2 * l1 * across1, m2 * a2 * across2, -np.eye(2)]),
    ]
    loads = [
        torque - k1 * omega1 + friction - m1 * g * a1 * np.sin(theta1),
        -friction,
        *(m2 * (l1 * omega1**2 * along1 + a2 * omega2**2 * along2 - [0, g])),
    ]
    return omega1, omega2, *np.linalg.solve(matrix, loads)[:2]


@pytest.mark.slow
def test_the_physical_pendulum_moves_as_its_free_bodies_do_and_balances_its_energy():
    system = load(PHYSICAL)
    values = {name: system.defaults[name] for name in system.parameters} | {"torque": 0.05}
    truth = solve_ivp(
        lambda t, y: free_bodies(t, y, **values),
        (0, 1),
        [2.2, 2.6, 0, 0],
        "DOP853",
        rtol=1e-11,
        atol=1e-11,
    )
    ds = chaoskit.simulate(system=PHYSICAL, set={"torque": 0.05}, t_max=1)
    assert last(ds) == pytest.approx(truth.y[:, -1], abs=1e-6)
    tip = 0.25 * np.sin(ds.theta1) + 0.22 * np.sin(ds.theta2)
    np.testing.assert_allclose(ds.joint_x.sel(joint=2), tip, atol=1e-14)
    assert ds.energy[0, -1] < ds.energy[0, 0] - 0.1
    assert ds.attrs["max_energy_drift"] < 1e-8


@pytest.mark.slow
def test_a_coarse_step_upsets_the_balance():
    with pytest.warns(ChaoskitWarning) as warnings:
        chaoskit.simulate(system=PHYSICAL, integrator="rk4", dt=0.04, t_max=4)
    assert any("energy drifted" in str(warning.message) for warning in warnings)


@pytest.mark.slow
def test_a_drive_from_next_to_no_energy_is_no_drift():
    system = SPRING | {"dissipation": "0.1*x_dot^2", "forces": {"x": "cos(t)"}}
    ds = chaoskit.simulate(system=system, set={"x": 1e-9}, t_max=200)
    assert last(ds)[0] == pytest.approx(5 * math.sin(200), abs=1e-6)
    assert ds.attrs["max_energy_drift"] < 1e-7


@pytest.mark.slow
def test_the_balance_counts_the_time_in_a_lagrangian():
    system = SPRING | {"lagrangian": "x_dot^2/2 - x^2/2 + x*cos(t)", "dissipation": "x_dot^2"}
    ds = chaoskit.energy(system=system, integrator="dop853", t_max=10)
    assert ds.attrs["less_work"]
    assert ds.max_energy_error.item() < 1e-8


@pytest.mark.slow
def test_dry_friction_takes_the_same_from_each_swing_and_then_holds():
    ds = chaoskit.simulate(system=SPRING | {"dissipation": "0.15*abs(x_dot)"}, t_max=20)
    assert last(ds) == pytest.approx([-0.1, 0], abs=1e-8)
    assert ds.attrs["max_energy_drift"] < 1e-8


@pytest.mark.parametrize(
    "change",
    [
        {"events": [{"guard": "x", "reset": {"x_dot": "-x_dot/2"}}]},
        {"lagrangian": "x_dot^2/2 - (1 + (t > 1))*x^2/2"},
    ],
    ids=["impact", "switch in time"],
)
def test_a_jump_in_the_energy_is_no_drift(change):
    with pytest.raises(InputError, match="not conserved"):
        chaoskit.energy(system=SPRING | {"dissipation": "x_dot^2"} | change)


@pytest.mark.parametrize(
    "forces",
    [
        {"dissipation": "c*x_dot^2"},
        {"dissipation": "c*(x > 50)*x_dot^2"},
        {"forces": {"x": "c*exp(-(t - 1000)^2)"}},
    ],
)
def test_only_forces_that_are_turned_off_everywhere_conserve_energy(forces):
    system = load(SPRING | forces | {"parameters": {"c": 1}})
    start = {"x": np.ones(2), "x_dot": np.zeros(2)}
    assert conserves_energy(system, start | {"c": 0.0})
    assert not conserves_energy(system, start | {"c": np.array([0, 1e-9])})


def test_functions_and_numbered_keys_give_the_same_forces():
    def lagrangian(x1, x2, x1_dot, x2_dot):
        return (x1_dot**2 + x2_dot**2 - x1**2 - x2**2) / 2

    start = {"x1": 1, "x2": 0, "x2_dot": 1}
    written = load(
        {
            "lagrangian": "(x1_dot^2 + x2_dot^2 - x1^2 - x2^2)/2",
            "dissipation": "c*x1_dot^2",
            "forces": {"x[i in 1..2]": "(i + 1)*t"},
            "parameters": {"c": 3},
            "start": start,
        }
    )
    for forces in (
        lambda t: [2 * t, 3 * t],
        lambda t: {"x2": 3 * t, "x1": 2 * t},
        {"x1": lambda t: 2 * t, "x2": "3*t"},
    ):
        system = chaoskit.System.from_lagrangian(
            lagrangian, start, dissipation=lambda x1_dot, c=3: c * x1_dot**2, forces=forces
        )
        assert load(system).rhs == written.rhs
        assert load(system).defaults == written.defaults


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dissipation": "-0.1*x_dot"}, "belongs under .forces"),
        ({"dissipation": 0.1}, "Rayleigh's function"),
        ({"forces": {"x_dot": "1"}}, "coordinate under .forces"),
        ({"forces": {"x": "y"}}, r"forces\.x"),
        ({"joints": ["x", "0"]}, "list of places"),
        ({"joints": [["x", "y"]]}, r"joints\.1"),
        ({"forces": "1"}, "must be a table"),
        ({"definitions": {"dissipation": "x_dot^2"}}, "above the first table"),
        ({"start": {"x": 1, "dissipation": "x_dot^2"}}, "above the first table"),
    ],
)
def test_a_mistake_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        load(SPRING | change)


def test_equations_take_no_forces():
    with pytest.raises(InputError, match="Only a lagrangian"):
        load({"equations": {"x": "-x"}, "start": {"x": 1}, "forces": {"x": "1"}})
