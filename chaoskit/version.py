"""Which chaoskit this is: its version, and a digest of its source."""

import functools
import hashlib
from pathlib import Path

__version__ = "0.3.0"


def source_digest(folder: Path) -> str:
    """A digest of every Python file under `folder`."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:12]


@functools.cache
def source() -> str:
    """The digest of the package, which tells apart commits that share a version."""
    return source_digest(Path(__file__).parent)


def build() -> str:
    """The version and the source, as a message names them."""
    return f"{__version__} (source {source()})"
