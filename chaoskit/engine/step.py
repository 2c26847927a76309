"""Traces the step: one attempt, committed at once unless the lane is flagged for the driver."""

import math
from collections.abc import Mapping

from chaoskit.engine import layout as at
from chaoskit.engine.layout import Mode
from chaoskit.engine.methods import Attempt, Method, Step
from chaoskit.engine.program import CLOCK, SIZE, TARGET, TICK, Program, Writes, row, rows
from chaoskit.engine.root_finding import crosses, may_hide_crossing, passes_an_edge
from chaoskit.engine.step_control import INSTANT, AllowedErrors, pace
from chaoskit.kernels.maths import FUNCTIONS
from chaoskit.model import TIME
from chaoskit.status import Status
from chaoskit.trace.expr import (
    ONE,
    ZERO,
    Expr,
    any_of,
    as_expr,
    maximum,
    minimum,
    symbol,
    total,
    where,
)
from chaoskit.trace.graph import Subroutine, marked, substitute, walk
from chaoskit.trace.smoothness import PARTIAL_FUNCTIONS

_BEGINS, _ENDS = CLOCK * TICK, TARGET * TICK
_STEERED = row(at.MODE) > 0

# A step this small, relative to the time, hardly moves the clock.
_SMALLEST_STEP = 16 * row(at.EPSILON)

_MOST_TO_INLINE = 300  # operations in all stages. Past that, a call is faster, and compiles sooner
_SERIES = 15  # operations in an elementary function


def trace_step(program: Program, method: Method) -> tuple[Writes, Expr]:
    """What the step writes, and its flag."""
    attempt, ahead, finite, writes = _attempt(program, method)
    writes |= zip(program.ahead, ahead, strict=True)
    on_commit = {at.CLOCK: TARGET, **dict(zip(program.here, ahead, strict=True))}

    noteworthy = row(at.DUE) <= TARGET
    # All at once, since guards may share a large graph.
    everything = [expr for trigger in program.triggers for expr in trigger.watched]
    at_end = iter(program.evaluate(everything, _ENDS, ahead[: len(program.system.states)]))
    with_edges = marked(everything, lambda part: part.op in PARTIAL_FUNCTIONS)
    for trigger in program.triggers:
        watched = [next(at_end) for _ in trigger.watched]
        if trigger.is_crossing:
            near = trigger.row + at.GUARD_NEAR
            a, a_rate = rows([near, near + 1])
            b, b_rate = watched
            noteworthy |= crosses(a, b) | may_hide_crossing(a, a_rate * SIZE, b, b_rate * SIZE)
            if trigger.watched[0] in with_edges:
                noteworthy |= passes_an_edge(a, b)
            writes |= dict(enumerate(watched, trigger.row + at.GUARD_AHEAD))
            on_commit |= dict(enumerate(watched, near))
        else:
            noteworthy |= any_of(watched)

    accepted = attempt.accepted & attempt.settled & finite
    steps = where(_STEERED, row(at.STEPS), row(at.STEPS) + 1)
    if method.adaptive:
        longest = as_expr(math.inf)
        if (quickest := pace(program, ahead)) is not ZERO:
            longest = maximum(1 / quickest, INSTANT)
            accepted &= ~(longest < SIZE)
        size, trouble = _adapt(finite, accepted, attempt.growth, steps, 0.5 * longest)
    else:
        size = ONE
        trouble = where(attempt.settled & ~finite, Status.NON_FINITE, 0)
    trouble = where(attempt.diverged, Status.NO_CONVERGENCE, trouble)

    flag = (_STEERED & attempt.settled) | (accepted & noteworthy) | (trouble > 0)
    commit = accepted & ~flag
    writes |= {index: where(commit, new, row(index)) for index, new in on_commit.items()}
    next_target = minimum(writes[at.CLOCK] + size, row(at.STOP))
    writes[at.TARGET] = where(flag | ~attempt.settled, TARGET, next_target)
    return program.lowered(writes | {at.STEP: size, at.STEPS: steps, at.TROUBLE: trouble}, flag)


