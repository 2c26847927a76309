import numpy as np
import pytest
from helpers import start, textbook_energy

import chaoskit
from chaoskit import ChaoskitWarning
from chaoskit.cells.planning import plan


def rows(ds):
    return dict(zip(ds.run.values, ds.attrs["runs"], strict=True))


@pytest.mark.slow
def test_the_default_table_and_its_classic_figures():
    ds = chaoskit.energy()
    table = rows(ds)
    fixed = [f"{name} {dt}" for name in ("euler", "rk4", "gauss") for dt in (0.01, 0.05, 0.1)]
    assert list(table) == [*fixed, "dop853"]
    assert ds.attrs["times"] == [1, 3, 5, 10, 20]
    assert ds.initial_energy == pytest.approx(textbook_energy(2.2, 2.6, 0, 0))
    largest = [100 * table[f"rk4 {dt}"]["max_drift"] for dt in (0.01, 0.05, 0.1)]
    assert [round(largest[0], 2), round(largest[1], 1), round(largest[2], 1)] == [0.03, 13.5, 140.7]
    assert [table[run]["evaluations"] for run in ("euler 0.1", "rk4 0.01")] == [200, 8000]
    stepped = ds.isel(run=slice(9))
    np.testing.assert_allclose(
        abs(stepped.energy_error).max("time"), stepped.max_energy_error, atol=1e-12
    )


def test_eulers_classic_drift():
    table = rows(chaoskit.energy(set=start(2, 1.6), dt=0.01))
    euler = 100 * np.array(table["euler 0.01"]["drift"])
    assert [round(euler[0], 1), *euler[1:4].round()] == [20.4, 61, 98, 217]
    assert f"{100 * table['rk4 0.01']['drift'][3]:.2e}" == "-1.06e-04"


@pytest.mark.slow
def test_gauss_keeps_the_energy_for_long_where_rk4_does_not():
    ds = chaoskit.energy(
        set=start(0.5, 0.3), integrator=["gauss", "rk4"], dt=0.05, t_max=10_000, sample_dt=0.05
    )
    error = abs(ds.energy_error)
    growth = error.max("time") / error.sel(time=slice(0, 100)).max("time")
    assert growth.sel(run="gauss 0.05") < 2
    assert growth.sel(run="rk4 0.05") > 50


@pytest.mark.slow
def test_the_largest_drift_does_not_depend_on_the_sampling():
    fine, coarse = (chaoskit.energy(dt=0.05, sample_dt=every) for every in (0.01, 5))
    np.testing.assert_allclose(fine.max_energy_error, coarse.max_energy_error, atol=1e-12)


@pytest.mark.parametrize("every", [0.01, 0.05, 0.14, 0.4])
def test_a_fixed_steps_error_is_that_of_its_last_step_whatever_the_sampling(every):
    options = {"integrator": "rk4", "dt": 0.07, "t_max": 5}
    steps, ds = (chaoskit.energy(**options, sample_dt=dt) for dt in (0.07, every))
    held = steps.energy_error.sel(time=ds.time, method="ffill")
    assert np.array_equal(ds.energy_error, held)
    assert (ds.attrs["times"], ds.attrs["runs"]) == ([1, 3, 5], steps.attrs["runs"])


def test_drift_from_zero_energy_is_relative_to_the_scale(cli):
    line = "energy --set theta1=pi/2 --set theta2=pi/2 --integrator rk4 --dt 0.01"
    summary = cli(f"{line} --json").json
    assert (summary["relative_to"], summary["reference_energy"]) == (
        "energy_scale",
        pytest.approx(29.43),
    )
    assert 1e-7 < summary["runs"][0]["max_drift"] < 1e-3
    assert "energy scale" in cli(line).out


def test_a_run_that_blows_up_shows_as_that(cli):
    line = "energy --dt 0.5 --set omega2=20"
    euler, rk4, gauss = cli(f"{line} --json").json["runs"]
    assert (rk4["status"], rk4["max_drift"], rk4["drift"][-1]) == ("failed_non_finite", None, None)
    assert euler["status"] == "failed_non_finite"
    assert gauss["status"] == "failed_no_convergence"
    assert "blew up" in cli(line).out


@pytest.mark.parametrize(
    ("options", "runs"),
    [
        ({"dt": 0.02}, ["euler", "rk4", "gauss"]),
        ({"dt": 0.02, "tol": 1e-6}, ["euler", "rk4", "gauss", "dop853"]),
        ({"integrator": "rk4"}, ["rk4"] * 3),
        ({"integrator": ["dop853", "euler"], "dt": [0.1, 0.2]}, ["euler", "euler", "dop853"]),
    ],
)
def test_which_runs_the_options_ask_for(options, runs):
    assert [integrator.name for integrator in plan("energy", **options).integrators] == runs


@pytest.mark.slow
@pytest.mark.parametrize("method", ["rk4", "gauss"])
def test_a_map_holds_each_starts_largest_error(method):
    options = {"integrator": method, "dt": 0.02, "t_max": 3}
    ds = chaoskit.energy(grid=(6, 5), **options)
    assert ds.equals(chaoskit.energy(grid=(6, 5), no_shortcuts=True, **options))
    cell = ds.isel(theta1=5, theta2=3)
    path = chaoskit.simulate(set=start(cell.theta1, cell.theta2), **options)
    energy = textbook_energy(path.theta1, path.theta2, path.omega1, path.omega2)
    assert cell.max_energy_error == pytest.approx(abs(energy - energy[0, 0]).max().item(), rel=1e-5)


def test_a_map_reports_what_blew_up():
    with pytest.warns(ChaoskitWarning, match="blew up"):
        ds = chaoskit.energy(grid=8, dt=0.5)
    assert np.array_equal(ds.max_energy_error.isnull(), ds.status == 5)
    assert ds.attrs["failed"] == (ds.status == 5).sum()


@pytest.mark.slow
def test_a_verified_map_tells_where_the_method_follows_the_true_motion():
    """At any step gauss keeps an oscillator's energy, but its phase lags."""
    oscillator = chaoskit.System.from_lagrangian(
        lambda q, q_dot, k: (q_dot**2 - k * q**2) / 2, {"q": 1}, parameters={"k": 1}
    )
    options = {"system": oscillator, "x": "k=1,100", "integrator": "gauss"}
    options |= {"dt": 0.25, "t_max": 10}
    plain = chaoskit.energy(**options)
    with pytest.warns(ChaoskitWarning, match="In 1 of the 2 cells the run has parted"):
        verified = chaoskit.energy(**options, verify=True)
    assert "checked" not in plain.attrs
    assert (plain.max_energy_error < 1e-10).all()
    assert verified.max_energy_error.equals(plain.max_energy_error)
    assert verified.trusted.values.tolist() == [True, False]


def test_a_refined_map_holds_a_tighter_runs_error_where_the_method_strayed():
    options = {"system": "chain:1", "x": "theta1=0.001,3", "dt": 0.25, "t_max": 4}
    plain = chaoskit.energy(**options)
    refined = chaoskit.energy(**options, refine=True)
    assert refined.trusted.all()
    assert (refined.refinement > 0).values.tolist() == [False, True]
    assert refined.max_energy_error[0] == plain.max_energy_error[0]
    assert refined.max_energy_error[1] < 1e-10 < plain.max_energy_error[1]
