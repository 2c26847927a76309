"""Keeps an overflow that does not reach the result, as in exp(u) / (1 + exp(u)), from spoiling it.

Beside each value that is made of exponentials goes a second form, mantissa · exp(scale), whose
parts stay small. An operation that can bring a huge value back, such as a quotient or a logarithm,
turns to that form when an operand nears the end of the range. Elsewhere the formula stands as it
was written, to the bit. Nothing is clamped: a result that is itself too large is still infinite.
"""

import math
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from chaoskit.trace.expr import (
    LOG_2,
    ONE,
    TRUE,
    ZERO,
    Expr,
    apply,
    as_expr,
    atan2,
    below,
    exp,
    log,
    magnitude,
    sqrt,
    where,
)
from chaoskit.trace.graph import rebuilt, rewrite

_HEADROOM = 2.0**80  # for derivatives, which are larger than the value by the rate of its exponent
_HIGH_DEGREE = 8


class _Growth(Enum):
    """How fast a value can grow, which decides whether a second form is worth its cost."""

    TAME = auto()
    """Such as a sigmoid. Its form only serves to cancel an exponential factor."""
    POWER = auto()
    """Such as x¹². It counts once it is in a sum, as in a Hill function."""
    EXPONENTIAL = auto()


class _Scaled(NamedTuple):
    """The second form of a value: mantissa · exp(scale)."""

    mantissa: Expr
    scale: Expr
    growth: _Growth = _Growth.EXPONENTIAL

    @property
    def value(self) -> Expr:
        return self.mantissa * exp(self.scale)

    @property
    def is_exponential(self) -> bool:
        return self.growth is _Growth.EXPONENTIAL


def guarded(outputs: Sequence[Expr]) -> list[Expr]:
    """The same formulas, rewritten so that an overflow on the way does not spoil a result."""
    return rewrite(outputs, _Guards().rewritten)


class _Guards:
    def __init__(self) -> None:
        self._forms: dict[Expr, _Scaled] = {}
        self._powers: dict[Expr, tuple[Expr, int]] = {}

    def rewritten(self, expr: Expr, operands: list[Expr]) -> Expr:
        if not operands:
            return expr
        plain = rebuilt(expr, operands)
        result, form = self._with_form(expr.op, plain, operands)
        if form is not None:
            self._forms[result] = form
        return result

    def _with_form(self, op: str, plain: Expr, operands: list[Expr]) -> tuple[Expr, _Scaled | None]:
        """An operation's guarded value, and its second form if it needs one."""
        a, b = operands[0], operands[-1]
        if form := self._first_form(op, plain, a, b):
            return plain, form
        if not any(operand in self._forms for operand in operands):
            return plain, None
        x, y = self._form(a), self._form(b)
        match op:
            case "neg":
                return plain, x._replace(mantissa=-x.mantissa)
            case "abs":
                return plain, x._replace(mantissa=magnitude(x.mantissa))
            case "add" | "sub" if x.growth is not _Growth.TAME or y.growth is not _Growth.TAME:
                return plain, _sum(op, x, y)
            case "mul":
                return self._product(plain, a, b)
            case "div":
                return self._quotient(plain, a, b)
            case "atan2" if x.is_exponential or y.is_exponential:
                first = atan2(x.mantissa * _ratio(x.scale, y.scale), y.mantissa)
                second = atan2(x.mantissa, y.mantissa * _ratio(y.scale, x.scale))
                safe = where(below(x.scale, y.scale), first, second)
                return where(_fits(a * a + b * b), plain, safe), None
            case "log" | "log2" | "log10" | "log1p" if x.is_exponential:
                unit = {"log2": LOG_2, "log10": log(10)}.get(op, ONE)
                fits = _fits(a) if op == "log1p" else _fits(a) & _fits(1 / a)
                return _either(fits, plain, (log(x.mantissa) + x.scale) / unit, x), None
            case "sqrt" if x.is_exponential:
                form = _Scaled(sqrt(x.mantissa), 0.5 * x.scale)
                return _either(_fits(a), plain, form.value, x), form
            case "pow" if x.is_exponential:
                form = _Scaled(x.mantissa**b, x.scale * b)
                return _either(_fits(a), plain, form.value, x), form
        return plain, None

    def _first_form(self, op: str, plain: Expr, a: Expr, b: Expr) -> _Scaled | None:
        """The second form of an operation that makes a huge value from ordinary ones."""
        match op:
            case "exp":
                return _Scaled(ONE, a)
            case "exp2":
                return _Scaled(ONE, a * LOG_2)
            case "expm1":
                grows = below(0, a)
                return _Scaled(where(grows, -apply(op, -a), plain), where(grows, a, 0))
            case "pow" if not self._form(a).is_exponential:
                if a.op == "constant":
                    return _power(a, b)._replace(growth=_Growth.EXPONENTIAL)
                if b.op != "constant" or abs(b.value) >= _HIGH_DEGREE:
                    return _power(a, b)
            case "mul":  # a whole power is written out as products
                base, m = self._powers.get(a, (a, 1))
                other, n = self._powers.get(b, (b, 1))
                if base is other and base not in self._forms:
                    self._powers[plain] = base, m + n
                    return _power(base, as_expr(m + n)) if m + n >= _HIGH_DEGREE else None
        return None

    def _form(self, x: Expr) -> _Scaled:
        if x.op == "constant" and x.value and not 1e-30 < abs(x.value) < 1e30:  # as float32 needs
            return _power(x, ONE)._replace(growth=_Growth.TAME)
        return self._forms.get(x, _Scaled(x, ZERO, _Growth.TAME))

    def _product(self, plain: Expr, a: Expr, b: Expr) -> tuple[Expr, _Scaled]:
        x, y = self._form(a), self._form(b)
        growth = max(x.growth, y.growth, key=lambda kind: kind.value)
        form = _Scaled(x.mantissa * y.mantissa, x.scale + y.scale, growth)
        if form.is_exponential and a is not b and a in self._forms and b in self._forms:
            return where(_fits(a) & _fits(b), plain, form.value), form
        return plain, form

    def _quotient(self, plain: Expr, a: Expr, b: Expr) -> tuple[Expr, _Scaled | None]:
        x, y = self._form(a), self._form(b)
        form = _Scaled(x.mantissa / y.mantissa, x.scale - y.scale, x.growth)
        if not y.is_exponential:
            return plain, (form if a in self._forms else None)
        is_sum = y.scale.op == "where"
        fits = _fits(b) & _fits(1 / b) & (_fits(a) if a in self._forms else TRUE)
        result = _either(fits, plain, form.mantissa * _ratio(x.scale, y.scale), y)
        return result, form._replace(growth=_Growth.TAME if is_sum else _Growth.EXPONENTIAL)


