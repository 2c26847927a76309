"""The growth of tangent vectors where the motion settles, and the scatter of that average.

Three things can make one run's average unlike the long-time exponent, and each has a cure:

- Chaos ends part of the way through. A second run goes on from the end of the first.
- One zero derivative wipes a vector out. The second run has new vectors.
- The state rests on a kink, where the derivative has two sides or more. Each is tried.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.analyses.lyapunov.benettin import TangentQR
from chaoskit.analyses.lyapunov.deviation_vectors import generic_basis
from chaoskit.analyses.lyapunov.verdicts import EXPONENTIAL
from chaoskit.cells.averages import BLOCKS, Blocks
from chaoskit.cells.energy_drift import conserves_energy
from chaoskit.cells.integration import Integration
from chaoskit.cells.scales import Scales
from chaoskit.cells.volume import keeps_volume
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Ending, Formulas, Recipe, evaluated, is_among
from chaoskit.engine.solver import Floats, Solver
from chaoskit.model import TIME, System
from chaoskit.model.kinks import one_sided, rests_on_a_kink
from chaoskit.model.switches import located
from chaoskit.model.transforms import retimed, tangent_name
from chaoskit.model.underflow import watching_underflow
from chaoskit.starts.starts import Values
from chaoskit.status import Status
from chaoskit.trace.expr import FALSE, ZERO, Expr, maximum, minimum, symbol, total, where
from chaoskit.trace.graph import symbols_in

ELAPSED = symbol("@elapsed")
"""The time at which a run begins. Its own clock starts at 0."""
_MOST_DIRECTIONS = 4  # from a kink, each of them both ways

# These are logarithms of growth.
_RISE = 2  # more than a regular motion usually adds to its record
_ENOUGH_TO_SWAY = 4
_UNEVEN = 8

_LEVEL, LAST_RISE = symbol("@level"), symbol("@last rise")
_FASTEST, _LATEST = symbol("@fastest block"), symbol("@latest block")


def starting_later(system: System) -> System:
    """The system for a run that begins at the time `ELAPSED`."""
    later = retimed(system, TIME + ELAPSED)
    return replace(later, defaults={**later.defaults, ELAPSED.value: 0.0})


def can_settle(system: System, values: Values, integration: Integration) -> bool:
    """Whether its chaos can end. Where nothing is lost, a quiet spell is only a spell."""
    if conserves_energy(system, values):
        return False
    scales = Scales.of(system, values, integration.end / 8, integration.device)
    return not keeps_volume(system, values, scales.spans, integration.end)


def still_if_linear(extended: System, system: System) -> System:
    """The growth in a linear system needs no trajectory, which could overflow in a long run."""
    hidden = [rate for name, rate in extended.rhs.items() if name not in system.states]
    is_linear = set(system.state_symbols).isdisjoint(symbols_in(hidden))
    is_smooth = not (system.events or located(system).switches)
    return _still(extended, system) if is_linear and is_smooth else extended


def _still(extended: System, system: System) -> System:
    rest = {x.value: x if system.is_discrete else ZERO for x in system.state_symbols}
    return replace(extended, rhs={**extended.rhs, **rest})


@dataclass(frozen=True)
class Measured:
    first: Ending
    """Of the run from the start itself."""
    quantities: list[Expr]
    """From the run that counts."""
    settle_time: Expr
    """When the chaos ended, or NaN if no chaos did."""


class LongRun:
    """A system with tangent vectors, and the means to tell whether their growth will last."""

    def __init__(
        self,
        system: System,
        vectors: Floats,
        integration: Integration,
        scales: Scales | None = None,
        with_columns: bool = False,
        is_average: bool = True,
        keeps_blocks: bool = True,
    ) -> None:
        """Unless it `is_average`, the growth is that of a finite time, and only kinks matter.

        An average has errors, and can tell that its chaos has ended, only if it `keeps_blocks`.
        """
        self._given = system
        self._vectors = vectors
        self._scales = scales
        self._integration = integration
        self._with_columns = with_columns
        self._is_average = is_average
        self._later = starting_later(system)
        self.qr = TangentQR(self._later, vectors.tolist(), integration, scales, with_columns)
        self.system, self.events = self.qr.system, self.qr.events
        self.errors = [ZERO] * len(vectors)
        """The standard error of each of `qr.growths`, from its scatter over equal blocks."""
        if is_average and keeps_blocks:
            self._add_blocks()
        if is_average and scales is None:
            self.system = still_if_linear(self.system, system)
        self.system = watching_underflow(
            self.system, system, integration.integrator.precision.dtype
        )
        self.rests_on_a_kink = rests_on_a_kink(self._later)

    def _add_blocks(self) -> None:
        blocks = Blocks(self.qr.growths, self._integration)
        growth = self.qr.growths[0]
        has_risen = growth > _LEVEL + _RISE
        records = {
            _LEVEL: (0.0, where(has_risen, growth, _LEVEL)),
            LAST_RISE: (0.0, where(has_risen, TIME, LAST_RISE)),
            _FASTEST: (-math.inf, maximum(blocks.gains[0], _FASTEST)),
            _LATEST: (0.0, blocks.gains[0]),
        }
        self.system, end_of_block = blocks.added_to(self.system, records)
        self.events = [*self.events, end_of_block]
        self.errors = blocks.errors

    @property
    def has_paused(self) -> Expr:
        """At a run's end: whether it grew early on, enough to sway its average, and has ceased."""
        integration = self._integration
        is_quiet = integration.end - LAST_RISE > 1.5 * integration.t_max / BLOCKS
        is_quiet &= self.qr.growths[0] < _LEVEL + _RISE
        return is_quiet & ((_LEVEL > _ENOUGH_TO_SWAY) | (_FASTEST - _LATEST > _UNEVEN))

    @property
    def collapsed(self) -> Expr:
        """At a run's end: how many of its vectors have been wiped out."""
        return total(growth <= -math.inf for growth in self.qr.growths if self.qr.can_collapse)

    @functools.cached_property
    def at_the_kink(self) -> "LongRun":
        """The same vectors, for a state that rests on a kink. The first one chooses the side."""
        system = self._given
        weights = self._scales.weights if self._scales else [1.0] * len(system.states)
        direction = {
            symbol(name): weight * symbol(tangent_name(name, 0))
            for name, weight in zip(system.states, weights, strict=True)
        }
        rhs = dict(zip(system.states, one_sided(list(system.rhs.values()), direction), strict=True))
        sided = replace(system, rhs=rhs, events=())
        as_before = (
            self._vectors,
            self._integration,
            self._scales,
            self._with_columns,
            self._is_average,
        )
        run = LongRun(sided, *as_before)
        run.system = _still(run.system, system)
        return run

    @property
    def sides(self) -> list[dict[str, float]]:
        """Sets of tangent vectors to leave a kink with. In each, the first faces another way."""
        basis = generic_basis(self._given)
        sides = []
        names = [x.value for vector in self.qr.vectors for x in vector]
        for first in range(min(len(basis), _MOST_DIRECTIONS)):
            components = np.resize(np.roll(basis, -first, axis=0), len(names))
            sides += [
                dict(zip(names, (sign * components).tolist(), strict=True)) for sign in (1, -1)
            ]
        return sides

    def measure(
        self,
        recipe: Recipe,
        solver: Solver,
        values: Formulas,
        integrator: Integrator,
        quantities: Sequence[Expr],
        may_settle: bool,
    ) -> Measured:
        """Records the runs that it takes to find `quantities`. `solver` follows `self.system`."""
        end = self._integration.end
        solver = solver.using(integrator)
        values = {**values, ELAPSED.value: 0.0}
        quantities = [self.qr.growths[0], *quantities]

        def reader(start: Formulas, ending: Ending) -> Callable[..., list[Expr]]:
            return lambda *exprs: evaluated(exprs, {**start, **ending.values})

        first = recipe.solve(solver, values, end)
        at_first = reader(values, first)
        found = at_first(*quantities)
        settle_time = ZERO + math.nan
        is_whole = is_among(first.status, Status.HORIZON)
        later = values | {name: first.states[name] for name in self._given.states}
        later[ELAPSED.value] = end

        if self._is_average and (may_settle or self.qr.can_collapse):
            paused = self.has_paused if may_settle else FALSE
            has_paused, collapsed, level, time = at_first(paused, self.collapsed, _LEVEL, LAST_RISE)
            is_needed = is_whole & (has_paused | (collapsed > 0))
            second = recipe.solve(solver, later, end, unless=~is_needed)
            still_collapsed, *again = reader(later, second)(self.collapsed, *quantities)
            is_sound = is_needed & is_among(second.status, Status.HORIZON)
            is_calm = again[0] < minimum(maximum(level, 2 * _RISE), EXPONENTIAL) / 2
            has_settled = is_sound & has_paused & is_calm
            found = _either(has_settled | (is_sound & (still_collapsed < collapsed)), again, found)
            settle_time = where(has_settled & (level > EXPONENTIAL), time, math.nan)

        if self.rests_on_a_kink is not FALSE:
            is_on = is_whole & at_first(self.rests_on_a_kink)[0]
            (began_on,) = evaluated([self.rests_on_a_kink], values)
            is_chosen = FALSE
            for side in self.sides:
                start = later | side
                sided = recipe.solve(self._kink_solver.using(integrator), start, end, unless=~is_on)
                again = reader(first.states | start, sided)(*quantities)
                # A motion that has come to rest there did not come from a side that repels.
                counts = (
                    is_on & is_among(sided.status, Status.HORIZON) & (began_on | (again[0] < 0))
                )
                found = _either(counts & (~is_chosen | (again[0] > found[0])), again, found)
                is_chosen |= counts
        return Measured(first, found[1:], settle_time)

    @functools.cached_property
    def _kink_solver(self) -> Solver:
        return self._integration.solver(self.at_the_kink.system, self.at_the_kink.events)


def _either(condition: Expr, if_true: Sequence[Expr], if_false: Sequence[Expr]) -> list[Expr]:
    return [where(condition, a, b) for a, b in zip(if_true, if_false, strict=True)]
