"""Runs a kernel along arrays as they lie in memory. To pack them with numpy would take longer."""

import ctypes
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chaoskit.kernels.jit import Kernel, compile_lock, engine_for

Column = NDArray[np.float64]

# A table holds pairs of addresses: a row of the block, and its column. It ends with a null.
_SOURCE = """
define internal void @move(ptr %table, i64 %offset, i1 %is_inward) nounwind {{
entry:
  br label %test
test:
  %pair = phi ptr [%table, %entry], [%next, %copy]
  %row = load ptr, ptr %pair
  %is_last = icmp eq ptr %row, null
  br i1 %is_last, label %exit, label %copy
copy:
  %second = getelementptr ptr, ptr %pair, i64 1
  %column = load ptr, ptr %second
  %part = getelementptr double, ptr %column, i64 %offset
  %from = select i1 %is_inward, ptr %part, ptr %row
  %to = select i1 %is_inward, ptr %row, ptr %part
  %values = load <{width} x double>, ptr %from, align 1
  store <{width} x double> %values, ptr %to, align 1
  %next = getelementptr ptr, ptr %pair, i64 2
  br label %test
exit:
  ret void
}}
define void @along(ptr %kernel, ptr %block, ptr %inputs, ptr %outputs, i64 %size) nounwind {{
entry:
  br label %loop
loop:
  %offset = phi i64 [0, %entry], [%next, %loop]
  call void @move(ptr %inputs, i64 %offset, i1 true)
  call i64 %kernel(ptr %block)
  call void @move(ptr %outputs, i64 %offset, i1 false)
  %next = add i64 %offset, {width}
  %more = icmp ult i64 %next, %size
  br i1 %more, label %loop, label %exit
exit:
  ret void
}}
"""
_ALONG = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4, ctypes.c_int64)


def run_along(
    kernel: Kernel,
    block: Column,
    inputs: Mapping[int, Column],
    outputs: Mapping[int, Column],
    size: int,
) -> None:
    """Fills `outputs` from `inputs`, which are contiguous and keyed by their rows in `block`.

    It takes the first `size` numbers of each, which must be a whole number of blocks.
    """
    first, row_bytes = block.ctypes.data, block.strides[0]

    def table(columns: Mapping[int, Column]) -> NDArray[np.uintp]:
        pairs = [(first + row * row_bytes, x.ctypes.data) for row, x in columns.items()]
        return np.array([*pairs, (0, 0)], dtype=np.uintp)

    along, _engine = _compiled(block.shape[1])
    tables = table(inputs), table(outputs)
    kernel.run(lambda: along(kernel.address, first, *(x.ctypes.data for x in tables), size))


@functools.cache
def _compiled(width: int) -> tuple[Callable[..., None], Any]:
    """The loop, and what keeps its code alive."""
    with compile_lock:
        engine = engine_for(_SOURCE.format(width=width), effort=1)
        engine.finalize_object()
        return _ALONG(engine.get_function_address("along")), engine
