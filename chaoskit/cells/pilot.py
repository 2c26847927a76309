"""Pilot runs: a few starts, followed for a few steps, to see how far each state ranges."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from chaoskit.engine.devices import Device
from chaoskit.engine.integrator import ITERATING, Integrator
from chaoskit.engine.solver import Floats, Solution, Solver
from chaoskit.model import System
from chaoskit.options.defaults import SWITCHING_METHOD
from chaoskit.starts.starts import Values, select
from chaoskit.status import Status
from chaoskit.trace.expr import Expr, maximum, minimum, symbol

FOR_EVER = 1e30
"""A horizon that leaves it to the budget of steps to end a run."""
MEMBERS = 16
"""About how many starts a pilot run follows."""

_INTEGRATOR = Integrator(SWITCHING_METHOD, tol=1e-9)
_STILL = 1e-7  # of a state's greatest size
_STEPS = 500


@dataclass(frozen=True)
class Pilot:
    """What a pilot run saw. Its tables are [state, member]."""

    ends: Solution
    least: Floats
    most: Floats

    @classmethod
    def of(cls, system: System, ends: Solution) -> "Pilot":
        """From a run that kept the `range_tallies` of the system."""
        ranges = [range_symbols(name) for name in system.states]
        return cls(
            ends,
            least=np.array([ends[least.value] for least, _ in ranges]),
            most=np.array([ends[most.value] for _, most in ranges]),
        )

    @property
    def sizes(self) -> Floats:
        """The greatest absolute value of each state."""
        return np.asarray(np.maximum(-self.least, self.most))

    @property
    def spans(self) -> Floats:
        """How far each state ranged."""
        return np.asarray(self.most - self.least)

    @property
    def mean_steps(self) -> Floats:
        """The mean time of each member's steps."""
        return np.asarray(self.ends.time / np.maximum(self.ends.steps, 1))

    def ended_with(self, *statuses: Status) -> NDArray[np.bool_]:
        """Whether each member ended with one of these."""
        return np.isin(self.ends.status, statuses)


def pilot_run(
    system: System, values: Values, horizon: float, device: Device, steps: int = _STEPS
) -> Pilot:
    """Follows a few of these starts to the horizon, or for so many steps if that ends sooner."""
    existing = np.flatnonzero(np.isfinite([values[s] for s in system.states]).all(axis=0))
    stride = max(1, len(existing) // MEMBERS)
    chosen = select(values, existing[::stride])
    solver = _solver(system, device)
    if not system.is_discrete:
        return _follow_flow(system, solver, chosen, horizon, steps)
    ends = solver.solve(chosen, min(math.ceil(horizon), steps))
    if steps < horizon:
        ends.status[ends.status == Status.HORIZON] = Status.STEP_BUDGET
    return Pilot.of(system, ends)


def is_quickly_solved(
    system: System, values: Values, horizon: float, device: Device, steps: int
) -> bool:
    """Whether the explicit method ends the run from each of these starts within so many steps."""
    explicit = replace(_INTEGRATOR, max_steps=steps, hands_over=False)
    ends = _solver(system, device).using(explicit).solve(values, horizon)
    return not (ends.status == Status.STEP_BUDGET).any()


def _follow_flow(
    system: System, solver: Solver, values: Values, horizon: float, steps: int
) -> Pilot:
    """A member that is stiff is followed with the stiff method, but only for as long as it moves.

    At rest that method's steps grow without limit, and would tell nothing of the system's pace.
    """
    integrator = replace(_INTEGRATOR, max_steps=steps)
    explicit = replace(integrator, hands_over=False)
    ends = solver.using(explicit).solve(values, horizon)
    is_open = ends.is_stiff & (ends.status == Status.STEP_BUDGET)
    if is_open.any():
        halfway = solver.using(replace(explicit, max_steps=steps // 2)).solve(values, horizon)
        is_open &= _has_moved(system, halfway, ends)
    reach = ends.time.max(initial=0, where=is_open)
    while is_open.any():
        reach = min(4 * reach, horizon)
        later = solver.using(integrator).solve(values, reach)
        goes_on = (later.status == Status.HORIZON) & (reach < horizon)
        is_open &= ~goes_on | _has_moved(system, ends, later)
        later.status[goes_on] = Status.STEP_BUDGET
        for part in ("status", "time", "state", "steps"):
            np.copyto(getattr(ends, part), getattr(later, part), where=is_open)
        is_open &= goes_on
    return Pilot.of(system, ends)


def _has_moved(system: System, before: Solution, after: Solution) -> NDArray[np.bool_]:
    changes = np.abs([after[name] - before[name] for name in system.states])
    return np.asarray((changes > _STILL * Pilot.of(system, after).sizes).any(axis=0))


def range_symbols(state: str) -> tuple[Expr, Expr]:
    """The least and the greatest value of a state so far, as `range_tallies` keeps them."""
    return symbol(f"@least {state}"), symbol(f"@most {state}")


def range_tallies(system: System) -> dict[str, tuple[float, Expr]]:
    """Tallies of each state's least and greatest value, for `System.with_tallies`."""
    tallies = {}
    for name in system.states:
        least, most = range_symbols(name)
        tallies[least.value] = math.inf, minimum(symbol(name), least)
        tallies[most.value] = -math.inf, maximum(symbol(name), most)
    return tallies


@functools.lru_cache(maxsize=8)
def _solver(system: System, device: Device) -> Solver:
    integrator = ITERATING if system.is_discrete else _INTEGRATOR
    return device(system.with_tallies(range_tallies(system)), [], integrator)
