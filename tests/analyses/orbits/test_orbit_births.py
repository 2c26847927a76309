"""Branches that need no guess: those born at Hopf points, and at period doublings."""

import math

import numpy as np
import pytest
from helpers import flow
from matplotlib.figure import Figure
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit.errors import InputError, RunError

pytestmark = pytest.mark.slow

# The logistic map's period doublings, solved for by Newton's method in 40 digits.
LOGISTIC = 3, 1 + math.sqrt(6), 3.544090359551923, 3.564407266095433


def kinds(ds):
    return [own["kind"] for own in ds.attrs["bifurcations"]]


def values(ds):
    return [own["value"] for own in ds.attrs["bifurcations"]]


@pytest.fixture(scope="module")
def logistic():
    """From the period of 4, so that the cascade's beginning must be found."""
    return chaoskit.orbit(system="logistic", x="r=2.8:3.6", set={"r": 3.5}, doublings=3, grid=2)


def test_an_unstable_cycle_is_followed_from_its_hopf_point_in_any_units():
    """In u = x - 1000 and v = 1e6 y this is the normal form, with r² = -m."""
    growth = "(m + (x - 1000)^2 + (1e6*y)^2)"
    rates = {"x": f"50*({growth}*(x - 1000) - 1e6*y)", "y": f"50*({growth}*y + (x - 1000)/1e6)"}
    system = flow({"x": 1000, "y": 0}, **rates) | {"parameters": {"m": -0.5}}
    ds = chaoskit.orbit(system=system, x="m=-1:1", grid=2)
    assert (kinds(ds), values(ds)) == (["Hopf"], pytest.approx([0], abs=1e-11))
    assert ds.attrs["range"] == pytest.approx([-1, 0], abs=1e-11)
    assert (ds.stability == 2).all()
    np.testing.assert_allclose(ds.period, math.tau / 50, rtol=1e-9)
    np.testing.assert_allclose((1e6 * ds.y.max("sample")) ** 2, -ds.m, rtol=1e-3)
    np.testing.assert_allclose(np.log(ds.multipliers_real[:, 0]), -2 * math.tau * ds.m, atol=1e-7)


def test_the_cycles_round_a_centre_are_no_branch():
    system = flow({"x": 1, "y": 0}, x="y", y="-x - m*y") | {"parameters": {"m": 0}}
    with pytest.raises(RunError, match="at m=0 form a family"):
        chaoskit.orbit(system=system, x="m=-1:1", set={"m": 0}, grid=2)


def test_pairs_that_cross_together_each_give_a_branch():
    """Two normal forms side by side, whose cycles are unstable."""
    first, second = "(m + x^2 + y^2)", "(m + u^2 + v^2)"
    rates = {"x": f"{first}*x - y", "y": f"{first}*y + x"}
    rates |= {"u": f"{second}*u - sqrt(2)*v", "v": f"{second}*v + sqrt(2)*u"}
    system = flow(dict.fromkeys("xyuv", 0), **rates) | {"parameters": {"m": -1}}
    ds = chaoskit.orbit(system=system, x="m=-0.1:0.2", grid=2)
    assert (kinds(ds), values(ds)) == (["Hopf"] * 2, pytest.approx([0, 0], abs=1e-9))
    periods = [own["period"] for own in ds.attrs["bifurcations"]]
    assert periods == pytest.approx([math.tau, math.tau / math.sqrt(2)])
    np.testing.assert_allclose((ds.x**2 + ds.y**2 + ds.u**2 + ds.v**2)[:, 0], -ds.m, atol=1e-8)


def test_lorenzs_two_hopf_points_give_one_branch():
    ds = chaoskit.orbit(system="lorenz", x="rho=24:25", grid=2)
    assert (kinds(ds), values(ds)) == (["Hopf"], pytest.approx([470 / 19], abs=1e-9))
    assert (ds.stability == 2).all()
    last = ds.isel(orbit=-1)
    assert last.rho == 24

    def rates(_, state):
        x, y, z = state
        return 10 * (y - x), x * (24 - z) - y, x * y - 8 / 3 * z

    start = [float(last[name][0]) for name in "xyz"]
    run = solve_ivp(rates, (0, float(last.period)), start, "DOP853", rtol=1e-11, atol=1e-11)
    assert run.y[:, -1] == pytest.approx(start, abs=1e-7)
    assert np.ptp(run.y[0]) > 1


def test_the_logistic_cascade_and_its_ratios(logistic):
    facts = logistic.attrs
    assert facts["cascade"] == values(logistic) == pytest.approx(LOGISTIC, abs=1e-11)
    gaps = np.diff(LOGISTIC)
    misses = np.abs(facts["feigenbaum_ratios"] - gaps[:-1] / gaps[1:])
    assert (misses <= facts["feigenbaum_errors"]).all()
    assert max(facts["feigenbaum_errors"]) < 1e-8
    assert (logistic.period == 2**logistic.branch).all()
    # Each is stable from its birth to the next doubling.
    is_early = logistic.r < np.array(LOGISTIC)[logistic.branch]
    assert ((logistic.stability == 1) == is_early).all()


