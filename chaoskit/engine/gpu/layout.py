"""What the host and a launch agree on. Each thread has a row of `lanes` for its home."""

import numpy as np

THREADS_IN_A_BLOCK = 64

STARTED, FINISHED, RECORDED, WAITING, COUNTERS = range(5)
"""A thread is WAITING if its trajectory has turned stiff, and the kernel lacks the partner."""

FETCH, STASH = -1, -2
"""The kernels that move between a lane and its home what only the driver needs."""

ADDRESSES = "lanes", "inputs", "finals", "records", "counters"
COUNTS = "members", "room", "rounds"
TIMES = "begin", "horizon"
MOST_SHARED = 480  # rows: a kernel's argument holds up to 4 kB


def argument_type(shared: int, precision: str) -> np.dtype:
    """The kernel's one argument. The card reads it as constants, so it takes up no register."""
    fields = [(name, "i8") for name in (*ADDRESSES, *COUNTS)] + [(name, "f8") for name in TIMES]
    return np.dtype([*fields, ("shared", precision, (shared,))], align=True)
