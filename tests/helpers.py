import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from chaoskit.engine.integrator import Integrator
from chaoskit.engine.solver import Solver

ROOT = Path(__file__).parent.parent
ROBOTS = ROOT / "tests" / "reference" / "robots"
TIGHT = Integrator("dop853", tol=1e-13)

warnings_allowed = pytest.mark.filterwarnings("ignore::chaoskit.ChaoskitWarning")


def reference(name):
    return json.loads((ROOT / "tests" / "reference" / f"{name}.json").read_text())


def recorded(system, events, integrator, values, t_max):
    """The solution, and the first event's records as rows of (member, time, values...)."""
    rows = []

    def keep(records):
        if records.event == 0:
            rows.append(np.column_stack([records.member, records.time, records.values]))

    solution = Solver(system, events, integrator).solve(values, t_max, keep)
    table = np.concatenate(rows) if rows else np.empty((0, 2 + len(events[0].record)))
    return solution, table[np.argsort(table[:, 0], kind="stable")]


def share_within(times, truth, window):
    with np.errstate(invalid="ignore"):
        return np.mean((times == truth) | (np.abs(times - truth) <= window))


def python(*args, **env):
    """Runs a new interpreter."""
    return subprocess.run(
        [sys.executable, *args], env=os.environ | env, capture_output=True, text=True, timeout=240
    )


def snapshot(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def start(theta1, theta2, **more):
    return {"theta1": theta1, "theta2": theta2, **more}


def textbook_energy(theta1, theta2, omega1, omega2):
    """Of `double` with its default parameters."""
    kinetic = omega1**2 + omega2**2 / 2 + omega1 * omega2 * np.cos(theta1 - theta2)
    return kinetic - 9.81 * (2 * np.cos(theta1) + np.cos(theta2))


def launch(line, *more):
    """Starts a command line in a process of its own."""
    command = [sys.executable, "-m", "chaoskit", *line.split(), *more]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def tiles_done(store):
    return sum(path.name.isdigit() for path in Path(store).glob("status/c/*/*"))


def flow(start, **equations):
    """A system's definition, as a file would give it."""
    return {"start": start, "equations": equations}


def last(ds):
    """The final state of a simulation's first member."""
    return [float(ds[name][0, -1]) for name in ds.attrs["system"]["states"]]
