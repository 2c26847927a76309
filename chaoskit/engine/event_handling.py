"""What the driver does for one lane that the step has flagged.

`lane` is its column of the block. It holds the state at the step's start (`here`), and the latest
attempt (`ahead`). To see any time inside the step, the lane is sent there from `here` by the next
call of the step, while the other lanes go on as usual. So events are as accurate as the method.
"""

import math

import numpy as np

from chaoskit.engine import layout as at
from chaoskit.engine.layout import Kind, Lane, Mode, Plan, Records, Trigger, Triggers
from chaoskit.engine.numba_support import call_kernel, helper
from chaoskit.engine.resets import (
    arm,
    clear_guard,
    has_crossed,
    let_leave,
    prime,
    reset,
    resolution_of,
)
from chaoskit.engine.root_finding import (
    crosses,
    crossing_fraction,
    may_hide_crossing,
    passes_an_edge,
    turning_fraction,
)
from chaoskit.status import Status

_SAME_TIME = 2e-12  # relative; wide enough for whatever the caller took for a whole number of steps
_PROBES_BEFORE_BISECTING = 8
_LOOKS_FOR_A_GRAZE = 200
_STIFF_LOOKS_FOR_A_GRAZE = 50
_LOOKS_BESIDE = 3
_LOOKS_AT_NOISE = 20_000  # a guard that is nothing but rounding has crossings without end
_MOST_LOOKS = 10_000  # a fixed step with so many crossings has blown up, and the next has far more


@helper
def start(lane: Lane, plan: Plan, triggers: Triggers) -> None:
    """Make ready a lane whose state and constants have been filled in."""
    lane[at.STEPS], lane[at.STEP], lane[at.LAST_EVENT] = 0, plan.first_step, -1
    lane[at.IS_STIFF] = lane[at.DOUBT] = 0
    lane[at.PATIENCE] = plan.patience if lane[at.HANDS_OVER] else math.inf
    for trigger in triggers:
        lane[plan.counts + trigger.event] = 0
        if trigger.kind == Kind.CROSSING:
            clear_guard(lane, trigger)
        elif trigger.kind == Kind.SCHEDULE:
            missed = plan.begin * lane[at.TICK] * (1 - _SAME_TIME) - lane[trigger.row + at.FIRST]
            turns = np.floor(missed / lane[trigger.row + at.EVERY]) + 1
            lane[trigger.row + at.TURN] = turns if missed > 0 else 0
    _schedule(lane, plan, triggers)
    prime(lane, plan, plan.begin)


@helper
def serve(lane: Lane, plan: Plan, triggers: Triggers, records: Records) -> Status:
    """Act on the lane's latest attempt, and set its next."""
    now = lane[at.TARGET]
    if lane[at.MODE] == Mode.SAMPLING.value and now < lane[at.RESUME]:
        status = _fire_events(lane, plan, triggers, records, True)
        lane[at.TARGET] = min(lane[at.DUE], lane[at.RESUME])
        return status

    if lane[at.MODE] == Mode.PRIMING.value:
        arm(lane, triggers)
    else:
        let_leave(lane, triggers)
    if lane[at.MODE] <= Mode.PRIMING.value:
        lane[at.NEAR], lane[at.FAR], lane[at.STEP_END] = lane[at.CLOCK], now, now
        lane[at.PROBES] = lane[at.LOOKS] = 0
    lane[at.MODE] = Mode.SEARCHING.value
    lane[at.LOOKS] += 1
    if plan.fixed and lane[at.LOOKS] > _MOST_LOOKS:
        return Status.NON_FINITE

    probe = _next_probe(lane, triggers, at.GUARD_AHEAD, now)
    if probe < now:
        _copy_guards(lane, triggers, at.GUARD_FAR)
        lane[at.FAR], lane[at.TARGET] = now, probe
        return Status.PENDING

    # Nothing crosses before now. Samples come only after that is known, so they cannot sway it.
    if lane[at.DUE] < now:
        lane[at.MODE], lane[at.RESUME], lane[at.TARGET] = Mode.SAMPLING.value, now, lane[at.DUE]
        return Status.PENDING

    status = _fire_events(lane, plan, triggers, records, False)
    if status != Status.PENDING or lane[at.MODE] == Mode.PRIMING.value:
        return status
    return _go_on(lane, plan, triggers)


