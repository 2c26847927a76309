"""Switches are located, sticking is followed, and resets set off the guards that they jump."""

import math

import numpy as np
import pytest
from helpers import flow, last, warnings_allowed
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit import ChaoskitWarning, systems
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Solver
from chaoskit.model.transforms import tangent, tangent_name

COULOMB = flow({"x": 1.05, "v": 0}, x="v", v="-x - 0.1*sign(v)")
SPROTT = flow(
    {"x": -1.3396906, "y": -0.21238338, "z": 0.32982163},
    x="y",
    y="-x - sign(z)*y",
    z="y^2 - exp(-x^2)",
)
NEURONS = flow({"a": 0.5, "b": 0}, a="1.5 - a", b="1.5 - b") | {
    "events": [
        {"guard": "a - 1", "direction": "up", "reset": {"a": "0", "b": "b + 0.4"}},
        {"guard": "b - 1", "direction": "up", "reset": {"b": "0", "a": "a + 0.4"}},
    ]
}


def oscillator(force, x=0.9, v=0.3):
    return flow({"x": x, "v": v}, x="v", v=force)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["dop853", "prince9", "rk4", "gauss"])
def test_a_square_wave_drives_exactly(method):
    system = oscillator("-x - 0.2*v + sign(sin(1.3*t))", 0, 0)
    ds = chaoskit.simulate(system=system, integrator=method)
    assert last(ds)[0] == pytest.approx(-1.31030743, abs=1e-8)
    assert ds.attrs["trusted_until"] == 20


def test_mod_makes_a_duty_cycle():
    ds = chaoskit.simulate(system=flow({"x": 0.5}, x="-x + (mod(t, 2) < 1)"), t_max=3)
    assert last(ds) == pytest.approx([1 + ((1 - 0.5 / math.e) / math.e - 1) / math.e], rel=1e-11)


@pytest.mark.slow
def test_a_jump_in_a_state_is_trusted_and_has_its_exponent():
    assert chaoskit.simulate(system=SPROTT, t_max=6).attrs["trusted_until"] == 6
    ds = chaoskit.lyapunov(system=SPROTT, t_max=2000)
    assert ds.attrs["exponents"][0] == pytest.approx(0.23, abs=0.04)
    assert ds.attrs["verdict"] == "chaotic"


@pytest.mark.slow
@pytest.mark.parametrize(
    "friction",
    [
        "sign(v)",
        "v/sqrt(v^2 + 1e-300)",
        "where(v > 0, 1, -1)",
        "((v > 0) - (0 > v))",
    ],
)
@pytest.mark.parametrize("method", ["dop853", "rk4"])
@warnings_allowed
def test_dry_friction_sticks(friction, method):
    ds = chaoskit.simulate(system=oscillator(f"-x - 0.1*{friction}", 1.05, 0), integrator=method)
    if "sqrt" in friction:  # a smooth formula has no switch, and is as stiff as can be
        assert ds.attrs["trusted_until"] < 20 or last(ds)[0] == pytest.approx(-0.05, abs=1e-3)
        return
    stuck = ds.sel(time=slice(5 * math.pi + 0.01, None))
    np.testing.assert_allclose(stuck.x, -0.05, atol=1e-8)
    assert not stuck.v.any()
    assert ds.attrs["trusted_until"] == 20


def _smoothed(rates, start, end):
    """By a stiff solver, with a steep tanh in place of sign."""
    done = solve_ivp(
        lambda t, y: rates(t, *y, lambda z: math.tanh(z / 1e-7)),
        (0, end),
        start,
        method="LSODA",
        rtol=1e-10,
        atol=1e-12,
        max_step=0.01,
    )
    return done.y[:, -1]


