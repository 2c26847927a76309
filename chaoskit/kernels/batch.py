"""Evaluates a graph on arrays."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chaoskit.kernels.columns import run_along
from chaoskit.kernels.double_double import in_pairs, low_name
from chaoskit.kernels.jit import aligned_zeros, compile_kernel
from chaoskit.kernels.precision import FLOAT64, Precision
from chaoskit.kernels.target import target
from chaoskit.trace.expr import Expr, as_expr, symbol
from chaoskit.trace.graph import symbols_in

_VALUES_AT_ONCE = 2**15


class BatchFunction:
    """`outputs` as a compiled function of their symbols, whose values broadcast as in numpy."""

    def __init__(self, outputs: Sequence[Expr], precision: Precision = FLOAT64) -> None:
        """A paired `precision` reads any `low_name` that is given, and rounds only the results."""
        self._unless_given = {"t": 0.0}  # that is, at the start
        if precision.is_paired:
            low_parts = {x: symbol(low_name(x.value)) for x in symbols_in(outputs)}
            self._unless_given |= {low.value: 0.0 for low in low_parts.values()}
            outputs = [pair.high for pair in in_pairs(outputs, low_parts)]
        symbols = symbols_in(outputs)
        self._names: list[str] = [x.value for x in symbols]
        self._outputs = len(outputs)
        self._width = 2 * target().register_lanes
        reads = {x: row for row, x in enumerate(symbols)}
        writes = dict(enumerate(outputs, len(reads)))
        self._kernel = compile_kernel(reads, writes, self._width, hasty=True)

    def __call__(self, values: Mapping[str, ArrayLike]) -> NDArray[np.float64]:
        """One row for each output, in the shape of the values that the graph uses."""
        values = {**self._unless_given, **values}
        inputs = [np.asarray(values[name], dtype=np.float64) for name in self._names]
        shape = np.broadcast_shapes(*(x.shape for x in inputs))
        size = math.prod(shape)
        width = self._width
        results = np.empty((self._outputs, size))
        if not size:
            return results.reshape(self._outputs, *shape)
        block = aligned_zeros(len(inputs) + self._outputs, width)
        columns = {}
        for row, x in enumerate(inputs):
            if any(x.strides):
                columns[row] = np.broadcast_to(x, shape).ravel()
            else:
                block[row] = x.flat[0]
        left_over = size % width
        if whole := size - left_over:
            run_along(self._kernel, block, columns, dict(enumerate(results, len(inputs))), whole)
        if left_over:
            for row, column in columns.items():
                block[row, :left_over] = column[whole:]
            self._kernel.sweep(block[None])
            results[:, whole:] = block[len(inputs) :, :left_over]
        return results.reshape(self._outputs, *shape)


class ArrayFunction:
    """A `formula` of vectors with the given `sizes`, compiled. It may return any nest of lists."""

    def __init__(self, formula: Callable[..., Any], sizes: Sequence[int]) -> None:
        inputs = [[symbol(f"@{k}[{i}]") for i in range(size)] for k, size in enumerate(sizes)]
        outputs = np.array(formula(*inputs), dtype=object)
        self._shape = outputs.shape
        self._width = target().register_lanes
        reads = {x: row for row, x in enumerate(itertools.chain(*inputs))}
        writes = dict(enumerate(map(as_expr, outputs.flat), len(reads)))
        self._kernel = compile_kernel(reads, writes, self._width)
        self._inputs = len(reads)

    def __call__(self, *vectors: NDArray[np.float64]) -> NDArray[np.float64]:
        """Each vector lies along its last axis. The leading axes broadcast, and lead the result."""
        batch = np.broadcast_shapes(*(v.shape[:-1] for v in vectors))
        size = math.prod(batch)
        width = self._width
        outputs = math.prod(self._shape)
        tables = [
            np.broadcast_to(v, (*batch, v.shape[-1])).reshape(size, v.shape[-1]) for v in vectors
        ]
        results = np.empty((-(-size // width), width, outputs))
        at_once = max(1, _VALUES_AT_ONCE // (width * (self._inputs + outputs) + 1))
        room = aligned_zeros(min(at_once, len(results)), self._inputs + outputs, width)
        for first in range(0, len(results), at_once):
            blocks = room[: len(results) - first]
            lanes = blocks.transpose(0, 2, 1)
            row = 0
            for table in tables:
                part = table[first * width : (first + len(blocks)) * width]
                part = _padded(part, width)
                columns = lanes[..., row : row + part.shape[1]]
                columns[...] = part.reshape(columns.shape)
                row += part.shape[1]
            self._kernel.sweep(blocks)
            results[first : first + at_once] = lanes[..., row:]
        rows = results.reshape(len(results) * width, outputs)[:size]
        return rows.reshape((*batch, *self._shape))[()]


def _padded(part: NDArray[np.float64], width: int) -> NDArray[np.float64]:
    spare = -len(part) % width
    return np.concatenate([part, np.zeros((spare, *part.shape[1:]))]) if spare else part
