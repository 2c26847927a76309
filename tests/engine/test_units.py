"""Units, the order of the states and a state at rest change no answer and no verdict."""

import math

import numpy as np
import pytest
from helpers import flow, last
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit import ChaoskitWarning

pytestmark = pytest.mark.slow

# Lorenz's system, with x in units of a, y of b and z of c, and the time in units of s.
LORENZ = flow(
    {"x": 1, "y": 1, "z": 1},
    x="10*(y/b - x/a)*a/s",
    y="(x/a*(rho - z/c) - y/b)*b/s",
    z="(x/a*y/b - 8/3*z/c)*c/s",
) | {"parameters": {"a": 1, "b": 1, "c": 1, "s": 1, "rho": 28}}
SIR = flow({"S": 0.99, "I": 0.01}, S="mu - 0.6*S*I - mu*S", I="0.6*S*I - (0.2 + mu)*I") | {
    "parameters": {"mu": 4e-5}
}

units = st.floats(-15, 15).map(lambda decades: 10**decades)
few = settings(max_examples=8)


def in_units(a, b, c, s, **more):
    return {"a": a, "b": b, "c": c, "s": s, "x": a, "y": b, "z": c, **more}


@pytest.fixture(scope="module")
def lorenz():
    def rates(_, u):
        return [10 * (u[1] - u[0]), u[0] * (28 - u[2]) - u[1], u[0] * u[1] - 8 / 3 * u[2]]

    return solve_ivp(rates, (0, 10), [1, 1, 1], "DOP853", rtol=1e-13, atol=1e-13).y[:, -1]


@few
@given(units, units, units, units)
def test_a_trajectory_and_its_trust(lorenz, a, b, c, s):
    ds = chaoskit.simulate(system=LORENZ, set=in_units(a, b, c, s), t_max=60 * s, sample_dt=s / 4)
    at_ten = [float(ds[name][0, 40]) for name in "xyz"]
    np.testing.assert_allclose(np.divide(at_ten, [a, b, c]), lorenz, atol=1e-8)
    assert 25 < ds.attrs["trusted_until"] / s < 45


@few
@given(units, units, units, units, st.sampled_from([28, 350]))
def test_exponents_and_verdicts(a, b, c, s, rho):
    ds = chaoskit.lyapunov(system=LORENZ, set=in_units(a, b, c, s, rho=rho), t_max=1000 * s)
    exponents = ds.exponents.values * s
    assert exponents.sum() == pytest.approx(-41 / 3, abs=1e-3)
    assert exponents[0] == pytest.approx(0.9056 if rho == 28 else 0, abs=0.03)
    assert ds.attrs["verdict"] == ("chaotic" if rho == 28 else "regular")


@settings(max_examples=4)
@given(units, units, units, units)
def test_verdicts_in_a_map(a, b, c, s):
    ds = chaoskit.lyapunov(
        system=LORENZ, set=in_units(a, b, c, s), x=("rho", [10, 28]), t_max=5 * s, classify=True
    )
    assert list(ds.verdict.values) == [1, 2]
    assert ds.attrs["settings"]["classify_time"] / s == pytest.approx(14_000, rel=0.25)


@settings(max_examples=4)
@given(st.permutations("xyzw"))
def test_the_order_of_the_states_and_one_at_rest(lorenz, order):
    equations = LORENZ["equations"] | {"w": "0"}
    system = LORENZ | {"start": LORENZ["start"] | {"w": 1e9}}
    system["equations"] = {name: equations[name] for name in order}
    ds = chaoskit.simulate(system=system, t_max=10)
    np.testing.assert_allclose([float(ds[name][0, -1]) for name in "xyz"], lorenz, atol=1e-8)
    assert ds.attrs["trusted_until"] == 10
    summary = chaoskit.lyapunov(system=system, count=1).attrs
    assert (summary["exponents"], summary["verdict"]) == ([pytest.approx(0.9, abs=0.04)], "chaotic")


def test_a_finite_time_rate_keeps_the_norm_of_the_states_as_given():
    system = flow({"x": 1e-9, "v": 0}, x="1e-9*v", v="-1e9*x")
    ds = chaoskit.lyapunov(system=system, x=("v", [0, 1]), t_max=1)
    turn = np.array([[math.cos(1), 1e-9 * math.sin(1)], [-1e9 * math.sin(1), math.cos(1)]])
    truth = math.log(np.linalg.norm(turn @ ds.attrs["start_vector"]))
    np.testing.assert_allclose(ds.exponent, truth, rtol=1e-6)


def test_nanometres_and_femtometres():
    duffing = flow({"x": 1e-9, "v": 0}, x="v", v="x - x^3/1e-18 - 0.3*v + 0.5e-9*cos(1.2*t)")
    ends = last(chaoskit.simulate(system=duffing, t_max=50))
    assert ends == pytest.approx([1.066013e-9, 1.72781e-10], rel=1e-6, abs=0)
    ds = chaoskit.simulate(system=flow({"x": 1e-15, "v": 0}, x="v", v="-x"))
    assert last(ds)[0] == pytest.approx(1e-15 * math.cos(20), rel=1e-9, abs=0)


