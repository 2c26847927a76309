"""Parses a formula into a graph. Only what is listed here exists: no text is ever run as Python."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from chaoskit.errors import InputError, unknown
from chaoskit.systems.functions import FUNCTIONS, INTERNAL, counts, equal, mod, truth
from chaoskit.systems.overflow import guarded
from chaoskit.trace.expr import PI, ZERO, Expr, as_expr, floor

MOST_NESTING = 64
UNSUPPORTED = "Noise and delay are not supported"

CONSTANTS = {"pi": PI, "π": PI}


_OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER = range(1, 9)

# Each with how tightly it binds.
_OPERATORS: dict[str, tuple[int, Callable[[Expr, Expr], Expr]]] = {
    "or": (_OR, lambda a, b: truth(a) | truth(b)),
    "and": (_AND, lambda a, b: truth(a) & truth(b)),
    "<": (_COMPARISON, Expr.__lt__),
    "<=": (_COMPARISON, Expr.__le__),
    ">": (_COMPARISON, Expr.__gt__),
    ">=": (_COMPARISON, Expr.__ge__),
    "==": (_COMPARISON, equal),
    "!=": (_COMPARISON, lambda a, b: ~equal(a, b)),
    "+": (_SUM, Expr.__add__),
    "-": (_SUM, Expr.__sub__),
    "*": (_PRODUCT, Expr.__mul__),
    "/": (_PRODUCT, Expr.__truediv__),
    "//": (_PRODUCT, lambda a, b: floor(a / b)),
    "%": (_PRODUCT, mod),
    "^": (_POWER, Expr.__pow__),
    "**": (_POWER, Expr.__pow__),
}
_DIVISIONS = "/", "//", "%", "mod", "fmod"
_NOISE_OR_DELAY = re.compile(
    r"(?i)((np|numpy)\.)?(rand\w*|ran|\w*noise\w*|normal|uniform|gauss|wiener|dw|delay|lag|past)\b"
)
_AT_ANOTHER_TIME = re.compile(r"\s*[(\[]\s*(t\s*[-+]|[nk]\s*-\s*\d)")
_MISTAKEN = {"&": "and", "|": "or", "=": "=="}

NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)|(?P<name>{NAME})"
    r"|\*\*|//|[<>=!]=|\S"
)
INVISIBLE = "\N{ZERO WIDTH SPACE}\N{WORD JOINER}\N{ZERO WIDTH NO-BREAK SPACE}\N{SOFT HYPHEN}"
_LOOK_ALIKES = str.maketrans("−–×·", "--**", INVISIBLE)
# Normalising is quadratic in a run of accents, so it takes pieces that are longer than any name.
_BEYOND_ASCII = re.compile(r"[\x00-\x7f]?[^\x00-\x7f]{1,256}")


Unary = Mapping[str, Callable[[Expr], Expr]]
"""Functions of one argument, by name. An `InputError` that one raises is given its place."""


class _Token(NamedTuple):
    kind: str | None
    text: str
    place: int


def normal(name: str) -> str:
    """`name` in Unicode's form NFC, so that a letter with two encodings has one spelling."""
    return _BEYOND_ASCII.sub(lambda piece: unicodedata.normalize("NFC", piece[0]), name)


