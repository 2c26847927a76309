"""The functions and operators of formulas, against mpmath, numpy and Python."""

import math

import mpmath
import numpy as np
import pytest
from scipy import special

import chaoskit
from chaoskit import InputError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.kernels.jit import aligned_zeros, compile_kernel
from chaoskit.kernels.precision import FLOAT32, FLOAT64
from chaoskit.systems.expressions import parse, parse_as_written
from chaoskit.systems.functions import FUNCTIONS, RESERVED, counts
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import ON_NUMBERS, symbol
from chaoskit.trace.graph import substitute, walk
from chaoskit.trace.parity import EVEN, ODD, have_parity

X, Y = symbol("x"), symbol("y")
NAMES = {"x": X, "y": Y}
SWITCHES = {"less", "less_equal", "abs", "floor", "round"}
precisions = pytest.mark.parametrize("precision", [FLOAT64, FLOAT32], ids=lambda each: each.name)


def evaluated(outputs, x, precision=FLOAT64):
    """`x` as the precision holds it, and then each output."""
    blocks = aligned_zeros(math.ceil(len(x) / 8), 1 + len(outputs), 8, precision=precision)
    blocks[:, 0] = np.resize(x, (len(blocks), 8))
    compile_kernel({X: 0}, dict(enumerate(outputs, 1)), 8, precision=precision).sweep(blocks)
    return blocks.transpose(1, 0, 2).reshape(1 + len(outputs), -1)[:, : len(x)].astype(float)


def with_derivatives(text):
    value = parse(text, NAMES, "f")
    return [value, partial(value, X), partial(partial(value, X), X)]


# Each with the bounds of its argument.
SMOOTH = {
    "exp2": (lambda x: 2**x, -1000, 1023),
    "expm1": (mpmath.expm1, -1e300, 709),
    "log2": (lambda x: mpmath.log(x, 2), 0, 1e308),
    "log10": (mpmath.log10, 0, 1e308),
    "log1p": (mpmath.log1p, -1, 1e308),
    "asinh": (mpmath.asinh, -1e308, 1e308),
    "acosh": (mpmath.acosh, 1, 1e308),
    "atanh": (mpmath.atanh, -1, 1),
    "cbrt": (lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)), -1e308, 1e308),
    "erf": (mpmath.erf, -1e3, 1e3),
    "erfc": (mpmath.erfc, -1e3, 26),
    "sech": (mpmath.sech, -700, 700),
    "csch": (mpmath.csch, -700, 700),
    "coth": (mpmath.coth, -1e3, 1e3),
    "cot": (mpmath.cot, -1e8, 1e8),
    "sec": (mpmath.sec, -1, 1),
    "csc": (mpmath.csc, -3, 3),
    "sinc": (mpmath.sincpi, -0.6, 0.6),
    "sigmoid": (mpmath.sigmoid, -700, 1e5),
    "softplus": (lambda x: mpmath.log1p(mpmath.exp(x)), -700, 1e5),
}


@precisions
@pytest.mark.parametrize("name", SMOOTH)
def test_relative_error(name, precision):
    (exact, low, high), rng = SMOOTH[name], np.random.default_rng(0)
    largest = float(np.finfo(precision.name).max) / 8
    powers = rng.uniform(-1, 1, 300) * math.log10(largest), rng.uniform(-2, 3, 600)
    sizes = np.concatenate([*(10**each for each in powers), 1 + rng.uniform(-1, 1, 200) ** 5])
    x, values = evaluated(with_derivatives(f"{name}(x)")[:1], [*sizes, *-sizes], precision)
    inside = (low < x) & (x < high) & (abs(x) < (3000 if name == "cot" else np.inf))
    with mpmath.workdps(40):
        truth = np.array([float(exact(mpmath.mpf(a))) for a in x[inside]])
    held = (1 / largest < abs(truth)) & (abs(truth) < largest)
    assert held.sum() > 300
    assert values[inside][held] == pytest.approx(truth[held], rel=4.5 * precision.epsilon, abs=0)


@pytest.mark.parametrize("name", SMOOTH)
def test_derivatives(name):
    exact, low, high = SMOOTH[name]
    points = [a for a in (-7, -2.5, -0.8, -0.3, 0.01, 0.33, 0.9, 1.2, 6) if low < a < high]
    points += [0, 1e-9] if name in ("sinc", "asinh", "erf", "log1p", "expm1") else []
    _, *results = evaluated(with_derivatives(f"{name}(x)"), points)
    with mpmath.workdps(40):
        truth = [[float(mpmath.diff(exact, a, n)) for a in points] for n in range(3)]
    np.testing.assert_allclose(results, truth, rtol=1e-12, atol=1e-14)
    folded = [parse(f"{name}({a})", {}, "f").value for a in points]
    np.testing.assert_allclose(folded, truth[0], rtol=1e-14, atol=1e-20)


