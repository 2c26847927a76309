"""Finds the header of a table in text, and the rows that hold starts. Any other line is named."""

import csv
import io
import itertools
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from chaoskit import numerals
from chaoskit.errors import InputError, warn
from chaoskit.starts import units
from chaoskit.starts.headings import Headings

log = logging.getLogger(__name__)

_LINES_TO_FIND_A_HEADER = 50
_LINES_OF_A_HEADER = 5
_LONGEST_HEADER = 50_000
_MOST_COLUMNS = 2_000
_ROWS_NAMED = 5
_DELIMITERS = ",;\t| "
_SPREADSHEET_ERROR = re.compile(r"#(?:N/[A-Z]|NV|[^\sa-z]+[!?])")
_PROSE_AFTER_A_HASH = re.compile(r"#+ *[^\W\d]")
_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|sum):?", re.I)
_AVERAGE = re.compile(r"(?:mean|average|median|std):?", re.I)
_CODE_FENCE = re.compile(r"```\w*\s*")


@dataclass(frozen=True)
class Header:
    """The line that names a table's columns, and the delimiter at which its rows are cut."""

    line: int
    """Counted from 0."""
    delimiter: str
    cells: list[str]
    numeric: list[int]
    """The columns that name a variable."""
    is_made_up: bool = False
    """If so the table has no header, and `line` is its first row."""

    def split(self, line: str) -> list[str]:
        """The cells of a line, with any quote taken as an ordinary character."""
        cells: list[str] = next(_split([line], self.delimiter, quoting=csv.QUOTE_NONE), [])
        return cells

    def count_numbers(self, row: Sequence[str]) -> int:
        """How many of the variables' columns hold a number in this row."""
        return sum(_is_numeral(row[i]) for i in self.numeric if i < len(row))

    def is_start(self, line: str) -> bool:
        """Whether `line` looks like a start, if only a faulty one."""
        start = line[:_LONGEST_HEADER]
        readings: list[list[str]] = [next(_split([start], self.delimiter), []), self.split(start)]
        return any(self.count_numbers(row) and not self.is_comment(row) for row in readings)

    def is_comment(self, row: Sequence[str]) -> bool:
        """Whether a row is a comment, and not a start whose label begins with #."""
        if not row[0].startswith("#") or _SPREADSHEET_ERROR.fullmatch(row[0].strip()):
            return False
        numbers, width = self.count_numbers(row), len(self.cells)
        if self.delimiter == " " and row[0] == "#":
            return numbers < len(self.numeric) or len(row) != width
        if 0 in self.numeric and row[0].strip("# "):  # where no label can be
            return True
        if numbers and not "".join(row[width:]).strip():
            return False
        return len(row) == 1 or row[0].split()[0].strip("#") == ""


def _split(lines: Iterable[str], delimiter: str, **dialect: Any) -> Any:
    if delimiter == " ":
        lines = map(str.strip, lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **dialect)


def _is_numeral(cell: str) -> bool:
    try:
        numerals.number(cell.strip('" \n').replace(",", "."), "")
    except InputError:
        return False
    return True


def find_header(headings: Headings, lines: Sequence[str]) -> Header | None:
    """The header: of the lines above the first start, the one that names the most variables."""
    found: list[Header] = []
    start = ""
    for index, line in enumerate(lines[: _LINES_TO_FIND_A_HEADER + 1]):
        if fitting := [header for header in found if header.is_start(line)]:
            found = fitting
            start = line
            break
        header = _as_header(headings, lines, index)
        # Below a header, a line such as 2,G is a start with a fault.
        if header and not (found and sum(map(_is_numeral, header.cells)) >= len(header.numeric)):
            found.append(header)

    def merit(header: Header) -> tuple[int, bool, bool, int]:
        is_as_wide = len(header.split(start[:_LONGEST_HEADER])) == len(header.cells)
        may_be_prose = header.delimiter == " " or lines[header.line].startswith("#")
        return len(header.numeric), is_as_wide, not may_be_prose, header.line

    return max(found, key=merit, default=None)


def make_up_header(lines: Sequence[str]) -> Header | None:
    """The headings c1, c2, ... for a table that begins at the first line of nothing but numbers."""
    for index, line in enumerate(lines[: _LINES_TO_FIND_A_HEADER + 1]):
        # A comma comes late, since beside another delimiter it is a decimal mark.
        for delimiter in ";\t|, " if ", " in line else ";\t| ,":
            cells: list[str] = next(_split([line[:_LONGEST_HEADER]], delimiter), [])
            filled = [cell for cell in cells if cell.strip()]
            is_cut = len(cells) > 1 or delimiter == ","
            if filled and is_cut and all(map(_is_numeral, filled)):
                numbers = range(len(cells))
                return Header(index, delimiter, [f"c{i + 1}" for i in numbers], [*numbers], True)
    return None


