"""The time at the start."""

import shlex

import numpy as np
import pytest
from helpers import flow, last
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit import InputError
from chaoskit.cli import app
from chaoskit.replay.subject import Subject
from chaoskit.trace.expr import symbol

slow = pytest.mark.slow

RAMP = flow({"x": 0}, x="2*t")  # x gains the difference of the squares of two times


def duffing(first, end, start=(1, 0)):
    def rates(t, state):
        x, v = state
        return v, 0.5 * np.cos(1.2 * t) - 0.3 * v + x - x**3

    return solve_ivp(rates, (first, end), start, "DOP853", rtol=1e-12, atol=1e-12).y[:, -1]


@slow
@pytest.mark.parametrize(("backward", "end"), [(False, 5.5), (True, -0.5)])
def test_a_run_and_its_replay_start_then(backward, end):
    ds = chaoskit.simulate(
        system="duffing", set={"t": 2.5, "gamma": 0.5}, t_max=3, backward=backward
    )
    assert ds.time[0] == 0
    np.testing.assert_allclose(last(ds), duffing(2.5, end), atol=1e-8)
    replayed = Subject.of(ds, None).motion({"x": symbol("x")}, 0.5).until(3)
    assert replayed["x"].item() == pytest.approx(last(ds)[0], abs=1e-8)


@slow
def test_it_can_be_swept_and_formulas_see_it():
    ds = chaoskit.sweep(
        system=RAMP, x="t=-1,0,3", t_max=2, observe=["x", "end: t"], until="late: t > 4"
    )
    np.testing.assert_allclose(ds.end, [1, 2, 4])
    np.testing.assert_allclose(ds.final_x, ds.end**2 - ds.t**2, atol=1e-9)
    assert ds.stop_time[-1] == pytest.approx(1)
    replayed = Subject.of(ds, None, {"t": 3}).motion({"x": symbol("x")}, 0.5).until(1)
    assert replayed["x"].item() == pytest.approx(7)


@slow
def test_the_stored_command_and_the_result_as_starts_repeat_it():
    ds = chaoskit.simulate(system=RAMP, x="t=1,2", t_max=1, out="first.zarr")
    np.testing.assert_allclose(ds.x[:, -1], 2 * ds.start_t + 1)
    command = shlex.split(ds.attrs["command"].replace("STORE", "first.zarr"))
    app.run([*command[1:], "--out", "again.zarr"], standalone_mode=False)
    np.testing.assert_array_equal(chaoskit.open("again.zarr").x, ds.x)
    np.testing.assert_array_equal(chaoskit.simulate(system=RAMP, starts=ds, t_max=1).x, ds.x)


@slow
def test_only_a_small_t_heads_a_column_of_times():
    ds = chaoskit.simulate(system=RAMP, starts={"t": [1, 2], "T": [7, 8]}, t_max=1)
    np.testing.assert_allclose(ds.x[:, -1], [3, 5])


@slow
def test_a_jump_in_a_mass_keeps_the_momentum_before_the_time_0():
    system = {"start": {"x": 0, "x_dot": 1}, "lagrangian": "where(t > -1, 2, 1)*x_dot^2/2"}
    ds = chaoskit.simulate(system=system, set={"t": -3}, t_max=4)
    np.testing.assert_allclose(last(ds), [3, 0.5])


@slow
def test_an_attractor_keeps_its_number_at_every_phase():
    """Two cycles, 1 apart. In half a period, the upper comes to where the lower one was."""
    system = flow({"x": 0}, x="4*(x - cos(t)/2) - 16*(x - cos(t)/2)^3 - sin(t)/2")
    ds = chaoskit.attractors(system=system, x="t=0,pi", y="x=-2,2")
    assert ds.attractor.values.tolist() == [[1, 1], [2, 2]]


@pytest.mark.parametrize(
    ("command", "options", "reason"),
    [
        ("simulate", {"set": {"t": 1}}, "do not depend on the time"),
        ("gait", {"set": {"t": 1}}, "do not depend on the time"),
        ("simulate", {"system": "henon", "x": "t=1,2"}, "discrete map"),
        ("simulate", {"system": "duffing", "set": {"T": 1}}, "Unknown"),
        ("simulate", {"system": "duffing", "set": {"t": "90deg"}}, "as an angle"),
        ("orbit", {"system": "duffing", "x": "t=0:1"}, "range of a parameter"),
    ],
)
def test_it_is_refused_where_it_has_no_meaning(command, options, reason):
    with pytest.raises(InputError, match=reason):
        getattr(chaoskit, command)(**options)
