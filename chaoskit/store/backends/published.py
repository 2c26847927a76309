"""Stores on a web server, which can only be read, and is never asked to list a folder."""

import asyncio
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

import aiohttp
from zarr.core.sync import sync

from chaoskit.errors import InputError
from chaoskit.store.backends import DOCUMENT, for_each
from chaoskit.store.backends.remote import Remote

PAUSES = 0.25, 0.5, 1.0, 2.0, 4.0  # seconds, before each further try

_LONGEST_PAUSE = 30.0
_PASSING = {408, 429, 500, 502, 503, 504}


class Published(Remote):
    """A store's bytes on a web server."""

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

    def is_absence(self, error: BaseException) -> bool:
        """Whether an error means "not there". A server that hides its folders says "forbidden"."""
        if isinstance(error, aiohttp.ClientHttpProxyError):
            return False
        absent = HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND
        return isinstance(error, aiohttp.ClientResponseError) and error.status in absent

    def files(self, folder: str = "", expected: Iterable[str] = ()) -> dict[str, int]:
        sizes = {}

        async def ask(key: str) -> None:
            try:
                sizes[key] = (await self._fs._info(f"{self._path}/{key}"))["size"] or 0
            except FileNotFoundError as error:  # fsspec turns every error into this one
                if error.__cause__ and not self.is_absence(error.__cause__):
                    raise error.__cause__ from None

        with self.failing_to("read"):
            for_each(ask, expected)
        return sizes

    def children(self) -> list[str]:
        return [] if self.get(DOCUMENT) is None else [DOCUMENT]

    def check_writable(self) -> None:
        raise InputError(f"Cannot write {self}: a store on the web can only be read.")

    def _for_fsspec(self, options: Mapping[str, Any]) -> dict[str, Any]:
        session = {"trust_env": True, "middlewares": (_retrying,)}  # the first is for proxies
        session |= options.get("client_kwargs") or {}
        return super()._for_fsspec({**options, "client_kwargs": session})

    def _explain(self, error: Exception) -> str:
        if not isinstance(error, aiohttp.ClientResponseError) or error.status < 400:
            return super()._explain(error)
        who = "proxy" if isinstance(error, aiohttp.ClientHttpProxyError) else "server"
        return f"the {who} answered {error.status} {error.message}"


async def _retrying(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp's middleware that asks again after a fault that may pass."""
    # Where a HEAD fails, fsspec goes on to a GET.
    for pause in PAUSES if request.method == "GET" else ():
        try:
            response = await send(request)
            await response.read()  # the body may break off too
        except (aiohttp.ClientSSLError, aiohttp.ClientConnectorDNSError):
            raise
        except aiohttp.ClientHttpProxyError as error:
            if error.status not in _PASSING:
                raise
        except (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError):
            pass
        else:
            if response.status not in _PASSING:
                return response
            pause = max(pause, _pause_asked_for(response))
        await asyncio.sleep(pause)
    return await send(request)


def _pause_asked_for(response: aiohttp.ClientResponse) -> float:
    seconds = response.headers.get("Retry-After", "")
    return min(float(seconds), _LONGEST_PAUSE) if seconds.isdecimal() else 0.0
