"""Charts of regimes, against published tables, closed forms and plain iteration."""

import math

import numpy as np
import pytest
from helpers import ROOT, flow, reference, warnings_allowed
from matplotlib import pyplot

import chaoskit
from chaoskit import InputError
from chaoskit.analyses.regimes.regime import Regime
from chaoskit.cells.planning import plan
from chaoskit.engine.batch_recipe import BatchRecipe
from chaoskit.status import Status

pytestmark = pytest.mark.slow

NONE, FIXED, PERIODIC, TORUS, CHAOS = Regime
CIRCLE = str(ROOT / "examples" / "circle.toml")
HINDMARSH_ROSE = flow(
    {"x": -1, "y": -5, "z": 3},
    x="y - x^3 + b*x^2 - z + I",
    y="1 - 5*x^2 - y",
    z="0.01*(4*(x + 1.6) - z)",
) | {"parameters": {"b": 3, "I": 3}}
PREY = flow({"x": 1, "y": 1}, x="x*(1 - x/K) - x*y/(1 + x)", y="x*y/(1 + x) - m*y")
PREY |= {"parameters": {"K": 3, "m": 0.3}}


def cells(system, **options):
    """A chart's arrays in a row, with the values of its axes. It is not checked."""
    chart = plan("bifurcation", system=system, **options)
    values = chart.starts.values()
    axes = {f"{name} given": values[name] for name in chart.starts.dims}
    return chart.solve(values) | axes


def discrete(start, parameters, **formulas):
    return {"start": start, "parameters": parameters, "next": formulas}


def assert_has_the_periods(found, name):
    truth = np.array(reference("regimes")[name]["period"], dtype=float).ravel()
    known = np.isfinite(truth)
    assert (found["period"][known] == truth[known]).all()
    assert (found["regime"][known] == np.where(truth, PERIODIC, CHAOS)[known]).all()
    assert (found["exponent"][truth > 0] == 0).all()


@pytest.mark.parametrize("name", ["rossler", "hindmarsh_rose"])
def test_the_periods_are_those_of_the_reference(name):
    system = HINDMARSH_ROSE if name == "hindmarsh_rose" else name
    options = reference("regimes")[name]["options"]
    assert_has_the_periods(cells(system, **options, transient=2000), name)


def test_units_do_not_matter():
    system = flow(
        {"x": 1e6, "y": 1e-5, "z": 0},
        x="-1e14*y - 1e12*z",
        y="1e-8*x + 1000*a*y",
        z="0.2 + z*(x/1000 - 1000*c)",
    ) | {"parameters": {"a": 0.2, "c": 5}}
    options = reference("regimes")["rossler"]["options"]
    assert_has_the_periods(cells(system, **options, transient=2), "rossler")


def test_the_logistic_map_has_the_periods_and_exponents_of_plain_iteration():
    found = cells("logistic", x="r=2.8:4", y="x=0.3", grid=3000)
    r, x = found["r given"], 0.3
    for _ in range(30_000):
        x = r * x * (1 - x)
    first, period, growth = x, np.zeros(len(r)), 0
    for count in range(1, 3001):
        growth += np.log(abs(r * (1 - 2 * x)))
        x = r * x * (1 - x)
        period[(period == 0) & (abs(x - first) < 1e-10)] = count
    repeats = np.isin(found["regime"], (FIXED, PERIODIC))
    is_chaotic = found["regime"] == CHAOS
    assert (found["period"] == period)[repeats].all()
    assert ((found["regime"] == FIXED) == (period == 1))[repeats].all()
    assert np.allclose(found["exponent"][repeats], growth[repeats] / 3000, atol=0.02)
    assert (period[is_chaotic] > 0).sum() <= 2  # a transient may be long
    assert np.median(abs(found["exponent"] - growth / 3000)[is_chaotic]) < 0.01
    assert (repeats | is_chaotic).mean() > 0.995


