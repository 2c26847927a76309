"""Whatever stops a run, the finished work is kept, and the end result is the same to the bit."""

import errno
import json
import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import launch, snapshot, tiles_done, wait_until, warnings_allowed
from PIL import Image

import chaoskit
from chaoskit import ChaoskitWarning
from chaoskit.cells.map import MapAnalysis
from chaoskit.engine.solver import Solver
from chaoskit.store import backends
from chaoskit.store.backends import backend_at
from chaoskit.store.journal import Journal

QUICK = "fliptime --grid 128 --t-max 0.5"
SLOW = "fliptime --grid 512 --workers 1"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and locks")


@pytest.fixture(scope="module")
def slow_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "map.zarr"
    chaoskit.fliptime(grid=512, out=path)
    return snapshot(path)


@pytest.fixture
def cells_solved(monkeypatch):
    counts, solve = [], MapAnalysis.solve_cells
    monkeypatch.setattr(
        MapAnalysis,
        "solve_cells",
        lambda self, cells, progress: counts.append(len(cells)) or solve(self, cells, progress),
    )
    return counts


@pytest.fixture
def disk(monkeypatch):
    """Fills up after `disk.room` more files."""

    class Disk:
        room = np.inf

    write = backends.write_whole

    def write_if_room(path, content):
        Disk.room -= 1
        if Disk.room < 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    monkeypatch.setattr(backends, "write_whole", write_if_room)
    return Disk


@pytest.mark.slow
@warnings_allowed
@pytest.mark.parametrize(
    "line",
    [
        "fliptime --grid 100x64 --t-max 0.5 --verify",
        f"{QUICK} --overwrite",
        "lyapunov --random 30 --t-max 0.5",
        "energy --grid 100x65 --t-max 0.1",
        "simulate --t-max 0.1",
    ],
)
def test_a_disk_that_fills_at_any_write(cli, disk, line):
    disk.room = 1000
    cli(f"{line} -o whole.zarr")
    for room in range(0, 1000 - disk.room, 1 if "fliptime" in line else 3):
        disk.room = room
        reply = cli(f"{line} -o {room}.zarr")
        assert reply.code == 1
        assert "No space left" in reply.err
        assert cli(f"info {room}.zarr").code == (0 if room else 2)
        disk.room = np.inf
        assert cli(f"{line} -o {room}.zarr").code == 0
        assert snapshot(f"{room}.zarr") == snapshot("whole.zarr")


@pytest.mark.slow
@pytest.mark.parametrize("again", ["", "--overwrite"])
def test_an_unfinished_store_opens_and_plots_and_only_the_rest_is_computed(
    cli, disk, cells_solved, again
):
    disk.room = 18  # the metadata, the coordinates, a tile with its mirror image, and their seals
    cli(f"{QUICK} --workers 1 -o map.zarr")
    with pytest.warns(ChaoskitWarning, match="unfinished, 50.0% done.*--out map.zarr"):
        ds = chaoskit.open("map.zarr")
    assert np.array_equal(ds.status == 0, ds.flip_time.isnull())
    assert "pending" in [
        text.get_text() for text in chaoskit.plot(ds).axes[0].get_legend().get_texts()
    ]
    picture = np.asarray(Image.open(cli("plot map.zarr --bare --json").json["figure"]))[::-1]
    assert np.array_equal((picture == 255).all(axis=-1), ds.status == 0)
    assert cli(f"{QUICK} -o map.zarr --dry-run --json").json["done_fraction"] == 0.5

    disk.room = np.inf
    cells_solved.clear()
    assert "50.0% of its cells are done" in cli(f"{QUICK} -o map.zarr {again}").err
    assert cells_solved == [64 * 64]


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize(("name", "code"), [("SIGKILL", -9), ("SIGINT", 130), ("SIGTERM", 143)])
def test_a_run_that_is_signalled(cli, slow_store, name, code):
    with launch(f"{SLOW} -o map.zarr") as process:
        wait_until(lambda: tiles_done("map.zarr") >= 4)
        process.send_signal(getattr(signal, name))
        _, err = process.communicate()
    assert process.returncode == code
    assert "Traceback" not in err
    assert ("same command" in err) == (name != "SIGKILL")
    assert 4 <= tiles_done("map.zarr") < 64
    Path("map.zarr/flip_time/c/0.1f2e.partial").write_text("as a killed writer leaves it")
    assert "Resuming" in cli(f"{SLOW} -o map.zarr").err
    assert snapshot("map.zarr") == slow_store


