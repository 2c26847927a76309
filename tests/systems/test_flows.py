"""The built-in systems other than the double pendulums, and bifurcation diagrams."""

import numpy as np
import pytest
from helpers import ROOT, warnings_allowed
from scipy.integrate import solve_ivp
from scipy.stats import ks_2samp

import chaoskit
from chaoskit import systems
from chaoskit.options.defaults import Defaults
from chaoskit.options.given import GivenStarts
from chaoskit.starts.choice import choose_starts

pytestmark = pytest.mark.slow

TEXTBOOK = {
    "driven": lambda t, a, w, drive=1.2: (w, -w / 2 - np.sin(a) + drive * np.cos(2 * t / 3)),
    "duffing": lambda t, x, v: (v, -0.3 * v + x - x**3 + 0.5 * np.cos(1.2 * t)),
    "lorenz": lambda t, x, y, z: (10 * (y - x), 28 * x - y - x * z, x * y - 8 * z / 3),
    "rossler": lambda t, x, y, z: (-y - z, x + y / 5, 0.2 + x * z - 5.7 * z),
    "henon-heiles": lambda t, x, y, u, v: (u, v, -x - 2 * x * y, -y - x**2 + y**2),
}
EXACT = {"method": "DOP853", "rtol": 1e-11, "atol": 1e-12}


@pytest.mark.parametrize("name", TEXTBOOK)
def test_each_flow_is_the_textbooks_and_is_chaotic(name):
    system = systems.load(name)
    start = [system.defaults[state] for state in system.states]
    truth = solve_ivp(lambda t, y: TEXTBOOK[name](t, *y), (0, 5), start, **EXACT).y[:, -1]
    end = chaoskit.simulate(system=name, t_max=5).squeeze().isel(time=-1)
    assert [end[state] for state in system.states] == pytest.approx(truth, abs=1e-7)
    assert chaoskit.lyapunov(system=name, t_max=2000).attrs["verdict"] == "chaotic"


def test_the_lorenz_spectrum():
    ds = chaoskit.lyapunov(system="lorenz", t_max=5000, transient=100)
    assert (abs(ds.exponents - [0.906, 0, -14.572]) < [0.01, 0.01, 0.02]).all()
    assert round(ds.attrs["kaplan_yorke_dimension"], 2) == 2.06


@pytest.mark.parametrize(("name", "values"), [("lorenz", {"rho": 10}), ("rossler", {"c": 2.5})])
def test_a_point_and_a_cycle_are_regular(name, values):
    assert chaoskit.lyapunov(system=name, set=values, transient=100).attrs["verdict"] == "regular"


@pytest.mark.parametrize("values", [{"rho": 160}, {"x": 0, "y": 0, "z": 5}])
def test_a_wild_transient_or_a_fall_onto_a_saddle_is_no_chaos(values):
    assert chaoskit.lyapunov(system="lorenz", set=values, t_max=200).attrs["verdict"] != "chaotic"


@warnings_allowed
def test_classifying_a_dissipative_flow():
    ds = chaoskit.lyapunov(system="rossler", x=("c", [2.5, 4, 4.475, 5.7]), classify=True)
    assert ds.verdict.values.tolist() == [1, 1, 2, 2]
    assert (
        chaoskit.lyapunov(system="rossler", set={"c": 2.5}, transient=200).attrs[
            "kaplan_yorke_dimension"
        ]
        == 1
    )


def test_a_long_chain_keeps_its_energy():
    assert (
        chaoskit.energy(system="chain:16", integrator="dop853", t_max=2).attrs["runs"][0][
            "max_drift"
        ]
        < 1e-6
    )


@warnings_allowed
@pytest.mark.parametrize(
    "name", ["driven", "lorenz", "henon-heiles", "chain:1", ROOT / "examples/elastic.toml"], ids=str
)
def test_every_analysis_works_or_says_why(cli, rough_figures, name):
    system = systems.load(name)
    sweep = f"--x {system.parameters[0]}=0.5:1 --grid 3"
    for line, applies in {
        "simulate": True,
        "simulate --fan 6": True,
        "diverge": True,
        "diverge --ensemble 4": True,
        "poincare": True,
        "lyapunov": True,
        f"lyapunov {sweep} --classify --classify-time 9": True,
        f"bifurcation {sweep} --transient 1 --lyapunov": True,
        f"fliptime {sweep}": bool(system.angles),
        "energy --dt 0.1": system.mechanics.energy is not None,
        "simulate --random 2": system.mechanics.energy is not None,
    }.items():
        reply = cli(f"{line} --t-max 3 --plot --system", str(name))
        assert reply.code == (0 if applies else 2), (line, reply.err)


def test_the_listing(cli):
    listing = cli("systems --json").json
    assert listing["lorenz"]["parameters"] == {"sigma": 10, "rho": 28, "beta": 8 / 3}
    assert "theta3=2.6" in cli("systems").out


def test_random_starts_fill_a_well_and_stay_in_it():
    drawn = choose_starts(
        systems.load("henon-heiles"), GivenStarts(set={"energy": 0.16}, random=3000), Defaults()
    ).values()
    x, y = np.random.default_rng(9).uniform(-1, 1, (2, 100_000))
    in_the_well = (
        (y > -0.5) & (y < 1 - 3**0.5 * abs(x)) & ((x**2 + y**2) / 2 + x**2 * y - y**3 / 3 < 0.16)
    )
    for name, thrown in (("x", x), ("y", y)):
        assert ks_2samp(drawn[name], thrown[in_the_well]).pvalue > 1e-3


def test_the_driven_pendulum_doubles_its_period_where_scipy_says():
    def is_doubled(drive):
        times = 3 * np.pi * np.array([199, 200])
        rates = solve_ivp(
            lambda t, y: TEXTBOOK["driven"](t, *y, drive),
            (0, times[1]),
            [0.2, 0],
            t_eval=times,
            **EXACT,
        ).y[1]
        return abs(rates[1] - rates[0]) > 1e-3

    ds = chaoskit.bifurcation(
        system="driven", x=("drive", 1.05, 1.075), grid=25, transient=1870, t_max=20, lyapunov=True
    )
    assert ds.omega.dims == ("drive", "crossing")
    assert ds.crossing_time[0].values == pytest.approx(3 * np.pi * np.array([199, 200]))
    doubled = (abs(ds.omega.diff("crossing")) > 1e-3).values.ravel()
    first = doubled.argmax()
    assert doubled[first:].all()
    assert [is_doubled(drive) for drive in ds.drive.values[first - 1 : first + 1]] == [False, True]


def test_maxima_and_the_exponent_along_a_sweep():
    ds = chaoskit.bifurcation(system="rossler", x=("c", [2.5, 3.5, 4, 5.7]), lyapunov=True)
    distinct = [1 + (np.diff(np.sort(row[np.isfinite(row)])) > 0.01).sum() for row in ds.x.values]
    assert distinct[:3] == [1, 2, 4]
    assert distinct[3] > 50
    assert abs(ds.y + ds.z).max() < 1e-9
    assert ds.exponent.values == pytest.approx([0, 0, 0, 0.07], abs=0.015)


def test_each_value_of_a_swept_frequency_has_its_own_period():
    ds = chaoskit.bifurcation(system="duffing", x=("omega", [1, 2]), transient=0, t_max=7)
    np.testing.assert_allclose(ds.crossing_time, np.pi * np.array([[0, 2, np.nan], [0, 1, 2]]))
