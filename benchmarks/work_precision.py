"""Draws docs/work-precision.png: the cost of a flip map against the share of it that is right."""

import functools

import matplotlib.pyplot as plt
import numpy as np
import peers
from racing import ANGLES, CAN_FLIP, GRID, ROOT, ours, race, share_within

SCIPY_STRIDE = 67  # it takes every such cell


def main() -> None:
    own = functools.partial(ours, "fliptime", "flip_time")
    truth, _ = peers.heyoka_flips(*ANGLES, tol=1e-16)
    curves = {
        "dop853": [own(tol=10.0**-n) for n in range(5, 10)],
        "prince9": [own(integrator="prince9", tol=10.0**-n) for n in range(3, 8)],
        "dop853, float32": [own(tol=tol, precision="float32") for tol in (1e-4, 1e-5, 1e-6)],
        "rk4 (reports whole steps)": [own(dt=dt) for dt in (0.004, 0.002, 0.001)],
        "heyoka": [functools.partial(peers.heyoka_flips, *ANGLES, 10.0**-n) for n in range(4, 9)],
    }
    figure, ax = plt.subplots(figsize=(7.5, 4.8), layout="constrained")
    for name, runners in curves.items():
        results = race(*runners, repeats=3)
        misses = [max(1 - share_within(times, truth, 1e-3), 5e-5) for times, _ in results]
        ax.loglog([seconds / GRID**2 * 1e6 for _, seconds in results], misses, "o-", label=name)

    some, points = slice(None, None, SCIPY_STRIDE), []
    for tol in (1e-4, 1e-6, 1e-8):
        times, seconds = peers.scipy_flips(*(angles[some] for angles in ANGLES), tol)
        right = np.isclose(times, truth[some], rtol=0, atol=1e-3)[CAN_FLIP[some]]
        points.append((seconds / len(times) * 1e6, max(1 - right.mean(), 1 / len(right))))
    ax.loglog(*np.transpose(points), "o-", label=f"scipy's DOP853, on {len(times)} cells")

    ax.set_yticks([0.5, 0.1, 0.01, 1e-3, 1e-4], ["50%", "90%", "99%", "99.9%", "99.99%"])
    ax.set(xlabel="µs a cell, on one core", ylabel="flip times within 1 ms")
    ax.invert_yaxis()
    ax.grid(color="0.9")
    ax.legend(loc="upper right")
    figure.savefig(ROOT / "docs/work-precision.png", dpi=110)


if __name__ == "__main__":
    main()
