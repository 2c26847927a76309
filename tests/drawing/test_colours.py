"""Palettes, scales, classes and views: what colour each cell gets, and what the legend says."""

import matplotlib as mpl
import numpy as np
import pytest
from drawn import RUNS, legend, panels, result
from helpers import snapshot, warnings_allowed
from matplotlib import pyplot
from matplotlib.colors import to_hex, to_rgb
from PIL import Image

import chaoskit
from chaoskit.drawing.colour.palettes import PALETTES, colour_map_named
from chaoskit.drawing.colour.spaces import from_oklch, on_a_torus, to_light
from chaoskit.engine.solver import Solver


@pytest.fixture(scope="module")
def ds():
    return chaoskit.fliptime(grid=(60, 40), t_max=5, y=("theta2", -1, 3))


def cells(ds, **look):
    chaoskit.plot(ds, bare=True, out="bare.png", **look)
    return np.asarray(Image.open("bare.png"), dtype=int)[::-1]


def colours_of(picture, where):
    return {to_hex(each / 255) for each in np.unique(picture[np.asarray(where)], axis=0)}


@pytest.mark.parametrize("cmap", ["gray", "Greys", "binary_r", "black,white"])
def test_a_grey_map_is_grey_throughout_with_classes_apart(ds, cmap):
    picture = cells(ds, cmap=cmap)
    assert not np.ptp(picture, axis=2).any()
    assert colours_of(picture, ds.status == 2) == {"#000000"}
    assert colours_of(picture, ds.status == 3) == {"#ffffff"}
    assert 30 < picture[ds.status == 1].min() < picture[ds.status == 1].max() < 225


@pytest.mark.parametrize("cmap", [*PALETTES, "magma", "bone", "cividis", "cubehelix", "turbo"])
def test_classes_are_quiet_and_distinct_with_any_map(ds, cmap):
    picture = cells(ds, cmap=cmap)
    for status in (2, 3):
        (own,) = np.unique(picture[ds.status == status], axis=0)
        assert np.linalg.norm(picture[ds.status != status] - own, axis=1).min() > 50
        assert np.ptp(own) < 90


@pytest.mark.parametrize("name", PALETTES)
def test_a_palette_rises_in_lightness(name):
    light = to_light(colour_map_named(name)(np.linspace(0, 1, 40))[:, :3])
    assert (np.diff(light @ [0.2126, 0.7152, 0.0722]) > 0).all()
    assert colour_map_named(f"{name}_r")(1.0) == pytest.approx(colour_map_named(name)(0.0))


def test_oklab_gives_red_where_its_author_has_it():
    assert from_oklch(0.62796, 0.25768, np.radians(29.234)) == pytest.approx([1, 0, 0], abs=2e-3)


@pytest.mark.parametrize("cmap", ["#012, #0a9,#fe8", ["#012", (0, 2 / 3, 0.6), "#ffee88"]])
def test_a_list_of_colours_is_a_gradient(ds, cmap):
    picture, times = cells(ds, cmap=cmap, clim=(1, 4)), ds.flip_time.values
    assert colours_of(picture, times < 1) == {"#001122"}
    assert colours_of(picture, (times > 4) & (times < 5)) == {"#ffee88"}
    assert np.abs(picture[np.abs(times - 2) < 0.01] - (0, 170, 153)).max() < 6


@pytest.mark.slow
def test_any_class_and_the_background_can_be_set(cli, ds):
    picture = cells(ds, colour={"no_flip": "red"}, color=["Cannot flip=#123"])
    assert colours_of(picture, ds.status == 2) == {"#ff0000"}
    assert colours_of(picture, ds.status == 3) == {"#112233"}
    out_of_reach = chaoskit.fliptime(x="energy=-20:20", y="theta1=-3:3", grid=8, t_max=1)
    picture = cells(out_of_reach, colour="background=navy")
    assert colours_of(picture, out_of_reach.status == 4) == {"#000080"}
    picture = cells(out_of_reach, colour=["background=black", "no flip in 1 s=gold"])
    assert colours_of(picture, out_of_reach.status == 2) == {"#ffd700"}
    assert cells(out_of_reach, colour="background=black")[out_of_reach.status == 2].min() > 30
    figure = chaoskit.plot(ds, colour={"background": "black"}, out="dark.png")
    assert Image.open("dark.png").getpixel((0, 0))[:3] == (0, 0, 0)
    assert min(to_rgb(figure.axes[0].xaxis.label.get_color())) > 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    "system, x, t_max, label",
    [
        ("double", "theta1=0:2", "pi", "no stop in π s"),
        ("lorenz", "x=0:2", 2, "no stop in 2 time units"),
        ("henon", "x=0:0.5", 2, "no stop in 2 iterations"),
    ],
)
def test_a_class_goes_by_its_label_without_the_horizon(system, x, t_max, label):
    y = "theta2=0:1" if system == "double" else "y=0:0.1"
    ds = chaoskit.sweep(system=system, x=x, y=y, grid=3, t_max=t_max, until={"late": "t > 9"})
    assert legend(chaoskit.plot(ds).axes[0]) == [label]
    assert colours_of(cells(ds, colour="no stop=red"), ds.outcome == 0) == {"#ff0000"}


@pytest.mark.slow
def test_outcomes_take_a_palette_or_their_own_colours():
    ends = chaoskit.sweep(grid=12, until={"left": "tip_x < -1.9", "right": "tip_x > 1.9"}, t_max=3)
    picture = cells(ends, cmap="red,blue", colour={"right": "gold", "no_stop": "teal"})
    found = [colours_of(picture, ends.outcome == code) for code in range(3)]
    assert found == [{"#008080"}, {"#ff0000"}, {"#ffd700"}]
    assert not np.ptp(cells(ends, cmap="gray"), axis=2).any()


