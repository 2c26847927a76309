"""Writes frames to a GIF or an MP4."""

import functools
import shutil
import signal
import subprocess
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import matplotlib as mpl
import numpy as np
from PIL import Image

from chaoskit.drawing.colour.colouring import Pixels
from chaoskit.errors import InputError, RunError
from chaoskit.files import replacing

# The H.264 encoders, best first. OpenH264 is in builds without x264, and takes only a bit rate.
_ENCODERS = {"libx264": "-crf 18 -preset veryfast", "libopenh264": "-b:v {bit_rate}"}
_BITS_FOR_A_PIXEL = 0.5
_MOST_ERROR_LINES = 3


def find_ffmpeg() -> str:
    """The path of the ffmpeg program. Raises InputError if there is none."""
    program = shutil.which(mpl.rcParams["animation.ffmpeg_path"])
    if program is None:
        raise InputError(
            "An MP4 needs ffmpeg, which is not on the PATH. Install it with `apt install ffmpeg`, "
            "`brew install ffmpeg` or `winget install ffmpeg`, or write a .gif."
        )
    return str(program)


def find_encoder() -> str:
    """ffmpeg's best H.264 encoder. No other codec will do, since browsers might not play it."""
    program = find_ffmpeg()
    for encoder in _ENCODERS:
        if encoder in _words_about_encoders(program):
            return encoder
    raise InputError(
        f"An MP4 needs an H.264 encoder, and {program} has neither {' nor '.join(_ENCODERS)}. "
        "Install an ffmpeg that has one, or write a .gif."
    )


@functools.cache
def _words_about_encoders(program: str) -> list[str]:
    try:
        listing = subprocess.run([program, "-loglevel", "error", "-encoders"], capture_output=True)
    except OSError as error:
        raise InputError(f"{program} does not run: {error.strerror}.") from None
    if listing.returncode:
        raise InputError(f"{program} does not run: {_cause(listing.returncode, listing.stderr)}")
    return listing.stdout.decode(errors="replace").split()


def write_mp4(path: Path, frames: Iterable[Pixels], size: tuple[int, int], fps: float) -> None:
    """Encode RGBA frames as an MP4. `size` is their width and height."""
    source = f"-f rawvideo -pix_fmt rgba -s {size[0]}x{size[1]} -r {fps} -i -"
    # Players want even sides, and the colours of HD video.
    filters = "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709,format=yuv420p"
    encoder = find_encoder()
    quality = _ENCODERS[encoder].format(bit_rate=round(_BITS_FOR_A_PIXEL * size[0] * size[1] * fps))
    target = f"-vf {filters} -colorspace bt709 -c:v {encoder} {quality}"
    _run_ffmpeg(path, [*source.split(), *target.split()], (frame.tobytes() for frame in frames))


def join_mp4(path: Path, parts: Sequence[Path]) -> None:
    """Join MP4 files without encoding them again. They must share a folder."""
    listing = parts[0].with_name("list")
    with replacing(listing) as file:
        file.write("".join(f"file {part.name}\n" for part in parts).encode())
    _run_ffmpeg(path, ["-f", "concat", "-i", "list", "-c", "copy"], (), listing.parent)


def _run_ffmpeg(
    path: Path, options: Sequence[str], inputs: Iterable[bytes], folder: Path | None = None
) -> None:
    with replacing(path) as file, tempfile.TemporaryFile() as error_log:
        target = "-movflags", "+faststart", "-f", "mp4", "-y", f"file:{Path(file.name).absolute()}"
        command = [str(Path(find_ffmpeg()).absolute()), "-loglevel", "error", *options, *target]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stderr=error_log, bufsize=0, cwd=folder
        ) as ffmpeg:
            assert ffmpeg.stdin is not None
            has_read_all = all(_send(content, ffmpeg.stdin) for content in inputs)
        error_log.seek(0)
        errors = error_log.read()
        # ffmpeg exits with 0 even if the end of the file could not be written.
        if ffmpeg.returncode or not has_read_all or b"Error " in errors:
            raise RunError(f"ffmpeg could not write {path}: {_cause(ffmpeg.returncode, errors)}")


def _send(content: bytes, pipe: IO[bytes]) -> bool:
    """Write all of `content` to a pipe. Returns whether the other end took it."""
    rest = memoryview(content)
    try:
        while rest:  # a signal, such as Ctrl-Z, cuts a write short
            rest = rest[pipe.write(rest) :]
    except OSError:  # a closed pipe is EPIPE, but EINVAL on Windows
        return False
    return True


def _cause(code: int, errors: bytes) -> str:
    """Why ffmpeg failed: the signal that ended it, or else its own first words."""
    if code < 0:
        return f"{signal.strsignal(-code)}."
    lines = errors.decode(errors="replace").strip().splitlines()
    return "; ".join(lines[:_MOST_ERROR_LINES]) or f"it exited with code {code}."


class Gif:
    """Writes a GIF in parts. All frames share one palette, so that nothing flickers."""

    def __init__(self, probes: Iterable[Pixels], size: tuple[int, int], fps: float) -> None:
        self._palette = _palette(probes)
        self._size = size
        self._fps = fps

    def write_part(self, path: Path, frames: Iterable[Pixels]) -> None:
        """Write frames to a part, as compressed indices into the palette."""
        packer = zlib.compressobj(level=1)
        with replacing(path) as file:
            for frame in frames:
                image = Image.fromarray(frame[..., :3])
                indices = image.quantize(palette=self._palette, dither=Image.Dither.NONE)
                file.write(packer.compress(indices.tobytes()))
            file.write(packer.flush())

    def join(self, path: Path, parts: Sequence[Path]) -> None:
        """Write the GIF that has the frames of these parts."""
        with replacing(path) as file:
            images = self._images(parts)
            next(images).save(file, "gif", save_all=True, append_images=images, loop=0)

    def _frames(self, parts: Iterable[Path]) -> Iterator[Pixels]:
        width, height = self._size
        for part in parts:
            indices = np.frombuffer(zlib.decompress(part.read_bytes()), np.uint8)
            yield from indices.reshape(-1, height, width)

    def _images(self, parts: Iterable[Path]) -> Iterator[Image.Image]:
        for i, frame in enumerate(self._frames(parts)):
            image = Image.frombytes("P", self._size, frame.tobytes())
            image.putpalette(self._palette.getpalette() or [])
            # Delays are whole hundredths of a second, and their rounding must not add up.
            start = round(100 * i / self._fps)
            end = round(100 * (i + 1) / self._fps)
            image.info["duration"] = 10 * (end - start)
            yield image


def _palette(probes: Iterable[Pixels]) -> Image.Image:
    """A palette for these frames.

    A colour counts by the square root of its pixels, or the background would take every entry.
    """
    packed = np.concatenate([frame.view(np.uint32).flatten() for frame in probes])
    colours, counts = np.unique(packed, return_counts=True)
    weighted = np.repeat(colours, np.sqrt(counts).astype(int)).view(np.uint8).reshape(1, -1, 4)
    return Image.fromarray(weighted[..., :3]).quantize(255, Image.Quantize.MEDIANCUT)
