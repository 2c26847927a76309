"""Equilibria that lie close together and far from 0, as at 300 ± 1e-6, get a box of their own.

In a box round 0 they look like one singular root, or the way to some of them is too narrow.
"""

import math
from dataclasses import replace

import numpy as np

from chaoskit.analyses.equilibria.field import EPSILON
from chaoskit.analyses.equilibria.region import Region
from chaoskit.analyses.equilibria.search import Roots, Search, position_errors
from chaoskit.cells.scales import typical
from chaoskit.engine.solver import Floats
from chaoskit.starts.starts import Values, select

_CLOSE_UP, _CLOSEST = 1e8, 1e7  # half the side of a box round one root, in that root's errors
_LEAKED = 1e-12  # of the largest error: what an exact state gets from the inverse's own rounding
_HUDDLED = 1e-3  # of their distance from 0


def closed_in(search: Search, parameters: Values, cases: int, count: int) -> Search:
    """The search in a small box, if `count` guesses of each sort show a huddle."""
    region = search.region
    guesses = np.vstack([region.guesses(count), _at_every_distance(region, region.start, count)])
    roots = search.roots(guesses, parameters, cases)
    roots = roots[roots.dimension == 0]
    if not len(roots):
        return search
    is_regular = search.are_regular(roots)
    remoteness = np.abs(search.field.gap(region.start, roots.point) / region.units).max(axis=1)
    suspect = roots[np.lexsort((remoteness, is_regular))[0]]
    (centre,) = suspect.point
    errors = _least_errors(search, suspect, parameters)

    widest = np.where(errors > 0, _CLOSE_UP * errors, region.units)
    close_up = replace(search, region=region.resized(widest, centre))
    guesses = np.vstack([close_up.region.guesses(count), _at_every_distance(region, centre, count)])
    seen = close_up.roots(guesses, parameters, cases)
    seen = seen[close_up.are_regular(seen)]

    offsets = np.abs(seen.point - centre)
    offsets[offsets < 10 * (seen.error + errors)] = math.nan
    reach = np.maximum([2 * typical(column) for column in offsets.T], _CLOSEST * errors)
    is_huddled = region.is_free & (reach < _HUDDLED * np.abs(centre))
    if is_huddled.any():
        shrinkage = (reach / widest)[is_huddled].min()
    elif not is_regular.all() and _turns_out_regular(seen, suspect, search):
        shrinkage = 1.0
    else:
        return search
    reach = np.where(np.isnan(reach), np.where(errors > 0, shrinkage, 1) * widest, reach)
    return replace(search, region=region.resized(reach, centre).knowing(seen.point))


def _turns_out_regular(seen: Roots, suspect: Roots, search: Search) -> bool:
    """Whether a root that seemed singular to `search` is among those that were seen close up."""
    is_there = search.are_the_same(seen.point, suspect.point, suspect.error)
    return bool((is_there & (seen.case == suspect.case)).any())


def _least_errors(search: Search, root: Roots, parameters: Values) -> Floats:
    """Of each state. They show its unit, since each state's rounding is passed on to the others."""
    found = search.field.at(root.point, select(parameters, root.case))
    scales = search.region.scales_at(root.point)
    (errors,) = position_errors(found, scales)
    shares = errors / scales[0]
    errors[shares < _LEAKED * shares.max()] = 0
    errors = np.maximum(errors, EPSILON * np.abs(root.point[0]))
    # A state that is exact, such as a velocity, takes the change that would matter as much.
    slopes = np.abs(found.jacobian[0])
    as_much = (slopes @ errors)[:, None] / slopes
    return np.where(errors > 0, errors, [typical(column, 0.0) for column in as_much.T])


def _at_every_distance(region: Region, centre: Floats, count: int) -> Floats:
    """Guesses as [guess, state], from the last digits of `centre` to the size of the box."""
    rng = np.random.default_rng(0)
    shares = rng.normal(size=(count, len(centre))) * np.geomspace(1e-12, 1, count)[:, None]
    return np.asarray(centre + shares * region.units)
