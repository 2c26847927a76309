"""Whether a motion is chaotic or regular, from what its first two tangent vectors do.

SALI (Skokos, 2001) is min |u ± v| for those two, as unit vectors that were never made orthogonal.
It is recovered from the factors of their orthogonalisation, so it has no floor at 1e-16.
"""

import math
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaoskit.cells.integration import Integration
from chaoskit.cells.scales import Scales
from chaoskit.engine.solver import Floats
from chaoskit.model import TIME, System
from chaoskit.model.switches import switch_in_time
from chaoskit.model.transforms import tangent_name
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import ONE, TRUE, ZERO, Expr, any_of, log, maximum, symbol, total, where
from chaoskit.trace.linalg import gram_schmidt, norm

ALIGNED = 1e-8
"""The SALI below which two vectors count as one."""
EXPONENTIAL = math.log(1e6)
"""The logarithm of a growth that nothing but an exponential reaches."""

_AT_REST = 1e-12  # of its size, in the time that a displacement takes to grow
_ENOUGH_TURNS = 50
_SETTLED = 1e-6  # of the growth, in the second half of a run: as good as many turns
_SUSTAINED = math.log(100)  # in the second half of a run: a transient alone is no chaos
_LATE = math.log(4)  # in the second half of a run, growth in proportion to time is twofold

_ACROSS, _ALONG = symbol("@across"), symbol("@along")
_TURNS = symbol("@turns")
_PEAK = symbol("@peak")
_EARLY_PEAK = symbol("@early peak")
_RATE = symbol("@rate")
_GAIN = symbol("@gain")
_LAST_GROWTH = symbol("@last growth")
_HALFWAY, _DIMENSION = symbol("@halfway"), symbol("@dimension")


class Verdict(IntEnum):
    """The kind of a motion. The codes are part of the store's format."""

    NO_VERDICT = 0  # there is no such start, or it could not be followed
    REGULAR = 1
    CHAOTIC = 2
    NOT_YET_CONVERGED = 3


class Evidence(NamedTuple):
    """What a verdict rests on: as expressions, or as their values for each trajectory."""

    growth: Any
    """The logarithm of the first vector's stretch."""
    across: Any
    along: Any
    """The second vector's parts across and along the first, over the first's length."""
    turns: Any
    """How often the first vector has swung one way or the other."""
    late_growth: Any
    """What the second half of the run has added to the greatest growth."""
    is_chaotic: Any
    rests: Any
    runs_away: Any


class Witness:
    """Collects the evidence as the vectors are followed.

    `initial` has the value of each of its sums as the measurement begins. `carried` has those that
    change when the vectors are made orthonormal, and `tallies` those that change with each step.
    """

    def __init__(
        self,
        system: System,
        integration: Integration,
        scales: Scales,
        growth: Expr,
        rhs: Mapping[str, Expr],
        basis: Sequence[Sequence[Expr]],
        factors: Sequence[Sequence[Expr]],
    ) -> None:
        """`growth` is the first vector's. `rhs` is that of the system with its vectors."""
        rate = rhs[tangent_name(system.states[0], 0)]
        is_early = integration.transient + integration.t_max / 2 >= TIME
        self.initial = {_ACROSS: ONE} | dict.fromkeys((_ALONG, _TURNS, _PEAK, _EARLY_PEAK), ZERO)
        self.tallies = {
            _RATE: rate,
            _LAST_GROWTH: growth,
            _GAIN: growth - _LAST_GROWTH,
            _TURNS: where(_has_turned(system, growth, rate), _TURNS + 1, _TURNS),
            _PEAK: maximum(growth, _PEAK),
            _EARLY_PEAK: where(is_early, _PEAK, _EARLY_PEAK),
            _HALFWAY: where(is_early, growth, _HALFWAY),
            _DIMENSION: maximum(_dimension(system), _DIMENSION),
        }
        along, across = _ALONG, _ACROSS
        self.carried: dict[Expr, Expr] = {}
        if len(factors) > 1:
            along += across * factors[1][0] / factors[0][0]
            across = across * factors[1][1] / factors[0][0]
            self.carried = {_ALONG: along, _ACROSS: across}
        elif len(system.states) > 1:  # a second vector is left out only if it aligns at once
            along, across = ONE, ZERO

        is_aligned = across < ALIGNED * abs(along) if len(system.states) > 1 else TRUE
        is_chaotic = is_aligned & (growth > EXPONENTIAL) & (integration.transient < TIME)
        # To sit on an unstable point, or to run away, stretches too.
        rests, runs_away = _rests_or_runs_away(system, rhs, scales, growth)
        is_chaotic &= ~rests & ~runs_away & (_DIMENSION > 2)

        if len(factors) > 1 and min(scales.weights) < 1:  # SALI is in the units given
            pair = [
                [w * x for w, x in zip(scales.weights, unit, strict=True)] for unit in basis[:2]
            ]
            (length,), (parallel, normal) = gram_schmidt(pair)[1]
            along = along * length + across * parallel
            across = across * normal
        is_settled = ~is_early & (abs(growth - _HALFWAY) < _SETTLED * abs(_HALFWAY))
        turns = where(is_settled, maximum(_TURNS, _ENOUGH_TURNS), _TURNS)
        late_growth = _PEAK - _EARLY_PEAK
        self.evidence = Evidence(
            growth, across, along, turns, late_growth, is_chaotic, rests, runs_away
        )


