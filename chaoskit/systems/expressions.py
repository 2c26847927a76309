"""Parses a formula into a graph. Only what is listed here exists: no text is ever run as Python."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from chaoskit.errors import InputError, unknown
from chaoskit.trace import expr as maths
from chaoskit.trace.expr import Expr, as_expr

MOST_NESTING = 64

CONSTANTS = {"pi": math.pi, "π": math.pi}


def _cosh(x: Expr) -> Expr:
    return 0.5 * (maths.exp(x) + maths.exp(-x))


def _other_side(x: Expr) -> Expr:
    """Of a right triangle with the hypotenuse 1. As a product, it loses no digits near 1."""
    return maths.sqrt((1 - x) * (1 + x))


FUNCTIONS: dict[str, tuple[int, Callable[..., Expr]]] = {
    "sin": (1, maths.sin),
    "cos": (1, maths.cos),
    "tan": (1, maths.tan),
    "exp": (1, maths.exp),
    "log": (1, maths.log),
    "sqrt": (1, maths.sqrt),
    "tanh": (1, maths.tanh),
    "sinh": (1, lambda x: maths.tanh(x) * _cosh(x)),  # a difference would cancel near 0
    "cosh": (1, _cosh),
    "abs": (1, abs),
    "sign": (1, lambda x: (x > 0) - (x < 0)),
    "asin": (1, lambda x: maths.atan2(x, _other_side(x))),
    "acos": (1, lambda x: maths.atan2(_other_side(x), x)),
    "atan": (1, lambda x: maths.atan2(x, 1)),
    "atan2": (2, maths.atan2),
    # With this order of operands, NaN in either is not lost.
    "min": (2, lambda a, b: maths.where(a >= b, b, maths.where(a < b, a, a + b))),
    "max": (2, lambda a, b: maths.where(a <= b, b, maths.where(a > b, a, a + b))),
    "where": (3, maths.where),
}

# Each with how tightly it binds.
_OPERATORS: dict[str, tuple[int, Callable[[Expr, Expr], Expr]]] = {
    "<": (1, Expr.__lt__),
    "<=": (1, Expr.__le__),
    ">": (1, Expr.__gt__),
    ">=": (1, Expr.__ge__),
    "+": (2, Expr.__add__),
    "-": (2, Expr.__sub__),
    "*": (3, Expr.__mul__),
    "/": (3, Expr.__truediv__),
    "^": (5, Expr.__pow__),
    "**": (5, Expr.__pow__),
}
_COMPARISON, _SIGN, _POWER = 1, 4, 5

NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)|(?P<name>{NAME})|\*\*|<=|>=|\S"
)
_LOOK_ALIKES = str.maketrans("−–×·", "--**")


class _Token(NamedTuple):
    kind: str | None
    text: str
    place: int


def normal(name: str) -> str:
    """One spelling for letters that can be encoded in two ways."""
    return unicodedata.normalize("NFC", name)


def formula(value: object, key: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f'{key} must be a formula in quotes, such as "-x".')
    return str(value)


def parse(text: str, names: Mapping[str, Expr], key: str) -> Expr:
    """`key` says in an error which formula this is."""
    return _Parser(normal(text).translate(_LOOK_ALIKES), names, key).whole()


def _tokens(text: str) -> Iterator[_Token]:
    for match in _TOKEN.finditer(text):
        yield _Token(match.lastgroup, match.group(), match.start())
    yield _Token(None, "", len(text))


class _Parser:
    def __init__(self, text: str, names: Mapping[str, Expr], key: str) -> None:
        self._text, self._names, self._key = text, names, key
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
        left, compared = self._operand(depth), False
        while self._next.text in _OPERATORS and _OPERATORS[self._next.text][0] > weakest:
            token = self._take()
            binding, operation = _OPERATORS[token.text]
            if compared and binding == _COMPARISON:
                raise self._error("comparisons cannot be chained: multiply them", token)
            compared = binding == _COMPARISON
            right = self._operations(_SIGN if binding == _POWER else binding, depth + 1)
            if token.text == "/" and right is maths.ZERO:
                raise self._error("this divides by zero", token)
            left = self._finite(operation(left, right), token)
        return left

    def _operand(self, depth: int) -> Expr:
        token = self._take()
        if token.kind == "number":
            return self._finite(as_expr(float(token.text)), token)
        if token.kind == "name":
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

    def _name(self, token: _Token) -> Expr:
        if token.text in self._names:
            return self._names[token.text]
        if token.text in CONSTANTS:
            return as_expr(CONSTANTS[token.text])
        if token.text in FUNCTIONS:
            raise self._error(f"{token.text} needs brackets, as in {token.text}(x)", token)
        raise self._error(str(unknown("name", token.text[:40], [*self._names, "pi"])), token)

    def _call(self, token: _Token, depth: int) -> Expr:
        if token.text in self._names:
            raise self._error(f"{token.text} is no function: to multiply, write *", token)
        if token.text not in FUNCTIONS:
            raise self._error(str(unknown("function", token.text[:40], FUNCTIONS)), token)
        arguments: list[Expr] = []
        while not arguments or self._next.text == ",":
            self._take()
            arguments.append(self._operations(0, depth + 1))
        self._expect(")")
        count, function = FUNCTIONS[token.text]
        if len(arguments) != count:
            raise self._error(f"{token.text} takes {count}, not {len(arguments)} arguments", token)
        return self._finite(function(*arguments), token)

    def _take(self) -> _Token:
        token, self._next = self._next, next(self._rest, self._next)
        return token

    def _expect(self, text: str) -> None:
        if (token := self._take()).text == text:
            return
        if token.kind or token.text == "(":
            raise self._error("an operator is missing: to multiply, write *", token)
        raise self._error(
            f"'{token.text}' is out of place" if token.text else "a ) is missing", token
        )

    def _finite(self, result: Expr, token: _Token) -> Expr:
        if result.op == "constant" and not math.isfinite(result.value):
            raise self._error(f"this comes to {result.value}, which is no finite number", token)
        return result

    def _error(self, problem: str, token: _Token) -> InputError:
        near = " ".join(self._text[max(0, token.place - 15) : token.place + 15].split())
        return InputError(
            f"In {self._key}, at character {token.place + 1} ('{near}'): {problem.rstrip('.')}."
        )