@helper
def looks_beside(lane: Lane) -> bool:
    """Tries a failed look again just after, since a stage may have landed on a pole or a 0/0.

    That is likely at a sample's round time, and at a switch.
    """
    is_sampling = lane[at.MODE] == Mode.SAMPLING.value
    if not is_sampling and lane[at.MODE] != Mode.SEARCHING.value:
        return False
    failed = lane[at.TARGET]
    first = lane[at.DUE] if is_sampling else lane[at.NEAR]
    last = lane[at.RESUME] if is_sampling else lane[at.FAR]
    lane[at.LOOKS] += 1
    if is_sampling:
        lane[at.TARGET] = failed + min(16 * resolution_of(lane), (last - failed) / 2)
        is_close = failed - first < _LOOKS_BESIDE * 16 * resolution_of(lane)
    else:
        lane[at.TARGET] = failed + min(resolution_of(lane) / 16, (last - failed) / 2)
        is_close = lane[at.LOOKS] < _LOOKS_FOR_A_GRAZE
    return bool(is_close and failed < lane[at.TARGET] < last)  # as rounded to the block's precision


@helper
def _go_on(lane: Lane, plan: Plan, triggers: Triggers) -> Status:
    """With all served up to the attempt's end, search the rest of the step, or take it."""
    now = lane[at.NEAR] = lane[at.TARGET]
    _copy_guards(lane, triggers, at.GUARD_NEAR)
    if now < lane[at.FAR]:
        lane[at.TARGET] = _next_probe(lane, triggers, at.GUARD_FAR, lane[at.FAR])
        return Status.PENDING
    if now < lane[at.STEP_END]:
        lane[at.TARGET], lane[at.PROBES] = lane[at.STEP_END], 0
        return Status.PENDING

    _commit(lane, plan)
    for trigger in triggers:
        if trigger.kind == Kind.CROSSING:
            lane[trigger.row + at.TOUCH] = 0
    end = math.floor(now) + 1.0 if plan.fixed else now + lane[at.STEP]
    lane[at.MODE], lane[at.TARGET] = Mode.FREE.value, min(end, lane[at.STOP])
    return Status.HORIZON if now >= plan.horizon else Status.PENDING


@helper
def _next_probe(lane: Lane, triggers: Triggers, guards: int, end: float) -> float:
    """The earliest time that needs a look between NEAR and `end`, or `end` if none does."""
    near = lane[at.NEAR]
    finest = resolution_of(lane)
    span = end - near
    probe = end
    if span <= finest:
        return end
    lane[at.PROBES] += 1
    # Slopes mislead where a coarse step is far from the true motion, or rounding dominates.
    bisect = lane[at.PROBES] > _PROBES_BEFORE_BISECTING and lane[at.PROBES] % 4 < 2
    is_stiff = lane[at.IS_STIFF] + lane[at.IS_IMPLICIT] > 0
    slack = 0.0 if is_stiff else lane[at.SLACK] * (lane[at.STEP_END] - lane[at.CLOCK])
    for trigger in triggers:
        if trigger.kind != Kind.CROSSING:
            continue
        if lane[at.LOOKS] > _LOOKS_AT_NOISE and not (trigger.resets or trigger.limit):
            continue
        resolution = max(finest, slack) if trigger.is_rough else finest
        if span <= resolution:
            continue
        first = trigger.row + at.GUARD_NEAR
        last = trigger.row + guards
        a = lane[first]
        a_rate = lane[first + 1] * span * lane[at.TICK]
        b = lane[last]
        b_rate = lane[last + 1] * span * lane[at.TICK]
        if crosses(a, b) and b * span > b_rate * resolution:
            fraction = 0.5 if bisect else crossing_fraction(a, a_rate, b, b_rate)
        elif passes_an_edge(a, b):
            fraction = 0.5
        elif trigger.is_switch and lane[at.LOOKS] > _LOOKS_FOR_A_GRAZE:
            continue  # after sticking, Euler's straight steps look like one on every scale
        elif is_stiff and lane[at.LOOKS] > _STIFF_LOOKS_FOR_A_GRAZE:
            continue  # a fast state magnifies its error in its rate, which then suggests a turn
        elif a == b and a_rate * b_rate > 0 and lane[at.LOOKS] > 1:
            continue  # the span is too short for the guard's digits
        elif may_hide_crossing(a, a_rate, b, b_rate):
            fraction = turning_fraction(a_rate, b_rate)
        else:
            continue
        # An event fires just past its surface, which disarms it until the guard comes back.
        probe = min(probe, near + fraction * span + resolution / 4, end - resolution / 4)
    return probe


