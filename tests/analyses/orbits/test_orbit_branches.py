"""Orbits that are hard to get right, and the bifurcations along their branches."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import flow
from scipy.integrate import solve_ivp
from scipy.special import expit, mathieu_a, mathieu_b

import chaoskit
from chaoskit.analyses.orbits import floquet
from chaoskit.analyses.orbits.segments import Segments
from chaoskit.numerals import known_digits

pytestmark = pytest.mark.slow


MATHIEU = flow({"x": 0, "v": 0}, x="v", v="-(a - 2*q*cos(2*t))*x")
MATHIEU["parameters"] = {"a": 1, "q": 0.2}


def having(system, **parameters):
    return system | {"parameters": parameters}


def predator_and_prey(capacity):
    eaten = "2.5*prey*hunter/(1 + prey)"
    rates = {"prey": f"0.8*prey*(1 - prey/K) - {eaten}", "hunter": f"{eaten}/2 - 0.4*hunter"}
    return having(flow({"prey": 5, "hunter": 2}, **rates), K=capacity)


def assert_bifurcations(ds, expected, within):
    """Each lies within its own error of the truth, and that error is small."""
    found = sorted(ds.attrs["bifurcations"], key=lambda own: own["value"])
    assert [own["kind"] for own in found] == [kind for kind, _ in expected]
    for own, (_, value) in zip(found, expected, strict=True):
        assert abs(own["value"] - value) <= own["error"] < within


def test_a_saddle_loop_ends_a_branch():
    system = having(flow({"x": 1.2, "y": 0}, x="y", y="x*(1 - x) + (mu + x)*y"), mu=-0.92)
    ds = chaoskit.orbit(system=system, x="mu=-1.1:-0.7", grid=16)
    hopf, loop = ds.attrs["bifurcations"]
    assert (hopf["kind"], hopf["value"]) == ("Hopf", pytest.approx(-1, abs=1e-11))
    assert (loop["kind"], loop["value"]) == ("homoclinic", pytest.approx(-0.8645452, abs=1e-7))
    assert (loop["period"], loop["point"]) == (None, pytest.approx({"x": 0, "y": 0}, abs=1e-12))
    assert (ds.stability == 1).all()


@pytest.mark.parametrize(
    ("force", "potential", "rest", "saddle"),
    [("-x + x^2", "x^2/2 - x^3/3", 0, 1 / 6), ("-x + x^3", "x^2/2 - x^4/4", 0, 1 / 4)],
    ids=["one saddle", "two saddles"],
)
def test_a_cycle_on_a_level_of_energy_ends_at_the_saddles_level(force, potential, rest, saddle):
    system = flow({"x": 0.4, "y": 0}, x="y", y=f"{force} - y*(y^2/2 + {potential} - c)")
    ds = chaoskit.orbit(system=having(system, c=0.1), x="c=-0.1:0.4", grid=4)
    assert_bifurcations(ds, [("Hopf", rest), ("homoclinic", saddle)], 1e-6)


def test_a_saddle_node_on_the_cycle_ends_a_branch():
    system = having(flow({"q": 0}, q="mu - sin(q)"), mu=1.1) | {"angles": ["q"]}
    ds = chaoskit.orbit(system=system, x="mu=0:1.2", grid=4)
    assert_bifurcations(ds, [("homoclinic", 1)], 1e-10)
    assert "saddle-node" in ds.attrs["endings"][0]["reason"]
    np.testing.assert_allclose(ds.period, math.tau / np.sqrt(ds.mu**2 - 1), rtol=1e-8)


def test_a_long_period_is_no_end():
    ds = chaoskit.orbit(
        system=having(flow({"q": 0}, q="w*(2 - sin(q))"), w=1) | {"angles": ["q"]},
        x="w=0.02:1",
        grid=4,
    )
    assert (ds.attrs["range"], ds.attrs["endings"]) == ([0.02, 1], [])


@pytest.mark.parametrize("seed", range(2))
def test_a_planar_cycle_never_doubles_and_its_multiplier_is_liouvilles(seed):
    """FitzHugh and Nagumo's branch runs through a canard, where its parameter hardly changes."""
    a, b, eps = np.random.default_rng(seed).uniform([0.6, 0.7, 0.08], [0.8, 0.85, 0.12]).tolist()
    system = flow({"v": -1, "w": 1}, v="v - v^3/3 - w + I", w=f"{eps}*(v + {a} - {b}*w)")
    middle, rest = a / b, -math.sqrt(1 - eps * b)
    ds = chaoskit.orbit(system=having(system, I=middle), x=f"I=-1:{middle}", grid=4)
    hopf, fold = ds.attrs["bifurcations"]
    assert (hopf["kind"], fold["kind"]) == ("Hopf", "fold")
    assert abs(hopf["value"] - ((rest + a) / b - rest + rest**3 / 3)) <= hopf["error"] < 1e-10
    assert fold["value"] == ds.attrs["range"][0]
    divergence = (1 - ds.v**2 - eps * b).mean("sample")
    logarithms = np.log(ds.multipliers_real).sum("index")
    np.testing.assert_allclose(logarithms, divergence * ds.period, atol=1e-5)


