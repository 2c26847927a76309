"""The equations of an equilibrium, with their Jacobian and the rounding that they can hold."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.roots.batches import Batch
from chaoskit.engine.solver import Floats
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, System
from chaoskit.starts.starts import Values
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import ZERO, Expr, any_of, on_circle, symbol, total, where, wrap_angles
from chaoskit.trace.graph import marked, substitute, walk
from chaoskit.trace.rounding import rounding_errors

Flags = NDArray[np.bool_]

EPSILON = float(np.finfo(float).eps)

STEEPEST = 1e150
"""What stands for an infinite slope."""

_TINY = 1e-290


@dataclass(frozen=True)
class Linearisation(Batch):
    """The equations at some points."""

    residual: Floats
    rounding: Floats
    """The error that each residual can hold, in epsilons."""
    jacobian: Floats
    by_parameter: Floats
    """The derivative by the parameter that is followed, or 0."""
    is_saturated: Flags
    """Whether a function such as exp or tanh has reached its limit in float64."""
    piece: Floats
    """A number that differs between the pieces within which the equations are smooth."""


class Field:
    """The residual that vanishes at an equilibrium: a flow's rates, or a discrete map's move."""

    def __init__(self, system: System, followed: str | None = None) -> None:
        self.system = system
        self.is_angle = np.isin(system.states, system.angles)
        states = system.state_symbols
        self.residuals = _residuals(system)
        self.columns = [derivative_along(self.residuals, {x: 1}) for x in states]
        """Of the Jacobian."""
        varying = marked(self.residuals, set(states).__contains__)
        choices = (_choice(x) for x in walk(self.residuals) if x in varying)
        self.choices = [choice for choice in choices if choice is not None]
        """For each switch, a number that says which of its pieces a point is in."""
        self.is_piecewise = bool(self.choices)

        by_parameter = derivative_along(self.residuals, {symbol(followed): 1} if followed else {})
        slopes = np.array([*self.columns, by_parameter], dtype=object).T
        self._is_filled = np.array([[slope is not ZERO for slope in row] for row in slopes])
        rounding = rounding_errors(self.residuals, dict.fromkeys(states, ZERO))
        is_saturated = where(_saturation(varying), 1, 0)
        # The last row gives the others a value for every point.
        outputs = [
            *self.residuals,
            *rounding,
            *slopes[self._is_filled],
            is_saturated,
            total(x / (math.pi + number) for number, x in enumerate(self.choices)),
            total(states),
        ]
        self._function = BatchFunction(outputs)

    def at(self, points: Floats, parameters: Values) -> Linearisation:
        """At these [member, state]. A parameter is a number, or one for each member."""
        size = len(self.is_angle)
        table = self._function(parameters | self.named(points)).T
        slopes = np.zeros((len(points), size, size + 1))
        slopes[:, self._is_filled] = table[:, 2 * size : -3]
        residual, rounding = table[:, :size], table[:, size : 2 * size]
        if not np.isfinite(table).all():
            # At 0 a fractional power has a value, but its slopes are infinite, or 0 times that.
            has_value = np.asarray(np.isfinite(residual).all(axis=1))
            slopes[has_value] = _finite(slopes[has_value])
            rounding[has_value[:, None] & np.isnan(rounding)] = 0
        is_saturated, piece = table[:, -3] > 0, table[:, -2]
        jacobian, by_parameter = slopes[..., :-1], slopes[..., -1]
        return Linearisation(residual, rounding, jacobian, by_parameter, is_saturated, piece)

    def named(self, points: Floats) -> Values:
        """The columns of [member, state], by the states' names."""
        return dict(zip(self.system.states, points.T, strict=True))

    def gap(self, first: Floats, last: Floats) -> Floats:
        """From one point to another, by the shorter way round each angle."""
        if not self.system.angles:
            return last - first
        return wrap_angles(last - first, self.is_angle)


def _residuals(system: System) -> list[Expr]:
    # A drive that is off may still hold the time.
    formulas = substitute(system.at_the_start(list(system.rhs.values())), {TIME: 0})
    if not system.is_discrete:
        return formulas
    residuals = []
    for name, formula in zip(system.states, formulas, strict=True):
        move = formula - symbol(name)
        residuals.append(on_circle(move) if name in system.angles else move)
    return residuals


def _finite(slopes: Floats) -> Floats:
    """A state with an infinite slope cannot move, so that counts only in its own equation."""
    is_diagonal = np.eye(*slopes.shape[1:], dtype=np.bool_)
    steep = np.nan_to_num(slopes, posinf=STEEPEST, neginf=-STEEPEST)
    return np.where(np.isinf(slopes) & ~is_diagonal, 0, steep)


def _choice(node: Expr) -> Expr | None:
    """For a switch, a number that stays the same for as long as it keeps to one of its pieces."""
    match node.op, node.args:
        case "abs" | "atan2", (x, *_):
            return where(x < 0, 1, 0)
        case "sqrt", (square,) if square.op == "mul" and square.args[0] is square.args[1]:
            return where(square.args[0] < 0, 1, 0)
        case "less" | "less_equal", _:
            return where(node, 1, 0)
        case "floor" | "round" | "lookup", _:
            return node
    return None


def _saturation(nodes: set[Expr]) -> Expr:
    """Whether any of these has underflowed, overflowed or rounded to its asymptote."""
    conditions = []
    for node in nodes:
        if node.op in ("exp", "exp2", "erfc"):
            conditions.append((node < _TINY) | (node > 1 / _TINY))
        elif node.op in ("tanh", "erf", "expm1"):
            conditions.append(abs(abs(node) - 1) < 1e-15)
    return any_of(conditions)
