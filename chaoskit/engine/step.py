"""Traces the step: one attempt, committed at once unless the lane is flagged for the driver."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from chaoskit.engine import layout as at
from chaoskit.engine.layout import Mode
from chaoskit.engine.methods.method import Attempt, Method, Step
from chaoskit.engine.program import CLOCK, SIZE, TARGET, TICK, Program, Writes, row, rows
from chaoskit.engine.root_finding import crosses, may_hide_crossing, passes_an_edge
from chaoskit.engine.stages import Stages
from chaoskit.engine.step_control import INSTANT, AllowedErrors, foreseen, pace
from chaoskit.status import Status
from chaoskit.trace.expr import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Expr,
    any_of,
    apply,
    as_expr,
    maximum,
    minimum,
    symbol,
    total,
    where,
)
from chaoskit.trace.graph import marked, substitute, walk
from chaoskit.trace.smoothness import PARTIAL_FUNCTIONS

_BEGINS, _ENDS = CLOCK * TICK, TARGET * TICK
_STEERED = row(at.MODE) > 0

# A step this small, relative to the time, hardly moves the clock.
_SMALLEST_STEP = 16 * row(at.EPSILON)


class End(NamedTuple):
    """Every state and slope at the end of an attempt."""

    state: list[Expr]
    slope: list[Expr]
    is_finite: Expr


def trace_step(program: Program, method: Method, is_partner: bool = False) -> tuple[Writes, Expr]:
    """What the step writes, and its flag. A partner is traced later, and takes no new rows."""
    attempt, end, writes = trace_attempt(program, method)
    finite = end.is_finite
    writes |= program.attempted(end.state, end.slope)
    on_commit = {at.CLOCK: TARGET, **program.committed(end.state, end.slope)}
    noteworthy, guards_ahead, guards_near = watch(program, end.state)
    noteworthy |= row(at.DUE) <= TARGET
    writes |= guards_ahead
    on_commit |= guards_near

    accepted = attempt.accepted & attempt.settled & finite
    steps = where(_STEERED, row(at.STEPS), row(at.STEPS) + 1)
    if method.adaptive:
        longest = as_expr(math.inf)
        if (quickest := pace(program, end.state, end.slope)) is not ZERO:
            longest = maximum(1 / quickest, INSTANT)
            accepted &= ~(longest < SIZE)
        growth, kept = foreseen(program, attempt.growth, accepted & ~_STEERED, method.foresight)
        writes |= kept
        if is_partner or method.stiff_partner:
            is_time, doubts = _doubt(attempt, accepted & ~_STEERED, is_partner)
            noteworthy |= is_time
            writes |= doubts
        size, trouble = _adapt(finite, accepted, growth, steps, 0.5 * longest)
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


def _doubt(attempt: Attempt, counts: Expr, is_partner: bool) -> tuple[Expr, Writes]:
    """Whether the lane may be due for the other method, and what the driver decides that by.

    The flag reads the doubt before this step, so that it need not wait for the verdict on it.
    """
    before = row(at.DOUBT)
    change = where(attempt.is_unsuited, 1, where(before > 0, -1, 0))
    writes = {at.DOUBT: where(counts, before + change, before)}
    if not is_partner:
        return before >= row(at.PATIENCE), writes
    writes[at.PATIENCE] = where(counts & attempt.is_needed, at.STIFF_PATIENCE, row(at.PATIENCE))
    return before >= at.STIFF_PATIENCE, writes


def watch(program: Program, state: Sequence[Expr]) -> tuple[Expr, Writes, Writes]:
    """Whether the step may hold an unscheduled event; the guards for its end, and for a commit."""
    noteworthy = FALSE
    # All at once, since guards may share a large graph.
    everything = [expr for trigger in program.triggers for expr in trigger.watched]
    at_end = iter(program.evaluate(everything, _ENDS, state))
    with_edges = marked(everything, lambda part: part.op in PARTIAL_FUNCTIONS)
    guards_ahead: Writes = {}
    guards_near: Writes = {}
    may_cross = {}
    may_reach = {}
    for trigger in program.triggers:
        watched = [next(at_end) for _ in trigger.watched]
        if not trigger.is_crossing:
            noteworthy |= any_of(watched)
            continue
        near = trigger.row + at.GUARD_NEAR
        a, a_rate = rows([near, near + 1])
        b, b_rate = watched
        may_cross[trigger] = crosses(a, b) | may_hide_crossing(a, a_rate * SIZE, b, b_rate * SIZE)
        if trigger.watched[0] in with_edges:
            may_cross[trigger] |= passes_an_edge(a, b)
        may_reach[trigger.watched[0] >= 0] = may_cross[trigger] | ~(a < 0)
        guards_ahead |= enumerate(watched, trigger.row + at.GUARD_AHEAD)
        guards_near |= enumerate(watched, near)
    for trigger, is_near in may_cross.items():
        noteworthy |= is_near & _may_hold(trigger.requires, may_reach)
    return noteworthy, guards_ahead, guards_near


def _may_hold(requirement: Expr, may_reach: Mapping[Expr, Expr]) -> Expr:
    """Anywhere in the step. Of what is no guard's side, nothing is known."""
    verdicts: dict[Expr, Expr] = {}
    for expr in walk([requirement]):
        if expr.op in ("and", "or"):
            verdicts[expr] = apply(expr.op, *(verdicts[operand] for operand in expr.args))
        else:
            verdicts[expr] = may_reach.get(expr, TRUE)
    return verdicts[requirement]


def trace_attempt(program: Program, method: Method) -> tuple[Attempt, End, Writes]:
    """The attempt, where it ends, and its memory."""
    system = program.system
    moving = [name for name in system.states if name not in system.tallies]
    here = dict(zip(system.states, rows(program.here), strict=True))
    slopes = dict(zip(system.states, rows(program.slopes), strict=False))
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
    start = mapped(into, _BEGINS, here)
    named_rates = dict(zip(moving, rates, strict=True))
    allowed_errors = AllowedErrors(program, here, slopes, named_rates if method.adaptive else {})
    stages = Stages(program, method, named_rates)

    memory = program.allocate_numbers(method.memory_size(len(moving)))
    state, slope = stages.begin([start[s] for s in moving], [slopes[s] for s in moving])
    attempt = method.attempt(
        Step(
            field=stages.field,
            time=_BEGINS,
            size=SIZE,
            state=state,
            slope=slope,
            allowed_errors=allowed_errors,
            memory=rows(memory),
            epsilon=row(at.STATE_EPSILON),
            velocities=stages.velocities,
            jacobian=stages.jacobian_at(_BEGINS, state) if method.needs_jacobian else (),
        )
    )
    state, slope, kept = stages.end(state, attempt.state)
    end_slopes = dict(zip(moving, slope, strict=True))
    end = mapped(back, _ENDS, here | dict(zip(moving, state, strict=True)))
    # Going to canonical coordinates and back rounds, and a step of length zero must not.
    end |= {name: where(SIZE > 0, end[name], here[name]) for name in back}
    end = mapped(system.tallies, _ENDS, end)
    upcoming = () if system.is_discrete else end_slopes.values()  # a map's next may never be used
    finite = abs(total([*state, *upcoming])) < math.inf
    remembered = dict(zip(memory, attempt.memory, strict=True))
    whole = End(list(end.values()), [end_slopes.get(name, ZERO) for name in end], finite)
    return attempt, whole, remembered | kept | allowed_errors.writes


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
