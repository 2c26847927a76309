import tracemalloc
from pathlib import Path

import dask.array
import matplotlib as mpl
import numpy as np
import pytest
import xarray as xr
from helpers import warnings_allowed
from matplotlib import pyplot
from PIL import Image

import chaoskit
from chaoskit import InputError, drawing


@pytest.fixture(scope="module")
def ds():
    return chaoskit.fliptime(grid=(40, 24), t_max=5, y=("theta2", "-pi/2", "pi"))


def pixels(path):
    return np.asarray(Image.open(path).convert("RGB"))


def tick_labels(axis):
    low, high = axis.get_view_interval()
    pairs = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=True)
    return [label.get_text() for place, label in pairs if low <= place <= high]


@pytest.mark.slow
def test_the_figure_has_its_parts(ds):
    figure = chaoskit.plot(ds)
    ax, bar = figure.axes
    assert tick_labels(ax.xaxis) == ["−π", "−π/2", "0", "π/2", "π"]
    assert ax.get_ylim() == pytest.approx((-np.pi / 2, np.pi))
    assert (bar.get_yscale(), bar.get_ylabel()) == ("log", "flip time (s)")
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    assert legend == ["no flip in 5 s", "cannot flip"]


@pytest.mark.slow
def test_each_cell_is_drawn_at_its_coordinates(ds):
    figure = chaoskit.plot(ds, out="map.png")
    chaoskit.plot(ds, bare=True, out="bare.png")
    picture, centres = pixels("map.png"), np.stack(np.meshgrid(ds.theta1, ds.theta2), axis=-1)
    x, y = figure.axes[0].transData.transform(centres.reshape(-1, 2)).astype(int).T
    assert np.array_equal(picture[-1 - y, x].reshape(24, 40, 3), pixels("bare.png")[::-1])


def test_bare_is_one_pixel_a_cell_on_a_log_scale(ds):
    chaoskit.plot(ds, bare=True, out="bare.png", cmap="viridis", clim=(0.1, 10))
    picture, flipped = pixels("bare.png")[::-1], ds.status.values == 1
    assert picture.shape == (24, 40, 3)
    place = np.log10(ds.flip_time.values[flipped] / 0.1) / 2
    assert np.array_equal(picture[flipped], mpl.colormaps["viridis"](place, bytes=True)[:, :3])


@pytest.mark.parametrize("cmap", [None, "magma", "gray", "viridis", "turbo", "twilight"])
def test_cells_without_a_time_have_colours_of_their_own(ds, cmap):
    marked = ds.copy(deep=True)
    marked.attrs["complete"] = False
    marked.status[0, :4] = [0, 2, 3, 5]
    marked.flip_time[0, :4] = [np.nan, np.inf, np.inf, np.nan]
    chaoskit.plot(marked, bare=True, out="bare.png", cmap=cmap)
    picture = pixels("bare.png")[::-1].astype(float)
    special = picture[0, :4]
    for i, colour in enumerate(special):
        others = np.vstack([np.delete(special, i, 0), picture[marked.status.values == 1]])
        assert np.linalg.norm(others - colour, axis=1).min() > 50


def test_cells_that_were_masked_or_lost_never_look_like_values(ds):
    lost = ds.assign(flip_time=ds.flip_time * np.nan)
    chaoskit.plot(ds.where(ds.status == 1), bare=True, out="masked.png")
    chaoskit.plot(lost, bare=True, out="lost.png")
    assert (pixels("masked.png")[::-1][ds.status.values != 1] == 255).all()
    assert (pixels("lost.png")[::-1][ds.status.values == 1] == (0, 214, 143)).all()


@pytest.mark.slow
def test_a_figure_fits_a_journals_column(ds):
    figure = chaoskit.plot(ds, size="8.5x6.5cm", out="column.pdf")
    ax = figure.axes[0]
    assert ax.bbox.width > 0.55 * figure.bbox.width
    assert all(
        figure.bbox.contains(*corner) for corner in ax.get_legend().get_window_extent().corners()
    )


def test_a_deep_zoom_counts_from_a_round_value():
    ds = chaoskit.fliptime(x="theta1=2.4999999995:2.5000000005", y="theta2=0:1", grid=4)
    ax = chaoskit.plot(ds).axes[0]
    assert "− 2.5 " in ax.get_xlabel()
    assert {"−2.5e−10", "0", "2.5e−10"} <= set(tick_labels(ax.xaxis))


@pytest.mark.slow
def test_cropping(cli, ds):
    ax = chaoskit.plot(ds, x=(0, "pi/2"), y="theta2=-1:100").axes[0]
    assert ax.get_xlim() == pytest.approx((0, np.pi / 2), abs=1e-9)
    assert ax.get_ylim() == pytest.approx((-5 * np.pi / 16, np.pi))
    cli("fliptime --grid 40")
    whole, part = (
        pixels(cli(f"plot --bare --clim 0.1:10 --json {c}").json["figure"])
        for c in ("", "--x 0:pi")
    )
    assert np.array_equal(whole[:, 20:], part)


def huge_map(ds, side):
    """Stripes one cell wide, of instant flips and of none, that are never in memory all at once."""
    stripes = dask.array.broadcast_to(
        dask.array.arange(side, chunks=512) % 2, (side, side), (512, 512)
    )
    dims, centres = ds.status.dims, np.linspace(-3, 3, side)
    arrays = {
        "flip_time": (dims, dask.array.where(stripes, np.inf, 0.1)),
        "status": (dims, (stripes + 1).astype("u1")),
    }
    return xr.Dataset(arrays, dict.fromkeys(dims, centres), ds.attrs)


