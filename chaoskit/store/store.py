"""The zarr store of one run.

The root's `zarr.json` is written first and always whole, so a backend is either empty or known for
what it is. Chunks are written whole too, each after its seal. Those that exist are what is done.
"""

import contextlib
import hashlib
import json
import logging
import shlex
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from chaoskit.errors import InputError, RunError, warn
from chaoskit.store.arrays import array_in, describe, encoded, layout
from chaoskit.store.backends import DOCUMENT, Backend
from chaoskit.store.header import FORMAT_VERSION, Header
from chaoskit.store.provenance import (
    JOURNAL,
    RECORD,
    SEALS,
    Document,
    Record,
    Seals,
    members_of,
    parsed,
    seal_of,
    signed,
    verified,
)
from chaoskit.store.schema import Arrays, Schema
from chaoskit.store.settings import STORE, Run
from chaoskit.version import __version__

log = logging.getLogger(__name__)

_NOT_STORES = (".png", ".svg", ".pdf", ".jpg", ".csv", ".json")


class Store:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._written: Record | None = None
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

    def check_names(self, names: Iterable[str]) -> None:
        """Each array is a folder, and macOS and Windows take x and X for the same one."""
        seen: dict[str, str] = {}
        for name in names:
            other = seen.setdefault(unicodedata.normalize("NFD", name).casefold(), name)
            if other != name and self.backend.merges(name, other):
                raise InputError(
                    f"The file system of {self} cannot tell {other} from {name}, so one array "
                    "would overwrite the other. Rename one of them."
                )
            if other != name and self.backend.address:
                log.info(f"Do not copy {self} to macOS or Windows: they merge {other} and {name}.")

    def clear(self, schema: Schema) -> None:
        """Make way for `schema`: delete the arrays of the run that is here, and nothing else."""
        if not (children := set(self.backend.children())):
            return
        record, documents = self.record(), describe(schema)
        header = Header(record.attributes).unfinished()
        own = {"status", *header.arrays}
        if in_the_way := children & schema.variables.keys() - own:
            raise InputError(f"{self} holds {min(in_the_way)}, which chaoskit did not put there.")
        self._check_added(schema, own)
        # A table of starts may have no other copy, so it is written over, and not deleted.
        table = {
            name: node
            for name, node in record.documents.items()
            if "column" in node.get("attributes", ()) and node == documents.get(name)
        }
        self._keep(replace(record, attributes=header.attributes))
        for name in sorted(own - table.keys(), key=lambda name: name != "status"):
            self.backend.delete(self._replaced_files(name))
            if left := self._replaced_files(name):
                raise RunError(f"Cannot replace {self}: {min(left)} could not be deleted.")
        self.backend.sweep(list(own))
        header = header.with_arrays({name: layout(node) for name, node in table.items()})
        self._keep(Record(header.attributes, table, {}), root_first=True)

    def prepare(self, header: Header, schema: Schema) -> Header:
        """Write all but the tiles, and return the header as stored. Tiles that are there stay."""
        documents = describe(schema)
        header = header.with_arrays({name: layout(node) for name, node in documents.items()})
        is_new = not self.backend.children()
        seals = {} if is_new else self.record().seals
        self._keep(Record(header.attributes, documents, seals), root_first=is_new)
        members = self.members()  # with the attributes that users have added
        self.backend.put({f"{name}/{DOCUMENT}": _text(members[name]) for name in documents})
        self.write((), schema.coordinates)
        return header

    def finish(self, header: Header, seals: Seals) -> None:
        self._keep(Record(header.attributes, self.record().documents, seals), root_first=True)
        self._delete_spare([*self.backend.files(SEALS), *self.backend.files(JOURNAL)])

    def is_untidy(self) -> bool:
        if not self.backend.get(RECORD):
            return False
        return bool(self._spare()) or self.root() != self.root_as_found()

    def tidy(self) -> None:
        """Of a finished store: put its root right, and delete what only an unfinished one needs."""
        self.backend.put({DOCUMENT: _text(self.root())})
        self._delete_spare(self._spare())

    def write(self, region: tuple[slice, ...], arrays: Mapping[str, Any]) -> None:
        """Whole chunks. `status` goes last, so that no reader sees a cell done too soon."""
        record = self._written = self._written or self.record()
        chunks = {
            name: encoded(name, record.documents[name], region, values)
            for name, values in arrays.items()
        }
        last = chunks.pop("status", {})
        rest = {key: chunk for own in chunks.values() for key, chunk in own.items()}
        if seals := {key: seal_of(chunk) for key, chunk in (rest | last).items()}:
            file = signed(json.dumps(seals).encode(), Header(record.attributes).run.digest)
            name = hashlib.sha256(" ".join(sorted(seals)).encode()).hexdigest()[:16]
            for files in ({f"{SEALS}/{name}": file}, rest, last):
                self.backend.put(files)

    def read(self, region: tuple[slice, ...], names: list[str]) -> Arrays:
        record = self._written or self.record()
        with self.backend.failing_to("read"):
            return {
                name: np.asarray(array_in(self.backend.zarr, name, record.documents[name])[region])
                for name in names
            }

    def _spare(self) -> list[str]:
        """Another run's journal is not: that one may yet replace this."""
        own = f"{JOURNAL}/{self.header().run.digest}"
        journal = (key for key in self.backend.files(JOURNAL) if key.startswith(own))
        return [*self.backend.files(SEALS), *journal]

    def _delete_spare(self, keys: list[str]) -> None:
        with contextlib.suppress(InputError, RunError):  # where they must stay, they do no harm
            self.backend.delete(keys)
        self.backend.sweep(list(self.header().arrays))

    def _check_added(self, schema: Schema, own: set[str]) -> None:
        """Users' arrays stay, though they may lie along the old run's dimensions."""
        for name, node in self.members().items():
            sizes = dict(
                zip(node.get("dimension_names") or (), node.get("shape", ()), strict=False)
            )
            if name in own or not (shared := sizes.keys() & schema.sizes.keys()):
                continue
            if any(sizes[dim] != schema.sizes[dim] for dim in shared):
                raise InputError(
                    f"{self} holds {name}, which chaoskit did not put there, and which would not "
                    "fit the new arrays. Remove it, or choose another --out."
                )
            warn(f"{name} in {self} is kept, but it was made for the run that is being replaced.")

    def _resized(self, record: Record) -> dict[str, Document]:
        found = {name: parsed(self.backend.get(f"{name}/{DOCUMENT}")) for name in record.documents}
        own = {name: node.get("shape") for name, node in record.documents.items()}
        resized = {
            name: node for name, node in found.items() if node.get("shape", own[name]) != own[name]
        }
        return resized if record.attributes["complete"] else {}

    def _keep(self, record: Record, root_first: bool = False) -> None:
        """The record has the last word, so whatever is cut short before it is done again."""
        files = [{RECORD: bytes(record)}, {DOCUMENT: _text(self._root_for(record))}]
        for file in files[::-1] if root_first else files:
            self.backend.put(file)
        self._written = record

    def _root_for(self, record: Record) -> Document:
        """With what users have added to the root that is here."""
        if not self.backend.children():
            return record.restored({})
        before, found = self.record(), self.root()
        attributes = {k: v for k, v in found["attributes"].items() if k not in before.attributes}
        gone = before.documents.keys() - record.documents.keys()
        members = {k: v for k, v in members_of(found).items() if k not in gone}
        added = {"attributes": attributes, "consolidated_metadata": {"metadata": members}}
        return record.restored(added)

    def _with_members(self, root: Document) -> Document:
        """A root that lists no arrays has lost sight of those that users added."""
        if members_of(root):
            return root
        found = {n: parsed(self.backend.get(f"{n}/{DOCUMENT}")) for n in self.backend.children()}
        members = {name: node for name, node in found.items() if node.get("node_type") == "array"}
        return {**root, "consolidated_metadata": {"metadata": members}}

    def _replaced_files(self, name: str) -> list[str]:
        return [key for key in self.backend.files(name) if not key.startswith((RECORD, JOURNAL))]

    def _what_else(self, root: dict[str, Any]) -> str:
        if not (children := self.backend.children()):
            return "does not exist, or is empty"
        if root or {".zgroup", ".zarray"} & set(children):
            return "is a zarr store that chaoskit did not make"
        if DOCUMENT in children:
            return f"has a damaged {DOCUMENT}"
        return "is a folder, but not a chaoskit store"


def _text(document: Document) -> bytes:
    return json.dumps(document, indent=1).encode()


def _list(options: list[str]) -> str:
    return " ".join(options[:4]) + (" and more" if len(options) > 4 else "") or "no such option"
