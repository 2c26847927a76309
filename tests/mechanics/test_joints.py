"""Friction, springs and mimic joints, against closed forms and against scipy."""

import math
from pathlib import Path

import numpy as np
import pytest
import stick_slip
from helpers import last, warnings_allowed
from scipy.integrate import solve_ivp
from stick_slip import chain_urdf

import chaoskit
from chaoskit import ChaoskitWarning, InputError, Robot, systems

SPRING = (
    '<gazebo reference="{}"><springStiffness>{}</springStiffness>'
    "<springReference>0.5</springReference></gazebo></robot>"
)
MIMIC = '<mimic joint="a" multiplier="-0.5" offset="0.25"/>'
TIP = (
    '<link name="tip"/><joint name="end" type="fixed"><parent link="{}"/><child link="tip"/>'
    '<origin xyz="0 0 -1"/></joint></robot>'
)


def saved(text, ending="</robot>"):
    Path("r.urdf").write_text(text.replace("</robot>", ending))
    return "r.urdf"


def test_friction_stops_a_wheel_at_an_even_rate_and_the_store_keeps_it(cli):
    line = "simulate --set g=0 --set a_dot=3 --t-max 4 --json --system"
    store = cli(line, saved(chain_urdf([1.5]))).json["store"]
    Path("r.urdf").unlink()
    ds = chaoskit.open(cli(line, store, "-o", "again.zarr").json["store"])
    spent = np.minimum(ds.time, 2)
    np.testing.assert_allclose(ds.a[0], 3 * spent - 0.75 * spent**2, atol=1e-10)
    assert not ds.a_dot.sel(time=slice(2.01, None)).any()
    assert ds.attrs["max_energy_drift"] < 1e-10


def test_a_spring_with_friction_loses_the_same_angle_in_each_swing():
    """Each half swing takes π s and loses 0.2, from 1.05 past the spring's reference."""
    system = saved(chain_urdf([0.1]), SPRING.format("a", 1))
    ds = chaoskit.simulate(system=system, set={"g": 0, "a": 1.55}, sample_dt=math.pi, t_max=22)
    swings = [1.05, -0.85, 0.65, -0.45, 0.25, -0.05, -0.05, -0.05]
    np.testing.assert_allclose(ds.a[0, :8] - 0.5, swings, atol=1e-9)
    assert ds.attrs["max_energy_drift"] < 1e-9
    assert ds.attrs["system"]["angles"] == []


def random_states(rng, count, size):
    """Most joints are at rest."""
    q = rng.normal(size=(count, size)) * rng.choice([0.1, 0.3, 1], (count, 1))
    return q, rng.normal(size=(count, size)) * (rng.random((count, size)) < 0.3)


def simulated(frictions, q, qd, end):
    joints = "abcde"[: len(frictions)]
    names = [*joints, *(f"{joint}_dot" for joint in joints)]
    starts = dict(zip(names, np.hstack([q, qd]).T, strict=True))
    ds = chaoskit.simulate(system=saved(chain_urdf(frictions)), starts=starts, t_max=end)
    assert ds.attrs["trusted_until"] == end
    return np.array([ds[name][:, -1] for name in names]).T


@pytest.mark.slow
def test_from_rest_none_one_or_both_of_two_joints_break_away():
    q = np.array([[0.05, 0.02], [-0.15, 0.5], [0.3, -0.3], [1.5, 1]])
    ends = simulated([4, 2], q, 0 * q, 0.2)
    assert (ends[:, :2] != q).tolist() == [[False] * 2, [False, True], [True, False], [True] * 2]
    truth = [stick_slip.final_state(pose, [0, 0], [4, 2], 0.2) for pose in q]
    np.testing.assert_allclose(ends, truth, atol=1e-9)


@pytest.mark.slow
def test_a_chain_sticks_and_slips_as_explicit_logic_says():
    frictions, (q, qd) = [5, 2, 1, 1.5], random_states(np.random.default_rng(0), 12, 4)
    truth = [stick_slip.final_state(*start, frictions, 1) for start in zip(q, qd, strict=True)]
    np.testing.assert_allclose(simulated(frictions, q, qd, 1), truth, atol=1e-8)


@pytest.mark.slow
def test_a_map_with_friction_needs_no_shortcuts_to_be_right():
    options = {"system": saved(chain_urdf([1, 0.5])), "grid": 6, "t_max": 2}
    quick, plain = chaoskit.fliptime(**options), chaoskit.fliptime(**options, no_shortcuts=True)
    assert np.isfinite(plain.flip_time).any()
    np.testing.assert_allclose(quick.flip_time, plain.flip_time, atol=1e-6)


@pytest.mark.slow
def test_batch_dynamics_hold_what_friction_can():
    frictions, rng = np.array([5, 0, 1, 1.5]), np.random.default_rng(1)
    robot = Robot.from_urdf(saved(chain_urdf(frictions)))
    (q, qd), tau = random_states(rng, 100, 4), rng.normal(size=(100, 4))
    qdd = robot.forward_dynamics(q, qd, tau)
    truth = [
        stick_slip.accelerations(a, b, frictions, c) for a, b, c in zip(q, qd, tau, strict=True)
    ]
    np.testing.assert_allclose(qdd, truth, atol=1e-9)
    assert np.array_equal(robot.forward_dynamics(q[7], qd[7], tau[7]), qdd[7])

    held, needed = (qd == 0) & (qdd == 0), robot.inverse_dynamics(q, qd, qdd)
    assert 50 < held.sum() < 250
    assert (np.abs(needed - tau) <= held * frictions + 1e-9).all()
    both = robot.hybrid_dynamics(q, qd, qdd, tau, ["a"])
    np.testing.assert_allclose(both[0], qdd, atol=1e-9)
    np.testing.assert_allclose(both[1], np.column_stack([needed[:, 0], tau[:, 1:]]), atol=1e-9)


