import io
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import flow, snapshot, warnings_allowed
from hypothesis import given, settings
from hypothesis import strategies as st

import chaoskit
from chaoskit import ChaoskitWarning, InputError, systems
from chaoskit.starts.sources import find_table

DOUBLE = systems.load("double")
PLAIN = "theta1,theta2\n2,2.5\n-0.5,0\n"


def read(content):
    Path("starts.csv").write_bytes(
        content if isinstance(content, bytes) else content.encode("utf-8", "replace")
    )
    return find_table(DOUBLE, "starts.csv")


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        *(
            PLAIN.replace("\n", "\r\n").encode(code)
            for code in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
        ),
        PLAIN.replace("\n", "\r").strip(),
        "theta1;theta2\n2;2,5\n-0,5;0\n",
        "sep=;\ntheta1;theta2;;\n2;2,500;;\n;;;\n-0,500;0;;\n",
        "THETA2\t Theta1 \n\n2,5\t2\n 0 \t−0,5\n\n",
        '"theta1","theta2"\n"2","2,5"\n"-0,5","0"\n',
        "Starts for theta1 and theta2\ntheta1, a sweep,\n\ntheta1, theta2\n2, 25e-1\n-1/2, +0\n",
        "# theta1 theta2\n 2   2.5\n-0.5  0 \n# the end\n",
        "θ₁ [rad],theta_2\n2,2.5\n-0.5,0\n",
        f"theta1 (deg),theta2\n{np.degrees(2)},{np.degrees(2.5)}°\n-0.5rad,0\n".encode("cp1252"),
    ],
)
def test_a_table_as_people_save_it(content):
    table = read(content)
    assert not table.labels
    np.testing.assert_allclose(
        [table.numbers["theta1"], table.numbers["theta2"]], [[2, -0.5], [2.5, 0]]
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("theta1,theta2\n", "no starts"),
        ("1,2\n3,4\n", "no header"),
        ("title\ntheta1,theta2\n1,2\n\n1,two\n", "row 5, column 'theta2'.*'two'"),
        ("theta1,theta2\n1,\n", "row 2, column 'theta2': it is empty"),
        ("theta1,theta2\n1\n", "row 2, column 'theta2': it is empty"),
        ("theta1,theta2\n1,nan\n", "row 2, column 'theta2'.*finite"),
        ("theta1,theta2\n1,1_0\n", "row 2, column 'theta2'"),
        ("theta1,theta2\n1,5,2,5\n", "row 2.*decimal commas"),
        ("theta1;theta2\n1,5;1.25\n", "row 2, column 'theta2'.*one decimal mark"),
        ("theta1;theta2\n1,5;1.234\n", "row 2, column 'theta2'.*thousands"),
        ("g;m1\n987;1\n1.201;1\n", "row 3, column 'g'.*thousands"),
        ("g;m1\n987;1\n1,201;1\n", "row 3, column 'g'.*thousands"),
        ("g;weight\n1.201;0,5\n", "row 2, column 'g'.*thousands"),
        ("g\tm1\n1,234\t1\n", "row 2, column 'g'.*thousands"),
        ("theta1\n120°\n2\n", "row 3.*deg or in rad"),
        ("theta1,Theta1\n1,2\n", "two columns"),
        ("l1 (cm)\n1\n", "must be given in m"),
        ("l1_cm\n1\n", "must be given in m"),
        ("damping (1/s)\n1\n", "must be given in N m s"),
        ("l1\n5 cm\n", "row 2, column 'l1'.*'5 cm'"),
        ("theta1,start_theta1\n1,2\n", "two columns for theta1: 'theta1' and 'start_theta1'"),
        ("omega1,theta1_dot\n1,2\n", "two columns for omega1"),
        ("m1\n1\n0\n", "row 3, column 'm1'.*positive"),
        ("m1\n5deg\n", "no angle"),
        ('theta1,label\n1,"open\n2,b\n', "quote is left open"),
    ],
)
def test_what_is_ambiguous_or_broken_is_placed(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("content", "hint"),
    [("theta1,theta3\n1,2\n", "meant to be theta2"), ("theta1\n120\n", r"theta1 \(deg\)")],
)
def test_likely_slips_get_a_warning(content, hint):
    with pytest.warns(ChaoskitWarning, match=hint):
        read(content)


@pytest.mark.slow
@warnings_allowed
@settings(max_examples=400)
@given(
    st.lists(
        st.sampled_from([*',;\t \n\n"#-.019°', "theta1", "m2", "(deg)", "pi"]) | st.characters()
    )
)
def test_any_text_is_read_or_refused(pieces):
    try:
        table = read("theta1" + "".join(pieces))
    except InputError as error:
        assert "starts.csv" in str(error)
    else:
        assert all(
            np.isfinite(column).all() and len(column) == len(table)
            for column in table.numbers.values()
        )


