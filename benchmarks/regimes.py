"""Times a chart of Rössler's periods beside a plain numba loop, and measures a chart's memory.

It needs only chaoskit's own dependencies, and takes about five minutes.
"""

import itertools
import json
import resource
import subprocess
import sys
import tempfile

import numpy as np
from racing import ROOT, Row, print_table, race, timed
from regimes_peer import LONGEST_PERIOD, periods

from chaoskit.analyses.regimes.regime import Regime
from chaoskit.cells.analysis import Analysis
from chaoskit.cells.planning import plan
from chaoskit.status import Status

REFERENCE = json.loads((ROOT / "tests/reference/regimes.json").read_text())["rossler"]
STEPS = 0.1, 0.07, 0.05, 0.04, 0.03, 0.02
TRANSIENTS = 250.0, 350.0, 500.0, 700.0, 1000.0, 1400.0, 2000.0, 2800.0, 4000.0, 5600.0, 8000.0
TOLERANCES = 0.1, 0.03, 0.01, 0.003, 0.001
CAREFUL = 0.01, 20_000.0, 1e-4
HENON = "bifurcation --system henon --x a=0:1 --y b=0:0.3 --t-max 20 --workers 1"


def chart_of(grid: int) -> Analysis:
    return plan("bifurcation", system="rossler", **REFERENCE["options"] | {"grid": grid})


def speed_row(grid: int, cells: str, small: Analysis, truth: np.ndarray) -> Row:
    """The loop has the cheapest settings that get as many of the `small` chart's cells right."""
    known = small.starts.values()
    found = small.solve(known)
    is_answered = (found["regime"] != Regime.NONE) | (found["status"] == Status.ESCAPED)
    period = np.where(found["period"] > LONGEST_PERIOD, 0, found["period"])
    wanted = ((period == truth) & is_answered).sum()
    choices = itertools.product(STEPS, TRANSIENTS, TOLERANCES)
    cheapest_first = sorted(choices, key=lambda choice: (choice[1] + 400) / choice[0])
    settings = next(
        choice
        for choice in cheapest_first
        if (periods(known["a"], known["c"], *choice) == truth).sum() >= wanted
    )

    chart = chart_of(grid)
    values = chart.starts.values()
    (_, own), (_, theirs) = race(
        lambda: timed(lambda: chart.solve(values)["period"]),
        lambda: timed(periods, values["a"], values["c"], *settings),
        repeats=2,
    )
    mine = f"{own / grid**2 * 1e6:.0f} µs a cell, {wanted} of {np.isfinite(truth).sum()} right"
    peer = f"RK4 at {settings[0]}, a transient of {settings[1]:g}: {theirs / grid**2 * 1e6:.0f} µs"
    return f"Rössler's periods, {grid}², by {cells}", mine, peer, f"{theirs / own:.1f}× as fast"


def reference_row(grid: int) -> Row:
    """The reference leaves out the cells that are hard to be sure of."""
    small = plan("bifurcation", system="rossler", **REFERENCE["options"])
    truth = np.array(REFERENCE["period"], dtype=float).ravel()
    return speed_row(grid, "the reference's cells", small, truth)


def whole_row(grid: int) -> Row:
    """Every cell counts, and the truth is from the loop at its most careful."""
    small = chart_of(32)
    cells = small.starts.values()
    return speed_row(grid, "all cells", small, periods(cells["a"], cells["c"], *CAREFUL))


def memory_row() -> Row:
    """Of the command, since the Python function loads a result that is small enough."""

    def peak(grid: int) -> float:
        command = [sys.executable, "-m", "chaoskit", *HENON.split(), "--grid", str(grid)]
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024  # the most so far

    small, large = peak(1024), peak(2048)
    return "memory", f"{large:.0f} MB at 2048²", f"{small:.0f} MB at 1024²", f"{large / small:.2f}×"


MEASURES = {
    "quick": lambda: [reference_row(48)],
    "chart": lambda: [reference_row(256)],
    "whole": lambda: [whole_row(64)],
    "memory": lambda: [memory_row()],
}

if __name__ == "__main__":
    print_table(__doc__, MEASURES)
