import numpy as np
import pytest
from helpers import reference, start, textbook_energy, warnings_allowed

import chaoskit
from chaoskit import ChaoskitWarning, systems

STATES = ["theta1", "theta2", "omega1", "omega2"]
CASES = [c for c in reference("trajectories")["trajectories"] if c["system"] in systems.BUILT_IN]


@pytest.mark.parametrize("case", CASES)
def test_true_states(case):
    system = systems.load(case["system"])
    values = dict(zip(system.angles, case["start"], strict=True)) | case["parameters"]
    ds = chaoskit.simulate(system=case["system"], set=values, t_max=10, tol=1e-13).squeeze()
    states = ds[list(system.states)].sel(time=case["times"]).to_dataarray().T
    np.testing.assert_allclose(states, case["states"], atol=1e-6, rtol=0)
    assert np.ptp(ds.energy.values) < 1e-9


def test_classic_peak_speeds_and_paths():
    ds = chaoskit.simulate(set=start(2.3, 2), x=("l2", [0.6, 1]), dt=0.01, t_max=15)
    assert ds.start_l2.values.tolist() == [0.6, 1]
    assert ds.peak_omega2.round(1).values.tolist() == [20.7, 13.6]
    assert ds.path_length.round().values.tolist() == [77, 86]


@pytest.mark.slow
def test_peaks_and_path_do_not_depend_on_the_sampling():
    options = {"t_max": 5, "transient": 1.5}
    coarse, fine = (chaoskit.simulate(sample_dt=every, **options).squeeze() for every in (2, 1e-4))
    assert coarse.time.values.tolist() == [1.5, 3.5, 5.5]
    hops = np.hypot(*(fine[name].sel(joint=2).diff("time") for name in ("joint_x", "joint_y")))
    assert coarse.path_length == pytest.approx(hops.sum().item(), rel=1e-6)
    assert coarse.peak_tip_speed == pytest.approx(hops.max().item() / 1e-4, rel=1e-5)
    assert coarse.peak_omega1 == pytest.approx(abs(fine.omega1).max().item(), rel=1e-5)


def test_joints_and_energy_follow_from_the_states():
    ds = chaoskit.simulate(t_max=2).squeeze()
    np.testing.assert_allclose(
        ds.joint_x.sel(joint=2), np.sin(ds.theta1) + np.sin(ds.theta2), atol=1e-14
    )
    np.testing.assert_allclose(ds.joint_y.sel(joint=1), -np.cos(ds.theta1), atol=1e-14)
    np.testing.assert_allclose(
        ds.energy, textbook_energy(*(ds[name] for name in STATES)), atol=1e-12
    )


def test_small_swings_have_the_normal_frequencies():
    for sign in (1, -1):
        ds = chaoskit.simulate(set=start(1e-4, sign * 2**0.5 * 1e-4), t_max=5, tol=1e-15).squeeze()
        frequency = np.sqrt((2 - sign * 2**0.5) * 9.81)
        np.testing.assert_allclose(ds.theta1, 1e-4 * np.cos(frequency * ds.time), atol=1e-9)


@pytest.mark.slow
def test_a_fan():
    ds = chaoskit.simulate(fan=40, spread=0.06, t_max=2)
    assert ds.theta1[:, 0].values == pytest.approx(np.linspace(2.17, 2.23, 40))
    alone = chaoskit.simulate(set={"theta1": ds.start_theta1[33]}, t_max=2)
    assert np.array_equal(alone.omega2[0], ds.omega2[33])


@pytest.mark.slow
def test_trusted_until_is_where_the_truth_departs():
    ds, truth = chaoskit.simulate(tol=1e-7), chaoskit.simulate(tol=1e-15)
    gap = abs(ds[STATES] - truth[STATES]).to_dataarray().max(["variable", "member"])
    assert 2 < ds.attrs["trusted_until"] < 15
    assert ds.attrs["trusted_until"] == pytest.approx(ds.time[gap > 1e-3][0].item(), abs=0.02)


def test_a_default_sampling_rounds_to_whole_steps():
    ds = chaoskit.simulate(dt=0.003, t_max=1)
    assert ds.time[:2].values.tolist() == [0, 0.009]
    assert ds.theta1.notnull().all()


def test_a_large_drift_gets_a_warning():
    with pytest.warns(ChaoskitWarning, match="energy drifted by 13.5%"):
        chaoskit.simulate(dt=0.05)


@warnings_allowed
def test_samples_after_a_failure_are_nan():
    ds = chaoskit.simulate(x=("omega2", [0, 30]), set=start(0.1, 0), dt=0.3, t_max=9)
    assert ds.status.values.tolist() == [2, 5]
    assert ds.theta1[:, -1].isnull().values.tolist() == [False, True]
    assert ds.peak_omega1.isnull().values.tolist() == [False, True]


def test_a_fixed_step_that_spans_countless_turns_has_blown_up():
    with pytest.warns(chaoskit.ChaoskitWarning) as warnings:
        ds = chaoskit.simulate(integrator="euler", dt=0.2, t_max=3)
    assert ds.status == 5 and "blew up" in str(warnings[0].message)
