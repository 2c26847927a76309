"""A failure gives its true cause, its time and its equation, and no useless remedy."""

import math
import re

import pytest
from helpers import flow, warnings_allowed

import chaoskit
from chaoskit.cells.planning import plan

pytestmark = [warnings_allowed, pytest.mark.slow]

SPHERICAL = {
    "lagrangian": "(theta_dot^2 + sin(theta)^2*phi_dot^2)/2 + 9.81*cos(theta)",
    "start": {"theta": 0, "phi": 0, "theta_dot": 2},
}
FALLING_IN = {"lagrangian": "r_dot^2/2 + 1/r", "start": {"r": 1}}
ESCAPING = flow({"x": 0}, x="1") | {"events": [{"guard": "4 - x", "stop": True}]}
NO_BOUNCE = flow({"y": 1, "v": -1}, y="v", v="0") | {
    "events": [{"guard": "y", "reset": {"v": "sqrt(v)"}}]
}
STIFF = flow({"x": 0, "y": 1}, x="-x + y", y="-k*(y - cos(t))") | {"parameters": {"k": 1e14}}


def warning(analysis, **options):
    (text,) = [w for w in analysis(**options).attrs["warnings"] if " failed" in w]
    return text


@pytest.mark.parametrize(
    ("system", "cause"),
    [
        (flow({"V": -55, "n": 0}, V="1", n="(V + 55)/(1 - exp(-V - 55))"), "t = 0: .* n .* 0/0"),
        (flow({"h": 1}, h="-0.5*sqrt(h)"), "t = 4: .* h takes the root of a negative"),
        (flow({"x": 0}, x="sqrt(3 - t)"), "t = 3: .* x takes the root of a negative"),
        (flow({"x": 2, "y": 0}, x="-1", y="log(x)"), "t = 2: .* y takes the logarithm"),
        (flow({"x": 2, "y": 0}, x="-1", y="x^0.3"), "t = 2: .* y takes a power"),
        (flow({"x": 0}, x="1/(t - 2)"), "t = 2: .* x divides by"),
        (flow({"x": 0, "y": 1}, x="1", y="1/x"), "t = 0: .* y divides by zero"),
        (flow({"x": 2}, x="-1/x"), "t = 2: .* x divides by"),
        (flow({"x": 0}, x="tan(t)"), "t = 1.5708: .* pole of tan"),
        (flow({"x": 0, "y": 0}, x="1", y="asin(x)"), "t = 1: .* y takes an inverse sine"),
        (NO_BOUNCE, "t = 1: the reset of event 1 has no value"),
        (FALLING_IN, "t = 1.11072: .* r_dot divides by"),
        (SPHERICAL, "t = 0: the mass matrix is singular"),
        ({"lagrangian": "(1 - x)*x_dot^2", "start": {"x": 0, "x_dot": 1}}, "0.666667: the mass"),
        (flow({"x": 1}, x="x^2"), "escaped: x .* at t = 1\\b"),
        (flow({"x": 0}, x="exp(x)"), "escaped: x .* at t = 1\\b"),
        (flow({"x": 1}, x="100*x"), r"escaped: x .*e\+30\d at t = (6\.9|7\.0)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("analysis", [chaoskit.simulate, chaoskit.lyapunov])
def test_the_cause_is_named_and_no_option(analysis, system, cause):
    text = warning(analysis, system=system, t_max=20)
    assert re.search(cause, text)
    assert "--" not in text


@pytest.mark.parametrize(
    ("analysis", "options"),
    [
        (chaoskit.simulate, {"dt": 0.01}),
        (chaoskit.poincare, {"t_max": 10}),
        (chaoskit.diverge, {}),
        (chaoskit.diverge, {"ensemble": 20}),
        (chaoskit.bifurcation, {"x": ("h", [1, 2])}),
        (chaoskit.lyapunov, {"x": ("h", [1, 2])}),
        (chaoskit.lyapunov, {"x": ("h", [1, 2]), "precision": "float32"}),
    ],
)
def test_every_analysis_names_it(analysis, options):
    text = warning(analysis, system=flow({"h": 1}, h="-0.5*sqrt(h)"), **options)
    assert re.search("t = (4|3.999).* root of a negative", text)


def test_an_escape_is_not_blamed_on_the_steps():
    text = warning(chaoskit.lyapunov, system="rossler", set={"a": 0.6}, t_max=100)
    assert "escaped" in text
    assert "--max-steps" not in text


def test_a_stop_event_is_no_fall():
    summary = chaoskit.lyapunov(system=ESCAPING, x=("x", [0, -30]), classify=True).attrs
    early, late = summary["warnings"]
    assert "event 1 at t = 4" in early
    assert "event 1 at t = 34" in late


@pytest.mark.parametrize("options", [{"integrator": "dop853"}, {"precision": "double-double"}])
def test_an_explicit_method_that_is_asked_for_is_told_of_the_stiff_one(options):
    text = warning(chaoskit.simulate, system=STIFF, max_steps=1000, **options)
    remedy = re.search("stiff .*: y relaxes in 1e-14.* Use --integrator (rodas)", text)[1]
    ds = chaoskit.simulate(system=STIFF, integrator=remedy)
    assert ds.y[0, -1] == pytest.approx(math.cos(20))


def test_the_steps_that_a_run_is_said_to_need_are_enough():
    text = warning(chaoskit.simulate, system="lorenz", t_max=30, max_steps=100)
    steps = re.search(r"--max-steps (\d+)", text)[1]
    assert not chaoskit.simulate(system="lorenz", t_max=30, max_steps=steps).attrs["failed"]


def test_a_fixed_step_that_blows_up_is_blamed():
    assert "lower --dt" in warning(chaoskit.simulate, system=STIFF, set={"k": 1e3}, dt=0.01)


def test_friction_in_a_plane_is_said_to_stick():
    system = flow({"u": 3, "v": 4}, u="-u/hypot(u, v)", v="-v/hypot(u, v)")
    assert "caught at t = 5, as when it sticks" in warning(chaoskit.simulate, system=system)


def test_a_horizon_of_too_many_swings_is_blamed():
    system = flow({"x": 1, "v": 0}, x="1e9*v", v="-1e9*x")
    assert "lower --t-max" in warning(chaoskit.simulate, system=system)


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({}, 100_000),
        ({"max_dt": 1e-3}, 110_000),
        ({"system": "lorenz"}, 1_000_000),
        ({"system": "lorenz", "max_steps": 100_000}, 100_000),
    ],
)
def test_the_stored_limit_on_steps_is_the_one_that_holds(options, steps):
    analysis = plan("simulate", t_max=10, **options)
    assert analysis.run.settings["max_steps"] == steps
    assert analysis.integration.integrator.max_steps == steps
