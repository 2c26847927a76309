"""`gait` on users' sections and impacts: an orbit that closes for scipy too, or the reason."""

import re

import numpy as np
import pytest
from helpers import warnings_allowed
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit import ChaoskitWarning, InputError, RunError

pytestmark = [
    pytest.mark.filterwarnings("ignore:A multiplier lies on the unit circle"),
    pytest.mark.slow,
]


def flow(equations, start, guard, direction="up", reset=None, **more):
    """Unless told otherwise, the reset changes nothing."""
    first = next(iter(equations))
    event = {"guard": guard, "direction": direction, "reset": reset or {first: first}}
    start = dict(zip(equations, start, strict=True))
    return {"equations": equations, "start": start, "events": [event], **more}


def in_units(system, time, *units):
    """The same system, with each state and the time multiplied by its factor."""
    factors = dict(zip(system["equations"], units, strict=True))

    def converted(text):
        return re.sub(
            r"\b[a-z]\w*", lambda m: f"({m[0]}/{factors[m[0]]})" if m[0] in factors else m[0], text
        )

    def scaled(table, by):
        return {name: f"({converted(x)})*{factors[name] / by}" for name, x in table.items()}

    events = [
        event | {"guard": converted(event["guard"]), "reset": scaled(event["reset"], 1)}
        for event in system["events"]
    ]
    start = {name: x * factors[name] for name, x in system["start"].items()}
    equations = scaled(system["equations"], time)
    return system | {"equations": equations, "start": start, "events": events}


def multipliers(ds):
    return ds.multipliers_real.values + 1j * ds.multipliers_imag.values


def scipys_end(system, ds):
    """Where the flow takes the fixed point in the period that was reported."""
    names = {"sin": np.sin, **ds.attrs["settings"]["set"]}
    formulas = [compile(x.replace("^", "**"), "", "eval") for x in system["equations"].values()]

    def rhs(_, state):
        values = names | dict(zip(system["equations"], state, strict=True))
        return [eval(formula, values) for formula in formulas]

    span, start = (0, ds.step_times.sum().item()), ds.fixed_point.values
    return solve_ivp(rhs, span, start, "DOP853", rtol=1e-13, atol=1e-13).y[:, -1]


def assert_closes(system, ds):
    assert ds.step_times.min() > 0.1
    assert scipys_end(system, ds) == pytest.approx(ds.fixed_point.values, abs=1e-8)


ROSSLER = {"x": "-y - z", "y": "x + 0.2*y", "z": "0.2 + z*(x - c)"}
LORENZ = {"x": "10*(y - x)", "y": "x*(28 - z) - y", "z": "x*y - 8/3*z"}
VAN_DER_POL = {"x": "v", "v": "(1 - x^2)*v - x"}
HOPF = {"x": "mu*x - y - x*(x^2 + y^2)", "y": "x + mu*y - y*(x^2 + y^2)"}
HENON_HEILES = {"x": "u", "y": "v", "u": "-x - 2*x*y", "v": "-y - x^2 + y^2"}
ENERGY = "(u^2 + v^2 + x^2 + y^2)/2 + x^2*y - y^3/3"
NEURON = flow({"v": "2 - v"}, [0], "v - 1", reset={"v": "0"})


def rossler(start=(0, -8, 0.03), c=5.7, **event):
    return flow(ROSSLER, start, "x", parameters={"c": c}, **event)


def hopf(start=(1, 0), mu=0.25, guard="y", **event):
    return flow(HOPF, start, guard, parameters={"mu": mu}, **event)


def ball(kept, start=(1, 0), direction="down"):
    return flow({"y": "v", "v": "-9.81"}, start, "y", direction, {"v": f"-{kept}*v"})


@pytest.mark.parametrize("reset", [{"x": "0"}, {"x": "x"}])
@pytest.mark.parametrize("x", [0, -1e-17, 1e-17, -1e-9, -1e-3, 1e-3, -3, 4])
def test_it_makes_no_difference_where_the_start_is_against_the_section(x, reset):
    ds = chaoskit.gait(system=rossler(reset=reset), set={"x": x})
    assert ds.step_time == pytest.approx(5.88108845586, abs=1e-9)
    assert multipliers(ds) == pytest.approx([-2.40395353, 0, 0], abs=1e-7)
    assert ds.attrs["stability"] == "unstable"
    assert [ds[name][-1] for name in "xyz"] == pytest.approx(ds.fixed_point.values, abs=1e-6)


