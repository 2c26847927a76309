"""The engine's front door: many starts in, a status for each out."""

import copy
import functools
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chaoskit.engine import layout as at
from chaoskit.engine.driver import drive
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.program import Program
from chaoskit.engine.step import trace_step
from chaoskit.kernels.batch import BatchFunction
from chaoskit.kernels.jit import Kernel, aligned_zeros, compile_kernel
from chaoskit.kernels.precision import FLOAT64, Precision
from chaoskit.kernels.target import target
from chaoskit.model import Crossing, Event, System
from chaoskit.model.switches import located
from chaoskit.model.transforms import following_waves
from chaoskit.status import Status
from chaoskit.trace.expr import ZERO, symbol

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_FIRST_STEP = 0.01  # a poor guess costs a few steps: the controller moves fivefold with each
_FEWEST_DOUBLES, _MOST_DOUBLES = 2, 16  # narrow registers are quicker for a lone trajectory
_RECORDS_AT_ONCE = 16384
_SECONDS_BETWEEN_REPORTS = 0.05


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
    names: tuple[str, ...]

    def __getitem__(self, name: str) -> Floats:
        """One state, at each member's end."""
        row: Floats = self.state[self.names.index(name)]
        return row


ProgressCallback = Callable[[float], None]
"""Told the share of the work that is done, many times a second. It may raise, to stop the work."""


