"""Times maps of exponents beside their peers, for the table in docs/performance.md.

It needs what speed.py needs, and takes about five minutes.
"""

from collections.abc import Callable

import numpy as np
import peers
from speed import ANGLES, GRID, Row, Timed, compare, ours, race, share_within, timed

from chaoskit.cells.planning import plan

ITERATIONS, WINDOW = 1000, 0.01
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
    return compare(f"{work}, `prince9` at {tol:g}", peer.__name__, *results, truth, WINDOW)


def pendulum_rows() -> list[Row]:
    return [
        as_right_row("Lyapunov map", peers.heyoka_lyapunov, "exponent"),
        as_right_row("FTLE map", peers.heyoka_ftle, "ftle", indicator="ftle"),
    ]


if __name__ == "__main__":
    print("| Work | chaoskit | Against | Ratio |\n|---|---|---|---|")
    for rows in (henon_rows, pendulum_rows):
        for row in rows():
            print(f"| {' | '.join(row)} |", flush=True)
