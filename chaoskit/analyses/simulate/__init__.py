"""Trajectories, sampled through time."""

from __future__ import annotations

from typing import TYPE_CHECKING

from chaoskit.analyses.simulate import summary
from chaoskit.analyses.simulate.options import GivenSimulate
from chaoskit.analyses.simulate.options import SimulateOptions as SimulateOptions
from chaoskit.kind import Kind, Series

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.cells.analysis import Analysis
    from chaoskit.drawing.style import Look, Sheet


def _plan(given: GivenSimulate) -> Analysis:
    from chaoskit.analyses.simulate.simulate import Simulation

    return Simulation(given)


def _sheet(ds: xr.Dataset, look: Look) -> Sheet:
    from chaoskit.analyses.simulate.figure import sheet

    return sheet(ds, look)


SIMULATE = Kind(
    _plan,
    GivenSimulate,
    series=Series(
        summary.simulate, _sheet, columns=("joint",), presence="strike_time", samples_motion=True
    ),
)
