"""Where a store's bytes live: a folder, a URL, or memory. Each is a table of keys, as in zarr."""

import contextlib
import errno
import logging
import os
import re
import shutil
import sys
from collections.abc import AsyncIterator, Iterator, Mapping
from pathlib import Path
from typing import Any

import psutil
from zarr.abc.store import Store as ZarrStore
from zarr.core.buffer import default_buffer_prototype
from zarr.core.sync import sync
from zarr.storage import FsspecStore, LocalStore, MemoryStore

from chaoskit.errors import InputError, RunError, refuse_without
from chaoskit.files import PathLike, user_path

log = logging.getLogger(__name__)

_SECRETS = re.compile("KEY|SECRET|TOKEN|PASSWORD|CREDENTIAL", re.IGNORECASE)
_PERMANENT_ERRORS = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENAMETOOLONG, errno.ENOTDIR)


class Backend:
    """The memory of this process, and what the other places share with it."""

    address: str | None = None
    """How another process, started anywhere, names it."""
    options: Mapping[str, Any] = {}

    def __init__(self, zarr: ZarrStore | None = None) -> None:
        self.zarr = zarr or MemoryStore()

    def __str__(self) -> str:
        return "memory"

    def get(self, key: str) -> bytes | None:
        with self.failing_to("read"):
            buffer = sync(self.zarr.get(key, default_buffer_prototype()))
        return None if buffer is None else buffer.to_bytes()

    def put(self, key: str, content: bytes) -> None:
        """Whole or not at all."""
        with self.failing_to("write"):
            sync(self.zarr.set(key, default_buffer_prototype().buffer.from_bytes(content)))

    def delete(self, key: str) -> None:
        with self.failing_to("write"):
            sync(self.zarr.delete(key))

    def remove(self, name: str) -> None:
        """One of `children`, with all that it holds."""
        with self.failing_to("write"):
            sync(self.zarr.delete_dir(name))

    def children(self) -> list[str]:
        with self.failing_to("read"):
            return sync(_gathered(self.zarr.list_dir("")))

    def files(self) -> dict[str, int]:
        """The size of each key."""
        return {key: len(self.get(key) or b"") for key in sync(_gathered(self.zarr.list()))}

    def free_bytes(self) -> float:
        return float(psutil.virtual_memory().available) / 2  # the result is then read out whole

    def check_writable(self) -> None:
        pass

    @contextlib.contextmanager
    def claimed(self, wait: bool) -> Iterator[None]:
        """Keeps other writers out, where that can be done."""
        yield

    def sweep(self, names: list[str]) -> None:
        """Delete what killed writers left behind, at the top and in the arrays `names`."""

    @contextlib.contextmanager
    def failing_to(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            kind = InputError if error.errno in _PERMANENT_ERRORS else RunError
            raise kind(f"Cannot {verb} {self}: {error.strerror or error}.") from None


class Folder(Backend):
    def __init__(self, path: Path) -> None:
        super().__init__(LocalStore(path.absolute()))
        self.path, self.address, self._locked = path, str(path.absolute()), False

    def __str__(self) -> str:
        return str(self.path)

    # Reading goes round zarr, which would make the folder.
    def get(self, key: str) -> bytes | None:
        with self.failing_to("read"), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return (self.path / key).read_bytes()
        return None

    def children(self) -> list[str]:
        with self.failing_to("read"):
            if self.path.is_file():
                raise InputError(f"{self} is a file, not a chaoskit store.")
            found = self.path.iterdir() if self.path.is_dir() else ()
            return [child.name for child in found if not child.match("zarr.*.partial")]

    def files(self) -> dict[str, int]:
        sizes = {}
        for folder, _, names in os.walk(self.path):
            prefix = "".join(f"{part}/" for part in Path(folder).relative_to(self.path).parts)
            for name in names:
                with contextlib.suppress(FileNotFoundError):  # a writer has just renamed it
                    sizes[prefix + name] = Path(folder, name).stat().st_size
        return sizes

    def free_bytes(self) -> float:
        return shutil.disk_usage(self._nearest()).free

    def check_writable(self) -> None:
        if not (nearest := self._nearest()).is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"Cannot write {self}: {nearest} is no folder that you can write to.")

    @contextlib.contextmanager
    def claimed(self, wait: bool) -> Iterator[None]:
        """The lock is on the folder itself, so it leaves no file, and dies with its process."""
        with self.failing_to("write"):
            self.path.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as held:
            if sys.platform != "win32":
                with contextlib.suppress(OSError):  # some network file systems have no locks
                    held.callback(os.close, folder := os.open(self.path, os.O_RDONLY))
                    self._lock(folder, wait)
            yield

    def sweep(self, names: list[str]) -> None:
        if self._locked:  # or else these might be another writer's
            inside = (path for name in names for path in self.path.glob(f"{name}/**/*.partial"))
            for path in [*self.path.glob("zarr.*.partial"), *inside]:
                path.unlink(missing_ok=True)

    def _lock(self, folder: int, wait: bool) -> None:
        import fcntl

        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not wait:
                raise InputError(f"Another process is writing {self}: stop it first.") from None
            log.info(f"Another process is writing {self}. Waiting for it.")
            fcntl.flock(folder, fcntl.LOCK_EX)
        self._locked = True

    def _nearest(self) -> Path:
        with self.failing_to("write"):
            return next(p for p in (self.path, *self.path.absolute().parents) if p.exists())


