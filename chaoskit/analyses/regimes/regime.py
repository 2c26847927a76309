"""What a motion can settle to."""

from enum import IntEnum


class Regime(IntEnum):
    """The codes are part of the store's format."""

    NONE = 0  # it has not settled, or has escaped or failed
    FIXED_POINT = 1
    PERIODIC = 2
    QUASIPERIODIC = 3
    CHAOTIC = 4
