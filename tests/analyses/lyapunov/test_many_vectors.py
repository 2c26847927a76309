"""Tangent vectors in legs, against theory and against those that one trajectory carries."""

import numpy as np
import pytest
from helpers import warnings_allowed
from scipy.linalg import expm

import chaoskit
from chaoskit.analyses.lyapunov import legs
from chaoskit.cells.planning import plan
from chaoskit.starts.starts import select

INDICATORS = ["ftle", "fli", "megno", "gali3"]


def lorenz96(size):
    def rates(t, y, forcing=8.0):
        return (np.roll(y, -1) - np.roll(y, 2)) * np.roll(y, 1) - y + forcing

    return chaoskit.System(rates, start=[8.01] + [8.0] * (size - 1))


@pytest.fixture
def both_ways(monkeypatch):
    def run(**options):
        together = chaoskit.lyapunov(**options)
        monkeypatch.setattr(legs, "_MOST_IN_ONE_TRAJECTORY", 0)
        return together, chaoskit.lyapunov(**options)

    return run


@pytest.mark.slow
def test_lorenz_96_has_its_published_spectrum():
    """λ₁ = 1.691 and a dimension of 27.0, by RK4 over 10,000 time units. The sum is the trace."""
    ds = chaoskit.lyapunov(system=lorenz96(40), transient=10, t_max=200)
    exponents = ds.exponents.values
    assert exponents.sum() == pytest.approx(-40, abs=1e-4)
    assert exponents[0] == pytest.approx(1.691, abs=0.2)
    assert exponents[11] > 0 > exponents[15]
    assert ds.attrs["kaplan_yorke_dimension"] == pytest.approx(27, abs=0.7)
    assert ds.attrs["verdict"] == "chaotic"
    assert ds.history.values[-1] == pytest.approx(exponents)


@pytest.mark.slow
@warnings_allowed
def test_a_large_linear_system_has_its_eigenvectors_and_singular_values():
    size = 11
    eigenvectors = np.eye(size) + np.diag(np.full(size - 1, 0.5), 1)
    rates = -np.arange(size, dtype=float)
    matrix = eigenvectors @ np.diag(rates) @ np.linalg.inv(eigenvectors)
    system = chaoskit.System(lambda t, y: matrix @ y, start=[1.0] * size)

    ds = chaoskit.lyapunov(system=system, transient=25, t_max=5, covariant=True)
    assert ds.exponents.values == pytest.approx(rates, abs=1e-4)
    truth = eigenvectors.T / np.linalg.norm(eigenvectors, axis=0)[:, None]
    assert np.abs(np.abs(ds.covariant_vectors.values) - truth).max() < 1e-5

    ds = chaoskit.lyapunov(system=system, x="y0=1,2", t_max=2, indicator="ftle")
    assert ds.ftle.values == pytest.approx(
        np.log(np.linalg.norm(expm(2 * matrix), 2)) / 2, abs=1e-6
    )


@pytest.mark.slow
@warnings_allowed
@pytest.mark.parametrize(
    "options",
    [
        {"t_max": 2},
        {"t_max": 1.5, "transient": 0.5, "dt": 0.01},
        {"t_max": 0.3, "precision": "float32", "dt": 0.01},
        {"t_max": 1, "precision": "double-double", "tol": 1e-13},
        {"system": "walker", "t_max": 5, "count": 3, "x": "theta1=0.17:0.19"},
    ],
    ids=str,
)
def test_a_map_is_the_same_either_way(both_ways, options):
    together, in_legs = both_ways(**{"grid": 5, "count": 4, "indicator": INDICATORS} | options)
    assert (together.status == in_legs.status).all() and together.exponent.notnull().any()
    for name in ("exponent", "exponent_2", "exponent_3", *INDICATORS):
        np.testing.assert_allclose(in_legs[name], together[name], rtol=1e-4, atol=1e-5)


@pytest.mark.slow
@warnings_allowed
def test_a_driven_discrete_map_is_the_same_either_way(both_ways):
    def ring(t, y):
        return [0.9, 0.4, 0.15] * y + 0.05 * np.sin(np.roll(y, 1) + 0.1 * t)

    system = chaoskit.System.from_map(ring, start=[0.1, 0.2, 0.3])
    together, in_legs = both_ways(system=system, transient=40, t_max=30, covariant=True)
    for name in ("exponents", "trajectory", "covariant_angles"):
        np.testing.assert_allclose(in_legs[name], together[name], atol=1e-9)


@pytest.mark.slow
def test_a_cell_does_not_depend_on_its_company():
    analysis = plan("lyapunov", system=lorenz96(12), x="y0=7:9", grid=6, t_max=3, count=12)
    values = analysis.starts.values()
    whole, alone = analysis.solve(values), analysis.solve(select(values, [4]))
    assert all(whole[name][4] == alone[name][0] for name in whole)
    assert sum(whole[name] for name in whole if name != "status") == pytest.approx(-12, abs=1e-5)


@pytest.mark.slow
def test_what_would_take_too_long_is_refused_at_once():
    system = lorenz96(300)
    with pytest.raises(chaoskit.InputError, match="at most 218 tangent vectors"):
        chaoskit.lyapunov(system=system)
    with pytest.raises(chaoskit.InputError, match="an orbit can have 100"):
        chaoskit.orbit(system=system)


@pytest.mark.slow
@warnings_allowed
def test_the_directions_that_a_delay_line_forgets_have_no_exponent():
    def delayed(t, y):
        return [1 - 1.4 * y[0] ** 2 + 0.3 * y[1], *y[:-1]]

    system = chaoskit.System.from_map(delayed, start=[0.1] * 11)
    exponents = chaoskit.lyapunov(system=system, t_max=1000).exponents.values
    assert exponents[:2].sum() == pytest.approx(np.log(0.3), abs=0.03)  # as in Hénon's map
    assert np.isneginf(exponents[2:]).all()


@pytest.mark.slow
def test_links_that_have_hardly_moved_yet_share_the_others_unit():
    analysis = plan("lyapunov", system="chain:8", t_max=1)
    assert analysis._scales.spans.min() < 1e-6 and set(analysis._scales.weights) == {1}