def test_twins_may_be_a_millionth_of_a_femtometre_apart():
    small, usual = (
        chaoskit.diverge(system=LORENZ, set=in_units(u, u, u, 1), offset=1e-6 * u, threshold=u)
        for u in (1e-15, 1)
    )
    np.testing.assert_allclose(small.phase_distance * 1e15, usual.phase_distance, rtol=1e-3)


def test_a_state_that_sinks_comes_back_on_time():
    ds = chaoskit.simulate(system=SIR, t_max=30000, sample_dt=1)
    assert ds.I.min() > 0
    assert float(ds.I[0, 1000:].idxmax()) == 18396
    assert ds.attrs["trusted_until"] == 30000


def test_two_states_that_sink_together_come_back_on_time():
    # The radius is exp(t²/200 - t), which is 2e-22 at its least.
    system = flow({"x": 1, "y": 0}, x="(t/100 - 1)*x - y", y="(t/100 - 1)*y + x")
    ends = last(chaoskit.simulate(system=system, t_max=200))
    assert ends == pytest.approx([math.cos(200), math.sin(200)], abs=1e-8)


def test_a_state_that_sinks_out_of_float64_is_warned_of_only_if_it_can_come_back():
    with pytest.warns(ChaoskitWarning, match="I sank below the smallest float"):
        ds = chaoskit.simulate(system=SIR, set={"mu": 3e-5}, t_max=40000, sample_dt=1)
    assert ds.attrs["trusted_until"] < 15000
    ds = chaoskit.simulate(system=flow({"x": 1}, x="-x"), t_max=1000, sample_dt=1)
    assert ds.attrs["trusted_until"] == 1000


@pytest.mark.parametrize(
    "system",
    [
        flow({"x": 1, "v": 0, "z": 0}, x="v", v="-v - (1 - exp(-x))*exp(-x)", z="x - z"),
        flow({"x": 0, "v": 0}, x="v", v="sin(t)^2 + cos(t)^2 - 1"),
        flow({"x": 0.1, "v": 0}, x="v", v="0.3 - 3*x"),
    ],
    ids=["settling", "nothing but rounding", "a balance"],
)
def test_a_state_at_its_rounding_neither_stalls_nor_spoils_trust(system):
    ds = chaoskit.simulate(system=system, t_max=300, sample_dt=1, max_steps=30_000)
    assert ds.attrs["trusted_until"] == 300


def test_trust_ends_before_a_state_that_sank_to_its_rounding_comes_back_wrong():
    system = flow({"x": 2, "y": 0}, x="(t/20 - 3)*(x - 1) - y", y="x - 1 + (t/20 - 3)*y")
    ds = chaoskit.simulate(system=system, t_max=120)
    trusted = ds.sel(time=slice(ds.attrs["trusted_until"]))
    t = trusted.time
    np.testing.assert_allclose(trusted.x[0], 1 + np.exp(t**2 / 40 - 3 * t) * np.cos(t), atol=1e-3)
    assert t[-1] > 60


def test_and_before_a_difference_does():
    system = flow(
        {"x": 1, "y": 0}, x="(t/10 - 3)*(x - y)/2 + cos(t)", y="(t/10 - 3)*(y - x)/2 + cos(t)"
    )
    ds = chaoskit.simulate(system=system, t_max=60)
    assert 30 < (until := ds.attrs["trusted_until"]) < 60
    assert math.exp(until**2 / 20 - 3 * until) < 1e-3


def test_the_exponent_of_twins_knows_no_origin_and_no_state_at_rest():
    shifted = {name: text.replace("x", "(x - 1000)") for name, text in LORENZ["equations"].items()}
    others = LORENZ | flow({"x": 1001, "y": 1, "z": 1, "w": 1e6}, **shifted, w="0")
    usual, other = (chaoskit.diverge(system=s, t_max=100).exponent.item() for s in (LORENZ, others))
    assert usual == pytest.approx(0.9, abs=0.1)
    assert other == pytest.approx(usual, abs=0.01)


@pytest.mark.parametrize("unit", [1e-15, 0.01, 3e16])
def test_random_starts_fill_a_well_of_any_size(unit):
    well = f"(x_dot^2 + y_dot^2 - x^2 - 4*y^2)/2 + x/{1 / unit}"
    system = {"lagrangian": well, "start": {"x": 2 * unit, "y": 0}}
    ds = chaoskit.simulate(system=system, random=400, t_max=0.01)
    x, y = ds.start_x / unit - 1, 2 * ds.start_y / unit  # uniform in the unit disc
    assert [float((x**2).mean()), float((y**2).mean())] == pytest.approx([0.25, 0.25], abs=0.04)
