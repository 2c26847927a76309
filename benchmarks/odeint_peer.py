"""Compiles odeint_flips.cpp for this CPU, and runs it. `CXX` chooses the compiler."""

import ctypes
import functools
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

SOURCE = Path(__file__).with_name("odeint_flips.cpp")
# These let the compiler drop a tableau's zeros. All of -ffast-math would undo the sine's rounding.
FAST_MATH = ["-ffinite-math-only", "-fno-signed-zeros", "-fno-math-errno", "-ffp-contract=fast"]
FLAGS = ["-std=c++17", "-O3", "-march=native", *FAST_MATH, "-shared", "-fPIC"]


class MissingToolError(Exception):
    """The machine has no compiler, or no Boost."""


def _compiler() -> list[str]:
    """The command of a compiler that finds Boost."""
    command = shlex.split(os.environ.get("CXX") or "c++")
    if not shutil.which(command[0]):
        raise MissingToolError(f"there is no C++ compiler `{command[0]}` (Debian: `g++`)")
    probe = b"#include <boost/version.hpp>\n"
    if subprocess.run([*command, "-E", "-xc++", "-"], input=probe, capture_output=True).returncode:
        raise MissingToolError("the compiler finds no Boost headers (Debian: `libboost-dev`)")
    return command


@functools.cache
def compiled() -> Callable[..., None]:
    """The program's `flip_times`."""
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/odeint_flips.so"
        subprocess.run([*_compiler(), *FLAGS, SOURCE, "-o", library], check=True)
        flip_times = ctypes.CDLL(library).flip_times
    array = np.ctypeslib.ndpointer(np.float64, flags="C_CONTIGUOUS")
    flip_times.argtypes = [array, array, array, ctypes.c_int64, ctypes.c_double, ctypes.c_double]
    flip_times.restype = None
    return flip_times


def odeint_flips(
    theta1: np.ndarray, theta2: np.ndarray, tol: float, t_max: float = 10.0
) -> tuple[np.ndarray, float]:
    """Flip times, and the CPU seconds that they took."""
    flip_times = compiled()
    times = np.full(len(theta1), np.inf)
    began = time.process_time()
    flip_times(theta1, theta2, times, len(times), tol, t_max)
    return times, time.process_time() - began
