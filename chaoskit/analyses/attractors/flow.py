"""Follows states until something claims them: a trap around an orbit, a cloud, or the bound.

The equations are periodic in time, so each leg of a trajectory can start at the same time.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.attractors.clouds import WINDOW, Cloud
from chaoskit.analyses.attractors.survey import Survey, divergence_terms
from chaoskit.analyses.lyapunov.benettin import TangentQR
from chaoskit.analyses.lyapunov.deviation_vectors import generic_basis
from chaoskit.cells.integration import Integration
from chaoskit.cells.sampling import Samples
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, Integers, ProgressCallback, Records, Solution, Solver
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, Crossing, Event, Schedule, StepEnd, System
from chaoskit.model.switches import located
from chaoskit.model.transforms import following_waves, without_winding
from chaoskit.starts.starts import Values
from chaoskit.status import Status
from chaoskit.trace.expr import (
    FALSE,
    ZERO,
    Expr,
    any_of,
    on_circle,
    sin,
    symbol,
    total,
    wrap_angles,
)

_SAMPLES = Schedule(symbol("@first"), symbol("@every"))
NEVER = 1e200
_PRECISE_TOL = 1e-12
_VALUES_AT_ONCE = 2**21


@dataclass(frozen=True)
class Trap:
    """A ball that draws in all that enters it."""

    centre: Floats
    radius: float
    unit: Floats
    """For each state, the unit in which the radius and the normal are measured."""
    normal: Floats | None = None
    """If it is on a limit cycle, it lies in the plane with this normal."""


Target = Trap | Cloud


class Fates(NamedTuple):
    status: NDArray[np.uint8]
    target: Integers
    """Which one claimed it, or -1."""
    time: Floats
    states: Floats  # [state, member]


class Solvers:
    """Each is traced once, for every value of the parameters. A trap's place is data to them."""

    def __init__(self, system: System, integration: Integration) -> None:
        self.system, self._integration = without_winding(system), integration
        self.is_angle = np.isin(system.states, system.angles)
        still = system.state_symbols if system.is_discrete else [ZERO] * len(system.states)
        self.moves = np.array([a is not b for a, b in zip(system.rhs.values(), still, strict=True)])
        self._states = tuple(
            on_circle(x) if x.value in system.angles else x for x in system.state_symbols
        )
        self.trapping = functools.cache(self._trapping)

    def _trapping(self, balls: int, cycles: int, is_driven: bool) -> Solver:
        """Its events are the samples, the bound, the balls, and then each cycle."""
        is_in_a_ball = any_of(self._is_inside(k) for k in range(balls))
        look = Schedule(symbol("@phase"), symbol("@beat")) if is_driven else StepEnd()
        planes = [self._plane(k) for k in range(balls, balls + cycles)]
        events = [
            Event(_SAMPLES, record=self._states),
            Event(StepEnd(), self._is_outside, limit=1),
            Event(look if balls else StepEnd(), is_in_a_ball if balls else FALSE, limit=1),
            *(Event(Crossing(x), self._is_inside(k), limit=1) for k, x in enumerate(planes, balls)),
        ]
        return self._integration.solver(following_waves(self.system, planes), events)

    @functools.cached_property
    def returning(self) -> Solver:
        """Records each crossing of the first trap's plane."""
        crossing = Event(Crossing(self._plane(0)), record=(TIME, *self._states))
        system = following_waves(self.system, [self._plane(0)])
        return self._integration.solver(
            system, [crossing, Event(StepEnd(), self._is_outside, limit=1)]
        )

    @functools.cached_property
    def stretching(self) -> Solver:
        """Samples the states, the logarithms of two vectors' growth, and that of a volume."""
        system = self.system
        vectors = (generic_basis(system) * self.moves)[: min(2, max(1, self.moves.sum()))]
        qr = TangentQR(system, vectors.tolist(), self._integration)
        # Impacts and sticking can shrink a volume in ways that the divergence does not show.
        is_smooth = not (system.strikes or system.is_discrete or located(system).switches)
        shrinking = total(divergence_terms(system)) if is_smooth else -1e100 + ZERO
        growths = [*qr.growths, ZERO - math.inf][:2]
        sampler = Event(_SAMPLES, record=(*self._states, *growths, symbol("@volume")))
        events = [sampler, Event(StepEnd(), self._is_outside, limit=1), *qr.events]
        return self._integration.solver(qr.system.with_integrals({"@volume": shrinking}), events)

    @functools.cached_property
    def rates(self) -> BatchFunction:
        """The last row is a spare, which gives the others a value for every state."""
        return BatchFunction([*self.system.rhs.values(), total(self.system.state_symbols)])

    @property
    def _is_outside(self) -> Expr:
        free = (name for name in self.system.states if name not in self.system.angles)
        return any_of(abs(symbol(name)) > symbol(f"@bound {name}") for name in free)

    def _is_inside(self, trap: int) -> Expr:
        offsets = self._offsets(trap, on_circle)
        return total(offset**2 for offset in offsets) < symbol(f"@radius² {trap}")

    def _plane(self, trap: int) -> Expr:
        pairs = zip(self.system.states, self._offsets(trap, sin), strict=True)
        return total(symbol(f"@normal {trap} {name}") * offset for name, offset in pairs)

    def _offsets(self, trap: int, wrapped: Any) -> list[Expr]:
        system = self.system
        offsets = {name: symbol(name) - symbol(f"@centre {trap} {name}") for name in system.states}
        return [
            (wrapped(offset) if name in system.angles else offset)
            * (1 / symbol(f"@unit {trap} {name}"))
            for name, offset in offsets.items()
        ]


