"""A store as an xarray Dataset."""

from typing import Any

import xarray as xr

from chaoskit.errors import InputError, warn
from chaoskit.store.integrity import IntegrityReport
from chaoskit.store.store import Store


def open_dataset(store: Store, chunked: bool = True) -> xr.Dataset:
    """Lazily. `chunked` makes its arrays dask arrays. Warns unless every chunk is there."""
    header = store.header()
    integrity = IntegrityReport.of(store)
    try:
        with store.backend.failing_to("read"):
            chunks: Any = {} if chunked else None
            ds: xr.Dataset = xr.open_zarr(store.backend.zarr, chunks=chunks, decode_timedelta=False)
    except (ValueError, RuntimeError) as error:  # the coordinates are read at once
        raise InputError(
            f"{store} is damaged ({error}). To repair it: {store.how_to_finish()}"
        ) from None

    if not header.complete:
        state = (
            f"is unfinished, {integrity.done_fraction:.1%} done: cells with status 0 are pending"
        )
        warn(f"{store} {state}. To finish it: {store.how_to_finish()}", depth=1)
    elif integrity.missing:
        lost = f"{len(integrity.missing):,} of its files, such as {integrity.missing[0]}"
        remedy = f"To repair it: {store.how_to_finish()}"
        warn(f"{store} has lost {lost}, which read as empty. {remedy}", depth=1)
        ds.attrs["complete"] = False
    return ds.assign_attrs(store=str(store)) if store.backend.address else ds
