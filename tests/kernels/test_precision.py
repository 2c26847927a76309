"""float32: quick, and honest about what that costs."""

import numpy as np
import pytest
from helpers import python, share_within, warnings_allowed

import chaoskit
from chaoskit import ChaoskitWarning, InputError
from chaoskit.kernels.jit import aligned_zeros, compile_kernel
from chaoskit.kernels.precision import FLOAT32
from chaoskit.trace.expr import apply, symbol

RNG = np.random.default_rng(0)
WIDE = np.exp(RNG.uniform(-85, 85, 4096))


@pytest.mark.parametrize(
    ("name", "truth", "x", "relative", "absolute"),
    [
        ("sin", np.sin, RNG.uniform(-3000, 3000, 4096), 0, 3e-7),
        ("cos", np.cos, RNG.uniform(-3000, 3000, 4096), 0, 3e-7),
        ("tan", np.tan, RNG.uniform(-9, 9, 4096), 5e-7, 0),
        ("exp", np.exp, RNG.uniform(-87, 88, 4096), 3e-7, 0),
        ("log", np.log, WIDE, 3e-7, 0),
        ("tanh", np.tanh, np.log(WIDE) ** 3 / 1e4, 5e-7, 0),
        ("atan2", lambda x: np.arctan2(x, -0.5), np.log(WIDE) / 30, 3e-7, 0),
    ],
)
def test_the_functions_are_right_to_a_few_digits_in_the_last_place(
    name, truth, x, relative, absolute
):
    value = apply(name, symbol("x"), *[-0.5] * (name == "atan2"))
    blocks = aligned_zeros(256, 2, 16, precision=FLOAT32)
    blocks[:, 0] = x.reshape(-1, 16)
    compile_kernel({symbol("x"): 0}, {1: value}, 16, precision=FLOAT32).sweep(blocks)
    np.testing.assert_allclose(blocks[:, 1], truth(blocks[:, 0].astype(float)), relative, absolute)


@pytest.mark.slow
def test_converged_fraction_reports_its_cost():
    with pytest.warns(ChaoskitWarning, match="With --tol 1e-9 --precision float64"):
        ds = chaoskit.fliptime(grid=40, precision="float32", t_max=9.7)
    truth, moving = chaoskit.fliptime(grid=40, tol=1e-13, t_max=9.7).flip_time, ds.status != 3
    right = share_within(ds.flip_time.values[moving], truth.values[moving], 1e-3)
    assert 0.9 < right < 0.99
    assert ds.attrs["converged_fraction"] == pytest.approx(right, abs=0.01)
    assert "--precision float32" in ds.attrs["command"]


@pytest.mark.slow
@warnings_allowed
def test_fixed_steps_and_exponents_agree_with_float64_for_a_while():
    for command, array, options in (
        ("fliptime", "flip_time", {"dt": 0.02}),
        ("lyapunov", "exponent", {"transient": 0.3}),
    ):
        single, double = (
            getattr(chaoskit, command)(grid=16, t_max=2.5, precision=each, **options)[array]
            for each in ("float32", "float64")
        )
        assert share_within(single.values, double.values, 0.01) > 0.98


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"x": "theta1=2:2.00001", "grid": 100}, "float32 cannot resolve"),
        ({"x": "energy=0:1e-6", "set": {"theta1": 0, "theta2": 0}}, "float32 cannot resolve"),
        ({"starts": {"m1": [1, 1e-50]}}, "out of the range"),
        ({"tol": 1e-9}, "no less than 1e-7"),
        ({"integrator": "gauss"}, "too coarse"),
        ({"dt": 1e-6}, "lower --t-max"),
        ({"set": {"l1": 1e-30}}, "out of the range"),
    ],
)
def test_what_it_cannot_hold_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        chaoskit.fliptime(precision="float32", **options)


@pytest.mark.slow
def test_a_cpu_without_fused_multiply_add_gives_the_same_map():
    script = (
        "import chaoskit, numpy\n"
        "maps = [chaoskit.fliptime(grid=12, t_max=3, precision=p) for p in (None, 'float32')]\n"
        "numpy.save('maps.npy', [ds.flip_time for ds in maps])"
    )
    run = python("-c", script, NUMBA_CPU_NAME="generic")
    assert run.returncode == 0, run.stderr
    truth = chaoskit.fliptime(grid=12, t_max=3).flip_time.values
    for generic, tolerance in zip(np.load("maps.npy"), (1e-9, 1e-3), strict=True):
        assert generic == pytest.approx(truth, abs=tolerance)
