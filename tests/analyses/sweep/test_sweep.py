"""Formulas and stops, against closed forms, scipy and the reference's escape map."""

import math
import shlex

import numpy as np
import pytest
from helpers import ROOT, flow, reference, textbook_energy, warnings_allowed
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit.cells import survival
from chaoskit.cells.planning import plan

SPRING = flow({"x": 0, "v": 1}, x="v", v="-x")  # x = sin t
BALL = ROOT / "examples/ball.toml"
OUTSIDE = "x^2 + y^2 > 4"
EXITS = {"up": f"{OUTSIDE} and y > 0", "left": f"{OUTSIDE} and x < 0", "right": OUTSIDE}


def seen(formula, system=SPRING, t_max=10, **options):
    return float(chaoskit.sweep(system=system, observe={"a": formula}, t_max=t_max, **options).a)


def stop(*conditions, system=SPRING, t_max=10, **options):
    ds = chaoskit.sweep(system=system, until=conditions, t_max=t_max, **options)
    return float(ds.stop_time), int(ds.outcome)


@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        ("x", math.sin(10)),
        ("maximum(x) - minimum(x)", 2),
        ("maximum(x*v)", 0.5),
        ("maximum(x, v)", math.sin(10)),
        ("minimum(abs(x - 0.3))", 0),
        ("maximum(mod(t, 3))", 3),
        ("maximum(sin(40*t)*exp(-(t - 2*pi - pi/80)^2))", 1),
        ("maximum(x^2 + v^2)", 1),
        ("mean(x^2)", 0.5 - math.sin(20) / 40),
        ("integral(abs(x))", 7 - math.cos(10 - 3 * math.pi)),
        ("mean(x > 0)", 2 * math.pi / 10),
        ("integral(exp(-((t - 4)/0.001)^2))*1000", math.sqrt(math.pi)),
        ("crossings(x)", 3),
        ("crossings(x - 0.9999999)", 4),
        ("crossings(sin(50*t))", 159),
    ],
)
def test_a_formula_has_its_closed_form(formula, truth):
    assert seen(formula) == pytest.approx(truth, abs=1e-8)


@pytest.mark.parametrize("method", [{}, {"dt": 0.01}])
def test_reductions_leave_the_transient_out(method):
    formulas = {"top": "maximum(x)", "avg": "mean(v)", "zeros": "crossings(v)", "end": "t"}
    ds = chaoskit.sweep(system=SPRING, observe=formulas, transient=2.005, t_max=4, **method)
    found = [float(ds[name]) for name in formulas]
    truth = [math.sin(2.005), (math.sin(6.005) - math.sin(2.005)) / 4, 1, 6.005]
    assert found == pytest.approx(truth, abs=1e-8)


@pytest.mark.parametrize(
    ("conditions", "time", "outcome"),
    [
        (["x > 0.5"], math.pi / 6, 1),
        (["x > 1 - 1e-7"], math.asin(1 - 1e-7), 1),
        (["x > 1 + 1e-7"], math.inf, 0),
        (["abs(x + 0.5) < 1e-6"], math.pi + math.asin(0.5 - 1e-6), 1),
        (["x > 0.5 and v < 0"], math.pi / 2, 1),
        (["not (x > -0.5 or v < 0)"], 1.5 * math.pi, 1),
        (["x == -0.5"], 7 * math.pi / 6, 1),
        (["floor(t) >= 3"], 3, 1),
        (["t > 2 and mod(t, 1) < 1e-5"], 2, 1),
        (["x > 0 and x < 0"], math.inf, 0),
        (["t > 9", "x > 0.5"], math.pi / 6, 2),
        (["2*x > 1", "x^3 > 0.125"], math.pi / 6, 1),
        (["x^3 > 0.125", "2*x > 1"], math.pi / 6, 1),
        (["x < 0", "v > 0"], 0, 2),
        (["x > 0"], 0, 1),
        (["x <= 0"], 0, 1),
        (["x < 0"], math.pi, 1),
    ],
)
def test_it_stops_at_the_first_instant(conditions, time, outcome):
    found = stop(*conditions, tol=1e-12)
    assert found == (pytest.approx(time, abs=1e-7 * bool(time)), outcome)


def test_random_windows_are_met_when_they_should_be():
    system = SPRING | {"parameters": {"low": 0, "high": 1}}
    solve = plan("sweep", system=system, until="low < x < high and v < 0").solve

    @given(st.floats(-0.99, 0.98), st.floats(1e-9, 0.01))
    def check(low, width):
        found = solve({"x": np.zeros(1), "v": np.ones(1), "low": low, "high": low + width})
        assert found["stop_time"][0] == pytest.approx(math.pi - math.asin(low + width), abs=1e-7)

    check()