def _as_header(headings: Headings, lines: Sequence[str], index: int) -> Header | None:
    """The line, cut at the delimiter that gives the most names."""
    text = "".join(line[:_LONGEST_HEADER] for line in lines[index : index + _LINES_OF_A_HEADER])
    header_lines = io.StringIO(text[:_LONGEST_HEADER]).readlines()
    readings = []
    for delimiter in _DELIMITERS:
        cells = _heading_cells(header_lines, delimiter)
        numeric = list(headings.columns(cells[:_MOST_COLUMNS]))
        is_sentence = delimiter == " " and len(numeric) < len(cells) - 1
        # A single column goes as if cut by tabs, so that its commas are decimal marks.
        if numeric and not is_sentence and (len(cells) > 1 or delimiter == "\t"):
            readings.append(Header(index, delimiter, cells, numeric))
    return max(readings, key=lambda header: len(header.numeric), default=None)


def _heading_cells(lines: Sequence[str], delimiter: str) -> list[str]:
    first = lines[0].lstrip("# ") if delimiter == " " else lines[0]
    return next(_split([first, *lines[1:]], delimiter), [])


def _log_skipped(numbers: Sequence[int]) -> None:
    listing = ", ".join(map(str, numbers[:_ROWS_NAMED]))
    if len(numbers) > _ROWS_NAMED:
        listing += f" and {len(numbers) - _ROWS_NAMED:,} more"
    what = "titles, comments, totals or the header again"
    log.info(f"The rows with these numbers are skipped, as {what}: {listing}.")


