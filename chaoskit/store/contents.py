"""What a result's Dataset holds. A user's variable may have any name, so attributes must tell."""

import math
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from chaoskit.errors import InputError
from chaoskit.kind import Map
from chaoskit.kinds import form_of
from chaoskit.store.vetting import check_run

if TYPE_CHECKING:
    import xarray as xr

Labelled = TypeVar("Labelled", "xr.Dataset", "xr.DataArray")

_NUMBERED = {"attractors", "solutions"}  # lists in a summary, to which cells refer by number


def check_is_result(ds: "xr.Dataset", only_drawn: bool = False) -> None:
    """Raises unless `ds` is a chaoskit result.

    Unless it is `only_drawn`, its settings must hold for every cell, to compute it again.
    """
    if "settings" not in getattr(ds, "attrs", ()) or "status" not in getattr(ds, "data_vars", ()):
        raise InputError(
            "Only a chaoskit result can be plotted: a Dataset with its attributes and its status, "
            "as from chaoskit.open."
        )
    check_run(ds.attrs, "This result")
    if not ds["status"].size:
        raise InputError("There is nothing to plot: the selection is empty.")
    check_is_one_result(ds)
    if is_joined(ds) and not only_drawn:
        raise InputError(
            "This Dataset joins results, and only the first one's settings are known, so its "
            "motion cannot be computed again. Pass one result at a time."
        )


def is_joined(ds: "xr.Dataset") -> bool:
    """Whether `ds` joins several results, and so has more cells than its store had."""
    stored = ds.attrs.get("arrays", {}).get("status")
    return bool(stored) and "status" in ds and ds["status"].size > math.prod(stored["shape"])


def check_is_one_result(ds: "xr.Dataset") -> None:
    """Raises if `ds` joins several results, unless they continue each other along an axis."""
    stored = ds.attrs.get("arrays", {})
    advice = "Pass one result at a time"
    for name in ("status", *stored):
        for dim in added_dimensions(ds, name):
            raise InputError(
                f"This Dataset joins results along {dim}, which their {name} did not have, and "
                f"its attributes describe only the first. {advice}, as with ds.isel({dim}=0)."
            )
    if is_joined(ds) and not _NUMBERED.isdisjoint(ds.attrs):
        raise InputError(f"This Dataset joins results that each number their outcomes. {advice}.")
    for dim in map(str, ds["status"].dims):
        if ds[dim].attrs.get("spacing", "list") != "list":
            _check_is_one_range(ds[dim], is_joined(ds))
    for dim in sorted(set(stored).intersection(ds.sizes, ds.indexes) - {"member"}):
        if ds.sizes[dim] > math.prod(stored[dim]["shape"]) and not ds.indexes[dim].is_unique:
            raise InputError(f"This Dataset joins results that repeat values of {dim}. {advice}.")


def _check_is_one_range(axis: "xr.DataArray", is_of_several: bool) -> None:
    """A map's cells are drawn side by side, and all of one size."""
    steps = np.diff(on_scale(axis))
    if (steps > 0).any() and (steps < 0).any():
        raise InputError(
            f"This Dataset joins results whose {axis.name} is out of order. If their ranges do "
            f"not overlap, use ds.sortby('{axis.name}')."
        )
    if is_of_several and not is_list(axis) and not np.allclose(steps, steps[0], rtol=0.01, atol=0):
        raise InputError(
            f"This Dataset joins results whose cells differ in size along {axis.name}."
        )


def added_dimensions(ds: "xr.Dataset", name: str) -> list[str]:
    """The dimensions that the array `name` has gained since it was stored, as by `xr.concat`."""
    stored = ds.attrs.get("arrays", {})
    if name not in stored or name not in ds.variables:
        return []
    dims = list(map(str, ds[name].dims))
    if name == "status" and ("member" in ds.coords or isinstance(form_of(ds.attrs), Map)):
        return [
            dim for dim in dims if dim not in {"member", *stored} and "spacing" not in ds[dim].attrs
        ]
    return dims[: max(0, len(dims) - len(stored[name]["shape"]))]


def source_of(ds: "xr.Dataset") -> str | None:
    """The path or URL that `ds` was opened from. Its attributes are not trusted for this."""
    return ds.encoding.get("source")


def holds(ds: "xr.Dataset", name: str) -> bool:
    """Whether `ds` has chaoskit's array or dimension `name`, and not a user's of that name."""
    if name not in ds.variables:
        return name in ds.dims
    is_state = name in ds.attrs.get("system", {}).get("states", ())
    return not (_is_start(ds[name]) or (is_state and ds[name].attrs.get("long_name") == name))


def has_members(ds: "xr.Dataset") -> bool:
    """Whether the starts of `ds` are a list, and lie on no grid."""
    return "member" in ds.dims and holds(ds, "member")


def as_members(ds: "xr.Dataset", most: int) -> "xr.Dataset":
    """`ds` thinned to about `most` members, in one list even if a value is swept."""
    *swept, _ = ds["status"].dims
    stride = math.ceil(ds["status"].size / most)
    ds = ds.isel(member=slice(None, None, stride))
    if not swept:
        return ds
    values, members = np.indices(ds["status"].shape).reshape(2, -1)
    return ds.isel({swept[0]: ("member", values), "member": ("member", members)})


def thinned(data: Labelled, most: Mapping[Hashable, float]) -> Labelled:
    """Evenly spaced entries of `data`, no more than `most` along each dimension that it names."""
    strides = {dim: math.ceil(data.sizes[dim] / count) for dim, count in most.items()}
    return data.isel({dim: slice(None, None, stride) for dim, stride in strides.items()})


def starts_in(ds: "xr.Dataset") -> dict[str, "xr.DataArray"]:
    """The start values and parameters that are stored as arrays, since they vary."""
    system = ds.attrs["system"]
    found = {}
    momenta = (f"p{i}" for i in range(1, len(system["velocities"]) + 1))
    for name in dict.fromkeys((*system["states"], *system["parameters"], "energy", *momenta)):
        renamed = f"start_{name}"
        if name in ds and _is_start(ds[name]):
            found[name] = ds[name]
        elif renamed in ds and _is_start_of(ds[renamed], name):
            found[name] = ds[renamed]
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


def is_log_range(coordinate: "xr.DataArray") -> bool:
    """Whether a swept variable's cells are spaced evenly in its logarithm."""
    return coordinate.attrs.get("spacing") == "log" and not is_list(coordinate)


def on_scale(coordinate: "xr.DataArray") -> NDArray[np.float64]:
    """A coordinate's values, or their logarithms if its spacing is logarithmic."""
    centres = coordinate.to_numpy().astype(float)
    return np.log(centres) if coordinate.attrs.get("spacing") == "log" else centres
