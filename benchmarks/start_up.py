"""How start-up grows with a system: the table in docs/performance.md. It takes a minute."""

import subprocess
import sys
import tempfile
import time

LINES = [
    "simulate --t-max 0.1",
    "simulate --system chain:16 --t-max 0.1",
    "simulate --system chain:30 --t-max 0.1",
    "lyapunov --system chain:16 --t-max 1",
]


def measure(folder: str, line: str) -> tuple[float, int]:
    began, command = time.perf_counter(), [sys.executable, "-m", "chaoskit", *line.split()]
    code = subprocess.run([*command, "--overwrite"], cwd=folder, capture_output=True).returncode
    return time.perf_counter() - began, code


if __name__ == "__main__":
    print("| Command | Time | Ratio to the first |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        best = [min(measure(folder, line) for _ in range(2)) for line in LINES]
    for line, (seconds, code) in zip(LINES, best, strict=True):
        outcome = {0: "", 2: ", refused as too large"}[code]
        print(f"| `{line}`{outcome} | {seconds:.1f} s | {seconds / best[0][0]:.1f} |")
