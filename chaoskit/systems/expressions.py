"""Makes graphs of the formulas that users give."""

from collections.abc import Mapping

from chaoskit.errors import InputError
from chaoskit.systems.limits import Budget
from chaoskit.systems.overflow import guarded
from chaoskit.systems.parser import Parser, Unary
from chaoskit.trace.expr import Expr


def formula(value: object, key: str) -> str:
    """The text of a formula that was given as text or as a number. `key` names it in an error."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f'{key} must be a formula in quotes, such as "-x".')
    return str(value)


def formula_or_list(value: object, key: str) -> str:
    """As `formula`, for a definition, which may be a list of those."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(formula(item, key) for item in value)}]"
    return formula(value, key)


def parse(
    text: str,
    names: Mapping[str, Expr],
    key: str,
    more: Unary | None = None,
    budget: Budget | None = None,
) -> Expr:
    """The graph of a formula in `names`, guarded against overflow.

    `key` says in an error which formula this is. `more` has further functions that it may call.
    Formulas that share a `budget` are limited together.
    """
    return guarded([parse_as_written(text, names, key, more, budget)])[0]


def parse_as_written(
    text: str,
    names: Mapping[str, Expr],
    key: str,
    more: Unary | None = None,
    budget: Budget | None = None,
) -> Expr:
    """The graph of a formula, with no guard against overflow.

    This is for a part of other formulas: only the whole shows whether an overflow is harmless.
    """
    return Parser(text, names, key, more or {}, budget or Budget()).whole()


def parse_definition(text: str, names: Mapping[str, Expr], key: str, budget: Budget) -> Expr:
    """As `parse_as_written`, but it may be a list too."""
    return Parser(text, names, key, {}, budget).whole(may_be_a_list=True)


def parse_range(text: str, names: Mapping[str, Expr], key: str, budget: Budget) -> range:
    """The whole numbers in a text such as 1..N, with both ends."""
    return Parser(text, names, key, {}, budget).whole_range()
