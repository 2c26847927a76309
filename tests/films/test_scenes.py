"""What each scene shows, and the files that it goes to."""

import functools
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, TIGHT, warnings_allowed
from PIL import Image

import chaoskit
from chaoskit import InputError, systems
from chaoskit.drawing.style import Look
from chaoskit.engine.integrator import Integrator
from chaoskit.films.animate import SCENES
from chaoskit.films.core.stage import Script, Stage
from chaoskit.replay import motion
from chaoskit.replay.subject import Subject, usual_place
from chaoskit.trace.expr import symbol


@functools.cache
def result(kind, **options):
    return getattr(chaoskit, kind)(**options)


def played(name, ds, time, size=(480, 270), **options):
    """The scene at that time, its picture, and its changing words."""
    stage = Stage(*size)
    scene = SCENES[name](stage, Script(ds, Look(), 0.04, **options))
    scene.show(time)
    picture = stage.frame(time)[..., :3].copy()
    words = " | ".join(each.get_text() for each in stage.moving if hasattr(each, "get_text"))
    return scene, picture, words


def joints(ds, time):
    return np.column_stack([ds[f"joint_{a}"].sel(time=time).squeeze() for a in "xy"])


@pytest.mark.slow
def test_arms_show_the_stored_motion_even_long_after_chaos_has_set_in():
    ds = result("simulate", t_max=40)
    scene, _, words = played("arms", ds, 40)
    assert np.array(scene._rig._dots.get_offsets()[:2]) == pytest.approx(joints(ds, 40), abs=1e-9)
    angle = np.degrees(np.angle(np.exp(1j * ds.theta2[0, -1].item())))
    assert "t = 40.00 s" in words and f"{abs(angle):.1f}°" in words
    scene.show(1)
    pushes = [bar[1, 0] for bar in scene._bars.get_segments()]
    slopes = [ds[name].differentiate("time").sel(time=1).item() for name in ("omega1", "omega2")]
    assert pushes == pytest.approx(slopes, rel=0.02)


@pytest.mark.slow
def test_the_clock_says_that_it_counts_from_a_later_start():
    ds = chaoskit.simulate(system="driven", set={"t": 5}, t_max=1)
    assert "t \N{MINUS SIGN} t₀ =  1.00" in played("phase", ds, 1)[2]


def test_motion_goes_on_across_stretches_in_bounded_memory(monkeypatch):
    def run():
        moving = motion.Motion(systems.load("driven"), {"a": symbol("theta")}, TIGHT, 0.1)
        return moving, moving.release({"theta": np.array([0.1, 0.2])}, 20, 1).until(20, 1).table

    _, whole = run()
    monkeypatch.setattr(motion, "_VALUES_AT_ONCE", 28)
    pieces, table = run()
    assert table == pytest.approx(whole, abs=1e-9)
    assert pieces._table.shape[2] < 20


def test_ink_thins_and_fades_with_age():
    lines = played("ink", result("simulate", t_max=40), 8)[0]._trail.lines
    assert np.all(np.diff(lines.get_linewidths()) > 0)
    brightness = lines.get_colors()[:, :3].max(axis=1)
    assert brightness[:50].max() < 0.5 < brightness[-50:].min()


def test_phase_has_no_line_across_a_seam():
    pieces = played("phase", result("simulate", t_max=40), 20)[0]._trail.lines.get_paths()
    hops = np.concatenate([np.diff(path.vertices, axis=0) for path in pieces])
    assert np.isnan(hops).any() and np.nanmax(np.abs(hops)) < 0.2


@pytest.mark.slow
def test_twins_mark_their_split_once_it_has_come():
    ds = result("diverge")
    scene, _, words = played("twins", ds, 8)
    assert not any(mark.get_visible() for mark in scene._marks)
    assert scene._curve.get_ydata() == pytest.approx(ds.separation[0, :801].values, rel=1e-6)
    scene.show(9)
    assert all(mark.get_visible() for mark in scene._marks) and "split at 8.45 s" in words


@pytest.mark.slow
def test_energy_meters_read_the_classic_drifts():
    options = {"integrator": ["euler", "rk4"], "dt": 0.01, "t_max": 10}
    words = played("energy", chaoskit.energy(set={"theta1": 2, "theta2": 1.6}, **options), 10)[2]
    assert "drift +217." in words and "drift −1.1e−4%" in words
    assert "blew up" in played("energy", chaoskit.energy(dt=0.5), 19)[2]


