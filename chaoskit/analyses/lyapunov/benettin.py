"""How the flow stretches small displacements: the machinery behind exponents, SALI and verdicts.

The exact tangent vectors are made orthonormal again whenever they have grown or sheared, and the
logarithms of their lengths add up (Benettin, Galgani, Giorgilli and Strelcyn, 1980). SALI (Skokos,
2001) is min |u ± v| for the first two, as unit vectors that were never made orthogonal. It is
recovered from the same factors, so it has no floor at 1e-16.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.lyapunov.deviation_vectors import oblique_vectors
from chaoskit.cells.integration import Integration
from chaoskit.cells.scales import Scales
from chaoskit.engine.solver import Floats
from chaoskit.errors import InputError
from chaoskit.model import TIME, Event, Schedule, StepEnd, System
from chaoskit.model.switches import switch_in_time
from chaoskit.model.transforms import tangent, tangent_name, without_winding
from chaoskit.trace.derivatives import derivative_along
from chaoskit.trace.expr import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Expr,
    any_of,
    log,
    maximum,
    symbol,
    total,
    where,
)
from chaoskit.trace.graph import walk
from chaoskit.trace.linalg import dot, gram_schmidt, norm
from chaoskit.trace.rounding import rounding_errors

_DISTORTION = 30  # before renormalising: little enough that the error control sees every direction
_DISTORTION_FOR_FIXED_STEPS = 1e4  # where only rounding sets a limit
_COLLAPSED = 1e-10  # what is left of a direction that a strike has wiped out, is rounding
_ROUNDINGS = 4
ALIGNED = 1e-8
_AT_REST = 1e-12  # of its size, in the time that a displacement takes to grow
EXPONENTIAL = math.log(1e6)
_ENOUGH_TURNS = 50
_SETTLED = 1e-6  # of the growth, in the second half of a run: as good as many turns
_MOST_OPERATIONS = 100_000
_SUSTAINED = math.log(100)  # in the second half of a run: a transient alone is no chaos
_LATE = math.log(4)  # in the second half of a run, growth in proportion to time is twofold


class Verdict(IntEnum):
    NO_VERDICT = 0  # there is no such start, or it could not be followed
    REGULAR = 1
    CHAOTIC = 2
    NOT_YET_CONVERGED = 3


class Evidence(NamedTuple):
    """What a verdict rests on: as expressions, or as their values for each trajectory."""

    growth: Any
    across: Any
    along: Any
    turns: Any
    late_growth: Any
    is_chaotic: Any
    rests: Any
    runs_away: Any


class TangentQR:
    """`system` with tangent vectors, the events that renormalise them, and what can be measured."""

    def __init__(
        self,
        system: System,
        vectors: Sequence[Sequence[float]],
        integration: Integration,
        scales: Scales | None = None,
        with_columns: bool = False,
    ) -> None:
        """With `scales` it keeps the evidence for a verdict, and lengths are in their weights.

        `with_columns` keeps what the vectors would be, had they never been made orthogonal.
        """
        judged, weights = scales is not None, scales.weights if scales else None
        transient, duration = integration.transient, integration.t_max
        most = _DISTORTION if integration.integrator.tol else _DISTORTION_FOR_FIXED_STEPS
        if system.is_discrete:  # one iteration can distort as much as many steps
            system, most = (
                without_winding(system),
                1e100 if len(vectors) == 1 and not judged else 300,
            )
        names = [[tangent_name(s, k) for s in system.states] for k in range(len(vectors))]
        displacements = [[symbol(name) for name in row] for row in names]
        check_size(system, len(vectors))
        extended = tangent(system, vectors, scales=weights)
        if system.is_discrete:
            epsilon = integration.integrator.precision.epsilon
            extended = _without_mere_rounding(extended, system, epsilon)
        self.can_collapse = bool(extended.strikes or extended.switches or system.is_discrete)
        lost = 1e-150 if system.is_discrete else _COLLAPSED if self.can_collapse else 0
        basis, parts = gram_schmidt(displacements, lost)
        self.vectors, self.factors = displacements, parts
        """As they are now, and the columns of R that make them from an orthonormal basis."""
        sums = [f"@growth{k}" for k in range(len(vectors))]
        self.growths = [
            symbol(name) + log(part[-1]) for name, part in zip(sums, parts, strict=True)
        ]
        """The logarithm of each direction's stretch so far."""
        fresh: dict[str, Expr] = dict.fromkeys(sums, ZERO)
        running = dict(zip(sums, self.growths, strict=True))
        tallies = {}
        self.columns, self.lengths = list[list[Expr]](), list[Expr]()
        """Those vectors at length 1, in the orthonormal basis, and their lengths' logarithms."""
        for k in range(len(vectors) if with_columns else 0):
            kept_column = [f"@column{k},{i}" for i in range(k + 1)]
            column = [
                total(parts[i][j] * symbol(kept_column[i]) for i in range(j, k + 1))
                for j in range(k + 1)
            ]
            length = norm(column)
            self.columns.append([where(length > 0, x / length, 0) for x in column])
            self.lengths.append(symbol(f"@length{k}") + log(length))
            fresh |= {**dict.fromkeys(kept_column, ZERO), kept_column[k]: ONE, f"@length{k}": ZERO}
            running |= dict(zip(kept_column, self.columns[k], strict=True))
            running[f"@length{k}"] = self.lengths[k]

        # With one vector there is nothing to align, and SALI stays √2.
        across, along = symbol("@across"), symbol("@along")
        turns, peak, early = symbol("@turns"), symbol("@peak"), symbol("@early peak")
        halfway, is_early = symbol("@halfway"), transient + duration / 2 >= TIME
        if judged:
            fresh |= {
                "@across": ONE,
                **dict.fromkeys(("@along", "@turns", "@peak", "@early peak"), ZERO),
            }
            rate = extended.rhs[names[0][0]]
            tallies["@rate"] = 0.0, rate
            gain = self.growths[0] - symbol("@last growth")
            tallies["@last growth"], tallies["@gain"] = (0.0, self.growths[0]), (0.0, gain)
            # A reset can undo the growth of a vector that never swings.
            is_undone = (gain * symbol("@gain") < 0) if system.strikes else FALSE
            is_undone |= TRUE if system.is_discrete else FALSE  # each iteration is a swing
            tallies["@turns"] = (
                0.0,
                where((rate * symbol("@rate") < 0) | is_undone, turns + 1, turns),
            )
            tallies["@peak"] = 0.0, maximum(self.growths[0], peak)
            tallies["@early peak"] = 0.0, where(is_early, peak, early)
            tallies["@halfway"] = 0.0, where(is_early, self.growths[0], halfway)
            tallies["@dimension"] = 0.0, maximum(_dimension(system), symbol("@dimension"))
        if judged and len(vectors) > 1:
            # The second vector's parts across and along the first, over the first's length.
            along = running["@along"] = along + across * parts[1][0] / parts[0][0]
            across = running["@across"] = across * parts[1][1] / parts[0][0]
        aligned = across < ALIGNED * abs(along) if len(system.states) > 1 else TRUE
        is_chaotic = aligned & (self.growths[0] > EXPONENTIAL) & (transient < TIME)
        rests = runs_away = FALSE
        if scales:  # to sit on an unstable point, or to run away, stretches too
            rests, runs_away = _rests_or_runs_away(system, scales, self.growths[0])
            is_chaotic &= ~rests & ~runs_away & (symbol("@dimension") > 2)
        if weights and len(vectors) > 1 and min(weights) < 1:  # SALI is in the units given
            given = [[w * x for w, x in zip(weights, unit, strict=True)] for unit in basis[:2]]
            (first,), (shared, own) = gram_schmidt(given)[1]
            along, across = along * first + across * shared, across * own
        is_settled = ~is_early & (abs(self.growths[0] - halfway) < _SETTLED * abs(halfway))
        turns = where(is_settled, maximum(turns, _ENOUGH_TURNS), turns)
        self.evidence = Evidence(
            self.growths[0], across, along, turns, peak - early, is_chaotic, rests, runs_away
        )

        kept = {name: (first.value, symbol(name)) for name, first in fresh.items()}
        upright = _named(names, basis)
        self.system = extended.with_tallies(kept | tallies)

        def is_alive(vector: list[Expr]) -> Expr:
            return dot(vector, vector) > 0 if self.can_collapse else TRUE

        # The first is compared as a square, since the whole step would wait for its root.
        leading = displacements[0]
        shrunk = [dot(leading, leading) < most**-2, *(part[-1] < 1 / most for part in parts[1:])]
        distorted = any_of(
            (dot(vector, vector) > most**2) | (is_short & is_alive(vector))
            for vector, is_short in zip(displacements, shrunk, strict=True)
        )
        self.events = [Event(StepEnd(), distorted, reset=upright | running)]
        if transient:
            if self.can_collapse:  # what happened in the transient must leave no trace
                upright = _named(names, _revived(displacements, lost))
            self.events.append(Event(Schedule(transient), reset=upright | fresh))


