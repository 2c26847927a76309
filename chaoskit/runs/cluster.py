"""Runs a map's tiles on dask.distributed. Workers get the run's settings, and write the tiles."""

import contextlib
import functools
import json
import logging
import platform
import queue
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from chaoskit.cells.map import MapAnalysis
from chaoskit.cells.planning import plan
from chaoskit.cells.tile_statistics import TileStatistics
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
_planning = threading.Lock()  # a cache alone lets each of a worker's threads plan and compile


@contextlib.contextmanager
def connected(
    scheduler: Any, patience: float, show_progress: bool, device: str | None
) -> Iterator["Cluster"]:
    """Yields the cluster of `scheduler`: an address, a scheduler file, or a client.

    A client that was given is left open.
    """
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
            stack.callback(_close, client)
            scheduler = client
        yield Cluster(scheduler, patience, show_progress, device)


def _close(client: Any) -> None:
    with contextlib.suppress(OSError):  # a scheduler that is gone cannot answer
        client.close(timeout=1)


class Cluster:
    """A pool that solves tiles on dask workers, which must have this same chaoskit."""

    def __init__(
        self, client: Any, patience: float, show_progress: bool, device: str | None
    ) -> None:
        self._client = client
        self._patience = patience
        self._show_progress = show_progress
        self._device = device
        self._turns = dict[str, int]()
        self._visible_cards: dict[str, str | None] = {}
        self.workers = self._wait_for_threads()
        self._check_workers()

    def run_tiles(self, job: MapRun, sizes: Mapping[TileTask, float], unit: str) -> None:
        """Performs each task on a worker, and has `job` count its statistics."""
        run = job.analysis.run
        backend = job.store.backend
        keywords = {**run.settings, "device": self._device}
        if earlier := getattr(job.analysis, "earlier", None):
            keywords["extend"] = earlier.address
        order = json.dumps([_installed(), run.kind, keywords, backend.address])
        waiting = list(sizes)[::-1]
        running = dict[TileTask, Any]()
        finished: queue.Queue[tuple[TileTask, Any]] = queue.Queue()

        def land(task: TileTask, future: Any) -> None:
            # Fetched on dask's own thread, since it blocks if the worker has died meanwhile.
            try:
                finished.put((task, future.result()))
            except BaseException as error:
                finished.put((task, error))

        with contextlib.ExitStack() as stack:
            progress = stack.enter_context(
                progress_of(sum(sizes.values()), unit if self._show_progress else None)
            )
            stack.callback(lambda: [future.release() for future in running.values()])
            last_look = time.monotonic()
            while waiting or running:
                if time.monotonic() > last_look + _SECONDS_BETWEEN_LOOKS:
                    self.workers = self._wait_for_threads()
                    last_look = time.monotonic()
                while waiting and len(running) < _TASKS_FOR_EACH_THREAD * self.workers:
                    task = waiting.pop()
                    turns = self._turns
                    work = _call_by_name(f"{__name__}:serve", order, backend.options, turns, *task)
                    running[task] = self._submit("chaoskit_tile", work)
                    running[task].add_done_callback(functools.partial(land, task))
                with contextlib.suppress(queue.Empty):
                    task, result = finished.get(timeout=_SECONDS_BETWEEN_LOOKS)
                    running.pop(task).release()
                    if isinstance(result, BaseException):
                        self._check_workers()  # one that joined late may be the cause
                        raise _as_run_error(result) from None
                    job.count(result if isinstance(result, TileStatistics) else job.keep(result))
                    progress.advance(sizes[task])

    def _submit(self, name: str, work: Callable[[], Any]) -> Any:
        return self._client.submit(work, key=f"{name}-{uuid.uuid4().hex}", retries=_RETRIES)

    def _check_workers(self) -> None:
        pythons = self._ask_workers("platform:python_version")
        for worker, found in self._ask_workers("chaoskit.version:build").items():
            python = _minor(str(pythons.get(worker, platform.python_version())))
            if isinstance(found, Exception):
                raise _mismatch(worker, f"cannot import chaoskit on Python {python}", _installed())
            installed_there = f"{found} on Python {python}"
            if installed_there != _installed():
                raise _mismatch(worker, f"has chaoskit {installed_there}", _installed())

    def _ask_workers(self, function: str) -> dict[str, Any]:
        """Each one's answer or error. A worker that has just left is left out."""
        self._threads()
        try:
            answers = self._client.run(_call_by_name(function), on_error="return")
        except OSError:
            raise RunError(_LOST) from None
        return {worker: x for worker, x in answers.items() if not isinstance(x, OSError)}

    def _wait_for_threads(self) -> int:
        if threads := self._threads():
            return threads
        log.info(f"The cluster has no workers. Waiting up to {self._patience:g} s for one.")
        deadline = time.monotonic() + self._patience
        # An adaptive cluster starts a worker only when it has a task for one.
        summons = self._submit("chaoskit_summons", _call_by_name("platform:python_version"))
        try:
            while not (threads := self._threads()):
                if time.monotonic() > deadline:
                    raise RunError(
                        f"The cluster has had no workers for {self._patience:g} s. Start some, or "
                        "wait longer for them with --patience."
                    )
                time.sleep(_SECONDS_BETWEEN_LOOKS)
        finally:
            summons.release()
        return threads

    def _threads(self) -> int:
        try:
            if self._client.status == "running":
                threads = self._client.nthreads(callback_timeout=_SECONDS_TO_CONNECT)
                if self._device:
                    self._share_out_cards(threads)
                return sum(threads.values())
        except (OSError, RuntimeError, AttributeError):
            pass
        raise RunError(_LOST)

    def _share_out_cards(self, workers: Collection[str]) -> None:
        seen = {worker: cards for worker, cards in self._visible_cards.items() if worker in workers}
        if new := [worker for worker in workers if worker not in seen]:
            ask = _call_by_name("os:getenv", "CUDA_VISIBLE_DEVICES")
            answers = self._client.run(ask, workers=new, on_error="return")
            seen |= {worker: x for worker, x in answers.items() if not isinstance(x, Exception)}
        self._visible_cards = seen
        self._turns = take_turns(seen, self._turns)


