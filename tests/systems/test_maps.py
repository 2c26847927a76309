"""Discrete maps, in every analysis that has a meaning for them."""

import math

import numpy as np
import pytest
from helpers import last, reference, warnings_allowed

import chaoskit

TRUTH = reference("dynamics")["maps"]
each_map = pytest.mark.parametrize("truth", TRUTH["lyapunov"], ids=lambda own: own["map"])


def given(truth):
    states = ("x", "p" if truth["map"] == "standard" else "y")
    start = dict(zip(states, truth["start"], strict=False))
    return {"system": truth["map"], "set": truth["parameters"] | start}


@pytest.mark.slow
@each_map
def test_ten_iterations_are_the_references(truth):
    ds, within = chaoskit.simulate(**given(truth), t_max=10), 10 * truth["checked_to"]
    np.testing.assert_array_equal(ds.time, np.arange(11))
    np.testing.assert_allclose(last(ds), truth["state_after_10"], rtol=within, atol=within)
    along_x = [np.eye(len(truth["start"]))[0]]
    ds = chaoskit.lyapunov(**given(truth), t_max=10, indicator="fli", vectors=along_x)
    assert ds.attrs["fli"] == pytest.approx(truth["log_growth_after_10"], rel=within)


@pytest.mark.slow
@each_map
def test_the_exponents_are_the_references(truth):
    ds = chaoskit.lyapunov(**given(truth), t_max=250_000, transient=500)
    within = truth["spread_of_one_orbit"]  # which is of a run 25 times shorter
    np.testing.assert_allclose(ds.exponents, truth["exponents"], atol=within)
    assert ds.attrs["verdict"] == "chaotic"


def test_the_logistic_maps_exponents_have_their_closed_forms():
    ds = chaoskit.lyapunov(system="logistic", x="r=3.2,4", t_max=100_000, transient=1000)
    exact = sorted(own["exponent"] for own in TRUTH["logistic_exact"])
    np.testing.assert_allclose(ds.exponent, exact, atol=2e-4)


def test_a_file_and_a_function_are_the_same_map_as_the_built_in_one():
    file = {"start": {"x": 0.1, "y": 0.1}, "next": {"x": "1 - 1.4*x^2 + y", "y": "0.3*x"}}

    def henon(x, y, a=1.4, b=0.3):
        return 1 - a * x**2 + y, b * x

    truth = last(chaoskit.simulate(system="henon", t_max=20))
    for system in (file, chaoskit.System.from_map(henon, start={"x": 0.1, "y": 0.1})):
        assert last(chaoskit.simulate(system=system, t_max=20)) == pytest.approx(truth, abs=1e-11)


def test_a_bifurcation_diagram_has_the_two_cycle():
    ds = chaoskit.bifurcation(system="logistic", x="r=3.2,3.3", t_max=8, transient=500)
    for r in (3.2, 3.3):
        cycle = (r + 1 + np.array([-1, 1]) * math.sqrt((r - 3) * (r + 1))) / (2 * r)
        seen = ds["x"].sel(r=r).values
        np.testing.assert_allclose(np.unique(seen[np.isfinite(seen)].round(10)), cycle)


def test_a_section_of_the_standard_map_is_its_iterates():
    ds = chaoskit.poincare(system="standard", x="p=0.5,1", set={"k": 0.5}, t_max=20)
    x, p = ds["x"].values, ds["p"].values
    for miss in (np.diff(p) - 0.5 * np.sin(x[:, :-1]), np.diff(x) - p[:, 1:]):
        np.testing.assert_allclose(np.sin(miss / 2), 0, atol=1e-13)


def test_twins_of_the_doubling_map_part_by_a_bit_an_iteration():
    system = {"start": {"x": 0.3}, "angles": ["x"], "next": {"x": "2*x"}}
    ds = chaoskit.diverge(system=system, offset=1e-9, t_max=35)
    np.testing.assert_allclose(ds.separation.values.ravel()[:30], 1e-9 * 2 ** np.arange(30), 1e-6)
    assert float(ds.exponent.squeeze()) == pytest.approx(math.log(2), rel=1e-3)


def test_a_sweep_counts_the_iterations_to_an_escape():
    ds = chaoskit.sweep(
        system="logistic",
        set={"r": 4.5},
        x="x=0:1",
        grid=200,
        t_max=12,
        until={"out": "x > 1"},
        observe={"low": "minimum(x)"},
    )
    for start, time, low in zip(ds["x"].values, ds.stop_time.values, ds.low.values, strict=True):
        path = [start]
        while path[-1] <= 1 and len(path) <= 12:
            path.append(4.5 * path[-1] * (1 - path[-1]))
        assert time == (len(path) - 1 if path[-1] > 1 else math.inf)
        assert low == pytest.approx(min(path))


@pytest.mark.slow
def test_henons_map_has_one_attractor_and_the_rest_escapes():
    ds = chaoskit.attractors(system="henon", x="x=-2:2", y="y=-2:2", grid=32)
    (own,) = ds.attrs["attractors"]
    assert (own["kind"], own["exponent"]) == ("chaotic", pytest.approx(0.419, abs=0.01))
    x, y = np.meshgrid(ds["x"], ds["y"])
    with np.errstate(all="ignore"):
        for _ in range(200):
            x, y = 1 - 1.4 * x * x + y, 0.3 * x
    np.testing.assert_array_equal(ds.attractor, np.abs(x) < 2)


@warnings_allowed
def test_figures_count_iterations_and_draw_points(rough_figures):
    figure = chaoskit.plot(chaoskit.simulate(system="henon", t_max=50))
    assert "time (iterations)" in {ax.get_xlabel() for ax in figure.axes}
    lines = [line for ax in figure.axes for line in ax.lines if len(line.get_xdata()) > 2]
    assert {line.get_linestyle() for line in lines} == {"None"}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("simulate --dt 0.1", "--dt"),
        ("lyapunov --tol 1e-9", "--tol"),
        ("diverge --integrator rk4", "--integrator"),
        ("simulate --max-dt 1", "--max-dt"),
        ("simulate --t-max 2.5", "--t-max"),
        ("simulate --backward", "--backward"),
        ("poincare --section x=0", "--section"),
        ("lyapunov --indicator descriptor", "discrete maps"),
        ("fliptime", "henon"),
        ("energy", "henon"),
    ],
)
def test_what_has_no_meaning_for_a_map_is_refused_by_name(cli, line, words):
    reply = cli(f"{line} --system henon")
    assert reply.code == 2
    assert words in reply.err
