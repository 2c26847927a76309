"""Workers, and their progress, as an analysis sees them."""

from collections.abc import Callable, Mapping
from typing import Protocol, TypeVar

from chaoskit.engine.solver import ProgressCallback
from chaoskit.store.journal import Journal

Task = TypeVar("Task")
Done = TypeVar("Done")


class Pool(Protocol):
    """Workers, with a display of their progress."""

    @property
    def workers(self) -> int: ...

    @property
    def journal(self) -> Journal: ...

    def map(
        self, work: Callable[[Task, ProgressCallback], Done], sizes: Mapping[Task, float], unit: str
    ) -> list[Done]:
        """Do each task in `sizes`, which are counted in `unit`. The results are in that order."""


def in_two_parts(
    progress: ProgressCallback | None, share: float
) -> tuple[ProgressCallback, ProgressCallback]:
    """Callbacks for two pieces of work in a row, of which the first is `share` of the whole."""
    report = progress or (lambda _: None)
    return (lambda done: report(done * share)), (lambda done: report(share + done * (1 - share)))
