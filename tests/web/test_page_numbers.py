"""What a page computes in a browser is what the engine computes."""

import re
from dataclasses import replace

import numpy as np
import pytest
from browser import numbers_in
from helpers import ROOT, flow, share_within, warnings_allowed
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit.cells.convergence import tighter
from chaoskit.cells.planning import plan
from chaoskit.starts.starts import Starts
from chaoskit.status import Status

pytestmark = [warnings_allowed, pytest.mark.slow]

BALL, ELASTIC = (str(ROOT / "examples" / f"{name}.toml") for name in ("ball", "elastic"))
RUBBING = flow(
    {"x": 1, "v": 0}, x="v", v="-interp(x, [-3, -1, 0.5, 3], [-4, -1, 0.5, 2]) - 0.2*sign(v)"
)
BLOWING_UP = flow({"x": 1, "y": 0}, x="x^2 - y", y="0")
EXITS = ["up: x^2 + y^2 > 4 and y > 0", "down: x^2 + y^2 > 4"]
FORMULAS = ["top: maximum(tip_y)", "mean(omega1^2)", "n: crossings(theta2)", "tip_x"]
WELLS = {"delta": 0.1, "gamma": 0.1, "omega": 1}
PLANE = {"x": "x=-2:2", "y": "v=-1.5:1.5"}

LOCKING = {
    "angles": ["a", "b"],
    "start": {"a": 0, "b": 0},
    "equations": {"a": "1 + sin(2*(b - a))", "b": "1.2 + sin(a - b)/4"},
}
MAPS = {
    "flips": ("fliptime", {"t_max": 4}),
    "any arm, far round": ("fliptime", {"t_max": 3, "arm": "any", "x": "theta1=20rad:30rad"}),
    "fixed steps": ("fliptime", {"t_max": 3, "dt": 0.02, "system": "triple"}),
    "an energy": ("fliptime", {"t_max": 3, "set": {"energy": 5}}),
    "a solved angle": (
        "sweep",
        {"t_max": 1, "set": {"energy": -12}, "solve": "theta2", "x": "theta1=-1:1"}
        | {"y": "omega1=-3:3"},
    ),
    "momenta": ("fliptime", {"t_max": 3, "x": "theta1=0:3", "y": "p2=-4:4", "set": {"p1": 1}}),
    "parameters": ("fliptime", {"t_max": 4, "x": "m2=0.1:10:log", "y": "l2=0.5,1,3"}),
    "a robot": ("fliptime", {"t_max": 2, "system": str(ROOT / "examples" / "acrobot.urdf")}),
    "exponents": ("lyapunov", {"t_max": 2, "count": 2, "transient": 0.5}),
    "indicators": (
        "lyapunov",
        {"t_max": 1.5, "indicator": ["ftle", "fli", "megno", "gali3", "descriptor"]},
    ),
    "iterations": ("lyapunov", {"system": "standard", "t_max": 12, "indicator": "ftle"}),
    "backward": ("lyapunov", {"system": "duffing", "t_max": 3, "backward": True, **PLANE}),
    "start times": ("sweep", {"system": "duffing", "t_max": 3, "x": "t=-2:3", "y": "x=-2:2"}),
    "formulas": ("sweep", {"t_max": 2, "transient": 0.5, "observe": FORMULAS}),
    "exits": (
        "sweep",
        {"system": "henon-heiles", "set": {"energy": 0.25}, "t_max": 15, "until": EXITS}
        | {"x": "y=-0.6:2.4", "y": "y_dot=-0.8:0.8"},
    ),
    "sticking": ("sweep", {"system": RUBBING, "t_max": 12, **PLANE}),
    "failures": ("sweep", {"system": BLOWING_UP, "t_max": 2, "x": "x=-1:2", "y": "y=0:1"}),
    "impacts": ("sweep", {"system": BALL, "t_max": 1, "x": "y=0.5:2", "y": "v=-2:2"}),
    "splits": ("diverge", {"t_max": 4, "offset": 1e-3, "grid": "8x8"}),
    "drift": ("energy", {"t_max": 1, "integrator": "rk4", "dt": 0.05}),
    "walks": ("basin", {"steps": 6, "x": "theta1=0.1:0.4", "y": "omega1=-0.5:-0.15"}),
    "legs": ("bifurcation", {"system": "duffing", "x": "gamma=0.1:0.25", "y": "omega=1.2:1.4"}),
    "periods": ("bifurcation", {"system": "henon", "x": "a=0:1", "y": "b=0.1:0.3", "t_max": 2000}),
    "fixed points": ("attractors", {"system": "magnetic", "set": {"friction": 0.5}}),
    "cycles": ("attractors", {"system": "duffing", "set": WELLS, **PLANE}),
    "locked phases": ("attractors", {"system": LOCKING, "x": "a=-3:3", "y": "b=-2:4"}),
    "chaos or escape": ("attractors", {"system": "henon", "x": "x=-2:2", "y": "y=-2:2"}),
}


