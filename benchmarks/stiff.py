"""Robertson's problem to t = 1e5 over many rates, against numbalsoda and pydiffsol.

The row `figure` draws docs/stiff-work-precision.png. numbalsoda is on conda-forge.
"""

import functools
import importlib.util
from collections.abc import Callable

import numba
import numpy as np
from racing import ROOT, Row, Timed, print_table, race, skipped, timed
from scipy.integrate import solve_ivp

from chaoskit.cells.planning import plan

END, START = 1e5, np.array([1.0, 0.0, 0.0])
RATES = np.linspace(0.036, 0.044, 4096)
CHECKED = slice(None, None, 256)
FOR_A_PEER = slice(None, None, 16)
LEAST = 1e-10  # of a peer's relative tolerance: its absolute one, since b ends near 7e-8
ROBERTSON = {
    "parameters": {"k": 0.04},
    "start": dict(zip("abc", START.tolist(), strict=True)),
    "equations": {"a": "-k*a + 1e4*b*c", "b": "k*a - 1e4*b*c - 3e7*b^2", "c": "3e7*b^2"},
}
IN_DIFFSL = """
in { k = 0.04 }
u_i { a = 1, b = 0, c = 0 }
F_i { -k*a + 1e4*b*c, k*a - 1e4*b*c - 3e7*b*b, 3e7*b*b }
"""
Runner = Callable[[], Timed]
"""Gives the final states at the rates that are `CHECKED`, and the seconds for each start."""


@functools.cache
def truth() -> np.ndarray:
    def slope(_: float, y: np.ndarray, k: float) -> list[float]:
        a, b, c = y
        return [-k * a + 1e4 * b * c, k * a - 1e4 * b * c - 3e7 * b * b, 3e7 * b * b]

    tight = {"method": "LSODA", "rtol": 1e-13, "atol": 1e-24}
    runs = (solve_ivp(slope, (0, END), START, args=(k,), **tight) for k in RATES[CHECKED])
    return np.array([run.y[:, -1] for run in runs])


def error(ends: np.ndarray) -> float:
    return float(np.abs(ends / truth() - 1).max())


def ours(tol: float, **options: str) -> Runner:
    analysis = plan("sweep", system=ROBERTSON, x="k=1,2", t_max=END, tol=tol, **options)
    values = {name: np.full(len(RATES), x) for name, x in ROBERTSON["start"].items()}

    def run() -> Timed:
        arrays, seconds = timed(analysis.solve, values | {"k": RATES})
        ends = np.column_stack([arrays[f"final_{name}"] for name in "abc"])
        return ends[CHECKED], seconds / len(RATES)

    return run


def peer(solve: Callable[[np.ndarray], np.ndarray]) -> Timed:
    ends, seconds = timed(solve, RATES[FOR_A_PEER])
    return ends[:: CHECKED.step // FOR_A_PEER.step], seconds / len(ends)


@functools.cache
def compiled_lsoda() -> Callable[[np.ndarray, float], np.ndarray]:
    from numbalsoda import lsoda, lsoda_sig

    @numba.cfunc(lsoda_sig)
    def slope(_t, y, rates, k):
        rates[0] = -k[0] * y[0] + 1e4 * y[1] * y[2]
        rates[2] = 3e7 * y[1] * y[1]
        rates[1] = -rates[0] - rates[2]

    address, times = slope.address, np.array([0.0, END])

    @numba.njit
    def solve(rates, tol):
        ends = np.empty((len(rates), 3))
        for i in range(len(rates)):
            path, _ = lsoda(address, START.copy(), times.copy(), rates[i : i + 1], tol, LEAST * tol)
            ends[i] = path[-1]
        return ends

    return lambda rates, tol: solve(rates.copy(), tol)


def with_lsoda(tol: float) -> Runner:
    return lambda: peer(lambda rates: compiled_lsoda()(rates, tol))


def with_diffsol(tol: float) -> Runner:
    import pydiffsol

    ode = pydiffsol.Ode(IN_DIFFSL, matrix_type=pydiffsol.nalgebra_dense)
    ode.rtol, ode.atol = tol, LEAST * tol

    def solve(rates: np.ndarray) -> np.ndarray:
        return np.array([ode.solve_dense(np.array([k]), np.array([END])).ys[:, 0] for k in rates])

    return lambda: peer(solve)


PEERS = {"numbalsoda": with_lsoda, "pydiffsol": with_diffsol}


def against(name: str) -> list[Row]:
    """At the loosest tolerance at which chaoskit errs no more than the peer does at 1e-6."""
    work = "Robertson's problem"
    if not importlib.util.find_spec(name):
        return [skipped(work, f"{name} is not installed")]
    theirs = PEERS[name](1e-6)
    allowed = error(theirs()[0])
    rows = []
    for label, options in (("default method", {}), ("`rodas`", {"integrator": "rodas"})):
        tolerances = (float(f"{tol:.0e}") for tol in np.geomspace(1e-3, 1e-9, 19))
        tol = next(tol for tol in tolerances if error(ours(tol, **options)()[0]) <= allowed)
        own, other = race(ours(tol, **options), theirs)
        cells = [f"{t * 1e6:.1f} µs a start, off by {error(ends):.0e}" for ends, t in (own, other)]
        ratio = f"{other[1] / own[1]:.0f}× as fast"
        rows.append((f"{work}, {label} at {tol:.0e}", cells[0], f"{name}: {cells[1]}", ratio))
    return rows


def not_stiff() -> list[Row]:
    """What the watch for stiffness costs a system that has none."""

    def lorenz(**options: str) -> Runner:
        analysis = plan("sweep", system="lorenz", x="rho=25:40", grid=2048, t_max=20, **options)
        values = analysis.starts.values()
        return lambda: timed(lambda: analysis.solve(values)["final_x"])

    (_, own), (_, explicit) = race(lorenz(), lorenz(integrator="dop853"))
    times = f"{own / 2048 * 1e6:.1f} µs a start", f"`dop853`: {explicit / 2048 * 1e6:.1f} µs"
    return [("Lorenz's system, default method", *times, f"{explicit / own:.0%} of its speed")]


def figure() -> list[Row]:
    import matplotlib.pyplot as plt

    solvers = {"auto (default)": ours, "rodas": functools.partial(ours, integrator="rodas")}
    drawing, ax = plt.subplots(figsize=(6, 3.8), layout="constrained")
    for name, solver in (solvers | PEERS).items():
        results = race(*(solver(10.0**-n) for n in range(3, 11)), repeats=3)
        errors = [error(ends) for ends, _ in results]
        ax.loglog([seconds * 1e6 for _, seconds in results], errors, "o-", label=name)
    ax.set(xlabel="µs a start, on one core", ylabel="greatest relative error at the end")
    ax.grid(color="0.9")
    ax.legend()
    drawing.savefig(ROOT / "docs/stiff-work-precision.png", dpi=110)
    return []


if __name__ == "__main__":
    peers = {name: functools.partial(against, name) for name in PEERS}
    print_table(__doc__, peers | {"lorenz": not_stiff, "figure": figure})
