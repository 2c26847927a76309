"""Where chaoskit keeps the files that nobody named, and how it writes a single file."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import platformdirs

from chaoskit.errors import InputError, RunError

PathLike = str | os.PathLike[str]

RESULTS = Path("results")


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
