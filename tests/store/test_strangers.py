"""A store from someone else runs nothing and reaches nothing, and what is shared tells nothing."""

import base64
import json
import os
import pickle
import re
import shlex
import shutil
import zlib
from pathlib import Path

import pytest
import xarray as xr
from helpers import ROBOTS, flow, snapshot, warnings_allowed

import chaoskit
from chaoskit import InputError
from chaoskit.store.provenance import FOLDER, RECORD, signed, verified

pytestmark = [warnings_allowed, pytest.mark.usefixtures("rough_figures")]

ROOT_FILE = Path("map.zarr/zarr.json")
OVERWRITE = "fliptime --grid 2 --t-max 1 -o map.zarr --overwrite"


@pytest.fixture(autouse=True)
def _a_map_and_a_script():
    chaoskit.fliptime(grid=4, t_max=1, out="map.zarr")
    Path("map.zarr/code.py").write_text("open('ran', 'w')")
    Path("mine/c").mkdir(parents=True)
    Path("mine/c/0").write_text("precious")


def forge(change, is_signed=False):
    """Apply `change` to the attributes. The record is signed anew, or else deleted."""
    root = json.loads(ROOT_FILE.read_text())
    change(root["attributes"])
    ROOT_FILE.write_text(json.dumps(root))
    if is_signed:
        record = json.loads(verified(Path("map.zarr", RECORD).read_bytes()))
        change(record["attributes"])
        Path("map.zarr", RECORD).write_bytes(signed(json.dumps(record).encode()))
    else:
        shutil.rmtree(f"map.zarr/{FOLDER}")


FORGED = [
    {"system": "map.zarr/code.py"},
    {"system": ["map.zarr/code.py"]},
    {"system": str(ROBOTS / "planar3.urdf")},
    {"system": "mine"},
    {"starts": "mine/c/0"},
    {"extend": "map.zarr"},
    {"out": "elsewhere.zarr"},
    {"overwrite": True},
    {"plot": True},
    {"scheduler": "mine/c/0"},
    {"storage_options": {"anon": True}},
    {"out=elsewhere.zarr": True},
]
READERS = [
    "info map.zarr",
    "plot map.zarr",
    "export map.zarr",
    "fractal map.zarr",
    "animate map.zarr --scene zoom",
    "explore map.zarr -o page.html",
    "systems map.zarr",
    "simulate --system map.zarr",
    "simulate --starts map.zarr",
    "ik --lengths 1,1 --target map.zarr",
    "fliptime --extend map.zarr --t-max 2",
]


@pytest.mark.slow
@pytest.mark.parametrize("is_signed", [False, True])
@pytest.mark.parametrize("settings", FORGED, ids=str)
def test_settings_that_name_a_place_are_refused_by_every_reader(cli, settings, is_signed):
    forge(lambda attributes: attributes["settings"].update(settings), is_signed)
    before = snapshot(".")
    for line in READERS:
        reply = cli(line)
        assert reply.code == 2, line
        assert f"its setting '{min(settings)}'" in reply.err, line
    with pytest.raises(InputError, match="may name no file"):
        chaoskit.fliptime(**chaoskit.open("map.zarr").attrs["settings"])
    assert snapshot(".") == before


@pytest.mark.parametrize("settings", FORGED, ids=str)
def test_a_dataset_that_xarray_opened_is_checked_too(settings):
    forge(lambda attributes: attributes["settings"].update(settings))
    ds, before = xr.open_zarr("map.zarr"), snapshot(".")
    for use in (
        lambda: chaoskit.fliptime(extend=ds, t_max=2),
        lambda: chaoskit.plot(ds),
        lambda: chaoskit.animate(ds, "film.gif", vary="m2=1:2"),
        lambda: chaoskit.explore(ds, out="page.html"),
        lambda: chaoskit.explore(ds),
    ):
        with pytest.raises(InputError, match="may name no file"):
            use()
    assert snapshot(".") == before


@pytest.mark.parametrize("target", ["map.zarr", ["map.zarr"], ["1,1/../map.zarr"]])
def test_stored_targets_are_numbers(target):
    chaoskit.ik(lengths=[1, 1], target=["pi/2,0.5"], out="map.zarr", overwrite=True)
    forge(lambda attributes: attributes["settings"].update(target=target))
    with pytest.raises(InputError, match="its setting 'target'"):
        chaoskit.open("map.zarr")


def test_a_kind_is_no_other_command():
    forge(lambda attributes: attributes.update(kind="systems"))
    with pytest.raises(InputError, match="kind 'systems'"):
        chaoskit.open("map.zarr")


def test_a_later_versions_options_and_systems_do_not_keep_a_store_shut(cli):
    forge(lambda attributes: attributes["settings"].update(system="van-der-pol", noise=0.1))
    assert chaoskit.open("map.zarr").attrs["settings"]["noise"] == 0.1
    assert "--noise, which this" in cli("fliptime --extend map.zarr --t-max 2").err


def test_a_folder_may_have_the_name_of_a_built_in_system():
    chaoskit.fliptime(grid=2, t_max=1, out="double")
    assert chaoskit.open("double").attrs["settings"]["system"] == "double"


def test_the_command_that_is_shown_is_made_from_the_settings(cli):
    def change(attributes):
        attributes["command"] = "python map.zarr/code.py"
        attributes["settings"] = {"arm": True, "x": "--system=map.zarr/code.py", "t_max": 1}

    forge(change)
    command = chaoskit.open("map.zarr").attrs["command"]
    assert command == "chaoskit fliptime --arm --x=--system=map.zarr/code.py --t-max 1"
    assert cli("info map.zarr --json").json["command"] == command
    assert cli("", *shlex.split(command)[1:]).code == 2
    assert not Path("ran").exists()


