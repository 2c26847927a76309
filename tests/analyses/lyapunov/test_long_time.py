"""A long-time exponent is that of where the motion settles, and all that is said of it agrees."""

import math

import numpy as np
import pytest
from helpers import flow, warnings_allowed
from scipy.integrate import solve_ivp

import chaoskit

pytestmark = pytest.mark.slow

HUMP = {"start": {"x": 0.5}, "parameters": {"r": 3.9}, "next": {"x": "r*x*(1 - x)"}}
KINK = flow({"x": 0, "v": 0}, x="v", v="-0.5*v - x + k*max(x, 0)") | {"parameters": {"k": 2}}


def hopf(rate=1):
    """Its exponents are mu twice for mu < 0, and 0 and -2 mu beyond, each times `rate`."""
    x, y = "mu*x - y - x*(x^2 + y^2)", "x + mu*y - y*(x^2 + y^2)"
    system = flow({"x": 1e-3, "y": 0}, x=f"{rate}*({x})", y=f"{rate}*({y})")
    return system | {"parameters": {"mu": 0.1}}


def lorenz_at_rest(rho):
    """The real parts of the eigenvalues at its two steady rolls."""
    roots = np.roots([1, 41 / 3, 8 / 3 * (10 + rho), 160 / 3 * (rho - 1)])
    return np.sort(roots.real)[::-1]


def test_a_chart_of_rosslers_exponent_shows_its_cycles():
    ds = chaoskit.lyapunov(system="rossler", x="c=2.5,3.5,4,5.7")
    assert ds.exponent.values[:3] == pytest.approx(0, abs=1e-3)
    assert ds.exponent.values[3] == pytest.approx(0.071, abs=0.008)
    assert ds.attrs["converged_fraction"] == 1
    assert chaoskit.lyapunov(**ds.attrs["settings"]).equals(ds)


@pytest.mark.parametrize("rate", [1e-4, 1, 1e5])
def test_a_chart_runs_in_the_systems_own_time(rate):
    mu = np.sort(np.random.default_rng(1).uniform(-0.4, 0.4, 6))
    ds = chaoskit.lyapunov(system=hopf(rate), x=("mu", mu), count=2)
    assert ds.exponent.values / rate == pytest.approx(np.minimum(mu, 0), abs=1e-3)
    assert ds.exponent_2.values / rate == pytest.approx(np.minimum(mu, -2 * mu), abs=1e-3)


def test_a_chart_of_a_linear_system_does_not_overflow():
    mathieu = flow({"x": 1, "v": 0}, x="v", v="-(a - 2*q*cos(2*t))*x")
    ds = chaoskit.lyapunov(system=mathieu | {"parameters": {"a": 1, "q": 0.2}}, x="a=1,2")
    assert ds.exponent.values == pytest.approx([math.log(1.36711536) / math.pi, 0], abs=1e-3)


def test_only_a_chart_of_parameters_is_called_the_largest_exponent(rough_figures):
    def title(**options):
        figure = chaoskit.plot(chaoskit.lyapunov(system="henon", grid=4, **options))
        return figure.get_suptitle() + figure.axes[0].get_title()

    assert "Largest Lyapunov exponent" in title(x="a=0.2:0.3")
    assert "Finite-time" in title(x="a=0.2:0.3", t_max=10)
    assert "Finite-time" in title(x="x=0:0.1")


def test_a_transient_of_zero_is_kept_in_a_charts_settings():
    ds = chaoskit.lyapunov(system="logistic", x="r=2.5,3.2", transient=0)
    assert chaoskit.lyapunov(**ds.attrs["settings"]).attrs["settings"]["transient"] == 0


def test_right_averages_agree_within_their_scatter():
    ds = chaoskit.lyapunov(
        system="rossler", x="a=0.12:0.3", y="c=4:12", grid=12, transient=200, t_max=500
    )
    assert ds.attrs["converged_fraction"] == 1


def test_wrong_averages_do_not():
    with pytest.warns(chaoskit.ChaoskitWarning, match="--dt 0.02 is .*too large") as caught:
        chaoskit.lyapunov(system="lorenz", x="rho=5,10,15", integrator="euler", dt=0.02)
    assert "double-double" not in str(caught[-1].message)


@pytest.mark.parametrize("rho", [21, 22.5, 23])
def test_chaos_that_ends_gives_the_exponents_of_its_end(cli, rho):
    line = f"lyapunov --system lorenz --set rho={rho} --set x=5 --set y=5 --set z=5"
    summary = cli(line, "--json").json
    assert summary["exponents"] == pytest.approx(lorenz_at_rest(rho), abs=2e-4)
    assert (summary["verdict"], summary["kaplan_yorke_dimension"]) == ("regular", 0)
    if rho > 22:
        assert 20 < summary["settle_time"] < 1000
        assert "then settles" in cli(line).out