@pytest.mark.slow
@posix_only
def test_ctrl_c_does_not_wait_for_a_tile_that_would_take_years():
    with launch("lyapunov --grid 64 --t-max 1e7 -o map.zarr") as process:
        assert any("cells" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


@pytest.mark.slow
@posix_only
def test_two_processes_on_one_store(slow_store):
    processes = [launch(f"{SLOW} -o map.zarr --json") for _ in range(2)]
    (first, _), (second, _) = (process.communicate() for process in processes)
    assert json.loads(first) == json.loads(second)
    assert snapshot("map.zarr") == slow_store


@posix_only
def test_a_store_that_is_being_written_is_not_overwritten(cli):
    cli(f"{QUICK} -o map.zarr")
    before = snapshot("map.zarr")
    with backend_at("map.zarr").claimed(wait=False):
        reply = cli(f"{QUICK} --set m2=3 -o map.zarr --overwrite")
    assert reply.code == 2
    assert "Another process" in reply.err
    assert snapshot("map.zarr") == before


def test_without_locks_a_run_stops_when_its_store_is_replaced(cli, monkeypatch):
    cli(f"{QUICK} --set m2=3 -o other.zarr")
    solve = MapAnalysis.solve_cells

    def replace_and_solve(*args):
        shutil.rmtree("map.zarr/status")
        shutil.copytree("other.zarr", "map.zarr", dirs_exist_ok=True)
        return solve(*args)

    monkeypatch.setattr(MapAnalysis, "solve_cells", replace_and_solve)
    reply = cli(f"{QUICK} --workers 1 -o map.zarr")
    assert reply.code == 1
    assert "Another run has replaced" in reply.err
    assert snapshot("map.zarr") == snapshot("other.zarr")


def begun_by_another(cli, disk, name, value):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(f"chaoskit.store.header.{name}", value)
        disk.room = 18
        cli(f"{QUICK} -o map.zarr")
    disk.room = np.inf


def test_tiles_of_two_versions_are_never_mixed(cli, disk):
    begun_by_another(cli, disk, "__version__", "0.0.1")
    assert "begun by chaoskit 0.0.1" in cli(f"{QUICK} -o map.zarr").err
    assert "Resuming" not in cli(f"{QUICK} -o map.zarr --overwrite").err


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 4
    path.write_bytes(content)


HARMS = {
    "altered": flip_a_bit,
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "emptied": lambda path: path.write_bytes(b""),
    "zeroed": lambda path: path.write_bytes(bytes(4)),
    "missing": Path.unlink,
}


@pytest.mark.slow
@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize(
    ("line", "key", "cells"),
    [
        (QUICK, "flip_time/c/0/1", [4096]),
        (QUICK, "status/c/1/1", [4096]),
        (QUICK, "theta1/c/0", []),
        ("simulate --t-max 1", "theta2/c/0/0", []),
    ],
)
def test_damage_shows_and_the_run_repairs_it(cli, cells_solved, harm, line, key, cells):
    cli(f"{line} -o map.zarr")
    whole = snapshot("map.zarr")
    assert cli("info --check --json").json["damaged"] == []
    HARMS[harm](Path("map.zarr", key))

    found = cli("info --check")
    assert found.code == 1
    assert key in found.out
    assert "To repair it: chaoskit" in found.err
    assert "To repair it: chaoskit" in cli("export").err

    cells_solved.clear()
    assert cli(f"{line} -o map.zarr").code == cli("info --check").code == 0
    assert cells_solved == cells
    assert snapshot("map.zarr") == whole


def test_an_arrays_own_metadata_is_checked_too(cli):
    cli(f"{QUICK} -o map.zarr")
    whole = snapshot("map.zarr")
    Path("map.zarr/flip_time/zarr.json").write_text("{")
    assert "flip_time/zarr.json" in cli("info --check").out
    cli(f"{QUICK} -o map.zarr")
    assert snapshot("map.zarr") == whole


@pytest.mark.slow
def test_a_dry_run_writes_nothing_and_foresees_the_size(cli, tmp_path, slow_store):
    estimate = cli(f"{SLOW} --dry-run --json").json
    assert not list(tmp_path.iterdir())
    assert (estimate["cells"], estimate["workers"]) == (512**2, 1)
    assert estimate["seconds"] > 0
    assert estimate["bytes"] == pytest.approx(sum(map(len, slow_store.values())), rel=0.25)
    assert "about" in cli("lyapunov --grid 3 --dry-run").out
    assert chaoskit.simulate(fan=1000, dry_run=True).attrs["bytes"] > 8 * 4 * 1000 * 2001


def test_tiles_of_two_builds_are_mixed_only_with_a_warning(cli, disk):
    begun_by_another(cli, disk, "source", lambda: "another")
    assert "Another build" in cli(f"{QUICK} -o map.zarr --json").json["warnings"][-1]


def test_a_dry_run_counts_a_damaged_tile_as_still_to_do(cli):
    line = "fliptime --grid 128 --t-max 0.5 --no-shortcuts -o map.zarr --json"
    cli(line)
    flip_a_bit(Path("map.zarr/flip_time/c/0/0"))
    assert cli(f"{line} --dry-run").json["done_fraction"] == 0.75


@posix_only
def test_the_lock_is_on_a_file_that_is_open_for_writing_as_nfs_demands(monkeypatch):
    import fcntl

    modes, flock = [], fcntl.flock
    monkeypatch.setattr(
        fcntl,
        "flock",
        lambda fd, how: modes.append(fcntl.fcntl(fd, fcntl.F_GETFL)) or flock(fd, how),
    )
    chaoskit.fliptime(grid=2, out="map.zarr")
    assert {mode & os.O_ACCMODE for mode in modes} == {os.O_RDWR}


@posix_only
@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_named(monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    chaoskit.fliptime(grid=2, out="locked.zarr")
    monkeypatch.setattr("fcntl.flock", refuse)
    with pytest.warns(ChaoskitWarning, match="no lock on map.zarr"):
        chaoskit.fliptime(grid=2, out="map.zarr")
    assert snapshot("map.zarr") == snapshot("locked.zarr")


@pytest.fixture
def engine(monkeypatch):
    """Counts the members that it is given in batches, and breaks down after `engine.batches`."""

    class Engine:
        batches, members = np.inf, 0

    solve = Solver.solve

    def counted(solver, values, t_max, on_records=None, progress=None, *rest, **more):
        if progress:
            Engine.batches -= 1
            if Engine.batches < 0:
                raise chaoskit.RunError("It broke down.")
        solution = solve(solver, values, t_max, on_records, progress, *rest, **more)
        Engine.members += len(solution.status) if progress else 0
        return solution

    monkeypatch.setattr(Solver, "solve", counted)
    monkeypatch.setattr("chaoskit.store.journal.PATIENCE", 0)
    monkeypatch.setattr("chaoskit.analyses.diverge.ensemble._WORK_FOR_A_SAVE", 0)
    return Engine


FAN = "simulate --fan 100 --t-max 0.5"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "batches"),
    [
        (FAN, 5),
        ("simulate --system simplest-walker --fan 100 --spread 0.001 --steps 2", 5),
        ("poincare --random 100 --t-max 5", 5),
        (
            "bifurcation --system driven --x drive=1:2 --grid 40 --t-max 30 --lyapunov",
            5,
        ),
        ("diverge --x m2=1:2 --grid 8 --t-max 1", 11),
        ("diverge --ensemble 200 --t-max 1", 21),
    ],
)
def test_many_trajectories_resume_to_the_same_bytes(cli, engine, line, batches):
    assert cli(f"{line} -o whole.zarr").code == 0
    everyone, engine.batches = engine.members, batches
    assert cli(f"{line} -o part.zarr --workers 1").code == 1
    assert cli("info part.zarr --check --json").json["done_fraction"] > 0.4
    assert "is unfinished" in cli("plot part.zarr").err
    with pytest.warns(ChaoskitWarning, match="unfinished"):
        chaoskit.open("part.zarr")

    engine.batches, engine.members = np.inf, 0
    assert "Resuming" in cli(f"{line} -o part.zarr --workers 2").err
    assert 0 < engine.members < 0.5 * everyone
    assert snapshot("part.zarr") == snapshot("whole.zarr")


