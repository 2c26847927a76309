"""Finds attractors, and maps their basins.

`symmetry` takes out any common turn of the phases, and `rotation` puts it back. `survey` gives the
system's own units. `flow` follows states until a known attractor claims them. `search` examines
those that none claims, `catalogue` numbers what it finds, and `basins` is the map.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from chaoskit.analyses.attractors import summary
from chaoskit.analyses.attractors.options import AttractorsOptions as AttractorsOptions
from chaoskit.analyses.attractors.options import GivenAttractors
from chaoskit.kind import Kind, Map

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.cells.analysis import Analysis
    from chaoskit.drawing.colour.colouring import Colouring
    from chaoskit.drawing.style import Look
    from chaoskit.status import Status


def _plan(given: GivenAttractors) -> Analysis:
    from chaoskit.analyses.attractors.basins import Basins

    return Basins(given)


def _colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    from chaoskit.analyses.attractors.figure import colourings

    return colourings(ds, look)


def _halt() -> Status:
    from chaoskit.status import Status

    return Status.ESCAPED


ATTRACTORS = Kind(
    _plan,
    GivenAttractors,
    map=Map(
        summary.attractors,
        _colourings,
        outcomes="attractor",
        is_open_at_horizon=True,
        times="settle_time",
        halts_at=_halt,
    ),
)
