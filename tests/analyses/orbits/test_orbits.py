"""Periodic orbits that are known in closed form, from the literature, or from the reference."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from helpers import flow, reference, warnings_allowed
from scipy.integrate import solve_ivp
from scipy.special import ellipk

import chaoskit
from chaoskit.analyses.orbits.floquet import of_a_product

pytestmark = pytest.mark.slow

TRUTH = reference("dynamics")["periodic_orbits"]
PENDULUM = {
    "lagrangian": "q_dot^2/2 + cos(q)",
    "angles": ["q"],
    "start": {"q": 1, "q_dot": 0},
}


def in_polar_form(growth, turning="1", **parameters):
    """With r' = r (growth), where s is r squared."""
    growth, turning = (f"({text.replace('s', '(x^2 + y^2)')})" for text in (growth, turning))
    system = flow({"x": 1, "y": 0}, x=f"x*{growth} - y*{turning}", y=f"y*{growth} + x*{turning}")
    return system | {"parameters": parameters}


def multipliers(facts):
    return np.sort_complex([complex(*pair) for pair in facts["multipliers"]])


def point(facts):
    return list(facts["point"].values())


def bifurcations(ds):
    return [(own["kind"], own["value"]) for own in ds.attrs["bifurcations"]]


def assert_is(facts, truth):
    assert facts["period"] == pytest.approx(truth["period"], abs=1e-9)
    np.testing.assert_allclose(multipliers(facts), multipliers(truth), rtol=1e-6)
    assert facts["residual"] < 1e-9
    assert 0 < facts["error"] < 1e-8


@pytest.mark.parametrize("truth", TRUTH["double_pendulum"], ids=lambda x: x["family"])
def test_the_pendulums_modes_are_the_references(truth):
    mode = 1 if truth["family"] == "in phase" else 2
    facts = chaoskit.orbit(mode=mode, set={"energy": truth["energy"]}).attrs
    assert_is(facts, truth)
    np.testing.assert_allclose(np.abs(point(facts)), np.abs(truth["point"]), atol=1e-8)
    assert facts["stability"] == "neutral"


def test_lorenzs_shortest_orbits_are_the_references():
    orbits = chaoskit.orbit(system="lorenz", find=3).attrs["orbits"]
    first, second = TRUTH["lorenz"]["orbits"]
    for facts, truth in zip(orbits, (first, second, second), strict=True):
        assert_is(facts, truth)
        assert facts["stability"] == "unstable"


def test_a_very_unstable_orbit_converges():
    ds = chaoskit.orbit(system=in_polar_form("3*(s - 1)"), set={"x": 1 - 1e-9}, period=6.2)
    assert ds.attrs["period"] == pytest.approx(math.tau, abs=1e-9)
    np.testing.assert_allclose(multipliers(ds.attrs), [1, math.exp(6 * math.tau)], rtol=1e-6)


@pytest.mark.parametrize("period", [None, 6.5, 20])
def test_a_limit_cycle_has_its_least_period(period):
    system = flow({"x": 2, "v": 0}, x="v", v="(1 - x^2)*v - x")
    facts = chaoskit.orbit(system=system, period=period).attrs
    assert_is(facts, TRUTH["van_der_pol"])
    assert facts["stability"] == "stable"


@pytest.mark.parametrize("truth", TRUTH["henon_map"]["cycles"])
def test_henons_cycles_are_the_references(truth):
    x, y = truth["points"][0]
    ds = chaoskit.orbit(system="henon", set={"x": x + 0.02, "y": y}, period=truth["period"])
    assert_is(ds.attrs, truth)
    np.testing.assert_allclose(point(ds.attrs), [x, y], atol=1e-13)


def test_the_logistic_map_has_as_many_cycles_as_there_are_necklaces():
    orbits = chaoskit.orbit(system="logistic", set={"r": 4}, find=14).attrs["orbits"]
    assert [own["period"] for own in orbits] == [1, 1, 2, 3, 3, 4, 4, 4, 5, 5, 5, 5, 5, 5]
    for own in orbits[2:]:
        assert abs(own["multipliers"][0][0]) == pytest.approx(2 ** own["period"])