def test_so_it_does_in_a_chart_and_in_a_verdict():
    rho = np.linspace(21.5, 22.3, 12)
    ds = chaoskit.lyapunov(
        system="lorenz", x=("rho", rho), set=dict.fromkeys("xyz", 5), transient=0, classify=True
    )
    assert ds.exponent.values == pytest.approx([lorenz_at_rest(x)[0] for x in rho], abs=3e-3)
    assert ds.attrs["regular_fraction"] == 1
    assert ds.attrs["settled_late"] == np.isfinite(ds.settle_time).sum() > 3


def test_a_quiet_spell_without_friction_is_no_end():
    ds = chaoskit.lyapunov(system="standard", set={"k": 1.2, "x": 0.1, "p": 0})
    assert (ds.attrs["verdict"], ds.attrs["settle_time"]) == ("chaotic", None)


@pytest.mark.parametrize(("rho", "t_max"), [(160, 300), (154.5, 200), (350, 100)])
def test_a_flows_cycle_has_dimension_one(rho, t_max):
    summary = chaoskit.lyapunov(system="lorenz", set={"rho": rho}, transient=50, t_max=t_max).attrs
    assert (summary["verdict"], summary["kaplan_yorke_dimension"]) == ("regular", 1)
    assert summary["exponents"][0] == pytest.approx(0, abs=2e-3)


@pytest.mark.parametrize("mu", np.random.default_rng(2).uniform(-0.05, 0.05, 6).round(4))
def test_the_dimension_goes_from_zero_to_one_at_a_hopf_point(mu):
    summary = chaoskit.lyapunov(system=hopf(), set={"mu": mu, "x": 0.1}).attrs
    assert summary["exponents"] == pytest.approx([min(mu, 0), min(mu, -2 * mu)], abs=3e-4)
    assert (summary["verdict"], summary["kaplan_yorke_dimension"]) == ("regular", mu > 0)


def test_a_torus_has_dimension_two():
    system = flow(
        {"x": 1, "y": 0, "u": 0.5, "v": 0},
        x="y",
        y="(1 - x^2)*y - x",
        u="v",
        v="(1 - u^2)*v - 3.1*u",
    )
    assert chaoskit.lyapunov(system=system).attrs["kaplan_yorke_dimension"] == 2


@pytest.mark.parametrize("c", [2.5, 3.5, 4.0, 5.3, 5.7])
def test_lyapunov_attractors_and_orbit_agree(c):
    system = {"system": "rossler", "set": {"c": c}}
    summary = chaoskit.lyapunov(**system, t_max=3000).attrs
    (attractor,) = chaoskit.attractors(**system, x="x=1,2").attrs["attractors"]
    if c == 5.7:
        assert summary["verdict"] == attractor["kind"] == "chaotic"
        assert 2 < summary["kaplan_yorke_dimension"] < 2.1
        return
    assert (summary["verdict"], summary["kaplan_yorke_dimension"]) == ("regular", 1)
    assert attractor["kind"] == "periodic"
    orbit = chaoskit.orbit(
        system="rossler", set={"c": c, **attractor["point"]}, period=attractor["period"]
    )
    period = float(orbit["period"].squeeze())
    assert period == pytest.approx(attractor["period"], rel=1e-5)
    moduli = np.sort(np.hypot(orbit.multipliers_real, orbit.multipliers_imag).values.ravel())
    assert summary["exponents"][1] == pytest.approx(np.log(moduli[-2]) / period, abs=1e-3)


@pytest.mark.parametrize("transient", [None, 200])
def test_one_zero_derivative_does_not_erase_an_exponent(transient):
    ds = chaoskit.lyapunov(system=HUMP, transient=transient, t_max=20_000)
    assert ds.exponents.item() == pytest.approx(0.496, abs=0.02)
    assert ds.attrs["verdict"] == "chaotic"


def test_nor_does_it_in_a_chart_a_verdict_or_a_diagram():
    chart = chaoskit.lyapunov(system=HUMP, x="r=3.2,3.9", classify=True)
    starts = chaoskit.lyapunov(system=HUMP, x="x=0.4,0.5", t_max=20_000, classify=True)
    diagram = chaoskit.bifurcation(system=HUMP, x="r=3.2,3.9", lyapunov=True)
    for ds in (chart, diagram):
        assert ds.exponent.values == pytest.approx([math.log(0.16) / 2, 0.496], abs=0.03)
    assert starts.exponent.values == pytest.approx(0.496, abs=0.02)
    assert (chart.verdict.values.tolist(), starts.verdict.values.tolist()) == ([1, 2], [2, 2])


def test_nor_does_sticking_once():
    """The block rests on a belt at first, is pulled loose, and never catches up with it again."""
    system = flow({"x": 0, "v": 1}, x="v", v="-x - 0.4*v - 0.6*sign(v - 1)")
    assert chaoskit.lyapunov(system=system).exponents.values == pytest.approx(-0.2, abs=1e-3)


@pytest.mark.parametrize(
    ("formula", "start"),
    [("2*x*(1 - x)", 0.3), ("(x + 2/x)/2", 3), ("x*exp(1 - x)", 0.3), ("x^2 - 1", 0.1)],
)
def test_a_superstable_orbit_has_minus_infinity(formula, start):
    system = {"start": {"x": start}, "parameters": {"c": 0}, "next": {"x": f"{formula} + c"}}
    assert chaoskit.lyapunov(system=system).exponents.item() == -math.inf
    assert chaoskit.lyapunov(system=system, x="c=0,0.01").exponent[0] == -math.inf


