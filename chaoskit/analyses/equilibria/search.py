"""From guesses to distinct equilibria, each of which has been checked.

A point is an equilibrium if every residual is as small as its own rounding. That has no units, so
neither a slow passage nor a rate that only fades with distance can pass for one.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from chaoskit.analyses.equilibria.approach import approached
from chaoskit.analyses.equilibria.field import EPSILON, Field, Flags, Linearisation
from chaoskit.analyses.equilibria.region import Region
from chaoskit.cells.roots.batches import Batch
from chaoskit.cells.roots.newton import Members
from chaoskit.engine.devices import Device
from chaoskit.engine.solver import Floats
from chaoskit.starts.starts import Values, select

# Lengths are shares of the states' scales.
_ROUNDINGS = 500  # that a residual may hold
_POLISHING_STEPS, _FREE_STEPS = 120, 6
_LOST, _SINGULAR = 1e-12, 1e-9  # singular values: one that is left alone, and one that counts as 0
_SNAPS = 1e-14, 0, 1e-9, 1e-5  # in turn, a state under each of these is tried as exactly 0
_SINGULAR_ERROR, _MOST_ERROR = 1e-5, 1e-3
_GRAINS = 300  # that the error of a regular root may hold
_SAME = 10  # times their errors
_BESIDE = 1e-4
_ALONG_A_SET = 1e-2, -1e-2, 3e-4, -3e-4  # it may end here, or be small
_NUMBERS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Roots(Batch):
    """Equilibria, each at one of several values of the parameters."""

    case: Members
    """Which values."""
    point: Floats
    error: Floats
    """How far each state may be from the true one."""
    residual: Floats
    """The largest, in the equations' own units."""
    dimension: Members
    """Of the set of equilibria that it lies in: 0 if it is isolated, and 1 on a line."""