def test_with_no_guess_it_is_the_orbit_that_the_motion_meets():
    assert point(chaoskit.orbit(system="logistic").attrs) == [pytest.approx(1 - 1 / 3.9)]
    assert chaoskit.orbit(system="logistic", set={"r": 3.5}).attrs["period"] == 4


def test_a_swing_and_a_whirl_have_their_elliptic_periods():
    swing = chaoskit.orbit(system=PENDULUM, set={"q": 2}).attrs
    assert swing["period"] == pytest.approx(4 * ellipk(math.sin(1) ** 2), abs=1e-9)
    assert (swing["turns"], swing["stability"]) == ({"q": 0}, "neutral")
    whirl = chaoskit.orbit(system=PENDULUM, set={"q": 0, "q_dot": -3}).attrs
    assert whirl["period"] == pytest.approx(4 / 3 * ellipk(4 / 9), abs=1e-9)
    assert whirl["turns"] == {"q": -1}


def test_a_hamiltonian_orbits_multipliers_come_in_reciprocal_pairs():
    orbits = chaoskit.orbit(system="henon-heiles", set={"energy": 0.125}, find=3).attrs["orbits"]
    assert {own["stability"] for own in orbits} == {"neutral", "unstable"}
    for own in orbits:
        values = multipliers(own)
        assert np.abs(values[:, None] * values - 1).min(axis=1).max() < 1e-7
        assert own["energy"] == pytest.approx(0.125, abs=1e-11)


def test_a_driven_orbit_closes_after_whole_periods():
    given = {"delta": 0.1, "gamma": 0.1, "omega": 1}
    for cycle in reference("dynamics")["basins"]["duffing"]["attractors"][1:3]:
        (x, v), period = cycle["points"][0], len(cycle["points"])
        ds = chaoskit.orbit(system="duffing", set=given | {"x": x + 0.01, "v": v}, period=period)
        assert (ds.attrs["period"], ds.attrs["stability"]) == (period, "stable")
        np.testing.assert_allclose(point(ds.attrs), [x, v], atol=1e-8)
        assert multipliers(ds.attrs).prod() == pytest.approx(math.exp(-0.1 * math.tau * period))


def test_an_orbit_with_impacts():
    system = flow({"x": 1, "v": 0}, x="v", v="-1")
    system["events"] = [{"guard": "x", "reset": {"v": "1 - v/2"}}]
    facts = chaoskit.orbit(system=system).attrs
    assert facts["period"] == pytest.approx(4, abs=1e-9)
    np.testing.assert_allclose(multipliers(facts), [0.5, 1], rtol=1e-8)


@pytest.mark.parametrize("force", ["-x - v/10", "-x - v/1000", "1"])
def test_an_equilibrium_or_an_escape_is_no_orbit(cli, force):
    Path("a.toml").write_text(f'start = {{x = 1, v = 0}}\nequations = {{x = "v", v = "{force}"}}')
    reply = cli("orbit --system a.toml")
    assert reply.code == 1
    assert "Found no periodic orbit" in reply.err
    assert "Try" in reply.err


def test_the_logistic_maps_doublings_give_feigenbaums_constant():
    truth = reference("dynamics")["maps"]["logistic_doublings"]
    values, found = [2.5] + [own["r"] for own in truth], []
    for low, high in itertools.pairwise(values):
        span = f"r={(low + high) / 2}:{high + (high - low) / 10}"
        ((kind, value),) = bifurcations(chaoskit.orbit(system="logistic", x=span, grid=8))
        assert kind == "period doubling"
        found.append(value)
    np.testing.assert_allclose(found, values[1:], rtol=0, atol=1e-10)
    gaps = np.diff(found)
    assert gaps[-2] / gaps[-1] == pytest.approx(4.6692, abs=1e-3)


