"""The command `equilibria`: what it accepts, and its two forms that are no map."""

import functools
from dataclasses import replace

import numpy as np

from chaoskit.analyses.equilibria import report
from chaoskit.analyses.equilibria.branches import Diagram
from chaoskit.analyses.equilibria.census import Census
from chaoskit.analyses.equilibria.count_map import CountMap
from chaoskit.analyses.equilibria.curve import Parameter
from chaoskit.analyses.equilibria.options import DEFAULTS, GivenEquilibria
from chaoskit.analyses.equilibria.problem import Problem
from chaoskit.cells.analysis import Analysis, joined
from chaoskit.cells.drive import Drive, holds_time
from chaoskit.cells.pool import Pool
from chaoskit.cells.roots.newton import MOST_STATES
from chaoskit.cells.series import Result, SeriesAnalysis
from chaoskit.engine.devices import CPU, Device
from chaoskit.engine.solver import ProgressCallback
from chaoskit.errors import InputError
from chaoskit.starts.choice import choose_starts, read_box
from chaoskit.starts.starts import Starts
from chaoskit.store.schema import Variable

_MOST_POINTS = 1000  # that --grid can ask for along a branch


def plan(given: GivenEquilibria) -> Analysis:
    system, device = given.system, given.device or CPU
    starts = choose_starts(system, replace(given, box=None, refine=False), DEFAULTS)
    _check_what_varies(starts)
    _check_the_system(starts, device)
    box = read_box(system, given.box)
    if momenta := box.keys() - set(system.states):
        raise InputError(f"--box takes a state here, and {min(momenta)} is a momentum.")
    problem = Problem(starts, box, device)
    if len(starts.axes) == 2:
        return CountMap(problem, given)
    given.refuse_without("--x and --y", "verify", "refine")
    return Equilibria(problem)


def _check_what_varies(starts: Starts) -> None:
    if starts.solved:
        raise InputError("An equilibrium has its own energy, so that cannot be set or swept.")
    for axis in starts.axes:
        if axis.name not in starts.system.parameters:
            raise InputError(
                f"Equilibria do not depend on the start, so only a parameter can be swept, and "
                f"{axis.name} is none. To say where to look, use --box."
            )
    if len(starts.axes) == 1 and starts.axes[0].spacing == "list":
        raise InputError("Equilibria are followed over a range: give --x NAME=LOW:HIGH.")
    if len(starts.axes) == 1 and starts.size > _MOST_POINTS:
        raise InputError(f"Along a branch, --grid can be at most {_MOST_POINTS:,}.")


def _check_the_system(starts: Starts, device: Device) -> None:
    system = starts.system
    if len(system.states) > MOST_STATES:
        raise InputError(
            f"{system.name} has {len(system.states)} states, and equilibria takes {MOST_STATES}."
        )
    if system.walking:
        raise InputError(
            f"{system.name} moves from strike to strike, so its steady motion is no equilibrium: "
            "use `chaoskit gait`."
        )
    if system.is_discrete and holds_time(list(system.rhs.values())):
        raise InputError(
            f"{system.name} holds the time, so it has no fixed points. Make the phase of its drive "
            "a state, and use `chaoskit orbit`."
        )
    drive = Drive.of(system, starts.some(16), device)
    if drive.is_on:
        command = "`chaoskit simulate`"
        if drive.period is not None:
            command = "`chaoskit orbit` for its periodic responses"
        raise InputError(
            f"{system.name} is driven: its equations change with the time, so it has no "
            f"equilibria. Use {command}, or turn the drive off with --set."
        )


class Equilibria(SeriesAnalysis):
    """All the equilibria at one value of the parameters, or their branches along one."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.starts = problem.starts
        self.settings = problem.settings

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        return report.variables(self.starts)

    @property
    def nbytes(self) -> float:
        return 4 * 8 * len(self.starts.system.states) * 16 * self.starts.size

    def compute(self, pool: Pool) -> Result:
        def search(_: int, progress: ProgressCallback) -> Result:
            with np.errstate(all="ignore"):
                return self._compute(progress)

        return pool.map(search, {0: 1}, "searches")[0]

    def _compute(self, progress: ProgressCallback) -> Result:
        problem = self._problem
        if self.starts.axes:
            parameter = Parameter(self.starts.axes[0], problem.fixed)
            diagram = Diagram.of(problem.search(), parameter, progress)
            search, result = diagram.curve.search, report.of_a_diagram(diagram)
        else:
            census = Census.of(problem.search(), problem.fixed, progress)
            search, result = census.search, report.of_a_census(census, problem.fixed)
        return Result(result.arrays, joined(result.summary, problem.summary(search)))
