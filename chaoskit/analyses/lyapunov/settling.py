"""Follows one start's tangent vectors, with their history, to where the motion settles.

`LongRun.measure` does this for a map's cells. One start can afford more evidence: a verdict on the
second run, and several neighbours to show that its chaos will end.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.lyapunov.estimates import SAMPLES, Exponents, end_of_chaos
from chaoskit.analyses.lyapunov.long_run import ELAPSED, LongRun
from chaoskit.analyses.lyapunov.verdicts import EXPONENTIAL, Evidence, Verdict, judge
from chaoskit.cells.energy_drift import LARGEST_ERROR, watching_energy
from chaoskit.cells.integration import Integration
from chaoskit.cells.pool import Pool
from chaoskit.cells.sampling import Samples, Sampling
from chaoskit.cells.trajectories import follow
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Floats, Records
from chaoskit.model import Event, Schedule, System
from chaoskit.starts.starts import Starts, Values, select
from chaoskit.status import Status
from chaoskit.trace.expr import ZERO, Expr, symbol

_NEIGHBOURS = 7
_MORE_RUNS = 8
_DRAINED, _STILL_DRAINING = 1e-3, 1e-6  # of the energy scale, in one run
_DYING_AWAY = -math.log(20)


@dataclass(frozen=True)
class History:
    """Of one trajectory. A growth is the logarithm of a vector's stretch."""

    follower: "Follower"
    start: Values
    end: Values
    """The start of a run that goes on from this one."""
    vectors: Floats  # [vector, state], at the end
    status: NDArray[np.uint8]
    steps: int
    samples: Floats  # [vector, sample]: the growth at the user's samples
    growths: Floats  # the same at SAMPLES + 1 even times
    so_far: Floats  # the evidence at each of the user's samples
    evidence: Floats  # and at the end
    energy_error: Floats
    has_paused: bool
    begins_on_a_kink: bool
    ends_on_a_kink: bool
    drained: float
    """The share of its energy scale that friction, with no drive, took from it."""

    @property
    def is_draining(self) -> bool:
        """Whether it loses energy so fast that no chaos of its can last."""
        return self.drained > _DRAINED

    @property
    def will_rest(self) -> bool:
        return self.rests or self.drained > _STILL_DRAINING

    @property
    def verdict(self) -> Verdict:
        return Verdict(judge(Evidence(*self.evidence))[1][0])

    @property
    def collapsed(self) -> int:
        return int(np.isneginf(self.growths[:, -1]).sum())

    @property
    def rests(self) -> bool:
        return bool(Evidence(*self.evidence[:, 0]).rests)

    @property
    def is_moving(self) -> bool:
        """Whether it neither rests, nor runs away, nor is on its way to rest."""
        seen = Evidence(*self.evidence[:, 0])
        return bool(not seen.rests and not seen.runs_away and seen.growth > _DYING_AWAY)

    @property
    def is_unstable_without_chaos(self) -> bool:
        """Whether it stretches only because it rests on an unstable point, or runs away."""
        return bool(self.growths[0, -1] > EXPONENTIAL and not self.is_moving)

    @property
    def continued(self) -> Values:
        """As `end`, but with vectors that keep how far they have lined up."""
        if self.collapsed:
            return self.end
        basis = np.linalg.qr(self.vectors.T)[0].T
        names = (x.value for vector in self.follower.run.qr.vectors for x in vector)
        return self.end | dict(zip(names, basis.ravel().tolist(), strict=True))

    @property
    def is_still_settling(self) -> bool:
        """For a regular motion: whether an exponent is neither clearly 0 nor clearly not."""
        return self.exponents(Verdict.REGULAR).has_a_doubtful_sign(self.follower.integration.t_max)

    @property
    def largest(self) -> tuple[float, float]:
        """The first vector's mean rate of growth, and its error."""
        exponents = self.exponents(Verdict.NOT_YET_CONVERGED)
        return exponents.values[0], exponents.errors[0]

    def exponents(self, verdict: Verdict) -> Exponents:
        """In the order of the vectors, by the estimate that suits the motion."""
        estimate = Exponents.of_regular_motion if verdict is Verdict.REGULAR else Exponents.averaged
        return estimate(self.growths, self.follower.integration.t_max)


