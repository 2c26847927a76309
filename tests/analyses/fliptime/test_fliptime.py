import math

import numpy as np
import pytest
from helpers import reference, share_within, warnings_allowed
from hypothesis import example, given
from hypothesis import strategies as st

import chaoskit
from chaoskit import ChaoskitWarning
from chaoskit.cells.planning import plan
from chaoskit.status import Status

EXACT = reference("flip_exact")


def single(theta1, theta2, **options):
    values = {"theta1": theta1, "theta2": theta2, **options.pop("set", {})}
    return chaoskit.fliptime(set=values, **options)


@pytest.mark.slow
def test_classic_map():
    with pytest.warns(ChaoskitWarning, match="--dt 0.02 is too large.*--integrator dop853"):
        ds = chaoskit.fliptime(grid=48, dt=0.02)
    steps = np.array(reference("flip_classic_48")["step"])
    assert np.mean(ds.flip_time.values == np.where(steps < 0, np.inf, steps * 0.02)) >= 0.999
    assert ds.attrs["converged_fraction"] == pytest.approx(0.956, abs=0.02)


@pytest.mark.parametrize("case", EXACT["maps"], ids=["default", "any-arm", "compound"])
def test_true_maps(case):
    ds = chaoskit.fliptime(
        system=case["system"],
        set=case["parameters"],
        grid=case["grid"],
        t_max=case["t_max"],
        arm="any" if len(case["arms"]) > 1 else case["arms"][0],
    )
    truth = np.nan_to_num(np.array(case["flip_time"], dtype=float), nan=np.inf)
    assert ds.flip_time.dims == ("theta2", "theta1")
    assert share_within(ds.flip_time.values, truth, 1e-3) >= 0.998


@pytest.mark.slow
def test_grazing_flips():
    assert len(EXACT["grazing"]) == 12
    for case in EXACT["grazing"]:
        time = single(case["theta1"], case["theta2"]).flip_time
        assert time == pytest.approx(case["flip_time"], abs=1e-3)


@pytest.mark.parametrize(
    ("system", "theta1", "theta2", "time"),
    [
        ("double", 2, 2, 4.8249855),
        ("compound", 2, 2, 1.6484519),
        ("double", 2, 2 + 2 * math.pi, 4.8249855),
        ("double", 2 - 2 * math.pi, 2, 4.8249855),
        ("double", "120°", "-10deg", 2.7291723),
        ("double", 2.5, 0, 2.5564186),
        ("double", 0, 2.5, math.inf),
        ("double", 1.4, 0, math.inf),
        ("compound", 1.4, 0, 2.4395080),
        ("double", 3, 3, 0.5644523),
    ],
)
def test_known_starts(system, theta1, theta2, time):
    ds = single(theta1, theta2, system=system)
    assert ds.flip_time == pytest.approx(time, abs=1e-6)
    assert ds.attrs["flip_time"] == (None if time == math.inf else ds.flip_time)


def test_a_map_is_not_transposed():
    ds = chaoskit.fliptime(x=("theta1", [2.5, 0]), y="theta2=0,2.5")
    assert ds.flip_time.sel(theta1=2.5, theta2=0) == pytest.approx(2.5564186, abs=1e-6)
    assert ds.flip_time.sel(theta1=0, theta2=2.5) == math.inf


@pytest.mark.parametrize(("arm", "count"), [(2, 704), (1, 1600), ("any", 704)])
def test_how_many_cells_cannot_flip(arm, count):
    summary = chaoskit.fliptime(arm=arm, t_max=1).attrs
    assert summary["cannot_flip"] == count
    assert summary["flipped"] + summary["no_flip"] + count == summary["cells"] == 48 * 48


@pytest.mark.parametrize(("system", "weight", "bound"), [("double", 2, 1), ("compound", 3, 2)])
def test_which_cells_cannot_flip(system, weight, bound):
    ds = chaoskit.fliptime(system=system, grid=(50, 37), t_max=0.1)
    forbidden = np.cos(ds.theta2) + weight * np.cos(ds.theta1) > bound
    assert np.array_equal(ds.status == Status.CANNOT_FLIP, forbidden)
    assert (ds.flip_time.values[forbidden] == math.inf).all()


@pytest.mark.parametrize("options", [{}, {"dt": 0.01}, {"no_shortcuts": True}])
@pytest.mark.parametrize("theta2", ["pi", "-pi", "3pi", "180deg", math.pi - 1e-13])
def test_an_arm_that_starts_upright_has_flipped_at_once(theta2, options):
    ds = single(0, theta2, **options)
    assert (ds.flip_time, ds.status, abs(ds.flip_arm)) == (0, Status.EVENT, 2)


@pytest.mark.parametrize("dt", [None, 0.001])
@pytest.mark.parametrize(("speed", "arm"), [("omega1", 1), ("omega2", 2)])
@pytest.mark.parametrize("sign", [1, -1])
def test_flip_arm_gives_the_arm_and_the_direction(speed, arm, sign, dt):
    start = {"theta1": 0, "theta2": 0, f"theta{arm}": 3 * sign, speed: 9 * sign}
    assert chaoskit.fliptime(set=start, arm="any", dt=dt).flip_arm == sign * arm


