"""Remembers the result last run in each working folder, for commands that are given no store."""

import contextlib
import hashlib
import os
from pathlib import Path

from chaoskit.cli.console import tell
from chaoskit.errors import InputError
from chaoskit.files import RESULTS, cache_folder
from chaoskit.store.backends import backend_at
from chaoskit.store.store import Store


def remember(store: Store) -> None:
    """Records `store` as the last result of the working folder, if the cache can be written."""
    with contextlib.suppress(OSError):
        _note().parent.mkdir(parents=True, exist_ok=True)
        _note().write_bytes(os.fsencode(str(store)))


def or_last(path: str | None) -> Store:
    """The store at `path`, or for None the result last run in the working folder."""
    if path is not None:
        return Store(backend_at(path))
    with contextlib.suppress(OSError):
        note = _note().read_bytes()
        if note and b"\0" not in note:
            return Store(backend_at(os.fsdecode(note)))
    # The cache may have been emptied, or be read-only.
    roots = sorted(RESULTS.glob("*.zarr/zarr.json"), key=lambda root: root.stat().st_mtime)
    if not roots:
        raise InputError(
            "No result has been run in this folder. Name a store, or make one with "
            "`chaoskit fliptime`."
        )
    tell(f"There is no record of the last run here, so the newest in {RESULTS}/ is taken.")
    return Store(backend_at(roots[-1].parent))


def _note() -> Path:
    return cache_folder() / "last" / hashlib.sha256(os.fsencode(Path.cwd())).hexdigest()[:16]
