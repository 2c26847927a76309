"""Attractors that are known in closed form, from the literature, or from the reference."""

import math

import numpy as np
import pytest
from helpers import flow, reference, snapshot, warnings_allowed

import chaoskit
from chaoskit.analyses.attractors import slices
from chaoskit.runs.tile_tasks import MapRun
from chaoskit.status import Status

pytestmark = pytest.mark.slow

PLANE = {"x": "x=-2:2", "y": "v=-2:2", "grid": 8}
DUFFING = {"system": "duffing", "set": {"delta": 0.1, "gamma": 0.1, "omega": 1}}


def oscillator(force, **more):
    return flow({"x": 1, "v": 0}, x="v", v=force) | more


def kinds(ds):
    return [own["kind"] for own in ds.attrs["attractors"]]


def points(ds):
    return np.array([list(own["point"].values()) for own in ds.attrs["attractors"]])


def assert_same_basins(ds, truth, places):
    numbers = [1 + np.abs(points(ds) - place).max(axis=1).argmin() for place in places]
    np.testing.assert_allclose(points(ds)[np.subtract(numbers, 1)], places, atol=1e-8)
    cells = np.array(truth["cells"], dtype=float)
    sure = np.isfinite(cells)
    for j, i in truth["delicate"]:
        sure[j, i] = False
    expected = np.array(numbers)[cells[sure].astype(int)]
    np.testing.assert_array_equal(ds.attractor.values[sure], expected)


def test_duffings_basins_are_the_references():
    truth = reference("dynamics")["basins"]["duffing"]
    ds = chaoskit.attractors(**DUFFING, x="x=-2:2", y="v=-1.5:1.5", grid=24)
    assert_same_basins(ds, truth, [min(own["points"]) for own in truth["attractors"]])
    assert [own["period"] for own in ds.attrs["attractors"]] == [1, 1, 2, 2]
    np.testing.assert_allclose(ds.attractor_exponent, -0.05, atol=1e-6)
    assert sum(own["fraction"] for own in ds.attrs["attractors"]) == pytest.approx(1)
    assert ds.settle_time.mean() < truth["settled_within_periods"] * math.tau / 4

    (ax,) = chaoskit.plot(ds).axes
    drawn = np.concatenate([dots.get_offsets() for dots in ax.collections])
    cycles = [point for own in truth["attractors"] for point in own["points"]]
    np.testing.assert_allclose(sorted(drawn.tolist()), sorted(cycles), atol=1e-8)
    assert "3: period 2" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_magnets_basins_are_the_references():
    truth = reference("dynamics")["basins"]["magnets"]
    ds = chaoskit.attractors(system="magnetic", grid=24)
    assert_same_basins(ds, truth, truth["attractors"])
    assert kinds(ds) == ["fixed point"] * 3


def test_a_limit_cycle_has_its_period_and_its_centre_does_not_settle():
    with pytest.warns(chaoskit.ChaoskitWarning, match=r"not settled.* 1 .*repels"):
        ds = chaoskit.attractors(system=oscillator("(1 - x^2)*v - x"), **PLANE | {"grid": 5})
    (cycle,) = ds.attrs["attractors"]
    truth = reference("dynamics")["periodic_orbits"]["van_der_pol"]["period"]
    assert (cycle["period"], cycle["exponent"]) == (pytest.approx(truth, abs=1e-8), 0)
    assert (ds.attractor[2, 2], ds.status[2, 2]) == (0, Status.HORIZON)


def test_close_cycles_are_told_apart():
    pull = "20*(r - 1)*(r - 1.002)*(r - 1.004)/(1e-4 + (r - 1)^2)"
    rings = flow({"x": 1, "v": 0}, x=f"-v - x*{pull}", v=f"x - v*{pull}")
    rings["definitions"] = {"r": "hypot(x, v)"}
    ds = chaoskit.attractors(system=rings, x="x=0.99:1.01", grid=20)
    radii = np.hypot(*points(ds).T)[ds.attractor - 1]
    np.testing.assert_allclose(radii, np.where(ds.x < 1.002, 1, 1.004), atol=1e-8)


