import json
import shlex
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr
from helpers import snapshot

import chaoskit

SMALL = "fliptime --grid 8 --t-max 2"


@pytest.mark.parametrize("options", [{"grid": 9}, {"set": {"theta1": 2, "theta2": 3}}])
def test_xarray_alone_opens_a_store_without_a_warning(options):
    chaoskit.fliptime(**options, out="map.zarr")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ds = xr.open_zarr("map.zarr").load()
    assert ds.identical(chaoskit.fliptime(**options))
    assert all({"units", "long_name"} <= ds[name].attrs.keys() for name in ds.variables)
    meanings = ds.status.attrs["flag_meanings"].split()
    assert meanings[:5] == ["pending", "flipped", "no_flip", "cannot_flip", "no_such_start"]
    assert ds.status.attrs["flag_values"] == list(range(len(meanings)))
    for document in Path("map.zarr").rglob("zarr.json"):
        json.loads(document.read_text(), parse_constant=pytest.fail)


def test_python_writes_only_when_asked_and_opens_lazily(tmp_path):
    assert isinstance(chaoskit.fliptime(grid=4).flip_time.data, np.ndarray)
    assert not list(tmp_path.iterdir())
    chaoskit.fliptime(grid=4, out=tmp_path / "deep" / "map.zarr")
    assert chaoskit.open("deep/map.zarr").flip_time.chunks


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "--grid 6x4 --x l2=0.3:3:log --set theta1=120deg --arm any --system compound",
        "--y omega1=-1,0.1,pi/7 --grid 5 --dt 0.003 --no-shortcuts",
        "--set theta1=1e-7 --grid 3 --tol 3e-10",
        "--set theta1=2 --set theta2=2",
    ],
)
def test_a_store_holds_the_command_and_the_keywords_that_make_it_again(cli, line):
    first = chaoskit.open(cli(f"fliptime {line} --json").json["store"])
    cli("", *shlex.split(first.attrs["command"])[1:], "--out", "again.zarr")
    assert snapshot("again.zarr") == snapshot(first.attrs["store"])
    assert chaoskit.fliptime(**first.attrs["settings"]).equals(first)


def test_the_same_run_is_reused(cli):
    first = cli(f"{SMALL} --json")
    stamps = {path: path.stat().st_mtime_ns for path in Path("results").rglob("*")}
    again = cli(f"{SMALL} --json --workers 1")
    assert again.json == first.json
    assert "nothing was computed" in again.err
    assert stamps == {path: path.stat().st_mtime_ns for path in Path("results").rglob("*")}


def test_another_run_is_refused_by_its_difference_or_overwritten(cli):
    cli(f"{SMALL} -o map.zarr")
    Path("map.zarr/notes.txt").write_text("mine")
    before, other = snapshot("map.zarr"), f"{SMALL} --x m2=1:2 -o map.zarr"
    reply = cli(other)
    assert reply.code == 2
    assert "--x m2=1:2" in reply.err
    assert cli(f"{other} --overwrite --dt 0").code == 2
    assert snapshot("map.zarr") == before

    assert cli(f"{other} --overwrite").code == 0
    cli(other.replace("map.zarr", "fresh.zarr"))
    assert snapshot("map.zarr") == snapshot("fresh.zarr") | {"notes.txt": b"mine"}


def foreign_zarr(path):
    zarr.create_group(path, attributes={"kind": "fliptime"}).create_array("status", data=np.ones(3))


def newer_store(path):
    chaoskit.fliptime(grid=2, out=path)
    root = path / "zarr.json"
    root.write_text(root.read_text().replace('"format_version": 1', '"format_version": 99'))


def folder_with(name, text):
    return lambda path: path.mkdir() or (path / name).write_text(text)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text("thesis"), "is a file"),
        (folder_with("thesis.tex", "years of work"), "not a chaoskit store"),
        (folder_with(".hidden", "dot"), "not a chaoskit store"),
        (folder_with("zarr.json", "{"), "damaged"),
        (foreign_zarr, "chaoskit did not make"),
        (newer_store, "Upgrade chaoskit"),
    ],
)
@pytest.mark.parametrize("line", [f"{SMALL} -o", f"{SMALL} --overwrite -o", "info", "plot"])
def test_what_is_not_our_store_is_named_and_left_alone(cli, tmp_path, make, cause, line):
    make(tmp_path / "thing")
    before = snapshot(tmp_path)
    reply = cli(line, "thing")
    assert reply.code == 2
    assert cause in reply.err
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("command", ["info", "plot"])
def test_a_store_that_is_not_there_is_not_made(cli, tmp_path, command):
    assert "does not exist" in cli(command, "nowhere.zarr").err
    assert not list(tmp_path.iterdir())


def test_an_empty_folder_will_do(cli):
    Path("empty").mkdir()
    assert cli(f"{SMALL} -o empty --json").json["store"] == "empty"


def test_a_place_that_cannot_be_written(cli):
    Path("file").write_text("")
    reply = cli(f"{SMALL} -o file/map.zarr")
    assert reply.code == 2
    assert "Cannot write" in reply.err


@pytest.mark.slow
def test_a_result_in_hand_does_not_change_when_its_store_is_overwritten():
    first = chaoskit.fliptime(grid=8, out="map.zarr")
    chaoskit.fliptime(grid=8, set={"m2": 5}, t_max=4, out="map.zarr", overwrite=True)
    assert first.equals(chaoskit.fliptime(grid=8))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_a_slice_saved_by_xarray_opens_but_is_not_taken_for_the_run():
    options = {"grid": 128, "x": ("theta1", 1, 3), "t_max": 1}
    part = chaoskit.fliptime(**options).isel(theta1=slice(64, None))
    part.to_zarr("part.zarr")
    assert chaoskit.open("part.zarr").equals(part)
    with pytest.raises(chaoskit.InputError, match="cut or changed"):
        chaoskit.fliptime(**options, out="part.zarr")


def test_overwriting_spares_an_array_that_the_user_added(cli):
    cli(f"{SMALL} -o map.zarr")
    zarr.create_array("map.zarr/trusted", data=np.arange(3))
    assert "did not put there" in cli(f"{SMALL} --verify -o map.zarr --overwrite").err
    assert cli(f"{SMALL} --set m1=2 -o map.zarr --overwrite").code == 0
    assert zarr.open_array("map.zarr/trusted")[:].tolist() == [0, 1, 2]


@pytest.mark.parametrize("out", ["x" * 300, "~nobody-at-all/map.zarr", "", "s3:/bucket/map.zarr"])
def test_a_path_that_cannot_be(cli, tmp_path, out):
    assert cli(SMALL, "--out", out).code == 2
    assert not list(tmp_path.iterdir())


def test_a_file_url_is_a_folder(cli, tmp_path):
    cli(SMALL, "--out", f"file://{tmp_path}/map.zarr")
    assert chaoskit.open("map.zarr").attrs["cells"] == 64
