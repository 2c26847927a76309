"""All the equilibria at one value of the parameters, and maps of their number."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from helpers import flow, warnings_allowed

import chaoskit
from chaoskit.analyses.equilibria.portrait import Portrait

slow = pytest.mark.slow
CUSP = flow({"x": 0}, x="m + l*x - x^3") | {"parameters": {"m": 0, "l": 1}}


def found(system, **options):
    return chaoskit.equilibria(system=system, **options).attrs["equilibria"]


def points(equilibria):
    return np.array([list(own["point"].values()) for own in equilibria])


@slow
def test_lorenz_has_three_and_the_command_says_where_it_looked(cli, rough_figures):
    summary = cli("equilibria --system lorenz --json --plot").json
    side = math.sqrt(72)
    truth = [[-side, -side, 27], [0, 0, 0], [side, side, 27]]
    assert points(summary["equilibria"]) == pytest.approx(np.array(truth), abs=1e-12)
    _, origin, wing = summary["equilibria"]
    assert (origin["kind"], wing["kind"]) == ("saddle", "saddle-focus")
    roots = np.roots([1, 41 / 3, 8 / 3 * 38, 20 * 8 / 3 * 27])
    roots = sorted(roots, key=lambda x: (-x.real, -x.imag))
    assert [complex(*pair) for pair in wing["eigenvalues"]] == pytest.approx(roots)
    assert (summary["still_finding"], list(summary["box"])) == (False, ["x", "y", "z"])

    table = pd.read_csv(cli("export --json").json["table"])
    assert list(table.kind_meaning) == ["saddle-focus", "saddle", "saddle-focus"]
    assert points(found("lorenz", box={"x": (1, 20)})) == pytest.approx(np.array(truth[2:]))


@slow
def test_angles_wrap_and_a_conservative_system_has_a_centre():
    centre, *others = found("double")
    assert (centre["kind"], centre["stability"]) == ("centre", "neutral")
    frequencies = [imaginary for _, imaginary in centre["eigenvalues"] if imaginary > 0]
    assert sorted(np.square(frequencies)) == pytest.approx(9.81 * (2 + np.array([-1, 1]) * 2**0.5))
    assert [own["stability"] for own in others] == ["unstable"] * 3
    assert points(others)[:, :2] / math.pi == pytest.approx(np.array([[0, 1], [1, 0], [1, 1]]))


@slow
def test_units_do_not_matter_even_from_a_start_at_rest():
    system = flow(
        {"x": 0, "y": 0, "z": 0},
        x="1e5*10*(y*1e-12 - x)",
        y="1e5*(1e12*x*(28 - z) - y)",
        z="1e5*(x*y - 8/3*z)",
    )
    side = math.sqrt(72)
    assert points(found(system))[2] == pytest.approx([side * 1e-6, side * 1e6, 27], rel=1e-12)


@slow
@pytest.mark.parametrize(
    ("start", "rate", "roots"),
    [
        (0.5, "1/(x - 1) - x", [(1 - 5**0.5) / 2, (1 + 5**0.5) / 2]),
        (0.5, "-x*exp(-x^2)", [0]),
        (0.5, "1e-9 + (x - 1)^2", []),
        (0.5, "x^2 - 2*x + 1", [1]),
        (0.5, "-x*(x - 1e-6)*(x - 1)*(x - 1e5)/1e5", [0, 1e-6, 1, 1e5]),
        (1e6 + 0.5, "x - 1e6 - (x - 1e6)^3", [1e6 - 1, 1e6, 1e6 + 1]),
    ],
)
def test_poles_tails_ghosts_and_close_roots(start, rate, roots):
    equilibria = found(flow({"x": start}, x=rate))
    assert list(points(equilibria).ravel()) == pytest.approx(roots, rel=1e-7)


@slow
def test_the_roots_of_random_cubics():
    for m, slope in np.random.default_rng(0).normal(size=(6, 2)) * [0.3, 2]:
        roots = np.roots([-1, 0, slope, m])
        truth = np.sort(roots[roots.imag == 0].real)
        equilibria = found(CUSP, set={"m": m, "l": slope}, box={"x": (-5, 5)})
        assert points(equilibria).ravel() == pytest.approx(truth, rel=1e-12)
        assert [own["stability"] == "stable" for own in equilibria] == list(slope < 3 * truth**2)


@slow
@pytest.mark.parametrize(
    ("x", "y", "dimensions"),
    [("x*(2 - x^2 - y^2)", "y*(2 - x^2 - y^2)", [0, 1]), ("0", "y*(0.3 - y)", [1, 1])],
)
def test_each_line_of_equilibria_is_listed_once(x, y, dimensions):
    equilibria = found(flow({"x": 0.5, "y": 0.1}, x=x, y=y))
    assert sorted(own["dimension"] for own in equilibria) == dimensions
    assert {own["kind"] for own in equilibria if own["dimension"]} == {"degenerate"}


@slow
def test_endless_equilibria_are_cut_off_at_the_box():
    with pytest.warns(chaoskit.ChaoskitWarning, match="no end"):
        ds = chaoskit.equilibria(system=flow({"x": 0.5}, x="sin(x)"))
    turns = math.floor(ds.attrs["box"]["x"][1] / math.pi)
    assert ds.x.values / math.pi == pytest.approx(np.arange(-turns, turns + 1))
    assert turns >= 1


@slow
@pytest.mark.parametrize("x", [1e12, 1e300])
def test_a_start_that_is_far_from_them_all(x):
    side = math.sqrt(72)
    equilibria = found("lorenz", set={"x": x})
    truth = [[-side, -side, 27], [0, 0, 0], [side, side, 27]]
    assert points(equilibria) == pytest.approx(np.array(truth))
    assert [own["kind"] for own in equilibria] == ["saddle-focus", "saddle", "saddle-focus"]


@slow
@pytest.mark.parametrize(("start", "size"), [(0, 1e12), (0, 1e-15), (1e-300, 1), (1e30, 1)])
def test_a_motion_that_shows_nothing_of_their_size(start, size):
    system = flow({"x": start}, x="x*(1 - x/K)*(10*x/K - 1)") | {"parameters": {"K": size}}
    equilibria = found(system)
    assert points(equilibria).ravel() / size == pytest.approx([0, 0.1, 1])
    assert [own["stability"] for own in equilibria] == ["stable", "unstable", "stable"]


@slow
def test_close_equilibria_far_from_zero():
    system = flow({"x": 150.5}, x="-0.1*(x - 150) + (x - 150)^3 - (x - 150)^5")
    truth = np.sort(np.roots([-1, 0, 1, 0, -0.1, 0])) + 150
    assert points(found(system)).ravel() == pytest.approx(truth, abs=1e-9)


@slow
def test_equilibria_a_millionth_apart_at_300(cli, tmp_path):
    """A plate that is pulled towards an electrode rests where u (1 - u)² = 0.09."""
    path = tmp_path / "plate.toml"
    force = "300 - x - v/2 + 0.09e-6/(1 - (x - 300)/1e-6)^2"
    path.write_text(f'[start]\nx = 300\nv = 0\n[equations]\nx = "v"\nv = "{force}"')
    printed = re.findall(r"x=(\S+) v=0 ", cli(f"equilibria --system {path}").out)
    truth = np.sort(np.roots([1, -2, 1, -0.09]))
    assert (np.array(printed, float) - 300) / 1e-6 == pytest.approx(truth, abs=1e-6)


@slow
@warnings_allowed
@pytest.mark.parametrize(("height", "jumps"), [(1, False), (1.001, True)])
def test_only_a_real_jump_gives_the_warning(height, jumps):
    rate = f"interp(x, [0, 1, 2], [0, 2, 1]) - where(x < 3, 1, {height} + x - 3)/(1 + abs(x))"
    warnings = chaoskit.equilibria(system=flow({"x": 2}, x=rate)).attrs["warnings"]
    assert any("The equations jump" in own for own in warnings) == jumps


@slow
def test_forty_states():
    """Chafee and Infante's equation has two equilibria for each unstable mode, and one at 0."""
    u = ["0", *(f"u{i}" for i in range(40)), "0"]
    rates = {
        own: f"170*({left} - 2*{own} + {right}) + 5*{own} - {own}^3"
        for left, own, right in zip(u, u[1:], u[2:], strict=False)
    }
    ds = chaoskit.equilibria(system=flow(dict.fromkeys(rates, 0.1), **rates))
    assert sorted((ds.eigenvalues_real > 0).sum("index").values) == [0, 0, 1, 1, 2]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        pytest.param("--system duffing", "is driven.*chaoskit orbit", marks=slow),
        ("--system simplest-walker", "chaoskit gait"),
        ("--system lorenz --x z=0:1", "only a parameter"),
        ("--system lorenz --x rho=1,2", "over a range"),
        ("--system lorenz --verify", "--x and --y"),
        ("--set energy=1", "its own energy"),
        ("--box p1=0:1", "a momentum"),
    ],
)
def test_what_has_no_meaning_is_refused(cli, line, words):
    reply = cli(f"equilibria {line}")
    assert reply.code == 2
    assert re.search(words, " ".join(reply.err.split()))