@pytest.mark.parametrize("name", SMOOTH)
def test_a_smooth_function_holds_no_switch(name):
    ops = {x.op for x in walk(with_derivatives(f"{name}(x)"))}
    assert ops <= {*ON_NUMBERS, "where", "symbol", "constant"} - SWITCHES


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_proven_parity_is_true(name):
    arguments = ", ".join(["x", "0.3*x", "2*x"][: counts(FUNCTIONS[name])[0]])
    graph = parse(f"{name}({arguments})", NAMES, "f")
    _, values = evaluated([graph], [0.4, 1.7, -0.4, -1.7])
    for parity in (ODD, EVEN):
        if have_parity(parity, [graph], [X]):
            np.testing.assert_array_equal(values[:2], parity * values[2:])


@pytest.mark.parametrize(
    ("text", "exact"),
    [
        *[(f"{n}(x)", getattr(np, n)) for n in ("floor", "ceil", "round", "trunc", "cbrt", "exp2")],
        *[(f"{n}(x)", getattr(np, n)) for n in ("expm1", "log1p", "log2", "log10")],
        *[(f"{n}(x)", getattr(np, n)) for n in ("arcsinh", "arccosh", "arctanh")],
        *[(f"{n}(x)", getattr(special, n)) for n in ("erf", "erfc", "expit")],
        ("heaviside(x)", lambda x: np.heaviside(x, 0.5)),
        ("heaviside(x, 0.3)", lambda x: np.heaviside(x, 0.3)),
        ("step(x)", lambda x: np.heaviside(x, 1)),
        ("frac(x)", lambda x: x % 1),
        ("mod(x, 0.75)", lambda x: x % 0.75),
        ("x % -2", lambda x: x % -2),
        ("fmod(x, 2)", lambda x: np.fmod(x, 2)),
        ("clip(x, -1, 2)", lambda x: np.clip(x, -1, 2)),
        ("max(x, -2*x, 1)", lambda x: np.max([x, -2 * x, np.ones_like(x)], axis=0)),
        ("hypot(x, 2*x, 0)", lambda x: np.hypot(x, 2 * x)),
        ("hypot(1e200*x, 1)", lambda x: np.hypot(1e200 * x, 1)),
        ("x != x", np.isnan),
    ],
)
def test_special_values(text, exact):
    points = [0, 0.5, 1, 1.5, 2.5, 3, 0.25, 1100, 2.0**40, np.inf, np.nan]
    x, values = evaluated([parse(text, NAMES, "f")], [*points, *np.negative(points)])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(values, exact(x), rtol=1e-15)


def test_the_slope_of_hypot():
    length = parse("hypot(x, y)", NAMES, "f")
    slopes = BatchFunction([partial(length, X), partial(length, Y)])({"x": [3, 0], "y": [-4, 0]})
    np.testing.assert_allclose(slopes, [[0.6, 0], [-0.8, 0]])


@pytest.mark.parametrize(("name", "base"), [("log2", 2), ("log10", 10)])
def test_the_logarithm_of_a_whole_power_is_whole(name, base):
    powers = range(-300, 300)
    _, values = evaluated([parse(f"{name}(x)", NAMES, "f")], [float(base) ** n for n in powers])
    assert values.tolist() == list(powers)


@pytest.mark.parametrize(
    "text",
    [
        "-1 < x < 2",
        "-2 <= x < y <= 2 != x",
        "(x < y) < 1",
        "x == y or x > 1 and not y > 0",
        "not x < 0 and y != 1",
        "not not x or not y",
        "1 and x",
        "0 or x",
        "x**2 + y**2 > 4 and y > 0",
        "-x % 3 * 2 + y // 2 == 1",
    ],
)
def test_conditions_mean_what_they_do_in_python(text):
    x, y = np.mgrid[-3:4, -3:4].reshape(2, -1)
    values = BatchFunction([parse(text, NAMES, "f"), X, Y])({"x": x, "y": y})[0]
    assert values.tolist() == [
        bool(eval(text, {"x": a, "y": b})) for a, b in zip(x, y, strict=True)
    ]


def test_a_name_hides_a_function_or_an_operator():
    names = [*sorted(FUNCTIONS.keys() - set(RESERVED)), "and", "or", "not"]
    system = {
        "start": {"x": 0},
        "parameters": dict.fromkeys(names, 1),
        "equations": {"x": " + ".join(names)},
    }
    assert chaoskit.simulate(system=system, t_max=1).x[0, -1] == pytest.approx(len(names))
    with pytest.raises(InputError, match="floor is no function"):
        chaoskit.simulate(system=system | {"equations": {"x": "floor(x)"}})


