"""Writes out the keys that stand for many numbered ones, such as "x[i in 0..39]"."""

import re
from collections.abc import Mapping
from typing import Any

from chaoskit.errors import InputError, shortened
from chaoskit.systems.expressions import (
    formula_or_list,
    parse_as_written,
    parse_definition,
    parse_range,
)
from chaoskit.systems.functions import FUNCTIONS
from chaoskit.systems.limits import Budget
from chaoskit.systems.parser import CONSTANTS, numbered_name
from chaoskit.systems.tokens import NAME, names_in, normal, with_name_replaced
from chaoskit.trace.expr import Expr, symbol

_KEY = re.compile(rf"({NAME})\[(?:\s*({NAME})\s+in\s)?(.*)\]", re.DOTALL)
_OF_NUMBERS = "parameters", "start"
_OF_FORMULAS = "definitions", "equations", "next", "forces"


def written_out(given: Mapping[str, Any]) -> dict[str, Any]:
    """A definition with a plain key for each name that one of its numbered keys stands for."""
    tables = [table for table in (*_OF_NUMBERS, *_OF_FORMULAS) if table in given]
    keys = [*given.get("angles", ()), *(key for table in tables for key in given[table])]
    if not any(_KEY.fullmatch(key) for key in keys):
        return dict(given)
    writer = _Writer(given)
    angles = [name for key in given.get("angles", ()) for name in writer.names(key)]
    return {**given, "angles": angles, **{name: writer.table(name) for name in tables}}


class _Writer:
    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = given
        self._budget = Budget()
        # A parameter is known only so that an error can say why it will not do.
        self._known: dict[str, Expr] = {name: symbol(name) for name in given.get("parameters", ())}
        for name, value in given.get("definitions", {}).items():
            key = f"definitions.{name}"
            text = "" if _KEY.fullmatch(name) else formula_or_list(value, key)
            if text and all(map(self._is_known, names_in(text))):
                self._known[normal(name)] = parse_definition(text, self._known, key, self._budget)

    def _is_known(self, name: str) -> bool:
        return name in self._known or name in CONSTANTS or name in FUNCTIONS

    def names(self, key: str) -> dict[str, int]:
        """The names that a key stands for, each with its number."""
        match = _KEY.fullmatch(normal(key))
        if not match:
            return {key: 0}
        place = f"the range of {shortened(key)}"
        numbers = parse_range(match[3], self._known, place, self._budget)
        if not numbers or numbers[0] < 0:
            raise InputError(f"In {place}, the numbers must rise, from 0 or more.")
        return {numbered_name(match[1], number): number for number in numbers}

    def table(self, table: str) -> dict[str, Any]:
        """One table, written out. A plain key overrules a numbered one."""
        given = self._given[table]
        plain = {key: value for key, value in given.items() if not _KEY.fullmatch(key)}
        entries: dict[str, Any] = {}
        for key, value in given.items():
            new = {key: value} if key in plain else self._entries(table, key, value)
            for name in new.keys() & entries.keys() - plain.keys():
                raise InputError(f"Two numbered keys under [{table}] both give {name}.")
            entries |= new
        return entries | plain

    def _entries(self, table: str, key: str, value: Any) -> dict[str, Any]:
        names = self.names(key)
        place = f"{table}.{shortened(key)}"
        if isinstance(value, list | tuple):
            if len(value) != len(names):
                raise InputError(f"{place} has {len(value):,} values for {len(names):,} names.")
            return dict(zip(names, value, strict=True))
        match = _KEY.fullmatch(normal(key))
        index = match and match[2]
        self._budget.spend(len(names) * len(str(value)))
        if not (index and isinstance(value, str) and index in names_in(value)):
            return dict.fromkeys(names, value)
        texts = {name: with_name_replaced(value, index, str(n)) for name, n in names.items()}
        if table in _OF_FORMULAS:
            return texts
        return {name: self._number(text, f"{table}.{name}") for name, text in texts.items()}

    def _number(self, text: str, key: str) -> float:
        value = parse_as_written(text, self._known, key, budget=self._budget)
        if value.op != "constant":
            raise InputError(f"{key} must be one number, which depends on no parameter.")
        return float(value.value)
