"""Judges a motion as it goes, from how its recorded points come back to an earlier one.

That point is the **anchor**. It is moved up at the end of each **window**, and the windows grow, as
in Brent's search for a cycle (1980). A tangent vector's growth decides what a return means:

- **Periodic.** A point returns far closer to the anchor than any before it. It does so again after
  each such period, while the vector shrinks. An alternation that is dying out cannot pass for the
  doubled period, since its points drift by half their distance while the vector shrinks.
- **Quasiperiodic.** Long after the anchor, a point returns closer than any before it, and the
  vector has so nearly its old length that nothing would change by the horizon.
- **Chaotic.** The vector has grown more than any passage by an unstable orbit could make it, and
  still grows, although the motion has kept its size.
"""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass

from chaoskit.analyses.lyapunov.verdicts import EXPONENTIAL
from chaoskit.analyses.regimes.regime import Regime
from chaoskit.cells.integration import Integration
from chaoskit.cells.pilot import range_symbols, range_tallies
from chaoskit.engine.recipe import is_among
from chaoskit.model import TIME, System
from chaoskit.trace.expr import (
    ONE,
    Expr,
    Scalar,
    any_of,
    apply,
    as_expr,
    log,
    maximum,
    minimum,
    on_circle,
    symbol,
    where,
)

Updates = dict[Expr, Scalar]

_FIRST_WINDOW = 8  # points
_WINDOW_SHARE = 0.25  # of the points so far, which each window adds to that

_CLOSE = 1e-4  # of the nearest miss
_ATTRACTED = -math.log(20)
_MEASURED = -30  # the growth over which a cycle's exponent is good to about a tenth
_STEADY = 0.1  # how much the distance may change from one return to the next
_LONG_ENOUGH = 8  # the growth, either way, by which a true orbit's returns are steady

_LATE = 24  # points. An earlier return may be to a periodic orbit that is nearly neutral
_NEAR = 0.02
_UNEVEN = 100  # how much more a torus can stretch than it moves a point, in one return
_NEUTRAL, _FEWEST_POINTS = 0.1, 2000  # the growth by the horizon, and in at least so many points
_NEUTRAL_WINDOWS = 2

_SURELY_EXPONENTIAL = 40  # more than from a float's last digit to its first
WAIT = 1 / 4
"""The share of the horizon for which chaos must last, since it may be a transient."""
_SAME_SIZE = 4

_LEAST_UNIT = 1e-3  # of a state's extent
_STILL = 1e-5  # of the same
_SHRUNK = 0.005  # of its unit
_ROUNDING = 1e-11  # of a state, once an orbit has magnified it
_TINY = 1e-290

# The verdict so far.
REGIME, IS_SURE = symbol("@regime"), symbol("@is sure")
PERIOD = symbol("@period")
"""The period that is on trial, or 0."""
_EXPONENT = symbol("@exponent")

_POINTS = symbol("@points")
_WINDOW_END, _NEXT_RETURN = symbol("@window's end"), symbol("@next return")
_NEAREST, _LAST_DISTANCE = symbol("@nearest miss"), symbol("@last return's distance")
_BLUR = symbol("@blur")  # the distance that the integrator's errors can make
_RESOLUTION = symbol("@resolution")  # 1 over the distance within which a return must be
_NEUTRAL_RETURNS, _WAS_NEUTRAL = symbol("@neutral windows"), symbol("@was neutral")


@dataclass(frozen=True)
class Mark:
    """A recorded point from which the growth, the time and the turns are counted."""

    name: str

    def __getitem__(self, what: str) -> Expr:
        return symbol(f"@{what} at the {self.name}")

    @property
    def growth(self) -> Expr:
        """The vector's growth since then."""
        return symbol(f"@growth since the {self.name}")

    @property
    def points(self) -> Expr:
        """How many points have followed it, with the one that is being judged."""
        return _POINTS + 1 - self["points"]

    @property
    def time(self) -> Expr:
        """The time since then."""
        return TIME - self["time"]

    def placed(self, angles: Mapping[str, Expr]) -> Updates:
        """What moves it to the point that is being judged."""
        updates: Updates = {self.growth: 0, self["points"]: _POINTS + 1, self["time"]: TIME}
        return updates | {self[f"winding of {name}"]: x for name, x in angles.items()}

    def turns(self, name: str, angle: Expr) -> Expr:
        """How often that angle has gone round since then."""
        return (angle - self[f"winding of {name}"]) * (1 / math.tau)


