"""What a page is told about setting one start in motion."""

import pytest
from helpers import flow, warnings_allowed

import chaoskit
from chaoskit.engine.wasm.module import Module
from chaoskit.web.computing import Computing
from chaoskit.web.motion import described

pytestmark = [warnings_allowed, pytest.mark.slow]

SADDLE = flow({"x": 1, "y": 1}, x="x", y="-y")


@pytest.mark.parametrize(
    "options",
    [
        {"system": "henon", "t_max": 50},
        {"system": "henon-heiles", "t_max": 30},
        {"system": SADDLE, "t_max": 12},
        {"system": SADDLE, "t_max": 60},
    ],
)
def test_the_twin_starts_near_by_even_where_cells_escape(options):
    ds = chaoskit.sweep(x="x=-2:2", y="y=-2:2", grid=8, **options)
    module = Module()
    offset = described(ds, Computing(ds, module), module)["offset"]
    assert 1e-5 <= offset <= 4e-3