def test_a_branch_goes_round_a_fold_and_ends_at_a_hopf_point():
    system = in_polar_form("mu + s - s^2", mu=0.1)
    ds = chaoskit.orbit(system=system, x="mu=-0.5:0.5")
    assert sorted(bifurcations(ds)) == [
        ("Hopf", pytest.approx(0, abs=1e-7)),
        ("fold", pytest.approx(-0.25, abs=1e-9)),
    ]
    squares = (ds.x**2 + ds.y**2).mean("sample")
    np.testing.assert_allclose(ds.mu + squares - squares**2, 0, atol=1e-9)
    np.testing.assert_array_equal(ds.stability == 1, squares > 0.5)
    assert [ax.get_label() for ax in chaoskit.plot(ds).axes][4:] == 2 * ["<colorbar>"]


def test_a_lopsided_cycle_is_followed_down_to_its_hopf_point():
    """The Brusselator's is at b = 1 + a^2."""
    system = flow({"x": 1.2, "y": 3}, x="1 - (b + 1)*x + x^2*y", y="b*x - x^2*y")
    ds = chaoskit.orbit(system=system | {"parameters": {"b": 3}}, x="b=1:5")
    assert bifurcations(ds) == [("Hopf", pytest.approx(2, abs=1e-6))]


@pytest.mark.parametrize("x", [1.2, 1.01])
def test_the_weak_focus_at_a_hopf_point_is_no_orbit(x):
    system = flow({"x": x, "y": 2}, x="1 - 3*x + x^2*y", y="2*x - x^2*y")
    with pytest.raises(chaoskit.RunError, match="no periodic orbit"):
        chaoskit.orbit(system=system)


@pytest.mark.parametrize("guess", [3, 30, 1e4])
def test_a_guess_that_escapes_gives_a_true_orbit_or_none(guess):
    tinkerbell = {"x": "x^2 - y^2 + 0.9*x - 0.6013*y", "y": "2*x*y + 2*x + 0.5*y"}
    system = {"start": {"x": -0.72, "y": -0.64}, "next": tinkerbell}
    x, y = point(chaoskit.orbit(system=system, set={"x": guess}, period=1).attrs)
    image = x * x - y * y + 0.9 * x - 0.6013 * y, 2 * x * y + 2 * x + 0.5 * y
    assert image == pytest.approx((x, y), abs=1e-9)


def test_a_closed_branch_is_followed_once_round():
    system = in_polar_form("0.25 - a^2 - (s - 1)^2", "1 + 0.3*x + a*y/2 + 0.15*s*y", a=0)
    ds = chaoskit.orbit(system=system, x="a=-1:1", set={"x": 1.2})
    assert bifurcations(ds) == [("fold", pytest.approx(a, abs=1e-8)) for a in (0.5, -0.5)]
    assert [own["reason"] for own in ds.attrs["endings"]] == ["it closes on itself"]


def test_a_locked_branch_closes_though_its_angle_has_moved_on():
    circle = {"start": {"x": 0.1}, "angles": ["x"], "parameters": {"w": 3.1}}
    ds = chaoskit.orbit(system=circle | {"next": {"x": "x + w - 0.9*sin(x)"}}, x="w=2.5:3.8")
    kinds, edges = zip(*bifurcations(ds), strict=True)
    assert kinds == ("fold", "fold")
    assert sum(edges) == pytest.approx(math.tau, abs=1e-8)


def test_a_maps_cycles_are_followed_back_to_their_births():
    ds = chaoskit.orbit(system="logistic", period=2, x="r=2.5:4")
    doublings = [("period doubling", pytest.approx(r, abs=1e-7)) for r in (3, 1 + 6**0.5)]
    assert sorted(bifurcations(ds)) == doublings
    ds = chaoskit.orbit(system="logistic", period=3, x="r=3.5:4")
    assert sorted(bifurcations(ds)) == [
        ("fold", pytest.approx(1 + 8**0.5, abs=1e-8)),
        ("period doubling", pytest.approx(3.8414990075, abs=1e-8)),
    ]


def test_an_orbit_on_a_jump_of_a_map_is_doubted():
    cat = {"start": {"x": 0.1234, "y": 0.3571}}
    cat["next"] = {"x": "mod(2*x + y, 1)", "y": "mod(x + y, 1)"}
    with pytest.warns(chaoskit.ChaoskitWarning, match="on a jump or a corner"):
        chaoskit.orbit(system=cat, find=2)


