"""Writes frames to a GIF or an MP4."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import matplotlib as mpl
import numpy as np
from PIL import Image

from chaoskit.errors import InputError, RunError
from chaoskit.figures.core.colouring import Pixels
from chaoskit.files import replacing


def find_ffmpeg() -> str:
    if (program := shutil.which(mpl.rcParams["animation.ffmpeg_path"])) is None:
        raise InputError(
            "An MP4 needs ffmpeg, which is not on the PATH. Install it with `apt install ffmpeg`, "
            "`brew install ffmpeg` or `winget install ffmpeg`, or write a .gif."
        )
    return str(program)


def write_mp4(path: Path, frames: Iterable[Pixels], size: tuple[int, int], fps: float) -> None:
    program = find_ffmpeg()
    encoders = subprocess.run([program, "-encoders"], capture_output=True, check=False).stdout
    codec = "libx264 -crf 18 -preset veryfast" if b"libx264" in encoders else "mpeg4 -q:v 2"
    source = f"-loglevel error -f rawvideo -pix_fmt rgba -s {size[0]}x{size[1]} -r {fps} -i -"
    # Players want even sides, and the colours of HD video.
    filters = "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709,format=yuv420p"
    target = f"-vf {filters} -colorspace bt709 -c:v {codec} -movflags +faststart -f mp4 -y"
    with replacing(path) as file, tempfile.TemporaryFile() as complaints:
        command = [program, *source.split(), *target.split(), f"file:{file.name}"]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stderr=complaints, bufsize=0
        ) as ffmpeg:
            assert ffmpeg.stdin is not None
            try:
                for frame in frames:
                    rest = memoryview(frame.tobytes())
                    while rest:  # a signal, such as Ctrl-Z, cuts a write short
                        rest = rest[ffmpeg.stdin.write(rest) :]
            except BrokenPipeError:
                pass  # its own words say why
        if ffmpeg.returncode:
            complaints.seek(0)
            lines = complaints.read().decode(errors="replace").strip().splitlines()
            raise RunError(f"ffmpeg could not write {path}: {lines[0] if lines else 'it died'}")


def write_gif(path: Path, frames: Iterable[Pixels], probes: Iterable[Pixels], fps: float) -> None:
    """All frames share the palette of `probes`, so that nothing flickers."""
    palette = _palette(probes)

    def images() -> Iterator[Image.Image]:
        for i, frame in enumerate(frames):
            image = Image.fromarray(frame[..., :3]).quantize(
                palette=palette, dither=Image.Dither.NONE
            )
            # Delays are whole hundredths of a second, and their rounding must not add up.
            image.info["duration"] = 10 * (round(100 * (i + 1) / fps) - round(100 * i / fps))
            yield image

    with replacing(path) as file:
        next(rest := images()).save(file, "gif", save_all=True, append_images=rest, loop=0)


def _palette(probes: Iterable[Pixels]) -> Image.Image:
    """A colour counts by the root of its pixels, or the background would take every entry."""
    packed = np.concatenate([frame.view(np.uint32).flatten() for frame in probes])
    colours, counts = np.unique(packed, return_counts=True)
    weighted = np.repeat(colours, np.sqrt(counts).astype(int)).view(np.uint8).reshape(1, -1, 4)
    return Image.fromarray(weighted[..., :3]).quantize(255, Image.Quantize.MEDIANCUT)
