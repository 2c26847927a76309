"""The `chaoskit` command: options and printing. Heavy imports wait until a command needs them."""

import atexit
import gc
import os
import sys

from chaoskit.cli import interrupts
from chaoskit.cli.app import run
from chaoskit.cli.console import reporting


def main() -> None:
    """Runs the command line that the process was started with."""
    # Collecting the libraries' objects, as they are imported and at exit, is a quarter of a
    # small run's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Matrices here are small, and on a busy machine BLAS's own threads only wait for each other.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with reporting(), interrupts.handled():
        run(sys.argv[1:] or ["--help"])
