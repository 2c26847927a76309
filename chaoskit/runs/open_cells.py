"""The later passes over a map that learns from its open cells."""

import numpy as np

from chaoskit.cells.learning_map import LearningMap
from chaoskit.cells.pool import Pool
from chaoskit.cells.tile_statistics import TileStatistics
from chaoskit.engine.solver import ProgressCallback
from chaoskit.runs.tile_tasks import MapRun
from chaoskit.starts.starts import Cells
from chaoskit.store.tiles import Tile


def resolve_open_cells(analysis: LearningMap, job: MapRun, pool: Pool) -> None:
    """Solves the stored map's open cells again, for as long as they teach it something new."""
    while analysis.learn(_sample(analysis, job, pool), pool):
        _solve_again(analysis, job, pool)


def _sample(analysis: LearningMap, job: MapRun, pool: Pool) -> Cells:
    if not job.total.counts["open"]:
        return np.zeros(0, dtype=np.int64)

    def of_a_tile(tile: Tile, _: ProgressCallback) -> Cells:
        cells = job.tiling.cells(tile)
        return analysis.to_learn_from(cells[analysis.is_open(cells, job.read(tile))])

    samples = pool.map(of_a_tile, dict.fromkeys(job.tiling.tiles(), 1), "tiles read back")
    return analysis.to_learn_from(np.concatenate(samples))


def _solve_again(analysis: LearningMap, job: MapRun, pool: Pool) -> None:
    """The whole map is counted anew, since it has more outcomes now."""
    job.total = TileStatistics()

    def revise(tile: Tile, progress: ProgressCallback) -> None:
        cells = job.tiling.cells(tile)
        arrays = job.read(tile)
        is_open = analysis.is_open(cells, arrays)
        if not is_open.any():
            job.count(job.statistics({tile: arrays}))
            return
        for name, values in analysis.solve_cells(cells[is_open], progress).items():
            arrays[name][is_open] = values
        job.count(job.keep({tile: arrays}))

    pool.map(revise, dict.fromkeys(job.tiling.tiles(), 1), "tiles revised")
