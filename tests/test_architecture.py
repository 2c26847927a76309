"""Each layer imports only from those before it, and some libraries belong to one layer."""

import ast
import re

import pytest
from helpers import ROOT, warnings_allowed

from chaoskit.engine.solver import Solver

LAYERS = """
    version errors golden numerals files status trace model kernels engine mechanics options
    summaries kind kinds store systems starts cells runs replay outputs drawing analyses films web
    api cli __init__ __main__
""".split()  # noqa: SIM905
AHEAD = {
    "kinds.kinds": {"analyses"},  # each subject's `__init__` imports nothing heavy
    "options.heavy_checks": {"starts", "drawing"},  # as a value is checked
    "store.vetting": {"systems"},  # for the names of the built-in ones
}
OWNERS = {
    "numba": {"kernels", "engine"},
    "llvmlite": {"kernels", "engine"},
    "zarr": {"store"},
    "dask": {"runs"},
    "matplotlib": {"drawing", "analyses", "films", "web"},
    "distributed": {"runs"},
    "typer": {"cli"},
    "scipy": set(),
    "sympy": set(),
}
PACKAGE = ROOT / "chaoskit"


def imports(path):
    """Those that run: a layer may name a later one's types."""
    text = re.sub(r"(?m)^if TYPE_CHECKING:\n(    .*\n|\n)*", "", path.read_text(encoding="utf-8"))
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", sorted({path.stem for path in PACKAGE.glob("[a-z]*")} - {"py"}))
def test_imports_go_one_way(layer):
    for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        for top, *rest in imports(path):
            if top == "chaoskit" and rest[0] not in AHEAD.get(f"{layer}.{path.stem}", ()):
                assert LAYERS.index(rest[0]) <= LAYERS.index(layer), f"{path} imports {rest[0]}"
            assert layer in OWNERS.get(top, {layer}), f"{path} imports {top}"


def test_the_store_knows_no_engine_and_no_system():
    for path in PACKAGE.glob("store/*.py"):
        used = {parts[1] for parts in imports(path) if parts[0] == "chaoskit"}
        assert used.isdisjoint({"trace", "model", "kernels", "engine", "mechanics"}), path


@pytest.mark.slow
@warnings_allowed
@pytest.mark.parametrize(
    "line",
    [
        "fliptime --grid 2 --dt 0.1 --verify",
        "diverge --t-max 1 --ensemble 2",
        "energy --t-max 0.1 --integrator rk4",
        "energy --t-max 0.1 --grid 2",
        "lyapunov --t-max 1",
        "lyapunov --t-max 1 --grid 2 --classify --classify-time 1",
        "simulate --system walker --steps 1",
        "poincare --t-max 1",
        "bifurcation --system simplest-walker --x gamma=0.01,0.011 --t-max 1 --lyapunov",
        "gait --system simplest-walker",
        "basin --system simplest-walker --grid 2 --steps 1",
    ],
)
def test_every_trajectory_is_computed_on_the_runs_own_device(cli, monkeypatch, line):
    class Elsewhere(Solver):
        pass

    solvers, solve = set(), Solver.solve
    monkeypatch.setattr("chaoskit.cells.integration.CPU", Elsewhere)
    monkeypatch.setattr(
        Solver, "solve", lambda self, *a, **k: solvers.add(type(self)) or solve(self, *a, **k)
    )
    assert cli(line).code == 0
    assert solvers == {Elsewhere}
