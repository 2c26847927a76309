"""Measures of the boundary between a map's outcomes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from chaoskit.analyses.fractal import summary
from chaoskit.kind import Kind, Map as Map, Series
from chaoskit.options.declaration import Given as Given

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.cells.base import Analysis as Analysis
    from chaoskit.drawing.colour.colouring import Colouring as Colouring
    from chaoskit.drawing.style import Look, Sheet
    from chaoskit.starts.starts import Values as Values


def _sheet(ds: xr.Dataset, look: Look) -> Sheet:
    from chaoskit.analyses.fractal.figure import sheet

    return sheet(ds, look)


FRACTAL = Kind(None, series=Series(summary.fractal, _sheet), has_motion=False)
