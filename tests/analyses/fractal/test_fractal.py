import numpy as np
import pytest
import xarray as xr
from helpers import warnings_allowed

import chaoskit
from chaoskit import ChaoskitWarning, InputError


def as_map(classes, status=1):
    arrays = {"flip_arm": classes.astype("i1"), "status": np.broadcast_to(status, classes.shape)}
    return xr.Dataset({name: (("y", "x"), values) for name, values in arrays.items()})


def sierpinski(x, y, n):
    return (x & y) == 0


@warnings_allowed
@pytest.mark.parametrize(
    ("shape", "dimension"),
    [
        (lambda x, y, n: np.hypot(x - n / 2, y - n / 2) < 0.4 * n, 1),
        (lambda x, y, n: x < n // 2, 1),
        (lambda x, y, n: y < n // 2, 1),
        (lambda x, y, n: x + 2 * y < n, 1),
        (sierpinski, 1.585),
        (lambda x, y, n: ~sierpinski(x, y, n), 1.585),
        (lambda x, y, n: np.random.default_rng(0).random((n, n)) < 0.5, 2),
    ],
)
@pytest.mark.parametrize("n", [256, 512, 1024])
def test_known_dimensions(shape, dimension, n):
    facts = chaoskit.fractal(as_map(shape(*np.indices((n, n))[::-1], n))).attrs
    assert facts["dimension"] == pytest.approx(dimension, abs=0.05)
    assert facts["dimension_interval"][0] <= facts["dimension"] <= facts["dimension_interval"][1]
    if dimension != 1.585:  # a Sierpinski triangle is all boundary, with no area to be uncertain of
        assert facts["uncertainty_exponent"] == pytest.approx(2 - dimension, abs=0.06)


def test_a_grid_that_is_no_power_of_two():
    y, x = np.indices((700, 1000))
    assert chaoskit.fractal(as_map(np.hypot(x - 480, y - 360) < 300)).attrs[
        "dimension"
    ] == pytest.approx(1, abs=0.05)


@warnings_allowed
def test_basin_entropy():
    stripes = np.indices((100, 100))[1] % 5 < 2
    assert chaoskit.fractal(as_map(stripes)).attrs["basin_entropy"] == pytest.approx(
        -0.4 * np.log(0.4) - 0.6 * np.log(0.6)
    )


@warnings_allowed
def test_blocks_change_nothing(monkeypatch):
    ds = chaoskit.fliptime(grid=(170, 125), t_max=4)
    whole = chaoskit.fractal(ds).attrs
    monkeypatch.setattr("chaoskit.analyses.fractal.boundary._BLOCK", 40)
    parts = chaoskit.fractal(ds).attrs
    for key in ("boundary_boxes", "uncertain_fraction", "basin_entropy", "basin_entropy_interval"):
        assert parts[key] == pytest.approx(whole[key])


def test_cells_without_an_answer_make_no_boundary():
    failed = np.indices((64, 64))[0] < 20
    with pytest.warns(ChaoskitWarning, match="no boundary"):
        assert chaoskit.fractal(as_map(~failed, np.where(failed, 5, 1))).attrs["dimension"] is None
    with pytest.raises(InputError, match="pending"):
        chaoskit.fractal(as_map(~failed, np.where(failed, 0, 1)))


@pytest.mark.slow
def test_the_command(cli):
    cli("fliptime --grid 256")
    facts = cli("fractal --json --plot").json
    assert 1.5 < facts["dimension"] < 2
    assert facts["figure"].endswith("-fractal.png")
    assert f"{facts['dimension']:.3f}" in cli("fractal").out
    for line, cause in (("fliptime --grid 8", "too small"), ("simulate --t-max 1", "no outcomes")):
        cli(line)
        assert cause in cli("fractal").err


def test_a_map_in_which_no_cell_has_converged_is_doubted():
    ds = chaoskit.fliptime(grid=32, t_max=3).assign_attrs(converged_fraction=0.0)
    with pytest.warns(chaoskit.ChaoskitWarning) as warnings:
        chaoskit.fractal(ds)
    assert "not converged" in str(warnings[-1].message)


def newtons_basins(side):
    """Of z³ = 1, whose boundary is known to have the Wada property."""
    axis = np.linspace(-1.5, 1.5, side)
    z = axis + 1j * axis[:, None]
    for _ in range(60):
        z -= (z**3 - 1) / (3 * z**2)
    return np.rint(np.angle(z) * 1.5 / np.pi)


@pytest.mark.slow
def test_wada_basins_are_told_from_sectors_and_from_stripes_of_two():
    assert chaoskit.fractal(newtons_basins(512)).attrs["wada"] is True
    y, x = np.mgrid[-1:1:512j, -1:1:512j]
    sectors = np.floor(np.arctan2(y, x) * 1.5 / np.pi + 1.5)
    assert chaoskit.fractal(sectors).attrs["wada_fraction"] < 0.2
    half = np.where(x > 0, 7, newtons_basins(512) > 0)
    assert chaoskit.fractal(half).attrs["wada"] is False
    assert chaoskit.fractal(x > y).attrs["wada"] is None
    stripe = np.digitize(x + 0.3 * y, [0, 0.025])
    assert chaoskit.fractal(stripe).attrs["wada"] is None
    assert chaoskit.fractal((x > 0) + 2 * (y > 0)).attrs["wada"] is False


@pytest.mark.slow
def test_any_array_of_whole_numbers_can_be_measured(cli):
    observe = {"side": "theta1 > 0.3*theta2 + 0.1", "angle": "theta1"}
    chaoskit.sweep(grid=128, t_max=1e-3, observe=observe, out="a.zarr")
    assert cli("fractal a.zarr --labels side --json").json["dimension"] == pytest.approx(
        1, abs=0.05
    )
    assert "whole numbers" in cli("fractal a.zarr --labels angle").err
    assert "--labels" in cli("fractal a.zarr").err