@slow
def test_the_map_of_the_cusp(rough_figures):
    ds = chaoskit.equilibria(system=CUSP, box={"x": (-3, 3)}, x="m=-1:1", y="l=-1:2", grid=32)
    has_three = 4 * ds.l**3 > 27 * ds.m**2
    assert (ds["count"] == 1 + 2 * has_three).all()
    assert (ds.stable_count == 1 + has_three).all()
    assert ds.attrs["converged_fraction"] == 1
    assert ds.attrs["cells_by_count"]["3"] == has_three.sum()
    legend = chaoskit.plot(ds, view="count").axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["1", "3"]


@slow
def test_a_map_counts_fixed_points_that_lie_far_outside_the_motion():
    ds = chaoskit.equilibria(system="henon", x="a=-0.5:1.5", y="b=-1:1", grid=9)
    assert (ds["count"] == 2 * ((1 - ds.b) ** 2 + 4 * ds.a > 0)).all()


@slow
@warnings_allowed
def test_the_check_of_a_map_sees_too_few_guesses(monkeypatch):
    monkeypatch.setattr("chaoskit.analyses.equilibria.count_map._MOST_GUESSES", 2)
    options = {"system": CUSP, "box": {"x": (-3, 3)}, "x": "m=-0.1:0.1", "y": "l=1:2", "grid": 2}
    assert chaoskit.equilibria(**options).attrs["likely_wrong"] == 4
    assert (chaoskit.equilibria(**options, refine=True)["count"] == 3).all()


