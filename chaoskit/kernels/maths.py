"""Elementary functions as branch-free arithmetic, because the C library's do not vectorise."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

from chaoskit.kernels.target import target
from chaoskit.trace.expr import Expr, Scalar, as_expr, maximum, minimum, node, where
from chaoskit.trace.graph import rewrite

_PI = Fraction("3.1415926535897932384626433832795028841971693993751")

_LOG_2 = Fraction("0.69314718055994530941723212145817656807550013436026")

# Past this, float64 holds an angle no better than to a tenth of a radian: its sine is NaN.
_LARGEST_ANGLE = 1e15

# Adding this rounds to a whole number, which is left in the sum's lowest bits.
_ROUNDER = 1.5 * 2.0**52

_NAN = as_expr(math.nan)

# Minimax fits on [-π/2, π/2], in powers of r², of (sin r - r) / r³ and (cos r - 1) / r².
_SINE = (
    -0.16666666666665805,
    0.008333333333262458,
    -0.00019841269819988723,
    2.7557316064487303e-06,
    -2.5051850732222085e-08,
    1.6047277971277197e-10,
    -7.36436885562172e-13,
)
_COSINE = (
    -0.49999999999999983,
    0.041666666666664354,
    -0.0013888888888785034,
    2.480158727903718e-05,
    -2.755731651448472e-07,
    2.087656717729233e-09,
    -1.1463024117503642e-11,
    4.610127779934148e-14,
)


def in_primitives(outputs: Sequence[Expr]) -> list[Expr]:
    """The same graph, with only operations that a CPU has vector instructions for."""
    return rewrite(
        outputs, lambda expr, args: _FUNCTIONS[expr.op](*args) if expr.op in _FUNCTIONS else None
    )


def _sin(x: Expr) -> Expr:
    r, half_turns = _reduce(x, _PI)
    return _negate_if_odd(_small_sine(r), half_turns)


def _cos(x: Expr) -> Expr:
    r, half_turns = _reduce(x, _PI)
    return _negate_if_odd(_small_cosine(r), half_turns)


def _tan(x: Expr) -> Expr:
    r, quarter_turns = _reduce(x, _PI / 2)
    odd, sine, cosine = (
        _negate_if_odd(as_expr(1), quarter_turns) < 0,
        _small_sine(r),
        _small_cosine(r),
    )
    return where(odd, -cosine, sine) / where(odd, sine, cosine)


def _small_sine(r: Expr) -> Expr:
    return _fma(r * (r * r), _polynomial(_SINE, r * r), r)


def _small_cosine(r: Expr) -> Expr:
    return _polynomial((1.0, *_COSINE), r * r)


def _exp(x: Expr) -> Expr:
    k, small = _exp_parts(minimum(710, maximum(-746, x)))
    half = _round(0.5 * k)  # in two factors, so that overflow and underflow come out right
    return (1 + small) * _two_to(half) * _two_to(k - half)


def _tanh(x: Expr) -> Expr:
    k, small = _exp_parts(-2 * minimum(20, abs(x)))
    less_one = _fma(_two_to(k), small, _two_to(k) - 1)  # exp - 1, with no cancellation near 0
    return _with_sign_of(x, abs(less_one / (less_one + 2)))


def _exp_parts(x: Expr) -> tuple[Expr, Expr]:
    """k and s, where exp x = 2ᵏ (1 + s)."""
    r, shifted = _reduce(x, _LOG_2)
    series = _polynomial([1 / math.factorial(n) for n in range(2, 14)], r)
    return shifted - _ROUNDER, _fma(r * r, series, r)


def _two_to(k: Expr) -> Expr:
    return node("bits_shl", k + (_ROUNDER + 1023), value=52)


def _pow(x: Expr, y: Expr) -> Expr:
    is_one = (abs(y) <= 0) | (abs(x - 1) <= 0) | ((abs(x + 1) <= 0) & (abs(y) >= 0))
    size = where(is_one, 1, _exp(y * _log(abs(x))))
    whole, even = (~(abs(z - _round(z)) > 0) for z in (y, 0.5 * y))  # as infinity is
    return where(x < 0, where(whole, where(even, size, -size), _NAN), size)


def _atan2(y: Expr, x: Expr) -> Expr:
    """Folds the plane into angles under π/8, where the Taylor series will do."""
    steep = abs(y) > abs(x)
    low, high = where(steep, abs(x), abs(y)), where(steep, abs(y), abs(x))
    ratio = where(low >= high, high > 0, low / high)  # 0 / 0 and inf / inf have answers here
    wide = ratio > math.sqrt(2) - 1
    s = where(wide, (ratio - 1) / (ratio + 1), ratio)
    series = _polynomial([(-1) ** k / (2 * k + 1) for k in range(1, 21)], s * s)
    angle = _fma(s * (s * s), series, s) + where(wide, math.pi / 4, 0)
    angle = where(steep, math.pi / 2 - angle, angle)
    return _with_sign_of(y, where(_with_sign_of(x, as_expr(1)) < 0, math.pi - angle, angle))


def _with_sign_of(x: Expr, size: Expr) -> Expr:
    return node("bits_or", size, node("bits_and", x, value=-(2**63)))


def _log(x: Expr) -> Expr:
    """With x = m·2ᵉ and m near 1, log m = 2 artanh s for a small s = (m - 1) / (m + 1)."""
    subnormal = x < 2.0**-1022
    normal = where(subnormal, x * 2.0**54, x)
    m = node("bits_or", node("bits_and", normal, value=2**52 - 1), 1.0)
    e = node("bits_or", node("bits_lshr", normal, value=52), 2.0**52) - (2.0**52 + 1023)
    e = where(subnormal, e - 54, e)
    m, e = where(m > math.sqrt(2), 0.5 * m, m), where(m > math.sqrt(2), e + 1, e)
    s = (m - 1) / (m + 1)
    series = _polynomial([2 / (2 * k + 1) for k in range(1, 11)], s * s)
    value = _fma(e, math.log(2), _fma(s * (s * s), series, s + s))
    return where(x > 0, where(x < math.inf, value, x), where(x >= 0, -math.inf, _NAN))


def _round(x: Expr) -> Expr:
    return where(abs(x) < 2.0**51, (x + _ROUNDER) - _ROUNDER, x)


_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    "sin": _sin,
    "cos": _cos,
    "tan": _tan,
    "exp": _exp,
    "log": _log,
    "tanh": _tanh,
    "atan2": _atan2,
    "pow": _pow,
    "round": _round,
}


def _reduce(x: Expr, period: Fraction) -> tuple[Expr, Expr]:
    """r and k + _ROUNDER, where x = r + k · period and |r| ≤ period / 2."""
    shifted = _fma(x, float(1 / period), _ROUNDER)
    k, r = shifted - _ROUNDER, where(abs(x) < _LARGEST_ANGLE, x, _NAN)
    # Without a fused multiply-add, k times each part must be exact: so it is for |k| < 2²⁷.
    for part in _split(period, bits=53, count=2) if target().has_fma else _split(period, 26, 4):
        r = _fma(k, -part, r)
    return r, shifted


def _split(number: Fraction, bits: int, count: int) -> list[float]:
    """Floats of `bits` significant bits each that sum to `number`, largest first."""
    parts = []
    for _ in range(count):
        mantissa, exponent = math.frexp(number)
        parts.append(math.ldexp(round(mantissa * 2**bits), exponent - bits))
        number -= Fraction(parts[-1])
    return parts


def _polynomial(coefficients: Sequence[float], x: Expr) -> Expr:
    value = as_expr(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = _fma(value, x, coefficient)
    return value


def _negate_if_odd(value: Expr, shifted: Expr) -> Expr:
    return node("bits_xor", value, node("bits_shl", shifted, value=63))


def _fma(a: Scalar, b: Scalar, c: Scalar) -> Expr:
    return node("fma", a, b, c)
