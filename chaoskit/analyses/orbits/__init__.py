"""Periodic orbits of any flow or map: finding them, their stability, and following them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from chaoskit.analyses.orbits import summary
from chaoskit.analyses.orbits.options import GivenOrbit
from chaoskit.analyses.orbits.options import OrbitOptions as OrbitOptions
from chaoskit.kind import Kind, Series

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.cells.analysis import Analysis
    from chaoskit.drawing.style import Look, Sheet
    from chaoskit.starts.starts import Values


def _plan(given: GivenOrbit) -> Analysis:
    from chaoskit.analyses.orbits.orbit import Orbit

    return Orbit(given)


def _sheet(ds: xr.Dataset, look: Look) -> Sheet:
    from chaoskit.analyses.orbits.figure import sheet

    return sheet(ds, look)


def _starts(ds: xr.Dataset, place: Mapping[str, float]) -> Values:
    from chaoskit.analyses.orbits.replay import on_the_orbit

    return on_the_orbit(ds, place)


ORBIT = Kind(
    _plan,
    GivenOrbit,
    series=Series(summary.orbit, _sheet, columns=("index", "manifold", "coordinate")),
    starts=_starts,
)
