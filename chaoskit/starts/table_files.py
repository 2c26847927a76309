"""Finds the header, the delimiter and the decimal mark of a table of starts, in a file."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from chaoskit.errors import InputError
from chaoskit.files import read_bytes, read_text
from chaoskit.model import System
from chaoskit.starts.tables import Reader, Table, from_array

MOST_BYTES = 2_000_000_000
_LINES_TO_FIND_A_HEADER = 50
_DELIMITERS = ",;\t| "
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}\D*")


def from_file(system: System, path: Path) -> Table:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a spreadsheet: save it as CSV.")
    if path.suffix.lower() != ".npy":
        return _from_text(system, read_text(path, MOST_BYTES), str(path))
    content = read_bytes(path, MOST_BYTES)
    try:
        array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        raise InputError(f"{path} is not a plain .npy array: {error}.") from None
    return from_array(system, array, str(path))


def _split(lines: Sequence[str] | Iterator[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=False)


def _from_text(system: System, text: str, source: str) -> Table:
    if not text.strip():
        raise InputError(f"{source} is empty.")
    first, delimiter = _find_header(Reader(system, source), text)
    lines: Iterator[str] = itertools.islice(io.StringIO(text), first, None)
    if delimiter == " ":
        lines = itertools.chain([next(lines).strip("# \n")], map(str.strip, lines))
    parsed = _split(lines, delimiter)
    rows, numbers = [], []
    try:
        header = next(parsed)
        for row in parsed:
            if not "".join(row).strip() or (
                row[0].startswith("#") and (len(row) == 1 or row[0] == "#")
            ):
                continue
            numbers.append(first + parsed.line_num)
            if len(row) != len(header):
                if "".join(row[len(header) :]).strip():
                    hint = " Are there decimal commas? Then separate the columns by ;."
                    hint = hint if delimiter == "," else ""
                    raise InputError(
                        f"{source}, row {numbers[-1]}: "
                        f"it has {len(row)} cells, and the header {len(header)}.{hint}"
                    )
                row = (row + [""] * len(header))[: len(header)]
            rows.append(row)
    except csv.Error as error:
        raise InputError(
            f"{source}, row {first + parsed.line_num}: {error}. Is a quote left open?"
        ) from None
    reader = Reader(system, source, numbers)
    columns = [(heading, [row[i] for row in rows]) for i, heading in enumerate(header)]
    for heading, cells in columns:
        if "\n" in "".join(cells) and text.count('"') % 2:
            index = next(i for i, cell in enumerate(cells) if "\n" in cell)
            raise reader.error(index, heading, "a quote is left open.")
    columns = [(heading, list(map(str.strip, cells))) for heading, cells in columns]
    numeric = {heading: cells for heading, cells in columns if reader.recognise(heading)[0]}
    return reader.table(columns, _decimal_mark(reader, numeric, delimiter))


def _find_header(reader: Reader, text: str) -> tuple[int, str]:
    """The line and the delimiter that give the most names. Of equals, a title is the earlier."""
    best, found = 1, None
    for index, line in enumerate(itertools.islice(io.StringIO(text), _LINES_TO_FIND_A_HEADER)):
        for delimiter in reversed(_DELIMITERS):
            cells: list[str] = next(_split([line.strip()[:10_000]], delimiter), [])
            cells = [cell for cell in cells if cell.strip("# ")]
            names = sum(len(cell) < 100 and reader.recognise(cell)[0] is not None for cell in cells)
            is_sentence = delimiter == " " and names < len(cells) - 1
            if names >= best and not is_sentence:
                # A single column has no delimiter, so its commas are decimal marks.
                best, found = names, (index, delimiter if delimiter in line.strip() else "\t")
    if found is None:
        shown = text.lstrip().partition("\n")[0][:60]
        known = ", ".join(reader.system.settable)
        raise InputError(
            f"{reader.source} has no header that names any of: {known}. It starts '{shown}'."
        )
    return found


def _decimal_mark(reader: Reader, columns: Mapping[str, list[str]], delimiter: str) -> str:
    """One mark for the whole file. In 1,234 or 1.234 alone, it might separate thousands."""
    joined = {heading: "".join(cells) for heading, cells in columns.items()}
    if not any("," in text for text in joined.values()):
        return "."

    def holding(mark: str) -> Iterator[tuple[int, str, str]]:
        for heading, cells in columns.items():
            yield from ((i, heading, cell.strip()) for i, cell in enumerate(cells) if mark in cell)

    index, heading, cell = next(holding(","))
    for place, column, other in holding("."):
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
