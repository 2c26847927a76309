"""Forcing is not stepped over, with no hint from the user."""

import math

import numpy as np
import pytest
from helpers import flow, last, warnings_allowed
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import beta, i0e, sici

import chaoskit
from chaoskit import InputError
from chaoskit.cells.convergence import tighter
from chaoskit.cells.planning import plan

# Each is a pulse at t = 10 of width w, with its area over w.
PULSES = {
    "(t > 10)*(t < 10 + w)": 1,
    "abs(t - 10) < w": 2,
    "(t - 10)^2 < w^2": 2,
    "max(0, 1 - abs(t - 10)/w)": 1,
    "exp(-((t - 10)/w)^2)": math.sqrt(math.pi),
    "exp(-abs(t - 10)/w)": 2,
    "2^(-((t - 10)/w)^2)": math.sqrt(math.pi / math.log(2)),
    "tanh((t - 10)/w + 1) - tanh((t - 10)/w - 1)": 4,
    "1/cosh((t - 10)/w)^2": 2,
    "1/(1 + ((t - 10)/w)^8)": (math.pi / 4) / math.sin(math.pi / 8),
}
# And each of these has six in 0 < t < 6π, with the area of all.
TRAINS = {
    "sin(t)^100000": 6 * beta(0.5, 50000.5),
    "exp(-1e6*cos(t)^2)": 6 * math.pi * i0e(5e5),
    "abs(sin(t)) > 0.999999": 12 * math.acos(0.999999),
    "mod(t - 1, pi) < 1e-6": 6e-6,
    "exp(-((mod(t, pi) - 1)/1e-4)^2)": 6e-4 * math.sqrt(math.pi),
}


def test_a_dose_is_taken():
    ds = chaoskit.simulate(system=flow({"c": 0}, c="-0.1*c + 5*(t > 10)*(t < 11)"))
    assert last(ds) == pytest.approx([50 * (math.exp(-0.9) - math.exp(-1))], rel=1e-10)
    assert ds.attrs["trusted_until"] == 20


@pytest.mark.parametrize("pulse", PULSES)
def test_a_pulse_of_any_shape_and_width_is_taken(pulse):
    system = flow({"c": 1}, c=f"({pulse})/w") | {"parameters": {"w": 1}}
    ds = chaoskit.simulate(system=system, x=("w", [1e-1, 1e-3, 1e-6]), sample_dt=20)
    np.testing.assert_allclose(ds.c[:, -1], 1 + PULSES[pulse], rtol=1e-6)
    assert ds.attrs["trusted_until"] == 20


@pytest.mark.parametrize("train", TRAINS)
def test_every_pulse_of_a_train_is_taken(train):
    ds = chaoskit.simulate(system=flow({"c": 1}, c=train), t_max=6 * math.pi, sample_dt=math.pi)
    assert last(ds)[0] - 1 == pytest.approx(TRAINS[train], rel=1e-6)


@pytest.mark.slow
def test_a_narrow_barrier_in_space_is_not_flown_through():
    system = {"lagrangian": "x_dot^2/2 - exp(-((x - 5)/1e-4)^2)", "start": {"x": 0, "x_dot": 1}}
    assert last(chaoskit.simulate(system=system))[1] == pytest.approx(-1)


@pytest.mark.slow
@settings(max_examples=15)
@given(st.just(0.0) | st.floats(1e-300, 1e4), st.floats(-5, -1))
def test_the_origin_of_time_does_not_matter(origin, decades):
    system = flow({"x": 0, "v": 0}, x="v", v="-x + exp(-((t - t0 - 1)/w)^2)/w")
    system["parameters"], width = {"t0": 0, "w": 1}, 10**decades
    ds = chaoskit.simulate(
        system=system, set={"t0": origin, "w": width}, transient=origin, t_max=3, sample_dt=3
    )
    kick = math.sqrt(math.pi) * math.exp(-(width**2) / 4)
    assert last(ds) == pytest.approx([kick * math.sin(2), kick * math.cos(2)], rel=1e-5)


@pytest.mark.slow
def test_a_long_chain_at_rest_is_set_going():
    links = {f"x{i}": f"x{i - 1} - x{i}" for i in range(1, 20)}
    system = flow({f"x{i}": 0 for i in range(20)}, x0="(t > 1) - x0", **links)
    tail = math.exp(-19) * sum(19**k / math.factorial(k) for k in range(20))
    assert last(chaoskit.simulate(system=system))[-1] == pytest.approx(1 - tail, rel=1e-9)


