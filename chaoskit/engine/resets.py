"""A lane's jump to a new state, and which side of each surface that leaves it on."""

import math

from chaoskit.engine import layout as at
from chaoskit.engine.layout import Kind, Lane, Mode, Plan, Trigger, Triggers
from chaoskit.engine.numba_support import helper
from chaoskit.engine.root_finding import crosses

_JUST_BEFORE = -(2.0**-120)  # a guard's value that arms it, in either precision
_JUST_ONTO = 1e-9  # of a guard's jump: a reset that goes no further past zero has landed on it
_MOST_IN_A_ROW = 1000


@helper
def clear_guard(lane: Lane, trigger: Trigger) -> None:
    """Forget all that a lane knew of a guard, for a new trajectory."""
    # A start exactly on a wall must not slip through it.
    lane[trigger.row + at.TOUCH] = _JUST_BEFORE if trigger.is_wall else 0.0
    lane[trigger.row + at.LAST_RESET] = -math.inf
    # A switch that is on the wrong side must fire even as its guard falls, as it does past a pole.
    lane[trigger.row + at.BLUR] = 0 if trigger.is_switch else math.inf
    lane[trigger.row + at.GUARD_NEAR] = lane[trigger.row + at.IN_A_ROW] = 0


@helper
def resolution_of(lane: Lane) -> float:
    """How closely a crossing is located."""
    return float(64 * lane[at.EPSILON] * lane[at.STEP_END])


@helper
def has_crossed(lane: Lane, trigger: Trigger) -> bool:
    """Whether the guard has passed zero since it was last served."""
    return bool(crosses(lane[trigger.row + at.GUARD_NEAR], lane[trigger.row + at.GUARD_AHEAD]))


@helper
def reset(lane: Lane, plan: Plan, triggers: Triggers, index: int) -> bool:
    """Jump to the new state. Returns whether this reset came too soon after its last to go on."""
    now = lane[at.TARGET]
    chatters = False
    if triggers[index].is_switch:
        chatters = _is_caught(lane, plan, triggers[index].row)
    elif triggers[index].kind == Kind.CROSSING:
        chatters = _bounces_no_more(lane, triggers, triggers[index].row)
        chatters &= triggers[index].bounces > 0
    for other in range(len(triggers)):
        if triggers[other].kind == Kind.CROSSING:
            row = triggers[other].row
            if other <= index or not has_crossed(lane, triggers[other]):
                lane[row + at.GUARD_NEAR] = lane[row + at.GUARD_AHEAD]
            elif lane[at.CLOCK] < now:
                lane[row + at.TOUCH] = -math.inf
    if now < lane[at.STEP_END]:  # a step that was cut short earns no longer successor
        lane[at.STEP] = min(lane[at.STEP], lane[at.STEP_END] - lane[at.CLOCK])
    for i in range(plan.states):
        lane[plan.here + i] = lane[plan.results + i]
    prime(lane, plan, now)
    return chatters


@helper
def _bounces_no_more(lane: Lane, triggers: Triggers, row: int) -> bool:
    """Whether the next bounce would be lost in the rounding of the clock, or of the guard."""
    now, past = lane[at.TARGET], lane[row + at.GUARD_AHEAD]
    flight, lane[row + at.LAST_RESET] = now - lane[row + at.LAST_RESET], now
    if flight <= 1024 * resolution_of(lane):
        return True
    if now == lane[at.CLOCK]:  # a reset carried it here, so it is not at the surface
        return False
    speed = abs(lane[row + at.GUARD_AHEAD + 1]) * lane[at.TICK]
    for other in triggers:  # all that watch this same surface, from either side
        if other.kind == Kind.CROSSING and abs(lane[other.row + at.GUARD_AHEAD]) == past:
            lane[other.row + at.TOUCH] = 16 * (past + speed * resolution_of(lane)) - _JUST_BEFORE
            lane[other.row + at.BLUR] = lane[other.row + at.TOUCH] + 1024 * lane[at.ROUNDING]
    return bool(speed * flight <= 4096 * lane[at.ROUNDING])


@helper
def _is_caught(lane: Lane, plan: Plan, row: int) -> bool:
    """Whether a switch keeps firing with no time between. A few times, it may just be grazed."""
    now = lane[at.TARGET]
    flight, lane[row + at.LAST_RESET] = now - lane[row + at.LAST_RESET], now
    is_at_once = flight <= 256 * lane[at.INSTANT] * now or (plan.fixed and flight < 0.01)
    lane[row + at.IN_A_ROW] = lane[row + at.IN_A_ROW] + 1 if is_at_once else 0
    return bool(lane[row + at.IN_A_ROW] > _MOST_IN_A_ROW)


@helper
def prime(lane: Lane, plan: Plan, now: float) -> None:
    """Have the next step be of length zero, to get the slopes at a new state."""
    lane[at.MODE], lane[at.CLOCK], lane[at.TARGET] = Mode.PRIMING.value, now, now
    lane[at.PRIMED] = now
    for i in range(-plan.slopes, 0):
        lane[plan.here + i] = 0  # the old slope may be infinite, and 0 * inf is NaN


@helper
def arm(lane: Lane, triggers: Triggers) -> None:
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
            leaving = -16 * lane[ahead + 1] * lane[at.TICK] * resolution_of(lane)
            is_past = before < -max(touch, 0) and after > max(
                _JUST_ONTO * (after - before), leaving
            )
        lane[near], lane[near + 1] = _JUST_BEFORE if is_past else lane[ahead], lane[ahead + 1]


@helper
def let_leave(lane: Lane, triggers: Triggers) -> None:
    """A guard that has bounced is not crossing again while it is still on its way out."""
    for trigger in triggers:
        if trigger.kind == Kind.CROSSING:
            near, ahead = trigger.row + at.GUARD_NEAR, trigger.row + at.GUARD_AHEAD
            is_leaving = lane[near] == _JUST_BEFORE and lane[near + 1] < 0 and lane[ahead + 1] < 0
            if is_leaving and lane[ahead] <= lane[trigger.row + at.BLUR]:
                lane[ahead] = min(lane[ahead], _JUST_BEFORE)
