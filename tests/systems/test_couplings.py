"""Sums over pairs of phases keep their values, and lose their square of sines."""

import numpy as np
import pytest

import chaoskit
from chaoskit import systems
from chaoskit.trace.evaluation import evaluate
from chaoskit.trace.graph import walk

N = 14
RNG = np.random.default_rng(0)
WEIGHTS = RNG.normal(size=(N, N))
COUPLINGS = {
    "Kuramoto": lambda t, y, k=2.0: k * np.sin(y - y[:, None]).mean(axis=1),
    "the other way": lambda t, y, k=2.0: 1 - (k * np.sin(y[:, None] - y) / N).sum(axis=1),
    "a lag": lambda t, y, k=0.3: np.sin(y - y[:, None] - k).sum(axis=1),
    "a network": lambda t, y, k=0.3: (WEIGHTS * np.sin(y[:, None] + k * t - y)).sum(axis=1),
    "cosines": lambda t, y, k=0.3: (np.cos(y[:, None] - y + k) * y).sum(axis=1),
    "both": lambda t, y, k=0.3: [sum(np.sin(x - z) - k * np.cos(z - x) for x in y) for z in y],
}


def rates_and_sines(function):
    """The traced rates at a random point, the function's own, and how many sines it takes."""
    state = np.random.default_rng(1).uniform(-9, 9, N)
    system = systems.load(chaoskit.System(function, state))
    rates = list(system.rhs.values())
    values = evaluate(rates, {**system.defaults, "t": 0.7})
    sines = sum(part.op in ("sin", "cos") for part in walk(rates))
    return [values[rate] for rate in rates], function(0.7, state), sines


@pytest.mark.parametrize("name", COUPLINGS)
def test_a_coupling_needs_only_each_states_own_sines(name):
    ours, truth, sines = rates_and_sines(COUPLINGS[name])
    np.testing.assert_allclose(ours, truth, atol=1e-12)
    assert sines <= 4 * N + 2


@pytest.mark.parametrize(
    "function",
    [
        lambda t, y: np.sin(y + y[:, None]).sum(axis=1),
        lambda t, y: np.sin(y - y[:, None] + WEIGHTS).sum(axis=1),
        lambda t, y: (np.sin(y - y[:, None]) ** 2 / (2 + np.cos(y - y[:, None]))).sum(axis=1),
        lambda t, y: np.sin(y - np.roll(y, 1)).sum() * y,
    ],
)
def test_other_sums_keep_their_values(function):
    ours, truth, _ = rates_and_sines(function)
    np.testing.assert_allclose(ours, truth, atol=1e-12)


def test_all_to_all_coupling_grows_linearly():
    def operations(size):
        rate = f"sum(sin(x[j] - x[i]) for j in 1..{size})"
        tables = {"equations": {f"x[i in 1..{size}]": rate}, "start": {f"x[1..{size}]": 0}}
        return sum(1 for _ in walk(systems.load(tables).rhs.values()))

    assert operations(39) <= 3.1 * operations(13)
