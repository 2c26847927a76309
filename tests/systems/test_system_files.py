import math
import shlex
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, TIGHT, reference, share_within, snapshot, warnings_allowed
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import chaoskit
from chaoskit import ChaoskitWarning, InputError
from chaoskit.engine.solver import Solver
from chaoskit.kernels.batch import BatchFunction
from chaoskit.systems import load
from chaoskit.systems.expressions import parse
from chaoskit.trace.expr import symbol

DOUBLE, ELASTIC = (ROOT / "examples" / f"{name}.toml" for name in ("double", "elastic"))
X = {"x": symbol("x")}


def flow(start, parameters=None, **equations):
    return {"equations": equations, "start": start, "parameters": parameters or {}}


@pytest.mark.slow
@pytest.mark.parametrize("system", [DOUBLE, "chain:2"], ids=["file", "chain"])
@pytest.mark.parametrize("case", reference("flip_exact")["maps"][:2], ids=["default", "other"])
def test_other_ways_to_write_double_match_the_true_maps(system, case):
    arm = "any" if len(case["arms"]) > 1 else 2
    ds = chaoskit.fliptime(system=system, set=case["parameters"], grid=case["grid"], arm=arm)
    truth = np.nan_to_num(np.array(case["flip_time"], dtype=float), nan=np.inf)
    assert share_within(ds.flip_time.values, truth, 1e-3) >= 0.998


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"integrator": "gauss", "dt": 0.005}])
def test_a_lagrangian_gives_newtons_motion_energy_and_momenta(options):
    def spring(_, state):
        pull = -40 * (1 - 1 / np.hypot(*state[:2])) * state[:2]
        return [*state[2:], pull[0], pull[1] - 9.81]

    x, y, *_ = solve_ivp(spring, (0, 3), [0.6, -0.6 * 3**0.5, 0, 0], rtol=1e-12, atol=1e-12).y[
        :, -1
    ]
    end = chaoskit.simulate(system=ELASTIC, t_max=3, **options).squeeze().isel(time=-1)
    assert [end.r * np.sin(end.theta), -end.r * np.cos(end.theta)] == pytest.approx(
        [x, y], abs=1e-8
    )
    assert end.energy == pytest.approx(20 * 0.2**2 - 9.81 * 0.6 * 3**0.5)
    section = chaoskit.poincare(system=ELASTIC, section="theta=0", t_max=9)
    np.testing.assert_allclose(section.p2, section.r**2 * section.theta_dot)


@pytest.mark.slow
def test_a_lagrangian_with_time_in_it():
    """Caldirola and Kanai's damped oscillator."""
    system = {"lagrangian": "exp(0.2*t)*(x_dot^2 - 1.01*x^2)/2", "start": {"x": 1, "x_dot": -0.1}}
    ds = chaoskit.simulate(system=system, t_max=9).squeeze()
    np.testing.assert_allclose(ds.x, np.exp(-0.1 * ds.time) * np.cos(ds.time), atol=1e-9)
    assert ds.attrs["max_energy_drift"] is None
    with pytest.raises(InputError, match="not conserved"):
        chaoskit.energy(system=system)


def test_names_that_trouble_other_tools():
    Path("odd.toml").write_text(
        '[equations]\nθ = "lambda*gamma*I*E*θ"\n[parameters]\n'
        'lambda=-1\ngamma=2\nI="1/4"\nE=1\n[start]\nθ=1',
        encoding="utf-16",
    )
    ds = chaoskit.simulate(system="odd.toml", set={"θ": 2}, t_max=2, out="odd.zarr")
    assert ds["θ"][0, -1] == pytest.approx(2 / math.e)


