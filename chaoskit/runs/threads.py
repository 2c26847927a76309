"""Runs tasks on dask's threaded scheduler, and stops them promptly on Ctrl-C."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, TypeVar

import dask.threaded

from chaoskit.engine.solver import Pulse
from chaoskit.runs.progress import Progress

Task = TypeVar("Task")
Result = TypeVar("Result")


def run_tasks(
    work: Callable[[Task, Pulse], Result],
    sizes: Mapping[Task, float],
    collect: Callable[[Result], None],
    workers: int,
    progress: Progress,
) -> None:
    """Do each task in `sizes`, and hand its result to `collect`, one at a time, in any order."""
    tasks, stopping, lock = list(sizes), threading.Event(), threading.Lock()

    def perform(index: int) -> None:
        task, reported = tasks[index], 0.0

        def pulse(share: float) -> None:
            nonlocal reported
            if stopping.is_set() and share < 1:
                raise CancelledError
            progress.advance((share - reported) * sizes[task])
            reported = share

        pulse(0)
        result = work(task, pulse)
        pulse(1)
        with lock:
            collect(result)

    graph: dict[Any, Any] = {("task", index): (perform, index) for index in range(len(tasks))}
    # Leaving our own pool waits for its threads, so a tile that is being written is kept.
    with ThreadPoolExecutor(workers) as pool:
        try:
            dask.threaded.get(graph, list(graph), pool=pool)
        finally:
            stopping.set()
