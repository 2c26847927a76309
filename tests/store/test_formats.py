"""Stores written by released versions must open, whole, for ever. Never make these files again.

Beside each store is what it held when it was written. A new format gets a folder of its own.
"""

import json
import shutil

import numpy as np
import pytest
from helpers import ROOT, snapshot, warnings_allowed

import chaoskit
from chaoskit.store.header import FORMAT_VERSION

STORES = sorted((ROOT / "tests" / "stores").glob("format-*/*.zarr"))
each_store = pytest.mark.parametrize(
    "path", STORES, ids=lambda path: f"{path.parent.name}/{path.stem}"
)


@pytest.mark.slow
def test_every_kind_has_a_store_in_the_current_format():
    current = [
        chaoskit.open(path).attrs
        for path in STORES
        if path.parent.name == f"format-{FORMAT_VERSION}"
    ]
    commands = {name for name in chaoskit.__all__ if name.islower() and name[0] != "_"} - {
        "animate",
        "explore",
        "open",
        "plot",
        "fractal",
    }
    assert {attrs["kind"] for attrs in current} == commands


@each_store
def test_an_old_store_opens_whole(path):
    ds, held = chaoskit.open(path), json.loads(path.with_suffix(".json").read_text())
    assert held["attrs"].items() <= ds.attrs.items()
    for name, array in (held["coords"] | held["data_vars"]).items():
        assert list(ds[name].dims) == array["dims"]
        assert array["attrs"].items() <= ds[name].attrs.items()
        np.testing.assert_equal(ds[name].values.tolist(), array["data"])


@pytest.mark.slow
@warnings_allowed
@each_store
def test_an_old_store_is_checked_drawn_exported_and_reused(cli, rough_figures, path):
    shutil.copytree(path, "old.zarr")
    for line in ("info old.zarr --check", "plot old.zarr", "export old.zarr"):
        assert cli(line).code == 0
    ds = chaoskit.open("old.zarr")
    tables = ds.attrs["settings"].keys() & {"starts", "data"}
    settings = ds.attrs["settings"] | dict.fromkeys(tables, "old.zarr")
    assert getattr(chaoskit, ds.attrs["kind"])(**settings, out="old.zarr").identical(ds)
    assert snapshot("old.zarr") == snapshot(path)
