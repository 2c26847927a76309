"""Evaluates a graph on arrays."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chaoskit.kernels.jit import aligned_zeros, compile_kernel
from chaoskit.kernels.target import target
from chaoskit.trace.expr import Expr
from chaoskit.trace.graph import symbols_in

_POINTS_AT_ONCE = 4096  # few enough to stay in the cache between packing and unpacking


class BatchFunction:
    """`outputs` as a compiled function of their symbols, whose values broadcast as in numpy."""

    def __init__(self, outputs: Sequence[Expr]) -> None:
        symbols = symbols_in(outputs)
        self._names: list[str] = [x.value for x in symbols]
        self._outputs = len(outputs)
        self._width = 2 * target().register_lanes
        reads = {x: row for row, x in enumerate(symbols)}
        self._kernel = compile_kernel(reads, dict(enumerate(outputs, len(reads))), self._width)

    def __call__(self, values: Mapping[str, ArrayLike]) -> NDArray[np.float64]:
        """One row for each output, in the shape of the values that the graph uses."""
        values = {"t": 0.0, **values}  # unless told otherwise, this is the start
        inputs = [np.asarray(values[name], dtype=np.float64) for name in self._names]
        shape = np.broadcast_shapes(*(x.shape for x in inputs))
        size, width = math.prod(shape), self._width
        columns = [np.broadcast_to(x, shape).reshape(size) for x in inputs]
        results = np.empty((self._outputs, size))
        rows = len(inputs) + self._outputs
        for first in range(0, size, _POINTS_AT_ONCE):
            part = slice(first, min(first + _POINTS_AT_ONCE, size))
            points = part.stop - first
            blocks = aligned_zeros(-(-points // width), rows, width)
            padded = np.zeros(len(blocks) * width)
            for row, column in enumerate(columns):
                padded[:points] = column[part]
                blocks[:, row] = padded.reshape(-1, width)
            self._kernel.sweep(blocks)
            for row, result in enumerate(results, len(inputs)):
                result[part] = blocks[:, row].reshape(-1)[:points]
        return results.reshape(self._outputs, *shape)
