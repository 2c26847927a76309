"""A store as an xarray Dataset."""

import warnings
from typing import Any

import xarray as xr

from chaoskit.errors import ChaoskitWarning, InputError
from chaoskit.store.integrity import IntegrityReport
from chaoskit.store.store import Store


def open_dataset(store: Store, chunked: bool = True) -> xr.Dataset:
    """Lazily. `chunked` makes its arrays dask arrays. Warns unless every chunk is there."""
    header = store.header()
    integrity = IntegrityReport.of(store) if store.is_as_written() else IntegrityReport([], [])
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
        _warn(f"{store} {state}. To finish it: {store.how_to_finish()}")
    elif integrity.missing:
        lost = f"{len(integrity.missing):,} of its files, such as {integrity.missing[0]}"
        _warn(
            f"{store} has lost {lost}, which read as empty. To repair it: {store.how_to_finish()}"
        )
        ds.attrs["complete"] = False
    return ds.assign_attrs(store=str(store)) if store.backend.address else ds


def _warn(text: str) -> None:
    warnings.warn(text, ChaoskitWarning, stacklevel=4)
