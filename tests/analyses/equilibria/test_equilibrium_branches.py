"""Branches of equilibria, against exact values and ones from their defining equations."""

import math

import numpy as np
import pytest
from helpers import flow
from scipy.optimize import brentq

import chaoskit

pytestmark = pytest.mark.slow

CROSSINGS = [("branch point", brentq(lambda p: math.exp(p) - 2 + p**2, 0, x)) for x in (-3, 3)]


def along_p(span="-1:1", start=0.5, angles=(), **rates):
    system = flow(dict.fromkeys(rates, start), **rates) | {"parameters": {"p": 0}}
    return chaoskit.equilibria(system=system | {"angles": list(angles)}, x=f"p={span}")


def check(ds, *truth):
    found = [(own["kind"], own["value"]) for own in ds.attrs["bifurcations"]]
    assert found == [(kind, pytest.approx(value, abs=1e-8)) for kind, value in truth]


def test_lorenz(rough_figures):
    ds = chaoskit.equilibria(system="lorenz", x="rho=0:30")
    check(ds, ("branch point", 1), ("Hopf", 470 / 19), ("Hopf", 470 / 19))
    hopf = ds.attrs["bifurcations"][-1]
    assert hopf["frequency"] == pytest.approx(math.sqrt(8 / 3 * (10 + 470 / 19)), rel=1e-9)
    assert hopf["criticality"] == "subcritical"
    assert ds.attrs["branches"] == 2
    assert ds.residual.max() < 1e-10

    lines = {line.get_label(): line for line in chaoskit.plot(ds).axes[0].lines}
    assert [lines[name].get_linestyle() for name in ("stable", "unstable")] == ["-", "--"]
    assert np.nanmax(lines["stable"].get_xdata()) == pytest.approx(470 / 19, abs=1e-3)
    assert len(lines["Hopf"].get_xdata()) == 2


def test_bykovs_close_bifurcations():
    z = "(1 - x - y - s)"
    rates = {"x": f"5*{z}^2 - 2*x^2 - 10*x*y", "y": f"p*{z} - 0.1*y - 10*x*y"}
    ds = along_p("0.5:2", 0.1, **rates, s=f"0.0675*({z} - 0.4*s)")
    values = 1.0409915695, 1.0420485054, 1.0515574625, 1.0522002879
    check(ds, *zip(("Hopf", "fold", "Hopf", "fold"), values, strict=True))


def test_a_reactor_whose_rates_grow_exponentially():
    e = "p*exp(w)"
    rates = {"u": f"-u + {e}*(1 - u)", "v": f"-v + {e}*(1 - u - 0.04*v)"}
    ds = along_p("0:0.5", 0, **rates, w=f"-2.55*w + 8*{e}*(1 - u + 0.04*v)")
    check(ds, *(("Hopf", x) for x in (0.2041845357, 0.2298390376, 0.2599578542, 0.3462085216)))


def test_henons_fixed_points_which_pass_through_infinity():
    ds = chaoskit.equilibria(system="henon", x="a=-0.5:1.5")
    check(ds, ("fold", -(0.7**2) / 4), ("period doubling", 3 * 0.7**2 / 4))
    assert [own["reason"] for own in ds.attrs["endings"]] == ["it goes to infinity"] * 2


def test_the_delayed_logistic_map_on_a_logarithmic_range():
    system = {"start": {"x": 0.2, "y": 0.1}, "next": {"x": "r*x*(1 - y)", "y": "x"}}
    ds = chaoskit.equilibria(system=system | {"parameters": {"r": 1.5}}, x="r=0.5:3:log")
    check(ds, ("branch point", 1), ("Neimark-Sacker", 2))
    assert ds.attrs["bifurcations"][1]["frequency"] == pytest.approx(math.pi / 3)


@pytest.mark.parametrize(
    ("rate", "branches", "truth"),
    [
        ("(0.01 - (x - 3)^2 - (p - 0.4)^2)*(x + 1)", 2, [("fold", 0.3), ("fold", 0.5)]),
        ("1e-6 + p*x - x^3", 2, [("fold", (27e-12 / 4) ** (1 / 3))]),
        ("x^2 - x*(exp(p) + 2 - p^2) + exp(p)*(2 - p^2)", 2, CROSSINGS),
        ("p - abs(x)", 1, [("border collision", 0)]),
    ],
    ids=["isola", "imperfect pitchfork", "transcritical", "corner"],
)
def test_branches_of_one_state(rate, branches, truth):
    ds = along_p("-3:3", x=rate)
    check(ds, *truth)
    assert ds.attrs["branches"] == branches


def test_a_branch_closes_round_an_angle():
    ds = along_p("-2:2", angles=["a"], a="p - sin(a)")
    check(ds, ("fold", -1), ("fold", 1))
    assert (ds.attrs["branches"], ds.attrs["endings"]) == (1, [])


def test_a_centre_turns_into_a_saddle_on_a_spinning_hoop():
    ds = along_p("0:3", angles=["a"], a="w", w="sin(a)*(p*cos(a) - 1)")
    check(ds, ("branch point", 1))
    assert set(ds.stability.values) == {2, 3}


def test_two_neutral_pairs_collide_at_the_top_of_a_rotating_hill():
    """The frequencies solve w^4 - (4 - 2p) w^2 + p^2 = 0."""
    ds = along_p("0.3:2", x="u", y="v", u="p*x + 2*v", v="p*y - 2*u")
    check(ds, ("Hopf", 1))
    (collision,) = ds.attrs["bifurcations"]
    assert (collision["frequency"], collision["criticality"]) == (pytest.approx(1), "degenerate")


