"""What one thread does, in the driver's own code. Run as a program, this prints its LLVM assembly.

That takes a process of its own, since numba must be told from the start to assume no CPU.
"""

import sys
from typing import Any

import numba
import numpy as np
from numba import carray
from numba.extending import intrinsic

from chaoskit.engine import layout as at
from chaoskit.engine.driver import attend, begin
from chaoskit.engine.gpu.layout import FETCH, FINISHED, RECORDED, STARTED, STASH, WAITING
from chaoskit.engine.numba_support import OPTIONS, call_by_name, call_kernel, helper


def _add_to_counter(_: Any, counters: Any, index: Any, amount: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", builder.gep(args[0], [args[1]]), args[2], "monotonic")

    return numba.int64(counters, numba.int64, numba.int64), generate


def _move(_: Any, which: Any, lane: Any, home: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return call_by_name(builder, "move", args)

    return numba.int64(numba.int64, numba.int64, numba.int64), generate


def _any_in_warp(_: Any, vote: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return call_by_name(builder, "any_in_warp", args)

    return numba.int64(numba.int64), generate


add_to_counter: Any = intrinsic(_add_to_counter)  # returns what it held
move: Any = intrinsic(_move)
any_in_warp: Any = intrinsic(_any_in_warp)


def work(
    lane_at: Any,
    home: int,
    height: int,
    plan_at: Any,
    triggers_at: Any,
    trigger_count: int,
    rows_at: Any,
    row_count: int,
    inputs_at: Any,
    finals_at: Any,
    final_width: int,
    own_at: Any,
    records_at: Any,
    record_width: int,
    counters: Any,
    members: int,
    room: int,
    rounds: int,
) -> None:
    """As `drive`, but members and places for records come from counters that all threads share.

    The row past the lane's `height` says whether it is in use. A thread pauses once its records
    have gone past `room`.
    """
    lane = carray(lane_at, height + 1)
    plan = carray(plan_at, 1)[0]
    triggers, rows = carray(triggers_at, trigger_count), carray(rows_at, row_count)
    inputs = carray(inputs_at, (row_count, members))
    finals = carray(finals_at, (final_width, members))
    own = carray(own_at, (trigger_count, record_width))
    is_live = lane[height] > 0
    has_more = True
    has_room = True
    for _ in range(rounds):
        if has_more and not is_live:
            member = add_to_counter(counters, STARTED, 1)
            is_live = has_more = member < members
            if is_live:
                move(FETCH, plan.block, home)
                begin(lane, plan, triggers, inputs, rows, member)
                move(STASH, plan.block, home)
        # The vote also brings a warp's threads together again, for the step.
        if not any_in_warp(np.int64(is_live and has_room)):
            break
        if is_live and has_room and _step(lane, plan):
            plan.acted = -1
            plan.records = 0
            move(FETCH, plan.block, home)
            if attend(lane, plan, triggers, finals, own):
                add_to_counter(counters, FINISHED, 1)
                is_live = False
            move(STASH, plan.block, home)
            if plan.records:
                first = add_to_counter(counters, RECORDED, plan.records)
                has_room = first + plan.records < room
                for i in range(plan.records * record_width):
                    records_at[first * record_width + i] = own_at[i]
            if plan.patience and plan.stiff_step < 0 and lane[at.IS_STIFF]:
                add_to_counter(counters, WAITING, 1)
                has_room = False
    lane[height] = is_live


@helper
def _step(lane: at.Lane, plan: at.Plan) -> int:
    if plan.stiff_step > 0 and lane[at.IS_STIFF]:
        return call_kernel(plan.stiff_step, plan.block)
    return call_kernel(plan.step, plan.block)


def assembly(precision: str) -> str:
    lane, plan, triggers, whole, table = (
        numba.types.CPointer(numba.from_dtype(np.dtype(each)))
        for each in (precision, at.PLAN, at.TRIGGER, np.int64, np.float64)
    )
    n = numba.int64
    tables = plan, triggers, n, whole, n, table, table, n, table, table, n, whole
    arguments = lane, n, n, *tables, n, n, n
    options = OPTIONS | {"_nrt": True, "no_cpython_wrapper": True}
    compiled = numba.njit(numba.void(*arguments), **options)(work).overloads[arguments]
    return str(compiled.library.get_llvm_str()).replace(compiled.fndesc.mangled_name, "work")


if __name__ == "__main__":
    sys.stdout.write(assembly(sys.argv[1]))
