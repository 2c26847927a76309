"""About 31 digits. Stored arrays are float64, so errors are taken inside the formulas."""

import math
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
from helpers import ROBOTS, flow, reference, start, warnings_allowed
from hypothesis import given
from hypothesis import strategies as st

import chaoskit
from chaoskit import ChaoskitWarning, InputError
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Solver
from chaoskit.kernels import maths
from chaoskit.kernels.batch import BatchFunction
from chaoskit.kernels.double_double import low_name, low_part
from chaoskit.kernels.precision import DOUBLE_DOUBLE
from chaoskit.model import TIME, Event, Schedule, System
from chaoskit.systems.expressions import parse
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import apply, cos, symbol

FINE = {"precision": "double-double"}
LONG = reference("dynamics")["long_horizon"]
X, Y = symbol("x"), symbol("y")
RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def _many_digits():
    with mp.workdps(70):
        yield


def between(low, high):
    return RNG.uniform(low, high, 150)


def decades(low, high, signed=False):
    return 10 ** between(low, high) * (RNG.choice([-1, 1], 150) if signed else 1)


def exactly(expr, values):
    high, low = BatchFunction([expr, low_part(expr)], DOUBLE_DOUBLE)(values)
    return [mp.mpf(a) + b for a, b in zip(np.ravel(high), np.ravel(low), strict=True)]


def written(number):
    """A formula of two floats that add up to it."""
    return f"({float(number)!r} + {float(number - float(number))!r})"


ANGLES = [between(-7, 7), decades(-20, 14, True), np.arange(1, 50) * math.pi / 2]
POSITIVE = [decades(-280, 300), 1 + decades(-15, -0.1, True)]
EXPONENTS = [between(-600, 700), decades(-20, 1, True)]
NEAR_WHOLE = [decades(-2, 20, True), np.arange(-9, 9) / 2, 2.0**51 + np.arange(9) / 2]
PAIRS = [decades(-9, 9, True)], [decades(-9, 9, True)]
CASES = {
    **{name: (getattr(mp, name), ANGLES) for name in ("sin", "cos", "tan")},
    **{name: (getattr(mp, name), EXPONENTS) for name in ("exp", "expm1")},
    **{name: (getattr(mp, name), POSITIVE) for name in ("log", "log10", "sqrt")},
    **{name: (getattr(mp, name), *PAIRS) for name in ("hypot", "atan2")},
    "log2": (lambda x: mp.log(x, 2), POSITIVE),
    "exp2": (lambda x: 2**x, EXPONENTS),
    "log1p": (mp.log1p, [decades(-40, 40), -decades(-30, -0.001)]),
    "tanh": (mp.tanh, [decades(-30, 3, True)]),
    "asinh": (mp.asinh, [decades(-30, 200, True), decades(-3, 20)]),
    "acosh": (mp.acosh, [1 + decades(-15, 200), 1 + decades(-15, 2)]),
    "atanh": (mp.atanh, [decades(-30, -0.01, True), 1 - decades(-14, -1)]),
    "cbrt": (lambda x: mp.sign(x) * mp.cbrt(abs(x)), [decades(-250, 300, True)]),
    "erf": (mp.erf, [between(-7, 7), decades(-30, 0, True)]),
    "erfc": (mp.erfc, [between(-6, 5), between(5, 24)]),
    "pow": (mp.power, [decades(-3, 3)], [between(-5, 5)]),
    "floor": (mp.floor, NEAR_WHOLE),
    "round": (mp.nint, NEAR_WHOLE),
    "mul": (mp.fmul, *PAIRS),
    "div": (mp.fdiv, *PAIRS),
}


def test_every_function_has_a_case():
    assert set(maths.FUNCTIONS) <= CASES.keys() | {"rough_log2"}  # which only steers the steps


@pytest.mark.parametrize("name", CASES)
def test_each_function_has_thirty_digits(name):
    truth, *parts = CASES[name]
    highs = dict(zip("xy", map(np.concatenate, parts), strict=False))
    rng = np.random.default_rng(1)
    lows = {
        low_name(x): np.spacing(high) * rng.choice([0, 0.43, -0.17], len(high))
        for x, high in highs.items()
    }
    lows = {x: np.where(np.abs(low) < 1e-300, 0, low) for x, low in lows.items()}
    found = exactly(apply(name, *map(symbol, highs)), highs | lows)
    for i, value in enumerate(found):
        point = [mp.mpf(highs[x][i]) + lows[low_name(x)][i] for x in highs]
        # Far out, erfc magnifies the rounding of its argument by 2x².
        allowed = 1e-30 * max(1, point[0] ** 2 / 16 if name == "erfc" else 1)
        assert abs(value - truth(*point)) <= allowed * abs(truth(*point)), point


