"""The words on every figure: its title, and each panel's axes, legend and colour bar."""

from typing import NamedTuple

import pytest
from drawn import RUNS, colour_bars, legend, panels, result

import chaoskit

pytestmark = pytest.mark.slow


class Panel(NamedTuple):
    x: str
    y: str
    legend: list[str] | None = None
    """None if it quotes the result's numbers: those entries are checked with their lines."""
    log: str = ""
    """The axes that are logarithmic."""


TIME, X, Y = "time (s)", "$x$ (m)", "$y$ (m)"
THETA1, THETA2 = r"$\theta_{1}$ (rad)", r"$\theta_{2}$ (rad)"
OMEGA1, OMEGA2 = r"$\omega_{1}$ (rad/s)", r"$\omega_{2}$ (rad/s)"
Q1, Q2, GAMMA = "$q_{1}$ (rad)", "$q_{2}$ (rad)", r"$\gamma$ (rad)"
THETAS, OMEGAS = [r"$\theta_{1}$", r"$\theta_{2}$"], [r"$\omega_{1}$", r"$\omega_{2}$"]

TWINS = {
    "curves": Panel(TIME, "distance", log="y"),
    "paths": Panel(X, Y, ["the start", "offset by 0.001"]),
}
SPLITS = Panel(r"offset in $\theta_{1}$ (rad)", "split time (s)", log="x")
OFFSETS = ["offset 0.0001", "offset 1e-6"]
SECTION = Panel(THETA2, "$p_{2}$ (kg m²/s)", [])
PLANES = {"path": Panel(X, Y, []), "plane": Panel(THETA1, THETA2, [])}
MULTIPLIERS = Panel("multiplier, real part", "imaginary part", [])
GAIT = {
    "cycle": Panel(
        "angle from the ramp's normal (rad)",
        "its rate (rad/s)",
        ["stance leg", "strike", "swing leg"],
    ),
    "multipliers": MULTIPLIERS,
}


def spectrum(time):
    return {
        "history": Panel(time, "estimate of the exponent (1/s)", log="x"),
        "sali": Panel(time, "SALI", [], log="xy"),
    }


def states(*more):
    return {
        "series": Panel(TIME, f"{', '.join(THETAS)} (rad)", [*THETAS, *more]),
        "speeds": Panel(TIME, f"{', '.join(OMEGAS)} (rad/s)", [*OMEGAS, *more]),
    }


def fan(*starts):
    entries = [rf"$\theta_{{1}}$ = {start}" for start in starts]
    return PLANES | {"series": Panel(TIME, THETA2, entries), "speeds": Panel(TIME, OMEGA2, entries)}


# The title, the panels, and the labels of the colour bars.
FIGURES = {
    "twins": ("Twins: double (dop853, tol 1e-12)", TWINS, []),
    "offsets": ("Twins: double (dop853, tol 1e-12)", TWINS | {"splits": SPLITS}, []),
    "ensemble": (
        "60 pairs of twins: double (dop853, tol 1e-9)",
        TWINS | {"histogram": Panel("split time (s)", "pairs", [])},
        [],
    ),
    "ensembles": (
        "40 pairs of twins: double (dop853, tol 1e-9)",
        TWINS
        | {"histogram": Panel("split time (s); 37 never split", "pairs", []), "splits": SPLITS},
        [],
    ),
    "swept twins": (
        "Twins: double (dop853, tol 1e-12)",
        {
            "split_time": Panel(THETA1, "split time (s)", OFFSETS),
            "exponent": Panel(THETA1, "fitted exponent (1/s)", OFFSETS),
        },
        [],
    ),
    "energy": (
        "Energy drift: double",
        {
            "drift": Panel(TIME, r"largest $|E - E_0| \,/\, |E_0|$ so far", log="y"),
            "cost": Panel(
                "evaluations of the right-hand side",
                "largest drift",
                [
                    "euler",
                    "rk4",
                    "gauss",
                    "dop853",
                    "step 0.01",
                    "step 0.05",
                    "step 0.1",
                    "adaptive",
                ],
                log="xy",
            ),
        },
        [],
    ),
    "spectrum": ("Lyapunov spectrum, {verdict}: double (dop853, tol 1e-9)", spectrum(TIME), []),
    "long spectrum": (
        "Lyapunov spectrum, chaotic: double (dop853, tol 1e-9)",
        spectrum("time after the transient (s)"),
        [],
    ),
    "trajectory": (
        "One trajectory: double (dop853, tol 1e-12)",
        PLANES | states("a tighter run differs"),
        [TIME, TIME],
    ),
    "flow": (
        "One trajectory: lorenz (dop853, tol 1e-12)",
        {
            "series": Panel("time", "$x$", ["$x$"]),
            "speeds": Panel("time", "$y$, $z$", ["$y$", "$z$"]),
            "plane": Panel("$x$", "$z$", []),
        },
        ["time"],
    ),
    "narrow fan": ("3 trajectories: double (dop853, tol 1e-12)", fan(1, 2, 2.5), []),
    "wide fan": (
        "8 trajectories: double (dop853, tol 1e-12)",
        fan(),
        [r"$\theta_{1}$ at the start (rad)"] * 2,
    ),
    "walk": (
        "One trajectory: walker (dop853, tol 1e-12)",
        {
            "path": Panel("down the ramp (m)", "height (m)", ["stance leg", "swing leg"]),
            "plane": PLANES["plane"],
            **states(),
        },
        [TIME],
    ),
    "section": (
        r"Section $\theta_{1}$ = 0 at energy −15 J: double (dop853, tol 1e-12)",
        {"up": SECTION, "down": SECTION},
        [],
    ),
    "stroboscope": (
        "Once a period: driven (dop853, tol 1e-12)",
        {"up": Panel(r"$\theta$ (rad)", r"$\omega$", [])},
        [],
    ),
    "bifurcation": (
        "Maxima of $x$: rossler (dop853, tol 1e-9)",
        {"x": Panel("$c$", "$x$", []), "exponent": Panel("$c$", "exponent", [])},
        [],
    ),
    "fractal": (
        "The boundary between values of flip_arm",
        {
            "boxes": Panel("scale (cells)", "boxes that hold boundary", log="xy"),
            "uncertainty": Panel("scale (cells)", "share of uncertain cells", log="xy"),
            "wada": Panel("scale (cells)", "share of the boundary near all 3 outcomes", log="x"),
        },
        [],
    ),
    "reach": (
        "Inverse kinematics: planar arm",
        {
            "paths": Panel(X, Y, ["start", "dls", "pinv", "svd", "transpose", "target"]),
            "convergence": Panel("iteration", "distance left (m)", log="y"),
        },
        [],
    ),
    "targets": (
        "Targets: planar arm (dls, tol 2e-12)",
        {"targets": Panel(X, Y, ["not reached"])},
        ["iterations"],
    ),
    "gait": ("A stable gait: walker (dop853, tol 1e-13)", GAIT, []),
    "unstable gait": (r"An unstable gait: walker, $\gamma$ = 0.063 (dop853, tol 1e-13)", GAIT, []),
    "limp": (r"A stable gait of period 2: walker, $\gamma$ = 0.063 (dop853, tol 1e-13)", GAIT, []),
    "gaits": (
        "The gait: walker (dop853, tol 1e-13)",
        {
            "moduli": Panel(GAMMA, "moduli of the multipliers"),
            "step_time": Panel(GAMMA, "step time (s)", ["stable", "unstable"]),
            "multipliers": MULTIPLIERS,
        },
        [r"$\gamma$ (rad)"],
    ),
}

