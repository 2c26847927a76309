import functools
import hashlib
from pathlib import Path

__version__ = "0.3.0"
FIRST_RELEASE = "0.1.0"


def source_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:12]


@functools.cache
def source() -> str:
    """Installs from different commits can share a version, but not this."""
    return source_digest(Path(__file__).parent)


def build() -> str:
    return f"{__version__} (source {source()})"
