import math

import numpy as np
import pytest
from helpers import TIGHT
from scipy.integrate import solve_ivp

from chaoskit import systems
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.methods import METHODS, Embedded
from chaoskit.engine.methods.tableaux import Tableau
from chaoskit.engine.solver import Solver
from chaoskit.model import TIME, Crossing, Event, Schedule, System
from chaoskit.status import FAILURES, Status, has_answer
from chaoskit.trace.expr import cos, sin, sqrt, symbol

X, V = symbol("x"), symbol("v")
DOUBLE = systems.load("double")
FORCED = System("forced", {"x": V, "v": cos(2 * TIME) - sin(X) - 0.1 * V}, {"x": 1.0, "v": 0.5})
TABULATED = [name for name in METHODS if name not in ("gbs", "auto", "rodas", "taylor")]
EVERY_METHOD = [
    Integrator(name, tol=1e-9) if method.adaptive else Integrator(name, dt=0.01)
    for name, method in METHODS.items()
]


def forced_truth(time):
    def slope(t, y):
        return y[1], math.cos(2 * t) - math.sin(y[0]) - 0.1 * y[1]

    return solve_ivp(slope, (0, time), (1, 0.5), "Radau", rtol=1e-13, atol=1e-14).y[:, -1]


@pytest.mark.parametrize("name", [*TABULATED, "taylor"])
def test_each_method_shows_its_order(name):
    method, end = METHODS[name], 20.0
    resonance = System("resonance", {"x": V, "v": 2 * cos(TIME) - X}, {"x": 0.0, "v": 0.0})
    truth = end * math.sin(end), math.sin(end) + end * math.cos(end)

    def error(steps):
        if not method.adaptive:
            solver = Solver(resonance, [], Integrator(name, dt=end / steps))
        else:  # resets that change nothing end each step, and the tolerance refuses none
            pace = Event(Schedule(end / steps, end / steps), reset={"x": X})
            solver = Solver(resonance, [pace], Integrator(name, tol=1e6))
        return np.linalg.norm(solver.solve({}, end).state[:, 0] - truth)

    steps = {1: 10_000, 4: 200, 6: 60, 8: 32, 9: 24, 12: 28}[method.order]
    order = method.order + (name == "prince9")  # which gains one on linear equations
    assert math.log2(error(steps) / error(2 * steps)) == pytest.approx(order, abs=0.2)


def test_a_pair_of_another_order_sets_its_steps_by_that_order(monkeypatch):
    """In y' = 3t², Kutta's method less the midpoint rule is h³/4 at any time."""
    kutta = Tableau(3, ((1 / 2,), (-1, 2)), (1 / 6, 2 / 3, 1 / 6))
    monkeypatch.setitem(METHODS, "kutta", Embedded(kutta, ((1 / 6, -1 / 3, 1 / 6),), 2))
    cubic = System("cubic", {"x": 3 * TIME**2}, {"x": 1.0}, angles=("x",), scales={"x": 1})
    for tol in (1e-6, 1e-9):
        solution = Solver(cubic, [], Integrator("kutta", tol=tol)).solve({}, 1.0)
        assert solution["x"][0] == pytest.approx(2, abs=1e-13)
        # The step comes from two rough logarithms, which can put it 1.5% off.
        ideal = 1 / (0.63 * (4 * tol) ** (1 / 3))
        assert solution.steps[0] == pytest.approx(ideal, abs=3, rel=0.015)


def test_a_status_is_an_answer_or_a_failure_unless_nothing_was_computed():
    answers = {status for status in Status if has_answer(np.array(status))}
    assert answers == {Status.EVENT, Status.HORIZON, Status.CANNOT_FLIP, Status.ESCAPED}
    assert set(Status) - answers - set(FAILURES) == {Status.PENDING, Status.NO_SUCH_START}
    assert answers.isdisjoint(FAILURES)


def grown(tree):
    """Every rooted tree that has one more leaf. A tree is the sorted tuple of its branches."""
    yield tuple(sorted((*tree, ())))
    for i, branch in enumerate(tree):
        for longer in grown(branch):
            yield tuple(sorted((*tree[:i], longer, *tree[i + 1 :])))


