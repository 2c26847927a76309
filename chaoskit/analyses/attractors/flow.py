"""Follows states until something claims them: a trap around an orbit, a cloud, or the bound.

The equations are periodic in time, so each segment of a trajectory can start at the same time.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.attractors.clouds import WINDOW, Cloud
from chaoskit.analyses.attractors.solvers import ESCAPE_EVENT, RECORDING_EVENT, Solvers
from chaoskit.cells import stiffness
from chaoskit.cells.regime import Regime
from chaoskit.cells.sampling import Samples
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, Integers, ProgressCallback, Records, Solution, Solver
from chaoskit.golden import GOLDEN
from chaoskit.starts.starts import Values
from chaoskit.status import Status
from chaoskit.trace.expr import wrap_angles

NEVER = 1e200
_PRECISE_TOL = 1e-12
_VALUES_AT_ONCE = 2**21
_GONE_AT_ONCE = 300  # e-folds in a base period


@dataclass(frozen=True)
class Trap:
    """A ball that draws in all that enters it."""

    centre: Floats
    radius: float
    unit: Floats
    """For each state, the unit in which the radius and the normal are measured."""
    normal: Floats | None = None
    """If it is on a limit cycle, it is a disc in the plane with this normal."""


Target = Trap | Cloud


class Fates(NamedTuple):
    """What has become of each member so far."""

    status: NDArray[np.uint8]
    """EVENT if a target claimed it, and HORIZON while it is unsettled."""
    target: Integers
    """The index of the target that claimed it, or -1."""
    time: Floats
    states: Floats  # [state, member]

    @classmethod
    def at_the_start(cls, states: Floats) -> "Fates":
        """Those of members that have not yet moved."""
        count = states.shape[1]
        status = np.full(count, Status.HORIZON, dtype=np.uint8)
        return cls(status, np.full(count, -1), np.zeros(count), states.copy())

    @property
    def is_unsettled(self) -> NDArray[np.bool_]:
        return np.asarray(self.status == Status.HORIZON)

    @property
    def unsettled_states(self) -> Floats:
        return self.states[:, self.is_unsettled]

    def update(self, members: NDArray[Any], later: "Fates") -> None:
        """Takes in what became of these members when they were followed further."""
        self.status[members] = later.status
        self.target[members] = later.target
        self.time[members] += later.time
        self.states[:, members] = later.states


class Sampling(NamedTuple):
    """When the states are sampled."""

    first: float
    every: float
    samples: int

    @property
    def last(self) -> float:
        return self.first + self.every * (self.samples - 1)


_NO_SAMPLES = Sampling(NEVER, NEVER, 0)


class Stretches(NamedTuple):
    """Samples of a motion, and the logarithms of how much its neighbourhood has grown by each."""

    states: Floats  # [state, member, sample]
    growths: Floats
    """[3, member, sample]: of a first tangent vector, a second across it, and a volume."""


@dataclass(frozen=True)
class Flow:
    """A system at one value of each parameter. States are [state, member], at `regime.phase`."""

    solvers: Solvers
    regime: Regime
    integrator: Integrator
    progress: ProgressCallback | None = None
    windows_to_claim: int = 1
    """How many windows of samples in a row a cloud must hold."""

    def with_care(self) -> "Flow":
        """The same flow, but slower to believe that a state has escaped, or is in a cloud."""
        wider = replace(self.regime, bound=10 * self.regime.bound)
        return replace(self, regime=wider, windows_to_claim=3)

    def in_units(self, unit: Floats) -> "Flow":
        """The same flow, with another unit of distance for each state."""
        return replace(self, regime=replace(self.regime, scale=unit))

    def with_precision(self) -> "Flow":
        """The same flow, at a tolerance at which a cycle closes."""
        tol = min(self.integrator.tol or 1, _PRECISE_TOL)
        return replace(self, integrator=replace(self.integrator, tol=tol))

    def at_time_zero(self) -> "Flow":
        """The same flow, for states that are given at t = 0."""
        return replace(self, regime=replace(self.regime, phase=0.0))

    def from_the_start(self, states: Floats) -> Fates:
        """Carries states that are given at t = 0 to the regime's phase."""
        if not self.regime.phase:
            return Fates.at_the_start(states)
        return self.at_time_zero().advance(states, self.regime.phase)

    def advance(self, states: Floats, duration: float, targets: Sequence[Target] = ()) -> Fates:
        """Follows each state for that long, or until it escapes or enters a trap."""
        return self.segment(states, duration, targets, _NO_SAMPLES)[0]

    def settle(self, states: Floats, duration: float, targets: Sequence[Target]) -> Fates:
        """As `advance`, but a cloud can claim a state too."""
        if not any(isinstance(target, Cloud) for target in targets):
            return self.advance(states, duration, targets)
        at_once = max(16, _VALUES_AT_ONCE // (WINDOW * len(states)))
        fates = Fates.at_the_start(states)
        for first in range(0, states.shape[1], at_once):
            batch = np.arange(first, min(first + at_once, states.shape[1]))
            fates.update(batch, self._settle_in_segments(states[:, batch], duration, targets))
        return fates

    def segment(
        self, states: Floats, duration: float, targets: Sequence[Target], sampling: Sampling
    ) -> tuple[Fates, Floats]:
        """As `advance`, and also returns the samples on the way."""
        solver, traps = self.trapping(targets)
        solution, samples = self._sampled(solver, states, duration, traps, sampling, len(states))
        ends = self.wrapped(solution.state[: len(states)])

        status = solution.status
        is_outside = (status == Status.EVENT) & (solution.last_event == ESCAPE_EVENT)
        status[is_outside | (status == Status.FELL)] = Status.ESCAPED

        claimants = np.full(len(status), -1)
        numbered = {i: target for i, target in enumerate(targets) if isinstance(target, Trap)}
        if numbered:
            is_caught = status == Status.EVENT
            depths = [self.depth(ends[:, is_caught], trap) for trap in numbered.values()]
            claimants[is_caught] = np.array(list(numbered))[np.argmin(depths, axis=0)]
        return Fates(status, claimants, solution.time - self.regime.phase, ends), samples

    def samples(self, states: Floats, first: float, every: float, count: int) -> Floats:
        """The states at regular times, as [state, member, sample]. NaN after an escape."""
        sampling = Sampling(first, every, count)
        return self.segment(states, sampling.last, (), sampling)[1]

    def strobe(self, states: Floats, count: int) -> Floats:
        """Samples at whole base periods, before any kick that comes then."""
        period, phase = self.regime.base_period, self.regime.phase
        first = period * (1 - 1e-10) - phase if phase else 0
        return self.samples(states, first, period, count)

    def stretches(self, states: Floats, first: float, every: float, count: int) -> Stretches:
        """As `samples`, with the growth of tangent vectors and of a volume."""
        sampling = Sampling(first, every, count)
        rows = len(states) + 3
        solver = self.solvers.stretching(2 if self._has_a_second_direction(states[:, :1]) else 1)
        _, table = self._sampled(solver, states, sampling.last, [], sampling, rows)
        return Stretches(table[:-3], table[-3:])

    def _has_a_second_direction(self, state: Floats) -> bool:
        """Whether a second vector lasts. In a stiff system, all but one may die away at once."""
        system, moves = self.solvers.system, self.solvers.moves
        if moves.sum() < 2 or system.is_discrete:
            return bool(moves.sum() > 1)
        period = self.regime.base_period
        every = GOLDEN * period  # out of step with the motion
        times = self.regime.phase + every * np.arange(1, stiffness.SAMPLES + 1)
        seen = self.samples(state, every, every, stiffness.SAMPLES)[:, 0]
        rates = stiffness.decay_rates(system, self.named(seen) | {"t": times})
        return bool((rates * period > _GONE_AT_ONCE).sum() < moves.sum() - 1)

    def returns(self, trap: Trap, duration: float) -> tuple[Floats, Floats]:
        """From the trap's centre, the times and the states at which its plane is crossed."""
        found = [np.empty((0, 1 + len(trap.centre)))]

        def keep(records: Records) -> None:
            found.append(records.values.copy())

        values = self.values(trap.centre[:, None], [trap], 0, 0)
        self._solve(self.solvers.returning, values, duration, keep)
        table = np.concatenate(found).T
        return table[0], table[1:]

    def disc_across(self, state: Floats, radius: float) -> Trap:
        """A trap in the plane through `state` that the flow crosses at right angles."""
        normal = self.rates(state) / self.regime.scale
        return Trap(state, radius, self.regime.scale, normal / (np.abs(normal).max() or 1))

    def trapping(self, targets: Sequence[Target]) -> tuple[Solver, list[Trap]]:
        """The solver that stops in the traps among these, and those traps in its order."""
        traps = [target for target in targets if isinstance(target, Trap)]
        balls = [trap for trap in traps if trap.normal is None]
        discs = [trap for trap in traps if trap.normal is not None]
        if balls:  # padded to a power of two, so that few solvers need to be traced
            padded = 2 ** math.ceil(math.log2(max(len(balls), 4)))
            balls += [balls[0]] * (padded - len(balls))
        solver = self.solvers.trapping(len(balls), len(discs), self.regime.is_driven)
        return solver, balls + discs

    def values(self, states: Any, traps: Sequence[Trap], first: Any, every: float) -> Values:
        """A solver's inputs, given the time to the first sample and the time between samples."""
        regime = self.regime
        values: Values = {
            **self.named(states),
            **self._by_state("@bound ", regime.bound),
            "@phase": regime.phase,
            "@period": regime.base_period,
            "@first": regime.phase + first,
            "@every": every,
        }
        for k, trap in enumerate(traps):
            values[f"@radius² {k}"] = trap.radius**2
            values |= self._by_state(f"@centre {k} ", trap.centre)
            values |= self._by_state(f"@unit {k} ", trap.unit)
            if trap.normal is not None:
                values |= self._by_state(f"@normal {k} ", trap.normal)
        return values

    def named(self, states: Floats) -> Values:
        """These states by their names, with the parameters."""
        return self.regime.parameters | self._by_state("", states)

    def rates(self, states: Floats) -> Floats:
        """The right-hand side, at the time 0."""
        return self.solvers.rates(self.named(states))[:-1]

    def wrapped(self, states: Floats) -> Floats:
        """The states, with their angles in [-π, π]."""
        return wrap_angles(states.T, self.solvers.is_angle).T

    def distance(self, states: Floats, point: Floats) -> Floats:
        """How far each state is from `point`, in the regime's units."""
        offsets = wrap_angles(states.T - point, self.solvers.is_angle)
        with np.errstate(over="ignore"):  # a unit can be as small as 1e-280
            return np.asarray(np.hypot.reduce(np.abs(offsets / self.regime.scale), axis=-1).T)

    def depth(self, states: Floats, trap: Trap) -> Floats:
        """How far each state is from the trap's centre, in its radii."""
        return self.in_units(trap.unit).distance(states, trap.centre) / trap.radius

    def _by_state(self, prefix: str, rows: Floats) -> Values:
        names = self.solvers.system.states
        return {prefix + name: row for name, row in zip(names, rows, strict=True)}

    def _settle_in_segments(
        self, states: Floats, duration: float, targets: Sequence[Target]
    ) -> Fates:
        """Each segment ends in a window of samples for the clouds to judge, and they get longer."""
        clouds = {i: target for i, target in enumerate(targets) if isinstance(target, Cloud)}
        streaks = {i: np.zeros(states.shape[1], dtype=int) for i in clouds}
        period = self.regime.base_period
        fates = Fates.at_the_start(states)
        periods_done = 0
        while fates.is_unsettled.any() and periods_done * period < duration:
            left = np.flatnonzero(fates.is_unsettled)
            periods = WINDOW * (1 + periods_done // (4 * WINDOW))
            span = min(periods * period, duration - periods_done * period)
            window = Sampling((periods - WINDOW + 1) * period, period, WINDOW)
            later, samples = self.segment(fates.states[:, left], span, targets, window)
            for index, cloud in clouds.items():
                streak = streaks[index]
                streak[left] = (streak[left] + 1) * cloud.holds(samples)
                is_claimed = (streak[left] >= self.windows_to_claim) & later.is_unsettled
                later.status[is_claimed] = Status.EVENT
                later.target[is_claimed] = index
            fates.update(left, later)
            periods_done += periods
        return fates

    def _sampled(
        self,
        solver: Solver,
        states: Floats,
        duration: float,
        traps: Sequence[Trap],
        sampling: Sampling,
        rows: int,
    ) -> tuple[Solution, Floats]:
        samples = Samples.empty([""] * rows, states.shape[1], sampling.samples)
        values = self.values(states, traps, sampling.first, sampling.every)
        return self._solve(solver, values, duration, samples.keep), samples.table

    def _solve(
        self, solver: Solver, values: Values, duration: float, on_records: Callable[[Records], None]
    ) -> Solution:
        def keep(records: Records) -> None:
            if records.event == RECORDING_EVENT:
                on_records(records)

        phase = self.regime.phase
        solver = solver.using(self.integrator)
        return solver.solve(values, phase + duration, keep, self.progress, since=phase)
