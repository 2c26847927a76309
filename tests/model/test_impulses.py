"""A jump in a Lagrangian refracts or reflects, by the laws of conservation."""

import math

import numpy as np
import pytest
from helpers import last

import chaoskit


def free(potential, **start):
    return {
        "lagrangian": f"(x_dot^2 + y_dot^2)/2 - {potential}",
        "start": {"x": -1, "y": 0} | start,
    }


@pytest.mark.parametrize(
    "step", ["h*(x > 0)", "where(x <= 0, 0, h)", "h*heaviside(x)", "h*floor(x/50)"]
)
@pytest.mark.parametrize(("height", "speed"), [(0.32, 0.6), (-1.5, 2), (2, -1)])
def test_a_step_obeys_snells_law(step, height, speed):
    system = free(step, x_dot=1, y_dot=2) | {"parameters": {"h": height}}
    ds = chaoskit.simulate(system=system, t_max=3)
    assert last(ds) == pytest.approx([2 * speed, 6, speed, 2], abs=1e-9)
    assert ds.attrs["max_energy_drift"] < 1e-9
    assert ds.attrs["trusted_until"] == 3


def test_a_mass_that_jumps_keeps_its_momentum():
    system = {"lagrangian": "where(t > 1, 4, 1)*x_dot^2/2", "start": {"x": 0, "x_dot": 1}}
    assert last(chaoskit.simulate(system=system, t_max=3)) == pytest.approx([1.5, 0.25])


def test_a_moving_wall_gives_twice_its_speed():
    ds = chaoskit.simulate(system=free("100*(x > -t)", x_dot=1), t_max=1)
    assert last(ds) == pytest.approx([-2, 0, -3, 0], abs=1e-9)


@pytest.mark.slow
def test_a_lagrangian_in_pieces_that_meet_gives_no_impulse():
    ds = chaoskit.simulate(system=free("where(x > 0, 2*x^2, 0)", x_dot=1), t_max=3)
    assert last(ds) == pytest.approx([math.pi / 2 - 2, 0, -1, 0], abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("height", [0.2, 5])
def test_tangent_vectors_and_twins_cross_a_round_step_alike(height):
    system = free(f"{height}*(x^2 + y^2 < 0.25)", y=0.2, x_dot=1)
    ds = chaoskit.lyapunov(system=system, x=("y", [0.2, 0.3]), t_max=3)
    start, vector = np.array([-1, 0.2, 1, 0]), np.array(ds.attrs["start_vector"])

    def end(state):
        values = dict(zip(ds.attrs["system"]["states"], state, strict=True))
        return np.array(last(chaoskit.simulate(system=system, set=values, t_max=3)))

    stretch = np.linalg.norm(end(start + 1e-6 * vector) - end(start - 1e-6 * vector)) / 2e-6
    assert float(ds.exponent[0]) == pytest.approx(math.log(stretch) / 3, abs=1e-5)
    twins = chaoskit.diverge(system=system, perturb="y", t_max=3)
    apart = np.linalg.norm(end(np.add(start, [0, 1e-6, 0, 0])) - end(start))
    assert float(twins.phase_distance[0, -1]) == pytest.approx(apart, rel=1e-3)
