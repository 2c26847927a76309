"""Turns notes, warnings and errors into lines on stderr, and errors into exit codes."""

import contextlib
import logging
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from chaoskit.errors import ChaoskitWarning, InputError, RunError

FAILED, BAD_INPUT = 1, 2


def tell(text: str) -> None:
    """Prints a line on stderr."""
    print(text, file=sys.stderr, flush=True)


class _Notes(logging.Handler):
    # sys.stderr is looked up each time, because a progress bar stands in for it while it shows.
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextlib.contextmanager
def reporting() -> Iterator[None]:
    """Prints notes and warnings within the block, and exits with a message on an error."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")  # an old console has no π
    log = logging.getLogger("chaoskit")
    notes = _Notes()
    log.addHandler(notes)
    log.setLevel(logging.INFO)
    # A cluster's client logs tracebacks for faults that end in an error of ours anyway.
    logging.getLogger("distributed.client").disabled = True
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", ChaoskitWarning)
            warnings.showwarning = _show_warning
            yield
    except (InputError, RunError, MemoryError) as error:
        tell(f"Error: {error}" if str(error) else "Error: The memory is full.")
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
    finally:
        log.removeHandler(notes)


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    tell(f"Warning: {message}")