def test_cells_that_stop_at_once_lie_among_the_others():
    ds = chaoskit.sweep(
        system=flow({"x": 0}, x="1"),
        x="x=-1,0.5,2,-20",
        until="x > 0",
        observe={"end": "x", "avg": "mean(x)"},
    )
    np.testing.assert_allclose(ds.stop_time, [math.inf, 1, 0, 0])
    np.testing.assert_allclose(ds.end, [-10, 0, 0.5, 2], atol=1e-12)
    np.testing.assert_allclose(ds.avg, [-15, -0.5, 0.5, 2])
    assert ds.outcome.values.tolist() == [0, 1, 1, 1]


def test_a_stop_in_the_transient_leaves_no_value():
    with pytest.warns(chaoskit.ChaoskitWarning, match="stopped in its transient"):
        assert math.isnan(seen("maximum(x)", until="x > 0.5", transient=1))


@pytest.mark.slow
def test_a_bounce_is_an_extreme_and_can_meet_a_condition():
    ball = flow({"y": 1, "v": 0}, y="v", v="-2") | {
        "events": {"guard": "y", "reset": {"v": "-v/2"}}
    }
    formula = "maximum(v) + 10*minimum(v) + 100*maximum(y*(t > 1))"
    assert seen(formula, ball, 1.9) == pytest.approx(1 - 20 + 25)
    assert stop("v > 0.5", system=ball) == (pytest.approx(1), 1)


def test_a_systems_own_stop_is_an_outcome():
    system = SPRING | {"events": {"guard": "x + 0.5", "stop": True}}
    ds = chaoskit.sweep(system=system, x="v=0.1,1,3", until={"high": "x > 2"})
    assert ds.outcome.attrs["flag_meanings"] == "none high event1"
    assert ds.outcome.values.tolist() == [0, 2, 1]
    np.testing.assert_allclose(ds.stop_time, [math.inf, 7 * math.pi / 6, math.asin(2 / 3)])


@pytest.mark.slow
def test_backward_undoes_a_driven_motion():
    states = {"a": "x", "b": "v", "when": "t", "early": "minimum(t)"}
    ds = chaoskit.sweep(system="duffing", observe=states, backward=True, t_max=3)

    def rates(t, y):
        return y[1], 0.5 * math.cos(1.2 * t) - 0.3 * y[1] + y[0] - y[0] ** 3

    truth = solve_ivp(rates, (0, -3), [1, 0], "DOP853", rtol=1e-12, atol=1e-12).y[:, -1]
    assert [float(ds[name]) for name in states] == pytest.approx([*truth, -3, -3], abs=1e-7)
    assert stop("x < -0.5", backward=True) == (pytest.approx(math.pi / 6), 1)
    with pytest.raises(chaoskit.InputError, match="cannot undo"):
        chaoskit.sweep(system=BALL, backward=True)


@pytest.mark.slow
def test_formulas_know_the_energy_the_momenta_and_the_tip():
    names = "theta1", "theta2", "omega1", "omega2", "energy", "p2", "tip_y"
    ds = chaoskit.sweep(grid=3, t_max=1, observe=names)
    a, b, c, d, energy, p2, tip = (ds[f"final_{name}"].values for name in names)
    np.testing.assert_allclose(energy, textbook_energy(a, b, c, d), atol=1e-12)
    np.testing.assert_allclose(p2, d + c * np.cos(a - b), atol=1e-12)
    np.testing.assert_allclose(tip, -np.cos(a) - np.cos(b), atol=1e-12)


@pytest.mark.slow
def test_a_flip_is_a_stop():
    flips, stops = chaoskit.fliptime(grid=16), chaoskit.sweep(grid=16, until="abs(theta2) > pi")
    np.testing.assert_allclose(stops.stop_time, flips.flip_time, atol=1e-10)


@pytest.mark.slow
@warnings_allowed
def test_the_escape_map_is_the_references():
    truth = reference("dynamics")["escape"]
    ds = chaoskit.sweep(
        system="henon-heiles",
        set={"energy": 0.25},
        x=("y", *truth["y_range"]),
        y=("y_dot", *truth["vy_range"]),
        grid=24,
        t_max=200,
        until=EXITS,
    )
    exits, times = (np.array(truth[key], dtype=float) for key in ("exits", "times"))
    sure = np.isfinite(exits)
    sure[tuple(np.transpose(truth["delicate"]))] = False
    np.testing.assert_array_equal(np.where(ds.status == 4, -1.0, ds.outcome)[sure], exits[sure])
    np.testing.assert_allclose(ds.stop_time.values[sure], times[sure], atol=1e-3)


