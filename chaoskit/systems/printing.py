"""Prints graphs as formulas, which the parser reads back as the same graphs."""

import collections
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from chaoskit.systems.functions import INFINITY, RESERVED
from chaoskit.trace.expr import Expr
from chaoskit.trace.graph import walk
from chaoskit.trace.tables import TABLE_OPERATIONS, entries

_LONGEST_PART = 100  # characters, which also keeps a formula within the parser's nesting

# How tightly each kind of text holds together.
_COMPARISON, _SUM, _PRODUCT, _ATOM = range(4)
_INFIX = {
    "less": ("<", _COMPARISON),
    "less_equal": ("<=", _COMPARISON),
    "add": ("+", _SUM),
    "sub": ("-", _SUM),
    "mul": ("*", _PRODUCT),
    "div": ("/", _PRODUCT),
}


class _Text(NamedTuple):
    text: str
    binding: int = _ATOM

    def at_least(self, binding: int) -> str:
        """The text, in brackets unless it holds together that tightly."""
        return self.text if self.binding >= binding else f"({self.text})"


def printed(tables: dict[str, Any]) -> dict[str, Any]:
    """A system's tables with a formula for each graph, and the `definitions` that those use."""
    printer = _Printer(list(_graphs_in(tables)))

    def with_formulas(data: Any) -> Any:
        if isinstance(data, dict):
            return {key: with_formulas(value) for key, value in data.items()}
        if isinstance(data, list):
            return [with_formulas(item) for item in data]
        return printer.texts[data].text if isinstance(data, Expr) else data

    definitions = {name: text for text, name in printer.names.items()}
    return {**with_formulas(tables), "definitions": definitions}


def _graphs_in(data: Any) -> Iterator[Expr]:
    if isinstance(data, Expr):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _graphs_in(item)


class _Printer:
    """The text of each node. A table has a name, and so has a part that is shared or long."""

    def __init__(self, outputs: Sequence[Expr]) -> None:
        self.texts: dict[Expr, _Text] = {}
        self.names: dict[str, str] = {}
        """The name of each definition, by its text."""
        self._table_names: dict[bytes, str] = {}
        nodes = list(walk(outputs))
        uses = collections.Counter(outputs)
        uses.update(operand for expr in nodes for operand in expr.args)
        for expr in nodes:
            text = self._text(expr, [self.texts[operand] for operand in expr.args])
            if expr.args and (uses[expr] > 1 or len(text.text) > _LONGEST_PART):
                text = _Text(self._name(text.text))
            self.texts[expr] = text

    def _name(self, text: str) -> str:
        return self.names.setdefault(text, f"_{len(self.names)}")

    def _text(self, expr: Expr, operands: list[_Text]) -> _Text:
        if expr.op == "symbol":
            return _Text(expr.value)
        if expr.op == "constant":
            return self._constant(expr)
        if expr.op == "neg":
            return _Text(f"-{operands[0].at_least(_ATOM)}", _PRODUCT)
        if expr.op in _INFIX:
            sign, binding = _INFIX[expr.op]
            left = operands[0].at_least(max(binding, _SUM))  # a < b < c would be a chain
            return _Text(f"{left} {sign} {operands[1].at_least(binding + 1)}", binding)
        arguments = [operand.text for operand in operands]
        if expr.op in TABLE_OPERATIONS:
            arguments.append(self._table(expr.value))
        # A parameter may hide any function that is not reserved, but not this spelling of it.
        function = expr.op if expr.op in RESERVED else f"__{expr.op}"
        return _Text(f"{function}({', '.join(arguments)})")

    def _constant(self, constant: Expr) -> _Text:
        """With all that a higher precision knows of it, as of π or of √2."""
        exact = constant.exact
        if isinstance(exact, Expr):
            return self._text(exact, [self._constant(operand) for operand in exact.args])
        if exact is not None:
            rest = float(exact - Fraction(constant.value))
            return _Text(f"{constant.value!r} + {rest!r}", _SUM)
        size = abs(constant.value)
        digits = INFINITY if size == math.inf else repr(size).removesuffix(".0")
        return _Text(f"-{digits}", _PRODUCT) if constant.value < 0 else _Text(digits)

    def _table(self, table: bytes) -> str:
        if table not in self._table_names:
            self._table_names[table] = self._name(str(entries(table).tolist()))
        return self._table_names[table]
