"""A long film is made in parts, which are kept until it is whole, so that it can be resumed."""

import contextlib
import hashlib
import logging
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from chaoskit.runs.progress import progress_of

log = logging.getLogger(__name__)

WritePart = Callable[[Path, Iterator[int]], None]
"""Writes the frames that have these numbers. The file must appear whole or not at all."""

_PART_FILES = re.compile(r"[0-9a-f]{16}-\d+|list|\..+\.(partial|lock)")


class Reel:
    """The parts of one film, which are kept in a hidden folder beside it."""

    def __init__(self, film: Path, identity: bytes, frames: int, frames_per_part: int) -> None:
        """`identity` differs between any two films whose frames do."""
        self._film = film
        self._frames = frames
        self._folder = film.with_name(f".{film.name}.parts")
        digest = hashlib.sha256(identity).hexdigest()[:16]
        self.parts = {
            self._folder / f"{digest}-{first}": range(first, min(first + frames_per_part, frames))
            for first in range(0, frames, frames_per_part)
        }

    def fill(self, write: WritePart, show_progress: bool) -> list[Path]:
        """Write the parts that are not there yet, and return the paths of all, in order."""
        for stale in self._part_files() - self.parts.keys():
            stale.unlink()
        to_do = {path: span for path, span in self.parts.items() if not path.exists()}
        left = sum(len(span) for span in to_do.values())
        if left < self._frames:
            done = self._frames - left
            log.info(f"Resuming {self._film}: {done:,} of its {self._frames:,} frames are done.")
        with progress_of(left, "frames" if show_progress else None) as bar:

            def counted(span: range) -> Iterator[int]:
                for number in span:
                    yield number
                    bar.advance(1)

            try:
                for path, span in to_do.items():
                    write(path, counted(span))
            finally:
                if self._folder.is_dir() and not any(self._folder.iterdir()):
                    self._folder.rmdir()
        return list(self.parts)

    def discard(self) -> None:
        """Delete the parts, and their folder if it is then empty."""
        with contextlib.suppress(OSError):
            for path in self._part_files():
                path.unlink()
            self._folder.rmdir()

    def _part_files(self) -> set[Path]:
        """The files in the folder that a reel wrote. Nothing else in it is touched."""
        return {path for path in self._folder.glob("*") if _PART_FILES.fullmatch(path.name)}
