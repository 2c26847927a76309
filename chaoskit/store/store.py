"""The zarr store of one run: whose it is, and what it holds."""

import shlex
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.errors import InputError
from chaoskit.store.arrays import array_in, chunk_keys, layout
from chaoskit.store.backends import DOCUMENT, Backend
from chaoskit.store.header import FORMAT_VERSION, Header
from chaoskit.store.provenance import (
    RECORD,
    SEALS,
    Document,
    Record,
    Seals,
    is_whole,
    members_of,
    parsed,
    seal_of,
    verified,
)
from chaoskit.store.schema import Arrays
from chaoskit.store.settings import STORE, Run
from chaoskit.store.vetting import check_arrays, check_run, is_plain_member

_NOT_STORES = (".png", ".svg", ".pdf", ".jpg", ".csv", ".json")


class Store:
    """Reads a run's store. `Writer` makes the changes to it."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._last_read: tuple[bytes | None, Record | None] = None, None
        self._last_root: tuple[bytes | None, Document] = None, {}
        self._foreign: dict[tuple[str, str], bool] = {}

    def __str__(self) -> str:
        return str(self.backend)

    def header(self) -> Header:
        """The store's header. Raises unless it is a chaoskit store that this version can read."""
        return Header(self.record().attributes)

    def record(self) -> Record:
        """What chaoskit wrote, checked. A store with no record of its own is taken at its word."""
        root = self.root_as_found()
        attributes = root.get("attributes")
        if isinstance(attributes, dict) and Header.is_newer(attributes):
            raise InputError(
                f"{self} has format version {attributes['format_version']}, and this chaoskit "
                f"reads up to {FORMAT_VERSION}. Upgrade chaoskit to open it."
            )
        record = self._record_as_found()
        if record and not self._is_foreign(record, root):
            return record
        return self._record_in(root)

    def is_sealed(self) -> bool:
        """Whether the store has an undamaged record that belongs to its run."""
        return self._record_as_found() is not None and not self.has_foreign_status()

    def has_foreign_status(self) -> bool:
        """Whether the folder `status`, with the record in it, was copied from another run."""
        record = self._record_as_found()
        return record is not None and self._is_foreign(record, self.root_as_found())

    def holds(self, run: Run) -> bool:
        """Whether `run` was the last to claim the store."""
        record = self._record_as_found() or self.record()
        return Header(record.attributes).run == run

    def root_as_found(self) -> Document:
        """The root document as it is stored, with any damage or edits."""
        file = self.backend.get(DOCUMENT)
        last_file, root = self._last_root
        if file != last_file:  # a long summary takes seconds to parse
            root = parsed(file)
            self._last_root = file, root
        return root

    def root(self) -> Document:
        """The root document, restored from the record, with what users have added."""
        record = self.record()
        record = replace(record, documents={**record.documents, **self._resized(record)})
        return record.restored(self._with_members(self.root_as_found()))

    def members(self) -> dict[str, Document]:
        """The metadata of each array, users' too."""
        return members_of(self.root())

    def seals(self) -> Seals:
        """The seal of each chunk that the run has written, by key."""
        return self._seals_of(self.record())

    def _seals_of(self, record: Record) -> Seals:
        seals = dict(record.seals)
        digest = Header(record.attributes).run.digest
        for key in self.backend.files(SEALS):
            seals |= parsed(verified(self.backend.get(key), digest))
        return seals

    def is_as_written(self) -> bool:
        """Whether the arrays have the shapes that chaoskit wrote, neither cut nor extended."""
        record = self.record()
        layouts = {name: layout(document) for name, document in record.documents.items()}
        return layouts == Header(record.attributes).arrays and not self._resized(record)

    def how_to_finish(self) -> str:
        """The command that finishes or repairs this store."""
        out = shlex.quote(str(self)) if self.backend.is_listed else "THE_FOLDER_THAT_IS_PUBLISHED"
        return f"{self.command()} --out {out}"

    def command(self) -> str:
        """The command that makes this store's run again."""
        header = self.header()
        words = shlex.split(header.run.command)
        if "--starts" in words and not header.arrays:  # they are stored only at the end
            words[words.index("--starts") + 1] = "THE_SAME_FILE"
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
            is_same_run = header.run == run and header.is_of_this_version and self.is_as_written()
            return header if is_same_run and not header.complete else None
        if header.complete and not header.is_of_this_version:
            run = run.with_estimates_of(header.run)
        remedy = "Choose another --out, or replace it with --overwrite."
        if header.run != run:
            theirs, ours = _list(header.run.differences(run)), _list(run.differences(header.run))
            raise InputError(
                f"{self} holds another run: it has {theirs} where this has {ours}. {remedy}"
            )
        if not self.is_as_written():
            raise InputError(f"{self} holds this run's arrays cut or changed. {remedy}")
        return header

    def read(self, region: tuple[slice, ...], names: list[str]) -> Arrays:
        """The values of the arrays `names` within `region`."""
        documents = self.record().documents
        with self.backend.failing_to("read"):
            return {
                name: np.asarray(array_in(self.backend.zarr, name, documents[name])[region])
                for name in names
            }

    def _record_as_found(self) -> Record | None:
        """The stored record. It may be megabytes long, so it is parsed only after a change."""
        file = self.backend.get(RECORD)
        last_file, record = self._last_read
        if file != last_file:
            record = Record.read(file)
            if record and not Header.is_ours(record.attributes):
                record = None
            if record:
                record = self._checked(record)
            self._last_read = file, record
        return record

    def _record_in(self, root: Document) -> Record:
        if not Header.is_ours(root.get("attributes")):
            raise InputError(f"{self} {self._what_else(root)}.")
        attributes = self._checked(Record(root["attributes"], {}, {})).attributes
        members = members_of(root)
        documents = {name: members[name] for name in attributes["arrays"] if name in members}
        return Record(attributes, documents, {})

    def _checked(self, record: Record) -> Record:
        check_run(record.attributes, str(self))
        check_arrays(record.attributes["arrays"], record.documents, str(self))
        return record

    def _is_foreign(self, record: Record, root: Document) -> bool:
        """Where the record and the root are of two runs, the chunks tell which is out of place."""
        if not Header.is_ours(root.get("attributes")):
            return False
        header = Header(root["attributes"])
        try:
            runs = Header(record.attributes).run.digest, header.run.digest
            if runs[0] == runs[1]:
                return False
            self._record_in(root)
            if header.attributes["command"] != header.run.command:  # someone has edited the root
                return False
            keys = [key for name in header.arrays for key in chunk_keys(name, header.arrays[name])]
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
            return False
        if runs not in self._foreign:
            self._foreign[runs] = self._has_unsealed(record, keys)
        return self._foreign[runs]

    def _has_unsealed(self, record: Record, keys: list[str]) -> bool:
        """Whether any of these chunks, outside `status`, is whole but unknown to `record`."""
        seals = self._seals_of(record)
        for key in keys:
            chunk = None if key.startswith("status/") else self.backend.get(key)
            if chunk and is_whole(chunk) and seals.get(key) != seal_of(chunk):
                return True
        return False

    def _resized(self, record: Record) -> dict[str, Document]:
        names = record.documents.keys() - ({"status"} if self.has_foreign_status() else set())
        found = {name: parsed(self.backend.get(f"{name}/{DOCUMENT}")) for name in names}
        shapes = {name: node.get("shape") for name, node in record.documents.items()}
        resized = {
            name: node
            for name, node in found.items()
            if is_plain_member(name, node) and node.get("shape", shapes[name]) != shapes[name]
        }
        return resized if record.attributes["complete"] else {}

    def _with_members(self, root: Document) -> Document:
        """A root that lists no arrays has lost sight of those that users added."""
        if members_of(root):
            return root
        found = {n: parsed(self.backend.get(f"{n}/{DOCUMENT}")) for n in self.backend.children()}
        members = {name: node for name, node in found.items() if node.get("node_type") == "array"}
        return {**root, "consolidated_metadata": {"metadata": members}}

    def _what_else(self, root: dict[str, Any]) -> str:
        children = self.backend.children()
        if not children:
            return "does not exist, or is empty"
        if root or {".zgroup", ".zarray"} & set(children):
            return "is a zarr store that chaoskit did not make"
        if DOCUMENT in children:
            return f"has a damaged {DOCUMENT}"
        return "is a folder, but not a chaoskit store"


def _list(options: list[str]) -> str:
    more = " and more" if len(options) > 4 else ""
    listed = " ".join(options[:4]) + more
    return listed or "no such option"
