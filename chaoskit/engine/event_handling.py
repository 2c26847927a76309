"""What the driver does for one lane that the step has flagged.

`lane` is its column of the block. It holds the state at the step's start (`here`), and the latest
attempt (`ahead`). To see any time inside the step, the lane is sent there from `here` by the next
call of the step, while the other lanes go on as usual. So events are as accurate as the method.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from chaoskit.engine import layout as at
from chaoskit.engine.layout import Kind, Mode
from chaoskit.engine.numba_support import call_kernel, helper
from chaoskit.engine.root_finding import (
    crosses,
    crossing_fraction,
    may_hide_crossing,
    turning_fraction,
)
from chaoskit.status import Status

# To numba these are arrays and numpy records, whose fields read as attributes.
Lane: TypeAlias = Any
Plan: TypeAlias = Any
Trigger: TypeAlias = Any
Triggers: TypeAlias = Any
Records: TypeAlias = Any

_SAME_TIME = 2e-12  # relative; wide enough for whatever the caller took for a whole number of steps
_JUST_BEFORE = -(2.0**-120)  # a guard's value that arms it, in either precision
_PROBES_BEFORE_BISECTING = 8
_LOOKS_FOR_A_GRAZE = 200
_MOST_LOOKS = 10_000  # a fixed step with so many crossings has blown up, and the next has far more
_JUST_ONTO = 1e-9  # of a guard's jump: a reset that goes no further past zero has landed on it
_MOST_HASTE = 1000


@helper
def start(lane: Lane, plan: Plan, triggers: Triggers) -> None:
    """Make ready a lane whose state and constants have been filled in."""
    lane[at.STEPS], lane[at.STEP], lane[at.LAST_EVENT] = 0, plan.first_step, -1
    for trigger in triggers:
        lane[plan.counts + trigger.event] = 0
        if trigger.kind == Kind.CROSSING:
            # A start exactly on a wall must not slip through it.
            lane[trigger.row + at.TOUCH] = _JUST_BEFORE if trigger.is_wall else 0.0
            lane[trigger.row + at.LAST_RESET] = -math.inf
            lane[trigger.row + at.GUARD_NEAR] = lane[trigger.row + at.HASTE] = 0
        elif trigger.kind == Kind.SCHEDULE:
            lane[trigger.row + at.TURN] = 0
    _schedule(lane, plan, triggers)
    _prime(lane, plan, plan.begin)


@helper
def serve(lane: Lane, plan: Plan, triggers: Triggers, records: Records) -> Status:
    """Act on the lane's latest attempt, and set its next."""
    now = lane[at.TARGET]
    if lane[at.MODE] == Mode.SAMPLING.value and now < lane[at.RESUME]:
        status = _fire_events(lane, plan, triggers, records, True)
        lane[at.TARGET] = min(lane[at.DUE], lane[at.RESUME])
        return status

    if lane[at.MODE] == Mode.PRIMING.value:
        _arm(lane, triggers)
    else:
        _let_leave(lane, triggers)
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
    """Tries a failed sample again just after, since a round time may be that of a 0/0."""
    if lane[at.MODE] != Mode.SAMPLING.value or not lane[at.TARGET] == lane[at.DUE] < lane[at.RESUME]:
        return False
    lane[at.TARGET] = min(lane[at.DUE] + 16 * _resolution(lane), lane[at.RESUME])
    return True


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
    near, resolution = lane[at.NEAR], _resolution(lane)
    span, probe = end - near, end
    if span <= resolution:
        return end
    lane[at.PROBES] += 1
    # Slopes mislead where a coarse step is far from the true motion, or rounding dominates.
    bisect = lane[at.PROBES] > _PROBES_BEFORE_BISECTING and lane[at.PROBES] % 4 < 2
    for trigger in triggers:
        if trigger.kind != Kind.CROSSING:
            continue
        first, last = trigger.row + at.GUARD_NEAR, trigger.row + guards
        a, a_rate = lane[first], lane[first + 1] * span * lane[at.TICK]
        b, b_rate = lane[last], lane[last + 1] * span * lane[at.TICK]
        if crosses(a, b) and b * span > b_rate * resolution:
            fraction = 0.5 if bisect else crossing_fraction(a, a_rate, b, b_rate)
        elif trigger.is_switch and lane[at.LOOKS] > _LOOKS_FOR_A_GRAZE:
            continue  # after sticking, Euler's straight steps look like one on every scale
        elif may_hide_crossing(a, a_rate, b, b_rate):
            fraction = turning_fraction(a_rate, b_rate)
        else:
            continue
        # An event fires just past its surface, which disarms it until the guard comes back.
        probe = min(probe, near + fraction * span + resolution / 4, end - resolution / 4)
    return probe


