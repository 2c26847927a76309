"""NVIDIA's driver, and the PTX that it takes."""

import functools
from typing import Any

import llvmlite.binding as llvm

from chaoskit.engine.gpu.layout import THREADS_IN_A_BLOCK
from chaoskit.engine.gpu.module import Source
from chaoskit.errors import InputError
from chaoskit.kernels.jit import foreign_machine

OLDEST_CARD, OLDEST_DRIVER = 7, 12  # the major versions of its compute capability, and of CUDA

_ENTRY = """
declare void @lane(ptr, i64) convergent
define i64 @any_in_warp(i64 %vote) alwaysinline convergent {{
  %own = icmp ne i64 %vote, 0
  %any = call i1 @llvm.nvvm.vote.any.sync(i32 -1, i1 %own)
  %result = zext i1 %any to i64
  ret i64 %result
}}
define ptx_kernel void @drive(ptr byval([{size} x i8]) align 8 %argument) convergent {{
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %within = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = mul i32 %block, {threads}
  %narrow = add i32 %first, %within
  %thread = zext i32 %narrow to i64
  call void @lane(ptr %argument, i64 %thread)
  ret void
}}
"""


def ptx(source: Source) -> bytes:
    """Each operation in it names its rounding, so the driver fuses none."""
    entry = _ENTRY.format(size=source.argument.itemsize, threads=THREADS_IN_A_BLOCK)
    return str(_machine().emit_assembly(source.linked(entry, _machine()))).encode() + b"\0"


@functools.cache
def _machine() -> llvm.TargetMachine:
    return foreign_machine("nvptx64-nvidia-cuda", cpu=f"sm_{OLDEST_CARD}0", features="+ptx70")


def driver() -> Any:
    """Its functions. Raises unless they can be used."""
    try:
        from cuda.bindings import driver
    except ImportError:
        raise InputError(
            "A GPU needs chaoskit's extra [cuda], which is not installed. Or leave out --device."
        ) from None
    try:
        _, version = driver.cuDriverGetVersion()
    except (RuntimeError, OSError):  # its library could not be loaded
        raise InputError(
            "A GPU needs NVIDIA's driver, and this machine has none. Or leave out --device."
        ) from None
    if (version or 0) < 1000 * OLDEST_DRIVER:
        raise InputError(
            f"The GPU's driver is too old: it has CUDA {(version or 0) // 1000}, and "
            f"{OLDEST_DRIVER} is the least. Update it."
        )
    return driver
