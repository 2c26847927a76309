"""No row of a table is dropped in silence, and no column of a variable is taken for text."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from chaoskit import ChaoskitWarning, InputError, systems
from chaoskit.starts.sources import find_table


def read(text, system="double"):
    Path("starts.csv").write_text(text, "utf-8")
    return find_table(systems.load(system), "starts.csv")


@pytest.mark.parametrize(
    "text",
    [
        # Tables that were joined.
        "theta1,theta2\n1,0\n2,0\ntheta1,theta2\n3,0\n",
        "\ufefftheta1,theta2\n1,0\n2,0\n\ufefftheta1,theta2\n3,0\n",
        "My starts\ntheta1;l\n1;a\n\nMy starts\nTheta1;l\n2;b\n3;c\n",
        "# theta1 theta2\n1 0\n# theta1 theta2\n2 0\n3 0\n",
        "theta1\n1\ntheta1\n2\ntheta1\n3\n",
        # Labels that look like comments.
        "run,theta1\n#,1\n#,2\nc,3\n",
        "run;theta1;note\n#;1\n# 2;2;x\n#3;3;y\n",
        "run theta1\n# 1\n#2 2\n# 5 more rows\nc 3\n",
        # Labels that look like headers.
        "theta1,label\n1,F\n2,G\n3,H\n",
        "theta1,a,b\n1,g,m1\n2,energy,l1\n3,theta1,theta2\n",
        "label theta1\ng 1\nm1 2\nc 3\n",
        # Quotes.
        'label,theta1\n"5 inch,1\nb,2\n"6 inch,3\n',
        'theta1,label\n1,5"\n2,"two\nlines"\n3,c\n',
        'theta1,label\n1,a\n# see,"this\n2,b\n3,"c\n',
        '"theta1\n(rad)",theta2\n1,0\n2,0\n3,0\n',
        # Titles and comments that look like headers or starts.
        "Energy sweep\n# theta1\n1\n2\n3\n",
        "g,9.81\nm1,1\ntheta1,label\n1,a\n2,b\n3,c\n",
        "Energy sweep\n2024-01-05\n\ttheta1\n0\t1\n1\t2\n2\t3\n",
        "theta1,label\n# theta2 m1\n1,a\n2,b\n3,c\n",
        "theta1,theta2\n1,0\n#9,0\n# 9,0\n# slow, then fast, then slow\n2,0\n3,0\n",
    ],
)
def test_every_start_is_found(text):
    assert read(text).numbers["theta1"].tolist() == [1, 2, 3]


def test_labels_keep_their_marks():
    table = read('label,theta1\n"5 inch,1\n#,2\n"6 inch,3\n"a\nb",4\n')
    assert table.labels["label"].tolist() == ['"5 inch', "#", '"6 inch', "a\nb"]


def test_skipped_rows_are_named(caplog):
    with caplog.at_level(logging.INFO, "chaoskit"):
        read("Title\ntheta1\n1\n\n#2\ntheta1\n3\n")
    assert "header again: 1, 5, 6." in caplog.text


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("1,2\ntheta1,theta2\n3,4\n", "row 1 looks like a start"),
        ('theta1,label\n1,"\n2,"\n3,c\n', "spans rows 2 to 3"),
        ("theta1,label\n# theta2,label\n1,a\n", "row 2 is a second header"),
        ("run,theta1\na,1\nb,2\nTotal,3\n", "row 4.*'Total' a summary"),
    ],
)
def test_a_doubtful_row_gets_a_warning(text, warning):
    with pytest.warns(ChaoskitWarning, match=warning):
        read(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("theta1,theta2\n1,2\ntheta2,theta1\n3,4\n", "row 3 is a second header"),
        ("# theta1 theta2\n1 2\n# theta2 theta1\n3 4\n", "row 3 is a second header"),
        ("theta1\n1\ntheta1 (deg)\n3\n", "row 3 is a second header"),
        ("g,m1\n9,2\n\ntheta1,theta2\n1,2\n", "row 4 is a second header"),
        ("theta1\n1\ntheta1,theta2\n3,4\n", "row 3"),
        ("theta1\n1\n#N/A\n3\n", "row 3.*#N/A"),
        ("theta1\n1\n#DIV/0!\n3\n", "row 3.*#DIV/0!"),
        ('theta1\n1\n""\n3\n', "row 3.*empty"),
        ("theta1,theta2\n1,2\n#,3\n", "row 3"),
        ("run,theta1,theta2\n#,1,\nb,1,2\n", "row 2.*empty"),
        ('theta1,"label\n1,a\n2,b"\n3,c\n', "row 1: a quote is left open"),
    ],
)
def test_a_row_that_cannot_be_read_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_second_array_in_a_file_is_not_lost():
    with Path("two.npy").open("wb") as file:
        np.save(file, np.ones((1, 2)))
        np.save(file, np.ones((1, 2)))
    with pytest.raises(InputError, match="more than one array"):
        find_table(systems.load("double"), "two.npy")


def test_a_data_frames_index_may_be_a_variable():
    frame = pd.DataFrame({"theta1": [1, 2], "theta2": [3, 4]}).set_index("theta1")
    assert find_table(systems.load("double"), frame).numbers["theta1"].tolist() == [1, 2]


RATES = r"theta1_dot thetadot1 Theta_Dot_1 dtheta1 dθ₁/dt θ̇₁ θ1' $\dot{\theta}_1$ theta1_rate Ω₁"


@pytest.mark.parametrize(
    ("system", "heading", "name"),
    [
        *(("double", heading, "omega1") for heading in RATES.split()),
        ("driven", "theta dot", "omega"),
        ("duffing", "ẋ", "v"),
        ("henon-heiles", "vy", "y_dot"),
        ("simplest-walker", "φ̇", "phi_dot"),
        ("lorenz", "ρ", "rho"),
    ],
)
def test_a_variable_however_it_is_spelt(system, heading, name):
    table = read(f"label,{heading}\na,3\n", system)
    assert {key: column.tolist() for key, column in table.numbers.items()} == {name: [3]}


def test_a_rate_has_its_unit_and_gives_way_to_the_states_own_name():
    assert read("dtheta1/dt (deg/s)\n180\n").numbers["omega1"] == pytest.approx([np.pi])
    table = read("theta1,dtheta1,omega1\n0,1,2\n")
    assert table.numbers["omega1"] == [2] and list(table.labels) == ["dtheta1"]


@pytest.mark.parametrize(
    ("system", "heading", "name"),
    [
        ("double", "th2", "theta2"),
        ("double", "angle 2", "theta2"),
        ("double", "start_theta2", "theta2"),
        ("double", "theta_dot", "omega[12]"),
        ("double", "q1_dot", "omega1"),
        ("double", "mass 2", "m2"),
        ("double", "l1_cm", "l1"),
        ("lorenz", "x0", "x"),
        ("simplest-walker", "omega", "theta_dot"),
    ],
)
def test_a_column_that_may_mean_a_variable_gets_a_warning(system, heading, name):
    known = systems.load(system).settable[-2]
    with pytest.warns(ChaoskitWarning, match=f"meant to be {name}"):
        read(f"{known},{heading}\n1,3\n", system)


def test_other_columns_get_none():
    assert len(read("theta1,id,run 2,flip_time,theta1_error,e\n1,2,3,4,5,x\n").labels) == 5
