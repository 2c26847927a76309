"""Covariant Lyapunov vectors, by the method of Ginelli and others (2007).

Each time the vectors are made orthonormal, the factor R is kept. Going back through the inverses of
those, any triangular mix of the vectors tends to the one mix that the flow maps onto itself. So the
trajectory runs on past its last sample, for as long as the transient before its first.
"""

import math
from dataclasses import replace

import numpy as np

from chaoskit.analyses.lyapunov.benettin import TangentQR
from chaoskit.cells.integration import Integration
from chaoskit.cells.pool import Pool
from chaoskit.cells.sampling import Samples, Sampling
from chaoskit.cells.trajectories import follow
from chaoskit.engine.solver import Floats, Records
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
    system = starts.system
    count, size = vectors.shape
    whole = replace(integration, transient=0.0, t_max=integration.end + integration.transient)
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
            times[records.count[records.count < len(times)]] = records.time[
                records.count < len(times)
            ]

    ends = follow(pool, whole.solver(qr.system, events), starts, values, whole.end, keep)
    table = samples.table[:, 0, 1:].T
    rows = np.concatenate(resets)
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    mixes = _mixes(rows[:, 1:].reshape(-1, count, count).mT)
    found = mixes[np.searchsorted(rows[:, 0], times[1:])].mT @ table[:, size:].reshape(
        -1, count, size
    )
    with np.errstate(invalid="ignore"):
        found /= np.linalg.norm(found, axis=2, keepdims=True) * (
            ends.status[0] == Status.HORIZON or math.nan
        )
    return {
        "state": np.array(system.states),
        "other": np.arange(count),
        "trajectory": table[:, :size],
        "covariant_vectors": found,
        "covariant_angles": _angles(found),
    }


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
    one, other = vectors[:, :, None], vectors[:, None]
    gaps = np.linalg.norm([one - other, one + other], axis=-1)
    return np.asarray(2 * np.arctan2(gaps.min(axis=0), gaps.max(axis=0)))
