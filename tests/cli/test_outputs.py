"""An output appears whole, and takes the place of nothing that a user would miss."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr
from helpers import snapshot, warnings_allowed

import chaoskit
from chaoskit.files import replacing

pytestmark = pytest.mark.usefixtures("rough_figures")

MAP = "fliptime --grid 4 --t-max 1 -o notes.zarr"
STALLED_WRITER = """
import pathlib, sys
from chaoskit.files import replacing
with replacing(pathlib.Path("poster.tif")) as file:
    file.write(b"whole")
    print("begun", flush=True)
    sys.stdin.read()
"""


def names():
    return {path.name for path in Path().iterdir()}


@pytest.fixture
def writer():
    """Another process, in the middle of a poster."""
    command = [sys.executable, "-c", STALLED_WRITER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


@pytest.mark.parametrize("name", ["poster.tif", "another.png"])
def test_what_a_killed_writer_left_is_removed(cli, writer, name):
    writer.kill()
    writer.wait()
    assert any(name.endswith(".partial") for name in names())
    Path(".mine.partial").touch()
    cli(MAP)
    cli(f"plot --bare -o {name}")
    assert names() == {"notes.zarr", name, ".mine.partial"}


def test_a_writer_that_lives_is_left_alone(cli, writer):
    cli(MAP)
    cli("plot --bare -o poster.tif")
    writer.communicate()
    assert writer.returncode == 0
    assert Path("poster.tif").read_bytes() == b"whole"


@pytest.mark.parametrize("name", ["old.csv", "a" * 251 + ".csv"])
def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(name):
    Path(name).write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(Path(name)) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert names() == {name}
    assert Path(name).read_text() == "old"


def test_a_film_deletes_only_its_own_parts(cli):
    mine = Path(".film.gif.parts/mine.txt")
    mine.parent.mkdir()
    mine.touch()
    cli(MAP)
    assert cli("animate -o film.gif --frames 2 --size 64x64 --bare").code == 0
    assert list(mine.parent.iterdir()) == [mine]


STARTS = "theta1,theta2,name\n1,2,a\n3,1,b\n"
DEFAULTS = {
    f"{MAP} --plot": ("figure", "notes.png"),
    "plot": ("figure", "notes.png"),
    "plot --bare": ("figure", "notes-bare.png"),
    "export": ("table", "notes.csv"),
    "animate --frames 2 --size 64x64 --bare": ("file", "notes-map.gif"),
    "animate --at 1 --size 64x64 --bare": ("file", "notes-map.png"),
}


@pytest.fixture
def cache(monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr("chaoskit.outputs.cache_folder", lambda: folder)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("line", DEFAULTS)
def test_a_chosen_name_replaces_only_what_chaoskit_wrote(cli, cache, line):
    key, usual = DEFAULTS[line]
    second = usual.replace(".", "-2.")
    Path(usual).write_text("mine")
    cli(MAP)
    reply = cli(line, "--json")
    assert reply.json[key] == second
    assert f"{usual} is kept" in reply.err

    first = Path(second).read_bytes()
    cli(f"{MAP} --set g=90 --overwrite")
    assert cli(line.replace(MAP, f"{MAP} --set g=90"), "--json").json[key] == second
    assert Path(second).read_bytes() != first
    assert Path(usual).read_text() == "mine"
    assert names() == {"notes.zarr", usual, second}


@pytest.mark.slow
@warnings_allowed
def test_the_figure_of_a_boundary_is_chosen_so_too(cli, cache):
    Path("notes-fractal.png").write_text("mine")
    cli("fliptime --grid 64 --t-max 3 -o notes.zarr")
    assert cli("fractal --plot --json").json["figure"] == "notes-fractal-2.png"


def test_an_output_that_was_edited_is_the_users(cli, cache):
    cli(MAP)
    cli("export")
    edited = Path("notes.csv").read_text() + "my remark\n"
    Path("notes.csv").write_text(edited)
    assert cli("export --json").json["table"] == "notes-2.csv"
    assert Path("notes.csv").read_text() == edited


def test_a_link_or_a_folder_keeps_its_name(cli, cache):
    Path("notes.csv").symlink_to("nowhere")
    Path("notes-2.csv").mkdir()
    cli(MAP)
    assert cli("export --json").json["table"] == "notes-3.csv"
    assert Path("notes.csv").is_symlink()


@pytest.mark.slow
def test_the_same_output_keeps_its_name_without_the_cache(cli, cache):
    cli(MAP)
    for _ in range(2):
        assert cli("export --json").json["table"] == "notes.csv"
        assert cli("plot --json").json["figure"] == "notes.png"
        shutil.rmtree(cache)
    assert names() == {"notes.zarr", "notes.csv", "notes.png"}


def test_a_name_that_is_given_replaces_the_file(cli):
    Path("table.csv").write_text("old")
    Path("starts.csv").write_text(STARTS)
    cli("fliptime --starts starts.csv --t-max 1")
    for _ in range(2):
        reply = cli("export -o table.csv")
        assert (reply.code, reply.err) == (0, "")
    assert "flip_time" in Path("table.csv").read_text()


@pytest.mark.parametrize("kind", ["fliptime", "simulate"])
def test_no_output_replaces_the_table_of_starts(cli, cache, tmp_path, kind):
    Path("runs.csv").write_text(STARTS)
    Path("soft.csv").symlink_to("runs.csv")
    Path("hard.csv").hardlink_to("runs.csv")
    cli(f"{kind} --starts soft.csv --t-max 1 -o runs.zarr")
    assert cli("export --json").json["table"] == "runs-2.csv"
    with Path("runs.csv").open("a") as file:
        file.write("2,2,added since\n")
    before = snapshot(".")
    for name in ("runs.csv", "soft.csv", "hard.csv", f"../{tmp_path.name}/runs.csv"):
        reply = cli(f"export -o {name}")
        assert reply.code == 2
        assert "table of starts" in reply.err
    assert snapshot(".") == before


@pytest.mark.slow
@warnings_allowed
def test_an_export_that_became_the_starts_is_an_input(cli, cache):
    cli(MAP)
    cli("export")
    before = Path("notes.csv").read_bytes()
    assert cli("fliptime --starts notes.csv --t-max 2 -o notes.zarr --overwrite").code == 0
    assert cli("export --json").json["table"] == "notes-2.csv"
    assert Path("notes.csv").read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_output_does_not_write_through_a_link_to_an_input(cli, link):
    Path("fall.toml").write_text('[start]\nx = 1\n[equations]\nx = "-x"\n')
    cli("simulate --system fall.toml --t-max 1 -o run.zarr")
    before = Path("fall.toml").read_bytes(), snapshot("run.zarr")
    link(Path("a.csv"), "fall.toml")
    link(Path("a.png"), "run.zarr/zarr.json")
    assert cli("export -o a.csv").code == cli("plot -o a.png").code == 0
    assert (Path("fall.toml").read_bytes(), snapshot("run.zarr")) == before


def test_overwriting_a_store_keeps_an_input_in_an_arrays_folder(cli):
    cli(MAP)
    starts = Path("notes.zarr/status/starts.csv")
    starts.write_text(STARTS)
    assert cli(f"fliptime --starts {starts} --t-max 1 -o notes.zarr --overwrite").code == 0
    assert starts.read_text() == STARTS


def test_a_map_is_not_replaced_by_its_extension(cli, tmp_path):
    cli(MAP)
    Path("link.zarr").symlink_to("notes.zarr")
    before = snapshot("notes.zarr")
    for earlier in ("notes.zarr", chaoskit.open("notes.zarr"), xr.open_zarr("notes.zarr")):
        for out in ("link.zarr", f"file://{tmp_path}/notes.zarr", f"local://{tmp_path}/notes.zarr"):
            with pytest.raises(chaoskit.InputError, match="another --out"):
                chaoskit.fliptime(extend=earlier, t_max=2, out=out, overwrite=True)
    assert snapshot("notes.zarr") == before