def test_the_even_scale_gives_each_colour_the_same_share(ds):
    reds = cells(ds, cmap="black,red", scale="even")[ds.status == 1][:, 0]
    shares = np.histogram(reds, 8, (0, 256))[0] / len(reds)
    assert shares == pytest.approx(1 / 8, abs=0.01)
    assert (np.diff(reds[np.argsort(ds.flip_time.values[ds.status == 1])]) >= 0).all()
    bar = chaoskit.plot(ds, scale="even").axes[1]
    places = bar.transAxes.inverted().transform(bar.transData.transform([(0, 1.0)]))
    assert places[0, 1] == pytest.approx((ds.flip_time.values < 1).sum() / len(reds), abs=0.02)


@pytest.mark.slow
def test_recolouring_computes_and_changes_nothing(cli, monkeypatch):
    cli("fliptime --grid 8 -o map.zarr")
    before = snapshot("map.zarr")
    monkeypatch.setattr(Solver, "solve", None)
    assert cli("plot --cmap #012,#0a9 --color no_flip=red --scale even -o a.png").code == 0
    assert snapshot("map.zarr") == before


@pytest.mark.slow
def test_a_legend_lists_only_what_is_in_the_picture(ds):
    assert legend(chaoskit.plot(ds, x=(-0.2, 0.2), y=(-0.2, 0.2)).axes[0]) == ["cannot flip"]
    assert (
        legend(chaoskit.plot(chaoskit.fliptime(x="theta1=2.9:3", y="theta2=2.9:3", grid=2)).axes[0])
        == []
    )
    failed = ds.copy(deep=True)
    failed.status[7, 7], failed.flip_time[7, 7] = 5, np.nan
    assert legend(chaoskit.plot(failed).axes[0])[-1] == "no answer"


@pytest.mark.slow
def test_any_array_is_a_view(ds):
    picture = cells(ds, view="flip_arm")
    assert all(len(colours_of(picture, ds.flip_arm == arm)) == 1 for arm in (-2, 2))
    assert legend(chaoskit.plot(ds, view="flip_arm").axes[0])[2:] == [
        "arm 2, counter-clockwise",
        "arm 2, clockwise",
    ]
    assert legend(chaoskit.plot(ds, view="status").axes[0]) == ["flipped", "no flip", "cannot flip"]
    mine = ds.assign(height=np.cos(ds.theta1) + 0 * ds.theta2)  # also where there is no flip
    assert chaoskit.plot(ds.assign(late=-ds.flip_time), view="late").axes[1].get_ylabel() == "late"
    truth = mpl.colormaps["viridis"]((mine.height.T + 1) / 2, bytes=True)[..., :3]
    assert np.array_equal(cells(mine, view="height", clim=(-1, 1)), truth)


def test_two_angles_are_a_torus():
    ends = chaoskit.sweep(grid=(9, 7), t_max=2, observe={"a": "theta1", "b": "theta2"})
    picture = cells(ends, view="a,b")
    assert np.abs(picture - 255 * on_a_torus(ends.a.values, ends.b.values)).max() <= 0.5
    wound = ends.assign(a=ends.a + 2 * np.pi, b=ends.b - 6 * np.pi)
    assert np.array_equal(cells(wound, view=("a", "b")), picture)
    angles = np.linspace(-np.pi, np.pi, 12, endpoint=False)
    colours = on_a_torus(*np.meshgrid(angles, angles)).reshape(-1, 3)
    assert (np.linalg.norm(colours[:, None] - colours, axis=2) + np.eye(144)).min() > 4 / 255


@pytest.mark.slow
@warnings_allowed
def test_titles_name_what_differs_and_only_the_units_that_there_are():
    lorenz = chaoskit.lyapunov(system="lorenz", x="x=0:1", y="y=0:1", grid=2, set={"rho": 35})
    figure = chaoskit.plot(lorenz, size="30x15cm")
    title = r"Finite-time exponent over $T$ = 10: lorenz, $\rho$ = 35 (dop853, tol 1e-9)"
    assert figure.axes[0].get_title() == title
    assert figure.axes[1].get_ylabel() == "growth rate of one vector"
    assert lorenz.exponent.attrs["units"] == "1/s"  # the result itself is as it was
    zoom = chaoskit.plot(chaoskit.fliptime(x="theta1=2:2.4", y="theta2=20:24", grid=2)).axes[0]
    assert "π" not in "".join(x.get_text() for x in zoom.get_xticklabels() + zoom.get_yticklabels())


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_each_panel_goes_into_a_users_axes_in_their_style(name):
    views = list(panels(chaoskit.plot(result(name))))
    own = {"font.size": 13, "axes.prop_cycle": mpl.cycler(color=["#010203", "#040506"])}
    with pyplot.style.context(["dark_background", own]):
        before = dict(mpl.rcParams)
        figure, axes = pyplot.subplots(1, len(views) + 1, figsize=(6 * len(views) + 6, 5))
        for view, ax in zip(views, axes, strict=False):
            assert chaoskit.plot(result(name), ax, view=view) is figure
            assert ax.has_data()
            assert (ax.xaxis.label.get_fontsize(), ax.xaxis.label.get_color()) == (13, "white")
            colours = {to_hex(line.get_color()) for line in ax.lines}
            assert colours.isdisjoint({"#1f5fa8", "#d1352b", "#000000"})
        assert not axes[-1].has_data()
        assert dict(mpl.rcParams) == before
