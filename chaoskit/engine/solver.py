"""The engine's front door: many starts in, a status for each out."""

import copy
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chaoskit.engine import layout as at
from chaoskit.engine.cpu import Cpu
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.job import Job, Report
from chaoskit.engine.partner import Partner
from chaoskit.engine.polishing import LAG
from chaoskit.engine.program import Program, Writes
from chaoskit.engine.step import trace_step
from chaoskit.kernels.batch import BatchFunction
from chaoskit.kernels.double_double import low_name, low_part
from chaoskit.model import Crossing, Event, System
from chaoskit.model.dithering import dithered
from chaoskit.model.switches import located
from chaoskit.model.transforms import following_waves
from chaoskit.status import Status
from chaoskit.trace.expr import ZERO, Expr, symbol

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_FIRST_STEP = 0.01  # a poor guess costs a few steps: the controller moves fivefold with each


@dataclass(frozen=True)
class Records:
    """Some firings of one event: whose they are, how many came before, when, and the values.

    `values` is a view of the driver's buffer: copy what is to outlive the call.
    """

    event: int
    member: Integers
    count: Integers
    time: Floats
    values: Floats  # [firing, value]


@dataclass(frozen=True)
class Solution:
    """How each trajectory ended. After a failure, `time` and `state` are the last good ones."""

    status: NDArray[np.uint8]
    time: Floats
    state: Floats  # [state, member]
    steps: Integers
    last_event: Integers  # -1 if none happened
    counts: Integers  # [event, member]
    is_stiff: NDArray[np.bool_]  # whether a partner that was held back is due at the end
    names: tuple[str, ...]
    low_parts: Mapping[str, Floats] = field(default_factory=dict)
    """In a paired precision, those of the states and the time, each under its `low_name`."""

    def __getitem__(self, name: str) -> Floats:
        """One state, at each member's end."""
        row: Floats = self.state[self.names.index(name)]
        return row


ProgressCallback = Callable[[float], None]
"""Told the share of the work that is done, many times a second. It may raise, to stop the work."""


@dataclass(frozen=True)
class TracedSolver:
    """All that it takes to run a solver in a place without Python."""

    program: Program
    step: Writes
    flag: Expr
    partner: Partner
    plans: np.ndarray
    integrator: Integrator
    memory: Mapping[str, Expr]
    """At the start, where that is not 0."""
    events: int
    """How many are the caller's. The rest are the system's own."""


def members_in(values: Mapping[str, ArrayLike]) -> int:
    """How many starts there are, if each value is a number or one for each start."""
    return math.prod(np.broadcast_shapes(*set(map(np.shape, values.values()))))