def test_a_double_eigenvalue_that_gives_a_ring_of_equilibria():
    with pytest.warns(chaoskit.ChaoskitWarning, match="not followed"):
        ds = along_p(x="x*(p - x^2 - y^2)", y="y*(p - x^2 - y^2)")
    check(ds, ("branch point", 0))
    assert ds.attrs["bifurcations"][0]["multiplicity"] == 2


def test_two_hopf_points_far_closer_than_a_step():
    growth = "(1e-8 - (p - 0.31)^2 - x^2 - y^2)"
    ds = along_p(x=f"x*{growth} - y", y=f"y*{growth} + x")
    check(ds, ("Hopf", 0.3099), ("Hopf", 0.3101))
    assert {own["criticality"] for own in ds.attrs["bifurcations"]} == {"supercritical"}


def test_criticality_against_the_planar_formula():
    """For x' = -y + f and y' = x + g, 16 a = f_xxx + f_xy f_xx here (Guckenheimer and Holmes)."""
    system = flow({"x": 0.01, "y": 0}, x="p*x - y + x^2 + x*y + c*x^3", y="x + p*y")
    system["parameters"] = {"p": 0, "c": 0}
    box = {"x": (-0.05, 0.05), "y": (-0.05, 0.05)}
    for c, word in ((-0.34, "supercritical"), (-0.32, "subcritical")):
        ds = chaoskit.equilibria(system=system, set={"c": c}, x="p=-0.1:0.1", box=box, grid=4)
        assert [own["criticality"] for own in ds.attrs["bifurcations"]] == [word]


@pytest.mark.parametrize(
    ("b", "truth"), [(0, [("fold", 0)]), (-0.001, [("Hopf", 0), ("fold", 2.5e-7)])]
)
def test_at_and_beside_a_bogdanov_takens_point(b, truth):
    ds = along_p(start=0, x="y", y=f"p + {b}*x + x^2 - x*y")
    check(ds, *truth)
    assert ds.attrs["bifurcations"][0].get("criticality") == ("supercritical" if b else None)


def test_thomas_bifurcations_come_in_symmetric_sixes():
    """Some 70 equilibria, on short branches, where a Hopf point lies close to each fold."""
    ds = along_p("0.15:1.2", x="sin(y) - p*x", y="sin(z) - p*y", z="sin(x) - p*z")
    found = [own for own in ds.attrs["bifurcations"] if np.ptp(list(own["point"].values())) > 0.1]
    for kind in ("fold", "Hopf"):
        values = [round(own["value"], 6) for own in found if own["kind"] == kind]
        assert list(np.unique(values, return_counts=True)[1]) == [6] * 6
    assert {own.get("criticality") for own in found} == {None, "supercritical"}


def test_smooth_bifurcations_of_equations_that_have_a_switch_elsewhere():
    system = {"start": {"x": 0.5}, "parameters": {"p": 0}}
    system["next"] = {"x": "mod(x + p - sin(2*pi*x)/(2*pi), 1)"}
    edge = 1 / math.tau
    check(chaoskit.equilibria(system=system, x="p=0:1"), ("fold", edge), ("fold", 1 - edge))
    check(along_p(x="x*(p - 0.3 - x) - max(x - 5, 0)"), ("branch point", 0.3))


def test_the_corner_of_stommels_branch():
    ds = along_p("0:2", x="3 - x*(1 + abs(x - y))", y="p - y*(0.3 + abs(x - y))")
    corner = ds.attrs["bifurcations"][0]
    assert (corner["kind"], corner["value"]) == ("border collision", pytest.approx(0.9, abs=1e-9))


@pytest.mark.parametrize(
    ("rate", "start", "span", "fold"),
    [
        ("x*(x/10 - 1)*(1 - x/1e6) - p*x", 5, "0:3e6", (1e6 - 10) ** 2 / 4e7),
        ("-0.1*x*log(x/1e9) - 1e7 - p", 1000, "-9e6:1e10", 1e8 / math.e - 1e7),
    ],
)
def test_a_fold_far_from_the_motion_at_one_end_of_a_wide_range(rate, start, span, fold):
    (own,) = along_p(span, start, x=rate).attrs["bifurcations"]
    assert (own["kind"], own["value"]) == ("fold", pytest.approx(fold, rel=1e-10))


def test_two_folds_a_millionth_apart_at_300():
    ds = along_p(start=300, x="p + (x - 300)/1e-6 - ((x - 300)/1e-6)^3")
    check(ds, ("fold", -2 / 27**0.5), ("fold", 2 / 27**0.5))
    assert ds.attrs["branches"] == 1


def test_a_driven_pendulum_whose_angle_is_not_listed():
    with pytest.warns(chaoskit.ChaoskitWarning, match="no end"):
        ds = along_p("0:2", x="y", y="p - sin(x) - 0.1*y")
    check(ds, ("fold", 1), ("fold", 1))


def test_a_branch_at_zero_is_followed_along_an_exponent():
    system = {"start": {"x": 0.5}, "next": {"x": "2*x/(1 + x^n)"}, "parameters": {"n": 2}}
    ds = chaoskit.equilibria(system=system, x="n=1:12")
    check(ds, ("period doubling", 4))
    assert (ds.attrs["branches"], ds.attrs["endings"]) == (2, [])


def test_a_branch_on_which_a_slope_is_infinite():
    ds = along_p("0.5:3", x="x*(1 - x/p) - x*y^0.7", y="x*y^0.7 - y")
    without_predators = ds.where((ds.y == 0) & (ds.x > 0), drop=True)
    assert without_predators.x.values == pytest.approx(without_predators.p.values)
    assert (ds.attrs["branches"], ds.attrs["endings"]) == (3, [])
