"""The kinds of float that a kernel can work in, and what each is good for."""

import math
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.errors import InputError, one_of


@dataclass(frozen=True)
class Precision:
    """A kind of float, with the limits that follow from it."""

    name: str
    bits: int
    mantissa: int
    """The bits after the binary point."""
    tightest_tol: float
    smallest_cell: float
    """Of a map that is zoomed in on zero."""
    usual_tol: float | None = None
    """If each command's own default does not suit it."""
    most_steps: float = math.inf
    longest_time: float = math.inf
    """The clock and the count of steps are such floats too."""
    largest_value: float = math.inf
    """Of a start value or a parameter, so that its cube is held. The smallest is its inverse."""
    words: int = 1
    """How many floats, each of so many bits, are added up to make a state."""
    may_fuse: bool = True
    """Whether its kernels may count on a fused multiply-add, if this CPU has one."""

    @property
    def is_paired(self) -> bool:
        return self.words == 2

    @property
    def dtype(self) -> str:
        return f"float{self.bits}"

    @property
    def word(self) -> "Precision":
        """That of its floats: the clock's, and the one that its kernels are compiled for."""
        return PRECISIONS[self.dtype]

    @property
    def is_rough(self) -> bool:
        """Whether it has fewer digits than the starts and the stored results."""
        return self.mantissa < np.finfo(np.float64).nmant

    @property
    def bias(self) -> int:
        """Of the exponent, and also its greatest value."""
        return int(2 ** (self.bits - self.mantissa - 2) - 1)

    @property
    def epsilon(self) -> float:
        return 2.0 ** -(self.words * self.mantissa)

    def nearest(self, value: float) -> float:
        """What is finite stays so, and so does what is not zero."""
        if self.bits == 64 or not value or not math.isfinite(value):
            return value
        size = min(max(abs(value), 2.0 ** (1 - self.bias)), 2.0**self.bias)
        return math.copysign(float(np.array(size, dtype=self.dtype)), value)


FLOAT64 = Precision("float64", bits=64, mantissa=52, tightest_tol=1e-15, smallest_cell=1e-100)
FLOAT32 = Precision(
    "float32",
    bits=32,
    mantissa=23,
    tightest_tol=1e-7,
    smallest_cell=1e-30,
    usual_tol=1e-6,
    most_steps=2**22,
    longest_time=1e4,
    largest_value=1e12,
)
UNFUSED = replace(FLOAT64, may_fuse=False)
DOUBLE_DOUBLE = replace(FLOAT64, name="double-double", tightest_tol=1e-30, usual_tol=1e-28, words=2)
PRECISIONS = {each.name: each for each in (FLOAT64, FLOAT32, DOUBLE_DOUBLE)}


def precision_named(name: str | None) -> Precision:
    """The precision of that name, or by default float64."""
    return PRECISIONS[one_of(list(PRECISIONS), name or FLOAT64.name, "precision")]


def full_precision_named(name: str | None) -> Precision:
    """As `precision_named`, but it refuses float32."""
    if (precision := precision_named(name)).is_rough:
        raise InputError(f"--precision {precision.name} is too coarse for this command.")
    return precision