@dataclass(frozen=True)
class Rows:
    """The lines of a table's text, sorted into starts and lines to skip."""

    headings: Headings
    source: str
    lines: Sequence[str]
    header: Header

    def starts(self) -> dict[int, list[str]]:
        """The cells of each start, by the number of its line. All are as wide as the header."""
        self._check_header()
        header = self.header
        width = len(header.cells)
        titles = {n: line for n, line in enumerate(self.lines[: header.line], 1) if line.strip()}
        rows: dict[int, list[str]] = {}
        skipped = list(titles)
        possible_comments = []
        for number, line in titles.items():
            cells = header.split(line[:_LONGEST_HEADER])
            is_whole = header.count_numbers(cells) == len(header.numeric)
            if is_whole and header.is_start(line):
                warn(f"{self._place(number)} looks like a start, but is above the header: skipped.")
        for number, row in self._records():
            is_plain = len(row) == width and row[0][:1] != "#"
            if is_plain and row[header.numeric[0]].lstrip("-")[:1].isdigit():  # for speed
                rows[number] = row
            elif not "".join(row).strip() and self.lines[number - 1].strip() != '""':
                continue  # pandas writes "" for a lone cell that is missing
            elif self._is_no_start(number, row, bool(rows), titles.values()):
                skipped.append(number)
            else:
                rows[number] = self._fitted(number, row)
                if 0 not in header.numeric and _PROSE_AFTER_A_HASH.match(row[0]):
                    possible_comments.append(number)
        if possible_comments:
            place = self._place(possible_comments[0])
            warn(f"{place} is taken as a start, with # in its label. Is it a comment?")
        self._check_for_units(rows)
        if rows and 0 not in header.numeric:
            last = next(reversed(rows))
            label = rows[last][0].strip()
            if _TOTAL.fullmatch(label):
                del rows[last]
                skipped.append(last)
            elif _AVERAGE.fullmatch(label):
                warn(f"{self._place(last)} is taken as a start. Is '{label}' a summary?")
        if skipped:
            _log_skipped(skipped)
        return rows

    def _check_header(self) -> None:
        cells = self.header.cells
        place = self._place(self.header.line + 1)
        if len(cells) > 2 and self.header.numeric == [0] and all(map(_is_numeral, cells[1:10])):
            raise InputError(
                f"{place} has a name and then numbers. Transpose the table, so that each variable "
                "has a column, and each start a row."
            )
        if len(cells) > _MOST_COLUMNS or len(self.lines[self.header.line]) > _LONGEST_HEADER:
            raise InputError(
                f"{place}: the header is too long. It may have {_MOST_COLUMNS:,} columns and "
                f"{_LONGEST_HEADER:,} characters."
            )

    def _check_for_units(self, rows: dict[int, list[str]]) -> None:
        """Refuse a first row that holds the columns' units."""
        if not rows:
            return
        number, row = next(iter(rows.items()))
        cells = [row[i].strip(" ()[]") for i in self.header.numeric]
        are_units = all(cell in ("", "-", "s") or units.is_familiar(cell) for cell in cells)
        if are_units and any(map(units.is_familiar, cells)):
            raise InputError(
                f"{self._place(number)} holds units. Put each in its heading, as in x (m)."
            )

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """The line number and cells of each row below the header. A quoted cell may span lines."""
        first = self.header.line
        done = 0
        parsed = _split(itertools.islice(self.lines, first, None), self.header.delimiter)
        try:
            for row in parsed:
                number = first + done + 1
                height = parsed.line_num - done
                if height > 1 and self._has_stray_quotes(number, height):
                    spanned = self.lines[number - 1 : number - 1 + height]
                    for line_number, line in enumerate(spanned, number):
                        yield line_number, self.header.split(line)
                elif done or self.header.is_made_up:
                    yield number, row
                done = parsed.line_num
        except csv.Error as error:
            number = first + done + 1
            most = csv.field_size_limit()
            if len(self.lines[number - 1]) > most:
                problem = f"a cell has more than {most:,} characters, which is the most."
            else:
                problem = f"{error}. Is a quote left open?"
            raise InputError(f"{self._place(number)}: {problem}") from None

    def _has_stray_quotes(self, number: int, height: int) -> bool:
        """Whether lines that quotes hold together are rows of their own, as with 5" and 6"."""
        header = self.header
        last = number + height - 1
        spanned = self.lines[number - 1 : last]
        is_header = number - 1 == header.line
        starts = sum(header.is_start(line.replace('"', "")) for line in spanned)
        if "".join(spanned).count('"') % 2 or (is_header and starts):
            raise InputError(f"{self._place(number)}: a quote is left open.")
        if starts < (1 if spanned[0].startswith("#") else 2):
            return False
        try:
            list(_split(spanned, header.delimiter, strict=True))
        except csv.Error:
            return True
        warn(f"{self._place(number)}: a quoted label spans rows {number} to {last}, as one row.")
        return False

    def _is_no_start(
        self, number: int, row: list[str], follows_a_start: bool, titles: Iterable[str]
    ) -> bool:
        """Whether a row is a comment, or a title or header that joined files repeat."""
        header = self.header
        if not header.count_numbers(row):
            line = self.lines[number - 1].lstrip("\ufeff")
            cells = _heading_cells([line[:_LONGEST_HEADER]], header.delimiter)[:_MOST_COLUMNS]
            if _CODE_FENCE.fullmatch(line):
                return True
            if line in titles or self._meaning(cells) == self._meaning(header.cells):
                return True
            named = self.headings.columns(cells)
            if len(cells) == len(header.cells) and len(named) >= len(header.numeric):
                problem = f"is a second header, unlike that in row {header.line + 1}"
                if follows_a_start:
                    raise InputError(
                        f"{self._place(number)} {problem}. "
                        "Give the tables the same columns, in the same order."
                    )
                warn(f"{self._place(number)} {problem}, which is the one that is used.")
        return header.is_comment(row)

    def _meaning(self, cells: Sequence[str]) -> list[tuple[int, str, str | None]]:
        return [(i, column.name, column.unit) for i, column in self.headings.columns(cells).items()]

    def _fitted(self, number: int, row: list[str]) -> list[str]:
        """The row, padded to the header's width. One with too many cells is refused."""
        width = len(self.header.cells)
        if "".join(row[width:]).strip():
            problem = f"it has {len(row):,} cells, and the header {width}."
            has_digits_alone = any(cell.strip().isdigit() for cell in row[1:])
            if self.header.delimiter == "," and has_digits_alone and len(row) <= 2 * width:
                problem += " Are there decimal commas? Then separate the columns by ;."
            elif len(row) >= 2 * width:
                problem += " Each start needs a line of its own."
            else:
                problem += " Does a label with a delimiter in it lack quotes?"
            raise InputError(f"{self._place(number)}: {problem}")
        return (row + [""] * width)[:width]

    def _place(self, number: int) -> str:
        return f"{self.source}, row {number}"