@pytest.mark.parametrize(("c", "period"), [(5.7, 2), (5.7, 3), (3.5, 2), (4.1, 2), (5.7, 6)])
def test_the_period_is_the_least(c, period):
    ds = chaoskit.gait(system=rossler(), set={"c": c}, period=period)
    assert_closes(rossler(), ds)
    assert np.diff(np.sort(ds.points.sel(state="y"))).min() > 1e-3


@pytest.mark.parametrize("start", [(1, 1, 1), (-13.8, -19.6, 27), (8.5, 8.5, 27)])
@pytest.mark.parametrize("direction", ["up", "down"])
def test_the_shortest_orbit_of_lorenz(start, direction):
    system = flow(LORENZ, start, "z - 27", direction)
    ds = chaoskit.gait(system=system, period=2)
    assert ds.step_times.sum() == pytest.approx(1.558652, abs=1e-6)
    assert_closes(system, ds)


@pytest.mark.parametrize("start", [(0, 2), (2, 0), (1e-6, 0), (0, 300)])
@pytest.mark.parametrize(("direction", "period"), [("up", 1), ("down", 1), ("both", 2)])
def test_van_der_pol(start, direction, period):
    system = flow(VAN_DER_POL, start, "x", direction)
    ds = chaoskit.gait(system=system, period=period)
    assert_closes(system, ds)
    assert ds.step_times.sum() == pytest.approx(6.6632868593, abs=1e-9)
    assert ds.attrs["stability"] == "stable"


@pytest.mark.parametrize("guard", ["y", "y - x^2", "y - 0.3*sin(5*x)*x"])
@pytest.mark.parametrize("mu", [0.25, 1e-4])
def test_a_hopf_cycle_on_flat_and_curved_sections(guard, mu):
    ds = chaoskit.gait(system=hopf(guard=guard), set={"mu": mu})
    assert np.hypot(*ds.fixed_point.values) == pytest.approx(np.sqrt(mu), rel=1e-7)
    assert multipliers(ds) == pytest.approx([np.exp(-4 * np.pi * mu), 0], abs=1e-8)


@pytest.mark.parametrize("x", [0.3, 0.49, 0.501])
def test_an_unstable_cycle_round_a_stable_focus(x):
    reversed_ = {name: f"-({rate})" for name, rate in HOPF.items()}
    ds = chaoskit.gait(system=hopf(direction="down") | {"equations": reversed_}, set={"x": x})
    assert ds.spectral_radius == pytest.approx(np.exp(np.pi))


def test_an_orbit_in_an_invariant_plane_and_one_far_from_the_origin():
    system = flow(VAN_DER_POL | {"z": "-z/10"}, (0, 1, 1), "x")
    assert chaoskit.gait(system=system).spectral_radius == pytest.approx(np.exp(-0.66632868593))
    moved = {name: rate.replace("x", "(x - 1e4)") for name, rate in VAN_DER_POL.items()}
    ds = chaoskit.gait(system=flow(moved, (1e4, 1), "x - 1e4"))
    assert ds.step_time == pytest.approx(6.6632868593, abs=1e-7)


@pytest.mark.parametrize(
    ("guard", "reset", "direction"),
    [("sin(a)", None, "up"), ("sin(a/2)", None, "both"), ("a - pi", {"a": "-pi"}, "up")],
)
def test_a_rotation_closes_on_the_circle(guard, reset, direction):
    equations = {"a": "w", "w": "1.2 - 0.5*w - sin(a)"}
    system = flow(equations, (0, 1), guard, direction, reset, angles=["a"])
    ds = chaoskit.gait(system=system)
    assert scipys_end(system, ds) - ds.fixed_point.values == pytest.approx([2 * np.pi, 0], abs=1e-9)
    assert ds.spectral_radius == pytest.approx(np.exp(-0.5 * ds.step_time.item()))
    assert ds.attrs["residual"] < 1e-10


def test_a_mode_of_the_double_pendulum_is_neutral_and_has_the_starts_energy():
    system = {
        "angles": ["a", "b"],
        "lagrangian": "a_dot^2 + b_dot^2/2 + a_dot*b_dot*cos(a - b) + 9.81*(2*cos(a) + cos(b))",
        "start": {"a": 0, "b": 0, "a_dot": 1, "b_dot": 1.4},
        "events": [{"guard": "a", "direction": "up", "reset": {"a": "0"}}],
    }
    with pytest.warns(ChaoskitWarning, match="only neutral"):
        ds = chaoskit.gait(system=system)
    *_, p, q = ds.fixed_point.values
    assert p**2 + q**2 / 2 + p * q == pytest.approx(1 + 1.4**2 / 2 + 1.4)
    assert (ds.attrs["stability"], ds.attrs["stable"]) == ("neutral", False)

    known = chaoskit.gait(system=system, set={"b_dot": 1.744849})
    assert known.step_time == pytest.approx(2.669405, abs=1e-6)
    assert np.abs(multipliers(known) - (-0.990688 + 0.136152j)).min() < 1e-6


