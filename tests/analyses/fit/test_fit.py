"""Fits to records that scipy and plain loops have made, whose true parameters are known."""

import functools
import math
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, flow, warnings_allowed
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares
from scipy.signal import lfilter

import chaoskit
from chaoskit.analyses.fit import chain
from chaoskit.analyses.fit.prediction import Forecast, horizon_of
from chaoskit.analyses.fit.summary import plus_or_minus

pytestmark = pytest.mark.slow

FILMED = ROOT / "examples" / "filmed.csv"
RODS = {"m2": 0.6, "l1": 0.3, "l2": 0.22, "damping": 0.001}
LORENZ = {"sigma": 10, "rho": 28, "beta": 8 / 3}


def noise(size, count, seed=0, correlation=0.0):
    white = np.random.default_rng(seed).normal(0, size, count + 300)
    return lfilter([math.sqrt(1 - correlation**2)], [1, -correlation], white)[300:]


def solved(rates, start, times):
    return solve_ivp(rates, (0, times[-1]), start, "DOP853", times, rtol=1e-9, atol=1e-9).y


@functools.cache
def lorenz():
    """Uneven times, with a long gap, and x at each."""
    times = np.cumsum(np.random.default_rng(0).uniform(0.005, 0.035, 1500))
    times = times[(times < 12) | (times > 14)]

    def rates(_, state):
        x, y, z = state
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    return times, solved(rates, [-5, -7, 20], times)[0]


def fitted(data, system, guess, **options):
    return chaoskit.fit(data, system=system, free=list(guess), set=guess, **options)


def assert_finds(ds, truth, share):
    """Each value is within `share` of the truth, and within four of its own errors."""
    for name, value in truth.items():
        found = ds.attrs["parameters"][name]
        assert abs(found["value"] - value) < min(share * abs(value), 4 * found["error"]), name
    assert ds.attrs["model"] == "fits"


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    store = tmp_path_factory.mktemp("fit") / "mine.zarr"
    return chaoskit.fit(FILMED, system="compound", free=list(RODS), out=store)


@pytest.mark.parametrize("count", [1, 2, 3, 6, 11])
@pytest.mark.parametrize("height", [5, 14])
def test_a_chain_is_solved_as_its_dense_matrix_is(count, height):
    size, shared = 2, 3
    links = np.random.default_rng(count).normal(size=(count, height, 2 * size + shared))
    dense = np.zeros((count, height, (count + 1) * size))
    for k in range(count):
        dense[k, :, k * size : (k + 2) * size] = links[k, :, : 2 * size]
    dense, rest = dense.reshape(count * height, -1), links[..., 2 * size :].reshape(-1, shared)
    nodes = -np.linalg.lstsq(dense, rest)[0]
    left = rest + dense @ nodes
    matrix, response = chain.reduced(links, size)
    assert np.allclose(response.reshape(-1, shared), nodes)
    assert np.allclose(matrix.T @ matrix, left.T @ left)


def test_the_example_gives_its_pendulum_and_its_wild_points(filmed):
    assert_finds(filmed, RODS, 0.002)
    assert filmed.attrs["wild_times"] == [2.74, 8.4, 12.22]
    assert filmed.attrs["undetermined"] == filmed.attrs["warnings"] == []
    assert list(filmed.attrs["rms"].values()) == pytest.approx([math.radians(0.4)] * 2, rel=0.08)
    assert np.isnan(filmed.measured_theta2).sum() == 4
    assert np.isfinite(filmed.omega2).all()


def test_the_result_is_a_system_for_other_commands(cli, filmed):
    values = {name: found["value"] for name, found in filmed.attrs["parameters"].items()}
    by_hand = chaoskit.fliptime(system="compound", set=values, grid=4, t_max=2)
    for system in (filmed, filmed.attrs["store"]):
        assert chaoskit.fliptime(system=system, grid=4, t_max=2).identical(by_hand)
    listing = cli(f"systems {filmed.attrs['store']} --json").json
    assert listing["compound"]["parameters"] == {"m1": 1, "g": 9.81, **values}