_ANCHOR = Mark("anchor")
_BEGINNING = Mark("beginning of the averages")
GROWTHS = [_ANCHOR.growth, _BEGINNING.growth]
"""The sums to which all of the vector's growth must be added."""


def extent_symbol(name: str) -> Expr:
    """The tally of a state's greatest range in any window that has ended."""
    return symbol(f"@extent of {name}")


class Returns:
    """The tallies that judge a motion, and their updates at each of its recorded points."""

    def __init__(
        self,
        system: System,
        integration: Integration,
        point: Mapping[str, Expr],
        angles: Mapping[str, Expr],
        gain: Expr,
        can_settle: bool,
        least_points: int,
    ) -> None:
        """`point` is the state at such a point, and `gain` the growth that `GROWTHS` then lack.

        `angles` are never wrapped. An orbit's exponent is measured over `least_points` or more.
        """
        self._point = point
        self._least_points = least_points
        self._system = system
        self._integration = integration
        self._angles = angles
        self._can_settle = can_settle
        self._noise = _ROUNDING if system.is_discrete else 10 * (integration.integrator.tol or 1e-9)
        self._recent_growth = _ANCHOR.growth + gain
        self._whole_growth = _BEGINNING.growth + gain
        self._distance = self._distance_to_the_anchor()

        self.ranges = range_tallies(system)
        """How far each state has gone since the anchor. Every step must update them."""
        self.updates = self._at_a_point()
        """The next value of each tally. All but `ranges` begin at 0."""

    def extent(self, name: str) -> Expr:
        """The greatest range that a state has had in any window."""
        return maximum(self._range(name), extent_symbol(name))

    @property
    def exponent(self) -> Expr:
        """At the end of a run, once `GROWTHS` are up to date."""
        return where(self._has_returned, _EXPONENT, _BEGINNING.growth / _BEGINNING.time)

    def rotation(self, name: str) -> Expr:
        """At the end of a run: an angle's mean turns for each point."""
        turns = _BEGINNING.turns(name, _ANCHOR[f"winding of {name}"])
        mean = turns / (_ANCHOR["points"] - _BEGINNING["points"])
        return where(self._has_returned, symbol(f"@rotation of {name}"), mean)

    @property
    def _has_returned(self) -> Expr:
        is_on_a_torus = is_among(REGIME, Regime.QUASIPERIODIC) & (_NEUTRAL_RETURNS > 0)
        return is_among(REGIME, Regime.FIXED_POINT, Regime.PERIODIC) | is_on_a_torus

    def _at_a_point(self) -> Updates:
        is_searching = PERIOD <= 0
        is_due = ~is_searching & (_ANCHOR.points >= _NEXT_RETURN)
        is_close = (self._distance < _CLOSE * _NEAREST) & (self._distance * _RESOLUTION < 1)
        # A fold can squeeze a whole cascade into what passes for one point.
        has_detail = is_due & is_close & self._has_wavered()
        has_detail &= abs(self._recent_growth) > _LONG_ENOUGH
        # A motion that has shrunk so much is judged again, in units of its own size.
        has_shrunk = (self._size() < _SHRUNK) & ~self.is_still
        holds = is_due & ~has_detail & ~has_shrunk
        is_found = is_searching & (_BLUR < _NEAREST)
        if self._least_points:  # a fresh vector's lining up must not count as growth
            is_found &= _ANCHOR["points"] > _FIRST_WINDOW
        repeats = is_close & (holds | is_found)
        is_lost = is_due & ~repeats
        is_a_record = is_searching & ~repeats & (self._distance < _NEAREST)
        ends_a_window = is_searching & ~repeats & (_WINDOW_END <= _POINTS)
        moves_on = is_lost | ends_a_window
        is_early = self._integration.transient + self._wait / 4 > _BEGINNING["time"]
        is_early |= _POINTS <= _FIRST_WINDOW  # the vector has yet to line up
        begins_again = moves_on & (is_early | (self._whole_growth <= -math.inf))

        updates: Updates = {
            _POINTS: _POINTS + 1,
            _ANCHOR.growth: self._recent_growth,
            _BEGINNING.growth: self._whole_growth,
        }
        cases: list[tuple[Expr, Updates]] = [
            (is_a_record, {_NEAREST: self._distance}),
            (is_a_record & self._is_neutral_return(), self._on_a_torus()),
            (repeats, self._on_a_cycle()),
            (is_lost, {REGIME: Regime.NONE, PERIOD: 0}),
            (has_detail, {_RESOLUTION: 1 / (_STEADY * maximum(self._distance, _LAST_DISTANCE))}),
            (ends_a_window, self._judged_by_growth()),
            (moves_on, self._anchored()),
            (begins_again, _BEGINNING.placed(self._angles)),
        ]
        for condition, changes in cases:  # a later one overrules an earlier
            for tally, value in changes.items():
                updates[tally] = where(condition, value, updates.get(tally, tally))
        return updates

    @property
    def _wait(self) -> float:
        return WAIT * self._integration.t_max

    def _on_a_cycle(self) -> Updates:
        """At a return after one or more of the periods on trial."""
        period = where(PERIOD > 0, PERIOD, _ANCHOR.points)
        is_measured = _ANCHOR.points >= self._least_points
        if self._least_points:  # the vector's length also swings as it turns
            is_measured &= (self._recent_growth < _MEASURED) | (_ANCHOR.time > self._wait)
        is_steady = (PERIOD > 0) & ~self._has_wavered()
        is_fixed = self.is_still
        if self._system.is_discrete:  # where every iterate is recorded, the period says it all
            is_fixed |= _ANCHOR.time <= _ANCHOR.points
        is_fixed &= period <= 1
        is_attracted = self._recent_growth < _ATTRACTED
        is_neutral = self._hardly_grows() & (_ANCHOR.time > self._wait)
        # The start may lie exactly on an unstable orbit.
        has_lasted = _ANCHOR.time > self._integration.t_max / 2
        regime = where(is_fixed, Regime.FIXED_POINT, Regime.PERIODIC)
        updates = self._measured(is_closed=True)
        return updates | {
            PERIOD: period,
            _LAST_DISTANCE: self._distance,
            _NEXT_RETURN: _ANCHOR.points + period,
            REGIME: where(
                is_steady & (is_attracted | is_neutral | has_lasted), regime, Regime.NONE
            ),
            IS_SURE: is_steady & (is_attracted | is_neutral) & is_measured,
        }

    def _has_wavered(self) -> Expr:
        """Whether this return and the last are at distances that differ by more than errors."""
        change = abs(self._distance - _LAST_DISTANCE)
        return change > _STEADY * self._distance + _BLUR

    def _is_neutral_return(self) -> Expr:
        is_even = abs(self._recent_growth) < _UNEVEN * self._distance
        return (_ANCHOR.points >= _LATE) & (self._distance < _NEAR) & is_even & self._hardly_grows()

    def _hardly_grows(self) -> Expr:
        share = minimum(_ANCHOR.time / self._integration.t_max, _ANCHOR.points / _FEWEST_POINTS)
        return abs(self._recent_growth) < _NEUTRAL * share

    def _on_a_torus(self) -> Updates:
        """At a return that has neither grown nor shrunk the vector."""
        windows = _NEUTRAL_RETURNS + 1 - _WAS_NEUTRAL
        return self._measured(is_closed=False) | {
            _NEUTRAL_RETURNS: windows,
            _WAS_NEUTRAL: 1,
            REGIME: Regime.QUASIPERIODIC,
            IS_SURE: windows >= _NEUTRAL_WINDOWS,
        }

    def _judged_by_growth(self) -> Updates:
        """At the end of a window in which no period has held."""
        recent = self._recent_growth
        whole = self._whole_growth
        goes_on = 3 * recent * _BEGINNING.time > whole * _ANCHOR.time
        keeps_its_size = self._size() < _SAME_SIZE
        is_chaotic = (whole > EXPONENTIAL) & goes_on & keeps_its_size & ~self.is_still
        has_waited = self._integration.transient + self._wait < TIME
        is_sure = is_chaotic & has_waited & (whole > _SURELY_EXPONENTIAL)

        is_regular = (_NEUTRAL_RETURNS > 0) & (abs(recent) < EXPONENTIAL / 2)
        neutral_returns = where(is_regular, _NEUTRAL_RETURNS, 0)
        if not self._can_settle:  # then nothing spirals in, and a torus shears the vector linearly
            is_regular = (whole < log(_POINTS)) & (abs(recent) < 1) & has_waited
            is_regular &= keeps_its_size
            is_sure |= is_regular & (_BEGINNING.time > self._integration.t_max / 4)
        otherwise = where(is_regular, Regime.QUASIPERIODIC, Regime.NONE)
        return {
            REGIME: where(is_chaotic, Regime.CHAOTIC, otherwise),
            IS_SURE: is_sure,
            _NEUTRAL_RETURNS: neutral_returns,
        }

    def _measured(self, is_closed: bool) -> Updates:
        """The exponent and the rotation numbers, from the anchor to a return."""
        updates: Updates = {_EXPONENT: self._recent_growth / _ANCHOR.time}
        for name, angle in self._angles.items():
            turns = _ANCHOR.turns(name, angle)
            if is_closed:
                turns = apply("round", turns)
            updates[symbol(f"@rotation of {name}")] = turns / _ANCHOR.points
        return updates

    def _anchored(self) -> Updates:
        """What begins a window. Each state's unit is its range in the last one."""
        updates = _ANCHOR.placed(self._angles)
        may_be_a_torus = (_POINTS > 4 * _LATE) & (abs(self._whole_growth) < -_ATTRACTED)
        share = where(may_be_a_torus, 1, _WINDOW_SHARE)
        updates[_WINDOW_END] = (1 + share) * _POINTS + _FIRST_WINDOW
        blur = as_expr(self._noise)
        updates |= {_NEAREST: 1, _WAS_NEUTRAL: 0}
        for name in self._system.states:
            state = self._point[name]
            error = self._error(name)
            unit = self._range(name) + _LEAST_UNIT * self.extent(name) + error / _CLOSE + _TINY
            blur = maximum(blur, error * (1 / unit))
            least, most = range_symbols(name)
            updates |= {_ANCHOR[f"state {name}"]: state, least: state, most: state}
            updates[extent_symbol(name)] = self.extent(name)
            updates[symbol(f"@per unit of {name}")] = 1 / unit
        return updates | {_BLUR: blur}

    def _range(self, name: str) -> Expr:
        least, most = range_symbols(name)
        return minimum(most - least, math.tau) if name in self._system.angles else most - least

    def _distance_to_the_anchor(self) -> Expr:
        distances = []
        for name in self._system.states:
            gap = self._point[name] - _ANCHOR[f"state {name}"]
            if name in self._system.angles:
                gap = on_circle(gap)
            distances.append(abs(gap) * symbol(f"@per unit of {name}"))
        return functools.reduce(maximum, distances)

    @property
    def is_still(self) -> Expr:
        """Whether no state has moved since the anchor, beside how far it once did."""
        return ~any_of(
            self._range(name) > _STILL * self.extent(name) + self._error(name)
            for name in self._system.states
        )

    def _error(self, name: str) -> Expr:
        """How far the integrator's errors can move a state."""
        return self._noise * (ONE if name in self._system.angles else abs(symbol(name)))

    def _size(self) -> Expr:
        """The greatest range of any state since the anchor, in its unit."""
        states = self._system.states
        sizes = (self._range(name) * symbol(f"@per unit of {name}") for name in states)
        return functools.reduce(maximum, sizes)
