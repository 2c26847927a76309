"""The time until an arm first passes upright."""

from __future__ import annotations

from typing import TYPE_CHECKING

from chaoskit.analyses.fliptime import summary
from chaoskit.analyses.fliptime.options import FlipTimeOptions as FlipTimeOptions
from chaoskit.analyses.fliptime.options import GivenFlipTime
from chaoskit.kind import Kind, Map

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.cells.analysis import Analysis
    from chaoskit.drawing.colour.colouring import Colouring
    from chaoskit.drawing.style import Look


def _plan(given: GivenFlipTime) -> Analysis:
    from chaoskit.analyses.fliptime.flip_map import FlipTime

    return FlipTime(given)


def _colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    from chaoskit.analyses.fliptime.figure import colourings

    return colourings(ds, look)


FLIPTIME = Kind(
    _plan,
    GivenFlipTime,
    map=Map(summary.fliptime, _colourings, outcomes="flip_arm", times="flip_time", scene="map"),
)