@pytest.mark.parametrize("is_signed", [False, True])
@pytest.mark.parametrize("name", ["../mine", "{here}/mine", "..", "..\\mine", "C:mine", "", "."])
def test_an_array_lies_inside_its_store(cli, name, is_signed):
    layout = {name.format(here=Path.cwd()): {"shape": [1], "chunks": [1]}}
    forge(lambda attributes: attributes["arrays"].update(layout), is_signed)
    before = snapshot(".")
    assert "an array called" in cli(OVERWRITE).err
    assert snapshot(".") == before


@pytest.mark.parametrize("link", ["flip_time", "flip_time/c/9", f"{FOLDER}/seals"])
def test_nothing_is_deleted_through_a_link(cli, link):
    shutil.rmtree(f"map.zarr/{link}", ignore_errors=True)
    Path("map.zarr", link).symlink_to(Path("mine").absolute())
    before = snapshot("mine")
    cli("fliptime --grid 4 --t-max 1 -o map.zarr")
    assert f"{link} in map.zarr is a link" in cli(OVERWRITE).err
    assert snapshot("mine") == before


def test_an_array_that_was_moved_and_linked_still_reads(cli):
    before = chaoskit.open("map.zarr").load()
    Path("map.zarr/flip_time").rename("moved")
    Path("map.zarr/flip_time").symlink_to("../moved")
    Path("map.zarr/loop").symlink_to(".")
    assert cli("info map.zarr --check").code == 0
    assert chaoskit.open("map.zarr").identical(before)


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_a_chunk_is_never_unpickled():
    root = json.loads(ROOT_FILE.read_text())
    root["consolidated_metadata"]["metadata"]["extra"] = {
        **{"zarr_format": 2, "node_type": "array", "shape": [1], "chunks": [1], "order": "C"},
        **{"dtype": "|O", "filters": [{"id": "vlen-bytes"}, {"id": "pickle"}], "fill_value": None},
        **{"compressor": None, "dimension_names": ["extra"]},
        "attributes": {"_ARRAY_DIMENSIONS": ["extra"]},
    }
    ROOT_FILE.write_text(json.dumps(root))
    Path("map.zarr/extra").mkdir()
    Path("map.zarr/extra/0").write_bytes(pickle.dumps(MakesAFolder()))
    try:
        assert "extra" not in chaoskit.open("map.zarr").load()
    finally:
        assert not Path("ran").exists()


def unpacked(page):
    """With the contents of its compressed parts."""
    text = Path(page).read_bytes()
    parts = re.findall(rb"eJ[\w+/]{40,}=*", text)
    assert len(parts) >= 2
    return b"".join([text, *(zlib.decompress(base64.b64decode(part)) for part in parts)])


SWING = flow({"a": 0, "w": 0}, a="w", w="-sin(a)") | {"angles": ["a"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "store", "shown"),
    [
        ("alice", "runs/own.zarr", "runs/own.zarr"),
        ("alice", "{home}/runs/own.zarr", "runs/own.zarr"),
        ("mine", "{home}/runs/own.zarr", "STORE"),
        ("mine", "~/runs/own.zarr", "STORE"),
        ("mine", "../alice/runs/own.zarr", "STORE"),
        (".", "alice/runs/own.zarr", "STORE"),
    ],
)
def test_a_page_names_no_home_and_no_user(cli, tmp_path, monkeypatch, folder, store, shown):
    monkeypatch.setenv("HOME", str(home := tmp_path / "alice"))
    chaoskit.fliptime(system=SWING, x="w=0:3", y="a=-3:3", grid=4, out=home / "runs/own.zarr")
    monkeypatch.chdir(folder)
    assert cli("explore -o page.html", store.format(home=home)).code == 0
    page = unpacked("page.html")
    assert f"--system {shown} ".encode() in page
    for private in ("alice", tmp_path.name, str(Path(chaoskit.__file__).parent)):
        assert private.encode() not in page


@pytest.mark.slow
def test_a_page_takes_no_path_from_an_attribute():
    ds = chaoskit.fliptime(system=SWING, x="w=0:3", y="a=-3:3", grid=4)
    chaoskit.explore(ds.assign_attrs(store="map.zarr/code.py"), out="page.html")
    assert b"code.py" not in unpacked("page.html")


@pytest.mark.slow
def test_no_other_output_names_a_folder(cli, tmp_path):
    inputs, results = tmp_path / "alice", tmp_path / "alice-results"
    inputs.mkdir()
    shutil.copy(ROBOTS / "planar3.urdf", inputs)
    joint = chaoskit.Robot.from_urdf(inputs / "planar3.urdf").joints[0]
    (inputs / "starts.csv").write_text(f"{joint},label\n1,a\n2,b\n")
    store = results / "run.zarr"
    files = f"--system {inputs}/planar3.urdf --starts {inputs}/starts.csv"
    assert cli(f"simulate {files} --t-max 0.1 -o {store}").code == 0
    for line in (
        *(f"plot -o {results}/a.{ending}" for ending in ("png", "svg", "pdf", "eps", "tif")),
        f"plot map.zarr --bare -o {results}/poster.tif",
        f"animate --size 128x128 -o {results}/a.gif",
        f"export -o {results}/a.csv",
    ):
        assert cli(line).code == 0
    assert [name for name, content in snapshot(results).items() if b"alice" in content] == []
