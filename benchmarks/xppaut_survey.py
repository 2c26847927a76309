"""Runs every .ode file in a folder with chaoskit and with XPPAUT, and compares the two.

    python benchmarks/xppaut_survey.py /usr/share/doc/xppaut/examples/ode [--xppaut PROGRAM]

XPPAUT runs a copy of each file with a tight Runge-Kutta method in place of the file's own. Every
state and aux must then agree at each sample, to 1e-4 of its greatest size. A chaotic model is
compared for as long as XPPAUT agrees with itself at half its step, or for a discrete map from a
start that differs in its last digits. A model that rests where it starts would prove little, so
each is also run from a start that is moved.
"""

import argparse
import collections
import re
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np

import chaoskit
from chaoskit import systems

TOLERANCE = 1e-4
SAMPLES = 20
STEPS_IN_A_SAMPLE = 1000
MOST_ITERATIONS = 200


def by_xppaut(program, path, ending):
    """XPPAUT's table of time, states and aux, with `ending` added to the file. None if it fails."""
    text = re.split(r"(?im)^\s*d(?:one)?\s*$", path.read_text(errors="replace"))[0]
    text = re.sub(r"(?im)^\s*(set|only)\s(.*\\\n)*.*", "", text)  # these redirect its output
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.ode").write_text(f"{text}\n{ending}\ndone\n")
        command = [program, "model.ode", "-silent"]
        subprocess.run(command, cwd=folder, capture_output=True, check=False, timeout=600)
        output = Path(folder, "output.dat")
        return np.loadtxt(output, ndmin=2) if output.exists() else None


def samples_in_agreement(ours, theirs, tolerance):
    """How many of the first rows of two tables agree, to the greatest size of each column."""
    count = min(len(ours), len(theirs))
    allowed = tolerance * (np.nanmax(np.abs(theirs), axis=0, initial=0) + 1e-4)
    is_close = np.isclose(ours[:count], theirs[:count], rtol=0, atol=allowed, equal_nan=True)
    return int(np.cumprod(is_close.all(axis=1)).sum())


def reference(program, path, system, start, horizon):
    """XPPAUT's states and aux for as long as they can be trusted, and the time between them."""
    every = 1 if system.is_discrete else horizon / SAMPLES
    tables = []
    for steps, nudge in (STEPS_IN_A_SAMPLE, 1e-14), (2 * STEPS_IN_A_SAMPLE, 0):
        ending = [f"init {name}={value * (1 + nudge)!r}" for name, value in start.items()]
        ending.append(f"@ bound=1e30,maxstor=100000,trans=-1e9,total={horizon!r},nout=1")
        if not system.is_discrete:
            ending.append(f"@ meth=rungekutta,dt={every / steps!r},nout={steps}")
        tables.append(by_xppaut(program, path, "\n".join(ending))[:, 1:])
    return tables[1][: samples_in_agreement(*tables, TOLERANCE / 2)], every


def compare(program, path, system, start):
    """Whether the two agree from one start, and up to what time they were compared."""
    horizon = system.conventions.horizon
    if system.is_discrete:
        horizon = min(horizon, MOST_ITERATIONS)
    theirs, every = reference(program, path, system, start, horizon)
    while len(theirs) <= SAMPLES / 4 and not system.is_discrete and horizon > 1e-3:
        horizon /= 10
        theirs, every = reference(program, path, system, start, horizon)
    end = every * (len(theirs) - 1)
    ds = chaoskit.simulate(system=path, set=start, t_max=end, sample_dt=every)
    names = [*system.states, *system.conventions.outputs]
    ours = np.column_stack([ds[name][0] for name in names])
    return samples_in_agreement(ours, theirs, TOLERANCE) == len(theirs), end


def verdict(program, path):
    """How one file fares, and the details."""
    try:
        system = systems.load(path)
    except chaoskit.InputError as error:
        if feature := re.search("does not support (.*).", str(error)):
            return "refused for a named feature", feature[1]
        if by_xppaut(program, path, "") is None:
            return "refused, and XPPAUT cannot run it either", str(error)
        return "neither", str(error)
    if by_xppaut(program, path, "@ total=1") is None:
        return "read, but XPPAUT cannot run it", ""
    generator = np.random.default_rng(0)
    usual = {name: system.defaults[name] for name in system.states}
    moved = {
        name: value * generator.uniform(0.9, 1) + generator.uniform(0, 0.02)
        for name, value in usual.items()
    }
    results = [compare(program, path, system, start) for start in ({}, moved)]
    ends = " and ".join(f"{end:g}" for _, end in results)
    outcome = "agree" if all(agrees for agrees, _ in results) else "neither"
    return outcome, f"compared to t = {ends}, of {system.conventions.horizon:g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--xppaut", default="xppaut", help="the program")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    counts = collections.Counter()
    for path in sorted(arguments.folder.rglob("*.ode")):
        outcome, details = verdict(arguments.xppaut, path)
        counts[outcome] += 1
        print(f"{path.name:20} {outcome}: {details}", flush=True)
    for outcome, count in counts.most_common():
        print(f"{count:4} {outcome}")


if __name__ == "__main__":
    main()
