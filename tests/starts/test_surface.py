"""Starts at a fixed energy."""

import numpy as np
import pytest
from helpers import start, textbook_energy, warnings_allowed
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

import chaoskit
from chaoskit import InputError, systems
from chaoskit.cells.planning import plan
from chaoskit.options.defaults import Defaults
from chaoskit.options.given import GivenStarts
from chaoskit.starts.choice import choose_starts

DOUBLE = systems.load("double")
STATES = DOUBLE.states


@given(st.lists(st.floats(-3, 3), min_size=4, max_size=4), st.sampled_from(STATES))
def test_solving_gives_the_energy_and_the_larger_root(state, solved):
    known = dict(zip(STATES, state, strict=True))
    energy, root = textbook_energy(**known), known.pop(solved)
    values = choose_starts(
        DOUBLE, GivenStarts(set=known | {"energy": energy}, solve=solved), Defaults()
    ).values()
    assert textbook_energy(*(values[name] for name in STATES)) == pytest.approx(energy, abs=1e-11)
    assert values[solved] >= root - 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("energy", [-29.4299, -20, 5, 200])
def test_random_starts_are_uniform_on_the_surface(energy):
    """Against points thrown into a box of (q, p), of which those in a thin shell are kept."""
    drawn = choose_starts(
        DOUBLE, GivenStarts(set={"energy": energy}, random=4000), Defaults()
    ).values()
    assert textbook_energy(*(drawn[name] for name in STATES)) == pytest.approx(energy, abs=1e-11)

    spare = energy + 3 * 9.81
    box = np.array(
        [*[min(np.pi, 1.6 * np.sqrt(2 * spare / 9.81))] * 2, 2.1 * spare**0.5, 1.5 * spare**0.5]
    )
    a, b, p1, p2 = box[:, None] * np.random.default_rng(6).uniform(-1, 1, (4, 3_000_000))
    c = np.cos(a - b)
    thrown = np.array([a, b, (p1 - c * p2) / (2 - c**2), (2 * p2 - c * p1) / (2 - c**2)])
    shell = thrown[:, np.abs(textbook_energy(*thrown) - energy) < 0.01 * spare]
    ours = np.array([drawn[name] for name in STATES])
    for view in (*np.eye(4), [1, -1, 0, 0], [0, 0, 1, 1]):
        assert ks_2samp(np.dot(view, ours), np.dot(view, shell)).pvalue > 1e-3
    assert (
        ks_2samp(np.cos(2 * (ours[0] - ours[1])), np.cos(2 * (shell[0] - shell[1]))).pvalue > 1e-3
    )


def test_a_member_depends_only_on_the_seed_and_its_number():
    def first(count, seed):
        return choose_starts(
            DOUBLE, GivenStarts(set={}, random=count, seed=seed), Defaults()
        ).values()["omega2"][:5]

    assert np.array_equal(first(5, 3), first(5000, 3))
    assert not np.isin(first(5, 3), first(5, 4)).any()


@warnings_allowed
@pytest.mark.parametrize("command", [chaoskit.fliptime, chaoskit.lyapunov, chaoskit.energy])
def test_a_map_marks_the_cells_that_the_energy_cannot_reach(command):
    ds = command(x=("energy", -30, 10), grid=(7, 6), set={"theta1": 0.4}, t_max=1)
    least = textbook_energy(0.4, ds.theta2, 0, 0)
    assert ((ds.status == 4) == (least > ds.energy)).all()
    assert ds.attrs["no_such_start"] == (ds.status == 4).sum() > 0
    assert np.array_equal(ds[next(iter(ds))].isnull(), ds.status == 4)
    error = textbook_energy(0.4, ds.theta2, ds.omega1, 0) - ds.energy
    assert abs(error).max() < 1e-12


def test_a_random_member_is_the_run_of_its_stored_start():
    ds = chaoskit.fliptime(random=30, set={"energy": 10}, seed=2).isel(member=17)
    assert chaoskit.fliptime(set={name: ds[name] for name in STATES}).flip_time == ds.flip_time


@pytest.mark.slow
def test_the_energy_can_be_set_for_single_starts():
    values = start(0, 0, energy=-20)
    assert chaoskit.energy(set=values, t_max=1).initial_energy == pytest.approx(-20)
    ds = chaoskit.simulate(set=start(0, 0), x=("energy", [-40, -20]), t_max=1)
    assert ds.status.values.tolist() == [4, 2]
    assert ds.energy[1].values == pytest.approx(-20)
    assert ds.theta1[0].isnull().all()


@pytest.mark.parametrize(
    ("command", "options", "span"),
    [
        ("fliptime", {"grid": 5}, "-29.43 and up"),
        ("diverge", {}, "19.9525 and up"),
        ("simulate", {"solve": "theta2"}, "1.73639 to 21.3564"),
        ("poincare", {"random": 5}, "above -29.43"),
    ],
)
def test_an_energy_that_no_start_reaches_gives_the_range(tmp_path, command, options, span):
    with pytest.raises(InputError, match=span):
        getattr(chaoskit, command)(set={"energy": -50}, out="none.zarr", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("grid", [16, 48, 256, "64x4", 100])
def test_a_few_of_a_grids_starts_are_spread_along_both_axes(grid):
    some = plan("fliptime", grid=grid).starts.some(16)
    for angle in ("theta1", "theta2"):
        counts, _ = np.histogram(some[angle], bins=4, range=(-np.pi, np.pi))
        assert counts.min() >= 3
