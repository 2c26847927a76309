"""What the traced step and the driver agree on: the rows of a block, and two small tables.

A block has one column for each lane, and a column is all that there is to know of a trajectory.
Times in it are in ticks: steps for a fixed-step method, so that time is count * dt, else seconds.
"""

from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np

# To numba these are arrays and numpy records, whose fields read as attributes.
Lane: TypeAlias = Any
Plan: TypeAlias = Any
Trigger: TypeAlias = Any
Triggers: TypeAlias = Any
Records: TypeAlias = Any


class Mode(IntEnum):
    """Who steers a lane. In any mode but FREE the step only tries, and commits nothing."""

    FREE = 0
    PRIMING = 1  # a step of length zero, to get the slopes at a new state
    SEARCHING = 2  # steps that end inside an accepted one, to find a crossing
    SAMPLING = 3  # the same, to visit scheduled times


class Kind(IntEnum):
    """What sets a trigger off."""

    CROSSING = 0
    SCHEDULE = 1
    STEP_END = 2


# The rows that every block starts with.
(
    TICK,  # seconds in a tick
    EPSILON,  # of the clock, as far as locating events goes
    STATE_EPSILON,
    TOLERANCE,
    SLACK,  # the share of a step by which a rough crossing may be late
    MAX_STEPS,
    MAX_DT,
    HANDS_OVER,  # whether a stiff partner may take over
    IS_IMPLICIT,  # whether the method is the stiff one throughout
    INSTANT,  # a share of the time so far that is too short to matter
    MODE,
    CLOCK,  # where the step starts
    TARGET,  # where the next attempt ends
    STEP,  # the size that the method would like next
    STOP,  # no step passes this: the horizon, or a scheduled reset
    DUE,  # the next scheduled time of any kind
    STEPS,  # attempts so far, not counting those that the driver steered
    TROUBLE,  # a Status
    MEMBER,
    STEP_END,  # of the accepted step that the driver is looking into
    NEAR,  # every crossing up to here has been served
    FAR,  # the earliest time known to lie past a possible crossing
    PROBES,  # made since the last crossing
    LOOKS,  # into this step
    RESUME,  # where to return to after sampling
    ENABLED,  # an action's verdict
    ROUNDING,  # and how inexact its guard is
    LAST_EVENT,
    PRIMED,  # when the trajectory began, or was last reset
    IS_STIFF,  # whether the stiff partner has taken over
    DOUBT,  # the steps that did not suit the method, less those that did
    PATIENCE,  # the doubt past which an explicit method hands over
    FIXED_ROWS,
) = range(33)

STIFF_PATIENCE = 8  # and past which the stiff one hands back

# Each trigger's own rows, counted from its `row`. For a crossing, the guard and then its rate:
GUARD_NEAR, GUARD_AHEAD, GUARD_FAR = 0, 2, 4
# Across a reset: how near counts as on the surface, or if negative, how far past it is unserved.
TOUCH = 6
LAST_RESET = 7
IN_A_ROW = 8  # how many of a switch's firings in a row have come at once
BLUR = 9  # how far past the surface it can seem to be, as it leaves after a bounce
# For a schedule:
FIRST, EVERY, TURN, NEXT = range(4)
TRIGGER_ROWS = {Kind.CROSSING: 10, Kind.SCHEDULE: 4, Kind.STEP_END: 0}

TRIGGER = np.dtype(
    [
        ("kind", np.int64),
        ("row", np.int64),
        ("event", np.int64),
        ("action", np.int64),  # the address of the event's kernel, or 0 if it needs none
        ("recorded", np.int64),  # how many values
        ("resets", np.int64),
        ("is_wall", np.int64),  # it resets, and is crossed in one direction only
        ("is_switch", np.int64),
        ("is_rough", np.int64),
        ("bounces", np.int64),
        ("limit", np.int64),  # 0 for none
    ]
)

PLAN = np.dtype(
    [
        ("step", np.int64),  # the address of the step's kernel
        ("stiff_step", np.int64),  # that of its partner's, or -1 until that is compiled
        ("leap", np.int64),  # that of the leap's, or 0
        ("block", np.int64),  # and of the block in use
        ("states", np.int64),  # the rows that a state takes up
        ("stepped", np.int64),  # how many of those a step can change
        ("slopes", np.int64),  # the rows of its slopes, which come just before it
        ("here", np.int64),  # first row of the state at CLOCK
        ("ahead", np.int64),  # the same at TARGET
        ("counts", np.int64),  # first row of how often each event has happened
        ("results", np.int64),  # first row of an action's new state, and then what it records
        ("fixed", np.bool_),
        ("begin", np.float64),
        ("horizon", np.float64),
        ("first_step", np.float64),
        ("patience", np.float64),  # at the start; 0 if the method has no partner
        ("spares_partner", np.bool_),  # it takes over only if the run could not end without it
        # The driver's own progress:
        ("live", np.uint64),  # a bit for each lane in use
        ("stiff", np.uint64),  # and for each of those that the partner has taken over
        ("started", np.int64),
        ("finished", np.int64),
        ("records", np.int64),
        ("acted", np.int64),  # the event whose results are in the block, or -1
    ],
    align=True,
)

# What comes first in the driver's two outputs.
FINAL_STATUS, FINAL_CLOCK, FINAL_STEPS, FINAL_EVENT, FINAL_DOUBT, FINAL_STATE = range(6)
RECORD_MEMBER, RECORD_EVENT, RECORD_COUNT, RECORD_CLOCK, RECORD_VALUES = range(5)