def _power(base: Expr, exponent: Expr) -> _Scaled:
    sign = where(below(base, 0), as_expr(-1) ** exponent, 1)
    return _Scaled(sign, exponent * log(magnitude(base)), _Growth.POWER)


def _sum(op: str, x: _Scaled, y: _Scaled) -> _Scaled:
    """The sum or difference of two second forms, on the greater of their scales."""
    on_first = apply(op, x.mantissa, y.mantissa * _ratio(y.scale, x.scale))
    on_second = apply(op, x.mantissa * _ratio(x.scale, y.scale), y.mantissa)
    is_second = below(x.scale, y.scale)
    return _Scaled(where(is_second, on_second, on_first), where(is_second, y.scale, x.scale))


def _ratio(top: Expr, bottom: Expr) -> Expr:
    """exp(top - bottom), if possible from the exponentials that a sum has needed already."""
    if top is bottom:
        return ONE
    if bottom.op == "where" and (top is bottom.args[1] or top is bottom.args[2]):
        condition, first, second = bottom.args
        return where(condition, _ratio(top, first), _ratio(top, second))
    if top is ZERO or bottom is ZERO:
        return exp(top - bottom)
    return exp(_rounded(top) - _rounded(bottom))


def _rounded(x: Expr) -> Expr:
    """x, kept out of a fused multiply-add, after which equal scales would not cancel."""
    return where(below(x, -math.inf), 0, x)


def _fits(x: Expr) -> Expr:
    """Whether x is far from overflow, in whichever precision it is worked out."""
    return below(-math.inf, x * _HEADROOM) & below(x * _HEADROOM, math.inf)


def _either(fits: Expr, plain: Expr, safe: Expr, operand: _Scaled) -> Expr:
    """`plain` where it fits, and otherwise `safe`, unless the operand's mantissa has underflowed.

    That of 1 + 0·exp(u) does, and the second form is then of no use.
    """
    return where(fits | ~_fits(1 / operand.mantissa), plain, safe)
