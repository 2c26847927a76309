"""The walkers, against independent reference values and scipy."""

import numpy as np
import pytest
import walker_peer
from helpers import reference, warnings_allowed

import chaoskit
from chaoskit import ChaoskitWarning, RunError, systems
from chaoskit.kernels.batch import BatchFunction

REFERENCE = reference("walker")
WALKER = systems.load("walker")
MODELS = [("walker", model["parameters"], model) for model in REFERENCE["compass"]]
MODELS.append(("simplest-walker", {}, REFERENCE["simplest"]))
GAITS = [(name, given, gait) for name, given, model in MODELS for gait in model["gaits"]]
COURSE_START = {"theta1": 0.2, "omega1": -0.25, "theta2": -0.4, "omega2": 0.2}


def named(system, state):
    return dict(zip(systems.load(system).states, state, strict=True))


def close(expected, tolerance):
    return pytest.approx(np.array(expected), abs=tolerance, rel=0)


@pytest.mark.parametrize("model", REFERENCE["compass"], ids=lambda model: model["name"])
def test_the_derived_swing_and_strike_are_the_references(model):
    checks = model["spot_checks"]
    parameters = model["parameters"] | {"gamma": checks["gamma"]}
    flow = BatchFunction([*WALKER.rhs.values(), WALKER.mechanics.energy])
    strike = BatchFunction([WALKER.strikes[0].reset[name] for name in WALKER.states])
    for case in checks["flow"]:
        expected = [*case["derivative"], case["energy"]]
        assert flow(parameters | named("walker", case["state"])) == close(expected, 1e-11)
    for case in checks["strike"]:
        assert strike(parameters | named("walker", case["before"])) == close(case["after"], 1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(("system", "parameters", "gait"), GAITS)
def test_every_reference_gait_is_found(system, parameters, gait):
    guess = {"theta": 0.194, "theta_dot": -0.204} if gait["name"] == "short period" else {}
    given = parameters | {"gamma": gait["gamma"]} | guess
    ds = chaoskit.gait(system=system, set=given, period=gait["period"])
    points = gait.get("points") or [gait["fixed_point"]]
    assert ds.attrs["fixed_point"] == pytest.approx(named(system, points[0]), abs=1e-8)
    assert ds.points.values == close(points, 1e-8)
    assert ds.step_times.values == close(gait.get("step_times") or [gait["step_time"]], 1e-8)
    assert np.array(ds.attrs["multipliers"]) == close(gait["eigenvalues"], 1e-6)
    assert ds.attrs["stable"] == gait["stable"]
    values, vectors = (np.array(ds.attrs[key]) @ [1, 1j] for key in ("multipliers", "eigenvectors"))
    assert ds.jacobian.values @ vectors.T == close(vectors.T * values, 1e-9)
    if gait["period"] == 1:
        assert ds.jacobian.values == close(gait["jacobian"], 1e-7)
        assert ds.attrs["speed"] == close(gait["step_length"] / gait["step_time"], 1e-8)
        assert [ds[name][-1] for name in ds.state.values] == close(
            gait["state_before_strike"], 1e-7
        )


@pytest.mark.slow
@pytest.mark.parametrize("gait", REFERENCE["compass"][0]["gaits"][:3])
def test_the_much_copied_start_works_as_a_guess(gait):
    ds = chaoskit.gait(set=COURSE_START | {"gamma": gait["gamma"]})
    assert ds.fixed_point.values == close(gait["fixed_point"], 1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_gait_at_any_parameters_is_a_fixed_point_for_scipy_too(seed):
    M, m, inertia, leg, share, g, gamma = np.random.default_rng(seed).uniform(
        [0, 0.2, 0, 0.3, 0.3, 1, 0.002], [30, 5, 0.05, 2, 0.9, 20, 0.12]
    )
    values = M, m, inertia * m * leg**2, leg, share * leg, g, gamma
    parameters = dict(zip(walker_peer.COMPASS, values, strict=True))
    point = chaoskit.gait(set=parameters).fixed_point.values
    assert walker_peer.walk(walker_peer.compass(parameters), point, 1, 1e-13) == close(
        [point], 1e-9
    )


@pytest.mark.parametrize(
    "options",
    [
        {"set": {"gamma": 0}},
        {"set": {"gamma": -0.01}},
        {"set": {"gamma": 0.03}, "period": 2},
        {"set": {"theta1": 0.2, "omega1": 1}},
    ],
)
def test_where_there_is_no_gait_it_says_so(tmp_path, options):
    with pytest.raises(RunError, match="no gait"):
        chaoskit.gait(**options, out="none.zarr")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(("system", "parameters", "model"), [MODELS[0], MODELS[2]])
def test_the_period_doublings_are_located(system, parameters, model):
    first, second, *_ = model["period_doubling"]["slopes"]
    ds = chaoskit.gait(system=system, x=("gamma", first / 3, first * 1.01), grid=5)
    assert ds.attrs["loses_stability_at"] == close(first, 1e-9)
    assert ds.attrs["bifurcations"][0]["kind"] == "period doubling"
    with pytest.warns(ChaoskitWarning, match="does not reach: 1"):
        ds = chaoskit.gait(
            system=system, x=("gamma", [first * 0.99, first * 1.1, second * 1.01]), period=2
        )
    assert ds.attrs["loses_stability_at"] == close(second, 1e-9)
    assert ds.attrs["stable"] == [False, True, False]


@pytest.mark.slow
@pytest.mark.parametrize("walk", REFERENCE["compass"][0]["walks"])
def test_the_reference_walks_step_by_step(walk):
    given, falls = (
        named("walker", walk["start"]) | {"gamma": walk["gamma"]},
        walk["then"] == "falls",
    )
    ds = chaoskit.simulate(system="walker", set=given, steps=6).isel(member=0)
    times, states = zip(*(step.values() for step in walk["steps"]), strict=True)
    assert np.diff(ds.strike_time, prepend=0) == close(times, 1e-8)
    assert np.transpose([ds[f"strike_{name}"] for name in WALKER.states]) == close(states, 1e-8)
    assert ds.status == (1 if falls else 2)
    assert chaoskit.basin(set=given, steps=6).attrs["steps"] == ds.steps == len(times)

    hip = np.array([ds.hip_x.dropna("time"), ds.hip_y.dropna("time")])
    hops = np.hypot(*np.diff(hip))
    assert hops.max() <= 0.01 * ds.peak_tip_speed
    assert ds.path_length == pytest.approx(hops.sum(), abs=0.011 * ds.peak_tip_speed.item())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "peer"), [("walker", walker_peer.compass), ("simplest-walker", walker_peer.simplest)]
)
def test_a_basin_is_scipys_and_the_default_range_holds_it(system, peer):
    ds, states = chaoskit.basin(system=system, grid=200, steps=9), systems.load(system).states
    cells = ds.stack(cell=ds.steps.dims).assign(ds.attrs["settings"]["set"])
    for steps in np.unique(ds.steps):
        for i in np.flatnonzero(cells.steps == steps)[::-1][:300:60]:
            start = [cells[name].isel(cell=i, missing_dims="ignore").item() for name in states]
            assert abs(start[2]) == 2 * start[0]
            assert (
                len(walker_peer.walk(peer(ds.attrs["settings"]["set"]), start, 9, 1e-11, 0.03))
                == steps
            )
    walking = (ds.status == 2).values
    assert walking.any() and not walking[[0, -1]].any() and not walking[:, 0].any()
    assert ds.attrs["converged_fraction"] > 0.99


