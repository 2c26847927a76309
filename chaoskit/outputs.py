"""Chooses the file for a figure, film, table or page, so that it replaces nothing of the user's.

A name that chaoskit chose replaces only what chaoskit once wrote under that name, unchanged. The
cache remembers those files by their names and contents, so their folder may move.
"""

import contextlib
import filecmp
import hashlib
import logging
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from chaoskit.errors import InputError
from chaoskit.files import RESULTS, PathLike, cache_folder, user_path

if TYPE_CHECKING:
    import xarray as xr

log = logging.getLogger(__name__)

# A file that is larger than these allow is not read, to see if it is the table of starts.
_BYTES_OF_ANY_TABLE, _BYTES_OF_A_CELL = 2**24, 256


@dataclass
class Output:
    """The file that a figure, film, table or page goes to."""

    path: Path
    """Where to write, and afterwards where the file is."""


@contextlib.contextmanager
def file_for(ds: "xr.Dataset", given: PathLike | None, ending: str) -> Iterator[Output]:
    """The file that was `given`, or else one named as the store of `ds` is, with `ending`."""
    if given is None:
        with default_file(ds, ds.attrs["store"], ending) as output:
            yield output
    else:
        check_is_no_input(user_path(given), ds)
        yield Output(user_path(given))


@contextlib.contextmanager
def default_file(ds: "xr.Dataset", store: str | None, ending: str) -> Iterator[Output]:
    """A file named as `store` is, with `ending`. A result with no store goes by its kind."""
    usual = _beside(store or str(RESULTS / ds.attrs["kind"]), ending)
    output = Output(usual)
    taken = []
    while not _may_take(output.path, ds):
        taken.append(output.path)
        output.path = usual.with_stem(f"{usual.stem}-{len(taken) + 1}")
    yield output
    # Without the cache, an earlier output is still known by having the very same bytes.
    identical = next((path for path in taken if _are_alike(path, output.path)), None)
    if identical:
        output.path.unlink()
        output.path = identical
    _remember(output.path)
    if output.path != usual:
        log.info(f"{usual} is kept, since it may be yours. This one is {output.path}.")


def check_is_no_input(path: Path, ds: "xr.Dataset") -> None:
    """Raises if writing to `path` would replace the table that the starts of `ds` came from."""
    if _is_table_of_starts(path, ds):
        raise InputError(
            f"{path} is this run's table of starts or data, or has the same columns, so it was "
            "left untouched. Choose another --out."
        )


def _beside(store: str, ending: str) -> Path:
    """The path beside `store` with this ending. For a URL, it is in the working folder."""
    folder = Path(store.rpartition("/")[2] if "://" in store else store)
    folder = folder.resolve() if folder.name in ("", "..") else folder
    return folder.with_name(folder.name.removesuffix(".zarr") + ending)


def _may_take(path: Path, ds: "xr.Dataset") -> bool:
    if not os.path.lexists(path):
        return True
    try:
        is_ours = path.is_file() and not path.is_symlink() and _note_of(path).exists()
    except OSError:
        return False
    return is_ours and not _is_table_of_starts(path, ds)


def _are_alike(path: Path, other: Path) -> bool:
    try:
        return filecmp.cmp(path, other, shallow=False)
    except OSError:
        return False


def _remember(path: Path) -> None:
    with contextlib.suppress(OSError):
        note = _note_of(path)
        note.parent.mkdir(parents=True, exist_ok=True)
        note.touch()


def _note_of(path: Path) -> Path:
    """The cache's marker for a file of this name and content."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(os.fsencode(path.name))
    return cache_folder() / "written" / digest.hexdigest()[:32]


def _is_table_of_starts(path: Path, ds: "xr.Dataset") -> bool:
    """Whether `path` has the columns of the starts of `ds`. A store holds no path to compare."""
    columns = [array for array in ds.variables.values() if "column" in array.attrs]
    if not columns or not os.path.isfile(path):  # noqa: PTH113 (a name may be too long)
        return False
    is_a_record = "data" in ds.attrs["settings"]  # of which a store may keep only a small part
    largest = _BYTES_OF_ANY_TABLE + _BYTES_OF_A_CELL * sum(x.size for x in columns)
    if path.stat().st_size > largest and not is_a_record:
        return False
    from chaoskit.replay.subject import system_of
    from chaoskit.starts.records import holds_columns
    from chaoskit.starts.sources import find_table

    try:
        with _quietly():
            if is_a_record:
                stored = {array.attrs["column"]: array.to_numpy() for array in columns}
                return holds_columns(system_of(ds), path, stored)
            table = find_table(system_of(ds), path)
    except InputError:
        return False
    return {*table.numbers, *table.labels} == {array.attrs["column"] for array in columns}


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    logging.disable(logging.INFO)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
