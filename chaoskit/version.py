import functools
import hashlib
from pathlib import Path

__version__ = "0.1.0"


def source_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:12]


@functools.cache
def build() -> str:
    """The version, and the source too, since installs from different commits can share one."""
    return f"{__version__} (source {source_digest(Path(__file__).parent)})"
