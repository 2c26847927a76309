"""What arrays a result has."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.errors import InputError
from chaoskit.status import Status

Floats = NDArray[np.float64]
Arrays = dict[str, NDArray[Any]]

_CHUNK_VALUES = 2**19


@dataclass(frozen=True)
class Variable:
    """The description of one array: its dimensions, meaning, units and type."""

    dims: tuple[str, ...]
    long_name: str
    units: str = "1"
    dtype: str = "float64"
    flags: Mapping[int, str] = field(default_factory=dict)
    """The meaning of each code, for an array of codes."""
    notes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def fill(self) -> float | str:
        """What a cell reads as until it is written."""
        if self.dtype == "str":
            return ""
        return math.nan if np.dtype(self.dtype).kind == "f" else 0

    def blank(self, *shape: int) -> NDArray[Any]:
        """An array of this shape that holds only the fill value."""
        return np.full(shape, self.fill, self.dtype)

    @property
    def attributes(self) -> dict[str, Any]:
        attributes = {"long_name": self.long_name, "units": self.units, **self.notes}
        if self.flags:
            attributes["flag_values"] = list(self.flags)
            attributes["flag_meanings"] = " ".join(self.flags.values())
        return attributes


def combined(*parts: Mapping[str, Variable], dims: Collection[str] = ()) -> dict[str, Variable]:
    """Joins the parts of a result's variables. Raises if a user's name collides with another.

    `dims` are dimensions that have no array of their own.
    """
    variables: dict[str, Variable] = {}
    for name, variable in (item for part in parts for item in part.items()):
        if name in variables or name in dims:
            raise InputError(
                f"The name {name} is one that a store needs for itself in this result: rename it "
                "in the system or the starts."
            )
        variables[name] = variable
    return variables


def status_variable(dims: tuple[str, ...], **wording: str) -> Variable:
    """The variable `status`. `wording` renames some codes, as in `EVENT="flipped"`."""
    flags = {}
    for status in Status:
        if status is Status.ESCAPED and status.name not in wording:
            continue
        prefix = "failed_" if status.is_failure else ""
        flags[status.value] = wording.get(status.name) or prefix + status.name.lower()
    return Variable(dims, "how the trajectory ended", dtype="u1", flags=flags)


def counter(name: str, long_name: str | None = None) -> dict[str, Variable]:
    """A dimension that is labelled by whole numbers."""
    return {name: Variable((name,), long_name or name, dtype="int64")}


@dataclass(frozen=True)
class Schema:
    """A result's variables, with the sizes, chunks and labels of their dimensions."""

    variables: Mapping[str, Variable]
    sizes: Mapping[str, int]
    chunks: Mapping[str, int]
    """A chunk's length along each dimension that is not left whole."""
    coordinates: Arrays
    """The values of those variables that label a dimension."""

    @classmethod
    def around(cls, variables: Mapping[str, Variable], arrays: Mapping[str, Any]) -> "Schema":
        """The schema of arrays that exist already, cut into chunks of a convenient size."""
        sizes: dict[str, int] = {}
        for name, variable in variables.items():
            sizes |= dict(zip(variable.dims, np.shape(arrays[name]), strict=True))
        chunks = {}
        room = _CHUNK_VALUES
        for dim in ("time", "crossing", "member"):
            chunks[dim] = max(1, min(sizes.get(dim, 1), room))
            room //= chunks[dim]
        labels = {name: np.asarray(arrays[name]) for name in variables if name in sizes}
        return cls(variables, sizes, chunks, labels)

    def with_arrays(self, variables: Mapping[str, Variable], arrays: Arrays) -> "Schema":
        """This schema, with more variables, whose sizes are those of `arrays`."""
        more = Schema.around(variables, arrays)
        return Schema(
            {**self.variables, **variables},
            {**self.sizes, **more.sizes},
            self.chunks,
            self.coordinates | more.coordinates,
        )

    def in_iterations(self) -> "Schema":
        """This schema with iterations in place of seconds, for a discrete system."""
        units = {"s": "iterations", "1/s": "1/iteration"}
        variables = {
            n: replace(v, units=units.get(v.units, v.units)) for n, v in self.variables.items()
        }
        return replace(self, variables=variables)

    def shape_of(self, name: str) -> tuple[int, ...]:
        """The shape of the array `name`."""
        return tuple(self.sizes[dim] for dim in self.variables[name].dims)

    def chunks_of(self, name: str) -> tuple[int, ...]:
        """The chunk shape of the array `name`. A coordinate is one chunk."""
        cut = {} if name in self.coordinates else self.chunks
        return tuple(cut.get(dim, max(1, self.sizes[dim])) for dim in self.variables[name].dims)

    @property
    def nbytes(self) -> int:
        """The size of all the arrays before compression."""
        return sum(
            math.prod(self.shape_of(name)) * np.dtype(variable.dtype).itemsize
            for name, variable in self.variables.items()
        )
