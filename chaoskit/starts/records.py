"""Reads a measured record: a table whose rows are instants, and whose cells may be empty."""

import logging
import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from chaoskit.errors import InputError, shortened
from chaoskit.files import user_path
from chaoskit.model import System
from chaoskit.starts import table_files, units
from chaoskit.starts.datasets import with_unit
from chaoskit.starts.headings import Column, Headings
from chaoskit.starts.sources import as_store, stored_table
from chaoskit.starts.start_time import T
from chaoskit.starts.table_rows import Rows, find_header, make_up_header
from chaoskit.starts.tables import Reader
from chaoskit.store.dataset import open_dataset
from chaoskit.store.schema import Arrays, Floats

log = logging.getLogger(__name__)

MOST_ROWS = 1_000_000
_TIMES = "time", "timestamp", "seconds", "t_s", "t/s", "time_s", "time/s", "time_sec"
_CAPITAL = "T"  # the time only if no other column is
_POSITION = re.compile(r"c([1-9]\d{0,3})")
_MISSING = re.compile(r"|nan|n/?a|null|none|<na>|[-–—?]|#\S*", re.I)
_ONLY_DELIMITERS = re.compile(r'[,;\t|"][,;\t|" ]*\r?\n?')

Columns = list[tuple[str, Any]]


@dataclass(frozen=True)
class Measurements:
    """The columns that were asked for and found, with NaN for each empty cell."""

    numbers: Arrays
    """The time is under `t`."""
    headings: Sequence[str]
    """Of all the source's columns."""
    reader: Reader
    lines: Sequence[str] = ()

    def place(self, index: int) -> str:
        """Where a row is, for an error."""
        row = index + 1 if self.reader.rows is None else self.reader.rows[index]
        return f"{self.reader.source}, row {row}"

    def counts(self) -> Floats:
        """How many samples come before each row. A line of empty cells is a sample too."""
        rows = self.reader.rows
        if rows is None:
            return np.arange(len(next(iter(self.numbers.values()))), dtype=float)
        steps = np.ones(len(rows))
        strides = np.diff(rows)
        for index in np.flatnonzero(strides > strides.min(initial=len(self.lines))).tolist():
            between = self.lines[rows[index] : rows[index + 1] - 1]
            if not all(line.strip("\r\n ") for line in between):
                raise InputError(
                    f"{self.place(index)} is followed by a blank line, and there is no column of "
                    "times. If a sample is missing there write nan, and otherwise delete the line."
                )
            steps[index + 1] += sum(bool(_ONLY_DELIMITERS.fullmatch(line)) for line in between)
        return np.cumsum(steps) - 1


def read_record(
    system: System, given: Any, own: Collection[str], raw: Collection[str] = ()
) -> Measurements:
    """The time, and those of the named columns that there are, from any kind of table.

    The `own` ones are the system's quantities, and must be in its units. The `raw` ones are for
    formulas: they may be in any, and may go by their positions, as c1, c2 and so on.
    """
    headings = Headings(system, list(dict.fromkeys([T, *_TIMES, _CAPITAL, *raw, *own])))
    reader = Reader(system, "data")
    lines: list[str] = []
    decimal = "."
    if store := as_store(given):
        if "data" in store.header().run.settings:
            numbers = stored_table(store, "data").numbers
            return Measurements(numbers, list(numbers), Reader(system, str(store)))
        given = open_dataset(store, chunked=False)
    elif isinstance(given, str) and given.startswith("sha256:"):
        raise InputError("Settings hold only a digest of the data: give their file, or the store.")
    elif isinstance(given, str) or hasattr(given, "__fspath__"):
        reader = Reader(system, str(user_path(given)))
        given = table_files.content_of(user_path(given))
        lines = given if isinstance(given, list) else []
    if lines:
        reader, columns, decimal = table_files.cells_of(_rows(headings, reader.source, lines))
    else:
        columns = _columns_in(given, headings)
    titles = [heading.strip() for heading, _ in columns]

    numbers = {}
    # An angle that has wound far is no sign of degrees here.
    reader = replace(reader, system=replace(system, angles=()))
    for position, column in _chosen(headings, titles, own, raw, reader.source):
        is_own = column.name not in raw or column.name in own
        cells = columns[position][1]
        numbers[column.name] = _numbers(reader, column, is_own, titles[position], cells, decimal)
    if len({len(column) for column in numbers.values()}) > 1:
        raise InputError(f"The columns of {reader.source} differ in length.")
    return Measurements(numbers, titles, reader, lines)


def holds_columns(system: System, path: Path, columns: Arrays) -> bool:
    """Whether a file has the values of these columns, which may be only a part of its own."""
    names = columns.keys() - {T}  # the time may not have come from it
    found = read_record(system, path, (), names).numbers
    present = {name: columns[name][np.isfinite(columns[name])] for name in names}
    return all(name in found and np.isin(present[name], found[name]).all() for name in names)


def _check_rows(count: int, source: str) -> None:
    if count > MOST_ROWS:
        raise InputError(
            f"{source} has {count:,} rows, and {MOST_ROWS:,} is the most. Give a part of it."
        )


