"""A cascade of period doublings: the branch that is born at each, and Feigenbaum's ratios."""

import itertools
from dataclasses import dataclass, field, replace

import numpy as np

from chaoskit.analyses.orbits.bifurcations import BRANCH_POINT, DOUBLING, Bifurcation
from chaoskit.analyses.orbits.curve import OrbitCurve
from chaoskit.analyses.orbits.family import Family
from chaoskit.analyses.orbits.monodromy import Monodromy
from chaoskit.analyses.orbits.segments import PeriodicOrbits
from chaoskit.analyses.orbits.shooting import MOST_UNKNOWNS
from chaoskit.numerals import known_digits

_MOST_SWITCHES = 2  # at branch points
_ON_THE_CIRCLE = 1e-3
_SAME = 1e-6


@dataclass(frozen=True, eq=False)
class _Fork:
    """A bifurcation at which another branch is born."""

    bifurcation: Bifurcation
    orbit: PeriodicOrbits
    parent: Family
    is_stable: bool
    """Whether the orbit is stable on one side of it."""
    doublings: tuple[Bifurcation, ...]
    """The unbroken run of doublings that ends with it. A branch point has none."""

    @property
    def urgency(self) -> tuple[bool, bool, int]:
        """The stable orbits lead on to chaos, and the longest are furthest on that road."""
        return self.is_stable, self.bifurcation.kind == DOUBLING, self.parent.laps


@dataclass
class Cascade:
    """The branches that are born from some others, and from each other."""

    families: list[Family] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _forks: list[_Fork] = field(default_factory=list)
    _passed: list[Bifurcation] = field(default_factory=list)
    """Those whose newborn branch has been followed, or tried."""

    @classmethod
    def of(cls, roots: list[Family], wanted: int) -> "Cascade":
        """Through so many doublings. A symmetric orbit must first pass a branch point."""
        cascade = cls()
        for family in roots:
            cascade._note_forks(family, ())
        while cascade._count(DOUBLING) < wanted and (fork := cascade._next_fork()):
            cascade._follow(fork)
        if (count := cascade._count(DOUBLING)) < wanted and not cascade.warnings:
            cascade.warnings.append(
                f"Only {count} of the {wanted} period doublings were found in this range."
            )
        return cascade

    @property
    def doublings(self) -> tuple[Bifurcation, ...]:
        """The longest run of doublings in which each lies on the branch of the one before."""
        if not self._forks:
            return ()
        return max(self._forks, key=lambda fork: (len(fork.doublings), fork.is_stable)).doublings

    def _count(self, kind: str) -> int:
        return sum(own.birth is not None and own.birth.kind == kind for own in self.families)

    def _next_fork(self) -> _Fork | None:
        may_switch = self._count(BRANCH_POINT) < _MOST_SWITCHES
        forks = [
            fork
            for fork in self._forks
            if (fork.bifurcation.kind == DOUBLING or (may_switch and fork.is_stable))
            and not any(_are_alike(fork, own) for own in self._passed)
        ]
        return max(forks, key=lambda fork: fork.urgency, default=None)

    def _note_forks(self, family: Family, earlier: tuple[Bifurcation, ...]) -> None:
        segments = family.follower.shooting.segments
        for own in family.within:
            if own.kind in (DOUBLING, BRANCH_POINT) and own.orbit is not None and not own.is_a_turn:
                multipliers = Monodromy.of(segments, own.orbit).multipliers
                is_stable = bool(np.abs(multipliers).max() < 1 + _ON_THE_CIRCLE)
                doublings = (*earlier, own) if own.kind == DOUBLING else ()
                self._forks.append(_Fork(own, own.orbit, family, is_stable, doublings))
        # A branch that merges with its parent again is also the one that is born there.
        self._passed += [own for own in family.bifurcations if own.is_a_turn]

    def _follow(self, fork: _Fork) -> None:
        birth = fork.bifurcation
        self._passed.append(birth)
        family = _born_at(fork)
        if family is None:
            name, value = fork.parent.follower.axis.name, known_digits(birth.value, birth.error, 8)
            self.warnings.append(
                f"The branch that is born at the {birth.kind} at {name}={value} cannot be followed."
            )
            return
        self.families.append(family)
        self._note_forks(family, fork.doublings)


def feigenbaum_ratios(doublings: tuple[Bifurcation, ...]) -> tuple[list[float], list[float]]:
    """Each gap between two doublings over the next gap, and the errors of those ratios."""
    gaps = [(b.value - a.value, a.error + b.error) for a, b in itertools.pairwise(doublings)]
    ratios, errors = [], []
    for (gap, error), (next_gap, next_error) in itertools.pairwise(gaps):
        ratio = gap / next_gap
        ratios.append(ratio)
        errors.append((error + abs(ratio) * next_error) / abs(next_gap))
    return ratios, errors


def undoubled(family: Family) -> Family:
    """The branch from which this one is born by period doublings, or else itself."""
    shooting = family.follower.shooting
    for own in family.bifurcations:
        if own.kind == DOUBLING and own.is_a_turn and own.orbit is not None:
            count = own.orbit.count // (2 if shooting.segments.system.is_discrete else 1)
            orbit, closed, _ = shooting.close(shooting.resampled(own.orbit, count, laps=2))
            if closed[0]:
                return undoubled(family.follower.through(orbit))
    return family


def _born_at(fork: _Fork) -> Family | None:
    follower, birth = fork.parent.follower, fork.bifurcation
    curve, laps = OrbitCurve(follower.shooting), 2 if birth.kind == DOUBLING else 1
    if laps * fork.orbit.nodes.size > 2 * MOST_UNKNOWNS:
        return None
    assert birth.heading is not None
    origin = replace(
        fork.orbit, nodes=np.tile(fork.orbit.nodes, (1, laps, 1)), period=laps * fork.orbit.period
    )
    heading = np.append(np.tile(birth.heading[:-2], laps) / np.sqrt(laps), birth.heading[-2:])
    sideways = curve.sideways(origin, heading)

    # The two sides of a doubling are one orbit. At a branch point, only one may be stable.
    sides = [sideways] if birth.kind == DOUBLING else [sideways, -sideways]
    born = [(follower.newborn(origin, side), side) for side in sides]
    found = [(orbit, side) for orbit, side in born if orbit is not None]
    if not found:
        return None

    def growth(orbit: PeriodicOrbits) -> float:
        return float(np.abs(Monodromy.of(follower.shooting.segments, orbit).multipliers).max())

    first, side = min(found, key=lambda pair: growth(pair[0]))
    return follower.away_from(birth, first, side, laps=laps * fork.parent.laps)


def _are_alike(fork: _Fork, other: Bifurcation) -> bool:
    """Whether that is the fork's bifurcation or its mirror image, on either of its branches."""
    own = fork.bifurcation
    margin = own.error + other.error + 1e-10 * fork.parent.follower.shooting.span
    laps = 2 if other.is_a_turn and other.kind == DOUBLING else 1
    is_in_tune = abs(laps * own.period / other.period - 1) < 100 * _SAME
    return own.kind == other.kind and abs(own.value - other.value) < 5 * margin and is_in_tune
