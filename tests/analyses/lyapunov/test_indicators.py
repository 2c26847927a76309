"""The indicators of chaos and the covariant vectors, against the reference and against theory."""

import math

import numpy as np
import pytest
from helpers import flow, reference, warnings_allowed
from scipy.linalg import expm

import chaoskit
from chaoskit.starts.sources import find_system

pytestmark = pytest.mark.slow

TRUTH = reference("dynamics")["indicators"]
SYSTEMS = {"henon_heiles": "henon-heiles", "double_pendulum": "double"}
NAMES = ["ftle", "fli", "megno", "gali2", "gali3", "gali4", "descriptor"]
SHEAR = np.array([[0.3, 4.0], [0.0, -0.2]])
LINEAR = flow({"x": 0, "y": 0}, x="0.3*x + 4*y", y="-0.2*y")


def given(case):
    name = SYSTEMS[case["system"]]
    return {"system": name, "set": dict(zip(find_system(name).states, case["start"], strict=True))}


def expected(case):
    values = [case[key] for key in ("ftle", "fli", "mean_megno", "gali_2", "gali_3", "gali_4")]
    return [*values, case["p_half_forward"] + case["p_half_backward"]]


@pytest.mark.parametrize("case", TRUTH["cases"], ids=lambda x: f"{x['system']}-{x['kind']}")
def test_the_indicators_are_the_references(case):
    options = given(case) | {"t_max": case["time"], "indicator": NAMES, "vectors": TRUTH["vectors"]}
    one = chaoskit.lyapunov(**options, tol=1e-12)
    *smooth, descriptor = expected(case)
    np.testing.assert_allclose([one.attrs[name] for name in NAMES[:-1]], smooth, rtol=1e-6)
    assert one.attrs["descriptor"] == pytest.approx(descriptor, rel=1e-5)  # its rate has cusps
    name, value = options["set"].popitem()
    cells = chaoskit.lyapunov(**options, x=f"{name}={value},0.01").sel({name: value})
    np.testing.assert_allclose([cells[name] for name in NAMES], expected(case), rtol=1e-4)


def test_a_pendulums_first_vector_has_equal_components():
    case = TRUTH["cases"][3]
    facts = chaoskit.lyapunov(**given(case), t_max=5, indicator=["fli", "megno"]).attrs
    assert [facts["fli"], facts["megno"]] == pytest.approx(expected(case)[1:3], rel=1e-5)


@pytest.mark.parametrize("backward", [False, True])
def test_the_ftle_is_the_largest_singular_values(backward):
    ds = chaoskit.lyapunov(system=LINEAR, t_max=3, indicator="ftle", backward=backward)
    stretch = np.linalg.norm(expm(SHEAR * (-3 if backward else 3)), 2)
    assert ds.attrs["ftle"] == pytest.approx(math.log(stretch) / 3, rel=1e-6)


def test_the_ftle_does_not_overflow():
    ds = chaoskit.lyapunov(system=LINEAR, t_max=10_000, indicator=["ftle", "fli"])
    assert ds.attrs["ftle"] == pytest.approx(0.3 + math.log(math.hypot(1, 8)) / 10_000, rel=1e-6)
    assert ds.attrs["fli"] == pytest.approx(3000, abs=3)


def test_megno_tends_to_two_on_a_torus():
    ds = chaoskit.lyapunov(**given(TRUTH["cases"][0]), t_max=20_000, indicator="megno", count=1)
    assert ds.attrs["megno"] == pytest.approx(2, abs=0.05)


