"""Lists in formulas, and interpolation in them.

A list is a node only while formulas are parsed. What reads it makes a table of it.
"""

import collections
import itertools
from collections.abc import Callable, Sequence

from chaoskit.errors import InputError
from chaoskit.trace.expr import Expr, below, floor, node, total, where
from chaoskit.trace.tables import lookup, rank, table_of

MOST_POINTS = 20_000


def as_list(items: Sequence[Expr]) -> Expr:
    """The node that stands for a list."""
    return node("list", *items)


def is_list(expr: Expr) -> bool:
    """Whether a parsed value is a list, and so no number."""
    return expr.op == "list"


def interpolated(x: Expr, points: Sequence[float], values: Sequence[Expr]) -> Expr:
    """The broken line through `values` at `points`, which is level beyond its ends.

    A point that is given twice is a jump, and has the later value.
    """
    if len(points) != len(values) or not values:
        raise InputError(f"interp has {len(values):,} values for {len(points):,} points.")
    if len(points) > MOST_POINTS:
        raise InputError(f"interp has {len(points):,} points, and {MOST_POINTS:,} is the most.")
    if not all(a <= b for a, b in itertools.pairwise(points)):
        raise InputError("interp needs points that are constant and increase.")

    piece = _piece(x, points)
    # One more point at each end makes the level parts pieces like any other.
    first, last = points[0], points[-1]
    knots = table_of([first - (1 + abs(first)), *points, last + (1 + abs(last))])
    heights = [values[0], *values, values[-1]]
    x0, x1 = lookup(piece, knots), lookup(piece + 1, knots)
    y0, y1 = _chosen(piece, heights), _chosen(piece + 1, heights)
    return y0 + (x - x0) * ((y1 - y0) / (x1 - x0))


def _piece(x: Expr, points: Sequence[float]) -> Expr:
    """How many points are at most `x`. All the kinks are one switch.

    Each jump is a switch of its own, since the motion may stick on it.
    """
    counts = collections.Counter(points)
    kinks = [point for point, count in counts.items() if count == 1]
    jumps = total(count * (x >= point) for point, count in counts.items() if count > 1)
    return floor(rank(x, table_of(kinks))) + jumps if kinks else jumps


def _chosen(index: Expr, items: Sequence[Expr]) -> Expr:
    """The item at a whole index."""
    constants = [item.value if item.op == "constant" else 0 for item in items]
    chosen = lookup(index, table_of(constants))
    for place, item in enumerate(items):
        if item.op != "constant":
            chosen = where(below((index - place) ** 2, 0.25), item, chosen)
    return chosen


def _numbers(items: Expr) -> list[float]:
    if any(item.op != "constant" for item in items.args):
        raise InputError("the points must be constant")
    return [item.value for item in items.args]


ON_LISTS: dict[str, Callable[..., Expr]] = {
    "interp": lambda x, points, values: interpolated(x, _numbers(points), values.args),
    # What only a traced Python function writes.
    "__lookup": lambda index, items: lookup(index, table_of(_numbers(items))),
    "__rank": lambda x, items: rank(x, table_of(_numbers(items))),
}
"""The functions that take a number, and then lists."""