def test_its_table_is_never_replaced_by_an_export(cli, filmed):
    Path("mine.csv").write_bytes(FILMED.read_bytes())
    assert cli(f"export {filmed.attrs['store']} -o mine.csv").code == 2
    assert Path("mine.csv").read_bytes() == FILMED.read_bytes()
    for _ in range(2):
        assert cli(f"export {filmed.attrs['store']} -o other.csv --json").json["rows"] == 751


def test_the_figure_and_the_scene_show_the_record_and_its_prediction(filmed):
    from chaoskit.drawing import Look
    from chaoskit.films.core.stage import Script, Stage
    from chaoskit.films.forecast import Forecast as Scene

    data, prediction, residuals = chaoskit.plot(filmed).axes
    assert np.allclose(data.lines[0].get_ydata(), filmed.measured_theta1)
    assert sum(len(x.get_xdata()) for x in residuals.lines if x.get_marker() == "x") == 3
    assert prediction.lines[-1].get_xdata()[0] == filmed.attrs["horizon"]

    scene = Scene(Stage(320, 180), Script(filmed, Look(), 0.04))

    def tips(time):
        scene.show(time)
        return [np.array(rig._dots.get_offsets()[1]) for rig in scene._rigs]

    row = filmed.sel(time=filmed.attrs["forecast"]["time"] + 0.2, method="nearest")
    angles = np.array([row.measured_theta1, row.measured_theta2])
    tip = np.array([np.sin(angles), -np.cos(angles)]) @ [0.3, 0.22]
    measured, predicted = tips(0.2)
    assert measured == pytest.approx(tip, abs=1e-3)
    assert predicted == pytest.approx(tip, abs=0.02)
    assert max(math.dist(*tips(share * scene.last)) for share in (0.8, 0.9, 1)) > 0.05


def test_point_masses_are_called_wrong_for_rods(cli, filmed):
    reply = cli(f"fit {FILMED} --system double --free l1 --free l2 --free m2 --free damping")
    assert reply.code == 0
    assert "WRONG" in reply.out
    assert "model is wrong" in reply.err
    assert cli("info --json").json["rms"]["theta2"] > 8 * filmed.attrs["rms"]["theta2"]


@warnings_allowed
def test_masses_that_count_only_in_ratio_get_no_error():
    ds = chaoskit.fit(FILMED, system="compound", free=["m1", *RODS], t_max=5)
    found = ds.attrs["parameters"]
    assert ds.attrs["undetermined"] == [["m1", "m2", "damping"]]
    assert found["m1"]["error"] is found["m2"]["error"] is None
    assert found["m2"]["value"] / found["m1"]["value"] == pytest.approx(0.6, rel=0.01)
    assert_finds(ds, {"l1": 0.3}, 0.01)


@warnings_allowed
def test_the_scale_of_an_unmeasured_state_is_undetermined():
    times = np.arange(200) * 0.1
    system = flow({"x": 1, "y": 0}, x="a*y", y="-b*x - c*y") | {
        "parameters": dict.fromkeys("abc", 1)
    }
    x = solved(lambda _, s: (2 * s[1], -s[0] - 0.2 * s[1]), [1, 0], times)[0]
    ds = fitted({"t": times, "x": x + noise(0.01, 200)}, system, {"a": 1, "b": 1, "c": 0.5})
    assert ds.attrs["undetermined"] == [["a", "b"]]
    assert_finds(ds, {"c": 0.2}, 0.03)


@pytest.mark.parametrize("correlation", [0, 0.98])
def test_lorenz_comes_from_a_noisy_x_alone(correlation):
    times, x = lorenz()
    record = {"t": times, "x": x + noise(0.4, len(x), correlation=correlation)}
    ds = fitted(record, "lorenz", {"sigma": 5, "rho": 15, "beta": 1})
    assert_finds(ds, LORENZ, 0.1 if correlation else 0.02)
    exponent, error = ds.attrs["exponent"], ds.attrs["exponent_error"]
    assert abs(exponent - 0.906) < 2 * error < 0.45
    assert 1 < ds.attrs["horizon"] < 8


def test_data_with_no_noise_leave_the_integrators_error():
    times, x = (column[:200] for column in lorenz())
    assert_finds(fitted({"t": times, "x": x}, "lorenz", {"rho": 20}), {"rho": 28}, 1e-6)


