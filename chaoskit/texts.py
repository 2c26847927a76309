"""Reads a text file as people save them."""

import codecs
from pathlib import Path

from chaoskit.errors import InputError
from chaoskit.numerals import spell_bytes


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
    content = read_bytes(path, most)
    head = content[:200]
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif head.count(0) > len(head) / 4:
        encodings = ["utf-16-be" if head[::2].count(0) > head[1::2].count(0) else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    raise InputError(f"{path} is not a text file.")
