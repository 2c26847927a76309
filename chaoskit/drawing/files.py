"""Writing picture files."""

import itertools
import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from chaoskit.errors import InputError

_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "eps", "tif", "tiff", "webp")
_LARGEST_TIFF = 4e9  # bytes. Past that it is a BigTIFF, which fewer programs read


def check_destination(path: Path, is_bare: bool) -> str:
    """The format that `path` asks for."""
    extension = path.suffix.lower().removeprefix(".")
    if is_bare and extension not in ("png", "tif", "tiff"):
        raise InputError(
            f"--bare writes pixels, so its file must end in .png or .tif, unlike {path}."
        )
    if extension not in _FORMATS:
        raise InputError(
            f"A figure's file must end in one of .{', .'.join(_FORMATS)}, unlike {path}."
        )
    return extension


def write_pixels(
    file: BinaryIO,
    extension: str,
    size: tuple[int, int],
    bands: Iterator[NDArray[Any]],
    dpi: float | None,
) -> None:
    """RGB rows from the top down, a band at a time. Pillow would need them all at once."""
    first = next(bands)
    write = _write_png if extension == "png" else _write_tiff
    write(file, size, first, itertools.chain([first], bands), dpi)


def _write_png(
    file: BinaryIO,
    size: tuple[int, int],
    like: NDArray[Any],
    bands: Iterable[NDArray[Any]],
    dpi: float | None,
) -> None:
    def chunk(name: bytes, data: bytes) -> None:
        checksum = struct.pack(">I", zlib.crc32(name + data))
        file.write(struct.pack(">I", len(data)) + name + data + checksum)

    file.write(b"\x89PNG\r\n\x1a\n")
    chunk(b"IHDR", struct.pack(">IIBBBBB", *size[::-1], 8 * like.itemsize, 2, 0, 0, 0))  # RGB
    if dpi:
        chunk(b"pHYs", struct.pack(">IIB", *[round(dpi / 0.0254)] * 2, 1))
    compressor = zlib.compressobj(level=4)
    for band in bands:
        rows = np.zeros((len(band), 1 + like[0].nbytes), dtype=np.uint8)  # a leading 0: no filter
        rows[:, 1:] = (
            band.astype(like.dtype.newbyteorder(">")).reshape(len(band), -1).view(np.uint8)
        )
        if data := compressor.compress(rows.data):
            chunk(b"IDAT", data)
    chunk(b"IDAT", compressor.flush())
    chunk(b"IEND", b"")


def _write_tiff(
    file: BinaryIO,
    size: tuple[int, int],
    like: NDArray[Any],
    bands: Iterable[NDArray[Any]],
    dpi: float | None,
) -> None:
    import tifffile

    tifffile.imwrite(
        file,
        (zlib.compress(band.tobytes(), 4) for band in bands),
        shape=(*size, 3),
        dtype=like.dtype,
        photometric="rgb",
        compression="zlib",
        rowsperstrip=len(like),
        resolution=(dpi, dpi) if dpi else None,
        bigtiff=size[0] * like[0].nbytes > _LARGEST_TIFF,
        metadata=None,
    )
