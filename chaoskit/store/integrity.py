"""Finds the chunks that a store lacks, and those that have changed since they were written."""

import functools
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import google_crc32c
import numpy as np
from zarr.storage import MemoryStore

from chaoskit.store.arrays import array_in, chunk_key, encoded, layout
from chaoskit.store.backends import DOCUMENT
from chaoskit.store.journal import share_done
from chaoskit.store.provenance import (
    CHECKSUM_BYTES,
    JOURNAL,
    RECORD,
    Record,
    describes_alike,
    parsed,
    seal_of,
)
from chaoskit.store.store import Store


@dataclass(frozen=True)
class IntegrityReport:
    """Keys of the store. In an unfinished run, missing chunks are work still to do."""

    present: list[str]
    missing: list[str]
    damaged: list[str] = field(default_factory=list)
    nbytes: int = 0
    journal: list[str] = field(default_factory=list)
    is_sealed: bool = False

    @classmethod
    def of(cls, store: Store) -> "IntegrityReport":
        """From a listing, without reading any chunk. It is empty for a store that was changed."""
        keys = list(_keys(store)) if store.is_as_written() else []
        files = store.backend.files(expected=[DOCUMENT, RECORD, *keys])
        record = Record.read(store.backend.get(RECORD))
        damaged = [RECORD] if RECORD in files and not record else []
        if record and keys and record.is_contradicted_by(store.root_as_found()):
            damaged.append(DOCUMENT)
        missing = [key for key in keys if key not in files]
        if record and record.attributes["complete"]:
            missing = [key for key in missing if not _was_blank(record, key)]
        present, journal = [k for k in keys if k in files], [k for k in files if JOURNAL in k]
        return cls(present, missing, damaged, sum(files.values()), journal, bool(record))

    def with_damage(self, keys: Iterable[str]) -> "IntegrityReport":
        damaged = {*self.damaged, *keys}
        sound = [key for key in self.present if key not in damaged]
        return replace(self, present=sound, damaged=sorted(damaged))

    @property
    def lacks_nothing(self) -> bool:
        """That would have to be computed. A root is put right from the record."""
        return not self.missing and set(self.damaged) <= {DOCUMENT}

    @property
    def done_fraction(self) -> float:
        """Of the tiles, or before there are any, of the starts."""
        done, all_keys = self.present, [*self.present, *self.missing, *self.damaged]
        count, total = (
            sum(key.startswith("status/c") for key in keys) for keys in (done, all_keys)
        )
        return count / total if total else share_done(self.journal)


class Inspector:
    """Tells whether a file is whole, and is the one that this run wrote in this place."""

    def __init__(self, store: Store) -> None:
        self._backend, self._documents = store.backend, store.record().documents
        # The seals of an unfinished run can be found only by listing them.
        can_find = store.backend.is_listed or store.header().complete
        is_sealed = can_find and Record.read(store.backend.get(RECORD))
        self._seals = store.seals() if is_sealed else None

    def is_sound(self, key: str) -> bool:
        content = self._backend.get(key) or b""
        name, _, rest = key.partition("/")
        if rest == DOCUMENT:
            return describes_alike(parsed(content), self._documents[name])
        if self._seals is not None and self._seals.get(key) != seal_of(content):
            return False
        body, checksum = content[:-CHECKSUM_BYTES], content[-CHECKSUM_BYTES:]
        return bool(body) and google_crc32c.value(body) == int.from_bytes(checksum, "little")


def _was_blank(record: Record, key: str) -> bool:
    """xarray drops a chunk that holds only the fill value when it writes an array again."""
    name = key.partition("/")[0]
    return key in record.seals and record.seals[key] == _blank_seal(
        json.dumps(record.documents[name])
    )


@functools.lru_cache(maxsize=16)
def _blank_seal(metadata: str) -> str:
    document = json.loads(metadata)
    first = tuple(slice(0, side) for side in layout(document)["chunks"])
    blank = array_in(MemoryStore(), "blank", document)[first]
    return seal_of(*encoded("blank", document, first, blank).values())


def _keys(store: Store) -> Iterator[str]:
    for name, own in store.header().arrays.items():
        yield f"{name}/{DOCUMENT}"
        sides = zip(own["shape"], own["chunks"], strict=True)
        for position in np.ndindex(*(-(-size // side) for size, side in sides)):
            yield chunk_key(name, position)
