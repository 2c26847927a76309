"""Every branch of equilibria over a range of a parameter.

Searches at many values give seeds, so a branch is found even if it joins no other. A seed that no
branch has passed begins a new one. Each branch point gives more seeds, from just beside it.
Values that have many equilibria, or gave a new branch late, are searched again from more guesses.
"""

import itertools
from dataclasses import dataclass, field

import numpy as np

from chaoskit.analyses.equilibria.approach import MOST_TRACED
from chaoskit.analyses.equilibria.bifurcations import Bifurcation, bifurcations_on, merged
from chaoskit.analyses.equilibria.census import within_its_box
from chaoskit.analyses.equilibria.curve import EquilibriumCurve, Parameter
from chaoskit.analyses.equilibria.field import Flags
from chaoskit.analyses.equilibria.search import Roots, Search
from chaoskit.cells.roots.continuation import follow
from chaoskit.engine.solver import Floats, ProgressCallback
from chaoskit.errors import RunError

MOST_BRANCHES = 100
LOST = "it cannot be followed further"

_VALUES, _GUESSES = 256, 48
_VALUES_IF_LARGE, _GUESSES_IF_LARGE = 16, 16
_CROWDED = 0.15  # equilibria for each guess, at which some are likely to be missed
_VALUES_AGAIN, _TIMES_THE_GUESSES, _MOST_ROUNDS = 8, 32, 5
_SEEDS_BESIDE = 32
_BESIDE = 1e-4  # of the range
_FAR = 1000  # units
_MOST_POINTS = 5000


@dataclass(frozen=True)
class Branch:
    points: Floats
    """[point, entry], in order along it."""
    endings: list[tuple[Floats, str]]
    """Where it stops short of the range's ends, and why."""