def _has_turned(system: System, growth: Expr, rate: Expr) -> Expr:
    if system.is_discrete:  # each iteration is a swing
        return TRUE
    has_swung = rate * _RATE < 0
    if not system.strikes:
        return has_swung
    # A reset can undo the growth of a vector that never swings.
    return has_swung | ((growth - _LAST_GROWTH) * _GAIN < 0)


def _dimension(system: System) -> Expr:
    """How many states are moving, with the time. A flow in a plane has no room for chaos."""
    if system.is_discrete:
        return ZERO + 3
    rates = list(system.rhs.values())
    drives = derivative_along(rates, {TIME: 1})
    is_driven = TRUE if switch_in_time(rates) else any_of(abs(drive) > 0 for drive in drives)
    moving = total(abs(rate) > 0 for rate in rates)
    return moving + is_driven + (2 if system.strikes else 0)


def _rests_or_runs_away(
    system: System, rhs: Mapping[str, Expr], scales: Scales, growth: Expr
) -> tuple[Expr, Expr]:
    """Whether it hardly moves, and whether the state's own growth accounts for a vector's."""
    sizes = dict(zip(system.states, map(float, scales.sizes), strict=True))
    extent = norm([symbol(s) / size for s, size in sizes.items() if s not in system.angles])
    moves = {s: rhs[s] - symbol(s) if system.is_discrete else rhs[s] for s in system.states}
    speed = norm([moves[s] / size for s, size in sizes.items()])
    rests = speed * TIME <= _AT_REST * maximum(growth, 1)
    return rests, ~(log(1 + extent) < maximum(growth, EXPONENTIAL) / 2)


def judge(seen: Evidence) -> tuple[Floats, NDArray[np.uint8]]:
    """SALI and a `Verdict`, for each trajectory.

    Chaos needs both signs: the vectors have aligned, and they have grown a millionfold and go on
    growing. Regular motion stretches at most in proportion to time, which takes many oscillations
    to be sure of.
    """
    sali = 2 * np.sin(np.arctan2(seen.across, np.abs(seen.along)) / 2)
    linear = (seen.growth < np.log(100 * seen.turns + 1)) & (seen.late_growth < _LATE)
    verdicts = {
        Verdict.NO_VERDICT: np.isnan(seen.growth),
        Verdict.CHAOTIC: (seen.is_chaotic > 0) & (seen.late_growth > _SUSTAINED),
        Verdict.REGULAR: (linear & (seen.turns >= _ENOUGH_TURNS)) | (seen.growth < -EXPONENTIAL),
    }
    verdict = np.select(list(verdicts.values()), list(verdicts), Verdict.NOT_YET_CONVERGED)
    return sali, verdict.astype(np.uint8)
