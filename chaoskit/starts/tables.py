"""Turns named columns into starts. What is ambiguous is an error, never a guess."""

import contextlib
import logging
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.errors import InputError, warn
from chaoskit.model import System
from chaoskit.numerals import number, states_its_unit
from chaoskit.starts.headings import Headings
from chaoskit.store.schema import Arrays

log = logging.getLogger(__name__)

_SPELLINGS = {
    "degrees": "deg",
    "degree": "deg",
    "°": "deg",
    "radians": "rad",
    "radian": "rad",
    "²": "^2",
}


@dataclass(frozen=True)
class Table:
    numbers: Arrays
    """By the name of a state, a parameter or the energy."""
    labels: Arrays
    """Every other column, as text."""

    def __len__(self) -> int:
        return len(next(iter(self.numbers.values())))


@dataclass(frozen=True)
class Reader:
    system: System
    source: str
    rows: Sequence[int] | None = None
    """Where in the file each start is."""

    def table(self, columns: Sequence[tuple[str, Any]], decimal: str = ".") -> Table:
        numbers, labels = {}, {}
        named = Headings(self.system).columns([heading for heading, _ in columns])
        for position, (heading, cells) in enumerate(columns, 1):
            if (column := named.get(position - 1)) and not self._is_label(column.name, cells):
                name, unit, is_derived = column
                if name in numbers:
                    raise InputError(f"{self.source} has two columns for {name}.")
                if is_derived:
                    log.info(f"The column '{heading.strip()}' is taken as the rate {name}.")
                numbers[name] = self._numbers(name, heading.strip(), unit, cells, decimal)
            elif heading.strip() or any(str(cell).strip() for cell in cells):
                label = heading.strip() or f"column {position}"
                if label in labels:
                    label += f" {position}"
                labels[label] = np.array(cells, dtype=np.dtypes.StringDType())
        if not numbers:
            raise InputError(
                f"{self.source} has none of the columns {', '.join(self.system.settable)}."
            )
        if len({len(column) for column in (*numbers.values(), *labels.values())}) > 1:
            raise InputError(f"The columns of {self.source} differ in length.")
        if not len(table := Table(numbers, labels)):
            raise InputError(f"{self.source} holds no starts.")
        if labels:
            self._tell_of_labels(table)
        return table

    def _is_label(self, name: str, cells: Any) -> bool:
        """Files for 0.1.0 may have words under `p1` or `damping`, which set nothing there."""
        if name not in (*self.system.optional, *self.system.replaced_by_momenta):
            return False
        for cell in np.ravel(np.asarray(cells, dtype=object)):
            with contextlib.suppress(InputError):
                number(str(cell).replace(",", "."), name)
                return False
        return True

    def _tell_of_labels(self, table: Table) -> None:
        listing = ", ".join(table.labels)
        log.info(f"Columns that set nothing, and are only carried along: {listing}.")
        headings = Headings(self.system)
        taken = {*table.numbers, *self.system.optional, *self.system.replaced_by_momenta}
        unused = [name for name in self.system.settable if name not in taken]
        for label, cells in table.labels.items():
            is_numeric = re.match(r"[-+−]?[.,]?\d", str(cells[0]))
            hint = headings.hinted_at(label, unused) if is_numeric else None
            meant = hint or headings.misspelt(label, unused)
            if meant and not headings.recognise(label):
                warn(f"The column '{label}' is not used. Was it meant to be {meant}?")

    def error(self, index: int, heading: str, problem: str) -> InputError:
        row = index + 1 if self.rows is None else self.rows[index]
        return InputError(f"{self.source}, row {row}, column '{heading}': {problem}")

    def _numbers(
        self, name: str, heading: str, unit: str | None, cells: Any, decimal: str
    ) -> np.ndarray:
        own = self.system.units.get(name, "rad")
        said = re.sub(
            "|".join(_SPELLINGS), lambda m: _SPELLINGS[m[0]], (unit or own).lower().replace(" ", "")
        )
        due = own.lower().replace(" ", "")
        if said.replace("deg", "rad") not in (due, "rad") or ("rad" not in own and said != due):
            raise InputError(f"{self.source}, column '{heading}': {name} must be given in {own}.")
        cells = (
            np.asarray(cells, dtype=object)
            if isinstance(cells, list | tuple)
            else np.asarray(cells)
        )
        if cells.ndim != 1 or cells.dtype.kind not in "fiuOUT":
            raise InputError(
                f"{self.source}, column '{heading}' must be one number for each start."
            )
        if decimal == ",":
            cells = np.array([cell.replace(",", ".") for cell in cells], dtype=object)
        scale = math.pi / 180 if "deg" in said else 1.0
        try:
            if cells.dtype.kind not in "fiu" and "_" in "".join(map(str, cells)):
                raise ValueError  # Python would read 1_0 as 10
            values = cells.astype(np.float64) * scale
        except (ValueError, TypeError):
            values = self._one_by_one(heading, cells, scale if unit else None, "rad" in own)
        faults = [(~np.isfinite(values), "there is no finite number.")]
        faults.append(((values <= 0) & (name in self.system.positive), f"{name} must be positive."))
        below = (values < 0) & (name in self.system.not_negative)
        faults.append((below, f"{name} must not be negative."))
        for bad, problem in faults:
            if bad.any():
                raise self.error(int(bad.argmax()), heading, problem)
        if name in self.system.angles and not unit and np.abs(values).max(initial=0) > 4 * math.pi:
            warning = f"Angles are in radians, and {name} reaches {np.abs(values).max():.4g}."
            warn(f"{warning} For degrees, head its column '{name} (deg)'.")
        return np.asarray(values)

    def _one_by_one(
        self, heading: str, cells: Any, scale: float | None, is_angle: bool
    ) -> np.ndarray:
        values, in_degrees = np.empty(len(cells)), None
        for i, cell in enumerate(cells):
            try:
                values[i] = number(cell, "it")
            except InputError as error:
                raise self.error(
                    i, heading, "it is empty." if not str(cell).strip() else str(error)
                ) from None
            if not states_its_unit(cell):
                values[i] *= scale or 1
            elif re.search("deg|°", cell.lower()):
                in_degrees = i
        if in_degrees is not None and not is_angle:
            raise self.error(in_degrees, heading, "this is no angle.")
        for i, cell in enumerate(cells if in_degrees is not None and scale is None else ()):
            if values[i] and not states_its_unit(cell):
                raise self.error(
                    i, heading, f"others here are in degrees. Is {cell} in deg or in rad?"
                )
        return values


def from_columns(system: System, columns: Any) -> Table:
    """From a mapping of arrays, a data frame, or an array."""
    if isinstance(columns, np.ndarray):
        return from_array(system, columns, "The array of starts")
    if not hasattr(columns, "items"):
        raise InputError("starts takes a file, a mapping of arrays or a data frame.")
    if hasattr(columns, "reset_index"):  # a data frame's index may be one of the variables
        levels = [name for name in columns.index.names if name in system.settable]
        columns = columns.reset_index([name for name in levels if name not in columns])
    return Reader(system, "starts").table([(str(key), cells) for key, cells in columns.items()])


def from_array(system: System, array: np.ndarray, source: str) -> Table:
    if array.dtype.names:
        return Reader(system, source).table([(name, array[name]) for name in array.dtype.names])
    for names in filter(None, (system.states, tuple(system.velocities))):
        if array.ndim == 2 and array.shape[1] == len(names):
            return Reader(system, source).table(list(zip(names, array.T, strict=True)))
    raise InputError(
        f"{source} has the shape {array.shape}. It needs named fields, or for each start "
        f"a row of {', '.join(system.states)}"
        + (", or of the coordinates." if system.velocities else ".")
    )
