"""Rigid-body dynamics, against Pinocchio's values, each other, and the pendulums."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import ROBOTS, ROOT, reference, warnings_allowed
from hypothesis import given, settings
from hypothesis import strategies as st

import chaoskit
from chaoskit import InputError, Robot

pytestmark = pytest.mark.slow

ACROBOT = ROOT / "examples" / "acrobot.urdf"
each_model = pytest.mark.parametrize(
    "model", reference("rigid_body")["models"], ids=lambda model: model["urdf"]
)


def close(expected):
    return pytest.approx(np.array(expected), rel=1e-9, abs=1e-9)


@each_model
def test_the_dynamics_and_kinematics_are_pinocchios(model):
    robot, states = Robot.from_urdf(ROBOTS / model["urdf"]), model["states"]
    known = {key: [state[key] for state in states] for key in states[0]}
    q, qd, qdd, tau = (known[key] for key in ("q", "qd", "qdd", "tau"))
    assert robot.joints == model["joints"]
    assert robot.mass_matrix(q) == close(known["H"])
    assert robot.bias(q, qd) == close(known["C"])
    assert robot.bias(q, np.zeros(len(robot.joints))) == close(known["gravity_torque"])
    assert robot.inverse_dynamics(q, qd, qdd) == close(known["inverse_dynamics"])
    assert robot.forward_dynamics(q, qd, tau) == close(known["forward_dynamics"])
    assert robot.kinetic_energy(q, qd) == close(known["kinetic_energy"])
    assert robot.potential_energy(q) == close(known["potential_energy"])
    for link in states[0]["tips"]:
        tips = [each[link] for each in known["tips"]]
        assert robot.position(q, link) == close([tip["position"] for tip in tips])
        assert robot.rotation(q, link) == close([tip["rotation"] for tip in tips])
        jacobians = [tip["jacobian_linear"] + tip["jacobian_angular"] for tip in tips]
        assert robot.jacobian(q, link) == close(jacobians)

    hybrid = model["hybrid"]
    state, names = (
        [each[hybrid["state"]] for each in (q, qd, qdd, tau)],
        hybrid["acceleration_given"],
    )
    for chosen in (names, [joint in names for joint in robot.joints]):
        both = np.array(robot.hybrid_dynamics(*state, chosen))
        assert both == close([hybrid["qdd"], hybrid["tau"]])


def random_urdf(rng, size):
    def numbers(count):
        return " ".join(map(str, rng.uniform(-1, 1, count)))

    def origin():
        return f'<origin xyz="{numbers(3)}" rpy="{numbers(3)}"/>'

    parts = ['<link name="0"/>']
    for i in range(1, size + 1):
        a, b, c = rng.uniform(0.1, 0.2, 3)
        kind = rng.choice(["revolute", "continuous", "prismatic", "fixed"][: 3 + (i > 1)])
        parts += [
            f'<link name="{i}"><inertial>{origin()}<mass value="{rng.uniform(0.2, 3)}"/>'
            f'<inertia ixx="{a}" iyy="{b}" izz="{c}" ixy="0.01" iyz="-0.02"/></inertial></link>',
            f'<joint name="j{i}" type="{kind}"><parent link="{rng.integers(i)}"/>'
            f'<child link="{i}"/>{origin()}<axis xyz="{numbers(3)}"/></joint>',
        ]
    return f"<robot>{''.join(rng.permutation(parts))}</robot>"


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(1, 7))
def test_the_algorithms_undo_each_other_on_random_trees(seed, size):
    Path("tree.urdf").write_text(random_urdf(rng := np.random.default_rng(seed), size))
    robot = Robot.from_urdf("tree.urdf")
    q, qd, tau = rng.uniform(-2, 2, (3, 5, len(robot.joints)))
    qdd, driven = robot.forward_dynamics(q, qd, tau), rng.random(len(robot.joints)) < 0.5
    assert robot.inverse_dynamics(q, qd, qdd) == close(tau)
    assert np.einsum("nij,nj->ni", robot.mass_matrix(q), qdd) + robot.bias(q, qd) == close(tau)
    both = robot.hybrid_dynamics(q, qd, qdd * driven, tau * ~driven, driven)
    assert np.array(both) == close([qdd, tau])


def test_batches_of_any_shape_give_the_bits_of_single_states():
    robot = pickle.loads(pickle.dumps(Robot.from_urdf(ROBOTS / "planar3.urdf")))
    q, qd = np.random.default_rng(0).normal(size=(2, 7, 1300, 3))
    batch = robot.forward_dynamics(q, qd[:, :1], [1, 2, 3])
    assert np.array_equal(batch[6, 1299], robot.forward_dynamics(q[6, 1299], qd[6, 0], [1, 2, 3]))
    assert robot.mass_matrix(q[:0]).shape == (0, 1300, 3, 3)
    with pytest.raises(InputError, match="each of the 3 joints"):
        robot.mass_matrix(q[..., :2])
    with pytest.raises(InputError, match="Did you mean 'l3_tip'"):
        robot.position(q, "l3tip")


def test_two_rods_move_as_the_compound_pendulum_does():
    ours = chaoskit.simulate(system=ACROBOT, set={"shoulder": 2.2, "elbow": 0.4}, t_max=4)
    theirs = chaoskit.simulate(system="compound", t_max=4)
    assert ours.shoulder.values == close(theirs.theta1)
    assert (ours.shoulder + ours.elbow).values == pytest.approx(theirs.theta2.values, abs=1e-8)
    assert ours.energy.values == close(theirs.energy)
    assert ours.joint_z[..., -1].values == pytest.approx(theirs.joint_y[..., -1].values, abs=1e-8)


def test_damping_and_torque_are_parameters_and_their_work_is_no_drift():
    holding = Robot.from_urdf(ACROBOT).bias([0.5, 0.3], [0, 0])
    torques = dict(zip(["shoulder_torque", "elbow_torque"], holding, strict=True))
    ds = chaoskit.simulate(
        system=ACROBOT, set=torques | {"shoulder_damping": 2}, x="elbow_damping=0.5,1", t_max=60
    )
    assert ds.shoulder[:, -1].values == pytest.approx(0.5, abs=1e-6)
    assert ds.elbow[:, -1].values == pytest.approx(0.3, abs=1e-6)
    assert ds.attrs["max_energy_drift"] < 1e-9


def test_the_check_backs_off_from_a_tolerance_that_rounding_forbids():
    """The sliding joint falls for 2 km, and the equations are then too noisy for 1e-16."""
    assert chaoskit.simulate(system=ROBOTS / "arm6.urdf", t_max=20).attrs["trusted_until"] > 15


def test_a_flip_is_measured_from_where_the_joint_hangs():
    child, turn = '<child link="upper"/>', f'<origin rpy="0 {np.pi} 0"/>'
    Path("upright.urdf").write_text(ACROBOT.read_text().replace(child, child + turn))
    turned = chaoskit.fliptime(system="upright.urdf", arm="shoulder", grid=(8, 6), t_max=3)
    plain = chaoskit.fliptime(system=ACROBOT, arm=1, grid=(8, 6), t_max=3)
    assert np.isfinite(plain.flip_time).any()
    assert np.roll(turned.flip_time, 4, axis=1) == pytest.approx(plain.flip_time.values, abs=1e-5)


@warnings_allowed
@pytest.mark.parametrize(
    "line",
    [
        "simulate --t-max 1",
        "diverge --t-max 1",
        "energy --t-max 1 --dt 0.05 --integrator gauss",
        "lyapunov --t-max 2",
        "poincare --t-max 9",
        "fliptime --x elbow_torque=-9:9 --grid 4 --t-max 1",
        "ik --target 1,0,1",
    ],
)
def test_every_analysis_takes_a_urdf_and_its_store_needs_no_file(cli, rough_figures, line):
    Path("arm.urdf").write_bytes(ACROBOT.read_bytes())
    summary = cli(f"{line} --system arm.urdf --set shoulder=1 --plot --json").json
    Path("arm.urdf").unlink()
    assert cli(f"{line} --set shoulder=1 --plot --json --system", summary["store"]).json == summary