@pytest.mark.parametrize("name", TABULATED)
def test_each_tableau_meets_butchers_order_conditions(name):
    tableau = METHODS[name].tableau
    size = len(tableau.weights)
    rows = [()] * (size - len(tableau.stages)) + list(tableau.stages)
    matrix = np.array([[*row, *[0] * (size - len(row))] for row in rows])

    def weigh(tree):
        stages, nodes, density = np.ones(size), 1, 1
        for branch_stages, branch_nodes, branch_density in map(weigh, tree):
            stages = stages * (matrix @ branch_stages)
            nodes, density = nodes + branch_nodes, density * branch_density
        return stages, nodes, density * nodes

    trees = {()}
    for order in range(1, tableau.order + 2):
        defects = [abs(s @ tableau.weights - 1 / density) for s, _, density in map(weigh, trees)]
        assert (max(defects) < 1e-13) == (order <= tableau.order)
        trees = {larger for tree in trees for larger in grown(tree)}


@pytest.mark.slow
@pytest.mark.parametrize("tol", [1e-5, 1e-8, 1e-11])
def test_the_error_follows_the_tolerance(tol):
    state = Solver(FORCED, [], Integrator("dop853", tol=tol)).solve({}, 4.0).state[:, 0]
    assert tol / 1000 < np.linalg.norm(state - forced_truth(4.0)) < 20 * tol


@pytest.mark.parametrize("integrator", EVERY_METHOD, ids=lambda integrator: integrator.name)
def test_bits_do_not_depend_on_the_batch(integrator):
    rng = np.random.default_rng(3)
    values = {"theta1": rng.uniform(-3, 3, 101), "l2": rng.uniform(0.5, 2, 101)}
    solver = Solver(DOUBLE, [Event(Crossing(symbol("theta2") - 4), limit=1)], integrator)
    together = solver.solve(values, 5.0)
    assert set(together.status) == {Status.EVENT, Status.HORIZON}
    for members in [*np.split(rng.permutation(101), [2, 9, 40]), 7]:
        part = solver.solve({name: column[members] for name, column in values.items()}, 5.0)
        assert np.array_equal(part.time.squeeze(), together.time[members])
        assert np.array_equal(part.state.squeeze(), together.state[:, members])


def test_fixed_step_time_is_a_count_of_steps():
    solution = Solver(FORCED, [], Integrator("rk4", dt=0.1)).solve({}, 0.3)
    assert (solution.steps[0], solution.time[0]) == (3, 3 * 0.1)


def test_a_last_short_step_lands_on_the_horizon():
    solution = Solver(FORCED, [], Integrator("rk4", dt=0.003)).solve({}, 1.0)
    assert solution.state[:, 0] == pytest.approx(forced_truth(1.0), abs=1e-10)


@pytest.mark.parametrize(
    ("slope", "integrator", "outcome"),
    [
        (X * X, Integrator("rk4", dt=0.01), Status.NON_FINITE),
        (X * X, TIGHT, Status.STEP_UNDERFLOW),
        (sqrt(0.5 - X), TIGHT, Status.NON_FINITE),
        (-1e9 * X * (X + 1), Integrator("dop853", tol=1e-9, max_steps=500), Status.STEP_BUDGET),
    ],
)
def test_a_failure_has_its_reason_and_spares_the_other_lanes(slope, integrator, outcome):
    system = System("doomed", {"x": symbol("on") * slope}, {"x": 1.0, "on": 1.0})
    start = np.resize([1.0, 0.0, 0.0], 40)
    solution = Solver(system, [], integrator).solve({"x": start, "on": start}, 2.0)
    assert np.array_equal(solution.status, np.where(start, outcome, Status.HORIZON))


def test_no_members():
    assert Solver(FORCED, [], TIGHT).solve({"x": np.empty(0)}, 1.0).state.shape == (2, 0)


def test_a_pulse_reports_progress_and_can_stop_the_work():
    shares = []

    def progress(share):
        shares.append(share)
        if len(shares) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Solver(DOUBLE, [], TIGHT).solve({}, 1e9, progress=progress)
    assert 0 < shares[0] < shares[1] < shares[2] < 1