@pytest.mark.parametrize("t_max", [300, 20_000])
def test_a_cell_that_is_slow_to_settle_says_so(t_max):
    doublings = np.array([3, 1 + math.sqrt(6)])
    gaps = 10.0 ** -np.arange(1.5, 8, 0.25)
    r = np.sort(doublings[:, None] + [*-gaps, *gaps], axis=None)
    found = cells("logistic", x=("r", r.tolist()), y="x=0.3", t_max=t_max)
    has_settled = found["regime"] != NONE
    assert (found["period"] == 2 ** np.searchsorted(doublings, r))[has_settled].all()
    assert (found["status"] == np.where(has_settled, Status.EVENT, Status.HORIZON)).all()
    assert not has_settled[abs(r - 3) < 1e-5].any()
    assert t_max == 300 or has_settled[abs(r[:, None] - doublings).min(axis=1) > 3e-3].all()


def test_a_fold_does_not_hide_a_doubling_or_chaos():
    found = cells("logistic", x="r=3.59131,3.59155,3.65329,3.71059,3.71833", y="x=0.3")
    assert found["period"].tolist() == [64, 40, 64, 22, 0]


def test_a_long_spell_of_chaos_is_waited_out():
    """Lorenz's rho falls from 28 to r, and leaves the chaotic range at about t = 300."""
    rates = {"x": "10*(y - x)", "y": "x*(r + (28 - r)*tanh(s) - z) - y", "z": "x*y - 8/3*z"}
    system = flow({"x": 1, "y": 1, "z": 20, "s": 1e3}, **rates, s="-s/45")
    found = cells(system | {"parameters": {"r": 5}}, x="r=5,28", y="x=1", t_max=2000)
    assert found["regime"].tolist() == [FIXED, CHAOS]


def test_a_slow_spiral_is_no_torus():
    delayed = discrete({"x": 0.3, "y": 0.2}, {"r": 2}, x="r*x*(1 - y)", y="x")
    found = cells(delayed, x="r=1.99,1.9999,2,2.01,2.1", y="x=0.3")
    assert found["regime"].tolist() == [FIXED, NONE, NONE, TORUS, TORUS]
    assert found["exponent"][0] == pytest.approx(math.log(0.99) / 2, rel=0.2)


def test_special_starts_and_escapes():
    found = cells("logistic", x="r=2,3.9,4.5", y="x=0,0.5")
    assert found["regime"].tolist() == [FIXED, FIXED, FIXED, FIXED, CHAOS, NONE]
    assert found["exponent"][:4] == pytest.approx([*np.log([2, 3.9, 4.5]), -math.inf])
    assert found["exponent"][4] == pytest.approx(0.496, abs=0.03)  # after a derivative of 0
    assert found["status"][5] == Status.ESCAPED


def test_a_period_counts_recorded_points():
    found = cells("logistic", x="r=3.2,3.5,3.83", y="x=0.3", period=2)
    assert found["period"].tolist() == [1, 2, 3]
    assert (found["regime"] == PERIODIC).all()
    assert found["exponent"][0] == pytest.approx(math.log(0.16) / 2)


@pytest.mark.parametrize("formula", ["{}", "mod({}, 2*pi)"])
def test_the_circle_map_has_its_tongues(formula):
    formula = formula.format("x + 2*pi*Omega - K*sin(x)")
    system = discrete({"x": 0.1}, {"Omega": 0, "K": 1}, x=formula) | {"angles": ["x"]}
    found = cells(system, x="Omega=0:1", y="K=0.8", grid=301)
    omega, rotation = found["Omega given"], found["rotation_x"]
    x = np.zeros(len(omega))
    for _ in range(5000):
        x += math.tau * omega - 0.8 * np.sin(x)
    assert np.allclose(rotation, x / math.tau / 5000, atol=5e-4)
    assert ((found["regime"] == FIXED) == (np.minimum(omega, 1 - omega) < 0.8 / math.tau)).all()
    turns = (rotation * found["period"])[found["regime"] == PERIODIC]
    assert len(turns) > 30 and np.allclose(turns, np.rint(turns), rtol=0, atol=1e-12)
    assert (found["period"][150], rotation[150]) == (2, 0.5)
    assert (found["regime"] == TORUS).mean() > 0.5 and CHAOS not in found["regime"]