def test_units_do_not_matter():
    times, x = lorenz()
    x = x[:400] + noise(0.4, 400)
    plain = fitted({"t": times[:400], "x": x}, "lorenz", {"rho": 20}).attrs
    equations = {
        "x": "1e7*(y/1e9 - x)",
        "y": "1e15*x*(rho/1e5 - z) - 1e6*y",
        "z": "1e15*x*y - 8e6/3*z",
    }
    system = flow({"x": 1e-9, "y": 1, "z": 1}, **equations) | {"parameters": {"rho": 1}}
    scaled = fitted({"t": times[:400] / 1e6, "x": x / 1e9}, system, {"rho": 20e5}).attrs
    for key, value in plain["parameters"]["rho"].items():
        assert scaled["parameters"]["rho"][key] == pytest.approx(1e5 * value, rel=0.01)
    assert scaled["exponent"] == pytest.approx(1e6 * plain["exponent"], rel=0.01)


def test_the_tip_alone_gives_a_pendulum(filmed):
    part = filmed.isel(time=slice(200))
    angles = np.array([part.theta1, part.theta2])
    tip = [0.3, 0.22] @ np.array([np.sin(angles), -np.cos(angles)])
    pixels = np.column_stack([part.time, 640 + 1000 * tip[0], 200 - 1000 * tip[1]]).round(2)
    pixels[:, 1:] = pixels[:, 1:].round()
    measured = {"t": "c1", "tip_x": "(c2 - 640)/1000", "tip_y": "(200 - c3)/1000"}
    guess = {"m2": 1, "l1": 0.25, "l2": 0.25, "damping": 0}
    assert_finds(fitted(pixels, "compound", guess, measured=measured), RODS, 0.02)


def test_a_drives_frequency_and_phase_are_found():
    times = np.arange(600) * 0.2

    def rates(t, state):
        return state[1], 1.2 * math.cos(2 / 3 * (t + 0.8)) - 0.5 * state[1] - math.sin(state[0])

    theta = solved(rates, [0.2, 0], times)[0] + noise(0.01, 600)
    record = {"t": times, "theta": np.angle(np.exp(1j * theta))}
    ds = fitted(record, "driven", {"drive": 1, "frequency": 0.6, "t": 0})
    assert_finds(ds, {"drive": 1.2, "frequency": 2 / 3, "t": 0.8}, 0.01)


@pytest.mark.parametrize(("first", "omega"), [(37, 1.0), (5000, 1.531)])
def test_a_drives_frequency_is_found_in_a_record_that_begins_late(first, omega):
    times = np.arange(600) * 0.1

    def rates(t, state):
        x, v = state
        return v, 0.5 * math.cos(omega * (first + t)) - 0.25 * v + x - x**3

    record = {"t": first + times, "x": solved(rates, [0.5, 0.1], times)[0] + noise(0.01, 600)}
    ds = fitted(record, "duffing", {"delta": 0.3, "gamma": 0.4, "omega": 1.2})
    assert_finds(ds, {"delta": 0.25, "gamma": 0.5, "omega": omega}, 0.02)


def test_a_short_record_is_held_to_one_motion_and_keeps_its_points():
    def rates(_, state, a=0.55, b=0.028, c=0.8, d=0.024):
        hare, lynx = state
        return [hare * (a - b * lynx), lynx * (d * hare - c)]

    def misses(unknowns):
        start, parameters = unknowns[:2], unknowns[2:]
        motion = solved(lambda t, state: rates(t, state, *parameters), start, years)
        return (motion - counts).ravel()

    years = np.arange(21.0)
    counts = solved(rates, [33, 6], years) + np.random.default_rng(27).normal(0, 2, (2, 21))
    best = least_squares(misses, [33, 6, 0.55, 0.028, 0.8, 0.024], x_scale="jac").x[2:]
    Path("hares.toml").write_text(
        "parameters = { a = 1, b = 0.05, c = 1, d = 0.05 }\nstart = { hare = 10, lynx = 10 }\n"
        'equations = { hare = "hare*(a - b*lynx)", lynx = "lynx*(d*hare - c)" }\n'
    )
    record = {"t": years, "hare": counts[0], "lynx": counts[1]}
    ds = chaoskit.fit(record, system="hares.toml", free=list("abcd"))
    assert ds.attrs["wild_points"] == 0
    assert_finds(ds, dict(zip("abcd", best, strict=True)), 0.02)


