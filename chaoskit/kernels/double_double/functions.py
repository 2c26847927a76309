"""The elementary functions, to about 30 digits.

sin, cos, exp and erf are series. Their inverses take one step of Newton's method from float64's
value, which doubles its digits and keeps its infinities and NaNs.
"""

import math
from collections.abc import Callable
from decimal import Context
from fractions import Fraction

from chaoskit.kernels.double_double.arithmetic import Pair, choose, corrected, fused, series
from chaoskit.kernels.maths import LARGEST_ANGLE, split, two_to
from chaoskit.trace import constants
from chaoskit.trace.expr import ZERO, Expr, apply, as_expr, floor, maximum, minimum, where

_DIGITS = Context(prec=50)
_ONE, _TWO = Pair.of(1), Pair.of(2)
_LOG_2, _LOG_10 = Pair.of(constants.LOG_2), Pair.of(Fraction(_DIGITS.ln(10)))
_ROOT_PI = Fraction(_DIGITS.sqrt(_DIGITS.divide(*constants.PI.as_integer_ratio())))
_NEARLY = 2.0**-102

_SINE = [Fraction((-1) ** n, math.factorial(2 * n + 1)) for n in range(14)]
_COSINE = [Fraction((-1) ** n, math.factorial(2 * n)) for n in range(14)]
_EXPM1 = [Fraction(1, math.factorial(n + 1)) for n in range(22)]
_ERF = [2 / _ROOT_PI * (-1) ** n / math.factorial(n) / (2 * n + 1) for n in range(20)]
_SPACING = Fraction(11, 32)  # of the trapezoid rule for erfc, which then errs by exp(-83)


def sin(x: Pair) -> Pair:
    return _wave(x, 0)


def cos(x: Pair) -> Pair:
    return _wave(x, 1)


def exp(x: Pair) -> Pair:
    k, small = _exp_parts(x)
    return _times_two_to(k, _ONE + small)


def exp2(x: Pair) -> Pair:
    k = apply("round", (x := _held(x, -1100, 1100)).high)
    return _times_two_to(k, _ONE + _small_expm1((x - Pair(k)) * _LOG_2))


def expm1(x: Pair) -> Pair:
    k, small = _exp_parts(x)
    return choose(abs(k) > 0, exp(x) - _ONE, small)


def tanh(x: Pair) -> Pair:
    less_one = expm1(abs(x).scaled(-2))
    return _with_sign_of(x, -less_one / (less_one + _TWO))


def log(x: Pair) -> Pair:
    return _log(x, x - _ONE)


def log1p(x: Pair) -> Pair:
    return _log(_ONE + x, x)


def asinh(x: Pair) -> Pair:
    excess = abs(x) + x * x / (_ONE + (_ONE + x * x).sqrt())
    return _with_sign_of(x, _log_of_nearly_twice(abs(x), excess))


def acosh(x: Pair) -> Pair:
    return _log_of_nearly_twice(x, (x - _ONE) + (x - _ONE).sqrt() * (x + _ONE).sqrt())


def atanh(x: Pair) -> Pair:
    return _with_sign_of(x, log1p(abs(x).scaled(2) / (_ONE - abs(x))).scaled(0.5))


def cbrt(x: Pair) -> Pair:
    root = Pair(apply("cbrt", x.high))
    return corrected(root.high, (x / (root * root) - root).high / 3)


def hypot(x: Pair, y: Pair) -> Pair:
    is_steep = abs(y.high) > abs(x.high)
    least, most = choose(is_steep, abs(x), abs(y)), choose(is_steep, abs(y), abs(x))
    ratio = choose(most <= least, _ONE, least / most)
    return most * (_ONE + ratio * ratio).sqrt()


def atan2(y: Pair, x: Pair) -> Pair:
    angle = Pair(apply("atan2", y.high, x.high))
    across = y * cos(angle) - x * sin(angle)
    along = apply("hypot", x.high, y.high)
    return corrected(angle.high, across.high / along)


def power(x: Pair, y: Pair) -> Pair:
    size = exp(y * log(abs(x)))
    size = choose(size.high >= 0, size, Pair(apply("pow", abs(x.high), y.high)))  # as for 0⁰
    return size.scaled(apply("pow", where(x.high < 0, -1, 1), y.high))


def erf(x: Pair) -> Pair:
    near_zero = x * series(_ERF, x * x, 0.25)
    return choose(abs(x.high) < 0.5, near_zero, _with_sign_of(x, _ONE - _tail(abs(x))))


def erfc(x: Pair) -> Pair:
    return choose(x.high < 0.5, _ONE - erf(x), _tail(abs(x)))