def test_a_relaxation_oscillator_is_found_with_its_multiplier():
    ds = chaoskit.orbit(system=flow({"x": 2, "v": 0}, x="v", v="100*(1 - x^2)*v - x"))
    assert ds.attrs["period"] == pytest.approx(162.83707, abs=1e-5)
    facts = chaoskit.orbit(system=flow({"x": 2, "v": 0}, x="v", v="10*(1 - x^2)*v - x")).attrs

    def rates(_, s):
        return s[1], 10 * (1 - s[0] ** 2) * s[1] - s[0], 10 * (1 - s[0] ** 2)

    start = [*facts["point"].values(), 0]
    run = solve_ivp(rates, (0, facts["period"]), start, "DOP853", rtol=1e-11, atol=1e-12)
    assert math.log(facts["multipliers"][1][0]) == pytest.approx(run.y[2, -1], abs=1e-6)


@pytest.mark.parametrize("capacity", [15, 65, 80])
def test_a_state_that_becomes_tiny_keeps_its_digits(capacity):
    def rates(_, logarithms):
        prey, hunter = np.exp(logarithms)
        hunting = 2.5 / (1 + prey)
        return 0.8 * (1 - prey / capacity) - hunting * hunter, hunting * prey / 2 - 0.4

    def one_prey(_, logarithms):
        return logarithms[0]

    one_prey.direction = 1
    options = {"rtol": 1e-12, "atol": 1e-12, "events": one_prey, "max_step": 0.5}
    run = solve_ivp(rates, (0, 25 * capacity), np.log([5, 2]), "DOP853", **options)
    ds = chaoskit.orbit(system=predator_and_prey(capacity))
    assert ds.attrs["period"] == pytest.approx(np.diff(run.t_events[0])[-1], abs=1e-7)
    assert 0 < ds.attrs["period_error"] < 1e-8
    path = np.log([ds.prey[0], ds.hunter[0]])
    times = np.linspace(0, ds.attrs["period"], path.shape[1], endpoint=False)
    again = solve_ivp(rates, times[[0, -1]], path[:, 0], "DOP853", times, **options)
    np.testing.assert_allclose(path, again.y, atol=1e-6)


@pytest.mark.filterwarnings("ignore:Rounding leaves")
def test_a_cycle_that_comes_very_near_one_has_an_honest_error():
    """A float cannot hold many digits of 1 - x, but the logarithm of the odds can."""

    def rates(_, odds):
        x, y = expit(odds)
        spreads = np.logaddexp(0, odds) + np.logaddexp(0, -odds)
        return 0.5 - y + (x - 0.5) * (150 - spreads @ spreads) / 500, x - 0.5

    run = solve_ivp(
        rates, (0, 2000), [0, -14], "DOP853", rtol=1e-12, atol=1e-12, events=lambda _, s: s[0]
    )
    period = run.t_events[0][-1] - run.t_events[0][-3]
    room = "(150 - log(x*(1 - x))^2 - log(y*(1 - y))^2)/500"
    system = flow(
        {"x": 0.3, "y": 0.4}, x=f"x*(1 - x)*(0.5 - y + (x - 0.5)*{room})", y="y*(1 - y)*(x - 0.5)"
    )
    facts = chaoskit.orbit(system=system).attrs
    assert abs(facts["period"] - period) < facts["period_error"] + 1e-9 < 1e-4