# The title, the two axes, the label of the scale, and each view's categories.
NO_FLIP = ["no flip in 10 s", "cannot flip"]
MAPS = {
    "fliptime": (
        "First flip of arm 2: double (dop853, tol 0.0001)",
        (THETA1, THETA2),
        "flip time (s)",
        {"flip_time": NO_FLIP, "trusted": [*NO_FLIP, "not trusted"]},
    ),
    "energy": (
        "Largest energy error in 2 s: double (dop853, tol 1e-9)",
        (THETA1, THETA2),
        "largest energy error (J)",
        {"error": []},
    ),
    "lyapunov": (
        "Finite-time exponent over 10 s, and chaos by SALI over 200 s: double (prince9, tol 5e-8)",
        (THETA1, THETA2),
        "growth rate of one vector (1/s)",
        {"exponent": [], "verdict": ["chaotic", "regular", "not yet converged"]},
    ),
    "ik": (
        "Solution reached, and iterations: planar arm (pinv, tol 2e-12)",
        (Q1, Q2),
        "iterations",
        {"solution": ["solution 1", "solution 2", "not reached"], "iterations": ["not reached"]},
    ),
    "basin": (
        "Steps until a fall: walker (dop853, tol 1e-9)",
        (THETA1, OMEGA1),
        "steps taken",
        {"steps": ["no step", "still walking after 8"]},
    ),
}


def words_of_a_map(kind, form):
    """A line has its scale as its y axis, where the other forms have a colour bar."""
    title, (x, y), scale, views = MAPS[kind]
    expected, bars = {}, []
    for view, categories in views.items():
        absent = ["not yet converged"] if form == "line" else []
        entries = [category for category in categories if category not in absent]
        has_scale = view not in ("verdict", "solution")
        if form != "line":
            expected[view] = Panel(x, y, entries)
            bars += [scale] if has_scale else []
        elif has_scale:
            expected[view] = Panel(x, scale, entries, log="" if kind == "lyapunov" else "y")
        else:
            expected[view] = Panel(x, "", entries)
    return title, expected, bars


@pytest.mark.parametrize("name", RUNS)
def test_a_figure_names_what_it_shows(name):
    ds = result(name)
    title, expected, bars = FIGURES.get(name) or words_of_a_map(*name.split())
    figure = chaoskit.plot(ds)
    axes = panels(figure)
    titles = [figure.get_suptitle(), *(ax.get_title() for ax in axes.values())]
    assert "".join(titles) == title.replace("{verdict}", str(ds.attrs.get("verdict")))
    assert [bar.get_ylabel() for bar in colour_bars(figure)] == bars
    assert axes.keys() == expected.keys()
    for view, ax in axes.items():
        entries = None if expected[view].legend is None else legend(ax)
        log = "".join(axis.axis_name for axis in (ax.xaxis, ax.yaxis) if axis.get_scale() == "log")
        assert Panel(ax.get_xlabel(), ax.get_ylabel(), entries, log) == expected[view]


@pytest.mark.parametrize(
    ("name", "view", "title"),
    [
        ("twins", "paths", "Twins: double (dop853, tol 1e-12)"),
        (
            "lyapunov map",
            "exponent",
            "Finite-time exponent over 10 s: double (prince9, tol 5e-8)",
        ),
        ("lyapunov map", "verdict", "Chaos by SALI over 200 s: double (prince9, tol 5e-8)"),
    ],
)
def test_a_single_view_has_a_title_that_fits_it(name, view, title):
    axes = panels(chaoskit.plot(result(name), view=view))
    assert {key: ax.get_title() for key, ax in axes.items()} == {view: title}


@pytest.mark.parametrize("state", ["y", "z"])
def test_a_bifurcation_diagram_of_another_state_names_it(state):
    (ax,) = chaoskit.plot(result("bifurcation"), view=state).axes
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$c$", f"${state}$")
