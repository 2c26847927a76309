"""Arrays as zarr has them: their metadata, and the bytes of their chunks."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import google_crc32c
import numcodecs
import numpy as np
import zarr
from zarr.abc.store import Store as ZarrStore
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.storage import MemoryStore, StorePath

from chaoskit.store.backends import DOCUMENT
from chaoskit.store.provenance import CHECKSUM_BYTES, Document
from chaoskit.store.schema import Schema

_BLOSC = numcodecs.Blosc("lz4", 5, numcodecs.Blosc.SHUFFLE)


def chunk_key(array: str, position: Iterable[int]) -> str:
    """The key in a store of the array's chunk at `position`."""
    return "/".join((array, "c", *map(str, position)))


def chunk_keys(array: str, layout: dict[str, list[int]]) -> Iterator[str]:
    """The keys of all the chunks of an array that has this layout."""
    sides = zip(layout["shape"], layout["chunks"], strict=True)
    for position in np.ndindex(*(-(-size // side) for size, side in sides)):
        yield chunk_key(array, position)


def describe(schema: Schema) -> dict[str, Any]:
    """Each array's metadata document, as zarr writes it."""
    documents: dict[str, Any] = {}
    for name, variable in schema.variables.items():
        written: dict[str, Any] = {}
        zarr.create_array(
            MemoryStore(written),
            shape=schema.shape_of(name),
            chunks=schema.chunks_of(name),
            dtype=variable.dtype,
            fill_value=variable.fill,
            compressors=[BloscCodec(cname="lz4", clevel=5, shuffle="shuffle"), Crc32cCodec()],
            dimension_names=variable.dims,
            attributes=variable.attributes,
            zarr_format=3,
        )
        documents[name] = json.loads(written[DOCUMENT].to_bytes())
    return documents


def layout(document: Document) -> dict[str, Any]:
    """The shape and the chunk shape that an array's metadata document gives."""
    chunks = document.get("chunk_grid", {}).get("configuration", {}).get("chunk_shape")
    return {"shape": document.get("shape"), "chunks": chunks}


def array_in(store: ZarrStore, name: str, document: Document) -> Any:
    """The zarr array `name` in `store`, with `document` as its metadata."""
    return zarr.Array.from_dict(StorePath(store, name), document)


def encoded(
    name: str, document: Document, region: tuple[slice, ...], values: Any
) -> dict[str, bytes]:
    """The bytes of the chunks that hold `values` in an array's `region`, by key."""
    values = np.asarray(values)
    sides = layout(document)["chunks"]
    if values.dtype.name == document["data_type"] and list(values.shape) == sides and region:
        # One whole chunk of numbers, as a tile is. zarr would take four times as long over it.
        packed = _BLOSC.encode(np.ascontiguousarray(values, values.dtype.newbyteorder("<")))
        position = (span.start // side for span, side in zip(region, sides, strict=True))
        checksum = google_crc32c.value(packed).to_bytes(CHECKSUM_BYTES, "little")
        return {chunk_key(name, position): packed + checksum}
    written: dict[str, Any] = {}
    # zarr would skip a chunk that equals the fill value, and it would look unfinished.
    array = array_in(MemoryStore(written), name, document).with_config({"write_empty_chunks": True})
    array[region] = values
    return {key: written.pop(key).to_bytes() for key in list(written)}
