"""Multiple shooting: Newton's method on all the nodes of many loops at once.

Each segment stretches an error only a little, so an orbit converges however unstable it is. The
unknowns are the nodes, the period's logarithm and, along a branch, what varies. Further equations
keep a loop from sliding along itself, and hold its energy.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.orbits import floquet
from chaoskit.analyses.orbits.newton import damped_step
from chaoskit.analyses.orbits.segments import Loops, Segments
from chaoskit.engine.solver import Floats

MOST_UNKNOWNS = 1024
SAME_POINT = 1e-6  # of the orbit's size

_NODES, _MOST_STRETCH = 12, 1e4
_MOST_DAMPING, _LONGEST_STEP = 1e4, 0.5
_LOOSEST = 1e-5  # the largest relative miss that is ever taken for closed
_A_POINT = 1e-7  # the size of a loop that is none
_SHRUNK = 1e-3  # of the guess's size
_PRIMES = 2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31
_NUDGE = 1e-7  # of the span


@dataclass(frozen=True)
class Shooting:
    segments: Segments
    span: float = 1.0
    """The unit of what varies."""

    def nodes_for(self, period: float) -> int:
        if self.segments.system.is_discrete:
            return round(period)
        return max(2, min(_NODES, MOST_UNKNOWNS // len(self.segments.tracing.unit)))

    def close(
        self, guesses: Loops, most: int = 60, across: Floats | None = None
    ) -> tuple[Loops, NDArray[np.bool_], Floats]:
        """Where Newton's method ends, whether that is an orbit, and its relative miss.

        With `across`, the value is an unknown too, and each step is at right angles to that.
        """
        best = guesses[np.arange(len(guesses))]
        with np.errstate(all="ignore"):  # guesses that lead nowhere are NaN
            first = self.sizes(best)
            matrix, miss = self._linearised(best, first, across)
            damping, live = np.full(len(best), 0.3), np.flatnonzero(np.isfinite(miss).all(axis=1))
            for _ in range(most):
                if not len(live):
                    break
                residual = np.linalg.norm(miss[live], axis=1)
                step = damped_step(matrix[live], miss[live], damping[live] * residual, self._least)
                length = np.abs(step).max(axis=1)
                step *= np.minimum(1, _LONGEST_STEP / (length + 1e-300))[:, None]
                step[:, :-2] *= first[live, None]
                tried = self.moved(best[live], step)
                new_matrix, new_miss = self._linearised(tried, first[live], across)
                better = np.linalg.norm(new_miss, axis=1) < residual
                kept = live[better]
                best[kept] = tried[better]
                matrix[kept], miss[kept] = new_matrix[better], new_miss[better]
                raised = 4 * np.maximum(damping[live], 0.25)
                damping[live] = np.where(better, damping[live] / 4, raised)
                is_done = length < np.where(better, self._noise / 100, self._noise)
                has_shrunk = self.sizes(best[live]) < _SHRUNK * first[live]
                is_lost = has_shrunk | (damping[live] > _MOST_DAMPING)
                live = live[~is_done & ~is_lost]
            return best, *self._judged(best, first, matrix, miss)

    def finished(self, loop: Loops) -> Loops:
        """This orbit once round, and with nodes enough for each Jacobian to be exact."""
        while (shorter := self._shorter(loop)) is not None:
            loop = shorter
        while not self.segments.system.is_discrete and 2 * loop.nodes.size <= MOST_UNKNOWNS:
            jacobians = np.nan_to_num(self.segments.step(loop)[1][0])
            stretches = np.linalg.svd(jacobians, compute_uv=False)
            extremes = stretches[:, 0], 1 / np.maximum(stretches[:, -1], 1e-300)
            if max(10 * np.median(extremes, axis=1).max(), extremes[0].max()) < _MOST_STRETCH:
                break
            finer, closed, _ = self.close(self._resampled(loop, 1, 2 * loop.nodes.shape[1]))
            if not closed[0]:
                break
            loop = finer
        return loop

    def laps(self, loop: Loops, within: float) -> list[int]:
        """How many times it may go round a shorter orbit, by how nearly it closes on the way."""
        segments, period = self.segments, round(loop.period[0])
        divisors = (
            [k for k in range(2, period + 1) if period % k == 0]
            if segments.survey.is_driven
            else _PRIMES
        )
        times = np.array(divisors, int)
        gaps = segments.gap(segments.along(loop, 1 / times) - loop.nodes[:, :1])[0]
        return list(
            times[np.abs(gaps).max(axis=1, initial=0) < within * self.sizes(loop)[0]].tolist()
        )

    def from_a_turn(self, loop: Loops, state: int) -> Loops:
        """The same orbit, begun at the nearest place where that state turns round."""
        segments, share, count = self.segments, 0.0, loop.nodes.shape[1]
        for reach in (1e-2, 1e-3, 1e-4, 1e-5):
            pair = segments.along(loop, (share + np.array([-reach, reach])) % 1)
            before, after = segments.field(loop, pair, np.zeros((1, 2)))[0][0, :, state]
            if before == after:
                return loop
            share -= reach * (before + after) / (after - before)
        nodes = segments.along(loop, (share + np.arange(count) / count) % 1)
        turned, closed, _ = self.close(replace(loop, nodes=nodes))
        return turned if closed[0] else loop

    def sizes(self, loops: Loops) -> Floats:
        """In units: about the radius of each. A driven or a discrete one is held by its clock."""
        return np.ones(len(loops)) if self.segments.survey.is_driven else self._radii(loops)

    def moved(self, loops: Loops, step: Floats) -> Loops:
        """By this change in the unknowns: the nodes in units, the period, and the value."""
        shape = loops.nodes.shape[1:]
        nodes = loops.nodes + self.segments.tracing.unit * step[:, :-2].reshape(-1, *shape)
        period = loops.period * np.exp(step[:, -2] * (not self.segments.survey.is_driven))
        return Loops(nodes, period, loops.value + self.span * step[:, -1])

    def between(self, first: Loops, last: Loops) -> Floats:
        """The change that `moved` would need."""
        nodes = ((last.nodes - first.nodes) / self.segments.tracing.unit).reshape(len(last), -1)
        rest = np.log(last.period / first.period), (last.value - first.value) / self.span
        return np.column_stack([nodes, *rest])

    def without_sliding(self, loop: Loops, change: Floats) -> Floats:
        """Less the part that moves this loop along itself, which no correction would undo."""
        if self.segments.survey.is_driven:
            return change
        rates = self.segments.field(loop, loop.nodes, np.zeros(loop.nodes.shape[:2]))[0]
        slide = _unit(np.append(rates, [0, 0]))
        return np.asarray(change - slide * (slide @ change))

    def across_the_flow(self, loop: Loops) -> tuple[Floats, Floats]:
        """The Jacobians without the trivial directions, and the basis that is left at the start.

        Those are along the flow, and across the energy surface.
        """
        segments = self.segments
        jacobians = segments.step(loop)[1][0]
        rates, slopes, _ = segments.field(loop, loop.nodes, np.zeros(loop.nodes.shape[:2]))
        trivial = [] if segments.survey.is_driven else [rates[0]]
        trivial += [slopes[0]] if segments.holds_energy else []
        bases = np.broadcast_to(np.eye(jacobians.shape[1]), jacobians.shape)
        if trivial:
            bases = np.linalg.qr(np.stack(trivial, axis=-1), "complete")[0][..., len(trivial) :]
        return np.roll(bases, -1, axis=0).mT @ jacobians @ bases, bases[0]

    def multipliers(self, loop: Loops) -> floquet.Multipliers:
        """Those that are not trivial."""
        return floquet.of_a_product(self.across_the_flow(loop)[0])

    @property
    def _noise(self) -> float:
        integrator = self.segments.integrator
        if integrator.iterates:
            return 1e-12
        return min(max(1e-10, 100 * integrator.tol), _LOOSEST) if integrator.tol else _LOOSEST / 10

    @property
    def _least(self) -> float:
        return min(100 * self._noise, 1e-8)

    def _radii(self, loops: Loops) -> Floats:
        count = loops.nodes.shape[1]
        times = self.segments.times(loops, np.arange(count + 1) / count)
        rates = self.segments.field(loops, loops.nodes, times[:, :-1])[0]
        speeds = np.linalg.norm(rates, axis=-1).max(axis=1)
        return np.asarray(np.minimum(1, speeds * (times[:, -1] - times[:, 0]) / math.tau))

    def _shorter(self, loop: Loops) -> Loops | None:
        """The orbit that this one goes round several times, if it does."""
        for k in self.laps(loop, SAME_POINT):
            count = loop.nodes.shape[1] // (k if self.segments.system.is_discrete else 1)
            once, closed, _ = self.close(self._resampled(loop, k, count))
            if closed[0]:
                return once
        return None

    def _resampled(self, loop: Loops, times: int, count: int) -> Loops:
        nodes = self.segments.along(loop, np.arange(count) / count / times)
        return Loops(nodes, loop.period / times, loop.value)

    def _misses(self, loops: Loops, ends: Floats) -> Floats:
        """In units: each node less the end of the segment before it, and the energy's shortfall."""
        segments = self.segments
        gaps = segments.gap(np.roll(loops.nodes, -1, axis=1) - ends).reshape(len(loops), -1)
        shortfall = np.zeros((len(loops), 1))
        if segments.holds_energy:
            _, slopes, energy = segments.field(loops, loops.nodes[:, :1], shortfall)
            steepness = np.linalg.norm(slopes, axis=-1)
            shortfall = (segments.values(loops)["energy"] - energy) / steepness
        return np.hstack([gaps, shortfall])

    def _linearised(
        self, loops: Loops, sizes: Floats, across: Floats | None
    ) -> tuple[Floats, Floats]:
        """Newton's equations, with nodes and misses measured against `sizes`."""
        segments, (members, count, size) = self.segments, loops.nodes.shape
        ends, jacobians = segments.step(loops)
        misses, width = self._misses(loops, ends), count * size
        blocks, each = np.zeros((members, count, count, size, size)), np.arange(count)
        blocks[:, each, each] = jacobians
        blocks[:, each, (each + 1) % count] -= np.eye(size)
        matrix = np.zeros((members, width + 3, width + 2))
        matrix[:, :width, :width] = blocks.transpose(0, 1, 3, 2, 4).reshape(members, width, width)
        if not segments.survey.is_driven:
            never = np.zeros((members, count))
            rates, slopes, _ = segments.field(loops, loops.nodes, never)
            arriving = segments.field(loops, ends, never)[0].reshape(members, width)
            matrix[:, :width, -2] = arriving * loops.period[:, None] / count
            matrix[:, width + 1, :width] = _unit(rates.reshape(members, width))
            if segments.holds_energy:
                matrix[:, width, :size] = _unit(slopes[:, 0])
        if across is not None:
            nudged = replace(loops, value=loops.value + _NUDGE * self.span)
            gain = misses - self._misses(nudged, segments.step(nudged)[0])
            matrix[:, : width + 1, -1] = gain / _NUDGE
            matrix[:, -1] = across
        matrix[:, :, -2:] /= sizes[:, None, None]
        matrix[:, -1] = np.nan_to_num(_unit(matrix[:, -1]))
        misses = np.hstack([misses / sizes[:, None], np.zeros((members, 2))])
        misses[~np.isfinite(matrix).all(axis=(1, 2))] = math.nan
        return np.nan_to_num(matrix, posinf=0, neginf=0), misses

    def _judged(
        self, loops: Loops, first: Floats, matrix: Floats, miss: Floats
    ) -> tuple[NDArray[np.bool_], Floats]:
        sizes, unit = self.sizes(loops), self.segments.tracing.unit
        relative = np.abs(miss).max(axis=1) * first / sizes
        rounding = 1e-14 * np.abs(loops.nodes / unit).max(axis=(1, 2))
        closed = relative < np.minimum((self._noise + rounding) / np.sqrt(sizes), _LOOSEST)
        closed &= sizes > _SHRUNK * first
        if not self.segments.system.is_discrete:
            closed &= self._radii(loops) > _A_POINT
        # Beside a weak focus the miss is small too, but Newton's method has far to go.
        # Close up, such a focus passes for a family, though a loop never shrinks along a true one.
        least = np.where(sizes > first / 4, 1e-8 + 100 * self._noise, 1e-13)[closed, None]
        rest = damped_step(matrix[closed], miss[closed], np.zeros(closed.sum()), least)
        rest[:, :-2] *= np.maximum(first / sizes, 1)[closed, None]
        closed[closed] = np.abs(rest).max(axis=1, initial=0) < 10 * _LOOSEST
        return closed, relative


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
