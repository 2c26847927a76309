"""One call of a solver, as a device's driver takes it, and the pace of its reports."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

RECORDS_AT_ONCE, FIRST_ROUNDS = 16384, 64
_SECONDS_BETWEEN_REPORTS = 0.1

Report = tuple[Floats, Callable[[], float]]
"""The latest records, and what works out the share that is done."""


@dataclass(frozen=True)
class Job:
    plans: np.ndarray
    shared: Mapping[int, float]
    input_rows: NDArray[np.int64]
    inputs: Floats  # [row, member]
    finals: Floats  # [FINAL_..., member]

    @property
    def members(self) -> int:
        return int(self.finals.shape[1])

    def share_done(self, finished: int, time_under_way: float) -> float:
        """Given the sum of the clocks of those that have not finished."""
        horizon = float(self.plans[0]["horizon"])
        return (finished + (time_under_way / horizon if horizon else 0)) / self.members


def next_rounds(rounds: int, seconds: float) -> int:
    """How many to run before the next report, if these took so long."""
    return math.ceil(rounds * min(4, _SECONDS_BETWEEN_REPORTS / (seconds + 1e-9)))
