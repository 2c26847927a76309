"""Ctrl-C and SIGTERM end the command within two seconds, whatever it is doing."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

# Tiles that are being written get this long. A thread that is compiling cannot be told to stop,
# and since every file is written whole or not at all, it is safe to leave without it.
_GRACE_SECONDS = 1.2

_advice = ""


def advise(text: str) -> None:
    """Set what to say if interrupted from now on."""
    global _advice
    _advice = text


@contextlib.contextmanager
def handled() -> Iterator[None]:
    """Within the block, Ctrl-C or SIGTERM prints the advice and ends the process."""
    received: list[int] = []
    said = threading.Lock()

    def farewell() -> int:
        if said.acquire(blocking=False):
            cursor = "\x1b[?25h\n" if sys.stderr.isatty() else ""  # a progress bar hides it
            print(f"{cursor}Interrupted. {_advice}".rstrip(), file=sys.__stderr__, flush=True)
        return 128 + received[0]

    def interrupt(number: int, _: Any) -> None:
        received.append(number)
        if len(received) == 1:
            deadline = threading.Timer(_GRACE_SECONDS, lambda: os._exit(farewell()))
            deadline.daemon = True
            deadline.start()
            raise KeyboardInterrupt

    advise("")
    before = {
        number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        if received:  # a library may have turned the interrupt into another error
            os._exit(farewell())
        for number, handler in before.items():
            signal.signal(number, handler)
