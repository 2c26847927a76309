"""Python functions with `if` in them, against what they return for numbers and what scipy finds."""

import math
import random
import sys

import numpy as np
import pytest
from helpers import last
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit import ChaoskitWarning, InputError, System
from chaoskit.model.switches import located
from chaoskit.systems import load
from chaoskit.trace.evaluation import evaluate
from chaoskit.trace.graph import walk


def function_of(body, setup=""):
    """A function of x, y and k, from the text of a script. A ; in that ends a line."""
    lines = [*setup.split("; "), "def f(x, y, k=1.0):"]
    lines += [f"    {line}" for line in body.split("; ")]
    names = {"__name__": "model", "math": math, "np": np, "random": random, "sys": sys}
    exec("\n".join(lines), names)
    return names["f"]


def system_of(function):
    return System(lambda x, y, k=1.0: (function(x, y, k), 0), {"x": 1, "y": 1})


def assert_same_as_for_numbers(function):
    """At points on and between the thresholds. Where the function has no value, the rate is NaN."""
    rate = load(system_of(function)).rhs["x"]
    for x, y, k in np.random.default_rng(0).integers(-5, 6, (60, 3)) / 2:
        try:
            expected = float(function(float(x), float(y), float(k)))
        except (Exception, SystemExit):
            expected = math.nan
        found = evaluate([rate], {"x": x, "y": y, "k": k})[rate]
        assert found == pytest.approx(expected, nan_ok=True), (x, y, k)


@pytest.mark.parametrize(
    "body",
    [
        "return x if -1 < x <= y or not k > 0 and y != 1 else y",
        "return (x or 3) * (y and k)",
        "if x > 0: return math.sqrt(x); elif x < 0: return math.log(-x); return k",
        "if x > 0 and math.sqrt(x) > y: return 1 / x; return 0",
        "return 1 if x == 0 else math.sin(x) / x",
        "if x < 1: a = y; if x >= 1: a = k; return a",
        "if abs(x) <= 1: return 0; elif x > 1: return y; elif x < -1: return k",
        "d = 2 if x > 0 else 0; return y / d if 2 * x > 1 else 1",
        "assert x >= 0; if y > 1: raise ValueError(f'{y}'); if k < 0: sys.exit(); return x + y",
        "return [x, y][(1 if x > 0 else 0) + (1 if y > 0 else 0)]",
        "return np.nan if x > 1 else y",
        "return sorted([x, y, k])[1] + np.argmax(np.array([x, y, k]))",
        "return max(x, y, key=abs) + min((x, 1), (y, 2))[1] + max(x, y, k)",
        "return np.vectorize(lambda z: 0.0 if z < k else math.exp(z))(np.array([x, y])).sum()",
        "return x if k in (0, 1, 2) and math.isfinite(y) else y",
        "return y if np.any(np.array([x, y]) < 0) else k",
        "return sum(1 for i in range(-8, 8) if 0 < x - i / 4 <= 0.2)",
        "return sum(i for i in range(-8, 8) if k == i)",
        "for i in range(5): ;  if x < y: break;  x -= 1; return x",
    ],
)
def test_a_function_with_branches_is_traced_whole(body):
    assert_same_as_for_numbers(function_of(body))


def random_block(rng, depth):
    """Lines of nested `if`s that change x, y and k."""

    def term():
        return rng.choice(["x", "y", "k", "x - 1", "y + 0.5", "x * y", "0", "1", "-0.5"])

    def condition():
        tests = [
            f"{term()} {rng.choice(['<', '<=', '>', '>=', '==', '!='])} {term()}" for _ in "ab"
        ]
        forms = "{}", "not {}", "{} and {}", "{} or {}", "({}) & ({})", "({}) | ({})"
        return rng.choice(forms).format(*tests)

    if not depth:
        return [f"{rng.choice('xyk')} = {term()} {rng.choice('+-*')} ({term()})"]
    lines = []
    for keyword in (f"if {condition()}:", rng.choice(["else:", f"if {condition()}:"])):
        lines += [keyword, *(f" {line}" for line in random_block(rng, rng.randrange(depth)))]
    return lines


@pytest.mark.parametrize("seed", range(12))
def test_random_branches_are_traced_whole(seed):
    rng = random.Random(seed)
    lines = [*random_block(rng, 2), *random_block(rng, 1), "return x + 3 * y * k"]
    assert_same_as_for_numbers(function_of("; ".join(lines)))


def test_what_follows_an_if_is_not_repeated():
    def forces(t, y):
        return [np.cos(t) * sum(2 * x if x > 0 else x**3 for x in y) + 1, *y[1:]]

    model = load(System(forces, np.ones(6)))
    assert len(list(walk([model.rhs["y0"]]))) < 60


def test_branches_may_return_their_rates_in_any_order():
    def rates(x, y):
        return {"x": 1, "y": 2} if x < 0 else {"y": 3, "x": 4}

    model = load(System(rates, {"x": 1, "y": 1}))
    for x, expected in ((-1, [1, 2]), (1, [4, 3])):
        values = evaluate(list(model.rhs.values()), {"x": x})
        assert [values[rate] for rate in model.rhs.values()] == expected


