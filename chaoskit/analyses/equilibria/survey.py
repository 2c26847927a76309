"""A first look at every scale, since the motion from a start may be no guide to the equilibria.

The start may be at rest, or far from them all, or its motion may blow up.
"""

import math
from dataclasses import replace

import numpy as np

from chaoskit.analyses.equilibria.approach import MOST_TRACED
from chaoskit.analyses.equilibria.huddle import closed_in
from chaoskit.analyses.equilibria.region import Region, some_of
from chaoskit.analyses.equilibria.search import Roots, Search
from chaoskit.engine.solver import Floats
from chaoskit.starts.starts import Values

_GUESSES = 512  # of each sort, in all the cases together
_DECADES = -24, 30  # that quantities in SI units span
_OTHER_SIZES = 1.0, 1e-12
_MANY = 16  # equilibria in a case, which show that the box is where they are
_OUT_OF_PROPORTION = 1e9


def surveyed(search: Search, parameters: Values, cases: int) -> Search:
    """The search in a region that can tell the equilibria apart, and knows where some of them are.

    A parameter is a number, or one for each case. The region changes only if another finds more.
    """
    region = search.region
    if len(region.low) > MOST_TRACED or not region.is_free.any():
        return search
    count = math.ceil(_GUESSES / cases)

    def regular(region: Region, guesses: Floats) -> Roots:
        guesses = np.vstack([region.guesses(count), guesses])
        own = replace(search, region=region)
        roots = own.roots(guesses, parameters, cases)
        return roots[own.are_regular(roots)]

    remote = _of_every_size(region, count)
    best = regular(region, remote)
    if np.bincount(best.case).max(initial=0) >= _MANY:
        return search
    for size in _OTHER_SIZES:
        other = search.region.resized(np.full(len(region.low), size))
        roots = regular(other, np.vstack([remote, some_of(best.point)]))
        if len(roots) <= len(best):
            continue
        # It may only have had better luck.
        best = regular(region, some_of(np.vstack([roots.point, best.point])))
        if len(roots) > len(best):
            region, best = other, roots
    region = _in_proportion(region, best).knowing(best.point)
    return closed_in(replace(search, region=region), parameters, cases, count)


def _of_every_size(region: Region, count: int) -> Floats:
    """Guesses as [guess, state], of which half are positive."""
    rng = np.random.default_rng(0)
    guesses = region.guesses(count)
    decades = np.linspace(*_DECADES, count)[:, None] + rng.normal(size=guesses.shape)
    signs = rng.choice([-1, 1], guesses.shape)
    signs[::2] = 1
    return np.where(region.is_free, signs * 10**decades, guesses)


def _in_proportion(region: Region, roots: Roots) -> Region:
    """With each side that is far wider or narrower than these roots need fitted to them."""
    sizes = np.abs(roots.point)
    is_nonzero = sizes > 1000 * roots.error
    largest = sizes.max(axis=0, where=is_nonzero, initial=0)
    smallest = sizes.min(axis=0, where=is_nonzero, initial=math.inf)
    is_too_wide = region.units / _OUT_OF_PROPORTION > largest
    is_too_narrow = region.units < smallest / _OUT_OF_PROPORTION
    is_unfit = (is_too_wide | is_too_narrow) & is_nonzero.any(axis=0)
    if not is_unfit.any():
        return region
    fitted = 2 * np.where(is_too_wide, largest, smallest)
    return region.resized(np.where(is_unfit, fitted, region.units))
