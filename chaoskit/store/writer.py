"""Every change to a store, in an order that may be cut short anywhere.

The root's `zarr.json` is written first and always whole, so a backend is either empty or known for
what it is. Chunks are written whole too, each after its seal. Those that exist are what is done.
"""

import contextlib
import hashlib
import json
import logging
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from chaoskit.errors import InputError, RunError, warn
from chaoskit.store.arrays import describe, encoded, layout
from chaoskit.store.backends import DOCUMENT
from chaoskit.store.header import Header
from chaoskit.store.provenance import (
    JOURNAL,
    RECORD,
    SEALS,
    Document,
    Record,
    Seals,
    describes_alike,
    members_of,
    parsed,
    seal_of,
    signed,
)
from chaoskit.store.schema import Schema
from chaoskit.store.store import Store

log = logging.getLogger(__name__)

_OF_AN_ARRAY = re.compile(r"zarr\.json|c(/\d+)*")


class Writer:
    """Makes the changes to a store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._backend = store.backend
        self._written: Record | None = None

    def check_names(self, names: Iterable[str]) -> None:
        """Raises if the file system would take two arrays, such as x and X, for one folder."""
        seen: dict[str, str] = {}
        for name in names:
            other = seen.setdefault(unicodedata.normalize("NFD", name).casefold(), name)
            if other != name and self._backend.merges(name, other):
                raise InputError(
                    f"The file system of {self._store} cannot tell {other} from {name}, so one "
                    "array would overwrite the other. Rename one of them."
                )
            if other != name and self._backend.address:
                log.info(
                    f"Do not copy {self._store} to macOS or Windows: they merge {other} and {name}."
                )

    def check_links(self, names: Iterable[str] = ()) -> None:
        """Raises if an array's folder holds a link, through which outside files could be lost."""
        arrays = self._store.header().arrays if self._backend.children() else {}
        if link := self._backend.linked_folder({"status", *arrays, *names}):
            raise InputError(
                f"{link} in {self._store} is a link to another folder, where chaoskit will not "
                "write or delete. Put a copy of that folder in its place, or choose another --out."
            )

    def clear(self, schema: Schema) -> None:
        """Make way for `schema`: delete the arrays of the run that is here, and nothing else."""
        children = set(self._backend.children())
        if not children:
            return
        record = self._store.record()
        documents = describe(schema)
        header = Header(record.attributes).unfinished()
        old_arrays = {"status", *header.arrays}
        if in_the_way := children & schema.variables.keys() - old_arrays:
            raise InputError(
                f"{self._store} holds {min(in_the_way)}, which chaoskit did not put there."
            )
        self._check_added(schema, old_arrays)
        # A table of starts may have no other copy, so it is written over, and not deleted.
        table = {
            name: node
            for name, node in record.documents.items()
            if "column" in node.get("attributes", ()) and node == documents.get(name)
        }
        self._keep(replace(record, attributes=header.attributes), root_first=True)
        for name in sorted(old_arrays - table.keys(), key=lambda name: name != "status"):
            self._backend.delete(self._replaced_files(name))
            if left := self._replaced_files(name):
                raise RunError(f"Cannot replace {self._store}: {min(left)} could not be deleted.")
        self._backend.sweep(list(old_arrays))
        header = header.with_arrays({name: layout(node) for name, node in table.items()})
        self._keep(Record(header.attributes, table, {}), root_first=True)

    def prepare(self, header: Header, schema: Schema) -> Header:
        """Write all but the tiles, and return the header as stored. Tiles that are there stay."""
        if header.attributes["system"].get("discrete"):
            schema = schema.in_iterations()
        is_new = not self._backend.children()
        documents = describe(schema)
        seals = {} if is_new else self._store.record().seals
        for name in header.arrays:  # a map that was finished once has totals too
            documents.setdefault(name, self._store.record().documents[name])
        header = header.with_arrays({name: layout(node) for name, node in documents.items()})
        if not is_new and self._store.has_foreign_status():
            self._backend.delete(self._replaced_files("status"))
        record = Record(header.attributes, documents, seals)
        if is_new or self._store.is_sealed():
            self._keep(record, root_first=is_new or self._store.header().complete)
        else:  # only a record tells users' attributes from the summary, which will be made again
            self._keep(record, root_first=True, keeps_summary=True)
        members = self._store.members()  # with the attributes that users have added
        stale = (
            name for name, document in documents.items() if not self._describes(name, document)
        )
        self._backend.put({f"{name}/{DOCUMENT}": _text(members[name]) for name in stale})
        self.write((), schema.coordinates)
        return header

    def finish(self, header: Header, seals: Seals) -> None:
        """Records the finished run, and then deletes the files of seals and the journal."""
        self._keep(Record(header.attributes, self._store.record().documents, seals))
        self._delete_spare([*self._backend.files(SEALS), *self._backend.files(JOURNAL)])

    def is_untidy(self) -> bool:
        """Whether a finished store has leftover files, or a root that needs restoring."""
        if not self._backend.get(RECORD):
            return False
        return bool(self._spare()) or self._store.root() != self._store.root_as_found()

    def tidy(self) -> None:
        """Restores a finished store's root, and deletes what only an unfinished one needs."""
        self._backend.put({DOCUMENT: _text(self._store.root())})
        self._delete_spare(self._spare())

    def write(self, region: tuple[slice, ...], arrays: Mapping[str, Any]) -> None:
        """Writes whole chunks. `status` goes last, so that no reader sees a cell done too soon."""
        record = self._written = self._written or self._store.record()
        chunks = {
            name: encoded(name, record.documents[name], region, values)
            for name, values in arrays.items()
        }
        last = chunks.pop("status", {})
        rest = {key: chunk for of_array in chunks.values() for key, chunk in of_array.items()}
        if seals := {key: seal_of(chunk) for key, chunk in (rest | last).items()}:
            file = signed(json.dumps(seals).encode(), Header(record.attributes).run.digest)
            name = hashlib.sha256(" ".join(sorted(seals)).encode()).hexdigest()[:16]
            for files in ({f"{SEALS}/{name}": file}, rest, last):
                self._backend.put(files)

    def _describes(self, name: str, document: Document) -> bool:
        """Whether the array's own file is right already. It may hold attributes of a user's."""
        return describes_alike(parsed(self._backend.get(f"{name}/{DOCUMENT}")), document)

    def _spare(self) -> list[str]:
        """The files that a finished run no longer needs. Another run's journal is still needed."""
        prefix = f"{JOURNAL}/{self._store.header().run.digest}"
        journal = (key for key in self._backend.files(JOURNAL) if key.startswith(prefix))
        return [*self._backend.files(SEALS), *journal]

    def _delete_spare(self, keys: list[str]) -> None:
        with contextlib.suppress(InputError, RunError):  # where they must stay, they do no harm
            self._backend.delete(keys)
        self._backend.sweep(list(self._store.header().arrays))

    def _check_added(self, schema: Schema, old_arrays: set[str]) -> None:
        """Users' arrays stay, though they may lie along the old run's dimensions."""
        for name, node in self._store.members().items():
            sizes = dict(
                zip(node.get("dimension_names") or (), node.get("shape", ()), strict=False)
            )
            shared = sizes.keys() & schema.sizes.keys()
            if name in old_arrays or not shared:
                continue
            if any(sizes[dim] != schema.sizes[dim] for dim in shared):
                raise InputError(
                    f"{self._store} holds {name}, which chaoskit did not put there, and which "
                    "would not fit the new arrays. Remove it, or choose another --out."
                )
            warn(f"{name} in {self._store} is kept, but was made for the run that is replaced.")

    def _keep(self, record: Record, root_first: bool = False, keeps_summary: bool = False) -> None:
        """The root must never hold a summary that the record lacks, even between the two writes.

        Then whatever else it holds is a user's. So a summary comes to the record first, and leaves
        the root first.
        """
        files = [{RECORD: bytes(record)}, {DOCUMENT: _text(self._root_for(record, keeps_summary))}]
        if root_first:
            files.reverse()
        for file in files:
            self._backend.put(file)
        self._written = record

    def _root_for(self, record: Record, keeps_summary: bool) -> Document:
        """With what users have added to the root that is here."""
        if not self._backend.children():
            return record.restored({})
        before = self._store.record()
        found = self._store.root()
        outdated = () if keeps_summary else before.attributes
        attributes = {k: v for k, v in found["attributes"].items() if k not in outdated}
        gone = before.documents.keys() - record.documents.keys()
        members = {k: v for k, v in members_of(found).items() if k not in gone}
        added = {"attributes": attributes, "consolidated_metadata": {"metadata": members}}
        return record.restored(added)

    def _replaced_files(self, name: str) -> list[str]:
        """The files that chaoskit wrote in an array's folder, and none of a user's."""
        return [
            key
            for key in self._backend.files(name)
            if key.startswith(SEALS) or _OF_AN_ARRAY.fullmatch(key.removeprefix(f"{name}/"))
        ]


def _text(document: Document) -> bytes:
    return json.dumps(document, indent=1).encode()
