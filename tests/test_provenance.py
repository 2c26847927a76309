"""A store outlives its users' tools, and a chunk belongs to one run and one place."""

import functools
import json
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import xarray as xr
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
    "a unit": edited('"units": "s"', '"units": "ms"'),
}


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


def test_a_damaged_record_costs_no_tile(cli):
    cli(MAP)
    whole = snapshot("map.zarr")
    Path("map.zarr", RECORD).write_text("torn")
    assert RECORD in cli("info --check").err
    assert "100.0% of its cells are done" in cli(MAP).err
    assert snapshot("map.zarr") == whole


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


class Listing(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Hiding(Listing):
    def list_directory(self, _):
        self.send_error(404)


class Forbidding(Hiding):
    def send_error(self, *_):
        super().send_error(403)


class Sizeless(Listing):
    def send_header(self, name, value):
        if name != "Content-Length":
            super().send_header(name, value)

    def do_HEAD(self):
        self.send_error(501)


@pytest.fixture(params=[Listing, Hiding, Forbidding, Sizeless])
def site(request, tmp_path):
    handler = functools.partial(request.param, directory=tmp_path)
    ThreadingHTTPServer.request_queue_size = 64
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@warnings_allowed
@pytest.mark.parametrize("is_released", [False, True])
def test_a_published_store(cli, rough_figures, site, is_released):
    if is_released:
        shutil.copytree(ROOT / "tests/stores/format-1/fliptime.zarr", "map.zarr")
    else:
        cli(MAP)
    url = f"{site}/map.zarr"
    assert chaoskit.open(url).equals(xr.open_zarr("map.zarr"))
    assert cli(f"info {url} --check --json").json["done_fraction"] == 1
    assert cli(f"plot {url} --json").json["figure"] == "map.png"
    assert cli(f"export {url} -o -").out == cli("export map.zarr -o -").out
    assert "can only be read" in cli(f"fliptime --grid 3 --overwrite -o {url}").err
    assert cli(f"info {site}/nothing.zarr").code

    Path("map.zarr/flip_time/c/0/0").unlink()
    assert "damaged, at flip_time/c/0/0" in cli(f"info {url}").err
