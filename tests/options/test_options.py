import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chaoskit
from chaoskit import ChaoskitWarning, InputError
from chaoskit.cells.planning import plan
from chaoskit.numerals import number, spell
from chaoskit.store.tiles import Tiling


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-6", 1e-6),
        ("pi/2", math.pi / 2),
        ("-pi", -math.pi),
        ("2*pi", math.tau),
        ("2pi", math.tau),
        (" −3 π / 4 ", -0.75 * math.pi),
        ("120deg", math.radians(120)),
        ("-120°", -math.radians(120)),
        ("8/3", 8 / 3),
        ("+.5", 0.5),
        ("1E3", 1000),
    ],
)
def test_numbers(text, value):
    assert number(text, "x") == value


@pytest.mark.parametrize(
    "text",
    ["", "-", "2*", "*pi", "pi2", "1/0", "1,5", "deg", "nan", "-inf", "1e999", None, True, [1]],
)
def test_what_is_no_number(text):
    with pytest.raises(InputError, match="--dt must be"):
        number(text, "--dt")


@pytest.mark.slow
@given(st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([math.pi / 3, -math.tau]))
def test_a_spelt_number_reads_back_exactly(value):
    assert number(spell(value), "x") == value


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({}, {"theta2": 48, "theta1": 48}),
        ({"grid": "64x32"}, {"theta2": 32, "theta1": 64}),
        ({"grid": (64, 32), "x": "m2=1:2"}, {"theta2": 32, "m2": 64}),
        ({"grid": 9, "set": {"theta1": 1}}, {"theta2": 9}),
        ({"grid": 9, "x": "theta2=0:1"}, {"theta2": 9}),
        ({"grid": 9, "x": "Theta2=0:1", "y": "theta1=3,1,2"}, {"theta1": 3, "theta2": 9}),
        ({"set": ["theta1=1", "theta2 = 2"]}, {}),
    ],
)
def test_which_axes_there_are(options, sizes):
    starts = plan("fliptime", **options).starts
    assert list(zip(starts.dims, starts.shape, strict=True)) == list(sizes.items())


def test_coordinates_are_cell_centres():
    ds = chaoskit.fliptime(x=("theta1", 1, 2), y=("m2", [3, 1]), grid=4, t_max=0.1)
    assert ds.theta1.values.tolist() == [1.125, 1.375, 1.625, 1.875]
    assert ds.m2.values.tolist() == [1, 3]


@pytest.mark.parametrize("options", [{"set": {"theta1": "120"}}, {"x": "theta1=-180:180"}])
def test_degrees_typed_as_radians_get_a_hint(options):
    with pytest.warns(ChaoskitWarning, match=r"radians.*\d0deg"):
        plan("fliptime", **options)


def test_the_hash_covers_what_affects_the_result_and_nothing_else():
    same = [{}, {"grid": "48x48"}, {"set": {"m1": 1}}, {"x": "theta1=-180deg:180deg"}, {"arm": 2}]
    same += [{"integrator": "dop853", "tol": "1e-9", "t_max": 10}]
    other = [
        {"grid": 49},
        {"set": {"m1": 2}},
        {"arm": 1},
        {"t_max": 9},
        {"tol": 1e-8},
        {"dt": 0.01},
    ]
    other += [{"no_shortcuts": True}, {"system": "compound"}, {"y": "theta2=0:1"}]
    assert len({plan("fliptime", **options).run.digest for options in same}) == 1
    assert len({plan("fliptime", **options).run.digest for options in same + other}) == 1 + len(
        other
    )


def test_a_misspelt_keyword_gets_a_suggestion():
    with pytest.raises(TypeError, match="t_max"):
        chaoskit.fliptime(tmax=3)


@given(st.lists(st.integers(1, 1500), max_size=2))
def test_tiles_cover_every_cell_once(shape):
    tiling = Tiling(tuple(shape))
    cells = np.concatenate([tiling.cells(tile).ravel() for tile in tiling.tiles()])
    assert np.array_equal(np.sort(cells), np.arange(math.prod(shape)))


@pytest.mark.parametrize(
    "shape", [(48, 48), (512, 512), (1080, 1920), (1000, 1000), (32768, 32768)]
)
def test_usual_grids_can_be_mirrored(shape):
    assert Tiling(shape).can_mirror((0, 1))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--grid 0", "--grid must be a whole number"),
        ("--grid 4x-1", "--grid must be a whole number"),
        ("--grid 2.5", "--grid must be a whole number"),
        ("--grid 4x4x4", "N or WxH"),
        ("--grid 4x5 --set theta2=1", "a side too many"),
        ("--grid 4x5 --y m2=1,2", "length of the list"),
        ("--grid 4 --set theta1=1 --set theta2=1", "--grid does not apply"),
        ("--grid 10000000", "too large for the disk"),
        ("--grid 1e12", "too large"),
        ("--dt 0", "--dt must be positive"),
        ("--dt -0.1", "--dt must be positive"),
        ("--dt nan", "--dt must be finite"),
        ("--dt 11", "longer than the whole run"),
        ("--dt 1e-300", "steps for each trajectory"),
        ("--t-max 0", "--t-max must be positive"),
        ("--t-max inf", "--t-max must be finite"),
        ("--tol 1e-20", "--tol must be from"),
        ("--tol 1e-9 --integrator rk4", "--tol does not apply with rk4"),
        ("--tol 1e-9 --dt 0.1", "--tol does not apply with rk4"),
        ("--dt 0.1 --integrator dop853", "--dt does not apply with dop853"),
        ("--integrator rk5", "Did you mean 'rk4'"),
        ("--system duble", "Did you mean 'double'"),
        ("--set thetta1=1", "Did you mean 'theta1'"),
        ("--x omga2=0:1", "Did you mean 'omega2'"),
        ("--set m1=0", "m1 must be positive"),
        ("--set l2=-1", "l2 must be positive"),
        ("--set g=0", "g must be positive"),
        ("--x m2=-1:1", "m2 must be positive"),
        ("--set m1=90deg", "m1 is in kg"),
        ("--set m1", "NAME=VALUE"),
        ("--set m1=heavy", "m1 must be a number"),
        ("--set m1=1 --set m1=2", "m1 is set twice"),
        ("--set theta1=1 --x theta1=0:1", "theta1 is given twice"),
        ("--x theta1=0:1 --y theta1=0:1", "theta1 is given twice"),
        ("--x theta1=1:1", "is empty"),
        ("--x theta1=2:1", "is empty"),
        ("--x theta1=0:1:log", "LOW must be positive"),
        ("--x theta1=0:1:64", "NAME=LOW:HIGH"),
        ("--x theta1", "NAME=LOW:HIGH"),
        ("--x theta1=1,1", "a value twice"),
        ("--x theta1=1:1.000000000000001", "float64 cannot hold"),
        ("--arm 3", "--arm must be 1, 2, an angle's name or any"),
        ("--workers 0", "--workers must be"),
        ("--out map.png", "names the store"),
    ],
)
def test_bad_input_is_named_before_anything_is_written(cli, tmp_path, line, cause):
    reply = cli(f"fliptime {line}")
    assert (reply.code, reply.out) == (2, "")
    assert cause in reply.err
    assert len(reply.err.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_a_map_too_large_for_the_memory_points_to_the_disk():
    with pytest.raises(InputError, match=r"memory.*out="):
        chaoskit.fliptime(grid=1_000_000)