@pytest.mark.parametrize("more", [{}, {"energy": ENERGY}])
def test_henon_heiles_with_its_energy_known_or_not(more):
    system = flow(HENON_HEILES, (0, 0.25, 0.33, 0.02), "x", **more)
    ds = chaoskit.gait(system=system)
    assert_closes(system, ds)
    assert ds.attrs["stability"] == "neutral"
    assert ds.fixed_point.values == pytest.approx([0, 0.25, 0.33, 0], abs=0.03)


def test_a_double_multiplier_is_not_taken_for_growth():
    """Every orbit of this has period 2π in x, and a shear of the other pair gives 1, 1."""
    equations = {"x": "v", "v": "-x", "p": "(q - p)*(1 + x)", "q": "(q - p)*(1 + x)"}
    ds = chaoskit.gait(system=flow(equations, (0, 1, 1.1, 1.1), "x"))
    assert ds.attrs["stability"] == "neutral"


def test_a_neuron_of_one_state():
    ds = chaoskit.gait(system=NEURON)
    assert (ds.step_time, ds.spectral_radius) == (pytest.approx(np.log(2), abs=1e-11), 0)


@pytest.mark.parametrize("direction", ["down", "both"])
@pytest.mark.parametrize("start", [(1, 0), (0, np.sqrt(19.62)), (0, -np.sqrt(19.62))])
def test_an_elastic_ball_keeps_its_height(start, direction):
    if direction == "both" and start[1] < 0:
        start = (1e-12, start[1])  # exactly on such a guard, it would fall through
    ds = chaoskit.gait(system=ball(1, start, direction))
    assert ds.step_time == pytest.approx(2 * np.sqrt(2 / 9.81), rel=1e-9)
    assert ds.attrs["stability"] == "neutral"


@pytest.mark.parametrize(
    ("time", "units"),
    [(1e-15, [1e-15] * 3), (3e7, [1e15] * 3), (1e-9, [1e-15, 1e9, 1]), (1e17, [1e9, 1e-20, 1e3])],
)
@pytest.mark.parametrize("system", [rossler(), hopf((0.1, 0)), NEURON, ball(1)])
def test_units_do_not_matter(system, time, units):
    units = units[: len(system["start"])]
    plain, ds = chaoskit.gait(system=system), chaoskit.gait(system=in_units(system, time, *units))
    assert ds.step_time / time == pytest.approx(plain.step_time.item(), rel=1e-9)
    assert ds.fixed_point.values / units == pytest.approx(plain.fixed_point.values, abs=1e-8)
    assert multipliers(ds) == pytest.approx(multipliers(plain), abs=1e-7)
    assert ds.attrs["stability"] == plain.attrs["stability"]
    name = ds.state.values[0]
    assert ds[name].values / units[0] == pytest.approx(plain[name].values, abs=1e-7)


FAILURES = {
    "spiral": (hopf(mu=-0.05), 1, "shrinks the orbit to a point"),
    "weak focus": (hopf(mu=0), 1, "shrinks the orbit to a point"),
    "slight damping": (flow({"x": "v", "v": "-x - 1e-8*v"}, (0, 1), "x"), 1, "Newton's method"),
    "growth": (flow({"x": "v", "v": "-x + v/10"}, (0, 1), "x"), 1, "grows without bound"),
    "equilibrium": (hopf((0, 0)), 1, "never returns to the guard: it comes to rest"),
    "equilibria": (flow(LORENZ, (8.4, 8.4, 27), "z - 27"), 1, "shrinks the orbit to a point"),
    "on one": (flow(LORENZ, (72**0.5, 72**0.5, 27), "z - 27"), 1, "equilibrium"),
    "lossy ball": (ball(0.8), 1, "strikes ever faster"),
    "nearly elastic": (ball(0.9999), 1, "Newton's method"),
    "clay": (ball(0), 1, "Found no periodic orbit"),
    "weak neuron": (NEURON | {"equations": {"v": "0.5 - v"}}, 1, "comes to rest"),
    "out of reach": (hopf(guard="y - 5"), 1, "never returns to the guard: it stays off"),
    "escape": (
        flow({"x": "v", "v": "x"}, (0, 1), "x"),
        1,
        "never returns to the guard: it escapes",
    ),
    "drift": (flow({"x": "v", "v": "-x", "z": "x^2"}, (0, 1, 0), "x"), 1, "Newton's method"),
    "twice round": (hopf(), 2, "repeats sooner.*--period 1"),
    "both ways": (hopf(direction="both"), 1, "--period 2"),
}


