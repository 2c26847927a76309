"""The lines of an .ode file: joined where they go on, without comments, and arrays written out."""

import contextlib
import operator
import re
from collections.abc import Iterator
from typing import NamedTuple

from chaoskit.errors import InputError, shortened, warn
from chaoskit.systems.limits import Budget
from chaoskit.systems.tokens import plain

_RANGE = re.compile(r"\[ ?(-?[0-9]{1,9}) ?\.\. ?(-?[0-9]{1,9}) ?\]")
_INDEX = re.compile(r"\[([^][]*)\]")
_FROM_J = re.compile(r"j(?:([-+*])([0-9]{1,9}))?")
_STEPS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_VOLTERRA = re.compile(r"\bint ?[{[](?![-0-9j+* ]*(\.\.[0-9 ]*)?\](?! ?{))")
_END = re.compile(r"(d|done)\b[^=]*")
_DECORATION = re.compile(r"\W*|end|```\w+")


class Line(NamedTuple):
    """One statement in lower case, and where in the file it begins."""

    number: int
    text: str
    is_an_array: bool = False
    """Whether it was written out from a range of its own, as x[1..9]'=0 has."""


@contextlib.contextmanager
def blaming(line: Line) -> Iterator[None]:
    """Put the line in front of an `InputError` that is raised inside, unless it has one."""
    try:
        yield
    except LineError:
        raise
    except InputError as error:
        raise LineError(line, str(error)) from None


class LineError(InputError):
    """What is wrong with one line."""

    def __init__(self, line: Line, problem: str) -> None:
        super().__init__(f"In line {line.number} ({shortened(line.text)}): {problem.rstrip('.')}.")


def unsupported(feature: str) -> InputError:
    """The error for a part of XPPAUT's language that chaoskit cannot solve."""
    return InputError(f"chaoskit does not support {feature}")


def lines_of(text: str, budget: Budget) -> Iterator[Line]:
    """The statements up to `done`. Each block from %[1..9] to % is repeated for its numbers."""
    opening: Line | None = None
    block: list[Line] = []
    for line in _joined(text):
        if _END.fullmatch(line.text):
            break
        if not line.text.startswith("%"):
            if opening:
                block.append(line)
            else:
                yield from _written_out(line, budget)
        elif opening:
            yield from _repeated(block, opening, budget)
            opening = None
        elif re.match(r"% ?\[ ?-?[0-9]", line.text):
            opening = line
            block = []
    if opening:
        raise LineError(opening, "this block needs a line with % at its end")


def _joined(text: str) -> Iterator[Line]:
    """Each line that says something, with those that a backslash joins to it."""
    rows = enumerate(plain(text).lower().split("\n"), 1)
    for number, row in rows:
        row = row.strip()
        if row.startswith(("#", '"')) and not re.match(r"#include\s+(\S+$|\S+\.\w)", row):
            _skip_rest_of_comment(row, rows)
            continue
        parts = [_without_comment(Line(number, row))]
        while parts[-1].endswith("\\"):
            parts[-1] = parts[-1].rstrip("\\")
            _, row = next(rows, (number, ""))
            parts.append(_without_comment(Line(number, row)))
        statement = "".join(parts).strip()
        if statement.startswith("%") or not _DECORATION.fullmatch(statement):
            yield Line(number, statement)


def _skip_rest_of_comment(row: str, rows: Iterator[tuple[int, str]]) -> None:
    """In XPPAUT, a backslash anywhere in a comment makes the next line a part of it."""
    while "\\" in row:
        number, row = next(rows, (0, ""))
        if "=" in row and not row.lstrip().startswith(("#", '"')):
            warn(f"Line {number} is skipped, as in XPPAUT: the comment above it has a backslash.")


def _without_comment(line: Line) -> str:
    """Its text with single spaces, up to any # or %. One space stays at the start."""
    text = re.sub(r"\s+", " ", line.text)
    if text.startswith("#include"):
        raise LineError(line, str(unsupported("other files (#include)")))
    code = text[:1] + re.split("[#%]", text[1:], maxsplit=1)[0]
    if not code.startswith("%") and _VOLTERRA.search(code):
        raise LineError(line, str(unsupported("Volterra integrals (int)")))
    return code.rstrip()


def _written_out(line: Line, budget: Budget) -> Iterator[Line]:
    """A line such as x[1..9]'=x[j-1] once for each of its numbers, and any other as it is."""
    if _RANGE.search(line.text):
        template = line._replace(text=_RANGE.sub("[j]", line.text, count=1), is_an_array=True)
        yield from _repeated([template], line, budget)
    else:
        yield _numbered(line, None)


def _repeated(block: list[Line], ranged: Line, budget: Budget) -> Iterator[Line]:
    """The lines of `block` for each number of the range that is in `ranged`."""
    with blaming(ranged):
        ends = _RANGE.search(ranged.text)
        if not ends:
            raise InputError("a range is written as [1..9]")
        first, last = map(int, ends.groups())
        step = 1 if first <= last else -1
        numbers = range(first, last + step, step)
        budget.spend(len(numbers) * (1 + sum(len(line.text) for line in block)))
    for j in numbers:
        for line in block:
            yield _numbered(line, j)


def _numbered(line: Line, j: int | None) -> Line:
    """The line with digits for each index. As in XPPAUT, that is a change of its text alone."""

    def digits(match: re.Match[str]) -> str:
        index = match[1].replace(" ", "")
        if re.fullmatch("[0-9]+", index):
            return index
        from_j = _FROM_J.fullmatch(index)
        if j is None or not from_j:
            raise LineError(
                line,
                f"{shortened(match[0])} is no index. After one range such as [1..9], write [j], "
                "[j+1], [j-1] or [j*2]",
            )
        sign, amount = from_j.groups()
        return str(_STEPS[sign](j, int(amount)) if sign else j)

    return line._replace(text=_INDEX.sub(digits, line.text))
