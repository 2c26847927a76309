"""The panels of trajectories, inverse kinematics and gaits hold their result's own numbers."""

import numpy as np
import pytest
from drawn import (
    LENGTHS,
    TARGETS,
    assert_lines,
    dots,
    finite,
    legend,
    level,
    notes,
    panel,
    panels,
    points,
    result,
    same,
    shown,
    without_seams,
)
from matplotlib.colors import to_hex

import chaoskit

pytestmark = pytest.mark.slow

BLUE, RED = "#1f5fa8", "#d1352b"
THETAS = {r"$\theta_{1}$": "theta1", r"$\theta_{2}$": "theta2"}
OMEGAS = {r"$\omega_{1}$": "omega1", r"$\omega_{2}$": "omega2"}


@pytest.mark.parametrize(
    ("name", "view", "states"),
    [
        ("trajectory", "series", THETAS),
        ("trajectory", "speeds", OMEGAS),
        ("walk", "series", THETAS),
        ("walk", "speeds", OMEGAS),
        ("flow", "series", {"$x$": "x"}),
        ("flow", "speeds", {"$y$": "y", "$z$": "z"}),
    ],
)
def test_one_trajectory_has_a_line_for_each_state(name, view, states):
    ds, ax = panel(name, view)
    assert_lines(ax, {label: points(ds.time, ds[state]) for label, state in states.items()})


@pytest.mark.parametrize("view", ["series", "speeds"])
def test_the_time_that_is_not_trusted_is_shaded(view):
    ds, ax = panel("trajectory", view)
    (shade,) = shown(ax.patches)
    assert shade.get_bbox().intervalx == pytest.approx([ds.attrs["trusted_until"], 20])
    assert shade.get_label() == legend(ax)[-1] == "a tighter run differs"
    assert not panel("flow", view)[1].patches


@pytest.mark.parametrize(("view", "state"), [("series", "theta2"), ("speeds", "omega2")])
def test_a_fan_has_the_last_state_of_each_member(view, state):
    ds, ax = panel("narrow fan", view)
    named = {
        rf"$\theta_{{1}}$ = {start:g}": points(ds.time, values)
        for start, values in zip(ds.start_theta1.values, ds[state], strict=True)
    }
    assert_lines(ax, named)

    ds, ax = panel("wide fan", view)
    assert_lines(ax, {}, [points(ds.time, values) for values in ds[state]])


def traced(ds, view):
    """What each member should trace, as [member, time, 2]."""
    if view == "path":
        return np.stack([ds.joint_x[..., -1], ds.joint_y[..., -1]], axis=-1)
    if "theta1" in ds:
        return np.angle(np.exp(1j * np.stack([ds.theta1, ds.theta2], axis=-1)))
    return np.stack([ds.x, ds.z], axis=-1)


def pieces(trace):
    return [without_seams(path.vertices) for path in trace.get_paths()]


@pytest.mark.parametrize(
    ("name", "view"),
    [("trajectory", "path"), ("trajectory", "plane"), ("walk", "plane"), ("flow", "plane")],
)
def test_one_trajectory_is_traced_whole_and_shaded_by_time(name, view):
    ds, ax = panel(name, view)
    (trace,) = shown(ax.collections)
    first, *rest = pieces(trace)
    (expected,) = traced(ds, view)
    assert same(np.concatenate([first, *(piece[1:] for piece in rest)]), expected, atol=1e-12)

    shades = ds.sel(time=np.asarray(trace.get_array()))
    assert same(np.array([piece[0] for piece in pieces(trace)]), traced(shades, view)[0], 1e-12)
    assert trace.colorbar.ax.get_ylabel() == ("time" if name == "flow" else "time (s)")


def test_an_angle_that_wraps_draws_no_line_across_the_plane():
    ds, ax = panel("trajectory", "plane")
    assert abs(ds.theta2).max() > np.pi
    hops = [np.diff(path.vertices, axis=0) for path in ax.collections[0].get_paths()]
    assert np.abs(finite(np.concatenate(hops))).max() < 1


@pytest.mark.parametrize("view", ["path", "plane"])
@pytest.mark.parametrize("name", ["narrow fan", "wide fan"])
def test_a_fan_traces_each_member_in_the_colour_of_its_series(name, view):
    ds = result(name)
    axes = panels(chaoskit.plot(ds))
    (trace,) = shown(axes[view].collections)
    for piece, expected in zip(pieces(trace), traced(ds, view), strict=True):
        assert same(piece, expected, atol=1e-12)

    trace.update_scalarmappable()
    colours = list(map(to_hex, trace.get_edgecolors()))
    assert len(set(colours)) == ds.sizes["member"]
    for series in (axes["series"], axes["speeds"]):
        assert [to_hex(line.get_color()) for line in series.lines] == colours
    if name == "wide fan":
        assert np.array_equal(trace.get_array(), ds.start_theta1)


@pytest.mark.parametrize("name", ["trajectory", "narrow fan", "wide fan"])
def test_a_path_shows_the_arms_at_the_start(name):
    ds, ax = panel(name, "path")
    start = ds.isel(member=0, time=0)
    assert_lines(ax, {}, [points([0, *start.joint_x.values], [0, *start.joint_y.values])])


def test_a_walkers_path_has_its_hip_and_its_legs_at_even_times():
    ds, ax = panel("walk", "path")
    ds = ds.squeeze("member")
    stance, swing = ([line for line in ax.lines if line.get_color() == c] for c in (BLUE, RED))
    assert 45 < len(stance) <= 90

    second_hip = stance[1].get_xdata()[1]
    poses = ds.isel(time=slice(None, None, ds.hip_x.values.tolist().index(second_hip)))
    legs = []
    for foot, lines in enumerate((stance, swing)):
        feet = points(poses.joint_x[:, foot], poses.joint_y[:, foot])
        assert same(np.array([line.get_xydata()[0] for line in lines]), feet)
        legs.append(np.stack([feet, points(poses.hip_x, poses.hip_y)], axis=1))
    by_pose = np.stack(legs, axis=1).reshape(-1, 2, 2)
    assert_lines(ax, {}, [*by_pose, points(ds.hip_x, ds.hip_y), level(0)])


