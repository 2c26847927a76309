"""A store outlives its users' tools, and a chunk belongs to one run and one place."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr
from helpers import ROOT, flow, snapshot, warnings_allowed

import chaoskit
from chaoskit import ChaoskitWarning
from chaoskit.store.backends import Folder
from chaoskit.store.provenance import RECORD

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")

MAP = "fliptime --grid 128 --t-max 0.5 -o map.zarr"
SERIES = "simulate --t-max 1 -o map.zarr"
ROOT_FILE = Path("map.zarr/zarr.json")
each_form = pytest.mark.parametrize("line", [MAP, SERIES])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "source", "key"),
    [
        (MAP, "map.zarr/flip_time/c/0/0", "flip_time/c/0/1"),
        (MAP, "other.zarr/flip_time/c/0/1", "flip_time/c/0/1"),
        (SERIES, "map.zarr/theta1/c/0/0", "theta2/c/0/0"),
    ],
)
def test_a_sound_chunk_from_elsewhere_is_found_and_repaired(cli, line, source, key):
    cli(line)
    cli(line.replace("map.zarr", "other.zarr"), "--set", "m2=3")
    whole = snapshot("map.zarr")
    shutil.copy(source, f"map.zarr/{key}")
    reply = cli("info map.zarr --check --json")
    assert (reply.code, json.loads(reply.out)["damaged"]) == (1, [key])
    cli(line)
    assert snapshot("map.zarr") == whole


@pytest.mark.slow
def test_another_runs_tiles_are_no_part_of_an_unfinished_one(cli, monkeypatch):
    cli(MAP.replace("map.zarr", "other.zarr"), "--set", "m2=3")
    cli(MAP.replace("map.zarr", "whole.zarr"))
    with monkeypatch.context() as patch:
        patch.setattr("chaoskit.runs.threads.Threads.run_tiles", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            chaoskit.fliptime(grid=128, t_max=0.5, out="map.zarr")
    for name in ("flip_time", "flip_arm", "status"):
        shutil.copytree(f"other.zarr/{name}/c", f"map.zarr/{name}/c")
    assert cli("info map.zarr --check").code == 1
    assert "0.0% of its cells are done" in cli(MAP).err
    assert snapshot("map.zarr") == snapshot("whole.zarr")


@pytest.mark.slow
@each_form
@pytest.mark.parametrize("what", ["one variable", "its own attributes", "everything"])
def test_a_variable_that_xarray_adds_does_no_harm(cli, rough_figures, line, what):
    cli(line)
    before, ds = chaoskit.open("map.zarr").load(), xr.open_zarr("map.zarr").load()
    added = xr.Dataset({"mine": ds.status * 2.0}, attrs={"by": "me"} if "own" in what else {})
    (ds.assign(added) if what == "everything" else added).to_zarr("map.zarr", mode="a")

    after = chaoskit.open("map.zarr")
    assert after.drop_vars("mine").equals(before)
    assert after.attrs == before.attrs | added.attrs
    assert cli("info --check").code == cli("plot").code == cli("export").code == 0
    assert "nothing was computed" in cli(line).err
    again = xr.open_zarr("map.zarr")
    assert again.attrs == ds.attrs | added.attrs
    assert again.mine.equals(added.mine)


def test_xarray_may_drop_a_chunk_of_zeros(cli):
    cli("fliptime --x theta1=0:0.1 --y theta2=0:0.1 --grid 4 -o map.zarr")
    xr.open_zarr("map.zarr").load().to_zarr("map.zarr", mode="a")
    assert not Path("map.zarr/flip_arm/c/0/0").exists()
    assert cli("info --check").code == 0


def edited(old, new):
    return lambda text: text.replace(old, new, 1)


HARMS = {
    "torn": lambda text: text[: len(text) // 2],
    "emptied": lambda _: "",
    "lost": lambda _: None,
    "a setting": edited('"m2": 1.0', '"m2": 3.0'),
    "the summary": edited('"failed": 0', '"failed": 7'),
    "a key": edited('"complete": true,', ""),
    "a scale": edited('"units": "s"', '"units": "s", "scale_factor": 1000'),
    "a unit": edited('"units": "s"', '"units": "ms"'),
}


@pytest.mark.slow
@each_form
@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_or_edited_root_is_reported_and_repaired(cli, line, harm):
    cli(line)
    whole, before = snapshot("map.zarr"), chaoskit.open("map.zarr").load()
    text = HARMS[harm](ROOT_FILE.read_text())
    ROOT_FILE.unlink() if text is None else ROOT_FILE.write_text(text)

    reply = cli("info --check")
    assert reply.code == 1
    assert "damaged, at zarr.json" in reply.err
    with pytest.warns(ChaoskitWarning, match="zarr.json .* damaged or edited"):
        assert chaoskit.open("map.zarr").identical(before)
    assert "holds another run" in cli(line, "--set", "m2=3").err
    assert "nothing was computed" in cli(line).err
    assert snapshot("map.zarr") == whole


def test_a_torn_root_loses_no_variable_that_was_added(cli):
    cli(MAP)
    xr.Dataset({"mine": ("own", [1, 2])}).to_zarr("map.zarr", mode="a")
    ROOT_FILE.write_text("{")
    cli(MAP)
    assert xr.open_zarr("map.zarr").mine.values.tolist() == [1, 2]


def test_without_its_seals_no_tile_is_taken_on_trust(cli):
    cli(MAP)
    whole = snapshot("map.zarr")
    Path("map.zarr", RECORD).write_text("torn")
    shutil.copy("map.zarr/flip_time/c/0/0", "map.zarr/flip_time/c/0/1")
    assert RECORD in cli("info --check").err
    cli(MAP)
    assert snapshot("map.zarr") == whole


def test_rows_that_were_appended_are_never_cut_off(cli):
    cli(SERIES)
    ds = xr.open_zarr("map.zarr").load()
    ds.assign_coords(member=[1]).to_zarr("map.zarr", append_dim="member")
    assert "cut or changed" in cli(SERIES).err
    assert chaoskit.open("map.zarr").sizes["member"] == 2


@warnings_allowed
def test_an_added_variable_is_not_left_under_other_coordinates_in_silence(cli):
    cli(MAP)
    xr.Dataset({"mine": ("theta1", range(128))}).to_zarr("map.zarr", mode="a")
    assert (
        "mine, which chaoskit did not put" in cli("fliptime --grid 4 -o map.zarr --overwrite").err
    )
    assert "mine in map.zarr is kept" in cli(f"{MAP} --x theta1=0:1 --overwrite").err


@pytest.mark.slow
@each_form
def test_a_repair_keeps_what_users_have_added(cli, line):
    cli(line)
    zarr.open_array("map.zarr/status").attrs["note"] = "mine"
    zarr.create_array("map.zarr/plain", data=np.arange(3))
    zarr.consolidate_metadata("map.zarr")
    next(Path("map.zarr/theta1/c").rglob("0" if line == MAP else "0/0")).unlink()
    assert cli(line).code == cli("info --check").code == 0
    assert chaoskit.open("map.zarr").status.attrs["note"] == "mine"
    assert zarr.open_array("map.zarr/plain").shape == (3,)


@pytest.mark.slow
@pytest.mark.parametrize("then", ["fliptime --t-max 0.2", "energy --t-max 0.1"])
def test_an_overwrite_that_is_cut_short_anywhere_keeps_its_table_of_starts(cli, monkeypatch, then):
    Path("starts.csv").write_text("theta1,label\n1,a\n3,b\n")
    cli("fliptime --starts starts.csv --t-max 0.1 -o old.zarr")
    cli(f"{then} --starts starts.csv -o whole.zarr")
    line, left = f"{then} --starts map.zarr -o map.zarr --overwrite", 0

    def failing(change):
        def changed(*args):
            nonlocal left
            if (left := left - 1) == -1:
                raise KeyboardInterrupt
            change(*args)

        return changed

    for name in ("put", "delete"):
        monkeypatch.setattr(Folder, name, failing(getattr(Folder, name)))
    for changes in itertools.count():
        shutil.rmtree("map.zarr", ignore_errors=True)
        shutil.copytree("old.zarr", "map.zarr")
        left = changes
        if cli(line).code == 0:
            break
        assert cli(line).code == 0
        assert snapshot("map.zarr") == snapshot("whole.zarr")
    assert changes > 10


def test_an_edited_store_of_the_first_release_is_named(cli):
    shutil.copytree(ROOT / "tests/stores/format-1/fliptime.zarr", "map.zarr")
    ROOT_FILE.write_text(ROOT_FILE.read_text().replace('"cells"', '"cell"'))
    assert "not as chaoskit wrote it" in cli("info map.zarr").err


def test_names_that_the_file_system_would_merge_are_refused(monkeypatch, tmp_path):
    system = flow({"x": 1, "X": 2}, x="X", X="-x")
    if not Folder(tmp_path).merges("x", "X"):
        ds = chaoskit.simulate(system=system, t_max=1, out="apart.zarr")
        assert (ds.x[0, 0], ds.X[0, 0]) == (1, 2)
    assert Folder(tmp_path).merges("x", "x")
    monkeypatch.setattr(Folder, "merges", lambda _, a, b: a.lower() == b.lower())
    with pytest.raises(chaoskit.InputError, match="cannot tell x from X"):
        chaoskit.simulate(system=system, t_max=1, out="merged.zarr")
    assert not Path("merged.zarr").exists()


def attributes():
    return json.loads(ROOT_FILE.read_text())["attributes"]


@pytest.mark.slow
@pytest.mark.parametrize("harm", ["a chunk", "the record", "none, but it is overwritten"])
def test_users_attributes_outlive_a_kill_at_any_write(cli, monkeypatch, harm):
    line = MAP.replace("128", "4")
    cli(line)
    zarr.open_group("map.zarr").attrs["note"] = "mine"
    if harm == "a chunk":
        Path("map.zarr/status/c/0/0").unlink()
    elif harm == "the record":
        Path("map.zarr", RECORD).write_text("torn")
    else:
        line = "sweep --system logistic --x r=1,2 --t-max 1 -o map.zarr --overwrite"
    Path("map.zarr").rename("harmed.zarr")
    cli(line)
    expected, put, left = attributes() | {"note": "mine"}, Folder.put, 0

    def put_until_killed(*args):
        nonlocal left
        left -= 1
        if left == -1:
            raise KeyboardInterrupt
        put(*args)

    monkeypatch.setattr(Folder, "put", put_until_killed)
    for writes in itertools.count():
        shutil.rmtree("map.zarr")
        shutil.copytree("harmed.zarr", "map.zarr")
        left = writes
        was_killed = cli(line).code != 0
        left = -1
        assert cli(line).code == 0
        assert attributes() == expected
        if not was_killed:
            break
    assert writes > 4


def copy_status_of(cli, line):
    cli(line.replace("map.zarr", "other.zarr"))
    shutil.rmtree("map.zarr/status")
    shutil.copytree("other.zarr/status", "map.zarr/status")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "other"),
    [
        (MAP, f"{MAP} --set g=90"),
        (MAP, MAP.replace("128", "200")),
        (MAP, SERIES),
        (SERIES, f"{SERIES} --set m2=3"),
    ],
)
def test_another_runs_status_folder_is_blamed_and_repaired(cli, line, other):
    cli(line)
    whole, settings = snapshot("map.zarr"), attributes()["settings"]
    copy_status_of(cli, other)

    reply = cli("info map.zarr --check --json")
    found = json.loads(reply.out)
    assert (reply.code, found["settings"]) == (1, settings)
    assert RECORD in found["damaged"]
    assert all(key.startswith("status/") for key in found["damaged"] + found["missing"])
    with pytest.warns(ChaoskitWarning) as warnings:
        assert chaoskit.open("map.zarr").attrs["settings"] == settings
    assert "status in map.zarr is another run's" in str(warnings[-1].message)
    assert "holds another run" in cli(other).err
    assert cli(line).code == 0
    assert snapshot("map.zarr") == whole


@pytest.mark.slow
@warnings_allowed
def test_a_map_with_another_runs_status_is_extended_as_itself(cli):
    line = "fliptime --grid 16 --t-max 2 -o map.zarr"
    cli(line)
    copy_status_of(cli, f"{line} --set g=3")
    assert "another run's" in cli("fliptime --extend map.zarr --t-max 3 -o later.zarr").err
    cli("fliptime --grid 16 --t-max 3 -o fresh.zarr")
    assert snapshot("later.zarr") == snapshot("fresh.zarr")


@pytest.mark.slow
def test_another_runs_root_is_blamed_and_repaired(cli):
    cli(MAP.replace("map.zarr", "other.zarr"), "--set", "g=90")
    cli(MAP)
    whole = snapshot("map.zarr")
    shutil.copy("other.zarr/zarr.json", ROOT_FILE)
    assert json.loads(cli("info --check --json").out)["damaged"] == ["zarr.json"]
    assert "damaged or edited" in cli("fliptime --extend map.zarr --t-max 0.6 --dry-run").err
    cli(MAP)
    assert snapshot("map.zarr") == whole


def test_a_repair_keeps_an_arrays_attribute_that_was_never_consolidated(cli):
    cli(MAP)
    zarr.open_array("map.zarr/status").attrs["note"] = "mine"
    Path("map.zarr/status/c/0/0").unlink()
    cli(MAP)
    assert zarr.open_array("map.zarr/status").attrs["note"] == "mine"
