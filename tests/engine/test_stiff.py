"""The stiff method, and its taking over from the explicit one."""

import math

import numpy as np
import pytest
from helpers import flow, last, recorded, reference, snapshot
from scipy.integrate import solve_ivp
from scipy.linalg import expm

import chaoskit
from chaoskit.cells.scales import Scales
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Solver
from chaoskit.model import TIME, Crossing, Event, Schedule, System
from chaoskit.model.transforms import tangent, tangent_name
from chaoskit.status import Status
from chaoskit.trace import sparse
from chaoskit.trace.expr import as_expr, cos, sin, sqrt, symbols, total, where
from chaoskit.trace.graph import walk
from chaoskit.trace.linalg import dot

X, V, MU = symbols("x v mu")
RELAXING = System("relaxing", {"x": V, "v": MU * (1 - X * X) * V - X}, {"x": 2, "v": 0, "mu": 1000})
AUTO, RODAS = (Integrator(name, tol=1e-9, max_steps=10**5) for name in ("auto", "rodas"))
BOTH = pytest.mark.parametrize("integrator", [AUTO, RODAS], ids=["auto", "rodas"])


def van_der_pol(mu, end, **options):
    def slope(t, y):
        return y[1], mu * (1 - y[0] ** 2) * y[1] - y[0]

    return solve_ivp(slope, (0, end), (2, 0), "LSODA", rtol=1e-11, atol=1e-13, **options)


@pytest.mark.slow
@pytest.mark.parametrize("name", reference("stiff"))
def test_the_bari_problems_need_no_option(name):
    """From Mazzia and Magherini's test set for initial value problems."""
    problem = reference("stiff")[name]
    states = [f"y{i}" for i in range(1, len(problem["eq"]) + 1)]
    equations = dict(zip(states, problem["eq"], strict=True))
    system = flow(dict(zip(states, problem["y0"], strict=True)), **equations)
    ds = chaoskit.simulate(
        system=system | {"definitions": problem.get("defs", {})}, t_max=problem["T"]
    )
    assert last(ds) == pytest.approx(problem["end"], rel=1e-6, abs=0)
    assert ds.attrs["stiff"]


@pytest.mark.slow
def test_the_order_is_five_with_products_and_the_time():
    system = System("forced", {"x": V * cos(TIME), "v": TIME * sin(X) - X * V}, {"x": 1, "v": 0.5})

    def slope(t, y):
        return y[1] * math.cos(t), t * math.sin(y[0]) - y[0] * y[1]

    truth = solve_ivp(slope, (0, 2), (1, 0.5), "DOP853", rtol=1e-13, atol=1e-15).y[:, -1]
    solver = Solver(system, [], RODAS)
    runs = (solver.using(Integrator("rodas", tol=0.1, max_dt=h)) for h in (0.16, 0.08))
    coarse, fine = (np.linalg.norm(run.solve({}, 2).state[:, 0] - truth) for run in runs)
    assert math.log2(coarse / fine) == pytest.approx(5, abs=0.3)


@pytest.mark.slow
@BOTH
def test_a_fast_state_follows_its_drive_between_the_steps_too(integrator):
    """Prothero and Robinson's equation, whose solution is 2 + sin t at any stiffness."""
    system = System("slaved", {"x": cos(TIME) - MU * (X - 2 - sin(TIME))}, {"x": 2, "mu": 1})
    sampler = Event(Schedule(0, 0.37), record=(X,))
    end, samples = recorded(system, [sampler], integrator, {"mu": 10.0 ** np.arange(13)}, 20)
    assert samples[:, 2] == pytest.approx(2 + np.sin(samples[:, 1]), abs=1e-7)
    assert (end.status == Status.HORIZON).all()
    assert end.steps.max() < 4000


@pytest.mark.slow
@BOTH
def test_crossings_are_scipys(integrator):
    crossing = Event(Crossing(X - 1.5, "both"), record=(V,))
    _, found = recorded(RELAXING, [crossing], integrator, {}, 3000)
    truth = van_der_pol(1000, 3000, events=lambda t, y: y[0] - 1.5).t_events[0]
    assert found[:, 1] == pytest.approx(truth, rel=1e-7)


@pytest.mark.slow
@BOTH
def test_a_switch_that_turns_stiffness_on_and_off(integrator):
    """x lags a ramp by 1/rate, and the rate jumps between 1 and a billion."""
    rate = where((TIME > 1) & (TIME < 5), 1e9, 1)
    system = System("clutch", {"x": rate * (TIME - X)}, {"x": 1})
    end = Solver(system, [], integrator).solve({}, 7)
    assert end["x"][0] == pytest.approx(6 + (1 - 1e-9) * math.exp(-2), rel=1e-8)
    assert end.steps[0] < 1000


