"""Many states as an image against time."""

import numpy as np
import pytest

import chaoskit
from chaoskit.analyses.simulate.spacetime import rows_of


def images(figure):
    return [image.get_array() for ax in figure.axes for image in ax.images]


@pytest.mark.slow
def test_many_angles_are_drawn_as_one_image_of_their_phases(rough_figures):
    rotors = {"equations": {"a[i in 1..8]": "i"}, "start": {"a[1..8]": 0}, "angles": ["a[1..8]"]}
    ds = chaoskit.simulate(system=rotors, t_max=2)
    (image,) = images(chaoskit.plot(ds))
    phases = np.angle(np.exp(1j * np.outer(range(1, 9), ds.time)))
    np.testing.assert_allclose(image, phases, atol=1e-9)


@pytest.mark.slow
def test_few_states_have_the_image_only_when_asked(rough_figures):
    ds = chaoskit.simulate(system="lorenz", t_max=1)
    assert not images(chaoskit.plot(ds))
    (image,) = images(chaoskit.plot(ds, view="spacetime"))
    np.testing.assert_array_equal(image, [ds.x[0], ds.y[0], ds.z[0]])


@pytest.mark.parametrize(
    ("states", "rows"),
    [
        ("u1 v1 u2 v2 u3 v3 w", "u1 u2 u3"),
        ("x1 x2 x3 x1_dot x2_dot x3_dot", "x1 x2 x3"),
        ("x1 y1 x2 y2", "x1 y1 x2 y2"),
    ],
)
def test_the_rows_are_one_family(states, rows):
    assert rows_of(states.split()) == rows.split()
