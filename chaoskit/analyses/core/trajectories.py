"""Following trajectories on several workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.core.base import Pool
from chaoskit.engine.solver import Floats, Integers, ProgressCallback, Records, Solver
from chaoskit.starts.starts import Starts, TableStarts, Values, select
from chaoskit.status import Status
from chaoskit.store.schema import Variable, combined, counter

_FEWEST_IN_A_BATCH, _MOST_IN_A_BATCH = 16, 1024
_MOST_BATCHES = 2**14  # dask takes memory and time for each before the first begins


def batches(members: int, pool: Pool) -> dict[range, float]:
    size = int(np.clip(members / (4 * pool.workers), _FEWEST_IN_A_BATCH, _MOST_IN_A_BATCH))
    size = max(size, -(-members // _MOST_BATCHES))
    spans = (range(first, min(first + size, members)) for first in range(0, members, size))
    return {span: len(span) for span in spans}


@dataclass(frozen=True)
class Ends:
    """How and when each member ended."""

    status: NDArray[np.uint8]
    time: Floats
    steps: Integers
    state: Values
    """Those that were asked for."""


def follow(
    pool: Pool,
    solver: Solver,
    starts: Starts,
    values: Values,
    end: float,
    on_records: Callable[[Records], None],
    final: Sequence[str] = (),
) -> Ends:
    """`on_records` is called from many threads, each with its own members."""
    status = np.full(len(values[starts.system.states[0]]), Status.NO_SUCH_START, dtype=np.uint8)
    time, *rows = np.full((1 + len(final), len(status)), np.nan)
    steps = np.zeros(len(status), dtype=np.int64)
    ends = Ends(status, time, steps, dict(zip(final, rows, strict=True)))
    existing = starts.existing(values)

    def work(span: range, progress: ProgressCallback) -> None:
        members = existing[span]

        def renumbered(records: Records) -> None:
            on_records(replace(records, member=members[records.member]))

        solution = solver.solve(select(values, members), end, renumbered, progress)
        status[members] = solution.status
        ends.time[members], ends.steps[members] = solution.time, solution.steps
        for name, row in ends.state.items():
            row[members] = solution[name]

    pool.map(work, batches(len(existing), pool), "trajectories")
    return ends


def member_variables(starts: Starts) -> dict[str, Variable]:
    """The `member` coordinate, and as `start_NAME` whatever differs from one member to the next."""
    names = (*(axis.name for axis in starts.axes), *starts.derived)
    varied = {f"start_{name}": starts.describe(name, ("member",)) for name in names}
    columns = {} if starts.axes else starts.coordinates()[0]
    table = {name if v.dtype == "str" else f"start_{name}": v for name, v in columns.items()}
    return combined(counter("member"), varied, table)


def member_arrays(starts: Starts, values: Values) -> dict[str, Any]:
    known = {f"start_{name}": value for name, value in values.items()}
    known |= starts.table.labels if isinstance(starts, TableStarts) else {}
    known["member"] = np.arange(starts.size)
    return {name: known[name] for name in member_variables(starts)}
