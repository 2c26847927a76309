"""Draws uniformly from a surface of constant energy, in Liouville's measure δ(H - E) dq dp.

Poses then have the density √det M · (E - V)^(n/2 - 1), which each member explores by its own chain
of slice samples (Neal, 2003). Its velocity is uniform on the ellipsoid that is left. A coordinate
that is no angle stays in the well that the default start is in.
"""

import math
from collections.abc import Mapping

import numpy as np

from chaoskit.errors import InputError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.starts.energy_surface import ENERGY, energy_of
from chaoskit.starts.random_streams import Streams
from chaoskit.store.schema import Floats
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import log, sqrt, symbol, total, where, wrap_angles
from chaoskit.trace.graph import substitute
from chaoskit.trace.linalg import back_substitute, factorise, norm

Pose = dict[str, Floats]

_SWEEPS = 16
_USUAL_SIZES = 0.09, 1e4
_MOST_SHRINKS = 100
_STRIDES_TO_THE_RIM, _MOST_STRIDES = 8, 1000  # short strides, so as not to step over a barrier


class SurfaceSampler:
    """Draws states from the surface of one energy, for one set of parameters."""

    def __init__(self, system: System, fixed: Mapping[str, float]) -> None:
        self._coordinates = list(system.mechanics.velocities)
        self._speeds = list(system.mechanics.velocities.values())
        if not system.mechanics.from_canonical:
            raise InputError(
                f"--random needs a Lagrangian quadratic in the rates, and {system.name} has none."
            )
        self._fixed = dict(fixed)
        self._angles = system.angles
        speeds = [symbol(name) for name in self._speeds]
        potential = substitute([energy_of(system)], dict.fromkeys(speeds, 0))[0]
        inertia = [[partial(p, speed) for speed in speeds] for p in system.momenta.values()]
        factors, pivots = factorise(inertia)

        kinetic = symbol(ENERGY) - potential
        density = 0.5 * total(map(log, pivots)) + (len(speeds) / 2 - 1) * log(kinetic)
        self._density = BatchFunction(
            [where(kinetic > 0, density, -math.inf), *map(symbol, self._coordinates)]
        )
        self._potential = BatchFunction([potential, *map(symbol, self._coordinates)])
        # The velocities' own symbols stand for normal deviates here.
        scale = sqrt(2 * kinetic) / norm(speeds)
        whitened = [scale * z / sqrt(pivot) for z, pivot in zip(speeds, pivots, strict=True)]
        self._velocities = BatchFunction(back_substitute(factors, whitened))

        pose = {name: system.defaults[name] for name in self._coordinates}
        self._units = {name: self._unit(name, pose) for name in pose}
        self._lowest = self._descend(pose)
        least = float(self._potential(self._fixed | self._lowest)[0])
        if not fixed[ENERGY] > least:
            raise InputError(
                f"No start has energy {fixed[ENERGY]:.6g}: the energy must be above {least:.6g}."
            )
        for name in set(self._coordinates) & set(self._angles):
            turned = self._potential(
                {**self._fixed, **self._lowest, name: self._lowest[name] + math.tau}
            )
            if not math.isclose(turned[0], least, abs_tol=1e-9 * (fixed[ENERGY] - least)):
                raise _unbounded(name)
        self._strides = {
            name: self._stride(name) for name in self._coordinates if name not in self._angles
        }

    def draw(self, streams: Streams, count: int) -> Pose:
        """`count` random states, one from each stream, as an array for each state variable."""
        pose = {name: np.full(count, value) for name, value in self._lowest.items()}
        for name in self._coordinates * _SWEEPS:
            self._slice(pose, name, streams)
        deviates = {name: streams.normal() for name in self._speeds}
        velocities = self._velocities({**self._fixed, **pose, **deviates})
        return pose | dict(zip(self._speeds, velocities, strict=True))

    def _slice(self, pose: Pose, name: str, streams: Streams) -> None:
        """Redraw one coordinate, from a span that covers its slice and shrinks on each miss."""
        level = self._density({**self._fixed, **pose})[0] + np.log(streams.uniform())

        def inside(members: np.ndarray, shift: Floats) -> np.ndarray:
            trial = {key: values[members] for key, values in pose.items()}
            trial[name] += shift
            return np.asarray(self._density({**self._fixed, **trial})[0] > level[members])

        width = self._strides.get(name, math.tau)
        low = -width * streams.uniform()
        high = low + width
        everyone = np.arange(len(low))

        def step_out(end: Floats, stride: float) -> None:
            pending = everyone
            for _ in range(_MOST_STRIDES):
                pending = pending[inside(pending, end[pending])]
                if not len(pending):
                    return
                end[pending] += stride
            raise _unbounded(name)

        if name in self._strides:
            step_out(low, -width)
            step_out(high, width)

        pending = everyone
        for _ in range(_MOST_SHRINKS):
            shift = low[pending] + (high[pending] - low[pending]) * streams.uniform(pending)
            hit = inside(pending, shift)
            pose[name][pending[hit]] += shift[hit]
            low[pending[shift < 0]] = shift[shift < 0]
            high[pending[shift >= 0]] = shift[shift >= 0]
            pending = pending[~hit]
            if not len(pending):
                break
        if name in self._angles:
            pose[name] = wrap_angles(pose[name])

    def _unit(self, name: str, pose: dict[str, float]) -> float:
        """How far a coordinate moves to change the potential as much as the energy could."""
        distances = np.geomspace(1e-60, 1e60, 241)
        places = pose[name] + np.array([distances, -distances, 0 * distances])
        *moved, here = self._potential({**self._fixed, **pose, name: places})[0]
        with np.errstate(invalid="ignore"):
            spare = max(abs(self._fixed[ENERGY] - here[0]), 1e-3 * abs(here[0]))
            is_felt = (np.abs(moved - here) > spare).any(axis=0)
        size = max(distances[is_felt.argmax()], abs(pose[name])) if is_felt.any() else 1
        return 1 if _USUAL_SIZES[0] < size < _USUAL_SIZES[1] else float(size)

    def _descend(self, pose: dict[str, float]) -> dict[str, float]:
        """The pose of least potential, sought all round for an angle, and downhill for the rest."""
        circle = np.radians(np.arange(-180.0, 180))
        has_only_angles = set(pose) <= set(self._angles)
        reaches = range(3) if has_only_angles else np.geomspace(0.1, 1e-7, 40)
        for reach in reaches:
            for name in pose:
                if name in self._angles:
                    places = circle
                else:
                    radius = reach * max(self._units[name], abs(pose[name]))
                    places = pose[name] + radius * np.linspace(-1, 1, 21)
                heights = self._potential({**self._fixed, **pose, name: places})[0]
                pose[name] = places[np.nan_to_num(heights, nan=math.inf).argmin()]
        return pose

    def _stride(self, name: str) -> float:
        """The step by which a slice is widened, for a coordinate that is no angle."""
        distances = self._units[name] * np.geomspace(1e-9, 1e9, 2000)
        places = self._lowest[name] + np.array([distances, -distances])
        heights = self._potential({**self._fixed, **self._lowest, name: places})[0]
        below = heights < self._fixed[ENERGY]
        if below.all(axis=1).any():
            raise _unbounded(name)
        return float(distances[below.argmin(axis=1)].mean() / _STRIDES_TO_THE_RIM)


def _unbounded(name: str) -> InputError:
    return InputError(
        f"At this energy {name} has no bound, so --random cannot spread starts evenly."
    )
