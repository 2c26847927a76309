"""Tables of numbers, which a graph reads by index, so that its size does not depend on theirs.

A node of the operations `lookup` and `rank` holds its table as its `value`. That is the bytes of
the floats, since those are hashed only once.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chaoskit.trace.expr import ZERO, Expr, as_expr, below, node, where

TABLE_OPERATIONS = "lookup", "rank"


def table_of(numbers: ArrayLike) -> bytes:
    """These numbers as a table."""
    return np.asarray(numbers, np.float64).tobytes()


def entries(table: bytes) -> NDArray[np.float64]:
    """The numbers in a table."""
    return np.frombuffer(table, np.float64)


def lookup(index: Expr, table: bytes) -> Expr:
    """The entry at a whole `index`, from 0. An index outside the table gives the nearest end."""
    return on_table("lookup", index, table)


def rank(x: Expr, table: bytes) -> Expr:
    """How many entries of an increasing table are at most `x`. For NaN, that is all of them.

    It is no switch to locate, but its `floor` is one, with a step at each entry.
    """
    return on_table("rank", x, table)


def on_table(op: str, operand: Expr, table: bytes) -> Expr:
    """One of the `TABLE_OPERATIONS`, folded if its operand is a constant."""
    if operand.op == "constant":
        return as_expr(on_a_number(op, operand.value, table))
    return node(op, operand, value=table)


def on_a_number(op: str, operand: float, table: bytes) -> float:
    """The value of one of the `TABLE_OPERATIONS`."""
    numbers = entries(table)
    if op == "rank":
        return float(np.searchsorted(numbers, operand, side="right"))
    index = 0 if math.isnan(operand) else int(np.clip(operand, 0, len(numbers) - 1))
    return float(numbers[index])


def searched(x: Expr, table: bytes) -> Expr:
    """`rank`, as a binary search in lookups."""
    size = len(entries(table))
    count = ZERO
    for bit in reversed(range(size.bit_length())):
        more = count + 2**bit
        count = where(below(x, lookup(more - 1, table)), count, more)
    return where(below(count, size), count, size)
