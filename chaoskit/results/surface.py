"""Starts of a given energy: by solving for one state, or by drawing from the whole surface."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.errors import InputError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.results.randomness import Streams
from chaoskit.system import System
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import Expr, log, sqrt, symbol, total, where
from chaoskit.trace.graph import substitute
from chaoskit.trace.linalg import back_substitute, factorise, norm

Floats = NDArray[np.float64]

ENERGY = "energy"

_ROUNDING = 1e-14
_SWEEPS, _MOST_SHRINKS = 16, 100


def energy_of(system: System) -> Expr:
    if system.energy is None:
        raise InputError(f"{system.name} has no energy.")
    return system.energy


class EnergySolver:
    """Finds the larger value of one state that gives each start its energy.

    The energy is quadratic in a velocity, and a sinusoid in an angle of a chain.
    """

    def __init__(self, system: System, name: str) -> None:
        self._is_angle, energy = name in system.angles, energy_of(system)
        slope = partial(energy, symbol(name))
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
        return np.where(reachable, root, math.nan)


class SurfaceSampler:
    """Draws uniformly from a surface of constant energy, in Liouville's measure δ(H - E) dq dp.

    Poses then have the density √det M · (E - V)^(n/2 - 1), which each member explores by its own
    chain of slice samples (Neal, 2003). Its velocity is uniform on the ellipsoid that is left.
    """

    def __init__(self, system: System, fixed: Mapping[str, float]) -> None:
        self._coordinates, self._speeds = list(system.velocities), list(system.velocities.values())
        if not self._coordinates or set(self._coordinates) - set(system.angles):
            raise InputError("--random needs a system whose coordinates are all angles.")
        self._fixed, speeds = fixed, [symbol(name) for name in self._speeds]
        potential = substitute([energy_of(system)], dict.fromkeys(speeds, 0))[0]
        inertia = [[partial(p, speed) for speed in speeds] for p in system.momenta.values()]
        factors, pivots = factorise(inertia)

        kinetic = symbol(ENERGY) - potential
        density = 0.5 * total(map(log, pivots)) + (len(speeds) / 2 - 1) * log(kinetic)
        self._log_density = BatchFunction([where(kinetic > 0, density, -math.inf)])
        # The velocities' own symbols stand for normal deviates here.
        scale = sqrt(2 * kinetic) / norm(speeds)
        whitened = [scale * z / sqrt(pivot) for z, pivot in zip(speeds, pivots, strict=True)]
        self._velocities = BatchFunction(back_substitute(factors, whitened))

        self._lowest_pose, least = self._find_lowest_pose(BatchFunction([potential]))
        if not fixed[ENERGY] > least:
            raise InputError(
                f"No start has energy {fixed[ENERGY]:.6g}: the energy must be above {least:.6g}."
            )

    def draw(self, streams: Streams, count: int) -> dict[str, Floats]:
        pose = {name: np.full(count, value) for name, value in self._lowest_pose.items()}
        for _ in range(_SWEEPS):
            for name in self._coordinates:
                self._slice(pose, name, streams)
        deviates = {name: streams.normal() for name in self._speeds}
        velocities = self._velocities({**self._fixed, **pose, **deviates})
        return pose | dict(zip(self._speeds, velocities, strict=True))

    def _slice(self, pose: dict[str, Floats], name: str, streams: Streams) -> None:
        """Redraw one angle, from an arc that starts as the whole circle and shrinks on a miss."""
        level = self._log_density({**self._fixed, **pose})[0] + np.log(streams.uniform())
        low = -math.tau * streams.uniform()
        high, left = low + math.tau, np.arange(len(low))
        for _ in range(_MOST_SHRINKS):
            shift = low[left] + (high[left] - low[left]) * streams.uniform(left)
            trial = {key: angles[left] for key, angles in pose.items()}
            trial[name] += shift
            trial[name] -= math.tau * np.round(trial[name] / math.tau)
            hit = self._log_density({**self._fixed, **trial})[0] > level[left]
            pose[name][left[hit]] = trial[name][hit]
            low[left[shift < 0]], high[left[shift >= 0]] = shift[shift < 0], shift[shift >= 0]
            if not len(left := left[~hit]):
                return

    def _find_lowest_pose(self, potential: BatchFunction) -> tuple[dict[str, float], float]:
        pose, circle = dict.fromkeys(self._coordinates, 0.0), np.radians(np.arange(-180.0, 180))
        for name in self._coordinates * 3:
            pose[name] = circle[potential({**self._fixed, **pose, name: circle})[0].argmin()]
        return pose, float(potential({**self._fixed, **pose})[0])
