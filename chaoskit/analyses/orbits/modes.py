"""The small swings of a system about its rest state."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.roots.newton import damped_step
from chaoskit.engine.solver import Floats
from chaoskit.errors import InputError, warn
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import System
from chaoskit.starts.energy_surface import energy_of
from chaoskit.trace.derivatives import partial

_ITERATIONS = 60
_SAME_FREQUENCY = 1e-6


@dataclass(frozen=True)
class Mode:
    rest: Floats
    least_energy: float
    period: float
    leading: int
    """The coordinate that swings furthest."""
    shape: NDArray[np.complex128]
    """The swing is the real part of this times exp(iωt), at a unit of energy above the least."""

    def swing(self, energy: float, count: int) -> Floats:
        """So many states round it, as [node, state], if it were still linear at this energy."""
        return ring(self.rest, math.sqrt(energy - self.least_energy) * self.shape, count)


def ring(centre: Floats, shape: NDArray[np.complex128], count: int) -> Floats:
    """So many states at equal times round a linear oscillation, as [node, state]."""
    turns = np.exp(1j * math.tau * np.arange(count) / count)
    return np.asarray(centre + (turns[:, None] * shape).real)


def normal_mode(system: System, values: Mapping[str, float], number: int) -> Mode:
    """The slowest is 1. The rest state is the lowest stable one near the start, or near 0."""
    states, energy, size = system.state_symbols, energy_of(system), len(system.states)
    slopes = [partial(energy, x) for x in states]
    matrices = [partial(f, x) for f in (*system.rhs.values(), *slopes) for x in states]
    function = BatchFunction([*system.rhs.values(), *matrices, energy, states[0]])

    def expansion(points: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        named = dict(zip(system.states, points.T, strict=True))
        table = np.nan_to_num(function({**values, **named}).T)
        jacobian, hessian = np.moveaxis(table[:, size:-2].reshape(-1, 2, size, size), 1, 0)
        return table[:, :size], jacobian, hessian, table[:, -2]

    still = dict.fromkeys(system.mechanics.velocities.values(), 0.0)
    still |= system.hanging_pose
    points = np.array(
        [[still.get(s, share * values[s]) for s in system.states] for share in (1, 0)]
    )
    for _ in range(_ITERATIONS):
        rates, jacobian, _, _ = expansion(points)
        rows = np.abs(jacobian).max(axis=2) + 1e-300  # so that the units do not matter
        step = damped_step(jacobian / rows[..., None], -rates / rows, np.zeros(len(points)), 1e-12)
        points += step
    _, jacobian, hessian, energies = expansion(points)
    growths, shapes = np.linalg.eig(jacobian)
    fastest = np.abs(growths).max(axis=1)
    is_at_rest = np.isclose(points + step, points).all(axis=1)
    swings = is_at_rest & (np.abs(growths.real).max(axis=1) < 1e-6 * fastest)
    if not swings.any():
        raise InputError(f"--mode finds no stable rest state of {system.name}: --set one nearby.")
    own = int(np.where(swings, energies, math.inf).argmin())
    frequencies = growths[own].imag
    modes = [
        i for i in np.argsort(frequencies, kind="stable") if frequencies[i] > 1e-6 * fastest[own]
    ]
    if number > len(modes):
        raise InputError(f"--mode is {number}, but {system.name} has {len(modes)} normal modes.")
    frequency, shape = frequencies[modes[number - 1]], shapes[own][:, modes[number - 1]]
    if np.isclose(frequencies, frequency, rtol=_SAME_FREQUENCY, atol=0).sum() > 1:
        warn(f"Mode {number} shares its frequency with another, so it may have other orbits too.")
    coordinates = [system.states.index(name) for name in system.mechanics.velocities] or list(
        range(size)
    )
    leading = coordinates[int(np.abs(shape[coordinates]).argmax())]
    shape = shape / shape[leading]  # it starts at a turn
    stiffness = (shape.conj() @ hessian[own] @ shape).real / 4
    if stiffness <= 0:
        raise InputError(f"The energy of {system.name} does not rise along mode {number}.")
    shape = shape / math.sqrt(stiffness)
    return Mode(points[own], float(energies[own]), math.tau / frequency, leading, shape)
