"""Turns named columns into starts. What is ambiguous is an error, never a guess."""

import logging
import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chaoskit.errors import InputError, shortened, warn
from chaoskit.model import System
from chaoskit.numerals import number, states_its_unit
from chaoskit.starts import units
from chaoskit.starts.headings import Column, Headings
from chaoskit.store.schema import Arrays

log = logging.getLogger(__name__)

_STARTS_AS_A_NUMBER = re.compile(r"\s*[-+−]?(?:[.,]?\d|pi\b|π)")
_WITH_A_UNIT = re.compile(r"([-+−]?[\d.]++(?:[eE][-+]?\d++)?+)\s*+([A-Za-z°].{0,40})")


@dataclass(frozen=True)
class Table:
    """A table of starts: a column for each variable that it sets, and the user's other columns."""

    numbers: Arrays
    """By the name of a state, a parameter or the energy."""
    labels: Arrays
    """Every other column, as text."""
    inherited: frozenset[str] = frozenset()
    """The `numbers` that an earlier result held fixed. They give way to --set."""

    def __len__(self) -> int:
        return len(next(iter(self.numbers.values())))

    def without(self, names: Collection[str]) -> "Table":
        """The table without the named columns of `numbers`."""
        numbers = {name: column for name, column in self.numbers.items() if name not in names}
        return replace(self, numbers=numbers)


@dataclass(frozen=True)
class Reader:
    """Checks and converts the columns of one source, which its errors name."""

    system: System
    source: str
    rows: Sequence[int] | None = None
    """Where in the file each start is."""

    def table(self, columns: Sequence[tuple[str, Any]], decimal: str = ".") -> Table:
        """The table made of pairs of a heading and its cells. `decimal` is the decimal mark."""
        numbers: Arrays = {}
        labels: Arrays = {}
        heading_of: dict[str, str] = {}
        named = Headings(self.system).columns([heading for heading, _ in columns])
        for position, (heading, cells) in enumerate(columns):
            heading = heading.strip()
            if column := named.get(position):
                if column.name in heading_of:
                    raise InputError(
                        f"{self.source} has two columns for {column.name}: "
                        f"'{heading_of[column.name]}' and '{heading}'. Remove or rename one."
                    )
                if column.is_inferred:
                    log.info(f"The column '{heading}' is taken as {column.name}.")
                heading_of[column.name] = heading
                numbers[column.name] = self.numbers(column, heading, cells, decimal)
            elif heading or any(str(cell).strip() for cell in cells):
                label = heading or f"column {position + 1}"
                if label in labels:
                    label += f" {position + 1}"
                labels[label] = self._texts(label, cells)
        self._check_labels(labels, numbers)
        if not numbers:
            raise InputError(
                f"{self.source} has none of the columns {', '.join(self.system.settable)}."
            )
        if len({len(column) for column in (*numbers.values(), *labels.values())}) > 1:
            raise InputError(f"The columns of {self.source} differ in length.")
        table = Table(numbers, labels)
        if len(table) == 0:
            raise InputError(f"{self.source} holds no starts.")
        if labels:
            listing = shortened(", ".join(labels))
            log.info(f"Columns that set nothing, and are only carried along: {listing}.")
        return table

    def _texts(self, heading: str, cells: Any) -> np.ndarray:
        try:
            texts = np.array(cells, dtype=np.dtypes.StringDType())
        except (ValueError, TypeError):
            texts = np.array("")
        if texts.ndim != 1:
            raise InputError(f"{self._place(heading)} must be one text for each start.")
        return texts

    def _check_labels(self, labels: Arrays, numbers: Arrays) -> None:
        """Refuse or warn of a column of numbers that was probably meant for a variable."""
        headings = Headings(self.system)
        velocities = self.system.replaced_by_momenta
        taken = {*numbers, *(velocities[name] for name in numbers if name in velocities)}
        unused = [n for n in self.system.settable if taken.isdisjoint([n, velocities.get(n)])]
        for label, cells in labels.items():
            if headings.recognise(label) or not any(map(_STARTS_AS_A_NUMBER.match, cells.tolist())):
                continue
            if meant := headings.hinted_at(label, unused):
                raise InputError(
                    f"{self._place(label)} sets nothing. Was it meant to be {meant}? Head it "
                    f"'{meant}', or else give it a heading that suggests no variable."
                )
            if meant := headings.misspelt(label, unused):
                warn(f"The column '{shortened(label)}' is not used. Was it meant to be {meant}?")

    def _place(self, heading: str) -> str:
        return f"{self.source}, column '{shortened(heading)}'"

    def error(self, index: int, heading: str, problem: str) -> InputError:
        """The error for one cell, which names its row and its column."""
        row = index + 1 if self.rows is None else self.rows[index]
        return InputError(f"{self.source}, row {row}, column '{heading}': {problem}")

    def numbers(self, column: Column, heading: str, cells: Any, decimal: str) -> np.ndarray:
        """A variable's column as checked numbers, with degrees converted to radians."""
        name, unit, _ = column
        system_unit = self.system.presentation.units.get(name)
        if unit and not units.agrees(unit, system_unit):
            expected = f"in {system_unit}" if system_unit else "as plain numbers, with no factor"
            raise InputError(f"{self._place(heading)}: {name} must be given {expected}.")
        if unit and not system_unit and not units.is_in_degrees(unit):
            log.info(f"{name} has no unit in {self.system.name}, so '{heading}' is not converted.")
        cells = np.asarray(cells, dtype=object if isinstance(cells, list | tuple) else None)
        if cells.ndim != 1 or cells.dtype.kind not in "fiuOUT":
            raise InputError(f"{self._place(heading)} must be one number for each start.")
        if decimal == ",":
            cells = np.array([cell.replace(",", ".") for cell in cells], dtype=object)
        scale = math.pi / 180 if unit and units.is_in_degrees(unit) else 1.0
        try:
            if cells.dtype.kind not in "fiu" and "_" in "".join(map(str, cells)):
                raise ValueError  # Python would read 1_0 as 10
            values = cells.astype(np.float64) * scale
        except (ValueError, TypeError):
            values = self._one_by_one(heading, cells, scale if unit else None, system_unit)
        faults = [(~np.isfinite(values), "there is no finite number.")]
        if name in self.system.positive:
            faults.append((values <= 0, f"{name} must be positive."))
        if name in self.system.not_negative:
            faults.append((values < 0, f"{name} must not be negative."))
        for bad, problem in faults:
            if bad.any():
                raise self.error(int(bad.argmax()), heading, problem)
        if name in self.system.angles and not unit and np.abs(values).max(initial=0) > 4 * math.pi:
            warning = f"Angles are in radians, and {name} reaches {np.abs(values).max():.4g}."
            warn(f"{warning} For degrees, head its column '{name} (deg)'.")
        return np.asarray(values)

    def _one_by_one(
        self, heading: str, cells: Any, scale: float | None, system_unit: str | None
    ) -> np.ndarray:
        """The numbers in cells that numpy cannot read, such as `pi/2` or `30 deg`."""
        cells = [_without_its_unit(cell, system_unit) for cell in cells]
        values = np.empty(len(cells))
        in_degrees = None  # the index of a cell that is in degrees
        for i, cell in enumerate(cells):
            try:
                values[i] = number(cell, "it")
            except InputError as error:
                problem = str(error) if str(cell).strip() else "it is empty."
                raise self.error(i, heading, problem) from None
            if not states_its_unit(cell):
                values[i] *= scale or 1
            elif re.search("deg|°", cell.lower()):
                in_degrees = i
        if in_degrees is None:
            return values
        if system_unit and "rad" not in system_unit:
            raise self.error(in_degrees, heading, "this is no angle.")
        if scale is None:
            for i, cell in enumerate(cells):
                if values[i] and not states_its_unit(cell):
                    problem = f"others here are in degrees. Is {cell} in deg or in rad?"
                    raise self.error(i, heading, problem)
        return values