def test_a_whole_number_that_ends_a_loop_is_a_constant():
    def rate(x, n=3):
        i = 0
        while i < n:
            i += 1
        return i * x

    model = load(System(rate, {"x": 1}))
    assert evaluate([model.rhs["x"]], {"x": 2})[model.rhs["x"]] == 6


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("while x > 1: x -= 1; return x", "`while` on a state"),
        ("while not x < 1: x /= 2; return x", "`while` on a state"),
        ("while True: ;  x = math.cos(x);  if abs(x - y) < 1e-9: return x", "`while` on a state"),
        ("return sum(1 if math.sin(i * x) > 0 else y for i in range(1, 40))", "too many branches"),
        ("return math.gamma(x) if x > 100 else y", "into a float"),
        ("return {1: 2}.get(x, 0) if x > 100 else y", "cannot look up"),
        ("if x > 0: return None", "no value"),
    ],
)
def test_what_is_refused(body, cause):
    with pytest.raises(InputError, match=cause):
        system_of(function_of(body))


def test_branches_must_return_alike():
    with pytest.raises(InputError, match="as many numbers"):
        System(lambda t, y: y if t < 1 else y[:1], [1, 1])


@pytest.mark.parametrize(
    ("setup", "body"),
    [
        ("", "return x + (random.random() if x > 100 else 0)"),
        ("", "return x if x > np.random.default_rng().random() else y"),
        ("s = [0]", "if x > 2: s[0] = 1; elif x < -2: s[0] = 0; return s[0]"),
        ("on = False", "global on; if x > 2: on = True; return on * y"),
        ("on = False", "global on; if x < 2: pass; else: on = True; return on * y"),
        ("s = np.zeros(1)", "if x > 2: s[0] = 1; return s[0]"),
        (
            "armed = fired = False",
            "global armed, fired; z = armed and not fired; if x > 2: armed = True; "
            "elif x < -2: fired = True; return z * y",
        ),
        (
            "class C:;  def on(self, x):;   global a, b;   z = a and not b;   if x < 2: b = True;"
            "   else: a = True;   return z; a = b = False; own = C()",
            "return own.on(x) * y",
        ),
        ("n = 0", "global n; n += 1; return y if n > 9999 and x < 5 else x"),
        ("past = []", "if x > 9: past.append(x); return x + len(past) // 9999"),
    ],
)
def test_a_branch_hides_no_noise_or_memory(setup, body):
    with pytest.raises(InputError, match="Noise and delay are not supported"):
        system_of(function_of(body, setup))


@pytest.mark.parametrize(
    ("setup", "body"),
    [
        ("log = []", "if x > 2: log.append(x); return x if y > 0 else k"),
        ("n = 0", "global n; n += 1; if n % 100 == 0 and y > 0: print(x); return max(x, 0) or k"),
        ("a = None", "global a; if a is None: a = 2; if x > 0: print(x); return a * y"),
        ("@np.vectorize; def g(z): return math.exp(z) if z < 1 else 3.0", "return g(x) + g(y)"),
        ("out = np.zeros(1)", "out[0] = 0; if x > 0: out[0] = y; return out[0]"),
    ],
)
def test_branches_that_keep_no_memory_are_traced(setup, body):
    assert_same_as_for_numbers(function_of(body, setup))


@pytest.mark.slow
def test_a_file_with_a_short_pulse_is_exact_and_needed_only_once(tmp_path):
    file = tmp_path / "valve.py"
    file.write_text(
        "import chaoskit\n"
        "def inflow(t):\n"
        "    if 4 < t < 4.001:\n"
        "        return 2000.0\n"
        "    return 0.0\n"
        "system = chaoskit.System(lambda t, y, leak=0.5: [inflow(t) - leak * y[0]], [0.0])\n"
    )
    chaoskit.simulate(system=file, t_max=1, out="first.zarr")
    file.unlink()
    exact = 4000 * math.expm1(0.0005) * math.exp(-3)
    assert last(chaoskit.simulate(system="first.zarr", t_max=10)) == pytest.approx([exact], 1e-8)


@pytest.mark.slow
def test_a_case_that_cannot_happen_does_no_harm_where_two_switches_meet():
    def backlash(x):
        if abs(x) <= 0.3:
            return 0.0
        if x > 0.3:
            return (x - 0.3) ** 1.5
        if x < -0.3:
            return -((-x - 0.3) ** 1.5)
        raise AssertionError

    def rates(t, y):
        return [y[1], -backlash(y[0])]

    system = System(rates, [1, 0])
    assert located(load(system)).switches
    truth = solve_ivp(rates, (0, 30), [1, 0], rtol=1e-11, atol=1e-11).y[:, -1]
    assert last(chaoskit.simulate(system=system, t_max=30)) == pytest.approx(truth, abs=1e-6)


@pytest.mark.slow
def test_a_motion_fails_where_its_function_would_raise():
    def rate(level):
        if level < 0:
            raise ValueError("The tank is empty.")
        return -1

    with pytest.warns(ChaoskitWarning, match="raises an error"):
        ds = chaoskit.sweep(system=System(rate, {"level": 1}), x="level=1,3", t_max=2)
    assert ds.attrs["failed"] == 1
