"""Times maps of exponents beside their peers, for the table in docs/performance.md.

It needs what speed.py needs, and takes about five minutes.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import lorenz96
import numpy as np
import peers
from racing import ANGLES, GRID, Row, Timed, compare, ours, print_table, race, share_within, timed

import chaoskit
from chaoskit.cells.planning import plan

ITERATIONS, WINDOW = 1000, 0.01
MOST_SECONDS = 60
TOLERANCES = [float(f"{10 ** (-k / 4):.1g}") for k in range(28, 52)]


def henon_rows() -> list[Row]:
    """Every start is in the attractor's basin, so that each side does every iteration."""
    square = {"x": "x=-0.3:0.3", "y": "y=-0.1:0.1", "grid": GRID}
    analysis = plan("lyapunov", system="henon", t_max=ITERATIONS, **square)
    values = analysis.starts.values()
    starts = np.column_stack([values["x"], values["y"]])
    own, *others = race(
        lambda: timed(lambda: analysis.solve(values)["exponent"]),
        lambda: peers.plain_henon(starts, ITERATIONS),
        lambda: peers.pynamicalsys_henon(starts[::64], ITERATIONS),
    )

    def each(result: Timed) -> float:
        return result[1] / len(result[0]) / ITERATIONS * 1e9

    def cell(result: Timed) -> str:
        return f"{each(result):.3g} ns an iteration, mean λ₁ {result[0].mean():.3f}"

    work = "Lyapunov map of `henon`"
    return [
        (work, cell(own), f"{name}: {cell(other)}", f"{each(other) / each(own):.1f}× as fast")
        for name, other in zip(("`plain_henon`", "pynamicalsys"), others, strict=True)
    ]


def as_right_row(work: str, peer: Callable[..., Timed], array: str, **options: object) -> Row:
    """heyoka runs at 1e-8, and chaoskit at the loosest tolerance at which it is as often right."""
    truth, _ = peer(*ANGLES, tol=1e-16)
    wanted = share_within(peer(*ANGLES, tol=1e-8)[0], truth, WINDOW)
    for tol in TOLERANCES:
        own = ours("lyapunov", array, integrator="prince9", tol=tol, **options)
        if share_within(own()[0], truth, WINDOW) >= wanted:
            break
    results = race(own, lambda: peer(*ANGLES, tol=1e-8), repeats=4)
    return compare(f"{work}, `prince9` at {tol:g}", f"`{peer.__name__}`", *results, truth, WINDOW)


def ftle_rows() -> list[Row]:
    return [as_right_row("FTLE map", peers.heyoka_ftle, "ftle", indicator="ftle")]


def lorenz96_rows() -> list[Row]:
    """chaoskit's time is the whole command's, by the clock. The peer's is that of its loop."""
    transient, t_max = 10, 200
    work = f"Lorenz-96's 40 exponents over {t_max}, the whole command"
    command = [sys.executable, "-m", "chaoskit", "lyapunov", f"--system={lorenz96.__file__}"]
    command += [f"--transient={transient}", f"--t-max={t_max}"]

    def whole_command() -> Timed:
        with tempfile.TemporaryDirectory() as folder:
            store = f"{folder}/spectrum.zarr"
            began = time.perf_counter()
            subprocess.run(
                [*command, f"--out={store}"],
                stdout=subprocess.DEVNULL,
                timeout=MOST_SECONDS,
                check=True,
            )
            seconds = time.perf_counter() - began
            return chaoskit.open(store)["exponents"].to_numpy(), seconds

    def cell(result: Timed) -> str:
        spectrum, seconds = result
        return f"{seconds:.1f} s, λ₁ {spectrum[0]:.2f}, sum {spectrum.sum():.2f}"

    try:
        own, theirs = race(
            whole_command, lambda: peers.plain_lorenz96(lorenz96.START, transient, t_max), repeats=3
        )
    except subprocess.TimeoutExpired:
        return [(work, f"not done in {MOST_SECONDS} s", "", "")]
    peer = f"`plain_lorenz96`: {cell(theirs)}"
    return [(work, cell(own), peer, f"{own[1] / theirs[1]:.1f}× as long")]


MEASURES = {
    "henon": henon_rows,
    "ftle": ftle_rows,
    "lorenz96": lorenz96_rows,
}

if __name__ == "__main__":
    print_table(__doc__, MEASURES)