def _named(names: Sequence[Sequence[str]], vectors: Sequence[Sequence[Expr]]) -> dict[str, Expr]:
    pairs = (zip(row, vector, strict=True) for row, vector in zip(names, vectors, strict=True))
    return dict(itertools.chain.from_iterable(pairs))


def _revived(vectors: Sequence[Sequence[Expr]], lost: float) -> list[list[Expr]]:
    """An orthonormal basis from them, with a new direction for each that has collapsed."""
    basis, factors = gram_schmidt(vectors, lost)
    spares = oblique_vectors(len(vectors[0])).tolist()
    completed = [
        [where(factor[-1] > 0, x, spare) for x, spare in zip(unit, spares[k], strict=True)]
        for k, (unit, factor) in enumerate(zip(basis, factors, strict=True))
    ]
    return gram_schmidt(completed)[0]


def _without_mere_rounding(extended: System, system: System, epsilon: float) -> System:
    """With 0 for each displacement that is only rounding, as it is at a superstable point."""
    names = [name for name in extended.states if name not in system.states]
    images = [extended.rhs[name] for name in names]
    bounds = rounding_errors(images, dict.fromkeys(system.state_symbols, ZERO))
    flushed = {
        name: where(abs(image) < _ROUNDINGS * epsilon * bound, 0, image)
        for name, image, bound in zip(names, images, bounds, strict=True)
    }
    return replace(extended, rhs={**extended.rhs, **flushed})


