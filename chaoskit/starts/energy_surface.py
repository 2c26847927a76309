"""Starts of a given energy: by solving for one of their states."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from chaoskit.errors import InputError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.store.schema import Floats
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import Expr, symbol
from chaoskit.trace.graph import substitute

ENERGY = "energy"

_ROUNDING = 1e-14


def energy_of(system: System) -> Expr:
    if system.energy is None:
        raise InputError(
            f"{system.name} has no energy. A system file gives one as a lagrangian, or as energy."
        )
    return system.energy


class EnergySolver:
    """Finds the larger value of one state that gives each start its energy.

    The energy must be a sinusoid in it if it is an angle, and otherwise a parabola.
    """

    def __init__(self, system: System, name: str) -> None:
        self._is_angle, energy = name in system.angles, energy_of(system)
        self._name, slope = name, partial(energy, symbol(name))
        self._energy = BatchFunction([energy])
        self._series = BatchFunction(
            substitute([energy, slope, partial(slope, symbol(name))], {symbol(name): 0})
        )

    def reach(self, values: Mapping[str, Any]) -> tuple[Floats, Floats]:
        """The least and the greatest energy that each start can be given."""
        value, slope, curvature = self._series(values)
        if self._is_angle:
            swing = np.hypot(curvature, slope)
            return value + curvature - swing, value + curvature + swing
        return value - slope**2 / (2 * curvature), np.full_like(value, math.inf)

    def solve(self, values: Mapping[str, Any]) -> Floats:
        """NaN where the energy is out of reach."""
        energy, (_, slope, curvature) = values[ENERGY], self._series(values)
        with np.errstate(all="ignore"):
            least, most = self.reach(values)
            slack = _ROUNDING * (np.abs(least) + np.abs(curvature))
            reachable = (least - slack <= energy) & (energy <= most + slack)
            above = np.clip(energy, least, most) - least
            if self._is_angle:
                lowest = np.arctan2(-slope, curvature)
                away = 2 * np.arcsin(np.sqrt(above / (most - least)))
                roots = np.array([lowest - away, lowest + away])
                root = (roots - math.tau * np.round(roots / math.tau)).max(axis=0)
            else:
                root = np.sqrt(2 * above / curvature) - slope / curvature
            root = np.where(reachable, root, math.nan)
            miss = np.abs(self._energy({**values, self._name: root})[0] - energy)
            sound = miss <= 1e-9 * (np.abs(energy) + np.abs(least) + np.abs(curvature))
        has_shape = self._is_angle or (curvature > 0).any() or not root.size
        if (reachable & ~sound).any() or not has_shape:
            shape = "a sinusoid" if self._is_angle else "a parabola that opens upwards"
            raise InputError(f"Cannot solve for {self._name}: the energy is not {shape} in it.")
        return root
