"""The rewrites that make a step quick: integrated sines, packed stages, leaps and idle guards."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import flow
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit import systems
from chaoskit.engine import cpu, stages
from chaoskit.engine.integrator import ITERATING, PERTURBING, Integrator
from chaoskit.engine.solver import Solver
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, Crossing, Event, Schedule, StepEnd, System
from chaoskit.status import Status
from chaoskit.trace.expr import cos, rough_log2, sin, sqrt, symbol, symbols, tanh
from chaoskit.trace.graph import walk
from chaoskit.trace.phases import Phases

a, b, u, v, k = symbols("a b u v k")
ADAPTIVE = [Integrator("dop853", tol=1e-11), Integrator("prince9", tol=1e-10)]


def coupled(a, b, u, v, t, k, sin=sin, cos=cos):
    """With a phase of each kind: plain, scaled, shifted, driven, a sum, and one not linear."""
    return [
        u,
        v,
        -sin(a) + 0.3 * sin(b - a) + cos(k * t + 0.2) + 0.1 * cos(2 * a + 1),
        -sin(b) + 0.3 * cos(a + b) + 0.2 * sin(a * b),
    ]


def system_of(names, rates, **defaults):
    return System(
        "test", dict(zip(names, rates, strict=True)), dict.fromkeys(names, 0.0) | defaults
    )


COUPLED = system_of("abuv", coupled(a, b, u, v, TIME, k), k=1.7)


def test_linear_phases_are_integrated_and_their_sums_follow():
    phases = Phases.of(list(COUPLED.rhs.values()), [a, b, u, v, TIME], most=5)
    assert set(phases.own) == {a, b, k * TIME + 0.2, 2 * a + 1}
    assert set(phases.sums) == {b - a, a + b}


def test_a_slow_difference_of_fast_phases_stays_one_phase():
    assert Phases.of([sin(a - b)], [a, b], most=3).own == (a - b,)


@pytest.mark.parametrize("integrator", ADAPTIVE, ids=lambda x: x.name)
def test_integrated_sines_give_the_motion_of_true_ones(integrator):
    starts = np.random.default_rng(1).uniform(-2, 2, (4, 5))
    ends = Solver(COUPLED, [], integrator).solve(dict(zip("abuv", starts, strict=True)), 6)
    for start, end in zip(starts.T, ends.state.T, strict=True):
        truth = solve_ivp(
            lambda t, y: coupled(*y, t, 1.7, np.sin, np.cos),
            (0, 6),
            start,
            "DOP853",
            rtol=1e-13,
            atol=1e-13,
        )
        assert end == pytest.approx(truth.y[:, -1], abs=1e-8)


def test_a_pendulums_step_takes_each_sine_once():
    step = Solver(systems.load("double"), [], ADAPTIVE[0]).traced.step
    nodes = list(walk(step.values()))
    stages = [x for call in nodes if call.op == "call" for x in walk(call.value.outputs)]
    assert sum(x.op in ("sin", "cos") for x in nodes) == 4
    assert stages and not any(x.op in ("sin", "cos") for x in stages)


def test_a_cosine_under_a_root_never_passes_one():
    """The integral of 2 |sin(t / 2)| over two turns, from just before a zero."""
    system = system_of("au", [k, sqrt(2 - 2 * cos(a))], k=1.0)
    end = Solver(system, [], ADAPTIVE[0]).solve({"a": -0.1}, 4 * np.pi)
    assert end.status == Status.HORIZON and end["u"] == pytest.approx(16, abs=1e-6)


def test_equal_phases_stay_equal_even_where_that_is_unstable():
    push = 5 * sin(a - b)
    system = system_of("abuv", [u, v, push - sin(a), -push - sin(b)])
    end = Solver(system, [], ADAPTIVE[0]).solve({"a": 1.1, "b": 1.1}, 40)
    assert end["a"] == end["b"]


def test_a_lane_keeps_no_sine_from_a_trajectory_that_failed():
    system = system_of("au", [u, u * u * k - sin(a)], k=0.0)
    solver = Solver(system, [], ADAPTIVE[0])
    blows_up = np.arange(200) % 2
    ends = solver.solve({"a": np.where(blows_up, 1e16, 1), "u": 1, "k": 9 * blows_up}, 3)
    assert (ends.status[1::2] != Status.HORIZON).all()
    assert (ends["a"][::2] == solver.solve({"a": 1, "u": 1}, 3)["a"]).all()


@pytest.mark.parametrize("integrator", ADAPTIVE, ids=lambda x: x.name)
def test_packed_stages_give_the_motion_of_unrolled_ones(integrator, monkeypatch):
    values = {"a": np.linspace(-2, 2, 20), "b": 1.0}
    unrolled = Solver(COUPLED, [], integrator).solve(values, 6)
    monkeypatch.setattr(stages, "_MOST_TO_UNROLL", 0)
    solver = Solver(COUPLED, [], integrator)
    assert any(x.op == "each" for x in walk(solver.traced.step.values()))
    packed = solver.solve(values, 6)
    assert packed.state == pytest.approx(unrolled.state, abs=1e-9)
    assert np.abs(packed.steps - unrolled.steps).max() <= 3
    assert (solver.solve({"a": 2.0, "b": 1.0}, 6).state[:, 0] == packed.state[:, -1]).all()


@pytest.mark.parametrize("integrator", [ITERATING, PERTURBING], ids=lambda x: x.name)
def test_leaps_change_no_bit(integrator, monkeypatch):
    rhs = [1 - k * a * a + b + 0.01 * tanh(TIME), 0.3 * a]
    system = replace(system_of("ab", rhs, k=1.4), is_discrete=True)
    events = [
        Event(Schedule(0.5, 37.3), record=(a,)),
        Event(StepEnd(), a > 1.27, reset={"b": 0.9 * b}),
        Event(StepEnd(), a < -1.28, limit=3),
    ]
    values = {"a": np.linspace(-1, 1, 100), "k": np.linspace(1.1, 1.45, 100)}

    def run():
        seen = []
        solver = Solver(system, events, integrator)
        ends = solver.solve(
            values, 500, lambda x: seen.extend(zip(x.member, x.time, x.values[:, 0], strict=True))
        )
        return solver, ends, sorted(seen)

    _, stepped, stepped_samples = run()
    monkeypatch.setattr(cpu, "_WORTH_LEAPING", 0)
    solver, leapt, leapt_samples = run()
    assert solver.cpu.leap(solver.cpu.width_for(100), integrator.precision)
    assert leapt_samples == stepped_samples and len(set(stepped.status)) > 1
    for name in ("state", "status", "time", "steps", "counts"):
        np.testing.assert_array_equal(getattr(leapt, name), getattr(stepped, name))


def test_a_window_of_three_guards_inside_one_step_is_found():
    """No end of the step has two of the three comparisons true, so only its inside tells."""
    clock = flow({"x": 0}, x="1")
    ds = chaoskit.sweep(
        system=clock, x="x=-3:0", grid=8, t_max=9, until="x > 5 and x > 5.01 and x < 5.02"
    )
    assert ds.stop_time.values == pytest.approx(5.01 - ds.x.values, abs=1e-9)


def test_a_crossing_is_not_searched_for_while_its_requirement_cannot_hold():
    system = system_of("auv", [u, -a, symbol("k")], k=1.0)
    counter = Event(Crossing(a), requires=v - 20 >= 0)
    solver = Solver(system, [counter, Event(Crossing(v - 20))], ADAPTIVE[0])
    upward = solver.solve({"a": -1.0}, 40).counts[0]
    assert upward == np.count_nonzero(np.arange(np.pi / 2, 40, 2 * np.pi) > 20)


def test_the_rough_logarithm_is_close_and_never_trusts_a_nan():
    values = 10 ** np.random.default_rng(2).uniform(-300, 300, 1000)
    function = BatchFunction([rough_log2(a)])
    assert np.abs(function({"a": values})[0] - np.log2(values)).max() < 0.05
    assert (function({"a": [np.nan, -np.nan, np.inf]})[0] > 1000).all()


def test_rounding_does_not_land_an_orbit_on_an_unstable_whole_number():
    """1 - 2a² takes 0 to 1 and then to -1 for good, and 1e-9 nearly there."""
    solver = Solver(replace(system_of("a", [1 - 2 * a * a]), is_discrete=True), [], ITERATING)
    exact, nearly = solver.solve({"a": [0, 1e-9]}, 200)["a"]
    assert exact == -1 and -1 < nearly <= 1


@pytest.mark.parametrize("rate", [sin(a) / a, sin(3 * a) / sin(a), (1 - cos(a)) / (k * a * a)])
def test_a_sine_beside_a_pole_is_not_integrated(rate):
    assert Phases.of([rate, sin(b) / (2 - cos(b))], [a, b], most=9).own == (b,)


def test_an_integral_that_does_not_steer_leaves_the_motion_its_bits():
    measuring = COUPLED.with_integrals({"path": sqrt(2 + sin(a) * u**2 / 99)})
    plain, measured = (
        Solver(x, [], ADAPTIVE[0]).solve({"a": 1.0}, 9) for x in (COUPLED, measuring)
    )
    assert (measured.state[:4] == plain.state).all()