@pytest.mark.slow
def test_a_linear_system_has_its_exact_exponents_and_is_no_chaos():
    system = flow(dict.fromkeys("xyz", 1), x="0.25*x + 5*y", y="-y + z", z="-3*z")
    ds = chaoskit.lyapunov(system=system, t_max=100)
    assert ds.exponents.values == pytest.approx([0.25, -1, -3], abs=1e-6)
    assert ds.attrs["verdict"] != "chaotic"


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 5])
def test_the_order_of_the_states_does_not_hide_chaos(count):
    lorenz = {"x": "10*(y - x)", "y": "x*(28 - z) - y", "z": "x*y - 8/3*z"}
    system = flow(dict.fromkeys("uwxyz", 1), u="x - u", w="y - 2*w", **lorenz)
    ds = chaoskit.lyapunov(system=system, count=count, t_max=300)
    assert ds.exponents[:2].values == pytest.approx([0.9, 0], abs=0.08)
    assert ds.attrs["verdict"] == "chaotic"


@pytest.mark.slow
def test_a_symmetry_does_not_hide_the_largest_exponent():
    saddle = flow({"x": 0, "y": 0}, {"a": 1}, x="-a*y", y="-a*x")
    ds = chaoskit.lyapunov(system=saddle, x=("a", [1, 2]), transient=10)
    assert ds.exponent.values == pytest.approx([1, 2], abs=1e-4)


@pytest.mark.slow
def test_kinks_leave_exponents_finite():
    dragged = flow({"x": 1, "v": 0}, x="v", v="-max(x, 2*x) - abs(x)/9 - v*sqrt(v^2)")
    assert np.isfinite(chaoskit.lyapunov(system=dragged, t_max=5).exponents).all()


def test_random_starts_need_an_energy_that_is_periodic_in_the_angles():
    tilted = {"lagrangian": "q_dot^2/2 + cos(q) + q/9", "start": {"q": 0}, "angles": ["q"]}
    with pytest.raises(InputError, match="no bound"):
        chaoskit.poincare(system=tilted, set={"energy": 2}, random=5)


@pytest.mark.slow
def test_a_store_cannot_name_a_file_to_run():
    chaoskit.simulate(t_max=0.1, out="shared.zarr")
    Path("shared.zarr/status/provenance/record").unlink()
    root = Path("shared.zarr/zarr.json")
    root.write_text(root.read_text().replace('"system": "double"', '"system": "mine.py"'))
    Path("mine.py").write_text("open('ran', 'w').close()")
    with pytest.raises(InputError, match="may name no file"):
        chaoskit.simulate(system="shared.zarr")
    assert not Path("ran").exists()


