"""Writing picture files."""

import itertools
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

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
    import png

    height, width = size
    pixels_in_a_metre = round(dpi / 0.0254) if dpi else None
    writer = png.Writer(
        width,
        height,
        greyscale=False,
        bitdepth=8 * like.itemsize,
        compression=4,
        x_pixels_per_unit=pixels_in_a_metre,
        y_pixels_per_unit=pixels_in_a_metre,
        unit_is_meter=True,
    )
    big_endian = like.dtype.newbyteorder(">")
    rows = (row.tobytes() for band in bands for row in band.astype(big_endian))
    writer.write_packed(file, rows)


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
