"""`fliptime --refine`: each cell with as many digits as it needs."""

import shutil

import numpy as np
import pytest
from helpers import flow, reference, share_within, snapshot, start, warnings_allowed

import chaoskit
from chaoskit import ChaoskitWarning
from chaoskit.replay.motion import CLOCK
from chaoskit.replay.subject import Subject
from chaoskit.trace.expr import symbol

pytestmark = pytest.mark.slow

FLIPS = reference("dynamics")["long_horizon"]["flips"]
TABLE = start(*np.array([case["start"][:2] for case in FLIPS]).T)
TIMES = np.array([case["flip_time"] for case in FLIPS])


def runs_of(ds):
    return np.array(ds.refinement.attrs["flag_meanings"].split())[ds.refinement]


@pytest.mark.parametrize("first", [{}, {"precision": "float32"}, {"dt": 0.02}, {"tol": 1e-14}])
def test_flips_that_float64_gets_wrong_come_right(first):
    ds = chaoskit.fliptime(starts=TABLE, t_max=50, refine=True, **first)
    assert ds.flip_time.values == pytest.approx(TIMES, abs=1e-3)
    assert list(ds.flip_arm.values) == [2 * case["sign"] for case in FLIPS]
    assert ds.trusted.all()
    is_paired = np.char.startswith(runs_of(ds), "double-double")
    assert is_paired[[case["float64_wrong"] for case in FLIPS]].all()
    assert ds.attrs["in_double_double"] == is_paired.sum()
    assert (ds.attrs["converged_fraction"], ds.attrs["untrusted"]) == (1, 0)


def test_a_flip_just_past_the_horizon_is_none():
    one = start(*FLIPS[8]["start"][:2])
    ds = chaoskit.fliptime(set=one, t_max=TIMES[8] - 4e-4, refine=True)
    assert (ds.flip_time, ds.flip_arm, ds.status) == (np.inf, 0, 2)
    assert ds.trusted


@warnings_allowed
def test_a_map_is_right_in_every_cell_and_keeps_those_that_were_trusted(cli):
    options = {"grid": 40, "t_max": 50}
    refined, verified = (
        chaoskit.fliptime(**options, **{how: True}) for how in ("refine", "verify")
    )
    truth = chaoskit.fliptime(**options, precision="double-double").flip_time.values
    assert share_within(verified.flip_time.values, truth, 1e-3) < 1
    assert share_within(refined.flip_time.values, truth, 1e-3) == 1
    assert ((refined.refinement == 0) == verified.trusted).all()
    assert refined.flip_time.where(verified.trusted).equals(
        verified.flip_time.where(verified.trusted)
    )
    assert refined.attrs["refined"] == (~verified.trusted).sum()


def test_a_scene_shows_the_motion_that_the_map_holds():
    ds = chaoskit.fliptime(set=start(*FLIPS[8]["start"][:2]), t_max=50, refine=True)
    samples = Subject.of(ds, 50).motion({"a": symbol("theta2")}, 0.01, 50).until(50, 50)
    assert samples[CLOCK][0, (abs(samples["a"][0]) > np.pi).argmax()] == pytest.approx(49, abs=0.01)


def test_the_warning_names_it_where_float64_runs_out():
    with pytest.warns(ChaoskitWarning, match=r"past what float64 can predict here.*--refine"):
        chaoskit.fliptime(starts=TABLE, t_max=50)


def test_it_says_when_the_precision_runs_out():
    """Beside the arm is a chaotic pendulum that never reaches it, and steps that a bound holds."""
    lorenz = {"x": "10*(y - x)", "y": "x*(28 - z) - y", "z": "x*y - 8/3*z"}
    system = flow({"a": 0, "x": 1, "y": 1, "z": 1}, a="0", **lorenz) | {"angles": ["a"]}
    with pytest.warns(ChaoskitWarning, match="Only 0% .* past what double-double can predict"):
        ds = chaoskit.fliptime(system=system, x="a=0,1", t_max=150, refine=True)
    assert not ds.trusted.any()
    assert set(runs_of(ds)) == {"double-double_tol_1e-31"}
    assert 60 < ds.attrs["trusted_until"] < 110


def test_it_resumes_and_has_a_view(cli, rough_figures):
    line = "fliptime --grid 128x64 --t-max 12 --refine -o map.zarr"
    assert "refined" in cli(line).out
    whole = snapshot("map.zarr")
    shutil.rmtree("map.zarr/refinement/c/0")
    assert "Resuming" in cli(line).err
    assert snapshot("map.zarr") == whole
    assert cli("plot map.zarr --view refinement").code == 0
