"""What is said when ffmpeg cannot make an MP4."""

import errno
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import chaoskit
from chaoskit import InputError, RunError
from chaoskit.films.core import video

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="stands in for ffmpeg with sh")
FFMPEG = shutil.which("ffmpeg")


@pytest.fixture
def ffmpeg(monkeypatch, tmp_path):
    """Installs a shell script as ffmpeg. It lists `encoders`, and runs `script` for all else."""

    def install(script, encoders="libx264"):
        program = tmp_path / "ffmpeg"
        listing = f'case "$*" in *-encoders) echo " V....D {encoders} "; exit;; esac'
        program.write_text(f"#!/bin/sh\n{listing if encoders else ''}\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setattr(video, "find_ffmpeg", lambda: str(program))

    return install


def write_noise():
    frames = np.random.default_rng(0).integers(0, 256, (8, 128, 128, 4), dtype=np.uint8)
    video.write_mp4(Path("a.mp4"), frames, (128, 128), 10)


def test_without_h264_no_film_is_begun(ffmpeg):
    ffmpeg("exit 0", encoders="mpeg4 libx264rgb")
    with pytest.raises(InputError, match=r"needs an H\.264 encoder"):
        chaoskit.animate(chaoskit.simulate(t_max=0.1), "a.mp4")
    assert not list(Path().glob("*a.mp4*"))


def test_openh264_stands_in_for_x264(ffmpeg):
    ffmpeg('echo "$@" > arguments; cat > /dev/null', encoders="mpeg4 libopenh264")
    write_noise()
    assert "-c:v libopenh264 -b:v 81920" in Path("arguments").read_text()


def test_an_ffmpeg_that_cannot_start_is_quoted(ffmpeg):
    ffmpeg("echo libavcodec.so is missing >&2; exit 127", encoders="")
    with pytest.raises(InputError, match=r"does not run: libavcodec\.so is missing"):
        write_noise()


@pytest.mark.skipif(not FFMPEG, reason="needs ffmpeg")
@pytest.mark.parametrize(
    ("trap", "cause"), [("", "File size limit exceeded"), ("trap '' XFSZ;", "File too large")]
)
def test_a_limit_on_file_size_is_named(ffmpeg, trap, cause):
    ffmpeg(f'{trap} ulimit -f 8; exec {FFMPEG} "$@"')
    with pytest.raises(RunError, match=cause):
        write_noise()
    assert not list(Path().glob("*a.mp4*"))


def test_a_closed_pipe_hides_no_error_on_windows(ffmpeg, monkeypatch):
    def write(_):
        raise OSError(errno.EINVAL, "Invalid argument")

    class OnWindows(subprocess.Popen):
        def __enter__(self):
            if self.stdin:
                self.stdin = SimpleNamespace(write=write, close=self.stdin.close)
            return self

    ffmpeg("echo Unknown pixel format >&2; exit 1")
    monkeypatch.setattr(subprocess, "Popen", OnWindows)
    with pytest.raises(RunError, match="Unknown pixel format"):
        write_noise()
