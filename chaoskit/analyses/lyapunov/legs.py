"""Follows many tangent vectors of a large system, one in each lane.

The code for n vectors in one trajectory grows as n³. Here it is that for one: each vector is a
member of its own, with its own copy of the state. All go a short leg together, and then LAPACK
makes them orthonormal. The next leg starts from the state that the first member reached.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.lyapunov.benettin import DISTORTION, check_size, with_tangent_vectors
from chaoskit.analyses.lyapunov.long_run import ELAPSED, starting_later, still_if_linear
from chaoskit.cells.integration import Integration
from chaoskit.cells.sampling import Sampling
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, Integers, Records, Solution, members_in
from chaoskit.errors import InputError
from chaoskit.kernels.double_double import low_name
from chaoskit.model import Event, Schedule, System
from chaoskit.model.transforms import tangent_name
from chaoskit.starts.starts import Values
from chaoskit.status import Status
from chaoskit.trace.expr import symbol

# These count the components of all vectors.
_MOST_IN_ONE_TRAJECTORY = 100
_MOST_COMPONENTS = 256**2
_MOST_SAMPLED = 2**22  # in one leg, since they are held in memory

_LENGTH = "@length of the leg"
_FIRST_LEG = 0.618e-4  # of the run. It is no round time, at which an impact might be due
_AIM, _TOO_MUCH = 0.8 * math.log(DISTORTION), 2 * math.log(DISTORTION)
_FEW_STEPS = 8  # in which only an impact distorts too much, and a shorter leg is no help
_ROUNDING = 1e-13  # of a vector's length
_PAST_THE_END = 1 + 1e-13  # so that rounding loses no sample


def are_many(system: System, count: int) -> bool:
    """Whether so many vectors are better followed in legs. Raises if even that takes too long."""
    states = len(system.states)
    if count * states > _MOST_COMPONENTS:
        raise InputError(
            f"{system.name} has {states} states, so at most {_MOST_COMPONENTS // states} tangent "
            "vectors can be followed. Lower --count, and leave out ftle, which needs them all."
        )
    return count > 2 and count * states > _MOST_IN_ONE_TRAJECTORY


@dataclass(frozen=True)
class Seen:
    """Some samples from one leg."""

    start: Integers
    number: Integers
    state: Floats  # [sample, state]
    vectors: Floats  # [sample, vector, state]


@dataclass(frozen=True)
class Leg:
    """What some of the starts did in their latest leg."""

    starts: Integers
    factors: Floats  # [start, basis vector, vector]: R, with no negative number on its diagonal
    seen: list[Seen]
    """For each sampling."""


class Legs:
    """The means to follow `vectors` in legs, and to sample them on the way."""

    def __init__(
        self,
        system: System,
        vectors: Floats,
        integration: Integration,
        samplings: Sequence[Sampling] = (),
        weights: Sequence[float] | None = None,
        needs_states: bool = False,
    ) -> None:
        """`weights` is the unit of each state's displacement."""
        check_size(system, 1)
        self.vectors = vectors
        self.integration = integration
        self.samplings = samplings
        self.states = system.states
        closest = min((each.every for each in samplings), default=math.inf)
        self.longest = closest * (_MOST_SAMPLED / vectors.size + _FIRST_LEG)
        self.components = [tangent_name(name, 0) for name in system.states]
        later = starting_later(system)
        extended, self.least = with_tangent_vectors(later, vectors[:1], integration, weights)
        if not needs_states:
            extended = still_if_linear(extended, system)
        sampled = tuple(map(symbol, (*self.states, *self.components)))
        events = [
            Event(Schedule(symbol(_first_sample(i)), sampling.every), record=sampled)
            for i, sampling in enumerate(samplings)
        ]
        events.append(Event(Schedule(symbol(_LENGTH)), limit=1))
        self.solver = integration.solver(extended, events)

    def lengths(self, factors: Floats) -> Floats:
        """The logarithms of R's diagonal, with -inf for a direction that has been wiped out."""
        diagonal = np.abs(factors.diagonal(axis1=-2, axis2=-1))
        least = np.full_like(diagonal, self.least)
        if self.least:  # LAPACK leaves rounding where nothing is left
            least = np.maximum(least, _ROUNDING * np.abs(factors).max(axis=-2, initial=0))
        with np.errstate(divide="ignore"):
            return np.log(np.where(diagonal < least, 0, diagonal))


