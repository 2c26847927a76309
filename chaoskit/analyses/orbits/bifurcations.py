"""Finds the bifurcations along a branch of orbits, wherever the multipliers are known."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.analyses.orbits import floquet
from chaoskit.analyses.orbits.checked import PATH_SAMPLES, Checked
from chaoskit.analyses.orbits.curve import OrbitCurve
from chaoskit.analyses.orbits.floquet import Multipliers
from chaoskit.analyses.orbits.monodromy import Monodromy
from chaoskit.analyses.orbits.scan import LEAST_ERROR, SURE, Scan, Test
from chaoskit.analyses.orbits.segments import PeriodicOrbits
from chaoskit.analyses.orbits.shooting import Shooting
from chaoskit.cells.roots import continuation
from chaoskit.engine.solver import Floats
from chaoskit.model.switches import located

FOLD, BRANCH_POINT, DOUBLING = "fold", "branch point", "period doubling"
TORUS, HOPF, HOMOCLINIC, BORDER = "Neimark-Sacker", "Hopf", "homoclinic", "border collision"

_REAL = 1e-4  # an imaginary part that may be rounding
_ON_THE_CIRCLE = 1e-3


@dataclass(frozen=True)
class Bifurcation:
    kind: str
    value: float
    error: float
    """Of the value."""
    period: float
    point: Floats
    orbit: PeriodicOrbits | None = None
    """The orbit there, unless it has become an equilibrium or a loop."""
    heading: Floats | None = None
    """The change along the branch, if a multiplier passes the unit circle there."""

    @property
    def is_a_turn(self) -> bool:
        """Whether the branch turns back there, as it meets the one from which it is born."""
        return self.orbit is not None and self.heading is None

    @classmethod
    def on(cls, orbit: PeriodicOrbits, kind: str, error: float) -> "Bifurcation":
        value, period = float(orbit.value[0]), float(orbit.period[0])
        return cls(kind, value, error, period, orbit.nodes[0, 0], orbit)


def at_a_turn(shooting: Shooting, tighter: Shooting, orbits: list[PeriodicOrbits]) -> Bifurcation:
    """Where the value turns back among three orbits with no fold: there it meets another orbit."""
    turn, error = continuation.turning_point(OrbitCurve(shooting), *orbits)
    again, _ = continuation.turning_point(OrbitCurve(tighter), *orbits)
    error += 2 * abs(again.value[0] - turn.value[0]) + LEAST_ERROR * shooting.span
    kind = DOUBLING if shooting.repeats(turn, 2, 1e-3) else BRANCH_POINT
    return Bifurcation.on(turn, kind, error)


class BranchScan(Scan[PeriodicOrbits, Checked]):
    """Names and locates the bifurcations among these neighbouring orbits."""

    def __init__(
        self,
        shooting: Shooting,
        tighter: Shooting,
        orbits: list[PeriodicOrbits],
        path_samples: int = PATH_SAMPLES,
    ) -> None:
        self._shooting, self._tighter = shooting, tighter
        self._path_samples = path_samples
        super().__init__(OrbitCurve(shooting), list(map(self._sampled, orbits)))

    def bifurcations(self) -> list[Bifurcation]:
        """In the order of the orbits."""
        turns, found = self._turns(), list[tuple[float, Bifurcation]]()
        for first, last in self._sign_changes(self.at_one):
            place, bifurcation = self._located(first, last, self.at_one, BRANCH_POINT)
            passed = {turn for turn in turns if self._is_at(turn, first, last)}
            turns -= passed
            if bifurcation.kind != BORDER and (passed or self._folds(first, last, bifurcation)):
                bifurcation = replace(bifurcation, kind=FOLD)
            found.append((place, bifurcation))
        for first, last in self._sign_changes(floquet.at_minus_one):
            found.append(self._located(first, last, floquet.at_minus_one, DOUBLING))
        found += self._pairs_leaving()
        known = self._known(self.at_one)
        for turn in turns:
            if known and known[0] < turn < known[-1]:
                orbits = [own.orbit for own in self.samples[turn - 1 : turn + 2]]
                found.append((turn, at_a_turn(self._shooting, self._tighter, orbits)))
        found.sort(key=lambda pair: pair[0])
        ordered = [bifurcation for _, bifurcation in found]
        return [
            own
            for before, own in zip([None, *ordered], ordered, strict=False)
            if not (before and before.kind == own.kind == BORDER and _coincide(before, own))
        ]

    def _sampled(self, orbit: PeriodicOrbits) -> Checked:
        return Checked.of(self._shooting, self._tighter, orbit, self._path_samples)

    def _known(self, test: Test) -> list[int]:
        values, margins = self.measured(test)
        return list(np.flatnonzero(np.abs(values) > margins).tolist())

    def _sign_changes(self, test: Test) -> list[tuple[int, int]]:
        is_positive = self.measured(test)[0] > 0
        neighbours = itertools.pairwise(self._known(test))
        return [(a, b) for a, b in neighbours if is_positive[a] != is_positive[b]]

    def _pairs_leaving(self) -> Iterator[tuple[float, Bifurcation]]:
        """Where two multipliers pass the circle together, which changes no test's sign."""
        counts = self.unstable_directions()
        for first, last in itertools.pairwise(np.flatnonzero(np.isfinite(counts)).tolist()):
            before, after = int(counts[first]), int(counts[last])
            ends = self.samples[first].nontrivial, self.samples[last].nontrivial
            singles = sum(test(ends[0]) * test(ends[1]) < 0 for test in self._real_tests)
            if abs(after - before) - singles < 2 or (singles and last - first == 1):
                continue
            for rank in range(min(before, after), max(before, after) - 1, 2):
                yield self._pair_leaving(first, last, rank + 1)

    def _pair_leaving(self, first: int, last: int, rank: int) -> tuple[float, Bifurcation]:
        """Where the multiplier of this rank, from the largest, passes the circle."""
        inner = min(abs(self.samples[i].nontrivial[rank]) for i in (first, last))
        # Where energy is conserved, a pair leaves from the circle itself.
        level = 1 + floquet.MARGINAL if abs(inner - 1) < floquet.MARGINAL else 1

        def test(values: Multipliers) -> Floats:
            modulus = np.sort(floquet.moduli(values, 0), axis=-1)[..., -1 - rank]
            return np.asarray((modulus - level) / (modulus + level))

        return self._located(first, last, test, TORUS)

    def _located(self, first: int, last: int, test: Test, kind: str) -> tuple[float, Bifurcation]:
        """Where the test changes sign between these orbits, as a place on the branch too."""
        is_positive = (self.measured(test)[0][first : last + 1] > 0).tolist()
        index = (
            first + is_positive.index(not is_positive[0]) - 1
            if len(set(is_positive)) > 1
            else first
        )
        a, b = self.samples[index : index + 2]
        orbit, other = _root(self._shooting, a.orbit, b.orbit, test)
        error = abs(other.value[0] - orbit.value[0]) + LEAST_ERROR * self._shooting.span
        if test(a.tighter_multipliers) * test(b.tighter_multipliers) < 0:
            again = _root(self._tighter, a.tighter_orbit, b.tighter_orbit, test)[0]
            error += 2 * abs(again.value[0] - orbit.value[0])
        else:  # it lies within the error of one of the two
            values, margins = self.measured(test)
            slope = abs(values[last] - values[first]) / np.ptp(self._values[first : last + 1])
            error += float(margins[index : index + 2].max() / slope)

        multipliers = Monodromy.of(self._shooting.segments, orbit).multipliers
        system = self._shooting.segments.system
        can_jump = bool(system.events or located(system).switches or system.is_discrete)
        if (
            can_jump
            and abs(test(multipliers)) > _ON_THE_CIRCLE
            and not self._is_smooth(orbit, other)
        ):
            kind = BORDER
        elif kind == TORUS:  # in a symmetric system, the pair may be real
            critical = multipliers[np.abs(np.abs(multipliers) - 1) < _ON_THE_CIRCLE]
            if len(critical) and np.abs(critical.imag).max() < _REAL:
                kind = DOUBLING if critical.real.min() < 0 else BRANCH_POINT
        share = self.curve.distance(a.orbit, orbit) / self.curve.distance(a.orbit, b.orbit)
        heading = self.curve.between(orbit, b.orbit) - self.curve.between(orbit, a.orbit)
        return index + share, replace(Bifurcation.on(orbit, kind, error), heading=heading)

    def _is_smooth(self, orbit: PeriodicOrbits, other: PeriodicOrbits) -> bool:
        """Whether two very near orbits have the same Jacobians, as they do off any border."""
        segments = self._shooting.segments
        own = segments.step(orbit)[1]
        theirs = segments.step(self._shooting.resampled(other, orbit.count))[1]
        return bool(np.abs(own - theirs).max() < _ON_THE_CIRCLE * np.abs(own).max())

    def _folds(self, first: int, last: int, bifurcation: Bifurcation) -> bool:
        """Unless the value is seen to go on through it, as it does at a branch point."""
        before, after = (self.samples[i] for i in (first, last))
        steps = bifurcation.value - before.value, after.value - bifurcation.value
        margin = SURE * (before.value_error + after.value_error)
        return steps[0] * steps[1] < 0 or abs(after.value - before.value) < margin

    def _is_at(self, turn: int, first: int, last: int) -> bool:
        """Whether a turn is between these orbits, or level with them, as all along a canard."""
        way = self.samples[min(turn, last) : max(turn, first) + 1]
        margin = 2 * SURE * max(own.value_error for own in way)
        return bool(np.ptp([own.value for own in way]) <= margin)

    def _turns(self) -> set[int]:
        """The orbits at which the value turns back by more than its error."""
        turns, extreme, sense = set(), 0, 0.0
        for index, own in enumerate(self.samples):
            furthest = self.samples[extreme]
            change = own.value - furthest.value
            if change * sense > 0:
                extreme = index
            elif abs(change) > SURE * (own.value_error + furthest.value_error):
                if sense:
                    turns.add(extreme)
                extreme, sense = index, math.copysign(1, change)
        return turns

    @property
    def _real_tests(self) -> tuple[Test, Test]:
        return self.at_one, floquet.at_minus_one

    @property
    def _values(self) -> Floats:
        return np.array([own.value for own in self.samples])


def _root(
    shooting: Shooting, first: PeriodicOrbits, last: PeriodicOrbits, test: Test
) -> tuple[PeriodicOrbits, PeriodicOrbits]:
    def tested(orbit: PeriodicOrbits) -> float:
        return float(test(Monodromy.of(shooting.segments, orbit).multipliers))

    return continuation.root(OrbitCurve(shooting), first, last, tested)


def _coincide(a: Bifurcation, b: Bifurcation) -> bool:
    return abs(a.value - b.value) <= a.error + b.error
