"""Times double-double and `--refine`, for the tables in docs/precision.md.

It needs what speed.py needs, and takes about ten minutes. Given the stores of flip maps, it
compares a sample of their cells with heyoka instead.
"""

import sys
import warnings

import numpy as np
import peers
from racing import Row, Timed, race, timed

import chaoskit
from chaoskit import systems
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Solver
from chaoskit.kernels.double_double import low_name
from chaoskit.kernels.precision import DOUBLE_DOUBLE
from chaoskit.systems.pendulums import undamped

STARTS, HORIZON = np.array([np.linspace(2.2, 3, 64), np.linspace(2.6, 1, 64)]), 10.0
SAMPLE = 300


def speed_rows() -> list[Row]:
    """chaoskit runs at the loosest tolerance at which its typical error is no larger."""
    system, values = undamped(systems.load("double")), {"theta1": STARTS[0], "theta2": STARTS[1]}
    truth, _ = peers.heyoka_in_quad(STARTS, 1e-34, HORIZON)

    def error(ends: np.ndarray) -> float:
        return np.exp(np.log(np.abs((ends - truth).sum(axis=0)).max(axis=0)).mean())

    def ours(tol: float) -> Timed:
        solver = Solver(system, [], Integrator("gbs", tol=tol, precision=DOUBLE_DOUBLE))
        ends, seconds = timed(lambda: solver.solve(values, HORIZON))
        lows = [ends.low_parts[low_name(name)] for name in system.states]
        return np.array([ends.state, lows]), seconds

    def cell(result: Timed) -> str:
        return f"{result[1] / STARTS.shape[1] * 1e3:.3g} ms a start, error {error(result[0]):.0e}"

    rows = []
    for theirs in (1e-24, 1e-28):
        wanted = error(peers.heyoka_in_quad(STARTS, theirs, HORIZON)[0])
        tol = next(10.0**-k for k in range(20, 31) if error(ours(10.0**-k)[0]) <= wanted)
        own, peer = race(
            lambda tol=tol: ours(tol),
            lambda tol=theirs: peers.heyoka_in_quad(STARTS, tol, HORIZON),
            repeats=2,
        )
        against = f"heyoka's real128 at {theirs:g}: {cell(peer)}"
        rows.append((f"`--tol {tol:.0e}`", cell(own), against, f"{peer[1] / own[1]:.0f}× as fast"))
    return rows


def refining_rows() -> list[Row]:
    def run(grid: int, **how: object) -> Timed:
        return timed(lambda: chaoskit.fliptime(grid=grid, t_max=50, workers=1, **how))

    rows = []
    run(96, refine=True), run(64, precision="double-double")  # to compile
    for grid in (256, 512):
        (refined, own), (whole, theirs) = (
            run(grid, refine=True),
            run(grid, precision="double-double"),
        )
        same = np.isclose(refined.flip_time, whole.flip_time, rtol=0, atol=1e-3)
        rows.append(
            (
                f"`--grid {grid} --t-max 50 --refine`",
                f"{own:.1f} s, with {(~same).sum()} cells off by over 1 ms",
                f"all in double-double: {theirs:.0f} s",
                f"{theirs / own:.1f}× as fast",
            )
        )
    return rows


def shares_right(*stores: str) -> None:
    """Of a seeded sample of the cells of these maps, which have the same axes."""
    maps = [chaoskit.open(store).load().stack(cell=["theta2", "theta1"]) for store in stores]
    chosen = np.random.default_rng(0).choice(maps[0].sizes["cell"], SAMPLE, replace=False)
    starts = np.array([maps[0].theta1[chosen], maps[0].theta2[chosen]])
    truth, _ = peers.heyoka_flips_in_quad(starts, 1e-30, maps[0].attrs["settings"]["t_max"])
    for store, ds in zip(stores, maps, strict=True):
        right = np.isclose(ds.flip_time[chosen], truth, rtol=0, atol=1e-3)
        print(f"{store}: {right.sum()} of {SAMPLE} cells are within 1 ms of heyoka's real128")


if __name__ == "__main__":
    warnings.simplefilter("ignore", chaoskit.ChaoskitWarning)
    if sys.argv[1:]:
        shares_right(*sys.argv[1:])
    else:
        print("| Work | chaoskit | Against | Ratio |\n|---|---|---|---|")
        for rows in (speed_rows, refining_rows):
            for row in rows():
                print(f"| {' | '.join(row)} |", flush=True)
