"""The solvers that a search needs. Where a trap lies is data to them, so each is traced once."""

import functools
import math
from collections.abc import Callable

import numpy as np

from chaoskit.analyses.lyapunov.benettin import TangentQR
from chaoskit.analyses.lyapunov.deviation_vectors import generic_basis
from chaoskit.cells.integration import Integration
from chaoskit.cells.volume import divergence_terms
from chaoskit.engine.solver import Solver
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, Crossing, Event, Schedule, StepEnd, System
from chaoskit.model.switches import located
from chaoskit.model.transforms import following_waves, without_winding
from chaoskit.trace.expr import FALSE, ZERO, Expr, any_of, as_expr, on_circle, sin, symbol, total

RECORDING_EVENT = 0
ESCAPE_EVENT = 1
"""The first two events of every solver here."""

_SAMPLES = Schedule(symbol("@first"), symbol("@every"))
_SHRINKS_AT_ONCE = as_expr(-1e100)  # as a divergence


class Solvers:
    """Those of one system, for every value of its parameters. `Flow.values` gives their inputs."""

    def __init__(self, system: System, integration: Integration) -> None:
        self.system = without_winding(system)
        self.is_angle = np.isin(system.states, system.angles)
        self.moves = np.array([not _is_constant(system, name) for name in system.states])
        self.trapping = functools.cache(self._trapping)
        self.stretching = functools.cache(self._stretching)
        self.device = integration.device
        self._integration = integration
        self._states = tuple(
            on_circle(x) if x.value in system.angles else x for x in system.state_symbols
        )

    def _trapping(self, balls: int, cycles: int, is_driven: bool) -> Solver:
        """Samples the states, and stops in a trap: one of so many balls, or a disc on a cycle."""
        if balls:
            once_a_period = Schedule(symbol("@phase"), symbol("@period"))
            is_in_a_ball = any_of(self._is_inside(trap) for trap in range(balls))
            in_a_ball = Event(once_a_period if is_driven else StepEnd(), is_in_a_ball, limit=1)
        else:
            in_a_ball = Event(StepEnd(), FALSE, limit=1)
        planes = {trap: self._plane(trap) for trap in range(balls, balls + cycles)}
        in_a_disc = [
            Event(Crossing(plane), self._is_inside(trap), limit=1) for trap, plane in planes.items()
        ]
        events = [Event(_SAMPLES, record=self._states), self._escape, in_a_ball, *in_a_disc]
        return self._integration.solver(following_waves(self.system, [*planes.values()]), events)

    @functools.cached_property
    def returning(self) -> Solver:
        """Records the time and the states at each crossing of the first trap's plane."""
        crossing = Event(Crossing(self._plane(0)), record=(TIME, *self._states))
        system = following_waves(self.system, [self._plane(0)])
        return self._integration.solver(system, [crossing, self._escape])

    def _stretching(self, count: int) -> Solver:
        """Samples the states, the logarithms of two vectors' growth, and that of a volume.

        With a `count` of 1, the second vector is taken to have collapsed.
        """
        system = self.system
        vectors = (generic_basis(system) * self.moves)[:count]
        qr = TangentQR(system, vectors.tolist(), self._integration)
        growths = list(qr.growths)
        if count == 1:
            growths.append(as_expr(-math.inf))
        # Impacts and sticking can shrink a volume in ways that the divergence does not show.
        is_smooth = not (system.strikes or system.is_discrete or located(system).switches)
        divergence = total(divergence_terms(system)) if is_smooth else _SHRINKS_AT_ONCE
        sampler = Event(_SAMPLES, record=(*self._states, *growths, symbol("@volume")))
        with_volume = qr.system.with_integrals({"@volume": divergence})
        return self._integration.solver(with_volume, [sampler, self._escape, *qr.events])

    @functools.cached_property
    def rates(self) -> BatchFunction:
        """The right-hand side. A last, spare row gives the others a value for every state."""
        return BatchFunction([*self.system.rhs.values(), total(self.system.state_symbols)])

    @property
    def _escape(self) -> Event:
        free = (name for name in self.system.states if name not in self.system.angles)
        is_outside = any_of(abs(symbol(name)) > symbol(f"@bound {name}") for name in free)
        return Event(StepEnd(), is_outside, limit=1)

    def _is_inside(self, trap: int) -> Expr:
        offsets = self._offsets(trap, on_circle)
        return total(offset**2 for offset in offsets) < symbol(f"@radius² {trap}")

    def _plane(self, trap: int) -> Expr:
        pairs = zip(self.system.states, self._offsets(trap, sin), strict=True)
        return total(symbol(f"@normal {trap} {name}") * offset for name, offset in pairs)

    def _offsets(self, trap: int, wrapped: Callable[[Expr], Expr]) -> list[Expr]:
        """Each state's offset from a trap's centre, in its units. Angles are `wrapped` first."""
        offsets = []
        for name in self.system.states:
            offset = symbol(name) - symbol(f"@centre {trap} {name}")
            if name in self.system.angles:
                offset = wrapped(offset)
            offsets.append(offset * (1 / symbol(f"@unit {trap} {name}")))
        return offsets


def _is_constant(system: System, state: str) -> bool:
    return system.rhs[state] is (symbol(state) if system.is_discrete else ZERO)
