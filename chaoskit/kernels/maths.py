"""Elementary functions as branch-free arithmetic, because the C library's do not vectorise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from chaoskit.kernels.precision import FLOAT32, FLOAT64, UNFUSED, Precision
from chaoskit.kernels.target import target
from chaoskit.trace.constants import LOG_2, PI
from chaoskit.trace.expr import Expr, Scalar, apply, as_expr, maximum, minimum, node, sqrt, where
from chaoskit.trace.graph import rewrite
from chaoskit.trace.tables import searched

LARGEST_ANGLE = 1e15
_MEAN_SAG = 0.043  # half of how far log₂ x rises above a straight line from 1 to 2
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
# A Chebyshev fit on [0, 28], in powers of (x - 3) / (x + 3), of (1 + 2x) exp(x²) erfc x.
_ERFC = (
    1.2530080582697296,
    -0.1356211061245807,
    -0.047562294353446374,
    0.12964515870270552,
    -0.11927366341552853,
    0.06830802734580459,
    -0.02377051491423367,
    0.002529391788270445,
    0.001888690312003782,
    -0.0007798320379611115,
    -0.00010515949033775975,
    0.00012509815174864322,
    4.948147875576539e-06,
    -2.009663087595395e-05,
    -7.275875746667183e-07,
    3.463997532352904e-06,
    3.4899197889744293e-07,
    -6.050048623933503e-07,
    -1.311166137536459e-07,
    9.186243026143847e-08,
    3.29163439676632e-08,
    -8.500119502115306e-09,
    -4.210104975119195e-09,
)
_ERF = tuple(
    2 / math.sqrt(math.pi) * (-1) ** k / math.factorial(k) / (2 * k + 1) for k in range(15)
)


@dataclass(frozen=True)
class _Maths:
    """Each public method stands for the graph's operation of that name."""

    precision: Precision
    sine: tuple[float, ...]
    cosine: tuple[float, ...]
    terms: tuple[int, int, int]
    """Of the series for exp, log and atan."""
    largest_angle: float
    """Past this, an angle is held no better than to a tenth of a radian: its sine is NaN."""

    def sin(self, x: Expr) -> Expr:
        r, half_turns = self._reduce(x, PI)
        return self._negate_if_odd(self._small_sine(r), half_turns)

    def cos(self, x: Expr) -> Expr:
        r, half_turns = self._reduce(x, PI)
        return self._negate_if_odd(self._small_cosine(r), half_turns)

    def tan(self, x: Expr) -> Expr:
        r, quarter_turns = self._reduce(x, PI / 2)
        odd = self._negate_if_odd(as_expr(1), quarter_turns) < 0
        sine = self._small_sine(r)
        cosine = self._small_cosine(r)
        return where(odd, -cosine, sine) / where(odd, sine, cosine)

    def exp(self, x: Expr) -> Expr:
        bias, mantissa = self.precision.bias, self.precision.mantissa
        least, most = (math.ceil(n * math.log(2)) for n in (bias + mantissa + 1, bias + 1))
        k, small = self._exp_parts(minimum(most, maximum(-least, x)))
        # In two factors, so that overflow and underflow come out right.
        half = self._round_small(0.5 * k)
        return (1 + small) * self._two_to(half) * self._two_to(k - half)

    def exp2(self, x: Expr) -> Expr:
        most = self.precision.bias + self.precision.mantissa + 2
        held = minimum(most, maximum(-most, x))
        k = self._round_small(held)
        half = self._round_small(0.5 * k)
        return self.exp((held - k) * math.log(2)) * self._two_to(half) * self._two_to(k - half)

    def expm1(self, x: Expr) -> Expr:
        most = math.ceil((self.precision.bias + 1) * math.log(2))
        k, small = self._exp_parts(minimum(most, maximum(-40, x)))
        half = self._round_small(0.5 * k)
        scale = self._two_to(half)
        return _fma(scale, small, scale - self._two_to(half - k)) * self._two_to(k - half)

    def tanh(self, x: Expr) -> Expr:
        k, small = self._exp_parts(-2 * minimum(20, abs(x)))
        scale = self._two_to(k)
        less_one = _fma(scale, small, scale - 1)  # exp - 1, with no cancellation near 0
        return self._with_sign_of(x, abs(less_one / (less_one + 2)))

    def log(self, x: Expr) -> Expr:
        """With x = m·2ᵉ and m near 1, log m = 2 artanh s for a small s = (m - 1) / (m + 1)."""
        bias, bits = self.precision.bias, self.precision.mantissa
        subnormal = x < 2.0 ** (1 - bias)
        normal = where(subnormal, x * 2.0 ** (bits + 2), x)
        m = node("bits_or", node("bits_and", normal, value=2**bits - 1), 1.0)
        e = node("bits_or", node("bits_lshr", normal, value=bits), 2.0**bits) - (2.0**bits + bias)
        e = where(subnormal, e - (bits + 2), e)
        m, e = where(m > math.sqrt(2), 0.5 * m, m), where(m > math.sqrt(2), e + 1, e)
        s = (m - 1) / (m + 1)
        series = _polynomial([2 / (2 * k + 3) for k in range(self.terms[1])], s * s)
        value = _fma(e, math.log(2), _fma(s * (s * s), series, s + s))
        return where(x > 0, where(x < math.inf, value, x), where(x >= 0, -math.inf, _NAN))

    def rough_log2(self, x: Expr) -> Expr:
        """A float's bits, read as a number, are its logarithm, but straight within an octave."""
        shift = self.precision.bits - self.precision.mantissa
        scaled = node("bits_or", node("bits_lshr", abs(x), value=shift), 1.0)
        return _fma(scaled - 1, 2.0**shift, _MEAN_SAG - self.precision.bias)

    def log1p(self, x: Expr) -> Expr:
        total = 1 + x
        rounded_off = (x - (total - 1)) / total
        return self.log(total) + where(abs(rounded_off) < 1, rounded_off, 0)

    def log2(self, x: Expr) -> Expr:
        return self._whole_if_nearly(self.log(x) / math.log(2))

    def log10(self, x: Expr) -> Expr:
        return self._whole_if_nearly(self.log(x) / math.log(10))

    def asinh(self, x: Expr) -> Expr:
        excess = abs(x) + x * x / (1 + sqrt(1 + x * x))
        return self._with_sign_of(x, self._log_of_nearly_twice(abs(x), excess))

    def acosh(self, x: Expr) -> Expr:
        return self._log_of_nearly_twice(x, (x - 1) + sqrt(x - 1) * sqrt(x + 1))

    def atanh(self, x: Expr) -> Expr:
        return self._with_sign_of(x, 0.5 * self.log1p(2 * abs(x) / (1 - abs(x))))

    def cbrt(self, x: Expr) -> Expr:
        rough = self.exp(self.log(abs(x)) / 3)
        root = rough - (rough - abs(x) / (rough * rough)) / 3  # one step of Newton's method
        return where(root > 0, self._with_sign_of(x, root), x)

    def hypot(self, x: Expr, y: Expr) -> Expr:
        steep = abs(y) > abs(x)
        low, high = where(steep, abs(x), abs(y)), where(steep, abs(y), abs(x))
        return high * sqrt(1 + where(low >= high, 1, low / high) ** 2)

    def erf(self, x: Expr) -> Expr:
        far = self._with_sign_of(x, 1 - self._tail(abs(x)))
        return where(abs(x) < 0.75, x * _polynomial(_ERF, x * x), far)

    def erfc(self, x: Expr) -> Expr:
        return where(x < 0, 2 - self._tail(abs(x)), self._tail(abs(x)))

    def pow(self, x: Expr, y: Expr) -> Expr:
        is_one = (abs(y) <= 0) | (abs(x - 1) <= 0) | ((abs(x + 1) <= 0) & (abs(y) >= 0))
        size = where(is_one, 1, self.exp(y * self.log(abs(x))))
        whole, even = (~(abs(z - apply("round", z)) > 0) for z in (y, 0.5 * y))  # as infinity is
        return where(x < 0, where(whole, where(even, size, -size), _NAN), size)

    def atan2(self, y: Expr, x: Expr) -> Expr:
        """Folds the plane into angles under π/8, where the Taylor series will do."""
        steep = abs(y) > abs(x)
        low, high = where(steep, abs(x), abs(y)), where(steep, abs(y), abs(x))
        ratio = where(low >= high, high > 0, low / high)  # 0 / 0 and inf / inf have answers here
        wide = ratio > math.sqrt(2) - 1
        s = where(wide, (ratio - 1) / (ratio + 1), ratio)
        series = _polynomial([-((-1) ** k) / (2 * k + 3) for k in range(self.terms[2])], s * s)
        angle = _fma(s * (s * s), series, s) + where(wide, math.pi / 4, 0)
        angle = where(steep, math.pi / 2 - angle, angle)
        leftward = self._with_sign_of(x, as_expr(1)) < 0
        return self._with_sign_of(y, where(leftward, math.pi - angle, angle))

    def _round_small(self, x: Expr) -> Expr:
        # A constant would be folded in float64, where float32's rounder is too small.
        return apply("round", x) if x.op == "constant" else (x + self._rounder) - self._rounder

    @property
    def _rounder(self) -> float:
        """Adding this rounds to a whole number, which is left in the sum's lowest bits."""
        return 1.5 / self.precision.epsilon

    def _whole_if_nearly(self, x: Expr) -> Expr:
        """So that floor(log10(1000)) is 3."""
        whole = apply("round", x)
        return where(abs(x - whole) <= 1.5 * self.precision.epsilon * abs(whole), whole, x)

    def _log_of_nearly_twice(self, x: Expr, excess: Expr) -> Expr:
        """log(1 + excess), where the excess tends to 2x and may have overflowed."""
        return self.log1p(where(x > 1e9, x - 1, excess)) + where(x > 1e9, math.log(2), 0)

    def _tail(self, x: Expr) -> Expr:
        """erfc x for x ≥ 0. The square of x's leading half is exact, as exp needs it to be."""
        x = minimum(28, x)
        lead = node("bits_and", x, value=-(2 ** (self.precision.mantissa // 2 + 1)))
        scaled = _polynomial(_ERFC, (x - 3) / (x + 3)) / (1 + 2 * x)
        return _fma(scaled, self.expm1((lead - x) * (lead + x)), scaled) * self.exp(-lead * lead)

    def _small_sine(self, r: Expr) -> Expr:
        return _fma(r * (r * r), _polynomial(self.sine, r * r), r)

    def _small_cosine(self, r: Expr) -> Expr:
        return _polynomial((1.0, *self.cosine), r * r)

    def _exp_parts(self, x: Expr) -> tuple[Expr, Expr]:
        """k and s, where exp x = 2ᵏ (1 + s)."""
        r, shifted = self._reduce(x, LOG_2)
        series = _polynomial([1 / math.factorial(n + 2) for n in range(self.terms[0])], r)
        return shifted - self._rounder, _fma(r * r, series, r)

    def _two_to(self, k: Expr) -> Expr:
        biased = k + (self._rounder + self.precision.bias)
        return node("bits_shl", biased, value=self.precision.mantissa)

    def _reduce(self, x: Expr, period: Fraction) -> tuple[Expr, Expr]:
        """r and k + the rounder, where x = r + k · period and |r| ≤ period / 2."""
        shifted = _fma(x, float(1 / period), self._rounder)
        digits = self.precision.mantissa + 1
        k = shifted - self._rounder
        r = where(abs(x) < self.largest_angle, x, _NAN)
        # Without a fused multiply-add, k times each part must be exact: each has half the digits.
        fuses = self.precision.may_fuse and target().has_fma
        for part in split(period, digits, 2) if fuses else split(period, digits // 2, 4):
            r = _fma(k, -part, r)
        return r, shifted

    def _with_sign_of(self, x: Expr, size: Expr) -> Expr:
        return node("bits_or", size, node("bits_and", x, value=-(2 ** (self.precision.bits - 1))))

    def _negate_if_odd(self, value: Expr, shifted: Expr) -> Expr:
        return node("bits_xor", value, node("bits_shl", shifted, value=self.precision.bits - 1))


_SHORT_SINE = (-0.16666657, 0.00833301542, -0.00019806479, 2.59975181e-06)
_SHORT_COSINE = (-0.499999318, 0.0416639736, -0.00138557979, 2.3191269e-05)
_MATHS = {
    FLOAT64: _Maths(FLOAT64, _SINE, _COSINE, (12, 10, 20), LARGEST_ANGLE),
    FLOAT32: _Maths(FLOAT32, _SHORT_SINE, _SHORT_COSINE, (6, 4, 9), 1e6),
}
_MATHS[UNFUSED] = replace(_MATHS[FLOAT64], precision=UNFUSED)
FUNCTIONS = tuple(name for name in vars(_Maths) if not name.startswith("_"))


def in_primitives(outputs: Sequence[Expr], precision: Precision) -> list[Expr]:
    """The same graph, with only operations that a CPU has vector instructions for."""
    functions = {name: getattr(_MATHS[precision], name) for name in FUNCTIONS}

    def rule(expr: Expr, args: list[Expr]) -> Expr | None:
        if expr.exact is not None:  # so that constants which round alike are one
            return as_expr(expr.value)
        if expr.op == "rank":
            return searched(args[0], expr.value)
        return functions[expr.op](*args) if expr.op in functions else None

    return rewrite(outputs, rule)


def two_to(k: Expr) -> Expr:
    """In float64, for a whole k whose power is in range."""
    return _MATHS[FLOAT64]._two_to(k)


def split(number: Fraction, bits: int, count: int) -> list[float]:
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


def _fma(a: Scalar, b: Scalar, c: Scalar) -> Expr:
    return node("fma", a, b, c)