def test_a_cascades_figure_shows_the_ratios_and_has_a_colour_bar(logistic):
    ax = Figure().add_subplot()
    chaoskit.plot(logistic, view="ratios", ax=ax)
    assert list(ax.lines[1].get_ydata()) == logistic.attrs["feigenbaum_ratios"]
    ax = Figure().add_subplot()
    chaoskit.plot(logistic, view="orbit", ax=ax)
    assert ax.figure.axes[1].get_ylim() == pytest.approx((2.8, 3.6))


def test_henons_cascade_goes_on_as_a_point_passes_through_zero():
    """At a = 0.49 it does, and y = b x is then tiny in proportion to it."""
    ds = chaoskit.orbit(system="henon", x="a=0.3:1", doublings=1, grid=2)
    b = 0.3
    exact = 3 * (1 - b) ** 2 / 4, (1 - b) ** 2 + (1 + b) ** 2 / 4
    assert ds.attrs["cascade"] == pytest.approx(exact, abs=1e-11)
    assert ds.attrs["endings"] == []


def test_a_driven_pendulum_breaks_its_symmetry_before_it_doubles():
    ds = chaoskit.orbit(system="driven", x="drive=0.98:1.081", doublings=1, grid=2)
    assert kinds(ds) == ["branch point", "period doubling", "period doubling"]
    assert ds.attrs["cascade"] == pytest.approx([1.0663, 1.0793], abs=1e-4)
    last = ds.isel(orbit=-1)

    def rates(t, state):
        return state[1], 1.081 * math.cos(2 * t / 3) - state[1] / 2 - math.sin(state[0])

    start = np.array([last.theta[0], last.omega[0]])
    times = [3 * math.pi, 6 * math.pi]
    once, twice = solve_ivp(rates, (0, times[1]), start, "DOP853", times, rtol=1e-11).y.T
    assert twice == pytest.approx(start, abs=1e-4)
    assert np.abs(once - start).max() > 1e-2


def test_a_flows_doubled_orbit_is_born_with_twice_the_period():
    """The start settles on that orbit, whose branch must not jump to its parent's."""
    ds = chaoskit.orbit(system="rossler", x="c=2:3.7", set={"c": 3.5}, doublings=1, grid=2)
    (doubling,) = ds.attrs["bifurcations"]
    born = ds.isel(orbit=ds.branch == 1)
    assert float(born.period[0]) == pytest.approx(2 * doubling["period"], rel=1e-3)
    assert (born.stability == 1).all()
    assert float(born.c[-1]) == 3.7


def test_a_bubble_is_followed_once_and_its_shortfall_is_told():
    system = {"start": {"x": 0.5}, "parameters": {"m": -1}, "next": {"x": "(3.2 - m^2)*x*(1 - x)"}}
    with pytest.warns(UserWarning, match="Only 1 of the 2 period doublings"):
        ds = chaoskit.orbit(system=system, x="m=-1:1", doublings=2, grid=4)
    _, bubble = ds.attrs["branches"]
    assert bubble["range"] == pytest.approx([-math.sqrt(0.2), math.sqrt(0.2)], abs=1e-2)
    assert ds.attrs["feigenbaum_ratios"] == []


def test_a_guess_holds_at_the_value_that_is_set():
    guess = {"r": 3.84, "x": 0.15}
    ds = chaoskit.orbit(system="logistic", x="r=3.8:3.9", set=guess, grid=2)
    assert (ds.attrs["at"], ds.attrs["period"]) == (3.84, 3)
    assert ds.attrs["settings"]["set"] == guess
    assert ds.attrs["range"] == pytest.approx([1 + math.sqrt(8), 3.9], abs=1e-10)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"x": "r=3:3.5", "set": {"r": 3.6}}, "holds at r=3.6, which is outside"),
        ({"doublings": 2}, "--doublings.*--x"),
        ({"x": "r=3:4", "doublings": 9}, "at most 8"),
    ],
)
def test_what_cannot_be_followed_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        chaoskit.orbit(system="logistic", **options)


def test_an_area_preserving_branch_shows_its_stability_index():
    ds = chaoskit.orbit(system="standard", x="k=3:5", set={"x": 3.1, "p": 0}, period=1, grid=2)
    ax = Figure().add_subplot()
    chaoskit.plot(ds, view="index", ax=ax)
    assert {text.get_text() for text in ax.get_legend().texts} == {"elliptic", "hyperbolic"}
    k, index = ax.lines[0].get_data()
    np.testing.assert_allclose(index[np.isfinite(index)], 1 - k[np.isfinite(index)] / 2, atol=1e-9)
