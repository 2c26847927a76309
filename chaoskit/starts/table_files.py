"""Reads a table of starts from a file of text, or from a .npy."""

import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from chaoskit.errors import InputError
from chaoskit.files import read_bytes, read_text
from chaoskit.model import System
from chaoskit.starts.headings import Headings
from chaoskit.starts.table_rows import Rows, find_header
from chaoskit.starts.tables import Reader, Table, from_array

MOST_BYTES = 2_000_000_000
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}\D*")


def from_file(system: System, path: Path) -> Table:
    """The table of starts in a file of delimited text, or in a .npy file."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a spreadsheet: save it as CSV.")
    if path.suffix.lower() != ".npy":
        return _from_text(system, read_text(path, MOST_BYTES), str(path))
    content = io.BytesIO(read_bytes(path, MOST_BYTES))
    try:
        array = np.lib.format.read_array(content, allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise InputError(f"{path} is not a plain .npy array: {error}.") from None
    if content.read().startswith(np.lib.format.MAGIC_PREFIX):
        raise InputError(f"{path} holds more than one array: save them as one.")
    return from_array(system, array, str(path))


def _from_text(system: System, text: str, source: str) -> Table:
    if not text.strip():
        raise InputError(f"{source} is empty.")
    headings = Headings(system)
    lines = io.StringIO(text).readlines()
    header = find_header(headings, lines)
    if not header:
        shown = text.lstrip().partition("\n")[0][:60]
        known = ", ".join(system.settable)
        raise InputError(f"{source} has no header that names any of: {known}. It starts '{shown}'.")
    rows = Rows(headings, source, lines, header).starts()
    reader = Reader(system, source, list(rows))
    columns = [
        (heading, [row[i].strip() for row in rows.values()])
        for i, heading in enumerate(header.cells)
    ]
    numeric = dict(columns[i] for i in header.numeric)
    return reader.table(columns, _decimal_mark(reader, numeric, header.delimiter))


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