def take_turns(visible_cards: Mapping[str, str | None], known: Mapping[str, int]) -> dict[str, int]:
    """Numbers from 0 the workers that see the same GPUs in the same order, so each has its own.

    dask-cuda gives each worker another order, with its own card first, so there all get 0.
    """
    views = {worker: (worker.rpartition(":")[0], cards) for worker, cards in visible_cards.items()}
    turns = {worker: known[worker] for worker in views if worker in known}
    for worker in sorted(views.keys() - turns.keys()):
        taken = {turn for other, turn in turns.items() if views[other] == views[worker]}
        turns[worker] = min(set(range(len(taken) + 1)) - taken)
    return turns


def _call_by_name(function: str, *arguments: Any) -> Callable[[], Any]:
    """A call of `module:name` that travels as plain data.

    A closure would travel as bytecode, which can crash another Python, and a function of ours as
    a reference, which the scheduler would have to import. dask logs a failed task's arguments, but
    not those in a partial, so storage options stay out of its logs.
    """
    call = "__import__('pkgutil').resolve_name(function)(*arguments)"
    return functools.partial(eval, call, {}, {"function": function, "arguments": arguments})


def serve(
    order: str,
    options: Mapping[str, Any],
    turns: Mapping[str, int],
    tile: tuple[int, ...],
    is_stored: bool,
) -> Any:
    """Performs a task on a worker. Returns its statistics, or its tiles for a store in memory."""
    from distributed import get_worker

    worker = get_worker()
    wanted, kind, settings, address = json.loads(order)
    if wanted != _installed():  # it may have joined since the run began
        raise _mismatch(worker.address, f"has chaoskit {_installed()}", wanted)
    state = worker.state.tasks[worker.get_current_task()]

    def progress(share: float) -> None:
        if share < 1 and state.state == "cancelled":
            raise CancelledError

    keywords = json.dumps(settings)
    turn = turns.get(worker.address, 0)
    with _planning:
        analysis = _plan(kind, keywords, address, json.dumps(options, default=str), turn)
    job = MapRun(analysis, Store(backend_at(address, options)))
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
def _plan(kind: str, settings: str, address: str | None, options: str, turn: int) -> MapAnalysis:
    keywords = json.loads(settings)
    if "starts" in keywords:
        keywords["starts"] = Store(backend_at(address, json.loads(options)))
    analysis = plan(kind, turn, **keywords, storage_options=json.loads(options) or None)
    assert isinstance(analysis, MapAnalysis)
    return analysis


def _installed() -> str:
    return f"{build()} on Python {_minor(platform.python_version())}"


def _minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _mismatch(worker: str, finding: str, wanted: str) -> RunError:
    return RunError(
        f"The worker {worker} {finding}, and this is {wanted}. Install the same versions on every "
        "worker."
    )


def _as_run_error(error: BaseException) -> RunError:
    if isinstance(error, RunError | InputError):
        return RunError(str(error))
    if "scheduler-connection-lost" in str(error):
        return RunError(_LOST)
    return RunError(
        f"A tile failed on the cluster, retries included: {type(error).__name__}: {error}."
    )
