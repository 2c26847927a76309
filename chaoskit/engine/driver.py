"""The one time loop. It calls the step, serves flagged lanes and refills finished ones.

It knows no model and no method, so it is compiled once for all of them. Its whole state is in
the arrays that it is given, so it can return at any round and be called again.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine import layout as at
from chaoskit.engine.event_handling import looks_beside, serve, start
from chaoskit.engine.layout import Lane, Plan, Triggers
from chaoskit.engine.numba_support import EntryPoint, call_kernel, count_bits, helper, lowest_bit
from chaoskit.status import Status

Table = NDArray[np.float64]

_ROUNDS_WITHOUT_LEAPS = 8
_AFFORDABLE_STEPS = 2e6


@EntryPoint
def drive(
    plans: NDArray[Any],
    triggers: Triggers,
    blocks: Table,
    inputs: Table,
    input_rows: NDArray[np.int64],
    finals: Table,
    records: Table,
    rounds: int,
) -> None:
    """Step every lane up to `rounds` times. Returns early when done, or when `records` is full.

    `inputs[i, member]` is copied to row `input_rows[i]` when that member gets a lane. A lane is
    in the first of the two `blocks`, or while it is stiff in the second. The fuller one is stepped.
    """
    plan = plans[0]
    width = blocks.shape[2]
    for index in range(width):
        if not plan.live & _bit(index):
            _refill(blocks[0, :, index], _bit(index), plan, triggers, inputs, input_rows)

    next_leap = 0
    for turn in range(rounds):
        if not plan.live or plan.records + width * len(triggers) > len(records):
            return
        side = int(2 * count_bits(plan.stiff) > count_bits(plan.live))
        if side and plan.stiff_step < 0:
            return
        plan.block = blocks.ctypes.data + side * blocks.strides[0]
        if plan.leap and turn >= next_leap:
            leapt = call_kernel(plan.leap, plan.block) & plan.live
            if 4 * count_bits(leapt) < count_bits(plan.live):  # events come too thickly
                next_leap = turn + _ROUNDS_WITHOUT_LEAPS
        flagged = call_kernel(plan.stiff_step if side else plan.step, plan.block)
        flagged &= plan.stiff if side else plan.live ^ plan.stiff
        plan.acted = -1
        while flagged:
            index = lowest_bit(flagged)
            bit = _bit(index)
            flagged ^= bit
            lane = blocks[side, :, index]
            if attend(lane, plan, triggers, finals, records):
                plan.finished += 1
                plan.live ^= bit
                plan.stiff &= plan.live
                _refill(blocks[0, :, index], bit, plan, triggers, inputs, input_rows)
            elif lane[at.IS_STIFF] != side:
                plan.stiff ^= bit
                for i in range(len(lane)):
                    blocks[1 - side, i, index] = lane[i]


@helper
def _bit(index: int) -> Any:
    return np.uint64(1) << np.uint64(index)


@helper
def _refill(
    lane: Lane, bit: int, plan: Plan, triggers: Triggers, inputs: Table, rows: NDArray[np.int64]
) -> None:
    if plan.started < inputs.shape[1]:
        begin(lane, plan, triggers, inputs, rows, plan.started)
        plan.started += 1
        plan.live |= bit


@helper
def begin(
    lane: Lane, plan: Plan, triggers: Triggers, inputs: Table, rows: NDArray[np.int64], member: int
) -> None:
    """Load a member's start into a lane."""
    for i in range(len(rows)):
        lane[rows[i]] = inputs[i, member]
    lane[at.MEMBER] = member
    start(lane, plan, triggers)


@helper
def attend(lane: Lane, plan: Plan, triggers: Triggers, finals: Table, records: Table) -> bool:
    """Serve a flagged lane. Returns whether its trajectory has ended."""
    if lane[at.TROUBLE]:
        status = Status.PENDING.value if looks_beside(lane) else int(lane[at.TROUBLE])
    else:
        status = serve(lane, plan, triggers, records).value
    if status == Status.PENDING.value:
        if plan.patience and lane[at.MODE] <= at.Mode.PRIMING.value:
            _hand_over_if_due(lane, plan)
        return False
    final = finals[:, int(lane[at.MEMBER])]
    final[at.FINAL_STATUS], final[at.FINAL_CLOCK] = status, lane[at.CLOCK]
    final[at.FINAL_STEPS], final[at.FINAL_EVENT] = lane[at.STEPS], lane[at.LAST_EVENT]
    final[at.FINAL_DOUBT] = lane[at.DOUBT]
    for i in range(plan.states):
        final[at.FINAL_STATE + i] = lane[plan.here + i]
    for i in range(len(final) - at.FINAL_STATE - plan.states):
        final[at.FINAL_STATE + plan.states + i] = lane[plan.counts + i]
    return True


@helper
def _hand_over_if_due(lane: Lane, plan: Plan) -> None:
    """Between a method and its stiff partner. A try that proves needless makes the next wait."""
    is_stiff = lane[at.IS_STIFF] > 0
    if lane[at.DOUBT] <= (at.STIFF_PATIENCE if is_stiff else lane[at.PATIENCE]):
        return
    lane[at.DOUBT] = 0
    if is_stiff:
        lane[at.PATIENCE] *= 2
    elif plan.spares_partner:
        affordable = min(lane[at.MAX_STEPS], _AFFORDABLE_STEPS) / 2 - lane[at.STEPS]
        if plan.horizon - lane[at.CLOCK] < affordable * lane[at.STEP]:
            return
    lane[at.IS_STIFF] = not is_stiff
