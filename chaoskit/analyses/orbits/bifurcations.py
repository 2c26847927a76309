"""Finds the bifurcations along a branch of orbits, wherever the multipliers are known.

Each kind has a test function of the multipliers, which changes sign there. A sign counts only if
a tighter run confirms it, so no bifurcation is made of rounding.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.analyses.orbits import continuation, floquet
from chaoskit.analyses.orbits.checked import Checked
from chaoskit.analyses.orbits.curve import OrbitCurve
from chaoskit.analyses.orbits.floquet import Multipliers
from chaoskit.analyses.orbits.monodromy import Monodromy
from chaoskit.analyses.orbits.segments import PeriodicOrbits
from chaoskit.analyses.orbits.shooting import Shooting
from chaoskit.engine.solver import Floats
from chaoskit.model.switches import located

FOLD, BRANCH_POINT, DOUBLING = "fold", "branch point", "period doubling"
TORUS, HOPF, HOMOCLINIC, BORDER = "Neimark-Sacker", "Hopf", "homoclinic", "border collision"

Test = Callable[[Multipliers], float]

_SURE = 5  # times its error: a test that is so large has a known sign
_LEAST_ERROR = 1e-12
_REAL = 1e-4  # an imaginary part that may be rounding
_ON_THE_CIRCLE = 1e-3
_MOST_MOVE = 0.5  # of a multiplier near the unit circle, from one orbit to the next
_ROUNDS, _ROUNDS_FOR_MOVES = 30, 4
_SHORTEST_STEP = 1e-8


@dataclass(frozen=True)
class Bifurcation:
    kind: str
    value: float
    error: float
    """Of the value."""
    period: float
    point: Floats

    @classmethod
    def on(cls, orbit: PeriodicOrbits, kind: str, error: float) -> "Bifurcation":
        return cls(kind, float(orbit.value[0]), error, float(orbit.period[0]), orbit.nodes[0, 0])


def at_a_turn(shooting: Shooting, tighter: Shooting, orbits: list[PeriodicOrbits]) -> Bifurcation:
    """Where the value turns back among three orbits with no fold: there it meets another orbit."""
    turn, error = continuation.turning_point(OrbitCurve(shooting), *orbits)
    again, _ = continuation.turning_point(OrbitCurve(tighter), *orbits)
    error += 2 * abs(again.value[0] - turn.value[0]) + _LEAST_ERROR * shooting.span
    kind = DOUBLING if shooting.repeats(turn, 2, 1e-3) else BRANCH_POINT
    return Bifurcation.on(turn, kind, error)


class Scan:
    """Of neighbouring orbits on a branch. It adds more wherever a bifurcation could hide."""

    def __init__(self, shooting: Shooting, tighter: Shooting, orbits: list[PeriodicOrbits]) -> None:
        self._shooting, self._tighter = shooting, tighter
        self._curve = OrbitCurve(shooting)
        self.checked = [Checked.of(shooting, tighter, orbit) for orbit in orbits]
        self._stuck = min(own.multipliers_at_one for own in self.checked)
        for count in range(_ROUNDS):
            wanted = dict(self._dips())
            if count < _ROUNDS_FOR_MOVES:
                wanted = dict.fromkeys(self._leaps(), 0.5) | wanted
            if not self._insert(wanted):
                break

    def bifurcations(self) -> list[Bifurcation]:
        """In the order of the orbits."""
        turns, found = self._turns(), list[tuple[float, Bifurcation]]()
        for first, last in self._sign_changes(self._at_one):
            place, bifurcation = self._located(first, last, self._at_one, BRANCH_POINT)
            passed = {turn for turn in turns if first <= turn <= last}
            turns -= passed
            if bifurcation.kind != BORDER and (passed or self._folds(first, last, bifurcation)):
                bifurcation = replace(bifurcation, kind=FOLD)
            found.append((place, bifurcation))
        for first, last in self._sign_changes(_at_minus_one):
            found.append(self._located(first, last, _at_minus_one, DOUBLING))
        found += self._pairs_leaving()
        known = self._known(self._at_one)
        for turn in turns:
            if known and known[0] < turn < known[-1]:
                orbits = [own.orbit for own in self.checked[turn - 1 : turn + 2]]
                found.append((turn, at_a_turn(self._shooting, self._tighter, orbits)))
        found.sort(key=lambda pair: pair[0])
        ordered = [bifurcation for _, bifurcation in found]
        return [
            own
            for before, own in zip([None, *ordered], ordered, strict=False)
            if not (before and before.kind == own.kind == BORDER and _coincide(before, own))
        ]

    def _at_one(self, values: Multipliers) -> float:
        """The test of a multiplier at 1, apart from any that a symmetry holds there."""
        free = values[np.argsort(np.abs(values - 1))[self._stuck :]]
        return float(floquet.at_one(free))

    def _measured(self, test: Test) -> tuple[Floats, Floats]:
        """The test at each orbit, and the size from which its sign is known."""
        values = np.array([test(own.nontrivial) for own in self.checked])
        again = np.array([test(own.tighter_multipliers) for own in self.checked])
        errors = np.abs(values - again) + _LEAST_ERROR
        errors[[own.error == math.inf for own in self.checked]] = math.inf
        return values, _SURE * errors

    def _known(self, test: Test) -> list[int]:
        values, margins = self._measured(test)
        return list(np.flatnonzero(np.abs(values) > margins).tolist())

    def _sign_changes(self, test: Test) -> list[tuple[int, int]]:
        is_positive = self._measured(test)[0] > 0
        neighbours = itertools.pairwise(self._known(test))
        return [(a, b) for a, b in neighbours if is_positive[a] != is_positive[b]]

    def _pairs_leaving(self) -> Iterator[tuple[float, Bifurcation]]:
        """Where two multipliers pass the circle together, which changes no test's sign."""
        counts = {i: own.unstable_directions for i, own in enumerate(self.checked)}
        known = [i for i, count in counts.items() if count is not None]
        for first, last in itertools.pairwise(known):
            before, after = counts[first] or 0, counts[last] or 0
            ends = self.checked[first].nontrivial, self.checked[last].nontrivial
            singles = sum(test(ends[0]) * test(ends[1]) < 0 for test in self._real_tests)
            if abs(after - before) - singles < 2 or (singles and last - first == 1):
                continue
            for rank in range(min(before, after), max(before, after) - 1, 2):
                yield self._pair_leaving(first, last, rank + 1)

    def _pair_leaving(self, first: int, last: int, rank: int) -> tuple[float, Bifurcation]:
        """Where the multiplier of this rank, from the largest, passes the circle."""
        inner = min(abs(self.checked[i].nontrivial[rank]) for i in (first, last))
        # Where energy is conserved, a pair leaves from the circle itself.
        level = 1 + floquet.MARGINAL if abs(inner - 1) < floquet.MARGINAL else 1

        def test(values: Multipliers) -> float:
            modulus = np.sort(floquet.moduli(values, 0))[::-1][rank]
            return float((modulus - level) / (modulus + level))

        return self._located(first, last, test, TORUS)

    def _located(self, first: int, last: int, test: Test, kind: str) -> tuple[float, Bifurcation]:
        """Where the test changes sign between these orbits, as a place on the branch too."""
        is_positive = [test(own.nontrivial) > 0 for own in self.checked[first : last + 1]]
        index = (
            first + is_positive.index(not is_positive[0]) - 1
            if len(set(is_positive)) > 1
            else first
        )
        a, b = self.checked[index : index + 2]
        orbit, other = _root(self._shooting, a.orbit, b.orbit, test)
        error = abs(other.value[0] - orbit.value[0]) + _LEAST_ERROR * self._shooting.span
        if test(a.tighter_multipliers) * test(b.tighter_multipliers) < 0:
            again = _root(self._tighter, a.tighter_orbit, b.tighter_orbit, test)[0]
            error += 2 * abs(again.value[0] - orbit.value[0])
        else:  # it lies within the error of one of the two
            values, margins = self._measured(test)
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
        share = self._curve.distance(a.orbit, orbit) / self._curve.distance(a.orbit, b.orbit)
        return index + share, Bifurcation.on(orbit, kind, error)

    def _is_smooth(self, orbit: PeriodicOrbits, other: PeriodicOrbits) -> bool:
        """Whether two very near orbits have the same Jacobians, as they do off any border."""
        segments = self._shooting.segments
        own = segments.step(orbit)[1]
        theirs = segments.step(self._shooting.resampled(other, orbit.count))[1]
        return bool(np.abs(own - theirs).max() < _ON_THE_CIRCLE * np.abs(own).max())

    def _folds(self, first: int, last: int, bifurcation: Bifurcation) -> bool:
        """Unless the value is seen to go on through it, as it does at a branch point."""
        before, after = (self.checked[i] for i in (first, last))
        steps = bifurcation.value - before.value, after.value - bifurcation.value
        margin = _SURE * (before.value_error + after.value_error)
        return steps[0] * steps[1] < 0 or abs(after.value - before.value) < margin

    def _turns(self) -> set[int]:
        """The orbits at which the value turns back by more than its error."""
        turns, extreme, sense = set(), 0, 0.0
        for index, own in enumerate(self.checked):
            furthest = self.checked[extreme]
            change = own.value - furthest.value
            if change * sense > 0:
                extreme = index
            elif abs(change) > _SURE * (own.value_error + furthest.value_error):
                if sense:
                    turns.add(extreme)
                extreme, sense = index, math.copysign(1, change)
        return turns

    def _leaps(self) -> Iterator[int]:
        """The steps in which a multiplier near the circle moves far, or several cross it."""
        for index, (a, b) in enumerate(itertools.pairwise(self.checked)):
            for own, other in ((a, b), (b, a)):
                is_near = np.abs(np.abs(own.nontrivial) - 1) < _MOST_MOVE / 2
                if (floquet.shifts(own.nontrivial, other.nontrivial)[is_near] > _MOST_MOVE).any():
                    yield index
            counts = a.unstable_directions, b.unstable_directions
            if counts[0] is not None and counts[1] is not None and abs(counts[0] - counts[1]) > 1:
                yield index

    def _dips(self) -> Iterator[tuple[int, float]]:
        """Steps, and shares of them, where a test may pass 0 and come back between two orbits."""
        turns = self._turns()
        for test in (*self._real_tests, _pair_near_the_circle):
            values, margins = self._measured(test)
            for index in range(len(values)):
                middle = min(max(index, 1), len(values) - 2)
                three = slice(middle - 1, middle + 2)
                heights = values[three] * np.sign(values[index])
                if len(values) < 3 or abs(values[index]) > heights.min() or middle in turns:
                    continue
                if not (heights > margins[three]).all() or np.ptp(heights) < margins[three].max():
                    continue
                a, b, c = (own.orbit for own in self.checked[three])
                places = np.array([-self._curve.distance(a, b), 0, self._curve.distance(b, c)])
                if (vertex := continuation.low_vertex(places, heights)) is None:
                    continue
                if vertex < 0:
                    yield middle - 1, 1 - vertex / places[0]
                else:
                    yield middle, vertex / places[2]

    def _insert(self, wanted: dict[int, float]) -> bool:
        """An orbit at a share of each of these steps. It says whether it could add any."""
        count = len(self.checked)
        for index, share in sorted(wanted.items(), reverse=True):
            a, b = (own.orbit for own in self.checked[index : index + 2])
            if self._curve.distance(a, b) < _SHORTEST_STEP:
                continue
            orbit = self._curve.part_way(a, b, min(max(share, 0.02), 0.98))
            if orbit is not None:
                self.checked.insert(index + 1, Checked.of(self._shooting, self._tighter, orbit))
        return len(self.checked) > count

    @property
    def _real_tests(self) -> tuple[Test, Test]:
        return self._at_one, _at_minus_one

    @property
    def _values(self) -> Floats:
        return np.array([own.value for own in self.checked])


def _root(
    shooting: Shooting, first: PeriodicOrbits, last: PeriodicOrbits, test: Test
) -> tuple[PeriodicOrbits, PeriodicOrbits]:
    def tested(orbit: PeriodicOrbits) -> float:
        return test(Monodromy.of(shooting.segments, orbit).multipliers)

    return continuation.root(OrbitCurve(shooting), first, last, tested)


def _at_minus_one(values: Multipliers) -> float:
    return float(floquet.at_minus_one(values))


def _pair_near_the_circle(values: Multipliers) -> float:
    return float(floquet.pair_near_the_circle(values))


def _coincide(a: Bifurcation, b: Bifurcation) -> bool:
    return abs(a.value - b.value) <= a.error + b.error
