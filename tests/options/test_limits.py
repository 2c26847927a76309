"""Every size has a limit. Past it comes a refusal, and short of it, work that shows progress."""

import threading
from pathlib import Path

import pytest
from PIL import Image

import chaoskit
from chaoskit.analyses.walkers import gait
from chaoskit.cells.trajectories import batches
from chaoskit.replay.motion import Motion
from chaoskit.runs.progress import Progress
from chaoskit.runs.threads import Threads

TINY = "animate a.zarr --size 64x64"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("diverge --ensemble 1e12", "--ensemble can be at most 1,000,000,000"),
        ("diverge --x m2=1:2 --grid 1e6 --offset 1e-3 --offset 1e-6", "Starts times offsets"),
        ("fliptime --grid 1e7 --dry-run", "100,000,000,000,000 cells"),
        ("fliptime --random 1e19", "--random can be at most"),
        ("fliptime --workers 1e9", "--workers can be at most"),
        ("fliptime --max-steps 1.7e308", "--max-steps can be at most 1e100"),
        ("simulate --system walker --steps 1e12", "--steps can be at most"),
        ("lyapunov --t-max 5e-324", "--t-max must be at least 1e-300"),
        ("lyapunov --transient 1.7e308", "--transient can be at most 1e300"),
        ("lyapunov --grid 2 --classify --classify-time 1e300 --dt 1e-9 --t-max 1", "more steps"),
    ],
)
def test_a_run_past_a_limit_is_refused(cli, line, cause):
    reply = cli(line)
    assert reply.code == 2
    assert cause in reply.err
    assert not list(Path().iterdir())


def test_python_values_that_no_command_line_can_give():
    with pytest.raises(chaoskit.InputError, match="too large for a float"):
        chaoskit.simulate(t_max=10**400)
    with pytest.raises(chaoskit.InputError, match="NAME=VALUE"):
        chaoskit.simulate(set=[("m1", 2)])
    with pytest.raises(chaoskit.InputError, match="Unknown colour map"):
        chaoskit.plot(chaoskit.simulate(t_max=0.1), cmap=3)


@pytest.fixture
def stretches(monkeypatch):
    """Of the motion that has been computed."""
    seen, advance = [], Motion._advance
    monkeypatch.setattr(Motion, "_advance", lambda self: seen.append(self) or advance(self))
    return seen


@pytest.fixture
def reports(monkeypatch):
    """The unit of each step of progress that is shown."""
    seen = []
    monkeypatch.setattr(Progress, "_describe", lambda self: seen.append(self._unit) or "")
    return seen


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{TINY} --t-max 1e9", "at most 10,000,000 s of motion"),
        (f"{TINY} --t-max 1e9 -o a.png", "at most 10,000,000 s of motion"),
        ("animate a.zarr --t-max 1e7", "over 8,680 frames"),
        (f"{TINY} --speed 1e-30", "--speed must be at least"),
        (f"{TINY} --scene energy --speed 1e-9 --t-max 1e-9", "too little motion"),
        (f"{TINY} --fps 1e-30", "--fps must be at least"),
        ("plot a.zarr --size 400x400 --dpi 1e9", "--dpi can be at most 10,000"),
    ],
)
def test_a_picture_past_a_limit_is_refused_before_the_motion_is_followed(
    cli, stretches, line, cause
):
    chaoskit.simulate(t_max=0.1, dt=0.01, out="a.zarr")
    reply = cli(line)
    assert reply.code == 2
    assert cause in reply.err
    assert len(stretches) <= 2


@pytest.mark.slow
@pytest.mark.parametrize("scene", ["arms", "fan"])
def test_a_frame_that_is_longer_than_the_motion_shows_its_end(scene):
    chaoskit.animate(chaoskit.simulate(t_max=0.5), "a.gif", scene=scene, speed=1e30, size=(64, 64))
    assert Image.open("a.gif").n_frames == 2


@pytest.mark.slow
def test_motion_that_ends_early_is_followed_no_further(stretches):
    fall = {
        "start": {"y": 1},
        "equations": {"y": "-1"},
        "events": [{"guard": "y", "stop": True}],
    }
    ds = chaoskit.simulate(system=fall, t_max=0.5)
    assert chaoskit.animate(ds, "a.png", t_max=1e7, size=(64, 64))["at"] < 2.1
    assert len(stretches) <= 3


@pytest.mark.slow
def test_a_late_still_shows_its_progress(cli, reports):
    chaoskit.simulate(t_max=0.1, out="a.zarr")
    assert cli(f"{TINY} --t-max 100 -o a.png").code == 0
    assert {"s measured", "s played"} <= set(reports)


def test_a_dry_run_shows_its_progress_and_lists_no_tiles(cli, reports, monkeypatch):
    monkeypatch.delattr("chaoskit.store.tiles.Tiling.tiles")
    assert cli("fliptime --grid 1e6 --t-max 0.1 --dry-run --json").json["cells"] == 10**12
    assert "trial cells" in reports


def test_a_huge_map_out_of_reach_is_not_searched_to_its_end(cli, monkeypatch):
    monkeypatch.setattr("chaoskit.starts.starts._MOST_SEARCHED", 1)
    assert cli("fliptime --set energy=-99 --grid 1e6 --dry-run").code == 0


@pytest.mark.slow
def test_a_map_of_energies_in_which_every_cell_fails(cli):
    assert cli("fliptime --grid 33 --t-max 0.3 --x energy=-9:2 --max-steps 1 --json").json["failed"]


@pytest.mark.slow
def test_a_long_search_for_a_gait_says_that_it_goes_on(monkeypatch):
    told, verify = threading.Event(), gait.verify
    monkeypatch.setattr(gait, "_SECONDS_BETWEEN_NOTES", 0.01)
    monkeypatch.setattr(gait, "verify", lambda *given: told.wait(60) and verify(*given))
    monkeypatch.setattr(gait.log, "info", lambda _: told.set())
    chaoskit.gait(system="simplest-walker")


def test_the_largest_ensemble_is_few_tasks():
    spans = batches(10**9, Threads(2, show_progress=False))
    assert len(spans) < 20_000
    assert sum(spans.values()) == 10**9
