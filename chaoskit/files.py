"""Single files: reading users' text, writing whole or not at all, and the default folders."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import platformdirs

from chaoskit.errors import InputError, RunError
from chaoskit.numerals import spell_bytes

PathLike = str | os.PathLike[str]

RESULTS = Path("results")

_ENCODINGS = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"
_NAMES_OF_ENCODINGS = "UTF-8, UTF-16 or Windows-1252"
_END_OF_A_DOS_FILE = b"\x1a"


def user_path(given: PathLike) -> Path:
    """The local path that a user typed, with `~` expanded. A URL is refused."""
    if not str(given):
        raise InputError("The path is empty.")
    if "://" in str(given):
        raise InputError("Only a store can be at a URL: figures and tables are files.")
    try:
        return Path(given).expanduser()
    except RuntimeError:
        raise InputError(f"{given} starts at a home folder that does not exist.") from None


def cache_folder() -> Path:
    """The folder for files that can be made again. It need not exist, nor be writable."""
    return Path(os.environ.get("CHAOSKIT_CACHE_DIR") or platformdirs.user_cache_dir("chaoskit"))


@contextlib.contextmanager
def written_as(partial: Path, path: Path) -> Iterator[BinaryIO]:
    """Open `partial` for writing, and rename it to `path` once it is whole."""
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a user's output file, so that it is written whole or not at all.

    Partial files that killed runs left in its folder are removed.
    """
    partial = path.with_name(f".{path.name[:40]}.chaoskit-{uuid.uuid4().hex[:12]}.partial")
    with contextlib.ExitStack() as held:
        try:
            if path.is_dir():
                raise InputError(f"Cannot write {path}: it is a folder.")
            path.parent.mkdir(parents=True, exist_ok=True)
            _remove_abandoned(path.parent)
            with contextlib.suppress(OSError):  # not every file system has locks
                held.enter_context(_locked(partial))
            partial.touch()
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None
        try:
            with written_as(partial, path) as file:
                yield file
        except OSError as error:
            raise RunError(f"Cannot write {path}: {error.strerror or error}.") from error


def _remove_abandoned(folder: Path) -> None:
    """Delete the partial files that can be locked: a lock dies with the process that held it."""
    for partial in folder.glob(".*.chaoskit-????????????.partial"):
        with contextlib.suppress(OSError), _locked(partial):
            partial.unlink()


@contextlib.contextmanager
def _locked(partial: Path) -> Iterator[None]:
    """Hold the lock for a partial file, or raise OSError if another writer has it.

    The lock is on a separate file, since a Windows share lets nobody else write to a locked one.
    """
    import filelock

    path = partial.with_suffix(".lock")
    try:
        with filelock.FileLock(path, blocking=False, fallback_to_soft=False):
            yield
    finally:
        if not partial.exists():
            with contextlib.suppress(OSError):
                path.unlink()


def read_bytes(path: Path, most: int) -> bytes:
    """The content of a user's file, which is refused if it has more than `most` bytes."""
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > most:
        raise InputError(f"{path} is too large: {spell_bytes(most)} is the most.")
    return content


def read_text(path: Path, most: int) -> str:
    """The text of a user's file of at most `most` bytes, with every line ending in \\n.

    The file may be UTF-8 or UTF-16, with or without a byte order mark, or Windows-1252.
    """
    import chardet

    content = read_bytes(path, most).removesuffix(_END_OF_A_DOS_FILE)
    found = chardet.detect(content, max_bytes=most, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise InputError(
            f"{path} holds control characters, such as NUL, or is not a text file in "
            f"{_NAMES_OF_ENCODINGS}."
        )
    try:
        text = content.decode(found["encoding"])
    except UnicodeDecodeError:
        raise InputError(f"{path} is not a text file in {_NAMES_OF_ENCODINGS}.") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}: it holds a NUL character. Remove it.")
    return text