@pytest.mark.parametrize(
    ("system", "rates"),
    [
        (
            oscillator("-x - 0.5*sign(v) + sin(0.3*t)", 0, 0),
            lambda t, x, v, sign: [v, -x - 0.5 * sign(v) + math.sin(0.3 * t)],
        ),
        (
            oscillator("-x - sign(v - 0.2)/(1 + 3*abs(v - 0.2))"),
            lambda t, x, v, sign: [v, -x - sign(v - 0.2) / (1 + 3 * abs(v - 0.2))],
        ),
        (
            oscillator("0.3*cos(t) - sign(x + v + v^3)"),
            lambda t, x, v, sign: [v, 0.3 * math.cos(t) - sign(x + v + v**3)],
        ),
        (
            flow(
                {"x": 0, "v": 0, "y": 0.5, "w": 0},
                x="v",
                v="y - 2*x - 0.3*sign(v) + sin(0.4*t)",
                y="w",
                w="x - y - 0.2*sign(w) - 0.1*sign(w - 0.5*v - 0.3)",
            ),
            lambda t, x, v, y, w, sign: [
                v,
                y - 2 * x - 0.3 * sign(v) + math.sin(0.4 * t),
                w,
                x - y - 0.2 * sign(w) - 0.1 * sign(w - 0.5 * v - 0.3),
            ],
        ),
    ],
    ids=["stick-slip", "belt", "sliding-mode control", "two blocks"],
)
def test_sliding_is_the_limit_of_a_steep_smooth_law(system, rates):
    ds = chaoskit.simulate(system=system, t_max=30)
    truth = _smoothed(rates, list(system["start"].values()), 30)
    np.testing.assert_allclose(last(ds), truth, atol=3e-4)
    assert ds.attrs["trusted_until"] == 30


def test_euler_sticks_and_slips_too():
    system = oscillator("-x - 0.5*sign(v) + sin(0.3*t)", 0, 0)
    rough, exact = (chaoskit.simulate(system=system, integrator=m) for m in ("euler", "dop853"))
    np.testing.assert_allclose(rough.x, exact.x, atol=0.02)


@pytest.mark.slow
def test_a_start_on_a_switch_stays_if_the_formula_says_so():
    assert last(chaoskit.simulate(system=flow({"x": 0}, x="sign(x)"))) == [0]
    assert last(chaoskit.simulate(system=flow({"x": 0}, x="1 + 2*sign(x)"))) == pytest.approx([60])


@pytest.mark.slow
def test_a_branch_needs_no_value_past_its_switch():
    ds = chaoskit.simulate(system=flow({"h": 1}, h="-0.5*sqrt(max(h, 0))"), t_max=6)
    np.testing.assert_allclose(ds.h[0], np.maximum(1 - ds.time / 4, 0) ** 2, atol=1e-10)


@pytest.mark.slow
def test_endless_switching_is_named_with_its_time():
    # Each half swing is a third as wide as the last, so they add up to a finite time.
    system = oscillator("-2*sign(x) - sign(v)", 1, 0)
    end = math.sqrt(2) * (4 / 3) / (1 - 3**-0.5)
    with pytest.warns(ChaoskitWarning, match=f"caught on a switch .* for v at t = {end:.6g}"):
        chaoskit.simulate(system=system)


def test_a_reset_fires_a_guard_that_it_jumps():
    ds = chaoskit.simulate(system=NEURONS, t_max=10)
    assert last(ds) == pytest.approx([0.916384, 0.704160], abs=1e-6)
    assert ds.attrs["trusted_until"] == 10


def test_a_reset_onto_a_guard_does_not_fire_it():
    ends = [{"guard": "x - 1", "direction": "up", "reset": {"x": "x - 1"}}]
    ends.append({"guard": "x", "direction": "down", "reset": {"x": "x + 1"}})
    ds = chaoskit.simulate(system=flow({"x": 0.25}, x="1") | {"events": ends}, t_max=10)
    assert (ds.attrs["steps"], last(ds)) == (10, pytest.approx([0.25]))


