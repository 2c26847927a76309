"""Equilibria of a flow and fixed points of a discrete map: all of them, and their bifurcations."""

from __future__ import annotations

from typing import TYPE_CHECKING

from chaoskit.analyses.equilibria import summary
from chaoskit.analyses.equilibria.options import GivenEquilibria
from chaoskit.kind import Kind, Map, Series

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.cells.analysis import Analysis
    from chaoskit.drawing.colour.colouring import Colouring
    from chaoskit.drawing.style import Look, Sheet


def _plan(given: GivenEquilibria) -> Analysis:
    from chaoskit.analyses.equilibria.equilibria import plan

    return plan(given)


def _colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    from chaoskit.analyses.equilibria.figure import colourings

    return colourings(ds, look)


def _sheet(ds: xr.Dataset, look: Look) -> Sheet:
    from chaoskit.analyses.equilibria.figure import sheet

    return sheet(ds, look)


EQUILIBRIA = Kind(
    _plan,
    GivenEquilibria,
    map=Map(summary.counts, _colourings, outcomes="count"),
    series=Series(summary.equilibria, _sheet, columns=("index",), presence="residual"),
    has_motion=False,
    cells=("y",),
)