@pytest.mark.slow
@BOTH
def test_a_guard_whose_rate_is_noise_is_still_found_and_so_is_a_graze(integrator):
    """x follows 2 + sin t, and a rounding error in x is a rate of thousands."""
    system = System("slaved", {"x": cos(TIME) - 1e19 * (X - 2 - sin(TIME))}, {"x": 2})
    _, found = recorded(system, [Event(Crossing(X - 2.5, "up"), record=(X,))], integrator, {}, 10)
    assert found[:, 1] == pytest.approx([math.pi / 6, 13 * math.pi / 6], abs=1e-7)
    system = System("slaved", {"x": cos(TIME) - 1e5 * (X - 2 - sin(TIME))}, {"x": 2})
    graze = Event(Crossing(X - (3 - 1e-6), "up"), record=(X,))
    _, found = recorded(system, [graze], integrator, {}, 3)
    assert found[:, 1] == pytest.approx([math.asin(1 - 1e-6)], abs=1e-5)


@pytest.mark.slow
def test_each_trajectory_changes_method_by_itself():
    solver, mu = Solver(RELAXING, [], AUTO), np.geomspace(0.1, 3000, 41)
    together = solver.solve({"mu": mu}, 200)
    backwards = solver.solve({"mu": mu[::-1]}, 200)
    np.testing.assert_array_equal(backwards.state[:, ::-1], together.state)
    np.testing.assert_array_equal(solver.solve({"mu": mu[30]}, 200).state.T, together.state.T[[30]])
    sampled = Solver(RELAXING, [Event(Schedule(0, 1.7), record=(X,))], AUTO)
    np.testing.assert_array_equal(sampled.solve({"mu": mu}, 200).state, together.state)

    explicit = solver.using(Integrator("dop853", tol=1e-9)).solve({"mu": mu}, 200)
    assert together.state == pytest.approx(explicit.state, rel=1e-5, abs=1e-6)
    np.testing.assert_array_equal(together.state[:, mu < 3], explicit.state[:, mu < 3])
    assert together.steps[-1] < explicit.steps[-1] / 100
    assert (together.steps < 1.5 * explicit.steps).all()


@pytest.mark.slow
@pytest.mark.parametrize("tol", [1e-12, 1e-16])
def test_the_stiff_method_takes_over_again_after_a_jump_at_any_tolerance(tol):
    solver = Solver(RELAXING, [], Integrator("auto", tol=tol, max_steps=10**6))
    assert solver.solve({"mu": 1e4}, 3e4).status[0] == Status.HORIZON


@pytest.mark.parametrize("tol", [1e-6, 1e-9, 1e-13, 1e-16])
def test_a_system_that_is_not_stiff_never_waits_for_the_stiff_method(tol):
    solver = Solver(chaoskit.systems.load("lorenz"), [], Integrator("auto", tol=tol))
    solver.solve({"rho": np.linspace(25, 200, 8)}, 30)
    assert not solver.partner.is_wanted


@pytest.mark.slow
def test_tangent_vectors_are_the_matrix_exponential():
    rng = np.random.default_rng(3)
    modes = rng.normal(size=(3, 3))
    matrix = modes @ np.diag([-1e6, -1, 0.3]) @ np.linalg.inv(modes)
    states = symbols("a b c")
    rhs = {x.value: dot(row.tolist(), states) for x, row in zip(states, matrix, strict=True)}
    system = tangent(System("linear", rhs, dict.fromkeys(rhs, 1.0)), np.eye(3).tolist())
    end = Solver(system, [], AUTO).solve({}, 2)
    found = [[end[tangent_name(name, k)][0] for k in range(3)] for name in rhs]
    assert found == pytest.approx(expm(2 * matrix), rel=1e-5)
    assert end.steps[0] < 2000


@pytest.mark.slow
def test_a_long_step_does_not_damp_what_should_grow():
    """The slow state makes x = 1 unstable at t = 1, and x is then off it by less than --tol."""
    system = System("buckling", {"x": 1e4 * (TIME - 1) * (X - 1) * (2 - X) + 1e-9}, {"x": 1})
    end = Solver(system, [], Integrator("rodas", tol=1e-6)).solve({}, 10)
    assert end["x"][0] == pytest.approx(2)


