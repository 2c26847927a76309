"""What another version of chaoskit computed is reused only when asked for, and then said to be."""

import contextlib
import shutil

import pytest
from helpers import ROOT, snapshot, warnings_allowed

import chaoskit
from chaoskit.analyses.fliptime.flip_map import FlipTime

pytestmark = warnings_allowed

LORENZ = "simulate --system lorenz --t-max 1 -o a.zarr"


@contextlib.contextmanager
def another_version():
    with pytest.MonkeyPatch.context() as patch:
        for module in ("store.header", "runs.execute"):
            patch.setattr(f"chaoskit.{module}.__version__", "0.0.1")
        yield


def test_a_default_store_is_of_one_version(cli):
    with another_version():
        theirs = cli("fliptime --grid 4 --json").json["store"]
    before = snapshot(theirs)
    reply = cli("fliptime --grid 4 --json")
    assert chaoskit.__version__ in reply.json["store"]
    assert chaoskit.open(reply.json["store"]).attrs["versions"]["chaoskit"] == chaoskit.__version__
    assert "0.0.1" not in reply.err
    assert snapshot(theirs) == before


@pytest.mark.parametrize("name", ["lyapunov", "poincare", "fliptime-sealed"])
def test_a_named_store_is_reused_with_one_warning(cli, name):
    shutil.copytree(ROOT / "tests" / "stores" / "format-1" / f"{name}.zarr", "a.zarr")
    before, line = snapshot("a.zarr"), chaoskit.open("a.zarr").attrs["command"]
    reply = cli(line.removeprefix("chaoskit"), "-o", "a.zarr")
    assert (reply.code, reply.err.count("was made by chaoskit")) == (0, 1)
    assert snapshot("a.zarr") == before


@pytest.mark.slow
def test_a_limit_that_was_left_to_chaoskit_may_differ_between_versions(cli):
    with another_version():
        assert cli(LORENZ, "--max-steps", "5000").code == 0
        assert "holds another run" in cli(LORENZ).err
    assert "was made by chaoskit 0.0.1" in cli(LORENZ).err
    for other in ("--max-steps 6000", "--tol 1e-6", "--set rho=20"):
        assert "holds another run" in cli(f"{LORENZ} {other}").err
    assert cli(LORENZ, "--overwrite").code == 0
    assert "was made by" not in cli(LORENZ).err


@pytest.mark.slow
def test_extend_copies_no_cell_of_another_version(cli, monkeypatch):
    solve = FlipTime.solve

    def solve_wrongly(self, *args):
        arrays = solve(self, *args)
        return arrays | {"flip_arm": 7 + 0 * arrays["flip_arm"]}

    with another_version(), monkeypatch.context() as patch:
        patch.setattr(FlipTime, "solve", solve_wrongly)
        assert (abs(chaoskit.fliptime(grid=16, t_max=4, out="a.zarr").flip_arm) == 7).all()
    assert "every cell is computed anew" in cli("fliptime --extend a.zarr --t-max 5 -o b.zarr").err
    assert chaoskit.open("b.zarr").equals(chaoskit.fliptime(grid=16, t_max=5))
