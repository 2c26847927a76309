"""Measures of the boundary between a map's outcomes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from chaoskit.analyses.fractal import summary
from chaoskit.kind import Kind, Series
from chaoskit.options.given import GivenMap

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.drawing.style import Look, Sheet


def _sheet(ds: xr.Dataset, look: Look) -> Sheet:
    from chaoskit.analyses.fractal.figure import sheet

    return sheet(ds, look)


FRACTAL = Kind(None, GivenMap, series=Series(summary.fractal, _sheet), has_motion=False)
