"""What the benchmarks share: the default map's cells, timing by turns, and tables of named rows."""

import argparse
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from chaoskit.cells.planning import plan
from chaoskit.kernels.target import target

GRID, REPEATS = 128, 12
ROOT = Path(__file__).parents[1]

Timed = tuple[np.ndarray, float]
Row = tuple[str, str, str, str]

STARTS = plan("fliptime", grid=GRID).starts.values(np.arange(GRID**2))
ANGLES = STARTS["theta1"], STARTS["theta2"]
CAN_FLIP = 2 * np.cos(ANGLES[0]) + np.cos(ANGLES[1]) <= 1

_most_repeats = REPEATS  # `--repeats` lowers it


def timed(function: Callable[..., np.ndarray], *args: object) -> Timed:
    began = time.process_time()
    return function(*args), time.process_time() - began


def ours(kind: str, array: str, **options: object) -> Callable[[], Timed]:
    """What times chaoskit on the default map's cells."""
    analysis = plan(kind, grid=GRID, no_shortcuts=True, **options)

    return lambda: timed(lambda: analysis.solve(STARTS)[array])


def race(*runners: Callable[[], Timed], repeats: int = REPEATS) -> list[Timed]:
    """Each one's best time. They take turns, so that a slow spell falls on all alike."""
    rounds = [[run() for run in runners] for _ in range(min(repeats, _most_repeats))]
    return [min(results, key=lambda timed: timed[1]) for results in zip(*rounds, strict=True)]


def share_within(values: np.ndarray, truth: np.ndarray, window: float) -> float:
    """Of the cells that can flip."""
    with np.errstate(invalid="ignore"):
        return ((values == truth) | (np.abs(values - truth) <= window))[CAN_FLIP].mean()


def compare(
    work: str, peer: str, own: Timed, theirs: Timed, truth: np.ndarray, window: float
) -> Row:
    def cell(timed: Timed) -> str:
        right = share_within(timed[0], truth, window)
        return f"{timed[1] / GRID**2 * 1e6:.1f} µs a cell, {right:.2%} right"

    return work, cell(own), f"{peer}: {cell(theirs)}", f"{theirs[1] / own[1]:.2f}× as fast"


def skipped(work: str, reason: object) -> Row:
    return work, f"skipped: {reason}", "", ""


def print_table(about: str, measures: Mapping[str, Callable[[], list[Row]]]) -> None:
    """Prints the rows that the command line names, or all of them."""
    global _most_repeats
    names = ", ".join(measures)
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {names} (default: all)")
    parser.add_argument("--repeats", type=int, default=REPEATS, help="the most turns for each side")
    given = parser.parse_args()
    for name in given.rows:
        if name not in measures:
            parser.error(f"there is no row '{name}': choose from {names}")
    if given.repeats < 2:
        parser.error("--repeats must be at least 2, since the first turn compiles")
    _most_repeats = given.repeats

    print(f"{target().cpu}, {target().register_lanes} float64 lanes a register\n")
    print("| Work | chaoskit | Against | Ratio |\n|---|---|---|---|")
    for name in given.rows or measures:
        for row in measures[name]():
            print(f"| {' | '.join(row)} |", flush=True)
