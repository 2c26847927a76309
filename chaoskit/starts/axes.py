"""One swept variable: `NAME=LOW:HIGH`, `NAME=LOW:HIGH:log` or `NAME=A,B,C`."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from chaoskit.errors import InputError
from chaoskit.numerals import as_typed, exact_number, number, spell
from chaoskit.options.shared import AxisLike

Spacing = Literal["linear", "log", "list"]

_MOST_CELLS = 2**24


@dataclass(frozen=True)
class Sweep:
    """An axis as it was given, its numbers still unread."""

    name: str
    spacing: Spacing
    given: Sequence[Any]
    is_usual: bool = False
    """Whether the system chose it, and not the user."""

    @classmethod
    def parse(cls, spec: AxisLike, option: str) -> "Sweep":
        """The sweep that `spec` describes. `option` names the flag in an error."""
        parts: list[Any] = []
        if isinstance(spec, str):
            name, equals, text = spec.partition("=")
            if ":" in text:
                parts = [name, *text.split(":")]
            elif equals:
                parts = [name, text.split(",")]
        elif isinstance(spec, Sequence):
            parts = list(spec)
        match parts:
            case [str(name), values] if np.ndim(values) == 1 and len(values):
                return cls(name.strip(), "list", list(values))
            case [str(name), low, high]:
                return cls(name.strip(), "linear", (low, high))
            case [str(name), low, high, str(scale)] if scale.strip().lower() == "log":
                return cls(name.strip(), "log", (low, high))
        raise InputError(
            f"{option} takes NAME=LOW:HIGH, NAME=LOW:HIGH:log or NAME=A,B,C, not {spec!r}."
        )


@dataclass(frozen=True)
class Axis:
    """A swept variable, with its checked range or list of values and its number of cells."""

    name: str
    spacing: Spacing
    numbers: tuple[float, ...]
    """The two outer edges, or every value of a list, ascending."""
    size: int
    is_usual: bool = False

    @classmethod
    def of(cls, sweep: Sweep, size: int) -> "Axis":
        """The axis for a sweep. A range is cut into `size` cells, and a list has one per value."""
        name = sweep.name
        read = exact_number if sweep.spacing == "list" else number
        numbers = tuple(read(x, f"Each value for {name}") for x in sweep.given)
        if sweep.spacing == "list":
            if len(set(numbers)) < len(numbers):
                raise InputError(f"The list for {name} holds a value twice.")
            return cls(name, "list", tuple(sorted(numbers)), len(numbers))

        axis = cls(name, sweep.spacing, numbers, size, sweep.is_usual)
        low, high = numbers
        if low >= high:
            raise InputError(f"The range {axis} is empty: LOW must be below HIGH.")
        if sweep.spacing == "log" and low <= 0:
            raise InputError(f"The range {axis} is logarithmic, so LOW must be positive.")
        if size > _MOST_CELLS:
            raise InputError(
                f"The map is too large: {size:,} cells along {name}, where {_MOST_CELLS:,} is the "
                "most that a store holds on disk. Lower --grid."
            )
        if not math.isfinite(high - low) or not np.all(np.diff(axis.centres) > 0):
            raise InputError(f"float64 cannot hold {size:,} distinct cells in the range {axis}.")
        return axis

    @functools.cached_property
    def centres(self) -> NDArray[np.float64]:
        """The variable's value in each cell, ascending."""
        if self.spacing == "list":
            return np.array(self.numbers)
        low, high = self.numbers
        if self.spacing == "log":
            low, high = math.log(low), math.log(high)
        # Counted from the middle, so that a symmetric range mirrors to the last bit.
        offsets = np.arange(self.size) - (self.size - 1) / 2
        centres = (low / 2 + high / 2) + offsets * ((high - low) / self.size)
        return np.exp(centres) if self.spacing == "log" else centres

    @property
    def is_symmetric(self) -> bool:
        """Whether reversing the axis negates each value exactly."""
        return np.array_equal(self.centres, -self.centres[::-1])

    @property
    def as_typed(self) -> str:
        """The axis as text, in which a list keeps the digits that double-double reads."""
        if self.spacing != "list":
            return str(self)
        typed = map(as_typed, self.numbers)
        texts = [x if isinstance(x, str) else spell(x) for x in typed]
        return f"{self.name}={','.join(texts)}"

    def __str__(self) -> str:
        separator = "," if self.spacing == "list" else ":"
        suffix = ":log" if self.spacing == "log" else ""
        return f"{self.name}={separator.join(map(spell, self.numbers))}{suffix}"
