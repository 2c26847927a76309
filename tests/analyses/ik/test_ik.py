"""Inverse kinematics, against closed forms and a general least-squares solver."""

import numpy as np
import pytest
from helpers import ROBOTS, reference
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from PIL import Image
from scipy.optimize import least_squares

import chaoskit
from chaoskit import ChaoskitWarning, InputError
from chaoskit.drawing.colour.colouring import GREY

REFERENCE = reference("ik")
LENGTHS = REFERENCE["lengths"]
ITERATIVE = ["dls", "pinv", "svd", "transpose"]
ARM6, TREE = ROBOTS / "arm6.urdf", ROBOTS / "tree.urdf"


def tip(lengths, q):
    point = (np.asarray(lengths) * np.exp(1j * np.cumsum(q, axis=-1))).sum(axis=-1)
    return np.stack([point.real, point.imag], axis=-1)


def apart(a, b):
    return np.abs(np.angle(np.exp(1j * np.subtract(a, b)))).max(axis=-1)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["analytic", *ITERATIVE])
@pytest.mark.parametrize("case", REFERENCE["targets"], ids=lambda case: case["name"])
def test_every_method_finds_the_reference_pose(case, method):
    ds = chaoskit.ik(lengths=LENGTHS, target=case["target"], method=method)
    assert ds.attrs["converged"] == case["reachable"]
    assert ds.attrs["residual"] == pytest.approx(case["least_residual"], abs=1e-11)
    assert tip(LENGTHS, ds.q.values) == pytest.approx(case["solutions"][0]["position"], abs=1e-10)
    poses = [solution["q"] for solution in case["solutions"]]
    assert apart(ds.attrs["q"], poses).min() < (1e-5 if "singular" in case["name"] else 1e-8)
    if method == "analytic" and len(poses) == 2:
        assert ds.solutions.values == pytest.approx(np.array(poses), abs=1e-12)


@pytest.mark.parametrize("case", REFERENCE["single_steps"][:2], ids=lambda case: case["name"])
def test_each_methods_first_step_is_the_textbooks(case):
    start = dict(zip(["q1", "q2"], case["q"], strict=True))
    ds = chaoskit.ik(lengths=LENGTHS, target=case["target"], set=start, damping=case["damping"])
    steps = ds.q_history.diff("iteration").isel(iteration=0)
    for method, key in (("pinv", "pseudo_inverse"), ("transpose", "transpose"), ("dls", "dls")):
        assert steps.sel(solver=method).values == pytest.approx(case[f"{key}_step"], abs=1e-12)


def test_svd_damps_only_the_small_singular_value():
    q, target = np.array([0.3, 0.05]), np.array([1.0, 0.8])
    ds = chaoskit.ik(lengths=LENGTHS, target=target, set={"q1": 0.3, "q2": 0.05}, method="svd")
    J = np.transpose([tip(LENGTHS, q + h) - tip(LENGTHS, q - h) for h in 1e-6 * np.eye(2)]) / 2e-6
    U, (large, small), Vt = np.linalg.svd(J)
    step = Vt.T @ ([1 / large, small / 0.1**2] * (U.T @ (target - tip(LENGTHS, q))))
    assert apart(ds.q_history.sel(solver="svd")[1], q + step) < 1e-7


@pytest.mark.slow
@pytest.mark.parametrize("method", ITERATIVE)
@pytest.mark.parametrize("lengths", [[1, 0.7], [1, 1], [1, 1, 1], [2e-4, 1e-4], [900, 700]])
def test_a_straight_arm_aimed_along_itself_gets_there(lengths, method):
    targets = np.outer([0.7, -0.7, -1, 1.5, -1.5], [sum(lengths), 0])
    ds = chaoskit.ik(lengths=lengths, target=targets, method=method)
    assert ds.converged.values.tolist() == [True, True, True, False, False]
    nearest = np.clip(targets, -sum(lengths), sum(lengths))
    assert tip(lengths, ds.q.values) == pytest.approx(nearest, abs=1e-9 * sum(lengths))


@pytest.mark.slow
@given(
    st.lists(st.floats(0.1, 3), min_size=1, max_size=5),
    st.tuples(st.floats(-6, 6), st.floats(-6, 6)),
    st.sampled_from(ITERATIVE),
)
def test_the_residual_is_the_distance_to_the_ring_within_reach(lengths, target, method):
    ds, distance = chaoskit.ik(lengths=lengths, target=[target], method=method), np.hypot(*target)
    least = max(0, distance - sum(lengths), 2 * max(lengths) - sum(lengths) - distance)
    assert ds.attrs["residual"] == pytest.approx(least, abs=1e-9)
    history = ds.q_history[0].values
    misses = np.linalg.norm(tip(lengths, history) - target, axis=-1)
    assert ds.residual_history[0].values == pytest.approx(misses, abs=1e-12)
    assert len(history) == ds.attrs["iterations"] + 1
    assert np.array_equal(history[-1], ds.q[0])