@helper
def _resolution(lane: Lane) -> float:
    """How closely a crossing is located."""
    return float(64 * lane[at.EPSILON] * lane[at.STEP_END])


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
            if not _has_crossed(lane, trigger):
                continue
        elif not _ends_a_step(lane, triggers, trigger):
            continue

        if not _happens(lane, plan, trigger, records):
            continue
        last = lane[plan.counts + trigger.event] == trigger.limit
        if trigger.resets:
            chatters = _reset(lane, plan, triggers, index)
            return Status.EVENT if last else Status.CHATTER if chatters else Status.PENDING
        if last:
            _commit(lane, plan)
            return Status.EVENT
    return Status.PENDING


@helper
def _has_crossed(lane: Lane, trigger: Trigger) -> bool:
    return bool(crosses(lane[trigger.row + at.GUARD_NEAR], lane[trigger.row + at.GUARD_AHEAD]))


@helper
def _ends_a_step(lane: Lane, triggers: Triggers, trigger: Trigger) -> bool:
    if lane[at.CLOCK] < lane[at.TARGET]:
        return bool(lane[at.TARGET] == lane[at.STEP_END])
    if not trigger.resets or lane[at.LAST_EVENT] == -1 or lane[at.LAST_EVENT] == trigger.event:
        return False
    pending = False  # all that one reset sets off comes first
    for other in triggers:
        pending |= other.kind == Kind.CROSSING and _has_crossed(lane, other)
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
def _reset(lane: Lane, plan: Plan, triggers: Triggers, index: int) -> bool:
    """Jump to the new state. Returns whether this reset came too soon after its last to go on."""
    now, chatters = lane[at.TARGET], False
    if triggers[index].is_switch:
        chatters = _is_caught(lane, plan, triggers[index].row)
    elif triggers[index].kind == Kind.CROSSING:
        chatters = _bounces_no_more(lane, triggers, triggers[index].row)
    for other in range(len(triggers)):
        if triggers[other].kind == Kind.CROSSING:
            row = triggers[other].row
            if other <= index or not _has_crossed(lane, triggers[other]):
                lane[row + at.GUARD_NEAR] = lane[row + at.GUARD_AHEAD]
            elif lane[at.CLOCK] < now:
                lane[row + at.TOUCH] = -math.inf
    if now < lane[at.STEP_END]:  # a step that was cut short earns no longer successor
        lane[at.STEP] = min(lane[at.STEP], lane[at.STEP_END] - lane[at.CLOCK])
    for i in range(plan.states):
        lane[plan.here + i] = lane[plan.results + i]
    _prime(lane, plan, now)
    return chatters


