"""How the flow stretches small displacements: the machinery behind exponents, SALI and verdicts.

The exact tangent vectors are made orthonormal again whenever they have grown or sheared, and the
logarithms of their lengths add up (Benettin, Galgani, Giorgilli and Strelcyn, 1980). SALI (Skokos,
2001) is min |u ± v| for the first two, as unit vectors that were never made orthogonal. It is
recovered from the same factors, so it has no floor at 1e-16.
"""

import math
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from chaoskit.analyses.base import status_of
from chaoskit.engine.solver import Floats, Solution
from chaoskit.events import Event, Schedule, StepEnd
from chaoskit.kernels.batch import BatchFunction
from chaoskit.results.status import Status
from chaoskit.system import TIME, System
from chaoskit.trace.expr import ONE, ZERO, Expr, any_of, log, maximum, symbol, where
from chaoskit.trace.linalg import gram_schmidt, norm
from chaoskit.transforms import tangent, tangent_name

_DISTORTION = 30  # before renormalising: little enough that the error control sees every direction
_ALIGNED = 1e-8
_EXPONENTIAL = math.log(1e6)
_ENOUGH_TURNS = 50
_LATE = math.log(4)  # in the second half of a run, growth in proportion to time is twofold


class Verdict(IntEnum):
    NO_VERDICT = 0  # there is no such start, or it could not be followed
    REGULAR = 1
    CHAOTIC = 2
    NOT_YET_CONVERGED = 3


class Stretching:
    """`system` with tangent vectors, the events that renormalise them, and what can be measured."""

    def __init__(
        self, system: System, vectors: Sequence[Sequence[float]], transient: float, duration: float
    ) -> None:
        names = [[tangent_name(s, k) for s in system.states] for k in range(len(vectors))]
        displacements = [[symbol(name) for name in row] for row in names]
        basis, parts = gram_schmidt(displacements)
        sums = [f"@growth{k}" for k in range(len(vectors))]
        self.growths = [
            symbol(name) + log(part[-1]) for name, part in zip(sums, parts, strict=True)
        ]
        """The logarithm of each direction's stretch so far."""
        fresh: dict[str, Expr] = dict.fromkeys(sums, ZERO)
        running = dict(zip(sums, self.growths, strict=True))
        extended = tangent(system, vectors)
        tallies = {}

        if len(vectors) > 1:
            # The second vector's parts across and along the first, over the first's length.
            across, along = symbol("@across"), symbol("@along")
            fresh |= {
                "@across": ONE,
                "@along": ZERO,
                "@turns": ZERO,
                "@peak": ZERO,
                "@early peak": ZERO,
            }
            running["@across"] = across * parts[1][1] / parts[0][0]
            running["@along"] = along + across * parts[1][0] / parts[0][0]
            rate, turns = extended.slopes[names[0][0]], symbol("@turns")
            tallies["@rate"] = 0.0, rate
            tallies["@turns"] = 0.0, where(rate * symbol("@rate") < 0, turns + 1, turns)
            peak, early = symbol("@peak"), symbol("@early peak")
            tallies["@peak"] = 0.0, maximum(self.growths[0], peak)
            tallies["@early peak"] = 0.0, where(transient + duration / 2 >= TIME, peak, early)
            self.evidence = (
                self.growths[0],
                running["@across"],
                running["@along"],
                turns,
                peak - early,
            )
            """What `judge` takes."""
            aligned = running["@across"] < _ALIGNED * abs(running["@along"])
            self.is_chaotic = aligned & (self.growths[0] > _EXPONENTIAL) & (transient < TIME)

        kept = {name: (first.value, symbol(name)) for name, first in fresh.items()}
        self.system = extended.with_tallies(kept | tallies)
        upright = {
            name: unit
            for row, units in zip(names, basis, strict=True)
            for name, unit in zip(row, units, strict=True)
        }
        distorted = any_of(
            (norm(vector) > _DISTORTION) | (part[-1] < 1 / _DISTORTION)
            for vector, part in zip(displacements, parts, strict=True)
        )
        self.events = [Event(StepEnd(), distorted, reset=upright | running)]
        if transient:
            self.events.append(Event(Schedule(transient), reset=upright | fresh))

    def measure(self, quantities: Sequence[Expr], solution: Solution) -> Floats:
        """At each trajectory's end, or NaN where it failed."""
        ends = {name: solution[name] for name in solution.names}
        return np.where(
            status_of(solution) <= Status.HORIZON, BatchFunction(quantities)(ends), math.nan
        )


def judge(
    growth: Floats, across: Floats, along: Floats, turns: Floats, late_growth: Floats
) -> tuple[Floats, NDArray[np.uint8]]:
    """SALI and a Verdict.

    Chaos needs both signs: the vectors have aligned, and they have grown a millionfold. Regular
    motion stretches at most in proportion to time, which takes many oscillations to be sure of.
    """
    sali = 2 * np.sin(np.arctan2(across, np.abs(along)) / 2)
    chaotic = (sali < _ALIGNED) & (growth > _EXPONENTIAL)
    linear = (turns >= _ENOUGH_TURNS) & (growth < np.log(100 * turns + 1)) & (late_growth < _LATE)
    regular = linear | (growth < -_EXPONENTIAL)
    verdicts = {
        Verdict.NO_VERDICT: np.isnan(growth),
        Verdict.CHAOTIC: chaotic,
        Verdict.REGULAR: regular,
    }
    return sali, np.select(
        list(verdicts.values()), list(verdicts), Verdict.NOT_YET_CONVERGED
    ).astype(np.uint8)


def kaplan_yorke(exponents: Floats, dimension: int) -> float:
    """From the largest exponents, in order. NaN if they are too few to tell."""
    sums = np.concatenate([[0], np.cumsum(exponents)])
    if np.isnan(sums[-1]) or sums[-1] >= 0:
        return dimension if len(exponents) == dimension and sums[-1] >= 0 else math.nan
    j = int(np.argmax(sums < 0)) - 1
    return float(j + sums[j] / -exponents[j])