@pytest.mark.slow
def test_a_fan_shows_every_member():
    ds = chaoskit.simulate(fan=100, t_max=3)
    for scene, *_ in (
        played("fan", ds, 3),
        played("fan", result("simulate", t_max=40), 3, fan=100),
    ):
        tips = np.concatenate([np.column_stack(line.get_data()) for line in scene._tips])
        assert tips[:, 0] == pytest.approx(ds.joint_x[:, -1, -1].values, abs=1e-9)


def test_the_map_fills_in_the_right_way_up():
    ds = result("fliptime", grid=8, x="theta1=0:3", y="theta2=0:3")
    scene, picture, words = played("map", ds, 2)
    left, bottom, width, height = scene._screen.ax.bbox.bounds
    centres = (np.arange(8) + 0.5) / 8
    seen = picture[::-1][
        np.ix_((bottom + height * centres).astype(int), (left + width * centres).astype(int))
    ]
    assert np.array_equal(seen.max(axis=2) > 100, ds.flip_time <= 2)
    assert f"{(ds.flip_time <= 2).mean().item():.0%} have flipped" in words


@pytest.mark.slow
@warnings_allowed
def test_a_zoom_ends_on_a_map_of_its_target():
    ds = result("fliptime", grid=8, x="theta1=0:3", y="theta2=0:3")
    scene, _, words = played("zoom", ds, 10, (200, 112), to=(2.0, 2.4), factor=30)
    fresh = chaoskit.fliptime(x="theta1=1.95:2.05", y="theta2=2.35:2.45", grid=scene._screen.size)
    gaps = scene._screen._image.pixels[..., :3] - scene._screen.colouring.paint(fresh).astype(int)
    assert (np.abs(gaps).max(axis=2) < 3).mean() > 0.99 and "× 30" in words
    views = np.array([scene._view(depth) for depth in np.linspace(0, 5, 50)])
    assert (np.diff(views, axis=0) * [1, -1] > 0).all()


@pytest.mark.slow
def test_the_walker_keeps_its_legs_colours_across_a_strike():
    ds = chaoskit.simulate(system="walker", steps=2)
    strike, (scene, _, words) = ds.strike_time[0, 0].item(), played("walker", ds, 2.44)
    before = np.array(scene._legs.get_segments())
    scene.show(2.48)
    assert 2.44 < strike < 2.48 and "0 steps" in words and scene._count.get_text() == "1 step"
    assert np.array(scene._legs.get_segments()) == pytest.approx(before, abs=0.03)
    assert before[0, 0, 0] == pytest.approx(0, abs=0.02)  # the camera follows the hip


@pytest.mark.slow
@warnings_allowed
@pytest.mark.parametrize(
    ("run", "options", "scene"),
    [
        ("simulate --system chain:3 --t-max 1", "--scene brass", "brass"),
        (f"simulate --system {ROOT}/examples/acrobot.urdf --set elbow=1 --t-max 1", "", "arms"),
        ("simulate --system lorenz --t-max 1 --transient 1", "--at 1.5", "phase"),
        ("simulate --fan 3 --t-max 1", "--member 2 --size 200x300", "arms"),
        ("poincare --random 3 --t-max 2", "", "fan"),
        ("diverge --x energy=25,30 --t-max 1", "", "twins"),
        ("fliptime --grid 4 --t-max 1", "--scene ink --to 1,2", "ink"),
        ("lyapunov --grid 4 --t-max 1", "--factor 2 --size 100x100", "zoom"),
        ("gait", "--t-max 1", "walker"),
    ],
)
def test_the_scene_follows_from_the_store(cli, run, options, scene):
    cli(run)
    facts = cli(f"animate -o still.png --size 320x180 {options} --json").json
    image = Image.open("still.png")
    assert (facts["scene"], image.size) == (scene, (facts["width"], facts["height"]))
    assert np.asarray(image.convert("L")).std() > 2


def test_a_gif_lasts_as_long_as_its_speed_says(cli):
    chaoskit.animate(chaoskit.simulate(t_max=1), "a.gif", fps=30, speed=2, size=(160, 90))
    gif, delays = Image.open("a.gif"), []
    for frame in range(gif.n_frames):
        gif.seek(frame)
        delays.append(gif.info["duration"])
    assert (len(delays), sum(delays), gif.size) == (15, 500, (160, 90))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffmpeg")
