"""Where a store's bytes live: a folder, a URL, or memory. Each is a table of keys, as in zarr."""

import asyncio
import contextlib
import errno
import logging
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import psutil
from zarr.abc.store import Store as ZarrStore
from zarr.core.buffer import Buffer, default_buffer_prototype
from zarr.core.sync import sync
from zarr.storage import LocalStore, MemoryStore

from chaoskit.errors import InputError, RunError, refuse_without, warn
from chaoskit.files import PathLike, user_path, written_as

log = logging.getLogger(__name__)

DOCUMENT = "zarr.json"

_LOCK = ".chaoskit.lock"
_PARTIAL = re.compile(r"\.[0-9a-f]+\.partial$")
_AT_ONCE = 8
_PERMANENT_ERRORS = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENAMETOOLONG, errno.ENOTDIR)


class Backend:
    """A store's bytes, in any place that zarr reaches."""

    address: str | None = None
    """How another process, started anywhere, names it."""
    options: Mapping[str, Any] = {}
    is_listed = True

    def __init__(self, zarr: ZarrStore) -> None:
        self.zarr = zarr

    def get(self, key: str) -> bytes | None:
        """The content of `key`, or None if it is not there."""
        with self.failing_to("read"):
            buffer = sync(self.zarr.get(key, default_buffer_prototype()))
        return None if buffer is None else buffer.to_bytes()

    def is_absence(self, error: Exception) -> bool:
        """Whether an error in reading a key means only that it is not there."""
        return False

    def put(self, files: Mapping[str, bytes]) -> None:
        """Writes the files in no particular order, each one whole or not at all."""
        wrap = default_buffer_prototype().buffer.from_bytes
        with self.failing_to("write"):
            for_each(lambda key: self.zarr.set(key, wrap(files[key])), files)

    def delete(self, keys: Iterable[str]) -> None:
        """Deletes those of `keys` that exist."""
        with self.failing_to("delete from"):
            for_each(self._delete, keys)

    async def _delete(self, key: str) -> None:
        await self.zarr.delete(key)

    def children(self) -> list[str]:
        """The names at the top level of the store."""
        raise NotImplementedError

    def files(self, folder: str = "", expected: Iterable[str] = ()) -> dict[str, int]:
        """The size of each key in `folder`. Where nothing is listed, only those `expected` show."""
        raise NotImplementedError

    def merges(self, name: str, other: str) -> bool:
        """Whether two names would be one folder."""
        return False

    def linked_folder(self, names: Iterable[str]) -> str | None:
        """The key of a link to a folder, if there is one among the folders `names` or in them."""
        return None

    def lies_in(self, other: "Backend") -> bool:
        """Whether this place is `other` or inside it, however the two are spelt."""
        return False

    def free_bytes(self) -> float:
        """How many more bytes there is room for."""
        return float(psutil.virtual_memory().available) / 2  # the result is then read out whole

    def check_writable(self) -> None:
        """Raises if it is known that nothing can be written here."""
        pass

    @contextlib.contextmanager
    def claimed(self, wait: bool) -> Iterator[None]:
        """Keeps other writers out, where that can be done."""
        yield

    def sweep(self, names: list[str]) -> None:
        """Delete empty folders and killed writers' leavings, at the top and within `names`."""

    @contextlib.contextmanager
    def failing_to(self, verb: str) -> Iterator[None]:
        """Turns the system's errors into chaoskit's, which say "Cannot `verb` ..."."""
        try:
            yield
        except OSError as error:
            kind = InputError if error.errno in _PERMANENT_ERRORS else RunError
            raise kind(f"Cannot {verb} {self}: {error.strerror or error}.") from None


class Memory(Backend):
    """A store's bytes in this process's memory."""

    def __init__(self) -> None:
        self._buffers: dict[str, Buffer] = {}
        super().__init__(MemoryStore(self._buffers))

    def __str__(self) -> str:
        return "memory"

    # These go round zarr, which would hand each of a run's hundreds of calls to another thread.
    def get(self, key: str) -> bytes | None:
        buffer = self._buffers.get(key)
        return None if buffer is None else buffer.to_bytes()

    def put(self, files: Mapping[str, bytes]) -> None:
        wrap = default_buffer_prototype().buffer.from_bytes
        for key, content in files.items():
            self._buffers[key] = wrap(content)

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._buffers.pop(key, None)

    def children(self) -> list[str]:
        return sorted({key.partition("/")[0] for key in list(self._buffers)})

    def files(self, folder: str = "", expected: Iterable[str] = ()) -> dict[str, int]:
        prefix = folder and f"{folder}/"
        buffers = self._buffers.copy()  # since other threads may be writing
        return {key: len(buffer) for key, buffer in buffers.items() if key.startswith(prefix)}


