"""What a store keeps beside zarr's own files, so that it can outlive damage and its users' tools.

It all lies in the folder of `status`, where no zarr reader looks and no zarr writer deletes.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import google_crc32c

from chaoskit.store.vetting import is_plain_member

FOLDER = "status/provenance"
RECORD = f"{FOLDER}/record"
SEALS = f"{FOLDER}/seals"
"""The folder of an unfinished run's seals, with a file for each tile."""
JOURNAL = f"{FOLDER}/journal"

CHECKSUM_BYTES = 4
_RESCALING = {"scale_factor", "add_offset", "missing_value"}  # xarray would read other values

Document = dict[str, Any]
Seals = dict[str, str]
"""For each key, what tells the chunk that belongs there from any other."""


def seal_of(chunk: bytes) -> str:
    """A chunk's seal: its length and its checksum, which tell it from other chunks."""
    return f"{len(chunk)} {chunk[-CHECKSUM_BYTES:].hex()}"


def is_whole(chunk: bytes) -> bool:
    """Whether a chunk matches the checksum at its end, whichever run wrote it."""
    body, checksum = chunk[:-CHECKSUM_BYTES], chunk[-CHECKSUM_BYTES:]
    return bool(body) and google_crc32c.value(body) == int.from_bytes(checksum, "little")


def signed(content: bytes, by: str = "") -> bytes:
    """`content`, under a first line that depends on it and on `by`."""
    return b"%08x\n%s" % (_checksum(content, by), content)


def verified(file: bytes | None, by: str = "") -> bytes | None:
    """The content of a `signed` file, or None if it was changed or signed by another."""
    line, _, content = (file or b"").partition(b"\n")
    return content if line == b"%08x" % _checksum(content, by) else None


def _checksum(content: bytes, by: str) -> int:
    return int(google_crc32c.extend(google_crc32c.value(by.encode()), content))


@dataclass(frozen=True)
class Record:
    """The root's attributes and each array's metadata as chaoskit wrote them, and the seals."""

    attributes: Mapping[str, Any]
    documents: Mapping[str, Document]
    seals: Mapping[str, str]

    @classmethod
    def read(cls, file: bytes | None) -> "Record | None":
        """The record in `file`, or None if the file is missing or damaged."""
        parts = parsed(verified(file))
        if parts.keys() != {"attributes", "documents", "seals"}:
            return None
        return cls(**parts) if all(isinstance(part, dict) for part in parts.values()) else None

    def __bytes__(self) -> bytes:
        return signed(
            json.dumps({**vars(self), "seals": dict(sorted(self.seals.items()))}).encode()
        )

    def restored(self, root: Document) -> Document:
        """`root` with all that is chaoskit's put right, and all that users have added kept."""
        theirs = _part(root, "attributes")
        members = members_of(root)
        added = {key: theirs[key] for key in theirs if key not in self.attributes}
        added_members = {name: node for name, node in members.items() if name not in self.documents}
        recorded_members = {
            name: members[name] if describes_alike(members.get(name), document) else document
            for name, document in self.documents.items()
        }
        return {
            "attributes": {**self.attributes, **added},
            "zarr_format": 3,
            "node_type": "group",
            "consolidated_metadata": {
                "kind": "inline",
                "must_understand": False,
                "metadata": added_members | recorded_members,
            },
        }

    def is_contradicted_by(self, root: Document) -> bool:
        """Whether `root` is damaged, or was edited so that it disagrees with this record.

        Adding to a root is no edit, and nor is xarray's dropping of all its attributes.
        """
        if (root.get("zarr_format"), root.get("node_type")) != (3, "group"):
            return True
        theirs = _part(root, "attributes")
        members = members_of(root)
        if not self.attributes["complete"]:  # the two are not written at one instant
            return False
        if theirs.get("complete") is False and "warnings" not in theirs:  # its summary is to come
            return bool(theirs.get("settings") != self.attributes["settings"])
        if theirs.keys() & {"format_version", "settings"} and not _holds(theirs, self.attributes):
            return True
        return bool(members) and not all(
            describes_alike(members.get(name), document)
            for name, document in self.documents.items()
        )


def parsed(file: bytes | None) -> Document:
    """The JSON object in `file`, or an empty one if it holds none."""
    try:
        document = json.loads(file or "{}")
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def members_of(root: Document) -> dict[str, Document]:
    """The metadata of each array or group that `root` lists and that is safe to open."""
    members = _part(_part(root, "consolidated_metadata"), "metadata")
    return {name: node for name, node in members.items() if is_plain_member(name, node)}


def describes_alike(found: Document | None, recorded: Document) -> bool:
    """Whether an array's metadata is chaoskit's, but for attributes that were added."""
    if found is None or {**found, "attributes": {}} != {**recorded, "attributes": {}}:
        return False
    attributes = _part(found, "attributes")
    return _holds(attributes, _part(recorded, "attributes")) and _RESCALING.isdisjoint(attributes)


def _holds(whole: Mapping[str, Any], part: Mapping[str, Any]) -> bool:
    return part.items() <= whole.items()


def _part(document: Document, key: str) -> Document:
    found = document.get(key)
    return found if isinstance(found, dict) else {}
