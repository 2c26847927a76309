"""Whole branches of orbits over a range: through an orbit, or from the place of their birth."""

from dataclasses import dataclass, replace

import numpy as np

from chaoskit.analyses.orbits.bifurcations import Bifurcation, BranchScan
from chaoskit.analyses.orbits.branch import CLOSES, Branch
from chaoskit.analyses.orbits.checked import PATH_SAMPLES, Checked
from chaoskit.analyses.orbits.curve import OrbitCurve
from chaoskit.analyses.orbits.endings import Ending
from chaoskit.analyses.orbits.monodromy import Monodromy
from chaoskit.analyses.orbits.segments import PeriodicOrbits, Segments
from chaoskit.analyses.orbits.shooting import Shooting
from chaoskit.cells.integration import Integration
from chaoskit.engine.solver import Floats
from chaoskit.starts.axes import Axis

_SAMPLES_IN_A_LAP = 64
_FIRST_STEPS = 3e-3 / 3 ** np.arange(9)
_NEWBORN = 0.05  # how far from 1 the multiplier of an orbit that has just been born may be
_NEARBY = 0.05  # an arclength
_UPRIGHT = 1e-4  # the value's share of a step along a branch
_SAME_VALUE = 1e-9  # of the span
_NEUTRAL = 1e-4  # how far from 1 a multiplier may be


def path_samples(laps: int) -> int:
    """How many states are kept of a flow's orbit."""
    return max(PATH_SAMPLES, _SAMPLES_IN_A_LAP * laps)


@dataclass(frozen=True, eq=False)
class Family:
    """One branch from end to end."""

    follower: "Follower"
    samples: list[Checked]
    """In order along it."""
    within: list[Bifurcation]
    """Those between its ends, in the same order."""
    endings: tuple[Ending | None, Ending | None]
    """Why it stops short at its first orbit and at its last, if it does."""
    birth: Bifurcation | None = None
    """Where it was followed from, unless that was an orbit of its own."""
    laps: int = 1
    """How often its orbits go round, after the period doublings that lead to it."""

    @property
    def bifurcations(self) -> list[Bifurcation]:
        """In order, with those that end it."""
        first, last = (ending and ending.bifurcation for ending in self.endings)
        return [own for own in (first, *self.within, last) if own]

    @property
    def middle(self) -> Checked:
        """The orbit nearest to the middle of its values."""
        values = np.array([own.value for own in self.samples])
        middle = (values.min() + values.max()) / 2
        return self.samples[int(np.abs(values - middle).argmin())]


@dataclass(frozen=True)
class Follower:
    """Follows the orbits of these equations over an axis."""

    shooting: Shooting
    tighter: Shooting
    axis: Axis

    @classmethod
    def of(cls, segments: Segments, integration: Integration, axis: Axis) -> "Follower":
        low, high = axis.numbers
        shooting = Shooting(replace(segments, varied=axis.name), high - low)
        return cls(shooting, shooting.tightened(integration), axis)

    @property
    def ends(self) -> tuple[float, float]:
        low, high = self.axis.numbers
        return low, high

    def through(self, orbit: PeriodicOrbits) -> Family:
        """The branch on both sides of an orbit."""
        forward = self._one_way(orbit, 1)
        orbits, first_ending = forward.orbits, None
        if forward.ending is not CLOSES:
            backward = self._one_way(orbit, -1)
            orbits = backward.orbits[::-1] + forward.orbits[1:]
            first_ending = backward.ending
        scan = BranchScan(self.shooting, self.tighter, orbits)
        endings = first_ending, forward.ending
        return Family(self, scan.samples, scan.bifurcations(), endings)

    def stays_at_one_value(self, orbit: PeriodicOrbits) -> bool:
        """Whether the orbits beside this one all have its value, as those round a centre do."""
        tangent = OrbitCurve(self.shooting).tangent(orbit)
        if abs(tangent[-1]) > _UPRIGHT:
            return False
        multipliers = Monodromy.of(self.shooting.segments, orbit).multipliers
        if not (np.abs(multipliers - 1) < _NEUTRAL).any():  # a canard's value hardly changes either
            return False
        other = self.beside(orbit, _NEARBY * tangent)
        if other is None:
            return False
        return bool(abs(other.value[0] - orbit.value[0]) < _SAME_VALUE * self.shooting.span)

    def newborn(self, origin: PeriodicOrbits, direction: Floats) -> PeriodicOrbits | None:
        """An orbit just off a bifurcation, in this direction of the nodes.

        One multiplier is 1 at birth. While it is near 1, no other bifurcation has been passed.
        """
        for length in _FIRST_STEPS:
            orbit = self.beside(origin, length * direction)
            if orbit is None or not self.ends[0] < orbit.value[0] < self.ends[1]:
                continue
            multipliers = Monodromy.of(self.shooting.segments, orbit).multipliers
            if np.abs(multipliers - 1).min() < _NEWBORN:
                return orbit
        return None

    def beside(self, origin: PeriodicOrbits, change: Floats) -> PeriodicOrbits | None:
        """The orbit that lies as far from `origin` as this change leads, at whatever value."""
        curve = OrbitCurve(self.shooting)
        guess = curve.moved(origin, change)
        orbits, closed, _ = self.shooting.close(guess, across=change * curve.weights(guess))
        return orbits if closed[0] else None

    def away_from(
        self,
        birth: Bifurcation,
        first: PeriodicOrbits,
        direction: Floats,
        ending: Ending | None = None,
        laps: int = 1,
    ) -> Family:
        """The branch that leaves a bifurcation in this direction, from its `newborn` orbit."""
        branch = self._one_way(first, 1, direction)
        scan = BranchScan(self.shooting, self.tighter, branch.orbits, path_samples(laps))
        endings = ending, branch.ending
        return Family(self, scan.samples, scan.bifurcations(), endings, birth, laps)

    def _one_way(self, start: PeriodicOrbits, sense: int, heading: Floats | None = None) -> Branch:
        stride = self.shooting.span / self.axis.size
        return Branch(self.shooting, self.tighter, self.ends, stride).follow(start, sense, heading)