def _wave(x: Pair, ahead: int) -> Pair:
    """The sine of x and so many quarter turns. Both series are shared by a sine and its cosine."""
    k = where(abs(x.high) < LARGEST_ANGLE, apply("round", x.high * (2 / math.pi)), math.nan)
    r = _reduced(x, k, constants.PI / 2)
    square = r * r
    largest = (math.pi / 4) ** 2
    sine = r * series(_SINE, square, largest)
    cosine = series(_COSINE, square, largest)
    quadrant = k - 4 * apply("round", 0.25 * k - 0.125)  # -1, 0, 1 or 2
    is_odd = abs(abs(quadrant) - 1) < 0.5
    value = choose(is_odd, cosine, sine) if not ahead else choose(is_odd, sine, cosine)
    return choose(abs(quadrant + ahead - 0.5) > 1, -value, value)


def _reduced(x: Pair, k: Expr, period: Fraction) -> Pair:
    """x - k · period, which keeps its digits however small it is."""
    first, second, third = map(as_expr, split(period, 53, 3))
    rest = Pair(fused(k, -first, x.high)) + Pair(x.low)
    rest -= Pair(k) * Pair(second)
    return corrected(rest.high, fused(k, -third, rest.low), may_be_infinite=False)


def _held(x: Pair, least: float, most: float) -> Pair:
    high = minimum(most, maximum(least, x.high))
    return Pair(high, where((least < high) & (high < most), x.low, 0))


def _exp_parts(x: Pair) -> tuple[Expr, Pair]:
    """k and s, where exp x = 2ᵏ (1 + s)."""
    x = _held(x, -750, 710)
    k = apply("round", x.high * (1 / math.log(2)))
    return k, _small_expm1(_reduced(x, k, constants.LOG_2))


def _small_expm1(x: Pair) -> Pair:
    return x * series(_EXPM1, x, math.log(2) / 2)


def _times_two_to(k: Expr, x: Pair) -> Pair:
    """In two factors, so that overflow and underflow come out right."""
    half = floor(0.5 * k)
    scaled = x.scaled(two_to(half)).scaled(two_to(k - half))
    return Pair(scaled.high, scaled.low, may_be_infinite=True)


def _log(x: Pair, less_one: Pair) -> Pair:
    """With x = 2ᵏ (1 + s) for a small s."""
    rough = apply("log", x.high)
    k = apply("round", rough * (1 / math.log(2)))
    small = choose(abs(k) > 0, _times_two_to(-k, x) - _ONE, less_one)
    estimate = apply("log1p", small.high)
    error = (small - _small_expm1(Pair(estimate))).high / (1 + small.high)
    value = Pair(k) * _LOG_2 + corrected(estimate, error)
    return choose(abs(rough) < math.inf, value, Pair(rough))


def _log_to_base(log_of_base: Pair) -> Callable[[Pair], Pair]:
    def logarithm(x: Pair) -> Pair:
        """Whole if nearly so, so that floor(log10(1000)) is 3."""
        value = log(x) / log_of_base
        whole = value.round()
        return choose(abs((value - whole).high) <= _NEARLY * abs(whole.high), whole, value)

    return logarithm


def _log_of_nearly_twice(x: Pair, excess: Pair) -> Pair:
    """log(1 + excess), where the excess tends to 2x and may have overflowed."""
    is_large = x.high > 1e17
    return log1p(choose(is_large, x - _ONE, excess)) + choose(is_large, _LOG_2, Pair(ZERO))


def _tail(x: Pair) -> Pair:
    """erfc x for x ≥ 1/2: the trapezoid rule on its integral over a Gaussian, and one residue."""
    x = _held(x, 0.5, 28)
    h = _SPACING
    square = x * x
    total = Pair(ZERO)
    for place in ((n * h) ** 2 for n in range(25, -1, -1)):
        gaussian = Fraction(_DIGITS.exp(_DIGITS.divide(-place.numerator, place.denominator)))
        weight = gaussian * h / constants.PI * (2 if place else 1)
        total += Pair.of(weight) / (square + Pair.of(place))
    residue = _TWO / expm1(x * Pair.of(2 * constants.PI / h))
    return x * total * exp(-square) - choose(x.high < math.pi / h, residue, Pair(ZERO))


def _with_sign_of(x: Pair, size: Pair) -> Pair:
    return choose(x.high < 0, -size, size)


FUNCTIONS: dict[str, Callable[..., Pair]] = {
    **{f.__name__: f for f in (sin, cos, exp, exp2, expm1, tanh, log, log1p, erf, erfc)},
    **{f.__name__: f for f in (asinh, acosh, atanh, cbrt, hypot, atan2)},
    "tan": lambda x: sin(x) / cos(x),
    "log2": _log_to_base(_LOG_2),
    "log10": _log_to_base(_LOG_10),
    "pow": power,
}
