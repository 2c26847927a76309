"""Passive walkers: their periodic gaits, and the basins of those."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from chaoskit.analyses.walkers import summary
from chaoskit.analyses.walkers.options import BasinOptions as BasinOptions
from chaoskit.analyses.walkers.options import GaitOptions as GaitOptions
from chaoskit.analyses.walkers.options import GivenBasin, GivenGait
from chaoskit.kind import Kind, Map, Series

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.cells.analysis import Analysis
    from chaoskit.drawing.colour.colouring import Colouring
    from chaoskit.drawing.style import Look, Sheet
    from chaoskit.starts.starts import Values


def _gait(given: GivenGait) -> Analysis:
    from chaoskit.analyses.walkers.gait import Gait

    return Gait(given)


def _basin(given: GivenBasin) -> Analysis:
    from chaoskit.analyses.walkers.basin import plan

    return plan(given)


def _colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    from chaoskit.analyses.walkers.figure import colourings

    return colourings(ds, look)


def _sheet(ds: xr.Dataset, look: Look) -> Sheet:
    from chaoskit.analyses.walkers.figure import sheet

    return sheet(ds, look)


def _on_the_gait(ds: xr.Dataset, place: Mapping[str, float]) -> Values:
    from chaoskit.analyses.walkers.replay import on_the_gait

    return on_the_gait(ds, place)


def _after_a_strike(ds: xr.Dataset, place: Mapping[str, float]) -> Values:
    from chaoskit.analyses.walkers.replay import after_a_strike

    return after_a_strike(ds, place)


GAIT = Kind(
    _gait,
    GivenGait,
    series=Series(summary.gait, _sheet, columns=("index", "state", "by_state", "step")),
    starts=_on_the_gait,
)
BASIN = Kind(
    _basin,
    GivenBasin,
    map=Map(summary.basin, _colourings, outcomes="status"),
    starts=_after_a_strike,
)
