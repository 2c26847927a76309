"""`--extend` gives the store of a fresh run, for the work of the open cells."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, flow, snapshot, warnings_allowed

import chaoskit
from chaoskit import InputError
from chaoskit.analyses.fliptime.flip_map import FlipTime

pytestmark = warnings_allowed

RELEASED = ROOT / "tests" / "stores" / "format-1"
ARM = flow({"a": 0, "w": 0}, a="w", w="0.3*cos(t) - sin(a)") | {"angles": ["a"]}
KEPLER = {"lagrangian": "(x_dot^2 + y_dot^2)/2 + 1/sqrt(x^2 + y^2)", "start": {"x": 1, "y": 0}}
ESCAPES = {"system": KEPLER, "x": "y_dot=1.5:3", "grid": 200, "until": ["x^2 + y^2 > 1e8"]}


@pytest.fixture
def solved(monkeypatch):
    """How many cells of flip maps have been solved."""
    counts, solve = [], FlipTime.solve

    def counting(self, values, *more):
        counts.append(len(values[self.starts.system.states[0]]))
        return solve(self, values, *more)

    monkeypatch.setattr(FlipTime, "solve", counting)
    return counts


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options", "later"),
    [
        ("fliptime", {"grid": (130, 70), "t_max": 4}, {"t_max": 12}),
        ("fliptime", {"grid": 24, "t_max": 3.01, "dt": 0.02, "arm": "any"}, {"t_max": 5}),
        ("fliptime", {"grid": 24, "precision": "float32", "tol": 1e-3}, {"t_max": 11}),
        ("fliptime", {"grid": 16, "t_max": 15, "refine": True}, {"t_max": 20}),
        ("fliptime", {"grid": 16, "t_max": 4, "max_steps": 30}, {"max_steps": 300}),
        ("fliptime", {"random": 50, "x": "energy=-25,0,9", "t_max": 3}, {"t_max": 5}),
        ("fliptime", {"starts": {"theta1": [2, 3, 1.5], "name": list("abc")}}, {"t_max": 12}),
        ("fliptime", {"set": {"theta1": 2, "theta2": 2}, "t_max": 3}, {"t_max": 5}),
        ("fliptime", {"system": ARM, "x": "w=0:3", "y": "a=-3:3", "grid": 12}, {"t_max": 30}),
        ("sweep", {"grid": 16, "until": ["tip_y > 1"], "observe": ["mean(p1)"]}, {"t_max": 15}),
        ("sweep", ESCAPES | {"t_max": 1e4}, {"t_max": 3e4}),
        ("basin", {"system": "simplest-walker", "grid": 24, "steps": 2}, {"steps": 6}),
    ],
)
def test_the_store_is_that_of_a_fresh_run(kind, options, later):
    run = getattr(chaoskit, kind)
    run(**options, out="old.zarr")
    before = snapshot("old.zarr")
    run(extend="old.zarr", **later, out="extended.zarr")
    run(**options | later, out="fresh.zarr")
    assert snapshot("extended.zarr") == snapshot("fresh.zarr")
    assert snapshot("old.zarr") == before


@pytest.mark.slow
def test_only_open_cells_are_solved(solved):
    old = chaoskit.fliptime(grid=32, no_shortcuts=True)
    solved.clear()
    new = chaoskit.fliptime(extend=old, t_max=12)
    assert (old.status == 2).sum() <= sum(solved) <= (old.flip_time > 8).sum() + 16
    assert new.identical(chaoskit.fliptime(grid=32, no_shortcuts=True, t_max=12))


@pytest.mark.parametrize(
    ("name", "later"),
    [("fliptime", {"t_max": 12}), ("fliptime-table", {"t_max": 12}), ("basin", {"steps": 60})],
)
def test_a_released_store_is_extended(name, later):
    old = chaoskit.open(path := RELEASED / f"{name}.zarr")
    run, settings = getattr(chaoskit, old.attrs["kind"]), old.attrs["settings"]
    new = run(extend=path, **later)
    again = new.attrs["settings"] | ({"starts": path} if "starts" in settings else {})
    assert new.identical(run(**again))
    assert new.attrs["settings"].items() >= later.items()


@pytest.mark.slow
def test_what_is_missing_or_damaged_is_computed():
    chaoskit.fliptime(grid=128, t_max=2, out="old.zarr")
    Path("old.zarr/flip_time/c/0/0").unlink()
    shutil.copy("old.zarr/flip_arm/c/1/0", "old.zarr/flip_arm/c/0/1")
    assert chaoskit.fliptime(extend="old.zarr", t_max=3).equals(
        chaoskit.fliptime(grid=128, t_max=3)
    )


def test_the_command_names_the_store_as_a_fresh_one_would(cli):
    old = cli("fliptime --grid 8 --t-max 2 --json").json["store"]
    new = cli(f"fliptime --extend {old} --t-max 4 --grid 8 --json").json["store"]
    assert new != old
    assert "nothing was computed" in cli("fliptime --grid 8 --t-max 4").err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fliptime --extend old.zarr", "give --t-max above its 2"),
        ("fliptime --extend old.zarr --t-max 1", "cannot lower"),
        ("fliptime --extend old.zarr --t-max 4 --grid 9", "not made with --grid 9"),
        ("fliptime --extend old.zarr --t-max 4 --refine", "--refine"),
        ("fliptime --extend old.zarr --t-max 4 --system compound", "--system compound"),
        ("fliptime --extend old.zarr --t-max 4 -o old.zarr --overwrite", "another --out"),
        ("fliptime --extend old.zarr --t-max 4 -o ./old.zarr/new", "another --out"),
        ("fliptime --extend nowhere.zarr --t-max 4", "does not exist"),
        ("basin --extend old.zarr --steps 60", "a result of fliptime"),
        ("sweep --extend ends.zarr --t-max 4", "no --until"),
    ],
)
def test_what_is_no_extension_is_refused(cli, line, cause):
    chaoskit.fliptime(grid=8, t_max=2, out="old.zarr")
    chaoskit.sweep(grid=2, t_max=1, out="ends.zarr")
    before, reply = snapshot("."), cli(line)
    assert reply.code == 2
    assert cause in reply.err
    assert snapshot(".") == before


def test_a_dataset_must_be_as_it_was_made():
    ds = chaoskit.fliptime(grid=8, t_max=2)
    for changed in (ds.isel(theta1=slice(4)), ds.isel(theta1=np.arange(8)[::-1]), ds.transpose()):
        with pytest.raises(InputError, match="cannot be extended"):
            chaoskit.fliptime(extend=changed, t_max=3)
