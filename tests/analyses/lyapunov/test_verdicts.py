"""Verdicts are checked as numbers are."""

import numpy as np
import pytest
from helpers import flow, warnings_allowed

import chaoskit
from chaoskit import ChaoskitWarning

pytestmark = pytest.mark.slow

KEPLER = {
    "lagrangian": "(x_dot^2 + y_dot^2)/2 + 1/sqrt(x^2 + y^2)",
    "start": {"x": 1, "y": 0, "y_dot": 0.01},
}


def test_chaos_that_the_integrator_makes_is_not_called_chaos():
    with pytest.warns(ChaoskitWarning, match="integrator's error"):
        assert chaoskit.lyapunov(system=KEPLER).attrs["verdict"] == "not yet converged"


@warnings_allowed
def test_nor_is_it_in_a_map():
    ds = chaoskit.lyapunov(system=KEPLER, x=("y_dot", [0.001, 0.003, 0.01, 0.03]), classify=True)
    assert ds.attrs["chaotic_fraction"] == 0
    assert any("changes with the tolerance" in text for text in ds.attrs["warnings"])
    assert ds.attrs["converged_fraction"] < 1


@warnings_allowed
def test_nor_is_chaos_that_a_coarse_step_makes():
    pendulum = flow({"x": 3.1, "v": 0}, x="v", v="-sin(x)") | {"angles": ["x"]}
    ds = chaoskit.lyapunov(system=pendulum, integrator="gauss", dt=2.2, t_max=20000)
    assert ds.attrs["verdict"] != "chaotic"


@pytest.mark.parametrize("count", [1, 2])
def test_no_vector_stays_in_an_invariant_subspace(count):
    hopf = flow({"x": 0.1, "y": 0}, x="0.01*x - y - x*(x^2 + y^2)", y="x + 0.01*y - y*(x^2 + y^2)")
    exponents = chaoskit.lyapunov(system=hopf, count=count).exponents
    np.testing.assert_allclose(exponents, [0, -0.02][:count], atol=2e-3)


def test_the_wait_for_a_verdict_is_long_enough():
    summary = chaoskit.lyapunov(set={"energy": -18}, random=96, classify=True).attrs
    assert summary["chaotic_fraction"] == pytest.approx(0.39, abs=0.05)
    assert summary["undecided_fraction"] < 0.1


def test_the_wait_is_in_the_pendulums_own_time():
    fast, slow = (
        chaoskit.lyapunov(set={"g": g, "energy": -1.2232 * g}, random=96, classify=True).attrs
        for g in (9.81, 0.0981)
    )
    waits = [each["settings"]["classify_time"] for each in (fast, slow)]
    assert waits[1] / waits[0] == pytest.approx(10, rel=0.25)
    assert slow["chaotic_fraction"] == pytest.approx(fast["chaotic_fraction"], abs=0.04)
    # Of these starts, 82 have twins that part within 2,000 s under a separate RK4.
    assert fast["chaotic_fraction"] == pytest.approx(82 / 96, abs=0.025)


def test_undecided_cells_are_warned_of_and_counted_in_the_error():
    with pytest.warns(ChaoskitWarning, match="undecided after 200 s.*--classify-time"):
        ds = chaoskit.lyapunov(set={"energy": -18}, random=96, classify=True, classify_time=200)
    summary = ds.attrs
    assert summary["chaotic_fraction_error"] >= summary["undecided_fraction"] > 0.2
    assert summary["converged_fraction"] <= 1 - summary["undecided_fraction"] + 1e-12


def test_one_vectors_growth_is_called_that(cli):
    reply = cli("lyapunov --x m2=1,2 --t-max 2 -o map.zarr")
    words = reply.out + chaoskit.open("map.zarr").exponent.attrs["long_name"]
    assert "largest" not in words
    assert "one vector" in words


def test_no_flip_is_not_trusted_once_the_runs_have_parted():
    start = {"theta1": 1.705786636128833, "theta2": 0.5276893910326605}  # it flips at 44.646716 s
    with pytest.warns(ChaoskitWarning, match="does not agree"):
        ds = chaoskit.fliptime(set=start, t_max=50, verify=True)
    assert not ds.trusted
    assert 10 < ds.attrs["trusted_until"] < 44


def test_no_flip_on_a_regular_orbit_is_trusted():
    ds = chaoskit.fliptime(set={"theta1": 0.5}, t_max=50, verify=True, no_shortcuts=True, grid=4)
    assert ds.trusted[1:3].all()


@warnings_allowed
def test_flips_near_trusted_until_are_right():
    ds = chaoskit.fliptime(grid=64, t_max=100, verify=True)
    until, times = ds.attrs["trusted_until"], ds.flip_time.values
    truth = chaoskit.fliptime(grid=64, t_max=100, integrator="prince9", tol=1e-15).flip_time.values
    near = (0.7 * until < times) & (times <= until)
    assert near.sum() > 50
    assert np.mean(np.abs(times[near] - truth[near]) < 1e-3) >= 0.99


@pytest.mark.parametrize(
    "options",
    [
        {"system": flow({"x": 0, "v": 2}, x="v", v="-sin(x)") | {"angles": ["x"]}},
        {"system": "duffing", "set": {"gamma": 0, "delta": 0, "alpha": -1, "x": 2**0.5, "v": 0}},
        {"system": "henon-heiles", "set": {"x": 0, "x_dot": 0, "y": 0, "y_dot": 0.57}},
    ],
    ids=["separatrix", "undriven", "invariant plane"],
)
@warnings_allowed
def test_motion_in_a_plane_is_never_chaotic(options):
    assert chaoskit.lyapunov(**options).attrs["verdict"] != "chaotic"


@pytest.mark.parametrize(
    "system",
    [
        flow({"v": 0}, v="1.5 - v")
        | {"events": [{"guard": "v - 1", "direction": "up", "reset": {"v": "0"}}]},
        flow({"a": 0, "b": 0}, a="1 + sin(b - a)", b="1.5 + sin(a - b)") | {"angles": ["a", "b"]},
    ],
    ids=["integrate and fire", "locked phases"],
)
def test_motion_that_never_swings_can_be_regular(system):
    assert chaoskit.lyapunov(system=system).attrs["verdict"] == "regular"


def test_the_exponents_of_a_bifurcation_diagram_are_checked():
    with pytest.warns(ChaoskitWarning) as caught:
        chaoskit.bifurcation(
            system=KEPLER, x=("x", [1, 0.5]), lyapunov=True, t_max=500, transient=0
        )
    assert any("halved in a much tighter run" in str(each.message) for each in caught)