@pytest.mark.slow
def test_a_ring_too_large_to_watch_still_starts_to_oscillate():
    """Seven oscillators pass slowly through their Hopf point, and grow to the radius √growth."""
    xs, ys = symbols("x0 x1 x2 x3 x4 x5 x6"), symbols("y0 y1 y2 y3 y4 y5 y6")
    rhs = {"v": 100 * (1 + xs[0] - V)}
    for x, y, neighbour in zip(xs, ys, [xs[-1], *xs], strict=False):
        a, b = x - 1 - TIME / 10_000, y - 1
        growth = (TIME - 1500) / 10_000 - a * a - b * b
        rhs |= {x.value: growth * a - b + 0.01 * (neighbour - x), y.value: growth * b + a}
    ring = System("ring", rhs, dict.fromkeys(rhs, 1.5))
    end = Solver(ring, [], Integrator("auto", tol=1e-9, max_steps=10**6)).solve({}, 3000)
    assert math.hypot(end["x0"][0] - 1.3, end["y0"][0] - 1) == pytest.approx(0.15**0.5, rel=0.1)


@pytest.mark.slow
def test_a_root_may_start_from_zero():
    system = System("filling", {"x": 1e6 * (1 - X ** as_expr(0.3)), "v": sqrt(X)}, {"x": 0, "v": 0})
    end = Solver(system, [], RODAS).solve({}, 10)
    assert end.state[:, 0] == pytest.approx([1, 10], rel=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_sparse_factors_solve_as_numpy_does(seed):
    rng = np.random.default_rng(seed)
    dense = np.eye(9) + rng.normal(size=(9, 9)) * (rng.random((9, 9)) < 0.2)
    rows = [{j: as_expr(x) for j, x in enumerate(row) if x} for row in dense.tolist()]
    rhs = rng.normal(size=9)
    factors = sparse.Factorised(rows)
    found = [x.value for x in factors.solve([as_expr(x) for x in rhs])]
    assert found == pytest.approx(np.linalg.solve(dense, rhs), rel=1e-8)
    assert factors.has_a_negative_block.value or np.linalg.det(dense) > 0


def test_tangent_vectors_share_their_factors():
    def divisions(vectors):
        system = tangent(chaoskit.systems.load("lorenz"), np.eye(3)[:vectors].tolist())
        matrix = sparse.jacobian(list(system.rhs.values()), system.state_symbols)
        solved = sparse.Factorised(matrix).solve(system.state_symbols)
        return sum(expr.op == "div" for expr in walk(solved))

    assert divisions(3) == divisions(1) <= 6


@pytest.mark.slow
def test_a_system_too_dense_for_the_stiff_method_goes_on_without_it(monkeypatch):
    monkeypatch.setattr(sparse, "MOST_WORK", 3)
    system = System("dense", {"x": V, "v": total([-300 * V, -X * X * X, X * V])}, {"x": 1, "v": 0})
    solver = Solver(system, [], AUTO)
    explicit = solver.using(Integrator("dop853", tol=1e-9))
    np.testing.assert_array_equal(solver.solve({}, 20).state, explicit.solve({}, 20).state)
    assert solver.partner.is_wanted
    assert not solver.partner.has_taken_over
    with pytest.raises(chaoskit.InputError, match="Too many of these states"):
        Solver(system, [], RODAS)


@pytest.mark.slow
def test_a_pilot_run_sees_the_slow_motion_and_stops_at_rest():
    oscillating = Scales.long_term(
        RELAXING, {n: np.array([x], float) for n, x in RELAXING.defaults.items()}, Solver
    )
    assert oscillating.spans[0] == pytest.approx(4, rel=0.01)
    settling = System("settling", {"x": 1 - V, "v": 1e8 * (X - V)}, {"x": 3, "v": 3.5})
    scales = Scales.long_term(settling, {"x": np.array([3.0]), "v": np.array([3.5])}, Solver)
    assert scales.spans[0] == pytest.approx(2, rel=0.01)
    assert 1e-3 < scales.step < 1


@pytest.mark.slow
def test_a_map_that_is_stiff_in_places_says_so_and_is_right(cli, tmp_path):
    (tmp_path / "vdp.toml").write_text(
        '[parameters]\nmu = 1\n[start]\nx = 2\nv = 0\n[equations]\nx = "v"\n'
        'v = "mu*(1 - x^2)*v - x"\n'
    )
    line = "sweep --system vdp.toml --t-max 100 --x"
    assert "rodas" not in cli(f"{line} mu=1,2").out
    assert "rodas took over" in cli(f"{line} mu=1,2,1e4 -o one.zarr --workers 1").out
    cli(f"{line} mu=1,2,1e4 -o two.zarr --workers 2")
    assert snapshot("one.zarr") == snapshot("two.zarr")
    ds = chaoskit.open("one.zarr")
    truth = [van_der_pol(mu, 100).y[0, -1] for mu in (1, 2, 1e4)]
    assert ds.final_x.values == pytest.approx(truth, rel=1e-6)
    assert ds.attrs["converged_fraction"] == 1
