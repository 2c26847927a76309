"""The error of a share, against exact areas and much finer samples."""

import math

import numpy as np
import pytest
from helpers import flow

import chaoskit
from chaoskit.cells.shares import Shares, count_outcomes
from chaoskit.store.tiles import Tiling


def shares_of(outcomes, regions=None):
    """Of a grid of 0 and 1, with 3 where no start exists."""
    regions = regions or [tuple(slice(0, size) for size in outcomes.shape)]
    is_range = [True] * outcomes.ndim
    tiles = [count_outcomes(outcomes[at], 3, at, outcomes.shape, is_range, None) for at in regions]
    counts, jumps = (sum(tile[name] for tile in tiles) for name in ("outcomes", "jumps"))
    return Shares(counts[0], 1, None, jumps)


def newtons_basin(x, y):
    z = 3 * (x - 0.5) + 3j * (y - 0.45)
    for _ in range(25):
        z = z - (z**3 - 1) / (3 * z**2)
    return z.real > 0


SHAPES = {
    "disc": lambda x, y: np.hypot(x - 0.5, y - 0.45) < 0.31,
    "upright": lambda x, y: x + 0 * y < 0.37,
    "diagonal": lambda x, y: x - y < 0.1,
    "slope of a third": lambda x, y: x + 3 * y < 1.9,
    "band": lambda x, y: abs(y - 0.5 + 0 * x) < 0.1234,
    "waves": lambda x, y: np.sin(9 * x + 5 * y * y) > 0.3,
    "newton": newtons_basin,
    "riddled": lambda x, y: np.sin(1e6 * (x * x + y**3)) > 0.5,
}


def on_a_grid(shape, size, offsets=(0.5, 0.5)):
    columns, rows = np.meshgrid(np.arange(size), np.arange(size))
    return SHAPES[shape]((columns + offsets[0]) / size, (rows + offsets[1]) / size).astype(np.int64)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_grids_error_is_how_far_grids_are_from_a_much_finer_sample(shape):
    truth = on_a_grid(shape, 900, np.random.default_rng(1).random((2, 900, 900))).mean()
    for smallest in (12, 90):
        grids = [shares_of(on_a_grid(shape, smallest + more)) for more in range(12)]
        misses = np.array([(grid.fractions[1] - truth) / grid.errors[1] for grid in grids])
        assert 0.2 < np.sqrt(np.mean(misses**2)) < 1.5


def test_the_error_does_not_depend_on_the_tiles():
    outcomes = np.zeros((256, 512), dtype=np.int64)
    outcomes[:, 256:] = 1  # the boundary lies between tiles
    tiling = Tiling(outcomes.shape)
    tiled = shares_of(outcomes, [tiling.region(tile) for tile in tiling.tiles()])
    np.testing.assert_array_equal(tiled.errors, shares_of(outcomes).errors)
    assert tiled.errors[1] == pytest.approx(1 / 512 / math.sqrt(12), rel=0.1)


def test_the_edge_of_the_starts_that_exist_is_no_boundary():
    x, y = np.ogrid[-1:1:50j, -1:1:50j]
    shares = shares_of(np.where(np.hypot(x, y) < 1, 1, 3))
    assert shares.errors[1] == 1 / (shares.counts.sum() + 1)


DRIFT = {"system": flow({"x": 0, "y": 0}, x="1", y="0"), "until": "out: x > 1", "t_max": 0.3}


@pytest.mark.parametrize("axes", [{"y": "y=0:1"}, {"y": "y=1,2,3"}, {}])
def test_a_sweeps_share_is_within_its_error(axes):
    out = chaoskit.sweep(**DRIFT, x="x=0:1", **axes, grid=32).attrs["outcomes"]["out"]
    assert 0 < abs(out["fraction"] - 0.3) < 2 * out["fraction_error"] < 2 / 32


def test_the_share_of_listed_starts_is_exact():
    out = chaoskit.sweep(**DRIFT, x="x=0,0.5,0.8,0.9").attrs["outcomes"]["out"]
    assert (out["fraction"], out["fraction_error"]) == (0.5, 0)


@pytest.mark.slow
def test_shares_of_fractal_basins_are_within_their_errors_of_a_much_finer_grids():
    def shares(grid):
        ds = chaoskit.attractors(system="magnetic", x="x=-1.5:1.1", y="y=-1.2:1.4", grid=grid)
        return ds.attractor_fraction.values, ds.attractor_fraction_error.values

    fine, _ = shares(200)
    coarse, errors = np.moveaxis([shares(grid) for grid in (17, 20, 24, 29)], 1, 0)
    assert 0.3 < np.sqrt(np.mean(((coarse - fine) / errors) ** 2)) < 1.5


@pytest.mark.slow
def test_shares_along_a_parameter_have_the_error_of_their_own_line():
    system = flow({"x": 0}, x="-(x + 1)*(x - a)*(x - 1)") | {"parameters": {"a": 0}}
    ds = chaoskit.attractors(system=system, x="a=-0.53,0.27", y="x=-2:2", grid=40)
    misses = abs(ds.attractor_fraction.sel(basin=2) - (2 - ds.a) / 4)
    errors = ds.attractor_fraction_error.sel(basin=2)
    assert ((misses < errors) & (errors < 1 / 40)).all()