@pytest.mark.parametrize("name", [*CASES, "add", "sub", "less", "less_equal"])
def test_infinities_and_zeros_are_as_in_float64(name):
    special = [0, 1, -1, 2, -2, 0.5, math.inf, -math.inf, math.nan, 1e308, -1e308, 5e-324]
    values = dict(zip("xy", np.meshgrid(special, special), strict=True))
    result = apply(name, *(X, Y)[: len(CASES[name]) - 1 if name in CASES else 2])
    fine, plain = (
        BatchFunction([result, 1 / (1 + abs(result))], *own)(values)
        for own in ([DOUBLE_DOUBLE], [])
    )
    np.testing.assert_allclose(fine, plain, rtol=1e-12, atol=1e-320)


@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        ("x / 3 + 1 / 7 * x", lambda x: x / 3 + x / 7),
        ("sqrt(2) * x + exp(1/3)", lambda x: mp.sqrt(2) * x + mp.exp(mp.mpf(1) / 3)),
        ("0.1 * 0.7 * x", lambda x: mp.mpf(0.1) * 0.7 * x),
        ("sin(pi * x) + 2^(1/3)", lambda x: mp.sinpi(x) + mp.cbrt(2)),
        ("x^(1/3) + x^2.5 + x^-3", lambda x: mp.cbrt(x) + x**2.5 + x**-3),
        ("sinc(x) + sinc(9*x)", lambda x: mp.sincpi(x) + mp.sincpi(9 * x)),
        ("asin(x) * acos(x) + atan(x)", lambda x: mp.asin(x) * mp.acos(x) + mp.atan(x)),
        (
            "sinh(x) * sech(3*x) + tanh(70*x)",
            lambda x: mp.sinh(x) * mp.sech(3 * x) + mp.tanh(70 * x),
        ),
        ("erf(x) + log2(x) * log10(x)", lambda x: mp.erf(x) + mp.log(x, 2) * mp.log10(x)),
        ("exp2(x) + softplus(x)", lambda x: 2**x + mp.log1p(mp.exp(x))),
        ("x * sigmoid(3000*x) + x * sigmoid(-3000*x)", lambda x: x),
        ("mod(50*x, 2*pi)", lambda x: 50 * x - 4 * mp.pi),
    ],
)
def test_constants_keep_their_digits_in_a_formula_and_its_derivative(formula, truth):
    expr, x = parse(formula, {"x": X}, "it"), mp.mpf(0.3)
    assert abs(exactly(expr, {"x": 0.3})[0] / truth(x) - 1) < 1e-30
    assert abs(exactly(partial(expr, X), {"x": 0.3})[0] / mp.diff(truth, x) - 1) < 1e-29


@given(st.lists(st.floats(0.001, 1000), min_size=3, max_size=3))
def test_folding_a_constant_changes_no_float64(numbers):
    a, b, c = numbers
    folded = parse(f"({a!r} / {b!r} + {c!r}) * {a!r}", {}, "it")
    truth = (Fraction(a) / Fraction(b) + Fraction(c)) * Fraction(a)
    assert folded.value == (a / b + c) * a
    assert folded.value == 1 or abs(Fraction(folded.exact or folded.value) / truth - 1) < 1e-30


