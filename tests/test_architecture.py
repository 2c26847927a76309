"""Each layer imports only from those before it, and some libraries belong to one layer."""

import ast

import pytest
from helpers import ROOT

LAYERS = """
    version errors numerals files status trace model kernels engine mechanics options kinds
    store systems starts analyses runs replay summaries figures scenes explorer api cli
    __init__ __main__
""".split()  # noqa: SIM905
OWNERS = {
    "numba": {"kernels", "engine"},
    "llvmlite": {"kernels", "engine"},
    "zarr": {"store"},
    "dask": {"runs"},
    "matplotlib": {"figures", "scenes", "explorer", "api"},
    "distributed": {"runs"},
    "typer": {"cli"},
    "scipy": set(),
    "sympy": set(),
}
PACKAGE = ROOT / "chaoskit"


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", sorted({path.stem for path in PACKAGE.glob("[a-z]*")} - {"py"}))
def test_imports_go_one_way(layer):
    for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        for top, *rest in imports(path):
            if top == "chaoskit":
                assert LAYERS.index(rest[0]) <= LAYERS.index(layer), f"{path} imports {rest[0]}"
            assert layer in OWNERS.get(top, {layer}), f"{path} imports {top}"
