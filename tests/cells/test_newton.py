"""The damped step, against least squares."""

import numpy as np
import pytest

from chaoskit.cells.roots.newton import damped_step


@pytest.mark.parametrize("size", [3, 20])
@pytest.mark.parametrize("damping", [0, 0.1])
def test_a_step_is_the_shortest_that_fits_best(size, damping):
    rng = np.random.default_rng(size)
    matrices = rng.normal(size=(5, size + 1, size))
    matrices[1, :, -1] = 0
    matrices[2, :, -1] = matrices[2, :, 0]
    matrices[3, :, -1] = matrices[3, :, 0] + 1e-5 * matrices[3, :, -1]
    matrices[4] = 0
    misses = rng.normal(size=(5, size + 1))
    steps = damped_step(matrices, misses, np.full(5, damping), 1e-8)
    for matrix, miss, step in zip(matrices, misses, steps, strict=True):
        damped = np.vstack([matrix, damping * np.eye(size)])
        expected = np.linalg.lstsq(damped, np.append(miss, np.zeros(size)), rcond=1e-10)[0]
        np.testing.assert_allclose(step, expected, rtol=1e-6, atol=1e-9)