@warnings_allowed
def test_a_basins_boundary_can_be_measured():
    ds = chaoskit.basin(x="theta1=0.1:0.4", y="omega1=-0.5:-0.15", grid=128, steps=12)
    assert 1 <= chaoskit.fractal(ds).attrs["dimension"] < 1.6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "slopes"),
    [("walker", [0.05, 0.063, 0.068, 0.1]), ("simplest-walker", [0.009, 0.0165, 0.0179, 0.03])],
)
def test_the_cascade_doubles_and_a_fall_leaves_nan(system, slopes):
    ds = chaoskit.bifurcation(system=system, x=("gamma", slopes), t_max=100)
    angles = ds[systems.load(system).states[0]]
    assert [len(np.unique(row.dropna("crossing").round(5))) for row in angles] == [1, 2, 4, 0]
    assert ds.status.values.tolist() == [2, 2, 2, 1]
    known = next(gait for name, _, gait in GAITS if name == system and gait["period"] == 2)
    assert angles[1].max() == close(known["points"][0][0], 1e-7)


@pytest.mark.slow
@pytest.mark.parametrize(("system", "parameters", "model"), MODELS)
def test_the_exponents_are_those_of_the_multipliers(system, parameters, model):
    gait = model["gaits"][0]
    given = parameters | named(system, gait["fixed_point"]) | {"gamma": gait["gamma"]}
    ds = chaoskit.lyapunov(system=system, set=given, t_max=5000)
    moduli = np.hypot(*np.transpose(gait["eigenvalues"]))[:3]
    expected = [0, *(np.log(x) / gait["step_time"] if x > 1e-9 else -np.inf for x in moduli)]
    assert ds.exponents.values == close(expected, 0.005)
    assert ds.attrs["verdict"] == "regular"


