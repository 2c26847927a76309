"""Takes a planned analysis to a finished store."""

import contextlib
import functools
import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from chaoskit.cells.analysis import Analysis, Summary
from chaoskit.cells.map import MapAnalysis
from chaoskit.cells.series import SeriesAnalysis
from chaoskit.errors import InputError, warn
from chaoskit.files import RESULTS
from chaoskit.numerals import spell_bytes
from chaoskit.options.defaults import DEFAULT_PATIENCE
from chaoskit.options.given import GivenRun
from chaoskit.runs import estimate
from chaoskit.runs.checking import check
from chaoskit.runs.threads import CPU_COUNT, Threads
from chaoskit.runs.tile_tasks import MapRun, TilePool
from chaoskit.runs.write_order import begin_series, fill_map, fill_series
from chaoskit.store.backends import Backend, Memory, backend_at
from chaoskit.store.header import strict
from chaoskit.store.integrity import IntegrityReport
from chaoskit.store.journal import Journal, share_done
from chaoskit.store.store import Store
from chaoskit.store.writer import Writer
from chaoskit.version import __version__, source

log = logging.getLogger(__name__)

_ROOM_FOR_A_JOURNAL = 3  # times the result's size
_NOTHING_TO_DO = "{} already holds this run, so nothing was computed."
_OTHER_VERSION = (
    "{store} was made by chaoskit {theirs}, and this is {ours}, whose numbers or verdicts may "
    "differ. To compute it again, add --overwrite."
)


def default_path(analysis: Analysis) -> Path:
    """The store's name without --out. It has the version, so no other's result is reused."""
    run = analysis.run
    return RESULTS / f"{run.kind}-{analysis.size_label}-v{__version__}-{run.digest}.zarr"


