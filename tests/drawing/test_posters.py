"""A very large figure shows what a small one does, in little memory."""

import re
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import python, warnings_allowed
from PIL import Image

import chaoskit
from chaoskit import drawing

RESULTS = {
    "map": lambda: chaoskit.fliptime(grid=(12, 9), x="theta1=1:3", y="theta2=0.5:3"),
    "line": lambda: chaoskit.fliptime(grid=12, x="theta1=1:3", set={"theta2": 2}),
    "density": lambda: chaoskit.bifurcation(system="driven", x="drive=1:1.5", grid=9, t_max=90),
}


@pytest.mark.slow
@warnings_allowed
@pytest.mark.parametrize("name", RESULTS)
def test_a_poster_has_the_pixels_that_matplotlib_would_draw(monkeypatch, name):
    ds = RESULTS[name]()
    chaoskit.plot(ds, size=(1800, 1800), out="usual.png")
    monkeypatch.setattr("chaoskit.drawing.pictures._POSTER", 0)
    assert not chaoskit.plot(ds, size=(1800, 1800), out="poster.png").axes[0].images
    usual, poster = (np.asarray(Image.open(f"{x}.png"), dtype=int) for x in ("usual", "poster"))
    assert np.mean(np.abs(usual - poster).max(axis=2) > 40) < 0.01  # a pixel at cells' edges


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads the peak from /proc")
@pytest.mark.parametrize(
    "call",
    [
        "plot(ds, size=(7000, 7000), out='a.jpg')",
        "plot(ds, size='7x7in', dpi=1000, out='a.pdf')",
        "plot(poincare(t_max=200), size=(7000, 7000), out='a.pdf')",
        "animate(ds, 'a.png', scene='brass', size=(7000, 7000), t_max=1)",
    ],
)
def test_7000_pixels_a_side_take_under_a_gigabyte(call):
    code = f"from chaoskit import *; ds = fliptime(grid=16); {call}"
    run = python("-c", f"{code}; import os; os.system(f'cat /proc/{{os.getpid()}}/status')")
    assert 1024 * int(re.search(r"VmHWM:\s*(\d+) kB", run.stdout)[1]) < 1e9


def in_light(srgb):
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def bare(ds, name, **look):
    chaoskit.plot(ds, bare=True, out=name, **look)
    return tifffile.imread(name) if name.endswith("tif") else np.asarray(Image.open(name))


@pytest.fixture(scope="module")
def ramp():
    """Flip times that rise smoothly from left to right."""
    ds = chaoskit.fliptime(x="theta1=2.9:3", y="theta2=2.9:3", grid=(2000, 2), t_max=2)
    return ds.assign(flip_time=ds.flip_time.copy(data=np.tile(np.linspace(1, 2, 2000), (2, 1))))


@pytest.mark.slow
@pytest.mark.parametrize("size", [(4, 3), (5, 7), (12, 9), (30, 4), (1, 1), (60, 45)])
@pytest.mark.parametrize("cells", [512, 2])
def test_a_pixel_is_the_mean_light_of_the_area_that_it_covers(monkeypatch, size, cells):
    ds = RESULTS["map"]()
    whole = in_light(bare(ds, "cells.tif", bits=16) / 65535)
    fine = np.repeat(np.repeat(whole, size[1], axis=0), size[0], axis=1)
    truth = fine.reshape(size[1], 9, size[0], 12, 3).mean(axis=(1, 3))
    monkeypatch.setattr("chaoskit.drawing.resampling._CELLS", cells)
    assert in_light(bare(ds, "a.tif", size=size, bits=16) / 65535) == pytest.approx(truth, abs=1e-4)
    if size != (12, 9):  # there each cell is an entry of the colour map, as test_figures.py holds
        assert in_light(bare(ds, "a.png", size=size) / 255) == pytest.approx(truth, abs=5e-3)


@pytest.mark.parametrize("cmap", ["plasma", "ember", "navy,gold"])
def test_sixteen_bits_have_no_bands_in_either_format(ramp, cmap):
    look = {"cmap": cmap, "clim": (1, 2), "bits": 16}
    row = bare(ramp, "a.tif", **look)[0]
    assert row.dtype == np.uint16
    assert len(np.unique(row, axis=0)) == 2000
    assert np.abs(row / 257 - bare(ramp, "b.png", cmap=cmap, clim=(1, 2))[0]).max() < 4
    assert np.array_equal(bare(ramp, "a.png", **look)[0], row >> 8)  # all that Pillow reads of it
    png = Path("a.png").read_bytes()
    packed = b"".join(part[:-8] for part in png.split(b"IDAT")[1:])
    assert (
        zlib.decompressobj().decompress(packed)[1 : 1 + row.nbytes] == row.astype(">u2").tobytes()
    )


def test_a_length_sets_the_pixels_and_is_kept_for_the_printer(ramp):
    for name in ("a.png", "a.tif"):
        chaoskit.plot(ramp, bare=True, out=name, size="2x1in", dpi=300)
        with Image.open(name) as image:
            assert image.size == (600, 300)
            assert list(map(float, image.info["dpi"])) == pytest.approx([300, 300], abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_memory_does_not_grow_with_the_rows(name):
    ds, peaks = RESULTS["map"](), []
    for rows in (800, 3200):  # three bands are alive at a time
        tracemalloc.start()
        drawing.save(ds, drawing.Look(bare=True, size=(5000, rows, "px"), bits=16), name)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0] < 5000 * 2400 * 6
