"""Finds the chunks that a store lacks, and those that have changed since they were written."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import google_crc32c
import numpy as np

from chaoskit.store.store import DOCUMENT, Store

_CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class IntegrityReport:
    """Keys of the store. In an unfinished run, missing chunks are work still to do."""

    present: list[str]
    missing: list[str]
    damaged: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, store: Store) -> "IntegrityReport":
        """From a listing, without reading any chunk. It is empty for a store that was changed."""
        if not store.is_as_written():
            return cls([], [])
        files, keys = store.backend.files(), list(_keys(store))
        return cls([key for key in keys if key in files], [key for key in keys if key not in files])

    def with_damage(self, keys: Iterable[str]) -> "IntegrityReport":
        damaged = set(keys)
        sound = [key for key in self.present if key not in damaged]
        return IntegrityReport(sound, self.missing, sorted(damaged))

    @property
    def is_whole(self) -> bool:
        return not self.missing and not self.damaged

    @property
    def done_fraction(self) -> float:
        """Of the tiles."""
        done, all_keys = self.present, [*self.present, *self.missing, *self.damaged]
        count, total = (
            sum(key.startswith("status/c") for key in keys) for keys in (done, all_keys)
        )
        return count / max(total, 1)


def chunk_key(array: str, position: Iterable[int]) -> str:
    return "/".join((array, "c", *map(str, position)))


def is_sound(store: Store, key: str) -> bool:
    content = store.backend.get(key) or b""
    name, _, rest = key.partition("/")
    if rest == DOCUMENT:
        return _describes_alike(content, store.members()[name])
    body, checksum = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:]
    return bool(body) and google_crc32c.value(body) == int.from_bytes(checksum, "little")


def _describes_alike(content: bytes, listed: object) -> bool:
    try:
        return bool(json.loads(content) == listed)
    except ValueError:
        return False


def _keys(store: Store) -> Iterator[str]:
    for name, layout in store.header().arrays.items():
        yield f"{name}/{DOCUMENT}"
        sides = zip(layout["shape"], layout["chunks"], strict=True)
        for position in np.ndindex(*(-(-size // side) for size, side in sides)):
            yield chunk_key(name, position)
