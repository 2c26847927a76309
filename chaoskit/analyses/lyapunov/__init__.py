"""Lyapunov exponents, and the other indicators of chaos that tangent vectors give."""

from __future__ import annotations

from typing import TYPE_CHECKING

from chaoskit.analyses.lyapunov import summary
from chaoskit.analyses.lyapunov.options import GivenLyapunov
from chaoskit.analyses.lyapunov.options import LyapunovOptions as LyapunovOptions
from chaoskit.kind import Kind, Map, Series

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.cells.analysis import Analysis
    from chaoskit.drawing.colour.colouring import Colouring
    from chaoskit.drawing.style import Look, Sheet


def _plan(given: GivenLyapunov) -> Analysis:
    from chaoskit.analyses.lyapunov.lyapunov_map import plan

    return plan(given)


def _colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    from chaoskit.analyses.lyapunov.figure import colourings

    return colourings(ds, look)


def _sheet(ds: xr.Dataset, look: Look) -> Sheet:
    from chaoskit.analyses.lyapunov.figure import sheet

    return sheet(ds, look)


LYAPUNOV = Kind(
    _plan,
    GivenLyapunov,
    map=Map(summary.lyapunov_map, _colourings, outcomes="verdict", no_outcome=0),
    series=Series(summary.spectrum, _sheet, columns=("index", "other", "state")),
)