def test_gbs_shows_order_twenty():
    system = System(
        "forced", {"x": Y, "y": 2 * cos(TIME) - X}, {"x": 0.0, "y": 0.0}, scales={"x": 1, "y": 1}
    )
    end, loose = 24, Integrator("gbs", tol=1e6, precision=DOUBLE_DOUBLE)

    def error(step):
        ends = Solver(system, [Event(Schedule(step, step), reset={"x": X})], loose).solve({}, end)
        x, y = (mp.mpf(ends[name][0]) + ends.low_parts[low_name(name)][0] for name in "xy")
        return mp.hypot(x - end * mp.sin(end), y - mp.sin(end) - end * mp.cos(end))

    assert float(mp.log(error(1) / error(0.5), 2)) == pytest.approx(20, abs=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("case", LONG["states"])
def test_the_true_states_are_reproduced_and_the_energy_holds(case):
    ds = chaoskit.simulate(set=start(*case["start"][:2]), t_max=40, sample_dt=0.1, **FINE)
    states = ds[ds.attrs["system"]["states"]].sel(time=LONG["times"]).to_dataarray()[:, 0].T
    assert (np.abs(states - case["states"]).max("variable") < [1e-13, 1e-10, 1e-6]).all()
    assert 0 < ds.attrs["max_energy_drift"] < 1e-25
    assert ds.attrs["trusted_until"] == 40
    assert ds.theta1.dtype == np.float64


@pytest.mark.slow
def test_past_its_own_horizon_it_says_so():
    runs = [chaoskit.simulate(t_max=70, sample_dt=0.1, tol=tol, **FINE) for tol in (None, 1e-30)]
    apart = np.abs(runs[0].omega2 - runs[1].omega2)[0] > 1e-3
    assert 30 < runs[0].attrs["trusted_until"] < 60
    assert runs[0].attrs["trusted_until"] == pytest.approx(float(apart.idxmax()), abs=1.5)
    with pytest.warns(ChaoskitWarning, match="past what double-double can predict here.$"):
        chaoskit.sweep(x="theta1=2.2,2.3", set={"theta2": 2.6}, t_max=90, **FINE)


@pytest.mark.slow
def test_the_true_flips_are_reproduced():
    cases = LONG["flips"]
    table = start(*np.array([case["start"][:2] for case in cases]).T)
    ds = chaoskit.fliptime(starts=table, t_max=50, **FINE)
    assert ds.flip_time.values == pytest.approx([c["flip_time"] for c in cases], rel=0, abs=1e-10)
    assert list(ds.flip_arm.values) == [2 * case["sign"] for case in cases]


@pytest.mark.slow
@warnings_allowed
def test_a_start_is_wrapped_without_rounding():
    theta1, theta2 = LONG["flips"][8]["start"][:2]
    turned = theta2 + 100 * math.tau
    found = chaoskit.fliptime(set=start(theta1, turned), t_max=60, **FINE).flip_time
    flips = "abs(theta2 - 200*pi) > pi"
    truth = chaoskit.sweep(set=start(theta1, turned), until=[flips], t_max=60, **FINE).stop_time
    assert found > 20
    assert float(found) == pytest.approx(float(truth), abs=1e-5)


@pytest.mark.slow
def test_an_offset_of_1e_minus_20_gives_the_curve_of_a_larger_one(cli):
    ds = chaoskit.diverge(offset=[1e-20, 1e-17], t_max=10, sample_dt=0.1, **FINE)
    curves = ds.phase_distance / ds.offset
    assert curves[0, 0] == pytest.approx(1, rel=1e-12)
    np.testing.assert_allclose(curves[0], curves[1], rtol=1e-6)
    coarse = chaoskit.diverge(offset=1e-10, t_max=10, sample_dt=0.1).phase_distance[0] / 1e-10
    np.testing.assert_allclose(curves[0], coarse, rtol=0.01)
    assert "or --precision double-double" in cli("diverge --offset 1e-20").err
    with pytest.raises(InputError, match=r"below the start's rounding of 9\.9e-32"):
        chaoskit.diverge(offset=1e-33, **FINE)


def errors(system, t_max, truths, **more):
    observe = {f"error{i}": f"{name} - {written(x)}" for i, (name, x) in enumerate(truths.items())}
    held = {"set": system["start"]} if isinstance(system, dict) else {}
    ds = chaoskit.sweep(system=system, t_max=t_max, observe=observe, **held | FINE | more)
    return max(abs(float(ds[name])) for name in observe)


@pytest.mark.slow
@warnings_allowed
def test_impacts_are_located_as_finely():
    ball = flow({"y": 1, "v": 0}, y="v", v="-3") | {
        "events": [{"guard": "y", "reset": {"v": "-0.9*v"}}]
    }
    time, speed = mp.sqrt(mp.mpf(2) / 3), mp.sqrt(6) * 0.9
    while time + 2 * speed / 3 < 9:
        time, speed = time + 2 * speed / 3, speed * 0.9
    since = 9 - time
    truths = {"y": speed * since - 3 * since**2 / 2, "v": speed - 3 * since}
    assert errors(ball, 9, truths) < 1e-27


@pytest.mark.slow
@warnings_allowed
def test_an_event_that_another_sets_off_shares_its_instant():
    events = [
        {"guard": "x - 1/3", "direction": "up", "reset": {"y": "1"}},
        {"guard": "y - 0.5", "direction": "up", "reset": {"v": "2"}},
    ]
    system = flow({"x": 0, "y": 0, "v": 1}, x="v", y="0", v="0") | {"events": events}
    assert errors(system, 1, {"x": mp.mpf(5) / 3}) < 1e-28


@pytest.mark.slow
@warnings_allowed
def test_switches_and_sticking_are_located_as_finely():
    """Dry friction takes 0.25 off each half swing, which lasts π, until it holds the mass."""
    system = flow({"x": 1.0625, "v": 0}, x="v", v="-x - 0.125*sign(v)")
    assert errors(system, 8, {"x": 0.125 + 0.4375 * mp.cos(8)}) < 1e-27
    assert errors(system, 20, {"x": mp.mpf(0.0625), "v": mp.mpf(0)}) < 1e-27
    square_wave = flow({"x": 0}, x="sign(sin(3*t))")
    assert errors(square_wave, 7, {"x": 7 - 2 * mp.pi}) < 1e-27


@pytest.mark.slow
@warnings_allowed
def test_a_stop_is_located_as_finely():
    system = flow({"x": 0, "v": 1}, x="v", v="-x")
    truths = {"t": mp.pi / 6, "v": mp.sqrt(3) / 2}
    assert errors(system, 2, truths, until=["x > 0.5"]) < 1e-28


@pytest.mark.slow
@warnings_allowed
def test_leaving_a_surface_and_stopping_at_a_stair_keep_their_digits():
    belt = flow({"x": 0, "v": 0.25}, x="v", v="-x - 0.5*sign(v - 0.25)")
    assert errors(belt, 3, {"x": 0.5 + mp.sin(1) / 4}) < 1e-28
    relay = flow({"x": 1, "v": 0}, x="v", v="2 - sign(x - 1)")
    assert errors(relay, 3, {"v": mp.mpf(3)}) < 1e-28
    assert errors(relay, 3, {"v": mp.mpf(3)}, precision="float64") < 1e-14
    steady = flow({"x": 0}, x="3")
    assert errors(steady, 2, {"t": mp.mpf(1) / 3}, until=["floor(x) >= 1"]) < 1e-28


def on_a_shaking_table(height, times):
    now, y, v, g, found = mp.mpf(0), mp.mpf(height), mp.mpf(0), mp.mpf(9.81), []
    waits = np.arange(1, 60_000) * 2e-4
    while len(found) < len(times):

        def gap(wait, sin=mp.sin, now=now, y=y, v=v, g=g):
            return y + v * wait - g * wait**2 / 2 - sin(17 * (now + wait)) / 8

        hit = waits[np.argmax(gap(waits, np.sin, *map(float, (now, y, v, g))) < 0)]
        flight = mp.findroot(gap, (hit - 2e-4 + 1e-9, hit), solver="anderson")
        ahead = (time - now for time in times[len(found) :])
        found += [float(y + v * wait - g * wait**2 / 2) for wait in ahead if wait < flight]
        now += flight
        y, v = mp.sin(17 * now) / 8, g * flight - v + 4.25 * mp.cos(17 * now)
    return np.array(found)


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["float64", "double-double"])
@pytest.mark.parametrize("height", [0.5, 1, 2])
def test_the_check_does_not_overshoot_impacts_as_the_run_does(height, precision):
    bounce = {"guard": "y - 0.125*sin(17*t)", "reset": {"v": "-v + 4.25*cos(17*t)"}}
    table = flow({"y": height, "v": 0}, y="v", v="-9.81") | {"events": [bounce]}
    ds = chaoskit.simulate(system=table, t_max=80, sample_dt=0.1, precision=precision)
    trusted = ds.y[0].sel(time=slice(ds.attrs["trusted_until"]))
    truth = on_a_shaking_table(height, trusted.time.values.tolist())
    assert len(truth) > 50
    assert np.abs(trusted - truth).max() < 2e-4 * np.ptp(truth)


