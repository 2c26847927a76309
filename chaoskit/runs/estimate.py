"""What a map will cost, measured on a sample of its cells."""

import time
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.cells.map import MapAnalysis
from chaoskit.runs.progress import progress_of
from chaoskit.store.arrays import describe, encoded
from chaoskit.store.schema import Schema

_FEWEST_CELLS, _MOST_CELLS = 16, 2**16
_STRETCHES = 512
_ENOUGH_SECONDS = 0.5


@dataclass(frozen=True)
class Cost:
    """The time and the storage that one cell takes."""

    seconds: float
    nbytes: float


def measure(analysis: MapAnalysis, show_progress: bool = False) -> Cost:
    """Measures the cost of a cell, on a sample that grows until it takes long enough to time."""
    size = analysis.starts.size
    count = _FEWEST_CELLS
    with_compiling = True
    while True:
        cells = _stretches(size, min(count, size))
        began = time.thread_time()
        with progress_of(len(cells), "trial cells" if show_progress else None) as progress:
            arrays = analysis.solve_cells(cells, progress.reach)
        seconds = time.thread_time() - began
        if not with_compiling and (seconds > _ENOUGH_SECONDS or count >= min(size, _MOST_CELLS)):
            break
        # Each batch size up to 64 may still meet a kernel that has not been compiled.
        with_compiling = count < 64
        count *= 4

    variables = {name: replace(v, dims=("cell",)) for name, v in analysis.tile_variables.items()}
    documents = describe(Schema(variables, {"cell": len(cells)}, {}, {}))
    chunks = (encoded(name, documents[name], (), values) for name, values in arrays.items())
    packed = sum(len(chunk) for of_array in chunks for chunk in of_array.values())
    return Cost(seconds / len(cells), packed / len(cells))


def _stretches(size: int, count: int) -> np.ndarray:
    """Runs of neighbours, which compress as tiles do, one from each equal part of the map."""
    parts = min(count, _STRETCHES)
    length = count // parts
    part = size / parts
    offsets = np.random.default_rng(0).random(parts) * (part - length)
    firsts = (np.arange(parts) * part + offsets).astype(np.int64)
    return (firsts[:, None] + np.arange(length)).reshape(-1)
