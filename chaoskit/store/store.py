"""The zarr store of one run: whose it is, and what it holds."""

import shlex
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.errors import InputError
from chaoskit.store.arrays import array_in, layout
from chaoskit.store.backends import DOCUMENT, Backend
from chaoskit.store.header import FORMAT_VERSION, Header
from chaoskit.store.provenance import (
    RECORD,
    SEALS,
    Document,
    Record,
    Seals,
    members_of,
    parsed,
    verified,
)
from chaoskit.store.schema import Arrays
from chaoskit.store.settings import STORE, Run
from chaoskit.version import __version__

_NOT_STORES = (".png", ".svg", ".pdf", ".jpg", ".csv", ".json")


class Store:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._held: tuple[bytes | None, str] | None = None

    def __str__(self) -> str:
        return str(self.backend)

    def header(self) -> Header:
        """Raises unless this is a chaoskit store that this version can read."""
        return Header(self.record().attributes)

    def record(self) -> Record:
        """What chaoskit wrote. A store that keeps no sound record must be taken at its word."""
        root = self.root_as_found()
        attributes = root.get("attributes")
        if isinstance(attributes, dict) and Header.is_newer(attributes):
            raise InputError(
                f"{self} has format version {attributes['format_version']}, and this chaoskit "
                f"reads up to {FORMAT_VERSION}. Upgrade chaoskit to open it."
            )
        if record := Record.read(self.backend.get(RECORD)):
            return record
        if not Header.is_ours(attributes):
            raise InputError(f"{self} {self._what_else(root)}.")
        members, own = members_of(root), root["attributes"]["arrays"]
        return Record(root["attributes"], {n: members[n] for n in own if n in members}, {})

    def holds(self, run: Run) -> bool:
        """Quick while the record stays as it was when this last said so."""
        if (record := self.backend.get(RECORD)) is None or self._held != (record, run.digest):
            if self.header().run != run:
                return False
            self._held = record, run.digest
        return True

    def root_as_found(self) -> Document:
        return parsed(self.backend.get(DOCUMENT))

    def root(self) -> Document:
        """As it ought to be."""
        record = self.record()
        record = replace(record, documents={**record.documents, **self._resized(record)})
        return record.restored(self._with_members(self.root_as_found()))

    def members(self) -> dict[str, Document]:
        """The metadata of each array, users' too."""
        return members_of(self.root())

    def seals(self) -> Seals:
        record = self.record()
        seals, digest = dict(record.seals), Header(record.attributes).run.digest
        for key in self.backend.files(SEALS):
            seals |= parsed(verified(self.backend.get(key), digest))
        return seals

    def is_as_written(self) -> bool:
        """False once someone has saved a slice of it with xarray, or appended rows to it."""
        record = self.record()
        layouts = {name: layout(document) for name, document in record.documents.items()}
        return layouts == Header(record.attributes).arrays and not self._resized(record)

    def how_to_finish(self) -> str:
        out = shlex.quote(str(self)) if self.backend.is_listed else "THE_FOLDER_THAT_IS_PUBLISHED"
        return f"{self.command()} --out {out}"

    def command(self) -> str:
        """The one that makes this run again."""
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

    def read(self, region: tuple[slice, ...], names: list[str]) -> Arrays:
        documents = self.record().documents
        with self.backend.failing_to("read"):
            return {
                name: np.asarray(array_in(self.backend.zarr, name, documents[name])[region])
                for name in names
            }

    def _resized(self, record: Record) -> dict[str, Document]:
        found = {name: parsed(self.backend.get(f"{name}/{DOCUMENT}")) for name in record.documents}
        own = {name: node.get("shape") for name, node in record.documents.items()}
        resized = {
            name: node for name, node in found.items() if node.get("shape", own[name]) != own[name]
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
        if not (children := self.backend.children()):
            return "does not exist, or is empty"
        if root or {".zgroup", ".zarray"} & set(children):
            return "is a zarr store that chaoskit did not make"
        if DOCUMENT in children:
            return f"has a damaged {DOCUMENT}"
        return "is a folder, but not a chaoskit store"


def _list(options: list[str]) -> str:
    return " ".join(options[:4]) + (" and more" if len(options) > 4 else "") or "no such option"