def _without_its_unit(cell: Any, system_unit: str | None) -> Any:
    """A cell such as `2 kg` or `30 deg/s` as `number` reads it, if that is the variable's unit."""
    if not system_unit or not isinstance(cell, str):
        return cell
    parts = _WITH_A_UNIT.fullmatch(cell.strip())
    if not parts or not units.agrees(parts[2], system_unit):
        return cell
    if units.is_in_degrees(parts[2]):
        return f"{parts[1]}deg"
    return f"{parts[1]}rad" if "rad" in system_unit else parts[1]


def from_columns(system: System, columns: Any) -> Table:
    """The table of starts in a mapping of arrays, a data frame or an array."""
    if isinstance(columns, np.ndarray):
        return from_array(system, columns, "The array of starts")
    if not hasattr(columns, "items") or getattr(columns, "ndim", 2) != 2:
        raise InputError("starts takes a file, a mapping of arrays, a data frame or a Dataset.")
    if hasattr(columns, "reset_index"):  # a data frame's index may be one of the variables
        headings = Headings(system)
        levels = [name for name in columns.index.names if name and headings.recognise(str(name))]
        columns = columns.reset_index([name for name in levels if name not in columns])
    return Reader(system, "starts").table([(str(key), cells) for key, cells in columns.items()])


def from_array(system: System, array: np.ndarray, source: str) -> Table:
    """The table of starts in an array with named fields, or with a row for each start."""
    if array.dtype.names:
        return Reader(system, source).table([(name, array[name]) for name in array.dtype.names])
    coordinates = tuple(system.mechanics.velocities)
    for names in (system.states, coordinates):
        if names and array.ndim == 2 and array.shape[1] == len(names):
            return Reader(system, source).table(list(zip(names, array.T, strict=True)))
    alternative = ", or of the coordinates" if coordinates else ""
    raise InputError(
        f"{source} has the shape {array.shape}. It needs named fields, or for each start "
        f"a row of {', '.join(system.states)}{alternative}."
    )