@dataclass(frozen=True)
class Flow:
    """One value of each parameter. States are [state, member], at the survey's phase."""

    solvers: Solvers
    survey: Survey
    integrator: Integrator
    progress: ProgressCallback | None = None
    windows_to_claim: int = 1

    def with_care(self) -> "Flow":
        """It is slower to believe that a state has escaped, or is in a cloud."""
        wider = replace(self.survey, bound=10 * self.survey.bound)
        return replace(self, survey=wider, windows_to_claim=3)

    def in_units(self, unit: Floats) -> "Flow":
        return replace(self, survey=replace(self.survey, scale=unit))

    def with_precision(self) -> "Flow":
        """At a tolerance at which a cycle closes."""
        tol = min(self.integrator.tol or 1, _PRECISE_TOL)
        return replace(self, integrator=replace(self.integrator, tol=tol))

    def from_the_start(self, states: Floats) -> Fates:
        """From the time 0 to the phase."""
        phase = self.survey.phase
        if not phase:
            count = states.shape[1]
            waiting = np.full(count, Status.HORIZON, dtype=np.uint8)
            return Fates(waiting, np.full(count, -1), np.zeros(count), states.copy())
        return replace(self, survey=replace(self.survey, phase=0.0)).leg(states, phase)[0]

    def settle(self, states: Floats, duration: float, targets: Sequence[Target]) -> Fates:
        """In legs that each end in a window of samples, if any target is a cloud."""
        clouds = {i: target for i, target in enumerate(targets) if isinstance(target, Cloud)}
        beat, count = self.survey.beat, states.shape[1]
        if not clouds:
            return self.leg(states, duration, targets)[0]
        if count > (most := max(16, _VALUES_AT_ONCE // (WINDOW * len(states)))):
            parts = (
                self.settle(states[:, i : i + most], duration, targets)
                for i in range(0, count, most)
            )
            return Fates(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))
        waiting = np.full(count, Status.HORIZON, dtype=np.uint8)
        fates = Fates(waiting, np.full(count, -1), np.zeros(count), states.copy())
        streaks, done = np.zeros((len(clouds), count), dtype=int), 0
        while len(left := np.flatnonzero(waiting == Status.HORIZON)) and done * beat < duration:
            beats = WINDOW * (1 + done // (4 * WINDOW))
            span = min(beats * beat, duration - done * beat)
            window = (beats - WINDOW + 1) * beat, beat, WINDOW
            part, samples = self.leg(fates.states[:, left], span, targets, window)
            for row, (index, cloud) in zip(streaks, clouds.items(), strict=True):
                row[left] = (row[left] + 1) * cloud.holds(samples)
                claimed = (row[left] >= self.windows_to_claim) & (part.status == Status.HORIZON)
                part.status[claimed], part.target[claimed] = Status.EVENT, index
            fates.status[left], fates.target[left] = part.status, part.target
            fates.time[left], fates.states[:, left] = part.time + done * beat, part.states
            done += beats
        return fates

    def leg(
        self,
        states: Floats,
        duration: float,
        targets: Sequence[Target] = (),
        window: tuple[float, float, int] = (NEVER, NEVER, 0),
    ) -> tuple[Fates, Floats]:
        """`window` is the time of the first sample, the time between them, and how many."""
        numbered = [(i, target) for i, target in enumerate(targets) if isinstance(target, Trap)]
        solver, traps = self.trapping(targets)
        solution, samples = self._sampled(solver, states, duration, traps, window, len(states))

        status, ends = solution.status, self.wrapped(solution.state[: len(states)])
        status[
            (status == Status.FELL) | ((status == Status.EVENT) & (solution.last_event == 1))
        ] = Status.ESCAPED
        target, caught = np.full(len(status), -1), np.flatnonzero(status == Status.EVENT)
        if numbered:
            depths = [self.depth(ends[:, caught], trap) for _, trap in numbered]
            target[caught] = np.array([i for i, _ in numbered])[np.argmin(depths, axis=0)]
        return Fates(status, target, solution.time - self.survey.phase, ends), samples

    def trapping(self, targets: Sequence[Target]) -> tuple[Solver, list[Trap]]:
        """The solver for these, and their traps in its order."""
        balls = [x for x in targets if isinstance(x, Trap) and x.normal is None]
        cycles = [x for x in targets if isinstance(x, Trap) and x.normal is not None]
        spare = 2 ** math.ceil(math.log2(max(len(balls), 4))) - len(balls) if balls else 0
        solver = self.solvers.trapping(len(balls) + spare, len(cycles), self.survey.is_driven)
        return solver, [*balls, *balls[:1] * spare, *cycles]  # few counts to trace

    def values(self, states: Any, traps: Sequence[Trap], first: Any, every: float) -> Values:
        """What a solver needs, with the time to the first sample and the time between them."""
        survey, names = self.survey, self.solvers.system.states
        rows = {"": states, "@bound ": survey.bound}
        values: Values = {"@phase": survey.phase, "@beat": survey.beat, **survey.parameters}
        values |= {"@first": survey.phase + first, "@every": every}
        for k, trap in enumerate(traps):
            values[f"@radius² {k}"], rows[f"@centre {k} "] = trap.radius**2, trap.centre
            rows[f"@unit {k} "] = trap.unit
            rows |= {} if trap.normal is None else {f"@normal {k} ": trap.normal}
        for prefix, row in rows.items():
            values |= {prefix + name: own for name, own in zip(names, row, strict=True)}
        return values

    def samples(self, states: Floats, first: float, every: float, count: int) -> Floats:
        """[state, member, sample]. NaN once a member has escaped or failed."""
        return self.leg(states, first + every * (count - 1), (), (first, every, count))[1]

    def strobe(self, states: Floats, count: int) -> Floats:
        """Samples at whole beats, before any kick that comes then."""
        beat, phase = self.survey.beat, self.survey.phase
        return self.samples(states, beat * (1 - 1e-10) - phase if phase else 0, beat, count)

    def stretches(self, states: Floats, first: float, every: float, count: int) -> Floats:
        """The same, and then three logarithms: of two vectors' growth, and of a volume's."""
        end, window = first + every * (count - 1), (first, every, count)
        return self._sampled(self.solvers.stretching, states, end, [], window, len(states) + 3)[1]

    def returns(self, trap: Trap, duration: float) -> tuple[Floats, Floats]:
        """From the trap's centre, the times and the states at which its plane is crossed."""
        found = [np.empty((0, 1 + len(trap.centre)))]
        solver, values = self.solvers.returning, self.values(trap.centre[:, None], [trap], 0, 0)
        self._solve(solver, values, duration, lambda own: found.append(own.values.copy()))
        table = np.concatenate(found).T
        return table[0], table[1:]

    def across(self, state: Floats, radius: float) -> Trap:
        """A trap in the plane through `state` that the flow crosses at right angles."""
        normal = self.rates(state) / self.survey.scale
        return Trap(state, radius, self.survey.scale, normal / (np.abs(normal).max() or 1))

    def named(self, states: Floats) -> Values:
        """With the parameters."""
        return self.survey.parameters | dict(zip(self.solvers.system.states, states, strict=True))

    def rates(self, states: Floats) -> Floats:
        """The right-hand side, at the time 0."""
        return self.solvers.rates(self.named(states))[:-1]

    def wrapped(self, states: Floats) -> Floats:
        return wrap_angles(states.T, self.solvers.is_angle).T

    def distance(self, states: Floats, point: Floats) -> Floats:
        offsets = self.wrapped((states.T - point).T)
        with np.errstate(over="ignore"):  # a unit can be as small as 1e-280
            return np.asarray(np.hypot.reduce(np.abs(offsets.T / self.survey.scale), axis=-1).T)

    def depth(self, states: Floats, trap: Trap) -> Floats:
        """The distance from its centre, in radii."""
        return self.in_units(trap.unit).distance(states, trap.centre) / trap.radius

    def _sampled(
        self,
        solver: Solver,
        states: Floats,
        duration: float,
        traps: Sequence[Trap],
        window: tuple[float, float, int],
        rows: int,
    ) -> tuple[Solution, Floats]:
        first, every, count = window
        samples = Samples.empty([""] * rows, states.shape[1], count)
        values = self.values(states, traps, first, every)
        return self._solve(solver, values, duration, samples.keep), samples.table

    def _solve(self, solver: Solver, values: Values, duration: float, on_records: Any) -> Solution:
        def keep(records: Records) -> None:
            if records.event == 0:
                on_records(records)

        phase, solver = self.survey.phase, solver.using(self.integrator)
        return solver.solve(values, phase + duration, keep, self.progress, since=phase)
