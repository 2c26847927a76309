"""Poincaré sections and bifurcation diagrams."""

from __future__ import annotations

from typing import TYPE_CHECKING

from chaoskit.analyses.regimes.summary import regimes
from chaoskit.analyses.sections import summary
from chaoskit.analyses.sections.options import BifurcationOptions as BifurcationOptions
from chaoskit.analyses.sections.options import (
    GivenBifurcation,
    GivenPoincare,
)
from chaoskit.analyses.sections.options import PoincareOptions as PoincareOptions
from chaoskit.kind import Kind, Map, Series

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.cells.analysis import Analysis
    from chaoskit.drawing.colour.colouring import Colouring
    from chaoskit.drawing.style import Look, Sheet


def _poincare(given: GivenPoincare) -> Analysis:
    from chaoskit.analyses.sections.poincare import Poincare

    return Poincare(given)


def _bifurcation(given: GivenBifurcation) -> Analysis:
    if given.x is not None and given.y is not None:
        from chaoskit.analyses.regimes.chart import RegimeChart

        return RegimeChart(given)
    from chaoskit.analyses.sections.bifurcation import Bifurcation

    return Bifurcation(given)


def _poincare_sheet(ds: xr.Dataset, look: Look) -> Sheet:
    from chaoskit.analyses.sections.poincare_figure import sheet

    return sheet(ds, look)


def _bifurcation_sheet(ds: xr.Dataset, look: Look) -> Sheet:
    from chaoskit.analyses.sections.bifurcation_figure import sheet

    return sheet(ds, look)


def _chart_colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    from chaoskit.analyses.regimes.figure import colourings

    return colourings(ds, look)


POINCARE = Kind(
    _poincare,
    GivenPoincare,
    series=Series(summary.crossings, _poincare_sheet, presence="crossing_time"),
)
BIFURCATION = Kind(
    _bifurcation,
    GivenBifurcation,
    map=Map(regimes, _chart_colourings, outcomes="regime", no_outcome=0, has_motion=True),
    series=Series(summary.crossings, _bifurcation_sheet, presence="crossing_time"),
    has_motion=False,
    cells=("y",),
)