def test_an_mp4_has_its_frames():
    chaoskit.animate(chaoskit.simulate(t_max=0.5), "a b.mp4", fps=20, size=(161, 90))
    query = "ffprobe -v error -show_entries stream=width,height,nb_frames -of csv=p=0"
    assert subprocess.check_output([*query.split(), "a b.mp4"]).split() == [b"162,90,10"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"out": "a.mp4"}, "apt install ffmpeg"),
        ({"out": "a.avi"}, "must end in"),
        ({"scene": "twin"}, "Did you mean 'twins'"),
        ({"scene": "map"}, "needs flip times"),
        ({"scene": "zoom"}, "needs a map"),
        ({"scene": "walker"}, "is no walker"),
        ({"at": 1}, "only with a still"),
        ({"out": "a.png", "at": 41}, "outside this scene"),
        ({"scene": "arms", "factor": 3}, "--factor does not apply"),
        ({"fps": 60}, "at most 50"),
        ({"speed": 1e-4}, "too many"),
        ({"to": "1,1"}, "no map"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(monkeypatch, options, cause):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=cause):
        chaoskit.animate(result("simulate", t_max=40), **{"out": "a.gif", **options})
    assert not list(Path().iterdir())


def test_fixed_steps_are_the_same_across_stretches(monkeypatch):
    def run():
        rk4 = Integrator("rk4", dt=0.05)
        moving = motion.Motion(systems.load("double"), {"a": symbol("theta2")}, rk4, 1 / 30)
        return moving.release({"theta1": np.array([2.0, 2.5])}, 6, 6).until(6, 6).table

    whole = run()
    monkeypatch.setattr(motion, "_VALUES_AT_ONCE", 28)
    assert run() == pytest.approx(whole, abs=1e-12)


def test_a_map_fills_no_further_than_it_was_run_and_counts_only_starts_that_exist():
    ds = chaoskit.fliptime(grid=8, x="energy=-10:30", y="theta1=-3:3", t_max=3)
    share = ds.attrs["flipped"] / (64 - ds.attrs["no_such_start"])
    assert f"{share:.0%} have flipped" in played("map", ds, 3)[2]
    with pytest.raises(InputError, match="ends at 3 s"):
        chaoskit.animate(ds, "a.png", t_max=20)


@pytest.mark.parametrize(
    "options",
    [
        {"x": "theta1=2.5:3", "set": {"theta2": 3}},
        {"x": "energy=-10:30", "y": "theta1=-3:3"},
        {"set": {"energy": 15}},
    ],
)
def test_the_start_that_is_shown_of_a_map_is_one_of_its_own(options):
    ds = chaoskit.fliptime(grid=8, t_max=1, **options)
    subject, place = Subject.of(ds, None), usual_place(ds)
    assert ds.theta1.min() <= subject.values["theta1"][0] <= ds.theta1.max()
    assert ds.status.sel(place, method="nearest") != 4
    assert np.isfinite(subject.values["omega1"])


@pytest.mark.slow
@warnings_allowed
def test_the_motion_of_a_float32_map_is_the_one_that_it_timed():
    ds = chaoskit.fliptime(grid=24, t_max=20, precision="float32")
    late = ds.isel(ds.flip_time.where(np.isfinite(ds.flip_time)).argmax(...))
    subject = Subject.of(ds, None, {name: late[name].item() for name in ds.dims})
    samples = subject.motion({"a": symbol("theta2")}, 0.01, 20).until(20, 20)
    first = samples[motion.CLOCK][0, (abs(samples["a"][0]) > np.pi).argmax()]
    assert 10 < first == pytest.approx(late.flip_time.item(), abs=0.011)


@pytest.mark.slow
@warnings_allowed
def test_twins_split_on_time_after_a_transient_and_from_a_float32_map():
    truth = chaoskit.diverge().split_time.item()
    for ds in (
        chaoskit.simulate(transient=20, t_max=10),
        chaoskit.fliptime(grid=8, precision="float32", tol=1e-7),
    ):
        assert played("twins", ds, 10)[0]._split == pytest.approx(truth, abs=0.011)
