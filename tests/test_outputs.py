"""An output appears whole, and takes the place of nothing that a user would miss."""

import subprocess
import sys
from pathlib import Path

import pytest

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
