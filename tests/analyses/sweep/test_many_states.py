"""Systems with more states than a sweep takes formulas."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import chaoskit

N = 34
DECAY = {
    "equations": {f"x[i in 1..{N}]": "-k*i*x[i]"},
    "parameters": {"k": 0.1},
    "start": {f"x[1..{N}]": 1},
}


@pytest.mark.slow
def test_every_final_value_is_mapped_and_its_settings_run_again():
    ds = chaoskit.sweep(system=DECAY, x=("k", [0.01, 0.02]), t_max=1)
    finals = np.array([ds[f"final_x{i}"] for i in range(1, N + 1)])
    np.testing.assert_allclose(finals, np.exp(-np.outer(range(1, N + 1), ds.k)), rtol=1e-8)
    again = chaoskit.sweep(**ds.attrs["settings"])
    np.testing.assert_array_equal(again[f"final_x{N}"], finals[-1])


@pytest.mark.slow
def test_the_order_parameter_of_a_python_system():
    def kuramoto(t, y, coupling=1.0):
        return np.linspace(-1, 1, 4) + coupling * np.sin(y - y[:, None]).mean(axis=1)

    order = "hypot(mean(cos(y[j]) for j in 0..3), mean(sin(y[j]) for j in 0..3))"
    system = chaoskit.System(kuramoto, start=[0, 1, 2, 4])
    ds = chaoskit.sweep(system=system, x=("coupling", [0.5, 3]), observe={"r": order}, t_max=3)
    for coupling, r in zip(ds.coupling.values, ds.r.values, strict=True):
        end = solve_ivp(kuramoto, (0, 3), [0, 1, 2, 4], args=[coupling], rtol=1e-11, atol=1e-11).y
        assert r == pytest.approx(abs(np.exp(1j * end[:, -1]).mean()), abs=1e-7)