class Solver:
    """Integrates `system` with `events`, which are numbered from 0, and then its own."""

    def __init__(self, system: System, events: Sequence[Event], integrator: Integrator) -> None:
        self._integrator, self._events = integrator, events
        self._system = system = located(system)
        own = (*system.events, *system.switches)
        self._program = Program(_with_hidden_states(system), [*events, *own])
        self._step, self._flag = trace_step(self._program, integrator.method)
        self._constants = BatchFunction(list(self._program.constants.values()))
        self._first = {name: x for name, x in system.memory.items() if x is not ZERO}
        self._memory = BatchFunction(list(self._first.values())) if self._first else None
        self.kernels = functools.cache(self._compile)
        self._by_method = {integrator.name: self}

    def using(self, integrator: Integrator) -> "Solver":
        """Each method is traced once, whatever its step or tolerance."""
        if integrator.name not in self._by_method:
            self._by_method[integrator.name] = type(self)(self._system, self._events, integrator)
        other = copy.copy(self._by_method[integrator.name])
        other._integrator = integrator
        return other

    def width_for(self, members: int) -> int:
        """A block's lanes. Registers abreast hide latency, until the states outgrow the cache."""
        states, doubles = len(self._program.system.states), target().register_lanes
        abreast = 4 if states <= 4 else 2 if states <= 12 else 1
        choices = _FEWEST_DOUBLES, doubles, min(abreast * doubles, _MOST_DOUBLES)
        widths = [count * 64 // self._integrator.precision.bits for count in choices]
        return next((width for width in widths if members <= width), widths[-1])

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
        values = {**program.system.defaults, **values, "t": since}
        members = math.prod(np.broadcast_shapes(*map(np.shape, values.values())))
        width, precision = self.width_for(members), self._integrator.precision
        step, actions = self.kernels(width, precision)
        triggers = program.trigger_table([action.address if action else 0 for action in actions])
        block = aligned_zeros(program.height, width, precision=precision)
        inputs, input_rows = self._fill(block, values, members)
        plans = self._plans(step.address, block, t_max)
        plans["begin"] = self._integrator.ticks(since)
        size = len(program.system.states)
        finals = np.empty((members, at.FINAL_STATE + size + len(program.events)))
        room = _RECORDS_AT_ONCE + width * len(triggers)
        records = np.empty((room, at.RECORD_VALUES + program.most_recorded))

        run = functools.partial(drive, plans, triggers, block, inputs, input_rows, finals, records)
        run(0)  # so that loading the driver is not timed as the step's work
        plan, rounds = plans[0], 64
        largest = max(filter(None, [step, *actions]), key=lambda kernel: len(kernel.source))
        while plan["finished"] < members:
            began = time.perf_counter()
            largest.with_room(functools.partial(run, rounds))
            step.was_used(elapsed := time.perf_counter() - began)
            plan["step"] = step.address
            if plan["records"] < _RECORDS_AT_ONCE:
                rounds = math.ceil(rounds * min(4, _SECONDS_BETWEEN_REPORTS / (elapsed + 1e-9)))
            if on_records:
                self._deliver(records[: plan["records"]], on_records)
            plan["records"] = 0
            if progress:
                progress(_share_done(plan, block, members))

        names = (*self._system.states, *self._system.memory)
        status = finals[:, at.FINAL_STATUS].astype(np.uint8)
        last_event = finals[:, at.FINAL_EVENT].astype(np.int64)
        status[(status == Status.EVENT) & (last_event >= len(self._events))] = Status.FELL
        return Solution(
            status=status,
            time=finals[:, at.FINAL_CLOCK] * self._integrator.tick,
            state=finals[:, at.FINAL_STATE : at.FINAL_STATE + len(names)].T,
            steps=finals[:, at.FINAL_STEPS].astype(np.int64),
            last_event=last_event,
            counts=finals[:, at.FINAL_STATE + size :].T.astype(np.int64),
            names=names,
        )

    def _compile(
        self, width: int, precision: Precision = FLOAT64
    ) -> tuple[Kernel, list[Kernel | None]]:
        program, reads = self._program, self._program.reads
        actions = [
            compile_kernel(reads, a, width, precision=precision) if a else None
            for a in program.actions
        ]
        return compile_kernel(reads, self._step, width, self._flag, precision, hasty=True), actions

    def _fill(
        self, block: Floats, values: Mapping[str, ArrayLike], members: int
    ) -> tuple[Floats, Integers]:
        """Write what all members share into the block, and return the rest with its rows."""
        program, integrator = self._program, self._integrator
        block[at.TICK], block[at.EPSILON] = integrator.tick, integrator.precision.epsilon
        block[at.TOLERANCE] = integrator.tol or 0
        block[at.MAX_STEPS] = integrator.budget
        block[at.MAX_DT] = integrator.max_dt or math.inf
        block[at.INSTANT] = integrator.precision.epsilon ** (2 / 3)
        if self._memory:
            values = {**values, **dict(zip(self._first, self._memory(values), strict=True))}
        rows = {row: values[name] for row, name in enumerate(program.system.states, program.here)}
        for row, constant in zip(program.constants, self._constants(values), strict=True):
            if constant.ndim:
                rows[row] = constant
            else:
                block[row] = integrator.precision.nearest(float(constant))
        inputs = np.empty((len(rows), members))
        for line, value in zip(inputs, rows.values(), strict=True):
            line[:] = value
        return inputs, np.array(list(rows), dtype=np.int64)

    def _plans(self, step: int, block: Floats, t_max: float) -> np.ndarray:
        program, plans = self._program, np.zeros(1, dtype=at.PLAN)
        plans["step"], plans["block"] = step, block.ctypes.data
        plans["states"] = len(program.system.states)
        plans["here"], plans["ahead"] = program.here, program.ahead
        plans["counts"], plans["results"] = program.counts, program.results
        plans["fixed"] = not self._integrator.method.adaptive
        plans["horizon"] = self._integrator.precision.nearest(self._integrator.ticks(t_max))
        plans["first_step"] = _FIRST_STEP
        return plans

    def _deliver(self, records: Floats, on_records: Callable[[Records], None]) -> None:
        recording = {i: event for i, event in enumerate(self._program.events) if event.record}
        for index, event in recording.items():
            own = records if len(recording) == 1 else records[records[:, at.RECORD_EVENT] == index]
            if len(own):
                member = own[:, at.RECORD_MEMBER].astype(np.int64)
                count = own[:, at.RECORD_COUNT].astype(np.int64)
                times = own[:, at.RECORD_CLOCK] * self._integrator.tick
                values = own[:, at.RECORD_VALUES : at.RECORD_VALUES + len(event.record)]
                on_records(Records(index, member, count, times, values))


def _with_hidden_states(system: System) -> System:
    """Its memory, and its own guards."""
    guards = (event.trigger.guard for event in system.events if isinstance(event.trigger, Crossing))
    remembering = system.with_tallies({name: (0.0, symbol(name)) for name in system.memory})
    return following_waves(remembering, guards)


def _share_done(plan: np.void, block: Floats, members: int) -> float:
    live = [lane for lane in range(block.shape[1]) if int(plan["live"]) >> lane & 1]
    under_way = block[at.CLOCK, live].sum() / plan["horizon"] if live and plan["horizon"] else 0
    return float((plan["finished"] + under_way) / members)