@pytest.mark.parametrize("time", [1, 1e-12])
@pytest.mark.parametrize("case", FAILURES)
def test_what_is_no_orbit_is_refused_with_the_reason(case, time):
    system, period, reason = FAILURES[case]
    units = [1, 1, 1] if time == 1 else [1e-15, 1e6, 1e-3]
    with pytest.raises(RunError, match=reason):
        chaoskit.gait(system=in_units(system, time, *units[: len(system["start"])]), period=period)


def test_a_stop_and_a_step_budget_are_named():
    system = hopf()
    system["events"].append({"guard": "x + 0.1", "stop": True})
    with pytest.raises(RunError, match="ended by a stop event"):
        chaoskit.gait(system=system)
    with pytest.raises(RunError, match="raise --max-steps"):
        chaoskit.gait(system=hopf(), max_steps=5)
    system["events"][0]["when"] = "t > 3"
    with pytest.raises(InputError, match="without the time"):
        chaoskit.gait(system=system)


@warnings_allowed
@pytest.mark.parametrize(
    "method", [{"dt": 0.01}, {"tol": 1e-6}, {"integrator": "gauss", "dt": 0.01}]
)
def test_a_coarse_method_leaves_the_verdict(method):
    assert chaoskit.gait(system=rossler(), **method).step_time == pytest.approx(5.881088, abs=1e-4)
    system = flow(HENON_HEILES, (0, 0.25, 0.33, 0.02), "x", energy=ENERGY)
    assert chaoskit.gait(system=system, **method).attrs["stability"] == "neutral"


def test_an_orbit_of_the_method_alone_is_refused():
    with pytest.raises(RunError, match=r"in a tighter run.*Lower --dt"):
        chaoskit.gait(system=flow(VAN_DER_POL, (0, 2), "x"), dt=0.7)


def test_a_sweep_ends_at_the_hopf_point():
    with pytest.warns(ChaoskitWarning, match="does not reach: 3"):
        ds = chaoskit.gait(system=hopf(), x=("mu", [-0.2, -1e-3, 0, 1e-3, 0.1, 2]))
    assert ds.fixed_point[3:, 0].values == pytest.approx(np.sqrt([1e-3, 0.1, 2]))
    assert ds.attrs["stability"] == [None] * 3 + ["stable"] * 3
    with pytest.raises(RunError, match="anywhere in that range"):
        chaoskit.gait(system=hopf(), x="mu=-0.2:-0.1", grid=3)


def test_a_sweep_locates_rosslers_period_doubling():
    ds = chaoskit.gait(system=rossler(), x="c=2.5:5.7", grid=6)
    (change,) = ds.attrs["bifurcations"]
    at_it = chaoskit.gait(system=rossler(), set={"c": change["value"]})
    assert multipliers(at_it)[0] == pytest.approx(-1, abs=1e-8)
    assert (change["kind"], at_it.attrs["stability"]) == ("period doubling", "neutral")


def test_a_neutral_family_has_no_bifurcations_of_rounding():
    equations = {"x": "v", "v": "-k*x - x^3"}
    system = flow(equations, (0, 1), "x", parameters={"k": 1}, energy="v^2/2 + k*x^2/2 + x^4/4")
    ds = chaoskit.gait(system=system, x="k=0.5:4", grid=12)
    assert (ds.attrs["stability"], ds.attrs["bifurcations"]) == (["neutral"] * 12, [])
    assert ds.fixed_point[:, 1].values == pytest.approx(1)
    legend = chaoskit.plot(ds, view="step_time").axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["neutral"]


def test_the_command_says_neutral_or_exits_with_1(cli, tmp_path):
    text = '[start]\nx=0\nv=1\n[equations]\nx="v"\nv="{}"\n[[events]]\nguard="x"\nreset={{x="0"}}'
    (tmp_path / "free.toml").write_text(text.format("-x"))
    (tmp_path / "damped.toml").write_text(text.format("-x - v/9"))
    reply = cli("gait --system free.toml")
    assert reply.code == 0 and "neutral" in reply.out and "unstable" not in reply.out
    reply = cli("gait --system damped.toml")
    assert reply.code == 1 and "no periodic orbit" in reply.err


@pytest.mark.parametrize("system", [rossler(), NEURON, ball(1)])
def test_a_plain_flow_is_drawn_without_legs(system, rough_figures):
    figure = chaoskit.plot(chaoskit.gait(system=system))
    words = " ".join(text.get_text() for text in figure.findobj(lambda a: hasattr(a, "get_text")))
    assert "orbit" in words and not re.search("leg|gait|ramp", words)
    assert ("strike" in words) == (len(system["start"]) < 3)


