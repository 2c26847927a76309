"""Inverse kinematics, and maps of where its methods converge."""

from __future__ import annotations

from typing import TYPE_CHECKING

from chaoskit.analyses.ik import summary
from chaoskit.analyses.ik.options import GivenIk
from chaoskit.analyses.ik.options import IkOptions as IkOptions
from chaoskit.kind import Kind, Map, Series

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.cells.analysis import Analysis
    from chaoskit.drawing.colour.colouring import Colouring
    from chaoskit.drawing.style import Look, Sheet


def _plan(given: GivenIk) -> Analysis:
    from chaoskit.analyses.ik.solve import plan

    return plan(given)


def _colourings(ds: xr.Dataset, look: Look) -> dict[str, Colouring]:
    from chaoskit.analyses.ik.figure import colourings

    return colourings(ds, look)


def _sheet(ds: xr.Dataset, look: Look) -> Sheet:
    from chaoskit.analyses.ik.figure import sheet

    return sheet(ds, look)


IK = Kind(
    _plan,
    GivenIk,
    map=Map(summary.solutions, _colourings, outcomes="solution"),
    series=Series(
        summary.poses,
        _sheet,
        columns=("joint", "link", "axis", "elbow"),
        presence="residual_history",
    ),
    has_motion=False,
)
