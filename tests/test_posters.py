"""A very large figure shows what a small one does, in little memory."""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers import python, warnings_allowed
from PIL import Image

import chaoskit

RESULTS = {
    "map": lambda: chaoskit.fliptime(grid=(12, 9), x="theta1=1:3", y="theta2=0.5:3"),
    "line": lambda: chaoskit.fliptime(grid=12, x="theta1=1:3", set={"theta2": 2}),
    "density": lambda: chaoskit.bifurcation(system="driven", x="drive=1:1.5", grid=9, t_max=90),
}


@warnings_allowed
@pytest.mark.parametrize("name", RESULTS)
def test_a_poster_has_the_pixels_that_matplotlib_would_draw(monkeypatch, name):
    ds = RESULTS[name]()
    chaoskit.plot(ds, size=(1800, 1800), out="usual.png")
    monkeypatch.setattr("chaoskit.figures.core.pictures._POSTER", 0)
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
