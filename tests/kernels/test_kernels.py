import math
import re
from dataclasses import replace

import mpmath
import numpy as np
import pytest
from helpers import ROOT, TIGHT, python

from chaoskit import systems
from chaoskit.engine.solver import Solver
from chaoskit.kernels import jit
from chaoskit.kernels.batch import BatchFunction
from chaoskit.kernels.precision import PRECISIONS
from chaoskit.kernels.target import target
from chaoskit.systems.expressions import parse
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import apply, cos, log, on_circle, sin, symbol, wrap_angles

X = symbol("x")


@pytest.mark.parametrize("largest", [1e-8, 2, 100, 1e5, 1e8])
def test_sine_and_cosine(largest):
    x = np.random.default_rng(1).uniform(-largest, largest, 500)
    x[:20] = np.round(x[:20] / (np.pi / 2)) * (np.pi / 2)
    results = BatchFunction([sin(X), cos(X)])({"x": x})
    with mpmath.workdps(40):
        for function, values in zip((mpmath.sin, mpmath.cos), results, strict=True):
            errors = [abs(function(mpmath.mpf(a)) - b) for a, b in zip(x, values, strict=True)]
            assert max(errors) < 5e-16


def test_logarithm():
    rng = np.random.default_rng(4)
    x = np.concatenate([2 ** rng.uniform(-1074, 1024, 500), 1 + rng.uniform(-1, 1, 500) ** 9])
    results = BatchFunction([log(X)])({"x": x})[0]
    with mpmath.workdps(40):
        for a, b in zip(x, results, strict=True):
            assert abs(mpmath.log(mpmath.mpf(a)) - b) <= 5e-16 * abs(b)
    special = BatchFunction([log(X)])({"x": [0, -0.0, np.inf, -1, np.nan]})[0]
    np.testing.assert_array_equal(special, [-np.inf, -np.inf, np.inf, np.nan, np.nan])


def spread(rng, low, high):
    """Magnitudes evenly in their logarithm, with both signs."""
    return rng.choice([-1, 1], 400) * 10 ** rng.uniform(low, high, 400)


@pytest.mark.parametrize(
    ("name", "exact", "ranges", "bound"),
    [
        ("tan", mpmath.tan, [(-300, 8)], 1e-15),
        ("tan", mpmath.tan, [(0.19611, 0.19612)], 1e-15),  # next to the pole
        ("exp", mpmath.exp, [(-20, 2.85)], 3e-16),
        ("exp", mpmath.exp, [(0, 2.85)], 3e-16),
        ("tanh", mpmath.tanh, [(-300, 3)], 6e-16),
        ("tanh", mpmath.tanh, [(-2, 1.5)], 6e-16),
        ("atan2", mpmath.atan2, [(-150, 150), (-150, 150)], 6e-16),
        ("atan2", mpmath.atan2, [(-1, 1), (-1, 1)], 6e-16),
    ],
)
def test_relative_error_over_the_whole_range(name, exact, ranges, bound):
    rng = np.random.default_rng(7)
    points = {key: spread(rng, *span) for key, span in zip("xy", ranges, strict=False)}
    results = BatchFunction([apply(name, *map(symbol, points))])(points)[0]
    with mpmath.workdps(40):
        truth = [exact(*map(mpmath.mpf, point)) for point in zip(*points.values(), strict=True)]
        assert max(abs(ours / true - 1) for ours, true in zip(results, truth, strict=True)) < bound


@pytest.mark.parametrize(
    ("name", "largest"), [("sinh", 2.8), ("cosh", 2.8), ("asin", 0), ("acos", 0), ("atan", 100)]
)
def test_the_functions_that_are_made_of_others(name, largest):
    x = spread(np.random.default_rng(9), -12, largest)
    x[:200] = np.sign(x[:200]) * (1 - np.minimum(abs(x[:200]), 0.9))
    formula, exact = parse(f"{name}(x)", {"x": X}, "f"), getattr(mpmath, name)
    values, slopes = BatchFunction([formula, partial(formula, X)])({"x": x})
    with mpmath.workdps(40):
        assert (
            max(abs(y / exact(mpmath.mpf(a)) - 1) for a, y in zip(x, values, strict=True)) < 1e-15
        )
        inner = np.flatnonzero(abs(x) < 0.9)[:40]
        truth = [float(mpmath.diff(exact, a)) for a in x[inner]]
    assert slopes[inner] == pytest.approx(truth, abs=1e-14)


def test_powers():
    rng = np.random.default_rng(8)
    x, y = abs(spread(rng, -30, 30)), rng.uniform(-9, 9, 400)
    error = BatchFunction([X ** symbol("y")])({"x": x, "y": y})[0] / x**y - 1
    assert (abs(error) < 5e-16 * (1 + abs(y * np.log(x)))).all()
    for known in (-3, -1.5, 0, 0.5, 2, 7):
        assert BatchFunction([X**known, X])({"x": x})[0] == pytest.approx(
            x**known, rel=2e-15, abs=0
        )


