"""Stands in for NVIDIA's driver, so that all the code for a GPU can be tested without one.

It runs the same module on the CPU, a thread at a time.
"""

import ctypes
from enum import Enum, IntEnum
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from chaoskit.engine.gpu.module import Source
from chaoskit.kernels.jit import host_machine, with_stack

_ENTRY = """
declare void @lane(ptr, i64)
define i64 @any_in_warp(i64 %vote) alwaysinline {
  ret i64 %vote
}
define void @drive(ptr %argument, i64 %threads) {
entry:
  br label %loop
loop:
  %thread = phi i64 [0, %entry], [%next, %loop]
  call void @lane(ptr %argument, i64 %thread)
  %next = add i64 %thread, 1
  %more = icmp ult i64 %next, %threads
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
"""
_DRIVE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)
_STACK = 2**26


class CUresult(IntEnum):
    CUDA_SUCCESS = 0


Answer = tuple[Any, ...]
_DONE: Answer = (CUresult.CUDA_SUCCESS,)


def image(source: Source) -> llvm.ExecutionEngine:
    machine = host_machine(effort=1)
    return llvm.create_mcjit_compiler(source.linked(_ENTRY, machine), machine)


class Driver:
    """Its names and their arguments are those of `cuda.bindings.driver`."""

    class CUdevice_attribute(Enum):
        """Each with this card's answer."""

        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 1
        CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO = 2
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 9

    class CUjit_option(IntEnum):
        CU_JIT_ERROR_LOG_BUFFER = 5
        CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6

    def __init__(self) -> None:
        self.memory: dict[int, np.ndarray] = {}

    def _accept(self, *_: Any) -> Answer:
        return _DONE

    def _answer_one(self, *_: Any) -> Answer:
        return *_DONE, 1

    cuInit = cuDevicePrimaryCtxSetFlags = cuStreamSynchronize = _accept
    cuCtxPushCurrent = cuCtxPopCurrent = _accept
    cuDeviceGetCount = cuDeviceGet = cuDevicePrimaryCtxRetain = cuStreamCreate = _answer_one

    def cuOccupancyMaxActiveBlocksPerMultiprocessor(self, *_: Any) -> Answer:
        return *_DONE, 2

    def cuDeviceGetName(self, _length: int, _device: int) -> Answer:
        return *_DONE, b"emulator\0"

    def cuDeviceGetAttribute(self, attribute: CUdevice_attribute, _device: int) -> Answer:
        return *_DONE, attribute.value

    def cuMemAlloc(self, size: int) -> Answer:
        block = np.full(size, 0xFF, dtype=np.uint8)  # NaN, should anything be read unwritten
        self.memory[block.ctypes.data] = block
        return *_DONE, block.ctypes.data

    def cuMemFree(self, address: int) -> Answer:
        del self.memory[address]
        return _DONE

    def cuMemsetD8Async(self, address: int, value: int, size: int, _stream: int) -> Answer:
        ctypes.memset(address, value, size)
        return _DONE

    def cuMemcpyHtoDAsync(self, to: int, source: int, size: int, _stream: int) -> Answer:
        ctypes.memmove(to, source, size)
        return _DONE

    cuMemcpyDtoHAsync = cuMemcpyHtoDAsync

    def cuModuleLoadDataEx(self, engine: llvm.ExecutionEngine, *_options: Any) -> Answer:
        with_stack(_STACK, engine.finalize_object)
        return *_DONE, engine

    def cuModuleGetFunction(self, engine: llvm.ExecutionEngine, name: bytes) -> Answer:
        return *_DONE, (engine, _DRIVE(engine.get_function_address(name.decode())))

    def cuLaunchKernel(self, function: Any, *details: int) -> Answer:
        blocks, _, _, threads, *_, arguments, _ = details
        argument = ctypes.c_void_p.from_address(arguments)
        with_stack(_STACK, lambda: function[1](argument, blocks * threads))
        return _DONE