class Solver:
    """Integrates `system` with `events`, which are numbered from 0, and then its own."""

    def __init__(self, system: System, events: Sequence[Event], integrator: Integrator) -> None:
        self._integrator = integrator
        self._events = events
        self._system = located(system)
        system = dithered(self._system, integrator.precision.epsilon)
        built_in = (*system.events, *system.switches)
        self._program = Program(
            _with_hidden_states(system), [*events, *built_in], integrator.precision
        )
        self._step, self._flag = trace_step(self._program, integrator.method)
        self.partner = Partner(self._program, integrator.method)
        constants = self._program.constants_in_words()
        self._constant_rows = list(constants)
        self._constants = BatchFunction(list(constants.values()), integrator.precision)
        self._first = {name: x for name, x in system.memory.items() if x is not ZERO}
        first = list(self._first.values())
        self._memory = BatchFunction(first, integrator.precision) if first else None
        self.cpu = Cpu(self._program, integrator.method, self._step, self._flag, self.partner)
        self._by_method = {(integrator.name, integrator.precision.words): self}

    def using(self, integrator: Integrator) -> "Solver":
        """Each method is traced once, whatever its step or tolerance."""
        if (key := (integrator.name, integrator.precision.words)) not in self._by_method:
            self._by_method[key] = self._alike(integrator)
        other = copy.copy(self._by_method[key])
        other._integrator = integrator
        return other

    @property
    def names(self) -> tuple[str, ...]:
        """What a solution has the final value of."""
        return (*self._system.states, *self._system.memory)

    @property
    def traced(self) -> TracedSolver:
        return TracedSolver(
            self._program,
            self._step,
            self._flag,
            self.partner,
            self._plans(0, 0),
            self._integrator,
            self._first,
            len(self._events),
        )

    def _alike(self, integrator: Integrator) -> "Solver":
        return type(self)(self._system, self._events, integrator)

    def solve(
        self,
        values: Mapping[str, ArrayLike],
        t_max: float,
        on_records: Callable[[Records], None] | None = None,
        progress: ProgressCallback | None = None,
        since: float = 0.0,
    ) -> Solution:
        """Each start value and parameter is a number, or one for each member.

        A member's result does not depend, even in its last bit, on what it is run with.
        """
        program = self._program
        values = {**program.system.defaults, **values, "t": since, low_name("t"): 0.0}
        members = members_in(values)
        shared, per_member = self._rows(values)
        inputs = np.empty((len(per_member), members))
        for line, value in zip(inputs, per_member.values(), strict=True):
            line[:] = value
        size = len(program.system.states) * program.words
        finals = np.empty((at.FINAL_STATE + size + len(program.events), members))
        rows = np.array(list(per_member), dtype=np.int64)
        job = Job(self._plans(t_max, since), shared, rows, inputs, finals)
        for records, share_done in self._work(job):
            if on_records:
                self._deliver(records, on_records)
            if progress:
                progress(share_done())

        status = finals[at.FINAL_STATUS].astype(np.uint8)
        last_event = finals[at.FINAL_EVENT].astype(np.int64)
        status[(status == Status.EVENT.value) & (last_event >= len(self._events))] = Status.FELL
        states = _with_one_nan(finals[at.FINAL_STATE : at.FINAL_STATE + size])
        solution = Solution(
            status=status,
            time=finals[at.FINAL_CLOCK] * self._integrator.tick,
            state=states[:: program.words][: len(self.names)],
            steps=finals[at.FINAL_STEPS].astype(np.int64),
            last_event=last_event,
            counts=finals[at.FINAL_STATE + size :].astype(np.int64),
            is_stiff=finals[at.FINAL_DOUBT] > self.partner.patience,
            names=self.names,
        )
        if program.words == 1:
            return solution
        return self._with_low_parts(solution, finals[at.FINAL_CLOCK], states)

    def _with_low_parts(self, solution: Solution, clock: Floats, states: Floats) -> Solution:
        program = self._program
        highs, lows = (dict(zip(program.system.states, states[i::2], strict=True)) for i in (0, 1))
        lagging = [i for i, event in enumerate(program.events) if program.ends_with_a_lag(event)]
        has_lag = np.isin(solution.last_event, lagging)
        lag = np.where(has_lag, highs.get(LAG, 0), 0)
        exact = symbol("clock") * symbol("tick") + symbol("lag")
        time, lows["t"] = BatchFunction([exact, low_part(exact)], self._integrator.precision)(
            {"clock": clock, "tick": self._integrator.tick, "lag": lag}
        )
        low_parts = {low_name(name): lows[name] for name in (*solution.names, "t")}
        return replace(solution, time=time, low_parts=low_parts)

    def _work(self, job: Job) -> Iterator[Report]:
        return self.cpu.work(job, self._integrator.precision.word)

    def _rows(
        self, values: Mapping[str, ArrayLike]
    ) -> tuple[dict[int, float], dict[int, ArrayLike]]:
        """What all members share in a block's rows, and what is each one's own."""
        program = self._program
        precision = self._integrator.precision
        shared = self._integrator.rows
        if self._memory:
            values = {**values, **dict(zip(self._first, self._memory(values), strict=True))}
        places = dict(zip(program.system.states, program.here, strict=False))
        per_member = {row: values[name] for name, row in places.items()}
        if precision.is_paired:
            per_member |= {row + 1: values.get(low_name(name), 0.0) for name, row in places.items()}
        for row, constant in zip(self._constant_rows, self._constants(values), strict=True):
            if constant.ndim:
                per_member[row] = constant
            else:
                shared[row] = precision.nearest(float(constant))
        return shared, per_member

    def _plans(self, t_max: float, since: float) -> np.ndarray:
        program = self._program
        plans = np.zeros(1, dtype=at.PLAN)
        plans["begin"] = self._integrator.ticks(since)
        plans["states"] = len(program.system.states) * program.words
        plans["stepped"] = len(program.ahead) * program.words
        plans["slopes"] = len(program.slopes) * program.words
        plans["here"], plans["ahead"] = program.here.start, program.ahead.start
        plans["counts"], plans["results"] = program.counts, program.results.start
        plans["fixed"] = not self._integrator.method.adaptive
        plans["horizon"] = self._integrator.precision.nearest(self._integrator.ticks(t_max))
        plans["first_step"] = _FIRST_STEP
        plans["stiff_step"], plans["patience"] = -1, self.partner.patience
        plans["spares_partner"] = self.partner.is_a_last_resort
        return plans

    def _deliver(self, records: Floats, on_records: Callable[[Records], None]) -> None:
        recording = {i: event for i, event in enumerate(self._program.events) if event.record}
        for index, event in recording.items():
            firings = (
                records if len(recording) == 1 else records[records[:, at.RECORD_EVENT] == index]
            )
            if len(firings):
                member = firings[:, at.RECORD_MEMBER].astype(np.int64)
                count = firings[:, at.RECORD_COUNT].astype(np.int64)
                times = firings[:, at.RECORD_CLOCK] * self._integrator.tick
                values = firings[:, at.RECORD_VALUES : at.RECORD_VALUES + len(event.record)]
                on_records(Records(index, member, count, times, _with_one_nan(values)))


def _with_one_nan(values: Floats) -> Floats:
    """The sign of a NaN differs from one device to another, and would reach a store's bytes."""
    np.copyto(values, math.nan, where=np.isnan(values))
    return values


def _with_hidden_states(system: System) -> System:
    """Its memory, and its own guards."""
    guards = (event.trigger.guard for event in system.events if isinstance(event.trigger, Crossing))
    remembering = system.with_tallies({name: (0.0, symbol(name)) for name in system.memory})
    return following_waves(remembering, guards)
