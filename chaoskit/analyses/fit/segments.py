"""Cuts a record into segments that are short enough for any rough guess to follow."""

import functools
from dataclasses import dataclass

import numpy as np

from chaoskit.analyses.fit.record import Mask, Record, typical_size
from chaoskit.engine.solver import Floats, Integers
from chaoskit.trace.expr import wrap_angles

_CHANGE = 0.6  # of a quantity's spread: about a tenth of an oscillation
_FEWEST = 12
_LONGEST_GAP = 4  # segments


@dataclass(frozen=True)
class Segments:
    """Runs of a record's rows. Each is solved from its own node, the state at its first row."""

    record: Record
    firsts: Integers
    duration: float
    """How long most of them last."""

    @classmethod
    def of(cls, record: Record, rows: int) -> "Segments":
        """Segments that last as long as so many rows usually do."""
        times = record.times
        interval = float(np.median(np.diff(times)))
        slots = np.floor(((times - times[0]) / interval + 0.5) / rows)
        place = np.arange(len(times)) - np.searchsorted(slots, slots)
        # Where the rows crowd, a slot holds several segments.
        return cls(record, np.flatnonzero(place % (2 * rows) == 0), rows * interval)

    def __len__(self) -> int:
        return len(self.firsts)

    @functools.cached_property
    def owners(self) -> Integers:
        """Each row's segment."""
        return np.repeat(np.arange(len(self)), np.diff(self.firsts, append=len(self.record.times)))

    @functools.cached_property
    def times(self) -> Floats:
        """When each begins."""
        return self.record.times[self.firsts]

    @functools.cached_property
    def is_joined(self) -> Mask:
        """Whether each leads on to the next, and not to a long gap or the record's end."""
        return np.diff(self.times, append=np.inf) <= (1 + _LONGEST_GAP) * self.duration

    @functools.cached_property
    def spans(self) -> Floats:
        """The time until the next node, or 0 if that is not joined."""
        return np.where(self.is_joined, np.diff(self.times, append=0), 0)

    def part(self, some: slice) -> "Segments":
        """Some of them in a row, with their share of the record."""
        rows = self.rows_of(some)
        return Segments(self.record.part(rows), self.firsts[some] - rows.start, self.duration)

    def rows_of(self, some: slice) -> slice:
        """The rows of some segments in a row."""
        first, last, _ = some.indices(len(self))
        edges = np.append(self.firsts, len(self.owners))
        return slice(edges[first], edges[last])

    def stacked(self, values: Floats) -> Floats:
        """[row, quantity, column] as [segment, equation, column], padded with zeros."""
        places = np.arange(len(values)) - self.firsts[self.owners]
        stack = np.zeros((len(self), places.max() + 1, *values.shape[1:]))
        stack[self.owners, places] = values
        return stack.reshape(len(self), -1, values.shape[-1])

    def sums(self, values: Floats) -> Floats:
        """Each segment's sum of [row, quantity]."""
        return np.add.reduceat(values.sum(axis=1), self.firsts)


def rows_in_a_segment(record: Record) -> int:
    """How many rows it takes the quickest of the quantities to change by much of its spread."""
    most = max(1, len(record.times) // _FEWEST)

    def changes(lag: int) -> Floats:
        steps = wrap_angles(record.values[lag:] - record.values[:-lag], record.is_angle)
        return np.divide([typical_size(column) for column in steps.T], record.spreads)

    # Noise adds as much to a change of any length, so it is taken out.
    first = changes(1) ** 2
    noise = np.clip((4 * first - changes(2) ** 2) / 3, 0, first)
    rows = 1
    while rows < most and (changes(rows) ** 2 - noise).max() < _CHANGE**2:
        rows += 1 + rows // 4
    return min(rows, most)