class Execution:
    """Where and how to run, from the options in `RunOptions`."""

    def __init__(self, **options: Any) -> None:
        self._given = given = GivenRun.read(options, "Execution")
        self._cluster = given.scheduler if given.client is None else given.client

    def run(self, analysis: Analysis) -> Store:
        """Runs `analysis`, and returns its store. A store of the same run is finished or reused.

        All checks come before the first write.
        """
        store, threads = self._open(analysis)
        found = store.check_for(analysis.run, self._given.overwrite)
        if found and found.complete and check(store, threads).lacks_nothing:
            log.info(_NOTHING_TO_DO.format(store))
            _tidy(store)
            if not found.is_of_this_version:
                notice = _OTHER_VERSION.format(store=store, theirs=found.version, ours=__version__)
                warn(notice, depth=2)
        else:
            store.backend.check_writable()
            Writer(store).check_names(analysis.variables)
            Writer(store).check_links(analysis.variables)
            analysis.starts.check_reachable()
            if isinstance(analysis, MapAnalysis):
                self._run_map(analysis, store, threads)
            else:
                assert isinstance(analysis, SeriesAnalysis)
                self._run_series(analysis, store, threads)
        for warning in store.header().summary["warnings"]:
            warn(warning, depth=2)
        return store

    def estimate(self, analysis: Analysis) -> Summary:
        """What `run` would cost. Only a map's time can be foreseen."""
        store, threads = self._open(analysis)
        is_finished, integrity = self._inspect(analysis, store, threads)
        done = 1.0 if is_finished else 0.0
        analysis.starts.check_reachable()
        cells = analysis.starts.size
        seconds = None
        workers = threads.workers
        if isinstance(analysis, MapAnalysis):
            with self._tile_pool(threads) as pool:
                job = MapRun(analysis, store)
                cost = estimate.measure(analysis, threads.show_progress)
                done = job.share_done(set(integrity.present if integrity else ()))
                share = 0.5 if job.mirror_axes else 1
                workers = pool.workers
            cores = min(workers, CPU_COUNT) if pool is threads else workers
            busy = min(cores, max(1, share * job.tiling.count))
            seconds = (1 - done) * share * cells * cost.seconds / busy
            nbytes = cells * cost.nbytes
        else:
            assert isinstance(analysis, SeriesAnalysis)
            nbytes = analysis.nbytes
            done = done or share_done(_journal(analysis, store).found)
        summary = {
            "kind": analysis.run.kind,
            "cells": cells,
            "done_fraction": done,
            "workers": workers,
            "seconds": seconds,
            "bytes": round(nbytes),
            "free_bytes": store.backend.free_bytes(),
            "store": str(store),
        }
        return dict(strict(summary))

    def _open(self, analysis: Analysis) -> tuple[Store, Threads]:
        if self._cluster is None:
            self._given.refuse_without("--scheduler", "patience")
        elif not isinstance(analysis, MapAnalysis):
            raise InputError("--scheduler applies only to maps.")
        else:
            if "starts" in analysis.run.settings and self._given.out is None:
                raise InputError("Workers read the starts from the store, so give out= too.")
            self._given.refuse_with("--scheduler, whose workers have their own threads", "workers")
        store = Store(backend_at(self._given.out, self._given.storage_options))
        if earlier := getattr(analysis, "earlier", None):
            earlier.check_is_apart_from(store)
            if self._cluster is not None and not earlier.address:
                raise InputError("Workers read the map that is extended, so give its store.")
        return store, Threads(self._given.workers or CPU_COUNT, self._given.progress)

    @contextlib.contextmanager
    def _tile_pool(self, threads: Threads) -> Iterator[TilePool]:
        if self._cluster is None:
            yield threads
            return
        from chaoskit.runs.cluster import connected

        patience = self._given.patience or DEFAULT_PATIENCE
        with connected(
            self._cluster, patience, self._given.progress, self._given.device
        ) as cluster:
            yield cluster

    def _inspect(
        self, analysis: Analysis, store: Store, threads: Threads
    ) -> tuple[bool, IntegrityReport | None]:
        """Whether the store holds all of this run, and the state of its files if it holds any."""
        found = store.check_for(analysis.run, self._given.overwrite)
        if not found:
            return False, None
        integrity = check(store, threads)
        return found.complete and integrity.lacks_nothing, integrity

    def _run_map(self, analysis: MapAnalysis, store: Store, threads: Threads) -> None:
        nbytes: float = analysis.schema.nbytes
        if not store.backend.address:
            _check_room(store.backend, nbytes, "Lower --grid, or give out= to write it to disk")
        elif nbytes > store.backend.free_bytes():  # only then is compression worth measuring
            nbytes = estimate.measure(analysis, threads.show_progress).nbytes * analysis.starts.size
            _check_room(store.backend, nbytes, "Lower --grid, or choose another --out")

        with (
            self._tile_pool(threads) as pool,
            store.backend.claimed(wait=not self._given.overwrite),
        ):
            # Another process may have been at work until now.
            is_finished, integrity = self._inspect(analysis, store, threads)
            if is_finished:
                log.info(_NOTHING_TO_DO.format(store))
            else:
                fill_map(analysis, store, pool, threads, integrity)

    def _run_series(self, analysis: SeriesAnalysis, store: Store, threads: Threads) -> None:
        for backend in (Memory(), store.backend):
            _check_room(backend, analysis.nbytes, "Lower --t-max, or take fewer samples or starts")
        overwrite = self._given.overwrite
        with contextlib.ExitStack() as held:

            @functools.cache
            def claim() -> None:
                held.enter_context(store.backend.claimed(wait=not overwrite))
                store.check_for(analysis.run, overwrite)

            def begin() -> None:
                """What is in the store stays until the new result is whole."""
                claim()
                if not store.backend.children():
                    begin_series(analysis, store)

            journal = _journal(analysis, store, begin)
            if journal.found:
                log.info(
                    f"Resuming {store}: {share_done(journal.found):.1%} of its starts are done."
                )
            elif (
                journal.is_kept
                and _ROOM_FOR_A_JOURNAL * analysis.nbytes > store.backend.free_bytes()
            ):
                log.info("There is no room for unfinished work, so this run cannot be resumed.")
                journal = Journal()
            result = analysis.compute(replace(threads, journal=journal))
            claim()
            fill_series(analysis, store, result, store.check_for(analysis.run, overwrite))


def _journal(analysis: Analysis, store: Store, begin: Callable[[], None] = lambda: None) -> Journal:
    backend = store.backend if store.backend.address else None
    return Journal(backend, analysis.run.digest + source(), begin)


def _tidy(store: Store) -> None:
    """Tidies a finished store if it can be written. Otherwise it is usable as it is."""
    writer = Writer(store)
    if writer.is_untidy():
        with contextlib.suppress(InputError):
            store.backend.check_writable()
            writer.check_links()
            with store.backend.claimed(wait=False):
                writer.tidy()


def _check_room(backend: Backend, nbytes: float, remedy: str) -> None:
    free = backend.free_bytes()
    if nbytes > free and nbytes > free + sum(backend.files().values()):
        raise InputError(
            f"The result is too large for the {'disk' if backend.address else 'memory'}: it needs "
            f"about {spell_bytes(nbytes)}, and there is room for {spell_bytes(free)}. {remedy}."
        )