@pytest.mark.slow
@warnings_allowed
def test_lorenz_agrees_with_mpmath():
    def slopes(t, y):
        return 10 * (y[1] - y[0]), y[0] * (28 - y[2]) - y[1], y[0] * y[1] - mp.mpf(8) / 3 * y[2]

    with mp.workdps(40):
        truths = dict(zip("xyz", mp.odefun(slopes, 0, [1, 1, 1])(1), strict=True))
    assert errors("lorenz", 1, truths, set=dict.fromkeys("xyz", 1)) < 1e-26


@pytest.mark.slow
def test_a_discrete_map_keeps_its_digits_and_knows_when_they_are_spent():
    x = mp.mpf(0.3)
    for _ in range(60):
        x = 4 * x * (1 - x)
    options = {"system": "logistic", "set": {"x": 0.3, "r": 4}, **FINE}
    ds = chaoskit.simulate(t_max=150, **options)
    assert float(ds.x[0, 60]) == pytest.approx(float(x), abs=1e-12)
    assert 80 < ds.attrs["trusted_until"] < 100


@pytest.mark.slow
@warnings_allowed
def test_fixed_steps_have_no_rounding():
    h, y = mp.mpf(0.125), mp.mpf(1)
    truth = y * (1 + h + h**2 / 2 + h**3 / 6 + h**4 / 24) ** 16
    assert errors(flow({"y": 1}, y="y"), 2, {"y": truth}, dt=0.125) < 1e-29


