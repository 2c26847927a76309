"""A state at rest has no strict maximum, but its value is its greatest. So it is recorded once."""

from collections.abc import Mapping

import numpy as np

from chaoskit.cells.scales import Scales
from chaoskit.cells.trajectories import Ends
from chaoskit.engine.solver import Integers, Records, Solver
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import TIME, System
from chaoskit.starts.starts import Values, select
from chaoskit.status import Status
from chaoskit.trace.expr import Expr

_FURTHER = 0.1  # of the run
_STILL = 1e-5  # of a state's size


def records_of_rest(
    system: System,
    solver: Solver,
    values: Values,
    ends: Ends,
    members: Integers,
    recorded: Mapping[str, Expr],
) -> Records:
    """The ends of those of these members that stay where they are, if they are followed further."""
    first = select(values, members)
    last = first | select({name: ends.state[name] for name in system.states}, members)
    duration = float(ends.time[members].max())
    further = solver.solve(last, _FURTHER * duration)
    is_still = further.status == Status.HORIZON
    for name, usual in zip(system.states, Scales.of(system, first, duration).sizes, strict=True):
        size = np.maximum(usual, np.abs(last[name]))
        is_still &= np.abs(further[name] - last[name]) <= _STILL * size

    times = ends.time[members]
    table = BatchFunction(list(recorded.values()))(last | {TIME.value: times}).T
    counts = np.zeros_like(members)
    return Records(0, members[is_still], counts[is_still], times[is_still], table[is_still])