def test_angles_wrap():
    junction = oscillator("0.6 - 0.2*v - sin(x)", angles=["x"])
    ds = chaoskit.attractors(system=junction, x="x=-3pi:3pi", y="v=-3:5", grid=(12, 6))
    assert kinds(ds) == ["fixed point", "periodic"]
    assert points(ds)[0] == pytest.approx([math.asin(0.6), 0])
    np.testing.assert_array_equal(ds.attractor[:, :4], ds.attractor[:, 8:])


def test_units_do_not_matter():
    usual = chaoskit.attractors(system=oscillator("x - x^3 - 0.2*v"), **PLANE)
    tiny = oscillator("1e12*x - 1e30*x^3 - 2e5*v") | {"start": {"x": 1e-9, "v": 0}}
    ds = chaoskit.attractors(system=tiny, x="x=-2e-9:2e-9", y="v=-2e-3:2e-3", grid=8)
    np.testing.assert_array_equal(ds.attractor, usual.attractor)
    np.testing.assert_allclose(ds.attractor_exponent, -1e5, rtol=1e-3)


def test_a_kick_at_the_end_of_each_period_is_felt_once():
    kick = {"guard": "sin(pi*t)", "direction": "both", "reset": {"x": "x + 1"}}
    ds = chaoskit.attractors(system=flow({"x": 0}, x="-x") | {"events": kick}, x="x=0,3")
    (own,) = ds.attrs["attractors"]
    assert (own["period"], own["point"]["x"]) == (1, pytest.approx(1 / (math.e - 1)))


def test_a_torus_is_quasiperiodic():
    ds = chaoskit.attractors(system=oscillator("(1 - x^2)*v - x + 0.3*cos(1.7*t)"), **PLANE)
    assert kinds(ds) == ["quasiperiodic"]
    assert (ds.attractor == 1).all()


def test_chaos_beside_rest_states_has_its_own_basin():
    near = {"rho": 24.5, "z": 23.5}
    ds = chaoskit.attractors(system="lorenz", set=near, x="x=-8,1,8", y="y=-8,8")
    assert kinds(ds) == ["fixed point", "fixed point", "chaotic"]
    assert ds.attractor.values.tolist() == [[1, 3, 3], [3, 3, 2]]


def test_chaotic_mirror_images_are_told_apart():
    ds = chaoskit.attractors(
        system="lorenz", set={"rho": 214.9}, x="x=-50:50", y="y=-50:50", grid=8
    )
    assert kinds(ds) == ["chaotic", "chaotic"]
    assert (ds.attractor.values + ds.attractor.values[::-1, ::-1] == 3).mean() > 0.95


def test_lorenzs_exponent_is_sprotts():
    (own,) = chaoskit.attractors(system="lorenz").attrs["attractors"]
    assert abs(own["exponent"] - 0.9056) < 4 * own["exponent_error"] < 0.02


@warnings_allowed
def test_a_transient_that_outlasts_the_run_is_no_attractor():
    """Chaos attracts only above rho = 24.06 (Kaplan and Yorke, 1979)."""
    ds = chaoskit.attractors(
        system="lorenz", set={"rho": 23.7, "z": 30}, x="x=2:9", grid=8, t_max=100
    )
    assert "chaotic" not in kinds(ds)
    assert (ds.status == Status.HORIZON).all()
    assert "chaotic transient" in ds.attrs["warnings"][0]


def test_escapes_say_so():
    ds = chaoskit.attractors(system=flow({"x": 0}, x="x^2 - 1"), x="x=-3:3", grid=6)
    assert ds.status.values.tolist() == [Status.EVENT] * 4 + [Status.ESCAPED] * 2
    assert ds.attractor.values.tolist() == [1, 1, 1, 1, 0, 0]


def test_dry_friction_has_no_separate_attractors():
    with pytest.warns(chaoskit.ChaoskitWarning, match="dry friction"):
        ds = chaoskit.attractors(system=oscillator("-x - 0.2*sign(v)"), **PLANE | {"grid": 4})
    assert kinds(ds) == []
    assert chaoskit.plot(ds).axes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "conserves energy, so it has no attractors"),
        ({"system": "magnetic", "x": "friction=0,0.1,0.2,0.3"}, "conserves energy"),
        ({"system": "duffing", "set": {"delta": 0}}, "keeps volume"),
        ({"system": oscillator("sin(t) + sin(sqrt(2)*t) - x - v")}, "never repeat"),
        ({"system": "lorenz", "x": "rho=1:2", "y": "beta=1:2"}, "only one of those"),
    ],
)
def test_what_has_no_attractors_is_told_why(options, message):
    with pytest.raises(chaoskit.InputError, match=message):
        chaoskit.attractors(**options)


