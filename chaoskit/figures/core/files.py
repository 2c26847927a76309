"""Writing picture files."""

import struct
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from chaoskit.errors import InputError

_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "eps", "tif", "tiff", "webp")


def check_destination(path: Path, only_png: bool) -> str:
    """The format that `path` asks for."""
    extension = path.suffix.lower().removeprefix(".")
    if only_png and extension != "png":
        raise InputError(f"--bare writes pixels, so its file must end in .png, unlike {path}.")
    if extension not in _FORMATS:
        raise InputError(
            f"A figure's file must end in one of .{', .'.join(_FORMATS)}, unlike {path}."
        )
    return extension


def write_png(file: BinaryIO, width: int, height: int, strips: Iterable[NDArray[np.uint8]]) -> None:
    """Write RGB rows from the top down, a strip at a time. Pillow would need them all at once."""

    def chunk(name: bytes, data: bytes) -> None:
        checksum = struct.pack(">I", zlib.crc32(name + data))
        file.write(struct.pack(">I", len(data)) + name + data + checksum)

    file.write(b"\x89PNG\r\n\x1a\n")
    chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))  # 8-bit RGB
    compressor = zlib.compressobj(level=4)
    for strip in strips:
        rows = np.zeros((len(strip), 1 + 3 * width), dtype=np.uint8)  # a leading 0: no filter
        rows[:, 1:] = strip.reshape(len(strip), -1)
        if data := compressor.compress(rows.data):
            chunk(b"IDAT", data)
    chunk(b"IDAT", compressor.flush())
    chunk(b"IEND", b"")
