"""Takes a planned analysis to a finished store."""

import logging
import warnings
from pathlib import Path

from dask.system import CPU_COUNT

from chaoskit.analyses.base import MapAnalysis
from chaoskit.errors import ChaoskitWarning, RunError
from chaoskit.folders import RESULTS
from chaoskit.numerals import whole
from chaoskit.results.header import Header
from chaoskit.results.store import PathLike, Store
from chaoskit.runs.maps import MapRun

log = logging.getLogger(__name__)


def default_path(analysis: MapAnalysis) -> Path:
    size = "x".join(map(str, reversed(analysis.starts.shape))) or "1"
    return RESULTS / f"{analysis.run.kind}-{size}-{analysis.run.digest}.zarr"


def execute(
    analysis: MapAnalysis,
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
    workers: int | str | None = None,
    progress: bool = False,
) -> Store:
    """Every check comes before the first write. A store of this same run is finished or reused."""
    threads = CPU_COUNT if workers is None else whole(workers, "--workers")
    store, schema = Store(out), analysis.schema
    header = store.check_for(analysis.run, overwrite)
    job = MapRun(analysis, store)

    if header and header.complete and job.is_whole():
        log.info(f"{store} already holds this run, so nothing was computed.")
    else:
        store.check_room(schema.nbytes)
        try:
            if header is None:
                store.clear()
            header = (header or Header.new(analysis.run, analysis.starts.system)).unfinished()
            store.prepare(header, schema)
            header = header.finished(analysis.summarise(job.fill(threads, progress)))
            store.write_header(header)
        except OSError as error:
            raise RunError(
                f"Cannot write {store}: {error.strerror or error}. What was finished is kept, "
                "and the same command goes on from there."
            ) from error

    for doubt in header.summary["warnings"]:
        warnings.warn(doubt, ChaoskitWarning, stacklevel=3)
    return store
