"""Momenta, boxes, random starts along an axis, and the pendulums' damping."""

import math

import numpy as np
import pytest
from helpers import flow, snapshot, textbook_energy
from scipy.stats import kstest

import chaoskit
from chaoskit.cells.planning import plan
from chaoskit.trace.expr import symbol
from chaoskit.trace.graph import symbols_in


def momenta(values):
    coupling = np.cos(values["theta1"] - values["theta2"])
    one, two = values["omega1"], values["omega2"]
    return 2 * one + coupling * two, two + coupling * one


def states(values):
    return [values[name] for name in ("theta1", "theta2", "omega1", "omega2")]


def test_momenta_are_set_and_swept():
    values = plan("fliptime", set={"p1": 0.7}, x="p2=-1:1", grid=3).starts.values()
    first, second = momenta(values)
    np.testing.assert_allclose(first, 0.7)
    np.testing.assert_allclose(second, [-2 / 3, 0, 2 / 3] * 3, atol=1e-15)


def test_a_momentum_leaves_the_other_velocity_as_it_is():
    values = plan("simulate", set={"p2": 1.5, "omega1": 0.5}).starts.values()
    assert (values["omega1"][0], momenta(values)[1][0]) == (0.5, pytest.approx(1.5))


def test_a_plane_of_a_section_has_its_energy_and_momentum():
    section = {"set": {"energy": -15, "theta1": 0}, "x": "theta2=-1:1", "y": "p2=-6:6", "grid": 5}
    ds = chaoskit.lyapunov(**section, t_max=0.1)
    values = {"theta1": 0, **{name: ds[name] for name in ("theta2", "omega1", "omega2")}}
    exists = ds.status != 4
    assert 5 < exists.sum() < 25
    assert abs(textbook_energy(*states(values)) + 15).where(exists).max() < 1e-12
    assert abs(momenta(values)[1] - ds.p2).where(exists).max() < 1e-12


def test_a_map_with_a_momentum_is_not_mirrored():
    options = {"grid": 6, "set": {"p1": 3}, "t_max": 3}
    plain = chaoskit.fliptime(**options, no_shortcuts=True)
    np.testing.assert_array_equal(chaoskit.fliptime(**options).flip_time, plain.flip_time)


def test_a_table_gives_momenta_which_must_agree_with_its_velocities():
    columns = {"theta1": [1.0], "theta2": [0.0], "p1": [2.0], "p2": [-1.0]}
    np.testing.assert_allclose(
        momenta(plan("simulate", starts=columns).starts.values()), [[2], [-1]]
    )
    with pytest.raises(chaoskit.InputError, match="p1 and omega1, which disagree"):
        plan("simulate", starts=columns | {"omega1": [5.0], "omega2": [6.0]})


def test_a_systems_own_p1_keeps_its_meaning():
    system = {"lagrangian": "x_dot^2 - p1*x^2", "start": {"x": 1}, "parameters": {"p1": 1}}
    ds = chaoskit.sweep(system=system, set={"p1": 4}, t_max=1, observe={"a": "x + p1"})
    assert float(ds.a) == pytest.approx(math.cos(2) + 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"set": {"p1": 1, "omega1": 1}}, "p1 stands in for omega1"),
        ({"set": {"p1": 1}, "random": 2}, "--random draws p1"),
        ({"box": "theta1=0:1"}, "only with --random"),
        ({"random": 2, "box": "theta1=1:0"}, "is empty"),
        ({"random": 2, "box": "m1=1:2"}, "Unknown state for --box"),
        ({"random": 2, "box": "theta1=0:1", "set": {"theta1": 1}}, "given twice"),
        ({"random": 2, "x": "m1=1:2", "y": "m2=1:2"}, "--y does not apply"),
        ({"random": 2, "x": "m1=1:2", "grid": 1001}, "at most 1,000"),
        ({"random": 2, "system": "lorenz"}, "--box x=-1:1"),
        ({"set": {"damping": -1}}, "must not be negative"),
        (
            {"system": {"lagrangian": "-sqrt(1 - x_dot^2)", "start": {"x": 0}}, "set": {"p1": 1}},
            "quadratic in the rates",
        ),
    ],
)
def test_bad_starts_are_refused(options, message):
    with pytest.raises(chaoskit.InputError, match=message):
        chaoskit.sweep(**options)


@pytest.mark.slow
def test_a_box_is_uniform_however_it_is_spelt():
    lorenz = {"system": "lorenz", "random": 2000, "t_max": 0.01}
    ds = chaoskit.sweep(**lorenz, box=["z=10:30", "x=-1:1"])
    assert ds.identical(chaoskit.sweep(**lorenz, box={"x": (-1, 1), "z": "10:30"}))
    assert kstest(ds.z, "uniform", (10, 20)).pvalue > 0.01
    assert abs(np.corrcoef(ds.x, ds.z)[0, 1]) < 0.07