class Follower:
    """Follows starts with the tangent vectors of a `LongRun`, and keeps their histories."""

    def __init__(
        self, run: LongRun, starts: Starts, integration: Integration, sampling: Sampling, pool: Pool
    ) -> None:
        self.run = run
        self.integration = integration
        self.states = starts.system.states
        self._starts = starts
        self._sampling = sampling
        self._pool = pool
        growths, evidence = tuple(run.qr.growths), tuple(run.qr.evidence)
        last = *evidence, symbol(LARGEST_ERROR), run.has_paused, run.rests_on_a_kink
        energy = _draining_energy(starts.system)
        even = even_sampling(integration)
        self._recorders = [
            Event(sampling.schedule, record=growths + evidence),
            Event(even.schedule, record=growths),
            Event(Schedule(integration.end), record=(*last, energy)),
            Event(Schedule(0), record=(run.rests_on_a_kink, energy)),
        ]
        self._counts = sampling.count, even.count, 1, 1
        # The resets come first, so that a sample at the transient's end sees the fresh start.
        events = [*run.events, *self._recorders]
        self._solver = integration.solver(watching_energy(run.system), events)

    def at_the_kink(self) -> "Follower":
        as_before = self._starts, self.integration, self._sampling, self._pool
        return Follower(self.run.at_the_kink, *as_before)

    def follow(self, values: Values, integrator: Integrator | None = None) -> list[History]:
        """One for each start in `values`."""
        states = self.states
        end = self.integration.end
        values, members = {ELAPSED.value: 0.0, **values}, len(values[states[0]])
        tables = [
            Samples.empty([""] * len(event.record), members, count)
            for event, count in zip(self._recorders, self._counts, strict=True)
        ]

        def keep(records: Records) -> None:
            tables[records.event - len(self.run.events)].keep(records)

        solver = self._solver.using(integrator or self.integration.integrator)
        components = [x.value for vector in self.run.qr.vectors for x in vector]
        ends = follow(self._pool, solver, self._starts, values, end, keep, [*states, *components])
        vectors = np.array([ends.state[name] for name in components])
        later = values | {name: ends.state[name] for name in states}
        later[ELAPSED.value] = values[ELAPSED.value] + end
        count = len(self.run.qr.growths)
        histories = []
        for member in range(members):
            sampled, growths, last, first = (each.table[:, member] for each in tables)
            *_, energy_error, has_paused, ends_on_a_kink, energy = last
            history = History(
                self,
                select(values, [member]),
                select(later, [member]),
                vectors[:, member].reshape(count, -1),
                ends.status[[member]],
                int(ends.steps[member]),
                samples=sampled[:count],
                growths=growths,
                so_far=sampled[count:, 1:],
                evidence=last[: len(Evidence._fields)],
                energy_error=energy_error,
                has_paused=has_paused[0] > 0,
                begins_on_a_kink=first[0, 0] > 0,
                ends_on_a_kink=ends_on_a_kink[0] > 0,
                drained=float(first[1, 0] - energy[0]),
            )
            histories.append(history)
        return histories


def even_sampling(integration: Integration) -> Sampling:
    """The times from which the exponents and their errors are estimated."""
    return Sampling(integration.transient, integration.t_max / SAMPLES, SAMPLES + 1)


def settled(
    followers: Sequence[Follower], values: Values, may_settle: bool
) -> tuple[list[History], float]:
    """Each follower's history where the motion settles, and when its chaos ended, or NaN.

    The last follower gives the verdict.
    """
    histories = _each(followers, values)
    settle_time = math.nan
    if histories[0].collapsed:
        again = _each(followers, histories[0].end)
        if again[0].status[0] == Status.HORIZON and again[0].collapsed < histories[0].collapsed:
            histories = again
    first = histories[-1]
    for _ in range(_MORE_RUNS if may_settle else 0):
        witness = histories[-1]
        found = None
        if witness.verdict is not Verdict.REGULAR or witness is first:
            found = _end_of_chaos(histories)
        if found:
            before, calm = found
            histories = [*_each(followers[:-1], calm.start), calm]
            settle_time = _time_of_the_change(before, calm)
        elif witness.is_draining and witness.verdict is Verdict.CHAOTIC:
            histories = _each(followers, witness.end)
        elif witness.verdict is Verdict.REGULAR and histories[0].is_still_settling:
            again = [each.follower.follow(each.continued)[0] for each in histories]
            if again[-1].verdict is not Verdict.REGULAR:
                break
            histories = again
        else:
            break
    if histories[-1].ends_on_a_kink:
        histories = _on_the_less_stable_side(followers, histories)
    return histories, settle_time


def _draining_energy(system: System) -> Expr:
    """The energy in units of its scale, if it can only fall. Otherwise 0."""
    mechanics = system.mechanics
    if mechanics.energy is None or mechanics.energy_scale is None or not mechanics.barriers:
        return ZERO
    return mechanics.energy / mechanics.energy_scale


def _each(followers: Sequence[Follower], values: Values) -> list[History]:
    return [follower.follow(values)[0] for follower in followers]


def _end_of_chaos(histories: Sequence[History]) -> tuple[History, History] | None:
    """A run whose growth has ceased, and the regular one that goes on from it."""
    witness = histories[-1]
    candidates = list(histories)
    if witness.verdict is Verdict.CHAOTIC and not (witness.has_paused or witness.is_draining):
        # How long chaos lasts is down to the last digits, so these are as true as the run itself.
        states = witness.follower.states
        factors = 1 + np.finfo(float).eps * np.arange(1, _NEIGHBOURS + 1)
        nearby = select(witness.start, [0] * _NEIGHBOURS)
        candidates += witness.follower.follow(nearby | {s: nearby[s] * factors for s in states})
    for candidate in candidates:
        if candidate.has_paused and candidate.verdict is not Verdict.NO_VERDICT:
            (later,) = witness.follower.follow(candidate.end)
            if later.verdict is Verdict.REGULAR:
                return candidate, later
    return None


def _time_of_the_change(before: History, calm: History) -> float:
    """NaN if the growth before it was too slight to be called chaos."""
    integration = before.follower.integration
    growth = before.growths[0]
    sample = end_of_chaos(growth, calm.growths[0, -1] / SAMPLES)
    if not growth[: sample + 1].max() > EXPONENTIAL / 2:
        return math.nan
    began = before.start[ELAPSED.value] + integration.transient
    return float(began + integration.t_max * sample / SAMPLES)


def _on_the_less_stable_side(
    followers: Sequence[Follower], histories: list[History]
) -> list[History]:
    witness = histories[-1]
    best = []
    start = witness.start if witness.begins_on_a_kink else witness.end
    for follower in followers:
        sided = follower.at_the_kink()
        sides = [sided.follow(start | side)[0] for side in follower.run.sides]
        sides = [x for x in sides if x.status[0] == Status.HORIZON]
        if not witness.begins_on_a_kink:  # it did not come from a side that repels
            sides = [x for x in sides if x.growths[:, -1].max() < 0]
        if not sides:
            return histories
        best.append(max(sides, key=lambda x: x.growths[:, -1].max()))
    return best
