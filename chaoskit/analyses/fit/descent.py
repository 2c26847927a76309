"""Levenberg and Marquardt's descent, within the bounds and in the directions that the data fix."""

import math
from dataclasses import dataclass

import numpy as np

from chaoskit.analyses.fit.record import Mask
from chaoskit.analyses.fit.shooting import Estimate, Linearised, Weights
from chaoskit.engine.solver import Floats

_FIRST_DAMPING, _SLIGHT_DAMPING, _MOST_DAMPING = 1e-3, 0.1, 1e3
_NO_EFFECT = 1e-10  # of the scales, if a parameter is doubled
_FLAT = 1e-6  # a singular value
_MOST_SHRINKING = 4.0  # of a positive parameter, in one step


@dataclass(frozen=True)
class Bounds:
    """The range of each free parameter."""

    low: Floats
    high: Floats
    is_positive: Mask

    def least_after(self, parameters: Floats) -> Floats:
        """How low one step may take them. One that must be positive never gets to zero."""
        shrunk = np.where(self.is_positive, parameters / _MOST_SHRINKING, -np.inf)
        return np.maximum(self.low, shrunk)


@dataclass(frozen=True)
class Directions:
    """The changes of the parameters that make a difference to the fit, and those that make none."""

    units: Floats
    """For each parameter, the change that moves a segment by about one scale."""
    firm: Floats  # [parameter, direction], orthonormal in those units
    flat: Floats

    @classmethod
    def at(cls, estimate: Estimate, weights: Weights) -> "Directions":
        linear = Linearised(estimate, weights)
        count = len(estimate.parameters)
        whole = weights.precision * math.sqrt(len(estimate.nodes))
        squares = np.sum(linear.by_parameter**2, axis=(0, 1))
        squares += np.sum(linear.join_by_parameter**2, axis=(0, 1)) / weights.stiffness**2
        effects = np.sqrt(squares) / whole
        sizes = np.abs(estimate.parameters)
        is_idle = (effects == 0) | ((sizes * effects < _NO_EFFECT) & (effects < _NO_EFFECT))
        units = np.where(is_idle, np.where(sizes > 0, sizes, 1), 1 / np.where(is_idle, 1, effects))

        # To shrink an unmeasured state shrinks its defects too, though the motion is the same.
        # That must not pass for knowledge, so each state's defects may be rescaled for free.
        rescalings = linear.defects[:, None, :] * np.eye(len(weights.scales))
        matrix = linear.reduced(joins=rescalings).matrix
        slopes, free = matrix[:, :count] * units, matrix[:, count + 1 :]
        free = free / np.maximum(np.linalg.norm(free, axis=0), 1e-300)
        slopes -= free @ np.linalg.lstsq(free, slopes, rcond=_FLAT)[0]
        _, strengths, axes = np.linalg.svd(slopes)
        is_firm = strengths > _FLAT * whole * min(1, weights.stiffness)
        return cls(units, axes[is_firm].T, axes[~is_firm].T)

    def step(self, matrix: Floats, parameters: Floats, bounds: Bounds, restraint: float) -> Floats:
        """The change of the parameters that best solves a reduced problem, within their bounds."""
        count = len(parameters)
        least = (bounds.least_after(parameters) - parameters) / self.units
        most = (bounds.high - parameters) / self.units
        slopes = matrix[:, :count] * self.units
        held = np.linalg.norm(slopes) * self.flat.T
        slopes = np.vstack([slopes, held, restraint * np.eye(count)])
        wanted = np.pad(-matrix[:, count], (0, len(slopes) - len(matrix)))
        step = np.zeros(count)
        is_free = least < most
        while is_free.any():
            left = wanted - slopes[:, ~is_free] @ step[~is_free]
            step[is_free] = np.linalg.lstsq(slopes[:, is_free], left)[0]
            excess = np.abs(step - np.clip(step, least, most))
            if not excess.any():
                break
            # The first to meet its bound stays there, and the others make up for it.
            first = np.argmax(excess / np.maximum(np.abs(step), 1e-300))
            step[first] = np.clip(step, least, most)[first]
            is_free[first] = False
        return step * self.units


def descend(
    estimate: Estimate, weights: Weights, bounds: Bounds | None, gain: float, most_steps: int
) -> Estimate:
    """The estimate once a step lowers the cost by less than the share `gain`.

    Without `bounds`, the parameters stay as they are.
    """
    directions = Directions.at(estimate, weights) if bounds else None
    cost = weights.cost(estimate)
    damping = _FIRST_DAMPING * min(1, weights.stiffness)
    linear = Linearised(estimate, weights)
    for _ in range(most_steps):
        matrix, response = linear.reduced(damping)
        parameters = estimate.parameters
        if bounds and directions:
            restraint = linear.restraint(damping) * math.sqrt(len(response))
            parameters = parameters + directions.step(matrix, parameters, bounds, restraint)
            parameters = np.clip(parameters, bounds.low, bounds.high)
        moves = response @ np.append(parameters - estimate.parameters, 1)
        trial = estimate.moved(estimate.nodes + moves * weights.scales, parameters)
        gained = cost - weights.cost(trial)
        has_settled = abs(gained) <= gain * cost and damping <= _SLIGHT_DAMPING
        if gained > 0:
            estimate = trial
            cost -= gained
            damping /= 3
        else:
            damping = max(8 * damping, _FIRST_DAMPING)
        if has_settled or damping > _MOST_DAMPING:
            break
        if gained > 0:
            linear = Linearised(estimate, weights)
    return estimate
