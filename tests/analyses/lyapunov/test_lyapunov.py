import numpy as np
import pytest
from helpers import TIGHT, recorded, reference, start, warnings_allowed

import chaoskit
from chaoskit import ChaoskitWarning
from chaoskit.analyses.lyapunov.benettin import TangentQR
from chaoskit.analyses.lyapunov.estimates import kaplan_yorke
from chaoskit.cells.integration import Integration
from chaoskit.model import Event, Schedule, System
from chaoskit.trace.expr import symbol

STRETCHING = reference("trajectories")["stretching"]


@pytest.mark.slow
@pytest.mark.parametrize("case", STRETCHING)
def test_true_finite_time_exponents_and_sali(case):
    ds = chaoskit.lyapunov(set=start(*case["start"]), t_max=case["t"], tol=1e-13)
    assert ds.exponents.values == pytest.approx(case["exponents_qr"], abs=1e-4)
    assert ds.history[-1].values == pytest.approx(ds.exponents.values, abs=1e-9)
    u, v = (column / np.linalg.norm(column) for column in np.transpose(case["flow_jacobian"])[:2])
    assert ds.attrs["sali"] == pytest.approx(min(map(np.linalg.norm, (u + v, u - v))), rel=1e-5)
    assert ds.attrs["verdict"] == "not yet converged"


@pytest.mark.parametrize("case", STRETCHING)
def test_a_map_stretches_the_vector_that_it_records(case):
    a, b = case["start"]
    ds = chaoskit.lyapunov(x=("theta1", [a]), y=("theta2", [b]), t_max=case["t"])
    stretched = np.dot(case["flow_jacobian"], ds.attrs["start_vector"])
    assert ds.exponent.item() == pytest.approx(
        np.log(np.linalg.norm(stretched)) / case["t"], abs=1e-4
    )


@pytest.mark.slow
def test_the_long_run_spectrum():
    ds = chaoskit.lyapunov(t_max=5000)
    exponents = ds.exponents.values
    assert exponents[0] == pytest.approx(1.44, abs=0.06)
    assert exponents + exponents[::-1] == pytest.approx(0, abs=0.01)
    assert ds.exponents_error[0] == pytest.approx(0.017, rel=0.5)  # the scatter of sixteen runs
    assert ds.attrs["kaplan_yorke_dimension"] == pytest.approx(4, abs=0.01)
    assert ds.attrs["verdict"] == "chaotic"


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"integrator": "gauss", "dt": 0.05}])
def test_small_swings_are_regular(options):
    ds = chaoskit.lyapunov(set=start(0.05, 0.05), **options)
    assert abs(ds.exponents).max() < 0.005
    assert ds.attrs["verdict"] == "regular"


def test_slow_chaos_is_not_called_regular():
    assert chaoskit.lyapunov(set={"g": 1e-4}).attrs["verdict"] == "not yet converged"


@pytest.mark.slow
def test_count_gives_the_top_of_the_spectrum():
    ds = chaoskit.lyapunov(t_max=5, count=1, tol=1e-13)
    assert ds.exponents.values == pytest.approx(STRETCHING[0]["exponents_qr"][:1], abs=1e-4)
    assert ds.attrs["kaplan_yorke_dimension"] is None


@pytest.mark.slow
def test_a_transient_is_left_out():
    whole = chaoskit.lyapunov(t_max=6, sample_dt=1, tol=1e-13).history[:, 0]
    late = chaoskit.lyapunov(t_max=4, transient=2, sample_dt=1, tol=1e-13)
    assert late.time.values.tolist() == [3, 4, 5, 6]
    expected = (6 * whole.sel(time=6) - 2 * whole.sel(time=2)).item() / 4
    assert late.exponents[0] == pytest.approx(expected, abs=1e-6)


def test_a_strongly_contracting_direction_is_not_lost():
    x, y, z = map(symbol, "xyz")
    linear = System(
        "linear", {"x": x + 3 * y, "y": -2 * y + z, "z": -40 * z}, dict.fromkeys("xyz", 0)
    )
    stretching = TangentQR(linear, np.eye(3), Integration(TIGHT, 50))
    events = [Event(Schedule(50), record=tuple(stretching.growths)), *stretching.events]
    _, table = recorded(stretching.system, events, TIGHT, {}, 50.0)
    assert table[0, 2:] / 50 == pytest.approx([1, -2, -40], abs=1e-6)


