"""What a result's Dataset holds. A user's variable may have any name, so attributes must tell."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from chaoskit.errors import InputError

if TYPE_CHECKING:
    import xarray as xr


def check_is_result(ds: "xr.Dataset") -> None:
    if "settings" not in getattr(ds, "attrs", ()) or "status" not in getattr(ds, "data_vars", ()):
        raise InputError(
            "Only a chaoskit result can be plotted: a Dataset with its attributes and its status, "
            "as from chaoskit.open."
        )
    if not ds["status"].size:
        raise InputError("There is nothing to plot: the selection is empty.")


def holds(ds: "xr.Dataset", name: str) -> bool:
    """Whether it has chaoskit's own array or dimension `name`, and not a user's of that name."""
    if name not in ds.variables:
        return name in ds.dims
    is_state = name in ds.attrs.get("system", {}).get("states", ())
    return not (_is_start(ds[name]) or (is_state and ds[name].attrs.get("long_name") == name))


def has_members(ds: "xr.Dataset") -> bool:
    """Whether its starts are a list, and lie on no grid."""
    return "member" in ds.dims and holds(ds, "member")


def as_members(ds: "xr.Dataset", most: int) -> "xr.Dataset":
    """At most so many of its members, in one list, even if there is a list for each swept value."""
    (*swept, _), stride = ds["status"].dims, -(-ds["status"].size // most)
    ds = ds.isel(member=slice(None, None, stride))
    if not swept:
        return ds
    values, members = np.indices(ds["status"].shape).reshape(2, -1)
    return ds.isel({swept[0]: ("member", values), "member": ("member", members)})


def starts_in(ds: "xr.Dataset") -> dict[str, "xr.DataArray"]:
    """The start values and parameters that are stored as arrays, since they vary."""
    system, found = ds.attrs["system"], {}
    momenta = (f"p{i}" for i in range(1, len(system["velocities"]) + 1))
    for name in dict.fromkeys((*system["states"], *system["parameters"], "energy", *momenta)):
        if name in ds and _is_start(ds[name]):
            found[name] = ds[name]
        elif (own := ds.get(f"start_{name}")) is not None and _is_start_of(own, name):
            found[name] = own
    return found


def _is_start(array: "xr.DataArray") -> bool:
    is_given = "spacing" in array.attrs or "column" in array.attrs
    return is_given or array.attrs.get("long_name") == f"{array.name} at the start"


def _is_start_of(array: "xr.DataArray", name: str) -> bool:
    return array.attrs.get("long_name") in (name, f"{name} at the start")


def is_list(coordinate: "xr.DataArray") -> bool:
    """Whether a swept variable's values are separate ones, rather than the cells of a range."""
    if coordinate.attrs.get("spacing") == "list" or coordinate.size == 1:
        return True
    steps = np.diff(on_scale(coordinate))
    return not np.allclose(steps, steps.mean(), rtol=0.4, atol=0)


def on_scale(coordinate: "xr.DataArray") -> NDArray[np.float64]:
    centres = coordinate.to_numpy().astype(float)
    return np.log(centres) if coordinate.attrs.get("spacing") == "log" else centres
