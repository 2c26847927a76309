"""`events=` in the form that `solve_ivp` takes, against `solve_ivp`."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit import InputError, System
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Solver
from chaoskit.replay.motion import CLOCK, Motion
from chaoskit.systems import load


def spring(t, y, k):
    return [y[1], -k * y[0]]


def event(function, **attributes):
    vars(function).update(attributes)
    return function


def end_times(system, starts, t_max=20):
    model = load(system)
    values = model.defaults | dict(zip(model.states, np.transpose(starts), strict=True))
    return Solver(model, [], Integrator("dop853", tol=1e-11)).solve(values, t_max).time


@pytest.mark.slow
@pytest.mark.parametrize(
    "attributes",
    [
        {"terminal": True},
        {"terminal": 3},
        {"terminal": 1.0, "direction": -1},
        {"terminal": np.int64(2), "direction": 0.5},
    ],
    ids=str,
)
def test_a_motion_ends_where_scipy_ends_it(attributes):
    """Also from starts on the surface, which scipy counts."""
    events = [lambda t, y, k: y[1], event(lambda t, y, level=7: y[0] - level / 8, **attributes)]
    starts = [[1, 0], [-1, 0], [0.5, 1], [0.5, -1], [0.1, 0]]
    expected = [
        solve_ivp(spring, (0, 20), y, "DOP853", events=events, args=(4,), rtol=1e-11, atol=1e-11)
        for y in starts
    ]
    found = end_times(System(spring, [1, 0], events=events, args=(4,)), starts)
    assert found == pytest.approx([solution.t[-1] for solution in expected], abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize(
    "guard",
    [
        lambda t, y: 0 if y[0] > 0.5 else 1,
        lambda t, y: min(0, y[0] - 0.5),
        lambda t, y: y[0] - 0.5 if t > 0.1 else -1,
    ],
)
def test_an_event_may_branch_and_may_only_reach_zero(guard):
    system = System(spring, [0, 1], events=event(guard, terminal=True), args=(1,))
    assert end_times(system, [[0, 1]]) == pytest.approx(math.pi / 6, abs=1e-9)


@pytest.mark.slow
def test_a_sweep_stops_at_a_terminal_event_and_can_count_another():
    def fall(t, y):
        return [y[1], -9.81 + 0.02 * y[1] ** 2]

    events = event(lambda t, y: y[0], terminal=True, direction=-1), lambda t, y: y[0] - 70
    system = System(fall, [100.0, 0.0], events=events)
    ds = chaoskit.sweep(system=system, x="y0=50,100", t_max=20, observe="n: crossings(guard2)")
    exact = np.arccosh(np.exp(0.02 * ds.y0.values)) / math.sqrt(0.02 * 9.81)
    assert ds.stop_time.values == pytest.approx(exact, abs=1e-7)
    assert list(ds.n.values) == [0, 1]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (event(lambda t, y: y[0], terminal=-1), "terminal must be"),
        (event(lambda t, y: y[0], terminal=1.5), "terminal must be"),
        (event(lambda t, y: y[0], terminal="yes"), "terminal must be"),
        (event(lambda t, y: y[0], terminal=True, direction="down"), "direction must be"),
        (event(lambda t, y: y[0] < 0, terminal=True), "must pass through zero"),
        (event(lambda t, y: y, terminal=True), "one number"),
        (event(lambda t, y: y[0] - np.random.rand(), terminal=True), "random"),  # noqa: NPY002
    ],
)
def test_what_is_refused(function, cause):
    with pytest.raises(InputError, match=cause):
        System(spring, [1, 0], events=function, args=(1,))


@pytest.mark.slow
def test_a_count_goes_on_through_the_stretches_of_a_film():
    system = load(System(spring, [1, 0], events=event(lambda t, y: y[0], terminal=3), args=(1,)))
    motion = Motion(system, {}, Integrator("dop853", tol=1e-9), every=0.01)
    motion.release(system.defaults, horizon=2)
    assert motion.until(20)[CLOCK][0, -1] == pytest.approx(2.5 * math.pi, abs=0.01)


def test_basins_refuse_a_count():
    system = System(spring, [1, 0], events=event(lambda t, y: y[0], terminal=2), args=(1,))
    with pytest.raises(InputError, match="count of crossings"):
        chaoskit.attractors(system=system)
