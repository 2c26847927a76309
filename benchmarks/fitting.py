"""`fit`: how often its errors hold the truth, its speed beside scipy's, and its growth with rows.

    python benchmarks/fitting.py coverage --seeds 100
    python benchmarks/fitting.py speed --ibm ibm_run0.csv
    python benchmarks/fitting.py growth

Without --ibm, which takes a run of IBM's Double Pendulum Chaotic Dataset, a like record is made.
"""

import argparse
import itertools
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares
from scipy.signal import lfilter
from scipy.sparse import lil_matrix

import chaoskit
from chaoskit.cells.planning import plan

RATIOS = Path(__file__).parent.parent / "examples" / "ratios.toml"
GUESS = {"B": 0.3, "C": 0.3, "D": 40, "E": 15, "k1": 0, "k2": 0}
LIKE_IBM = {"B": 0.076, "C": 0.103, "D": 69, "E": 7, "k1": 0.03, "k2": 0.01}
FRAME = 0.0025
ANGLES = "theta1", "theta2"

RODS = {"l1": 0.3, "l2": 0.22, "m2": 0.6, "damping": 0.002}
COVERED = {  # the truth, what is measured, its noise, and how it is sampled
    "compound": (RODS, ANGLES, 0.01, {"t_max": 10, "sample_dt": 0.01}),
    "lorenz": ({"sigma": 10, "rho": 28, "beta": 8 / 3}, "x", 0.4, {"t_max": 20, "transient": 20}),
    "henon": ({"a": 1.4, "b": 0.3}, "x", 0.01, {"t_max": 400, "transient": 20}),
}
CORRELATIONS = 0, 0.9


def synthetic(system, truth, names, noise, correlation, seed, **sampling):
    """A record whose noise has that correlation from one row to the next."""
    random = np.random.default_rng(seed)
    states = chaoskit.simulate(system=system, t_max=1).attrs["settings"]["set"]
    first = next(iter(states))
    start = {first: states[first] + 0.1 * random.random()}
    motion = chaoskit.simulate(system=system, set=truth | start, **sampling).isel(member=0)
    record = {"t": motion.time.values}
    for name in names:
        white = random.normal(0, noise, 500 + motion.time.size)
        coloured = lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], white)
        record[name] = motion[name].values + coloured[500:]
    return record


def coverage(arguments):
    print("| System | Correlation | Within two errors | Misses, in errors (rms) | Doubted |")
    print("|---|---|---|---|---|")
    for system, (truth, names, noise, sampling) in COVERED.items():
        guess = {name: 0.7 * value for name, value in truth.items()}
        for correlation in CORRELATIONS:
            misses, doubted = [], 0
            for seed in range(arguments.seeds):
                record = synthetic(system, truth, names, noise, correlation, seed, **sampling)
                found = chaoskit.fit(record, system=system, free=list(truth), set=guess).attrs
                doubted += found["model"] != "fits"
                for name, each in found["parameters"].items():
                    misses.append((each["value"] - truth[name]) / each["error"])
            share = np.mean(np.abs(misses) < 2)
            size = np.sqrt(np.mean(np.square(misses)))
            within = f"{share:.1%} of {len(misses)}"
            print(f"| {system} | {correlation} | {within} | {size:.2f} | {doubted} |", flush=True)


def pendulum_record(arguments, rows=18_000):
    if not arguments.ibm:
        truth = LIKE_IBM | {"theta1_dot": 12}
        sampling = {"t_max": rows * FRAME, "sample_dt": FRAME}
        return synthetic(RATIOS, truth, ANGLES, 0.002, 0, 0, **sampling)
    pivot, elbow, tip = np.loadtxt(arguments.ibm, delimiter=",").T.reshape(3, 2, -1)
    angles = [np.arctan2(*arm[::-1]) for arm in (elbow - pivot, tip - elbow)]
    return {"t": FRAME * np.arange(pivot.shape[1]), **dict(zip(ANGLES, angles, strict=True))}


