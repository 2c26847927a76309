"""Taylor's series, against closed forms and scipy."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from chaoskit import InputError
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Solver
from chaoskit.model import TIME, System
from chaoskit.trace.expr import cos, exp, sin, symbols, where

X, V = symbols("x v")
TAYLOR = Integrator("taylor", tol=1e-10, max_steps=2000)


def test_every_operation_has_its_series():
    def slope(t, y, sin=math.sin, cos=math.cos):
        x, v = y
        return v + sin(x * v), cos(2 * t) * t / 3 - x**3 - v / (2 + x * x) + cos(t * t)

    system = System(
        "all", dict(zip("xv", slope(TIME, (X, V), sin, cos), strict=True)), {"x": 1, "v": 0}
    )
    truth = solve_ivp(slope, (0, 4), (1, 0), "DOP853", rtol=1e-13, atol=1e-14).y[:, -1]
    solution = Solver(system, [], TAYLOR).solve({}, 4.0)
    assert solution.state[:, 0] == pytest.approx(truth, abs=1e-9)
    assert solution.steps[0] < 60


def test_a_switch_is_located_and_a_stiff_spell_is_handed_over():
    rate = where(TIME < 1, -X, 1e6 * (cos(TIME) - X) - sin(TIME))
    solver = Solver(System("relaxing", {"x": rate}, {"x": 1}), [], TAYLOR)
    assert solver.solve({}, 0.9)["x"] == pytest.approx(math.exp(-0.9), rel=1e-10)
    assert not solver.partner.has_taken_over
    assert solver.solve({}, 3.0)["x"] == pytest.approx(np.cos(3), rel=1e-8)
    assert solver.partner.has_taken_over


def test_other_functions_are_refused():
    with pytest.raises(
        InputError, match=r"sums, products, quotients, sines and cosines.* need exp:"
    ):
        Solver(System("growing", {"x": exp(-X)}, {"x": 0}), [], TAYLOR)
