"""Locates where a gait gains or loses its stability along a sweep, however coarse the grid."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from chaoskit.analyses.orbits import floquet
from chaoskit.analyses.orbits.bifurcations import BRANCH_POINT, DOUBLING
from chaoskit.analyses.orbits.continuation import low_vertex, root
from chaoskit.analyses.walkers.continuation import Family, GaitAt, GaitCurve
from chaoskit.analyses.walkers.gaits import Gaits
from chaoskit.analyses.walkers.verification import Verdicts
from chaoskit.engine.solver import Floats

_SAMPLES = 48  # each way from the first gait, beside those of the grid
_ROUNDS, _PARTS = 12, 4  # a step that may hide a change is cut into parts, so many times over
_NEAR_ONE = 1e-4  # a multiplier that may belong to a family of orbits
_OFF_THE_CIRCLE = 1 + 1e-6  # the growth at which a neutral family has turned unstable
_LEAST_ERROR = 1e-11  # of the value


@dataclass(frozen=True)
class StabilityChange:
    value: float
    error: float
    kind: str
    stable_below: bool


def stability_changes(
    family: Family, ends: Floats, grid: Floats, on_grid: Gaits, verdicts: Verdicts
) -> list[StabilityChange]:
    """All the changes between `ends`, in order. `verdicts` are of the gaits `on_grid`."""
    spread = np.union1d(ends, family.spread(_SAMPLES))
    values, gaits = _sampled(family, grid, on_grid, np.setdiff1d(spread, grid))
    checked = np.flatnonzero(np.isfinite(verdicts.margin))
    checked = checked[np.argsort(grid[checked])]
    margins = 2 * np.interp(values, grid[checked], verdicts.margin[checked])

    # A multiplier that stays on the circle is on either side of it by rounding alone.
    growth = gaits.growth
    is_neutral = (np.abs(growth - 1) <= margins).any() and not (growth < 1 - margins).any()
    level = _OFF_THE_CIRCLE if is_neutral else 1.0
    is_known = np.abs(growth - level) > margins
    if is_neutral:
        is_known |= np.isin(values, grid) | (growth < level)
    # No change is sought across a value that has no gait, or whose gait the tighter run refused.
    is_missing = ~gaits.exists | np.isin(values, np.delete(grid, checked))
    kept = np.flatnonzero(is_known | is_missing)

    changes = []
    is_below = growth < level
    for step in np.flatnonzero(np.diff(is_below[kept])):
        low, high = kept[step : step + 2]
        if is_missing[[low, high]].any():
            continue
        first, last = (GaitAt(gaits[i], float(values[i])) for i in (low, high))
        slope = abs(growth[high] - growth[low]) / (values[high] - values[low])
        nearest = checked[np.abs(grid[checked] - first.value).argmin()]
        error = verdicts.multiplier_errors[nearest, 0] / slope
        value, width, kind = _located(family, first, last, level, error / 100)
        error += width + _LEAST_ERROR * abs(value)
        changes.append(StabilityChange(value, error, kind, bool(is_below[low])))
    return changes


def _sampled(family: Family, values: Floats, gaits: Gaits, more: Floats) -> tuple[Floats, Gaits]:
    """Values in order and their gaits: with `more`, and others wherever two changes could hide."""
    for _ in range(_ROUNDS):
        values, order = np.unique(np.append(values, more), return_index=True)
        gaits = Gaits.joined([gaits, family.at(more)])[order]
        steps = np.unique(list(_doubtful_steps(values, gaits))).astype(int)
        parts = np.linspace(values[steps], values[steps + 1], _PARTS + 1)
        more = np.setdiff1d(parts[1:-1], values)
        if not len(more):
            break
    return values, gaits


def _doubtful_steps(values: Floats, gaits: Gaits) -> Iterator[int]:
    """Steps between neighbours whose stability may differ from that of both."""
    multipliers, held = gaits.spectrum[0], _held_at_one(gaits)
    is_unstable = gaits.growth > _OFF_THE_CIRCLE
    for test in (floquet.at_one, floquet.at_minus_one, floquet.pair_near_the_circle):
        results = np.where(gaits.exists, test(_free(multipliers, held)), math.nan)
        results[np.abs(results) < floquet.MARGINAL] = math.nan
        # One multiplier may have come into the circle before another left it.
        crosses = results[:-1] * results[1:] < 0
        yield from np.flatnonzero(crosses & is_unstable[:-1] & is_unstable[1:]).tolist()
        for middle in _dips(values, results):
            yield from (middle - 1, middle)


def _dips(values: Floats, results: Floats) -> Iterator[int]:
    """The middle of each three neighbours between which a test may pass 0 and come back."""
    if len(values) < 3:
        return
    sizes = np.pad(np.abs(results), 1, constant_values=math.inf)
    is_least = (sizes[1:-1] <= sizes[:-2]) & (sizes[1:-1] <= sizes[2:])
    for middle in np.unique(np.clip(np.flatnonzero(is_least), 1, len(values) - 2)):
        three = slice(middle - 1, middle + 2)
        heights = results[three] * np.sign(results[middle])
        if not (heights > 0).all() or np.ptp(heights) < floquet.MARGINAL:
            continue
        if low_vertex(values[three] - values[middle], heights) is not None:
            yield middle


def _located(
    family: Family, first: GaitAt, last: GaitAt, level: float, within: float
) -> tuple[float, float, str]:
    """Where the growth passes `level`, how closely that is bracketed, and the kind of change."""
    span = max(abs(first.value), abs(last.value))
    curve = GaitCurve(family.shooting, family.parameters_at, span)
    ends = Gaits.joined([first.gait, last.gait])
    held = _held_at_one(ends)
    # These tests are smooth even where a pair meets on the circle, which the growth is not.
    crossed = [
        (test, kind)
        for test, kind in ((floquet.at_minus_one, DOUBLING), (floquet.at_one, BRANCH_POINT))
        if test(_free(ends.spectrum[0], held)).prod() < 0
    ]

    def walked(point: GaitAt) -> Gaits:
        return family.shooting.walked(family.parameters_at(point.value), point.gait)

    def tested(point: GaitAt) -> float:
        gait = walked(point)
        if level == 1:
            return float(gait.growth[0]) - 1
        if len(crossed) == 1:
            return float(crossed[0][0](_free(gait.spectrum[0], held))[0])
        # On the neutral side the growth is flat, so only its sign says anything.
        return math.copysign(1, gait.growth[0] - level)

    bracket = root(curve, first, last, tested, max(within / span, _LEAST_ERROR))
    if level != 1 and len(crossed) == 1:
        kind = crossed[0][1]
    else:
        outside = max(map(walked, bracket), key=lambda gait: gait.growth[0])
        kind = _kind(outside.spectrum[0][0, 0])
    low, high = (point.value for point in bracket)
    return (low + high) / 2, (high - low) / 2, kind


def _kind(multiplier: complex) -> str:
    """The gait exists on both sides, so a multiplier of 1 is no fold."""
    if multiplier.imag:
        return "torus"
    return BRANCH_POINT if multiplier.real > 0 else DOUBLING


def _held_at_one(gaits: Gaits) -> int:
    """How many multipliers are 1 in all these gaits, as in a family of orbits."""
    counts = (np.abs(gaits.spectrum[0] - 1) < _NEAR_ONE).sum(axis=1)
    return int(counts[gaits.exists].min())


def _free(multipliers: floquet.Multipliers, held: int) -> floquet.Multipliers:
    """Each gait's multipliers, less so many that are nearest to 1."""
    by_distance = np.argsort(np.abs(multipliers - 1), axis=1)
    return np.take_along_axis(multipliers, by_distance[:, held:], axis=1)
