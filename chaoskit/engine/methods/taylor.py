"""The motion's own Taylor series, whose terms follow from the graph by recurrences (Moore, 1966).

A sum costs it one operation for each term, and a product one for each pair of terms. So it is the
fastest method for equations that are nearly linear, as Rössler's and Lorenz's are.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from chaoskit.engine.methods.method import Attempt, Method, Step, Vector, controlled
from chaoskit.errors import InputError
from chaoskit.trace.expr import (
    CONDITION_OPS,
    ZERO,
    Expr,
    apply,
    cos,
    rough_log2,
    sin,
    symbol,
    total,
    where,
)
from chaoskit.trace.graph import marked, rebuilt, walk

Series = dict[Expr, list[Expr]]
"""The terms so far of each node that varies. They hold the powers of the step."""

_SAFETY = 0.85
_MOST_PRODUCTS = 500  # more would take minutes to compile
_STIFF_RATIO = 0.4


@dataclass(frozen=True)
class Taylor(Method):
    """Its last two terms estimate the error, since every other term may be 0."""

    degree: int
    stiff_partner: Method | None = None
    adaptive = True
    most_abreast = 4
    foresight = 1.0

    @property
    def order(self) -> int:
        return self.degree

    @property
    def evaluations(self) -> int:
        return 1

    def attempt(self, step: Step) -> Attempt:
        series = self._series(step)
        state = [terms[0] + total(terms[1:]) for terms in series]
        # Rounding in a rate is the same for the whole step, so it does not show as error.
        allowed = step.allowed_errors(state, lambda noise: [ZERO] * len(noise))
        last, before = (
            total((series[i][k] * (1 / allowed[i])) ** 2 for i in allowed) for k in (-1, -2)
        )
        log_error = 0.5 * rough_log2((last + before / 16) * (1 / len(allowed)))
        attempt = controlled(state, log_error, self.degree, _SAFETY)
        # The terms shrink so slowly only for a mode that has died away, and is near to unstable.
        return replace(attempt, is_unsuited=last > _STIFF_RATIO**2 * before)

    def _series(self, step: Step) -> list[list[Expr]]:
        """The terms of each state."""
        time = symbol("@series' time")
        states = [symbol(f"@series {i}") for i in range(len(step.state))]
        rates = step.field(time, states)
        _check(rates, [time, *states])
        series = {
            x: [y, step.size * k] for x, y, k in zip(states, step.state, step.slope, strict=True)
        }
        series[time] = [step.time, step.size, *[ZERO] * self.degree]
        nodes = _varying(rates, series)
        series |= {expr: [] for expr in nodes}
        for k in range(self.degree):
            for expr in nodes:
                series[expr].append(_term(expr, k, series))
            if k:
                share = step.size * Fraction(1, k + 1)
                for x, rate in zip(states, rates, strict=True):
                    series[x].append(share * (series[rate][k] if rate in series else ZERO))
        return [series[x] for x in states]


def products_in(formulas: Vector, variables: Sequence[Expr]) -> float:
    """How many products of two series they need. It is infinite if they have no series."""
    return sum(_products_of_each(formulas, variables).values())


def _check(formulas: Vector, variables: Sequence[Expr]) -> None:
    products = _products_of_each(formulas, variables)
    if sum(products.values()) > _MOST_PRODUCTS:
        others = {expr.op for expr, count in products.items() if count == math.inf}
        needed = sorted(others - CONDITION_OPS - {"where"}) or ["a condition" if others else "more"]
        raise InputError(
            "taylor takes only sums, products, quotients, sines and cosines, and at most "
            f"{_MOST_PRODUCTS} of the last four. These equations need "
            f"{' and '.join(needed)}: choose another --integrator."
        )


def _products_of_each(formulas: Vector, variables: Sequence[Expr]) -> dict[Expr, float]:
    nodes = _varying(formulas, variables)
    varying = {*variables, *nodes}
    counts = dict.fromkeys(nodes, math.inf)
    for expr in nodes:
        match expr.op, [operand in varying for operand in expr.args]:
            case ("mul" | "product", [True, True]) | ("div", [_, True]) | ("sin" | "cos", _):
                counts[expr] = 1
            case ("add" | "sub" | "neg" | "mul" | "product" | "div", _) | ("where", [False, *_]):
                counts[expr] = 0
    return counts


def _varying(formulas: Vector, variables: Iterable[Expr]) -> list[Expr]:
    """The operations that need a series, in order. A sine and its cosine need each other's."""
    phases = [x.args[0] for x in walk(formulas) if x.op in ("sin", "cos")]
    outputs = [*formulas, *map(sin, phases), *map(cos, phases)]
    varying = marked(outputs, set(variables).__contains__)
    return [expr for expr in walk(outputs) if expr.args and expr in varying]


def _term(expr: Expr, k: int, series: Series) -> Expr:
    """A node's term of degree k, from those of its operands and its own earlier ones."""
    operands = [series.get(x) or [x, *[ZERO] * k] for x in expr.args]
    if k == 0:
        return rebuilt(expr, [terms[0] for terms in operands])
    a, b = operands[0], operands[-1]
    match expr.op:
        case "mul" | "product":
            return _product(a, b, k, range(k + 1))
        case "div":
            return (a[k] - _product(b, series[expr], k, range(1, k + 1))) * (1 / b[0])
        case "sin" | "cos":
            other = series[(cos if expr.op == "sin" else sin)(expr.args[0])]
            scaled = [a[j] * Fraction(j if expr.op == "sin" else -j, k) for j in range(k + 1)]
            return _product(scaled, other, k, range(1, k + 1))
        case "where":
            return where(a[0], operands[1][k], b[k])
    return apply(expr.op, *(terms[k] for terms in operands))


def _product(a: Vector, b: Vector, k: int, degrees: Sequence[int]) -> Expr:
    """The newest terms come last, so that the rest of the sum need not wait for them."""
    order = sorted(degrees, key=lambda j: max(j, k - j))
    if a is b:  # a square has each pair twice
        middle = ZERO if k % 2 else a[k // 2] ** 2
        return middle + 2 * total(a[j] * a[k - j] for j in order if 2 * j < k)
    return total(a[j] * b[k - j] for j in order)