@warnings_allowed  # a tighter run follows another path over the attractor
def test_gali_falls_at_the_rate_that_the_exponents_predict():
    options = {"system": "lorenz", "transient": 20, "t_max": 40}
    # In a map, the exponents and the indicators are of one and the same trajectory.
    cells = chaoskit.lyapunov(**options, x="x=1,2", count=3, indicator=["gali2", "gali3"])
    facts = {name: float(array[0]) for name, array in cells.data_vars.items()}
    first, second, third = (facts[name] for name in ("exponent", "exponent_2", "exponent_3"))
    assert math.log(facts["gali2"]) / 40 == pytest.approx(second - first, abs=0.12)
    assert math.log(facts["gali3"]) / 40 == pytest.approx(second + third - 2 * first, abs=0.25)


def test_an_indicator_past_the_horizon_warns():
    with pytest.warns(chaoskit.ChaoskitWarning, match="not predictable"):
        names = ["fli", "megno", "gali2"]  # one alone can agree by chance
        chaoskit.lyapunov(**given(TRUTH["cases"][3]), t_max=60, indicator=names, count=1)


def test_covariant_vectors_map_onto_each_other():
    ds = chaoskit.lyapunov(system="henon", covariant=True, t_max=500, sample_dt=1)
    vectors, x = ds.covariant_vectors.values, ds.trajectory.sel(state="x").values
    along, across = vectors[..., 0], vectors[..., 1]
    images = np.stack([-2.8 * x[:, None] * along + across, 0.3 * along], axis=-1)
    images /= np.linalg.norm(images, axis=-1, keepdims=True)
    np.testing.assert_allclose(np.abs((images[:-1] * vectors[1:]).sum(axis=-1)), 1, atol=1e-10)
    cosines = np.abs((vectors[:, 0] * vectors[:, 1]).sum(axis=-1))
    np.testing.assert_allclose(np.cos(ds.covariant_angles[:, 0, 1]), cosines, atol=1e-12)


def test_a_flows_neutral_vector_lies_along_the_flow():
    ds = chaoskit.lyapunov(system="lorenz", covariant=True, t_max=100, transient=30)
    x, y, z = ds.trajectory.values.T
    rates = np.column_stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])
    sines = np.linalg.norm(np.cross(rates, ds.covariant_vectors[:, 1]), axis=1)
    assert (sines / np.linalg.norm(rates, axis=1)).max() < 1e-4


def test_a_linear_flows_covariant_vectors_are_its_eigenvectors():
    ds = chaoskit.lyapunov(system=LINEAR, covariant=True, t_max=10, transient=60)
    truth = np.abs(np.linalg.eig(SHEAR)[1].T)
    assert np.abs(np.abs(ds.covariant_vectors.values) - truth).max() < 1e-6


def test_the_last_covariant_vector_must_part_from_the_next():
    system = flow({"x": 0, "y": 0, "z": 0}, x="0.01*x", y="-0.001*y", z="-z")
    with pytest.warns(chaoskit.ChaoskitWarning, match="not lined up"):
        ds = chaoskit.lyapunov(system=system, covariant=True, count=1, t_max=1000, transient=20)
    assert ds.attrs["covariant_error"] == [pytest.approx(math.exp(-0.011 * 20), rel=0.02)]


def test_a_short_runs_covariant_vectors_are_as_good_as_it_says():
    """The cat map's matrix is symmetric, so its eigenvectors are at right angles."""
    cat = {"start": {"x": 1, "y": 2}, "angles": ["x", "y"], "next": {"x": "2*x + y", "y": "x + y"}}
    with pytest.warns(chaoskit.ChaoskitWarning, match="not lined up"):
        ds = chaoskit.lyapunov(system=cat, covariant=True, t_max=5)
    assert 0 < math.pi / 2 - ds.attrs["least_angle"] < sum(ds.attrs["covariant_error"])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--indicator gali5", "needs 5 states"),
        ("--indicator gali1", "gali2"),
        ("--indicator flie", "fli"),
        ("--grid 4 --covariant", "--covariant"),
    ],
)
def test_what_has_no_meaning_is_refused(cli, line, words):
    reply = cli(f"lyapunov {line}")
    assert reply.code == 2
    assert words in reply.err
