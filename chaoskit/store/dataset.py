"""A store as an xarray Dataset."""

import json
from typing import Any

import xarray as xr
from zarr.abc.store import ByteRequest
from zarr.abc.store import Store as ZarrStore
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import WrapperStore

from chaoskit.errors import InputError, RunError, warn
from chaoskit.store.backends import DOCUMENT, Backend
from chaoskit.store.integrity import IntegrityReport, warn_of_disagreement
from chaoskit.store.provenance import members_of
from chaoskit.store.store import Store


class _Restored(WrapperStore[ZarrStore]):
    """A store with its root as it ought to be, and with errors in chaoskit's words."""

    def __init__(self, store: ZarrStore, backend: Backend, root: bytes) -> None:
        super().__init__(store)
        self._backend = backend
        self._root = root

    def _with_store(self, store: ZarrStore) -> "_Restored":
        return _Restored(store, self._backend, self._root)

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        if key == DOCUMENT:
            return prototype.buffer.from_bytes(self._root)
        with self._backend.failing_to("read"):
            try:
                return await super().get(key, prototype, byte_range)
            except Exception as error:
                if self._backend.is_absence(error):
                    return None
                raise


def open_dataset(store: Store, chunked: bool = True) -> xr.Dataset:
    """Opens a store lazily, as dask arrays if `chunked`. Warns if any chunk is missing."""
    header = store.header()
    integrity = IntegrityReport.of(store)
    root = store.root()
    for name, node in members_of(root).items():
        if node.get("shape") and not node.get("dimension_names"):  # a user's, which xarray refuses
            del root["consolidated_metadata"]["metadata"][name]
    source = _Restored(store.backend.zarr, store.backend, json.dumps(root).encode())
    try:
        with store.backend.failing_to("read"):
            chunks: Any = {} if chunked else None
            ds: xr.Dataset = xr.open_zarr(
                source, chunks=chunks, decode_timedelta=False, zarr_format=3
            )
    except (InputError, RunError):
        raise
    except (ValueError, RuntimeError) as error:  # the coordinates are read at once
        raise InputError(
            f"{store} is damaged ({error}). To repair it: {store.how_to_finish()}"
        ) from None

    if not header.complete:
        rest = "cells with status 0 are pending" if header.arrays else "its arrays come at the end"
        state = f"is unfinished, {integrity.done_fraction:.1%} done: {rest}"
        warn(f"{store} {state}. To finish it: {store.how_to_finish()}", depth=1)
    elif integrity.missing:
        lost = f"{len(integrity.missing):,} of its files, such as {integrity.missing[0]}"
        remedy = f"To repair it: {store.how_to_finish()}"
        warn(f"{store} has lost {lost}, which read as empty. {remedy}", depth=1)
        ds.attrs["complete"] = False
    warn_of_disagreement(store, depth=1)
    ds.attrs["command"] = header.run.command  # the stored text could say anything
    if store.backend.address:
        ds.attrs["store"] = str(store)
        ds.encoding["source"] = store.backend.address
    return ds