@pytest.mark.slow
def test_a_carried_sweep_resumes_from_the_state_that_it_had_reached(cli, engine):
    line = "bifurcation --system henon --x a=1:1.4 --grid 40 --t-max 8 --carry both --workers 1"
    assert cli(f"{line} -o whole.zarr").code == 0
    everyone, engine.batches = engine.members, 50
    assert cli(f"{line} -o part.zarr").code == 1

    engine.batches, engine.members = np.inf, 0
    assert "Resuming" in cli(f"{line} -o part.zarr").err
    assert engine.members == everyone - 48  # three whole batches of values were kept
    assert snapshot("part.zarr") == snapshot("whole.zarr")


@pytest.mark.slow
def test_a_damaged_or_foreign_part_of_a_journal_is_computed_again(cli, engine):
    cli(f"{FAN} -o whole.zarr")
    engine.batches = 5
    cli(f"{FAN} -o part.zarr --workers 1")
    first, second, third, *_ = Path("part.zarr").glob("status/*/journal/*")
    flip_a_bit(first)
    shutil.copy(second, third)
    engine.batches = np.inf
    cli(f"{FAN} -o part.zarr")
    assert snapshot("part.zarr") == snapshot("whole.zarr")


def test_a_result_stays_whole_until_the_trajectories_that_replace_it_are(cli, engine):
    before, engine.batches = chaoskit.fliptime(grid=2, out="old.zarr"), 5
    assert cli(f"{FAN} -o old.zarr --overwrite --workers 1").code == 1
    assert chaoskit.open("old.zarr").identical(before)
    engine.batches = 2
    assert cli(f"{FAN} -o old.zarr --overwrite").code == 0


@pytest.mark.slow
@posix_only
def test_trajectories_hold_the_lock_once_they_have_a_journal(cli, engine, monkeypatch):
    save, refusals = Journal.save, []

    def save_and_intrude(*args):
        save(*args)
        with pytest.raises(chaoskit.InputError, match="Another process") as refusal:
            backend_at("map.zarr").claimed(wait=False).__enter__()
        refusals.append(refusal)

    monkeypatch.setattr(Journal, "save", save_and_intrude)
    assert cli(f"{FAN} -o map.zarr --workers 1").code == 0
    assert refusals
