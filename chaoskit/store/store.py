"""The zarr store of one run.

The root's `zarr.json` is written first and always whole, so a backend is either empty or known for
what it is. Chunks are written whole too, and those that exist are the record of what is done.
"""

import functools
import json
import shlex
from collections.abc import Mapping
from typing import Any

import numpy as np
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.storage import MemoryStore

from chaoskit.errors import InputError
from chaoskit.store.backends import Backend
from chaoskit.store.header import FORMAT_VERSION, Header
from chaoskit.store.schema import Arrays, Schema
from chaoskit.store.settings import STORE, Run
from chaoskit.version import __version__

DOCUMENT = "zarr.json"

_NOT_STORES = (".png", ".svg", ".pdf", ".jpg", ".csv", ".json")


class Store:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._array = functools.cache(self._open_array)

    def __str__(self) -> str:
        return str(self.backend)

    def header(self) -> Header:
        """Raises unless this is a chaoskit store that this version can read."""
        root = self._root()
        attributes = root.get("attributes")
        if isinstance(attributes, dict) and Header.is_newer(attributes):
            raise InputError(
                f"{self} has format version {attributes['format_version']}, and this chaoskit "
                f"reads up to {FORMAT_VERSION}. Upgrade chaoskit to open it."
            )
        if not Header.is_ours(attributes):
            raise InputError(f"{self} {self._what_else(root)}.")
        return Header(root["attributes"])

    def members(self) -> dict[str, Any]:
        """The metadata of each array, as the root lists it."""
        return dict((self._root().get("consolidated_metadata") or {}).get("metadata", {}))

    def is_as_written(self) -> bool:
        """False for a slice that someone saved with xarray: it keeps the whole run's attributes."""
        members = self.members()
        return all(_layout(members.get(name)) == own for name, own in self.header().arrays.items())

    def how_to_finish(self) -> str:
        return f"{self.command()} --out {shlex.quote(str(self))}"

    def command(self) -> str:
        """The one that makes this run again."""
        words = shlex.split(self.header().run.command)
        return shlex.join(str(self) if word == STORE else word for word in words)

    def check_for(self, run: Run, overwrite: bool) -> Header | None:
        """The header if this store is to be reused for `run`. Raises if it must be left alone."""
        if str(self).lower().endswith(_NOT_STORES):
            raise InputError(f"--out names the store, a folder such as map.zarr, not {self}.")
        if not self.backend.children():
            return None
        try:
            header = self.header()
        except InputError as error:
            raise InputError(f"{error} It was left untouched: choose another --out.") from None
        if overwrite:
            # The same command again must go on with its own work, not throw that away.
            own = header.run == run and header.version == __version__ and self.is_as_written()
            return header if own and not header.complete else None
        remedy = "Choose another --out, or replace it with --overwrite."
        if header.run != run:
            theirs, ours = _list(header.run.differences(run)), _list(run.differences(header.run))
            raise InputError(
                f"{self} holds another run: it has {theirs} where this has {ours}. {remedy}"
            )
        if not self.is_as_written():
            raise InputError(f"{self} holds this run's arrays cut or changed. {remedy}")
        return header

    def clear(self, schema: Schema) -> None:
        """Make way for `schema`: delete the arrays of the run that is here, and nothing else."""
        if not (children := set(self.backend.children())):
            return
        header = self.header()
        if in_the_way := children & schema.variables.keys() - header.arrays.keys():
            raise InputError(f"{self} holds {min(in_the_way)}, which chaoskit did not put there.")
        self.write_header(header.unfinished())
        for name in sorted(children & header.arrays.keys(), key=lambda name: name != "status"):
            self.backend.remove(name)

    def prepare(self, header: Header, schema: Schema) -> Header:
        """Write all but the tiles, and return the header as stored. Tiles that are there stay."""
        documents, before = _describe(schema), self._root().get("attributes", {}).get("arrays", {})
        header = header.with_arrays({name: _layout(node) for name, node in documents.items()})
        added = {name: node for name, node in self.members().items() if name not in before}
        members = {"kind": "inline", "must_understand": False, "metadata": added | documents}
        root = {"zarr_format": 3, "node_type": "group", "consolidated_metadata": members}
        self._put(DOCUMENT, {"attributes": header.attributes, **root})
        for name, document in documents.items():
            self._put(f"{name}/{DOCUMENT}", document)
        self.write((), schema.coordinates)
        return header

    def write_header(self, header: Header) -> None:
        self._put(DOCUMENT, {**self._root(), "attributes": header.attributes})

    def write(self, region: tuple[slice, ...], arrays: Mapping[str, Any]) -> None:
        """`status` goes last, so that a reader never sees a cell done before its values are."""
        with self.backend.failing_to("write"):
            for name in sorted(arrays, key=lambda name: name == "status"):
                self._array(name)[region] = np.asarray(arrays[name])

    def read(self, region: tuple[slice, ...], names: list[str]) -> Arrays:
        with self.backend.failing_to("read"):
            return {name: np.asarray(self._array(name)[region]) for name in names}

    def _open_array(self, name: str) -> Any:
        # zarr would skip a chunk that equals the fill value, and it would look unfinished.
        array = zarr.open_array(self.backend.zarr, path=name, mode="r+", zarr_format=3)
        return array.with_config({"write_empty_chunks": True})

    def _root(self) -> dict[str, Any]:
        try:
            root = json.loads(self.backend.get(DOCUMENT) or "{}")
        except (json.JSONDecodeError, UnicodeDecodeError):
            return {}
        return root if isinstance(root, dict) else {}

    def _put(self, key: str, document: dict[str, Any]) -> None:
        self.backend.put(key, json.dumps(document, indent=1, allow_nan=False).encode())

    def _what_else(self, root: dict[str, Any]) -> str:
        if not (children := self.backend.children()):
            return "does not exist, or is empty"
        if root or {".zgroup", ".zarray"} & set(children):
            return "is a zarr store that chaoskit did not make"
        if DOCUMENT in children:
            return f"has a damaged {DOCUMENT}"
        return "is a folder, but not a chaoskit store"


def _describe(schema: Schema) -> dict[str, Any]:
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
            compressors=[BloscCodec(cname="zstd", clevel=1, shuffle="shuffle"), Crc32cCodec()],
            dimension_names=variable.dims,
            attributes=variable.attributes,
            zarr_format=3,
        )
        documents[name] = json.loads(written[DOCUMENT].to_bytes())
    return documents


def _layout(document: dict[str, Any] | None) -> dict[str, list[int]]:
    if document is None:
        return {}
    chunks = document["chunk_grid"]["configuration"]["chunk_shape"]
    return {"shape": document["shape"], "chunks": chunks}


def _list(options: list[str]) -> str:
    return " ".join(options[:4]) + (" and more" if len(options) > 4 else "") or "no such option"
