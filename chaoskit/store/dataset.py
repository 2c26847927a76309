"""A store as an xarray Dataset."""

import json
from typing import Any

import xarray as xr
from zarr.abc.store import ByteRequest
from zarr.abc.store import Store as ZarrStore
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import WrapperStore

from chaoskit.errors import InputError, warn
from chaoskit.store.backends import DOCUMENT
from chaoskit.store.integrity import IntegrityReport
from chaoskit.store.store import Store


class _WithRoot(WrapperStore[ZarrStore]):
    """A store as it is, but for the root's document."""

    def __init__(self, store: ZarrStore, root: bytes) -> None:
        super().__init__(store)
        self._root = root

    def _with_store(self, store: ZarrStore) -> "_WithRoot":
        return _WithRoot(store, self._root)

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        if key == DOCUMENT:
            return prototype.buffer.from_bytes(self._root)
        return await super().get(key, prototype, byte_range)


def open_dataset(store: Store, chunked: bool = True) -> xr.Dataset:
    """Lazily. `chunked` makes its arrays dask arrays. Warns unless every chunk is there."""
    header = store.header()
    integrity = IntegrityReport.of(store)
    source = _WithRoot(store.backend.zarr, json.dumps(store.root()).encode())
    try:
        with store.backend.failing_to("read"):
            chunks: Any = {} if chunked else None
            ds: xr.Dataset = xr.open_zarr(
                source, chunks=chunks, decode_timedelta=False, zarr_format=3
            )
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
    if DOCUMENT in integrity.damaged:
        finding = f"The {DOCUMENT} of {store} is damaged or edited, so chaoskit's copy was read."
        warn(f"{finding} To repair it: {store.how_to_finish()}", depth=1)
    return ds.assign_attrs(store=str(store)) if store.backend.address else ds
