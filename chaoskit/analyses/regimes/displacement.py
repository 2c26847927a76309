"""One tangent vector, which tells whether the motion draws its neighbours in or drives them off."""

from dataclasses import replace

from chaoskit.analyses.lyapunov.benettin import DISTORTION, with_tangent_vectors
from chaoskit.analyses.lyapunov.deviation_vectors import generic_basis
from chaoskit.cells.integration import Integration
from chaoskit.model import Event, StepEnd, System
from chaoskit.model.transforms import tangent_name
from chaoskit.trace.expr import Expr, below, log, symbol, where
from chaoskit.trace.linalg import dot, norm


class Displacement:
    """A system with a tangent vector. One that is wiped out starts afresh, with a growth of -inf.

    In a discrete map the vector's length is the stretch of the last iteration alone. In a flow it
    is the stretch since an event last brought it back to 1.
    """

    def __init__(self, system: System, integration: Integration, weights: list[float]) -> None:
        """`weights` are the units of the vector's components."""
        self._fresh = generic_basis(system)[0].tolist()
        self.names = [tangent_name(state, 0) for state in system.states]
        self._vector = [symbol(name) for name in self.names]
        self.system, _ = with_tangent_vectors(system, [self._fresh], integration, weights)
        self._flow = [
            self.system.rhs[state] / weight
            for state, weight in zip(system.states, weights, strict=True)
        ]
        self.growth = log(norm(self._vector))
        """The logarithm of its length."""
        if system.is_discrete:
            self._normalise_each_iteration()

    def renormalised(self, across_the_flow: bool = False) -> tuple[dict[str, Expr], Expr]:
        """The reset that gives it the length 1, and the growth which that takes out of it.

        `across_the_flow` first drops its part along the motion, which neither grows nor shrinks.
        """
        vector = self._vector
        if across_the_flow:
            square = dot(self._flow, self._flow)
            along = where(square > 0, dot(vector, self._flow) / square, 0)
            vector = [x - along * rate for x, rate in zip(vector, self._flow, strict=True)]
        length = norm(vector)
        return self._divided(vector, length), log(length)

    def renormalising(self, sums: list[Expr]) -> Event:
        """The event that keeps a flow's vector near the length 1, and adds its growth to `sums`."""
        square = dot(self._vector, self._vector)
        is_distorted = (square > DISTORTION**2) | (square < DISTORTION**-2)
        reset, growth = self.renormalised()
        return Event(StepEnd(), is_distorted, reset=reset | {x.value: x + growth for x in sums})

    def _normalise_each_iteration(self) -> None:
        rhs = self.system.rhs
        images = self._divided([rhs[name] for name in self.names], norm(self._vector))
        self.system = replace(self.system, rhs={**rhs, **images})

    def _divided(self, vector: list[Expr], length: Expr) -> dict[str, Expr]:
        return {
            name: where(below(0, length), x * (1 / length), fresh)
            for name, x, fresh in zip(self.names, vector, self._fresh, strict=True)
        }
