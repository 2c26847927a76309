"""Sweeps in which each value starts where the last one ended."""

import numpy as np
import pytest
from helpers import flow
from matplotlib.colors import to_rgb

import chaoskit
from chaoskit import InputError
from chaoskit.drawing.style import BLUE, RED

pytestmark = pytest.mark.slow

DUFFING = {"system": "duffing", "set": {"alpha": 1, "beta": 0.04, "delta": 0.1, "gamma": 1}}
# x at whole periods, for 16 values of omega from 1 to 1.8. By RK4, after 300 periods at each.
BELOW = [3.141606, 3.381010, 3.583287, 3.731978, 3.809850]
UPPER = [3.797397, 3.670141, 3.392974, 2.905053, 2.060379]
LOWER = [-1.814069, -1.388612, -1.147150, -0.979401, -0.853345]
ABOVE = [-0.754293, -0.674106, -0.607761, -0.551936, -0.504320, -0.463248]


def with_parameter(start, **equations):
    return flow(start, **equations) | {"parameters": {"m": 0}}


@pytest.fixture(scope="module")
def hysteresis():
    return chaoskit.bifurcation(
        **DUFFING, x="omega=1:1.8", grid=16, carry="both", t_max=20, lyapunov=True
    )


@pytest.mark.parametrize("method", [{}, {"dt": 0.02}])
def test_duffing_keeps_to_its_branch_until_that_ends(method, hysteresis):
    ds = hysteresis
    if method:
        ds = chaoskit.bifurcation(
            **DUFFING, x="omega=1:1.8", grid=16, carry="both", t_max=20, **method
        )
    assert ds.x.dims == ("sweep", "omega", "crossing")
    assert ds.sweep.values.tolist() == ["up", "down"]
    expected = [BELOW + UPPER + ABOVE, BELOW + LOWER + ABOVE]
    np.testing.assert_allclose(ds.x[..., 0], expected, atol=1e-4)
    assert ds.attrs["members"] == 32


def test_the_figure_has_a_colour_for_each_way(hysteresis, rough_figures):
    ax = chaoskit.plot(hysteresis, view="x").axes[0]
    picture = ax.images[0].get_array()
    for colour, level in [(BLUE, UPPER[2]), (RED, LOWER[2])]:
        rows = np.flatnonzero(np.isclose(picture[:, 7], to_rgb(colour)).all(axis=1))
        assert np.interp(rows.mean(), [0, len(picture)], ax.get_ylim()) == pytest.approx(
            level, 0.02
        )
    assert hysteresis.exponent.dims == ("sweep", "omega")
    assert chaoskit.plot(hysteresis.sel(sweep="down")).axes[0].images


def test_the_phase_is_kept_from_a_later_start():
    """x is the sine of the drive's phase, for as long as no phase is skipped."""
    system = with_parameter({"x": np.sin(0.7)}, x="m*cos(m*t)")
    ds = chaoskit.bifurcation(
        system=system, set={"t": 0.7}, x="m=1,2,3", carry="up", transient=0, t_max=10
    )
    np.testing.assert_allclose(ds.x[0, :, 0], np.sin(0.7 * ds.m), atol=1e-7)


@pytest.mark.parametrize("method", [{}, {"dt": 0.013}])
def test_the_phase_is_kept_while_the_frequency_changes(method):
    """Over whole periods the drive adds up to nothing, so any slip of its phase would stay."""
    system = with_parameter({"x": 0, "y": 0}, x="cos(m*t)", y="1")
    ds = chaoskit.bifurcation(
        system=system, x="m=1,2,3", carry="down", transient=0, t_max=10, **method
    ).sel(sweep="down")
    np.testing.assert_allclose(ds.x[:, 0], 0, atol=1e-7)
    np.testing.assert_allclose(ds.y[:, 0], [np.pi * (10 / 3 + 4), np.pi * 10 / 3, 0], atol=1e-7)


def test_no_kick_is_lost_or_repeated_between_two_values():
    kicks = [{"guard": "sin(m*t)", "direction": "up", "reset": {"n": "n + 1"}}]
    system = with_parameter({"n": 0}, n="0") | {"events": kicks}
    ds = chaoskit.bifurcation(system=system, x="m=1,2,3", carry="up", transient=0, t_max=10)
    assert ds.n.values[np.isfinite(ds.n)].tolist() == list(range(1, 12))


def test_rest_is_left_once_it_is_unstable():
    """A subcritical pitchfork: rest is stable below 0, and the outer branch above -1/4."""
    system = with_parameter({"x": 0.1}, x="m*x + x^3 - x^5")
    m = np.array([-2, -1, -0.2, -0.1, 0.1, 0.2])
    ds = chaoskit.bifurcation(system=system, x=("m", m), carry="both", period=1, t_max=2)
    outer = np.sqrt(0.5 + np.sqrt(np.maximum(0.25 + m, 0)))
    np.testing.assert_allclose(ds.x[..., 0], [outer * (m > 0), outer * (m > -0.25)], atol=1e-6)


@pytest.mark.parametrize("method", [{}, {"dt": 0.05}])
def test_hysteresis_between_states_of_rest_which_have_no_maxima(method):
    system = with_parameter({"x": 0.5}, x="m + x - x^3")
    m = [-0.6, -0.2, 0.2, 0.6]
    ds = chaoskit.bifurcation(system=system, x=("m", m), carry="both", t_max=20, **method)
    roots = [np.roots([-1, 0, 1, own]) for own in m]
    real = [own[own.imag == 0].real for own in roots]
    truth = [[own.min() for own in real], [own.max() for own in real]]
    np.testing.assert_allclose(ds.x[..., 0], truth, atol=1e-6)


def test_a_drift_is_not_taken_for_rest():
    with pytest.warns(chaoskit.ChaoskitWarning, match="nor come to rest: 1"):
        ds = chaoskit.bifurcation(system=with_parameter({"x": 2}, x="m"), x="m=0,0.01", t_max=20)
    np.testing.assert_array_equal(ds.x[:, 0], [2, np.nan])


def test_a_sweep_starts_afresh_after_an_escape():
    with pytest.warns(chaoskit.ChaoskitWarning):
        ds = chaoskit.bifurcation(system="logistic", x="r=2,2.5,5", carry="down", t_max=4)
    np.testing.assert_allclose(ds.x[0, :, 0], [0.5, 0.6, np.nan])


@pytest.mark.parametrize(
    ("system", "x", "reason"),
    [
        ("duffing", "x=0,1", "must sweep a parameter"),
        (with_parameter({"x": 0}, x="m*t - x"), "m=1,2", "finds no period"),
    ],
)
def test_what_cannot_be_carried_is_refused(system, x, reason):
    with pytest.raises(InputError, match=reason):
        chaoskit.bifurcation(system=system, x=x, carry="up")
