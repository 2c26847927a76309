"""The parser reads a printed graph back as that very graph."""

import random

import pytest

from chaoskit.systems.expressions import parse_as_written, parse_definition
from chaoskit.systems.functions import FUNCTIONS, counts
from chaoskit.systems.limits import Budget
from chaoskit.systems.lists import interpolated
from chaoskit.systems.printing import printed
from chaoskit.trace.expr import PI, Expr, as_expr, symbols

LEAVES = symbols("x y floor")  # a name may hide a function
OPERATORS = [getattr(Expr, f"__{name}__") for name in ("add", "sub", "mul", "truediv", "lt", "ge")]


def read_back(graphs):
    tables = printed({"formulas": graphs})
    names = {leaf.value: leaf for leaf in LEAVES}
    for name, text in tables["definitions"].items():
        names[name] = parse_definition(text, names, name, Budget())
    return [parse_as_written(text, names, "f") for text in tables["formulas"]]


def test_every_function_comes_back():
    graphs = [function(*LEAVES[: counts(function)[0]]) for function in FUNCTIONS.values()]
    graphs.append(interpolated(LEAVES[0], [0, 1, 1, 2], [LEAVES[1], *map(as_expr, [1, 2, 3])]))
    graphs.append(LEAVES[0] * (PI / 4))
    assert read_back(graphs) == graphs


@pytest.mark.parametrize("seed", range(20))
def test_random_arithmetic_keeps_its_order(seed):
    rng = random.Random(seed)

    def tree(depth):
        if not depth:
            return rng.choice(LEAVES)
        left = tree(depth - 1)
        right = tree(rng.randrange(depth)) if rng.random() < 0.7 else as_expr(rng.uniform(-3, 3))
        if right is left:
            return -left
        return rng.choice(OPERATORS)(*rng.sample([rng.choice([left, -left]), right], 2))

    graphs = [tree(7) for _ in range(3)]
    assert read_back(graphs) == graphs


def test_a_deep_graph_stays_within_the_nesting_of_formulas():
    graph = LEAVES[0]
    for _ in range(500):
        graph = LEAVES[1] - FUNCTIONS["sin"](graph)
    assert read_back([graph]) == [graph]
