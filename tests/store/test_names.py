"""A user's variable may have any name. It is refused only where a result's own array has it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import warnings_allowed
from PIL import Image

import chaoskit

pytestmark = pytest.mark.slow

SYSTEM = """
angles = ["a"]
lagrangian = "a_dot^2/2 + {state}_dot^2/2 + cos(a) - {parameter} * (1 + sin(a)/9) * {state}^2/2"
[parameters]
{parameter} = 1.5
[start]
a = 2
a_dot = 1.5
{state} = 0.5
"""
SWEPT = "--x {parameter}=1:2 --grid 3 --t-max 4"
LINES = [
    "fliptime {SWEPT} --set a=2",
    "fliptime {SWEPT} --y {state}=0:1 --verify",
    "fliptime --random 3 --set energy=2 --t-max 4",
    "lyapunov {SWEPT} --y {state}=0:1",
    "lyapunov --random 3 --set energy=2 --t-max 2 --classify --classify-time 3",
    "lyapunov --t-max 5",
    "energy {SWEPT} --set a=2 --dt 0.05",
    "diverge {SWEPT} --sample-dt 0.5",
    "diverge --t-max 4 --sample-dt 0.5",
    "simulate {SWEPT} --sample-dt 0.5",
    "poincare {SWEPT} --period 1",
    "bifurcation {SWEPT} --period 1 --transient 0",
]


def outputs(cli, line, **names):
    """Everything that a run gives, or its error. Pictures without lettering stand for figures."""
    names = {"state": "zz_state", "parameter": "zz_parameter"} | names
    Path("system.toml").write_text(SYSTEM.format(**names))
    line = line.replace("{SWEPT}", SWEPT).format(**names)
    reply = cli(f"{line} --system system.toml --json")
    if reply.code:
        return reply
    ds = chaoskit.open(reply.json["store"])
    marks = [
        [len(ax.lines), len(ax.collections), len(ax.images), ax.dataLim.bounds]
        for ax in chaoskit.plot(ds).axes
    ]
    table = pd.read_csv(cli("export --json").json["table"], dtype=str, na_filter=False)
    still = cli("animate -o still.png --size 160x90 --t-max 1 --scene ink")
    return {
        "arrays": sorted((a.shape, a.values.tobytes()) for a in ds.variables.values()),
        "marks": str(marks),
        "table": sorted(map(tuple, table.to_numpy().T)),
        "still": still.err if still.code else np.asarray(Image.open("still.png")).tobytes(),
        "names": {*ds.variables, *ds.dims},
    }


def check(cli, line, role, name):
    plain, own = outputs(cli, line), outputs(cli, line, **{role: name})
    stored = {each.replace(f"zz_{role}", name) for each in plain.pop("names")}
    if isinstance(own, dict):
        assert own.pop("names") == stored
        assert own == plain
    else:
        assert (own.code, own.out) == (2, "")
        assert re.search("The name .* is one that a store needs", own.err)
    return isinstance(own, dict)


@warnings_allowed
@pytest.mark.parametrize(
    ("line", "role", "name", "is_free"),
    [
        (0, "parameter", "trusted", True),
        (0, "parameter", "member", True),
        (0, "parameter", "status", False),
        (1, "parameter", "trusted", False),
        (2, "state", "member", False),
        (2, "parameter", "flip_time", True),
        (3, "parameter", "joint", True),
        (3, "parameter", "time", True),
        (3, "state", "verdict", True),
        (3, "state", "exponent", False),
        (4, "parameter", "exponent", True),
        (5, "state", "time", True),
        (6, "parameter", "dt", True),
        (7, "parameter", "quantile", True),
        (7, "parameter", "offset", False),
        (9, "state", "hip_x", True),
        (9, "state", "joint_x", True),
        (9, "state", "strike_time", True),
        (9, "state", "time", False),
        (9, "state", "start_zz_parameter", False),
        (9, "state", "member", False),
        (9, "parameter", "member", True),
        (10, "state", "p1", False),
        (10, "state", "direction", False),
        (11, "parameter", "exponent", True),
        (11, "parameter", "crossing", False),
    ],
)
def test_a_name_changes_nothing_unless_it_collides(cli, rough_figures, line, role, name, is_free):
    assert check(cli, LINES[line], role, name) == is_free


def test_a_collision_is_refused_before_anything_is_computed(cli, tmp_path, monkeypatch):
    Path("system.toml").write_text(SYSTEM.format(state="time", parameter="k"))
    monkeypatch.setattr("chaoskit.engine.solver.Solver.solve", lambda *_: pytest.fail("solved"))
    reply = cli("simulate --system system.toml")
    assert (reply.code, [path.name for path in tmp_path.iterdir()]) == (2, ["system.toml"])
    assert "The name time is one that a store needs" in reply.err


def test_a_carried_column_is_never_written_over():
    starts = {"theta1": [0.18, 0.2], "status": ["a", "b"]}
    ds = chaoskit.simulate(system="walker", starts=starts, t_max=1)
    assert ds.input_status.values.tolist() == ["a", "b"]
    with pytest.raises(chaoskit.InputError, match="hip_x is one that a store needs"):
        chaoskit.simulate(system="walker", starts=starts | {"hip_x": ["a", "b"]}, t_max=1)
