"""Runs a traced step on this CPU: the width of its block, its kernels, and the driver's turns."""

import functools
import time
from collections.abc import Iterator, Sequence

import numpy as np

from chaoskit.engine import layout as at
from chaoskit.engine.driver import drive
from chaoskit.engine.job import FIRST_ROUNDS, RECORDS_AT_ONCE, Job, Report, next_rounds
from chaoskit.engine.leap import trace_leap
from chaoskit.engine.methods import Iteration
from chaoskit.engine.methods.method import Method
from chaoskit.engine.partner import Partner
from chaoskit.engine.program import Program, Writes
from chaoskit.kernels.jit import Kernel, aligned_zeros, compile_kernel
from chaoskit.kernels.precision import FLOAT64, Precision
from chaoskit.kernels.target import target
from chaoskit.trace.expr import Expr

_FEWEST_DOUBLES = 2  # narrow registers are quicker for a lone trajectory
_MANY_PAIRED = 256
_WORTH_LEAPING = 1e7  # iterations: about the time that a leap takes to compile
_LONE_COST = 4  # one trajectory takes as long as this many in a full block
_LARGE, _FEW = 32, 8


class Cpu:
    """It serves one method, at any step or tolerance."""

    def __init__(
        self, program: Program, method: Method, step: Writes, flag: Expr, partner: Partner
    ) -> None:
        self._program, self._method, self._partner = program, method, partner
        self._step, self._flag = step, flag
        self.kernels = functools.cache(self._compile)
        self.leap = functools.cache(self._compile_leap)
        self._iterations = 0.0  # of all jobs so far
        self._rounds: dict[int, int] = {}  # for each width: a safe number for a first report

    def width_for(self, members: int, precision: Precision = FLOAT64) -> int:
        """A block's lanes. Registers abreast hide latency, until a stage's numbers outgrow them."""
        size = self._program.stage_size
        doubles = target().register_lanes
        if self._program.words > 1:  # there is little latency to hide, and much to compile
            return 2 * doubles if members > _MANY_PAIRED and size <= 12 else doubles
        if size > _LARGE and members <= _FEW:  # a second kernel would take longer than they do
            return _FEWEST_DOUBLES * 64 // precision.bits
        is_light = doubles == _FEWEST_DOUBLES or not self._method.adaptive
        abreast = 4 if size <= 4 and is_light else 2 if size <= self._method.most_abreast else 1
        choices = _FEWEST_DOUBLES, doubles, min(2, abreast) * doubles, abreast * doubles
        widths = [count * 64 // precision.bits for count in choices]
        return next((width for width in widths if members <= width), widths[-1])

    def work(self, job: Job, precision: Precision) -> Iterator[Report]:
        """Fills in the job's finals, and reports many times a second."""
        program, plan, members = self._program, job.plans[0], job.members
        width = self.width_for(members, precision)
        step, actions = self.kernels(width, precision)
        kernels = {step, *filter(None, actions)}
        stiff_step = None
        addresses = _addresses(actions)
        triggers = program.trigger_table(addresses)
        blocks = aligned_zeros(2, program.height, width, precision=precision)
        blocks[0, list(job.shared)] = np.array(list(job.shared.values()))[:, None]
        room = RECORDS_AT_ONCE + width * len(triggers)
        records = np.empty((room, at.RECORD_VALUES + program.most_recorded))
        rounds = self._rounds.get(width, FIRST_ROUNDS)
        plan["step"] = step.address
        self._iterations += plan["horizon"] * max(members, _LONE_COST)
        may_leap = isinstance(self._method, Iteration) and self._iterations > _WORTH_LEAPING
        leap = self.leap(width, precision) if may_leap else None
        plan["leap"] = leap.address if leap else 0

        run = functools.partial(
            drive, job.plans, triggers, blocks, job.inputs, job.input_rows, job.finals, records
        )

        def share_done() -> float:
            live, stiff = int(plan["live"]), int(plan["stiff"])
            clocks = blocks[:, at.CLOCK].tolist()
            under_way = sum(clocks[stiff >> i & 1][i] for i in range(width) if live >> i & 1)
            return job.share_done(int(plan["finished"]), under_way)

        run(0)  # so that loading the driver is not timed as the step's work
        while plan["finished"] < members:
            largest = max(kernels, key=lambda kernel: len(kernel.source))
            began = time.perf_counter()
            largest.with_room(functools.partial(run, rounds))
            elapsed = time.perf_counter() - began
            for kernel in kernels:
                kernel.was_used(elapsed)
            plan["step"] = step.address
            if plan["stiff"] and not stiff_step:
                stiff_step = self._compile_partner(width, precision)
                kernels.add(stiff_step)
            if stiff_step:
                plan["stiff_step"] = stiff_step.address
            if addresses != _addresses(actions):  # a draft has been replaced
                addresses = _addresses(actions)
                triggers[:] = program.trigger_table(addresses)
            if plan["records"] < RECORDS_AT_ONCE and plan["finished"] < members:
                rounds = next_rounds(rounds, elapsed)
                self._rounds[width] = max(rounds // 4, 1)
            yield records[: plan["records"]], share_done
            plan["records"] = 0

    def _compile(
        self, width: int, precision: Precision = FLOAT64
    ) -> tuple[Kernel, list[Kernel | None]]:
        reads = self._program.reads
        actions = [
            compile_kernel(reads, a, width, precision=precision, hasty=True) if a else None
            for a in self._program.actions
        ]
        return compile_kernel(reads, self._step, width, self._flag, precision, hasty=True), actions

    def _compile_partner(self, width: int, precision: Precision) -> Kernel:
        writes, flag = self._partner.step or (self._step, self._flag)
        self._partner.is_wanted = True
        return compile_kernel(self._program.reads, writes, width, flag, precision, hasty=True)

    def _compile_leap(self, width: int, precision: Precision) -> Kernel | None:
        if traced := trace_leap(self._program, self._method):
            writes, flag = traced
            return compile_kernel(self._program.reads, writes, width, flag, precision)
        return None


def _addresses(actions: Sequence[Kernel | None]) -> list[int]:
    return [action.address if action else 0 for action in actions]
