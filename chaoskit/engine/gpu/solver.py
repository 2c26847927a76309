"""`Solver`, with its members sent to a GPU. A launch is a short spell of `drive`."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from chaoskit.engine import layout as at
from chaoskit.engine.gpu.card import Card, Launchable, card_number
from chaoskit.engine.gpu.layout import (
    COUNTERS,
    FINISHED,
    MOST_SHARED,
    RECORDED,
    STARTED,
    THREADS_IN_A_BLOCK,
    TIMES,
    WAITING,
)
from chaoskit.engine.gpu.module import Source, source_of
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.job import FIRST_ROUNDS, RECORDS_AT_ONCE, Job, Report, next_rounds
from chaoskit.engine.solver import Solver
from chaoskit.model import Event, System

_RECORDS_FOR_A_THREAD = 16
_MOST_FIRST_ROUNDS = 4096  # the next job may have far more threads


@dataclass(frozen=True)
class Gpu:
    """A device."""

    card: Card

    def __call__(self, system: System, events: Sequence[Event], integrator: Integrator) -> Solver:
        return GpuSolver(system, events, integrator, self.card)


def gpu_named(name: str, turn: int = 0) -> Gpu:
    """`cuda:N`, or for `cuda` the card whose `turn` it is. Raises unless it can be used."""
    _, _, number = name.partition(":")
    return Gpu(card_number(int(number)) if number else card_number(turn, wraps=True))


class GpuSolver(Solver):
    def __init__(
        self, system: System, events: Sequence[Event], integrator: Integrator, card: Card
    ) -> None:
        super().__init__(system, events, integrator)
        self._card = card
        self._loaded = dict[tuple[object, ...], Launchable]()
        self._loading = threading.Lock()

    def source(self, job: Job, with_partner: bool = False) -> Source:
        precision = self._integrator.precision.word
        return source_of(self.traced, precision, list(job.shared), job.input_rows, with_partner)

    def _alike(self, integrator: Integrator) -> Solver:
        return GpuSolver(self._system, self._events, integrator, self._card)

    def _rows(
        self, values: Mapping[str, ArrayLike]
    ) -> tuple[dict[int, float], dict[int, ArrayLike]]:
        shared, per_member = super()._rows(values)
        per_member |= {row: shared.pop(row) for row in list(shared)[MOST_SHARED:]}
        return shared, per_member

    def _kernel(self, job: Job) -> Launchable:
        with_partner = self.partner.is_wanted
        key = self._integrator.precision, with_partner, *job.shared
        with self._loading:
            if key not in self._loaded:
                self._loaded[key] = self._card.kernel(self.source(job, with_partner))
            return self._loaded[key]

    def _work(self, job: Job) -> Iterator[Report]:
        if not (members := job.members):
            return
        program = self._program
        kernel = self._kernel(job)
        with self._card.stream() as stream:
            # One block more than fits would wait for the others, and then run all its rounds alone.
            fitting = max(kernel.most_blocks // self._card.streams_at_work, 1)
            threads = min(-(-members // THREADS_IN_A_BLOCK), fitting) * THREADS_IN_A_BLOCK
            some = np.empty(
                (THREADS_IN_A_BLOCK, program.height + 1), self._integrator.precision.dtype
            )
            # Each thread may pass `room` once, with a record for each trigger.
            room = RECORDS_AT_ONCE + _RECORDS_FOR_A_THREAD * threads if program.most_recorded else 0
            most = room and room + threads * len(program.triggers)
            records = np.empty((most, at.RECORD_VALUES + program.most_recorded))
            counters = np.zeros(COUNTERS, np.int64)
            lane_bytes = threads * some[0].nbytes
            arrays = {"inputs": job.inputs, "finals": job.finals, "records": records}
            sizes = {name: array.nbytes for name, array in arrays.items()}
            places = stream.divide(sizes | {"counters": counters.nbytes, "lanes": lane_bytes})
            argument = np.zeros(1, kernel.argument)
            counts = {"members": members, "room": room}
            for name, value in (places | counts | {t: job.plans[t] for t in TIMES}).items():
                argument[name] = value
            argument["shared"] = list(job.shared.values())

            def share_done() -> float:
                if counters[FINISHED] == members:
                    return 1.0
                # The first block's lanes stand for all that are under way.
                clocks = stream.fetch(some, places["lanes"])[some[:, -1] > 0, at.CLOCK]
                each = (min(counters[STARTED], members) - counters[FINISHED]) / max(len(clocks), 1)
                return min(job.share_done(counters[FINISHED], float(clocks.sum() * each)), 0.999)

            stream.send(job.inputs, places["inputs"])
            stream.clear(places["lanes"], lane_bytes)
            rounds = kernel.rounds
            while counters[FINISHED] < members:
                argument["rounds"], counters[RECORDED] = rounds, 0
                stream.send(counters, places["counters"])
                began = time.perf_counter()
                stream.launch(kernel, argument, threads)
                elapsed = time.perf_counter() - began
                stream.fetch(counters, places["counters"])
                if counters[WAITING]:
                    self.partner.is_wanted = True
                    kernel, rounds, counters[WAITING] = self._kernel(job), FIRST_ROUNDS, 0
                elif counters[FINISHED] < members and counters[RECORDED] < max(room, 1):
                    rounds = next_rounds(rounds, elapsed)
                    kernel.rounds = min(rounds, _MOST_FIRST_ROUNDS)
                yield stream.fetch(records[: counters[RECORDED]], places["records"]), share_done
            stream.fetch(job.finals, places["finals"])
