"""The CPU that kernels are compiled for. numba's NUMBA_CPU_NAME and NUMBA_CPU_FEATURES apply."""

import functools
from dataclasses import dataclass

import llvmlite.binding as llvm
from numba import config


@dataclass(frozen=True)
class Target:
    """What the CPU that kernels are compiled for can do."""

    cpu: str
    features: str

    def _has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @functools.cached_property
    def register_lanes(self) -> int:
        """How many float64 values one vector register holds."""
        return 8 if self._has("avx512f") else 4 if self._has("avx") else 2

    @property
    def has_fma(self) -> bool:
        return self._has("fma") or llvm.get_process_triple().startswith(("aarch64", "arm64"))


@functools.cache
def target() -> Target:
    """This machine's CPU."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = config.CPU_FEATURES
    if features is None:
        try:
            features = llvm.get_host_cpu_features().flatten()
        except RuntimeError:  # LLVM cannot list them on every platform
            features = ""
    return Target(config.CPU_NAME or llvm.get_host_cpu_name(), features)
