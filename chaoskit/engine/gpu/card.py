"""One GPU: its kernels, its memory, and what to say when it fails."""

import contextlib
import functools
import logging
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from chaoskit.engine.gpu import cuda, emulator
from chaoskit.engine.gpu.layout import THREADS_IN_A_BLOCK
from chaoskit.engine.gpu.module import Source
from chaoskit.engine.job import FIRST_ROUNDS
from chaoskit.errors import InputError, RunError
from chaoskit.kernels.jit import compile_lock, with_stack

log = logging.getLogger(__name__)

EMULATOR = "CHAOSKIT_CUDA_EMULATOR"

_SLOW_IN_FLOAT64 = 8  # times as slow as in float32
_SLEEP_WHILE_WAITING = 4  # a context's flag: a thread that spun would take a core from the others
_ALIGNMENT = 256
_STACK_FOR_LLVM = 2**27
_USUAL_QUEUES, _MOST_QUEUES = 8, 32
_LOG_BYTES = 4096


@dataclass
class Launchable:
    function: Any
    argument: np.dtype
    most_blocks: int
    """That the card can hold at once."""
    rounds: int = FIRST_ROUNDS
    """As many as were last found to make a short launch."""


class Card:
    """One GPU, real or emulated, with the kernels that have been loaded on it."""

    def __init__(self, driver: Any, compiler: Callable[[Source], Any], number: int) -> None:
        self._driver = driver
        self._compiler = compiler
        self.name = f"cuda:{number}"
        self._kernels: dict[Source, Launchable] = {}
        self._idle: list[Stream] = []
        self._lock = threading.Lock()
        self.streams_at_work = 0
        self._free_queues = threading.Semaphore(_count_queues())
        if number >= (count := count_of(driver)):
            raise InputError(
                f"There is no GPU {self.name}: this machine has {count}, counted from 0."
            )
        try:
            self._device = self.call("cuDeviceGet", number)
            self.model = self.call("cuDeviceGetName", 256, self._device).split(b"\0")[0].decode()
            if self._attribute("COMPUTE_CAPABILITY_MAJOR") < cuda.OLDEST_CARD:
                least = f"compute capability {cuda.OLDEST_CARD}.0"
                raise InputError(f"The GPU {self.model} is too old: {least} is the least.")
            self.call("cuDevicePrimaryCtxSetFlags", self._device, _SLEEP_WHILE_WAITING)
            self._context = self.call("cuDevicePrimaryCtxRetain", self._device)
        except RunError as error:
            raise InputError(str(error)) from None

    def call(self, function: str, *arguments: Any) -> Any:
        status, *results = getattr(self._driver, function)(*arguments)
        if status.name == "CUDA_ERROR_OUT_OF_MEMORY":
            raise RunError(
                f"The GPU {self.name} is full: end what else uses it, or lower --workers."
            )
        if status:
            raise RunError(f"The GPU {self.name} failed, with {status.name} in {function}.")
        return results[0] if results else None

    @functools.cache  # noqa: B019 (a card lasts as long as the process)
    def mention_float32(self) -> None:
        if (ratio := self._attribute("SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO")) >= _SLOW_IN_FLOAT64:
            log.info(
                f"The GPU {self.model} is {ratio} times as slow in float64 as in float32. For a "
                "preview of a map, try --precision float32."
            )

    def kernel(self, source: Source) -> Launchable:
        with compile_lock, self._as_current():
            if source not in self._kernels:
                image = with_stack(_STACK_FOR_LLVM, lambda: self._compiler(source))
                module = self._load(image)
                function = self.call("cuModuleGetFunction", module, b"drive")
                blocks = self._attribute("MULTIPROCESSOR_COUNT") * self.call(
                    "cuOccupancyMaxActiveBlocksPerMultiprocessor", function, THREADS_IN_A_BLOCK, 0
                )
                self._kernels[source] = Launchable(function, source.argument, blocks)
            return self._kernels[source]

    def _load(self, image: Any) -> Any:
        """The module that the driver assembles. If it refuses, the error quotes its log."""
        option = self._driver.CUjit_option
        jit_log = bytearray(_LOG_BYTES)
        options = [option.CU_JIT_ERROR_LOG_BUFFER, option.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]
        values = [jit_log, len(jit_log)]
        try:
            return self.call("cuModuleLoadDataEx", image, len(options), options, values)
        except RunError as error:
            complaint = jit_log.split(b"\0")[0].decode(errors="replace").strip()
            if not complaint:
                raise
            raise RunError(f"{error} Its compiler says: {complaint}") from None

    @contextlib.contextmanager
    def stream(self) -> Iterator["Stream"]:
        """A stream for the caller alone, so that a tile's stragglers overlap other tiles.

        It waits for one of the card's queues, since streams that share a queue hold each other up.
        """
        with self._free_queues, self._as_current():
            with self._lock:
                stream = self._idle.pop() if self._idle else Stream(self)
                self.streams_at_work += 1
            try:
                yield stream
            finally:
                with self._lock:
                    self._idle.append(stream)
                    self.streams_at_work -= 1

    @contextlib.contextmanager
    def _as_current(self) -> Iterator[None]:
        """Only for a while, since the caller's other libraries work on whichever card is."""
        self.call("cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            self._driver.cuCtxPopCurrent()  # unchecked, so as not to hide the first failure

    def _attribute(self, name: str) -> int:
        attribute = getattr(self._driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(self.call("cuDeviceGetAttribute", attribute, self._device))


class Stream:
    """A queue of work, with memory that it keeps, since to free any would halt every other."""

    def __init__(self, card: Card) -> None:
        self._call = card.call
        self._handle = card.call("cuStreamCreate", 1)
        self._address = self._size = 0

    def divide(self, sizes: Mapping[str, int]) -> dict[str, int]:
        """An address for each of these numbers of bytes."""
        ends = np.cumsum([-(-size // _ALIGNMENT) * _ALIGNMENT for size in sizes.values()]).tolist()
        if ends[-1] > self._size:
            if self._size:
                self._size = 0
                self._call("cuMemFree", self._address)
            self._address = int(self._call("cuMemAlloc", 2 * ends[-1]))
            self._size = 2 * ends[-1]
        return {name: self._address + first for name, first in zip(sizes, [0, *ends], strict=False)}

    def clear(self, address: int, size: int) -> None:
        self._call("cuMemsetD8Async", address, 0, size, self._handle)

    def send(self, array: np.ndarray, address: int) -> None:
        self._call("cuMemcpyHtoDAsync", address, array.ctypes.data, array.nbytes, self._handle)

    def fetch(self, array: np.ndarray, address: int) -> np.ndarray:
        """Once all earlier work is done."""
        if array.size:
            self._call("cuMemcpyDtoHAsync", array.ctypes.data, address, array.nbytes, self._handle)
            self._call("cuStreamSynchronize", self._handle)
        return array

    def launch(self, kernel: Launchable, argument: np.ndarray, threads: int) -> None:
        arguments = np.array([argument.ctypes.data], dtype=np.uint64)
        shape = threads // THREADS_IN_A_BLOCK, 1, 1, THREADS_IN_A_BLOCK, 1, 1
        self._call(
            "cuLaunchKernel", kernel.function, *shape, 0, self._handle, arguments.ctypes.data, 0
        )
        self._call("cuStreamSynchronize", self._handle)


def _count_queues() -> int:
    """How many streams a card serves at once, which NVIDIA's driver reads from the environment."""
    asked = os.environ.get("CUDA_DEVICE_MAX_CONNECTIONS", "")
    if asked.isdecimal() and int(asked) > 0:
        return min(int(asked), _MOST_QUEUES)
    return _USUAL_QUEUES


def count_of(driver: Any) -> int:
    (status,) = driver.cuInit(0)
    if status.name == "CUDA_ERROR_NO_DEVICE" or not (status or driver.cuDeviceGetCount()[1]):
        raise InputError("NVIDIA's driver finds no GPU. Leave out --device, to use the CPU.")
    if status:
        raise InputError(f"The GPU's driver does not start: {status.name}. Update or reinstall it.")
    return int(driver.cuDeviceGetCount()[1])


def card_number(number: int, wraps: bool = False) -> Card:
    """With `wraps`, the numbers go round the cards that there are."""
    with compile_lock:
        driver, compiler = _backend(os.environ.get(EMULATOR, "0") not in ("", "0"))
        return _card(driver, compiler, number % count_of(driver) if wraps else number)


_card = functools.cache(Card)


@functools.cache
def _backend(is_emulated: bool) -> tuple[Any, Callable[[Source], Any]]:
    if is_emulated:
        log.info(f"{EMULATOR} is set, so the GPU's code runs on the CPU.")
        return emulator.Driver(), emulator.image
    return cuda.driver(), cuda.ptx