STEP = {"lagrangian": "(x_dot^2 - x^2)/2 - 0.1*(x > 0.3)", "start": {"x": 1}}


@pytest.mark.slow
@pytest.mark.parametrize(
    "system", ["compound", "triple", "henon-heiles", "magnetic", ROBOTS / "planar3.urdf", STEP]
)
def test_the_energy_holds_in_any_system(system):
    ds = chaoskit.simulate(system=system, t_max=8, sample_dt=0.5, **FINE)
    assert ds.attrs["max_energy_drift"] < 1e-25
    assert ds.attrs["trusted_until"] == 8


@pytest.mark.slow
@warnings_allowed
@pytest.mark.parametrize(
    ("kind", "options", "arrays"),
    [
        ("lyapunov", {"grid": 3, "t_max": 3, "indicator": ["megno", "descriptor", "gali2"]}, None),
        ("lyapunov", {"system": "lorenz", "t_max": 5, "transient": 1}, ["exponents"]),
        ("lyapunov", {"system": "simplest-walker", "t_max": 15, "count": 2}, ["exponents"]),
        ("lyapunov", {"system": "standard", "grid": 3, "t_max": 10}, None),
        ("sweep", {"grid": 3, "t_max": 2, "observe": ["maximum(omega2)", "mean(abs(p1))"]}, None),
        ("diverge", {"grid": "3x3", "t_max": 5, "offset": 1e-3}, None),
        ("diverge", {"ensemble": 20, "t_max": 2}, ["split_time"]),
        ("simulate", {"system": "walker", "steps": 3}, ["strike_time", "strike_omega1"]),
        ("simulate", {"integrator": "gauss", "t_max": 1}, ["theta1"]),
        ("simulate", {"integrator": "prince9", "t_max": 1, "backward": True}, ["theta1"]),
    ],
)
def test_every_analysis_agrees_with_float64_for_a_while(kind, options, arrays):
    fine, plain = (getattr(chaoskit, kind)(**options, **own) for own in (FINE, {}))
    assert fine.attrs["settings"]["precision"] == "double-double"
    for name in arrays or plain.data_vars:
        np.testing.assert_allclose(fine[name], plain[name], rtol=1e-4, atol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("simulate --tol 1e-20", "add --precision double-double"),
        ("simulate --integrator gbs", "gbs is for --precision double-double."),
        ("energy --integrator gbs", "which this command does not take"),
        ("simulate --precision double-double --tol 1e-31", "from 1e-30 to 1e-16"),
        ("simulate --precision double-double --integrator dop853 --tol 1e-20", "--integrator gbs"),
        ("simulate --precision float32", "too coarse"),
        ("diverge --precision float32", "too coarse"),
    ],
)
def test_what_cannot_be_had_is_refused(cli, line, cause):
    reply = cli(line)
    assert reply.code == 2
    assert cause in reply.err