def rates(_, state, b, c, d, e, k1, k2):
    """The equations of ratios.toml, by hand."""
    theta1, theta2, omega1, omega2 = state
    coupling, twist = c * np.cos(theta1 - theta2), c * np.sin(theta1 - theta2)
    bending = k2 * (omega2 - omega1)
    upper = -twist * omega2**2 - d * np.sin(theta1) - k1 * omega1 + bending
    lower = twist * omega1**2 - e * np.sin(theta2) - bending
    determinant = b - coupling**2
    upper, lower = b * upper - coupling * lower, lower - coupling * upper
    return omega1, omega2, upper / determinant, lower / determinant


def peer(record, firsts):
    """One fit at one stiffness, by scipy, with a sparse Jacobian. Returns the parameters."""
    times = record["t"]
    angles = np.unwrap([record[name] for name in ANGLES]).T
    nodes = np.hstack([angles, np.gradient(angles, times, axis=0)])[firsts[:-1]]
    pieces = [np.arange(a, b + 1) for a, b in itertools.pairwise(firsts)]
    tension = np.sqrt(len(pieces[0])) / np.array([1, 1, 5, 20])

    def residuals(unknowns):
        parameters, starts = unknowns[:6], unknowns[6:].reshape(-1, 4)
        found = []
        for k, rows in enumerate(pieces):
            span = times[rows]
            how = {"args": parameters, "rtol": 1e-9, "atol": 1e-9}
            path = solve_ivp(rates, span[[0, -1]], starts[k], "DOP853", span, **how).y.T
            onward = starts[k + 1] if k + 1 < len(pieces) else path[-1]
            found += [(path[:-1, :2] - angles[rows[:-1]]).ravel(), tension * (path[-1] - onward)]
        return np.concatenate(found)

    edges = np.cumsum([0, *(2 * len(rows) + 2 for rows in pieces)])
    pattern = lil_matrix((edges[-1], 6 + nodes.size))
    pattern[:, :6] = 1
    for k in range(len(pieces)):
        pattern[edges[k] : edges[k + 1], 6 + 4 * k : 14 + 4 * k] = 1
    guess = np.concatenate([list(GUESS.values()), nodes.ravel()])
    return least_squares(residuals, guess, jac_sparsity=pattern, x_scale="jac", ftol=1e-4).x[:6]


def speed(arguments):
    record = pendulum_record(arguments)
    options = {"data": record, "system": RATIOS, "free": list(GUESS)}
    began, wall = time.process_time(), time.perf_counter()
    found = chaoskit.fit(**options).attrs
    ours, wall = time.process_time() - began, time.perf_counter() - wall
    values = [each["value"] for each in found["parameters"].values()]
    print(f"chaoskit: {found['rows']:,} rows in {ours:.1f} s of CPU and {wall:.1f} s in all,")
    print(f"  with compiling, errors and predictions: {np.round(values, 4)}")

    firsts = plan("fit", **options).segments.firsts
    began = time.process_time()
    values = peer(record, firsts[: arguments.part + 1])
    part = time.process_time() - began
    whole = part * len(firsts) / arguments.part
    print(f"scipy: the first {arguments.part} of {len(firsts)} segments in {part:.1f} s of CPU,")
    print(f"  for the values alone: {np.round(values, 4)}")
    print(f"  In proportion, all would take {whole:.0f} s: {whole / ours:.0f} times as long.")


def growth(_):
    truth, names, noise, _ = COVERED["lorenz"]
    options = {"system": "lorenz", "free": list(truth), "set": {"sigma": 7, "rho": 20, "beta": 2}}
    print("| Rows | CPU time | Peak of arrays |\n|---|---|---|")
    for rows in (1_800, 18_000, 180_000):  # the first also compiles
        record = synthetic("lorenz", truth, names, noise, 0, 0, t_max=rows / 100, transient=20)
        began = time.process_time()
        chaoskit.fit(record, **options)
        seconds = time.process_time() - began
        tracemalloc.start()
        chaoskit.fit(record, **options)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"| {rows:,} | {seconds:.1f} s | {peak / 1e6:.0f} MB |", flush=True)


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (coverage, speed, growth)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=measures)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--ibm", type=Path)
    parser.add_argument("--part", type=int, default=16, help="segments that scipy is timed on")
    arguments = parser.parse_args()
    np.set_printoptions(suppress=True)
    warnings.simplefilter("ignore", chaoskit.ChaoskitWarning)
    measures[arguments.what](arguments)
