"""The general event mechanism, mostly on a bouncing ball, whose motion is known exactly."""

import math
from dataclasses import replace

import numpy as np
import pytest
from helpers import TIGHT, recorded
from hypothesis import given
from hypothesis import strategies as st

from chaoskit import systems
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Solver
from chaoskit.model import TIME, Crossing, Event, Schedule, StepEnd, System
from chaoskit.model.events import LATE
from chaoskit.status import Status
from chaoskit.trace.expr import ZERO, as_expr, sin, symbol

G = 9.81
X, Y, U, V, E = map(symbol, "xyuve")
BALL = System("ball", {"y": V, "v": as_expr(-G)}, {"y": 1.0, "v": 0.0, "e": 0.8})
BOUNCE = Event(Crossing(Y, "down"), record=(V,), reset={"v": -E * V})
SPRING = System("spring", {"x": V, "v": -X}, {"x": 0.0, "v": 1.0, "level": 0.0})
RK4 = Integrator("rk4", dt=0.05)

each_method = pytest.mark.parametrize(
    "integrator", [TIGHT, RK4, Integrator("gauss", dt=0.02)], ids=lambda integrator: integrator.name
)


def bounce_times(height, restitution, count):
    fall = math.sqrt(2 * height / G)
    return fall * (1 + 2 * np.cumsum([0, *restitution ** np.arange(1, count)]))


@pytest.mark.slow
@each_method
@given(st.lists(st.tuples(st.floats(0.01, 50), st.floats(0.3, 1)), min_size=1, max_size=40))
def test_every_bounce_is_on_time(integrator, balls):
    heights, restitutions = np.array(balls).T
    values = {"y": heights, "e": restitutions}
    solution, table = recorded(BALL, [replace(BOUNCE, limit=8)], integrator, values, 1000.0)
    assert (solution.status == Status.EVENT).all()
    assert (solution.counts == 8).all()
    for member, (height, restitution) in enumerate(balls):
        _, times, speeds = table[table[:, 0] == member].T
        impact = math.sqrt(2 * G * height)
        assert times == pytest.approx(bounce_times(height, restitution, 8), abs=1e-8)
        assert speeds == pytest.approx(-impact * restitution ** np.arange(8), abs=1e-7)
        assert solution.state[1, member] == pytest.approx(impact * restitution**8, abs=1e-7)


@each_method
@pytest.mark.parametrize("restitution", [0.0, 0.01, 0.5, 0.95])
def test_endless_bouncing_ends_with_a_status(integrator, restitution):
    solution = Solver(BALL, [BOUNCE], integrator).solve({"e": restitution}, 100.0)
    at_rest = math.sqrt(2 / G) * (1 + restitution) / (1 - restitution)
    assert solution.status[0] == Status.CHATTER
    assert solution.time[0] == pytest.approx(at_rest, abs=1e-6)
    assert abs(solution.state[0, 0]) < 1e-9


@each_method
@pytest.mark.parametrize(("speed", "first"), [(2.0, 4 / G), (-2.0, 0), (0.0, 0)])
def test_a_ball_that_starts_on_the_floor_does_not_fall_through(integrator, speed, first):
    solution, table = recorded(BALL, [BOUNCE], integrator, {"y": 0.0, "v": speed}, 0.5)
    assert table[0, 1] == pytest.approx(first, abs=1e-9)
    assert solution.state[0, 0] > -1e-9


@each_method
def test_a_ball_that_hits_a_corner_bounces_off_both_walls(integrator):
    puck = System(
        "puck", {"x": U, "y": V, "u": ZERO, "v": ZERO}, {"x": 1, "y": 1, "u": -0.7, "v": -0.7}
    )
    walls = [
        Event(Crossing(X, "down"), reset={"u": -U}),
        Event(Crossing(Y, "down"), reset={"v": -V}),
    ]
    solution = Solver(puck, walls, integrator).solve({}, 10.0)
    assert solution.state[:, 0] == pytest.approx([6, 6, 0.7, 0.7])


@each_method
def test_a_reset_that_lets_the_state_through_fires_once(integrator):
    splash = Event(Crossing(Y, "down"), reset={"v": V / 2})
    assert Solver(BALL, [splash], integrator).solve({}, 3.0).counts.tolist() == [[1]]


@each_method
def test_the_earliest_of_several_crossings_in_one_step_wins(integrator):
    levels = [Event(Crossing(Y - level, "down"), limit=1) for level in (0.5, 0.5001, 0.4999)]
    solution = Solver(BALL, levels, integrator).solve({}, 10.0)
    assert solution.last_event[0] == 1
    assert solution.time[0] == pytest.approx(math.sqrt(2 * 0.4999 / G), abs=1e-12)


@pytest.mark.parametrize(
    ("direction", "half_turns"), [("up", [2, 4]), ("down", [1, 3]), ("both", [1, 2, 3, 4])]
)
def test_directions_and_that_the_start_is_no_crossing(direction, half_turns):
    _, table = recorded(SPRING, [Event(Crossing(X, direction), record=(V,))], TIGHT, {}, 13.0)
    assert table[:, 1] == pytest.approx(np.pi * np.array(half_turns), abs=1e-11)