@pytest.mark.slow
def test_a_map_finer_than_the_picture_is_averaged_not_aliased(ds):
    look = {"cmap": "autumn", "clim": (0.1, 1), "size": "640x600"}
    figure = chaoskit.plot(huge_map(ds, 2600), out="map.png", **look)
    x, y = figure.axes[0].transAxes.transform((0.5, 0.5)).astype(int)
    middle = pixels("map.png")[600 - y - 100 : 600 - y + 100, x - 100 : x + 100]
    assert np.abs(middle - np.mean([(255, 0, 0), (16, 16, 24)], axis=0)).max() <= 2


@pytest.mark.slow
def test_a_poster_is_written_in_less_memory_than_its_pixels(ds):
    huge = huge_map(ds, 4096)
    tracemalloc.start()
    drawing.save(huge, drawing.Look(bare=True), "poster.png")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert Image.open("poster.png").size == (4096, 4096)
    assert peak < 3 * 4096**2


def test_levels_make_bands(ds):
    chaoskit.plot(ds, bare=True, out="bare.png", levels=4)
    assert len(np.unique(pixels("bare.png")[::-1][ds.status.values == 1], axis=0)) == 4


def test_a_slice_is_drawn_on_the_given_axes(ds):
    figure, (_, right) = pyplot.subplots(1, 2)
    assert chaoskit.plot(ds.sel(theta1=slice(0, None)), ax=right) is figure
    assert right.get_xlim() == pytest.approx((0, np.pi), abs=1e-9)


@pytest.mark.slow
@warnings_allowed
@pytest.mark.parametrize(
    "options",
    [
        {"set": {"theta1": 2}},
        {"set": {"theta1": 2, "theta2": 2}},
        {"set": {"theta1": 0, "theta2": "pi"}},
        {"x": "m2=0.1:10:log", "grid": 6},
        {"x": "m2=1,2,7", "grid": 1},
        {"x": "theta1=0:0.1", "y": "theta2=0:0.1", "grid": 3},
        {"x": "theta1=2:2.000000000001", "y": "theta2=2:2.000000000001", "grid": 5},
        {"set": {"omega1": 1e200}, "grid": 3},
    ],
)
def test_any_shape_of_result_can_be_drawn(options):
    ds = chaoskit.fliptime(**options)
    chaoskit.plot(ds, out="map.png")
    chaoskit.plot(ds, out="bare.png", bare=True)
    assert pixels("map.png").std() > 10
    assert pixels("bare.png").size == 3 * ds.status.size


def test_only_a_result_can_be_drawn(ds):
    for other, cause in (
        (ds.flip_time, "chaoskit result"),
        (ds[["status"]], "flip_time"),
        (ds.isel(theta1=slice(0)), "empty"),
        (ds.expand_dims(z=[1, 2]), "joins results along z"),
    ):
        with pytest.raises(InputError, match=cause):
            chaoskit.plot(other)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_the_extension_chooses_the_format(cli, name, start):
    cli("fliptime --grid 6")
    assert cli(f"plot -o figures/map.{name}").code == 0
    assert Path(f"figures/map.{name}").read_bytes().startswith(start)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "size"),
    [
        ("--size 803x601", (803, 601)),
        ("--size 4x3in --dpi 150", (600, 450)),
        ("--size 5x4", (1000, 800)),
    ],
)
def test_size_and_dpi(cli, options, size):
    cli("fliptime --grid 6")
    assert Image.open(cli(f"plot {options} --json").json["figure"]).size == size


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--cmap virdis", "Did you mean 'viridis'"),
        ("--colour noflip=red", "Did you mean 'no_flip'"),
        ("--colour no_flip=rde", "no colour"),
        ("--colour red", "NAME=COLOUR"),
        ("--cmap red,", "no colour"),
        ("--view flip_tiem", "Did you mean 'flip_time'"),
        ("--view a,b,c", "two angles"),
        ("--view flip_time,status", "flip_time is none"),
        ("--cmap red", "two or more colours"),
        ("--view flip_time,flip_arm --cmap magma", "does not apply"),
        ("--bits 16", "only with --bare"),
        ("--bare --bits 12", "8 or 16"),
        ("--bare --size 70000x100", "each side"),
        ("--clim 5:1", "is empty"),
        ("--clim 0:1", "logarithmic"),
        ("--clim 3", "LOW:HIGH"),
        ("--x 5:6", "holds no cell"),
        ("--x m1=0:1", "Unknown axis"),
        ("--levels 1", "--levels must be"),
        ("--size big", "--size takes"),
        ("--dpi 9000", "each side"),
        ("--size 200x200 --dpi 2", "too few for lettering"),
        ("--title $\\foo$", "TeX"),
        ("--bare --dpi 100", "does not apply"),
        ("--bare -o map.pdf", "must end in .png"),
        ("-o map.docx", "must end in"),
    ],
)
def test_a_bad_look_is_named(cli, tmp_path, options, cause):
    cli("fliptime --grid 4 -o map.zarr")
    reply = cli(f"plot {options}")
    assert reply.code == 2
    assert cause in reply.err
    assert [path.name for path in tmp_path.iterdir()] == ["map.zarr"]
