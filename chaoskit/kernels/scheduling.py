"""The order in which a kernel does its work, and which calls it inlines. Neither changes a bit."""

from collections.abc import Sequence

from chaoskit.kernels.maths import FUNCTIONS
from chaoskit.trace.expr import Expr
from chaoskit.trace.graph import walk
from chaoskit.trace.packed import POINTERS

_MOST_TO_INTERLEAVE = 400
_LAST_FEW = 5
_SERIES = 15  # operations in an elementary function
_MOST_TO_INLINE = 2000  # operations, in all calls together


def are_small(calls: Sequence[Expr]) -> bool:
    """Whether copies of them all would still compile quickly, and fit the cache of instructions."""
    work = 0
    for call in calls:
        nodes = list(walk(call.value.outputs))
        work += sum(_SERIES if expr.op in FUNCTIONS else 1 for expr in nodes)
        has_arrays = any(expr.op in POINTERS for expr in (*nodes, *call.args))
        if work > _MOST_TO_INLINE or has_arrays or call.value.repeats > 1:
            return False
    return True


def scheduled(outputs: Sequence[Expr], spares_registers: bool) -> list[Expr]:
    """Each call comes just after the work on its arguments, so that few values wait across it.

    If it `spares_registers`, then before the last few calls all that can be done is done. The
    many slopes of a method give way to the few sums that are still to be made of them.
    """
    nodes = list(walk(outputs))
    calls = [expr for expr in nodes if expr.op == "call"]
    if spares_registers and len(calls) > _LAST_FEW:
        early, late = calls[:-_LAST_FEW], calls[-_LAST_FEW:]
        return list(walk([*early, *_not_waiting_for(late, nodes), *late, *outputs]))
    order: list[Expr] = []
    stretch: list[Expr] = []
    for expr in walk([*calls, *outputs]):
        stretch.append(expr)
        if expr.op == "call":
            order += _most_urgent_first(stretch)
            stretch = []
    return order + _most_urgent_first(stretch)


def _not_waiting_for(calls: Sequence[Expr], nodes: Sequence[Expr]) -> list[Expr]:
    """Those of `nodes` that need the result of some call, but of none of these."""
    waiting, fed = set(calls), set[Expr]()
    for expr in nodes:
        if not waiting.isdisjoint(expr.args):
            waiting.add(expr)
        elif expr.op == "result" or not fed.isdisjoint(expr.args):
            fed.add(expr)
    return [expr for expr in nodes if expr in fed and expr not in waiting]


def _most_urgent_first(nodes: list[Expr]) -> list[Expr]:
    """Nodes in order of the longest chain that waits for them, so that chains run side by side.

    In a large graph that keeps too many values alive, and each chain is better finished first.
    """
    if len(nodes) > _MOST_TO_INTERLEAVE:
        return nodes
    waiting = dict.fromkeys(nodes, 0)
    for expr in reversed(nodes):
        for operand in expr.args:
            if operand in waiting:
                waiting[operand] = max(waiting[operand], waiting[expr] + 1)
    return sorted(nodes, key=lambda expr: -waiting[expr])