def _rows(headings: Headings, source: str, lines: list[str]) -> Rows:
    header = find_header(headings, lines) or make_up_header(lines)
    if not header:
        asked = [name for name in headings.names if name not in (T, _CAPITAL, *_TIMES)]
        raise table_files.no_header(source, lines, [T, *asked])
    _check_rows(len(lines) - header.line - (not header.is_made_up), source)
    by_position = [int(match[1]) - 1 for match in map(_POSITION.fullmatch, headings.names) if match]
    numeric = {*header.numeric, *(i for i in by_position if i < len(header.cells))}
    return Rows(headings, source, lines, replace(header, numeric=sorted(numeric)))


def _columns_in(table: Any, headings: Headings) -> Columns:
    """Each heading and its cells, of an array, a mapping, a data frame or a Dataset."""
    if hasattr(table, "data_vars"):
        table = table.squeeze()
        dims = [x.dims for name, x in table.data_vars.items() if headings.recognise(str(name))]
        if any(len(each) > 1 for each in dims):
            raise InputError("The data hold several records: select one, as with isel(member=0).")
        along = max(dims, key=len, default=None)
        series = {str(name): x for name, x in table.variables.items() if x.dims == along}
        columns = [(with_unit(name, x), x.to_numpy()) for name, x in series.items()]
    elif isinstance(table, np.ndarray) and table.dtype.names:
        columns = [(name, table[name]) for name in table.dtype.names]
    elif isinstance(table, np.ndarray) and table.ndim in (1, 2):
        columns = [(f"c{i}", cells) for i, cells in enumerate(np.atleast_2d(table.T), 1)]
    elif hasattr(table, "items") and getattr(table, "ndim", 2) == 2:
        columns = [(str(heading), np.asarray(cells)) for heading, cells in table.items()]
        index = getattr(table, "index", None)
        if index is not None and index.name and index.name not in table:
            columns.append((str(index.name), np.asarray(index)))
    else:
        raise InputError("data takes a file, a mapping of arrays, a data frame or a Dataset.")
    _check_rows(max((np.size(cells) for _, cells in columns), default=0), "data")
    return columns


def _chosen(
    headings: Headings,
    titles: Sequence[str],
    own: Collection[str],
    raw: Collection[str],
    source: str,
) -> list[tuple[int, Column]]:
    """The position and the unit of each column that is asked for."""
    found: dict[str, tuple[int, Column]] = {}
    named = headings.columns(titles)
    has_time = any(column.name in (T, *_TIMES) for column in named.values())
    for position, column in named.items():
        if column.name not in (T, *own, *raw):
            if column.name == _CAPITAL and has_time:
                continue
            column = column._replace(name=T)
        if column.name in found:
            first = found[column.name][0]
            if column.name == T and titles[first] == titles[position]:
                continue  # Tracker repeats it for each point that it follows
            raise InputError(
                f"{source} has two columns for {column.name}: '{titles[first]}' and "
                f"'{titles[position]}'. Rename one. A formula can call them c{first + 1} and "
                f"c{position + 1}."
            )
        if column.is_inferred:
            log.info(f"The column '{titles[position]}' is taken as {column.name}.")
        found[column.name] = position, column
    for name in sorted(set(raw) - found.keys()):
        match = _POSITION.fullmatch(name)
        if match and int(match[1]) <= len(titles):
            found[name] = int(match[1]) - 1, Column(name, None)
    used = {position for position, _ in found.values()}
    unused = [title for position, title in enumerate(titles) if title and position not in used]
    if unused and found.keys() - {T}:
        log.info(f"Columns that are not used: {shortened(', '.join(unused))}.")
    return list(found.values())


def _numbers(
    reader: Reader, column: Column, is_own: bool, heading: str, cells: Any, decimal: str
) -> Floats:
    """A column's numbers, with NaN for what is missing."""
    cells = np.asarray(cells, dtype=object if isinstance(cells, list) else None)
    if cells.ndim != 1:
        raise InputError(f"{reader.source}, column '{heading}' must be one number for each row.")
    if cells.dtype.kind in "mM" and len(cells):
        elapsed = cells - cells[0] if cells.dtype.kind == "M" else cells
        cells = elapsed / np.timedelta64(1, "s")
    is_in_other_time = units.OTHER_TIMES.fullmatch(units.plain_unit(column.unit or ""))
    if column.name == T and is_own and is_in_other_time:
        raise InputError(
            f"{reader.source}, column '{heading}': a time is not converted. Say how to, as in "
            '--measured "t: t/1000", or keep its unit with --measured "t: t".'
        )
    if not is_own or column.name == T:
        is_in_degrees = bool(column.unit) and units.is_in_degrees(str(column.unit))
        if is_in_degrees:
            log.info(f"The column '{heading}' is converted to radians.")
        column = Column("", column.unit if is_in_degrees else None)
    if cells.dtype.kind == "f":
        is_there = ~np.isnan(cells)
    else:
        is_there = np.array([not _MISSING.fullmatch(str(cell).strip()) for cell in cells], bool)
    rows = np.arange(1, len(cells) + 1) if reader.rows is None else np.array(reader.rows)
    values = np.full(len(cells), math.nan)
    present = replace(reader, rows=rows[is_there].tolist())
    values[is_there] = present.numbers(column, heading, cells[is_there], decimal)
    return values
