"""Datasets that come back in: as starts, and joined to each other."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import chaoskit
from chaoskit import ChaoskitWarning, InputError


def flips(**options):
    return chaoskit.fliptime(t_max=2, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"grid": (4, 3), "set": {"omega2": 3, "m2": 2, "damping": 0.1}},
        {"grid": 4, "set": {"energy": 5}},
        {"random": 3, "x": "m2=1,2", "set": {"energy": 25}},
        {"starts": {"theta1": [2, 3], "p2": [5, 6], "name": ["a", "b"]}},
    ],
)
def test_a_result_gives_its_starts_again(options):
    first = flips(**options)
    again, times = flips(starts=first), first.flip_time.values.ravel()
    assert np.isfinite(times).any()
    np.testing.assert_allclose(again.flip_time, times[~np.isnan(times)], atol=1e-9)
    assert "name" not in first or again["name"].values.tolist() == ["a", "b"]


def test_a_selection_gives_its_own_cells_and_set_overrides_what_was_fixed():
    first = flips(grid=4, set={"m2": 2, "omega1": 4})
    flipped = first.where(first.flip_time < 2)
    times = first.flip_time.values[first.flip_time.values < 2]
    for selection in (flipped, flipped.stack(cell=["theta2", "theta1"])):
        np.testing.assert_allclose(flips(starts=selection).flip_time, times, atol=1e-9)
    cell = flips(starts=first.isel(theta1=1, theta2=3), set={"m2": 3})
    assert (cell.theta1.item(), cell.omega1.item()) == (first.theta1[1], 4)
    assert cell.attrs["settings"]["set"]["m2"] == 3


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"fan": 2}, {"set": {"energy": 30}}])
def test_a_motion_is_run_again_or_carried_on_from_an_instant(options):
    whole = chaoskit.simulate(t_max=1, **options)
    np.testing.assert_allclose(chaoskit.simulate(starts=whole, t_max=1).theta2, whole.theta2)
    rest = chaoskit.simulate(starts=whole.isel(time=50), t_max=0.5)
    np.testing.assert_allclose(rest.theta2, whole.theta2[:, 50:], atol=1e-8)


def test_a_plain_dataset_spans_a_grid_in_its_units():
    theta1 = xr.Variable("theta1", [0, 90], {"units": "degrees"})
    ds = flips(starts=xr.Dataset({"m2": ("k", [1, 2, 3])}, {"theta1": theta1, "k": list("abc")}))
    rows = set(zip(ds.theta1.values, ds.m2.values, ds.k.values, strict=True))
    assert rows == {(a, m, k) for a in (0, np.pi / 2) for m, k in enumerate("abc", 1)}


def test_starts_of_another_system_or_of_joined_runs_are_refused():
    with pytest.raises(InputError, match="result of double"):
        chaoskit.simulate(system="lorenz", starts=flips(grid=2))
    maps = [flips(grid=2, set={"m2": m2, "omega1": 9}) for m2 in (1, 2)]
    with pytest.raises(InputError, match="joined along run"):
        flips(starts=xr.concat(maps, "run"))
    joined = xr.concat(maps, pd.Index([1, 2], name="m2"))
    assert sorted(flips(starts=joined).flip_time.values) == pytest.approx(
        sorted(joined.flip_time.values.ravel())
    )


@pytest.mark.parametrize("dim", ["run", pd.Index([1, 2], name="m2"), "theta1"], ids=str)
def test_results_that_are_joined_side_by_side_are_refused(dim):
    joined = xr.concat([flips(grid=2)] * 2, dim)
    for use in (
        chaoskit.plot,
        chaoskit.fractal,
        lambda ds: chaoskit.animate(ds, "a.png"),
        lambda ds: chaoskit.explore(ds, out="a.html"),
    ):
        with pytest.raises(InputError, match="joins results"):
            use(joined)


@pytest.mark.slow
def test_ranges_that_continue_each_other_are_drawn_as_one():
    def part(low, high, cells):
        return flips(x=("theta1", low, high), grid=(cells, 4), set={"omega1": 9})

    left, right = part(0, 1, 4), part(1, 2, 4)
    results = part(0, 2, 8), xr.concat([left, right], "theta1")
    whole, joined = (chaoskit.plot(ds).axes[0].images[0] for ds in results)
    np.testing.assert_array_equal(whole.get_array(), joined.get_array())
    assert joined.get_extent() == pytest.approx(whole.get_extent())
    with pytest.raises(InputError, match="sortby"):
        chaoskit.plot(xr.concat([right, left], "theta1"))
    with pytest.raises(InputError, match="differ in size"):
        chaoskit.plot(xr.concat([left, part(1, 2, 5)], "theta1"))


@pytest.mark.slow
def test_motions_are_joined_by_member_and_no_other_way(rough_figures):
    motions = [chaoskit.simulate(set={"theta1": angle}, t_max=0.1) for angle in (1, 2)]
    joined = xr.concat(motions, "member")
    assert chaoskit.plot(joined).axes[0].has_data()
    with pytest.raises(InputError, match="cannot be computed again"):
        chaoskit.animate(joined, "a.png")
    with pytest.raises(InputError, match="only the first one's start"):
        flips(starts=joined)
    with pytest.warns(ChaoskitWarning, match="the first one's fixed values"):
        assert flips(starts=joined.isel(time=0)).theta1.values.tolist() == [1, 2]
    with pytest.raises(InputError, match="along run"):
        chaoskit.plot(xr.concat([ds.isel(member=0) for ds in motions], "run"))
    with pytest.raises(InputError, match="along time"):
        chaoskit.plot(xr.concat(motions, "time", data_vars="all"))
