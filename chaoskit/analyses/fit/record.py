"""What was measured, and when."""

import functools
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.solver import Floats
from chaoskit.trace.expr import wrap_angles

Mask = NDArray[np.bool_]

_CLIPPED = 98  # the percentile past which a deviation may be a wild point's


@dataclass(frozen=True)
class Record:
    """Measurements at rising times. One that is missing is NaN."""

    names: tuple[str, ...]
    is_angle: Mask
    times: Floats
    values: Floats  # [row, quantity]

    @functools.cached_property
    def spreads(self) -> Floats:
        """How widely each quantity varies."""
        return spreads_of(self.values, self.is_angle)

    def part(self, rows: slice) -> "Record":
        """The record of these rows alone."""
        return replace(self, times=self.times[rows], values=self.values[rows])

    def missed_by(self, values: Floats) -> Floats:
        """`values` less the measured ones. Whole turns of an angle do not count."""
        return wrap_angles(values - self.values, self.is_angle)


def typical_size(deviations: Floats) -> float:
    """Their root mean square, with the few largest cut down. Those that are NaN do not count."""
    sizes = np.abs(deviations[np.isfinite(deviations)])
    if not sizes.size:
        return 0.0
    clipped = np.minimum(sizes, np.percentile(sizes, _CLIPPED, method="lower") or sizes.max())
    return float(np.sqrt(np.mean(clipped**2)))


def spreads_of(values: Floats, is_angle: Mask) -> Floats:
    """Each column's typical distance from its middle, which for an angle is round the circle."""
    spreads = []
    for column, turns in zip(values.T, is_angle, strict=True):
        column = column[np.isfinite(column)]
        if not column.size:
            spreads.append(0.0)
            continue
        middle = np.angle(np.exp(1j * column).sum()) if turns else np.median(column)
        spreads.append(typical_size(wrap_angles(column - middle, turns)))
    return np.array(spreads)