class Remote(Backend):
    """Anything that fsspec reaches. Credentials come from its usual sources, or from `options`."""

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        if re.search("@|[?]", url.partition("://")[2]):
            raise InputError(
                "A store's URL must hold no credentials and no query, since it is printed. Give "
                "them in the environment, such as AWS_ACCESS_KEY_ID."
            )
        self.address, self.options = url.rstrip("/"), options
        uncached = {"use_listings_cache": False, **options}
        try:
            self._files = FsspecStore.from_url(self.address, uncached)
        except ImportError as error:
            extra = "chaoskit's extra [s3]" if url.startswith("s3") else f"its package ({error})"
            raise InputError(f"{url} needs {extra}, which is not installed.") from None
        except ValueError as error:
            raise InputError(f"Cannot use {url}: {error}.") from None
        super().__init__(self._files)

    def __str__(self) -> str:
        return str(self.address)

    def files(self) -> dict[str, int]:
        root = self._files.path.strip("/") + "/"
        with self.failing_to("read"):
            found = sync(self._files.fs._find(self._files.path, detail=True))
        return {key.lstrip("/").removeprefix(root): about["size"] for key, about in found.items()}

    def children(self) -> list[str]:
        with self.failing_to("read"):
            try:
                found = sync(self._files.fs._ls(self._files.path, detail=False))
            except FileNotFoundError:
                return []
        # An object at the store's own key is listed too, under the name "", and is in the way.
        root = self._files.path.strip("/")
        return [key.strip("/").removeprefix(root).strip("/") for key in found]

    def free_bytes(self) -> float:
        return float("inf")

    @contextlib.contextmanager
    def failing_to(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (InputError, RunError):
            raise
        except Exception as error:  # each backend has errors of its own
            kind = (
                InputError if isinstance(error, PermissionError | FileNotFoundError) else RunError
            )
            reason = self._without_secrets(str(error) or type(error).__name__).rstrip(".")
            raise kind(f"Cannot {verb} {self}: {reason}.") from None

    def _without_secrets(self, text: str) -> str:
        settings = [*os.environ.items(), *self.options.items()]
        for name, value in settings:
            if isinstance(value, Mapping):
                settings.extend(value.items())
            elif _SECRETS.search(name) and isinstance(value, str) and len(value) > 5:
                text = text.replace(value, "[hidden]")
        return text


def backend_at(where: PathLike | None, options: Mapping[str, Any] | None = None) -> Backend:
    if isinstance(where, str) and "://" in where and not where.startswith("file://"):
        return Remote(where, options or {})
    refuse_without("a URL", storage_options=options or None)
    if re.match(r"\w\w+:/", text := str(where).removeprefix("file://")):
        raise InputError(f"{text} looks like a URL that lost a slash. Give it as text, not a Path.")
    return Backend() if where is None else Folder(user_path(text))


async def _gathered(keys: AsyncIterator[str]) -> list[str]:
    return [key async for key in keys]
