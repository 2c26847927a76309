"""Covariant Lyapunov vectors, by the method of Ginelli and others (2007).

Each time the vectors are made orthonormal, the factor R is kept. Going back through the inverses of
those, any triangular mix of the vectors tends to the one mix that the flow maps onto itself. So the
trajectory runs on past its last sample, for as long as the transient before its first.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.analyses.lyapunov.benettin import TangentQR
from chaoskit.analyses.lyapunov.legs import Journey, Legs, are_many
from chaoskit.analyses.lyapunov.long_run import ELAPSED
from chaoskit.cells.integration import Integration
from chaoskit.cells.pool import Pool
from chaoskit.cells.sampling import Samples, Sampling
from chaoskit.cells.trajectories import follow
from chaoskit.engine.solver import Floats, Integers, ProgressCallback, Records
from chaoskit.model import Event, Schedule
from chaoskit.starts.starts import Starts, Values
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, counter
from chaoskit.trace.expr import ZERO

_LINED_UP = 0.01  # rad

VARIABLES = {
    "state": Variable(("state",), "state", dtype="str"),
    **counter("other", "rank of the other vector"),
    "trajectory": Variable(("time", "state"), "where the covariant vectors are"),
    "covariant_vectors": Variable(("time", "index", "state"), "covariant Lyapunov vector"),
    "covariant_angles": Variable(("time", "index", "other"), "angle between two vectors", "rad"),
}


def covariant_vectors(
    starts: Starts,
    values: Values,
    integration: Integration,
    sampling: Sampling,
    vectors: Floats,
    pool: Pool,
) -> Arrays:
    """At every sample but the first. NaN if the trajectory fails, or a direction is lost."""
    whole = replace(integration, transient=0.0, t_max=integration.end + integration.transient)
    way = _in_legs if are_many(starts.system, len(vectors)) else _in_one_trajectory
    passage = way(starts, values, whole, sampling, vectors, pool)
    mixes = _mixes(passage.factors)[passage.next_factor[1:]]
    found = mixes.mT @ passage.vectors[1:]
    with np.errstate(invalid="ignore"):
        found /= np.linalg.norm(found, axis=2, keepdims=True) if passage.is_whole else math.nan
    return {
        "state": np.array(starts.system.states),
        "other": np.arange(len(vectors)),
        "trajectory": passage.states[1:],
        "covariant_vectors": found,
        "covariant_angles": np.array([_angles(each) for each in found]),
    }


@dataclass(frozen=True)
class _Passage:
    """What the way forwards leaves for the way back."""

    states: Floats  # [sample, state]
    vectors: Floats  # [sample, vector, state]
    next_factor: Integers
    """For each sample, the number of the first factor after it."""
    factors: Floats
    is_whole: bool


def _in_one_trajectory(
    starts: Starts,
    values: Values,
    whole: Integration,
    sampling: Sampling,
    vectors: Floats,
    pool: Pool,
) -> _Passage:
    system = starts.system
    count, size = vectors.shape
    qr = TangentQR(system, vectors.tolist(), whole)
    factors = [x for column in qr.factors for x in (*column, *[ZERO] * (count - len(column)))]
    sampled = (*system.state_symbols, *(x for vector in qr.vectors for x in vector))
    events = [
        Event(sampling.schedule, record=sampled),
        replace(qr.events[0], record=tuple(factors)),
        Event(Schedule(whole.end), record=tuple(factors)),  # the growth since the last reset
    ]
    samples = Samples.empty([""] * len(sampled), 1, sampling.count)
    resets = [np.empty((0, 1 + count**2))]
    times = np.full(sampling.count, math.inf)

    def keep(records: Records) -> None:
        if records.event in (1, 2):
            resets.append(np.column_stack([records.time, records.values]))
        elif records.event == 0:
            samples.keep(records)
            is_wanted = records.count < len(times)
            times[records.count[is_wanted]] = records.time[is_wanted]

    ends = follow(pool, whole.solver(qr.system, events), starts, values, whole.end, keep)
    table = samples.table[:, 0].T
    rows = np.concatenate(resets)
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    return _Passage(
        states=table[:, :size],
        vectors=table[:, size:].reshape(-1, count, size),
        next_factor=np.searchsorted(rows[:, 0], times),
        factors=rows[:, 1:].reshape(-1, count, count).mT,
        is_whole=ends.status[0] == Status.HORIZON,
    )


def _in_legs(
    starts: Starts,
    values: Values,
    whole: Integration,
    sampling: Sampling,
    vectors: Floats,
    pool: Pool,
) -> _Passage:
    legs = Legs(starts.system, vectors, whole, [sampling], needs_states=True)
    # The system has been retimed already.
    journey = Journey(legs, values | {ELAPSED.value: 0.0}, whole.integrator)
    states = np.full((sampling.count, vectors.shape[1]), math.nan)
    sampled = np.full((sampling.count, *vectors.shape), math.nan)
    next_factor = np.zeros(sampling.count, dtype=np.int64)
    factors: list[Floats] = []

    def work(_: int, progress: ProgressCallback) -> None:
        for leg in journey.until(whole.end):
            (seen,) = leg.seen
            states[seen.number], sampled[seen.number] = seen.state, seen.vectors
            next_factor[seen.number] = len(factors)
            factors.extend(leg.factors)
            progress(journey.time[0] / whole.end)

    pool.map(work, {0: len(vectors)}, "vectors")
    is_whole = journey.status[0] == Status.HORIZON and np.isfinite(journey.growths).all()
    stacked = np.reshape(factors, (-1, len(vectors), len(vectors)))
    return _Passage(states, sampled, next_factor, stacked, bool(is_whole))


def errors(exponents: Floats, transient: float) -> Floats:
    """In radians, roughly: each vector parts from its neighbours as fast as their exponents do."""
    with np.errstate(invalid="ignore"):
        gaps = np.pad(-np.diff(exponents), 1, constant_values=math.inf)
    return np.asarray(np.maximum(np.exp(-transient * np.minimum(gaps[1:], gaps[:-1])), 1e-15))


def warnings(vectors: Floats, errors: Floats) -> list[str]:
    """A warning if the vectors have collapsed, or have not lined up."""
    if np.isnan(vectors).any():
        return ["A direction collapses, so there are no covariant vectors: lower --count."]
    if not (ranks := ", ".join(map(str, np.flatnonzero(errors > _LINED_UP) + 1))):
        return []
    return [
        f"Some covariant vectors have not lined up (number {ranks}): raise --transient. If two "
        "exponents are equal, only the plane of their vectors has a meaning."
    ]


def _mixes(factors: Floats) -> Floats:
    """Before each factor, and after the last: the covariant vectors as columns of coefficients."""
    mixes = np.full((len(factors) + 1, *factors.shape[1:]), math.nan)
    mixes[-1] = np.triu(np.ones(factors.shape[1:]))
    if not (np.abs(factors.diagonal(axis1=1, axis2=2)) > 0).all():
        return np.full_like(mixes, math.nan)
    for i, inverse in reversed(list(enumerate(np.linalg.inv(factors)))):
        mixes[i] = inverse @ mixes[i + 1]
        mixes[i] /= np.abs(mixes[i]).max(axis=0)
    return mixes


def _angles(vectors: Floats) -> Floats:
    """Between their lines, from 0 to π/2. An arc cosine would lose the small ones."""
    one, other = vectors[:, None], vectors
    gaps = np.linalg.norm([one - other, one + other], axis=-1)
    return np.asarray(2 * np.arctan2(gaps.min(axis=0), gaps.max(axis=0)))
