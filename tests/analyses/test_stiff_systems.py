"""Analyses of stiff systems, and of motions that the stiff method takes over near rest."""

import math

import numpy as np
import pytest
from helpers import flow
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit import systems
from chaoskit.analyses.equilibria.portrait import Portrait
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Solver
from chaoskit.model import Crossing, Event
from chaoskit.trace.expr import symbol

pytestmark = pytest.mark.slow

MU = 1e4
RELAXING = flow({"x": 2, "v": 0}, x="v", v=f"{MU}*(1 - x^2)*v - x")
PERIOD = (3 - 2 * math.log(2)) * MU + 7.0143 / MU ** (1 / 3)  # Dorodnitsyn's


def test_an_elliptic_burster_wakes_after_each_quiet_phase():
    """FitzHugh and Rinzel's, with a fast follower. Rounding sets the delay, so counts vary."""
    equations = {"v": "v - v^3/3 - w + y + 0.3125", "w": "0.08*(0.7 + v - 0.8*w)"}
    equations |= {"y": "1e-4*(-0.775 - u - y)", "u": "1e5*(v - u)"}
    system = systems.load(flow({"v": -1, "w": -0.5, "y": -0.6, "u": -1}, **equations))
    spike = Event(Crossing(symbol("v") - 0.5, "up"), record=(symbol("v"),))
    end = Solver(system, [spike], Integrator("auto", tol=1e-9)).solve({}, 1e5)

    def slope(t, state):
        v, w, y = state
        return v - v**3 / 3 - w + y + 0.3125, 0.08 * (0.7 + v - 0.8 * w), 1e-4 * (-0.775 - v - y)

    explicit = solve_ivp(
        slope, (0, 1e5), (-1, -0.5, -0.6), rtol=1e-4, max_step=5, events=lambda t, y: y[0] - 0.5
    )
    assert end.counts[0, 0] == pytest.approx(len(explicit.t_events[0]) / 2, rel=0.15)


def test_a_spectrum_has_the_slow_exponents_and_names_the_fast_one(cli, tmp_path):
    """Lorenz's system, with x seen through a lag. Its exponents are 0.906, 0 and -14.572."""
    (tmp_path / "lag.toml").write_text(
        '[start]\nx = 1\ny = 1\nz = 1\nw = 1\n[equations]\nx = "10*(y - x)"\n'
        'y = "w*(28 - z) - y"\nz = "x*y - 8/3*z"\nw = "1e6*(x - w)"\n'
    )
    out = cli("lyapunov --system lag.toml --t-max 200 -o lag.zarr").out
    assert "exponent 4, roughly -1e+06" in out
    ds = chaoskit.open("lag.zarr")
    assert ds.exponents.values == pytest.approx([0.906, 0, -14.572], abs=0.2)
    assert ds.attrs["verdict"] == "chaotic"


def test_a_direction_that_only_the_stiff_method_could_follow_counts_as_dearer():
    system = flow({"x": 1, "y": 1, "z": 1}, x="-x/100", y="x - 1500*y", z="y - 1e7*z")
    ds = chaoskit.lyapunov(system=system)
    assert ds.exponents.values == pytest.approx([-0.01], rel=0.05)
    assert ds.attrs["fast_exponents"] == pytest.approx([-1500, -1e7])


def test_one_slow_direction_is_enough_for_a_verdict():
    ds = chaoskit.lyapunov(system=RELAXING, t_max=60 * PERIOD)
    assert ds.exponents.values == pytest.approx([0], abs=1e-5)
    assert (ds.attrs["verdict"], ds.attrs["kaplan_yorke_dimension"]) == ("regular", 1)


def test_a_relaxation_cycle_is_an_attractor_and_is_in_the_portrait():
    ds = chaoskit.attractors(system=RELAXING, x="x=-3:3", y="v=-3:3", grid=2)
    (cycle,) = ds.attrs["attractors"]
    assert cycle["period"] == pytest.approx(PERIOD, rel=1e-6)
    (drawn,) = Portrait(chaoskit.equilibria(system=RELAXING)).cycles
    assert np.abs(drawn).max(axis=0) == pytest.approx([2, 4 / 3 * MU], rel=0.01)


def test_the_check_of_basins_has_time_to_reach_its_smaller_traps():
    ringing = flow({"x": 1, "v": 0}, x="v", v="-x - 0.01*v")
    ds = chaoskit.attractors(system=ringing, x="x=-1:1", y="v=-1:1", grid=2, t_max=300)
    assert (ds.attractor == 1).all()
    assert ds.attrs["converged_fraction"] == 1