def arm(q):
    """The shoulder, the elbow and the tip, as [..., 3, 2]."""
    links = LENGTHS * np.exp(1j * np.cumsum(q, axis=-1))
    joints = np.insert(np.cumsum(links, axis=-1), 0, 0, axis=-1)
    return np.stack([joints.real, joints.imag], axis=-1)


def test_each_method_takes_the_tip_from_the_start_to_its_last_pose():
    ds, ax = panel("reach", "paths")
    ways = {name: arm(finite(ds.q_history.sel(solver=name).values)) for name in ds.solver.values}
    named = {
        "start": ways["dls"][0],
        **{name: way[:, -1] for name, way in ways.items()},
        "target": points(*TARGETS[0]),
    }
    assert_lines(ax, named, [way[-1] for way in ways.values()], atol=1e-12)


def test_convergence_is_each_methods_residual():
    ds, ax = panel("reach", "convergence")
    named = {}
    for name in ds.solver.values:
        residuals = ds.residual_history.sel(solver=name).dropna("iteration")
        label = f"{name}: {residuals.iteration[-1].item()}"
        # An exact hit has no place on a logarithmic axis, so it is drawn at rounding error.
        named[label] = points(residuals.iteration, residuals.clip(min=1e-16 * sum(LENGTHS)))
    assert_lines(ax, named, [level(ds.attrs["settings"]["tol"])])
    assert legend(ax) == list(named)
    assert ax.get_legend().get_title().get_text() == "iterations"


def test_targets_are_coloured_by_iterations_or_crossed_out():
    ds, ax = panel("targets", "targets")
    reached, missed = dots(ax)
    targets, converged = np.array(TARGETS), ds.converged.values
    assert same(reached.get_offsets(), targets[converged])
    assert np.array_equal(reached.get_array(), ds.iterations[converged])
    assert reached.colorbar.ax.get_ylim() == pytest.approx((1, reached.get_array().max()))
    assert same(missed.get_offsets(), targets[~converged])
    assert missed.get_label() == "not reached"


@pytest.mark.parametrize(("name", "period"), [("gait", 1), ("unstable gait", 1), ("limp", 2)])
def test_a_cycle_leads_from_each_leg_to_the_other_at_a_strike(name, period):
    ds, ax = panel(name, "cycle")
    stance = np.split(points(ds.theta1, ds.omega1), period)
    swing = np.split(points(ds.theta1 + ds.theta2, ds.omega1 + ds.omega2), period)
    strikes = [
        np.array([leg[step][-1], other[(step + 1) % period][0]])
        for leg, other in ((stance, swing), (swing, stance))
        for step in range(period)
    ]
    named = {"stance leg": stance[0], "swing leg": swing[0], "strike": strikes[0]}
    starts = [curve[:1] for curve in stance + swing]
    assert_lines(ax, named, [*stance[1:], *swing[1:], *strikes[1:], *starts])

    for arrow, curve in zip(shown(ax.texts), (stance[0], swing[0]), strict=True):
        tail, head = (curve.tolist().index(list(end)) for end in (arrow.xyann, arrow.xy))
        assert head == tail + 1


def assert_unit_circle(ax):
    (circle,) = shown(ax.patches)
    assert (circle.center, circle.radius, ax.get_aspect()) == ((0, 0), 1, 1)


@pytest.mark.parametrize(("name", "outside"), [("gait", 0), ("unstable gait", 1), ("limp", 0)])
def test_multipliers_are_red_outside_the_unit_circle(name, outside):
    ds, ax = panel(name, "multipliers")
    (crosses,) = dots(ax)
    moduli = abs(ds.multipliers_real + 1j * ds.multipliers_imag).values
    assert same(crosses.get_offsets(), points(ds.multipliers_real, ds.multipliers_imag))
    colours = list(map(to_hex, crosses.get_edgecolors()))
    assert colours == [RED if modulus > 1 else BLUE for modulus in moduli]
    assert colours.count(RED) == outside
    assert notes(ax) == [f"largest modulus {moduli.max():.4f}"]
    assert_unit_circle(ax)


def test_a_familys_multipliers_are_coloured_by_the_sweep():
    ds, ax = panel("gaits", "multipliers")
    (multipliers,) = dots(ax)
    assert same(multipliers.get_offsets(), points(ds.multipliers_real, ds.multipliers_imag))
    assert np.array_equal(multipliers.get_array(), np.repeat(ds.gamma.values, ds.sizes["index"]))
    assert_unit_circle(ax)


def test_moduli_mark_where_the_gait_bifurcates():
    ds, ax = panel("gaits", "moduli")
    moduli = abs(ds.multipliers_real + 1j * ds.multipliers_imag).transpose("index", ...)
    slope = ds.attrs["loses_stability_at"]
    named = {f"period doubling at {slope:.7g}": points(slope, 1)}
    assert_lines(ax, named, [*(points(ds.gamma, each) for each in moduli), level(1)])
    assert legend(ax) == list(named)


def test_step_times_tell_stable_gaits_from_unstable():
    ds, ax = panel("gaits", "step_time")
    times, stable = points(ds.gamma, ds.step_time), ds.stable.values
    assert_lines(ax, {"stable": times[stable], "unstable": times[~stable]})