@pytest.mark.slow
def test_a_coarse_run_is_warned_of():
    with pytest.warns(chaoskit.ChaoskitWarning, match="--dt 0.1 is far too large"):
        ds = chaoskit.sweep(grid=8, dt=0.1, t_max=4, observe="maximum(omega2)")
    assert ds.attrs["converged_fraction"] < 0.8


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("--observe", "a: 2*thetta1", "--observe a, at character 3"),
        ("--observe", "a: mean(maximum(theta1))", "cannot hold another"),
        ("--observe", "a: mean(theta1, 2)", "mean takes 1"),
        ("--observe", "a: avg(theta1)", "Unknown function 'avg'"),
        ("--observe", "a: crossings(theta1 > 1)", "counts zeros"),
        ("--observe", "theta1: theta1", "has a theta1 already"),
        ("--observe", "status: theta1", "has a status already"),
        ("--observe", "../a: theta1", "is no name"),
        ("--observe", "a:", "not the end"),
        ("--until", "a: theta1", "must be a condition"),
        ("--until", "a: maximum(theta1) > 1", "only for --observe"),
        ("--until", "a: theta1 = 1", "write '=='"),
        ("--until", "none: theta1 > 1", "has a meaning already"),
    ],
)
def test_a_bad_formula_is_refused_before_anything_is_written(cli, tmp_path, option, text, message):
    reply = cli("sweep", option, text)
    assert reply.code == 2
    assert message in reply.err
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_an_integrand_that_starts_as_two_terms_cancel_is_no_obstacle():
    arms_level = {"x": "theta1=-pi:0", "y": "theta2=0:pi", "grid": 1, "t_max": 1}
    usual, tight = (
        chaoskit.sweep(**arms_level, observe={"a": "integral(tip_x)"}, tol=tol)
        for tol in (1e-9, 1e-13)
    )
    assert tight.a.item() == pytest.approx(usual.a.item(), rel=1e-6)


@pytest.mark.slow
def test_the_stored_command_is_the_same_run(cli):
    ds = chaoskit.sweep(grid=2, t_max=1, observe={"a": "mean(tip_x)"}, until={"b": "t > 0.5"})
    first, *words = shlex.split(ds.attrs["command"])[1:]
    assert chaoskit.open(cli(f"{first} --json", *words).json["store"]).equals(ds)


def test_the_escape_rate_of_a_linear_repeller_is_its_rate():
    system = flow({"x": 0}, x="0.7*x")
    ds = chaoskit.sweep(system=system, random=4000, box="x=-0.3:1", until="x > 1", t_max=8)
    rate, error = ds.attrs["escape_rate"], ds.attrs["escape_rate_error"]
    assert abs(rate - 0.7) < 3 * error < 0.2
    assert ds.attrs["is_exponential"]
    (ax,) = chaoskit.plot(ds, view="survival").axes
    times, left = ax.lines[0].get_data()
    assert np.interp(2, times, left) == pytest.approx(float((ds.stop_time > 2).mean()), abs=0.002)
    assert f"{rate:.3g}" in ax.get_legend().get_texts()[1].get_text()


def test_the_escape_rates_error_is_honest_and_a_power_law_is_named():
    rng, scores = np.random.default_rng(0), []
    for _ in range(100):
        times = 3 + rng.exponential(1 / 2e-3, 2000)
        decay = survival.Survival(survival.histogram(times, 1e4), 1e4).decay
        scores.append((decay.rate - 2e-3) / decay.error)
    assert 0.4 < np.sqrt(np.mean(np.square(scores))) < 1.1
    sticky = survival.histogram(rng.pareto(1.5, 10**5), 1e4)
    assert not survival.Survival(sticky, 1e4).decay.is_exponential


@pytest.mark.slow
def test_a_map_of_split_times_agrees_with_single_pairs():
    ds = chaoskit.diverge(x="theta1=2,2.2", y="theta2=0.1,2.6", offset=1e-4, t_max=12)
    for theta2 in ds.theta2.values:
        line = chaoskit.diverge(x="theta1=2,2.2", set={"theta2": theta2}, offset=1e-4, t_max=12)
        sampled = line.split_time.values[:, 0]
        np.testing.assert_allclose(ds.split_time.sel(theta2=theta2), sampled - 0.005, atol=0.0051)
    assert np.isfinite(ds.split_time).any()
    with pytest.raises(chaoskit.InputError, match="one --offset"):
        chaoskit.diverge(grid="4x4", offset=[1e-3, 1e-4])