@pytest.mark.parametrize(
    ("formula", "exact"),
    [
        ("exp(x) + 0*y", lambda x, y: np.exp(x)),
        ("tanh(x)", lambda x, y: np.tanh(x)),
        ("sqrt(x)", lambda x, y: np.sqrt(x)),
        ("atan2(x, y)", np.arctan2),
        ("x^y", np.power),
        ("min(x, y)", np.minimum),
        ("max(x, y)", np.maximum),
    ],
)
def test_special_values(formula, exact):
    values = np.array([0, 1, -1, 2, -2, 3, 0.5, 720, -740, -800, np.inf, np.nan])
    x, y = np.meshgrid(values, values)
    result = BatchFunction([parse(formula, {"x": X, "y": symbol("y")}, "f"), symbol("y")])(
        {"x": x, "y": y}
    )[0]
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(result, exact(x, y), rtol=2e-13, atol=1e-323)


def test_angles_on_the_circle():
    x = np.random.default_rng(5).uniform(-100, 100, 100)
    assert BatchFunction([on_circle(X)])({"x": x})[0] == pytest.approx(np.angle(np.exp(1j * x)))


def test_only_finite_angles_are_wrapped():
    values = np.random.default_rng(0).uniform(-100, 100, (50, 2))
    wrapped = wrap_angles(values, [True, False])
    assert wrapped[:, 0] == pytest.approx(np.angle(np.exp(1j * values[:, 0])))
    np.testing.assert_array_equal(wrapped[:, 1], values[:, 1])
    np.testing.assert_array_equal(wrap_angles([np.inf, np.nan]), [np.inf, np.nan])


def test_sine_of_what_float64_cannot_place_on_the_circle_is_nan():
    assert np.isnan(BatchFunction([sin(X), cos(X)])({"x": [1e15, -1e300, np.inf, np.nan]})).all()


@pytest.mark.slow
def test_results_are_right_on_a_cpu_without_fused_multiply_add():
    chosen = "test_sine_and_cosine or test_grazing or test_classic_map or test_relative_error"
    chosen += " or test_the_functions_are_right"  # in float32
    names = "kernels/test_kernels", "kernels/test_precision", "analyses/fliptime/test_fliptime"
    files = [ROOT / "tests" / f"{name}.py" for name in names]
    command = "-m", "pytest", "-q", "-n0", "-p", "no:cacheprovider", "-k", chosen
    run = python(*command, *files, NUMBA_CPU_NAME="generic")
    assert run.returncode == 0, run.stdout
    assert "22 passed" in run.stdout


def test_batches_broadcast():
    function = BatchFunction([X * symbol("y"), X])
    x, y = np.arange(5000.0)[:, None], np.array([1.0, -2, 3])
    assert np.array_equal(function({"x": x, "y": y}), np.broadcast_arrays(x * y, x))
    assert function({"x": 2, "y": 3}).tolist() == [6, 2]
    assert function({"x": [], "y": 3}).shape == (2, 0)


@pytest.mark.slow
@pytest.mark.parametrize("precision", PRECISIONS.values(), ids=PRECISIONS)
def test_the_step_is_vector_code_in_the_widest_registers(precision):
    solver = Solver(systems.load("double"), [], replace(TIGHT, precision=precision))
    code = solver.cpu.kernels(solver.cpu.width_for(1000, precision), precision.word)[0].assembly()
    x86, arm = (
        r"v?(?:add|sub|mul|div|fn?m(?:add|sub)\d+)[ps][sd]",
        "f(?:m?add|m?sub|mul|div|ml[as])",
    )
    widest = {8: "zmm", 4: "ymm", 2: r"p[sd]\t|\.2d|\.4s"}[target().register_lanes]
    instructions = re.findall(rf"\t(?:{x86}|{arm})[\t.].*", code)
    assert len(instructions) > 500
    assert not [line for line in instructions if not re.search(widest, line)]


@pytest.mark.slow
def test_a_draft_kernel_gives_the_bits_of_the_optimised_one(monkeypatch):
    def run():
        jit._compile.cache_clear()
        solver = Solver(systems.load("triple"), [], TIGHT)
        return solver.solve({"theta1": np.linspace(1, 3, 20)}, 5).state

    monkeypatch.setattr(jit, "_WORTH_A_DRAFT", math.inf)
    optimised = run()
    monkeypatch.setattr(jit, "_WORTH_A_DRAFT", 0)
    for use in (lambda *_: None, lambda self, _, real=jit.Kernel.was_used: real(self, 1e9)):
        monkeypatch.setattr(jit.Kernel, "was_used", use)
        assert np.array_equal(run(), optimised)
    jit._compile.cache_clear()