@dataclass(frozen=True)
class Search:
    field: Field
    region: Region
    device: Device

    def roots(self, guesses: Floats, parameters: Values, cases: int = 1) -> Roots:
        """The distinct equilibria in the region that these [guess, state] lead to, in each case.

        A parameter is a number, or one for each case. So too the guesses may differ by case.
        """
        count, size = guesses.shape[-2:]
        guesses = np.broadcast_to(guesses, (cases, count, size))
        at_once = max(1, _NUMBERS_AT_ONCE // (count * size**2))
        parts = []
        for first in range(0, max(cases, 1), at_once):
            own = np.arange(first, min(first + at_once, cases))
            case = np.repeat(own, count)
            with np.errstate(all="ignore"):
                parts.append(self._roots(guesses[own].reshape(-1, size), case, parameters))
        return Roots.joined(parts)

    def _roots(self, guesses: Floats, case: Members, parameters: Values) -> Roots:
        points = approached(self.field, self.region, guesses, select(parameters, case), self.device)
        is_near = np.isfinite(points).all(axis=1)
        points, case = points[is_near], case[is_near]
        # Most are copies, which need no polishing.
        region = self.region
        errors = 1e-11 * np.abs(points - region.middle) + (1e-13 + region.grain) * region.units
        order, is_first = self._grouped(points, errors, case)
        kept = order[is_first]

        roots = self.settled(points[kept], case[kept], parameters)
        roots = roots[np.isfinite(roots.residual) & region.holds(roots.point)]
        roots = self.distinct(roots)
        return replace(roots, dimension=self._dimensions(roots, parameters))

    def settled(self, guesses: Floats, case: Members, parameters: Values) -> Roots:
        """The equilibrium beside each guess. Its residual is NaN if there is none.

        A dimension is as yet only the most that it can be: that of the Jacobian's null space.
        """
        values = select(parameters, case)
        points = self._snapped(self.region.wrapped(self._polished(guesses, values)), values)
        found = self.field.at(points, values)
        scales = self.region.scales_at(points)
        beside = self._beside(points, values)
        inverse, singular_values, _ = _inverted(found.jacobian, scales, beside.jacobian)
        errors = _errors(inverse, found)
        is_vague = (errors > self._regular_error * scales).any(axis=1)
        nullity = np.maximum((singular_values < _SINGULAR).sum(axis=1), is_vague)

        is_sound = _vanishes(found) & (errors < _MOST_ERROR * scales).all(axis=1)
        flat = np.flatnonzero(nullity)
        is_sound[flat] &= ~self._is_made_of_rounding(found[flat], select(values, flat))
        is_sound &= ~_is_a_pole(found, beside)
        errors += (_SINGULAR_ERROR + self._regular_error) * scales * (nullity > 0)[:, None]
        residual = np.where(is_sound, np.abs(found.residual).max(axis=1), math.nan)
        return Roots(case, points, errors, residual, nullity)

    def are_regular(self, roots: Roots) -> Flags:
        """Whether each is a simple root, that is known as well as rounding allows."""
        allowed = self._regular_error * self.region.scales_at(roots.point)
        return np.asarray((roots.error <= allowed).all(axis=1))

    @property
    def _regular_error(self) -> float:
        return _SINGULAR + _GRAINS * self.region.grain

    def distinct(self, roots: Roots) -> Roots:
        """The best one of each group that lie within their errors of each other."""
        order, is_first = self._grouped(roots.point, roots.error, roots.case)
        roots = roots[order]
        roughness = (roots.error / self.region.units).max(axis=1)
        best_first = np.lexsort((roughness, roots.residual, np.cumsum(is_first)))
        return roots[best_first[is_first]]

    def are_the_same(self, first: Floats, last: Floats, errors: Floats) -> Flags:
        """Whether each pair of points is within the sum of their `errors`."""
        allowed = _SAME * errors + 1e-14 * self.region.units
        return np.asarray((np.abs(self.field.gap(first, last)) <= allowed).all(axis=-1))

    def _grouped(self, points: Floats, errors: Floats, case: Members) -> tuple[Members, Flags]:
        """An order in which equal points are neighbours, and which in it begin a group."""
        places = (points - self.region.middle) / self.region.units
        angles = points[:, self.region.is_angle]
        places[:, self.region.is_angle] = np.sin(angles + 1)
        order = np.lexsort((places @ skew_direction(points.shape[1]), case))
        points, errors, case = points[order], errors[order], case[order]
        is_first = np.ones(len(points), dtype=bool)
        is_first[1:] = ~self.are_the_same(points[:-1], points[1:], errors[:-1] + errors[1:])
        is_first[1:] |= np.diff(case) != 0
        return order, is_first

    def _polished(self, guesses: Floats, values: Values) -> Floats:
        """After full Newton steps, for as long as they shrink.

        Near a multiple root the residual need not fall at each step, so damping would stall.
        """
        points = guesses.copy()
        lengths = np.full(len(points), math.inf)
        live = np.arange(len(points))
        for count in range(_POLISHING_STEPS):
            if not len(live):
                break
            found = self.field.at(points[live], select(values, live))
            scales = self.region.scales_at(points[live])
            inverse, _, _ = _inverted(found.jacobian, scales)
            steps = -(inverse @ found.residual[..., None])[..., 0]
            length = np.abs(steps / scales).max(axis=1)
            gains = length < (math.inf if count < _FREE_STEPS else lengths[live])
            gains &= (np.abs(found.residual) > EPSILON * found.rounding).any(axis=1)
            points[live[gains]] += (steps / np.maximum(1, length)[:, None])[gains]
            lengths[live] = length
            live = live[gains & (length > EPSILON)]
        return points

    def _snapped(self, points: Floats, values: Values) -> Floats:
        """With tiny states at exactly 0, where that is an equilibrium. They only tend to it."""
        points = points.copy()
        live = np.arange(len(points))
        for share in _SNAPS:
            tried = np.where(np.abs(points[live]) < share * self.region.units, 0.0, points[live])
            is_root = _vanishes(self.field.at(tried, select(values, live)))
            points[live[is_root]] = tried[is_root]
            live = live[~is_root]
        return points

    def _is_made_of_rounding(self, found: Linearisation, values: Values) -> Flags:
        """For singular points: whether the equations are flat only because float64 is.

        A function has then reached its limit, or a vast term hides a residual of the usual size.
        """
        region = self.region
        usual_point = region.start + 0.01 * region.units * skew_direction(len(region.start))
        usual = self.field.at(np.tile(usual_point, (len(found), 1)), values)
        is_hidden = (np.abs(found.residual) > 1e-6 * usual.rounding).any(axis=1)
        return np.asarray(found.is_saturated | is_hidden)

    def _beside(self, points: Floats, values: Values) -> Linearisation:
        nudge = _BESIDE * self.region.scales_at(points) * skew_direction(points.shape[1])
        return self.field.at(points + nudge, values)

    def _dimensions(self, roots: Roots, parameters: Values) -> Members:
        """For each root, along how many of its null vectors there are further equilibria."""
        singular = np.flatnonzero(roots.dimension)
        own = roots[singular]
        values = select(parameters, own.case)
        scales = self.region.scales_at(own.point)
        jacobian = self.field.at(own.point, values).jacobian
        _, _, vectors = _inverted(jacobian, scales, self._beside(own.point, values).jacobian)
        dimensions = np.zeros(len(roots), dtype=np.intp)
        for number in range(own.dimension.max(initial=0)):
            goes_on = np.zeros(len(own), dtype=bool)
            for length in _ALONG_A_SET:
                tried = np.flatnonzero(~goes_on & (own.dimension > number))
                step = length * vectors[tried, -1 - number] * scales[tried]
                further = self.settled(own.point[tried] + step, own.case[tried], parameters)
                gaps = self.field.gap(own.point[tried], further.point) / scales[tried]
                has_moved = np.linalg.norm(gaps, axis=1) > abs(length) / 2
                goes_on[tried] = has_moved & (further.dimension > 0) & np.isfinite(further.residual)
            dimensions[singular] += goes_on
        return dimensions


def skew_direction(size: int) -> Floats:
    """A vector with entries of order 1, that no symmetry of a system is likely to preserve."""
    return 1 / np.sqrt(np.arange(size) % 7 + math.pi / 3 + np.arange(size) / math.e / size)


def position_errors(found: Linearisation, scales: Floats) -> Floats:
    """How far each state may be from the equilibrium, given its residual and the rounding."""
    return _errors(_inverted(found.jacobian, scales)[0], found)


def _errors(inverse: Floats, found: Linearisation) -> Floats:
    doubt = np.abs(found.residual) + EPSILON * found.rounding
    return np.asarray((np.abs(inverse) @ doubt[..., None])[..., 0])


def _vanishes(found: Linearisation) -> Flags:
    allowed = _ROUNDINGS * EPSILON * np.nan_to_num(found.rounding, posinf=0)
    return np.asarray((np.abs(found.residual) <= allowed).all(axis=1))


def _is_a_pole(found: Linearisation, beside: Linearisation) -> Flags:
    """Rounding is so large at a pole that any residual passes. It is smaller a little away."""
    allowed = 1e3 * np.abs(beside.residual) + _ROUNDINGS * EPSILON * beside.rounding
    return np.asarray((np.abs(found.residual) > allowed).any(axis=1))


def _inverted(
    jacobian: Floats, scales: Floats, beside: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """Each Jacobian's pseudo-inverse; and without units, its singular values and right vectors.

    Each row is scaled to 1, or by its size `beside` the point, in case it holds only rounding.
    """
    matrix = np.nan_to_num(jacobian * scales[:, None], posinf=1e300, neginf=-1e300)
    sizes = np.abs(matrix).max(axis=2)
    if beside is not None:
        usual = np.nan_to_num(np.abs(beside * scales[:, None]).max(axis=2), posinf=0)
        sizes = np.maximum(sizes, usual)
    sizes[sizes == 0] = 1
    left, values, right = np.linalg.svd(matrix / sizes[..., None])
    gains = np.where(values > _LOST, 1 / np.maximum(values, _LOST), 0)
    inverse = (right.mT * gains[:, None]) @ left.mT
    return inverse * scales[..., None] / sizes[:, None], values, right