class Folder(Backend):
    """A store's bytes in a local folder."""

    def __init__(self, path: Path) -> None:
        self._root = path.absolute()
        super().__init__(LocalStore(self._root))
        self.path = path
        self.address = str(path.absolute())
        self._locked = False

    def __str__(self) -> str:
        return str(self.path)

    # These go round zarr, which would make the folder to read it, and is slow over many files.
    def get(self, key: str) -> bytes | None:
        with self.failing_to("read"), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return (self.path / key).read_bytes()
        return None

    def put(self, files: Mapping[str, bytes]) -> None:
        with self.failing_to("write"):
            for key, content in files.items():
                write_whole(self._root / key, content)

    def delete(self, keys: Iterable[str]) -> None:
        with self.failing_to("delete from"):
            for key in keys:
                (self.path / key).unlink(missing_ok=True)

    def children(self) -> list[str]:
        with self.failing_to("read"):
            if self.path.is_file():
                raise InputError(f"{self} is a file, not a chaoskit store.")
            found = self.path.iterdir() if self.path.is_dir() else ()
            return [child.name for child in found if not _is_leftover(child)]

    def files(self, folder: str = "", expected: Iterable[str] = ()) -> dict[str, int]:
        """A link to a folder could lead anywhere, so behind one only those `expected` show."""
        keys = dict.fromkeys(expected)
        for place, _, names in os.walk(self.path / folder):
            prefix = "".join(f"{part}/" for part in Path(place).relative_to(self.path).parts)
            keys |= dict.fromkeys(prefix + name for name in names)
        sizes = {}
        for key in keys:
            with contextlib.suppress(OSError):  # it is missing, or a writer has just renamed it
                sizes[key] = (self.path / key).stat().st_size
        return sizes

    def linked_folder(self, names: Iterable[str]) -> str | None:
        for name in sorted(names):
            if (self.path / name).is_symlink():
                return name
            for place, folders, _ in os.walk(self.path / name):
                for path in (Path(place, folder) for folder in folders):
                    if path.is_symlink():
                        return path.relative_to(self.path).as_posix()
        return None

    def lies_in(self, other: Backend) -> bool:
        if not isinstance(other, Folder) or not other.path.exists():
            return False
        resolved = self.path.resolve()
        return any(
            path.exists() and path.samefile(other.path) for path in (resolved, *resolved.parents)
        )

    def merges(self, name: str, other: str) -> bool:
        with self.failing_to("write"), tempfile.TemporaryDirectory(dir=self._nearest()) as trial:
            Path(trial, name).mkdir()
            return Path(trial, other).exists()

    def free_bytes(self) -> float:
        return shutil.disk_usage(self._nearest()).free

    def check_writable(self) -> None:
        if not (nearest := self._nearest()).is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"Cannot write {self}: {nearest} is no folder that you can write to.")

    @contextlib.contextmanager
    def claimed(self, wait: bool) -> Iterator[None]:
        """The lock is the system's, so it dies with its process."""
        with self.failing_to("write"):
            self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / _LOCK, thread_local=False, fallback_to_soft=False)
        try:
            self._acquire(lock, wait)
        except OSError as error:
            warn(
                f"There is no lock on {self} ({error.strerror}): start no other run there until "
                "this one ends."
            )
        self._locked = lock.is_locked
        try:
            yield
        finally:
            self._locked = False
            with contextlib.suppress(OSError):  # while it is held, so that no two can have it
                (self.path / _LOCK).unlink()
            lock.release()

    def _acquire(self, lock: filelock.BaseFileLock, wait: bool) -> None:
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            if not wait:
                raise InputError(f"Another process is writing {self}: stop it first.") from None
            log.info(f"Another process is writing {self}. Waiting for it.")
            lock.acquire()

    def sweep(self, names: list[str]) -> None:
        inside = [path for name in names for path in (self.path / name).rglob("*")]
        if self._locked:  # or else these might be another writer's
            for path in [*self.path.glob("zarr.*.partial"), *inside]:
                if _PARTIAL.search(path.name):
                    path.unlink(missing_ok=True)
        for path in sorted([*inside, *(self.path / name for name in names)], reverse=True):
            with contextlib.suppress(OSError):
                path.rmdir()

    def _nearest(self) -> Path:
        with self.failing_to("write"):
            return next(p for p in (self.path, *self.path.absolute().parents) if p.exists())


def backend_at(where: PathLike | None, options: Mapping[str, Any] | None = None) -> Backend:
    """The backend for a path or a URL, or one in memory for None."""
    if isinstance(where, str):
        where = re.sub("^(file|local)://", "", where)
    if isinstance(where, str) and "://" in where:
        from chaoskit.store.backends.published import Published
        from chaoskit.store.backends.remote import Remote

        backend_class = Published if re.match("https?:", where) else Remote
        return backend_class(where, options or {})
    refuse_without("a URL", storage_options=options or None)
    text = str(where)
    if re.match(r"\w\w+:/", text):
        shown = re.sub(r"[^/]*@|[?].*", "", text)  # without credentials
        raise InputError(
            f"{shown} looks like a URL that lost a slash. Give it as text, not a Path."
        )
    return Memory() if where is None else Folder(user_path(text))


def write_whole(path: Path, content: bytes) -> None:
    """Writes a file atomically. If this is killed, `Folder.sweep` removes what it leaves."""
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    with written_as(path.with_suffix(f".{uuid.uuid4().hex}.partial"), path) as file:
        file.write(content)


def for_each(act: Callable[[str], Awaitable[None]], keys: Iterable[str]) -> None:
    """Awaits `act` on each key, a few at once. Nothing is left running after an error."""
    waiting = iter(keys)

    async def work() -> None:
        for key in waiting:
            await act(key)

    async def all_of_them() -> list[BaseException | None]:
        return await asyncio.gather(*(work() for _ in range(_AT_ONCE)), return_exceptions=True)

    for error in filter(None, sync(all_of_them())):
        raise error


def _is_leftover(path: Path) -> bool:
    return path.name == _LOCK or (path.match("zarr.*") and bool(_PARTIAL.search(path.name)))
