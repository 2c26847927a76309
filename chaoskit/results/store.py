"""The zarr store of one run.

The root's `zarr.json` is written first and always whole, so a folder is either empty or known for
what it is. Chunks are written whole too, and those that exist are the record of what is done.
"""

import functools
import json
import os
import shutil
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.core.buffer import default_buffer_prototype
from zarr.core.sync import sync
from zarr.storage import LocalStore, MemoryStore

from chaoskit.errors import ChaoskitWarning, InputError
from chaoskit.folders import PathLike, user_path
from chaoskit.numerals import spell_bytes
from chaoskit.results.header import FORMAT_VERSION, Header
from chaoskit.results.schema import Arrays, Schema
from chaoskit.results.settings import Run
from chaoskit.results.tiles import Tile

if TYPE_CHECKING:
    import xarray as xr


_ROOT = "zarr.json"
_PACKING = 2  # the least that compression shrinks a flip map by, in the sizes that we measured
_NOT_STORES = (".png", ".svg", ".pdf", ".jpg", ".csv", ".json")


class Store:
    """A folder, or with no path, the memory of this process."""

    def __init__(self, path: PathLike | None) -> None:
        if path is not None and "://" in str(path):
            raise InputError("A store must be a folder on this machine, not a URL.")
        self.path = None if path is None else user_path(path)
        self._zarr = MemoryStore() if self.path is None else LocalStore(self.path)
        self._array = functools.cache(self._open_array)

    def __str__(self) -> str:
        return "memory" if self.path is None else str(self.path)

    def header(self) -> Header:
        """Raises unless this is a chaoskit store that this version can read."""
        root = self._root()
        if root is None or not Header.is_ours(root.get("attributes")):
            raise InputError(f"{self} {self._what_else(root)}.")
        version = root["attributes"]["format_version"]
        if version != FORMAT_VERSION:
            raise InputError(
                f"{self} has format version {version}, and this chaoskit reads up to "
                f"{FORMAT_VERSION}. Upgrade chaoskit to open it."
            )
        return Header(root["attributes"])

    def check_for(self, run: Run, overwrite: bool) -> Header | None:
        """The header if this store is to be reused for `run`. Raises if it must be left alone."""
        if self.path is not None and self.path.suffix.lower() in _NOT_STORES:
            raise InputError(f"--out names the store, a folder such as map.zarr, not {self}.")
        if self._is_empty():
            return None
        try:
            header = self.header()
        except InputError as error:
            raise InputError(f"{error} It was left untouched: choose another --out.") from None
        if overwrite:
            return None
        if header.run != run:
            theirs, ours = header.run.differences(run), run.differences(header.run)
            raise InputError(
                f"{self} holds another run: it has {_list(theirs)} where this has {_list(ours)}. "
                "Choose another --out, or replace it with --overwrite."
            )
        return header

    def check_room(self, nbytes: float, mend: str) -> None:
        """Raise unless arrays of this size, before compression, can be written here."""
        if self.path is None:
            return check_memory(2 * nbytes, f"{mend}, or give out= to write it to disk")
        nearest = next(p for p in (self.path, *self.path.absolute().parents) if os.path.exists(p))  # noqa: PTH110
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(
                f"Cannot write {self}: {nearest} is not a folder that you can write to."
            )
        free = shutil.disk_usage(nearest).free
        if (needed := nbytes / _PACKING) > free and needed > free + self.nbytes():
            raise InputError(
                f"The result is too large for the disk: it needs about {spell_bytes(needed)}, and "
                f"{spell_bytes(free)} is free. {mend}, or choose another --out."
            )
        return None

    def arrays(self) -> dict[str, dict[str, Any]]:
        """Each array's sizes, type and units."""
        return {
            name: {
                "sizes": dict(zip(array.get("dimension_names") or (), array["shape"], strict=True)),
                "dtype": array["data_type"],
                "units": array["attributes"].get("units", "1"),
            }
            for name, array in self._members().items()
        }

    def nbytes(self) -> int:
        files = self.path.rglob("*") if self.path else ()
        return sum(file.stat().st_size for file in files if file.is_file())

    def clear(self) -> None:
        """Delete the arrays of the run that is here, and nothing else that the folder holds."""
        if self.path is None or not (own := self._members()):
            return
        self.write_header(self.header().unfinished())
        for child in self.path.iterdir():
            if child.name in own:
                shutil.rmtree(child)

    def prepare(self, header: Header, schema: Schema) -> None:
        """Write all but the tiles. Tiles that are already there stay."""
        documents = _describe(schema)
        members = {"kind": "inline", "must_understand": False, "metadata": documents}
        root = {"zarr_format": 3, "node_type": "group", "consolidated_metadata": members}
        self._put(_ROOT, {"attributes": header.attributes, **root})
        for name, document in documents.items():
            self._put(f"{name}/{_ROOT}", document)
        self.write((), schema.coordinates)

    def write_header(self, header: Header) -> None:
        self._put(_ROOT, {**(self._root() or {}), "attributes": header.attributes})

    def write(self, region: tuple[slice, ...], arrays: Arrays) -> None:
        """`status` goes last, so that a reader never sees a cell done before its values are."""
        for name in sorted(arrays, key=lambda name: name == "status"):
            self._array(name)[region] = np.asarray(arrays[name])

    def read(self, region: tuple[slice, ...], names: list[str]) -> Arrays:
        return {name: self._array(name)[region][...] for name in names}

    def has_tile(self, tile: Tile, names: list[str]) -> bool:
        key = "/".join(("c", *map(str, tile)))
        return self.path is not None and all((self.path / name / key).exists() for name in names)

    def has_every_chunk(self) -> bool:
        for name, array in self._members().items():
            sides = zip(
                array["shape"], array["chunk_grid"]["configuration"]["chunk_shape"], strict=True
            )
            tiles = np.ndindex(*(-(-size // side) for size, side in sides))
            if not all(self.has_tile(tile, [name]) for tile in tiles):
                return False
        return True

    def dataset(self, chunked: bool = True) -> "xr.Dataset":
        """The result, read lazily from a folder. `chunked` makes its arrays dask arrays."""
        import xarray as xr

        if not (header := self.header()).complete:
            warnings.warn(
                f"{self} is unfinished: cells with status 0 are pending. To finish it, run "
                f"{header.run.command} --out {self}",
                ChaoskitWarning,
                stacklevel=3,
            )
        chunks: Any = {} if chunked and self.path else None
        dataset: xr.Dataset = xr.open_zarr(self._zarr, chunks=chunks, decode_timedelta=False)
        return dataset.load() if self.path is None else dataset.assign_attrs(store=str(self))

    def _open_array(self, name: str) -> Any:
        # zarr would skip a chunk that equals the fill value, and it would look unfinished.
        array = zarr.open_array(self._zarr, path=name, mode="r+", zarr_format=3)
        return array.with_config({"write_empty_chunks": True})

    def _root(self) -> dict[str, Any] | None:
        try:
            if self.path and not (self.path / _ROOT).is_file():  # zarr would make the folder
                return None
            buffer = sync(self._zarr.get(_ROOT, default_buffer_prototype()))
            root = json.loads(buffer.to_bytes()) if buffer else None
        except ValueError:
            return None
        except OSError as error:
            raise InputError(f"Cannot read {self}: {error.strerror}.") from None
        return root if isinstance(root, dict) else None

    def _members(self) -> dict[str, Any]:
        members = ((self._root() or {}).get("consolidated_metadata") or {}).get("metadata", {})
        return {name: node for name, node in members.items() if node["node_type"] == "array"}

    def _put(self, key: str, document: dict[str, Any]) -> None:
        text = json.dumps(document, indent=1, allow_nan=False).encode()
        sync(self._zarr.set(key, default_buffer_prototype().buffer.from_bytes(text)))

    def _is_empty(self) -> bool:
        if self.path is None or not self.path.exists():
            return True
        # zarr writes under a temporary name, which a run killed at once leaves behind.
        return self.path.is_dir() and all(p.match("zarr.*.partial") for p in self.path.iterdir())

    def _what_else(self, root: dict[str, Any] | None) -> str:
        if self.path is None or not self.path.exists():
            return "does not exist"
        if not self.path.is_dir():
            return "is a file, not a chaoskit store"
        if root is not None or any((self.path / name).exists() for name in (".zgroup", ".zarray")):
            return "is a zarr store that chaoskit did not make"
        if (self.path / _ROOT).exists():
            return f"has a damaged {_ROOT}"
        return "is a folder, but not a chaoskit store"


def check_memory(nbytes: float, mend: str) -> None:
    if nbytes > (limit := psutil.virtual_memory().available):
        raise InputError(
            f"The result is too large for the memory: it needs {spell_bytes(nbytes)}, and "
            f"{spell_bytes(limit)} is free. {mend}."
        )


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
            compressors=[BloscCodec(cname="zstd", clevel=3, shuffle="shuffle"), Crc32cCodec()],
            dimension_names=variable.dims,
            attributes=variable.attributes,
            zarr_format=3,
        )
        documents[name] = json.loads(written[_ROOT].to_bytes())
    return documents


def _list(options: list[str]) -> str:
    return " ".join(options[:4]) + (" and more" if len(options) > 4 else "") or "no such option"
