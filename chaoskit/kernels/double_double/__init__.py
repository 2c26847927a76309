"""Rewrites a graph in pairs of floats. The result is an ordinary graph, for float64."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from chaoskit.kernels.double_double.arithmetic import Pair, choose
from chaoskit.kernels.double_double.functions import FUNCTIONS
from chaoskit.trace.expr import ZERO, Expr, apply, node, rough_log2, where
from chaoskit.trace.graph import Subroutine, argument, walk
from chaoskit.trace.tables import lookup, searched


def _on_truths(op: str) -> Callable[..., Pair]:
    return lambda *truths: Pair(apply(op, *(x.high for x in truths)))


_RULES: dict[str, Callable[..., Pair]] = {
    **{op: getattr(operator, op) for op in ("add", "sub", "mul", "neg", "abs")},
    **{op: getattr(Pair, op) for op in ("sqrt", "floor", "round")},
    **{op: _on_truths(op) for op in ("and", "or", "not")},
    **dict.fromkeys(("less", "below"), lambda a, b: Pair(a < b)),
    "less_equal": lambda a, b: Pair(a <= b),
    "div": operator.truediv,
    "rough_log2": lambda x: Pair(rough_log2(x.high)),
    "product": operator.mul,
    "low_part": lambda x: Pair(where(abs(x.high) < math.inf, x.low, 0)),
    "where": lambda condition, a, b: choose(condition.high, a, b),
    **FUNCTIONS,
}


def in_pairs(outputs: Sequence[Expr], low_parts: Mapping[Expr, Expr]) -> list[Pair]:
    """`low_parts` are those of the symbols. Any other symbol is exactly its float."""
    return _Rewriter(low_parts).pairs(outputs, {}, may_be_infinite=True)


def low_name(name: str) -> str:
    """Among named values, that of the part which float64 cannot hold."""
    return f"@low part of {name}"


def low_part(expr: Expr) -> Expr:
    """What is left of `expr` once it is rounded to float64. Only `in_pairs` knows it."""
    return node("low_part", expr)


def flat(pairs: Sequence[Pair]) -> list[Expr]:
    return [part for pair in pairs for part in (pair.high, pair.low)]


class _Rewriter:
    def __init__(self, low_parts: Mapping[Expr, Expr]) -> None:
        self._low_parts = low_parts
        self._subroutines: dict[Subroutine, Subroutine] = {}

    def pairs(
        self, outputs: Sequence[Expr], known: dict[Expr, Pair], may_be_infinite: bool
    ) -> list[Pair]:
        for expr in walk(outputs):
            if expr in known:
                continue
            operands = [known[operand] for operand in expr.args]
            match expr.op:
                case "symbol":
                    pair = Pair(expr, self._low_parts.get(expr, ZERO), may_be_infinite)
                case "constant":
                    if isinstance(expr.exact, Expr):
                        (pair,) = self.pairs([expr.exact], known, may_be_infinite)
                    else:
                        pair = Pair.of(expr.exact or expr.value)
                case "call":
                    pair = Pair(node("call", *flat(operands), value=self._paired(expr.value)))
                case "result":
                    places = 2 * expr.value, 2 * expr.value + 1
                    high, low = (node("result", operands[0].high, value=i) for i in places)
                    pair = Pair(high, low)
                case "lookup":
                    pair = Pair(lookup(operands[0].high, expr.value))
                case "rank":
                    search = searched(expr.args[0], expr.value)
                    (pair,) = self.pairs([search], known, may_be_infinite)
                case op:
                    pair = _RULES[op](*operands)
            known[expr] = pair
        return [known[output] for output in outputs]

    def _paired(self, subroutine: Subroutine) -> Subroutine:
        """It is given states, and one that is infinite fails its trajectory anyway."""
        if (once := replace(subroutine, repeats=1)) not in self._subroutines:
            inputs = [Pair(argument(2 * i), argument(2 * i + 1)) for i in range(len(once.inputs))]
            known = dict(zip(once.inputs, inputs, strict=True))
            outputs = self.pairs(once.outputs, known, may_be_infinite=False)
            self._subroutines[once] = Subroutine(tuple(flat(inputs)), tuple(flat(outputs)))
        return replace(self._subroutines[once], repeats=subroutine.repeats)
