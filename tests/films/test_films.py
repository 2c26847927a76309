"""Films of a changing map, the scenes for teaching, bare frames, and resuming."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import warnings_allowed
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.text import Text
from PIL import Image, ImageSequence
from test_scenes import played, result

import chaoskit
from chaoskit import InputError
from chaoskit.films.animate import SCENES
from chaoskit.films.varying import Vary

pytestmark = [warnings_allowed, pytest.mark.slow]

SMALL = {"x": "theta1=0:3", "y": "theta2=-1:3", "grid": 16, "t_max": 3}


def labels(scene):
    return [
        x.get_text()
        for side in scene._sides
        for x in side.reading.axes.texts
        if "," in x.get_text()
    ]


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({"integrator": ("gauss", "rk4")}, ["RK4, 0.01 s", "Gauss, 0.01 s"]),
        ({"integrator": "rk4", "dt": (0.1, 0.02)}, ["RK4, 0.1 s", "RK4, 0.02 s"]),
        ({"integrator": "prince9", "tol": 1e-5}, ["prince9, tol 1e-5"]),
        ({"integrator": "gauss", "dt": 0.05, "grid": 2}, ["Gauss, 0.05 s"]),
    ],
)
def test_the_energy_scene_shows_the_runs_of_its_result(options, shown):
    ds = result("energy", t_max=2, **options)
    scene = played("energy", ds, 2)[0]
    assert sorted(labels(scene)) == sorted(shown)
    if "run" in ds.dims:
        drifts = 100 * ds.energy_error[:, -1].values / ds.attrs["reference_energy"]
        for side in scene._sides:
            read = float(side.reading.get_text()[6:-1].replace("−", "-"))
            assert np.isclose(drifts, read, rtol=0.05, atol=0.05 * (abs(read) > 0.1)).any()


@pytest.mark.parametrize(
    ("vary", "middle"),
    [
        ("m2=1:3", {"set": {"m2": 2}}),
        ("l2=4:0.25:log", {}),
        ("omega1=0:2", {"set": {"omega1": 1}}),
        ("energy=20:40", {"set": {"energy": 30}}),
        ("p2=0:2", {"set": {"p2": 1}}),
        ("t_max=1:7", {"t_max": 4}),
    ],
)
def test_a_frame_is_the_map_at_its_value(vary, middle):
    look = {"bare": True, "clim": (0.2, 8), "size": (64, 64)}
    chaoskit.animate(result("fliptime", **SMALL), "frame.png", vary=vary, at=2, **look)
    chaoskit.plot(chaoskit.fliptime(**SMALL | middle), out="map.png", **look)
    frame, truth = (np.asarray(Image.open(f"{x}.png"), dtype=int) for x in ("frame", "map"))
    assert np.abs(frame - truth).max() <= 1


def test_a_map_that_was_turned_round_is_filmed_so():
    turned, look = (
        result("fliptime", **SMALL).isel(theta1=slice(None, None, -1)),
        {"size": (64, 64)},
    )
    look |= {"bare": True, "clim": (0.2, 8)}
    chaoskit.animate(turned, "frame.png", vary="m2=2:1", **look)
    chaoskit.plot(turned, out="map.png", **look)
    frame, truth = (np.asarray(Image.open(f"{x}.png"), dtype=int) for x in ("frame", "map"))
    assert np.abs(frame - truth).max() <= 1


def test_a_discrete_maps_horizon_stays_whole():
    ds = chaoskit.lyapunov(system="standard", grid=4, t_max=5)
    assert chaoskit.animate(ds, "a.gif", vary="t_max=2:9", frames=4, size=(96, 64))["frames"] == 4


def test_one_colour_scale_covers_the_whole_film():
    scene = played("vary", result("fliptime", **SMALL), 0, vary="t_max=1:9")[0]
    norm = scene._screen.colouring.scale.norm
    assert norm.vmin < 1.5 and norm.vmax == pytest.approx(9)
    assert list(scene.moments(5, 0.1)) == [0, 1, 2, 3, 4]
    early = chaoskit.fliptime(**SMALL).flip_time.values < 1.5
    colours = [
        scene._screen.colouring.paint(scene._variation.view(t, (99, 99), scene._threads).ds)[early]
        for t in (1.5, 9)
    ]
    assert early.any() and np.abs(colours[0] - colours[1].astype(int)).max() <= 1


def test_attractors_keep_their_colours():
    ds = chaoskit.attractors(system="magnetic", x="x=-1.5:1.1", y="y=-1.2:1.4", grid=24)
    scene = played("vary", ds, 0, vary="friction=0.3:0.9")[0]
    for friction in (0.3, 0.6, 0.9):
        frame = scene._variation.view(friction, (99, 99), scene._threads).ds.attractor
        for number, facts in enumerate(ds.attrs["attractors"], 1):
            place = {name: facts["point"][name] for name in "xy"}
            assert frame.sel(place, method="nearest") == number


@pytest.mark.parametrize(
    "name",
    [
        "a.gif",
        pytest.param(
            "a.mp4", marks=pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
        ),
    ],
)
def test_an_interrupted_film_goes_on_to_the_same_bytes(cli, monkeypatch, name):
    cli("fliptime --grid 8 --t-max 2")
    line, shown, show = f"animate --vary g=5:15 --frames 14 --size 96x64 -o {name}", [], Vary.show
    assert cli(f"{line} --json").json["frames"] == 14
    whole = Path(name).read_bytes()
    Path(name).unlink()

    def stopping(self, time):
        shown.append(time)
        if len(shown) == 14:
            raise chaoskit.RunError("The power is out.")
        show(self, time)

    monkeypatch.setattr(Vary, "show", stopping)
    assert cli(line).code == 1
    assert not Path(name).exists()
    assert " of its 14 frames are done" in cli(line).err
    assert len(shown) <= 14 + 10
    assert Path(name).read_bytes() == whole
    assert not list(Path().glob(".a.*"))
    if name == "a.gif":
        assert len(list(ImageSequence.Iterator(Image.open(name)))) == 14
    else:
        query = "ffprobe -v error -count_frames -show_entries stream=nb_read_frames -of csv=p=0"
        assert int(subprocess.check_output([*query.split(), name])) == 14

    shown.clear()
    assert cli(line).code == 1
    assert "Resuming" not in cli(f"{line} --cmap magma").err


def a_result_for(scene):
    runs = {
        "section": lambda: result("poincare", t_max=20),
        "orbit": lambda: result("orbit", system="lorenz", find=1),
        "walker": lambda: result("simulate", system="walker", steps=1),
        "energy": lambda: result("energy", t_max=1),
        "forecast": lambda: chaoskit.fit(result("simulate", t_max=5), free="l1"),
        **dict.fromkeys(("map", "zoom", "vary", "cells"), lambda: result("fliptime", **SMALL)),
    }
    return runs.get(scene, lambda: result("simulate", t_max=2))()


@pytest.mark.parametrize("scene", SCENES)
def test_a_bare_scene_has_no_words_and_takes_a_background(monkeypatch, scene):
    monkeypatch.setattr(RendererAgg, "draw_text", lambda *_, **__: pytest.fail("it has words"))
    own = {"vary": {"vary": "m2=1:2"}, "zoom": {"factor": 2}}.get(scene, {})
    look = {"bare": True, "colour": {"background": "#fe0"}, "size": (160, 90)}
    chaoskit.animate(a_result_for(scene), "a.png", scene=scene, at=0.8, **look, **own)
    picture = np.asarray(Image.open("a.png"))
    share = (picture == (255, 238, 0)).all(axis=2).mean()
    assert picture.std(axis=(0, 1)).max() > 2
    assert share == 0 if scene in ("map", "zoom", "vary") else share > 0.2


def test_the_section_fills_in_as_the_pendulum_passes_it():
    ds = chaoskit.poincare(set={"energy": 15}, random=3, t_max=80)
    count = int((ds.crossing_time[0] < 70).sum())
    moment = float(ds.crossing_time[0, count - 1])  # long after chaos would part two runs
    scene = played("section", ds, moment, t_max=80.0)[0]
    assert np.array_equal(scene._lead_dots.get_xdata(), ds.theta2[0, :count])
    assert len(scene._others.get_xdata()) == (ds.crossing_time <= moment).sum()
    elbow, tip = scene._moving_body.places[-1]
    angle = float(ds.theta2[0, count - 1])
    assert [*elbow, *tip - elbow] == pytest.approx([0, -1, np.sin(angle), -np.cos(angle)], abs=0.06)


def test_marked_cells_move_as_their_own_starts_do():
    ds = result("fliptime", **SMALL)
    scene, _, words = played("cells", ds, 1, marks=[(2.9, 2.6), (0.1, 0.1)])
    cell = ds.sel(theta1=2.9, theta2=2.6, method="nearest")
    truth = chaoskit.simulate(set={x: float(cell[x]) for x in ds.dims}, t_max=1)
    tip = [truth[f"joint_{axis}"].values[0, -1, -1] for axis in "xy"]
    assert scene._shown[0][0].places[-1, -1] == pytest.approx(tip, abs=1e-6)
    assert "flip time" not in words and "(2) cannot flip" in words
    later = played("cells", ds, 2, marks=[(2.9, 2.6)])[2]
    assert f"(1) flip time {float(cell.flip_time):.3g} s" in later
    assert len(played("cells", ds, 1)[0]._shown) == 4


def test_a_cloud_starts_as_a_disc_and_is_stretched():
    def extents(time):
        bands = played("cloud", result("simulate", system="lorenz", t_max=20), time, fan=500)[
            0
        ]._bands
        points = np.concatenate([np.column_stack(band.get_data()) for band in bands])
        assert len(points) == 500
        return points.mean(axis=0), np.ptp(points, axis=0)

    (middle, first), (_, last) = extents(0), extents(20)
    assert middle == pytest.approx([1, 1], abs=0.02)
    assert (last > 5 * first).all()


@pytest.mark.parametrize(
    ("options", "leaves"),
    [({"system": "lorenz", "find": 1}, True), ({"system": "driven", "set": {"drive": 0.5}}, False)],
)
def test_a_neighbour_leaves_an_unstable_orbit_which_itself_stays(options, leaves):
    ds = chaoskit.orbit(**options)
    scene = played("orbit", ds, 0)[0]
    gaps, start = [], np.ravel(scene._dots[0].get_data())
    for time in np.linspace(0, scene.last, 50):
        scene.show(time)
        gaps.append(np.hypot(*np.subtract(*(np.ravel(dot.get_data()) for dot in scene._dots))))
    assert (max(gaps[-10:]) > 50 * gaps[0]) == leaves
    scene.show(30 * scene._period + 1e-9)
    assert np.ravel(scene._dots[0].get_data()) == pytest.approx(start, abs=1e-6)
    assert f"{ds.attrs['stability'].capitalize()} orbit" in str(scene._dots[0].axes.findobj(Text))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"vary": "theta1=0:1"}, "is an axis"),
        ({"vary": "mass=0:1"}, "Unknown variable"),
        ({"vary": "m2=-1:1"}, "m2"),
        ({"vary": "m2=1"}, "NAME=LOW:HIGH"),
        ({"vary": "m2=1:1"}, "must differ"),
        ({"scene": "vary"}, "needs --vary"),
        ({"mark": [(9, 0)]}, "off the map"),
        ({"scene": "section"}, "needs crossings"),
        ({"scene": "orbit"}, "needs a periodic orbit"),
        ({"scene": "ink", "colour": "no_flip=red"}, "does not apply"),
        ({"scene": "ink", "frames": 9}, "does not apply"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(options, cause):
    with pytest.raises(InputError, match=cause):
        chaoskit.animate(result("fliptime", **SMALL), "a.gif", **options)
    assert not list(Path().iterdir())
