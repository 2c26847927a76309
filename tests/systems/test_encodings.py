"""Short files, of which a guess at the language could make anything."""

import subprocess
import sys
from pathlib import Path

import pytest

from chaoskit import InputError
from chaoskit.files import read_text

WESTERN = ["theta1\tl\n1\t120°\n", "x\n1Müller\n", "x\n1½\n", "theta1,l\n1,ÀÉÎ\n", "x\n1“a”\n"]
TEXTS = [*WESTERN, '# ω\nname = "elastic pendulum"\n', "θ̇₁,l\n1,振り子\n", "# coding: cp1252\né\n"]


def read(content):
    Path("file").write_bytes(content)
    return read_text(Path("file"), 1_000_000)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_unicode(encoding, mark):
    for text in TEXTS:
        assert read((mark + text).encode(encoding)) == text
        assert read((mark + text).replace("\n", "\r\n").encode(encoding)) == text


@pytest.mark.parametrize("text", WESTERN)
def test_windows_1252(text):
    assert read(text.encode("cp1252")) == text


@pytest.mark.parametrize(
    "content", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "x\n".encode("utf-32"), "x\n・\n".encode("sjis")]
)
def test_anything_else_is_refused(content):
    with pytest.raises(InputError, match="not a text file"):
        read(content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_degree_sign_far_down_a_file_is_read(encoding):
    text = "1.25,2.5\n" * 30_000 + "120°,0\n"
    assert read(text.encode(encoding)) == text


@pytest.mark.parametrize("rows", [0, 100])
def test_a_nul_is_named(rows):
    with pytest.raises(InputError, match="NUL"):
        read(b"theta1,label\n1,a\0b\n" + b"2,c\n" * rows)


def test_the_mark_that_ends_a_dos_file_is_dropped():
    assert read(b"x\r\n1\r\n\x1a") == "x\n1\n"


def test_help_does_not_wait_for_the_detector():
    command = [sys.executable, "-X", "importtime", "-m", "chaoskit", "--help"]
    assert b"chardet" not in subprocess.run(command, capture_output=True).stderr
