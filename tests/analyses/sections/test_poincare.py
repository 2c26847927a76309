import numpy as np
import pytest
from helpers import flow, reference, start, textbook_energy

import chaoskit
from chaoskit import ChaoskitWarning


@pytest.mark.slow
def test_true_crossings():
    (case,) = reference("trajectories")["sections"]
    ds = chaoskit.poincare(set=start(*case["start"]), t_max=26, tol=1e-13).squeeze()
    table = ds[["crossing_time", *case["columns"][1:]]].to_dataarray().T
    np.testing.assert_allclose(table, case["crossings"], atol=1e-7, rtol=0)
    coupling = np.cos(ds.theta1 - ds.theta2)
    np.testing.assert_allclose(ds.p1, 2 * ds.omega1 + coupling * ds.omega2)
    np.testing.assert_allclose(ds.p2, ds.omega2 + coupling * ds.omega1)


@pytest.mark.slow
@pytest.mark.parametrize("direction", ["up", "down", "both"])
@pytest.mark.parametrize(("name", "level"), [("theta1", 0), ("theta2", np.pi), ("omega2", 1.5)])
def test_crossings_are_where_a_simulation_crosses(name, level, direction):
    path = chaoskit.simulate(t_max=10, sample_dt=1e-3).squeeze()
    side = (
        np.floor((path[name] - level) / (2 * np.pi))
        if "theta" in name
        else (path[name] > level) * 1
    )
    hops = side.diff("time")
    expected = hops[{"up": hops > 0, "down": hops < 0, "both": hops != 0}[direction]]
    ds = chaoskit.poincare(section=(name, level), direction=direction, t_max=10).squeeze("member")
    np.testing.assert_allclose(ds.crossing_time, expected.time - 5e-4, atol=5.1e-4)
    assert np.array_equal(ds.direction, expected)
    assert abs(ds.theta1).max() <= np.pi


@pytest.mark.slow
def test_a_section_at_one_energy():
    ds = chaoskit.poincare(set={"energy": -15}, random=20, t_max=60, transient=10)
    found = ds.crossing_time.notnull()
    assert found.sum() == ds.attrs["crossings"] < found.size
    assert not (found.astype(int).diff("crossing") > 0).any()
    assert 10 <= ds.crossing_time.min() < ds.crossing_time.max() <= 70
    energy = textbook_energy(ds.theta1, ds.theta2, ds.omega1, ds.omega2)
    np.testing.assert_allclose(energy.values[found], -15, atol=1e-8)
    # The figure's coordinates and the energy give the whole state back, so nothing folds over.
    spare = -15 + 9.81 * (2 + np.cos(ds.theta2)) - ds.p2**2 / 2
    np.testing.assert_allclose(ds.omega1**2, spare / (1 - np.cos(ds.theta2) ** 2 / 2), atol=1e-7)
    ax = chaoskit.plot(ds).axes[0]
    assert np.array_equal(
        ax.collections[0].get_offsets().T, [ds.theta2.values[found], ds.p2.values[found]]
    )


@pytest.mark.slow
def test_a_plane_that_is_never_met():
    with pytest.warns(ChaoskitWarning, match="No trajectory crossed"):
        ds = chaoskit.poincare(set=start(0.1, 0.1), section="theta1=2", t_max=10, out="none.zarr")
    assert ds.sizes["crossing"] == 0
    chaoskit.plot(ds, out="none.png")


@pytest.mark.parametrize("options", [{}, {"tol": 1e-6}, {"integrator": "prince9"}])
def test_no_turn_is_missed_where_the_motion_itself_allows_huge_steps(options):
    rotor = chaoskit.System(lambda a, v: (v, 0), start={"a": 0.1, "v": 1}, angles=["a"])
    times = chaoskit.poincare(system=rotor, **options).crossing_time[0].values
    assert times == pytest.approx(2 * np.pi * np.arange(1, 160) - 0.1)


def driven(force, **parameters):
    return flow({"x": 0}, x=f"{force} - x") | {"parameters": parameters}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("force", "cycles"),
    [
        ("a*cos(w*t)", 1),
        ("a*cos(w*t) + sin(2*w*t + 1)", 1),
        ("a*cos(2*w*t) + sin(3*w*t)", 1),
        ("a*cos(w*t)^2", 1 / 2),
        ("a*sign(sin(w*t))", 1),
        ("a*(mod(t, 2*pi/w) < pi/w)", 1),
        ("a*sin(x - w*t/3)", 3),
        ("1e-15*a*cos(w*t)", 1),
    ],
)
def test_any_periodic_drive_is_sampled_once_a_period_of_its_own_frequency(force, cycles):
    ds = chaoskit.bifurcation(
        system=driven(force, a=1, w=1), x="w=0.7:2.3", grid=3, transient=0, t_max=60
    )
    periods = ds.crossing_time.diff("crossing")[:, :2]
    np.testing.assert_allclose(periods.T, [cycles * 2 * np.pi / ds.w] * 2)


@pytest.mark.slow
def test_a_square_wave_settles_on_one_point():
    """It charges for half of a period, and discharges for the other half."""
    system = driven("(mod(t, T) < T/2)", T=1)
    ds = chaoskit.bifurcation(system=system, x="T=0.5,1.7,3", transient=40, t_max=10)
    for reduced in (ds.x.min("crossing"), ds.x.max("crossing")):
        np.testing.assert_allclose(reduced, 1 / (1 + np.exp(ds["T"] / 2)), rtol=1e-7)


@pytest.mark.parametrize("starts", [{"set": {"a": 0, "b": 0}}, {"x": "b=0,1"}])
def test_an_amplitude_of_zero_leaves_the_period_as_it_is(starts):
    system = driven("a*cos(t) + b*cos(t/2)", a=1, b=1)
    ds = chaoskit.poincare(system=system, t_max=40, **starts)
    np.testing.assert_allclose(ds.crossing_time.diff("crossing"), 4 * np.pi)


@pytest.mark.parametrize("force", ["cos(t) + cos(sqrt(2)*t)", "cos(t^2/20)", "cos(t)*exp(-t/50)"])
def test_a_drive_that_never_repeats_is_cut_by_a_plane(force):
    assert chaoskit.poincare(system=driven(force), t_max=20).attrs["settings"]["section"] == "x=0"


@pytest.mark.slow
def test_a_ball_on_a_shaken_table_is_sampled_at_its_impacts():
    bounce = {"guard": "y - 0.01*sin(t)", "direction": "down", "reset": {"v": "-v"}}
    ball = flow({"y": 1, "v": 0}, y="v", v="-1") | {"events": bounce}
    ds = chaoskit.poincare(system=ball, t_max=20)
    np.testing.assert_allclose(ds.y, 0.01 * np.sin(ds.crossing_time), atol=1e-9)