def test_shares_follow_an_attractor_along_a_parameter():
    """The basins meet at x = a, and the upper attractor is gone once a passes 1."""
    system = flow({"x": 0}, x="-(x + 1)*(x - a)*(x - 1)*(a < 1) - (x + 1)*(a >= 1)")
    system["parameters"] = {"a": 0}
    ds = chaoskit.attractors(system=system, x="a=-0.5,0,0.5,1.5", random=400, box="x=-2:2")
    assert ds.attractor.dims == ("a", "member")
    np.testing.assert_array_equal(ds.attractor, 1 + ((ds.x > ds.a) & (ds.a < 1)))
    misses = abs(ds.attractor_fraction.sel(basin=2) - [0.625, 0.5, 0.375, 0])
    errors = ds.attractor_fraction_error.sel(basin=2)
    assert (misses < 3 * errors).all()
    assert errors[1] == pytest.approx(0.025, rel=0.05)
    assert ds.attrs["attractors"][1]["range"] == [-0.5, 0.5]
    assert len(chaoskit.plot(ds).axes[0].lines) == 2


RARE = {"system": flow({"x": 0}, x="-x*(x - 1.999)*(x - 3)"), "x": "x=-2:2", "grid": 12_000}


def test_a_rare_attractor_is_found_late_whatever_interrupts_the_run(monkeypatch):
    monkeypatch.setattr(slices, "_FEWEST_SAMPLED", 4)
    monkeypatch.setattr(slices, "_MOST_SAMPLED", 4)
    ds = chaoskit.attractors(**RARE, out="whole.zarr", workers=2)
    np.testing.assert_array_equal(ds.attractor, 1 + (ds.x > 1.999))
    whole, keep = snapshot("whole.zarr"), MapRun.keep
    for last in range(1, 5):  # three tiles, and one of them again
        calls = []

        def cut_short(self, tiles, calls=calls, last=last):
            calls.append(keep(self, tiles))
            if len(calls) == last:
                raise KeyboardInterrupt
            return calls[-1]

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(MapRun, "keep", cut_short)
            chaoskit.attractors(**RARE, out=f"{last}.zarr", workers=1)
        chaoskit.attractors(**RARE, out=f"{last}.zarr")
        assert snapshot(f"{last}.zarr") == whole


@pytest.mark.parametrize("lost", ["attractor/c/2", "attractor_x/c/0/0"])
def test_a_finished_store_is_repaired(tmp_path, lost):
    chaoskit.attractors(**RARE, out="a.zarr")
    whole = snapshot("a.zarr")
    (tmp_path / "a.zarr" / lost).unlink()
    chaoskit.attractors(**RARE, out="a.zarr")
    assert snapshot("a.zarr") == whole
    assert "attractor_x" not in chaoskit.fliptime(grid=2, out="a.zarr", overwrite=True)


def test_slow_growth_that_ends_is_no_escape():
    rates = {"x": "v", "v": "(1 - x^2)*v - x", "n": "n*(1 - n/1e9)/1000"}
    system = flow({"x": 1, "v": 0, "n": 1}, **rates)
    ds = chaoskit.attractors(system=system, x="x=1,2", y="n=1,2", t_max=100_000)
    assert (ds.attractor == 1).all()
    assert points(ds)[0, 2] == pytest.approx(1e9)


def test_a_torus_that_is_crossed_slowly_is_one_attractor():
    rates = {}
    for (x, y), w in (("xy", 1), ("uv", 1.001)):
        growth = f"(1 - {x}^2 - {y}^2)"
        rates |= {x: f"{x}*{growth} - {w}*{y}", y: f"{y}*{growth} + {w}*{x}"}
    system = flow({"x": 1, "y": 0, "u": 1, "v": 0}, **rates)
    ds = chaoskit.attractors(system=system, x="x=-2:2", y="y=-2:2", grid=8)
    assert kinds(ds) == ["quasiperiodic"]