def test_a_maps_tiny_point_keeps_its_digits():
    """The two points of Ricker's cycle add up to 2, so the lesser is about 2 exp(-r)."""
    ricker = {"start": {"x": 0.5}, "parameters": {"r": 2.2}, "next": {"x": "x*exp(r*(1 - x))"}}
    ds = chaoskit.orbit(system=ricker, x="r=1.5:60", grid=4)
    assert [own["kind"] for own in ds.attrs["bifurcations"]] == ["period doubling"] * 2
    assert math.log(ds.x[-1].min()) == pytest.approx(math.log(2) - 60, abs=1e-9)
    assert ds.attrs["is_driven"] is False


def test_a_state_that_only_passes_through_zero_is_not_taken_for_tiny():
    square = {"start": {"x": 0.1}, "parameters": {"c": -0.9}, "next": {"x": "x^2 + c"}}
    ds = chaoskit.orbit(system=square, x="c=-1.3:-0.8", grid=4)
    assert_bifurcations(ds, [("period doubling", -1.25)], 1e-9)


@pytest.mark.parametrize("rate", [1, 1e7])
def test_a_driven_state_of_rest_is_an_orbit_in_any_unit_of_time(rate):
    system = flow({"x": 0, "v": 0}, x="v", v=f"-{rate**2}*(1 - 0.4*cos({2 * rate}*t))*x")
    facts = chaoskit.orbit(system=system, set={"x": 0}, period=1).attrs
    expected = [[-1.36711536, 0], [-0.73146717, 0]]
    np.testing.assert_allclose(facts["multipliers"], expected, atol=1e-8)
    assert (facts["period"], facts["stability"], facts["is_driven"]) == (1, "unstable", True)


@pytest.mark.parametrize("q", np.random.default_rng(0).uniform(0.15, 1.5, 2).round(3).tolist())
def test_every_tongue_is_found_though_it_is_narrower_than_a_step(q):
    ds = chaoskit.orbit(system=MATHIEU, set={"q": q}, x="a=-2:11", grid=4)
    expected = [("branch point", mathieu_a(0, q))]
    for order in (1, 2, 3):
        kind = "period doubling" if order % 2 else "branch point"
        expected += [(kind, mathieu_b(order, q)), (kind, mathieu_a(order, q))]
    assert_bifurcations(ds, expected, 1e-7)


def test_an_upright_pendulum_is_steadied_by_shaking():
    system = flow({"q": math.pi, "v": 0}, q="v", v="-(1 + A*cos(2*t))*sin(q)") | {"angles": ["q"]}
    ds = chaoskit.orbit(system=having(system, A=3.2), period=1, x="A=2:4", grid=4)
    steadied, lost = ds.attrs["bifurcations"]
    assert (steadied["kind"], lost["kind"]) == ("branch point", "period doubling")
    assert mathieu_a(0, steadied["value"] / 2) == pytest.approx(-1, abs=1e-8)
    assert mathieu_b(1, lost["value"] / 2) == pytest.approx(-1, abs=1e-8)


def test_a_branch_goes_on_as_an_impact_moves_round_the_orbit():
    """The ball leaves the floor at 2k, so it is in the air for 4k."""
    ball = having(flow({"x": 1, "v": 0}, x="v", v="-1"), k=1)
    ball["events"] = [{"guard": "x", "reset": {"v": "k - v/2"}}]
    ds = chaoskit.orbit(system=ball, x="k=0.1:1", grid=4)
    assert (ds.attrs["range"], ds.attrs["bifurcations"]) == ([0.1, 1], [])
    np.testing.assert_allclose(ds.period, 4 * ds.k, rtol=1e-9)


def test_a_pair_that_leaves_the_circle_only_briefly_is_seen():
    gain = "(1.000001 - (a - 0.37)^2)"
    spiral = {"x": f"{gain}*(0.6*x - 0.8*y)", "y": f"{gain}*(0.8*x + 0.6*y)"}
    system = having({"start": {"x": 0, "y": 0}, "next": spiral}, a=0)
    ds = chaoskit.orbit(system=system, period=1, x="a=0:1", grid=4)
    assert_bifurcations(ds, [("Neimark-Sacker", 0.369), ("Neimark-Sacker", 0.371)], 1e-8)


def test_a_multiplier_that_jumps_is_a_border_collision():
    skew = {"start": {"x": 0.1}, "next": {"x": "m + 0.5*min(x, 0) - 1.5*max(x, 0)"}}
    ds = chaoskit.orbit(system=having(skew, m=-0.5), x="m=-1:1", grid=4)
    assert_bifurcations(ds, [("border collision", 0)], 1e-9)


