"""The last digit of a float makes no attractor."""

import math
from fractions import Fraction

import numpy as np
import pytest
from helpers import warnings_allowed
from scipy import stats

import chaoskit

# Each has the uniform distribution on its interval, and that exponent.
UNIFORM = {
    "tent": ("2*min(x, 1 - x)", 0, 1, math.log(2)),
    "doubling": ("mod(2*x, 1)", 0, 1, math.log(2)),
    "branches": ("where(x < 0.5, 2*x, 2*x - 1)", 0, 1, math.log(2)),
    "tenfold": ("frac(10*x)", 0, 1, math.log(10)),
    "wide": ("1 - 2*abs(x)", -1, 1, math.log(2)),
    "far": ("1025 - 2*abs(x - 1024.5)", 1024, 1025, math.log(2)),
}


def iterated(start, **formulas):
    return {"start": start, "next": formulas}


@pytest.mark.slow
@pytest.mark.parametrize("name", UNIFORM)
def test_an_orbit_fills_its_interval_evenly(name):
    formula, low, high, _ = UNIFORM[name]
    starts = low + (high - low) * np.array([0.2137, 0.375, 0.1])
    ds = chaoskit.poincare(system=iterated({"x": low}, x=formula), x=("x", starts), t_max=100_000)
    for orbit in (ds["x"].values - low) / (high - low):
        assert orbit.min() >= 0 and orbit.max() <= 1
        assert stats.kstest(orbit[100::20], "uniform").pvalue > 1e-3
        assert (orbit < 1e-3).mean() == pytest.approx(1e-3, rel=0.6)


@pytest.mark.slow
@pytest.mark.parametrize("name", UNIFORM)
def test_it_is_chaotic(name):
    formula, low, high, exponent = UNIFORM[name]
    ds = chaoskit.lyapunov(system=iterated({"x": low + 0.2137 * (high - low)}, x=formula))
    assert ds.exponents.item() == pytest.approx(exponent)
    assert ds.attrs["verdict"] == "chaotic"


def test_every_step_is_the_maps_own_and_the_first_are_exact():
    ds = chaoskit.simulate(system=iterated({"x": 0.2137}, x="2*min(x, 1 - x)"), t_max=500)
    orbit, exact = ds["x"].values[0], [Fraction(0.2137)]
    np.testing.assert_allclose(orbit[1:], 2 * np.minimum(orbit, 1 - orbit)[:-1], atol=1e-15, rtol=0)
    for _ in range(int(ds.attrs["trusted_until"])):
        exact.append(2 * min(exact[-1], 1 - exact[-1]))
    assert len(exact) > 30
    np.testing.assert_allclose(orbit[: len(exact)], np.array(exact, dtype=float), atol=1e-3)


def test_a_bifurcation_diagram_of_the_tent_map_is_full_at_slope_two():
    tent = iterated({"x": 0.2137}, x="slope*min(x, 1 - x)") | {"parameters": {"slope": 2}}
    points = chaoskit.bifurcation(system=tent, x="slope=1.9,2")["x"].sel(slope=2)
    assert float(points.mean()) == pytest.approx(0.5, abs=0.03)
    assert float(points.min()) < 0.01 and float(points.max()) > 0.99


@warnings_allowed
@pytest.mark.parametrize("precision", ["float32", "float64", "double-double"])
def test_a_bakers_map_has_its_mean_in_every_precision(precision):
    baker = iterated({"x": 0.3, "y": 0.3}, x="mod(2*x, 1)", y="(y + floor(2*x))/2")
    observe = {"a": "mean(x)", "b": "mean(y)"}
    ds = chaoskit.sweep(
        system=baker, x="x=0:1", grid=16, observe=observe, t_max=4000, precision=precision
    )
    np.testing.assert_allclose([ds.a, ds.b], 0.5, atol=0.04)


@warnings_allowed
def test_rounding_does_not_land_an_orbit_on_an_unstable_point():
    ds = chaoskit.sweep(
        system="logistic", set={"r": 4}, x="x=0:1", grid=63, t_max=100_000, precision="float32"
    )
    assert ds.attrs["failed"] == 0
    assert (ds.final_x > 0).all()


def coupled(x, y):
    """Synchrony is just unstable: its transverse exponent is ln 2 + ln(1 - 2c) = 0.004."""
    system = iterated({"x": x, "y": y}, x="f + c*(g - f)", y="g + c*(f - g)")
    system |= {"definitions": {"f": "4*x*(1 - x)", "g": "4*y*(1 - y)"}, "parameters": {"c": 0.249}}
    ds = chaoskit.poincare(system=system, transient=1_000_000, t_max=200_000)
    return np.abs(ds["x"] - ds["y"]).max()


@pytest.mark.slow
@warnings_allowed
def test_two_maps_are_synchronised_only_if_they_start_so():
    assert coupled(0.3, 0.4) > 1e-3
    assert coupled(0.3, 0.3) == 0


@warnings_allowed
def test_what_is_exact_stays_exact():
    system = iterated(
        {"n": 27, "phase": 0, "x": 0.75},
        n="where(mod(n, 2) == 0, n/2, 3*n + 1)",
        phase="mod(phase + 0.25, 1)",
        x="4*x*(1 - x)",
    )
    ds = chaoskit.simulate(system=system, t_max=111)
    assert (ds.n.max(), ds.n[0, -1]) == (9232, 1)  # Collatz's sequence from 27
    assert set(ds.phase.values[0]) == {0, 0.25, 0.5, 0.75}
    assert (ds["x"] == 0.75).all()
