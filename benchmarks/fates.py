"""Times `sweep` and `attractors` beside their peers, for the table in docs/performance.md.

It needs what speed.py needs, and takes about three minutes.
"""

import numpy as np
import peers
from racing import GRID, Row, ours, print_table, race, timed

from chaoskit.cells.planning import plan

OUTSIDE = "x^2 + y^2 > 4"
EXITS = {"up": f"{OUTSIDE} and y > 0", "left": f"{OUTSIDE} and x < 0", "right": OUTSIDE}
ESCAPE = {"system": "henon-heiles", "set": {"energy": 0.25}, "t_max": 200, "until": EXITS}
ESCAPE |= {"x": "y=-0.6:1.2", "y": "y_dot=-0.7:0.7", "grid": GRID}
DUFFING = {"system": "duffing", "set": {"delta": 0.1, "gamma": 0.1, "omega": 1}}
DUFFING |= {"x": "x=-2:2", "y": "v=-1.5:1.5", "grid": GRID}


def cell(seconds: float, cells: int, right: float | None = None) -> str:
    return f"{seconds / cells * 1e6:.1f} µs a cell" + (f", {right:.2%} right" if right else "")


def flip_row() -> Row:
    sweep = plan("sweep", grid=GRID, until="abs(theta2) > pi")
    values = sweep.starts.values()
    (times, own), (flips, theirs) = race(
        lambda: timed(lambda: sweep.solve(values)["stop_time"]), ours("fliptime", "flip_time")
    )
    assert np.allclose(times, flips, rtol=0, atol=1e-9)
    peer = f"`fliptime --no-shortcuts`: {cell(theirs, GRID**2)}"
    return "a flip as `sweep --until`", cell(own, GRID**2), peer, f"{theirs / own:.0%} of its speed"


def escape_row() -> Row:
    """heyoka gets the loosest tolerance at which it is as often right as the default."""
    sweep = plan("sweep", **ESCAPE)
    values = sweep.starts.values()
    values = sweep.starts.values(sweep.starts.existing(values))
    states = np.array([values[name] for name in sweep.starts.system.states])
    truth, _ = peers.heyoka_escapes(states, 1e-16)

    def right(times: np.ndarray) -> float:
        return np.isclose(times, truth, rtol=0, atol=1e-3).mean()

    wanted = right(sweep.solve(values)["stop_time"])
    tols = (10 ** (-k / 2) for k in range(10, 30))
    tol = next(tol for tol in tols if right(peers.heyoka_escapes(states, tol)[0]) >= wanted)
    (_, own), (others, theirs) = race(
        lambda: timed(lambda: sweep.solve(values)["stop_time"]),
        lambda: peers.heyoka_escapes(states, tol),
    )
    peer = f"`heyoka_escapes` at {tol:.0e}: {cell(theirs, len(truth), right(others))}"
    return "escape map", cell(own, len(truth), wanted), peer, f"{theirs / own:.1f}× as fast"


def basin_row() -> Row:
    """The peer is told the attractors, and runs until 99.9% of our cells have settled."""
    basins = plan("attractors", **DUFFING)
    values = basins.starts.values()
    _, searching = timed(lambda: basins.outcomes)
    periods = round(np.quantile(basins.solve(values)["settle_time"], 0.999) / (2 * np.pi))
    (numbers, own), (ends, theirs) = race(
        lambda: timed(lambda: basins.solve(values)["attractor"]),
        lambda: peers.plain_duffing(values["x"], values["v"], periods),
        repeats=3,
    )
    truth = plan("attractors", **DUFFING, tol=1e-13).solve(values)["attractor"]
    found = basins.catalogue.numbers
    gaps = [np.hypot(*(ends.T[..., None] - a.portrait[:, None])).min(axis=1) for a in found]
    guessed = np.array(list(found.values()))[np.argmin(gaps, axis=0)]
    mine = f"{cell(own, GRID**2, (numbers == truth).mean())}, after {searching:.1f} s of search"
    peer = f"`plain_duffing`, {periods} periods: {cell(theirs, GRID**2, (guessed == truth).mean())}"
    return "Duffing's basins", mine, peer, f"{theirs / own:.1f}× as fast"


MEASURES = {
    "sweep": lambda: [flip_row()],
    "escape": lambda: [escape_row()],
    "duffing": lambda: [basin_row()],
}

if __name__ == "__main__":
    print_table(__doc__, MEASURES)
