"""An orbit as nodes at equal times, and the flow from each to the next, with its Jacobian."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.drive import frequencies
from chaoskit.cells.integration import Integration
from chaoskit.cells.regime import Regime
from chaoskit.cells.roots.batches import Batch
from chaoskit.cells.scales import nearest_power_of_two
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, ProgressCallback, Solver
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, Event, Schedule, System
from chaoskit.model.transforms import backward, retimed, tangent, tangent_name
from chaoskit.status import Status
from chaoskit.trace.derivatives import partial
from chaoskit.trace.expr import ZERO, symbol, wrap_angles

_SINCE, _UNTIL = "@since", "@until"


@dataclass(frozen=True)
class PeriodicOrbits(Batch):
    """A batch of closed orbits, or of guesses at them."""

    nodes: Floats  # [orbit, node, state]
    period: Floats
    """In base periods if the system is driven or discrete, and otherwise a time."""
    value: Floats
    """Of what varies along a branch."""

    @property
    def count(self) -> int:
        """How many nodes each has."""
        return int(self.nodes.shape[1])


class Tracing:
    """What is compiled once, for every value of the parameters."""

    def __init__(self, system: System, integration: Integration, regime: Regime) -> None:
        self.system, self._integration, self._is_driven = system, integration, regime.is_driven
        self.unit = nearest_power_of_two(regime.scale)
        """Of each state. A Jacobian is in these."""
        energy = ZERO if system.mechanics.energy is None else system.mechanics.energy
        slopes = [partial(energy, x) for x in system.state_symbols]
        self.field = BatchFunction([*system.rhs.values(), *slopes, energy, system.state_symbols[0]])
        self.solver = functools.cache(self._solver)

    @functools.cached_property
    def linearisation(self) -> BatchFunction:
        """The rates, and then their Jacobian row by row."""
        rates = list(self.system.rhs.values())
        slopes = [partial(rate, x) for rate in rates for x in self.system.state_symbols]
        return BatchFunction([*rates, *slopes])

    def _solver(self, with_jacobian: bool, is_backward: bool) -> Solver:
        system = retimed(self.system, TIME + symbol(_SINCE)) if self._is_driven else self.system
        system = backward(system) if is_backward else system
        if with_jacobian:
            system = tangent(system, np.eye(len(self.unit)).tolist(), scales=self.unit.tolist())
        return self._integration.solver(system, [Event(Schedule(symbol(_UNTIL)), limit=1)])


@dataclass(frozen=True)
class Segments:
    tracing: Tracing
    regime: Regime
    integrator: Integrator
    fixed: Mapping[str, float]
    """The parameters, and the `energy` if orbits are to have one."""
    varied: str | None = None
    """What an orbit's `value` is of."""
    progress: ProgressCallback | None = None

    @property
    def system(self) -> System:
        return self.tracing.system

    @property
    def holds_energy(self) -> bool:
        return "energy" in (*self.fixed, self.varied) and "energy" not in self.system.defaults

    @functools.cached_property
    def is_angle(self) -> NDArray[np.bool_]:
        return np.isin(self.system.states, self.system.angles)

    def at_value(self, value: float) -> "Segments":
        """With what varied held at that."""
        if self.varied is None:
            return self
        return replace(self, fixed={**self.fixed, self.varied: value}, varied=None)

    def values(self, orbits: PeriodicOrbits) -> dict[str, Any]:
        """As [orbit, 1]."""
        return {**self.fixed, **({self.varied: orbits.value[:, None]} if self.varied else {})}

    def beat(self, orbits: PeriodicOrbits) -> Floats:
        """The unit of each one's period, as [orbit, 1]. The drive's frequency may vary."""
        regime, ones = self.regime, np.ones((len(orbits), 1))
        if not regime.is_driven or self.system.is_discrete:
            return ones
        usual = frequencies(self.system, regime.parameters)
        own = frequencies(self.system, self.values(orbits))
        wave = int(np.argmax(np.abs(usual)))
        return np.asarray(ones * regime.base_period * np.abs(usual[wave] / own[wave]))

    def times(self, orbits: PeriodicOrbits, shares: Floats) -> Floats:
        """So far round each orbit, as [orbit, share]."""
        phase = self.regime.phase / self.regime.base_period
        return np.asarray((phase + orbits.period[:, None] * shares) * self.beat(orbits))

    def step(self, orbits: PeriodicOrbits) -> tuple[Floats, Floats]:
        """Where each node is by the time of the next, and the Jacobian. NaN if it fails."""
        shares = np.arange(orbits.count + 1) / orbits.count
        return self.carried(orbits, orbits.nodes, shares[:-1], shares[1:])

    def carried(
        self, orbits: PeriodicOrbits, starts: Floats, first: Floats, last: Floats
    ) -> tuple[Floats, Floats]:
        """The same for any [orbit, place, state], from one share of the way round to another."""
        since, until = self.times(orbits, first), self.times(orbits, last)
        return self._advance(orbits, starts, since, until - since, True)

    def along(self, orbits: PeriodicOrbits, shares: Floats) -> Floats:
        """The states so far round, each from the node before it, as [orbit, share, state]."""
        count = orbits.nodes.shape[1]
        before = np.minimum((shares * count + 1e-9).astype(int), count - 1)
        since, until = self.times(orbits, before / count), self.times(orbits, shares)
        return self._advance(orbits, orbits.nodes[:, before], since, until - since, False)[0]

    def released(
        self, seeds: PeriodicOrbits, count: int, both_ways: bool = False
    ) -> PeriodicOrbits:
        """With `count` nodes on each first node's trajectory: half of them before it, if asked."""
        shares = np.arange(count) / count
        since, until = self.times(seeds, 0 * shares), self.times(seeds, shares)
        starts = np.repeat(seeds.nodes[:, :1], count, axis=1)
        nodes = self._advance(seeds, starts, since, until - since, False)[0]
        if both_ways:
            before = self.times(seeds, 1 + 0 * shares) - until
            earlier = self._advance(seeds, starts, since, before, False, is_backward=True)[0]
            nodes[:, shares > 0.5] = earlier[:, shares > 0.5]
        return PeriodicOrbits(nodes, seeds.period.copy(), seeds.value.copy())

    def field(self, orbits: PeriodicOrbits, states: Floats) -> tuple[Floats, Floats, Floats]:
        """At these [orbit, place, state]: rates and the energy's slope in units, and the energy."""
        named = dict(zip(self.system.states, np.moveaxis(states, -1, 0), strict=True))
        table = np.moveaxis(self.tracing.field(self.values(orbits) | named), 0, -1)
        unit = self.tracing.unit
        return table[..., : len(unit)] / unit, table[..., len(unit) : -2] * unit, table[..., -2]

    def rates(self, orbits: PeriodicOrbits, states: Floats) -> Floats:
        """Of a flow that is not driven, at these [orbit, place, state], in units."""
        return self.field(orbits, states)[0]

    def gap(self, change: Floats) -> Floats:
        """In units, less whole turns. The states are along the last axis."""
        return np.asarray(wrap_angles(change, self.is_angle) / self.tracing.unit)

    def _advance(
        self,
        orbits: PeriodicOrbits,
        starts: Floats,
        since: Floats,
        duration: Floats,
        with_jacobian: bool,
        is_backward: bool = False,
    ) -> tuple[Floats, Floats]:
        names, shape = self.system.states, starts.shape[:2]
        if self.system.is_discrete:
            since, duration = np.rint(since), np.rint(duration)
        duration = np.nan_to_num(np.maximum(duration, 0), posinf=0)
        values = self.values(orbits) | dict(zip(names, np.moveaxis(starts, -1, 0), strict=True))
        values |= {_SINCE: since, _UNTIL: duration}
        flat = {name: np.broadcast_to(x, shape).ravel() for name, x in values.items()}
        solver = self.tracing.solver(with_jacobian, is_backward).using(self.integrator)
        ends = solver.solve(flat, 2 * duration.max(initial=0), progress=self.progress)
        states = np.where(ends.status == Status.EVENT, ends.state, math.nan)
        columns = range(len(names) if with_jacobian else 0)
        rows = [ends.names.index(tangent_name(name, k)) for name in names for k in columns]
        jacobian = states[rows].T.reshape(*shape, len(names), len(columns))
        return states[: len(names)].T.reshape(starts.shape), jacobian