@dataclass
class Diagram:
    """The branches that have been followed so far, and their bifurcations."""

    curve: EquilibriumCurve
    reach: Floats
    """For each state, the distance from the box's middle at which a branch goes to infinity."""
    guesses: int
    is_complete: bool
    """Whether the last round of guesses found no new branch, and every branch was followed."""
    has_sets: bool
    """Whether lines or surfaces of equilibria were met, and left out."""
    branches: list[Branch] = field(default_factory=list)
    bifurcations: list[Bifurcation] = field(default_factory=list)

    @classmethod
    def of(cls, search: Search, parameter: Parameter, progress: ProgressCallback) -> "Diagram":
        is_large = len(search.region.low) > MOST_TRACED
        count = _VALUES_IF_LARGE if is_large else max(_VALUES, parameter.axis.size)
        guesses = _GUESSES_IF_LARGE if is_large else _GUESSES
        low, high = parameter.ends
        # Not the middle of each part, where a round number may be a bifurcation.
        places = low + (high - low) * (np.arange(count) + 0.382) / count
        # Over a wide range, a branch may exist only close to one end.
        places[[0, -1]] = low + (high - low) * np.array([_BESIDE, 1 - _BESIDE])
        halves = search.region.guesses(2 * count * guesses).reshape(2, count, guesses, -1)
        first, second = (search.roots(half, parameter.at(places), count) for half in halves)
        has_sets = bool(first.dimension.any())
        first, second = (roots[roots.dimension == 0] for roots in (first, second))
        both = search.distinct(Roots.joined([first, second]))
        if len(both) > 1.2 * len(first):
            bounded = within_its_box(search, both, parameter.at(places))
            if bounded is not search:
                return cls.of(bounded, parameter, progress)
        if has_sets and not len(both):
            raise RunError(
                f"The equilibria of {search.field.system.name} form lines or surfaces, so they "
                "have no branches. Remove a state: by what is conserved, or by taking differences "
                "of phases."
            )

        curve = EquilibriumCurve.of(search, parameter, both.point)
        diagram = cls(curve, _reach(curve, both), 2 * guesses * count, True, has_sets)
        diagram._grow(first, places, progress)
        fruitful = diagram._grow(second, places, progress)
        counts = np.bincount(both.case, minlength=count)
        crowded = np.argsort(-counts)[:_VALUES_AGAIN]
        crowded = crowded[counts[crowded] > guesses * _CROWDED]
        for seed in range(1, _MOST_ROUNDS):
            again = np.unique([*fruitful[-_VALUES_AGAIN:], *places[crowded]])
            if not len(again) or len(diagram.branches) == MOST_BRANCHES:
                break
            more = search.region.guesses(_TIMES_THE_GUESSES * guesses, seed)
            diagram.guesses += len(again) * len(more)
            seeds = search.roots(more, parameter.at(again), len(again))
            fruitful = diagram._grow(seeds, again, progress)
            if not fruitful:
                break
        diagram.is_complete &= not fruitful
        return diagram

    def _grow(self, seeds: Roots, places: Floats, progress: ProgressCallback) -> list[float]:
        """Adds the branches through these seeds, and those that they meet.

        Returns the place at which each new branch was found.
        """
        fruitful: list[float] = []
        waiting = [(seeds, places)]
        while waiting:
            seeds, places = waiting.pop()
            points = np.column_stack([seeds.point, places[seeds.case]])
            is_open = seeds.dimension == 0
            is_open &= ~self._passes(self.branches, points, seeds.error)
            while is_open.any():
                if len(self.branches) == MOST_BRANCHES:
                    self.is_complete = False
                    return fruitful
                candidates = np.flatnonzero(is_open)
                seed = candidates[len(candidates) // 2]
                branch = self._through(points[seed], progress)
                is_open[seed] = False
                is_open &= ~self._passes([branch], points, seeds.error)
                if not self._is_known(branch):
                    waiting += map(self._seeds_beside, self._add(branch))
                    fruitful.append(points[seed, -1])
        return fruitful

    def _is_known(self, branch: Branch) -> bool:
        """Whether it only retraces others, as from a seed in a corner that a step has cut."""
        points = branch.points
        steps = np.linalg.norm(self.curve.between(points[:-1], points[1:]), axis=1)
        arclengths = np.append(0, np.cumsum(steps))
        samples = points[np.searchsorted(arclengths, np.linspace(0.07, 0.9, 6) * arclengths[-1])]
        return bool(self._passes(self.branches, samples, 0 * samples[:, :-1]).all())

    def _add(self, branch: Branch) -> list[Bifurcation]:
        """Keeps a branch and its bifurcations. Returns those at which another may begin."""
        points, found = bifurcations_on(self.curve, branch.points)
        self.branches.append(Branch(points, branch.endings))
        known = set(self.bifurcations)
        self.bifurcations = merged(self.curve, self.bifurcations, found)
        return [own for own in self.bifurcations if own.may_branch and own not in known]

    def _seeds_beside(self, bifurcation: Bifurcation) -> tuple[Roots, Floats]:
        curve, point = self.curve, bifurcation.point
        places = np.clip(
            point[-1] + _BESIDE * curve.span * np.array([-1, 1]), *curve.parameter.ends
        )
        directions = np.random.default_rng(0).normal(size=(_SEEDS_BESIDE, len(point) - 1))
        offsets = np.geomspace(_BESIDE, 0.1, _SEEDS_BESIDE)[:, None] * directions
        guesses = point[:-1] + offsets * curve.units[:-1]
        seeds = curve.search.roots(guesses, curve.parameter.at(places), len(places))
        # A singular one may be on a ring of equilibria that is still too small to be seen as such.
        return seeds[curve.search.are_regular(seeds)], places

    def _passes(self, branches: list[Branch], points: Floats, errors: Floats) -> Flags:
        """Whether each point is on one of the branches, which are solved for at the same value."""
        if not branches:
            return np.zeros(len(points), dtype=bool)
        curve, search = self.curve, self.curve.search
        places, cases = np.unique(points[:, -1], return_inverse=True)
        before = np.vstack([branch.points[:-1] for branch in branches])
        after = np.vstack([branch.points[1:] for branch in branches])
        step, case = np.nonzero((before[:, -1:] - places) * (after[:, -1:] - places) <= 0)
        before, after = before[step], after[step]
        shares = np.nan_to_num((places[case] - before[:, -1]) / (after[:, -1] - before[:, -1]))
        guesses = curve.moved(before, shares[:, None] * curve.between(before, after))
        found = search.settled(guesses[:, :-1], case, curve.parameter.at(places))

        asked, own = np.nonzero(cases[:, None] == found.case)
        allowed = errors[asked] + (1e-10 + curve.grain) * curve.units[:-1]
        is_same = search.are_the_same(points[asked, :-1], found.point[own], allowed)
        return np.isin(np.arange(len(points)), asked[is_same])

    def _through(self, seed: Floats, progress: ProgressCallback) -> Branch:
        forward, ending = self._one_way(seed, 1, progress)
        if ending == "it closes":
            return Branch(np.array([seed, *forward]), [])
        backward, other_ending = self._one_way(seed, -1, progress)
        points = np.array([*backward[::-1], seed, *forward])
        endings = [(points[0], other_ending), (points[-1], ending)]
        return Branch(points, [(point, reason) for point, reason in endings if reason])

    def _one_way(
        self, seed: Floats, sense: int, progress: ProgressCallback
    ) -> tuple[list[Floats], str]:
        """The points after the seed, and why they stop, unless that is at an end of the range."""
        curve, region = self.curve, self.curve.search.region
        ends = curve.parameter.ends
        steps = follow(curve, seed, sense, ends, curve.span / curve.parameter.axis.size)
        points = [seed]
        for point in itertools.islice(steps, _MOST_POINTS):
            progress(0)
            if self._comes_back(seed, points[-1], point, sense):
                return [*points[1:], seed], "it closes"
            if not region.holds(region.wrapped(point[:-1])):
                return points[1:], "it leaves the box"
            points.append(point)
            if (np.abs(point[:-1] - region.middle) > self.reach).any():
                return points[1:], "it goes to infinity"
        return points[1:], "" if points[-1][-1] in ends else LOST

    def _comes_back(self, seed: Floats, before: Floats, after: Floats, sense: int) -> bool:
        """Whether this step passes through the seed, in the way that the branch set off."""
        if not sense * before[-1] < sense * seed[-1] <= sense * after[-1]:
            return False
        share = (seed[-1] - before[-1]) / (after[-1] - before[-1])
        guess = self.curve.moved(before, share * self.curve.between(before, after))
        found = self.curve.corrected(self.curve.with_value(guess, seed[-1]), None)
        return (
            found is not None and self.curve.distance(found, seed) < 1e-8 + 100 * self.curve.grain
        )


def _reach(curve: EquilibriumCurve, seeds: Roots) -> Floats:
    """Far beyond the box, and beyond every seed."""
    region = curve.search.region
    units = np.maximum(region.units, curve.units[:-1])
    furthest = np.abs(seeds.point - region.middle).max(axis=0, initial=0)
    reach = np.maximum(_FAR * units, 2 * furthest)
    return np.where(region.is_angle | region.is_bounded, np.inf, reach)
