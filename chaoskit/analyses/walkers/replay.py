"""Where the walker of a result starts."""

from collections.abc import Mapping

import xarray as xr

from chaoskit.analyses.walkers.starts import just_after_a_strike
from chaoskit.replay.subject import first_start, varied_in
from chaoskit.starts.starts import Values
from chaoskit.status import Status


def after_a_strike(ds: xr.Dataset, place: Mapping[str, float]) -> Values:
    varied = varied_in(ds, place)
    return just_after_a_strike(first_start(ds, varied)).values() | varied


def on_the_gait(ds: xr.Dataset, place: Mapping[str, float]) -> Values:
    """Of a sweep, the first that was found."""
    found = ds.status == Status.EVENT
    ds = ds.isel({dim: int(found.argmax(...)[dim]) for dim in found.dims})
    point = zip(ds.attrs["system"]["states"], ds.fixed_point.to_numpy(), strict=True)
    varied = varied_in(ds, place) | dict(point)
    return first_start(ds, varied).values() | varied
