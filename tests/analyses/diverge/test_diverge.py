import numpy as np
import pytest
from helpers import python, start, warnings_allowed

import chaoskit
from chaoskit import ChaoskitWarning
from chaoskit.analyses.diverge.growth_fit import fit_growth
from chaoskit.cells.planning import plan


@pytest.mark.slow
def test_classic_figures():
    ds = chaoskit.diverge(dt=0.01, offset=[1e-6, 1e-3])
    apart = ds.separation.sel(offset=1e-6, time=[1, 5, 7, 9]).values
    assert [float(f"{x:.1e}") for x in apart] == [1.8e-6, 4.7e-4, 1.5e-2, 1.2]
    assert ds.split_time.values.tolist() == ds.attrs["split_time"] == [8.47, 4.04]


@pytest.mark.slow
def test_the_exact_motion_and_a_fit_that_ends_before_saturation():
    short, long = chaoskit.diverge(), chaoskit.diverge(t_max=200)
    assert short.sizes["time"] == 2001
    assert short.split_time == 8.45
    assert short.exponent.item() == pytest.approx(1.5, abs=0.15)
    assert long.exponent.item() == pytest.approx(short.exponent.item(), abs=1e-9)
    assert short.attrs["fit_window"] == long.attrs["fit_window"]
    assert short.phase_distance.sel(time=short.fit_end) < 1


@pytest.mark.slow
def test_the_distances_are_those_between_two_simulations():
    options = {"system": "compound", "t_max": 15, "tol": 1e-14}
    ds = chaoskit.diverge(set={"l2": 0.7}, offset=0.3, perturb="omega2", **options).squeeze()
    both = chaoskit.simulate(set={"l2": 0.7}, x=("omega2", [0, 0.3]), **options)
    gap = both.diff("member").squeeze().sel(time=slice(0, 6))
    assert abs(gap[["theta1", "theta2"]].to_dataarray()).max() > 2 * np.pi
    angles = [np.angle(np.exp(1j * gap[name])) for name in ("theta1", "theta2")]
    phase = np.linalg.norm([*angles, gap.omega1, gap.omega2], axis=0)
    tips = np.hypot(gap.joint_x, gap.joint_y).sel(joint=2)
    np.testing.assert_allclose(ds.phase_distance.sel(time=gap.time), phase, atol=1e-6)
    np.testing.assert_allclose(ds.separation.sel(time=gap.time), tips, atol=1e-6)


@pytest.mark.parametrize(("angles", "t_max"), [((0.05, 0.05), 20), ((1, 0.5), 2000), ((0, 0), 20)])
def test_regular_motion_gets_no_exponent(angles, t_max):
    ds = chaoskit.diverge(set=start(*angles), t_max=t_max, sample_dt=0.1)
    assert np.isnan(ds.exponent)
    assert ds.split_time == np.inf
    assert ds.attrs["exponent"] == ds.attrs["split_time"] == [None]
    assert "too little growth" in ds.attrs["fit_note"][0]


def test_the_fit_on_known_curves():
    times, size = np.linspace(0, 100, 1001), np.ones(1001)
    wobble = np.exp(0.3 * np.sin(5 * times))
    fit = fit_growth(times, np.minimum(1e-9 * np.exp(0.4 * times) * wobble, 2), size)
    assert fit.exponent == pytest.approx(0.4, abs=0.01)
    assert fit.end == pytest.approx(np.log(0.05e9) / 0.4, abs=1)
    assert (
        "proportion to time" in fit_growth(times, 1e-9 * (1 + 50 * times) * wobble, size).objection
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"offset": 1e-15}, "rounding drives"),
        ({"offset": 1e-12, "tol": 1e-7}, "integration error drives.*--tol 1e-14"),
        ({"offset": 1e-12, "dt": 0.01}, "integration error drives.*--integrator dop853"),
        ({"dt": 0.1}, "energy drifted.*Lower --dt"),
    ],
)
def test_a_curve_that_is_the_arithmetics_gets_a_warning(options, cause):
    with pytest.warns(ChaoskitWarning, match=cause):
        chaoskit.diverge(**options)