@pytest.mark.slow
def test_the_store_reruns_and_plots_without_the_file(cli):
    Path("mine.toml").write_text(ELASTIC.read_text())
    first = cli("fliptime --system mine.toml --y theta_dot=-9:9 --grid 6 --t-max 2 --json").json[
        "store"
    ]
    Path("mine.toml").write_text(f"# a comment\n{ELASTIC.read_text()}")
    assert (
        "nothing was computed"
        in cli("fliptime --system mine.toml --y theta_dot=-9:9 --grid 6 --t-max 2").err
    )
    Path("mine.toml").write_text(ELASTIC.read_text().replace("k/2", "k/3"))
    assert (
        "--system"
        in cli(f"fliptime --system mine.toml --y theta_dot=-9:9 --grid 6 --t-max 2 -o {first}").err
    )
    Path("mine.toml").unlink()

    command = cli(f"info {first}").out.split("chaoskit fliptime")[1]
    assert cli("fliptime", *shlex.split(command), "-o", "again.zarr", "--plot").code == 0
    assert snapshot("again.zarr") == snapshot(first)
    assert cli(f"simulate --system {first} --t-max 1").code == 0


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-x^2", -9),
        ("2^x^2", 512),
        ("2**-x", 0.125),
        ("1 - x - 2", -4),
        ("12/x/2", 2),
        ("2*-x + +1", -5),
        ("1e1 + .5*pi/π", 10.5),
        ("where(x >= 3, 1, 2) + (x < 3)", 1),
        ("min(x, 2)*max(x, 2) − abs(-x)", 3),
        (" + ".join(["x"] * 5000), 15000),
    ],
)
def test_precedence(text, value):
    assert BatchFunction([parse(text, X, "f")])({"x": 3})[0] == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x + sinn(x)", "character 5.*Did you mean 'sin'"),
        ("x + xx", "character 5.*Did you mean 'x'"),
        ("2x", "character 2.*write \\*"),
        ("x(1)", "write \\*"),
        ("(x", r"\) is missing"),
        ("x)", "out of place"),
        ("x +", "not the end"),
        ("", "not the end"),
        ("sin x", "needs brackets"),
        ("atan2(x)", "takes 2"),
        ("x/0", "divides by zero"),
        ("log(0)", "no finite number"),
        ("x > 0 & x < 1", "write 'and'"),
        ("x = 1", "write '=='"),
        ("2*not x", "needs brackets"),
        ("mod(x, 0)", "divides by zero"),
        ("min(x)", "takes 2 or more"),
        ("heaviside(x, 1, 2)", "takes 1 or 2"),
        ("9^9^9^9", "no finite number"),
        ("(" * 100_000 + "x", "nested more than 64"),
        ("-" * 100_000 + "x", "nested more than 64"),
        ("x.real", "out of place"),
        ("__import__('os')", "Unknown function"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_formula_is_placed(text, cause):
    with pytest.raises(InputError, match=f"equations.x.*{cause}"):
        chaoskit.simulate(system=flow({"x": 1}, x=text))


@pytest.mark.slow
@settings(max_examples=500)
@given(
    st.lists(
        st.sampled_from(
            [
                *"x()+-*/^,<. 019e%=!",
                " not ",
                " and ",
                "exp",
                "sin",
                "min",
                "where",
                "**",
                "pi",
                "1e308",
            ]
        )
        | st.characters()
    )
)
def test_any_text_parses_or_is_refused(pieces):
    try:
        graph = parse("".join(pieces), X, "f")
    except InputError as error:
        assert str(error).startswith("In f, at character")
    else:
        assert BatchFunction([graph])({"x": 0.5}).shape == (1,)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "either a lagrangian"),
        ("[equations]\nx = -x", "not valid TOML.*line 2"),
        ('lagrangean = "x"', "Did you mean 'lagrangian'"),
        ('[start]\nx = 1\nlagrangian = "x_dot^2"', "above the first table"),
        ('lagrangian = "x^2"\n[start]\nx = 1', "no inertia"),
        ('lagrangian = "x_dot^2"', "each coordinate"),
        ('[equations]\nx = "1"', "no value for x"),
        ('[equations]\nx = "1"\n[start]\nx = 1\ny = 1', "but no equation"),
        ('[equations]\nx = "1"\n[start]\nx = "soon"', "start.x must be a number"),
        ('[equations]\nx = "1"\n[start]\nx = false', "start.x must be a number"),
        ("[equations]\nx = [1]", "equations.x must be a formula"),
        ('[equations]\nt = "1"\n[start]\nt = 1', "already has a meaning"),
        ('[equations]\n"a/b" = "1"', "is no name"),
        ('[equations]\nx = "1"\n[start]\nx = 1\n[parameters]\nx = 1', "two things"),
        ('angles = ["x"]\n[equations]\nx = "-x"\n[start]\nx = 1', "whole turn"),
        ("[equations]\n" + "".join(f'x{i} = "1"\n' for i in range(513)), "512 is the most"),
        (
            '[start]\nx = 1\n[equations]\nx = "' + "+".join(f"x*{i}" for i in range(9000)) + '"',
            "operations",
        ),
        ("a = " + "[" * 100_000, "nested too deeply"),
        ("#" * 1_000_001, "too large"),
        ("\0\1\2" * 9 + "\xff" * 99, "NUL"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_named(text, cause):
    Path("bad.toml").write_text(text)
    with pytest.raises(InputError, match=f"bad.toml.*({cause})"):
        chaoskit.simulate(system="bad.toml")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rate", "reason"),
    [
        ("x^2", "escaped"),
        ("log(-x)", "logarithm"),
    ],
)
def test_a_singular_system_fails_with_its_reason(rate, reason):
    with pytest.warns(ChaoskitWarning, match=reason):
        assert chaoskit.simulate(system=flow({"x": 1}, x=rate)).attrs["failed"] == 1


