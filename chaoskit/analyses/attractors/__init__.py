"""Finds attractors, and maps their basins.

`basins` is the map. `slices` cuts it along any swept parameter, and `finder` runs a `search` in
each slice. `flow` follows states until a known attractor claims them, and the search examines those
that none claims: `orbits` tells a rest state or a cycle, and `ensembles` a chaotic or quasiperiodic
set. `catalogue` numbers what is found. `symmetry` first takes out any common turn of the phases,
and `rotation` puts it back.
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