@pytest.mark.slow
def test_any_arm_is_the_earlier_of_the_two():
    first, second, either = (chaoskit.fliptime(grid=20, arm=a, t_max=4) for a in (1, 2, "any"))
    earlier = np.minimum(first.flip_time, second.flip_time)
    np.testing.assert_allclose(either.flip_time, earlier, atol=1e-9)


def test_sweeping_a_parameter_scales_time_as_physics_says():
    ds = single(2.5, 0, x=("g", 1, 100, "log"), grid=9)
    np.testing.assert_allclose(ds.g, 100 ** ((np.arange(9) + 0.5) / 9))
    np.testing.assert_allclose(ds.flip_time, 2.5564186 * np.sqrt(9.81 / ds.g), atol=1e-5)


ranges = st.sampled_from([("-pi", "pi"), (-2.5, 2.5), (-7, 7), (-1, 3), (0.5, 2)])
sweeps = st.sampled_from([("theta1", "theta2"), ("theta2", "omega1"), ("omega2", "theta1")])


@pytest.mark.slow
@warnings_allowed
@given(
    system=st.sampled_from(["double", "compound"]),
    grid=st.tuples(st.integers(1, 140), st.integers(1, 9)),
    names=sweeps,
    x=ranges,
    y=ranges | st.none(),
    parameters=st.fixed_dictionaries({k: st.floats(0.3, 3) for k in ("m1", "m2", "l1", "g")}),
    rest=st.sampled_from([0, 0, 1.5]),
    arm=st.sampled_from([1, 2, "any"]),
)
@example("double", (129, 67), ("theta1", "theta2"), ("-pi", "pi"), ("-pi", "pi"), {}, 0, "any")
@example("double", (96, 192), ("theta1", "theta2"), ("-pi", "pi"), None, {}, 0, 2)
@example("double", (211, 64), ("theta1", "theta2"), ("-pi", "pi"), ("-pi", "pi"), {}, 0, 1)
def test_shortcuts_change_no_flip(system, grid, names, x, y, parameters, rest, arm):
    axes = {"x": (names[0], *x), "y": (names[1], *y) if y else ("l2", 0.5, 2)}
    unswept = {"theta1", "theta2", "omega1", "omega2"} - {axis[0] for axis in axes.values()}
    options = dict(system=system, grid=grid, arm=arm, t_max=3, **axes)
    options["set"] = parameters | dict.fromkeys(unswept, 0) | {min(unswept): rest}
    quick, plain = chaoskit.fliptime(**options), chaoskit.fliptime(**options, no_shortcuts=True)
    assert np.array_equal(quick.flip_time, plain.flip_time)
    assert np.array_equal(quick.flip_arm, plain.flip_arm)
    assert plain.attrs["cannot_flip"] == 0


@pytest.mark.parametrize(
    ("options", "share"),
    [
        ({}, 0.5),
        ({"grid": 256}, 0.5),
        ({"set": {"omega1": 1}}, 1),
        ({"x": "theta1=-3:3.1"}, 1),
        ({"no_shortcuts": True}, 1),
    ],
)
def test_the_mirror_halves_the_work_only_where_it_holds(monkeypatch, options, share):
    kind, solved = type(plan("fliptime")), []
    solve = kind.solve
    monkeypatch.setattr(
        kind, "solve", lambda self, v, p: solved.append(len(v["theta1"])) or solve(self, v, p)
    )
    assert chaoskit.fliptime(t_max=0.1, **options).attrs["cells"] * share == sum(solved)


@pytest.mark.slow
def test_workers_change_no_bit():
    one, many = (chaoskit.fliptime(grid=(200, 130), t_max=3, workers=n) for n in (1, 5))
    assert one.identical(many)


@pytest.mark.parametrize("options", [{}, {"dt": 0.01}, {"integrator": "euler"}])
def test_a_blow_up_is_failed_and_never_no_flip(options):
    with pytest.warns(ChaoskitWarning, match="1 trajectory failed: .* omega1 overflows"):
        ds = single(0.1, 0.2, x=("omega1", [0, 1e200]), **options)
    assert ds.status.values.tolist() == [Status.CANNOT_FLIP, Status.NON_FINITE]
    assert np.isnan(ds.flip_time[1])
    assert (ds.attrs["failed"], ds.attrs["no_flip"], ds.attrs["converged_fraction"]) == (1, 0, 0)


def test_running_out_of_steps_names_the_option():
    with pytest.warns(ChaoskitWarning, match="--max-steps"):
        assert single(2, 2, max_steps=10).status == Status.STEP_BUDGET


def test_a_default_horizon_rounds_to_whole_steps():
    assert plan("fliptime", dt=0.03).run.settings["t_max"] == 9.99
    assert plan("fliptime", dt=0.03, t_max=10).run.settings["t_max"] == 10