def by_the_engine(ds, cells, integrator=None):
    analysis = plan(ds.attrs["kind"], **ds.attrs["settings"])
    getattr(analysis, "catalogue", None)  # of the stored map's own cells
    if integrator:
        analysis.integration = replace(analysis.integration, integrator=integrator(analysis))
    y, x = analysis.starts.dims

    class Chosen(Starts):
        def _given(self, _):
            return {**self.fixed, x: cells["x"], y: cells["y"]}

        some = analysis.starts.some

    analysis.starts = Chosen(**{k: getattr(analysis.starts, k) for k in Starts.__annotations__})
    return analysis.solve_cells(np.arange(len(cells["x"])), lambda _: None)


@pytest.mark.parametrize("name", MAPS)
def test_a_pages_cells_are_the_engines(visit, name):
    kind, options = MAPS[name]
    has_few_rows = "," in options.get("y", "")
    ds = getattr(chaoskit, kind)(**{"grid": None if has_few_rows else 8} | options)
    chaoskit.explore(ds, out="page.html")
    page = visit("page.html", "#sharp=1", is_small=not has_few_rows)
    cells = page.cells()
    assert len(cells["x"]) > 600
    truth = by_the_engine(ds, cells)
    arrays = [x for x in cells if x in ds.data_vars]
    assert "status" in arrays and len(arrays) > 1
    for array in arrays:
        # Rounding differs without a fused multiply-add, and may change which step sees a trap.
        # With other steps, the engine's own descriptor moves by up to 2e-4, because of its cusps.
        rough = {"settle_time": 0.2, "descriptor": 3e-4}.get(array, 1e-6)
        close = np.isclose(cells[array], truth[array], rtol=rough, atol=1e-8, equal_nan=True)
        assert close.mean() >= (0.9 if array == "settle_time" else 0.995), array
    assert any(len(np.unique(cells[array])) > 1 for array in arrays)

    if kind != "energy":
        share = float(re.match(r"([\d.]+)%", page.wait_for("trust", "checked"))[1])
        assert share == pytest.approx(100 * ds.attrs["converged_fraction"], abs=15)


def test_the_check_is_the_engines_tighter_run(visit):
    ds = chaoskit.fliptime(grid=8, dt=0.1, t_max=6)
    chaoskit.explore(ds, out="page.html")
    page = visit("page.html", "#sharp=1", is_small=True)
    words = page.wait_for("trust", "checked")
    cells = page.cells(is_check=True)
    truth = by_the_engine(ds, cells, lambda analysis: tighter(analysis.integration))
    assert share_within(cells["flip_time"], truth["flip_time"], 1e-7) == 1
    engine = chaoskit.fliptime(grid=64, dt=0.1, t_max=6).attrs["converged_fraction"]
    assert float(words.split("%")[0]) == pytest.approx(100 * engine, abs=7) and engine < 0.9
    assert "With the tighter tolerance, 100% do." in words and "run out" not in words


def test_a_flip_is_that_of_an_independent_solver(visit):
    def rhs(_, state):
        a, b, u, v = state
        inertia = [[2, np.cos(a - b)], [np.cos(a - b), 1]]
        forces = [
            -(v**2) * np.sin(a - b) - 19.62 * np.sin(a),
            u**2 * np.sin(a - b) - 9.81 * np.sin(b),
        ]
        return [u, v, *np.linalg.solve(inertia, forces)]

    flip = solve_ivp(
        rhs,
        (0, 4),
        [2.2, 2.6, 0, 0],
        rtol=1e-11,
        atol=1e-11,
        events=lambda _, y: y[1] ** 2 - np.pi**2,
    ).t_events[0][0]
    chaoskit.explore(chaoskit.fliptime(grid=8), out="page.html")
    page = visit("page.html", "#at=2.2,2.6", is_small=True)
    assert page.wait_for("outcome", "flip") == f"flip time: {flip:.6g} s"


def test_past_float64_it_says_so_and_a_refined_map_stays_as_it_is(visit):
    ds = chaoskit.open(ROOT / "tests" / "stores" / "format-1" / "fliptime-refined.zarr")
    chaoskit.explore(ds, out="page.html")
    page = visit("page.html", is_small=True)
    assert "stored map. 100% of 12 cells" in page.wait_for("trust", "stored")
    assert "--refine" in page.command
    page.page.mouse.move(*page.pixel(0.1, 0.1))
    assert numbers_in(page["readout"])[2] == pytest.approx(ds.flip_time.values[0, 0], abs=5e-5)
    page.page.keyboard.press("-")
    assert "precision has run out" in (words := page.wait_for("trust", "checked"))
    assert "--refine" in words and "--refine" not in page.command


def test_attractors_that_a_run_found_late_keep_their_numbers():
    options = {"system": "magnetic", "grid": 16}
    ds, analysis = chaoskit.attractors(**options), plan("attractors", **options)
    numbers = ds.attractor.values.ravel()
    analysis._slices.sample = lambda _: np.flatnonzero(numbers == 1)
    assert len(analysis.catalogue.sightings) == 1
    analysis.find_again(lambda number: np.flatnonzero(numbers == number))
    found = analysis.solve_cells(np.arange(256), lambda _: None)
    assert (found["attractor"] == numbers).all() and (found["status"] == Status.EVENT).all()