@pytest.mark.parametrize(
    "system",
    [
        SPROTT,
        oscillator("-sign(x) - 0.1*v"),
        oscillator("-x/abs(x) + 0.3*cos(t)"),
        oscillator("-x - 3*max(x - 0.2, 0) + abs(v)/5"),
        oscillator("-floor(3*x) - 0.5"),
        oscillator("-sin(x) + (abs(x) > 0.5)*(v < 0.2)/5"),
        oscillator("-x + atan2(v, x)/9"),
        oscillator("-x - 0.5*sign(v) + sin(0.9*t)"),
        oscillator("0.3*cos(t) - sign(x + v + v^3)"),
        flow(
            {"x": 0.9, "v": 0.3, "y": 0.1, "w": 0.05},
            x="v",
            v="-x",
            y="w",
            w="-0.1*y - 0.5*sign(w) + (x > 0.5)",
        ),
        oscillator("-1 - 0.3*sign(v)") | {"events": [{"guard": "x", "reset": {"v": "-1.2*v"}}]},
        flow({"a": 0.5, "b": 0.3}, a="1.5 - a", b="1.4 - b")
        | {
            "events": [
                {"guard": "a - 1", "direction": "up", "reset": {"a": "0", "b": "b + 0.4"}},
                {"guard": "b - 1", "direction": "up", "reset": {"b": "b - 1", "a": "a + 0.1"}},
            ]
        },
    ],
    ids=lambda system: list(system["equations"].values())[-1],
)
def test_tangent_vectors_cross_switches_as_neighbours_do(system):
    model, integrator = systems.load(system), Integrator("dop853", tol=1e-13)
    size, nudge = len(model.states), 1e-7
    ends = Solver(tangent(model, np.eye(size).tolist()), [], integrator).solve({}, 8)
    exact = [[ends[tangent_name(name, k)][0] for k in range(size)] for name in model.states]
    shifts = nudge * np.hstack([np.eye(size), -np.eye(size)])
    starts = {
        name: model.defaults[name] + row for name, row in zip(model.states, shifts, strict=True)
    }
    moved = Solver(model, [], integrator).solve(starts, 8).state[:size]
    np.testing.assert_allclose(exact, (moved[:, :size] - moved[:, size:]) / (2 * nudge), atol=1e-4)


@pytest.mark.slow
def test_sticking_collapses_a_direction():
    summary = chaoskit.lyapunov(system=COULOMB).attrs
    assert (summary["exponents"], summary["collapsed"]) == ([pytest.approx(0, abs=1e-3), None], 1)


@pytest.mark.slow
def test_a_member_with_switches_does_not_depend_on_its_batch():
    system = oscillator("-x - 0.5*sign(v) + sin(0.9*t)")
    many = chaoskit.simulate(system=system, x=("x", list(np.linspace(-2, 2, 41))))
    alone = chaoskit.simulate(system=system, set={"x": float(many.start_x[7])})
    assert (many.x[7] == alone.x[0]).all()


def test_static_friction_may_be_a_case_of_its_own():
    force = "where(v == 0 and abs(x) <= 0.3, 0, -x - 0.1*sign(v))"
    ds = chaoskit.simulate(system=oscillator(force, 1.05, 0), t_max=30)
    assert last(ds) == pytest.approx([0.25, 0], abs=1e-9)


@pytest.mark.parametrize("guard", ["log(y/0.001)", "sqrt(y) - sqrt(0.001)"])
def test_a_guard_is_met_though_it_has_no_value_a_little_further_on(guard):
    system = flow({"y": 1}, y="-1") | {"events": [{"guard": guard, "stop": True}]}
    assert chaoskit.simulate(system=system).attrs["end_time"] == pytest.approx(0.999)


def test_an_impact_that_falls_on_a_sample_spoils_no_trust():
    wall = {"guard": "x^2 - 1", "direction": "up", "reset": {"v": "-v"}}
    ds = chaoskit.simulate(system=oscillator("0", 0, 1) | {"events": [wall]}, t_max=20.5)
    assert (last(ds)[0], ds.attrs["trusted_until"]) == (pytest.approx(0.5), 20.5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "band", ["x > 0 and 1/x > 2", "1/x > 2", "tan(pi/2 - x) > tan(pi/2 - 0.5)"]
)
def test_a_switch_beside_a_pole_is_not_stepped_over(band):
    """Each is another way to write 0 < x < 0.5."""
    plain, found = (
        chaoskit.simulate(system=oscillator(f"-x + where({text}, 0.1, 0)", 1, 0), t_max=15)
        for text in ("x > 0 and x < 0.5", band)
    )
    assert last(found) == pytest.approx(last(plain), abs=1e-8)