@pytest.mark.slow
def test_a_fall_gives_no_exponent_and_no_split():
    with pytest.warns(ChaoskitWarning, match="fell"):
        assert chaoskit.lyapunov(system="walker", set=COURSE_START).exponents.isnull().all()
        twins = chaoskit.diverge(system="walker", set={"gamma": 0.07})
        assert twins.split_time.isnull().all() and twins.exponent.isnull().all()
        assert (
            chaoskit.lyapunov(
                system="walker", x="gamma=0.01,0.1", y="m=0.5", set=COURSE_START, t_max=30
            )
            .exponent.isnull()
            .all()
        )


def test_twins_on_a_stable_gait_stay_together():
    ds = chaoskit.diverge(system="walker", t_max=40)
    assert ds.split_time == np.inf
    assert ds.separation.max() < 1e-4 and ds.phase_distance[0, -1] < 1e-4


@pytest.mark.slow
def test_a_transient_discards_its_strikes_too():
    whole = chaoskit.simulate(system="walker", t_max=20).isel(member=0)
    late = chaoskit.simulate(system="walker", transient=5, t_max=15).isel(member=0)
    expected = whole.strike_time.values[whole.strike_time.values >= 5]
    assert late.strike_time.values == pytest.approx(expected, abs=1e-9)
    assert late.steps == len(expected) > 2


def test_a_basin_that_runs_out_of_time_says_so():
    with pytest.warns(chaoskit.ChaoskitWarning, match="fewer than 50 steps when --t-max 2 ran out"):
        ds = chaoskit.basin(x=("theta1", 0.1, 0.3), y=("omega1", -0.4, -0.1), grid=4, t_max=2)
    assert ds.attrs["out_of_time"] == ds.attrs["still_walking"] > 0


@pytest.mark.slow
def test_nothing_is_trusted_or_measured_past_a_fall():
    fell = chaoskit.simulate(system="walker", set={"gamma": 0.3})
    assert fell.attrs["end_time"] - 0.01 < fell.attrs["trusted_until"] <= fell.attrs["end_time"] < 3
    with pytest.warns(chaoskit.ChaoskitWarning, match="ended within --transient"):
        unseen = chaoskit.simulate(system="walker", set={"gamma": 0.3}, transient=5)
    assert unseen.attrs["trusted_until"] is None
    assert set(unseen.attrs["peak_speed"].values()) == {None}