@helper
def _bounces_no_more(lane: Lane, triggers: Triggers, row: int) -> bool:
    """Whether the next bounce would be lost in the rounding of the clock, or of the guard."""
    now, past = lane[at.TARGET], lane[row + at.GUARD_AHEAD]
    flight, lane[row + at.LAST_RESET] = now - lane[row + at.LAST_RESET], now
    if flight <= 1024 * _resolution(lane):
        return True
    if now == lane[at.CLOCK]:  # a reset carried it here, so it is not at the surface
        return False
    speed = abs(lane[row + at.GUARD_AHEAD + 1]) * lane[at.TICK]
    for other in triggers:  # all that watch this same surface, from either side
        if other.kind == Kind.CROSSING and abs(lane[other.row + at.GUARD_AHEAD]) == past:
            lane[other.row + at.TOUCH] = 16 * (past + speed * _resolution(lane)) - _JUST_BEFORE
    return bool(speed * flight <= 4096 * lane[at.ROUNDING])


@helper
def _is_caught(lane: Lane, plan: Plan, row: int) -> bool:
    """Whether a switch keeps firing with no time between. A few times, it may just be grazed."""
    now = lane[at.TARGET]
    flight, lane[row + at.LAST_RESET] = now - lane[row + at.LAST_RESET], now
    is_hasty = flight <= 256 * lane[at.INSTANT] * now or (plan.fixed and flight < 0.01)
    lane[row + at.HASTE] = lane[row + at.HASTE] + 1 if is_hasty else 0
    return bool(lane[row + at.HASTE] > _MOST_HASTE)


@helper
def _prime(lane: Lane, plan: Plan, now: float) -> None:
    lane[at.MODE], lane[at.CLOCK], lane[at.TARGET] = Mode.PRIMING.value, now, now
    lane[at.PRIMED] = now
    for i in range(plan.states):
        lane[plan.here + plan.states + i] = 0  # the old slope may be infinite, and 0 * inf is NaN


@helper
def _arm(lane: Lane, triggers: Triggers) -> None:
    """Settle which side of each surface a new state is on, and which it has been carried past."""
    for trigger in triggers:
        if trigger.kind != Kind.CROSSING:
            continue
        near, ahead = trigger.row + at.GUARD_NEAR, trigger.row + at.GUARD_AHEAD
        before, after, touch = lane[near], lane[ahead], lane[trigger.row + at.TOUCH]
        is_past = False
        if touch < 0 <= after <= -touch:
            lane[ahead] = _JUST_BEFORE
        elif trigger.is_switch:
            is_past = after >= 0
        elif abs(after) < touch:  # where rounding would decide
            lane[ahead] = 0.0 if lane[ahead + 1] > 0 else _JUST_BEFORE
        elif trigger.resets or trigger.limit:
            is_past = before < -max(touch, 0) and after > _JUST_ONTO * (after - before)
        lane[near], lane[near + 1] = _JUST_BEFORE if is_past else lane[ahead], lane[ahead + 1]


@helper
def _let_leave(lane: Lane, triggers: Triggers) -> None:
    """A guard that has bounced is not crossing again while it is still on its way out."""
    for trigger in triggers:
        if trigger.kind == Kind.CROSSING:
            near, ahead = trigger.row + at.GUARD_NEAR, trigger.row + at.GUARD_AHEAD
            if lane[near] == _JUST_BEFORE and lane[near + 1] < 0 and lane[ahead + 1] < 0:
                lane[ahead] = min(lane[ahead], _JUST_BEFORE)


@helper
def _schedule(lane: Lane, plan: Plan, triggers: Triggers) -> None:
    lane[at.DUE] = lane[at.STOP] = plan.horizon
    for trigger in triggers:
        if trigger.kind == Kind.SCHEDULE:
            row = trigger.row
            time = np.float64(lane[row + at.FIRST] + lane[row + at.TURN] * lane[row + at.EVERY])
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
    for i in range(2 * plan.states):
        lane[plan.here + i] = lane[plan.ahead + i]


@helper
def _copy_guards(lane: Lane, triggers: Triggers, destination: int) -> None:
    for trigger in triggers:
        if trigger.kind == Kind.CROSSING:
            for i in range(2):
                lane[trigger.row + destination + i] = lane[trigger.row + at.GUARD_AHEAD + i]