def test_two_multipliers_that_are_known_apart_are_not_averaged():
    apart = np.array([1 + 3e-5, 1 - 5e-5], dtype=complex)
    assert floquet.stability(apart, apart + 1e-11, False) == floquet.Stability.UNSTABLE
    split, tighter = (np.array([1 + x, 1 - x], dtype=complex) for x in (3e-5, 3e-6))
    assert floquet.stability(split, tighter, False) == floquet.Stability.NEUTRAL


def test_a_double_multiplier_that_both_runs_round_alike_is_neutral():
    split = np.array([1 + 3e-7, 1, 1 - 3e-7], dtype=complex)
    assert floquet.stability(split, split, False) == floquet.Stability.NEUTRAL


def test_an_orbit_that_is_not_the_one_asked_for_has_a_note(cli):
    reply = cli("orbit --system lorenz --set x=8.48 --set y=8.48 --set z=27")
    assert "comes from its close returns" in reply.err
    facts = chaoskit.orbit(system="logistic", set={"r": 2.5}, period=2).attrs
    assert "No orbit of least period 2" in facts["note"]
    assert "note" not in chaoskit.orbit(system="logistic", set={"x": 0.74}, period=1).attrs


@pytest.mark.filterwarnings("ignore:A tighter run")
def test_no_digit_is_printed_past_its_error(cli):
    """Van der Pol's cycle, by steps so coarse that few digits are right."""
    Path("a.toml").write_text('start = {x = 2, v = 0}\nequations = {x = "v", v = "(1-x^2)*v - x"}')
    text = cli("orbit --system a.toml --dt 0.1").out
    for row, truth in (("period +", 6.6632868593), ("multipliers +1, ", 0.00085969506)):
        printed = re.search(rf"{row}([\d.]+)", text)[1]
        assert abs(float(printed) - truth) < 10.0 ** -len(printed.split(".")[1]) < truth / 10


def test_the_last_digit_is_right_to_within_one():
    rng = np.random.default_rng(0)
    for value, share in zip(rng.normal(size=300), 10 ** rng.uniform(-9, -2, 300), strict=True):
        error = abs(value) * share
        assert abs(float(known_digits(value, error)) - value) < 10 * error
        mantissa = known_digits(value, error).split("e")[0].replace(".", "").lstrip("-0")
        assert 10.0 ** (math.floor(math.log10(abs(value))) - len(mantissa) + 1) >= 2 * error
    assert known_digits(3e-11, 1e-9) == "0"


@pytest.mark.parametrize("radial", [{}, {"r": "r*(1 - r^2)/100"}])
def test_an_angle_that_turns_at_a_constant_rate_is_followed(radial):
    start = {"q": 0} | dict.fromkeys(radial, 1)
    system = having(flow(start, q="w", **radial), w=1) | {"angles": ["q"]}
    ds = chaoskit.orbit(system=system, x="w=0.8:1.25", grid=2)
    assert ds.period.values == pytest.approx(2 * math.pi / ds.w.values, rel=1e-9)
    assert (ds.w.min(), ds.w.max(), ds.attrs["bifurcations"]) == (0.8, 1.25, [])


def test_a_canard_has_one_fold_and_no_branch_point():
    neuron = flow({"v": 0, "w": 0}, v="v - v^3/3 - w + p", w="0.04*(v + 0.7 - 0.8*w)")
    ds = chaoskit.orbit(system=neuron | {"parameters": {"p": 0.31}}, x="p=0.2:0.31", grid=4)
    assert [own["kind"] for own in ds.attrs["bifurcations"]] == ["fold"]


def test_a_failure_on_half_a_segment_spoils_no_multiplier(monkeypatch):
    carried = Segments.carried

    def failing(self, orbits, starts, first, last):
        ends, jacobians = carried(self, orbits, starts, first, last)
        is_whole = (last - first).min() > 0.9 / orbits.count
        return (ends, jacobians) if is_whole else (ends * math.nan, jacobians * math.nan)

    monkeypatch.setattr(Segments, "carried", failing)
    growth = "0.1*(1 - x^2 - y^2)"
    system = flow({"x": 1, "y": 0, "z": 1}, x=f"{growth}*x - y", y=f"{growth}*y + x", z="-20*z")
    multipliers = chaoskit.orbit(system=system).attrs["multipliers"]
    assert multipliers[1] == pytest.approx([math.exp(-0.4 * math.pi), 0])
