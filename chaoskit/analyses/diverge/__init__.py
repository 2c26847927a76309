"""How twins that start a little apart diverge."""

from __future__ import annotations

from typing import TYPE_CHECKING

from chaoskit.analyses.diverge import summary
from chaoskit.analyses.diverge.options import DivergeOptions as DivergeOptions
from chaoskit.analyses.diverge.options import GivenDiverge
from chaoskit.kind import Kind, Map, Series

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.cells.analysis import Analysis
    from chaoskit.drawing.colour.colouring import Colouring
    from chaoskit.drawing.style import Look, Sheet


def _plan(given: GivenDiverge) -> Analysis:
    from chaoskit.analyses.diverge.split_map import plan

    return plan(given)


def _colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    from chaoskit.analyses.diverge.figure import colourings

    return colourings(ds, look)


def _sheet(ds: xr.Dataset, look: Look) -> Sheet:
    from chaoskit.analyses.diverge.figure import sheet

    return sheet(ds, look)


DIVERGE = Kind(
    _plan,
    GivenDiverge,
    map=Map(summary.splits, _colourings, outcomes="status", times="split_time"),
    cells=("y",),
    series=Series(
        summary.diverge, _sheet, columns=("twin", "joint", "quantile"), samples_motion=True
    ),
    scene="twins",
)
