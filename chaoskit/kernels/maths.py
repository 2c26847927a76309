"""Elementary functions as branch-free arithmetic, because the C library's do not vectorise."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

from chaoskit.kernels.target import target
from chaoskit.trace.expr import Expr, Scalar, as_expr, node, where
from chaoskit.trace.graph import rewrite

_PI = Fraction("3.1415926535897932384626433832795028841971693993751")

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
    r, half_turns = _reduce_by_pi(x)
    return _negate_if_odd(_fma(r * (r * r), _polynomial(_SINE, r * r), r), half_turns)


def _cos(x: Expr) -> Expr:
    r, half_turns = _reduce_by_pi(x)
    return _negate_if_odd(_polynomial((1.0, *_COSINE), r * r), half_turns)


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
    "log": _log,
    "round": _round,
}


def _reduce_by_pi(x: Expr) -> tuple[Expr, Expr]:
    """r and k + _ROUNDER, where x = r + kπ and |r| ≤ π/2."""
    shifted = _fma(x, 1 / math.pi, _ROUNDER)
    k = shifted - _ROUNDER
    # Without a fused multiply-add, k times each part of π must be exact: so it is for |k| < 2²⁷.
    for part in _split(_PI, bits=53, count=2) if target().has_fma else _split(_PI, 26, 4):
        x = _fma(k, -part, x)
    return x, shifted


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