@slow
def test_a_portrait_has_the_stable_cycle_and_not_the_unstable_one():
    growth = "(x^2 + y^2 - 1)*(4 - x^2 - y^2)/10"
    system = flow({"x": 1.5, "y": 0}, x=f"x*{growth} - y", y=f"y*{growth} + x")
    (cycle,) = Portrait(chaoskit.equilibria(system=system)).cycles
    assert np.hypot(*cycle.T) == pytest.approx(2, rel=1e-5)


@slow
def test_the_separatrices_of_a_tiny_double_well_at_300_lose_energy():
    system = flow({"x": 300, "v": 0}, x="v", v="x - 300 - 1e12*(x - 300)^3 - v/2")
    portrait = Portrait(chaoskit.equilibria(system=system))
    x, v = ((np.vstack(portrait.separatrices(1)) - [300, 0]) / 1e-6).T
    assert (v**2 / 2 - x**2 / 2 + x**4 / 4).max() == pytest.approx(0, abs=1e-4)
    assert (portrait.cycles, np.ptp(portrait.window, axis=0).max() < 1e-5) == ([], True)


@slow
def test_closed_orbits_round_a_centre_are_no_stable_cycles():
    """Lotka and Volterra's flow conserves a quantity, although its divergence is not 0."""
    system = flow({"x": 0.5, "y": 0.5}, x="x*(2 - y)", y="y*(x - 1)")
    assert Portrait(chaoskit.equilibria(system=system)).cycles == []


@slow
def test_a_motion_that_runs_away_is_no_cycle():
    herd = flow({"x": 0.5, "y": 0.3}, x="x*(1 - x) - sqrt(x)*y", y="y*(sqrt(x) - 0.5)")
    assert not Portrait(chaoskit.equilibria(system=herd)).cycles


@slow
def test_a_portrait_frames_the_equilibria_although_the_motion_runs_away():
    system = flow({"x": 0, "y": 0}, x="y", y="-0.1 - 0.01*x + x^2 - x*y")
    assert np.abs(Portrait(chaoskit.equilibria(system=system)).window).max() < 2


@slow
def test_a_pendulums_portrait_has_separatrices_and_no_cycle(rough_figures):
    ax = chaoskit.plot(chaoskit.equilibria(system="chain:1"), view="portrait").axes[0]
    lines = {line.get_label(): line.get_xydata() for line in ax.lines}
    assert "stable cycle" not in lines
    for label in ("stable manifold", "unstable manifold"):
        angle, rate = lines[label][np.isfinite(lines[label]).all(axis=1)].T
        assert np.ptp(angle) > 6
        assert rate**2 / 2 == pytest.approx(9.81 * (1 + np.cos(angle)), abs=1e-3)


@pytest.mark.parametrize("power", [0.3, 0.5])
def test_solows_economy_leaves_zero_where_its_slope_is_infinite(power):
    with pytest.warns(chaoskit.ChaoskitWarning, match="slope is infinite"):
        ds = chaoskit.equilibria(system=flow({"k": 1}, k=f"3*k^{power} - k"))
    assert ds.k.values == pytest.approx([0, 3 ** (1 / (1 - power))])
    assert [own["stability"] for own in ds.attrs["equilibria"]] == ["unstable", "stable"]