def test_kaplan_yorke():
    assert kaplan_yorke(np.array([0.9056, 0, -14.572]), 3) == pytest.approx(2.062, abs=1e-3)
    assert kaplan_yorke(np.array([-1.0, -2]), 2) == 0


@pytest.mark.slow
@warnings_allowed  # of the few cells that are not
def test_a_map_is_converged_and_its_mirror_exact():
    ds = chaoskit.lyapunov(grid=(32, 31))
    assert ds.equals(chaoskit.lyapunov(grid=(32, 31), no_shortcuts=True))
    tight = chaoskit.lyapunov(grid=(32, 31), tol=1e-14)
    right = (abs(ds.exponent - tight.exponent) <= 0.01).mean().item()
    assert right >= 0.99
    assert ds.attrs["converged_fraction"] == pytest.approx(right, abs=0.003)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"dt": 0.002}])
def test_a_map_of_whole_spectra(options):
    ds = chaoskit.lyapunov(system="lorenz", x=("rho", [0.5, 28]), count=3, t_max=8, **options)
    assert (ds.exponent + ds.exponent_2 + ds.exponent_3).values == pytest.approx(-41 / 3, abs=1e-4)
    alone = chaoskit.lyapunov(system="lorenz", x=("rho", [0.5, 28]), t_max=8, **options)
    assert ds.exponent.values == pytest.approx(alone.exponent.values, abs=1e-4)


def test_a_map_with_too_long_a_step_says_so():
    with pytest.warns(ChaoskitWarning, match="--dt 0.05"):
        chaoskit.lyapunov(grid=8, dt=0.05)


@pytest.mark.slow
def test_classifying_adds_to_a_map_and_agrees_with_long_runs():
    options = {"x": ("theta1", [0.1, 0.6, 2.2, 3]), "set": {"theta2": 0.3}}
    ds = chaoskit.lyapunov(**options, classify=True)
    assert ds.exponent.equals(chaoskit.lyapunov(**options).exponent)
    words = np.array(ds.verdict.attrs["flag_meanings"].split())[ds.verdict].tolist()
    assert words == [chaoskit.lyapunov(set=start(a, 0.3)).attrs["verdict"] for a in ds.theta1]
    assert words == ["regular", "regular", "chaotic", "chaotic"]
    assert (ds.sali < 1e-8).values.tolist() == [False, False, True, True]
    assert ds.attrs["chaotic_fraction"] == 0.5


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"dt": 0.15}, {"integrator": "euler", "dt": 0.01}])
def test_a_cell_whose_energy_drifts_gets_no_verdict(options):
    with pytest.warns(ChaoskitWarning) as caught:
        ds = chaoskit.lyapunov(
            x=("theta1", [1, 2.5]), set={"theta2": 1}, classify=True, t_max=0.3, **options
        )
    assert "without a verdict: 2" in str(caught[-1].message)
    assert ds.verdict.values.tolist() == [0, 0]
    assert ds.attrs["chaotic_fraction"] == ds.attrs["regular_fraction"] == 0


@pytest.mark.slow
def test_a_failed_run_has_no_exponents():
    with pytest.warns(ChaoskitWarning, match="--max-steps"):
        ds = chaoskit.lyapunov(max_steps=500)
    assert ds.attrs["exponents"] == [None] * 4
    assert ds.attrs["verdict"] == "no verdict"


@pytest.mark.slow
@pytest.mark.parametrize("angle", [0, 0.1, 0.5])
def test_regular_motion_without_friction_has_the_dimension_of_its_phase_space(angle):
    ds = chaoskit.lyapunov(set={"theta1": angle, "theta2": angle}, t_max=300)
    assert ds.attrs["kaplan_yorke_dimension"] == 4


def test_every_exponent_of_a_map_is_checked():
    options = {"system": "lorenz", "x": ("rho", [2, 5]), "t_max": 100, "dt": 0.05}
    assert chaoskit.lyapunov(**options).attrs["converged_fraction"] == 1
    with pytest.warns(chaoskit.ChaoskitWarning, match="too large"):
        assert chaoskit.lyapunov(**options, count=3).attrs["converged_fraction"] == 0
