"""Stores at a URL. fsspec reads a path as a pattern in `rm` and `cat`, so neither is ever used."""

import contextlib
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from zarr.core.sync import sync
from zarr.storage import FsspecStore

from chaoskit.errors import InputError, RunError
from chaoskit.store.backends import DOCUMENT, Backend, for_each

log = logging.getLogger(__name__)

_ABSENCES_CONFIRMED = 3
_SECRETS = re.compile("KEY|SECRET|TOKEN|PASSWORD|CREDENTIAL", re.IGNORECASE)


class Remote(Backend):
    """Anything that fsspec reaches. Credentials come from its usual sources, or from `options`."""

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        if re.search("@|[?]", url.partition("://")[2]):
            raise InputError(
                "A store's URL must hold no credentials and no query, since it is printed. Give "
                "them in the environment, such as AWS_ACCESS_KEY_ID."
            )
        if "::" in url.rpartition("://")[2]:
            raise InputError(f"Cannot use {url}: fsspec takes :: for a chain of URLs.")
        self.address, self.options = url.rstrip("/"), options
        uncached = {"use_listings_cache": False, **options}
        try:
            files = FsspecStore.from_url(self.address, uncached)
        except ImportError as error:
            extra = "chaoskit's extra [s3]" if url.startswith("s3") else f"its package ({error})"
            raise InputError(f"{url} needs {extra}, which is not installed.") from None
        except (ValueError, TypeError) as error:
            raise InputError(f"Cannot use {url}: {error}.") from None
        super().__init__(files)
        self._fs, self._path = files.fs, files.path

    def __str__(self) -> str:
        return str(self.address)

    def files(self, folder: str = "", expected: Iterable[str] = ()) -> dict[str, int]:
        root = self._path.strip("/") + "/"
        with self.failing_to("read"):
            found = sync(self._fs._find(f"{self._path}/{folder}".rstrip("/"), detail=True))
        return {key.lstrip("/").removeprefix(root): about["size"] for key, about in found.items()}

    def children(self) -> list[str]:
        with self.failing_to("read"):
            try:
                found = sync(self._fs._ls(self._path, detail=False))
            except FileNotFoundError:
                return []
        # An object at the store's own key is listed too, under the name "", and is in the way.
        return [key.strip("/").removeprefix(self._path.strip("/")).strip("/") for key in found]

    async def _delete(self, key: str) -> None:
        """One request for each, since a refusal within a bulk delete is not reported."""
        with contextlib.suppress(FileNotFoundError):
            await self._fs._rm_file(f"{self._path}/{key}")

    def free_bytes(self) -> float:
        return float("inf")

    @contextlib.contextmanager
    def claimed(self, wait: bool) -> Iterator[None]:
        log.info(f"There is no lock on {self}: start no other run there until this one ends.")
        yield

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


class Published(Remote):
    """On a web server, which can only be read, and is never asked to list a folder."""

    is_listed = False

    def get(self, key: str) -> bytes | None:
        with self.failing_to("read"):
            try:
                return bytes(sync(self._fs._cat_file(f"{self._path}/{key}")))
            except FileNotFoundError:
                return None
            except Exception as error:
                if self.is_absence(error) and key != DOCUMENT:
                    return None
                raise

    def is_absence(self, error: Exception) -> bool:
        """A server that hides its folders may answer "forbidden"."""
        return getattr(error, "status", None) == 403

    def files(self, folder: str = "", expected: Iterable[str] = ()) -> dict[str, int]:
        sizes = {}

        async def ask(key: str) -> None:
            with contextlib.suppress(FileNotFoundError):
                sizes[key] = (await self._fs._info(f"{self._path}/{key}"))["size"] or 0

        with self.failing_to("read"):
            for_each(ask, keys := list(expected))
        for key in [key for key in keys if key not in sizes][:_ABSENCES_CONFIRMED]:
            self.get(key)  # raises if the server has failed, which asking does not tell
        return sizes

    def children(self) -> list[str]:
        return [] if self.get(DOCUMENT) is None else [DOCUMENT]

    def check_writable(self) -> None:
        raise InputError(f"Cannot write {self}: a store on the web can only be read.")
