"""Tables and many switches: their motion is right, and their graphs grow no faster than they do."""

import numpy as np
import pytest
from helpers import flow, last
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit import InputError, systems
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.program import Program
from chaoskit.engine.solver import Solver
from chaoskit.model.switches import located
from chaoskit.model.transforms import tangent, tangent_name
from chaoskit.trace.graph import walk


def oscillator(force, x=0.9, v=0.3):
    return flow({"x": x, "v": v}, x="v", v=force)


def piece_by_piece(points, values, start, end):
    """The motion under the force -interp(x), by scipy, begun anew at each point."""
    time, state = 0, start
    piece = np.searchsorted(points, start[0]) - 1
    while time < end:
        (x0, x1), (y0, y1) = points[piece : piece + 2], values[piece : piece + 2]
        edges = [lambda t, y, x0=x0: x0 - y[0], lambda t, y, x1=x1: y[0] - x1]
        for edge in edges:
            edge.terminal, edge.direction = True, 1
        slope = (y1 - y0) / (x1 - x0)
        done = solve_ivp(
            lambda t, y, x0=x0, y0=y0, slope=slope: [y[1], -y0 - slope * (y[0] - x0)],
            (time, end),
            state,
            method="DOP853",
            events=edges,
            rtol=1e-13,
            atol=1e-14,
            max_step=0.02,
        )
        time, state = done.t[-1], done.y[:, -1]
        piece += len(done.t_events[1]) - len(done.t_events[0])
    return state


@pytest.mark.slow
def test_a_long_rough_table_costs_no_accuracy():
    rng = np.random.default_rng(0)
    points = np.sort(rng.uniform(-2, 2, 1000))
    values = points**3 + points + rng.normal(0, 0.05, 1000)
    system = chaoskit.System(lambda x, v: (v, -np.interp(x, points, values)), {"x": 1, "v": 0})
    ds = chaoskit.simulate(system=system, t_max=3)
    assert last(ds) == pytest.approx(piece_by_piece(points, values, [1, 0], 3), abs=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["float64", "double-double"])
def test_a_table_in_time_is_integrated_exactly_and_is_level_beyond_its_ends(precision):
    system = flow({"x": 0}, x="interp(t, [1, 2, 2, 2.001, 2.002, 4], [1, 3, 0, 1000, 0, 2])")
    ds = chaoskit.simulate(system=system, t_max=5, precision=precision)
    assert last(ds) == pytest.approx([1 + 2 + 1 + 1.998 + 2], rel=1e-10)


def test_the_motion_sticks_on_a_jump_in_a_table():
    friction = "interp(v, [-9, 0, 0, 9], [-0.1, -0.1, 0.1, 0.1])"
    ds = chaoskit.simulate(system=oscillator(f"-x - {friction}", 1.05, 0))
    assert last(ds) == pytest.approx([-0.05, 0], abs=1e-9)


@pytest.mark.slow
def test_a_table_in_a_lagrangian_is_a_force_that_jumps():
    well = {"lagrangian": "x_dot^2/2 - interp(x, [-9, 0, 9], [18, 0, 18])", "start": {"x": 1}}
    assert last(chaoskit.simulate(system=well, t_max=2)) == pytest.approx([-1, 0], abs=1e-10)


@pytest.mark.slow
def test_rest_on_a_kink_of_a_table_has_the_exponent_of_its_unstable_side():
    system = flow({"x": 0}, x="interp(x, [-2, -1, 0, 1], [0, -0.5, 0, -1])")
    assert chaoskit.lyapunov(system=system).attrs["exponents"] == [pytest.approx(0.5, abs=1e-3)]


@pytest.mark.parametrize(
    "system",
    [
        oscillator("-interp(x, [-2, -0.5, 0, 0.4, 0.4, 2], [-3, -1, 0, 0.2, 0.9, 2])"),
        oscillator("-x - abs(2*x - 1)/9 - (x > 0.5)"),
        flow({"x": 1, "v": 0, "y": 1, "w": 0}, x="v", v="-sign(x)", y="w", w="-sign(y)"),
    ],
    ids=["a table", "a kink on a jump", "two jumps at once"],
)
def test_tangent_vectors_cross_as_neighbours_do(system):
    model, integrator = systems.load(system), Integrator("dop853", tol=1e-13)
    direction, nudge = [0.3, -0.5, -0.7, 0.2][: len(model.states)], 1e-7
    ends = Solver(tangent(model, [direction]), [], integrator).solve({}, 8)
    starts = {
        name: model.defaults[name] + nudge * np.array([shift, -shift])
        for name, shift in zip(model.states, direction, strict=True)
    }
    moved = Solver(model, [], integrator).solve(starts, 8)
    for name in model.states:
        difference = (moved[name][0] - moved[name][1]) / (2 * nudge)
        assert ends[tangent_name(name, 0)][0] == pytest.approx(difference, abs=1e-4)


@pytest.mark.slow
def test_the_least_of_many_terms_moves_as_in_scipy():
    system = oscillator("-x + min((x - j/9)^2 + j/30 for j in 0..11)")
    j = np.arange(12)
    truth = solve_ivp(
        lambda t, y: [y[1], -y[0] + np.min((y[0] - j / 9) ** 2 + j / 30)],
        (0, 2),
        [0.9, 0.3],
        rtol=1e-12,
        atol=1e-12,
    )
    ds = chaoskit.simulate(system=system, t_max=2)
    assert last(ds) == pytest.approx(truth.y[:, -1], abs=1e-8)


def nodes_with_a_tangent(definition):
    """In the equations, the guards and the events' actions."""
    system = tangent(systems.load(definition), [[1, 0]])
    remembering = system.with_tallies({name: (0, first) for name, first in system.memory.items()})
    program = Program(remembering, system.switches)
    graphs = [*system.rhs.values(), *system.memory.values()]
    graphs += [x for trigger in program.triggers for x in trigger.watched]
    graphs += [x for action in program.actions for x in action.values()]
    return sum(1 for _ in walk(graphs))


@pytest.mark.parametrize(
    "force",
    [
        "min((x - j)^2 for j in 1..N)",
        "sum(abs(x - j) for j in 1..N)",
        "sum(sign(x - j) for j in 1..N)",
        "sum(floor(j*x) for j in 1..N)",
    ],
)
def test_graphs_grow_linearly_with_the_switches(force):
    few, many = (nodes_with_a_tangent(oscillator(force.replace("N", n))) for n in ("10", "40"))
    assert many < 4.5 * few


def test_the_graph_of_a_table_does_not_grow_with_it():
    tables = [list(range(size)) for size in (10, 1000)]
    few, many = (nodes_with_a_tangent(oscillator(f"-interp(x, {x}, {x})")) for x in tables)
    assert many == few


def test_too_many_switches_are_refused():
    with pytest.raises(InputError, match="1,001 switches, and 1,000 is the most"):
        located(systems.load(oscillator("sum(abs(x - j) for j in 1..1001)")))


def test_a_lagrangian_with_too_many_jumps_is_refused():
    with pytest.raises(InputError, match="400 jumps"):
        systems.load({"lagrangian": "x_dot^2 - sum(x > j for j in 1..400)", "start": {"x": 0}})