def check_size(system: System, count: int) -> None:
    """From one vector and two, since to trace them all could take minutes."""
    if sum(1 for _ in walk(system.rhs.values())) * (1 + 5 * count) < _MOST_OPERATIONS / 2:
        return
    one, two = (
        sum(
            1 for _ in walk(tangent(system, np.ones((n, len(system.states))).tolist()).rhs.values())
        )
        for n in (1, 2)
    )
    if (work := one + (count - 1) * (two - one)) > _MOST_OPERATIONS:
        raise InputError(
            f"{count} tangent vectors of {system.name} take {work:,} operations, and "
            f"{_MOST_OPERATIONS:,} is the most that compiles in good time. Lower --count."
        )


def _dimension(system: System) -> Expr:
    """How many states are moving, with the time. A flow in a plane has no room for chaos."""
    if system.is_discrete:
        return ZERO + 3
    rates = list(system.rhs.values())
    drives = derivative_along(rates, {TIME: 1})
    is_driven = TRUE if switch_in_time(rates) else any_of(abs(drive) > 0 for drive in drives)
    moving = total(abs(rate) > 0 for rate in rates)
    return moving + is_driven + (2 if system.strikes else 0)


def _rests_or_runs_away(system: System, scales: Scales, growth: Expr) -> tuple[Expr, Expr]:
    """Whether it hardly moves, and whether the state's own growth accounts for a vector's."""
    sizes = dict(zip(system.states, map(float, scales.sizes), strict=True))
    extent = norm([symbol(s) / size for s, size in sizes.items() if s not in system.angles])
    moves = {s: x - symbol(s) if system.is_discrete else x for s, x in system.rhs.items()}
    speed = norm([moves[s] / size for s, size in sizes.items()])
    rests = speed * TIME <= _AT_REST * maximum(growth, 1)
    return rests, ~(log(1 + extent) < maximum(growth, EXPONENTIAL) / 2)


def judge(seen: Evidence) -> tuple[Floats, NDArray[np.uint8]]:
    """SALI and a Verdict.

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
