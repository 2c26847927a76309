"""Attractors that creep past saddles, lie along a common turn of phases, or are slow to reach."""

import math

import numpy as np
import pytest
from helpers import flow, warnings_allowed
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit.analyses.attractors.symmetry import Symmetry
from chaoskit.systems import load


def found(system, **options):
    return chaoskit.attractors(system=system, **options).attrs["attractors"]


def predator_and_prey(capacity, unit=1):
    eaten = f"2.5*x*y/({unit} + x)"
    prey = f"0.8*x*(1 - x/{capacity * unit}) - {eaten}"
    return flow({"x": 5 * unit, "y": 2 * unit}, x=prey, y=f"{eaten}/2 - 0.4*y")


def period_in_logarithms(capacity):
    def rates(_, logs):
        x, y = np.exp(np.minimum(logs, 20))  # a trial step may overshoot
        return 0.8 * (1 - x / capacity) - 2.5 * y / (1 + x), 1.25 * x / (1 + x) - 0.4

    def rising(_, logs):
        return logs[0] - math.log(0.4 / 0.85)

    rising.direction = 1
    span = 0, 600 + 20 * capacity
    run = solve_ivp(rates, span, [0, 0], "DOP853", events=rising, rtol=1e-10, atol=1e-10)
    return np.diff(run.t_events[0])[-1]


@pytest.mark.slow
@pytest.mark.parametrize(("capacity", "unit"), [(3, 1), (15, 1e6), (60, 1)])
def test_a_cycle_that_creeps_past_saddles_is_found(capacity, unit):
    axes = {"x": ("x", 0, 15 * unit), "y": ("y", 0, 5 * unit), "grid": 4}
    (cycle,) = found(predator_and_prey(capacity, unit), **axes)
    assert cycle["cells"] == 16
    assert cycle["period"] == pytest.approx(period_in_logarithms(capacity), rel=1e-7)


@pytest.mark.slow
def test_starts_that_end_on_a_saddle_do_not_hide_a_cycle_that_passes_it():
    with pytest.warns(chaoskit.ChaoskitWarning, match="repels its neighbours.$"):
        ds = chaoskit.attractors(system=predator_and_prey(15), x="x=0,1,5", y="y=0,1,2")
    np.testing.assert_array_equal(ds.attractor, (ds.y > 0) & (ds.x > 0))
    assert ds.attractor_period == pytest.approx(83.58266, abs=1e-5)


@pytest.mark.slow
def test_chaos_that_all_but_dies_out_is_no_transient():
    """Ricker's map, whose population falls to 1e-21."""
    x, logs = 0.5, []
    for _ in range(200_000):
        logs.append(math.log(abs(1 - 5 * x)) + 5 * (1 - x))
        x *= math.exp(5 * (1 - x))
    (own,) = found({"start": {"x": 0.5}, "next": {"x": "x*exp(5*(1 - x))"}}, x="x=0:3", grid=8)
    assert (own["kind"], own["cells"]) == ("chaotic", 8)
    assert own["exponent"] == pytest.approx(np.mean(logs), abs=0.02)


def rivals(inflow):
    """May and Leonard's three species, each of which gives way to the next."""
    rates = {
        a: f"{a}*(1 - {a} - 0.8*{b} - 1.3*{c}) + {inflow}" for a, b, c in ("xyz", "yzx", "zxy")
    }
    return {"system": flow({"x": 0.3, "y": 0.2, "z": 0.1}, **rates), "x": "x=0.3,0.5"}


@pytest.mark.slow
def test_a_cycle_beside_a_heteroclinic_one_slows_as_the_logarithm_of_the_gap():
    (near,), (nearer,) = found(**rivals(1e-20)), found(**rivals(1e-30))
    assert nearer["period"] - near["period"] == pytest.approx(3 * math.log(1e10) / 0.2, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (rivals(0), "heteroclinic"),
        ({"system": flow({"x": 1, "y": 2}, x="x*(1 - y)", y="y*(x - 1)"), "x": "x=1,2"}, "neither"),
    ],
)
def test_only_the_reason_that_was_seen_is_given(options, reason):
    with pytest.warns(chaoskit.ChaoskitWarning, match=reason):
        ds = chaoskit.attractors(**options)
    (warning,) = ds.attrs["warnings"]
    assert not ds.attrs["attractors"]
    assert warning.count("Some") == 1
    assert "friction" not in warning and "--t-max" not in warning


def phases(**rates):
    return flow(dict.fromkeys(rates, 0.0), **rates) | {"angles": list(rates)}


@pytest.mark.slow
def test_phases_lock_in_step_or_opposed():
    pull = "0.5*sin(b - a) + sin(2*(b - a))"
    system = phases(a=pull, b=f"-({pull})")
    ds = chaoskit.attractors(system=system, x="a=-pi:pi", set={"b": 0}, grid=8, t_max=200)
    assert [own["kind"] for own in ds.attrs["attractors"]] == ["fixed point"] * 2
    differences = (ds.attractor_a - ds.attractor_b).values[ds.attractor - 1, 0]
    np.testing.assert_allclose(abs(differences), np.pi * (np.cos(ds.a) < -0.25), atol=1e-9)


