"""The starts in an xarray Dataset: those of an earlier result, or its variables as columns."""

import logging
import math
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from chaoskit.errors import InputError, warn
from chaoskit.model import System
from chaoskit.numerals import number
from chaoskit.options.shared import MOST_STARTS
from chaoskit.starts.headings import Headings
from chaoskit.starts.tables import Reader, Table
from chaoskit.status import Status
from chaoskit.store.contents import added_dimensions, is_joined, starts_in

if TYPE_CHECKING:
    import xarray as xr

log = logging.getLogger(__name__)

Variables = dict[str, "xr.Variable"]


def from_dataset(system: System, ds: "xr.Dataset") -> Table:
    """The table of starts in a Dataset, which may be a result of chaoskit's."""
    if {"settings", "system"} <= ds.attrs.keys():
        return _from_result(system, ds)
    headings = Headings(system)
    variables = {
        str(name): variable for name, variable in ds.variables.items() if not _is_stacked(ds, name)
    }
    named = {name: variable for name, variable in variables.items() if headings.recognise(name)}
    sizes = _sizes(named or variables)
    columns = [
        (with_unit(name, variable) if name in named else name, _flat(variable, sizes))
        for name, variable in variables.items()
        if sizes.keys() >= set(variable.dims)
    ]
    return Reader(system, "starts").table(columns)


def _from_result(system: System, ds: "xr.Dataset") -> Table:
    """A row for each cell of a result that has a start, with the values that it held fixed."""
    states = ds.attrs["system"]["states"]
    if foreign := [name for name in states if name not in system.states]:
        raise InputError(
            f"The starts are a result of {ds.attrs['system']['name']}, whose {foreign[0]} is no "
            f"state of {system.name}. Give their system as system=."
        )
    varying = _varying(ds)
    fixed = {
        name: number(value, name)
        for name, value in ds.attrs["settings"].get("set", {}).items()
        if name in system.settable and name not in varying
    }
    known = {*varying, *fixed}
    missing = [name for name in states if name not in known]
    stand_ins = _stand_ins(system)
    if missing and known.isdisjoint(stand_ins):
        raise InputError(f"That result holds no start for {missing[0]}.")
    if not missing:
        varying = {name: variable for name, variable in varying.items() if name not in stand_ins}
        fixed = {name: value for name, value in fixed.items() if name not in stand_ins}
    if varying:  # defaults need no column
        fixed = {
            name: value
            for name, value in fixed.items()
            if value != system.defaults.get(name) or (missing and name in states)
        }

    sizes = _sizes(varying)
    if "status" in ds:  # in the order of its cells
        sizes = {dim: sizes[dim] for dim in ds["status"].dims if dim in sizes} | sizes
    columns = {name: _flat(variable, sizes) for name, variable in varying.items()}
    kept = _cells_with_a_start(ds, columns, sizes)
    columns = {name: column[kept] for name, column in columns.items()}
    columns |= {name: np.full(kept.sum(), value) for name, value in fixed.items()}
    # Without its unit, a large angle would be suspected of being in degrees.
    headed = [(f"{n} (rad)" if n in system.angles else n, cells) for n, cells in columns.items()]
    table = Reader(system, "starts").table(headed)
    labels = {
        str(name): _flat(variable, sizes)[kept].astype(np.dtypes.StringDType())
        for name, variable in ds.variables.items()
        if "column" in variable.attrs
        and variable.dtype.kind != "f"
        and sizes.keys() >= set(variable.dims)
    }
    return replace(table, labels=labels, inherited=frozenset(fixed))


def _stand_ins(system: System) -> list[str]:
    """The names that may be given in place of a state: the energy and the momenta."""
    return [name for name in ("energy", *system.replaced_by_momenta) if name not in system.defaults]


def _varying(ds: "xr.Dataset") -> Variables:
    """The arrays that tell a result's cells apart. One instant of a motion counts as a start."""
    about = ds.attrs["system"]
    arrays = {name: array.variable for name, array in starts_in(ds).items()}
    names = {*about["states"], *about["parameters"]}
    arrays |= {str(n): ds[n].variable for n in ds.coords if n in names and n not in arrays}

    cells = set(ds["status"].dims if "status" in ds else ())
    instant = {name: ds[name].variable for name in about["states"] if name in ds.data_vars}
    is_one_instant = all(cells >= set(variable.dims) for variable in instant.values())
    if len(instant) == len(about["states"]) and is_one_instant:
        arrays |= instant

    for dim in added_dimensions(ds, "status"):
        if dim not in names and not _is_stacked(ds, dim):
            raise InputError(
                f"The starts are results that were joined along {dim}, and only the first one's "
                "settings are known. Name that dimension after the parameter that differs, as in "
                "xr.concat(results, pd.Index(values, name='g')), or select one result."
            )
    if is_joined(ds) and not added_dimensions(ds, "status"):
        if not cells <= {dim for variable in arrays.values() for dim in variable.dims}:
            raise InputError(
                "The starts are results that were joined, and only the first one's start is known. "
                "Select an instant of their motion, as with ds.isel(time=0)."
            )
        warn("The starts are results that were joined. All take the first one's fixed values.")
    return arrays


def _cells_with_a_start(
    ds: "xr.Dataset", columns: Mapping[str, Any], sizes: Mapping[Hashable, int]
) -> np.ndarray:
    """A mask without the cells that `where` has hidden, or whose energy was out of reach."""
    kept = np.ones(math.prod(sizes.values()), dtype=bool)
    if "status" in ds:
        status = ds["status"].variable
        exists = status.notnull() & (status != Status.NO_SUCH_START)
        kept &= _flat(exists.any([dim for dim in status.dims if dim not in sizes]), sizes)
    for column in columns.values():
        kept &= np.isfinite(column)
    if not kept.all():
        log.info(f"{np.sum(~kept):,} of that result's cells have no start, and are left out.")
    return kept


def _sizes(variables: Variables) -> dict[Hashable, int]:
    """The sizes of the grid that the variables span, ordered as in the one with most dimensions."""
    widest_first = sorted(variables.values(), key=lambda variable: -variable.ndim)
    sizes = {dim: size for variable in widest_first for dim, size in variable.sizes.items()}
    count = math.prod(sizes.values())
    if count > MOST_STARTS:
        raise InputError(f"The Dataset spans {count:,} starts, and {MOST_STARTS:,} is the most.")
    return sizes


def _flat(variable: "xr.Variable", sizes: Mapping[Hashable, int]) -> np.ndarray:
    return np.ravel(variable.to_base_variable().set_dims(dict(sizes)).to_numpy())


def _is_stacked(ds: "xr.Dataset", name: Hashable) -> bool:
    """Whether a coordinate only repeats others, as the index that `stack` makes does."""
    return name in ds.dims and name in ds.indexes and ds.indexes[name].nlevels > 1


def with_unit(name: str, variable: "xr.Variable") -> str:
    """A variable's heading, as a table would have it."""
    unit = str(variable.attrs.get("units", "1"))
    return name if unit in ("", "1") else f"{name} ({unit})"
