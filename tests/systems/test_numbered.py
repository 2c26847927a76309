"""Sums, lists and numbered keys, against the same equations in numpy."""

import numpy as np
import pytest
from helpers import flow

from chaoskit import InputError, systems
from chaoskit.systems.expressions import parse
from chaoskit.trace.evaluation import evaluate
from chaoskit.trace.expr import symbol

X = np.random.default_rng(0).normal(size=6)
POINT = {f"x{i}": x for i, x in enumerate(X)}


def value_of(text):
    graph = parse(text, {name: symbol(name) for name in [*POINT, "k"]}, "f")
    return evaluate([graph], POINT)[graph]


def rates_at(definition, state):
    system = systems.load(definition)
    point = system.defaults | dict(zip(system.states, state, strict=True))
    values = evaluate(list(system.rhs.values()), point)
    return [values[rate] for rate in system.rhs.values()]


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("x[2*2 - 1]", X[3]),
        ("sum(x[j]^2 for j in 0..5)", X @ X),
        ("mean(j*x[j] for j in 1..5) + 1.", np.mean(np.arange(1, 6) * X[1:]) + 1),
        ("prod(x[j] for j in 0..5 if j % 2 == 0)", X[::2].prod()),
        ("max(x[j] for j in 0..5) - min(abs(x[j]) for j in 0..5)", X.max() - abs(X).min()),
        ("sum(sum(x[i]*x[j] for j in 0..i-1) for i in 0..5)", (X.sum() ** 2 - X @ X) / 2),
        ("sum(1/(x[2] - x[j]) for j in 0..5 if j != 2)", np.sum(1 / (X[2] - np.delete(X, 2)))),
        ("interp(x0, [-1, 0, 2], [1, x1, 2*2])", np.interp(X[0], [-1, 0, 2], [1, X[1], 4])),
    ],
)
def test_formulas_over_numbered_names(text, truth):
    assert value_of(text) == pytest.approx(truth, rel=1e-13)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x[6]", "there is no x6"),
        ("x[0.5]", "whole number"),
        ("x[1", "] is missing"),
        ("sum(x[j] for j in 0..k)", "no parameter"),
        ("sum(x[j] for j in 5)", "1..9"),
        ("sum(x[j] for j in 0..5", r"\) is missing"),
        ("sum(x[j] for j in 0..5) + j", "name 'j'"),
        ("sum(x[i]*x[j] for i in 0..5 for j in 0..5)", "one sum inside another"),
        ("sum(x0, x1)", "for j in"),
        ("sin(x[j] for j in 0..5)", "take `for`"),
        ("mean(x[j] for j in 1..0)", "no terms"),
        ("sum(x0 for j in 0..1e300)", "1,000,000 characters"),
        ("[1, 2] + 1", "is needed"),
        ("interp(x0, x1, [1])", "a list is needed"),
        ("interp(x0, [1, 0], [1, 2])", "increase"),
        ("interp(x0, [0, k], [1, 2])", "constant"),
        ("interp(x0, [0, 1], [1])", "1 values for 2 points"),
    ],
)
def test_a_bad_formula_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        value_of(text)


def test_a_ring_is_one_equation():
    ring = {
        "definitions": {"N": 6},
        "equations": {"x[i in 0..N-1]": "(x[(i+1) % N] - x[(i-2) % N]) * x[(i-1) % N] - x[i] + 8"},
        "start": {"x2": 7, "x[i in 0..N-1]": "i/N"},
    }
    truth = (np.roll(X, -1) - np.roll(X, 2)) * np.roll(X, 1) - X + 8
    assert rates_at(ring, X) == pytest.approx(truth, rel=1e-13)
    assert list(systems.load(ring).defaults.values()) == [0, 1 / 6, 7, 3 / 6, 4 / 6, 5 / 6]


def test_a_chain_has_ends_of_its_own_and_a_list_of_masses():
    chain = {
        "definitions": {"m": [1, 2, "2*2"], "x0": 0, "x4": 0},
        "lagrangian": "sum(m[k-1]*x_dot[k]^2 for k in 1..3)/2"
        " - sum((x[k+1] - x[k])^2 for k in 0..3)/2",
        "start": {"x[1..3]": [0.1, 0.2, 0.3]},
    }
    forces = np.diff([0, *X[:3], 0], 2)
    assert rates_at(chain, X) == pytest.approx([*X[3:], *forces / [1, 2, 4]], rel=1e-13)


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"start": {"x[0..1]": [1, 2, 3]}}, "3 values for 2 names"),
        ({"start": {"x[0..1]": 1, "x[1..1]": 2}}, "both give x1"),
        ({"start": {"x[1..0]": 1}}, "must rise"),
        ({"start": {"x[0..n]": 1}, "parameters": {"n": 1}}, "no parameter"),
        ({"start": {"x[i in 0..1]": "i*n"}, "parameters": {"n": 1}}, "start.x1 must be one number"),
        ({"start": {"x[0..1e9]": 1}}, "1,000,000 characters"),
        ({"definitions": {"w": [1, 2], "u": "w + 1"}}, "w is a list"),
        ({"definitions": {"w": [1, 2], "u": "w[2]"}}, "items 0 to 1"),
    ],
)
def test_a_bad_table_is_named(tables, cause):
    with pytest.raises(InputError, match=cause):
        systems.load(flow({"x0": 1, "x1": 1}, x0="x1", x1="-x0") | tables)
