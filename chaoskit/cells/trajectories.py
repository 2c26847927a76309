"""Following trajectories on several workers."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.pool import Pool
from chaoskit.engine.solver import Floats, Integers, ProgressCallback, Records, Solver
from chaoskit.starts.start_time import T, value_key
from chaoskit.starts.starts import Starts, TableStarts, Values, select
from chaoskit.status import Status
from chaoskit.store.schema import Arrays, Variable, combined, counter

_LANES, _MOST_IN_A_BATCH = 16, 1024
_BATCHES = 32  # to lose little when stopped, and to resume on another number of workers
_MOST_BATCHES = 2**14  # dask takes memory and time for each before the first begins


def batches(members: int, pool: Pool) -> dict[range, float]:
    """The members in batches for the pool's workers, each with its size."""
    wanted = members / max(_BATCHES, 4 * pool.workers)
    size = min(_LANES * math.ceil(wanted / _LANES), _MOST_IN_A_BATCH) or 1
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

    spans = batches(len(existing), pool)
    stage = pool.journal.stage(len(existing))

    def work(span: range, progress: ProgressCallback) -> None:
        members = existing[span]
        log = _Log()

        def deliver(records: Records) -> None:
            on_records(replace(records, member=members[records.member]))

        def solve() -> Arrays:
            is_kept = len(spans) > 1 and pool.journal.is_kept
            listener = log.add if is_kept else deliver
            solution = solver.solve(select(values, members), end, listener, progress)
            found = {name: getattr(solution, name) for name in ("status", "time", "steps")}
            return found | {"state": np.array([solution[name] for name in final])} | log.arrays()

        found = stage.kept(span, solve)
        for records in _Log.replay(found):
            deliver(records)
        status[members], time[members], steps[members] = (
            found[name] for name in ("status", "time", "steps")
        )
        for row, ending in zip(rows, found["state"], strict=True):
            row[members] = ending

    pool.map(work, spans, "trajectories")
    return ends


class _Log:
    """Records as arrays, so that the journal can hold them."""

    _FIELDS = "member", "count", "time", "values"

    def __init__(self) -> None:
        self._parts = defaultdict[str, list[NDArray[Any]]](list)

    def add(self, records: Records) -> None:
        for field in self._FIELDS:
            self._parts[f"{field} {records.event}"].append(getattr(records, field).copy())

    def arrays(self) -> Arrays:
        return {name: np.concatenate(self._parts.pop(name)) for name in list(self._parts)}

    @classmethod
    def replay(cls, arrays: Arrays) -> Iterator[Records]:
        for event in (name.split()[1] for name in arrays if name.startswith("member ")):
            yield Records(int(event), *(arrays[f"{field} {event}"] for field in cls._FIELDS))


def member_variables(starts: Starts) -> dict[str, Variable]:
    """The `member` coordinate, and as `start_NAME` whatever differs from one member to the next."""
    names = (*(axis.name for axis in starts.axes), *starts.derived)
    varied = {f"start_{name}": starts.describe(name, ("member",)) for name in names}
    columns = {} if starts.axes else starts.coordinates()[0]
    table = {name if v.dtype == "str" else f"start_{name}": v for name, v in columns.items()}
    return combined(counter("member"), varied, table)


def member_arrays(starts: Starts, values: Values) -> dict[str, Any]:
    """The values of the arrays that `member_variables` declares."""
    known = {f"start_{name}": value for name, value in values.items()}
    known[f"start_{T}"] = values.get(value_key(T))
    known |= starts.table.labels if isinstance(starts, TableStarts) else {}
    known["member"] = np.arange(starts.size)
    return {name: known[name] for name in member_variables(starts)}
