"""How well each method conserves energy."""

from __future__ import annotations

from typing import TYPE_CHECKING

from chaoskit.analyses.energy import summary
from chaoskit.analyses.energy.options import EnergyOptions as EnergyOptions
from chaoskit.analyses.energy.options import GivenEnergy
from chaoskit.kind import Kind, Map, Series

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.cells.analysis import Analysis
    from chaoskit.drawing.colour.colouring import Colouring
    from chaoskit.drawing.style import Look, Sheet


def _plan(given: GivenEnergy) -> Analysis:
    from chaoskit.analyses.energy.drift import plan

    return plan(given)


def _colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    from chaoskit.analyses.energy.figure import colourings

    return colourings(ds, look)


def _sheet(ds: xr.Dataset, look: Look) -> Sheet:
    from chaoskit.analyses.energy.figure import sheet

    return sheet(ds, look)


ENERGY = Kind(
    _plan,
    GivenEnergy,
    map=Map(summary.energy_map, _colourings),
    series=Series(summary.energy_table, _sheet, samples_motion=True),
    scene="energy",
)
