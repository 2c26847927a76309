"""Reads a table of starts from a file of text, or from a .npy."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from chaoskit.errors import InputError
from chaoskit.files import read_bytes, read_text
from chaoskit.model import System
from chaoskit.starts.headings import Headings
from chaoskit.starts.table_rows import Rows, find_header
from chaoskit.starts.tables import Reader, Table, from_array

MOST_BYTES = 2_000_000_000
_ROWS_TO_FIND_A_COMMA = 100
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}\D*")
_HUNDREDS = re.compile(r"[-+−]?[1-9]\d\d")
_WITH_A_DECIMAL_COMMA = re.compile(r"[-+−]?(?![1-9]\d{0,2},\d{3}$)\d+,\d+")


def from_file(system: System, path: Path) -> Table:
    """The table of starts in a file of delimited text, or in a .npy file."""
    content = content_of(path)
    if isinstance(content, np.ndarray):
        return from_array(system, content, str(path))
    headings = Headings(system)
    header = find_header(headings, content)
    if not header:
        raise no_header(str(path), content, system.settable)
    reader, columns, decimal = cells_of(Rows(headings, str(path), content, header))
    return reader.table(columns, decimal)


def content_of(path: Path) -> list[str] | np.ndarray:
    """The lines of a file of text, or the array in a .npy file."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a spreadsheet: save it as CSV.")
    if path.suffix.lower() != ".npy":
        text = read_text(path, MOST_BYTES)
        if not text.strip():
            raise InputError(f"{path} is empty.")
        return io.StringIO(text).readlines()
    content = io.BytesIO(read_bytes(path, MOST_BYTES))
    try:
        array = np.lib.format.read_array(content, allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise InputError(f"{path} is not a plain .npy array: {error}.") from None
    if content.read().startswith(np.lib.format.MAGIC_PREFIX):
        raise InputError(f"{path} holds more than one array: save them as one.")
    return np.asarray(array)


def no_header(source: str, lines: Sequence[str], names: Sequence[str]) -> InputError:
    """The error for a table in which no line names a column."""
    shown = next(line for line in lines if line.strip()).lstrip().rstrip("\n")[:60]
    known = ", ".join(names)
    return InputError(f"{source} has no header that names any of: {known}. It starts '{shown}'.")


def cells_of(text: Rows) -> tuple[Reader, list[tuple[str, list[str]]], str]:
    """A reader that knows each row's line, each heading with its cells, and the decimal mark."""
    rows = text.starts()
    reader = Reader(text.headings.system, text.source, list(rows))
    columns = [
        (heading, [row[i].strip() for row in rows.values()])
        for i, heading in enumerate(text.header.cells)
    ]
    numeric = dict(columns[i] for i in text.header.numeric)
    first_rows = islice(rows.values(), _ROWS_TO_FIND_A_COMMA)
    has_decimal_commas = any(
        _WITH_A_DECIMAL_COMMA.fullmatch(cell) for row in first_rows for cell in row
    )
    for heading, cells in numeric.items():
        _check_for_thousands(reader, heading, cells, has_decimal_commas)
    return reader, columns, _decimal_mark(reader, numeric, text.header.delimiter)


def _check_for_thousands(
    reader: Reader, heading: str, cells: Sequence[str], has_decimal_commas: bool
) -> None:
    """Refuse a column of cells such as 1.201, if they are beside 987 or beside decimal commas."""
    first = None
    for index, cell in enumerate(cells):
        if "." in cell or "," in cell:
            if not _MAYBE_THOUSANDS.fullmatch(cell):
                return
            first = index if first is None else first
    if first is None:
        return
    cell = cells[first]
    if any(map(_HUNDREDS.fullmatch, cells)) or ("." in cell and has_decimal_commas):
        problem = f"'{cell}' may have a mark for thousands. Save the numbers without such marks"
        raise reader.error(first, heading, f"{problem}, or for a decimal write {cell}0.")


def _decimal_mark(reader: Reader, columns: Mapping[str, list[str]], delimiter: str) -> str:
    """The one decimal mark of a whole file.

    A comma that might separate thousands, as in 1,234, is refused unless another cell decides it.
    """
    if not any("," in "".join(cells) for cells in columns.values()):
        return "."

    def holding(mark: str) -> Iterator[tuple[int, str, str]]:
        for heading, cells in columns.items():
            for index, cell in enumerate(cells):
                if mark in cell:
                    yield index, heading, cell.strip()

    index, heading, cell = next(holding(","))
    if with_a_point := next(holding("."), None):
        place, column, other = with_a_point
        raise reader.error(
            place,
            column,
            f"'{other}' has a point where '{cell}' has a comma. Use one decimal mark.",
        )
    if delimiter != ";" and all(_MAYBE_THOUSANDS.fullmatch(text) for *_, text in holding(",")):
        raise reader.error(
            index, heading, f"the comma in '{cell}' may mark decimals or thousands. Use a point."
        )
    return ","
