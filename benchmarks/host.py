"""What a large flip map costs besides its integration: rows of speed.py."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
from racing import Row, skipped

from chaoskit.cells.planning import plan
from chaoskit.engine.solver import Solver
from chaoskit.runs.execute import Execution

SMALL, LARGE = 64, 4096
SAMPLES_A_SECOND = 1000
LEAST_CPU_SHARE = 0.95


@dataclass
class Costs:
    """The seconds of one map: the CPU's, the clock's, and those for which the GIL is held."""

    driver: float = 0.0
    rest: float = 0.0
    clock: float = 0.0
    gil: float | None = None
    """None if py-spy could not watch."""


@contextlib.contextmanager
def sampling_the_gil(costs: Costs, profile: Path) -> Iterator[None]:
    """Has py-spy count, from outside, the moments at which this process holds the GIL."""
    if not shutil.which("py-spy"):
        yield
        return
    command = ["py-spy", "record", "--gil", "--nonblocking", "--format=raw"]
    command += [f"--rate={SAMPLES_A_SECOND}", f"--pid={os.getpid()}", f"--output={profile}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as spy:
        spy.stdout.readline()  # it says when it has begun
        try:
            yield
        finally:
            spy.send_signal(signal.SIGINT)
            spy.communicate()
    if profile.exists():
        stacks = profile.read_text(encoding="utf-8").splitlines()
        costs.gil = sum(int(stack.split()[-1]) for stack in stacks) / SAMPLES_A_SECOND


def costs_of(grid: int, **options: object) -> Costs:
    """Of computing and storing a flip map, with one worker."""
    costs = Costs()
    drive = Solver._work

    def clocked(*args: object) -> Iterator[object]:
        began = time.thread_time()
        yield from drive(*args)
        costs.driver += time.thread_time() - began

    analysis = plan("fliptime", grid=grid, **options)
    analysis.solve(analysis.starts.values(np.arange(SMALL**2)))  # to compile
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(Solver, "_work", clocked),
        sampling_the_gil(costs, Path(folder, "gil.txt")),
    ):
        began = time.process_time()
        began_by_clock = time.perf_counter()
        Execution(out=f"{folder}/map.zarr", workers=1).run(analysis)
        costs.rest = time.process_time() - began - costs.driver
        costs.clock = time.perf_counter() - began_by_clock
    return costs


def host_rows(work: str, **options: object) -> list[Row]:
    """A large map's costs, less those of a small one, which has the same check."""

    def for_each_cell(seconds: float) -> float:
        return seconds / LARGE**2 * 1e9

    costs_of(SMALL, **options)  # to import what a run needs
    small = costs_of(SMALL, **options)
    large = costs_of(LARGE, **options)
    driver = for_each_cell(large.driver - small.driver)
    rest = for_each_cell(large.rest - small.rest)
    whole = (
        work,
        f"{rest:.0f} ns a cell",
        f"the driver: {driver:,.0f} ns",
        f"{rest / driver:.1%} of it",
    )
    part = "the part of that which holds the GIL"
    if large.gil is None or small.gil is None:
        return [whole, skipped(part, "py-spy is not installed, or may not read this process")]
    gil = for_each_cell(large.gil - small.gil)
    # A thread that waits for a core still holds the GIL.
    was_busy = large.driver + large.rest < LEAST_CPU_SHARE * large.clock
    caution = "too high, since the machine was busy" if was_busy else ""
    return [whole, (part, f"{gil:.0f} ns a cell", caution, "")]
