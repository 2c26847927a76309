"""A page hands a stiff cell to the stiff method, as the engine does."""

import numpy as np
import pytest
from helpers import flow

import chaoskit

pytestmark = pytest.mark.slow


def test_a_stiff_maps_cells_are_right_in_a_page(visit):
    """v follows the logistic curve x, a billionth of a second late."""
    system = flow({"x": 0.1, "v": 0}, x="v*(1 - v)", v="1e9*(x - v)")
    ds = chaoskit.sweep(system=system, x="x=0.1:0.9", y="v=0:1", grid=8, t_max=3, observe="end: v")
    chaoskit.explore(ds, out="page.html")
    cells = visit("page.html", "#sharp=1", is_small=True).cells()
    assert len(cells["x"]) > 600
    assert cells["end"] == pytest.approx(1 / (1 + (1 / cells["x"] - 1) * np.exp(-3)), rel=1e-6)
