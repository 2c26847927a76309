"""Takes a planned analysis to a finished store."""

import logging
import warnings
from pathlib import Path

from dask.system import CPU_COUNT

from chaoskit.analyses.base import Analysis, MapAnalysis, Pool, SeriesAnalysis
from chaoskit.errors import ChaoskitWarning, RunError
from chaoskit.folders import RESULTS, PathLike
from chaoskit.numerals import Number, whole
from chaoskit.results.header import Header
from chaoskit.results.schema import Schema
from chaoskit.results.store import Store, check_memory
from chaoskit.runs.maps import MapRun
from chaoskit.runs.threads import Threads

log = logging.getLogger(__name__)


def default_path(analysis: Analysis) -> Path:
    return RESULTS / f"{analysis.run.kind}-{analysis.size_label}-{analysis.run.digest}.zarr"


def execute(
    analysis: Analysis,
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
    workers: Number | None = None,
    progress: bool = False,
) -> Store:
    """Every check comes before the first write. A store of this same run is finished or reused."""
    pool = Threads(CPU_COUNT if workers is None else whole(workers, "--workers"), progress)
    store = Store(out)
    found = store.check_for(analysis.run, overwrite)
    if found and found.complete and store.has_every_chunk():
        log.info(f"{store} already holds this run, so nothing was computed.")
    else:
        try:
            if isinstance(analysis, MapAnalysis):
                _run_map(analysis, store, pool, found)
            else:
                _run_series(analysis, store, pool)
        except OSError as error:
            raise RunError(
                f"Cannot write {store}: {error.strerror or error}. What was finished is kept, "
                "and the same command goes on from there."
            ) from error

    for doubt in store.header().summary["warnings"]:
        warnings.warn(doubt, ChaoskitWarning, stacklevel=3)
    return store


def _run_map(analysis: MapAnalysis, store: Store, pool: Pool, found: Header | None) -> None:
    store.check_room(analysis.schema.nbytes, "Lower --grid")
    analysis.starts.check_reachable()
    if found is None:
        store.clear()
    header = found.unfinished() if found else Header.new(analysis.run, analysis.starts.system)
    store.prepare(header, analysis.schema)
    tally = MapRun(analysis, store).fill(pool)
    store.write_header(header.finished(analysis.summarise(tally)))


def _run_series(analysis: SeriesAnalysis, store: Store, pool: Pool) -> None:
    analysis.starts.check_reachable()
    mend = "Lower --t-max, take fewer samples or follow fewer starts"
    check_memory(2 * analysis.nbytes, mend)
    store.check_room(analysis.nbytes, mend)
    result = analysis.compute(pool)
    header, schema = Header.new(analysis.run, analysis.starts.system), Schema.around(result.arrays)
    store.clear()
    store.prepare(header, schema)
    store.write((), {name: values for name, (_, values) in result.arrays.items()})
    store.write_header(header.finished(result.summary))
