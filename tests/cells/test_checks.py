"""One check for the maps, which tells of any disagreement, and one for sections and diagrams."""

import re

import mpmath
import numpy as np
import pytest
from helpers import share_within, warnings_allowed

import chaoskit
from chaoskit import ChaoskitWarning

pytestmark = pytest.mark.slow


def test_a_few_wrong_cells_are_counted_and_the_remedy_mends_them():
    with pytest.warns(ChaoskitWarning, match=r"about \d+ of the 2,832 .*--tol") as caught:
        ds = chaoskit.fliptime(grid=64, t_max=30)
    truth = chaoskit.fliptime(grid=64, t_max=30, tol=1e-14).flip_time.values
    wrong = ds.status.size * (1 - share_within(ds.flip_time.values, truth, 1e-3))
    assert ds.attrs["converged_fraction"] > 0.99
    assert wrong / 3 < ds.attrs["likely_wrong"] < 3 * wrong
    tol = re.search(r"--tol (\S+),", str(caught[0].message))[1]
    assert chaoskit.fliptime(grid=64, t_max=30, tol=tol).attrs["likely_wrong"] == 0


def test_more_digits_are_advised_only_where_they_could_help():
    options = {"system": "lorenz", "x": "x=1:2", "grid": 8}
    with pytest.warns(ChaoskitWarning, match="--refine"):
        chaoskit.sweep(**options, t_max=60)
    with pytest.warns(ChaoskitWarning, match="No precision reaches that far"):
        chaoskit.sweep(**options, t_max=300)


ROUGH = {
    "sweep": ({"grid": 8, "t_max": 8, "observe": "a: theta2", "tol": 1e-4}, "a", 0.1),
    "diverge": ({"grid": (8, 8), "tol": 1e-4}, "split_time", 0.25),
    "lyapunov": ({"grid": 8, "tol": 1e-4}, "exponent", 0.011),
    "attractors": ({"system": "magnetic", "grid": 12, "tol": 1e-1}, "attractor", 0),
    "basin": ({"system": "simplest-walker", "grid": 12, "steps": 4, "dt": 0.5}, "steps", 0),
}


@warnings_allowed
@pytest.mark.parametrize("command", ROUGH)
def test_every_map_can_be_verified_and_refined(command, rough_figures):
    compute, (options, array, within) = getattr(chaoskit, command), ROUGH[command]
    plain, verified, refined = (
        compute(**options, **more) for more in ({}, {"verify": True}, {"refine": True})
    )
    truth = compute(**{**options, "dt": None, "tol": 1e-14})[array].values
    is_right = np.isclose(plain[array].values, truth, rtol=0, atol=within)
    assert verified[array].equals(plain[array])
    assert is_right[verified.trusted.values].all()
    assert not verified.trusted.all() or command == "basin"
    np.testing.assert_allclose(refined[array], truth, atol=within)
    assert ((refined.refinement == 0) == verified.trusted).all()
    for view in ("trusted", "refinement"):
        assert chaoskit.plot(refined, view=view).axes


def test_a_discrete_map_is_refined_in_double_double():
    starts = [0.1, 0.3, 0.7]
    ds = chaoskit.sweep(system="logistic", set={"r": 4}, x=("x", starts), t_max=70, refine=True)
    with mpmath.workdps(60):
        truth = [mpmath.sin(2**70 * mpmath.asin(mpmath.sqrt(x))) ** 2 for x in starts]
    assert ds.attrs["in_double_double"] == 3
    assert ds.final_x.values == pytest.approx(np.array(truth, dtype=float), abs=1e-6)


def test_a_chaotic_sections_points_hold_for_a_while_and_its_picture_throughout():
    options = {"system": "lorenz", "section": "z=27", "t_max": 300}
    ds, truth = chaoskit.poincare(**options), chaoskit.poincare(**options, tol=1e-15)
    until = ds.attrs["trusted_until"]
    count = int((ds.crossing_time[0] <= until).sum())
    assert 20 < until < 60
    assert ds["x"][0, :count].values == pytest.approx(truth["x"][0, :count].values, abs=0.1)
    assert ds.attrs["converged_fraction"] == 1


def test_a_regular_section_holds_throughout(cli):
    line = "poincare --set theta1=0.3 --set theta2=0.2 --t-max 100"
    assert "every point agrees" in cli(line).out
    assert cli(line, "--json").json["trusted_until"] == 100


def test_a_diagram_with_too_long_a_step_is_another_picture():
    options = {"system": "rossler", "x": "c=2.5:6", "grid": 12, "transient": 300, "t_max": 600}
    assert chaoskit.bifurcation(**options).attrs["converged_fraction"] == 1
    with pytest.warns(ChaoskitWarning, match="another picture. Lower --dt"):
        chaoskit.bifurcation(**options, integrator="euler", dt=0.02)


def test_means_over_a_long_chaotic_run_agree_within_their_scatter():
    observe = {"a": "mean(x)", "b": "mean(x^2) - mean(x)^2"}
    ds = chaoskit.sweep(system="logistic", x="r=3.9:4", grid=10, t_max=100_000, observe=observe)
    assert ds.attrs["converged_fraction"] == 1
    options = {
        "system": "lorenz",
        "x": "rho=28:40",
        "grid": 8,
        "t_max": 300,
        "observe": "a: mean(z)",
    }
    assert chaoskit.sweep(**options).attrs["converged_fraction"] == 1
    with pytest.warns(ChaoskitWarning, match="--dt 0.012"):
        chaoskit.sweep(**options, integrator="euler", dt=0.012)
