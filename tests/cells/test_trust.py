import re

import numpy as np
import pytest
from helpers import reference, share_within, warnings_allowed
from PIL import Image

import chaoskit
from chaoskit import ChaoskitWarning


@warnings_allowed
@pytest.mark.parametrize(("options", "window"), [({"tol": 1e-5}, 1e-3), ({"dt": 0.05}, 0.05)])
def test_converged_fraction_estimates_the_share_that_is_really_right(options, window):
    ds = chaoskit.fliptime(**options)
    truth = np.array(reference("flip_exact")["maps"][0]["flip_time"], dtype=float)
    integrated = ds.status.values != 3
    right = share_within(
        ds.flip_time.values[integrated], np.nan_to_num(truth, nan=np.inf)[integrated], window
    )
    assert right < 0.97
    assert ds.attrs["converged_fraction"] == pytest.approx(right, abs=0.025)
    assert ds.attrs["checked"] == 1000


@pytest.mark.slow
def test_the_option_that_a_warning_names_does_mend_the_map():
    with pytest.warns(ChaoskitWarning, match="--tol") as caught:
        chaoskit.fliptime(grid=30, t_max=50)
    tol = re.search(r"--tol (\S+),", str(caught[0].message))[1]
    assert chaoskit.fliptime(grid=30, t_max=50, tol=tol).attrs["converged_fraction"] >= 0.99


@pytest.mark.slow
def test_a_horizon_past_float64_is_called_that():
    options = {"x": ("theta1", 2, 2.2), "y": ("theta2", 1.8, 2), "grid": 12, "arm": 1}
    with pytest.warns(ChaoskitWarning, match="past what float64 can predict") as caught:
        chaoskit.fliptime(**options, t_max=200)
    horizon = float(re.search(r"about (\S+) s", str(caught[0].message))[1])
    shorter = chaoskit.fliptime(**options, t_max=0.9 * horizon, tol=1e-14)
    assert shorter.attrs["converged_fraction"] >= 0.99


def test_a_step_that_is_far_too_large_is_called_that():
    with pytest.warns(ChaoskitWarning, match="--dt 0.5 is far too large"):
        chaoskit.fliptime(set={"theta1": 3, "theta2": 3}, dt=0.5)


def test_a_map_that_needs_no_integration_is_exact():
    summary = chaoskit.fliptime(x="theta1=-0.5:0.5", y="theta2=0:0.5", grid=4).attrs
    assert (summary["cannot_flip"], summary["checked"], summary["converged_fraction"]) == (16, 0, 1)


@pytest.mark.slow
@warnings_allowed
@pytest.mark.parametrize(
    "case", reference("flip_exact")["maps"], ids=["default", "any", "compound"]
)
def test_verify_tells_right_cells_from_wrong_ones(case):
    arm = "any" if len(case["arms"]) > 1 else case["arms"][0]
    options = {key: case[key] for key in ("system", "grid", "t_max")}
    ds = chaoskit.fliptime(**options, set=case["parameters"], arm=arm, dt=0.02, verify=True)
    truth = np.nan_to_num(np.array(case["flip_time"], dtype=float), nan=np.inf)
    times, trusted, skipped = ds.flip_time.values, ds.trusted.values, ds.status.values == 3
    with np.errstate(invalid="ignore"):
        error = np.where(times == truth, 0, np.abs(times - truth))
    assert (error > 0.04).any()
    assert trusted[error > 0.04].mean() <= 0.01
    assert trusted[(error <= 0.02) & np.isfinite(times)].mean() >= 0.99
    assert trusted[skipped].all()

    assert ds.attrs["checked"] == (~skipped).sum()
    assert ds.attrs["converged_fraction"] == pytest.approx(trusted[~skipped].mean())
    until = ds.attrs["trusted_until"]
    assert trusted[times <= until + 1e-9].mean() >= 0.99
    assert trusted[(until / 2 < times) & (times <= until)].mean() >= 0.99
    assert not trusted[times < until + 0.01].all()


@warnings_allowed
def test_verify_changes_no_flip_and_greys_out_what_it_doubts():
    ds = chaoskit.fliptime(grid=20, tol=1e-4, verify=True)
    assert ds.drop_vars("trusted").equals(chaoskit.fliptime(grid=20, tol=1e-4))
    for view in ("flip_time", "trusted"):
        chaoskit.plot(ds, bare=True, view=view, out=f"{view}.png")
    plain, greyed = (
        np.asarray(Image.open(f"{view}.png"))[::-1] for view in ("flip_time", "trusted")
    )
    assert np.array_equal((plain == greyed).all(axis=-1), ds.trusted)
    assert len(np.unique(greyed[~ds.trusted.values], axis=0)) == 1


@pytest.mark.slow
@warnings_allowed  # a few cells blow up, too
def test_a_coarse_step_is_named_even_past_float64():
    with pytest.warns(ChaoskitWarning, match="--dt 0.1 is far too large.*But.*float64"):
        chaoskit.fliptime(grid=20, dt=0.1, t_max=100, set={"g": 100})
