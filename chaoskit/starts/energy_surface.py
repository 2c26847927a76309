"""Starts of a given energy: by solving for one of their states."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from chaoskit.errors import InputError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.store.schema import Floats
from chaoskit.trace import like_numpy
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import Expr, on_circle, symbol, wrap_angles
from chaoskit.trace.graph import substitute

ENERGY = "energy"

_ROUNDING = 1e-14


def energy_of(system: System) -> Expr:
    """The graph of the system's energy. A system that has none is refused."""
    if system.mechanics.energy is None:
        raise InputError(
            f"{system.name} has no energy. A system file gives one as a lagrangian, or as energy."
        )
    return system.mechanics.energy


class EnergySolver:
    """Finds the larger value of one state that gives each start its energy.

    The energy must be a sinusoid in it if it is an angle, and otherwise a parabola.
    """

    def __init__(self, system: System, name: str) -> None:
        energy = energy_of(system)
        slope = partial(energy, symbol(name))
        self._name = name
        self._is_angle = name in system.angles
        self._energy = BatchFunction([energy])
        curvature = partial(slope, symbol(name))
        self._terms = substitute([energy, slope, curvature], {symbol(name): 0})
        self._series = BatchFunction(self._terms)

    def reach(self, values: Mapping[str, Any]) -> tuple[Floats, Floats]:
        """The least and the greatest energy that each start can be given."""
        least, most = self._reach(np, *self._series(values))
        return least, np.broadcast_to(most, np.shape(least))

    def solve(self, values: Mapping[str, Any]) -> Floats:
        """The state's value for each start, or NaN where the energy is out of reach."""
        energy = values[ENERGY]
        value, slope, curvature = self._series(values)
        with np.errstate(all="ignore"):
            least, reachable, root = self._root(np, energy, value, slope, curvature)
            miss = np.abs(self._energy({**values, self._name: root})[0] - energy)
            sound = miss <= 1e-9 * (np.abs(energy) + np.abs(least) + np.abs(curvature))
        has_shape = self._is_angle or (curvature > 0).any() or not root.size
        if (reachable & ~sound).any() or not has_shape:
            shape = "a sinusoid" if self._is_angle else "a parabola that opens upwards"
            raise InputError(f"Cannot solve for {self._name}: the energy is not {shape} in it.")
        return np.asarray(root)

    @property
    def formula(self) -> Expr:
        """What `solve` gives, as a graph."""
        root: Expr = self._root(like_numpy, symbol(ENERGY), *self._terms)[2]
        return root

    def _reach(self, xp: Any, value: Any, slope: Any, curvature: Any) -> tuple[Any, Any]:
        if self._is_angle:
            amplitude = xp.hypot(curvature, slope)
            return value + curvature - amplitude, value + curvature + amplitude
        return value - slope**2 / (2 * curvature), math.inf

    def _root(
        self, xp: Any, energy: Any, value: Any, slope: Any, curvature: Any
    ) -> tuple[Any, Any, Any]:
        """The least energy, whether `energy` can be reached, and the state that reaches it."""
        least, most = self._reach(xp, value, slope, curvature)
        slack = _ROUNDING * (abs(least) + abs(curvature))
        reachable = (least - slack <= energy) & (energy <= most + slack)
        above = xp.clip(energy, least, most) - least
        if self._is_angle:
            lowest = xp.arctan2(-slope, curvature)
            away = 2 * xp.arcsin(xp.sqrt(above / (most - least)))
            wrap: Any = wrap_angles if xp is np else on_circle
            root = xp.maximum(wrap(lowest - away), wrap(lowest + away))
        else:
            root = xp.sqrt(2 * above / curvature) - slope / curvature
        return least, reachable, xp.where(reachable, root, math.nan)
