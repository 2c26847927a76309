"""How large an orbit is in each state, which is what its gaps and errors are measured against."""

from dataclasses import dataclass

import numpy as np

from chaoskit.cells.roots.newton import Flags
from chaoskit.cells.scales import Scales, points_near
from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.starts.starts import Values
from chaoskit.trace.expr import ZERO, sqrt, symbol
from chaoskit.trace.graph import substitute

_CORNER = 2.0**-500
_IDLE = 1e-3  # a state that moves so little beside the others has no size of its own
_RARE = 1e-3  # of its travel: a population that is smaller than this is measured by its own size


@dataclass(frozen=True)
class Measure:
    """What is known of a system's states before any orbit is."""

    units: Floats
    is_proportional: Flags
    """Whether each state's rate vanishes with it, as a population's does."""

    @classmethod
    def of(cls, system: System, values: Values, scales: Scales) -> "Measure":
        """From some starts, and the scales that they show."""
        rates = [substitute([rate], {symbol(name): ZERO})[0] for name, rate in system.rhs.items()]
        at_zero = BatchFunction(rates)(points_near(system, values, scales.spans))
        return cls(scales.units, (at_zero.reshape(len(rates), -1) == 0).all(axis=1))

    def sizes(self, start: Floats, travel: Floats, jumps: Floats) -> Floats:
        """How far each state moves, by its `travel` or its `jumps`, all as [orbit, state]."""
        moved = np.maximum(travel, jumps)
        # Some states stay at 0 on a symmetric orbit.
        liveliest = np.clip((moved / self.units).max(axis=1, keepdims=True), 1e-16, 1)
        floor = _IDLE * liveliest * self.units
        # A prey that is down to 1e-30 at the section comes back sooner from 2e-30.
        is_recovering = self.is_proportional & (travel > floor) & (start != 0)
        ceiling = np.where(is_recovering, np.abs(start) / _RARE, np.inf)
        return np.asarray(np.minimum(np.maximum(moved, floor), ceiling))


def with_travel(system: System, states: tuple[str, ...]) -> tuple[System, list[str]]:
    """`system`, adding up how far each of `states` has moved to and fro, and the sums' names."""
    # A rounded corner: abs is a switch, and a rough sum is not worth locating each turn for.
    speeds = {name: sqrt(system.rhs[name] ** 2 + _CORNER**2) - _CORNER for name in states}
    rates = {f"@travel of {name}": speed for name, speed in speeds.items()}
    return system.with_integrals(rates), list(rates)
