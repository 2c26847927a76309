"""Finds the chunks that a store lacks, and those that have changed since they were written."""

import functools
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from zarr.storage import MemoryStore

from chaoskit.errors import warn
from chaoskit.store.arrays import array_in, chunk_keys, encoded, layout
from chaoskit.store.backends import DOCUMENT
from chaoskit.store.journal import share_done
from chaoskit.store.provenance import (
    JOURNAL,
    RECORD,
    Record,
    describes_alike,
    is_whole,
    parsed,
    seal_of,
)
from chaoskit.store.store import Store


@dataclass(frozen=True)
class IntegrityReport:
    """Which of a store's keys are present, missing or damaged.

    In an unfinished run, missing chunks are work still to do.
    """

    present: list[str]
    missing: list[str]
    damaged: list[str] = field(default_factory=list)
    nbytes: int = 0
    journal: list[str] = field(default_factory=list)
    is_sealed: bool = False

    @classmethod
    def of(cls, store: Store) -> "IntegrityReport":
        """The report from a listing of `store`. It names no chunks if the store was changed."""
        keys = list(_keys(store)) if store.is_as_written() else []
        files = store.backend.files(expected=[DOCUMENT, RECORD, *keys])
        record = store.record() if store.is_sealed() else None
        damaged = [RECORD] if RECORD in files and not record else []
        if record and keys and record.is_contradicted_by(store.root_as_found()):
            damaged.append(DOCUMENT)
        missing = [key for key in keys if key not in files]
        if record and record.attributes["complete"]:
            missing = [key for key in missing if not _was_blank(record, key)]
        present = [k for k in keys if k in files]
        journal = [k for k in files if JOURNAL in k]
        report = cls(present, missing, damaged, sum(files.values()), journal, bool(record))
        if store.has_foreign_status():
            return report.with_damage(key for key in present if key.startswith("status/"))
        return report

    def with_damage(self, keys: Iterable[str]) -> "IntegrityReport":
        """This report, with `keys` counted as damaged."""
        damaged = {*self.damaged, *keys}
        sound = [key for key in self.present if key not in damaged]
        return replace(self, present=sound, damaged=sorted(damaged))

    @property
    def lacks_nothing(self) -> bool:
        """Whether nothing has to be computed. A damaged root is restored from the record."""
        return not self.missing and set(self.damaged) <= {DOCUMENT}

    @property
    def done_fraction(self) -> float:
        """The share of the tiles that are done or, before there are any, of the starts."""
        all_keys = [*self.present, *self.missing, *self.damaged]
        count = sum(key.startswith("status/c") for key in self.present)
        total = sum(key.startswith("status/c") for key in all_keys)
        return count / total if total else share_done(self.journal)


class Inspector:
    """Tells whether a file is whole, and is the one that this run wrote in this place."""

    def __init__(self, store: Store) -> None:
        self._backend = store.backend
        self._documents = store.record().documents
        # The seals of an unfinished run can be found only by listing them.
        can_find = store.backend.is_listed or store.header().complete
        self._seals = store.seals() if can_find and store.is_sealed() else None
        self._has_foreign_status = store.has_foreign_status()

    def is_sound(self, key: str) -> bool:
        """Whether the file at `key` is undamaged and belongs to this run."""
        content = self._backend.get(key) or b""
        name, _, rest = key.partition("/")
        if name == "status" and self._has_foreign_status:
            return False
        if rest == DOCUMENT:
            return describes_alike(parsed(content), self._documents[name])
        if self._seals is not None and self._seals.get(key) != seal_of(content):
            return False
        return is_whole(content)


def warn_of_disagreement(store: Store, depth: int = 0) -> None:
    """Warns if the root and the record disagree, and says which of them was believed."""
    if store.has_foreign_status():
        finding = f"The folder status in {store} is another run's, so its codes are wrong."
    elif (
        store.is_sealed()
        and store.header().arrays
        and store.is_as_written()
        and store.record().is_contradicted_by(store.root_as_found())
    ):
        finding = f"The {DOCUMENT} of {store} is damaged or edited, so chaoskit's copy was read."
    else:
        return
    warn(f"{finding} To repair it: {store.how_to_finish()}", depth=depth + 1)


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
    for name, array_layout in store.header().arrays.items():
        yield f"{name}/{DOCUMENT}"
        yield from chunk_keys(name, array_layout)