@helper
def _fire_events(
    lane: Lane, plan: Plan, triggers: Triggers, records: Records, schedules_only: bool
) -> Status:
    """Serve the events at the attempt's end, until one resets the state or ends the trajectory."""
    now = lane[at.TARGET]
    for index in range(len(triggers)):
        trigger = triggers[index]
        if trigger.kind == Kind.SCHEDULE:
            if lane[trigger.row + at.NEXT] > now:
                continue
            lane[trigger.row + at.TURN] += 1
            _schedule(lane, plan, triggers)
        elif schedules_only:
            continue
        elif trigger.kind == Kind.CROSSING:
            if not has_crossed(lane, trigger):
                continue
        elif not _ends_a_step(lane, triggers, trigger):
            continue

        if not _happens(lane, plan, trigger, records):
            continue
        last = lane[plan.counts + trigger.event] == trigger.limit
        if trigger.resets:
            chatters = reset(lane, plan, triggers, index)
            return Status.EVENT if last else Status.CHATTER if chatters else Status.PENDING
        if last:
            _commit(lane, plan)
            return Status.EVENT
    return Status.PENDING


@helper
def _ends_a_step(lane: Lane, triggers: Triggers, trigger: Trigger) -> bool:
    if lane[at.CLOCK] < lane[at.TARGET]:
        return bool(lane[at.TARGET] == lane[at.STEP_END])
    if not trigger.resets or lane[at.LAST_EVENT] == -1 or lane[at.LAST_EVENT] == trigger.event:
        return False
    pending = False  # all that one reset sets off comes first
    for other in triggers:
        pending |= other.kind == Kind.CROSSING and has_crossed(lane, other)
    return not pending


@helper
def _happens(lane: Lane, plan: Plan, trigger: Trigger, records: Records) -> bool:
    """Whether a triggered event is enabled. If so, count it and record it."""
    if trigger.action:
        if plan.acted != trigger.event:  # one call serves every lane
            call_kernel(trigger.action, plan.block)
            plan.acted = trigger.event
        if not lane[at.ENABLED]:
            return False
    if trigger.recorded:
        record = records[plan.records]
        plan.records += 1
        record[at.RECORD_MEMBER], record[at.RECORD_EVENT] = lane[at.MEMBER], trigger.event
        record[at.RECORD_COUNT] = lane[plan.counts + trigger.event]
        record[at.RECORD_CLOCK] = lane[at.TARGET]
        for i in range(trigger.recorded):
            record[at.RECORD_VALUES + i] = lane[plan.results + plan.states + i]
    lane[plan.counts + trigger.event] += 1
    lane[at.LAST_EVENT] = trigger.event
    return True


@helper
def _schedule(lane: Lane, plan: Plan, triggers: Triggers) -> None:
    lane[at.DUE] = lane[at.STOP] = plan.horizon
    for trigger in triggers:
        if trigger.kind == Kind.SCHEDULE:
            row = trigger.row
            turn = lane[row + at.TURN]  # in float32, "only once" is an interval of inf
            time = np.float64(
                lane[row + at.FIRST] + turn * (lane[row + at.EVERY] if turn else turn)
            )
            time /= lane[at.TICK]
            whole = np.rint(time) if plan.fixed else time
            for landmark in (whole, plan.horizon):
                if abs(time - landmark) <= max(_SAME_TIME, 4 * lane[at.EPSILON]) * landmark:
                    time = landmark
            lane[row + at.NEXT], lane[at.DUE] = time, min(lane[at.DUE], time)
            if trigger.resets:
                lane[at.STOP] = min(lane[at.STOP], time)


@helper
def _commit(lane: Lane, plan: Plan) -> None:
    lane[at.CLOCK] = lane[at.TARGET]
    for i in range(-plan.slopes, plan.stepped):
        lane[plan.here + i] = lane[plan.ahead + i]


@helper
def _copy_guards(lane: Lane, triggers: Triggers, destination: int) -> None:
    for trigger in triggers:
        if trigger.kind == Kind.CROSSING:
            for i in range(2):
                lane[trigger.row + destination + i] = lane[trigger.row + at.GUARD_AHEAD + i]
