"""Integration methods, traced: each turns the start of a step into an attempt at its end."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from chaoskit.engine import tableaux
from chaoskit.engine.tableaux import Row, Tableau
from chaoskit.trace.expr import ONE, TRUE, Expr, maximum, minimum, sqrt, total
from chaoskit.trace.linalg import dot

Vector = Sequence[Expr]


@dataclass(frozen=True, eq=False)
class Step:
    """What a method is asked to do."""

    field: Callable[[Expr, Vector], list[Expr]]
    time: Expr
    size: Expr
    state: Vector
    slope: Vector
    allowed_errors: Callable[[Vector], list[Expr]]
    """Given the step's end, the local error that each state may have."""


@dataclass(frozen=True, eq=False)
class Attempt:
    state: Vector
    accepted: Expr = TRUE
    growth: Expr = ONE
    """The next step's size, as a multiple of this one's."""


@dataclass(frozen=True)
class RungeKutta:
    """An explicit method with a fixed step."""

    tableau: Tableau
    adaptive: ClassVar[bool] = False

    @property
    def order(self) -> int:
        return self.tableau.order

    def attempt(self, step: Step) -> Attempt:
        return Attempt(_advance(step, self.tableau.weights, self._slopes(step)))

    def _slopes(self, step: Step) -> list[Vector]:
        slopes = [step.slope]
        for row in self.tableau.stages:
            time = step.time + math.fsum(row) * step.size
            slopes.append(step.field(time, _advance(step, row, slopes)))
        return slopes


@dataclass(frozen=True)
class Dop853(RungeKutta):
    """Dormand and Prince's method of order 8, in which every lane chooses its own step."""

    adaptive: ClassVar[bool] = True

    def attempt(self, step: Step) -> Attempt:
        slopes = self._slopes(step)
        state = _advance(step, self.tableau.weights, slopes)
        scales = [1 / allowed for allowed in step.allowed_errors(state)]
        fifth, third = (
            total((e * scale) ** 2 for e, scale in zip(_mix(row, slopes), scales, strict=True))
            for row in (tableaux.DOP853_FIFTH_ORDER_ERROR, tableaux.DOP853_THIRD_ORDER_ERROR)
        )
        # The ratio of the two estimates falls as the eighth power of the step. The 1e-300 keeps
        # 0 / 0 out of problems that the method solves exactly.
        error = step.size * fifth / sqrt(len(state) * (fifth + 0.01 * third) + 1e-300)
        growth = 0.9 / sqrt(sqrt(sqrt(error)))
        return Attempt(state, error <= 1, minimum(maximum(growth, 0.2), 6))  # NaN gives 0.2


def _mix(weights: Row, slopes: Sequence[Vector]) -> list[Expr]:
    return [dot(weights, component) for component in zip(*slopes, strict=True)]


def _advance(step: Step, weights: Row, slopes: Sequence[Vector]) -> list[Expr]:
    # Taking the last weight out of the sum saves a multiplication for every state.
    last = weights[-1]
    mixed = _mix(tuple(weight / last for weight in reversed(weights)), slopes[::-1])
    return [y + step.size * last * k for y, k in zip(step.state, mixed, strict=True)]


Method = RungeKutta

METHODS: dict[str, Method] = {
    "dop853": Dop853(tableaux.DOP853),
    "rk4": RungeKutta(tableaux.RK4),
    "euler": RungeKutta(tableaux.EULER),
}