def test_a_bouncing_ball_gives_its_restitution():
    times = np.arange(180) / 60
    speed, landed, heights = 4.0, 0.0, []
    for time in times:
        if time > landed + 2 * speed / 9.81:
            landed += 2 * speed / 9.81
            speed *= 0.85
        heights.append((time - landed) * (speed - 9.81 / 2 * (time - landed)))
    record = {"t": times[5:], "y": (heights + noise(0.003, 180))[5:]}
    ds = fitted(record, ROOT / "examples" / "ball.toml", {"g": 6, "e": 0.5})
    assert_finds(ds, {"g": 9.81, "e": 0.85}, 0.005)


def iterates(step, start, count):
    values = [start]
    for _ in range(count - 1):
        values.append(step(values[-1]))
    return np.array(values)


def test_a_discrete_map_is_fitted_past_wild_points():
    x = iterates(lambda x: 3.9 * x * (1 - x), 0.3, 400)
    spoilt = x + noise(0.005, 400)
    spoilt[[30, 200]] += 0.4
    ds = fitted({"x": spoilt}, "logistic", {"r": 3})
    assert_finds(ds, {"r": 3.9}, 0.001)
    assert ds.attrs["wild_times"] == [30, 200]
    assert ds.attrs["exponent"] == pytest.approx(np.log(abs(3.9 - 7.8 * x)).mean(), abs=0.01)


def test_a_wrong_discrete_map_is_called_wrong():
    x = iterates(lambda x: 0.97 * math.sin(math.pi * x), 0.3, 400) + noise(0.002, 400)
    with pytest.warns(chaoskit.ChaoskitWarning, match="model is wrong"):
        fitted({"x": x}, "logistic", {"r": 3.5})


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_the_errors_are_as_large_as_the_misses(correlation):
    """benchmarks/fitting.py measures the coverage itself, on many more records."""
    times, x = (column[:300] for column in lorenz())
    misses = []
    for seed in range(8):
        record = {"t": times, "x": x + noise(0.3, 300, seed, correlation)}
        found = fitted(record, "lorenz", LORENZ).attrs["parameters"]
        misses += [(found[n]["value"] - value) / found[n]["error"] for n, value in LORENZ.items()]
    assert 0.55 < np.sqrt(np.mean(np.square(misses))) < 1.45


def test_a_fit_that_does_not_converge_exits_with_1(cli):
    np.savetxt("noise.csv", noise(1, 100))
    reply = cli("fit noise.csv --system lorenz --free rho --sample-dt 0.01 --measured x:c1")
    assert reply.code == 1
    assert "did not converge" in reply.err
    assert not Path("results").exists()


def test_a_range_that_holds_the_fit_back_is_named():
    x = iterates(lambda x: 3.9 * x * (1 - x), 0.3, 100) + noise(0.02, 100)
    with pytest.warns(chaoskit.ChaoskitWarning, match="r is held at 3.88"):
        ds = chaoskit.fit({"x": x}, system="logistic", free={"r": (3, 3.88)})
    assert ds.attrs["parameters"]["r"]["value"] == 3.88


def test_a_prediction_that_outlasts_the_data_counts_only_while_it_lasts():
    def forecast(length, last_error):
        return Forecast(0, [], [], np.array([0, length]), np.array([0, last_error]))

    short, long = forecast(1, 0.1), forecast(9, 0.1)
    assert horizon_of([short, short, short, forecast(4, 0.5), long]) == (2, False)
    assert horizon_of([forecast(4, 0.5), long, long]) == (9, True)


def test_a_value_is_printed_to_its_errors_second_digit():
    assert plus_or_minus(68.83812, 0.0581) == "68.838 ± 0.058"
    assert plus_or_minus(-1234.5, 120) == "-1.23e+03 ± 1.2e+02"