HARMLESS = [
    "1/(1 + exp(x))",
    "exp(x)/(1 + exp(x))",
    "x*exp(1.1*x)/(3 + 2*exp(1.1*x))",
    "(exp(x) - 1)/(exp(x) + 1)",
    "(exp(x) - exp(-x))/(exp(x) + exp(-x))",
    "exp(x)/(1 + exp(x))**2",
    "exp(x)*(1 + exp(x))**-1",
    "exp(1.1*x)/(exp(1.1*x) + exp(0.9*x) + exp(-x/3))",
    "exp(x)/(exp(x) + exp(x + 1))",
    "1/(1 + 1/exp(x))",
    "1/(1 + 10**x)",
    "(1 + exp(x))**-0.3",
    "1/sqrt(1 + exp(x))",
    "log(1 + exp(x))",
    "log1p(exp(x))",
    "log(exp(x) + exp(2*x))",
    "log(cosh(x))",
    "1/cosh(x)**2",
    "sinh(x)/cosh(x)",
    "sinh(x)/cosh(x)**3",
    "cosh(x)/sinh(x) - 1/x",
    "x/(1 - exp(-x))",
    "x/expm1(x)",
    "atan(exp(x))",
    "tanh(sinh(x))",
    "exp(-exp(x))",
    "exp(x - exp(x))",
    "exp(x)*exp(-exp(x))",
    "x**60/(5**60 + x**60)",
    "x**200/(3**200 + x**200)",
    "1/(1 + (x/2)**400)",
]


@precisions
@pytest.mark.parametrize("text", HARMLESS)
def test_an_overflow_that_does_not_reach_the_result(text, precision):
    sizes = [2, 20, 35, 60, 88, 100, 400, 650, 660, 705, 709.7, 720, 760, 3000, 1e6]
    sizes = sizes[:-2] if "-exp" in text.replace(" ", "") else sizes  # or mpmath takes for ever
    graphs = with_derivatives(text)
    assert SWITCHES.isdisjoint(x.op for x in walk(graphs))
    x, *results = evaluated(graphs, [*sizes, *np.negative(sizes)], precision)

    def exact(a):
        return eval(text, vars(mpmath) | {"x": a})

    with mpmath.workdps(40):
        truth = [[float(mpmath.diff(exact, a, n)) for a in x] for n in range(3)]
    tolerance = 500 * precision.epsilon
    np.testing.assert_allclose(results, truth, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("text", HARMLESS)
def test_bits_are_kept_away_from_overflow(text):
    graphs = [read(f"0.3*x + 1.7*({text})", NAMES, "f") for read in (parse, parse_as_written)]
    _, ours, written = evaluated(graphs, np.random.default_rng(1).uniform(-5, 5, 200))
    np.testing.assert_array_equal(ours, written)


@pytest.mark.parametrize(
    ("x", "k", "truth"), [(0, 50, 0), (50, 50, 0.5), (1e-3, 1e-3, 0.5), (9, 1, 1)]
)
def test_a_hill_function_with_its_exponent_as_a_parameter(x, k, truth):
    hill = parse("x^n/(K^n + x^n)", {name: symbol(name) for name in "xKn"}, "f")
    results = BatchFunction([hill, partial(hill, X)])({"x": x, "K": k, "n": 500})
    assert results == pytest.approx([truth, 500 * truth * (1 - truth) / k])


def test_a_flat_function_is_flat_at_its_singularity():
    _, *results = evaluated(with_derivatives("exp(-1/x^2)"), [0, 1e-200, 1e-110, 0.01])
    assert not np.any(results)


@precisions
@pytest.mark.parametrize(
    "text", ["exp(x)", "exp(2*x)/(1 + exp(x))", "1/exp(-x)", "log(1 - exp(x))", "sqrt(cosh(3*x))"]
)
def test_an_overflow_that_reaches_the_result_shows(text, precision):
    _, values = evaluated([parse(text, NAMES, "f")], [720, 1e4, np.inf, np.nan], precision)
    assert not np.isfinite(values).any()


def test_a_vanishing_factor_gives_no_wrong_number():
    graph = parse("log(1 + y*exp(x))", NAMES, "f")
    values = BatchFunction([graph])({"x": np.linspace(600, 800, 99), "y": 0})[0]
    assert (np.isnan(values) | (values == 0)).all()
    assert substitute([graph], {X: 800, Y: 1})[0].value == 800


@pytest.mark.slow
def test_a_steep_sigmoid_in_definitions_has_its_exponents():
    system = {
        "start": {"x": 2, "v": 0},
        "definitions": {"e": "exp(-x/0.001)", "d": "1 + e"},
        "equations": {"x": "v", "v": "-x - 0.1*v + 0.5/d + cos(1.3*t)"},
    }
    assert chaoskit.lyapunov(system=system).exponents.sum() == pytest.approx(-0.1, abs=1e-5)