def test_a_strong_contraction_is_not_superstable():
    system = {"start": {"x": 1}, "next": {"x": "1 + 1e-30*sin(x)"}}
    exponent = chaoskit.lyapunov(system=system).exponents.item()
    assert exponent == pytest.approx(math.log(1e-30 * math.cos(1)))


@pytest.mark.parametrize(
    ("system", "exponent"),
    [
        (KINK, (math.sqrt(4.25) - 0.5) / 2),
        (flow({"x": 0}, x="-x + 1.5*max(x, 0)"), 0.5),
        (flow({"x": 0}, x="-x + 1.5*min(x, 0)"), 0.5),
        (flow({"x": 2}, x="where(x < 2, -3, -1)*(x - 2)"), -1),
        (flow({"x": 1}, x="-x + 1.5*min(x, 0)"), -1),  # it arrives from the stable side
        ({"start": {"x": 0}, "next": {"x": "0.9*x - 0.6*abs(x)"}}, math.log(1.5)),
    ],
)
def test_at_rest_on_a_kink_the_more_unstable_side_counts(system, exponent):
    ds = chaoskit.lyapunov(system=system)
    assert ds.exponents[0] == pytest.approx(exponent, abs=2e-3)
    assert (ds.attrs["verdict"] == "regular") == (exponent < 0)


@warnings_allowed
def test_a_swing_that_dies_on_a_kink_decays_on_both_its_sides():
    def rates(t, y):
        return y[1], -y[0] - (1.6 if y[1] > 0 else 0.2) * y[1]

    def top(t, y):
        return y[1]

    top.direction = -1
    swings = solve_ivp(rates, (0, 20), [1, 0], events=top, rtol=1e-11, atol=1e-14)
    exponent = np.log(swings.y_events[0][-1, 0]) / swings.t_events[0][-1]
    system = flow({"x": 2, "v": 0}, x="v", v="1 - x - 0.2*v - k*max(v, 0)")
    system["parameters"] = {"k": 1.4}
    assert chaoskit.lyapunov(system=system).exponents[0] == pytest.approx(exponent, abs=3e-3)
    assert chaoskit.lyapunov(system=system, x="k=1,1.4").exponent[1] == pytest.approx(
        exponent, 0.01
    )


def test_rest_on_two_kinks_is_unstable_if_one_corner_is():
    push = "2*max(min(x, -y), 0)"
    system = flow({"x": 0, "y": 0}, x=f"-x + {push}", y=f"-y - {push}")
    assert chaoskit.lyapunov(system=system, t_max=200).exponents[0] == pytest.approx(1, abs=0.01)


RICKER = {"start": {"x": 0.3}, "parameters": {"r": 7}, "next": {"x": "x*exp(r*(1 - x))"}}


def test_a_tiny_derivative_is_not_a_zero_one():
    logarithm, total = math.log(0.3), 0
    for _ in range(100_000):
        x = math.exp(logarithm)
        total += math.log(abs(1 - 7 * x)) + 7 * (1 - x)
        logarithm += 7 * (1 - x)
    exponent = chaoskit.lyapunov(system=RICKER, t_max=100_000).exponents.item()
    assert exponent == pytest.approx(total / 100_000, abs=0.02)


@pytest.mark.parametrize("command", ["lyapunov", "bifurcation", "sweep"])
def test_a_state_that_underflows_makes_no_attractor(command):
    with pytest.warns(chaoskit.ChaoskitWarning, match="x sank below the smallest float"):
        ds = getattr(chaoskit, command)(system=RICKER, x="r=2,9", t_max=1000)
    assert ds.status.values.tolist() == [2, 5]


def test_nor_does_it_in_a_flow_but_one_that_dies_out_is_no_failure():
    cycle = {a: f"{a}*(1 - {a} - k*{b} - 1.3*{c})" for a, b, c in ("xyz", "yzx", "zxy")}
    system = flow({"x": 0.3, "y": 0.2, "z": 0.1}, **cycle) | {"parameters": {"k": 0.8}}
    with pytest.warns(chaoskit.ChaoskitWarning, match="sank below the smallest float"):
        ds = chaoskit.lyapunov(system=system, x="k=0.8,1.5", t_max=50_000)
    assert np.isnan(ds.exponent[0])
    assert ds.exponent[1] == pytest.approx(-0.3, abs=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"set": {"damping": 0.001}},
        {"set": {"damping": 5e-4}},
        {"system": flow({"x": 2, "v": 0}, x="v", v="-sin(x) - 0.001*v")},
        {"system": flow({"x": 3, "v": 0}, x="v", v="-x - 0.2*sign(v)")},
    ],
)
def test_what_friction_brings_to_rest_has_dimension_zero(options):
    summary = chaoskit.lyapunov(**options).attrs
    assert (summary["verdict"], summary["kaplan_yorke_dimension"]) == ("regular", 0)
