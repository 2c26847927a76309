"""The registry of kinds, and how little a new one needs."""

import ast
import dataclasses
import inspect
import math
import re
from typing import Annotated

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, snapshot
from scipy.special import ellipk

import chaoskit
from chaoskit.api import compute
from chaoskit.cells.cell import Cell, Compared
from chaoskit.cells.checked_map import CellMap
from chaoskit.cells.integration import choose_integration
from chaoskit.cells.planning import plan
from chaoskit.engine.recipe import is_among
from chaoskit.kind import Kind
from chaoskit.kinds import KINDS
from chaoskit.model import Crossing, Event
from chaoskit.numerals import positive
from chaoskit.options.declaration import Option
from chaoskit.options.defaults import MAP_DEFAULTS
from chaoskit.options.given import GivenCheckedMap
from chaoskit.options.shared import CheckedMapOptions
from chaoskit.starts.choice import choose_starts
from chaoskit.status import Status
from chaoskit.store.schema import Variable, status_variable
from chaoskit.trace.expr import symbol, where


class Fall(CellMap):
    def __init__(self, given):
        starts = choose_starts(given.system, given, MAP_DEFAULTS, as_map=True)
        super().__init__(starts, choose_integration(given, MAP_DEFAULTS), given)
        passes_zero = Event(Crossing(symbol(given.system.states[0]), "both"), limit=1)
        self._solver = self.integration.solver(given.system, [passes_zero])

    @property
    def cell_results(self):
        dims = self.starts.dims
        return {"fall_time": Variable(dims, "fall time", "s"), "status": status_variable(dims)}

    def cell(self, recipe, values, integrator):
        ending = recipe.solve(self._solver.using(integrator), values, self.integration.t_max)
        time = where(is_among(ending.status, Status.EVENT), ending.time, math.nan)
        arrays = {"fall_time": time, "status": ending.status}
        return Cell(arrays, compared={"fall_time": Compared(time, within=0.01)})


FALL = Kind(Fall, GivenCheckedMap, about="Map when the first state passes zero.")


@pytest.fixture
def fall(monkeypatch):
    monkeypatch.setitem(KINDS, "fall", FALL)


@pytest.mark.slow
def test_a_new_map_gets_a_command_a_summary_a_figure_and_a_table(cli, fall):
    assert re.search("fall +Map when the first", cli("--help").out)
    line = "fall --system chain:1 --x theta1=0.2:3 --y l1=1:2 --grid 6x4"
    summary = cli(f"{line} --json --plot").json
    ds = chaoskit.open(summary["store"])
    quarter = np.sqrt(ds.l1 / 9.81) * ellipk(np.sin(ds.theta1 / 2) ** 2)
    assert np.allclose(ds.fall_time, quarter, rtol=1e-7)

    assert summary["max_fall_time"] == ds.fall_time.max()
    assert re.search(rf"fall time +{quarter.min():.4g} to {quarter.max():.4g}", cli("info").out)

    ax, bar = chaoskit.plot(ds).axes
    assert (ax.get_title().split(":")[0], bar.get_ylabel()) == ("Fall time", "fall time (s)")
    brightness = ax.images[0].get_array().astype(int)[..., 1]  # viridis grows greener
    assert (np.diff(brightness.ravel()[np.argsort(quarter.values.ravel())]) >= 0).all()
    assert np.ptp(brightness) > 200

    table = pd.read_csv(cli("export --json").json["table"]).set_index(["l1", "theta1"])
    assert np.allclose(table.to_xarray().fall_time, quarter, rtol=1e-7)
    assert cli("animate -o still.png --size 160x90 --json").json["scene"] == "zoom"

    assert compute("fall", **ds.attrs["settings"]).equals(ds)
    cli(ds.attrs["command"].removeprefix("chaoskit "), "--out", "again.zarr")
    assert snapshot("again.zarr") == snapshot(summary["store"])


def test_a_new_map_is_checked_and_can_be_verified(fall):
    options = {"system": "chain:1", "x": "theta1=0.2:3", "grid": 8}
    ds = compute("fall", **options, verify=True)
    assert ds.trusted.all()
    with pytest.warns(chaoskit.ChaoskitWarning):
        rough = compute("fall", **options, integrator="euler", dt=0.2)
    assert rough.attrs["converged_fraction"] < 0.5


def test_the_manual_shows_that_very_map():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    assert inspect.getsource(Fall) in page
    assert f'Kind(Fall, GivenCheckedMap, about="{FALL.about}")' in page


def test_a_new_option_is_checked_and_stored_unless_at_its_default(cli, fall, monkeypatch):
    class Options(CheckedMapOptions, total=False):
        level: Annotated[float, Option("X", "The level to pass.", positive, default=1.0)]

    class GivenLevel(GivenCheckedMap, group=Options):
        level: float

    before = plan("fall").run
    monkeypatch.setitem(KINDS, "fall", dataclasses.replace(FALL, given=GivenLevel))
    assert plan("fall").run == plan("fall", level="1").run == before
    assert plan("fall", level="pi").run.command == f"{before.command} --level pi"
    assert re.search(r"--level X +The level to pass. Default: 1\.", cli("fall --help").out)
    assert "--level must be positive" in cli("fall --level 0").err


def test_codes_are_drawn_as_classes_by_default(fall, monkeypatch):
    side = Variable(("theta1",), "side", dtype="u1", flags={0: "left", 1: "far_right"})
    results = {"side": side, "status": status_variable(("theta1",))}
    monkeypatch.setattr(Fall, "results", results)
    monkeypatch.setattr(
        Fall, "solve", lambda _, v, __: {"side": v["theta1"] > 0, "status": Status.EVENT}
    )
    ax = chaoskit.plot(compute("fall", system="chain:1", grid=4)).axes[0]
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == ["left", "far right"]
    a, b, c, d = map(tuple, ax.images[0].get_array()[0])
    assert a == b != c == d


@pytest.mark.slow
def test_nothing_compares_a_results_kind_with_a_name():
    for path in (ROOT / "chaoskit").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Compare) and "kind" in ast.unparse(node.left):
                words = {x.value for x in ast.walk(node) if isinstance(x, ast.Constant)}
                assert words.isdisjoint(KINDS), f"{path}:{node.lineno}"


def test_a_result_of_an_unknown_kind_is_named():
    ds = chaoskit.fliptime(grid=2).assign_attrs(kind="from-the-future")
    with pytest.raises(chaoskit.InputError, match="Unknown kind of result 'from-the-future'"):
        chaoskit.plot(ds)