def _attempt(program: Program, method: Method) -> tuple[Attempt, list[Expr], Expr, Writes]:
    """The attempt, every state and slope at its end, whether those are finite, and its memory."""
    system = program.system
    count = len(program.system.states)
    moving = [name for name in system.states if name not in system.tallies]
    here = dict(zip(system.states, rows(program.here[:count]), strict=True))
    slopes = dict(zip(system.states, rows(program.here[count:]), strict=True))
    into, back = (
        (system.mechanics.to_canonical, system.mechanics.from_canonical)
        if method.symplectic and system.mechanics.from_canonical
        else ({}, {})
    )

    def mapped(exprs: Mapping[str, Expr], time: Expr, state: dict[str, Expr]) -> dict[str, Expr]:
        new = program.evaluate(list(exprs.values()), time, list(state.values()))
        return state | dict(zip(exprs, new, strict=True))

    rates = system.rates([into.get(name, symbol(name)) for name in moving])
    rates = substitute(rates, {symbol(name): expr for name, expr in back.items()})
    rates = substitute(program.hoisted(rates), {symbol(s): here[s] for s in system.tallies})
    routine = Subroutine.of([TIME, *map(symbol, moving)], rates)
    field = routine.inlined if _is_tiny(routine, method) else routine.called
    start = mapped(into, _BEGINS, here)
    allowed_errors = AllowedErrors(program, here, slopes, moving if method.adaptive else [])

    memory = program.allocate_numbers(method.memory_size(len(moving)))
    attempt = method.attempt(
        Step(
            field=lambda time, state: field(time, *state),
            time=_BEGINS,
            size=SIZE,
            state=[start[name] for name in moving],
            slope=[slopes[name] for name in moving],
            allowed_errors=allowed_errors,
            memory=rows(memory),
            epsilon=row(at.STATE_EPSILON),
        )
    )
    end_slopes = dict(zip(moving, field(_ENDS, *attempt.state), strict=True))
    end = mapped(back, _ENDS, here | dict(zip(moving, attempt.state, strict=True)))
    # Going to canonical coordinates and back rounds, and a step of length zero must not.
    end |= {name: where(SIZE > 0, end[name], here[name]) for name in back}
    ahead = [*mapped(system.tallies, _ENDS, end).values(), *(end_slopes.get(s, ZERO) for s in end)]
    upcoming = () if system.is_discrete else end_slopes.values()  # a map's next may never be used
    finite = abs(total([*attempt.state, *upcoming])) < math.inf
    remembered = dict(zip(memory, attempt.memory, strict=True))
    return attempt, ahead, finite, remembered | allowed_errors.writes


def _is_tiny(routine: Subroutine, method: Method) -> bool:
    work = sum(_SERIES if expr.op in FUNCTIONS else 1 for expr in walk(routine.outputs))
    return method.evaluations * work <= _MOST_TO_INLINE


def _adapt(
    finite: Expr, accepted: Expr, growth: Expr, steps: Expr, safe: Expr
) -> tuple[Expr, Expr]:
    """The next step's size, and the Status if the lane cannot go on. `safe` passes no pulse."""
    last = row(at.STEP)
    size = (TARGET - CLOCK) * where(finite, growth, 0.2)
    cut_short = accepted & (row(at.STOP) <= TARGET)
    size = where(_STEERED, last, where(cut_short, maximum(size, last), size))
    if safe.op != "constant":
        # The end of a rejected step may be anywhere, and a mere look must not steer.
        safe = where(accepted, safe, maximum(safe, 0.2 * SIZE))
        size = where(row(at.MODE) <= Mode.PRIMING, minimum(safe, size), size)
    size = minimum(row(at.MAX_DT), size)

    stuck = ~_STEERED & (size <= _SMALLEST_STEP * CLOCK + 1e-290)
    trouble = where(steps > row(at.MAX_STEPS), Status.STEP_BUDGET, 0)
    trouble = where(stuck, Status.STEP_UNDERFLOW, trouble)
    return size, where(~finite & (_STEERED | stuck), Status.NON_FINITE, trouble)