def test_batch_dynamics_have_the_spring_unless_the_joints_are_ideal():
    robot = Robot.from_urdf(saved(chain_urdf([0]), SPRING.format("a", 4)))
    assert robot.forward_dynamics([0], [0], [1]) == pytest.approx(3)
    assert robot.inverse_dynamics([0], [0], [3]) == pytest.approx(1)
    assert robot.hybrid_dynamics([0], [0], [3], [0], ["a"])[1] == pytest.approx(1)
    assert robot.potential_energy([0]) == pytest.approx(0.5 - 9.81)
    assert Robot.from_urdf("r.urdf", ideal_joints=True).forward_dynamics([0], [0], [1]) == 1


def geared(angle, rate):
    """The leader's acceleration, with a Lagrange multiplier for the coupling in MIMIC."""
    H, C = stick_slip.textbook(np.array([angle, 0.25 - angle / 2]), np.array([rate, -rate / 2]))
    coupling = np.array([[0.5, 1]])
    return np.linalg.solve(np.block([[H, coupling.T], [coupling, 0]]), [*-C, 0])[0]


@pytest.mark.slow
def test_a_mimic_joint_follows_its_leader():
    system = saved(chain_urdf([0, 0], {"b": MIMIC}))
    ds = chaoskit.simulate(system=system, set={"a": 2, "p1": 1}, t_max=3)
    H, _ = stick_slip.textbook(np.array([2, -0.75]), np.zeros(2))
    start = [2, 1 / ([1, -0.5] @ H @ [1, -0.5])]
    truth = solve_ivp(lambda t, y: [y[1], geared(*y)], (0, 3), start, rtol=1e-11, atol=1e-12)
    assert last(ds) == pytest.approx(truth.y[:, -1], abs=1e-7)
    assert ds.attrs["max_energy_drift"] < 1e-9

    robot = Robot.from_urdf(system)
    qdd = robot.forward_dynamics([1, -0.25], [2, -1], [0, 0])
    assert qdd == pytest.approx(geared(1, 2) * np.array([1, -0.5]))
    with pytest.raises(InputError, match="<mimic>"):
        robot.hybrid_dynamics([0, 0], [0, 0], [0, 0], [0, 0], ["a"])


def test_a_mimic_joints_friction_acts_on_its_leader():
    system = saved(chain_urdf([1, 2], {"b": MIMIC}))
    assert systems.load(system).defaults["a_friction"] == 2
    robot, pose = Robot.from_urdf(system), [0, 0.25]
    balance = robot.bias(pose, [0, 0])
    torques = balance + np.array([[1.99, 0], [2.01, 0], [0, 3.99], [0, 4.01]])
    signs = np.sign(robot.forward_dynamics(pose, [0, 0], torques))
    assert signs.tolist() == [[0, 0], [1, -1], [0, 0], [-1, 1]]


def test_ik_keeps_to_a_chain_of_mimic_joints():
    couplings = {"b": MIMIC, "c": '<mimic joint="b" multiplier="2"/>'}
    system = saved(chain_urdf([0, 0, 0, 0], couplings), TIP.format(4))
    target = Robot.from_urdf(system).position([1, -0.25, -0.5, 0.7], "tip")
    ds = chaoskit.ik(system=system, target=target)
    a, b, c, _ = ds.attrs["q"]
    assert ds.attrs["converged"]
    assert (b, c) == pytest.approx((0.25 - a / 2, 0.5 - a))
    assert Robot.from_urdf(system).position(ds.attrs["q"], "tip") == pytest.approx(target)
    with pytest.raises(InputError, match="b is a mimic joint"):
        chaoskit.ik(system=system, target=target, set={"b": 1})


@pytest.mark.slow
def test_ik_works_where_the_dynamics_are_refused_and_its_store_still_refuses_them(
    cli, rough_figures
):
    saved(chain_urdf([0, 0], {"b": '<spring k="2"/>'}), TIP.format(2))
    store = cli("ik --system r.urdf --target 0,1,1 --grid 4 --plot --json").json["store"]
    assert cli("ik --system r.urdf --target 0,1,1 --plot --json").json["converged"]
    assert "<spring> in joint 'b'" in cli("simulate --system", store).err


def test_a_mimic_joint_in_an_older_store_stays_free():
    """Those stores kept neither the multiplier nor the offset."""
    definition = {"urdf": chain_urdf([0, 0], {"b": '<mimic joint="a"/>'})}
    with pytest.warns(ChaoskitWarning, match="mimic joint 'b' moves freely"):
        assert systems.load(definition).states == ("a", "b", "a_dot", "b_dot")


@warnings_allowed
def test_too_many_joints_with_friction_are_refused():
    text = chain_urdf([1] * 26).replace("</robot>", "")
    for i in range(7):
        text += (
            f'<link name="x{i}"/><joint name="x{i}" type="continuous"><parent link="0"/>'
            f'<child link="x{i}"/><dynamics friction="1"/></joint>'
        )
    with pytest.raises(InputError, match="friction in 33 joints"):
        systems.load(saved(text + "</robot>"))


def test_a_limit_that_does_not_stop_the_motion_is_named(cli):
    text = chain_urdf([0], {"a": '<limit lower="-1" upper="1"/>'}).replace("continuous", "revolute")
    assert "limits do not stop the motion: a." in cli("simulate --system", saved(text)).err
