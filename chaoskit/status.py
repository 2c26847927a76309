"""The one vocabulary for how a trajectory ended. The codes are part of the store's format."""

import functools
from collections.abc import Mapping
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Status(IntEnum):
    """How a trajectory ended."""

    PENDING = 0  # not yet computed, or still running
    EVENT = 1
    HORIZON = 2
    CANNOT_FLIP = 3
    NO_SUCH_START = 4
    NON_FINITE = 5
    STEP_UNDERFLOW = 6
    STEP_BUDGET = 7
    CHATTER = 8
    NO_CONVERGENCE = 9
    FELL = 10  # an event that is the system's own
    ESCAPED = 11  # only a search for attractors asks this

    @property
    def is_failure(self) -> bool:
        """Whether the trajectory was cut short, so that it has no result."""
        return self in _WHY_IT_FAILED

    @property
    def is_answer(self) -> bool:
        """Whether what became of the start is known."""
        return self in (Status.EVENT, Status.HORIZON, Status.CANNOT_FLIP, Status.ESCAPED)


_WHY_IT_FAILED = {
    Status.NON_FINITE: "blew up, or met a formula with no value",
    Status.STEP_UNDERFLOW: "needed a step too small for the precision",
    Status.STEP_BUDGET: "ran out of steps",
    Status.CHATTER: "met endless impacts or switches",
    Status.NO_CONVERGENCE: "met an implicit step that would not converge (lower --dt)",
    Status.FELL: "was stopped by one of the system's events",
}
FAILURES = tuple(status for status in Status if status.is_failure)


def has_answer(codes: NDArray[np.integer]) -> NDArray[np.bool_]:
    """For each status code, whether what became of its start is known."""
    answers = (codes == status.value for status in Status if status.is_answer)
    return np.asarray(functools.reduce(np.logical_or, answers))


def count_codes(status: NDArray[np.integer]) -> NDArray[np.int64]:
    """The number of cells with each status, indexed by its code."""
    return np.bincount(np.ravel(status), minlength=len(Status))


def count_unanswered(counts: NDArray[np.int64]) -> dict[str, int]:
    """The summary's keys `no_such_start` and `failed`, from the counts of `count_codes`."""
    failed = sum(counts[status] for status in FAILURES)
    return {"no_such_start": counts[Status.NO_SUCH_START], "failed": failed}


def describe_failures(
    counts: NDArray[np.int64], causes: Mapping[Status, str] | None = None
) -> list[str]:
    """A warning for each kind of failure. `causes` has what became of the first of that kind."""
    causes = causes or {}
    warnings = []
    for status, usual_cause in _WHY_IT_FAILED.items():
        cause = causes.get(status, usual_cause)
        if counts[status] == 1:
            warnings.append(f"1 trajectory failed: it {cause}.")
        elif counts[status]:
            warnings.append(f"{counts[status]:,} trajectories failed. The first {cause}.")
    return warnings
