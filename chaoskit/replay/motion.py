"""Motion to be watched: computed a stretch at a time as it is asked for, in bounded memory."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from chaoskit.cells.sampling import Samples
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, Solver, members_in
from chaoskit.errors import InputError
from chaoskit.model import TIME, Event, Schedule, System
from chaoskit.numerals import spell
from chaoskit.starts.starts import Values
from chaoskit.status import Status
from chaoskit.trace.expr import Expr, symbol

CLOCK = "@time"
"""The name under which each sample's own time is kept."""

_VALUES_AT_ONCE = 2**20


class Motion:
    """`quantities` of each member, from the time `first` on, with a sample `every` so often.

    The steps are those of any other run with this integrator: fixed ones always, and adaptive ones
    within the first stretch. A member that ends early keeps its last sample.
    """

    def __init__(
        self,
        system: System,
        quantities: Mapping[str, Expr],
        integrator: Integrator,
        every: float,
        first: float = 0.0,
    ) -> None:
        if integrator.dt and integrator.dt > _VALUES_AT_ONCE * every:  # a stretch is whole steps
            raise InputError(
                f"That is too little motion to show for steps of {spell(integrator.dt)} s: raise "
                "--speed or --t-max."
            )
        self.every = every
        self.first = first
        self._names = [*quantities, CLOCK]
        sampler = Event(Schedule(symbol("@first"), every), record=(*quantities.values(), TIME))
        self._solver = Solver(system, [sampler], integrator)
        self._integrator = integrator
        self._can_resume = not system.counts_crossings

    def release(self, values: Values, horizon: float, kept: float = 0.0) -> "Motion":
        """Starts the motion from `values`, and returns it.

        `horizon` is how far it will probably be watched, and `kept` how far it may look back.
        """
        self._start = values
        self._kept = math.ceil(kept / self.every) + 2
        self._members = members_in(values)
        most = max(1, _VALUES_AT_ONCE // (self._members * len(self._names)))
        self._stretch = max(1, min(most, self._index(horizon) + 1))
        self._rewind()
        return self

    def until(self, time: float, span: float = 0.0) -> Samples:
        """The samples of the `span` up to `time`."""
        last = self._index(time)
        first = max(0, last - min(round(span / self.every), self._kept - 1))
        if first < self._count - self._table.shape[2]:
            self._rewind()
        while last >= self._count:
            self._advance()
        offset = self._count - self._table.shape[2]
        return Samples(self._names, self._table[..., first - offset : last + 1 - offset])

    def stretches(self, end: float) -> Iterator[Samples]:
        """Yields the samples a stretch at a time, up to `end` or until all members have ended."""
        self._rewind()
        while self._is_going:
            left = self._index(end) + 1 - self._count
            if left <= 0:
                return
            yield Samples(self._names, self._advance()[..., :left])

    def _index(self, time: float) -> int:
        return max(0, math.floor((time - self.first) / self.every + 1e-6))

    def _rewind(self) -> None:
        self._values = self._start
        self._time = 0.0
        self._count = 0
        self._is_going = True
        self._table = np.full((len(self._names), self._members, 0), np.nan)

    def _advance(self) -> Floats:
        """Solves the next stretch, and returns its samples."""
        begin = max(self.first + self._count * self.every, self._time)
        end = self._integrator.first_step_from(begin + self._stretch * self.every)
        count = math.ceil((end - begin) / self.every - 1e-6)
        fresh = Samples.empty(self._names, self._members, count)
        start, since = (self._values, self._time) if self._can_resume else (self._start, 0.0)
        values = {**start, "@first": begin}
        ends = self._solver.solve(values, end, fresh.keep, since=since)
        going = ends.status == Status.HORIZON
        self._values = values | {name: np.where(going, ends[name], np.nan) for name in ends.names}
        self._values |= ends.low_parts
        self._time = end
        self._count += count
        self._is_going = bool(going.any())

        table = np.concatenate([self._table[..., -self._kept :], fresh.table], axis=2)
        if not going.all():
            # A member that has ended repeats its last sample.
            known = np.isfinite(table[-1]) * np.arange(table.shape[2])
            table = np.take_along_axis(table, np.maximum.accumulate(known, axis=1)[None], axis=2)
        self._table = table
        return table[..., -count:]
