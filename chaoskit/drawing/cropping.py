"""Cuts a map down to a range along each axis, before any of it is read."""

import numpy as np
import xarray as xr

from chaoskit.errors import InputError, one_of
from chaoskit.numerals import number, spell
from chaoskit.options.shared import AxisLike
from chaoskit.starts.axes import Sweep


def crop(ds: xr.Dataset, x: AxisLike | None, y: AxisLike | None) -> xr.Dataset:
    """The part of a map whose cells' centres lie in the ranges `x` and `y`.

    Each range is `NAME=LOW:HIGH`, where the name may be left out.
    """
    for slot, (option, spec) in enumerate([("--x", x), ("--y", y)]):
        if spec is None:
            continue
        axes = [str(dim) for dim in reversed(ds["status"].dims) if "spacing" in ds[dim].attrs]
        if slot >= len(axes):
            raise InputError(f"{option} crops a map, and this result has no such axis.")
        if isinstance(spec, str):
            spec = spec if "=" in spec else f"{axes[slot]}={spec}"
        elif len(spec) == 2 and np.ndim(spec[1]) == 0:
            spec = (axes[slot], *spec)
        sweep = Sweep.parse(spec, option)
        if sweep.spacing != "linear":
            raise InputError(f"To crop, {option} takes LOW:HIGH or NAME=LOW:HIGH.")
        name = one_of(axes, sweep.name, "axis")
        low, high = (number(v, option) for v in sweep.given)
        centres = ds[name].to_numpy()
        inside = np.flatnonzero((low <= centres) & (centres <= high))
        if not len(inside):
            raise InputError(
                f"{option} {spell(low)}:{spell(high)} holds no cell: those of {name} lie from "
                f"{centres.min():.6g} to {centres.max():.6g}."
            )
        ds = ds.isel({name: slice(inside[0], inside[-1] + 1)})
    return ds
