"""Maps of whatever a trajectory does: users' own formulas, and their own ways to stop."""

from __future__ import annotations

from typing import TYPE_CHECKING

from chaoskit.analyses.sweep import summary
from chaoskit.analyses.sweep.options import GivenSweep
from chaoskit.analyses.sweep.options import SweepOptions as SweepOptions
from chaoskit.kind import Kind, Map

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.cells.analysis import Analysis
    from chaoskit.drawing.colour.colouring import Colouring
    from chaoskit.drawing.style import Look
    from chaoskit.status import Status


def _plan(given: GivenSweep) -> Analysis:
    from chaoskit.analyses.sweep.sweep import Sweep

    return Sweep(given)


def _colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    from chaoskit.analyses.sweep.figure import colourings

    return colourings(ds, look)


def _halt() -> Status:
    from chaoskit.status import Status

    return Status.EVENT


SWEEP = Kind(
    _plan,
    GivenSweep,
    map=Map(summary.sweep, _colourings, outcomes="outcome", times="stop_time", halts_at=_halt),
)