@pytest.mark.parametrize("side", [1, -1])
def test_grazes_are_found_and_near_misses_are_not(side):
    gaps = np.concatenate([np.geomspace(1e-11, 0.1, 21), -np.geomspace(1e-11, 0.1, 21)])
    touch = Event(Crossing(X - symbol("level"), "both"), record=(X,))
    values = {"level": side * (1 - gaps), "v": side}
    solution, table = recorded(SPRING, [touch], TIGHT, values, 3.0)
    assert np.array_equal(solution.counts[0], np.where(gaps > 0, 2, 0))
    half_width = np.arccos(1 - gaps[:21, None]) * [-1, 1]
    assert table[:, 1].reshape(-1, 2) - np.pi / 2 == pytest.approx(half_width, rel=0.02)


def test_a_coarse_step_still_lands_on_the_surface():
    section = Event(Crossing(X - 0.3, "both"), record=(X,))
    _, table = recorded(SPRING, [section], Integrator("euler", dt=0.5), {}, 12.0)
    assert table[:, 2] == pytest.approx([0.3] * 4, abs=1e-11)


def test_an_event_that_is_not_enabled_is_passed_over():
    late = Event(Crossing(X, "both"), enabled=TIME > 7, limit=1)
    assert Solver(SPRING, [late], TIGHT).solve({}, 20.0).time[0] == pytest.approx(3 * np.pi)


def test_a_step_end_event_waits_for_the_end_of_the_step():
    solution = Solver(BALL, [Event(StepEnd(), Y < 0, limit=1)], RK4).solve({}, 10.0)
    assert solution.time[0] == 10 * 0.05


@pytest.mark.slow
def test_samples_are_as_accurate_as_steps_however_many_there_are():
    values = {"v": np.arange(1.0, 21)}
    _, table = recorded(SPRING, [Event(Schedule(0, 0.01), record=(X,))], TIGHT, values, 20.0)
    times = np.tile(np.arange(2001) * 0.01, 20)
    assert table[:, 1] == pytest.approx(times, abs=1e-13)
    assert table[:, 2] == pytest.approx((table[:, 0] + 1) * np.sin(times), abs=1e-10)


def test_each_member_can_have_its_own_schedule():
    strobe = Event(Schedule(E, E), record=(TIME,), limit=3)
    _, table = recorded(BALL, [strobe], RK4, {"e": [0.13, 1.0]}, 10.0)
    assert table[:, 2] == pytest.approx([0.13, 0.26, 0.39, 1, 2, 3])


@each_method
def test_a_scheduled_reset(integrator):
    kick = Event(Schedule(0.33, 0.33), reset={"v": V + 1})
    solution = Solver(BALL, [kick], integrator).solve({}, 1.0)
    assert solution.state[:, 0] == pytest.approx([1 - G / 2 + 0.67 + 0.34 + 0.01, 3 - G])


@each_method
def test_recording_never_changes_the_motion(integrator):
    double, theta = systems.load("double"), symbol("theta1")
    watchers = [
        Event(Schedule(0, 0.013), record=(theta,)),
        Event(Crossing(sin(theta), "both"), record=(theta,)),
    ]
    plain, watched = (Solver(double, e, integrator).solve({}, 20.0) for e in ([], watchers))
    assert watched.counts.min() > 10
    assert np.array_equal(plain.state, watched.state)
    assert np.array_equal(plain.steps, watched.steps)


@each_method
def test_sampling_never_changes_the_bounces(integrator):
    ball, samples = replace(BALL, events=(BOUNCE,)), Event(Schedule(0, 0.013), record=(Y,))
    plain = Solver(ball, [], integrator).solve({}, 3.0)
    sampled, table = recorded(ball, [samples], integrator, {}, 3.0)
    assert np.array_equal(plain.state, sampled.state)
    assert len(table) == 231
    assert table[:, 2].min() >= 0


def test_a_guard_that_turns_twice_within_a_step_is_seen():
    x = symbol("x")
    wave = Crossing((x - 2) ** 3 - (x - 2) + 0.3, "down")  # above zero at 1 and at 3
    steady = System("steady", {"x": x * 0 + 1}, {"x": 1.0})
    _, rows = recorded(steady, [Event(wave, record=(x,))], Integrator("rk4", dt=2), {}, 2)
    assert rows[:, 2] == pytest.approx([2 + sorted(np.roots([1, 0, -1, 0.3]))[1]])


def test_a_rough_crossing_says_how_late_it_is():
    event = Event(Crossing(X - 0.6, is_rough=True), record=(LATE, V + LATE * X))
    _, table = recorded(SPRING, [event], Integrator("dop853", tol=1e-8), {}, 60.0)
    _, times, late, speeds = table.T
    assert 1e-6 < late.max() < 1e-4
    assert times - late == pytest.approx(math.asin(0.6) + math.tau * np.arange(10), abs=1e-7)
    assert speeds == pytest.approx(0.8, abs=1e-7)


@each_method
def test_a_run_that_begins_later_skips_what_was_due_before(integrator):
    kicks = [Event(Schedule(0.5, 1), reset={"x": X + 1}), Event(Schedule(1), reset={"x": X + 10})]
    solver = Solver(System("kicked", {"x": ZERO}, {"x": 0.0}), kicks, integrator)
    assert [solver.solve({}, 5.0, since=t)["x"][0] for t in (0, 2.5, 2.6)] == [15, 3, 2]
