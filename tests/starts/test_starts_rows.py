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
        # What spreadsheets and pages add.
        "run,theta1\na,1\nb,2\nc,3\nTotal,6\n",
        "```csv\ntheta1 （rad）,theta2\n1,0\n2,0\n3,0\n```\n",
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
        "theta1,theta2\n1,0\n# rejected: 91,45\n2,0\n#old: 1,2,3\n3,0\n# was 4,0\n",
        "theta1,theta2\n# e.g. 5,6\n1,0\n2,0\n3,0\n",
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
        ("run,theta1\na,1\n# rejected,2\n", "row 3.*Is it a comment"),
        ("run,theta1\na,1\nb,2\nMean,3\n", "row 4.*'Mean' a summary"),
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
        ("theta1,theta2\n1,2\n#####,3\n", "row 3"),
        ("theta1,theta2\n1,2\n#¡VALOR!,3\n", "row 3"),
        ("theta1,m1\n[deg],kg\n1,2\n", "row 2 holds units"),
        ("theta1,1,2,3\ntheta2,4,5,6\n", "row 1.*Transpose"),
        ("theta1,label\n1,a, b\n", "row 2.*lack quotes"),
        ("run,theta1,theta2\n#,1,\nb,1,2\n", "row 2.*empty"),
        ('theta1,"label\n1,a\n2,b"\n3,c\n', "row 1: a quote is left open"),
    ],
)
def test_a_row_that_cannot_be_read_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


LONG, WIDE = "1" * 132_000, ",1" * 20_000
OVERSIZED = {
    "first cell": (f"theta1,label\n1,{LONG}\n", "row 2: a cell has more than 131,072 characters"),
    "later cell": (f"theta1\n1\n{LONG}\n", "row 3: a cell has more than"),
    "quoted cell": (f'theta1,label\n1,"{LONG}"\n', "row 2: a cell has more than"),
    "heading": (f"theta1,{LONG}\n1,2\n", "row 1: the header is too long"),
    "number": (f"theta1\n{LONG[:99_000]}x\n", "row 2, column 'theta1'.*must be a number"),
    "row": (f"theta1,theta2\n1{WIDE}\n", "row 2: it has 20,001 cells, and the header 2. Each"),
    "header": (f"theta1{WIDE.replace('1', 'a')}\n1{WIDE}\n", "row 1: the header is too long"),
    "transposed": (f"theta1{WIDE}\ntheta2{WIDE}\n", "row 1.*Transpose"),
}


@pytest.mark.parametrize("kind", OVERSIZED)
def test_what_is_oversized_is_named_in_a_short_message(kind):
    text, cause = OVERSIZED[kind]
    with pytest.raises(InputError, match=cause) as refusal:
        read(text)
    assert len(str(refusal.value)) < 400


def test_a_title_may_be_of_any_length():
    assert len(read(f"x{LONG}\ntheta1\n1\n")) == 1


def test_a_second_array_in_a_file_is_not_lost():
    with Path("two.npy").open("wb") as file:
        np.save(file, np.ones((1, 2)))
        np.save(file, np.ones((1, 2)))
    with pytest.raises(InputError, match="more than one array"):
        find_table(systems.load("double"), "two.npy")


def test_a_data_frames_index_may_be_a_variable():
    frame = pd.DataFrame({"theta1": [1, 2], "theta2": [3, 4]}).set_index("theta1")
    assert find_table(systems.load("double"), frame).numbers["theta1"].tolist() == [1, 2]


STARTS_OF_X = "x0|X_0|x₀|x(0)|x(t=0)|x0 (LU) |x(0) [km]|initial x|x_init|start_x|x [-]"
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
        *(("lorenz", heading, "x") for heading in STARTS_OF_X.split("|")),
        ("double", "θ₂₀", "theta2"),
        ("double", "theta1_dot_0", "omega1"),
        ("double", "omega1_rad_s", "omega1"),
        ("double", "Omega 1 [rad s⁻¹]", "omega1"),
        ("double", "theta2 in radians", "theta2"),
        ("double", "M2_kg", "m2"),
        ("double", "g (m/s²)", "g"),
        ("double", "\u200bDamping\xa0(N·m·s) ", "damping"),
        ("double", "Initial energy (J)", "energy"),
        ("double", "P1(0)", "p1"),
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
        ("double", "thetta2", "theta2"),
        ("double", "initial th2", "theta2"),
        ("double", "theta_2 value", "theta2"),
        ("double", "DampingRatio", "damping"),
        ("double", "theta_dot", "omega[12]"),
        ("double", "q1_dot", "omega1"),
        ("double", "mass 2", "m2"),
        ("double", "Length (l1)", "l1"),
        ("lorenz", "position x", "x"),
        ("simplest-walker", "omega", "theta_dot"),
    ],
)
def test_a_column_that_may_mean_a_variable_is_refused(system, heading, name):
    known = "g" if system == "double" else systems.load(system).parameters[-1]
    with pytest.raises(InputError, match=f"meant to be {name}"):
        read(f"{known},{heading}\n1,3\n", system)


def test_other_columns_are_carried():
    header = "theta1,id,run 2,flip_time,theta2_error,max_energy_error,peak_omega1,weight (g),e"
    assert len(read(f"{header}\n1,2,3,4,5,6,7,8,x\n").labels) == 8


def test_letter_case_tells_apart_variables_that_differ_in_nothing_else():
    system = {"start": {"r": 0, "R": 0, "s": 0}, "equations": {"r": "1", "R": "1", "s": "1"}}
    table = read("R0,r0\n1,2\n", system)
    assert (table.numbers["R"], table.numbers["r"]) == (1, 2)
    with pytest.raises(InputError, match="meant to be"):
        read("s,initial R\n1,2\n", system)


def test_a_factor_is_no_unit():
    for heading in ("x (%)", "x (1e-3)", "x [×1000]", "x (pi)"):
        with pytest.raises(InputError, match="no factor"):
            read(f"{heading}\n1\n", "lorenz")


def test_a_cell_may_have_its_variables_unit():
    table = read("damping,omega1,m1\n0.1 N m s,180 deg/s,2kg\n0.2,1 rad/s,3\n")
    columns = [table.numbers[name] for name in ("damping", "omega1", "m1")]
    np.testing.assert_allclose(columns, [[0.1, 0.2], [np.pi, 1], [2, 3]])
