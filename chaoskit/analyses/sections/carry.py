"""Sweeps in which each value of a parameter starts where the one before it ended."""

import functools
import math

import numpy as np

from chaoskit.analyses.sections.surfaces import MEMBERS_FOR_A_PERIOD
from chaoskit.cells.drive import Drive, holds_time
from chaoskit.cells.integration import Integration
from chaoskit.cells.pool import Pool
from chaoskit.cells.trajectories import batches
from chaoskit.engine.solver import Floats, ProgressCallback, Solver
from chaoskit.errors import InputError
from chaoskit.kernels.batch import BatchFunction
from chaoskit.model import START_TIME
from chaoskit.starts.starts import Cells, Starts, Values, select
from chaoskit.status import Status
from chaoskit.store.schema import Arrays
from chaoskit.trace.expr import ZERO, wrap_angles

_NUDGE = 1e-9  # of the way back to the given start
_JUST_SHORT = 1 - 1e-12  # a kick that falls between two runs must come only once, in the second


class Carry:
    """Finds the start of each value, for sweeps up, down, or up and then back down.

    Each value's clock starts anew. A driven system is therefore handed on after a whole number of
    its own periods, which keeps the drive's phase even if its frequency changes.
    """

    def __init__(self, starts: Starts, integration: Integration, way: str) -> None:
        (axis,) = starts.axes
        if axis.name not in starts.system.parameters:
            raise InputError(
                "--carry takes each start from the value before, so --x must sweep a parameter, "
                f"and {axis.name} is part of the start."
            )
        self.sweeps = ["up", "down"] if way == "both" else [way]
        self._starts = starts
        self._end = integration.end
        self._period = _period_of_the_drive(starts, integration)

    def values(self, pool: Pool, solver: Solver, given: Values) -> Values:
        """The starts of every sweep in turn, each by ascending value of the parameter.

        The first is as `given`, and so is any that follows a failure or a fall.
        """
        states = self._starts.system.states
        size = self._starts.size
        values = select(given, np.tile(np.arange(size), len(self.sweeps)))
        order = self._order()
        firsts = np.array([values[name] for name in states], dtype=float).T
        stage = pool.journal.stage(len(order))

        def follow(span: range, last: Floats, progress: ProgressCallback) -> Arrays:
            found = []
            for turn in span:
                member = order[turn]
                first = self._nudged(last, firsts[member])
                start = select(values, [member]) | dict(zip(states, first[:, None], strict=True))
                following = select(values, [order[min(turn + 1, len(order) - 1)]])
                duration = self._duration(start, following)
                last = self._ending(
                    solver, start, duration, lambda _: progress(span.start / len(order))
                )
                found.append(first)
            return {"firsts": np.array(found), "last": last}

        def work(_: int, progress: ProgressCallback) -> None:
            last = np.full(len(states), np.nan)
            for span in batches(len(order), pool):
                found = stage.kept(span, functools.partial(follow, span, last, progress))
                firsts[order[span]] = found["firsts"]
                last = found["last"]

        pool.map(work, {0: len(order)}, "values in turn")
        return values | dict(zip(states, firsts.T, strict=True))

    def _order(self) -> Cells:
        """The members, in the order in which the sweeps visit them."""
        members = np.arange(len(self.sweeps) * self._starts.size).reshape(len(self.sweeps), -1)
        if "down" in self.sweeps:
            members[-1] = members[-1, ::-1]
        return members.ravel()

    def _nudged(self, last: Floats, given: Floats) -> Floats:
        """The start that follows the state `last`.

        Without noise, a motion that has come to rest would stay there after rest turns unstable.
        A nudge towards the given start keeps any sign or symmetry that both have.
        """
        if np.isnan(last).any():
            return given
        system = self._starts.system
        # A state that only events change may be a flag, whose exact value matters.
        moves = np.array([rate is not ZERO for rate in system.rhs.values()])
        return np.asarray(last + _NUDGE * moves * (given - last))

    def _ending(
        self, solver: Solver, start: Values, duration: float, progress: ProgressCallback
    ) -> Floats:
        """The state to hand on, which is NaN if the motion does not last."""
        system = self._starts.system
        if not len(self._starts.existing(start)):
            return np.full(len(system.states), np.nan)
        solution = solver.solve(start, duration, progress=progress)
        if solution.status[0] != Status.HORIZON:
            return np.full(len(system.states), np.nan)
        state = np.array([solution[name][0] for name in system.states])
        return np.asarray(wrap_angles(state, np.isin(system.states, system.angles)))

    def _duration(self, start: Values, following: Values) -> float:
        """The length of a value's run, up to where any drive has the `following` start's phase."""
        if self._period is None:
            return self._end
        period, next_period = (float(self._period(values).item()) for values in (start, following))
        if not math.isfinite(period):
            return self._end
        began = float(start.get(START_TIME.value, 0))
        gap = began / next_period - began / period  # in cycles, between the two starts' phases
        return (math.ceil(self._end / period - gap) + gap) * period * _JUST_SHORT


def _period_of_the_drive(starts: Starts, integration: Integration) -> BatchFunction | None:
    """What works out the period from the parameters. None if the system is not driven."""
    system = starts.system
    drive = Drive.of(system, starts.some(MEMBERS_FOR_A_PERIOD), integration.device)
    if drive.is_on and drive.period is not None:
        return BatchFunction([drive.period])
    if drive.is_on or (system.is_discrete and holds_time(list(system.rhs.values()))):
        raise InputError(
            f"--carry keeps the phase of a periodic drive, and finds no period in {system.name}. "
            "Write the phase of each drive as a state, and list it under angles."
        )
    return None
