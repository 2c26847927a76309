"""The order of writes that takes a store, from whatever state it is in, to a finished run."""

import logging

from chaoskit.cells.learning_map import LearningMap
from chaoskit.cells.map import MapAnalysis
from chaoskit.cells.pool import Pool
from chaoskit.cells.series import Result, SeriesAnalysis
from chaoskit.errors import InputError, RunError
from chaoskit.runs.open_cells import resolve_open_cells
from chaoskit.runs.tile_tasks import MapRun, TilePool
from chaoskit.store.arrays import describe, layout
from chaoskit.store.backends import DOCUMENT
from chaoskit.store.header import Header
from chaoskit.store.integrity import IntegrityReport
from chaoskit.store.provenance import RECORD, seal_of
from chaoskit.store.schema import Schema
from chaoskit.store.store import Store
from chaoskit.store.writer import Writer
from chaoskit.version import __version__

log = logging.getLogger(__name__)

_MIXED = (
    f"Another build of chaoskit {__version__} began this map, and its tiles may differ from this "
    "one's. To make them all alike, run it again with --overwrite."
)


def fill_map(
    analysis: MapAnalysis,
    store: Store,
    pool: TilePool,
    threads: Pool,
    found: IntegrityReport | None,
) -> None:
    """Computes a map into `store`, and finishes it.

    `found` is what an earlier try at this same run left, if that is to be kept.
    """
    if isinstance(analysis, LearningMap):
        analysis.prepare(threads)
    job = MapRun(analysis, store)
    schema = analysis.schema
    # With the record, the seals are lost, and nothing shows that a chunk is this run's.
    sound = found.present if found and RECORD not in found.damaged else []
    to_do, stored = job.divide(set(sound))
    if found:
        header = _resuming(store, found, sum(stored.values()), sum(to_do.values()))
    else:
        header = Header.new(analysis.run, analysis.starts.system.description)
        Writer(store).clear(schema)
    header = Writer(store).prepare(header, schema)

    try:
        pool.run_tiles(job, stored, "cells read back")
        pool.run_tiles(job, to_do, "cells")
        if isinstance(analysis, LearningMap):
            resolve_open_cells(analysis, job, threads)
        summary = analysis.summarise(job.total) | analysis.method_facts
        totals = analysis.totals(job.total)
        if analysis.outcomes and (axis := analysis.outcomes.axis):
            shares = {name: values for name, values in totals.items() if "_fraction" in name}
            summary["along"] = {"name": axis.name, "values": axis.centres, **shares}
        if not header.is_of_this_source:
            summary["warnings"] += [_MIXED]
        job.check_still_ours()
        if totals:
            header = Writer(store).prepare(
                header, schema.with_arrays(analysis.total_variables, totals)
            )
            Writer(store).write((), totals)
        _finish(store, header.finished(summary))
    except (InputError, RunError) as error:
        raise RunError(f"{error} What was finished is kept, to go on from.") from None


def begin_series(analysis: SeriesAnalysis, store: Store) -> None:
    """Writes a series' header alone. Its arrays come at the end, when their sizes are known."""
    header = Header.new(analysis.run, analysis.starts.system.description)
    Writer(store).prepare(header, Schema({}, {}, {}, {}))


def fill_series(
    analysis: SeriesAnalysis, store: Store, result: Result, found: Header | None
) -> None:
    """Writes a series' result into `store`, and finishes it.

    `found` is the header of an earlier try at this same run, whose arrays are written over.
    """
    schema = Schema.around(analysis.variables, result.arrays)
    writer = Writer(store)
    if not found or found.arrays != {name: layout(node) for name, node in describe(schema).items()}:
        writer.clear(schema)
    header = writer.prepare(Header.new(analysis.run, analysis.starts.system.description), schema)
    for name in sorted(result.arrays, key=lambda name: name == "status"):
        writer.write((), {name: result.arrays[name]})
    _finish(store, header.finished(result.summary | analysis.method_facts))


def _resuming(store: Store, found: IntegrityReport, done: float, left: float) -> Header:
    header = store.header()
    if not header.is_of_this_version:
        raise InputError(
            f"{store} was begun by chaoskit {header.version}, whose tiles may differ from those of "
            f"{__version__}. Finish it with that version, or start again with --overwrite."
        )
    damage = f" Damaged files to be made again: {len(found.damaged):,}." if found.damaged else ""
    log.info(
        f"Resuming {store}: {done / (done + left):.1%} of its cells are done, and the other "
        f"{left:,.0f} will be computed.{damage}"
    )
    return header.unfinished()


def _finish(store: Store, header: Header) -> None:
    integrity = IntegrityReport.of(store)
    if missing := integrity.missing:
        raise RunError(f"{missing[0]} was written, but is not in {store}. Do all workers share it?")
    known = store.seals()  # a copy that xarray made has none
    chunks = [key for key in integrity.present if not key.endswith(DOCUMENT)]
    seals = {key: known.get(key) or seal_of(store.backend.get(key) or b"") for key in chunks}
    Writer(store).finish(header, seals)
