"""Many iterations of a discrete map in one call, for the lanes in which nothing happens meanwhile.

One iteration is so little work that a step's flags and stores would outweigh it. A leap has the
same bits as so many steps, so a device may do without it.
"""

from dataclasses import replace

from chaoskit.engine import layout as at
from chaoskit.engine.methods import Iteration
from chaoskit.engine.methods.method import Method
from chaoskit.engine.program import CLOCK, TARGET, TICK, Program, Writes, row, rows
from chaoskit.engine.step import trace_attempt, watch
from chaoskit.trace.expr import ONE, ZERO, Expr, floor, minimum, node, where
from chaoskit.trace.graph import substitute, walk

_ITERATIONS = 12
_MOST_OPERATIONS = 250  # in one. Past that a leap gains little, and is slow to compile


def trace_leap(program: Program, method: Method) -> tuple[Writes, Expr] | None:
    """What it writes, and which lanes leap. None if it would not pay."""
    has_guards = any(trigger.is_crossing for trigger in program.triggers)
    if not isinstance(method, Iteration) or program.words > 1 or has_guards:
        return None
    _, after_one, _ = trace_attempt(program, replace(method, is_whole=True))
    noteworthy, _, _ = watch(program, after_one.state)
    changes = program.committed(after_one.state, after_one.slope)
    one = [after_one.is_finite & ~noteworthy, *changes.values()]
    if sum(1 for _ in walk(one)) > _MOST_OPERATIONS:
        return None

    end = CLOCK + _ITERATIONS
    leaps = (row(at.MODE) <= 0) & (floor(CLOCK) >= CLOCK) & (end < row(at.DUE))
    here = values = rows(changes)
    for done in range(_ITERATIONS):
        point = {TICK: ONE, CLOCK: CLOCK + done, TARGET: CLOCK + (done + 1)}
        is_quiet, *values = substitute(one, point | dict(zip(here, values, strict=True)))
        leaps &= is_quiet
        # No product may be fused with the next iteration's sum, which a step could not do.
        values = [x if x in here or x is ZERO else node("sealed", x) for x in values]

    after = {at.CLOCK: end, at.TARGET: minimum(end + 1, row(at.STOP))}
    after[at.STEPS] = row(at.STEPS) + _ITERATIONS
    after |= zip(changes, values, strict=True)
    return {index: where(leaps, new, row(index)) for index, new in after.items()}, leaps
