"""All the equilibria at one value of the parameters, with each connected set of them as one."""

import math
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.analyses.equilibria.approach import MOST_TRACED
from chaoskit.analyses.equilibria.field import Flags
from chaoskit.analyses.equilibria.search import Roots, Search
from chaoskit.engine.solver import Floats, ProgressCallback
from chaoskit.starts.starts import Values, select

_FIRST_GUESSES, _FIRST_GUESSES_IF_LARGE = 1024, 128
_ROUNDS, _ROUNDS_IF_LARGE = 8, 6  # each has as many guesses as all before it
_TOO_MANY = 4096
_ENDLESS_ROOTS, _ENDLESS_DECADES = 12, 5
_NEAREST, _NARROWINGS, _MARGIN = 5, 3, 1.2
_POINTS_OF_SETS = 128
_LINKING_ROUNDS, _PAIRS_IN_A_ROUND = 12, 256
_TOUCHING, _NEAR = 1e-5, 10  # in units


@dataclass(frozen=True)
class Census:
    search: Search
    """Its region has been bounded if there was no end to the equilibria outside it."""
    roots: Roots
    guesses: int
    is_complete: bool
    """Whether the last half of the guesses found nothing new."""

    @classmethod
    def of(cls, search: Search, parameters: Values, progress: ProgressCallback) -> "Census":
        is_large = len(search.region.low) > MOST_TRACED
        guesses = _FIRST_GUESSES_IF_LARGE if is_large else _FIRST_GUESSES
        roots = search.roots(search.region.guesses(guesses), parameters)
        isolated = roots[roots.dimension == 0]
        on_sets = roots[roots.dimension > 0]
        for seed in range(1, _ROUNDS_IF_LARGE if is_large else _ROUNDS):
            progress(0)
            roots = search.roots(search.region.guesses(guesses, seed), parameters)
            guesses *= 2
            known = len(isolated)
            isolated = search.distinct(Roots.joined([isolated, roots[roots.dimension == 0]]))
            is_complete = len(isolated) == known
            if is_complete or len(isolated) > _TOO_MANY or len(on_sets):
                break

        bounded = search if is_complete else within_its_box(search, isolated, parameters)
        if bounded is not search:
            return cls.of(bounded, parameters, progress)
        with np.errstate(all="ignore"):
            sets = _one_of_each_set(search, on_sets, parameters)
        roots = Roots.joined([isolated, sets])
        places = np.round(roots.point / search.region.units, 9)
        return cls(search, roots[np.lexsort(places.T[::-1])], guesses, is_complete)


def within_its_box(search: Search, roots: Roots, parameters: Values) -> Search:
    """The search in a closed box round the nearest few roots, if there seems to be no end to them.

    That is so where the equations repeat along a state that is not listed as an angle. One case
    then has many roots, at distances of every order.
    """
    region = search.region
    case = np.bincount(roots.case, minlength=1).argmax()
    points = roots.point[roots.case == case]
    origin = region.middle * region.is_free
    sizes = np.abs((points - origin) / region.units)[:, region.is_free].max(axis=1, initial=0)
    decades = np.unique(np.floor(np.log10(sizes[sizes > 1e-9])))
    if len(points) < _ENDLESS_ROOTS or len(decades) < _ENDLESS_DECADES:
        return search

    for _ in range(_NARROWINGS):
        nearest = points[np.argsort(_distances(search, origin, points))[:_NEAREST]]
        reach = _MARGIN * np.abs(nearest - origin).max(axis=0)
        narrower = region.resized(np.where(reach > 1e-9 * region.units, reach, region.units))
        narrower = replace(narrower, is_bounded=region.is_bounded | region.is_free)
        closed = replace(search, region=narrower)
        found = closed.roots(narrower.guesses(_FIRST_GUESSES_IF_LARGE), select(parameters, [case]))
        if len(found) <= _NEAREST:
            break
        points = found.point
    return closed


def _one_of_each_set(search: Search, roots: Roots, parameters: Values) -> Roots:
    """Of each connected set, a point that is near the start."""
    if not len(roots):
        return roots
    remoteness = _distances(search, search.region.start, roots.point)
    nearest_first = np.argsort(remoteness)
    # Far out, the points are too sparse to be linked.
    is_near = remoteness[nearest_first] <= _NEAR * max(1, remoteness.min())
    roots = roots[nearest_first[is_near]]
    roots = roots[:: math.ceil(len(roots) / _POINTS_OF_SETS)]

    pairs = np.column_stack(np.triu_indices(len(roots), 1))
    pairs = pairs[np.argsort(_distances(search, *roots.point[pairs.T]))]
    labels = np.arange(len(roots))
    for _ in range(_LINKING_ROUNDS):
        pairs = pairs[labels[pairs[:, 0]] != labels[pairs[:, 1]]]
        # For each two groups, the nearest pair of their points that has not been tried.
        _, firsts = np.unique(np.sort(labels[pairs], axis=1), axis=0, return_index=True)
        tried = np.sort(firsts)[:_PAIRS_IN_A_ROUND]
        first, last = roots.point[pairs[tried].T]
        for pair in pairs[tried][_are_linked(search, first, last, parameters)]:
            kept, merged = sorted(labels[pair])
            labels[labels == merged] = kept
        pairs = np.delete(pairs, tried, axis=0)
    sets = np.unique(labels)
    dimensions = [np.median(roots.dimension[labels == label]) for label in sets]
    return replace(roots[sets], dimension=np.array(dimensions, dtype=np.intp))


def _are_linked(search: Search, first: Floats, last: Floats, parameters: Values) -> Flags:
    """Whether equilibria fill the way between each pair, so that halving closes the widest gap."""
    is_linked = np.zeros(len(first), dtype=bool)
    live = np.arange(len(first))
    while len(live):
        halfway = first + search.field.gap(first, last) / 2
        middle = search.settled(halfway, np.zeros_like(live), parameters)
        before = _distances(search, first, middle.point)
        after = _distances(search, middle.point, last)
        gaps = np.maximum(before, after)
        narrows = np.isfinite(middle.residual) & (gaps < 0.9 * _distances(search, first, last))
        is_linked[live] = gaps < _TOUCHING

        keeps_first = (before > after)[:, None]
        first = np.where(keeps_first, first, middle.point)
        last = np.where(keeps_first, middle.point, last)
        goes_on = narrows & ~is_linked[live]
        first, last, live = first[goes_on], last[goes_on], live[goes_on]
    return is_linked


def _distances(search: Search, first: Floats, last: Floats) -> Floats:
    return np.asarray(np.linalg.norm(search.field.gap(first, last) / search.region.units, axis=-1))
