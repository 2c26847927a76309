"""A system's parameters, from a measured record.

`reading` gives the record, and `segments` cuts it up. `shooting` is the cost of a guess, which
`flow` solves and `descent` lowers. `annealing` leads that from a rough guess to the fit, whose
errors come from `uncertainty`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from chaoskit.analyses.fit import summary
from chaoskit.analyses.fit.options import GivenFit
from chaoskit.kind import Kind, Series

if TYPE_CHECKING:
    import xarray as xr

    from chaoskit.cells.analysis import Analysis
    from chaoskit.drawing.style import Look, Sheet
    from chaoskit.starts.starts import Values


def _plan(given: GivenFit) -> Analysis:
    from chaoskit.analyses.fit.fit import Fit

    return Fit(given)


def _sheet(ds: xr.Dataset, look: Look) -> Sheet:
    from chaoskit.analyses.fit.figure import sheet

    return sheet(ds, look)


def _starts(ds: xr.Dataset, _: Mapping[str, float]) -> Values:
    """The fitted parameters, and the fitted state and the time at the record's first row."""
    values = dict(ds.attrs["settings"]["set"])
    values |= {name: found["value"] for name, found in ds.attrs["parameters"].items()}
    values |= {name: float(ds[name][0]) for name in ds.attrs["system"]["states"]}
    return values | {"t": values.get("t", 0.0) + float(ds.time[0])}


FIT = Kind(
    _plan,
    GivenFit,
    series=Series(summary.fit, _sheet, columns=("origin",)),
    starts=_starts,
    scene="forecast",
)