def test_lorenz_rests_at_the_rate_of_its_eigenvalues():
    found = cells("lorenz", x="rho=0.5,1.2,15,28,350", y="x=1")
    assert found["regime"].tolist() == [FIXED, FIXED, FIXED, CHAOS, PERIODIC]
    rates = [np.roots([1, 11, 10 * (1 - 0.5)]).max()]
    for rho in (1.2, 15):
        rates.append(np.roots([1, 41 / 3, 8 / 3 * (10 + rho), 160 / 3 * (rho - 1)]).real.max())
    assert found["exponent"][:3] == pytest.approx(rates, rel=0.02)
    assert found["exponent"][3] == pytest.approx(0.9056, rel=0.1)
    assert found["period"].tolist() == [0, 0, 0, 0, 1]


def test_a_pause_beside_a_saddle_is_no_rest():
    system = flow({"x": 0, "y": 1}, x="x - x^3", y="-k*y") | {"parameters": {"k": 5}}
    found = cells(system, x="x=0,1e-40", y="k=5", t_max=400)
    assert (found["regime"] == FIXED).all()
    assert found["exponent"] == pytest.approx([1, -2], rel=0.02)


def test_the_driven_pendulum_takes_the_textbooks_road():
    """After Baker and Gollub, "Chaotic Dynamics"."""
    found = cells("driven", x="drive=0,0.9,1.07,1.35,1.45,1.47,1.5", y="damping=0.5")
    assert found["regime"].tolist() == [FIXED, *[PERIODIC] * 5, CHAOS]
    assert found["period"].tolist() == [0, 1, 2, 1, 2, 4, 0]
    assert abs(found["rotation_theta"][:6]).tolist() == [0, 0, 0, 1, 1, 1]
    assert found["exponent"][:2] == pytest.approx([-0.25, -0.25], rel=0.02)


def test_resets_are_the_points_of_a_system_that_has_them():
    """A leaky neuron fires periodically once its input is above the threshold."""
    system = flow({"v": 0}, v="current - leak*v") | {"parameters": {"current": 2, "leak": 1}}
    system["events"] = [{"guard": "1 - v", "reset": {"v": "0"}}]
    found = cells(system, x="current=0.5,2", y="leak=1", t_max=500)
    assert found["regime"].tolist() == [FIXED, PERIODIC]
    assert found["period"].tolist() == [0, 1]
    assert found["exponent"] == pytest.approx([-1, 0], abs=1e-3)


def test_a_drive_may_leave_a_motion_at_rest():
    system = flow({"x": 1, "v": 0}, x="v", v="-d*v - (1 + e*cos(2*t))*sin(x)")
    system["parameters"] = {"d": 1, "e": 0}
    found = cells(system, x="d=0.1,0.4,0.6,1", y="e=0.5", t_max=5000)
    assert found["regime"].tolist() == [PERIODIC, FIXED, FIXED, FIXED]  # Mathieu's: e > 2 d
    assert found["period"].tolist() == [2, 0, 0, 0]


def test_a_conservative_system_has_tori_and_chaos():
    found = cells("standard", x="k=0.5,8", y="p=0.5", set={"x": 2})
    assert found["regime"].tolist() == [TORUS, CHAOS]
    assert found["exponent"] == pytest.approx([0, math.log(8 / 2)], abs=0.1)


@pytest.mark.parametrize(
    ("system", "x", "y", "shares"),
    [
        ("logistic", "r=2.5,3.2,3.9", "x=0.3", [0.02, 0.02, 0.35]),
        ("rossler", "c=2.5,3.5,5.7", "a=0.2", [0.06, 0.06, 0.35]),
    ],
)
def test_a_cell_stops_once_it_is_sure(system, x, y, shares):
    chart = plan("bifurcation", system=system, x=x, y=y)
    values = chart.starts.values()
    recipe = BatchRecipe(values)
    ending = chart._legs.ending(recipe, recipe.given, chart.integration.integrator)
    times = recipe.giving({"t": ending.time})(values)["t"]
    assert (times / chart.integration.end < shares).all()