def formula(value: object, key: str) -> str:
    """The text of a formula that was given as text or as a number. `key` names it in an error."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f'{key} must be a formula in quotes, such as "-x".')
    return str(value)


def parse(text: str, names: Mapping[str, Expr], key: str, more: Unary | None = None) -> Expr:
    """The graph of a formula in `names`, guarded against overflow.

    `key` says in an error which formula this is. `more` has further functions that it may call.
    """
    return guarded([parse_as_written(text, names, key, more)])[0]


def parse_as_written(
    text: str, names: Mapping[str, Expr], key: str, more: Unary | None = None
) -> Expr:
    """The graph of a formula, with no guard against overflow.

    This is for a part of other formulas: only the whole shows whether an overflow is harmless.
    """
    return _Parser(normal(text).translate(_LOOK_ALIKES), names, key, more or {}).whole()


def _tokens(text: str) -> Iterator[_Token]:
    for match in _TOKEN.finditer(text):
        yield _Token(match.lastgroup, match.group(), match.start())
    yield _Token(None, "", len(text))


class _Parser:
    """Parses one formula by precedence climbing."""

    def __init__(self, text: str, names: Mapping[str, Expr], key: str, more: Unary) -> None:
        self._text = text
        self._names = names
        self._key = key
        self._more = more
        self._rest = _tokens(text)
        self._next = next(self._rest)

    def whole(self) -> Expr:
        result = self._operations(0, 0)
        self._expect("")
        return result

    def _operations(self, weakest: int, depth: int) -> Expr:
        """A run of operands joined by operators that bind more tightly than `weakest`."""
        if depth > MOST_NESTING:
            raise self._error(f"it is nested more than {MOST_NESTING} deep", self._next)
        left = self._operand(weakest, depth)
        compared: Expr | None = None
        while self._next.text in _OPERATORS and _OPERATORS[self._next.text][0] > weakest:
            token = self._take()
            binding, operation = _OPERATORS[token.text]
            right = self._operations(_SIGN if binding == _POWER else binding, depth + 1)
            self._check_divisor(right, token)
            if compared is not None and binding == _COMPARISON:
                left &= operation(compared, right)  # a < b < c
            else:
                left = self._finite(operation(left, right), token)
            compared = right if binding == _COMPARISON else None
        return left

    def _operand(self, weakest: int, depth: int) -> Expr:
        token = self._take()
        if token.text == "not" and "not" not in self._names:
            if weakest > _NOT:
                raise self._error("not needs brackets here, as in 2*(not x)", token)
            return ~self._operations(_NOT, depth + 1)
        if token.kind == "number":
            return self._finite(as_expr(float(token.text)), token)
        if token.kind == "name":
            self._check_for_noise_or_delay(token)
            return self._call(token, depth) if self._next.text == "(" else self._name(token)
        if token.text in ("+", "-"):
            operand = self._operations(_SIGN, depth + 1)
            return -operand if token.text == "-" else operand
        if token.text == "(":
            inner = self._operations(0, depth + 1)
            self._expect(")")
            return inner
        found = f"'{token.text}'" if token.text else "the end"
        raise self._error(f"a number, a name or ( is needed, not {found}", token)

    def _check_for_noise_or_delay(self, token: _Token) -> None:
        """Refuse such terms as randn() or x(t - tau), with an error that names noise and delay."""
        name = token.text
        if name in self._names:
            if _AT_ANOTHER_TIME.match(self._text, token.place + len(name)):
                problem = f"{name} has no value at another time. {UNSUPPORTED}"
                raise self._error(f"{problem}. To multiply, write *", token)
        elif _NOISE_OR_DELAY.match(self._text, token.place):
            raise self._error(f"{name[:40]} is unknown. {UNSUPPORTED}", token)

    def _name(self, token: _Token) -> Expr:
        if token.text in self._names:
            return self._names[token.text]
        if token.text in CONSTANTS:
            return CONSTANTS[token.text]
        if token.text in FUNCTIONS or token.text in self._more:
            raise self._error(f"{token.text} needs brackets, as in {token.text}(x)", token)
        raise self._error(str(unknown("name", token.text[:40], [*self._names, "pi"])), token)

    def _call(self, token: _Token, depth: int) -> Expr:
        if token.text in self._names:
            raise self._error(f"{token.text} is no function: to multiply, write *", token)
        # No state's name begins with __, so none can hide a function that is spelled so.
        function = FUNCTIONS.get(token.text.removeprefix("__"), INTERNAL.get(token.text))
        function = function or self._more.get(token.text)
        if function is None:
            known = [*FUNCTIONS, *self._more]
            raise self._error(str(unknown("function", token.text[:40], known)), token)
        arguments: list[Expr] = []
        while not arguments or self._next.text == ",":
            self._take()
            arguments.append(self._operations(0, depth + 1))
        self._expect(")")
        if token.text in self._more and len(arguments) == 1:
            try:
                return self._more[token.text](arguments[0])
            except InputError as error:
                raise self._error(str(error), token) from None
        least, most = (1, 1) if function is self._more.get(token.text) else counts(function)
        if not least <= len(arguments) <= most:
            if most == least:
                count = f"{least}"
            elif most == math.inf:
                count = f"{least} or more"
            else:
                count = f"{least} or {most}"
            raise self._error(f"{token.text} takes {count}, not {len(arguments)} arguments", token)
        self._check_divisor(arguments[-1], token)
        return self._finite(function(*arguments), token)

    def _take(self) -> _Token:
        token = self._next
        self._next = next(self._rest, token)
        return token

    def _expect(self, text: str) -> None:
        token = self._take()
        if token.text == text:
            return
        if token.text in _MISTAKEN:
            raise self._error(f"write '{_MISTAKEN[token.text]}', not '{token.text}'", token)
        if token.kind or token.text == "(":
            raise self._error("an operator is missing: to multiply, write *", token)
        problem = f"'{token.text}' is out of place" if token.text else "a ) is missing"
        raise self._error(problem, token)

    def _check_divisor(self, operand: Expr, token: _Token) -> None:
        if token.text.removeprefix("__") in _DIVISIONS and operand is ZERO:
            raise self._error("this divides by zero", token)

    def _finite(self, result: Expr, token: _Token) -> Expr:
        if result.op == "constant" and not math.isfinite(result.value):
            raise self._error(f"this comes to {result.value}, which is no finite number", token)
        return result

    def _error(self, problem: str, token: _Token) -> InputError:
        near = " ".join(self._text[max(0, token.place - 15) : token.place + 15].split())
        return InputError(
            f"In {self._key}, at character {token.place + 1} ('{near}'): {problem.rstrip('.')}."
        )
