"""Stores at a URL. fsspec reads a path as a pattern in `rm` and `cat`, so neither is ever used."""

import contextlib
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from zarr.core.sync import sync
from zarr.storage import FsspecStore

from chaoskit.errors import InputError, RunError
from chaoskit.store.backends import Backend

log = logging.getLogger(__name__)

_SECRETS = re.compile("KEY|SECRET|TOKEN|PASSWORD|CREDENTIAL", re.IGNORECASE)
_URL = re.compile(r"""(?P<scheme>\w+://)([^\s/]*@)?(?P<place>[^\s?'"]*)(\?[^\s'"]*)?""")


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
        self.address = url.rstrip("/")
        self.options = options
        try:
            files = FsspecStore.from_url(self.address, self._for_fsspec(options))
        except ImportError as error:
            extra = "chaoskit's extra [s3]" if url.startswith("s3") else f"its package ({error})"
            raise InputError(f"{url} needs {extra}, which is not installed.") from None
        except (ValueError, TypeError) as error:
            raise InputError(f"Cannot use {url}: {error}.") from None
        super().__init__(files)
        self._fs = files.fs
        self._path = files.path

    def __str__(self) -> str:
        return str(self.address)

    def _for_fsspec(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {"use_listings_cache": False, **options}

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

    def lies_in(self, other: Backend) -> bool:
        if not isinstance(other, Remote) or self._fs.protocol != other._fs.protocol:
            return False
        return PurePosixPath("/", self._path).is_relative_to(PurePosixPath("/", other._path))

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
            is_bad_input = isinstance(error, PermissionError | FileNotFoundError)
            kind = InputError if is_bad_input else RunError
            reason = self._without_secrets(self._explain(error)).rstrip(".")
            raise kind(f"Cannot {verb} {self}: {reason}.") from None

    def _explain(self, error: Exception) -> str:
        return str(error) or type(error).__name__

    def _without_secrets(self, text: str) -> str:
        text = _URL.sub(r"\g<scheme>\g<place>", text)  # a proxy's password, a redirect's signature
        settings = [*os.environ.items(), *self.options.items()]
        for name, value in settings:
            if isinstance(value, Mapping):
                settings.extend(value.items())
            elif _SECRETS.search(name) and isinstance(value, str) and len(value) > 5:
                text = text.replace(value, "[hidden]")
        return text
