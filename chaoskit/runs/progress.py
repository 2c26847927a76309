"""Shows on stderr how far a run is, how fast it goes, and the time left."""

import contextlib
import datetime
import sys
import threading
import time
from collections.abc import Callable, Iterator

_SECONDS_TO_GET_A_RATE = 0.3
_SECONDS_BETWEEN_LINES = 10  # in a log file, where nothing can be redrawn


class Progress:
    """Counts work from any thread, and tells `show` the share done and a line of text."""

    def __init__(self, total: float, unit: str, show: Callable[[float, str], None] | None) -> None:
        self._total = total
        self._unit = unit
        self._show = show
        self._done = self._first = self._began = 0.0
        self._lock = threading.Lock()

    def advance(self, amount: float) -> None:
        """Counts `amount` more work as done."""
        with self._lock:
            if not self._done:
                # Time spent compiling says nothing of the rate.
                self._began = time.monotonic()
                self._first = amount
            self._done += amount
            if self._show and self._done:
                self._show(self._done / self._total, self._describe())

    def reach(self, share: float) -> None:
        """Sets the share that is done. Only for work on a single thread."""
        self.advance(share * self._total - self._done)

    def _describe(self) -> str:
        whole = "the run" if self._total == 1 else f"{self._total:,.0f} {self._unit}"
        text = f"{self._done / self._total:4.0%} of {whole}"
        timed = self._done - self._first
        elapsed = time.monotonic() - self._began
        if timed <= 0 or elapsed < _SECONDS_TO_GET_A_RATE:
            return text
        rate = timed / elapsed
        seconds_left = max(self._total - self._done, 0) / rate
        left = datetime.timedelta(seconds=round(min(seconds_left, 1e9)))
        decimals = 0 if rate >= 10 else 2
        pace = "" if self._total == 1 else f" {rate:,.{decimals}f} a second,"
        return f"{text},{pace} {left} left"


@contextlib.contextmanager
def progress_of(total: float, unit: str | None) -> Iterator[Progress]:
    """Yields a counter of `total` work, shown as a bar or as lines, but only with a `unit`."""
    if not unit or not total:
        yield Progress(total, "", None)
    elif sys.stderr.isatty() or "ipykernel" in sys.modules:
        with _bar() as show:
            yield Progress(total, unit, show)
    else:
        yield Progress(total, unit, _occasional_lines())


@contextlib.contextmanager
def _bar() -> Iterator[Callable[[float, str], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress

    columns = BarColumn(bar_width=20), "{task.description}"
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda share, text: bar.update(task, completed=share, description=text)


def _occasional_lines() -> Callable[[float, str], None]:
    due = 0.0

    def show(_: float, text: str) -> None:
        nonlocal due
        if time.monotonic() >= due and text.endswith("left"):
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            print(text.strip(), file=sys.stderr, flush=True)

    return show