RUBBING = flow({"x": 1, "v": 0}, x="v", v="-x - 0.15*sign(v)")  # three half swings, then it sticks


@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        ("integral(v > 0)", math.pi),
        ("integral(v == 0)", 20 - 3 * math.pi),
        ("integral(sign(v))", -math.pi),
        ("crossings(v)", 2),
        ("crossings(v) + 10*crossings(x)", 32),
    ],
)
def test_a_motion_that_sticks_is_on_neither_side(formula, truth):
    assert seen(formula, RUBBING, t_max=20) == pytest.approx(truth, abs=1e-6)


@pytest.mark.slow
def test_to_come_to_rest_on_a_surface_is_not_to_pass_it():
    assert stop("v > 0", system=RUBBING)[0] == pytest.approx(math.pi)
    assert stop("v > 0 and t > 7", system=RUBBING, t_max=20)[0] == math.inf
    assert stop("v == 0 and t > 7", system=RUBBING)[0] == pytest.approx(3 * math.pi)
    assert stop("v < 0", system=RUBBING)[0] == 0
    assert stop("v < 0", system=RUBBING, set={"x": 0.1})[0] == math.inf


@pytest.mark.parametrize(
    ("condition", "truth"),
    [
        ("mod(t, 2) == 0 and t > 1", 2),
        ("frac(t) == 0 and t > 0.5", 1),
        ("log(-x - 0.5) < 0", 7 * math.pi / 6),
        ("1/v > 1e6", math.acos(1e-6)),
        ("tan(t) > 1e4", math.atan(1e4)),
    ],
)
def test_a_stop_at_a_jump_a_pole_or_the_edge_of_a_domain(condition, truth):
    assert stop(condition)[0] == pytest.approx(truth, abs=1e-7)


def test_a_stop_at_the_edge_of_a_domain_is_met_however_near_it_is_located():
    ds = chaoskit.sweep(system=SPRING, until="log(-x - 0.5) < 0", t_max=10, x="v=0.7:1", grid=500)
    np.testing.assert_allclose(ds.stop_time, np.pi + np.arcsin(0.5 / ds.v), atol=1e-7)


@pytest.mark.slow
def test_a_root_of_a_kink_has_extremes():
    assert seen("maximum(abs(x)^1.5)") == pytest.approx(1)
    assert seen("minimum(sqrt(abs(v)))") == pytest.approx(0, abs=1e-6)


@pytest.mark.slow
def test_the_range_of_what_is_conserved_is_converged():
    ds = chaoskit.sweep(grid=4, t_max=2, observe={"a": "maximum(energy) - minimum(energy)"})
    assert ds.attrs["converged_fraction"] == 1


@pytest.mark.slow
def test_twins_do_not_part_in_the_moment_between_their_strikes():
    options = {"system": BALL, "x": "y=1,2", "y": "v=0,1", "offset": 1e-3, "set": {"e": 1}}
    assert np.isinf(chaoskit.diverge(**options, t_max=3).split_time).all()
    # Each bounce adds the same lag, until the velocities differ by the threshold.
    lag, fall = 0.1 / 9.81, math.sqrt(2 / 9.81)
    split = chaoskit.diverge(**options, t_max=30).split_time.sel(y=1, v=0)
    assert 0.5 * lag / 5e-4 < split < lag / 5e-4 + 2 * fall


@pytest.mark.slow
@warnings_allowed
def test_formulas_follow_a_walker_down_its_ramp():
    walker = {"system": "walker", "set": {"theta1": 0.2, "omega1": -0.27, "theta2": -0.4}}
    cells = {"x": "gamma=0.01,0.011", "y": "m=0.5,0.51", "t_max": 12}
    hip = chaoskit.simulate(**walker, t_max=12).hip_x[0]
    ds = chaoskit.sweep(**walker, **cells, observe="tip_x")
    assert float(ds.final_tip_x[0, 0]) == pytest.approx(float(hip[-1]), abs=1e-6) and hip[-1] > 1
    ds = chaoskit.sweep(**walker, **cells, until="tip_x > 1")
    assert float(ds.stop_time[0, 0]) == pytest.approx(np.interp(1, hip, hip.time), abs=1e-3)
    twins = chaoskit.diverge(**walker, **cells, offset=1e-9)
    assert np.isinf(twins.split_time[0, 0])
