"""Runs a map's tiles on dask.distributed. Workers get the run's settings, and write the tiles."""

import contextlib
import functools
import json
import logging
import queue
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from chaoskit.analyses import plan
from chaoskit.analyses.core.base import MapAnalysis
from chaoskit.analyses.core.tile_statistics import TileStatistics
from chaoskit.errors import InputError, RunError
from chaoskit.runs.progress import progress_of
from chaoskit.runs.tile_tasks import MapRun, TileTask
from chaoskit.store.backends import backend_at
from chaoskit.store.store import Store
from chaoskit.version import build

log = logging.getLogger(__name__)

_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_LOOKS = 0.5
_TASKS_FOR_EACH_THREAD = 2
_RETRIES = 2
_LOST = "The connection to the scheduler was lost."


@contextlib.contextmanager
def connected(scheduler: Any, patience: float, show_progress: bool) -> Iterator["Cluster"]:
    """`scheduler` is a client, which is left open, or an address, or a scheduler file."""
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--scheduler needs chaoskit's extra [cluster], which is not installed."
        ) from None
    with contextlib.ExitStack() as stack:
        if not isinstance(scheduler, distributed.Client):
            is_file = str(scheduler).endswith(".json")
            if is_file and not Path(scheduler).is_file():
                raise InputError(f"The scheduler file {scheduler} does not exist.")
            where = {"scheduler_file": str(scheduler)} if is_file else {"address": scheduler}
            try:
                client = distributed.Client(
                    **where, timeout=_SECONDS_TO_CONNECT, set_as_default=False
                )
            except (ValueError, TypeError) as error:
                raise InputError(
                    f"--scheduler takes an address such as tcp://host:8786: {error}."
                ) from None
            except OSError:
                raise RunError(f"No dask scheduler answers at {scheduler}.") from None
            stack.callback(_close, scheduler := client)
        yield Cluster(scheduler, patience, show_progress)


def _close(client: Any) -> None:
    with contextlib.suppress(OSError):  # a scheduler that is gone cannot answer
        client.close(timeout=1)


class Cluster:
    def __init__(self, client: Any, patience: float, show_progress: bool) -> None:
        self._client, self._patience, self._show_progress = client, patience, show_progress
        self.workers = self._wait_for_threads()
        for worker, found in client.run(_on_worker(None), on_error="return").items():
            if found != build():
                has = (
                    "cannot import chaoskit"
                    if isinstance(found, Exception)
                    else f"has chaoskit {found}"
                )
                raise RunError(_mismatch(f"The worker {worker} {has}", build()))

    def run_tiles(self, job: MapRun, sizes: Mapping[TileTask, float], unit: str) -> None:
        run, backend = job.analysis.run, job.store.backend
        work = _on_worker(
            json.dumps([build(), run.kind, run.settings, backend.address]), backend.options
        )
        waiting, flying = list(sizes)[::-1], dict[TileTask, Any]()
        landed: queue.Queue[tuple[TileTask, Any]] = queue.Queue()

        def land(task: TileTask, future: Any) -> None:
            # Fetched on dask's own thread, since it blocks if the worker has died meanwhile.
            try:
                landed.put((task, future.result()))
            except BaseException as error:
                landed.put((task, error))

        with contextlib.ExitStack() as stack:
            progress = stack.enter_context(
                progress_of(sum(sizes.values()), unit if self._show_progress else None)
            )
            stack.callback(lambda: [future.release() for future in flying.values()])
            looked = time.monotonic()
            while waiting or flying:
                if time.monotonic() > looked + _SECONDS_BETWEEN_LOOKS:
                    self.workers, looked = self._wait_for_threads(), time.monotonic()
                while waiting and len(flying) < _TASKS_FOR_EACH_THREAD * self.workers:
                    task = waiting.pop()
                    flying[task] = self._client.submit(work, *task, pure=False, retries=_RETRIES)
                    flying[task].add_done_callback(functools.partial(land, task))
                with contextlib.suppress(queue.Empty):
                    task, result = landed.get(timeout=_SECONDS_BETWEEN_LOOKS)
                    flying.pop(task).release()
                    if isinstance(result, BaseException):
                        raise _as_run_error(result) from None
                    job.count(result if isinstance(result, TileStatistics) else job.keep(result))
                    progress.advance(sizes[task])

    def _wait_for_threads(self) -> int:
        deadline, told = time.monotonic() + self._patience, False
        while not (threads := self._threads()):
            if time.monotonic() > deadline:
                raise RunError(
                    f"The cluster has had no workers for {self._patience:g} s. Start some, or wait "
                    "longer for them with --patience."
                )
            if not told:
                log.info(f"The cluster has no workers. Waiting up to {self._patience:g} s for one.")
            told = True
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        return threads

    def _threads(self) -> int:
        try:
            if self._client.status == "running":
                return sum(self._client.nthreads(callback_timeout=_SECONDS_TO_CONNECT).values())
        except (OSError, RuntimeError, AttributeError):
            pass
        raise RunError(_LOST)


def _on_worker(order: str | None, options: Mapping[str, Any] | None = None) -> Callable[..., Any]:
    """A function that does a task of `order`, or with none, says which chaoskit the worker has.

    As a closure it travels by value, so the scheduler needs no chaoskit; and dask, which logs a
    failed task's arguments, never sees the storage options.
    """

    def chaoskit_tile(*task: Any) -> Any:
        import chaoskit.version

        if order is None:
            return chaoskit.version.build()
        from chaoskit.runs import cluster

        return cluster.serve(order, options or {}, *task)

    return chaoskit_tile


def serve(order: str, options: Mapping[str, Any], tile: tuple[int, ...], is_stored: bool) -> Any:
    """On a worker: a task's statistics, or its tiles if the store is the client's memory."""
    from distributed import get_worker

    worker, (wanted, kind, settings, address) = get_worker(), json.loads(order)
    if wanted != build():  # it may have joined since the run began
        raise RunError(_mismatch(f"The worker {worker.address} has chaoskit {build()}", wanted))
    state = worker.state.tasks[worker.get_current_task()]

    def progress(share: float) -> None:
        if share < 1 and state.state == "cancelled":
            raise CancelledError

    job = MapRun(
        _plan(kind, json.dumps(settings), address, json.dumps(options, default=str)),
        Store(backend_at(address, options)),
    )
    if address is None:
        return job.compute(tile, progress)
    try:
        job.check_still_ours()
        job.store.backend.check_writable()
    except InputError as error:
        raise RunError(
            f"The worker {worker.address} has no access to the store: {error} Choose an --out that "
            "all workers share, such as a network folder or s3://."
        ) from None
    return job.perform(TileTask(tile, is_stored), progress)


@functools.lru_cache(maxsize=2)
def _plan(kind: str, settings: str, address: str | None, options: str) -> MapAnalysis:
    keywords = json.loads(settings)
    if "starts" in keywords:
        keywords["starts"] = Store(backend_at(address, json.loads(options)))
    analysis = plan(kind, **keywords)
    assert isinstance(analysis, MapAnalysis)
    return analysis


def _mismatch(finding: str, wanted: str) -> str:
    return f"{finding}, and this is {wanted}. Install the same version on every worker."


def _as_run_error(error: BaseException) -> RunError:
    if isinstance(error, RunError | InputError):
        return RunError(str(error))
    if "scheduler-connection-lost" in str(error):
        return RunError(_LOST)
    return RunError(
        f"A tile failed on the cluster, retries included: {type(error).__name__}: {error}."
    )
