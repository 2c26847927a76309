"""The two kinds of float that a kernel can work in."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Precision:
    name: str
    bits: int
    mantissa: int
    """The bits after the binary point."""

    @property
    def bias(self) -> int:
        """Of the exponent, and also its greatest value."""
        return int(2 ** (self.bits - self.mantissa - 2) - 1)

    @property
    def epsilon(self) -> float:
        return 2.0**-self.mantissa

    def nearest(self, value: float) -> float:
        """What is finite stays so, and so does what is not zero."""
        if self.bits == 64 or not value or not math.isfinite(value):
            return value
        size = min(max(abs(value), 2.0 ** (1 - self.bias)), 2.0**self.bias)
        return math.copysign(float(np.array(size, dtype=self.name)), value)


FLOAT64, FLOAT32 = Precision("float64", 64, 52), Precision("float32", 32, 23)
PRECISIONS = {each.name: each for each in (FLOAT64, FLOAT32)}
