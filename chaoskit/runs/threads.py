"""Runs tasks on dask's threaded scheduler, and stops them promptly on Ctrl-C."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import dask.system
import dask.threaded

from chaoskit.cells.pool import Done, Task
from chaoskit.engine.solver import ProgressCallback
from chaoskit.runs.progress import progress_of
from chaoskit.runs.tile_tasks import MapRun, TileTask
from chaoskit.store.journal import Journal

CPU_COUNT: int = dask.system.CPU_COUNT  # unlike os.cpu_count, it respects affinity and quotas
_MOST_THREADS = 1024  # many more, and the system refuses to start them


@dataclass(frozen=True)
class Threads:
    """A pool of threads in this process."""

    workers: int
    show_progress: bool
    journal: Journal = field(default_factory=Journal)

    def map(
        self, work: Callable[[Task, ProgressCallback], Done], sizes: Mapping[Task, float], unit: str
    ) -> list[Done]:
        """The results of `work` on each task, in order. `sizes` weighs the tasks for progress."""
        tasks = list(sizes)
        stopping = threading.Event()

        def perform(index: int) -> Done:
            task = tasks[index]
            reported = 0.0

            def report(share: float) -> None:
                nonlocal reported
                if stopping.is_set() and share < 1:
                    raise CancelledError
                progress.advance((share - reported) * sizes[task])
                reported = share

            report(0)
            result = work(task, report)
            report(1)
            return result

        graph: dict[Any, Any] = {("task", index): (perform, index) for index in range(len(tasks))}
        # Leaving our own pool waits for its threads, so a tile that is being written is kept.
        with (
            progress_of(sum(sizes.values()), unit if self.show_progress else None) as progress,
            ThreadPoolExecutor(min(self.workers, _MOST_THREADS)) as pool,
        ):
            try:
                return list(dask.threaded.get(graph, list(graph), pool=pool))
            finally:
                stopping.set()

    def run_tiles(self, job: MapRun, sizes: Mapping[TileTask, float], unit: str) -> None:
        """Performs each task on a thread, and has `job` count its statistics."""
        self.map(lambda task, progress: job.count(job.perform(task, progress)), sizes, unit)
