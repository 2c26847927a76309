"""The growth of tangent vectors where the motion settles, and the scatter of that average.

Three things can make one run's average unlike the long-time exponent, and each has a cure:

- Chaos ends part of the way through. A second run goes on from the end of the first.
- One zero derivative wipes a vector out. The second run has new vectors.
- The state rests on a kink, where the derivative has two sides. Both are tried.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from chaoskit.analyses.lyapunov.benettin import EXPONENTIAL, TangentQR
from chaoskit.cells.energy_drift import conserves_energy
from chaoskit.cells.integration import Integration
from chaoskit.cells.scales import Scales
from chaoskit.cells.volume import keeps_volume
from chaoskit.engine.integrator import Integrator
from chaoskit.engine.recipe import Ending, Formulas, Recipe, evaluated, is_among
from chaoskit.engine.solver import Floats, Solver
from chaoskit.model import TIME, Event, StepEnd, System
from chaoskit.model.kinks import one_sided, rests_on_a_kink
from chaoskit.model.switches import located
from chaoskit.model.transforms import retimed, tangent_name
from chaoskit.starts.starts import Values
from chaoskit.status import Status
from chaoskit.trace.expr import FALSE, ZERO, Expr, maximum, minimum, sqrt, symbol, total, where
from chaoskit.trace.graph import symbols_in

ELAPSED = symbol("@elapsed")
"""The time at which a run begins. Its own clock starts at 0."""
SIDE = symbol("@side")
"""At rest on a kink, 1 for the side that the first vector faces, and -1 for the other."""

_BLOCKS = 32
# These are logarithms of growth.
_RISE = 2  # more than a regular motion usually adds to its record
_ENOUGH_TO_SWAY = 4
_UNEVEN = 8

_NEXT_BLOCK, _LEVEL, LAST_RISE = symbol("@next block"), symbol("@level"), symbol("@last rise")
_FASTEST, _LATEST = symbol("@fastest block"), symbol("@latest block")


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
    ) -> None:
        """Unless it `is_average`, the growth is that of a finite time, and only kinks matter."""
        self._given, self._vectors, self._scales = system, vectors, scales
        self._integration, self._with_columns = integration, with_columns
        self._is_average = is_average
        later = retimed(system, TIME + ELAPSED)
        self._later = replace(later, defaults={**later.defaults, ELAPSED.value: 0.0})
        self.qr = TangentQR(self._later, vectors.tolist(), integration, scales, with_columns)
        self.system, self.events = self.qr.system, self.qr.events
        self.errors = [ZERO] * len(vectors)
        """The standard error of each of `qr.growths`, from its scatter over equal blocks."""
        if is_average:
            self._add_blocks()
        if is_average and scales is None:
            self.system = still_if_linear(self.system, system)
        self.rests_on_a_kink = rests_on_a_kink(self._later)

    def _add_blocks(self) -> None:
        """A block ends with the step that passes its end, so that no step is cut short."""
        integration, growths = self._integration, self.qr.growths
        block = integration.t_max / _BLOCKS
        marks = [symbol(f"@mark{k}") for k in range(len(growths))]
        squares = [symbol(f"@squares{k}") for k in range(len(growths))]
        gains = [growth - mark for growth, mark in zip(growths, marks, strict=True)]
        has_risen = growths[0] > _LEVEL + _RISE
        updates = {
            _NEXT_BLOCK: _NEXT_BLOCK + block,
            _LEVEL: where(has_risen, growths[0], _LEVEL),
            LAST_RISE: where(has_risen, TIME, LAST_RISE),
            _FASTEST: maximum(gains[0], _FASTEST),
            _LATEST: gains[0],
            **dict(zip(marks, growths, strict=True)),
            **{square: square + gain**2 for square, gain in zip(squares, gains, strict=True)},
        }
        first = dict.fromkeys(updates, 0.0)
        first |= {_NEXT_BLOCK: integration.transient + block, _FASTEST: -math.inf}
        self.system = self.system.with_tallies({x.value: (first[x], x) for x in updates})
        is_due = (_NEXT_BLOCK <= TIME) & (integration.end - block / 2 > TIME)
        reset = {x.value: update for x, update in updates.items()}
        self.events = [*self.events, Event(StepEnd(), is_due, reset=reset)]
        variances = [
            square + gain**2 - growth**2 / _BLOCKS
            for square, gain, growth in zip(squares, gains, growths, strict=True)
        ]
        self.errors = [sqrt(maximum(variance, 0)) for variance in variances]

    @property
    def has_paused(self) -> Expr:
        """At a run's end: whether it grew early on, enough to sway its average, and has ceased."""
        integration = self._integration
        is_quiet = integration.end - LAST_RISE > 1.5 * integration.t_max / _BLOCKS
        is_quiet &= self.qr.growths[0] < _LEVEL + _RISE
        return is_quiet & ((_LEVEL > _ENOUGH_TO_SWAY) | (_FASTEST - _LATEST > _UNEVEN))

    @property
    def collapsed(self) -> Expr:
        """At a run's end: how many of its vectors have been wiped out."""
        return total(growth <= -math.inf for growth in self.qr.growths if self.qr.can_collapse)

    @functools.cached_property
    def at_the_kink(self) -> "LongRun":
        """The same vectors, for a state that rests on a kink. It takes the value of SIDE."""
        system = self._given
        weights = self._scales.weights if self._scales else [1.0] * len(system.states)
        direction = {
            symbol(name): SIDE * weight * symbol(tangent_name(name, 0))
            for name, weight in zip(system.states, weights, strict=True)
        }
        rhs = dict(zip(system.states, one_sided(list(system.rhs.values()), direction), strict=True))
        sided = replace(system, rhs=rhs, defaults={**system.defaults, SIDE.value: 1.0}, events=())
        own = self._vectors, self._integration, self._scales, self._with_columns, self._is_average
        run = LongRun(sided, *own)
        run.system = _still(run.system, system)
        return run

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
        end, solver = self._integration.end, solver.using(integrator)
        values = {**values, ELAPSED.value: 0.0}
        quantities = [self.qr.growths[0], *quantities]

        def reader(start: Formulas, ending: Ending) -> Callable[..., list[Expr]]:
            return lambda *exprs: evaluated(exprs, {**start, **ending.values})

        first = recipe.solve(solver, values, end)
        at_first = reader(values, first)
        found, settle_time = at_first(*quantities), ZERO + math.nan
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
            for side in (1.0, -1.0):
                start = later | {SIDE.value: side}
                sided = recipe.solve(self._kink_solver.using(integrator), start, end, unless=~is_on)
                again = reader(start, sided)(*quantities)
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