def test_arrays_and_data_frames_are_the_same_starts():
    frame = pd.DataFrame({"theta1": [2, 2.5], "theta2": [2, 0]})
    np.save("plain.npy", frame.to_numpy())
    np.save("named.npy", frame.to_records(index=False))
    results = [
        chaoskit.fliptime(starts=s)
        for s in (frame, frame.to_dict("list"), "plain.npy", Path("named.npy"))
    ]
    assert results[0].flip_time.values == pytest.approx([4.8249855, 2.5564186], abs=1e-6)
    assert all(ds.identical(results[0]) for ds in results)
    for bad, cause in ((np.ones((2, 3)), "shape"), (np.array([{}]), "not a plain")):
        np.save("bad.npy", bad)
        with pytest.raises(InputError, match=cause):
            chaoskit.fliptime(starts="bad.npy")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["fliptime", "energy", "lyapunov", "simulate", "poincare"])
def test_labels_are_carried_to_the_table_and_the_store_reruns_without_the_file(
    cli, rough_figures, command
):
    Path("starts.csv").write_text(
        'theta1,l2,name,status\n2,1,=1+1,-3\n2.5,0.5,"Zoë, B",@ok\n', "utf-8"
    )
    store = cli(f"{command} --starts starts.csv --set theta2=2 --t-max 5 --json --plot").json[
        "store"
    ]
    table = pd.read_csv(io.StringIO(cli("export --rows member -o -").out), dtype=str)
    assert table["name"].tolist() == ["'=1+1", "Zoë, B"]
    assert table["input_status"].tolist() == ["-3", "'@ok"]

    Path("starts.csv").unlink()
    cli(command, *shlex.split(cli("info").out.split(f"chaoskit {command}")[1]), "-o", "again.zarr")
    assert snapshot("again.zarr") == snapshot(store)


@pytest.mark.slow
def test_many_rows():
    angles = np.random.default_rng(0).uniform(-3, 3, (100_000, 2))
    np.savetxt("many.csv", angles, delimiter=",", header="theta1,theta2")
    ds = chaoskit.fliptime(starts="many.csv", t_max=0.3, out="many.zarr")
    assert np.array_equal(ds.theta2, angles[:, 1])
    assert ds.flip_time[-99:].equals(chaoskit.fliptime(starts=angles[-99:], t_max=0.3).flip_time)


@pytest.mark.parametrize("name", ["p1", "damping"])
@pytest.mark.parametrize("cells", [["low", "high"], ["0.1 1/s", "0.2 1/s"]])
def test_words_under_a_momentum_or_damping_are_refused(name, cells):
    with pytest.raises(InputError, match=f"row 1, column '{name}'"):
        chaoskit.fliptime(starts={"theta1": [2, 3], name: cells}, t_max=1)


def test_a_momentum_beside_its_velocity_must_agree_with_it():
    starts = {"theta1": [0, 0], "theta2": [0, 0], "omega1": [1, 2], "p1": [2, 4]}
    assert not {"p1", "input_p1"} & chaoskit.fliptime(starts=starts, t_max=1).variables.keys()
    with pytest.raises(InputError, match="in start 2, p1 is 5, and the velocities give 4"):
        chaoskit.fliptime(starts=starts | {"p1": [2, 5]}, t_max=1)


def test_a_column_that_sets_nothing_is_named(cli):
    Path("starts.csv").write_text("theta1,run,speed\n1,3,3\n")
    assert "only carried along: run, speed" in cli("fliptime --starts starts.csv").err


def test_a_stores_label_is_read_by_a_system_that_has_such_a_variable():
    chaoskit.fliptime(starts={"theta1": [1], "theta2": [1], "m3": [5]}, t_max=1, out="a.zarr")
    assert find_table(systems.load("triple"), "a.zarr").numbers["m3"].tolist() == [5]


THREE_BODY = flow(
    {"x": 0.8, "y": 0, "z": 0, "vx": 0, "vy": 0.1, "vz": 0},
    x="vx",
    y="vy",
    z="vz",
    vx="2*vy + x - (1-mu)*(x+mu)/a - mu*(x-1+mu)/b",
    vy="-2*vx + y - (1-mu)*y/a - mu*y/b",
    vz="-(1-mu)*z/a - mu*z/b",
) | {
    "parameters": {"mu": 0.01215058560962404},
    "definitions": {"a": "((x+mu)^2+y^2+z^2)^1.5", "b": "((x-1+mu)^2+y^2+z^2)^1.5"},
}


@pytest.mark.slow
def test_a_catalogue_of_orbits_is_read_as_it_is_published():
    Path("orbits.csv").write_text(
        "Id ,x0 (LU) ,y0 (LU) ,z0 (LU) ,vx0 (LU/TU) ,vy0 (LU/TU) ,vz0 (LU/TU) ,Period (TU) \n"
        "1,1.0213E+0,0,-1.816E-1,0,-1.0176E-1,0,1.50\n"
        "2,1.0300E+0,0,-1.871E-1,0,-1.2000E-1,0,1.61\n"
    )
    ds = chaoskit.simulate(system=THREE_BODY, starts="orbits.csv", t_max=1.5)
    assert ds.x[:, -1].values == pytest.approx([1.02138815, 1.02899288], abs=1e-8)


@pytest.mark.parametrize(
    "starts",
    [
        pd.Series({"theta1": 1}),
        {"theta1": [1], "note": "a"},
        {"theta1": [1], "note": [[1], [2, 3]]},
    ],
)
def test_what_is_no_table_is_refused(starts):
    with pytest.raises(InputError, match=r"starts takes|one text for each"):
        find_table(DOUBLE, starts)
