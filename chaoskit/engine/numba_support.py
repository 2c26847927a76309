"""All that chaoskit asks of numba: its options, its disk cache, and calling a kernel."""

import contextlib
import functools
import hashlib
import logging
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic, register_jitable

from chaoskit.files import cache_folder
from chaoskit.version import source_digest

F = TypeVar("F", bound=Callable[..., Any])

# The driver allocates nothing, so it can do without numba's counting of references to arrays.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

LINKING = "CHAOSKIT_LINKING"
"""Set in a process that compiles for another machine, where a kernel goes by number."""

log = logging.getLogger(__name__)


def helper(function: F) -> F:
    """Lets compiled code call `function`, which stays plain Python for everyone else."""
    inlines = not os.environ.get(LINKING)  # to pass a lane and its tables costs more than most do
    return cast(F, register_jitable(**OPTIONS, forceinline=inlines)(function))


def call_by_name(builder: Any, name: str, args: Any) -> Any:
    """A call of a function of whole numbers, which is linked in later."""
    llvm.add_symbol(name, 1)  # numba insists on an address, though it is never called here
    kind = ir.FunctionType(ir.IntType(64), [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    function.attributes.add("convergent")  # it may have to meet other threads
    return builder.call(function, args)


def _call_kernel(_: Any, address: Any, block: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        word = ir.IntType(64)
        pointer = ir.IntType(8).as_pointer()
        if os.environ.get(LINKING):
            return call_by_name(builder, "dispatch", args)
        kernel = builder.inttoptr(args[0], ir.FunctionType(word, [pointer]).as_pointer())
        return builder.call(kernel, [builder.inttoptr(args[1], pointer)])

    return numba.uint64(address, block), generate


def _lowest_bit(_: Any, bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.Constant(ir.IntType(1), 0))

    return numba.int64(bits), generate


def _count_bits(_: Any, bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return numba.int64(bits), generate


# By address, because a function passed as an argument would defeat the disk cache.
call_kernel: Callable[[int, int], int] = cast(Any, intrinsic)(_call_kernel)
lowest_bit: Callable[[int], int] = cast(Any, intrinsic)(_lowest_bit)
count_bits: Callable[[int], int] = cast(Any, intrinsic)(_count_bits)


class EntryPoint:
    """A function that is compiled on first use, cached on disk, and run without the GIL."""

    def __init__(self, function: Callable[..., None]) -> None:
        self._function = function
        self._compiled: dict[tuple[Any, ...], Callable[..., None]] = {}
        self._lock = threading.Lock()

    def __call__(self, *args: Any) -> None:
        kinds = tuple(getattr(arg, "itemsize", 0) for arg in args)  # quicker than numba's typeof
        with self._lock:
            if kinds not in self._compiled:
                self._compiled[kinds] = self._load(tuple(map(numba.typeof, args)))
        self._compiled[kinds](*args)

    def _load(self, signature: tuple[Any, ...]) -> Callable[..., None]:
        folder = folder_for_this_source()
        with event.install_listener("numba:compile", _Announcer()):
            try:
                return self._compile(signature, folder)
            except Exception:  # an unwritable or damaged cache can raise almost anything
                shutil.rmtree(folder, ignore_errors=True)
                if not os.access(folder.parent, os.W_OK):
                    log.info(f"Cannot cache the engine in {folder.parent}: set CHAOSKIT_CACHE_DIR.")
                return self._compile(signature, None)

    def _compile(self, signature: tuple[Any, ...], folder: Path | None) -> Callable[..., None]:
        dispatcher: Any = numba.njit(nogil=True, **OPTIONS)(self._function)
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            if not os.access(folder, os.W_OK):  # numba would fall back on the package's folder
                raise PermissionError(folder)
            # numba would run damaged machine code.
            for file, seal in _seals(folder):
                if not seal.exists():
                    file.unlink(missing_ok=True)
            with _numba_cache_in(folder):
                dispatcher.enable_caching()
        compiled = dispatcher.compile(signature)
        if folder is not None and dispatcher.stats.cache_misses:
            for _, seal in _seals(folder):
                seal.touch()
        return cast(Callable[..., None], compiled)


def seal_of(file: Path) -> Path:
    """The empty file whose name vouches for a cached one's content."""
    return file.with_name(hashlib.sha256(file.name.encode() + file.read_bytes()).hexdigest())


def _seals(folder: Path) -> Iterator[tuple[Path, Path]]:
    for file in list(folder.rglob("*.nb[ci]")):
        with contextlib.suppress(FileNotFoundError):  # another process found it damaged
            yield file, seal_of(file)


class _Announcer(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, _: Any) -> None:
        if not self.announced:
            log.info("Compiling the engine, which takes a few seconds.")
        self.announced = True

    def on_end(self, _: Any) -> None:
        pass


@functools.cache
def folder_for_this_source() -> Path:
    """numba notices edits to the entry point's file only, so the folder's name covers the rest."""
    return cache_folder() / f"engine-{source_digest(Path(__file__).parent)}-{numba.__version__}"


@contextlib.contextmanager
def _numba_cache_in(folder: Path) -> Any:
    config: Any = numba.config
    before = config.CACHE_DIR
    config.CACHE_DIR = str(folder)
    try:
        yield
    finally:
        config.CACHE_DIR = before