class Journey:
    """Some starts on their way. Each chooses its own legs, so none depends on the others."""

    def __init__(self, legs: Legs, values: Values, integrator: Integrator) -> None:
        self._legs = legs
        self._integrator = integrator
        self._solver = legs.solver.using(integrator)
        size = members_in(values)
        values = {ELAPSED.value: 0.0, **values}
        if integrator.precision.is_paired:
            values = {low_name(name): 0.0 for name in legs.states} | values
        self._values = {name: np.array(np.broadcast_to(x, size)) for name, x in values.items()}
        self._vectors = np.tile(legs.vectors, (size, 1, 1))
        self._length = np.full(size, _FIRST_LEG * legs.integration.end)
        self._steps = np.zeros(size)
        self._sampled = np.zeros((len(legs.samplings), size), dtype=np.int64)
        self.time = np.zeros(size)
        self.status = np.full(size, Status.HORIZON, dtype=np.uint8)
        self.growths = np.zeros((size, len(legs.vectors)))
        """The logarithm of each direction's stretch, up to the start of the latest leg."""

    def until(self, end: float) -> Iterator[Leg]:
        """Each leg, until all have come to `end` or failed."""
        end = end if self._integrator.dt else end * _PAST_THE_END
        while len(starts := np.flatnonzero((self.time < end) & (self.status == Status.HORIZON))):
            length = np.minimum(self._length[starts], self._legs.longest)
            if step := self._integrator.dt:
                length = np.maximum(np.rint(length / step), 1) * step
            reached = self.time[starts] + length
            reached[reached * _PAST_THE_END > end] = end
            solution, seen = self._solve(starts, reached - self.time[starts])

            count, size = self._legs.vectors.shape
            ends = np.array([solution[name] for name in self._legs.components])
            vectors = np.nan_to_num(ends.T, posinf=0, neginf=0).reshape(-1, count, size)
            basis, factors = np.linalg.qr(vectors.mT)
            signs = np.where(factors.diagonal(axis1=1, axis2=2) < 0, -1, 1)[..., None]
            factors *= signs

            is_taken = self._judge(starts, length, solution, factors)
            taken = starts[is_taken]
            seen = [_of_starts(each, taken) for each in seen]
            yield Leg(taken, factors[is_taken], seen)

            for number, each in enumerate(seen):
                np.add.at(self._sampled[number], each.start, 1)
            self.time[taken] = reached[is_taken]
            self.growths[taken] += self._legs.lengths(factors[is_taken])
            self._vectors[taken] = (basis.mT * signs)[is_taken]
            firsts = np.flatnonzero(is_taken) * count
            for name in self._legs.states:
                self._values[name][taken] = solution[name][firsts]
                if solution.low_parts:
                    self._values[low_name(name)][taken] = solution.low_parts[low_name(name)][firsts]

    def _solve(self, starts: Integers, length: Floats) -> tuple[Solution, list[Seen]]:
        """One leg of each start, with a member for each of its vectors."""
        legs = self._legs
        count, size = legs.vectors.shape
        time = self.time[starts]
        own = {name: column[starts] for name, column in self._values.items()}
        own[ELAPSED.value] += time
        own[_LENGTH] = length
        for i, sampling in enumerate(legs.samplings):
            due = sampling.first + self._sampled[i, starts] * sampling.every
            own[_first_sample(i)] = np.maximum(due - time, 0)
        values = {name: column.repeat(count) for name, column in own.items()}
        values |= zip(legs.components, self._vectors[starts].reshape(-1, size).T, strict=True)

        found: list[list[Records]] = [[] for _ in legs.samplings]

        def keep(records: Records) -> None:
            found[records.event].append(replace(records, values=records.values.copy()))

        # The horizon can shorten a step, so it must be the same in any company.
        solution = self._solver.solve(values, 2 * legs.integration.end, keep)
        seen = []
        for i, batches in enumerate(found):
            counts = solution.counts[i].reshape(-1, count).min(axis=1)
            counts = np.minimum(counts, legs.samplings[i].count - self._sampled[i, starts])
            table = np.zeros((len(starts), counts.max(), count, 2 * size))
            for records in batches:
                place, vector = np.divmod(records.member, count)
                fits = records.count < counts[place]
                table[place[fits], records.count[fits], vector[fits]] = records.values[fits]
            place, turn = np.nonzero(np.arange(counts.max()) < counts[:, None])
            rows = table[place, turn]
            number = self._sampled[i, starts[place]] + turn
            seen.append(Seen(starts[place], number, rows[:, 0, :size], rows[..., size:]))
        return solution, seen

    def _judge(
        self, starts: Integers, length: Floats, solution: Solution, factors: Floats
    ) -> NDArray[np.bool_]:
        """Which starts take their leg. It also notes their failures, and their next legs."""
        integrator = self._integrator
        statuses = solution.status.reshape(len(starts), -1)
        steps = solution.steps.reshape(len(starts), -1).max(axis=1)
        first_to_fail = (statuses != Status.EVENT).argmax(axis=1)
        status = statuses[np.arange(len(starts)), first_to_fail]
        has_arrived = status == Status.EVENT

        is_alive = np.isfinite(self.growths[starts])
        shrinkage = -np.where(is_alive, self._legs.lengths(factors), 0).min(axis=1)
        stretch = np.log(np.abs(factors).max(axis=(1, 2), initial=1))
        distortion = np.maximum(np.maximum(shrinkage, stretch), 1e-9)
        is_shortest = steps <= (1 if integrator.dt else _FEW_STEPS)
        is_taken = has_arrived & ((distortion < _TOO_MUCH) | is_shortest)
        self._length[starts] = length * np.clip(_AIM / distortion, 0.2, 2)

        self._steps[starts[is_taken]] += steps[is_taken]
        self.status[starts[~has_arrived]] = status[~has_arrived]
        self.status[self._steps > (integrator.max_steps or math.inf)] = Status.STEP_BUDGET
        return np.asarray(is_taken)


def _first_sample(sampling: int) -> str:
    return f"@first sample {sampling}"


def _of_starts(seen: Seen, starts: Integers) -> Seen:
    kept = np.isin(seen.start, starts)
    return Seen(seen.start[kept], seen.number[kept], seen.state[kept], seen.vectors[kept])
