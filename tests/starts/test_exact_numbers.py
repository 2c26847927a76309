"""Double-double keeps a typed fraction or multiple of π. mpmath says what that comes to."""

import itertools
import math
import pickle
import shlex
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
import xarray as xr
from helpers import warnings_allowed

import chaoskit
from chaoskit.cells.planning import plan
from chaoskit.kernels.double_double import low_name
from chaoskit.numerals import Exact, exact_number
from chaoskit.replay.subject import stored_starts

FINE = {"precision": "double-double"}
THIRDS = {
    "start": {"x": 1, "y": 1, "z": 1},
    "parameters": {"beta": "8/3"},
    "equations": {"x": "10*(y - x)", "y": "x*(28 - z) - y", "z": "x*y - beta*z"},
}
DRIFT = {"start": {"x": "1/7"}, "parameters": {"a": "pi/5"}, "equations": {"x": "a"}}


@pytest.fixture(autouse=True)
def _many_digits():
    with mp.workdps(50):
        yield


def in_full(values, name):
    """One value of a start, for each cell, with its low part."""
    high, low = np.broadcast_arrays(values[name], values.get(low_name(name), 0.0))
    return [mp.mpf(a) + b for a, b in zip(high.ravel(), low.ravel(), strict=True)]


def is_exactly(values, name, *truths):
    pairs = zip(in_full(values, name), truths, strict=True)
    return all(abs(found - truth) <= 1e-30 * abs(truth) for found, truth in pairs)


@pytest.mark.parametrize(
    ("typed", "truth"),
    [
        ("8/3", lambda: mp.mpf(8) / 3),
        (" -2 pi / 3", lambda: -2 * mp.pi / 3),
        ("0.1π", lambda: mp.pi / 10),
        ("120deg", lambda: 2 * mp.pi / 3),
        ("1e-3/7rad", lambda: mp.mpf(1) / 7000),
        (Fraction(-22, 7), lambda: -mp.mpf(22) / 7),
        ("0.1", lambda: mp.mpf(0.1)),
        (math.pi / 2, lambda: mp.mpf(math.pi / 2)),
    ],
)
def test_a_value_means_the_same_from_options_settings_and_the_stored_command(typed, truth):
    first = plan("simulate", set={"theta1": typed}, **FINE)
    words = shlex.split(first.run.command)
    assigned = [word for flag, word in itertools.pairwise(words) if flag == "--set"]
    from_settings = plan("simulate", **first.run.settings)
    from_command = plan("simulate", set=assigned, **FINE)
    for analysis in (first, from_settings, from_command):
        assert analysis.run == first.run
        assert is_exactly(analysis.starts.values(), "theta1", truth())


def test_float64_stores_plain_numbers():
    settings = plan("simulate", system="lorenz", set={"x": "1/3"}).run.settings
    assert settings["set"]["x"] == 1 / 3
    assert type(settings["set"]["beta"]) is float


def test_only_what_float64_cannot_hold_is_kept():
    assert [type(exact_number(x, "")) for x in ("3/4", "0pi", 3, "1/3")] == [float] * 3 + [Exact]
    assert pickle.loads(pickle.dumps(Exact("1/3"))).ratio == Fraction(1, 3)


@pytest.mark.slow
@pytest.mark.parametrize("system", [THIRDS, "lorenz"])
def test_lorenz_with_eight_thirds_is_right_at_50(system):
    result = chaoskit.simulate(system=system, t_max=50, sample_dt=1, **FINE)
    assert float(result.x[0, -1]) == pytest.approx(-6.96176, abs=1e-3)


@pytest.mark.slow
def test_a_store_gives_its_system_exactly_and_says_what_a_decimal_is(cli, tmp_path):
    store = tmp_path / "drift.zarr"
    result = chaoskit.simulate(system=DRIFT, t_max=1, out=store, **FINE)
    observe = ["error: x - (1/7 + pi/5)"]
    again = chaoskit.sweep(system=store, t_max=1, observe=observe, **FINE)
    assert abs(float(again.error)) < 1e-29
    assert is_exactly(stored_starts(result, {}), "a", mp.pi / 5)
    assert "a decimal stands for its nearest float64" in " ".join(cli(f"info {store}").out.split())
    assert is_exactly(stored_starts(result, {}), "x", mp.mpf(1) / 7)
    cli(f"plot {store}")


def test_a_list_on_an_axis_is_exact(tmp_path):
    options = {"system": DRIFT, "x": "a=1/3,0.5,pi", "t_max": 1, **FINE}
    result = chaoskit.simulate(**options, out=tmp_path / "list.zarr")
    again = plan("simulate", **xr.open_zarr(tmp_path / "list.zarr").attrs["settings"])
    for values in (again.starts.values(), stored_starts(result, {})):
        assert is_exactly(values, "a", mp.mpf(1) / 3, 0.5, mp.pi)


@pytest.mark.slow
def test_a_state_that_follows_from_the_energy_has_all_its_digits():
    start = {"energy": "1/12", "x": 0, "y": "1/10", "y_dot": 0}
    options = {"system": "henon-heiles", "set": start, "t_max": 1, **FINE}
    y = mp.mpf(1) / 10
    speed = mp.sqrt(mp.mpf(1) / 6 - y**2 + 2 * y**3 / 3)
    assert is_exactly(plan("simulate", **options).starts.values(), "x_dot", speed)
    assert is_exactly(stored_starts(chaoskit.simulate(**options), {}), "x_dot", speed)


def test_a_state_that_follows_from_a_momentum_has_all_its_digits():
    start = {"theta1": "pi/3", "theta2": 0, "p1": "1/3", "p2": 0}
    values = plan("simulate", set=start, **FINE).starts.values()
    assert is_exactly(values, "omega1", mp.mpf(4) / 21)  # p1 / (2 - cos²(π/3))


def test_the_least_energy_leaves_a_pendulum_at_rest():
    start = {"theta1": 0, "theta2": 0, "g": 10, "energy": -30}
    assert in_full(plan("simulate", set=start, **FINE).starts.values(), "omega1") == [0]


@pytest.mark.slow
def test_both_twins_begin_at_the_fraction():
    result = chaoskit.diverge(set={"theta2": "pi/3"}, offset=1e-20, t_max=0.5, **FINE)
    assert float(result.phase_distance.values.flat[0]) == pytest.approx(1e-20, rel=1e-9, abs=0)


@pytest.mark.slow
@warnings_allowed
def test_refining_keeps_a_fraction():
    def flip_time(angle, **options):
        start = {"theta1": angle, "theta2": -0.039306640625}
        result = chaoskit.fliptime(x="g=9.81", set=start, t_max=50, **options)
        return result.flip_time.item()

    nearest = 1.83349609375  # which flips so late that 1e-16 matters
    fraction = Fraction(nearest) + Fraction(1, 10**16)
    assert float(fraction) == nearest
    refined = flip_time(fraction, refine=True)
    assert refined == pytest.approx(flip_time(fraction, **FINE), abs=1e-3)
    assert refined != pytest.approx(flip_time(nearest, **FINE), abs=1e-3)
