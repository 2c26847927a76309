"""How memory and time grow with a map's size and its workers: the table in docs/large-runs.md.

Run it on an idle machine with at least two cores. It takes a few minutes.
"""

import os
import subprocess
import sys
import tempfile
import time

# The small run comes both before and after the large one, to show how steady the machine is.
RUNS = [(2048, 1), (2048, 2), (8192, 2), (2048, 2)]


def measure(folder: str, line: str) -> tuple[float, float]:
    """The wall seconds and the peak megabytes of one command."""
    began, command = time.perf_counter(), [sys.executable, "-m", "chaoskit", *line.split()]
    process = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"chaoskit {line} failed")
    return time.perf_counter() - began, usage.ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    ) / 1e6


if __name__ == "__main__":
    options = " ".join(sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        start_up = min(measure(folder, f"fliptime --overwrite {options}")[0] for _ in range(3))
        print(f"start-up: {start_up:.1f} s\n")
        print("| Grid | Workers | Time | Time a cell, less start-up | Peak memory |")
        print("|---|---|---|---|---|")
        for grid, workers in RUNS:
            line = f"fliptime --grid {grid} --workers {workers} --overwrite {options}"
            seconds, megabytes = measure(folder, line)
            each = (seconds - start_up) / grid**2 * 1e6
            print(
                f"| {grid}² | {workers} | {seconds:.1f} s | {each:.2f} µs | {megabytes:.0f} MB |",
                flush=True,
            )