def test_a_torus_and_a_pitchfork_are_named():
    delayed = {"start": {"x": 0.3, "y": 0.3}, "parameters": {"r": 1.7}}
    delayed["next"] = {"x": "r*x*(1 - y)", "y": "x"}
    found = bifurcations(chaoskit.orbit(system=delayed, x="r=1.5:2.2"))
    assert found == [("Neimark-Sacker", pytest.approx(2, abs=1e-7))]
    cubic = {"start": {"x": 0.1}, "parameters": {"a": 0.5}, "next": {"x": "a*x - x^3"}}
    found = bifurcations(chaoskit.orbit(system=cubic, x="a=0:1.5"))
    assert found == [("branch point", pytest.approx(1, abs=1e-8))]


def test_a_saddles_manifolds_lead_to_it_and_away():
    ds = chaoskit.orbit(system="henon")
    saddle = np.array(point(ds.attrs))[:, None]

    def closest(name, step):
        points, least = ds.manifolds.sel(manifold=name).dropna("dot").values, math.inf
        assert np.ptp(points[0]) > 2
        for _ in range(30):
            least, points = np.fmin(least, np.hypot(*points - saddle)), np.array(step(*points))
        return least

    with np.errstate(all="ignore"):
        assert closest("stable", lambda x, y: (1 - 1.4 * x * x + y, 0.3 * x)).max() < 1e-3
        back = closest("unstable", lambda x, y: (y / 0.3, x - 1 + 1.4 * (y / 0.3) ** 2))
    assert np.median(back) < 0.1
    assert chaoskit.plot(ds, view="manifolds").axes[0].collections


def test_a_coarse_orbit_says_how_far_off_it_is():
    system = flow({"x": 2, "v": 0}, x="v", v="(1 - x^2)*v - x")
    with pytest.warns(chaoskit.ChaoskitWarning, match="Lower --dt"):
        facts = chaoskit.orbit(system=system, dt=0.2).attrs
    miss = abs(facts["period"] - TRUTH["van_der_pol"]["period"])
    assert facts["period_error"] == pytest.approx(miss, rel=0.01)


def test_a_found_orbit_closes_for_another_integrator():
    facts = chaoskit.orbit(system="rossler").attrs

    def rates(_, s):
        return -s[1] - s[2], s[0] + 0.2 * s[1], 0.2 + s[2] * (s[0] - 5.7)

    span, start = (0, facts["period"]), point(facts)
    end = solve_ivp(rates, span, start, "DOP853", rtol=1e-12, atol=1e-12).y[:, -1]
    np.testing.assert_allclose(end, start, atol=1e-8)


def test_small_multipliers_survive_a_product():
    rng = np.random.default_rng(1)
    bases = rng.normal(size=(20, 3, 3))
    factors = np.roll(bases, -1, axis=0) @ np.diag([5, -1.5, 0.01]) @ np.linalg.inv(bases)
    np.testing.assert_allclose(of_a_product(factors), [5.0**20, 1.5**20, 1e-40], rtol=1e-8)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--mode 1", "energy=E"),
        ("--mode 3 --set energy=-20", "2 normal modes"),
        ("--mode 1 --set energy=-40", "above that of the rest state"),
        ("--find 2 --period 3", "--period"),
        ("--x theta1=0:1", "range of a parameter"),
        ("--system duffing --period 1.5", "driving periods"),
        ("--system henon --period 10000", "at most"),
    ],
)
def test_what_has_no_meaning_is_refused(cli, line, words):
    reply = cli(f"orbit {line}")
    assert reply.code == 2
    assert words in reply.err


@warnings_allowed
def test_a_state_of_rest_may_be_too_unstable_for_a_float():
    contact = "900*(1 + 0.1*cos(2*pi*t))*S*I"
    system = flow({"S": 1, "I": 0}, S=f"0.02 - 0.02*S - {contact}", I=f"{contact} - 100*I")
    ds = chaoskit.orbit(system=system, period=1)
    assert ds.attrs["stability"] == "unstable"
    assert ds.multipliers_real.values.ravel()[1] == pytest.approx(np.exp(-0.02))