@pytest.mark.parametrize("moment", [10, 40, 100, 500])
def test_an_escape_is_seen_in_any_leg(moment):
    """The oscillator is neutral, so that no cell is sure before z blows up."""
    system = flow({"x": 1, "y": 0, "z": 1}, x="y", y="-x", z="k*z^2") | {"parameters": {"k": 0}}
    found = cells(system, x=f"k=-1,{1 / moment}", y="x=1", t_max=1000)
    assert (found["status"] == Status.ESCAPED).tolist() == [False, True]


@warnings_allowed
def test_the_command_sums_up_and_draws_each_period(cli):
    line = "bifurcation --system henon --x a=0.2,0.5,1,1.4,2 --y b=0.29,0.3 --verify"
    summary = cli(f"{line} --json").json
    counts = {key: summary[key] for key in ("fixed_point", "periodic", "chaotic", "escaped")}
    assert counts == {"fixed_point": 2, "periodic": 4, "chaotic": 2, "escaped": 2}
    assert summary["periods"] == [{"period": 2, "cells": 2}, {"period": 4, "cells": 2}]
    assert (summary["failed"], summary["converged_fraction"], summary["warnings"]) == (0, 1, [])
    ds = chaoskit.open(summary["store"])
    assert ds.regime.attrs["flag_meanings"] == "none fixed_point periodic quasiperiodic chaotic"
    assert ds.trusted.all()

    ax, bar, *_ = chaoskit.plot(ds, view="period").axes
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == ["fixed point", "escaped", "period 2", "period 4"]
    assert "exponent" in bar.get_ylabel()
    assert len({tuple(pixel) for pixel in ax.images[0].get_array()[0]}) == 5


def test_a_series_is_chosen_only_where_it_is_faster():
    def method(system, **options):
        return plan("bifurcation", system=system, t_max=10, **options).settings["integrator"]

    assert method("rossler", x="a=0.1,0.2", y="c=4,5") == "taylor"
    assert method("rossler", x="a=0.1,0.2", y="c=4,5", tol=1e-4) == "auto"
    assert method(PREY, x="K=1,2", y="m=0.5,0.6") == "auto"


def test_the_maxima_of_noise_end_no_run():
    """The first neuron rests. In the food chain, x lingers within rounding of 1."""
    found = cells(HINDMARSH_ROSE, x="b=3.08:3.26", y="I=1:1.2", grid=6, integrator="auto")
    assert (found["regime"] == FIXED).all()
    chain = flow(
        {"x": 0.8, "y": 0.2, "z": 8},
        x="x*(1 - x) - 5*x*y/(1 + b*x)",
        y="5*x*y/(1 + b*x) - 0.1*y*z/(1 + 2*y) - 0.4*y",
        z="0.1*y*z/(1 + 2*y) - d*z",
    ) | {"parameters": {"b": 3, "d": 0.01}}
    found = cells(chain, x="b=5.54375,6.06875", y="d=0.00534375,0.00603125")
    assert (found["regime"] == CHAOS).all()


def test_the_exponent_at_rest_is_the_eigenvalues():
    found = cells(PREY, x="K=0.2:10", y="m=0.1:0.9", grid=8)
    capacity, x = found["K given"], found["m given"] / (1 - found["m given"])
    trace = x * (capacity - 1 - 2 * x) / (capacity * (1 + x))
    determinant = x * (1 - x / capacity) / (1 + x) ** 2
    largest = (trace + np.sqrt(trace**2 - 4 * determinant + 0j).real) / 2
    coexist = (x < capacity) & (trace < -0.01)
    assert coexist.sum() > 10
    assert found["exponent"][coexist] == pytest.approx(largest[coexist], rel=0.05)


