"""A system's scales are those of its bounded motion."""

import numpy as np
import pytest
from helpers import flow

from chaoskit.cells.scales import Scales
from chaoskit.engine.devices import CPU
from chaoskit.systems import load


def starts(system, **states):
    """As arrays of one length, with the system's own parameters."""
    values = {**system.defaults, **states}
    return dict(zip(values, np.broadcast_arrays(*map(np.float64, values.values())), strict=True))


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_a_harmonic_oscillators_scales_are_its_amplitudes(unit):
    system = load(flow({"x": unit, "v": 0}, x="v", v="-9*x"))
    values = starts(system, x=[unit])
    for scales in (Scales.of(system, values), Scales.long_term(system, values, CPU)):
        np.testing.assert_allclose(scales.sizes, [unit, 3 * unit], rtol=0.01)
        np.testing.assert_allclose(scales.spans, [2 * unit, 6 * unit], rtol=0.01)


@pytest.mark.parametrize(
    "definition",
    [
        flow({"x": 0}, x="x^3 - x"),  # blows up
        flow({"x": 0}, x="x*tanh(x^2 - 1)"),  # grows exponentially
        {"start": {"x": 0}, "next": {"x": "x^2"}},
    ],
)
def test_runs_that_escape_do_not_count_even_if_most_do(definition):
    system = load(definition)
    scales = Scales.of(system, starts(system, x=[0.5, 2, 3, 4, 5]), horizon=100)
    np.testing.assert_allclose([scales.sizes[0], scales.spans[0]], 0.5)


def test_growth_that_ends_is_no_escape():
    system = load(flow({"x": 0}, x="x*(1 - x)"))
    assert Scales.of(system, starts(system, x=[1e-9]), horizon=100).sizes == pytest.approx(1)


def test_where_all_escape_the_starts_set_the_scale():
    system = load({"start": {"x": 0}, "next": {"x": "x^2"}})
    assert Scales.of(system, starts(system, x=[2, 3, 4])).spans == 4
