"""A number as the sum of two traced floats, which holds about 31 digits.

The rounding error of a sum or a product is itself a float, and can be had exactly (Dekker, 1971).
Each operation here errs by a few times 2⁻¹⁰⁶ of its operands' size.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from chaoskit.trace.expr import ZERO, Expr, Scalar, apply, as_expr, floor, node, sqrt, where

_TOO_SMALL_FOR_A_LOW_PART = 2.0**-53


@dataclass(frozen=True)
class Pair:
    """`high` is the nearest float, and `low` the rest, which means nothing at infinity."""

    high: Expr
    low: Expr = ZERO
    may_be_infinite: bool = False
    """If so, operations on it take more care, or its infinity would turn into NaN."""

    @classmethod
    def of(cls, number: Fraction | float) -> Pair:
        if not math.isfinite(high := float(number)):
            return cls(as_expr(high), may_be_infinite=True)
        return cls(as_expr(high), as_expr(float(Fraction(number) - Fraction(high))))

    def __neg__(self) -> Pair:
        return Pair(-self.high, -self.low, self.may_be_infinite)

    def __abs__(self) -> Pair:
        return Pair(abs(self.high), where(self.high < 0, -self.low, self.low), self.may_be_infinite)

    def __add__(self, other: Pair) -> Pair:
        total = self.high + other.high
        theirs = total - self.high
        error = (self.high - (total - theirs)) + (other.high - theirs)
        is_wild = self.may_be_infinite or other.may_be_infinite
        return corrected(total, error + (self.low + other.low), is_wild)

    def __sub__(self, other: Pair) -> Pair:
        return self + -other

    def __mul__(self, other: Pair) -> Pair:
        for a, b in ((self, other), (other, self)):
            if a.low is ZERO and a.high.op == "constant" and math.frexp(a.high.value)[0] == 0.5:
                return b.scaled(a.high)
        rounded = product(self.high, other.high)
        error = fused(self.high, other.high, -rounded)
        error = fused(self.low, other.high, fused(self.high, other.low, error))
        return corrected(rounded, error, self.may_be_infinite or other.may_be_infinite)

    def __truediv__(self, other: Pair) -> Pair:
        quotient = self.high / other.high
        rest = fused(-quotient, other.low, fused(-quotient, other.high, self.high) + self.low)
        return corrected(quotient, rest / other.high)

    def __lt__(self, other: Pair) -> Expr:
        return (self.high < other.high) | (self._ties(other) & (self.low < other.low))

    def __le__(self, other: Pair) -> Expr:
        return (self.high < other.high) | (self._ties(other) & ~(other.low < self.low))

    def _ties(self, other: Pair) -> Expr:
        return self.high <= other.high

    def scaled(self, power_of_two: Scalar) -> Pair:
        high, low = (product(part, power_of_two) for part in (self.high, self.low))
        return Pair(high, low, self.may_be_infinite)

    def sqrt(self) -> Pair:
        root = sqrt(self.high)
        return corrected(root, (fused(-root, root, self.high) + self.low) / (root + root))

    def floor(self) -> Pair:
        whole = floor(self.high)
        return corrected(whole, where(whole < self.high, 0, floor(self.low)))

    def round(self) -> Pair:
        whole = apply("round", self.high)
        off = self.high - whole
        is_past_a_tie = (abs(off) >= 0.5) & (off * self.low > 0)
        more = where(abs(off) > 0, where(is_past_a_tie, off + off, 0), apply("round", self.low))
        return corrected(whole, more)


def corrected(estimate: Expr, error: Expr, may_be_infinite: bool = True) -> Pair:
    """The sum of a float and a far smaller one. That may lack a value, as it does at infinity."""
    if may_be_infinite:
        error = where(abs(error) < math.inf, error, 0)
    high = estimate + error
    return Pair(high, error - (high - estimate), may_be_infinite)


def choose(condition: Expr, if_true: Pair, if_false: Pair) -> Pair:
    """`where`, for pairs."""
    return Pair(
        where(condition, if_true.high, if_false.high),
        where(condition, if_true.low, if_false.low),
        if_true.may_be_infinite or if_false.may_be_infinite,
    )


def series(coefficients: Sequence[Fraction], x: Pair, largest: float) -> Pair:
    """By Horner's rule, for |x| up to `largest`, where each term is under half the one before."""
    high, low = ZERO, ZERO
    for power, exact in reversed(list(enumerate(coefficients))):
        coefficient = Pair.of(exact)
        before = high
        high = fused(before, x.high, coefficient.high)
        if abs(exact / coefficients[0]) * largest**power > _TOO_SMALL_FOR_A_LOW_PART:
            rounded_off = fused(before, x.high, coefficient.high - high) + coefficient.low
            low = fused(low, x.high, fused(before, x.low, rounded_off))
    return corrected(high, low, may_be_infinite=False)


def product(a: Scalar, b: Scalar) -> Expr:
    """a·b, rounded. The lowering would fuse a plain one into the next sum."""
    plain = apply("mul", a, b)
    return node("product", a, b) if plain.op in ("mul", "neg") else plain


def fused(a: Expr, b: Expr, c: Expr) -> Expr:
    """a·b + c, rounded once even on a CPU that has no instruction for that."""
    return c if ZERO in (a, b) else node("fused", a, b, c)