@pytest.mark.slow
def test_a_python_function_is_the_same_system():
    def lorenz(x, y, z, sigma=10, rho=28, beta=8 / 3):
        return np.array([[-sigma, sigma, 0], [rho - z, -1, 0], [y, 0, -beta]]) @ np.array([x, y, z])

    mine = chaoskit.System(lorenz, start={"z": 1, "y": 1, "x": 1})
    ours, theirs = (chaoskit.simulate(system=s, set={"rho": 20}, t_max=3) for s in (mine, "lorenz"))
    np.testing.assert_allclose(
        ours[["x", "y", "z"]].to_dataarray(), theirs[["x", "y", "z"]].to_dataarray(), atol=1e-8
    )


@pytest.mark.slow
def test_numpys_functions_in_a_python_system():
    def rate(x, t):
        gate = np.where((x > 0.2) & ~(t > 9) | (x == 7), np.tanh(x), -np.exp(-x))
        pair = np.sin(np.array([x, 2 * x])) * np.float64(2) + np.array([1.0, 2.0]) * x
        return (
            gate
            + pair.sum()
            + 2**x
            + np.clip(x, 0, 0.5)
            - abs(np.arctan2(t + 1, x))
            + np.sqrt(1 + x**2)
        )

    system, h = chaoskit.System(rate, {"x": 0}), 2**-20  # one step, which meets no switch
    ds = chaoskit.simulate(
        system=system, x=("x", [0.1, 0.7]), integrator="euler", dt=h, t_max=h, sample_dt=h
    )
    assert ds.x.diff("time").values.ravel() / h == pytest.approx(
        [rate(np.float64(x), np.float64(0)) for x in (0.1, 0.7)]
    )


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: np.spacing(x), "cannot use spacing"),
        (lambda x: (x, x), "2 rates for 1"),
        (lambda x, k: k, "k needs a default"),
        (lambda x: None, "finite numbers"),
        (lambda y=1: y, "no argument"),
    ],
)
def test_what_a_python_system_cannot_do(function, cause):
    with pytest.raises(InputError, match=cause):
        chaoskit.System(function, {"x": 1})


@warnings_allowed
def test_a_python_file(cli):
    lines = [
        "import chaoskit, numpy as np",
        "def swing(a, a_dot, g=4):",
        "    return a_dot**2 / 2 + g * np.cos(a)",
    ]
    lines.append("system = chaoskit.System.from_lagrangian(swing, {'a': 1e-4}, angles=['a'])")
    Path("swing.py").write_text("\n".join(lines))
    ds = chaoskit.open(cli("simulate --system swing.py --t-max 2 --json").json["store"])
    np.testing.assert_allclose(ds.a[0], 1e-4 * np.cos(2 * ds.time), atol=1e-10)
    assert cli("systems swing.py --json").json["swing"]["parameters"] == {"g": 4}
    Path("swing.py").write_text("\n".join(lines).replace("g * np.cos(a)", "g * np.spacing(a)"))
    reply = cli("simulate --system swing.py")
    assert reply.code == 2
    assert "swing.py, line 3" in reply.err


def test_a_function_in_the_style_of_scipy_is_told_what_to_change():
    with pytest.raises(chaoskit.InputError, match="one argument"):
        chaoskit.System(lambda t, y: [y[1], -y[0]], start={"y": [1, 0]})


@pytest.mark.slow
def test_the_pendulum_from_a_file_is_solved_and_judged_as_the_built_in_one():
    systems = "double", DOUBLE
    values = {"theta1": np.linspace(0.1, 3, 32)}
    built_in, from_a_file = (
        Solver(load(system), [], TIGHT).solve(values, 2.0).steps for system in systems
    )
    assert from_a_file == pytest.approx(built_in, abs=1)
    built_in, from_a_file = (chaoskit.simulate(system=system).attrs for system in systems)
    assert "relative_agreement" not in from_a_file
    assert from_a_file["trusted_until"] == pytest.approx(built_in["trusted_until"], abs=1.5)