def test_a_driven_cycle_of_tiny_numbers_has_its_exponent():
    """The value is from a Dormand-Prince code in C, over 2,500 years."""
    epidemic = flow(
        {"S": 0.06, "I": 0.001},
        S="0.02 - b*(1 + e*cos(2*pi*t))*S*I - 0.02*S",
        I="b*(1 + e*cos(2*pi*t))*S*I - 100.02*I",
    ) | {"parameters": {"b": 1800, "e": 0.1}}
    found = cells(epidemic, x="e=0.05625", y="b=1156.25")
    assert found["period"] == 6
    assert found["exponent"] == pytest.approx(-0.0994, rel=0.1)


def test_phases_that_lock_do_not_stretch_the_horizon():
    pair = flow({"a": 0, "b": 1}, a="1 + K*sin(b - a)", b="1 + d + K*sin(a - b)")
    pair |= {"parameters": {"K": 1, "d": 1}, "angles": ["a", "b"]}
    chart = plan("bifurcation", system=pair, x="K=0.2,0.9", y="d=0.3,1", section="a=0")
    assert chart.integration.t_max < 1e6
    assert chart.solve(chart.starts.values())["regime"].tolist() == [2, 2, 3, 2]


def test_a_pendulum_that_is_pushed_round_has_a_period():
    pushed = flow({"q": 0, "v": 3}, q="v", v="I - g*v - sin(q)")
    pushed |= {"parameters": {"I": 0, "g": 1}, "angles": ["q"]}
    found = cells(pushed, x="I=0.1,1.5", y="g=1")
    assert found["regime"].tolist() == [FIXED, PERIODIC]
    assert found["rotation_q"].tolist() == [0, 1]


def chart_of(periods):
    """A chart whose cells are said to have these periods."""
    ds = chaoskit.bifurcation(system="henon", x="a=0.5:0.6", y="b=0.29:0.3", grid=(20, 2))
    return ds.assign(period=ds.period.copy(data=np.reshape(periods, (2, 20))))


@pytest.mark.slow
def test_no_period_is_grey_or_as_dark_as_chaos():
    ax = chaoskit.plot(chart_of([*range(2, 33), *[2] * 9])).axes[0]
    colours = np.unique(ax.images[0].get_array().reshape(40, -1)[:, :3], axis=0)
    assert len(colours) == 31
    assert np.ptp(colours, axis=1).min() > 60
    assert colours.max(axis=1).min() > 100


@pytest.mark.slow
def test_a_small_panel_lists_the_commonest_periods():
    _, ax = pyplot.subplots(figsize=(2, 2))
    chaoskit.plot(chart_of([*range(2, 33), *[12] * 5, *[24] * 4]), ax)
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert {"period 12", "period 24", f"({32 - len(labels)} more)"} <= set(labels)


def test_a_phase_that_is_no_angle_is_named_as_a_cause():
    system = discrete({"x": 0.1}, {"w": 0.3, "k": 1}, x="x + w - k/(2*pi)*sin(2*pi*x)")
    with pytest.warns(chaoskit.ChaoskitWarning, match="listed under angles"):
        ds = chaoskit.bifurcation(system=system, x="w=0.4,0.5", y="k=0.5,0.9")
    assert (ds.status == Status.HORIZON).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"system": CIRCLE, "x": "K=0:1", "y": "Omega=0:1", "carry": "up"}, "--carry"),
        ({"system": CIRCLE, "x": "K=0:1", "verify": True}, "only with --y"),
        ({"system": CIRCLE, "y": "K=0:1"}, "needs a sweep"),
        (
            {"system": flow({"x": 0, "y": 0}, x="sin(t) - x", y="sin(pi*t) - y")}
            | {"x": "x=0:1", "y": "y=0:1", "t_max": 10},
            "not seen to repeat",
        ),
    ],
)
def test_what_has_no_meaning_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        chaoskit.bifurcation(**options)