@pytest.mark.slow
def test_two_phases_lock_until_their_detuning_passes_their_coupling():
    """Adler's equation: sin(a - b) = w - 1, and both turn at the mean frequency."""
    system = phases(a="w + sin(b - a)/2", b="1 + sin(a - b)/2") | {"parameters": {"w": 1}}
    detunings = np.sort(np.random.default_rng(5).uniform(-1.6, 1.6, 6))
    ds = chaoskit.attractors(system=system, x=("w", 1 + detunings), y="a=-2,1")
    at = ds.isel(basin=ds.attractor.isel(a=0, drop=True) - 1)
    is_locked = abs(detunings) < 1
    assert 0 < is_locked.sum() < 6
    np.testing.assert_array_equal(at.attractor_kind, np.where(is_locked, 2, 3))
    locked, detunings = at.isel(w=is_locked), detunings[is_locked]
    np.testing.assert_allclose(np.sin(locked.attractor_a - locked.attractor_b), detunings)
    np.testing.assert_allclose(locked.attractor_period, math.tau / (1 + detunings / 2))


@pytest.mark.slow
@pytest.mark.parametrize("mean", [0, 2])
def test_kuramotos_oscillators_lock_at_their_mean_frequency(mean):
    offsets = np.random.default_rng(2).normal(0, 0.3, 4)
    frequencies = mean + offsets - offsets.mean()
    rates = {
        a: f"{w} + " + " + ".join(f"sin({b} - {a})" for b in "abcd")
        for a, w in zip("abcd", frequencies, strict=True)
    }
    (lock,) = found(phases(**rates), x="a=-3:3", y="b=-2:3.1", grid=4)
    assert lock["cells"] == 16
    assert lock["period"] == (pytest.approx(math.tau / mean) if mean else None)
    point = np.array(list(lock["point"].values()))
    np.testing.assert_allclose(frequencies + np.sin(point - point[:, None]).sum(1), mean, atol=1e-8)


@pytest.mark.slow
def test_phases_that_are_driven_alike_lock_and_swing_with_the_drive():
    system = phases(a="sin(2*t) + sin(b - a)", b="sin(2*t) + sin(a - b)")
    (lock,) = found(system, x="a=-3:3", y="b=-2:3", grid=2)
    assert (lock["kind"], lock["period"]) == ("periodic", pytest.approx(math.pi))


@pytest.mark.slow
def test_a_resonance_of_two_to_three_is_one_attractor():
    system = phases(a="2 + 0.3*sin(2*b - 3*a)", b="3.1 - 0.3*sin(2*b - 3*a)")
    (lock,) = found(system, x="a=-3:3", y="b=-3:3", grid=4)
    assert lock["period"] == pytest.approx(2 * math.tau / 2.04)  # a + b gains 5.1, as 2 to 3


@pytest.mark.parametrize(
    ("rates", "turns"),
    [
        ({"a": "sin(b)*cos(a) - cos(b)*sin(a)", "b": "1"}, 1),
        ({"a": "sin(b - a)", "b": "1", "c": "sin(d - 2*c)", "d": "2"}, 2),
        ({"a": "sin(b - a) + 1e-8*sin(a)", "b": "1"}, 0),
        ({"a": "sin(b - a) + sign(sin(a))", "b": "1"}, 0),
        ({"a": "sin(b - a) + sin(t - a)", "b": "1"}, 0),
    ],
)
def test_only_a_turn_that_changes_nothing_is_taken_out(rates, turns):
    starts = {name: np.zeros(1) for name in rates}
    assert len(Symmetry.of(load(phases(**rates)), starts, ()).references) == turns


@pytest.mark.slow
def test_attractors_are_found_at_and_beside_a_period_doubling():
    rates = [2.9, 2.9999, 3, 3.0001, 3.1]
    ds = chaoskit.attractors(system="logistic", x=("r", rates), y="x=0.2,0.7")
    at = ds.isel(basin=ds.attractor.isel(x=0, drop=True) - 1)
    assert at.attractor_period.values.tolist() == [1, 1, 1, 2, 2]
    exact = [math.log(r - 2) if r <= 3 else math.log(4 + 2 * r - r * r) / 2 for r in rates]
    np.testing.assert_allclose(at.attractor_exponent, exact, atol=1e-7)


@pytest.mark.slow
@warnings_allowed
@pytest.mark.parametrize(("rate", "cells"), [("-x^3", [6]), ("-x^2", []), ("1e-8*x - x^3", [])])
def test_a_degenerate_rest_state_counts_only_if_it_attracts_from_all_sides(rate, cells):
    attractors = found(flow({"x": 1}, x=rate), x="x=-1:1", grid=6, t_max=10_000)
    assert [own["cells"] for own in attractors if own["point"]["x"] == 0] == cells


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rate", "axis", "places"),
    [
        ("-x*(x - 1.98)*(x - 1e7)/1e7/hypot(1, x)", "x=-2:2", [0, 1e7]),
        ("-x*(x^2 - 1e-14)/(1e-14 + x^2)", "x=-1:1", [-1e-7, 1e-7]),
        ("x^1.5*(3 - sqrt(x))/2 - x", "x=0:3", [0, 4]),
    ],
    ids=["rare and far away", "very close", "undefined below 0"],
)
def test_fixed_points_are_found_wherever_they_lie(rate, axis, places):
    attractors = found(flow({"x": 1}, x=rate), x=axis, grid=200)
    assert [own["point"]["x"] for own in attractors] == pytest.approx(places, rel=1e-8)
    assert sum(own["cells"] for own in attractors) == 200
