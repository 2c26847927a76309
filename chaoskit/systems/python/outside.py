"""Watches a call for what it takes from the operating system: entropy, and the time of day."""

import contextlib
import gc
import io
import os
import random
import sys
import time
from collections.abc import Iterator
from types import BuiltinFunctionType, FrameType
from typing import Any

from chaoskit.systems.python.callers import instruction_at, is_in_users_code
from chaoskit.systems.python.unknowns import Branches

CLOCK = "the clock"

_TIMERS = "time", "monotonic", "perf_counter", "process_time", "thread_time", "clock_gettime"
_CLOCKS = {
    *_TIMERS,
    *(f"{timer}_ns" for timer in _TIMERS),
    *("localtime", "gmtime", "ctime", "strftime"),
}
_CALENDARS = "datetime.now", "datetime.utcnow", "datetime.today", "date.today"
_ENTROPY = os.urandom, getattr(os, "getrandom", None)


class AbandonedCall(BaseException):
    """Ends a call that would open a file on a path that it was only steered down."""


def is_clock(function: Any) -> bool:
    """Whether `function` is one of Python's that read the time or the date."""
    if not isinstance(function, BuiltinFunctionType):
        return False
    if function.__self__ is time:
        return function.__name__ in _CLOCKS
    return function.__qualname__ in _CALENDARS


class Watch:
    """A profiler's hook that notes entropy and clock reads. It sees only the calling thread."""

    def __init__(self, branches: Branches, spares_files: bool = False) -> None:
        self._branches = branches
        self._spares_files = spares_files
        self.has_drawn = False
        self.has_read_the_clock = False

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Install the hook for the duration, and then put the earlier one back."""
        earlier: Any = sys.getprofile()
        collects = gc.isenabled()
        gc.disable()  # a collection would run other people's hooks here, and dask's reads the clock
        sys.setprofile(self._see)
        try:
            yield
        finally:
            if hasattr(earlier, "enable"):  # cProfile's hook is no function
                earlier.enable()
            else:
                sys.setprofile(earlier)
            if collects:
                gc.enable()

    def _see(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "call":
            if frame.f_code is random.Random.seed.__code__ and frame.f_locals["a"] is None:
                self.has_drawn = True
        elif event == "c_call":
            if function in _ENTROPY:
                self.has_drawn |= not _is_for_a_seeded_generator(frame)
            elif function is io.open or function is os.open:
                if self._spares_files and self._branches.visits:
                    raise AbandonedCall
            elif is_clock(function) and is_in_users_code(frame):
                self.has_read_the_clock = True


def _is_for_a_seeded_generator(frame: FrameType) -> bool:
    """Whether entropy is asked for by `np.random.RandomState(seed)`, which throws it away."""
    caller = frame.f_back
    if caller is None or "RandomState" not in caller.f_code.co_names:
        return False
    count_of_arguments = instruction_at((caller.f_code, caller.f_lasti)).arg
    return bool(count_of_arguments)
