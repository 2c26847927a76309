"""The one vocabulary for how a trajectory ended. The codes are part of the store's format."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from chaoskit.store.schema import Variable


class Status(IntEnum):
    PENDING = 0
    EVENT = 1
    HORIZON = 2
    CANNOT_FLIP = 3
    NO_SUCH_START = 4
    NON_FINITE = 5
    STEP_UNDERFLOW = 6
    STEP_BUDGET = 7
    CHATTER = 8
    NO_CONVERGENCE = 9
    FELL = 10


FAILURES = {
    Status.NON_FINITE: "blew up (the state grew too large to follow)",
    Status.STEP_UNDERFLOW: "needed a step too small for the precision",
    Status.STEP_BUDGET: "ran out of steps (raise --max-steps)",
    Status.CHATTER: "met endless impacts",
    Status.NO_CONVERGENCE: "met an implicit step that would not converge (lower --dt)",
    Status.FELL: "fell or was stopped (`chaoskit gait` finds a start that walks)",
}


def status_variable(dims: tuple[str, ...], **wording: str) -> Variable:
    """With a kind's own words for some codes, as in `EVENT="flipped"`."""
    flags = {
        status.value: wording.get(status.name)
        or ("failed_" if status in FAILURES else "") + status.name.lower()
        for status in Status
    }
    return Variable(dims, "how the trajectory ended", dtype="u1", flags=flags)


def count_codes(status: NDArray[np.integer]) -> NDArray[np.int64]:
    return np.bincount(np.ravel(status), minlength=len(Status))


def count_failed(counts: NDArray[np.int64]) -> int:
    """`counts` has one entry for each code."""
    return int(counts[min(FAILURES) :].sum())


def describe_failures(counts: NDArray[np.int64], precision: str | None = None) -> list[str]:
    """A warning for each reason that trajectories failed for."""
    remedy = " Try --precision float64." if precision else ""
    return [
        f"{counts[code]:,} {'trajectory' if counts[code] == 1 else 'trajectories'} failed: {why}."
        + remedy
        for code, why in FAILURES.items()
        if counts[code]
    ]
