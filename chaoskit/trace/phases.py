"""Finds the sines and cosines that can be integrated, which costs far less than evaluating them.

A phase is the argument of a sine or cosine. If it is linear in the variables, then its rate is as
cheap as theirs, and s = sin φ and c = cos φ obey s' = c φ' and c' = -s φ'.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import Expr, cos, node, sin, symbol
from chaoskit.trace.graph import marked, substitute, walk
from chaoskit.trace.smoothness import PARTIAL_FUNCTIONS


@dataclass(frozen=True)
class Phases:
    """The phases whose sines and cosines are to be variables of their own."""

    own: tuple[Expr, ...] = ()
    sums: tuple[Expr, ...] = ()
    """Sums and differences of two of those, whose sines follow from theirs."""

    @classmethod
    def of(cls, formulas: Sequence[Expr], variables: Iterable[Expr], most: int) -> "Phases":
        """Those in `formulas`, or none if there are more than `most`."""
        linear = _linear_parts(formulas, variables)
        delicate = _delicate(formulas) | _beside_a_pole(formulas, linear)
        found = [x for x in _phases(formulas) if x in linear and x not in delicate]
        singles = {x for x in found if x.op not in ("add", "sub")}
        # Only where both are there anyway: two fast phases may have a slow difference.
        sums = [x for x in found if x not in singles and singles.issuperset(x.args)]
        own = [x for x in found if x not in sums]
        return cls(tuple(own), tuple(sums)) if len(own) <= most else cls()

    @property
    def symbols(self) -> list[Expr]:
        """For each phase's sine, and then its cosine."""
        return [symbol(f"@{name} {i}") for i in range(len(self.own)) for name in ("sin", "cos")]

    @property
    def true_values(self) -> list[Expr]:
        """What those symbols stand for."""
        return [function(phase) for phase in self.own for function in (sin, cos)]

    def replaced_in(self, formulas: Sequence[Expr]) -> list[Expr]:
        """`formulas`, with those symbols in place of the sines and cosines."""
        known = dict(zip(self.true_values, self.symbols, strict=True))
        for phase in self.sums:
            (sin_a, cos_a), (sin_b, cos_b) = ((known[sin(x)], known[cos(x)]) for x in phase.args)
            sin_b = sin_b if phase.op == "add" else -sin_b
            known[cos(phase)] = cos_a * cos_b - sin_a * sin_b
            known[sin(phase)] = _unfused(sin_a, cos_b) + _unfused(sin_b, cos_a)
        return substitute(formulas, known)

    def rates(self, of_variables: dict[Expr, Expr], values: Sequence[Expr]) -> list[Expr]:
        """How fast the sines and cosines change while they have these `values`."""
        speeds = derivative_along(self.own, of_variables)
        rates = []
        for speed, sine, cosine in zip(speeds, values[::2], values[1::2], strict=True):
            rates += [cosine * speed, -sine * speed]
        return rates


def _unfused(sine: Expr, cosine: Expr) -> Expr:
    """A product that is rounded by itself, so that two equal phases differ by exactly 0."""
    if sine.op == "neg":
        return -_unfused(-sine, cosine)
    return node("product", sine, cosine)


def _phases(formulas: Iterable[Expr]) -> dict[Expr, None]:
    """The argument of each sine and cosine, as an ordered set."""
    return dict.fromkeys(x.args[0] for x in walk(formulas) if x.op in ("sin", "cos"))


def _delicate(formulas: Sequence[Expr]) -> set[Expr]:
    """The phases for which it may matter that integrated values are not exactly on the circle.

    A sine that passes 1 leaves 1 - s without a root, and s² + c² - 1 would be all error.
    """
    nodes = set(walk(formulas))
    in_squares = {x for x in _phases(formulas) if {sin(x) ** 2, cos(x) ** 2} <= nodes}
    return in_squares.union(_phases(x for x in nodes if x.op in PARTIAL_FUNCTIONS))


def _beside_a_pole(formulas: Sequence[Expr], linear: set[Expr]) -> set[Expr]:
    """The phases with a variable that can make a divisor 0, where sin x / x would magnify errors.

    A divisor that is a sum of sines, as a mass matrix gives, is taken to stay clear of 0.
    """
    divisors = [x.args[1] for x in walk(formulas) if x.op == "div"]
    factors = set(divisors)
    for expr in reversed(list(walk(divisors))):
        if expr in factors and expr.op in ("mul", "neg"):
            factors.update(expr.args)
    exposed = set(divisors)
    for expr in reversed(list(walk(divisors))):
        if expr in exposed and (expr in factors or expr.op not in ("sin", "cos")):
            exposed.update(expr.args)
    risky = {x for x in exposed if x.op == "symbol" and x in linear}
    return marked(list(_phases(formulas)), risky.__contains__)


def _linear_parts(formulas: Sequence[Expr], variables: Iterable[Expr]) -> set[Expr]:
    """The nodes that are a constant plus constant multiples of the variables, and not constant."""
    varying = set(variables)
    linear = set(varying)
    for expr in walk(formulas):
        moving = [operand for operand in expr.args if operand in varying]
        if not moving:
            continue
        varying.add(expr)
        is_multiple = expr.op == "mul" and len(moving) == 1
        is_fraction = expr.op == "div" and expr.args[1] not in varying
        keeps_linear = is_multiple or is_fraction or expr.op in ("add", "sub", "neg")
        if keeps_linear and linear.issuperset(moving):
            linear.add(expr)
    return linear