def test_the_pull_ends_at_the_solution_nearest_to_the_rest_pose():
    lengths, target, rest = [1, 0.8, 0.6, 0.4], [1.2, 0.9], np.array([0.2, 0.9, -0.3, 1.0])
    ds = chaoskit.ik(lengths=lengths, target=target, method="pinv", rest=rest)
    best = least_squares(lambda q: [*(1e5 * (tip(lengths, q) - target)), *(q - rest)], rest)
    assert ds.attrs["converged"]
    assert ds.q.values == pytest.approx(best.x, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("method", ITERATIVE)
def test_joint_limits_hold_all_the_way(tmp_path, method):
    limited = ARM6.read_text().replace('lower="-10"', 'lower="-0.9"')
    (tmp_path / "arm.urdf").write_text(limited.replace('upper="10"', 'upper="1.3"'))
    robot = chaoskit.Robot.from_urdf("arm.urdf")
    link, rng = robot.links[-1], np.random.default_rng(0)
    targets = robot.position(rng.uniform(-0.9, 1.3, (20, 6)), link)
    ds = chaoskit.ik(system=robot, link=link, target=[*targets, [3, 0, 0]], method=method)
    assert -0.9 == ds.q_history.min() < ds.q_history.max() == 1.3
    assert robot.position(ds.q[:-1], link) == pytest.approx(targets, abs=1e-10)
    tries = (
        least_squares(lambda q: robot.position(q, link) - [3, 0, 0], start, bounds=(-0.9, 1.3))
        for start in rng.uniform(-0.9, 1.3, (5, 6))
    )
    assert ds.residual[-1] <= min(np.linalg.norm(each.fun) for each in tries) + 1e-9
    with pytest.raises(InputError, match=r"j2 within its limits, -0\.9 to 1\.3"):
        chaoskit.ik(system=robot, target=targets[0], set={"j2": 2})


@pytest.mark.slow
def test_several_links_are_placed_at_once_for_a_batch(cli):
    robot = chaoskit.Robot.from_urdf(TREE)
    links = list(reference("rigid_body")["models"][2]["states"][0]["tips"])
    poses = np.random.default_rng(1).uniform(-1, 1, (120, len(robot.joints)))
    targets = np.stack([robot.position(poses, link) for link in links], axis=1)
    ds = chaoskit.ik(system=TREE, link=links, target=targets, out="many.zarr")
    for i, link in enumerate(links):
        assert robot.position(ds.q, link) == pytest.approx(targets[:, i], abs=1e-10)
    assert np.array_equal(chaoskit.ik(system=TREE, link=links, target=targets[7]).q, ds.q[7])
    command = cli("info many.zarr --json").json["command"].replace("STORE", "many.zarr")
    assert cli(f"{command.removeprefix('chaoskit')} --json").json["q"] == ds.attrs["q"]
    assert chaoskit.plot(ds.isel(member=3)).axes[0].lines
    with pytest.raises(InputError, match="Say with --link"):
        chaoskit.ik(system=TREE, target=[0, 0, 0])


def test_a_search_that_is_cut_short_says_so():
    with pytest.warns(ChaoskitWarning, match="raise --max-iterations"):
        ds = chaoskit.ik(lengths=LENGTHS, target=[1.1, 0.6], max_iterations=2)
    assert (ds.attrs["converged"], ds.attrs["iterations"]) == (False, 2)


def test_a_map_is_newtons_method_from_each_cell_and_its_basins_are_fractal():
    ds = chaoskit.ik(lengths=LENGTHS, target=[1.1, 0.6], method="pinv", grid=96)
    q, steps = np.stack(np.meshgrid(ds.q1, ds.q2), axis=-1), 0
    for _ in range(8):
        error = [1.1, 0.6] - tip(LENGTHS, q)
        going = np.linalg.norm(error, axis=-1) > ds.attrs["settings"]["tol"]
        elbow = q.sum(axis=-1, keepdims=True)
        J = np.stack([tip(LENGTHS, q), tip([0.7], elbow)], axis=-1)[..., ::-1, :] * [[-1], [1]]
        q, steps = q + np.linalg.solve(J, error[..., None])[..., 0], steps + going
    assert (~going).mean() > 0.3
    assert np.array_equal(ds.solution.values[~going], np.where(np.sin(q[~going, 1]) > 0, 1, 2))
    assert (ds.iterations.values == steps)[~going].mean() > 0.999
    poses = [solution["q"] for solution in REFERENCE["targets"][0]["solutions"]]
    assert np.array(ds.attrs["solutions"]) == pytest.approx(np.array(poses), abs=1e-10)
    with pytest.warns(ChaoskitWarning, match="too coarse"):
        assert chaoskit.fractal(ds).attrs["uncertainty_exponent"] < 0.3  # a smooth one has 1


def test_a_start_on_the_edge_between_two_basins_is_not_trusted():
    """An arm that points straight at its target could bend either way."""
    options = {"lengths": LENGTHS, "target": [1.2, 0], "x": "q2=-0.5,0,0.5"}
    for option in ("verify", "refine"):
        with pytest.warns(ChaoskitWarning, match="In 1 of the 3 cells the last digits"):
            ds = chaoskit.ik(**options, **{option: True})
        assert ds.trusted.values.tolist() == [True, False, True]
        assert ds.solution.equals(chaoskit.ik(**options).solution)


def test_refining_carries_a_search_that_stopped_short_on_to_the_solution():
    options = {"lengths": LENGTHS, "target": [1.1, 0.6], "grid": 6, "tol": 0.1}
    with pytest.warns(ChaoskitWarning, match="--tol stops it short"):
        verified = chaoskit.ik(**options, verify=True)
    refined = chaoskit.ik(**options, refine=True)
    poses = np.array([solution["q"] for solution in REFERENCE["targets"][0]["solutions"]])

    def miss(ds):
        found = np.stack([ds.final_q1, ds.final_q2], axis=-1)
        return np.abs(found[..., None, :] - poses).max(axis=-1).min(axis=-1)

    assert refined.trusted.all()
    assert (miss(verified)[verified.trusted] < 2e-3).all()
    assert (miss(refined)[~verified.trusted] < 1e-10).all()
    assert refined.iterations.equals(verified.iterations)
    grey = np.round(255 * np.array(to_rgb(GREY)))
    chaoskit.plot(verified, view="trusted", bare=True, out="trusted.png")
    pixels = np.asarray(Image.open("trusted.png").convert("RGB"))
    assert (pixels == grey).all(axis=-1).mean() == pytest.approx(float((~verified.trusted).mean()))


def test_a_map_of_a_target_out_of_reach_has_no_solution():
    ds = chaoskit.ik(lengths=LENGTHS, target=[1.5, 2], grid=5)
    assert (ds.solution == 0).all() and (ds.status == 2).all()
    assert ds.residual.values == pytest.approx(0.8)


@pytest.mark.slow
@pytest.mark.parametrize("system", ["double", "compound", "chain:5"])
def test_a_pendulum_is_released_from_its_tip(system):
    elbows = {}
    for elbow in ("down", "up", "left", "right"):
        ds = chaoskit.simulate(system=system, tip=(0.9, 1.1), elbow=elbow, set={"l2": 0.7}, t_max=1)
        x, y = ds.joint_x[0, 0].values, ds.joint_y[0, 0].values
        assert (x[-1], y[-1]) == pytest.approx((0.9, 1.1), abs=1e-14)
        elbows[elbow] = x[0], y[0]
    assert elbows["down"][1] < elbows["up"][1] and elbows["left"][0] < elbows["right"][0]
    assert chaoskit.diverge(tip="0,-2", t_max=1).attrs["settings"]["set"]["theta2"] == 0


@pytest.mark.slow
def test_a_chain_curls_up_to_a_tip_near_its_pivot():
    ds = chaoskit.simulate(system="triple", tip=(0.3, 0.5), t_max=0.1)
    assert (ds.joint_x[0, 0, -1], ds.joint_y[0, 0, -1]) == pytest.approx((0.3, 0.5), abs=1e-12)


def test_a_name_in_a_result_is_never_run_as_a_file(tmp_path):
    (tmp_path / "code.py").write_text("open('ran', 'w')")
    ds = chaoskit.ik(system=ARM6, target=[0.3, 0.2, 0.4])
    ds.attrs["settings"]["system"] = "code.py"
    with pytest.raises(InputError, match="may name no file"):
        chaoskit.plot(ds)
    assert not (tmp_path / "ran").exists()
