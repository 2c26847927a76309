"""Compiles graphs with the LLVM that numba ships. That is quick enough to need no disk cache."""

import ctypes
import functools
import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import llvmlite.binding as llvm
import numpy as np
from numpy.typing import NDArray

from chaoskit.kernels.lowering import lower
from chaoskit.kernels.precision import FLOAT64, Precision
from chaoskit.kernels.target import target
from chaoskit.trace.expr import FALSE, Expr

Done = TypeVar("Done")

log = logging.getLogger(__name__)

_CACHE_LINE = 64
_WORTH_A_DRAFT = 6_000
_MANY_INSTRUCTIONS = 30_000
_SWEEP = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
_STACK_FOR_A_VALUE, _SMALLEST_STACK = 128, 2**20  # bytes
compile_lock, _stack_lock = threading.Lock(), threading.Lock()


class Kernel:
    """Machine code for one block. Any `address` it has had is valid while this object lives.

    LLVM takes far longer to optimise a large kernel than a short run lasts. So a `hasty` one starts
    as a draft, and is optimised only once it has been used enough. Both give the same bits.
    """

    def __init__(self, source: str, hasty: bool = False) -> None:
        self.source = source
        self._engines = list[llvm.ExecutionEngine]()
        self._size = source.count("\n")
        began = time.perf_counter()
        is_draft = hasty and self._size > _WORTH_A_DRAFT
        self.with_room(lambda: self._build(is_draft))
        # Optimising pays once the draft has run for as long as that would take.
        times = 2 + self._size / _MANY_INSTRUCTIONS
        self._credit = times * (time.perf_counter() - began) if is_draft else math.inf

    def was_used(self, seconds: float) -> None:
        self._credit -= seconds
        if self._credit < 0:
            with compile_lock:
                if self._credit < 0:
                    self.with_room(lambda: self._build(is_draft=False))
                    self._credit = math.inf

    def with_room(self, work: Callable[[], None]) -> None:
        """A large kernel keeps its values on the stack, and the caller's may be only 2 MB."""
        room = _STACK_FOR_A_VALUE * self._size
        return work() if room < _SMALLEST_STACK else with_stack(room, work)

    def _build(self, is_draft: bool) -> None:
        if (is_large := self._size > _MANY_INSTRUCTIONS) and not is_draft:
            log.info("Compiling a large system, which can take a minute or more.")
        engine = engine_for(self.source, effort=0 if is_draft else 1 if is_large else 2)
        engine.finalize_object()
        self._engines.append(engine)
        self._sweep = _SWEEP(engine.get_function_address("sweep"))
        self.address: int = engine.get_function_address("kernel")

    def sweep(self, blocks: NDArray[np.float64]) -> None:
        """Run on each of `blocks[block, row, lane]`, in place and without the GIL."""
        if len(blocks):
            self.run(lambda: self._sweep(blocks.ctypes.data, len(blocks), blocks.strides[0]))

    def run(self, work: Callable[[], None]) -> None:
        """Does `work`, which calls this kernel, with room for it and on its account."""
        began = time.perf_counter()
        self.with_room(work)
        self.was_used(time.perf_counter() - began)

    def assembly(self) -> str:
        return str(host_machine(effort=2).emit_assembly(llvm.parse_assembly(self.source)))


def with_stack(size: int, work: Callable[[], Done]) -> Done:
    """On a thread that has so many bytes of stack to spare."""
    with ThreadPoolExecutor(1) as thread:
        with _stack_lock:
            usual = threading.stack_size(2**20 * (8 + size // 2**20))
            try:
                done = thread.submit(work)
            finally:
                threading.stack_size(usual)
        return done.result()


def compile_kernel(
    reads: Mapping[Expr, int],
    writes: Mapping[int, Expr],
    width: int,
    flag: Expr = FALSE,
    precision: Precision = FLOAT64,
    hasty: bool = False,
) -> Kernel:
    """Machine code that works out `writes` from `reads`, for a block of `width` lanes."""
    with compile_lock:
        return _compile(tuple(reads.items()), tuple(writes.items()), flag, width, precision, hasty)


@functools.lru_cache(maxsize=256)
def _compile(
    reads: tuple[tuple[Expr, int], ...],
    writes: tuple[tuple[int, Expr], ...],
    flag: Expr,
    width: int,
    precision: Precision,
    hasty: bool,
) -> Kernel:
    """Equal graphs are the same objects, so tracing a model again finds its code here."""
    return Kernel(lower(dict(reads), dict(writes), flag, width, precision), hasty)


def engine_for(source: str, effort: int) -> llvm.ExecutionEngine:
    """An engine that will compile the LLVM assembly `source` for this CPU, once it is finalised."""
    machine = host_machine(effort)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(source), machine)


def host_machine(effort: int) -> llvm.TargetMachine:
    """This CPU. On Windows llvmlite appends -elf to its triple, as the JIT needs."""
    cpu = target()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=cpu.cpu, features=cpu.features, opt=effort, jit=True
    )


def foreign_machine(triple: str, **options: str) -> llvm.TargetMachine:
    """A machine that is compiled for but not run on here, such as a GPU or a browser."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    # With the JIT's code model, the triple would gain -elf on Windows, and wasm32 then crashes.
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(opt=3, codemodel="default", **options)


def aligned_zeros(*shape: int, precision: Precision = FLOAT64) -> NDArray[Any]:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * precision.bits // 8
    spare = np.zeros(size + _CACHE_LINE, dtype=np.uint8)
    skip = -spare.ctypes.data % _CACHE_LINE
    return spare[skip : skip + size].view(precision.dtype).reshape(shape)
