"""Single files: reading users' text, writing whole or not at all, and the default folders."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import platformdirs

from chaoskit.errors import InputError, RunError
from chaoskit.numerals import spell_bytes

PathLike = str | os.PathLike[str]

RESULTS = Path("results")

_NARROW, _WIDE = ["utf_8", "cp1252"], ["utf_16", "utf_16_le", "utf_16_be"]


def user_path(given: PathLike) -> Path:
    if not str(given):
        raise InputError("The path is empty.")
    if "://" in str(given):
        raise InputError("Only a store can be at a URL: figures and tables are files.")
    try:
        return Path(given).expanduser()
    except RuntimeError:
        raise InputError(f"{given} starts at a home folder that does not exist.") from None


def cache_folder() -> Path:
    """For what can be made again. It need not exist, nor be writable."""
    return Path(os.environ.get("CHAOSKIT_CACHE_DIR") or platformdirs.user_cache_dir("chaoskit"))


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        file = partial.open("wb")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    try:
        with file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        partial.unlink(missing_ok=True)


def read_bytes(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > most:
        raise InputError(f"{path} is too large: {spell_bytes(most)} is the most.")
    return content


def read_text(path: Path, most: int) -> str:
    """UTF-8 or UTF-16, with or without a mark, or else Windows-1252. Lines end in \\n."""
    from charset_normalizer import from_bytes

    content = read_bytes(path, most)
    # It judges by what looks like prose. Left free, it takes some short tables for Chinese, refuses
    # others as noise, and prefers Ï‰ to ω.
    encodings = _WIDE if b"\0" in content else _NARROW
    readings = from_bytes(
        content, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False
    )
    reading = min(readings, key=lambda each: each.encoding != "utf_8", default=None)
    if reading is None or "\0" in (text := str(reading)):
        raise InputError(f"{path} is not a text file in UTF-8, UTF-16 or Windows-1252.")
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