@pytest.mark.slow
def test_an_ensemble_holds_the_quantiles_of_its_pairs():
    options = {"ensemble": 21, "spread": 0.2, "t_max": 9, "sample_dt": 0.25, "tol": 1e-12}
    ds, values = chaoskit.diverge(**options).squeeze(), plan("diverge", **options).cloud(0).values()
    assert np.abs(values["theta2"] - 2.6).max() == pytest.approx(0.1, abs=0.02)
    pairs = [
        chaoskit.diverge(set=start(a, b), t_max=9, sample_dt=0.25).squeeze()
        for a, b in zip(values["theta1"], values["theta2"], strict=True)
    ]
    for name in ("separation", "phase_distance"):
        exact = np.quantile([p[name] for p in pairs], ds["quantile"], axis=0, method="inverted_cdf")
        np.testing.assert_allclose(ds[f"{name}_quantiles"], exact, rtol=0.0185)
        assert np.array_equal(ds[name], ds[f"{name}_quantiles"].sel(quantile=0.5))
    splits = np.array([pair.split_time for pair in pairs])
    assert ds.split_time == np.median(splits)
    assert ds.no_split_count == np.isinf(splits).sum() > 0
    assert np.array_equal(ds.split_count, (splits[:, None] == ds.time.values).sum(axis=0))


@pytest.mark.slow
def test_an_ensemble_depends_on_its_seed_and_not_on_its_workers():
    one, many, other = (
        chaoskit.diverge(ensemble=300, t_max=3, sample_dt=0.1, **options)
        for options in ({"workers": 1}, {"workers": 3}, {"seed": 1})
    )
    assert one.identical(many)
    assert not one.separation.equals(other.separation)


# Both sizes get full batches, and reports come when the buffer is full and not by the clock.
PEAKS = """
import tracemalloc
import chaoskit
from chaoskit.cells import trajectories
from chaoskit.engine import cpu

trajectories._BATCHES = 4
cpu.next_rounds = lambda *_: 10**6
options = {"t_max": 0.2, "dt": 0.01, "workers": 1}
chaoskit.diverge(ensemble=4096, **options)
for pairs in (5000, 100_000):
    tracemalloc.start()
    chaoskit.diverge(ensemble=pairs, **options)
    print(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
"""


@pytest.mark.slow
def test_an_ensembles_memory_does_not_grow_with_its_pairs():
    """In a new process, where no table that other tests have filled can happen to be resized."""
    run = python("-c", PEAKS)
    assert run.returncode == 0, run.stderr
    few, many = map(int, run.stdout.split())
    assert many < 1.2 * few


@warnings_allowed
def test_twins_that_blow_up_have_no_split_time():
    ds = chaoskit.diverge(set={"omega1": 1e200}, offset=1e190, perturb="omega1")
    assert np.isnan(ds.split_time)
    assert (ds.status, ds.attrs["failed"]) == (5, 1)


def test_an_offset_that_saturates_at_once_is_not_called_regular():
    assert "smaller offset" in chaoskit.diverge(offset=0.01).attrs["fit_note"][0]


@pytest.mark.slow
def test_an_ensemble_is_judged_by_its_pairs_and_not_by_its_centre():
    options = {"set": start(0, 0), "ensemble": 100, "spread": "2pi", "sample_dt": 0.1}
    assert chaoskit.diverge(**options).exponent > 0.3
    with pytest.warns(ChaoskitWarning, match="energy drifted"):
        chaoskit.diverge(**options, dt=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"offset": [1e-3, 1e-6]}, {"ensemble": 9}])
def test_a_sweep_is_each_of_its_runs(options):
    options |= {"t_max": 10, "sample_dt": 0.1}
    ds = chaoskit.diverge(x=("energy", [0, 25, 40]), **options)
    assert ds.separation.dims == ("energy", "offset", "time")
    assert (ds.status.sel(energy=0) == 4).all()
    assert ds.sel(energy=40, drop=True).equals(chaoskit.diverge(set={"energy": 40}, **options))


@pytest.mark.slow
def test_the_fit_skips_a_long_calm():
    ds = chaoskit.diverge(system="lorenz", t_max=40)
    assert ds.fit_start > 10
    assert ds.exponent.item() == pytest.approx(0.906, abs=0.1)