@warnings_allowed
def test_a_fixed_step_that_misses_a_pulse_is_not_trusted_past_it():
    system = flow({"c": 1}, c="exp(-((t - 10.003)/1e-5)^2)/1e-5")
    assert chaoskit.simulate(system=system, dt=0.01).attrs["trusted_until"] == 10


def test_max_dt_bounds_every_step():
    (run,) = chaoskit.energy(integrator="dop853", max_dt=1e-3, t_max=2).attrs["runs"]
    assert 2000 * 12 <= run["evaluations"] <= 2002 * 12


@pytest.mark.slow
def test_max_dt_is_a_setting_only_when_given_and_brings_its_own_steps():
    assert "max_dt" not in plan("simulate").run.settings
    ds = chaoskit.simulate(max_dt=2e-6, t_max=1)
    assert (ds.attrs["settings"]["max_dt"], ds.attrs["failed"]) == (2e-6, 0)


@pytest.mark.parametrize("options", [{"max_dt": 0.1, "dt": 0.1}, {"max_dt": 1e-12}, {"max_dt": 0}])
def test_a_max_dt_that_cannot_be_kept_is_refused(options):
    with pytest.raises(InputError, match="--max-dt"):
        chaoskit.simulate(**options)


def test_a_check_takes_shorter_steps_than_its_run_may():
    assert tighter(plan("simulate", system="lorenz").integration).max_dt < 20 / 900
    assert tighter(plan("simulate", max_dt=0.01).integration).max_dt < 0.005


def test_a_sample_may_fall_on_a_formula_that_is_0_over_0_for_an_instant():
    ds = chaoskit.simulate(system=flow({"x": 0}, x="sin(t - 5)/(t - 5)"), t_max=10)
    np.testing.assert_allclose(ds.x[0], sici(ds.time - 5)[0] + sici(5)[0], atol=1e-10)


@pytest.mark.parametrize(
    ("rate", "area"),
    [
        ("where(abs(t - 7) < 1, exp(-1/(1 - (t - 7)^2)), 0)", 0.4439938162),
        ("100*exp(-(t - 7.3)*100 - exp(-(t - 7.3)*100))", 1),
        ("1 + (t - 7)/sqrt((t - 7)^2 + 1e-10)", 26),
    ],
    ids=["bump", "Gumbel", "smooth step"],
)
def test_shapes_that_overflow_or_cancel(rate, area):
    ds = chaoskit.simulate(system=flow({"c": 0}, c=rate))
    assert (last(ds)[0], ds.attrs["trusted_until"]) == (pytest.approx(area, abs=1e-9), 20)


def test_a_sample_on_a_pole_that_can_be_integrated():
    ds = chaoskit.simulate(system=flow({"x": 0}, x="1/sqrt(abs(t - 3))"))
    assert last(ds)[0] == pytest.approx(2 * (3**0.5 + 17**0.5), abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "system",
    [
        {"lagrangian": "(x_dot^2 - x^2)/2 + 100*x*exp(-((t - 15)/0.01)^2)", "start": {"x": 1}},
        {"lagrangian": "(x_dot^2 - x^2)/2 + x*(t > 150)", "start": {"x": 1}},
        flow({"x": 1, "v": 0}, x="v", v="-x - 0.3*v*(x < -0.5)") | {"energy": "(x^2 + v^2)/2"},
    ],
)
def test_work_that_comes_late_is_not_called_drift(system):
    assert (
        chaoskit.simulate(system=system, t_max=200, sample_dt=1).attrs["max_energy_drift"] is None
    )
    assert not chaoskit.diverge(system=system, t_max=200, sample_dt=1).attrs["warnings"]


@pytest.mark.slow
def test_a_late_kick_that_flips_nothing_is_trusted():
    system = flow({"x": 0, "w": 0}, x="w", w="-sin(x) + A*exp(-((t - 5)/0.1)^2)")
    system |= {"angles": ["x"], "parameters": {"A": 1}}
    assert chaoskit.fliptime(system=system, x=("A", [3, 6, 10]), verify=True).trusted.all()