def with_a_transverse_rate(rate):
    """Hopf's cycle, with a further state whose multiplier is exp(2π rate)."""
    equations = HOPF | {"z": f"({rate})*z"}
    return flow(equations, (0.5, 0, 0), "y", parameters={"mu": 0.25, "p": 0})


@pytest.mark.parametrize("sign", [1, -1])
def test_two_changes_of_stability_within_one_cell_are_both_found(sign):
    system = with_a_transverse_rate(f"{sign}*(1e-6 - (p - 0.377)^2)")
    first, second = chaoskit.gait(system=system, x="p=0:1", grid=2).attrs["bifurcations"]
    for change, value in ((first, 0.376), (second, 0.378)):
        assert abs(change["value"] - value) <= change["error"] < 1e-7
        assert change["kind"] == "branch point"
    assert (first["stable_below"], second["stable_below"]) == (sign > 0, sign < 0)


def test_a_narrow_stable_band_between_two_kinds_of_instability_is_found():
    """The reset multiplies z by a factor that passes from under -1 to over 1."""
    reset = {"z": "1e4*(p - 0.377)*z"}
    system = flow({"v": "2 - v", "z": "0"}, (0, 0), "v - 1", reset={"v": "0"} | reset)
    ds = chaoskit.gait(system=system | {"parameters": {"p": 0}}, x="p=0:1", grid=2)
    changes = [(own["kind"], own["value"]) for own in ds.attrs["bifurcations"]]
    assert changes == [
        ("period doubling", pytest.approx(0.3769, abs=1e-10)),
        ("branch point", pytest.approx(0.3771, abs=1e-10)),
    ]


@pytest.mark.parametrize(("sign", "kind"), [(1, "branch point"), (-1, "period doubling")])
def test_a_narrow_tongue_in_a_neutral_family_is_found(sign, kind):
    """The reset keeps areas, so its multipliers leave the circle while its trace is past ±2."""
    reset = {"v": "0", "a": f"{sign}*(2 + 1e-6 - (p - 0.377)^2)*a - b", "b": "a"}
    system = flow({"v": "2 - v", "a": "0", "b": "0"}, (0, 0, 0), "v - 1", reset=reset)
    ds = chaoskit.gait(system=system | {"parameters": {"p": 0}}, x="p=0:1", grid=2)
    changes = [(own["kind"], own["value"]) for own in ds.attrs["bifurcations"]]
    assert changes == [(kind, pytest.approx(value, abs=1e-10)) for value in (0.376, 0.378)]


def test_a_sweep_reaches_up_to_a_fold_and_does_not_pass_to_the_other_orbit():
    """The radii are those with r² = 1 ± √p, and the outer one is stable."""
    growth = "(p - (x^2 + y^2 - 1)^2)"
    equations = {"x": f"{growth}*x - y", "y": f"{growth}*y + x"}
    system = flow(equations, (1.3, 0), "y", parameters={"p": 0.25})
    values = np.array([-0.1, 1e-6, 1e-3, 0.25])
    with pytest.warns(ChaoskitWarning, match="does not reach: 1"):
        ds = chaoskit.gait(system=system, x=("p", list(values)))
    assert ds.fixed_point[1:, 0].values ** 2 == pytest.approx(1 + np.sqrt(values[1:]), abs=1e-8)
    assert ds.attrs["bifurcations"] == []


def prey_period(capacity):
    """Of the Rosenzweig-MacArthur cycle, by scipy in the populations' logarithms."""

    def rates(_, logarithms):
        x, y = np.exp(logarithms)
        return 1 - x / capacity - y / (1 + x), x / (1 + x) - 0.4

    def section(_, logarithms):
        return logarithms[0]

    section.direction = 1
    options = {"rtol": 1e-12, "atol": 1e-12, "max_step": 2, "events": section}
    ends = solve_ivp(rates, (0, 30 * capacity), [0, 0], "DOP853", **options)
    return np.diff(ends.t_events[0])[-1]


@pytest.mark.parametrize("capacity", [25, 100])
def test_a_predator_that_is_all_but_extinct_at_the_section_sets_the_period(capacity):
    equations = {"x": "x*(1 - x/K) - x*y/(1 + x)", "y": "y*(x/(1 + x) - 0.4)"}
    ds = chaoskit.gait(system=flow(equations, (1, 1), "x - 1", parameters={"K": capacity}))
    assert ds.step_time == pytest.approx(prey_period(capacity), abs=1e-8)