@pytest.mark.slow
def test_each_value_along_an_axis_is_a_random_run_of_its_own(cli):
    ds = chaoskit.fliptime(random=200, x="energy=-20,0,20", t_max=2, out="a.zarr")
    assert ds.flip_time.dims == ("energy", "member")
    alone = chaoskit.fliptime(random=200, set={"energy": 0}, t_max=2)
    np.testing.assert_array_equal(ds.flip_time.sel(energy=0), alone.flip_time)
    share = alone.attrs["flipped"] / 200
    assert ds.flipped_fraction.values.tolist()[:2] == [0, share]
    errors = [1 / 201, math.sqrt(share * (1 - share) / 200)]
    np.testing.assert_allclose(ds.flipped_fraction_error[:2], errors)
    assert ds.attrs["along"]["flipped_fraction"] == ds.flipped_fraction.values.tolist()
    np.testing.assert_array_equal(
        chaoskit.plot(ds).axes[0].lines[0].get_ydata(), ds.flipped_fraction
    )
    for line in ("plot a.zarr --view flip_time", "export a.zarr", "info a.zarr --check"):
        assert cli(line).code == 0


@pytest.mark.slow
def test_chaos_grows_with_the_energy():
    ds = chaoskit.lyapunov(random=24, x="energy=-28,0", classify=True)
    np.testing.assert_array_equal(ds.chaotic_fraction, (ds.verdict == 2).mean("member"))
    assert ds.chaotic_fraction[0] == 0
    assert ds.chaotic_fraction[1] > 0.9
    assert (ds.chaotic_fraction_error >= ds.undecided_fraction + 1 / 25).all()


def test_no_damping_leaves_no_trace(cli):
    plain, zero = (cli(f"fliptime --grid 4 --json {more}").json for more in ("", "--set damping=0"))
    assert plain == zero
    before = snapshot(plain["store"])
    cli("fliptime --grid 4 --set damping=0 -o zero.zarr")
    assert snapshot("zero.zarr") == before
    assert b"damping" not in before["zarr.json"]
    assert cli("systems triple --json").json["triple"]["parameters"]["damping"] == 0


@pytest.mark.parametrize("system", ["double", "compound", "chain:3"])
def test_a_damping_of_zero_folds_out_of_the_equations(system):
    folded, damped = (
        plan("fliptime", system=system, set={"damping": damping}).starts.system
        for damping in (0, 0.1)
    )
    assert symbol("damping") in symbols_in(damped.rhs.values())
    assert symbol("damping") not in symbols_in(folded.rhs.values())
    assert folded.mechanics.power is None


def test_a_formula_may_name_a_damping_that_has_folded_away():
    ds = chaoskit.sweep(x="m2=1,2", set={"theta2": 1}, t_max=0.1, observe={"sum": "m2 + damping"})
    assert ds["sum"].values.tolist() == [1, 2]


@pytest.mark.slow
def test_damping_is_friction_in_each_joint():
    d, torque = "(theta1 - theta2)", "0.3*(omega2 - omega1)"
    first = f"(-omega2^2*sin{d} - 2*9.81*sin(theta1) - 0.3*omega1 + {torque})"
    second = f"(omega1^2*sin{d} - 9.81*sin(theta2) - {torque})"
    textbook = flow(
        {"theta1": 2.2, "theta2": 2.6, "omega1": 0, "omega2": 0},
        theta1="omega1",
        theta2="omega2",
        omega1=f"({first} - cos{d}*{second})/(2 - cos{d}^2)",
        omega2=f"(2*{second} - cos{d}*{first})/(2 - cos{d}^2)",
    )
    ours, theirs = (
        chaoskit.simulate(t_max=4, **o) for o in ({"set": {"damping": 0.3}}, {"system": textbook})
    )
    np.testing.assert_allclose(states(ours), states(theirs), atol=1e-8)
    assert ours.attrs["max_energy_drift"] < 1e-9


@pytest.mark.slow
def test_damping_can_be_swept_and_replayed(cli):
    ds = chaoskit.sweep(x="damping=0,1", set={"theta2": 1}, t_max=3, observe="energy", out="a.zarr")
    assert ds.final_energy[0] == pytest.approx(textbook_energy(2.2, 1, 0, 0), abs=1e-6)
    assert ds.final_energy[1] < ds.final_energy[0] - 5
    assert cli("animate a.zarr --scene arms -o a.png --at 1 --size 128x72").code == 0
