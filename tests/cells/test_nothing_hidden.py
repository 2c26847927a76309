"""No undefined value, stop or tiny swing goes unseen, and no advice is given that cannot help."""

import math

import numpy as np
import pytest
from helpers import flow, last, warnings_allowed
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit import ChaoskitWarning

OSCILLATOR = flow({"x": 1, "v": 0}, x="v", v="-x")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("max(sqrt(y), 0.5)", "root"),
        ("min(0.5, y^0.3)", "power"),
        ("clip(log(y), -3, 0)", "logarithm"),
        ("where(sqrt(y) > 0.5, 1, 2)", "root"),
        ("sqrt(y) < 0.5 and x > -1", "root"),
        ("2 + floor(sqrt(y))", "root"),
        ("where(max(y, 0)/(2*max(y, 0)) > 0.2, 1, 2)", "0/0"),
        ("sign(asin(1 - y) - 1)", "inverse sine"),
    ],
)
def test_a_switch_does_not_hide_a_value_that_is_undefined(formula, cause):
    with pytest.warns(ChaoskitWarning, match=f"at t = 1: the equation for x .*{cause}"):
        ds = chaoskit.sweep(system=flow({"x": 0, "y": 1}, x=formula, y="-1"), t_max=3)
    assert np.isnan(ds.final_x)


@pytest.mark.parametrize(
    ("formula", "end"),
    [
        ("where(y > 0, max(sqrt(y), 0.5), 0)", 17 / 24),
        ("y > 0 and sqrt(y) > 0.5", 0.75),
        ("y <= 0 or sqrt(y) > 0.5", 2.75),
    ],
)
def test_a_value_that_is_not_needed_may_be_undefined(formula, end):
    ds = chaoskit.sweep(system=flow({"x": 0, "y": 1}, x=formula, y="-1"), t_max=3)
    assert float(ds.final_x) == pytest.approx(end, abs=1e-7)


@pytest.mark.slow
def test_nor_does_a_discrete_map_or_an_observable_hide_one():
    system = {"start": {"x": 0, "y": 2.5}, "next": {"x": "x + (sqrt(y) > 1)", "y": "y - 1"}}
    with pytest.warns(ChaoskitWarning, match="root"):
        chaoskit.sweep(system=system, t_max=9)
    with pytest.warns(ChaoskitWarning):
        ds = chaoskit.sweep(system=OSCILLATOR, observe={"a": "integral(max(sqrt(x), 0.5))"})
    assert np.isnan(ds.a)
    with pytest.warns(ChaoskitWarning, match="no finite value"):
        ds = chaoskit.sweep(system=OSCILLATOR, observe={"a": "crossings(sqrt(x) - 0.5)"})
    assert np.isnan(ds.a)


@pytest.mark.parametrize(
    ("condition", "time"),
    [
        ("sign(x) == 0", math.pi / 2),
        ("heaviside(x - 0.5) == 0.5", math.pi / 3),
        ("abs(sign(x)) < 0.5", math.pi / 2),
        ("sign(x) == 0 and v > 0", 3 * math.pi / 2),
        ("abs(x) == 0", math.pi / 2),
        ("x^2 <= 0", math.pi / 2),
        ("sqrt(x) == 0", math.pi / 2),
        ("log(x) > 1", math.inf),
        ("sign(x) == 0.5", math.inf),
    ],
)
def test_a_condition_that_holds_for_an_instant_stops_the_motion(condition, time):
    ds = chaoskit.sweep(system=OSCILLATOR, until={"z": condition})
    assert float(ds.stop_time) == pytest.approx(time, abs=1e-7)


@pytest.mark.slow
def test_to_reach_zero_is_not_to_cross_it():
    counts = {"max(x, 0)": 0, "min(x, 0)": 0, "x + abs(x)": 0, "sign(x)": 3, "abs(x) - 0.5": 6}
    counts |= {"x - clip(x, -0.5, 0.5)": 3, "floor(abs(x)*1.5)": 0}
    observe = {f"n{i}": f"crossings({formula})" for i, formula in enumerate(counts)}
    ds = chaoskit.sweep(system=OSCILLATOR, observe=observe)
    assert [float(ds[name]) for name in observe] == list(counts.values())


def test_an_impact_that_jumps_over_zero_does_not_cross_it():
    saw = flow({"x": 0.1}, x="1")
    saw["events"] = [{"guard": "x - 1", "direction": "up", "reset": {"x": "0"}}]
    observe = {"plain": "crossings(x - 0.5)", "bent": "crossings(abs(x) - 0.5)"}
    ds = chaoskit.sweep(system=saw, observe=observe, t_max=4)
    assert float(ds.plain) == float(ds.bent) == 4


@pytest.mark.slow
@pytest.mark.parametrize("size", [1e-7, 1e-12, 1e-100])
@pytest.mark.parametrize("system", ["double", "compound"])
def test_a_tiny_swing_is_a_small_one_scaled(system, size):
    def end(angle):
        ds = chaoskit.simulate(system=system, set={"theta1": angle, "theta2": 0})
        assert ds.attrs["trusted_until"] == 20
        return np.array(last(ds)) / angle

    assert end(size) == pytest.approx(end(1e-6), abs=1e-8)


def test_a_tiny_drive_moves_a_pendulum_from_rest():
    ds = chaoskit.simulate(system="driven", set={"theta": 0, "drive": 1e-15})

    def linear(t, y):
        return y[1], math.cos(2 * t / 3) - 0.5 * y[1] - y[0]

    truth = solve_ivp(linear, (0, 20), [0, 0], "DOP853", rtol=1e-12, atol=1e-12).y[:, -1]
    assert np.array(last(ds)) / 1e-15 == pytest.approx(truth, abs=1e-8)


@warnings_allowed
def test_a_tiny_swing_with_coarse_steps_is_not_trusted():
    ds = chaoskit.simulate(set={"theta1": 1e-12, "theta2": 0}, dt=0.2)
    assert ds.attrs["trusted_until"] < 5


@pytest.mark.slow
@pytest.mark.parametrize("growth", ["rate/2", "20*sqrt(rate)"])
def test_more_steps_are_not_advised_for_a_motion_that_spins_up(growth):
    system = flow({"a": 1, "b": 0, "rate": 2}, a="rate*b", b="-rate*a", rate=growth)
    with pytest.warns(ChaoskitWarning, match="rate grows without bound") as caught:
        chaoskit.sweep(system=system, t_max=100, max_steps=100_000)
    assert "--max-steps" not in str(caught[0].message)
